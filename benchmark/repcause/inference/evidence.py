"""What the two sides show before any method is asked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from repcause.inference.fitting import Fit, folds_of, held_out_fit
from repcause.inference.independence import (
    SIGNIFICANCE,
    features,
    independence_p_value,
    series_p_value,
    sketch,
)
from repcause.inference.preparing import chosen_rows, cleaned
from repcause.verdict import SERIES
from repcause_datasets.errors import InvalidInput
from repcause_datasets.reduction import reduce
from repcause_datasets.representations.probes import item_numbers
from repcause_datasets.tasks import Array, standardise

MAX_ROWS = 10_000
TESTED_ROWS = 5000
SAME = 0.005  # standard deviations; half precision rounds by less
FEW_VALUES = 32
MOST_INDEXES = 8
LEAST_CLASS = 5  # rows; values that recur less often on average are no classes
RIDGE = 1e-4
FARTHER = 4  # rows
LEAST_MEMORY = 0.54
LEAST_DRIFT = 0.15
NEGLIGIBLE = 0.05  # of a side's variance
LEADING = 16
# Shares of variance. A wide side is judged on a sketch of it, which explains less.
DETERMINED, DETERMINED_IF_WIDE = 0.98, 0.5
PACKED_SPREAD = 60  # uniform bytes have a standard deviation of 74; quantised numbers, 30 to 50
EVEN_SPREAD = 0.1  # the standard deviation of the classes' shares over their mean, beyond chance
MOST_CLUSTERS = 32
CLEAR_GAP = 4.5  # standard deviations between centres; the halves of an even spread have 3.5
LARGEST_CLUSTER = 0.9  # of the rows; beside a larger one, the others are outliers
STRAY = 0.05  # of the mean class: a smaller one, such as a misspelt label, does not count


@dataclass(frozen=True, eq=False)
class Evidence:
    given: dict[str, Array]
    rows: Array  # those that were chosen, in random order
    sides: dict[str, Array]  # those rows, standardised
    sketches: dict[str, Array]  # of the first of them
    p_value: float
    are_series: bool
    doubts: list[str]  # those that hold whatever a method answers
    notes: list[str]
    labelled: Mapping[str, Array]  # the sizes of the classes, for each side that came with labels
    names: tuple[str, str] = ("x", "y")

    @property
    def dependent(self) -> bool:
        return self.p_value <= SIGNIFICANCE

    @cached_property
    def fits(self) -> dict[str, Fit]:
        """Of each side, from the other. Neither a copy of a row nor its neighbour in time helps."""
        x, y = (values[:TESTED_ROWS] for values in self.sides.values())
        order = np.argsort(self.rows[: len(x)]) if self.are_series else np.arange(len(x))
        # A single column repeats its values by chance, and few values are classes, not items.
        vectors = (values for values in (x, y) if values.shape[1] > 1)
        items = item_numbers(vectors, len(x), min(FEW_VALUES, len(x) // 4), notes=[])
        folds = folds_of(items[order])[np.argsort(order)]
        return {
            "x": held_out_fit(x, y, self.sketches["y"], folds),
            "y": held_out_fit(y, x, self.sketches["x"], folds),
        }

    @cached_property
    def sizes(self) -> dict[str, Array]:
        """Of each side's classes. A side without any has one."""
        return {
            side: self.labelled[side] if side in self.labelled else class_sizes(values)
            for side, values in self.sides.items()
        }

    @property
    def classes(self) -> dict[str, Array]:
        """Those sizes, if both sides have classes."""
        have_some = (len(each) > 1 and each.mean() >= LEAST_CLASS for each in self.sizes.values())
        return self.sizes if all(have_some) else {}

    @property
    def even_sides(self) -> set[str]:
        return {side for side, sizes in self.classes.items() if are_even(sizes)}

    @property
    def set_side(self) -> str:
        """The side whose columns alone take few values, as the settings of an experiment do."""
        most, found = min(FEW_VALUES, len(self.rows) / LEAST_CLASS), []
        for side, values in self.sides.items():
            steps = np.diff(np.sort(values[:1000], axis=0), axis=0)
            found += [side] if np.median(np.count_nonzero(steps, axis=0)) < most else []
        return found[0] if len(found) == 1 and not self.labelled else ""

    def is_coarser(self, side: str) -> bool:
        """Whether the other side has more classes, or both have too many clusters to count."""
        counts, own = set(map(len, self.classes.values())), len(self.classes.get(side, []))
        is_rounded_number = self.sides[side].shape[1] == 1 and own >= MOST_CLUSTERS // 2
        return not is_rounded_number and (own < max(counts, default=0) or counts == {MOST_CLUSTERS})

    def alone_has_clusters(self, side: str) -> bool:
        counts = [len(sizes) for sizes in self.sizes.values()]
        return self.sides[side].shape[1] > 1 and len(self.sizes[side]) > 2 and min(counts) == 1


