import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from data.samples import cache_contents
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.readers.outside import paper
from repcause_datasets.store import cache, catalog, parquet

ARCHIVE = f"/{paper.REPOSITORY}/archive/{paper.COMMIT}.zip"
LABEL_OF_CASE = [1, 2, 0, 0, 1, 2]


def write_checkout(root, values, labels, configs):
    for family, tasks in enumerate(values):
        folder = root / f"NCINet/data/val_data_{family}"
        folder.mkdir(parents=True)
        np.savetxt(folder / "config.csv", configs[family], delimiter=",")
        for number, rows in enumerate(tasks):
            labelled = np.column_stack([rows, np.full(len(rows), labels[family][number])])
            np.savetxt(folder / f"{number:05d}.csv", labelled, "%.9g", delimiter=",")


@pytest.fixture
def checkout(monkeypatch, list_in_catalog):
    """A stand-in of six tasks a family, whose hash the catalog expects."""
    monkeypatch.setattr(paper, "TASKS_A_FAMILY", 6)
    monkeypatch.setattr(paper, "ROWS", 4)
    values = np.random.RandomState(0).standard_normal((5, 6, 4, 16)).astype(np.float32)
    configs = [[[family, case] for case in range(6)] for family in range(5)]
    write_checkout(root := Path("clone/repository"), values, [LABEL_OF_CASE] * 5, configs)
    list_in_catalog("paper", hash=parquet.content_hash(paper.make(root)))
    return root, values


@pytest.mark.parametrize("below", [".", "NCINet", "NCINet/data"])
def test_import(data, checkout, below):
    root, values = checkout
    assert "paper@1 is ready" in data("import", "paper", root / below)
    tasks = loading.load("paper")
    np.testing.assert_array_equal(np.dstack([tasks.x, tasks.y]), values.reshape(30, 4, 16))
    assert tasks.relation.tolist() == LABEL_OF_CASE * 5
    assert tasks.meta["graph"][:6].tolist() == ["G1", "G2", "G3", "G6", "G4", "G5"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: None, r"incomplete: .*00003.csv is missing"),
        (lambda text: text[:-40], r"00003.csv, line 4"),
        (lambda text: text.split("\n", 1)[1], r"00003.csv is damaged: its shape"),
        (lambda text: text.replace(",0\n", ",1\n"), r"00003.csv disagrees"),
        (lambda text: "5" + text.lstrip("-"), "content hash"),
    ],
)
def test_a_damaged_checkout_is_refused(data, checkout, spoil, cause):
    file = checkout[0] / "NCINet/data/val_data_2/00003.csv"
    spoiled = spoil(file.read_text())
    file.write_text(spoiled) if spoiled else file.unlink()
    with pytest.raises(DamagedData, match=cause):
        data("import", "paper", checkout[0])
    assert not cache_contents()


def test_a_folder_that_is_no_checkout(data):
    with pytest.raises(InvalidInput, match="holds no NCINet"):
        data("import", "paper", ".")


def test_a_failed_download_is_named_and_works_on_retry(authors, checkout):
    authors.files[ARCHIVE] = Path(shutil.make_archive("archive", "zip", "clone")).read_bytes()
    for change, cause in [
        ({"status": 404}, "404.* repcause data import paper"),
        ({"sent": 100}, "Connection broken"),
        ({"body": b"<html>"}, "no readable archive"),
    ]:
        authors.fault = lambda method, path, reply, change=change: replace(reply, **change)
        with pytest.raises((DatasetUnavailable, DamagedData), match=cause):
            loading.load("paper")
        assert not cache_contents()
    authors.fault = None
    assert len(loading.load("paper")) == 30
    assert loading.is_at_hand("paper")


@pytest.mark.slow
def test_the_released_tasks_have_the_catalogs_hash_and_key(data, outside_data):
    with np.load(outside_data / "ncinet-test-sets/sets.npz") as sets:
        write_checkout(Path("clone"), sets["xy"], sets["label"], sets["config"])
    data("import", "paper", "clone")
    dataset, entry = loading.fetch("paper"), catalog.find("paper", "1")
    assert dataset.hash == entry.hash
    assert parquet.answer_key(dataset.table).to_pandas().equals(cache.catalog_key(entry))
