import json
import subprocess
import sys
import threading
import traceback
from dataclasses import replace
from types import SimpleNamespace

import pytest

from data.samples import cache_contents, flag_table, task_table
from data.servers import Reply
from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput, RepcauseError
from repcause_datasets.files import home
from repcause_datasets.managing import loading
from repcause_datasets.store import cache, parquet, pins

REPO = "owner/name"
PAGE = b"\n<!DOCTYPE html><html><body>Sign in to this network</body></html>"
FAULTS = {
    "silence": (lambda reply: Reply(status=0, stall=True), "timed out"),
    "stall": (lambda reply: replace(reply, sent=10, stall=True), "timed out"),
    "401": (lambda reply: Reply(401), r"\(401\). Log in"),
    "gated": (lambda reply: Reply(403, headers={"X-Error-Code": "GatedRepo"}), "is gated"),
    "revision": (lambda r: Reply(404, headers={"X-Error-Code": "RevisionNotFound"}), "no revision"),
    "429": (lambda reply: Reply(429, headers={"Retry-After": 600}), "rate limit"),
    "500": (lambda reply: Reply(500), "answered 500"),
    "cut": (lambda reply: replace(reply, sent=10), "without sending complete"),
    "page": (lambda reply: Reply(body=PAGE), "HTML page"),
}


@pytest.fixture(autouse=True)
def no_pause_before_a_retry(monkeypatch):
    monkeypatch.setattr("huggingface_hub.file_download.time", SimpleNamespace(sleep=lambda _: None))


@pytest.fixture
def published(hub, data, list_in_catalog, move_home):
    """A dataset that only the Hub has, and a new user who has its pin."""
    list_in_catalog("toy", hash=parquet.content_hash(task_table()))
    dataset = cache.keep("toy", task_table())
    data("publish", "--repo", REPO, "toy")
    pin_file = (home() / "pins.json").read_text()
    (move_home() / "pins.json").write_text(pin_file)
    return dataset


def test_load_pulls_the_pinned_commit_once(hub, published, data):
    hub.requests.clear()
    assert not loading.is_at_hand("toy")
    assert f"pulled from {REPO}" in data("show", "toy")
    assert not hub.requests
    for _ in range(2):
        assert loading.load("toy").x.shape == (6, 5, 3)
    commit = pins.everything()["toy@1"].commit
    assert [method for method, _ in hub.requests].count("GET") == 1
    assert {path for _, path in hub.requests} == {
        f"/datasets/{REPO}/resolve/{commit}/data/toy/1.parquet"
    }


