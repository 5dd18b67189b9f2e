"""`repcause leaderboard --latex` and `--figure`: they carry their own caveats into a paper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from repcause.board.collect import label_among
from repcause.board.document import Document
from repcause.board.pages import grids
from repcause.board.pages.grids import (
    PROVISIONAL,
    SEEN,
    TITLES,
    by_slice,
    judged,
    listed,
    name,
    rank,
    with_chance,
)
from repcause.board.pages.panels import Panel, save_panels
from repcause.board.pages.parts import Cell, Grid, anchor
from repcause.board.pages.summaries import ordered
from repcause.board.pages.writing import LATEX
from repcause.board.scores import ACCURACY, DIRECTION
from repcause.board.standings import Combined, Standings, View
from repcause_datasets.errors import InvalidInput, unknown

PREAMBLE = "% \\usepackage{booktabs,graphicx}\n"
TABLE = LATEX.get_template("table.tex")
HOW_TO_CHOOSE = "% For one table of your choice, add --dataset, --method or --metric.\n"


@dataclass(frozen=True)
class Choice:
    """What --dataset, --method and --metric ask for. Where one is empty, the usual is meant."""

    views: list[View]
    methods: list[str]
    metrics: list[str]

    @classmethod
    def of(
        cls, document: Document, datasets: list[str], methods: list[str], metrics: list[str]
    ) -> "Choice":
        views = (view for spec in datasets for view in document.named(spec))
        labels = (label_among(list(document.records), method) for method in methods)
        # Consistency is the name that one track gives its accuracy.
        wanted = (metric.lower().replace("consistency", ACCURACY) for metric in metrics)
        return cls([*dict.fromkeys(views)], [*dict.fromkeys(labels)], [*dict.fromkeys(wanted)])


def render_latex(document: Document, choice: Choice) -> str:
    """One table of what was chosen or, with no choice, the summary and every dataset's slices."""
    usual = document.headline if document.overall else document.columns
    chosen = _chosen(document, choice.views or usual, choice.methods, choice.metrics or [ACCURACY])
    if choice.views or choice.methods or choice.metrics:
        return PREAMBLE + chosen
    tables = [chosen]
    if document.overall:
        tables.append(_chosen(document, document.columns, [], [ACCURACY]))
    tables += [table for view in document.standings for table in _slices(document, view)]
    return PREAMBLE + HOW_TO_CHOOSE + "\n" + "\n".join(tables)


def write_figure(document: Document, choice: Choice, path: Path) -> str:
    """One panel for each dataset and metric. It returns what a caption should say."""
    metrics = choice.metrics or [ACCURACY]
    views = choice.views or ([document.overall] if document.overall else [*document.columns])
    columns = _columns(views, choice.methods, metrics)
    panels = [Panel.of(view, metric, choice.methods) for view, metric in columns]
    save_panels(panels, path)
    rows = [
        [name(method, views), replace(judged(panel.view, method, panel.metric), is_bold=False)]
        for panel in panels
        for method in panel.methods
    ]
    return _notes(document, Grid([], rows), views, metrics)


def _chosen(
    document: Document, views: Sequence[View], labels: list[str], metrics: list[str]
) -> str:
    columns = _columns(views, labels, metrics)
    methods = labels or [m for m in ordered(document) if any(m in v.methods for v in views)]
    if len(views) == 1 and not labels:
        methods = views[0].methods

    def header(view: View, metric: str) -> Cell:
        if len(views) == 1:
            return Cell(TITLES[metric])
        return Cell(view.title, TITLES[metric] if len(metrics) > 1 else "")

    def cell(view: View, method: str, metric: str) -> Cell:
        return rank(view, method) if metric == "rank" else judged(view, method, metric)

    rows = [[name(m, views), *(cell(v, m, metric) for v, metric in columns)] for m in methods]
    grid = Grid(["Method", *(header(*column) for column in columns)], rows)
    chances: dict[Cell | str, float] = {
        header(view, metric): view.chance if metric == ACCURACY else 1 / 2
        for view, metric in columns
        if metric in (ACCURACY, DIRECTION)
    }
    measures = listed([TITLES[metric] for metric in metrics])
    where = f" ({views[0].title})" if len(views) == 1 else ""
    caption = f"{measures} on the repcause benchmark{where}. Shares of tasks are in percent."
    label = anchor(" ".join(["repcause", *(view.name for view in views), *metrics, *labels]))
    notes = _notes(document, grid, views, metrics)
    grid = with_chance(grid, chances) if chances else grid
    return TABLE.render(grid=grid, caption=caption, label=label, notes=notes)


