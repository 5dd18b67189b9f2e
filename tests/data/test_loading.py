import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data.samples import task_table
from data.servers import Repo
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput
from repcause_datasets.files import home
from repcause_datasets.managing import loading
from repcause_datasets.readers.outside.real_pairs.sources import all_sources
from repcause_datasets.store import cache, catalog, parquet, pins

FORMATS = Path(__file__).with_name("formats")
SHIPPED = [entry for entry in catalog.entries() if entry.is_shipped]


@pytest.mark.slow
@pytest.mark.parametrize("entry", SHIPPED, ids=lambda entry: entry.label)
def test_what_is_shipped_loads_offline_and_matches_its_entry(entry):
    assert loading.is_at_hand(entry.label)
    table = loading.fetch(entry.label).table
    assert len(table) == entry.rows
    assert parquet.holds_tasks(table) == bool(entry.key_hash)
    if entry.key_hash:
        assert parquet.answer_key(table).to_pandas().equals(cache.catalog_key(entry))


def test_the_hash_sees_content_and_not_encoding():
    table = task_table()
    pq.write_table(table, "other.parquet", compression="gzip", row_group_size=2)
    assert parquet.content_hash(pq.read_table("other.parquet")) == parquet.content_hash(table)
    others = [
        table.slice(1),
        table.take([1, 0, 2, 3, 4, 5]),
        table.rename_columns({"x": "y", "y": "x"}),
        table.set_column(3, "relation", table["relation"].cast(pa.int32())),
        parquet.table_from_tasks(parquet.tasks_from_table(table), np.float32),
    ]
    assert len(set(map(parquet.content_hash, [table, *others]))) == 6


def test_a_build_never_passes_for_a_catalog_version():
    built = cache.keep("shapes-representations", task_table())
    assert built.version == f"local-{built.hash[:12]}"
    assert loading.resolve("shapes-representations") == ("shapes-representations", "2")
    assert loading.fetch(built.label).table.equals(built.table)


def test_a_by_product_has_the_terms_of_its_build_and_other_names_have_none():
    terms = [
        catalog.describe(name, "local-0").licence
        for name in ("3dshapes-train-representations", "birds-train-representations")
    ]
    assert terms == ["Apache-2.0", catalog.NO_LICENCE]


def test_every_dataset_of_other_people_names_a_maker():
    for entry in catalog.entries():
        assert bool(entry.maker) == (entry.origin == "upstream")
        assert not entry.maker or callable(loading.maker_of(entry))


def test_a_bare_name_without_a_catalog_hash_means_the_newest_build():
    with pytest.raises(DatasetUnavailable, match="build casia-representations --images PATH"):
        loading.load("casia-representations")
    for seed in (1, 2, 1):
        built = cache.keep("casia-representations", task_table(seed))
        assert loading.fetch(" CASIA-representations").hash == built.hash


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("synthetc", "Did you mean 'synthetic'"),
        ("synthetic@7", "no version 7"),
        ("shapes", "Choose from: .* shapes-representations,"),
    ],
)
def test_unknown_names_and_versions(spec, cause):
    with pytest.raises(InvalidInput, match=cause):
        loading.load(spec)


def test_a_damaged_bundle_is_refused(monkeypatch, tmp_path, data):
    monkeypatch.setattr(catalog, "FROZEN", tmp_path)
    entry = catalog.find("synthetic", "1")
    for file in (entry.bundle_file, entry.key_file):
        parquet.write_parquet(task_table(), file)
    with pytest.raises(DamagedData, match="Damaged files: 2"):
        data("verify", "synthetic")
    entry.bundle_file.write_bytes(entry.bundle_file.read_bytes()[:-1])
    with pytest.raises(DamagedData, match="Reinstall"):
        loading.load("synthetic")


def test_list_show_and_verify_say_what_is_where(data):
    built = cache.keep("mine", task_table())
    lines = {line.split()[0]: line for line in data("list").splitlines()}
    assert lines["synthetic"].split() == ["synthetic", "1", "10.1", "MB", "MIT", "bundled"]
    assert "none stated missing: downloaded" in " ".join(lines["paper"].split())
    assert "missing: repcause data build casia-splits" in lines["casia-splits"]
    assert built.version in lines["mine"]
    assert "x float16[5, 3]" in data("show", "mine")
    assert "X←Z→Y, Y→X" in data("show", "3dshapes-splits")
    assert f"ok       {built.label} (cache)" in data("verify")
    with pytest.raises(DatasetUnavailable, match="missing"):
        data("verify", "paper")


def test_showing_real_pairs_lists_each_study_with_its_terms(data):
    paragraphs = data("show", "real-pairs").split("\n\n")[1:]
    assert len({paragraph.split()[0].rstrip(":") for paragraph in paragraphs}) == 40
    for source, paragraph in zip(all_sources(), paragraphs, strict=True):
        for fact in (source.study, source.credit, source.licence, source.caveat):
            assert fact in paragraph


def test_a_retired_version_opens_once_its_export_is_imported(data, list_in_catalog):
    list_in_catalog("toy", origin="retired", hash=parquet.content_hash(task_table()))
    with pytest.raises(DatasetUnavailable, match=r"data import toy@1 FILE\.parquet"):
        loading.load("toy@1")
    parquet.write_parquet(task_table(seed=1), Path("other.parquet"))
    with pytest.raises(DamagedData, match="is not toy@1"):
        data("import", "toy@1", "other.parquet")
    parquet.write_parquet(task_table(), Path("toy.parquet"))
    data("import", "toy@1", "toy.parquet")
    assert loading.fetch("toy@1").table.equals(task_table())


