"""What `infer` found, and the sentences that say it: in a terminal, a notebook or a report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from html import escape

from repcause_datasets.tasks import Array, Relation
from repcause_datasets.terminal import printable

DEFAULT_METHOD = "janus-pretrained"
LEAST_LEAN = 0.6
ASSUMPTION = "This assumes that your data arose like the simulated tasks the method learned on."
CAVEAT = (
    "Observational data cannot prove a direction: a hidden common cause or the way the rows were "
    "selected can look the same. Only an intervention settles it."
)
SERIES = "the rows look like a series in time, not like independent items"
IF_SORTED = "Neighbouring rows are alike, which can lower these. If only sorted, shuffle them."
# Some lines, and the items of a list below them.
Paragraph = tuple[Sequence[str], Sequence[str]]


class Undecided(Enum):
    """What a verdict has in place of a relation, if there is any doubt. It equals none of them."""

    UNDECIDED = "undecided"

    def __bool__(self) -> bool:
        return False  # or `if verdict.relation:` would find an arrow


@dataclass(frozen=True, eq=False)
class Verdict:
    """What `infer` found. Print it, or show it in a notebook, to read it in words.

    Attributes:
        dependent: Whether a permutation test found x and y dependent, at the 1% level.
        independence_p_value: That test's p-value, which is at least 0.005.
        explained: The R² of x, and that of y, when the other side predicts it on held-out rows.
        direction: The probability of X→Y, if there is an arrow. It is exactly 0.5 if no
            dependence was found, or if the data cannot tell the direction.
        relation: The relation that was decided. If there is any doubt, its name is `UNDECIDED`.
        doubts: Each reason not to decide.
        probabilities: The method's own for none, X→Y and Y→X, averaged over the subsets.
        shares: Of the subsets that got each of those three, when asked alone.
        interval: The 95% interval of the likeliest relation's share.
        method: The method's name.
        subsets: How many disjoint subsets of the rows it was asked about.
        subset_rows: The rows in each.
        names: What the sentences call x and y: their columns or files, if they have any.
        notes: What was done to the inputs.

    Example:
        >>> verdict = repcause.infer("trial.csv:dose", "trial.csv:response")
        >>> if verdict.direction > 0.8:
        ...     print("If either causes the other, it is probably the dose.")
    """

    dependent: bool
    independence_p_value: float
    explained: tuple[float, float]
    direction: float
    relation: Relation | Undecided
    doubts: tuple[str, ...]
    probabilities: Array
    shares: Array
    interval: tuple[float, float]
    method: str
    subsets: int
    subset_rows: int
    names: tuple[str, str]
    notes: tuple[str, ...]

    @property
    def undecided(self) -> bool:
        return bool(self.doubts)

    def __repr__(self) -> str:
        head = f"{self.relation.name}, doubts={self.doubts}" if self.doubts else self.relation.name
        return f"Verdict({head}, direction={self.direction:.3f}, method={self.method!r})"

    def __str__(self) -> str:
        return in_words([self])

    def _repr_html_(self) -> str:
        return in_html(paragraphs([self]))


def in_words(verdicts: Sequence[Verdict]) -> str:
    blocks = ([*lines, *(f"- {item}" for item in items)] for lines, items in paragraphs(verdicts))
    return printable("\n\n".join(map("\n".join, blocks)))


def in_html(said: Sequence[Paragraph]) -> str:
    html = ""
    for lines, items in said:
        html += f"<p>{'<br>'.join(map(escape, lines))}</p>"
        if items:
            html += f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
    # Without these classes, a notebook takes what lies between two $ for a formula.
    return printable(f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>')


def paragraphs(verdicts: Sequence[Verdict]) -> list[Paragraph]:
    """All that is said of some methods' verdicts on one pair."""
    done = ["What was done:"], steps(verdicts)
    return [*findings(verdicts), done, ([CAVEAT], [])]


def findings(verdicts: Sequence[Verdict]) -> list[Paragraph]:
    first_lines = [_dependence(verdicts[0]), _prediction(verdicts[0]), *map(_lean, verdicts)]
    return [(first_lines, []), *(_decision(verdict) for verdict in verdicts)]


def steps(verdicts: Sequence[Verdict]) -> list[str]:
    notes = dict.fromkeys(note for verdict in verdicts for note in verdict.notes)
    return [*notes, *map(_asking, verdicts)]


def leaning(direction: float, names: tuple[str, str]) -> str:
    """The likelier arrow. Near one half, there is none."""
    if max(direction, 1 - direction) < LEAST_LEAN:
        return ""
    return " → ".join(names if direction > 0.5 else names[::-1])


def _dependence(verdict: Verdict) -> str:
    x, y = (
        side if name == side else f"{name} ({side})"
        for side, name in zip("xy", verdict.names, strict=True)
    )
    found = "are dependent" if verdict.dependent else "show no dependence"
    return f"{x} and {y} {found} (permutation test, p = {verdict.independence_p_value:.3f})."


def _prediction(verdict: Verdict) -> str:
    x, y = verdict.names
    of_x, of_y = (f"{max(share, 0):.0%}" for share in verdict.explained)
    warning = f" {IF_SORTED}" if SERIES in verdict.doubts else ""
    return (
        f"On held-out rows, {x} explains {of_y} of the variance of {y}, "
        f"and {y} explains {of_x} of that of {x}.{warning}"
    )


def _lean(verdict: Verdict) -> str:
    start = f"If there is an arrow, {verdict.method}"
    if arrow := leaning(verdict.direction, verdict.names):
        chance = max(verdict.direction, 1 - verdict.direction)
        figure = "over 0.99" if chance > 0.99 else f"of {chance:.2f}"
        is_none = verdict.probabilities.argmax() == Relation.NONE
        but = " But its likeliest answer is no arrow: a common cause." if is_none else ""
        return f"{start} leans to {arrow}, with a probability {figure}.{but}"
    chance_of = f"{' → '.join(verdict.names)} has a probability of {verdict.direction:.2f}"
    return f"{start} cannot tell its direction. There is no lean: {chance_of}."


def _decision(verdict: Verdict) -> Paragraph:
    x, y = verdict.names
    if isinstance(verdict.relation, Undecided):
        return [f"Undecided. {verdict.method} does not decide, because:"], verdict.doubts
    found = ("neither causes the other", f"{x} causes {y}", f"{y} causes {x}")[verdict.relation]
    lines = [f"Decided: {verdict.method} finds that {found}."]
    if verdict.relation:
        lines.append(ASSUMPTION)
    elif verdict.dependent:
        lines.append("As they are dependent, that suggests a common cause.")
    return lines, []


def _asking(verdict: Verdict) -> str:
    # Rounded down, so that a probability below the bar is never shown at it.
    chance = math.floor(100 * verdict.probabilities[Relation.NONE] + 1e-9) / 100
    none = f"It gave {chance:.2f} to there being no arrow."
    if verdict.subsets == 1:
        return f"Asked {verdict.method} about {verdict.subset_rows:,} rows. {none}"
    (low, high), share = verdict.interval, verdict.shares[verdict.probabilities.argmax()]
    return (
        f"Asked {verdict.method} about {verdict.subsets} subsets of {verdict.subset_rows:,} rows, "
        f"and {share:.0%} got its likeliest answer (95% interval: {low:.0%} to {high:.0%}). {none}"
    )
