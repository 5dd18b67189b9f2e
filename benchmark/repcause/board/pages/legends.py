"""What the tables' signs mean. These are plain sentences, for the pages and for LaTeX alike."""

from collections.abc import Iterator, Sequence

from repcause.board.pages.grids import PROVISIONAL, SEEN
from repcause.board.standings import Combined, Ranking
from repcause.tracks.track import AVERAGE, SEEDS

INTERVALS = "Ranges are 95% intervals over tasks and seeds."
RANKS = (
    "A method shares the rank above it (=) until a paired test separates it from that rank's "
    "leader."
)
BOLD = (
    "Bold marks a column's first rank, but only where it beats the best of the controls constant, "
    "marginals and dependence in a paired test."
)
DIVISIONS = (
    "Open methods bring their own training data and are ranked apart. Controls show what a "
    "dataset gives away, and are not ranked."
)
SEEN_DATA = (
    f"{SEEN} marks a score on data that the method's makers trained on or looked at, as in its own "
    "paper, and all scores if they did not say. A mean is marked if one of its datasets is."
)
FEW_SEEDS = f"{PROVISIONAL} marks a provisional row, of fewer than {SEEDS} seeds."
DIRECTION_ALONE = (
    "Direction alone is how often the likelier arrow is right, on the tasks that have one."
)
COST = "CPU seconds are for one fit and its answers, on whichever machine ran it."
AUDRC = "AUDRC is the area under the curve of accuracy against the share of tasks decided."


def kinds_of_run(views: Sequence[Ranking]) -> Iterator[str]:
    if any(view.version.endswith("quick") for view in views):
        yield "A quick column is short training, on a part of the tasks."
    if any(view.is_dev for view in views):
        yield "A dev column is on development draws, not on the frozen tasks."


def composition(view: Combined) -> str:
    parts = listed([table.name for table in view.tables])
    if view.part != AVERAGE:
        return f"the mean of {parts}"
    if view.suite.counts_worlds_alike:
        parts = f"the worlds {listed(list(view.suite.worlds))}"
    return f"the mean of {parts}, in version {view.version} of the suite"


def listed(words: list[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
