"""The commands that read stored results: `leaderboard` and `compare`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from repcause.cli.options import split_commas
from repcause.storing.folder import OutputFolder
from repcause_datasets.errors import InvalidInput
from repcause_datasets.store.addresses import checked_repository
from repcause_datasets.tasks import RELATION_TITLES
from repcause_datasets.terminal import printable

if TYPE_CHECKING:
    from repcause.board.answers import Comparison, Line

DATASET_HELP = "Such as probes@2, a world, or overall; repeatable."
TO_CHOOSE = "With --latex or --figure."
HOW_TO_READ = (
    "A difference is the first method's score minus the second's, with its paired 95% interval "
    "over tasks and seeds; * marks one that excludes zero. With one seed, an interval covers the "
    "tasks alone. Intervals are not corrected for their number, so about 1 in 20 is marked by "
    "chance."
)


def leaderboard(
    folder: Annotated[Path, Argument(metavar="DIR")] = Path("leaderboard"),
    check: Annotated[bool, Option("--check", help="Change nothing; fail if out of date.")] = False,
    latex: Annotated[bool, Option("--latex", help="Change nothing; print LaTeX tables.")] = False,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="Only draw a figure: a .pdf, .svg or .png.")
    ] = None,
    dataset: Annotated[list[str] | None, Option(help=f"{TO_CHOOSE} {DATASET_HELP}")] = None,
    method: Annotated[list[str] | None, Option(help=f"{TO_CHOOSE} A method; repeatable.")] = None,
    metric: Annotated[
        list[str] | None,
        Option(help=f"{TO_CHOOSE} Such as accuracy, direction, rank or cpu_seconds; repeatable."),
    ] = None,
    repository: Annotated[
        str | None,
        Option(metavar="URL", help="Link to the code and docs there, so that DIR stands alone."),
    ] = None,
) -> None:
    """Rebuild DIR's pages, scores.csv and figures from DIR/results."""
    from repcause.board.build import rebuild, require_up_to_date
    from repcause.board.document import read_document
    from repcause.board.pages.figures import check_figure_path
    from repcause.board.pages.for_papers import Choice, render_latex, write_figure

    if check + latex + bool(figure) > 1:
        raise InvalidInput("Give only one of --check, --latex and --figure.")
    if (dataset or method or metric) and not (latex or figure):
        raise InvalidInput("--dataset, --method and --metric choose what --latex or --figure show.")
    if figure:
        check_figure_path(figure := figure.expanduser())
    address = "" if repository is None else checked_repository(repository)
    out = OutputFolder(folder := folder.expanduser())
    out.require_results()
    if latex or figure:
        document = read_document(out)
        choice = Choice(document, *map(split_commas, (dataset, method, metric)))
        if figure:
            notes = write_figure(document, choice, figure)
            print(printable(f"Wrote {figure}. For its caption: {notes}"))
        else:
            print(render_latex(document, choice), end="")
    elif check:
        require_up_to_date(out, address)
        print(f"{folder} is up to date.")
    else:
        out.prepare()
        rebuild(out, address)
        print(f"Wrote {folder / 'README.md'}, {folder / 'index.html'} and {folder / 'scores.csv'}.")


def compare(
    first: Annotated[
        str, Argument(metavar="A", help="A method on the leaderboard, such as janus.")
    ],
    second: Annotated[str, Argument(metavar="B", help="Another method.")],
    folder: Annotated[
        Path, Option("--leaderboard", metavar="DIR", help="The folder of their results.")
    ] = Path("leaderboard"),
    dataset: Annotated[list[str] | None, Option(help=DATASET_HELP)] = None,
) -> None:
    """Show how far A is ahead of B on every dataset and slice, and what each gets wrong."""
    from repcause.board.answers import compare_methods

    for comparison in compare_methods(first, second, folder, split_commas(dataset)):
        print(*map(printable, _blocks(comparison)), sep="\n\n", end="\n\n")
    print(HOW_TO_READ)


def _blocks(comparison: "Comparison") -> Iterator[str]:
    from repcause.board.answers import confusion
    from repcause.board.pages.parts import Grid

    seeds = "{seeds_a} and {seeds_b}".format_map(comparison.lines[-1][1])
    yield f"{comparison.title}: scores in percent; seeds: {seeds}"
    rows = [[title, *_cells(line)] for title, line in comparison.lines]
    yield Grid(["Slice", *comparison.labels, "Difference (95%)"], rows).plain()
    if not (sheet := comparison.sheet):
        return
    answers = list(RELATION_TITLES)
    if sheet.marker.asks_for_direction:
        answers[0] = "a tie"
    rows = [
        [label, truth, *(f"{100 * share:.1f}" for share in shares)]
        for label in comparison.labels
        for truth, shares in zip(RELATION_TITLES, confusion(sheet, label), strict=True)
        if shares.sum() > 0
    ]
    yield "Their answers, in percent of each true relation"
    yield Grid(["Method", "Truth", *(f"says {answer}" for answer in answers)], rows).plain()


def _cells(line: "Line") -> list[str]:
    a, b, gap, low, high = (100 * line[key] for key in ("a", "b", "difference", "low", "high"))
    if math.isnan(low):
        detail = "(too few independent tasks)"
    elif low == high:
        detail = "(alike on every task)"
    else:
        detail = f"({low:+.1f} to {high:+.1f})" + (" *" if low > 0 or high < 0 else "")
    return [f"{a:.1f}", f"{b:.1f}", f"{gap:+.1f} {detail}"]
