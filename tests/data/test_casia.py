"""On stand-ins: random annotations that have the size and the class counts of the real file."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv

from data.samples import cache_contents
from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.readers.outside import casia, paper

ROWS = 453_060


def stand_in(counts):
    """The table as it should be read, and the same in the code book's numbers."""
    rng, rows = np.random.RandomState(0), sum(counts["hat"].values())
    person, number = np.divmod(np.arange(rows), 43)
    identity = pd.Series(person + 45).astype(str).str.zfill(7)
    image = identity + "/" + pd.Series(number + 1).astype(str).str.zfill(3) + ".jpg"
    coded = pd.DataFrame({"image": image})
    named = coded.assign(identity=identity)
    for name, classes in counts.items():
        coded[name] = rng.permutation(np.repeat(range(len(classes)), list(classes.values())))
        named[name] = pd.Series(list(classes)).take(coded[name]).array
    coded["eyewear"] = rng.choice(3, rows, p=[0.9, 0.06, 0.04])
    return named.assign(eyewear=coded["eyewear"].astype(str)), coded


def save(table, header=True, path="casia.csv"):
    options = csv.WriteOptions(include_header=header, quoting_style="none")
    csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)
    return path


@pytest.fixture
def small(monkeypatch):
    """A hundredth of the rows, for the tests that are not about size."""
    counts = {name: {c: n // 100 for c, n in each.items()} for name, each in casia.COUNTS.items()}
    for classes in counts.values():
        classes[max(classes, key=classes.get)] += ROWS // 100 - sum(classes.values())
    monkeypatch.setattr(casia, "COUNTS", counts)
    return stand_in(counts)


def test_the_counts_sum_to_the_rows_and_tell_every_class_apart():
    assert {sum(classes.values()) for classes in casia.COUNTS.values()} == {ROWS}
    counts = [count for classes in casia.COUNTS.values() for count in classes.values()]
    assert len(set(counts)) == len(counts)


@pytest.mark.slow
def test_one_command_goes_from_a_full_size_download_to_splits(data, authors, monkeypatch):
    named, coded = stand_in(casia.COUNTS)
    coded["mouth"] = 7 - coded["mouth"]
    content = Path(save(coded.sample(frac=1, axis=1, random_state=1), header=False)).read_bytes()
    authors.files[f"/{paper.REPOSITORY}/raw/{paper.COMMIT}/{casia.FILE}"] = content
    blob = hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()
    monkeypatch.setattr(casia, "GIT_BLOB", blob)

    data("build", "casia-splits")
    pd.testing.assert_frame_equal(loading.load("casia-attributes"), named)
    splits = loading.load("casia-splits").merge(named, on="image")
    sizes = splits.groupby(["graph", "table", "part"]).size().unstack()
    assert sizes.values.tolist() == [[2000, 8000]] * 24
    assert splits.groupby(["graph", "table", "identity"])["part"].nunique().max() == 1
    x_is_mouth = splits["attribute_x"] == "mouth"
    assert splits["x"].equals(splits["mouth"].where(x_is_mouth, splits["forehead"]))
    assert ((splits["forehead"] == "fully blocked") & (splits["mouth"] == "wide open")).any()


def test_a_download_that_is_not_the_pinned_file_is_refused(authors):
    authors.files[f"/{paper.REPOSITORY}/raw/{paper.COMMIT}/{casia.FILE}"] = b"hello\n"
    with pytest.raises(DamagedData, match="git blob hash is ce013625030b"):  # as git computes it
        loading.load("casia-attributes")
    assert not cache_contents()


LAYOUTS = {
    "a misleading header": lambda t: t.rename(columns={"hat": "gender", "gender": "hat"}),
    "a row counter and a root": lambda t: t.assign(image="/data/CASIA/" + t.image).reset_index(),
    "a column of labels": lambda t: t.assign(person=pd.factorize(t.image.str[:7])[0]),
    "flat names": lambda t: t.assign(image=t.image.str.replace("/", "_")),
    "the folder apart": lambda t: t.assign(image=t.image.str[8:], who=t.image.str[:7].astype(int)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_layouts_give_the_same_table(data, small, layout):
    named, coded = small
    Path(casia.FILE).parent.mkdir()
    save(LAYOUTS[layout](coded), path=casia.FILE)
    data("import", "casia-attributes", ".")
    pd.testing.assert_frame_equal(loading.load("casia-attributes"), named)


def test_counts_that_disagree_are_named_and_a_mapping_overrides_them(data, small):
    named, coded = small
    row = coded.index[coded["mouth"] == 0][0]
    coded.loc[row, "mouth"], named.loc[row, "mouth"] = 9, "wide open"
    save(coded, header=False)
    with pytest.raises(InvalidInput, match=r"mouth should have 2,208 .* '6', has 2,207") as raised:
        data("import", "casia-attributes", "casia.csv")
    assert "forehead" not in str(raised.value)
    assert not cache_contents()
    with pytest.raises(InvalidInput, match="no code '9' for mouth"):
        data("import", "casia-attributes", "casia.csv", "--map=mouth=6")
    data("import", "casia-attributes", "casia.csv", "--map=mouth=6", "--map=mouth:9=wide open")
    pd.testing.assert_frame_equal(loading.load("casia-attributes"), named)