@pytest.mark.parametrize("by", ["pin", "repo"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_keeps_the_cache_and_passes(hub, published, data, monkeypatch, fault, by):
    command = ["pull", "toy", *(["--repo", REPO] if by == "repo" else [])]
    spoil, cause = FAULTS[fault]
    before, hub.fault = cache_contents(), lambda method, path, reply: spoil(reply)
    with monkeypatch.context() as patch:
        seconds = 0.1 if cause == "timed out" else 20
        patch.setattr("repcause_datasets.store.hub.TIMEOUT_SECONDS", seconds)
        patch.setattr("huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT", seconds)
        with pytest.raises(RepcauseError, match=cause):
            data(*command)
    assert cache_contents() == before
    hub.fault = None
    assert published.hash in data(*command)


def test_no_network(hub, published, data, point_hub_at, closed_port, monkeypatch):
    point_hub_at(closed_port)
    with pytest.raises(DatasetUnavailable, match=r"the Hub at 127.* refused.* Check the network"):
        loading.load("toy")
    point_hub_at(hub.url)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(DatasetUnavailable, match="HF_HUB_OFFLINE"):
        loading.load("toy")


def test_wrong_bytes_never_enter_the_cache(hub, published, data, tmp_path):
    files, before = hub.repos[REPO].files(), cache_contents()
    parquet.write_parquet(task_table(seed=1), other := tmp_path / "other.parquet")
    right = files["data/toy/1.parquet"]
    for content, cause in [(right[:-20], "truncated"), (other.read_bytes(), "content hash")]:
        files["data/toy/1.parquet"] = content
        with pytest.raises(DamagedData, match=cause):
            data("pull", "toy")
        assert cache_contents() == before


def test_a_moved_tag_changes_no_pull(hub, published, data, move_home):
    hub.repos[REPO].refs["toy-v1"] = "0" * 40
    assert published.hash in data("pull", "toy")
    move_home()
    assert published.hash in data("pull", "toy", "--repo", REPO)


def test_a_repository_can_name_no_maker_and_no_sidecar(hub, own_table, data, move_home):
    files = hub.repos[REPO].files()
    listed = json.loads(files["repcause.json"])
    listed["releases"][0] |= {"origin": "upstream", "maker": "paper:make"}
    files["repcause.json"] = json.dumps(listed).encode()
    (entry,) = loading.offered(REPO, [])
    assert (entry.label, entry.origin, entry.maker) == (own_table.label, "build", "")
    listed["releases"][0]["name"] = "._flags-attributes"
    files["repcause.json"] = json.dumps(listed).encode()
    with pytest.raises(DamagedData, match=r"repcause\.json"):
        data("pull", "--repo", REPO)


def test_an_edited_cache_file_is_named_and_pulling_mends_it(hub, published, data):
    parquet.write_parquet(task_table(seed=1), cache.path_of("toy", "1"))
    before = cache_contents()
    with pytest.raises(DamagedData, match=r"content hash .* repcause data pull toy@1"):
        loading.load("toy")
    with pytest.raises(DamagedData, match="Damaged files: 1"):
        data("verify", "toy")
    assert cache_contents() == before
    assert "damaged or was edited" in data("pull", "toy")
    assert loading.fetch("toy").table.equals(published.table)


@pytest.mark.parametrize(("name", "origin"), [("synthetic", "bundle"), ("toy", "upstream")])
def test_an_unreachable_pin_falls_back(data, list_in_catalog, monkeypatch, name, origin):
    list_in_catalog(
        "toy", origin="upstream", maker="paper:make", hash=parquet.content_hash(task_table())
    )
    monkeypatch.setattr(f"{loading.OUTSIDE}.paper.make", lambda _: task_table())
    pins.record({f"{name}@1": pins.Pin(REPO, "0" * 40, "")})
    printed = data("pull", name)
    assert "Check the network" in printed
    assert f"from its {origin} instead" in printed
    assert f"{name}@1 is ready" in printed


def test_a_private_pin_of_the_annotations_falls_back_to_upstream(hub, data, move_home, monkeypatch):
    table = parquet.table_from_text(flag_table(20))
    monkeypatch.setattr(f"{loading.OUTSIDE}.casia.make", lambda _: table)
    data("publish", "--repo", REPO, "casia-attributes", "--private")
    pinned = pins.everything()
    move_home()
    pins.record(pinned)
    monkeypatch.delenv("HF_TOKEN")
    assert "from its upstream instead" in data("pull", "casia-attributes")
    assert loading.fetch("casia-attributes").label in pinned


@pytest.fixture
def own_table(hub, data, move_home):
    """A version that no catalog lists, in a private repository."""
    dataset = cache.keep("flags-attributes", parquet.table_from_text(flag_table(20)))
    data("publish", "--repo", REPO, "flags-attributes", "--private")
    return dataset


def test_a_version_known_only_by_its_hash_comes_by_pin_or_by_repository(own_table, data, move_home):
    pin_file = (home() / "pins.json").read_text()
    (move_home() / "pins.json").write_text(pin_file)
    assert loading.fetch("flags-attributes").label == own_table.label
    move_home()
    with pytest.raises(InvalidInput, match=own_table.label):
        data("pull", "flag-attributes", "--repo", REPO)
    data("pull", "flags-attributes", "--repo", REPO)
    assert loading.load("flags-attributes").equals(flag_table(20))


@pytest.mark.parametrize("token", ["hf_" + "wrong" * 7, "a-secret", "a-secret-é", "a-secret\v1"])
def test_a_token_is_never_shown(hub, own_table, data, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)
    echo = Reply(400, json.dumps({"error": token}).encode(), {"Content-Type": "application/json"})
    for hub.fault in (None, lambda *_: echo):
        with pytest.raises(DatasetUnavailable) as raised:
            data("pull", "--repo", REPO)
        assert token[:8] not in "".join(traceback.format_exception(raised.value))
    assert not any(hub.TOKEN.encode() in content for content in cache_contents().values())


def test_a_cut_transfer_goes_on_where_it_stopped(hub, published, data, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 100)
    hub.fault = lambda method, path, reply: replace(reply, sent=500)
    assert len(hub.repos[REPO].files()["data/toy/1.parquet"]) > 1000
    assert published.hash in data("pull", "toy", "--repo", REPO)


def test_a_file_past_the_limit_is_refused_before_it_is_fetched(hub, published, data, monkeypatch):
    monkeypatch.setattr("repcause_datasets.store.hub.MAX_DOWNLOAD_BYTES", 100)
    hub.requests.clear()
    with pytest.raises(DatasetUnavailable, match="over 100 bytes"):
        data("pull", "toy")
    assert [method for method, _ in hub.requests] == ["HEAD"]


def is_data(method, path, reply):
    return method == "GET" and path.endswith(".parquet")


def start_pull():
    command = "from repcause.cli.data import app; app()"
    arguments = [sys.executable, "-c", command, "pull", "--repo", REPO]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True)


@pytest.mark.slow
def test_a_kill_leaves_the_cache_empty_and_two_pulls_at_once_both_succeed(
    hub, own_table, move_home, monkeypatch, tmp_path
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    move_home()
    hub.fault = lambda *request: is_data(*request) and replace(request[2], sent=99, stall=True)
    with start_pull() as killed:
        has_started = hub.stalled.wait(60)
        killed.kill()
    assert has_started
    assert not cache_contents()

    both = threading.Barrier(2, timeout=60)
    hub.fault = lambda *request: is_data(*request) and both.wait() < 0
    for process in [start_pull(), start_pull()]:
        assert own_table.hash in process.communicate()[0]
        assert process.returncode == 0
    assert list(cache_contents()) == [cache.path_of(own_table.name, own_table.version)]
