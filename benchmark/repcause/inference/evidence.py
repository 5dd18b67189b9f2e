"""What the two sides show before any method is asked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from repcause.inference.diagnostics import (
    are_even,
    cluster_sizes,
    determine_each_other,
    is_sorted,
    look_like_series,
    may_be_packed_bits,
)
from repcause.inference.independence import (
    SIGNIFICANCE,
    independence_p_value,
    series_p_value,
    sketch,
)
from repcause.inference.preparation import chosen_rows, live_columns, tamed
from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import Array

MAX_ROWS = 10_000
TESTED_ROWS = 5000
SAME = 0.005  # standard deviations; half precision rounds by less
FEW_VALUES = 32
LEAST_CLASS = 5  # rows; values that recur less often on average are no classes


@dataclass(frozen=True, eq=False)
class Evidence:
    sides: dict[str, Array]  # standardised, with their rows in random order
    p_value: float
    doubts: list[str]  # those that hold whatever a method answers
    notes: list[str]
    even_sides: set[str]  # whose classes are about equally common, if both sides have classes

    @property
    def dependent(self) -> bool:
        return self.p_value <= SIGNIFICANCE


def examine(
    x: Array, y: Array, notes: Iterable[str] = (), class_sizes: Mapping[str, Array] | None = None
) -> Evidence:
    """The one preparation of the rows. Without `class_sizes`, values or clusters are classes."""
    notes = list(notes)
    rows = chosen_rows(x, y, MAX_ROWS, notes)
    given = {"x": x[rows], "y": y[rows]}
    sides = {side: _cleaned(side, values, notes) for side, values in given.items()}
    if sides["x"].shape == sides["y"].shape and np.abs(sides["x"] - sides["y"]).max() < SAME:
        raise InvalidInput(
            "x and y are identical, up to scale and rounding: there is no direction."
        )

    doubts = [
        f"{side} may be bits packed into bytes, which numpy.unpackbits undoes"
        for side, values in given.items()
        if may_be_packed_bits(values)
    ]
    tested = [values[:TESTED_ROWS] for values in sides.values()]
    sketches = [sketch(values) for values in tested]
    in_order = [values[np.argsort(rows[:TESTED_ROWS])] for values in sketches]
    if are_series := look_like_series(*in_order):
        doubts.append("the rows look like a series in time, not like independent items")
        notes.append("Neighbouring rows are alike on both sides. If only sorted, shuffle them.")
    # A sorted column takes no steps of its own to compare.
    if are_series and not any(map(is_sorted, in_order)):
        p_value = series_p_value(*in_order)
    else:
        p_value = independence_p_value(tested, sketches)
    repeats = {side: np.unique(sides[side][:1000], axis=0, return_counts=True)[1] for side in sides}
    if p_value <= SIGNIFICANCE:
        doubts += [
            f"{side} takes only {len(counts)} values, too few to tell an arrow from a common cause"
            for side, counts in repeats.items()
            if len(counts) <= min(FEW_VALUES, len(rows) // 2)
        ]
        if determine_each_other(*sides.values(), *sketches):
            doubts.append("each side determines the other, as two views of one thing do")
    sizes = dict(class_sizes or {})
    for side in sides.keys() - sizes.keys():
        is_discrete = repeats[side].mean() >= LEAST_CLASS
        sizes[side] = repeats[side] if is_discrete else cluster_sizes(sides[side][:1000])
    have_classes = all(counts.mean() >= LEAST_CLASS for counts in sizes.values())
    even_sides = {side for side, counts in sizes.items() if have_classes and are_even(counts)}
    return Evidence(sides, p_value, doubts, notes, even_sides)


def _cleaned(side: str, given: Array, notes: list[str]) -> Array:
    values, wild = tamed(given)
    if wild:
        notes.append(f"Clipped the wild outliers of {side}: {wild:,} of {values.size:,} values.")
    live = live_columns(values)
    if not live.size:
        raise InvalidInput(f"{side} is constant in the {len(live):,} rows drawn from it.")
    if dead := given.shape[1] - live.shape[1]:
        notes.append(f"Dropped the constant columns of {side}: {dead} of {given.shape[1]}.")
    return live
