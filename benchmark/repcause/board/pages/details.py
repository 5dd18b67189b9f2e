"""The pages behind the front page: tracks, datasets, methods, and the tables' agreement."""

from collections.abc import Iterator

from repcause.board.collect import Row
from repcause.board.document import Document, Standings
from repcause.board.overview import Overview
from repcause.board.pages.figures import figure_path
from repcause.board.pages.grids import MISSING, Grid, by_slice, ranking
from repcause.board.pages.markdown import escape, link, marked, page, table
from repcause.plugins.about import About
from repcause.tracks import TRACKS
from repcause.tracks.track import SEEDS, Quote, Track

DATASETS_PAGE = "pages/datasets.md"
METHODS_PAGE = "pages/methods.md"
AGREEMENT_PAGE = "pages/agreement.md"
BACK = "[Back to the summary](../README.md)"
LEGEND = (
    "Brackets hold 95% intervals over tasks and seeds. Methods marked = share a rank: "
    "a paired test cannot separate them from their group's leader. The *open* division, which may "
    "have seen the held-out family, is ranked apart, and *controls* are not ranked. † marks a "
    f"provisional row, of fewer than {SEEDS} seeds; with one seed, its interval covers tasks "
    "alone. *Direction only* is how often the likelier arrow is right on the tasks that have one. "
    "A *fold* is the part of a dataset that one fit of a method answers. G1 to G6 are the "
    "causal graphs behind the tasks, in which Z is a hidden common cause."
)


def track_page(track: Track) -> str:
    return f"pages/{track.label}.md"


def detail_pages(overview: Overview) -> dict[str, str]:
    """By their paths in the folder."""
    document, pages = overview.document, {}
    current_first = sorted(document.tables, key=lambda t: t not in overview.columns)
    for track in TRACKS:
        if tables := [each for each in current_first if each.track is track]:
            pages[track_page(track)] = page(_track(overview, track, tables))
    pages[DATASETS_PAGE] = page(["# Datasets", BACK, table(_datasets(overview))])
    grids = _method_grids(document)
    pages[METHODS_PAGE] = page(["# Methods", BACK, *map(table, grids)])
    if overview.agreement:
        pages[AGREEMENT_PAGE] = page(_agreement(overview))
    return pages


def _track(overview: Overview, track: Track, tables: list[Standings]) -> Iterator[str]:
    yield from (f"# {track.title}", BACK, track.caption, LEGEND)
    for view in tables:
        yield f"## `{view.label}`"
        yield escape(f"{view.entry.summary}. {view.caveat}") if view.entry else ""
        if view not in overview.columns:
            yield "A later version, above, replaces this table in the summary."
        yield table(ranking(view, overview.document.status))
        yield f"![{track.title} on {escape(view.dataset)}](../{figure_path(view)})"
        yield from (table(by_slice(view, slicing)) for slicing in view.slicings)
        if facts := view.facts:
            rows = [[f.title, *(f"{v:.{f.digits}f}" for v in f.values.values())] for f in facts]
            yield table(Grid(["The data", *facts[0].values], rows))
    if track.quote and track.quote.beside in ["", *(view.dataset for view in tables)]:
        yield from (f"## {track.quote.title}", track.quote.source, _quoted(track.quote))


def _datasets(overview: Overview) -> Grid:
    def cells(view: Standings) -> list[str]:
        name = link(view.label, f"../{track_page(view.track)}")
        if not (entry := view.entry):
            return [overview.heading(view), name, "Built or imported by a user", "", ""]
        download = "no" if entry.is_shipped else "yes"
        return [overview.heading(view), name, entry.summary, download, entry.caveat]

    headers = ["Column", "Dataset", "What it is", "Needs a download", "Caveat"]
    return Grid(headers, list(map(cells, overview.columns)))


def _agreement(overview: Overview) -> Iterator[str]:
    def cell(first: Standings, second: Standings) -> str:
        value = overview.agreement.get((first, second))
        return MISSING if value is None else f"{value:.2f}"

    columns = overview.frozen_columns
    names = [overview.heading(view) for view in columns]
    rows = [[overview.heading(a), *(cell(a, b) for b in columns)] for a in columns]
    yield from ("# Does one table predict another?", BACK)
    yield (
        "Each cell is Spearman's correlation between two tables' scores, over the methods that "
        "are in both; controls are left out. At 1 the two tables put the methods in the same "
        "order, and at 0 one says nothing about the other. Methods are few, and not independent "
        "of each other, so read only large differences."
    )
    yield table(Grid(["Table", *names], rows))


def _quoted(quote: Quote) -> str:
    rows = [line.split("|") for line in quote.lines.strip().splitlines()]
    return table(Grid(["Quoted", *quote.headers], rows))


def _method_grids(document: Document) -> Iterator[Grid]:
    code = {label: f"../{path}" for label, path in document.code.items()}
    rows = document.rows.items()
    design = ["How its settings were chosen", "Datasets that its makers saw"]
    yield Grid(
        ["Method", "Division", "What it is", "Authors", "Paper", *design],
        [[link(label, code.get(label, "")), *_metadata(row.about)] for label, row in rows],
    )
    yield Grid(
        ["Method", "Settings", "Source hash", "Commit", "Libraries", "Hardware"],
        [[label, *_provenance(row)] for label, row in rows],
    )


def _metadata(about: About) -> list[str]:
    authors, selection = ", ".join(about.authors), about.selection or "not stated"
    paper = link(about.paper or about.link, about.link)
    return [about.division, about.description, authors, paper, selection, _seen(about)]


def _seen(about: About) -> str:
    if about.seen is None:
        return marked("not declared", "*not declared*")
    return ", ".join(about.seen) or "none"


def _provenance(row: Row) -> list[str]:
    results = row.provenances
    settings = results[0].resolved_settings.items()
    return [
        ", ".join(f"{name}={value}" for name, value in settings if name not in ("quick", "device")),
        ", ".join(sorted({result.exact_hash[:12] for result in results})),
        ", ".join(sorted({result.commit[:8] for result in results})),
        ", ".join(
            sorted({" ".join(pair) for result in results for pair in result.libraries.items()})
        ),
        "; ".join(sorted({result.hardware for result in results})),
    ]
