import hashlib
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput
from repcause_datasets.readers.outside import real_pairs
from repcause_datasets.readers.outside.real_pairs import arithmetic, preparing, sources, views
from repcause_datasets.store import catalog, parquet


def normal(rows, columns, seed=0):
    return np.random.RandomState(seed).standard_normal((rows, columns))


def by_view(x, y):
    return {(view, number): sides for view, number, *sides in views.tasks("a source", x, y)}


@pytest.fixture
def served(monkeypatch, authors, move_home):
    """Three small sources of two studies take the place of the real ones."""
    move_home()
    listed = []
    for seed, (name, study) in enumerate([("first", "a"), ("second", "b"), ("third", "b")]):
        content = pd.DataFrame(normal(30, 3, seed), columns=[*"uvw"]).to_csv(index=False).encode()
        authors.files[f"/owner/{name}/raw/abc/data.csv"] = content
        words = dict.fromkeys(["field", "what", "why", "credit", "licence"], "words")
        pin = {"data.csv": hashlib.sha256(content).hexdigest()}
        origin = {"repository": f"owner/{name}", "commit": "abc", "files": pin}
        recipe = {"x": ["u..v"], "y": ["w"], "shape": (30, 2, 1)}
        listed.append(
            sources.Source(name=name, study=study, cause="set", **words, **origin, **recipe)
        )
    monkeypatch.setattr(sources, "all_sources", lambda: listed)
    return authors


def test_views_have_the_widths_of_the_rule():
    x = np.column_stack([normal(1500, 12), np.ones(1500)])
    tasks = by_view(x, normal(1500, 10, seed=1))
    shapes = {task: (x.shape, y.shape) for task, (x, y) in tasks.items()}
    assert shapes.pop(("whole", 1)) == ((1000, 12), (1000, 10))
    assert list(shapes.values()) == [((1000, 8), (1000, 8))] * 6
    assert not np.array_equal(tasks["equal", 1][0], tasks["equal", 2][0])


def test_rows_stay_paired_in_every_view():
    x = normal(1200, 1)
    for cause, effect in by_view(x, 2 * x).values():
        assert np.array_equal(cause.argsort(axis=0), effect.argsort(axis=0))


def test_ranks_are_normal_scores_of_the_equal_view_and_ties_share_no_order():
    x = (normal(1000, 2) > 2).astype(float)
    tasks = by_view(x, normal(1000, 2, seed=1))
    for plain, scores in zip(tasks["equal", 2], tasks["ranks", 2], strict=True):
        in_order = np.take_along_axis(plain, scores.argsort(axis=0), axis=0)
        assert (np.diff(in_order, axis=0) >= 0).all()
        assert np.allclose(stats.norm.cdf(np.sort(scores[:, 0])), (np.arange(1000) + 0.5) / 1000)
        assert abs(np.corrcoef(scores.T)[0, 1]) < 0.15


def test_a_wide_side_gives_its_leading_components_whatever_sign_the_library_picks(monkeypatch):
    wide = normal(200, 65) * np.r_[30, 10, np.ones(63)]
    found = by_view(wide, wide[:, :2])["equal", 1]
    assert (np.abs(np.corrcoef(found[0].T, found[1].T)[:2, 2:]).max(axis=1) > 0.98).all()
    eigh = np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda a: (eigh(a)[0], 1e-14 - eigh(a)[1]))
    assert by_view(wide, wide[:, :2])["equal", 1][0].tobytes() == found[0].tobytes()


def test_components_of_equal_strength_are_refused():
    with pytest.raises(InvalidInput, match="so alike"):
        arithmetic.leading_components(np.eye(70), 1)


def test_means_that_are_equal_as_decimals_are_tied():
    table = pd.DataFrame({"v": [0.1, 0.2, -0.3, 0, 0, 0, 1, 2, np.nan]})
    found = arithmetic.means(table, np.arange(9) // 3, min_values=3)["v"]
    assert np.array_equal(found, [0, 0, np.nan], equal_nan=True)


def test_every_entry_is_pinned_and_names_a_function():
    for source in sources.all_sources():
        assert len(source.commit) == 40
        assert {len(sha256) for sha256 in source.files.values()} == {64}
        assert callable(getattr(preparing, source.prepare))


def test_every_study_and_each_of_its_views_weighs_the_same():
    key = parquet.read_parquet(catalog.find("real-pairs", "1").key_file).to_pandas()
    weights = key.groupby(["group", "view"])["weight"].sum()
    assert (len(weights), weights.nunique()) == (40 * 3, 1)
    assert set(key["group"]) == {source.study for source in sources.all_sources()}
    assert (key["dx"] == key["dy"])[key["view"] != "whole"].all()


@pytest.mark.parametrize(("content", "error"), [(None, DatasetUnavailable), (b"u", DamagedData)])
def test_a_failed_download_names_its_source_and_keeps_the_rest(served, content, error):
    path = "/owner/second/raw/abc/data.csv"
    right = served.files.pop(path)
    served.files.update({path: content} if content else {})
    with pytest.raises(error, match=r"source second failed.*owner/second/raw/abc/data\.csv"):
        real_pairs.make(None)
    served.files[path] = right
    del served.files["/owner/first/raw/abc/data.csv"]
    tasks = real_pairs.make(None).to_pandas()
    assert tasks.groupby("group")["weight"].agg(["size", "sum"]).to_numpy().tolist() == [
        [7, 18],
        [14, 18],
    ]


def test_a_folder_gives_what_the_download_gives_and_is_checked(served, tmp_path):
    for path, content in served.files.items():
        file = tmp_path / path.replace("raw/abc/", "").lstrip("/")
        file.parent.mkdir(parents=True)
        file.write_bytes(content)
    imported = real_pairs.make(tmp_path)
    assert not served.requests
    assert imported.equals(real_pairs.make(None))
    file.write_bytes(content + b"1,2,3\n")
    with pytest.raises(DamagedData, match="owner/third"):
        real_pairs.make(tmp_path)


def test_a_missing_library_is_named_before_any_download(served, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(DatasetUnavailable, match=r"repcause\[real-pairs\]"):
        real_pairs.make(None)
    assert not served.requests


@pytest.mark.slow
def test_the_real_files_give_the_frozen_tasks_far_from_any_rounding_edge(outside_data, monkeypatch):
    rounded, margins = arithmetic.rounded, []

    def watched(values):
        unit = 10.0**-arithmetic.DECIMALS
        margins.append(np.nanmin(np.abs(values / unit % 1 - 0.5)) * unit)
        return rounded(values)

    monkeypatch.setattr(arithmetic, "rounded", watched)
    table = real_pairs.make(outside_data / "real-pairs")
    assert parquet.content_hash(table) == catalog.find("real-pairs", "1").hash
    assert min(margins) > 1e-12
    assert all(np.ptp(side, axis=0).all() for sides in parquet.sides(table) for side in sides)
