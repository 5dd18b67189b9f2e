"""Pairs of any size whose relation is known: real measurements, and users' own tasks."""

import numpy as np
import pandas as pd
import pyarrow as pa

from repcause.tracks.track import AVERAGE, Quote, Slice, Track, slices_by
from repcause_datasets.recipe import Recipe
from repcause_datasets.tasks import Relation
from repcause_datasets.terminal import printable

MAX_DIM = 8
MAX_SLICES = 12
OWN_COLUMNS = ("id", "relation", "weight", "group", "rows", "dx", "dy")
NOTE = "note "  # before the name of any other column, so that none clashes with a question's
AFTER_A_SWAP = np.array([Relation.NONE, Relation.Y_CAUSES_X, Relation.X_CAUSES_Y])
PUBLISHED = """
reci | 70.5
bqcd | 77
grci | 82
"""


class Pairs(Track):
    name = "pairs"
    kind = "pairs"
    title = "Pairs with a known direction"
    caption = (
        "Weighted accuracy in percent, on every task in both orders, of a fit on the five "
        "synthetic families or, for bayes-nets, on those of probes@2. "
        "If a dataset has only arrows, the answer is the likelier arrow, a "
        "tie is half right, and chance is 50. AUDRC is the area under the curve of accuracy "
        "against the share of tasks decided, surest first. *Reduced* marks a method of fixed "
        "dimension: it gets the leading principal components of any side that is too wide."
    )
    quotes = (
        Quote(
            "Published figures on tuebingen",
            "Weighted accuracy when every pair is answered, from Blöbaum et al. (2018) for RECI, "
            "Tagasovska et al. (2020) for bQCD, and Strobl and Lasko (2023) for GRCI. They use all "
            "rows and their own selection of the scalar pairs, so they do not compare exactly.",
            ("tuebingen",),
            {"Accuracy": AVERAGE},
            PUBLISHED,
        ),
    )
    has_few_units = True
    has_decision_curve = True

    def questions(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        notes = {name: NOTE + name for name in key if name not in OWN_COLUMNS}
        return super().questions(key.rename(columns=notes), quick)

    def ask(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        dim = key[["dx", "dy"]].min(axis=1).clip(upper=MAX_DIM)
        key = key.assign(fold="d" + dim.astype(str), unit=key["group"])
        given = key.assign(id=key["id"] + "/xy", is_swapped=False)
        swapped = key.assign(
            id=key["id"] + "/yx",
            is_swapped=True,
            relation=AFTER_A_SWAP[key["relation"]],
            dx=key["dy"],
            dy=key["dx"],
        )
        return pd.concat([given, swapped])

    def training(self, recipe: Recipe, fold: str, dim: int) -> tuple[tuple[str, ...], int]:
        return recipe.families, int(fold.removeprefix("d"))

    def asks_for_direction(self, questions: pd.DataFrame) -> bool:
        return bool((questions["relation"] != Relation.NONE).all())

    def slicings(self, questions: pd.DataFrame) -> list[list[Slice]]:
        notes = [name for name in questions if name.startswith(NOTE)]
        by_note = [_by_note(questions, name) for name in notes if _is_shown(questions[name])]
        return [_by_width(questions), *by_note]


def publishable(key: pa.Table) -> pa.Table:
    """What scoring needs of an answer key. Only pairs have columns that a user chose.

    Groups are numbered as they first appear, which tells nothing of their names. A column with a
    value for each task names the tasks, so its slices get numbers too, in the same order.
    """
    if "group" not in key.column_names:
        return key
    kept = {}
    for name in key.column_names:
        column = key[name].to_pandas()
        if name == "group":
            kept[name] = pa.array(pd.factorize(column)[0])
        elif name in OWN_COLUMNS or (_is_shown(column) and not column.is_unique):
            kept[name] = key[name]
        elif _is_shown(column):
            kept[name] = pa.array(np.unique(column, return_inverse=True)[1] + 1)
    return pa.table(kept)


def _is_shown(column: pd.Series) -> bool:
    return bool(1 < column.nunique() <= MAX_SLICES)


def _by_width(questions: pd.DataFrame) -> list[Slice]:
    """Tübingen gives most of its multivariate pairs no weight, so there each counts once."""
    weights = questions["weight"].to_numpy()
    is_wide = (questions[["dx", "dy"]].max(axis=1) > 1).to_numpy()
    title, wide = "Multivariate", weights * is_wide
    if not weights[is_wide].all():
        title, wide = "Multivariate, unweighted", is_wide.astype(float)
    slices = [
        Slice("scalar", "Scalar", weights * ~is_wide, "width"),
        Slice("multivariate", title, wide, "width"),
    ]
    return [part for part in slices if part.weights.any()]


def _by_note(questions: pd.DataFrame, column: str) -> list[Slice]:
    name = column.removeprefix(NOTE).lstrip("=+-@")  # a spreadsheet would take these for a formula
    slices = slices_by(questions, column, str, sorted(questions[column].unique()))
    return [
        Slice(printable(f"{name}={s.name}"), f"{name}: {s.title}", s.weights, name) for s in slices
    ]
