import os
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from data.servers import Hub, Server
from repcause.cli.data import app
from repcause_datasets.readers.outside import downloads
from repcause_datasets.store import catalog, pins


@pytest.fixture(scope="session")
def closed_port():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def point_hub_at(monkeypatch):
    def point(url):
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)

    return point


@pytest.fixture(autouse=True)
def no_way_out(monkeypatch, tmp_path, closed_port, point_hub_at):
    """No test reaches the real Hub or GitHub, a developer's token, or the checkout's pins."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"A test tried to reach {host}.")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    point_hub_at(closed_port)
    monkeypatch.setattr(downloads, "GITHUB", closed_port)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "no-token"))
    monkeypatch.setattr(pins, "SHIPPED", tmp_path / "env/site-packages/package/store/pins.json")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    for name, value in {
        "HF_HOME": str(tmp_path / "hf"),
        "HF_TOKEN": Hub.TOKEN,
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        "no_proxy": "*",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hub(point_hub_at):
    server = Hub()
    point_hub_at(server.url)
    yield server
    server.close()


@pytest.fixture
def authors(monkeypatch):
    server = Server()
    monkeypatch.setattr(downloads, "GITHUB", server.url)
    yield server
    server.close()


@pytest.fixture
def data():
    """Run `repcause data …` here. It returns all that was printed, and lets errors rise."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


@pytest.fixture
def move_home(monkeypatch, tmp_path_factory):
    """Become another user, with an empty cache."""

    def move():
        home = tmp_path_factory.mktemp("home")
        monkeypatch.setenv("REPCAUSE_HOME", str(home))
        return home

    return move


@pytest.fixture
def list_in_catalog(monkeypatch):
    """Add a version to the catalog, or change one, for this test."""

    def add(name, version="1", **fields):
        blank = catalog.Entry(name, version, "tasks", "build", "For a test", "MIT", "A test.")
        entry = replace(catalog.find(name, version) or blank, **fields)
        entries = (*(e for e in catalog.entries() if e.label != entry.label), entry)
        monkeypatch.setattr(catalog, "entries", lambda: entries)
        return entry

    return add


@pytest.fixture(scope="session")
def outside_data():
    if not (folder := os.environ.get("REPCAUSE_TEST_DATA")):
        pytest.skip("REPCAUSE_TEST_DATA names no folder of outside data")
    return Path(folder)
