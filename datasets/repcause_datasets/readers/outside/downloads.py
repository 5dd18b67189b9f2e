"""Downloads other people's files from their repositories, always at one commit."""

import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pooch

from repcause_datasets.errors import CannotWrite, DamagedData, DatasetUnavailable, InvalidInput
from repcause_datasets.files import file_hash, home, writing
from repcause_datasets.terminal import say

GITHUB = "https://github.com"
TIMEOUT_SECONDS = 20


def file_url(repository: str, commit: str, path: str) -> str:
    """`repository` is OWNER/NAME on GitHub."""
    return f"{GITHUB}/{repository}/raw/{commit}/{quote(path)}"


def pinned_file(dataset: str, url: str, sha256: str) -> Path:
    """The file in the cache, which is downloaded unless it is there with this hash."""
    file = home() / "downloads" / sha256 / Path(url).name
    pooch.get_logger().setLevel("WARNING")
    try:
        with writing(file, "REPCAUSE_HOME"):
            pooch.retrieve(
                url,
                sha256,
                file.name,
                file.parent,
                downloader=lambda url, target, _: _download(dataset, url, target),
            )
    except CannotWrite:
        raise
    except ValueError as error:
        raise DamagedData(
            f"{url} is not the file that {dataset} pins: its SHA-256 is not {sha256[:12]}. "
            f"Try again. {_import_instead(dataset)}"
        ) from error
    return file


def checked_copy(dataset: str, file: Path, sha256: str) -> Path:
    """The user's own copy of a pinned file."""
    if not file.is_file():
        raise InvalidInput(f"{dataset} needs {file}, which is missing.")
    if (found := file_hash(file)) != sha256:
        raise DamagedData(
            f"{file} is not the file that {dataset} pins: "
            f"its SHA-256 is {found[:12]}, not {sha256[:12]}."
        )
    return file


@contextmanager
def unpinned_file(dataset: str, url: str) -> Iterator[Path]:
    """Yield a temporary copy of a file whose SHA-256 is unknown. The caller checks its content."""
    with TemporaryDirectory() as folder:
        _download(dataset, url, str(file := Path(folder, Path(url).name)))
        yield file


@contextmanager
def checked_out(dataset: str, repository: str, commit: str, wanted: str) -> Iterator[Path]:
    """Yield a temporary checkout of the files that have `wanted` in their path."""
    url = f"{GITHUB}/{repository}/archive/{commit}.zip"  # whose bytes GitHub may change
    with unpinned_file(dataset, url) as file, TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(file) as archive:
                archive.extractall(folder, [name for name in archive.namelist() if wanted in name])
        except zipfile.BadZipFile as error:
            raise DamagedData(f"{url} is no readable archive: {error}.") from error
        yield next(Path(folder).glob("[!.]*"), Path(folder))


def _download(dataset: str, url: str, target: str) -> None:
    say(f"Downloading {url}")
    download = pooch.HTTPDownloader(sys.stderr.isatty(), 1 << 16, timeout=TIMEOUT_SECONDS)
    try:
        download(url, target, None)
    except OSError as error:
        raise DatasetUnavailable(
            f"Could not download {dataset} from {url}: {error}. {_import_instead(dataset)}"
        ) from error


def _import_instead(dataset: str) -> str:
    return f"With your own copy: repcause data import {dataset} PATH"