def _columns(
    views: Sequence[View], methods: list[str], metrics: list[str]
) -> list[tuple[View, str]]:
    """A metric is left out where a dataset has none, such as AUDRC outside `pairs`."""
    for method in methods:
        if not any(method in view.methods for view in views):
            raise InvalidInput(f"{method} has no score on {listed([v.name for v in views])}.")
    held = {view: [m for m in TITLES if any(s.metric == m for s in view.scores)] for view in views}
    known = [metric for metric in TITLES if any(metric in own for own in held.values())]
    for metric in metrics:
        if metric not in known:
            raise unknown("metric of these datasets:", metric, known)
    for view in views:
        if not set(metrics) & set(held[view]):
            raise InvalidInput(f"{view.name} has no {listed(metrics)}.")
    return [(view, metric) for view in views for metric in metrics if metric in held[view]]


def _slices(document: Document, view: Standings) -> Iterator[str]:
    for number, slicing in enumerate(filter(None, view.slicings), start=1):
        grid, spread = by_slice(view, slicing), view.track.spread_over
        caption = (
            f"{view.track.title} on {view.name}, by {slicing[0].by}: {view.track.metric} in "
            f"percent, ± the standard deviation over {spread}s."
        )
        label = anchor(f"repcause {view.track.name} {view.name} {number}")
        yield TABLE.render(
            grid=grid, caption=caption, label=label, notes=_notes(document, grid, [view])
        )


def _notes(
    document: Document, grid: Grid, views: Sequence[View], metrics: Sequence[str] = ()
) -> str:
    """The meaning of each sign that the table has, and the caveats of its rows and columns."""
    shown = [cell for line in grid.lines[1:] for cell in line]
    names, marks = [cell for cell in shown if cell.division], {cell.mark for cell in shown}
    meanings = {
        grids.INTERVALS: any(cell.aside and not cell.division for cell in shown),
        grids.RANKS: any(cell.text.endswith("=") for cell in shown),
        grids.AUDRC: "audrc" in metrics,
        grids.BOLD: any(cell.is_bold for cell in shown),
        grids.DIRECTION_ALONE: DIRECTION in metrics,
        grids.COST: "cpu_seconds" in metrics,
        grids.SEEN_DATA: SEEN in marks,
        grids.FEW_SEEDS: PROVISIONAL in marks,
        grids.DIVISIONS: any(cell.division != "standard" for cell in names),
    }
    notes = [meaning for meaning, is_needed in meanings.items() if is_needed]
    for cell in dict.fromkeys(names):
        caveats = [document.records[cell.text].about.caveat, document.warning(cell.text)]
        if caveat := "; ".join(filter(None, caveats)):
            notes.append(f"{cell.text}: {caveat.rstrip('.')}.")
    for view in views:
        if reduced := sorted(view.reduced.intersection(cell.text for cell in names)):
            who = listed(reduced)
            notes.append(
                f"On {view.name}, wide sides were reduced to principal components for {who}."
            )
    return " ".join([*notes, *_dataset_notes(views)])


def _dataset_notes(views: Sequence[View]) -> Iterator[str]:
    with_caveat: dict[str, list[str]] = {}
    for view in views:
        if isinstance(view, Combined):
            yield f"{view.title} is {grids.composition(view)}."
        elif view.caveat:
            with_caveat.setdefault(view.caveat, []).append(view.name)
    yield from (f"{listed(names)}: {caveat}" for caveat, names in with_caveat.items())
    yield from grids.kinds_of_run(views)
