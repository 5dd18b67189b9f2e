"""Sets a run's rows beside those of the leaderboard that this release ships."""

from pathlib import Path

import pandas as pd

from repcause.board.grids import Grid, View, views, with_bounds

SCORES_FILE = Path(__file__).with_name("published.csv")


def published_views() -> dict[str, View]:
    if not SCORES_FILE.exists():
        return {}
    text_columns = dict.fromkeys(["method", "version", "slice"], str)
    scores = pd.read_csv(SCORES_FILE, dtype=text_columns, keep_default_na=False, na_values=[""])
    return {view.dataset: view for view in views(scores) if view.version == "1"}


def side_by_side(new: View, published: View) -> Grid:
    """Sorted by score but not ranked together: a quick or dev run is not the same exam."""
    rows = [(new, method, f"← this run ({new.version})") for method in new.methods]
    rows += [(published, m, f"published, {published.rank(m)}") for m in published.methods]
    scored = [(view, method, origin) for view, method, origin in rows if view.cell(method)]
    scored.sort(key=lambda row: -row[0].cell(row[1]).value)
    return Grid(
        ["Method", "Average (95%)", "Seeds", ""],
        [[m, with_bounds(view.cell(m)), view.seeds(m), origin] for view, m, origin in scored],
    )
