"""Rebuilds a folder's site, Markdown pages and scores.csv from its results."""

import re
from pathlib import Path

from repcause.board.document import Document, read_document
from repcause.board.pages.writing import render_files
from repcause.storing.folder import OutputFolder, is_generated, refuse_to_replace
from repcause.tracks import TRACKS
from repcause_datasets.errors import RepcauseError
from repcause_datasets.files import write_text

FORMER_PAGES = ("worlds", "earlier", "datasets", "agreement")


def rebuild(out: OutputFolder, repository: str = "") -> Document:
    """With a repository's address, the links to code and docs lead there."""
    out.require_ours()
    with out.locked():
        document = read_document(out, repository)
        files = render_files(document)
        out.require_ours()  # again, as scoring takes a while
        refuse_to_replace(out.root / name for name in files if not is_generated(out.root / name))
        for name, text in files.items():
            write_text(out.root / name, text)
        for path in _left_over(out, files):
            path.unlink()
    return document


def require_up_to_date(out: OutputFolder, repository: str = "") -> None:
    files = render_files(read_document(out, repository))
    wrong = [out.root / name for name, text in files.items() if _read(out.root / name) != text]
    wrong += _left_over(out, files)
    if out.holds_records:  # all of its pages are published as ours
        wrong += [p for p in out.root.glob("pages/[!.]*") if f"pages/{p.name}" not in files]
    if wrong:
        raise RepcauseError(f"{wrong[0]} is out of date. Run: repcause leaderboard {out.root}")


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _left_over(out: OutputFolder, files: dict[str, str]) -> list[Path]:
    """What a rebuild once wrote, and no longer does. A copy under another name is the user's."""
    tracks = [track.name for track in TRACKS]
    figure = re.compile(rf"({'|'.join(tracks)})-.+-(\d+|dev|local-\w+)(-quick)?\.svg|cost\.svg")
    found = [out.root / f"pages/{name}.md" for name in (*FORMER_PAGES, *tracks)]
    found += [path for path in out.root.glob("figures/*") if figure.fullmatch(path.name)]
    found += [p for p in out.root.glob("pages/*.html") if f'-page="pages/{p.name}"' in _read(p)]
    ours = filter(is_generated, found)
    return [path for path in ours if path.relative_to(out.root).as_posix() not in files]
