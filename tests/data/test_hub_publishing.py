import json
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import yaml

from data.samples import flag_table, task_table
from data.servers import Reply, Repo
from repcause_datasets.errors import DatasetUnavailable, InvalidInput
from repcause_datasets.files import home
from repcause_datasets.managing import loading
from repcause_datasets.recipes import draw_dataset
from repcause_datasets.store import cache, catalog, parquet, pins

REPO = "owner/name"


@pytest.fixture
def freeze(list_in_catalog):
    def add(version, seed):
        table = task_table(seed)
        list_in_catalog("toy", version, hash=parquet.content_hash(table))
        return cache.keep("toy", table)

    return add


@pytest.mark.slow
def test_one_command_publishes_every_version_and_they_come_back_the_same(
    hub, data, move_home, monkeypatch, list_in_catalog
):
    drawn = list_in_catalog("synthetic-long", per_graph=1, task_rows=20)
    list_in_catalog(drawn.name, hash=parquet.content_hash(draw_dataset(drawn, drawn.version)))
    # Of the shipped sets, one of each kind is enough: the others have the same columns.
    names = ("synthetic", "synthetic-long", "3dshapes-splits", "shapes-representations")
    small = [entry for entry in catalog.entries() if entry.name in names or not entry.is_shipped]
    monkeypatch.setattr(catalog, "entries", lambda: small)
    data("publish", "--repo", REPO)
    shipped, repo = [entry for entry in small if entry.is_shipped], hub.repos[REPO]
    _, commit = repo.commits
    assert repo.refs == {f"{e.name}-v{e.version}": commit for e in shipped} | {"main": commit}
    assert pins.everything() == {e.label: pins.Pin(REPO, commit, e.hash) for e in shipped}

    move_home()
    data("pull", "--repo", REPO)
    for entry in shipped:
        stored = parquet.read_parquet(cache.path_of(entry.name, entry.version))
        assert parquet.content_hash(stored) == entry.hash


READ_WITHOUT_REPCAUSE = """
import json, os, sys

sys.addaudithook(lambda e, a: e == "socket.getaddrinfo" and a[0] != "127.0.0.1" and os._exit(9))
from datasets import load_dataset

for config in sys.argv[1:]:
    (rows,) = load_dataset("owner/name", config, revision=config).values()
    names = getattr(rows.features.get("relation"), "names", None)
    print(json.dumps([names, rows.to_dict()], default=float))  # older Arrow gives NumPy floats
"""


def test_load_dataset_gives_each_version_online_and_offline(hub, data, freeze, monkeypatch):
    first = freeze("1", seed=1)
    flags = cache.keep("flags-attributes", parquet.table_from_text(flag_table(20)))
    data("publish", "--repo", REPO, "toy", "flags-attributes", "--have-permission")
    second = freeze("2", seed=2)
    data("publish", "--repo", REPO, "toy@2")

    relations = ["none", "x_causes_y", "y_causes_x"]
    right = [[relations, first.table.to_pydict()], [relations, second.table.to_pydict()]]
    configs = ["toy-v1", "toy-v2", f"flags-attributes-{flags.version}"]
    for is_offline in "01":
        monkeypatch.setenv("HF_HUB_OFFLINE", is_offline)
        hub.requests.clear()
        printed = subprocess.check_output([sys.executable, "-c", READ_WITHOUT_REPCAUSE, *configs])
        found = list(map(json.loads, printed.splitlines()))
        assert found == [*right, [None, flags.table.to_pydict()]]
        assert list(found[0][1]) == ["id", "x", "y", "relation", "family", "graph"]
    assert not hub.requests


def test_version_1_loads_unchanged_after_version_2_online_and_offline(
    hub, data, freeze, move_home, point_hub_at, closed_port
):
    first = freeze("1", seed=1)
    data("publish", "--repo", REPO, "toy")
    second = freeze("2", seed=2)
    data("publish", "--repo", REPO, "toy@2")
    pin_file = (home() / "pins.json").read_text()
    (move_home() / "pins.json").write_text(pin_file)

    for _ in ("online", "offline"):
        assert loading.fetch("toy@2").table.equals(second.table)
        assert loading.fetch("toy@1").table.equals(first.table)
        assert loading.fetch("toy").label == "toy@2"
        point_hub_at(closed_port)


