"""The page that `infer --report` writes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.ticker import MaxNLocator

from repcause.inference.evidence import Evidence
from repcause.inference.preparing import clipped
from repcause.inference.reading import split_spec
from repcause.plugins.finding import build_method, find
from repcause.score_method import ScoreMethod
from repcause.verdict import CAVEAT, Verdict, findings, in_html, leaning, steps
from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import write_text, writing
from repcause_datasets.reduction import principal_axes, reduce
from repcause_datasets.tasks import Array
from repcause_datasets.terminal import printable

SECOND_OPINIONS = ("reci", "heci", "igci", "trace", "anm", "one-side")
MOST_ROWS, MOST_COLUMNS = 1000, 300  # as in real-pairs
MARGIN = 0.03
TIE = 1e-6  # a smaller score is rounding, as that of `trace` is on two single columns


@dataclass(frozen=True, eq=False)
class Axis:
    """Every place on it lies between 0 and 1."""

    title: str
    places: list[Array]  # of each series of points
    ticks: dict[str, float]


def refuse_bad_path(path: Path, inputs: Iterable[Any]) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InvalidInput(f"A report is a web page, so its name must end in .html: {path}")
    if path.is_dir():
        raise InvalidInput(f"{path} is a folder. Name a file for the report.")
    read = (split_spec(str(given))[0] for given in inputs if isinstance(given, str | Path))
    if path.exists() and any(map(path.samefile, read)):
        raise InvalidInput(f"{path} is one of the inputs. Name another file for the report.")
    with writing(path):
        TemporaryFile(dir=path.parent).close()


def write_report(
    path: Path, verdicts: Sequence[Verdict], evidence: Evidence, default: Verdict
) -> None:
    """`default` is the verdict of the default method as it ships, whose score is published."""
    answers = {default.method: leaning(default.direction, default.names)}
    answers |= _second_opinions(evidence)
    pages = Environment(
        loader=PackageLoader("repcause.inference"), autoescape=True, undefined=StrictUndefined
    )
    page = pages.get_template("report.html").render(
        names=evidence.names,
        findings=in_html(findings(verdicts)),
        fits=[_fit(evidence, source, target) for source, target in ("xy", "yx")],
        methods=[(name, find(name).about, answer) for name, answer in answers.items()],
        scores=_published_scores(),
        is_blind=default.direction == 0.5,
        steps=steps(verdicts),
        caveat=CAVEAT,
        most_rows=MOST_ROWS,
        most_columns=MOST_COLUMNS,
        version=version("repcause"),
    )
    write_text(path, printable(page))


def _second_opinions(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """The sign of a score needs no fit, and on real-pairs nothing else counts."""
    x, y = (_as_in_the_benchmark(evidence, side)[None] for side in "xy")
    for name in SECOND_OPINIONS:
        method = build_method(name, {})
        assert isinstance(method, ScoreMethod)
        (score,) = method.score(x, y)
        yield name, leaning(float(score > 0), evidence.names) if abs(score) > TIE else ""


def _as_in_the_benchmark(evidence: Evidence, side: str) -> Array:
    """Its columns keep their relative scales, which `trace` reads."""
    if evidence.sides[side].shape[1] > MOST_COLUMNS:
        return reduce(evidence.sides[side][:MOST_ROWS], MOST_COLUMNS)
    values = clipped(evidence.given[side][evidence.rows[:MOST_ROWS]])[0].astype(float)
    values -= values[0]
    if not values.any():  # it varies only in other rows
        return evidence.sides[side][:MOST_ROWS]
    return np.asarray(values[:, values.any(axis=0)] / np.abs(values).max(), np.float32)


def _published_scores() -> dict[str, Any]:
    """Each method's share of right arrows on the newest real-pairs, with its interval."""
    with (files("repcause.board") / "published.csv").open("rb") as file:
        lines = pd.read_csv(file, dtype={"version": str})
    lines = lines.query("dataset == 'real-pairs' and slice == 'average' and metric == 'direction'")
    newest = lines[lines["version"] == max(lines["version"], key=int, default="")]
    return {line.method: line for line in newest.itertuples()}


def _fit(evidence: Evidence, source: str, target: str) -> dict[str, Any]:
    """Two plots: the held-out rows with their predictions, and what those leave over."""
    fit, names = evidence.fits[target], dict(zip("xy", evidence.names, strict=True))
    shown = slice(None, None, -(-len(fit.rows) // MOST_ROWS))
    observed, predicted = fit.observed[shown], fit.predicted[shown]
    if is_single := evidence.sides[target].shape[1] == 1:
        title = names[target]
        observed, predicted = (_in_units(evidence, target, v) for v in (observed, predicted))
    else:
        title = f"leading component of {names[target]}"
        (leading,) = principal_axes(observed - observed.mean(axis=0), 1).T
        observed, predicted = observed @ leading, predicted @ leading
    if evidence.sides[source].shape[1] == 1:
        values = _in_units(evidence, source, evidence.sides[source][fit.rows[shown]])
        across = _axis(names[source], values)
    else:
        across = _axis(f"prediction from {names[source]}", predicted)
    return {
        "source": names[source],
        "target": names[target],
        "is_single": is_single,
        "explained": fit.explained,
        "rows": len(fit.rows),
        "across": across,
        "up": _axis(title, observed, predicted),
        "residuals": _axis(
            "observed minus predicted", observed - predicted, np.zeros_like(observed)
        ),
    }


def _in_units(evidence: Evidence, side: str, standardised: Array) -> Array:
    """Values of a side with one column that varies, on the scale on which it was given."""
    given = clipped(evidence.given[side][evidence.rows])[0]
    own = evidence.sides[side]
    low, high = given[[own.argmin(), own.argmax()], (given != given[0]).any(axis=0).argmax()]
    return np.asarray(np.interp(standardised[:, 0], [own.min(), own.max()], [low, high]))


def _axis(title: str, *series: Array) -> Axis:
    least, most = np.min(series), np.max(series)
    margin = MARGIN * (most - least or abs(most) or 1)
    low, span = least - margin, most - least + 2 * margin
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, low + span)
    labelled = {f"{tick:z.10g}": (tick - low) / span for tick in ticks if 0 <= tick - low <= span}
    return Axis(title, [(values - low) / span for values in series], labelled)
