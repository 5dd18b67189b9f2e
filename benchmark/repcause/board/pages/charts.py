"""Where things stand in the site's charts, which its templates draw as SVG."""

import math
from collections.abc import Sequence
from itertools import product

from repcause.board.scores import ACCURACY, Score, best_control
from repcause.board.standings import Ranking, Standings

LEFT, RIGHT, TOP, BOTTOM = 60, 1080, 15, 430
LEAST_SECONDS = 0.1  # the scale is logarithmic
LETTER, LINE = 7.5, 14  # the room that a name takes
# Where a name may stand beside its dot, from the best place to the worst.
PLACES = list(product((0, -9, 9, -16, 16), (1, -1)))
USUAL_CURVES = 6

Box = tuple[float, float, float]  # from left to right, in one line of text


class Chart:
    """Scores in percent, over a logarithmic scale."""

    def __init__(self, least: float, most: float, scores: Sequence[Score], chance: float) -> None:
        shares = [chance, *(end for s in scores for end in (s.low, s.high) if not math.isnan(end))]
        low, high = math.floor(10 * min(shares)), math.floor(10 * max(shares)) + 1
        self.least, self.most = least, most
        self.percents = range(10 * low, min(10 * high, 100) + 1, 10)

    def x(self, value: float) -> int:
        share = math.log(value / self.least) / math.log(self.most / self.least)
        return round(LEFT + share * (RIGHT - LEFT))

    def y(self, share: float) -> int:
        low, high = self.percents[0], self.percents[-1]
        return round(BOTTOM - (100 * share - low) / (high - low) * (BOTTOM - TOP))


def cost(view: Ranking) -> tuple[Chart, list[float], list[tuple[Score, int, Box | None]]]:
    """With its ticks, and each score's x and the place of its name, if one is free."""
    methods = [m for m in view.methods if m != "constant"]  # the line of chance stands for it
    scores = [score for method in methods if (score := view.cell(method))]
    seconds = [max(view.value(score.method, "cpu_seconds"), LEAST_SECONDS) for score in scores]
    least, most = min(seconds, default=1) / 2, max(seconds, default=1) * 2.5  # two ticks or more
    chart = Chart(least, most, scores, view.chance)
    steps = (step * 10.0**power for power in range(-1, 6) for step in (1, 2, 5))
    dots = [(score, chart.x(each)) for score, each in zip(scores, seconds, strict=True)]
    taken: list[Box] = [(x - 6, x + 6, chart.y(score.value)) for score, x in dots]
    named: list[tuple[Score, int, Box | None]] = []
    for score, x in dots:
        width, y = LETTER * (len(score.method) + 1), chart.y(score.value)
        starts = ((x + 8 if side > 0 else x - 8 - width, y + lift) for lift, side in PLACES)
        free = (box for left, line in starts if _is_free(box := (left, left + width, line), taken))
        if place := next(free, None):
            taken.append(place)
        named.append((score, x, place))
    return chart, [step for step in steps if least <= step <= most], named


def _is_free(box: Box, taken: list[Box]) -> bool:
    left, right, line = box
    is_covered = any(left < to and start < right and abs(line - y) < LINE for start, to, y in taken)
    return left > LEFT and right < RIGHT and not is_covered


def curves(view: Standings) -> tuple[Chart, list[int], dict[str, list[Score]]]:
    """With its ticks, and every method's scores."""
    names = [part.name for part in view.slicings[0]]
    methods = sorted(filter(view.cell, view.methods), key=view.shortfall)
    scores = {m: [s for of in names if (s := view.cell(m, ACCURACY, of))] for m in methods}
    rows, every = list(map(int, names)), [score for own in scores.values() for score in own]
    return Chart(rows[0] / 1.1, rows[-1] * 1.1, every, view.chance), rows, scores


def usual_curves(view: Ranking) -> list[str]:
    """The best methods and the best control, which show unless others are chosen."""
    methods = sorted(filter(view.cell, view.methods), key=view.shortfall)
    best = [method for method in methods if view.division[method] != "control"][:USUAL_CURVES]
    return [*best, *filter(None, [best_control(view.averages[ACCURACY])])] or methods
