"""The functions of the public surface. They import late, which keeps `import repcause` quick."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import pandas as pd

from repcause.protocol import CausalMethod, MethodSpec
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause.verdict import DEFAULT_METHOD, Verdict
from repcause_datasets.tasks import TaskSet

Overrides = Mapping[str, object] | None


def method(spec: str | Path, /, **settings: object) -> CausalMethod:
    """An unfitted method: an installed name, a submission folder or "file.py:Class"."""
    from repcause.plugins.finding import build_method

    return build_method(spec, settings)


def evaluate(
    *methods: MethodSpec | Iterable[MethodSpec],
    track: str | Iterable[str] = (),
    dataset: str | TaskSet | Iterable[str | TaskSet] = (),
    seeds: int | None = None,
    quick: bool = False,
    dev: bool = False,
    settings: Overrides = None,
    refresh: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
    timeout: float = TIMEOUT_SECONDS,
    device: str = "cpu",
    scheduler: str | None = None,
) -> pd.DataFrame:
    """`repcause run` from Python: returns the methods' rows of scores.csv.

    A method may also be a class or an instance, even one from a notebook.
    A TaskSet as `dataset` is scored on the pairs track, under the name `tasks`.
    If a job fails, the others still run and are saved; then this raises RepcauseError.
    """
    from repcause.running.run import Request, execute
    from repcause.running.runner import Runner

    report = execute(
        Request(
            methods=[spec for given in methods for spec in _listed(given)],
            tracks=_listed(track),
            datasets=_listed(dataset),
            seeds=seeds,
            quick=quick,
            dev=dev,
            settings=settings or {},
            refresh=refresh,
            out=out,
            runner=Runner(jobs, timeout, device, scheduler),
        )
    )
    report.raise_for_failures()
    return report.scores


@overload
def infer(
    x: Any,
    y: Any,
    *,
    method: MethodSpec = ...,
    settings: Overrides = ...,
    x_labels: Any = ...,
    y_labels: Any = ...,
) -> Verdict: ...


@overload
def infer(
    x: Any,
    y: Any,
    *,
    method: Sequence[MethodSpec],
    settings: Overrides = ...,
    x_labels: Any = ...,
    y_labels: Any = ...,
) -> list[Verdict]: ...


def infer(
    x: Any,
    y: Any,
    *,
    method: MethodSpec | Sequence[MethodSpec] = DEFAULT_METHOD,
    settings: Overrides = None,
    x_labels: Any = None,
    y_labels: Any = None,
) -> Verdict | list[Verdict]:
    """Whether x causes y, y causes x, or neither. A list of methods gives a list of verdicts.

    Each side is an array, tensor, DataFrame or file with one row an item. With the items' classes
    as its labels, a side is read through a probe.
    """
    from repcause.inference.judging import judge

    labels = {
        side: given for side, given in (("x", x_labels), ("y", y_labels)) if given is not None
    }
    verdicts = judge(x, y, _listed(method), settings or {}, labels)
    return verdicts if _is_several(method) else verdicts[0]


def predictions(method: str | Path, folder: str | Path = "leaderboard") -> pd.DataFrame:
    """A method's stored answers: one row for each question and seed, with the task's metadata.

    `relation` is the truth and `predicted` the answer, both numbered as `Relation` is.
    """
    from repcause.board.answers import read_predictions

    return read_predictions(method, folder)


def compare(
    a: str | Path,
    b: str | Path,
    folder: str | Path = "leaderboard",
    *,
    dataset: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Two methods' stored scores, with a row for each dataset, slice and metric that they share.

    `difference` is `a` minus `b`. `low` and `high` are its paired 95% interval, or NaN where
    independent tasks are too few.
    """
    from repcause.board.answers import as_frame, compare_methods

    return as_frame(compare_methods(a, b, folder, _listed(dataset)))


def _is_several(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | CausalMethod)


def _listed(given: Any) -> list[Any]:
    return list(given) if _is_several(given) else [given]
