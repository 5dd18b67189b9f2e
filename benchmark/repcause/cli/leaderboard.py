"""The commands that read stored results: `leaderboard` and `compare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from repcause.storing.folder import OutputFolder
from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import RELATION_TITLES
from repcause_datasets.terminal import printable

if TYPE_CHECKING:
    from repcause.board.comparison import Comparison, Difference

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
) -> None:
    """Rebuild DIR's pages, scores.csv and figures from DIR/results."""
    from repcause.board.build import rebuild, require_up_to_date
    from repcause.board.document import read_document
    from repcause.board.pages.latex import render_latex

    if check and latex:
        raise InvalidInput("Give either --check or --latex.")
    out = OutputFolder(folder)
    out.require_results()
    if latex:
        print(render_latex(read_document(out)), end="")
    elif check:
        require_up_to_date(out)
        print(f"{folder} is up to date.")
    else:
        out.prepare()
        rebuild(out)
        print(f"Wrote {folder / 'README.md'}, {folder / 'index.html'} and {folder / 'scores.csv'}.")


def compare(
    first: Annotated[
        str, Argument(metavar="A", help="A method on the leaderboard, such as janus.")
    ],
    second: Annotated[str, Argument(metavar="B", help="Another method.")],
    folder: Annotated[
        Path, Option("--leaderboard", metavar="DIR", help="The folder of their results.")
    ] = Path("leaderboard"),
) -> None:
    """Show how far A is ahead of B on every table and slice, and what each gets wrong."""
    from repcause.board.answers import collect_rows
    from repcause.board.comparison import compare_rows, overall_difference
    from repcause.board.pages.grids import Grid

    board, labels = collect_rows(folder, first, second)
    if labels[0] == labels[1]:
        raise InvalidInput(f"Both names mean {labels[0]}. Give two different methods.")
    if not (comparisons := list(compare_rows(board, labels))):
        raise InvalidInput(f"{' and '.join(labels)} have no table in common in {folder}.")
    for comparison in comparisons:
        print(*map(printable, _blocks(comparison, labels)), sep="\n\n", end="\n\n")
    if overall := overall_difference(comparisons):
        print(Grid(["", *labels, "Difference (95%)"], [_cells(overall)]).plain(), end="\n\n")
    print(HOW_TO_READ)


def _blocks(comparison: "Comparison", labels: list[str]) -> Iterator[str]:
    from repcause.board.pages.grids import Grid

    table, (first, second) = comparison.table, comparison.seeds
    title = f"{table.track.title}, on {table.label}"
    yield f"{title}: {table.track.metric} in percent; seeds: {first} and {second}"
    rows = [_cells(difference) for difference in comparison.differences]
    yield Grid(["Slice", *labels, "Difference (95%)"], rows).plain()
    answers = list(RELATION_TITLES)
    if table.track.asks_for_direction(table.questions):
        answers[0] = "a tie"
    rows = [
        [label, truth, *(f"{100 * share:.1f}" for share in shares)]
        for label, matrix in zip(labels, comparison.confusions, strict=True)
        for truth, shares in zip(RELATION_TITLES, matrix, strict=True)
        if shares.sum() > 0
    ]
    yield "Their answers, in percent of each true relation"
    yield Grid(["Method", "Truth", *(f"says {answer}" for answer in answers)], rows).plain()


def _cells(difference: "Difference") -> list[str]:
    first, second = 100 * difference.first.value, 100 * difference.second.value
    detail = "(too few independent tasks)"
    if difference.bounds:
        low, high = (round(100 * bound, 6) + 0.0 for bound in difference.bounds)
        detail = f"({low:+.1f} to {high:+.1f})" + (" *" if low > 0 or high < 0 else "")
        if low == high:
            detail = "(alike on every task)"
    return [difference.title, f"{first:.1f}", f"{second:.1f}", f"{first - second:+.1f} {detail}"]
