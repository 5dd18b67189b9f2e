"""A repository on the Hub: what it holds, every call to it, and its errors in our words."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from urllib.parse import urlsplit

from huggingface_hub import CommitOperationAdd, HfApi, errors, get_session, get_token, hf_hub_url
from huggingface_hub.utils import hf_raise_for_status, validate_repo_id
from pydantic import BaseModel, Field

from repcause_datasets.errors import DamagedData, DatasetUnavailable, InvalidInput, RepcauseError
from repcause_datasets.store import cache
from repcause_datasets.store.parquet import read_parquet

MANIFEST, FORMAT = "repcause.json", 1
TIMEOUT_SECONDS = 20.0
UPLOAD_TIMEOUT_SECONDS = 45.0  # the Hub may think for a while before it accepts a commit
MAX_DOWNLOAD_BYTES = 4 * 10**9
LOG_IN = "Log in with `hf auth login`, or set HF_TOKEN."


class NotOnHub(DatasetUnavailable):
    """A repository, revision or file that does not exist, as far as this user can see."""


class Release(BaseModel, frozen=True):
    """One published version. Of what the Hub says, only its name and version are ever acted on."""

    name: Annotated[str, Field(pattern=f"^{cache.NAME.pattern}$")]
    version: Annotated[str, Field(pattern=r"^(\d+|local-[0-9a-f]{12})$")]
    hash: str
    rows: int
    features: dict[str, str]
    summary: str
    licence: str
    credit: str

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"


class Manifest(BaseModel):
    """`repcause.json`: every version that a repository holds, oldest first."""

    format: int
    releases: list[Release]


def data_file(label: str) -> str:
    return f"data/{label.replace('@', '/')}.parquet"


def tag_of(label: str) -> str:
    """It also names the version's config."""
    name, version = label.split("@")
    return f"{name}-v{version}" if version.isdecimal() else f"{name}-{version}"


