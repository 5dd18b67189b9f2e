"""Rebuilds a folder's README.md, scores.csv and figures from its results."""

import pandas as pd

from repcause.board.collect import collect
from repcause.board.figures import figure_path, render_figure
from repcause.board.grids import views
from repcause.board.page import render_page
from repcause.board.reproduced import read_reproduced
from repcause.board.scores import score_board
from repcause.folder import OutputFolder
from repcause.tracks import TRACKS
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import write_text


def rebuild(out: OutputFolder) -> pd.DataFrame:
    with out.locked():
        scores, files = _render(out)
        files |= {figure_path(view): render_figure(view) for view in views(scores)}
        for name, text in files.items():
            write_text(out.root / name, text)
        for track in TRACKS:
            for figure in out.root.glob(f"figures/{track}-*.svg"):
                if f"figures/{figure.name}" not in files:
                    figure.unlink()
    return scores


def require_up_to_date(out: OutputFolder) -> None:
    """Figures need only exist: their bytes vary with the version of Matplotlib."""
    scores, files = _render(out)
    for name in [*files, *map(figure_path, views(scores))]:
        path = out.root / name
        if not path.exists() or (
            name in files and path.read_text("utf-8", "replace") != files[name]
        ):
            raise RepcauseError(f"{path} is out of date. Run: repcause leaderboard {out.root}")


def _render(out: OutputFolder) -> tuple[pd.DataFrame, dict[str, str]]:
    board = collect(out)
    scores = score_board(board)
    return scores, {
        "README.md": render_page(board, scores, read_reproduced(out)),
        "scores.csv": scores.to_csv(index=False, lineterminator="\n"),
    }
