"""What `data show --task` draws: one task as a method gets it, or a split's images by label."""

import re
from collections import Counter
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from repcause.board.pages.figures import check_figure_path, figure_file
from repcause.running.exams import Exam
from repcause.tracks import track_for
from repcause_datasets.errors import InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.managing.split_images import SplitImages
from repcause_datasets.store import catalog, parquet
from repcause_datasets.store.cache import Dataset
from repcause_datasets.tasks import GRAPHS, RELATION_TITLES, Array
from repcause_datasets.terminal import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

INCHES, MOST_COLUMNS, MOST_CLASSES, MOST_POINTS = 7.0, 8, 12, 2000
NODES = {"X": (0.15, 0.2), "Y": (0.85, 0.2), "Z": (0.5, 0.8)}
# A split alone, as G1-0, or within the id of what was learned from it.
SPLIT = re.compile(r"(?:.+-)?(G\d|natural)-(\d+)(?:-\d+(?:/\d+)?)?")


def draw(name: str, task: str, path: Path, images: Path | None, white: float | None) -> str:
    """Returns the figure's title."""
    check_figure_path(path)
    dataset = loading.fetch(name.removesuffix("-quick") if "@" in name else name)
    with figure_file(path, INCHES, INCHES + 1, font_size=8) as figure:
        head, body = figure.subfigures(2, height_ratios=[1, INCHES], squeeze=False).flat
        if dataset.kind == "splits":
            if not (named := SPLIT.fullmatch(task)):
                raise InvalidInput(f"A split's id is its graph and table, as in G1-0, not {task}.")
            graph, table = named[1], int(named[2])
            split = SplitImages(dataset.label, graph, table, "test", images, white=white)
            relation, detail = int(split.relation), _images(body, split)
        else:
            x, y, known = _task(dataset, task)
            graph, relation, detail = known.get("graph"), known["relation"], _sides(body, x, y)
        title = printable(f"{task} of {dataset.label}")
        _heading(head, f"{title}\n{detail}", graph, relation)
    return title


def _task(dataset: Dataset, name: str) -> tuple[Array, Array, dict[str, Any]]:
    """A whole task or, by an id of `predictions`, the part of it that was asked about."""
    if not parquet.holds_tasks(dataset.table):
        raise InvalidInput(f"{dataset.label} holds neither tasks nor splits.")
    if name in (ids := dataset.table["id"].to_pylist()):
        task = parquet.tasks_from_table(dataset.table.slice(ids.index(name), 1))
        return task.x[0], task.y[0], {**task.meta.iloc[0], "relation": task.relation[0]}
    entry = catalog.find_behind(dataset.name, dataset.version)
    track = track_for(entry.kind if entry else dataset.kind)
    assert track
    exam = Exam(track, dataset)
    if (asked := exam.questions[exam.questions["id"] == name]).empty:
        raise InvalidInput(f"{dataset.label} has no task {name}. Its ids look like {ids[0]}.")
    x, y = exam.inputs(asked)
    return x[0], y[0], dict(asked.iloc[0])


def _sides(body: "Figure | SubFigure", x: Array, y: Array) -> str:
    across, up = (range(min(side.shape[1], MOST_COLUMNS)) for side in (x, y))
    grid = body.subplots(len(up), len(across), sharex="col", sharey="row", squeeze=False)
    shown = slice(None, None, -(-len(x) // MOST_POINTS))
    for row, column in product(up, across):
        axes = grid[row, column]
        axes.plot(x[shown, column], y[shown, row], ".", markersize=max(1.5, 5 / len(across)))
        axes.set(xlabel=f"x{column + 1}", ylabel=f"y{row + 1}", xticks=[], yticks=[])
        axes.label_outer()
    return (
        f"{len(x[shown]):,} of {len(x):,} rows; {len(across)} of x's {x.shape[1]:,} columns "
        f"against {len(up)} of y's {y.shape[1]:,}"
    )


def _images(body: "Figure | SubFigure", split: SplitImages) -> str:
    cells = list(zip(split.x, split.y, strict=True))
    counts, axes = Counter(cells), body.subplots()
    across, up = (sorted(dict(Counter(v).most_common(MOST_CLASSES))) for v in (split.x, split.y))
    for (column, x), (row, y) in product(enumerate(across), enumerate(up)):
        if count := counts[x, y]:
            place = column - 0.46, column + 0.46, row - 0.46, row + 0.46
            image = split.pixels[cells.index((x, y))].squeeze()
            axes.imshow(image, cmap="gray", vmin=0, vmax=255, extent=place)
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.text(place[0], place[2], str(count), va="bottom", size=7, bbox=box)
    axes.set_xticks(range(len(across)), [split.classes_x[x] for x in across], rotation=45)
    axes.set_yticks(range(len(up)), [split.classes_y[y] for y in up])
    axes.set(xlim=(-0.5, len(across) - 0.5), xlabel=f"x: {split.attributes[0]}")
    axes.set(ylim=(-0.5, len(up) - 0.5), ylabel=f"y: {split.attributes[1]}")
    axes.set_aspect(split.pixels.shape[1] / split.pixels.shape[2])
    return (
        f"An image for each pair of labels, and how many of the {len(split):,} test images have it"
    )


def _heading(head: "Figure | SubFigure", text: str, graph: object, relation: int) -> None:
    """Without a graph, only the relation is known, and not whether there is a common cause."""
    words, axes = head.subplots(1, 2, width_ratios=[5, 1])
    structure = GRAPHS[str(graph)].structure if graph in GRAPHS else ""
    within = f", in the graph {graph}" if structure else ""
    truth = f"True relation: {RELATION_TITLES[relation]}{within}"
    words.text(0, 0.5, f"{text}\n{truth}", va="center", size=9, linespacing=1.5)
    arrows = ["ZX", "ZY"] if "Z" in structure else []
    arrows += [RELATION_TITLES[relation].replace("→", "")] if relation else []
    for node in "XYZ" if "Z" in structure else "XY":
        circle = {"boxstyle": "circle", "facecolor": "0.85" if node == "Z" else "white"}
        axes.text(*NODES[node], node, ha="center", va="center", bbox=circle)
    for arrow in arrows:
        style = {"arrowstyle": "-|>", "color": "black", "shrinkA": 8, "shrinkB": 8}
        axes.annotate("", NODES[arrow[1]], NODES[arrow[0]], arrowprops=style)
    for each in (words, axes):
        each.set_axis_off()
