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

from repcause.protocol import LOADS
from repcause_datasets.errors import InvalidInput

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
    authors: list[str] = []
    paper: str = ""
    link: str = Field(default="", pattern=r"^(https?://\S+)?$")  # to the paper
    caveat: str = ""  # stands beside its row
    licence: str = Field(default="", validation_alias="license")
    division: Literal["standard", "open", "control"] = "standard"
    # For a reference: what it is shown in place of the vectors, such as "labels".
    given: str = ""
    selection: str = ""
    requirements: list[str] = []
    class_name: str = Field(default="", validation_alias="class")
    settings: Settings = {}
    weights: list[Weights] = []

    @field_validator("authors", "requirements", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("division", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _only_a_control_is_given_anything(self) -> "About":
        if self.given and self.division != "control":
            raise ValueError("only a control may set given")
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