def test_publishing_again_changes_nothing(hub, data, freeze):
    freeze("1", seed=1)
    data("publish", "--repo", REPO, "toy")
    freeze("2", seed=2)
    data("publish", "--repo", REPO, "toy@2")
    pinned = (home() / "pins.json").read_bytes()
    hub.requests.clear()
    assert "nothing was changed" in data("publish", "--repo", REPO, "toy@1")
    assert {method for method, _ in hub.requests} == {"GET", "HEAD"}
    assert (home() / "pins.json").read_bytes() == pinned


def test_other_content_under_a_published_version_is_refused(hub, data, freeze):
    freeze("1", seed=1)
    data("publish", "--repo", REPO, "toy")
    freeze("1", seed=2)
    with pytest.raises(InvalidInput, match="already published with different content"):
        data("publish", "--repo", REPO, "toy")
    assert len(hub.repos[REPO].commits) == 2


def test_a_publish_that_stops_between_two_tags_goes_on(hub, data, freeze):
    freeze("1", seed=1), freeze("2", seed=2)

    def at_the_first_tag(method, path, reply):
        return "/tag/" in path and Reply(403)

    hub.fault = at_the_first_tag
    with pytest.raises(DatasetUnavailable):
        data("publish", "--repo", REPO, "toy@2", "toy@1")
    hub.fault = None
    data("publish", "--repo", REPO, "toy@2", "toy@1")
    for version in "12":
        assert f"path: data/toy/{version}.parquet" in str(hub.repos[REPO].files(f"toy-v{version}"))
        assert pins.everything()[f"toy@{version}"].commit == hub.repos[REPO].refs[f"toy-v{version}"]