class Repository:
    """A dataset repository; a method's weights are downloaded from one of the kind "model"."""

    def __init__(self, name: str, kind: str = "dataset") -> None:
        try:
            validate_repo_id(name)
            _owner, _repository = name.split("/")
        except ValueError:
            raise InvalidInput(f"--repo takes OWNER/NAME, not {_without_token(name)!r}.") from None
        self.name, self._kind, self._api = name, kind, HfApi()

    def commit_of(self, revision: str) -> str:
        return str(self._info(revision).sha)

    def is_private(self) -> bool:
        return bool(self._info("main").private)

    def releases(self, commit: str) -> list[Release]:
        """There are none in a repository that nothing was published to."""
        try:
            stored = json.loads(self.download(MANIFEST, commit))
            if stored["format"] > FORMAT:
                raise DamagedData(f"{self.name} needs a newer release. Upgrade repcause.")
            return Manifest.model_validate(stored).releases
        except NotOnHub:
            return []
        except (ValueError, LookupError, TypeError) as error:
            raise DamagedData(f"{MANIFEST} in {self.name} is damaged or truncated.") from error

    def dataset(self, name: str, version: str, expected: str, commit: str) -> cache.Dataset:
        path = data_file(f"{name}@{version}")
        where = f"{path} from {self.name}"
        with self._downloaded(path, commit) as file:
            try:
                table = read_parquet(file)
            except DamagedData as error:
                raise DamagedData(f"{where} is truncated or is not Parquet. Try again.") from error
        return cache.verified(name, version, table, expected, where)

    def download(self, path: str, commit: str) -> bytes:
        with self._downloaded(path, commit) as file:
            return file.read_bytes()

    @contextmanager
    def _downloaded(self, path: str, commit: str) -> Iterator[Path]:
        """Yield a temporary copy. It is always fetched, as the library never checks its cache."""
        where: dict[str, Any] = {"repo_type": self._kind, "revision": commit}
        with TemporaryDirectory() as folder:
            with self._calling(commit, path):
                # Asked first, because the download would retry a refusal for minutes.
                url = hf_hub_url(self.name, path, **where)
                found = self._api.get_hf_file_metadata(url=url, timeout=TIMEOUT_SECONDS)
                if not found.commit_hash:
                    raise self._web_page()
                if (found.size or 0) > MAX_DOWNLOAD_BYTES:
                    raise DatasetUnavailable(f"{path} is over {MAX_DOWNLOAD_BYTES:,} bytes.")
                file = self._api.hf_hub_download(
                    self.name, path, local_dir=folder, force_download=True, **where
                )
            yield Path(file)

    def create(self, private: bool) -> None:
        with self._calling(), _impatient_session():
            self._api.create_repo(self.name, repo_type="dataset", private=private, exist_ok=True)

    def commit(self, folder: Path, files: Sequence[Path], message: str, parent: str) -> str:
        """Add these files of `folder` at once. It fails if anyone has committed since `parent`."""
        additions = [CommitOperationAdd(f.relative_to(folder).as_posix(), f) for f in files]
        with self._calling(), _impatient_session():
            made = self._api.create_commit(
                self.name,
                additions,
                commit_message=message,
                repo_type="dataset",
                parent_commit=parent,
            )
        return made.oid

    def tag(self, tag: str, commit: str) -> None:
        with self._calling(), _impatient_session():
            self._api.create_tag(self.name, tag=tag, revision=commit, repo_type="dataset")

    def _info(self, revision: str) -> Any:
        with self._calling(revision):
            return self._api.dataset_info(self.name, revision=revision, timeout=TIMEOUT_SECONDS)

    @contextmanager
    def _calling(self, revision: str = "main", path: str = "a file") -> Iterator[None]:
        try:
            yield
        except RepcauseError:
            raise
        except Exception as error:  # the library and its HTTP client raise errors of many kinds
            found = self._explain(error, revision, path)
            # Not chained: the library's own text may quote a header.
            raise type(found)(_without_token(str(found))) from None

    def _explain(self, error: BaseException, revision: str, path: str) -> DatasetUnavailable:
        while type(error) in (RuntimeError, ValueError) and error.__cause__:  # only wrappers
            error = error.__cause__
        if isinstance(error, errors.GatedRepoError):
            return DatasetUnavailable(f"{self.name} is gated: ask for access on its page. {LOG_IN}")
        if isinstance(error, errors.RepositoryNotFoundError):
            return NotOnHub(
                f"{self.name} does not exist, or is private and closed to you "
                f"({error.response.status_code}). {LOG_IN}"
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return NotOnHub(f"{self.name} has no revision {revision}.")
        if isinstance(error, errors.EntryNotFoundError):
            return NotOnHub(f"{self.name} has no {path} at revision {revision}.")
        if isinstance(error, errors.HfHubHTTPError):
            return DatasetUnavailable(self._refusal(error))
        # By name, as the library has changed the HTTP client that these classes come from.
        kind, host = type(error).__name__, urlsplit(self._api.endpoint).hostname
        if kind in ("LocalProtocolError", "UnicodeEncodeError"):  # their texts spell the token out
            return DatasetUnavailable(f"Your token holds characters that no token has. {LOG_IN}")
        if kind == "JSONDecodeError":
            return self._web_page()
        return DatasetUnavailable(
            f"No whole answer about {self.name} came from the Hub at {host} ({kind}: {error}). "
            "Check the network, and try again."
        )

    def _refusal(self, error: errors.HfHubHTTPError) -> str:
        status = error.response.status_code
        causes = {
            401: f"The Hub did not accept your token for {self.name} (401). {LOG_IN}",
            403: f"Your token lacks the right to do this in {self.name} (403). {LOG_IN}",
            412: f"Someone else changed {self.name} meanwhile (412). Publish again.",
            429: "The Hub's rate limit is reached (429 Too Many Requests). Try in a few minutes.",
        }
        detail = error.server_message or error.response.reason_phrase
        return causes.get(status, f"The Hub answered {status} for {self.name}: {detail[:200]}")

    def _web_page(self) -> DatasetUnavailable:
        return DatasetUnavailable(
            f"An HTML page came in place of data from {self.name}. "
            "Is a proxy or a network's sign-in page in the way?"
        )


@contextmanager
def _impatient_session() -> Iterator[None]:
    """The library's calls that write take no timeout, so their session is given one."""
    session = get_session()
    timeout, session.timeout = session.timeout, UPLOAD_TIMEOUT_SECONDS
    session.event_hooks["response"].append(_fail_at_rate_limit)
    try:
        yield
    finally:
        session.timeout = timeout
        session.event_hooks["response"].remove(_fail_at_rate_limit)


def _fail_at_rate_limit(response: Any) -> None:
    """Before the library can sleep for as long as the server asks."""
    if response.status_code == 429:
        hf_raise_for_status(response)


def _without_token(text: str) -> str:
    if token := get_token():
        text = text.replace(token, "***")
    return re.sub(r"hf_[A-Za-z0-9]{20,}", "***", text)
