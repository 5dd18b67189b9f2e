"""Sample complexity: the leave-one-out fits, asked about ever more rows of long tasks."""

import pandas as pd

from repcause.tracks.lofo import QUOTED_FAMILIES, LeaveOneOut
from repcause.tracks.track import Quote, Slice, slices_by

ROW_COUNTS = (10, 25, 50, 100, 250, 1000)
QUOTED_ROW_COUNTS = (10, 100, 1000)
TABLE_5 = """
ncinet m=10   | 56.50 | 37.00 | 30.67 | 34.00 | 33.67 | 38.36
ncinet m=100  | 66.67 | 80.50 | 90.17 | 71.00 | 68.33 | 75.33
ncinet m=1000 | 58.83 | 81.83 | 90.17 | 70.33 | 66.33 | 73.49
"""


class Samples(LeaveOneOut):
    name = "samples"
    kind = "long tasks"
    title = "Sample complexity"
    caption = (
        "Accuracy in percent on the first m rows of each task. One fit for each held-out family "
        "answers every m. It is not told m, and may train on tasks of any sizes that it chooses."
    )
    curve_axis = "Rows a task, m"
    quotes = (
        Quote(
            "The paper's Table 5",
            "Wang and Boddeti's Table 5, from one run on tasks of their own recipe.",
            ("synthetic-long",),
            {title: f"{{}}/{name}" for title, name in QUOTED_FAMILIES.items()} | {"Average": "{}"},
            TABLE_5,
        ),
    )

    def ask(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        tasks = super().ask(key, quick)
        return pd.concat(tasks.assign(id=tasks["id"] + f"/{m}", rows=m) for m in ROW_COUNTS)

    def slicings(self, questions: pd.DataFrame) -> list[list[Slice]]:
        return [slices_by(questions, "rows", "m = {}".format)]

    def quoted_slices(self, questions: pd.DataFrame) -> list[Slice]:
        return [
            Slice(f"{rows.name}/{family.name}", "", rows.weights * family.weights)
            for rows in slices_by(questions, "rows", str, QUOTED_ROW_COUNTS)
            for family in slices_by(questions, "family", str)
        ]
