"""The leaderboard's README.md."""

from collections.abc import Iterator

import pandas as pd

from repcause.board import quoted
from repcause.board.collect import Board, Row
from repcause.board.figures import figure_path
from repcause.board.grids import Grid, View, percent, slice_title, views
from repcause.board.markdown import escape, table
from repcause.folder import GENERATED
from repcause.running.watch import forbidden
from repcause.tracks import SEEDS, TRACKS
from repcause_datasets.tasks import GRAPHS

TITLES = {
    "lofo": "Leave one function out",
    "samples": "Sample complexity",
    "consistency": "Causal consistency",
}
INTRODUCTIONS = {
    "lofo": "Accuracy in percent on the family that the fit did not see: mean ± standard "
    "deviation over seeds, where there are several. Chance is 33.3.",
    "samples": "Accuracy in percent of the same fits, trained at m = 100, on the first m rows.",
    "consistency": "The percentage of 100-row subsets of two learned representations that get "
    "their labels' relation: mean ± standard deviation over label tables.",
}
QUOTES = {
    "lofo": ("Tables 1 and 6, to set beside our figures on `paper`", quoted.TABLES_1_AND_6),
    "samples": ("Table 5, from one run on their own recipe", quoted.TABLE_5),
    "consistency": (
        "Table 7, in percent ± the deviation over epochs. Its images and unpublished label tables "
        "are not ours, so it is a reference and no target; – marks a cell that we could not read",
        quoted.TABLE_7,
    ),
}
LEGEND = (
    "Intervals are 95% bootstrap intervals over tasks and seeds. Methods marked = share a rank: "
    "a paired test cannot separate them from their group's leader. The *open* division, which may "
    "have seen the held-out family, is ranked apart, and *controls* are not ranked. † marks a "
    f"provisional row, of fewer than {SEEDS} seeds; with one seed, its interval covers tasks alone."
)


def render_page(board: Board, scores: pd.DataFrame, reproduced: dict[str, str]) -> str:
    status = {label: _status(row, reproduced.get(label)) for label, row in board.rows.items()}
    shown = views(scores)
    blocks = [GENERATED, "# repcause leaderboard"]
    if headline := next((view for view in shown if view.track.name == "lofo"), None):
        blocks += [_verdict(headline, status), table(headline.ranking(status)), LEGEND]
        blocks.append(f"![Accuracy against CPU cost]({figure_path(headline)})")
    questions = {(t.dataset, t.version): t.questions for t in board.tables}
    for track in TRACKS:
        if of_track := [view for view in shown if view.track.name == track]:
            blocks += [f"## {TITLES[track]}", INTRODUCTIONS[track]]
            for view in of_track:
                blocks += _section(view, questions[view.dataset, view.version])
                if track == "lofo" and view is not headline:
                    blocks.append(table(view.ranking(status)))
            source, grid = QUOTES[track]
            blocks += ["### Quoted from the paper", f"Wang and Boddeti's {source}.", table(grid)]
    blocks += ["## Methods", *map(table, _method_grids(board.rows))]
    blocks.append(
        "Every figure of ours is in [scores.csv](scores.csv), recomputed from `results/`."
    )
    return "\n\n".join(blocks) + "\n"


def _status(row: Row, reproduced: str | None) -> str:
    seen = sorted({what for result in row.provenances for what in result.trespasses})
    if breaches := forbidden(seen, row.about.division):
        return f"BREAKS THE RULES: {breaches[0]}"
    return "reproduced" if reproduced == row.fingerprint else "self-reported"


def _verdict(view: View, status: dict[str, str]) -> str:
    """What is best, and by how much."""
    where = f"leave-one-function-out accuracy on `{view.dataset}@{view.version}`"
    ranked = view.ranked("standard")
    if not ranked:
        return f"No method of the standard division has a complete {where} yet."
    best, *others = ranked
    text = f"**{escape(best)} has the highest {where}: {percent(view.cell(best))}%.**"
    if others:
        gap = view.cell(others[0], "gap")
        text += (
            f" That is {percent(gap)} points above {escape(others[0])} (95% interval "
            f"{100 * gap.low:.1f} to {100 * gap.high:.1f})"
            + ("." if view.cell(others[0], "rank").value > 1 else ", too few to separate the two.")
        )
    seeds = view.cell(best).seeds
    provisional = f"provisional, with {seeds} of {SEEDS} seeds; " if seeds < SEEDS else ""
    return f"{text} Chance is 33.3%. Its row: {provisional}{escape(status[best])}.{_caveat(view)}"


def _caveat(view: View) -> str:
    if view.version.endswith("quick"):
        return " This is a quick run: short training, on a part of the tasks."
    return " These are development draws, not the frozen tasks." if view.version == "dev" else ""


def _section(view: View, questions: pd.DataFrame) -> Iterator[str]:
    yield f"### `{view.dataset}@{view.version}`"
    for column in view.track.sliced_by:
        yield table(view.by_slice(column))
    if view.track.name == "consistency":
        yield table(_label_facts(questions))
    if view.track.name != "lofo":
        yield f"![{TITLES[view.track.name]}]({figure_path(view)})"


def _label_facts(questions: pd.DataFrame) -> Grid:
    means = questions.groupby("graph")[["strength", "accuracy_x", "accuracy_y"]].mean()
    graphs = [graph for graph in GRAPHS if graph in means.index]
    facts = [
        ("Label strength (entropic gap, bits)", "strength", 1, ".2f"),
        ("Accuracy of the x encoder", "accuracy_x", 100, ".1f"),
        ("Accuracy of the y encoder", "accuracy_y", 100, ".1f"),
    ]
    rows = [
        [title, *(format(scale * means.loc[graph, column], style) for graph in graphs)]
        for title, column, scale, style in facts
    ]
    return Grid(["The data", *map(slice_title, graphs)], rows)


def _method_grids(rows: dict[str, Row]) -> Iterator[Grid]:
    yield Grid(
        ["Method", "Division", "What it is", "Authors", "Paper", "How its settings were chosen"],
        [
            [
                *(label, row.about.division, row.about.description, ", ".join(row.about.authors)),
                *(row.about.paper, row.about.selection or "not stated"),
            ]
            for label, row in rows.items()
        ],
    )
    yield Grid(
        ["Method", "Settings", "Source hash", "Commit", "Libraries", "Hardware"],
        [[label, *_provenance(row)] for label, row in rows.items()],
    )


def _provenance(row: Row) -> list[str]:
    results = row.provenances
    settings = results[0].resolved_settings.items()
    return [
        ", ".join(f"{name}={value}" for name, value in settings if name not in ("quick", "device")),
        row.source_hash[:12],
        ", ".join(sorted({result.commit[:8] for result in results})),
        ", ".join(
            sorted({" ".join(pair) for result in results for pair in result.libraries.items()})
        ),
        "; ".join(sorted({result.hardware for result in results})),
    ]
