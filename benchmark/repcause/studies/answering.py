"""Asks methods about tasks that a study has drawn. Their answers are stored, as a run's are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from typer import Option

from repcause.intervals import wilson_interval
from repcause.plugins.finding import Plugin, refuse_reference
from repcause.running.exams import Exam
from repcause.running.run import Request, complete, find_plugins, raise_for_failures
from repcause.storing.recording import Recorder
from repcause.tracks.track import Slice, Track
from repcause_datasets.errors import InvalidInput
from repcause_datasets.recipe import Recipe
from repcause_datasets.store import cache, parquet
from repcause_datasets.tasks import Array, TaskSet

Methods = Annotated[list[str] | None, Option(help="Default: a few that suit the study.")]
Values = Annotated[list[str] | None, Option(help="What to try, such as 4,8,128.")]


def tried(given: list[str] | None, usual: Sequence[Any]) -> list[Any]:
    """The user's values, of the type that the usual ones have, or else the usual ones."""
    values = [part.strip() for text in given or [] for part in text.split(",") if part.strip()]
    try:
        return list(dict.fromkeys(map(type(usual[0]), values or usual)))
    except ValueError as error:
        raise InvalidInput(f"--values of this study look like {usual[0]}: {error}.") from error


class AsTheyAre(Track):
    """Every task whole, for one fit on all families but the tasks' own."""

    name = kind = title = caption = "study"

    def ask(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        return key.assign(fold=key["family"])

    def slicings(self, questions: pd.DataFrame) -> list[list[Slice]]:
        return []

    def training(self, recipe: Recipe, fold: str, dim: int) -> tuple[tuple[str, ...], int]:
        return tuple(family for family in recipe.families if family != fold), dim


def exam_on(tasks: TaskSet, recipe: Recipe, quick: bool) -> Exam:
    table = parquet.table_from_tasks(tasks, np.float32)
    return Exam(AsTheyAre(), own_dataset("drawn", table), quick, recipe.label)


def own_dataset(name: str, table: pa.Table) -> cache.Dataset:
    """Known by its hash, even if the catalog has the same content."""
    found = parquet.content_hash(table)
    return cache.Dataset(name, cache.LOCAL + found[:12], found, table)


def readers_of_vectors(methods: Sequence[str]) -> list[Plugin]:
    for method in methods:
        refuse_reference(method)
    return find_plugins(Request(methods))


def answers(
    plugins: Sequence[Plugin], exams: Sequence[Exam], request: Request
) -> dict[str, list[Array]]:
    """For each method and exam, the relation that it gives each question."""
    recorders = [Recorder(request.folder, _on_every_exam(plugin)) for plugin in plugins]
    distinct = list({exam.id: exam for exam in exams}.values())
    failed = complete(recorders, distinct, 1, request.runner)
    raise_for_failures(failed, request.folder)
    return {  # each exam has one fold, and one seed has run
        each.plugin.label: [each.record.results(exam.id)[0].predicted for exam in exams]
        for each in recorders
    }


def _on_every_exam(plugin: Plugin) -> Plugin:
    """A study skips no method that it was asked for."""
    return replace(plugin, about=plugin.about.model_copy(update={"needs_held_out": False}))


def accuracy(given: Array, truth: Array) -> dict[str, float]:
    """With Wilson's 95% interval over the tasks."""
    share = float(np.mean(given == truth))
    low, high = wilson_interval(share, len(truth))
    return {"accuracy": share, "low": low, "high": high}


def in_percent(accuracy: float, low: float, high: float) -> str:
    return f"{100 * accuracy:.0f} ({100 * low:.0f} to {100 * high:.0f})"