def test_the_cards_examples_run_as_they_stand(hub, data, freeze, tmp_path):
    x = parquet.column_array(freeze("1", seed=1).table, "x")[0]
    data("publish", "--repo", REPO, "toy")
    card = hub.repos[REPO].files()["README.md"].decode()
    with_datasets, with_pandas, training = re.findall(r"```python\n(.*?)```", card, re.DOTALL)
    shown = "\nprint(json.dumps(x.tolist()))\n"
    code = READ_WITHOUT_REPCAUSE.partition("from datasets")[0] + shown.join(
        [with_datasets, with_pandas, ""]
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert list(map(json.loads, printed.splitlines())) == [x.tolist()] * 2
    exec(training, {})
    with np.load(tmp_path / "training.npz") as tasks:
        assert (tasks["x"].shape, len(set(tasks["family"]))) == ((3000, 100, 8), 5)


@pytest.mark.parametrize("urls", [[], ["Repository, https://example.org/lab/repcause.git"]])
def test_the_card_links_the_code_and_gives_each_pools_terms(data, tmp_path, monkeypatch, urls):
    installed = SimpleNamespace(get_all=lambda _: urls)
    monkeypatch.setattr("repcause_datasets.store.addresses.metadata", lambda _: installed)
    printed = data("publish", "--repo", REPO, "bayes-nets", "--dry-run", "tree")
    card = (tmp_path / "tree/README.md").read_text()
    board = "(https://example.org/lab/repcause/blob/main/leaderboard/README.md)"
    assert (board in card, "cannot link" in printed) == (bool(urls), not urls)
    assert re.search(r"\| definitions \|.*\| WordNet 3.0 licence \|", card)
    assert re.search(r"\| letters \|.*Brian Kent \| Free to distribute", card)
    for column in loading.fetch("bayes-nets").table.column_names:
        assert f"`{column}`" in card.partition("## Columns")[2].partition("## Configs")[0]


def test_a_moved_tag_is_refused_and_a_deleted_one_restored(hub, data, freeze):
    freeze("1", seed=1)
    data("publish", "--repo", REPO, "toy")
    second = freeze("2", seed=2)
    data("publish", "--repo", REPO, "toy@2")
    repo = hub.repos[REPO]
    repo.refs["toy-v2"] = repo.refs["toy-v1"]
    with pytest.raises(InvalidInput, match=r"toy-v2 .* has been moved"):
        data("publish", "--repo", REPO, "toy@2")
    del repo.refs["toy-v2"]
    data("publish", "--repo", REPO, "toy@2")
    assert json.loads(repo.files("toy-v2")["repcause.json"])["releases"][-1]["hash"] == second.hash


@pytest.mark.parametrize(
    ("step", "status", "cause"),
    [("/batch", 429, "rate limit"), ("/large/", 403, "lacks the right"), ("/commit/", 412, "else")],
)
def test_a_failed_publish_pins_nothing_and_works_on_retry(hub, data, freeze, step, status, cause):
    freeze("1", seed=1)
    refusal = Reply(status, headers={"Retry-After": 600})
    hub.fault = lambda method, path, reply: step in path and refusal
    with pytest.raises(DatasetUnavailable, match=cause):
        data("publish", "--repo", REPO, "toy")
    assert not pins.everything()
    hub.fault = None
    data("publish", "--repo", REPO, "toy")
    assert len(hub.repos[REPO].commits) == 2
    assert pins.everything()["toy@1"].commit == hub.repos[REPO].refs["toy-v1"]


@pytest.mark.parametrize("name", ["casia-attributes", "casia-splits", "my-representations"])
def test_unlicensed_data_needs_a_private_repository_or_permission(hub, data, name):
    cache.keep(name, parquet.table_from_text(flag_table(20)))
    with pytest.raises(InvalidInput, match="No licence is stated"):
        data("publish", "--repo", REPO, name)
    assert not hub.repos

    hub.repos[REPO] = Repo(private=False)
    with pytest.raises(InvalidInput, match="No licence is stated"):
        data("publish", "--repo", REPO, name)
    with pytest.raises(InvalidInput, match="exists and is public"):
        data("publish", "--repo", REPO, name, "--private")
    assert not hub.repos[REPO].files()

    data("publish", "--repo", REPO, name, "--have-permission")
    data("publish", "--repo", "owner/closed", name, "--private")
    assert hub.repos["owner/closed"].private
    assert hub.repos["owner/closed"].files().keys() == hub.repos[REPO].files().keys() != set()


def test_unlicensed_data_is_left_out_of_publishing_everything(hub, data, freeze, monkeypatch):
    freeze("1", seed=1)
    entries = tuple(e for e in catalog.entries() if e.name in ("toy", "casia-attributes"))
    monkeypatch.setattr(catalog, "entries", lambda: entries)
    cache.keep("casia-attributes", parquet.table_from_text(flag_table(20)))
    assert "Left out: No licence is stated for casia-attributes" in data("publish", "--repo", REPO)
    assert set(hub.repos[REPO].files()) == {"README.md", "repcause.json", "data/toy/1.parquet"}


def test_real_pairs_is_published_only_by_name_and_in_private(
    hub, data, freeze, list_in_catalog, monkeypatch
):
    freeze("1", seed=1)
    list_in_catalog("real-pairs", hash=parquet.content_hash(task_table()))
    cache.keep("real-pairs", task_table())
    entries = tuple(e for e in catalog.entries() if e.name in ("toy", "real-pairs"))
    monkeypatch.setattr(catalog, "entries", lambda: entries)
    for repo, *options in ([REPO], ["owner/closed", "--private"]):
        assert "unless you name it: real-pairs" in data("publish", "--repo", repo, *options)
    with pytest.raises(InvalidInput, match=r"parts of real-pairs.*Use a private repository"):
        data("publish", "--repo", REPO, "real-pairs")
    assert [set(repo.refs) for repo in hub.repos.values()] == [{"main", "toy-v1"}] * 2
    assert "terms differ by study" in data("publish", "--repo", "owner/closed", "real-pairs")
    assert "data/real-pairs/1.parquet" in hub.repos["owner/closed"].files()


def test_a_repository_with_a_retired_version_is_added_to_and_pulled_from(
    hub, data, freeze, list_in_catalog, move_home
):
    first = freeze("1", seed=1)
    data("publish", "--repo", REPO, "toy")
    list_in_catalog("toy", "1", origin="retired", recipe="probes@1")
    second = freeze("2", seed=2)
    data("publish", "--repo", REPO, "toy")
    assert hub.repos[REPO].files()["README.md"].count(b"config_name") == 2
    pin_file = (home() / "pins.json").read_text()
    move_home()
    with pytest.raises(DatasetUnavailable, match="toy@1 is retired"):
        loading.fetch("toy@1")
    pulled = data("pull", "--repo", REPO)
    assert first.hash in pulled
    assert second.hash in pulled
    (move_home() / "pins.json").write_text(pin_file)
    assert loading.fetch("toy@1").table.equals(first.table)


def test_a_dry_run_writes_the_tree_that_is_then_committed(hub, data, freeze, tmp_path):
    for version in "12":
        freeze(version, seed=int(version))
        hub.requests.clear()
        folder = tmp_path / version
        data("publish", "--repo", REPO, f"toy@{version}", "--dry-run", folder)
        assert {method for method, _ in hub.requests} <= {"GET", "HEAD"}
        assert f"toy@{version}" not in pins.everything()
        data("publish", "--repo", REPO, f"toy@{version}")
        written = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*.*")}
        assert len(written) == 3
        assert written.items() <= hub.repos[REPO].files().items()
    with pytest.raises(InvalidInput, match="new or empty folder"):
        data("publish", "--repo", REPO, "toy", "--dry-run", folder)
    assert written == {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*.*")}


def test_the_card_covers_configs_terms_and_faces_and_keeps_text_as_text(data, freeze, tmp_path):
    freeze("1", seed=1)
    faces = cache.keep("casia-attributes", pa.table({"image": ["a"], "<b>|\n# x": ["b"]}))
    data("publish", "--repo", REPO, "toy", "casia-attributes", "--private", "--dry-run", "tree")
    _, header, body = (tmp_path / "tree/README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(header)["license"] == "other"
    assert yaml.safe_load(header)["configs"][0] == {
        "config_name": "toy-v1",
        "data_files": [{"split": "test", "path": "data/toy/1.parquet"}],
    }
    for part in ("## Limits", "## Citation", "intended use", "Licence: none stated", "Lan Wang"):
        assert part in body
    assert f"casia-attributes-{faces.version}" in body
    assert r"| x | float16\[5, 3\] |" in body
    assert r"| \<b\>\| \# x | text |" in body


def test_pins_go_to_the_package_only_within_its_checkout(hub, data, freeze, tmp_path, monkeypatch):
    freeze("1", seed=1)
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    (checkout / "pyproject.toml").touch()
    monkeypatch.setattr(pins, "SHIPPED", checkout / "datasets/repcause_datasets/store/pins.json")
    assert str(home() / "pins.json") in data("publish", "--repo", REPO, "toy")
    assert not pins.SHIPPED.exists()
    monkeypatch.chdir(checkout)
    assert "Commit that file" in data("publish", "--repo", REPO, "toy")
    assert json.loads(pins.SHIPPED.read_text())["pins"]["toy@1"]["repo"] == REPO


@pytest.mark.parametrize("repo", ["name", "a/b/c", "https://example.invalid/datasets/a/b"])
def test_a_repository_is_owner_and_name(data, repo):
    with pytest.raises(InvalidInput, match="OWNER/NAME"):
        data("publish", "--repo", repo)


def test_a_private_copy_leaves_the_public_pin(hub, data, freeze):
    freeze("1", seed=0)
    data("publish", "--repo", REPO, "toy")
    data("publish", "--repo", "owner/closed", "--private", "toy")
    assert pins.everything()["toy@1"].repo == REPO


def test_a_card_of_the_owners_own_is_not_replaced(hub, data, freeze):
    freeze("1", seed=0)
    hub.repos[REPO] = Repo()
    files = hub.repos[REPO].files()
    files["README.md"] = b"---\nlicense: mit\n---\n# Mine"
    with pytest.raises(InvalidInput, match="did not write"):
        data("publish", "--repo", REPO, "toy")
    files["README.md"] = b"---\nlicense: mit\n---\n"
    data("publish", "--repo", REPO, "toy")
    assert "toy-v1" in hub.repos[REPO].refs