def examine(
    x: Array, y: Array, notes: Iterable[str] = (), labelled: Mapping[str, Array] | None = None
) -> Evidence:
    """The one preparation of the rows. `labelled` has the sizes of the classes that were given."""
    notes = list(notes)
    rows = chosen_rows(x, y, np.arange(len(x)), MAX_ROWS, notes)
    given = {"x": x, "y": y}
    sides = {side: cleaned(side, values, rows, notes) for side, values in given.items()}
    gaps = (np.abs(a - b).max() for a, b in zip(sides["x"], sides["y"], strict=True))
    if sides["x"].shape == sides["y"].shape and all(gap < SAME for gap in gaps):
        raise InvalidInput(
            "x and y are identical, up to scale and rounding: there is no direction."
        )

    doubts = [
        f"{side} may be bits packed into bytes, which numpy.unpackbits undoes"
        for side, values in given.items()
        if may_be_packed_bits(values[rows[:1000]])
    ]
    tested = [values[:TESTED_ROWS] for values in sides.values()]
    sketches = [sketch(values) for values in tested]
    in_order = [values[np.argsort(rows[:TESTED_ROWS])] for values in sketches]
    if are_series := look_like_series(*in_order):
        doubts.append(SERIES)
    # A sorted column takes no steps of its own to compare.
    are_series = are_series and not any(map(is_sorted, in_order))
    p_value = series_p_value(*in_order) if are_series else independence_p_value(tested, sketches)
    if p_value <= SIGNIFICANCE:
        doubts += [
            f"{side} takes only {count} values, too few to tell an arrow from a common cause"
            for side, values in sides.items()
            if (count := len(_repeats(values))) <= min(FEW_VALUES, len(rows) // 2)
        ]
        if determine_each_other(*sides.values(), *sketches):
            doubts.append("each side determines the other, as two views of one thing do")
    by_side = dict(zip(sides, sketches, strict=True))
    return Evidence(given, rows, sides, by_side, p_value, are_series, doubts, notes, labelled or {})


def index_doubts(x: Array, y: Array) -> list[str]:
    """A shuffled index still has no gaps, and a filtered one still rises."""
    doubts = []
    for side, values in (("x", x), ("y", y)):
        head = np.sort(values[:100].astype(float), axis=0)
        are_like_ids = (head % 1 == 0).all(axis=0) & np.diff(head, axis=0).all(axis=0)
        for at in np.flatnonzero(are_like_ids)[: MOST_INDEXES if values.shape[1] > 1 else 0]:
            column = values[:, at].astype(float)
            if (np.diff(column) > 0).all() or (np.diff(np.sort(column)) == 1).all():
                doubts.append(f"column {at} of {side} (from 0) may be an index of the rows")
    return doubts


def look_like_series(x: Array, y: Array) -> bool:
    """Whether sketches in the given order are two series, and not merely sorted items.

    Sorting by a class makes a row like all of its class, not most like the next. Sorting by a
    column leaves the other side in no order, once that column is accounted for.
    """
    for one, other in ((x, y), (y, x)):
        if is_sorted(one):
            return _has_memory(other) and _drifts(unexplained(other, one))
    if _has_memory(x) and _has_memory(y):
        return True
    return _drifts(unexplained(x, y)) and _drifts(unexplained(y, x))


def is_sorted(values: Array) -> bool:
    steps = np.diff(values, axis=0)
    return bool(((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).any())


def _has_memory(values: Array) -> bool:
    """Whether a row is usually closer to the next than to one a little farther on."""
    here = values[:-FARTHER]
    later = (values[lag : lag + len(here)] for lag in (1, FARTHER))
    near, far = (((rows - here) ** 2).sum(axis=1) for rows in later)
    closer, unequal = np.sum(near < far), np.sum(near != far)
    return bool(closer > max(LEAST_MEMORY * unequal, unequal / 2 + np.sqrt(unequal)))


def _drifts(residuals: Array) -> bool:
    variance = np.mean(residuals**2)
    covariance = np.mean(residuals[1:] * residuals[:-1])
    return bool(variance > NEGLIGIBLE and covariance > LEAST_DRIFT * variance)


def unexplained(target: Array, source: Array) -> Array:
    """The leave-one-out residuals of a kernel regression of centred `target` on a sketch."""
    scores, sizes, _ = np.linalg.svd(features(source), full_matrices=False)
    kept = sizes**2 / (sizes**2 + RIDGE * sizes[0] ** 2 + 1e-12)
    fitted = (scores * kept) @ (scores.T @ target)
    leverage = scores**2 @ kept + 1 / len(target)
    return (target - fitted) / np.maximum(1 - leverage, 1e-3)[:, None]


def determine_each_other(x: Array, y: Array, sketch_x: Array, sketch_y: Array) -> bool:
    """Whether each side's sketch explains the leading components of the other."""
    least = DETERMINED_IF_WIDE if max(x.shape[1], y.shape[1]) > LEADING else DETERMINED
    for target, source in ((x, sketch_y), (y, sketch_x)):
        leading = standardise(reduce(target[: len(source)], LEADING))
        if 1 - np.mean(unexplained(leading, source) ** 2) < least:
            return False
    return True


def may_be_packed_bits(values: Array) -> bool:
    """Whether these are bytes, signed or not, that use their whole range as packed bits do."""
    low, high = float(values.min()), float(values.max())
    are_bytes = 0 <= low <= high <= 255 or -128 <= low <= high <= 127
    if not are_bytes or (values != np.rint(values)).any():
        return False
    return bool(np.median(values.std(axis=0, dtype=np.float64)) > PACKED_SPREAD)


def _repeats(values: Array) -> Array:
    return np.unique(values[:1000], axis=0, return_counts=True)[1]


def class_sizes(values: Array) -> Array:
    """Of values that recur, or else of the clear Gaussian clusters that fit best.

    Any skewed cloud is fitted better in pieces, but those touch, and so are no classes.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import cdist

    repeats = _repeats(values)
    is_rounded_number = values.shape[1] == 1 and len(repeats) > FEW_VALUES
    if repeats.mean() >= LEAST_CLASS and not is_rounded_number:
        return repeats
    points = reduce(values[:1000], LEADING).astype(float)
    tree, (rows, width) = linkage(points, "ward"), points.shape
    least_cost, best = np.inf, np.array([rows])
    for count in range(1, MOST_CLUSTERS + 1):
        classes = fcluster(tree, count, "maxclust") - 1
        sizes = np.bincount(classes)
        centres = np.eye(len(sizes))[classes].T @ points / sizes[:, None]
        within = points - centres[classes]
        shape = within.T @ within / rows + RIDGE * np.eye(width)
        gaps = cdist(centres, centres, "mahalanobis", VI=np.linalg.inv(shape))
        np.fill_diagonal(gaps, np.inf)
        is_clear = np.median(gaps.min(axis=1)[classes]) >= CLEAR_GAP
        spread, entropy = np.linalg.slogdet(shape)[1], -np.log(sizes[classes] / rows).mean()
        cost = rows * (spread / 2 + entropy) + count * (width + 1) * np.log(rows) / 2
        if cost < least_cost and is_clear and (count == 1 or sizes.max() < LARGEST_CLUSTER * rows):
            least_cost, best = cost, sizes
    return best


def are_even(counts: Array) -> bool:
    """Whether classes of these sizes are about equally common: a lenient chi-squared test at 1%."""
    counts = counts[counts >= STRAY * counts.mean()]
    by_chance = chdtri(len(counts) - 1, 0.01) / counts.sum()
    return len(counts) > 1 and bool(counts.var() / counts.mean() ** 2 <= EVEN_SPREAD**2 + by_chance)
