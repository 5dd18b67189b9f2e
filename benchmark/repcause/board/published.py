"""Sets a run's rows beside those of the leaderboard that this release ships."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from repcause.board.pages.grids import rank, seeds, with_bounds
from repcause.board.pages.parts import Grid
from repcause.board.scores import Score
from repcause.board.standings import Ranking

SCORES_FILE = Path(__file__).with_name("published.csv")


def published_like(new: Ranking, methods: Collection[str]) -> Ranking | None:
    """The published ranking of that track and dataset; a quick run gets the full one.

    There is none if these methods are all published.
    """
    if not SCORES_FILE.exists():
        return None
    text_columns = dict.fromkeys(["method", "version", "slice"], str)
    lines = pd.read_csv(SCORES_FILE, dtype=text_columns, keep_default_na=False, na_values=[""])
    track, dataset, version = new.place[0], new.dataset, new.version.removesuffix("-quick")
    lines = lines.query("track == @track and dataset == @dataset and version == @version")
    if lines.empty or set(methods) <= set(lines["method"]):
        return None
    division = dict(zip(lines["method"], lines["division"], strict=True))
    scores = [Score(*line) for line in lines[list(Score._fields)].itertuples(index=False)]
    return Ranking(place=(track, dataset, version), division=division, scores=scores)


def side_by_side(new: Ranking, published: Ranking, methods: Collection[str]) -> Grid:
    """Sorted by score but not ranked together: a quick run is not the same exam."""
    rows = [(new.cell(m), f"← this run{_place(new, m, published)}") for m in methods]
    rows += [(published.cell(m), f"published, {_rank(published, m)}") for m in published.methods]
    scored = sorted(((cell, origin) for cell, origin in rows if cell), key=lambda r: -r[0].value)
    return Grid(
        ["Method", "Average (95%)", "Seeds", ""],
        [[cell.method, with_bounds(cell), seeds(cell), origin] for cell, origin in scored],
    )


def _rank(published: Ranking, method: str) -> str:
    return "control" if published.division[method] == "control" else rank(published, method).text


def _place(new: Ranking, method: str, published: Ranking) -> str:
    """Where its score would stand among the published rows of its division."""
    quick = "" if new.is_frozen else " (quick)"
    if method not in new.ranked(division := new.division[method]):
        return quick
    others = [published.value(other) for other in published.ranked(division) if other != method]
    ahead = sum(value > new.value(method) for value in others)
    return f"{quick}: place {ahead + 1} of {len(others) + 1} in the {division} division"
