"""Rebuilds a folder's pages, scores.csv and figures from its results."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from repcause.board.document import Document, Overview, read_document
from repcause.board.pages.details import detail_pages
from repcause.board.pages.figures import (
    COST_FIGURE,
    TASK_FIGURE,
    cost_figure,
    figure_path,
    render_figure,
    studies_figure,
    studies_path,
    task_figure,
)
from repcause.board.pages.front import front_page, outside_links
from repcause.board.pages.writing import render_pages, render_site
from repcause.board.standings import Standings
from repcause.storing.folder import GENERATED, PAGES, OutputFolder, is_generated
from repcause.tracks import TRACKS
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import write_text


def rebuild(out: OutputFolder, repository: str = "") -> Document:
    """With a repository's address, the links to code and docs lead there."""
    out.require_ours()
    with out.locked():
        with ThreadPoolExecutor(1) as pool:  # Matplotlib loads during the scoring
            of_the_task = pool.submit(task_figure)
            overview = Overview(read_document(out), repository)
        figures = {figure_path(view): render_figure(view) for view in overview.document.standings}
        figures |= {studies_path(view): studies_figure(view) for view in _with_studies(overview)}
        figures[TASK_FIGURE] = of_the_task.result()
        if overview.overall:
            figures[COST_FIGURE] = cost_figure(overview.overall)
        figures = {name: figure + GENERATED for name, figure in figures.items()}
        files = _texts(overview, figures) | figures
        out.require_ours()  # again, as scoring takes a while
        for name, text in files.items():
            write_text(out.root / name, text)
        for path in filter(is_generated, _left_over(out, files)):
            path.unlink()
    return overview.document


def require_up_to_date(out: OutputFolder, repository: str = "") -> None:
    """Figures need only exist: their bytes vary with the version of Matplotlib."""
    overview = Overview(read_document(out), repository)
    names = [*map(figure_path, overview.document.standings), TASK_FIGURE]
    names += map(studies_path, _with_studies(overview))
    if overview.overall:
        names.append(COST_FIGURE)
    figures = {name: _read(out, name) for name in names}
    files = figures | _texts(overview, figures)
    wrong = [name for name, text in files.items() if not text or _read(out, name) != text]
    stale = list(filter(is_generated, _left_over(out, files)))
    if out.holds_records:  # all of its pages are published as ours
        stale += [p for p in out.root.glob("pages/[!.]*.md") if f"pages/{p.name}" not in files]
    if paths := [out.root / name for name in wrong] + stale:
        raise RepcauseError(f"{paths[0]} is out of date. Run: repcause leaderboard {out.root}")


def _with_studies(overview: Overview) -> list[Standings]:
    return [view for view in overview.document.standings if view.by_study is not None]


def _texts(overview: Overview, figures: dict[str, str]) -> dict[str, str]:
    pages = [front_page(overview), *detail_pages(overview)]
    links = outside_links(overview)
    return render_pages(pages, links) | {
        "scores.csv": overview.document.scores.to_csv(index=False, lineterminator="\n"),
        "index.html": render_site(pages, links, figures),
    }


def _read(out: OutputFolder, name: str) -> str:
    path = out.root / name
    return path.read_text("utf-8", "replace") if path.exists() else ""


def _left_over(out: OutputFolder, files: dict[str, str]) -> list[Path]:
    """The files with names like ours that a rebuild no longer writes."""
    tracks = [track.name for track in TRACKS]
    figure = re.compile(rf"({'|'.join(tracks)})-.+-(\d+|dev|local-\w+)(-quick)?\.svg")
    found = [out.root / f"pages/{name}.md" for name in (*PAGES, *tracks)] + [out.root / COST_FIGURE]
    found += [path for path in out.root.glob("figures/*") if figure.fullmatch(path.name)]
    found = [path for path in found if path.exists()]
    return [path for path in found if path.relative_to(out.root).as_posix() not in files]
