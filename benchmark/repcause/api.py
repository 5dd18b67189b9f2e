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
    """Make a method, to fit and ask it yourself.

    Args:
        spec: An installed name, a submission folder or "file.py:Class".
        **settings: For its constructor.

    Returns:
        The method, not yet fitted.

    Example:
        >>> reci = repcause.method("reci", degree=2)
        >>> source = repcause.TaskSource()
        >>> reci.fit(source, seed=0)
        >>> tasks = source.sample(6)
        >>> reci.predict(tasks.x, tasks.y).shape
        (6, 3)
    """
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
    """Score methods, as `repcause run` does. Finished jobs are kept, so a second call resumes.

    Args:
        *methods: Names, submission folders, "file.py:Class", classes or instances, even those of
            a notebook. By default, all that are installed.
        track: Keep only the datasets of this kind: lofo, samples, consistency or pairs.
        dataset: Names of datasets, or a TaskSet, which is scored under the name `tasks`. By
            default, the datasets behind the Overall score that are on this machine.
        seeds: How often each fit is repeated: 5 by default, or 1 with `quick` or `dev`.
        quick: Train briefly, and ask about a part of the tasks.
        dev: Score on development draws, the tasks to tune on, and not on the test tasks.
        settings: For the methods' constructors.
        refresh: Replace outdated results even in a protected folder, such as leaderboard.
        out: The results folder. By default runs/full, runs/quick or runs/dev.
        jobs: How many fits run at a time. By default, one a core.
        timeout: The seconds after which a job is stopped.
        device: Where neural networks run, such as cuda.
        scheduler: The address of a Dask scheduler that runs the jobs.

    Returns:
        A row for each method, dataset, slice (a part of the tasks, or `average`) and metric, with
        its `value`, and its 95% interval from `low` to `high`.

    Raises:
        RepcauseError: If a job fails. The others still run, and are kept.

    Example:
        >>> scores = repcause.evaluate("reci", "igci", dataset="synthetic", quick=True, dev=True)
        >>> scores.query("slice == 'average' and metric == 'accuracy'")["method"].tolist()
        ['igci', 'reci']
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
    report: str | Path | None = ...,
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
    report: str | Path | None = ...,
) -> list[Verdict]: ...


def infer(
    x: Any,
    y: Any,
    *,
    method: MethodSpec | Sequence[MethodSpec] = DEFAULT_METHOD,
    settings: Overrides = None,
    x_labels: Any = None,
    y_labels: Any = None,
    report: str | Path | None = None,
) -> Verdict | list[Verdict]:
    """Whether x causes y, y causes x, or neither.

    Args:
        x, y: An array, tensor, DataFrame or file each, with one row an item. "FILE:a,b" picks
            columns. Rows are paired by their ids if both sides have some, and else by position.
        method: Whatever `evaluate` takes as a method, or a list of them.
        settings: Arguments for the method's constructor.
        x_labels, y_labels: The items' classes, to read that side through a linear probe.
        report: An .html file to write, with both fits and what other methods say.

    Returns:
        A `Verdict`, or a list of them for a list of methods.

    Raises:
        RepcauseError: If an input cannot be used, or the report cannot be written.

    Example:
        >>> x = np.random.default_rng(0).uniform(-2, 2, (500, 3))
        >>> verdict = repcause.infer(x, np.cos(x), report="cosine.html")
        >>> verdict.dependent, verdict.direction > 0.5
        (True, True)
    """
    from repcause.inference.judging import judge

    labels = {
        side: given for side, given in (("x", x_labels), ("y", y_labels)) if given is not None
    }
    verdicts = judge(x, y, _listed(method), settings or {}, labels, report)
    return verdicts if _is_several(method) else verdicts[0]


def predictions(method: str | Path, folder: str | Path = "leaderboard") -> pd.DataFrame:
    """Read a method's stored answers, to look at its mistakes.

    Args:
        method: Its name in the scores, or its submission folder.
        folder: The results folder. If that has results on development draws, the main baselines'
            answers to those are there too.

    Returns:
        A row for each question and seed, with the task's `id` and metadata, and the probabilities.
        `relation` is the truth and `predicted` the answer, both numbered as `Relation` is. A score
        is the mean of `correct`, weighted by `weight`.

    Example:
        >>> _ = repcause.evaluate("reci", dataset="synthetic", quick=True, dev=True)
        >>> answers = repcause.predictions("reci", "runs/dev")
        >>> answers.groupby("graph")["correct"].mean().index.tolist()
        ['G1', 'G2', 'G3', 'G4', 'G5', 'G6']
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
    """Say how far one method is ahead of another, on the same tasks.

    Args:
        a: A method's name in the scores, or its submission folder.
        b: Another. On development draws, it may be a main baseline that you have not run.
        folder: The results folder.
        dataset: Names of datasets, or overall. By default, all that both methods have.

    Returns:
        A row for each dataset, slice (a part of the tasks, or `average`) and metric. `difference`
        is `a` minus `b`. `low` and `high` are its paired 95% interval, or NaN where independent
        tasks are too few.

    Example:
        >>> _ = repcause.evaluate("reci", dataset="synthetic", quick=True, dev=True)
        >>> table = repcause.compare("reci", "constant", "runs/dev")
        >>> bool(table.query("slice == 'average'")["low"].min() > 0)
        True
    """
    from repcause.board.answers import compare_methods

    comparisons = compare_methods(a, b, folder, _listed(dataset))
    return pd.DataFrame(line for each in comparisons for _, line in each.lines)


def _is_several(given: Any) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | CausalMethod)


def _listed(given: Any) -> list[Any]:
    return list(given) if _is_several(given) else [given]
