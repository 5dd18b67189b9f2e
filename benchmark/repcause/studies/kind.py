"""What every study states about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from repcause.running.run import Request
from repcause.studies.report import Findings
from repcause_datasets.errors import InvalidInput

# The options that the user gave, by the names of their flags.
Given = Mapping[str, Any]


class Study(ABC):
    name: str
    takes: Sequence[str] = ()  # beside the options of a run, which every study takes
    methods: Sequence[str] = ()  # unless --method names others
    values: Sequence[Any] = ()  # unless --values names others

    @abstractmethod
    def conduct(self, given: Given, request: Request) -> Findings:
        """Its jobs go through the request's runner into its folder, so that it resumes."""

    def refuse_others(self, given: Given) -> None:
        for option in given:
            if option not in self.takes:
                raise InvalidInput(f"The {self.name} study takes no --{option}.")

    def tried(self, given: Given) -> list[Any]:
        """The user's values, of the type that the usual ones have, or else the usual ones."""
        example = self.values[0]
        try:
            return list(dict.fromkeys(map(type(example), given.get("values") or self.values)))
        except ValueError as error:
            raise InvalidInput(
                f"--values of the {self.name} study look like {example}: {error}."
            ) from error