def test_listing_imports_nothing_heavy():
    code = (
        "import sys; from repcause.cli.data import list_; list_(); "
        "heavy = {'torch', 'datasets', 'huggingface_hub', 'scipy', 'PIL', 'h5py'}; "
        "sys.exit(str(heavy & set(sys.modules)) if heavy & set(sys.modules) else 0)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def test_export_and_conversion_keep_the_values(data):
    tasks = loading.load(cache.keep("mine", task_table()).label)
    data("export", "mine", "out/mine.npz")
    data("export", "mine", "mine.parquet")
    assert pq.read_table("mine.parquet").equals(task_table())
    converted = tasks.to_dataset()
    assert converted.features["relation"].int2str(1) == "x_causes_y"
    for columns in (np.load("out/mine.npz"), converted.with_format("numpy")[:]):
        assert list(columns) == ["id", "x", "y", "relation", "family", "graph"]
        np.testing.assert_array_equal([columns["x"], columns["y"]], [tasks.x, tasks.y])
        assert columns["id"].tolist() == tasks.meta["id"].tolist()
    with pytest.raises(InvalidInput, match=r"\.parquet or \.npz"):
        data("export", "mine", "mine.csv")


@pytest.mark.parametrize("name", ["out.npz", "out.parquet"])
def test_an_export_replaces_only_an_unchanged_export(data, name):
    file, first = Path(name), cache.keep("mine", task_table())
    data("export", "mine", file)
    before, _ = file.read_bytes(), cache.keep("mine", task_table(seed=1))
    data("export", "mine", file)
    assert file.read_bytes() != before
    for content in (b"", b"my notes", before + b"edited"):
        file.write_bytes(content)
        with pytest.raises(InvalidInput, match="Choose another name"):
            data("export", first.label, file)
        assert file.read_bytes() == content


def test_a_tilde_means_the_users_home(data, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(user := tmp_path / "user"))
    monkeypatch.setenv("REPCAUSE_HOME", "~/cache")
    cache.keep("mine", task_table(rows=10))
    data("export", "mine", "~/mine.npz")
    data("import", "again", "~/mine.npz")
    data("publish", "--repo", "owner/name", "mine", "--private", "--dry-run", "~/tree")
    assert len(loading.load("again")) == 6
    assert {file.name for file in user.iterdir()} == {"cache", "mine.npz", "tree"}
    data("export", "mine", "~draft.npz")
    assert {file.name for file in Path().glob("~*")} == {"~draft.npz"}


def test_the_files_that_macos_adds_change_nothing(data):
    shutil.copytree(FORMATS / "1/home", home(), dirs_exist_ok=True)
    before = data("list"), loading.versions()
    for file in list(home().rglob("*.*")):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7Mac OS X")
    assert (data("list"), loading.versions()) == before


def test_splits_export_one_label_distribution_a_split(data):
    data("export", "3dshapes-splits", "splits.npz")
    with np.load("splits.npz") as columns:
        assert (len(columns["image"]), len(columns["label_table"])) == (96_000, 24)


def test_a_home_of_format_1_opens():
    shutil.copytree(FORMATS / "1/home", home(), dirs_exist_ok=True)
    assert loading.load("flags-attributes").iloc[0].tolist() == ["000/0.png", "000", "red", "red"]
    assert loading.load("flags-splits")["graph"].nunique() == 6
    assert loading.load("flags-representations").x.shape == (6, 8, 2)
    assert {pin.repo for pin in pins.everything().values()} == {"owner/name"}


def test_a_cache_file_of_a_later_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(cache, "FORMAT", 2)
        cache.keep("mine", task_table())
    with pytest.raises(DatasetUnavailable, match="Upgrade"):
        loading.load("mine")


def test_a_published_tree_of_format_1_is_pulled_and_added_to(hub, data):
    tree = FORMATS / "1/tree"
    files = {f.relative_to(tree).as_posix(): f.read_bytes() for f in tree.rglob("*.*")}
    hub.repos["owner/name"] = repo = Repo(private=True, commits={"0" * 40: files})
    repo.refs[f"flags-representations-{next(tree.rglob('*.parquet')).stem}"] = "0" * 40
    data("pull", "--repo", "owner/name")
    assert loading.load("flags-representations").x.shape == (6, 8, 2)
    data("publish", "--repo", "owner/name", cache.keep("mine", task_table()).label)
    assert repo.files()["README.md"].count(b"config_name") == 2


@pytest.mark.parametrize(("text", "cause"), [("{", "not a pin file"), ('{"format": 2}', "Upgrade")])
def test_an_unreadable_pin_file_is_named_and_spares_the_bundle(text, cause):
    (home() / "pins.json").write_text(text)
    with pytest.raises(DamagedData, match=cause):
        loading.load("paper")
    assert len(loading.load("3dshapes-splits")) == 96_000


def test_a_frozen_build_loads_whole_from_a_file_without_its_mirrors(
    list_in_catalog, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(catalog, "FROZEN", tmp_path)
    built = next((FORMATS / "1/home/datasets").glob("flags-representations@*"))
    freeze = runpy.run_path(str(FORMATS.parents[2] / "scripts/freeze.py"))["freeze"]
    fields = {"kind": "representations", "origin": "bundle"}
    freeze(list_in_catalog("flags-representations", **fields).label, built)
    entry = list_in_catalog("flags-representations", **tomllib.loads(capsys.readouterr().out))
    assert pq.read_table(entry.bundle_file)["graph"].to_pylist() == ["G1", "G3", "G4", "G6"]
    assert loading.fetch(entry.name).table.equals(pq.read_table(built))
    assert len(cache.catalog_key(entry)) == 6
    with pytest.raises(SystemExit, match="stays as it is"):
        freeze(entry.label, built)
