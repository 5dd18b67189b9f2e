"""One line of what `check` and `audit` report."""

from typing import NamedTuple

PASS, FAIL, NOTE = "pass", "FAIL", "note"


class Finding(NamedTuple):
    verdict: str
    requirement: str
    explanation: str = ""

    def __str__(self) -> str:
        return f"{self.verdict}  {self.requirement}{self.explanation and ': '}{self.explanation}"


def verdict(requirement: str, fault: str) -> Finding:
    """A pass if there is no fault."""
    return Finding(FAIL if fault else PASS, requirement, fault)
