"""What a method says about itself: submission.toml, or a .toml file named like its module."""

import re
import tomllib
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from repcause.plugins.code import sha256
from repcause.protocol import LOADS
from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.files import atomic, home
from repcause_datasets.store.catalog import FIRST

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
Settings = dict[str, JsonValue]


class Weights(BaseModel):
    """A file on the Hugging Face Hub, which the method finds beside its code."""

    model_config = ConfigDict(extra="forbid")

    repository: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    commit: str = Field(pattern="^[0-9a-f]{40}$")
    file: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")

    @field_validator("file")
    @classmethod
    def _stays_inside(cls, file: str) -> str:
        if PurePosixPath(file).is_absolute() or ".." in PurePosixPath(file).parts:
            raise ValueError("must be a path inside the repository")
        return file


class About(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    description: str = ""
    authors: list[str] = []  # of the code
    paper: str = ""  # with its own authors
    link: str = Field(default="", pattern=r"^(https?://\S+)?$")  # to the paper
    caveat: str = ""  # stands beside its scores
    licence: str = Field(default="", validation_alias="license")
    division: Literal["standard", "open", "control"] = "standard"
    # For a reference: what it is shown in place of the vectors, such as "labels".
    given: str = ""
    needs_held_out: bool = False  # for a control that says nothing unless a family is held out
    selection: str = ""
    # The datasets that its makers trained on or looked at. None is "not declared", never blind.
    seen: list[str] | None = None
    requirements: list[str] = []
    class_name: str = Field(default="", validation_alias="class")
    settings: Settings = {}
    weights: list[Weights] = []

    @field_validator("authors", "requirements", "seen", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("seen")
    @classmethod
    def _with_versions(cls, names: list[str] | None) -> list[str] | None:
        """Unknown names stay, as a later release may have written them. `check` refuses them."""
        if names is None:
            return None
        labels = (name if "@" in name else f"{name}@{FIRST}" for name in names)
        return list(dict.fromkeys(label.lower() for label in labels))

    @field_validator("division", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _only_a_control_is_set_apart(self) -> "About":
        for key in ("given", "needs_held_out"):
            if getattr(self, key) and self.division != "control":
                raise ValueError(f"only a control may set {key}")
        return self

    def forbids(self, trespasses: list[str]) -> list[str]:
        """The open division may draw on any family; only a control may open a test set."""
        if self.division == "control":
            return []
        return [
            what for what in trespasses if self.division == "standard" or what.startswith(LOADS)
        ]


def read_about(path: Path) -> About:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        spelled = {key.lower().replace("licence", "license"): v for key, v in fields.items()}
        return About.model_validate(spelled)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InvalidInput(f"{path} is not valid TOML in UTF-8: {error}") from error
    except ValidationError as error:
        raise InvalidInput(f"{path}: {explain(error)}") from error


def explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: "
        + ("unknown key" if fault["type"] == "extra_forbidden" else fault["msg"])
        for fault in error.errors()
    )


def checked_name(name: str) -> str:
    """A name that is safe as a folder, a table cell and a spreadsheet value."""
    if not NAME.fullmatch(name):
        raise InvalidInput(
            f"{name!r} cannot name a method: use up to 64 letters, digits, '.', '-' and '_', "
            "starting with a letter or digit."
        )
    return name


def fetch_weights(weights: Weights) -> bytes:
    """From the Hub. They are kept by their hash."""
    cached = home() / "weights" / weights.sha256
    if cached.exists() and sha256(content := cached.read_bytes()) == weights.sha256:
        return content
    from repcause_datasets.store.hub import Repository

    content = Repository(weights.repository, "model").download(weights.file, weights.commit)
    if (found := sha256(content)) != weights.sha256:
        raise DamagedData(
            f"{weights.file} in {weights.repository} has the SHA-256 {found}, "
            f"but the method's metadata says {weights.sha256}."
        )
    with atomic(cached) as scratch:
        scratch.write_bytes(content)
    return content
