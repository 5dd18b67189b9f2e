"""Leave one family out: each fit is asked about the one family that it did not see."""

from collections.abc import Sequence

import pandas as pd

from repcause.tracks.track import (
    AVERAGE,
    QUICK_STRIDE,
    Quote,
    Slice,
    Track,
    graph_slices,
    slices_by,
)
from repcause_datasets.errors import unknown
from repcause_datasets.recipe import Recipe

QUOTED_FAMILIES = {
    title: title.lower() for title in ("Linear", "Hadamard", "Bilinear", "Spline", "NN")
}
TABLES_1_AND_6 = """
ncinet | 64.16 ± 2.33 | 81.13 ± 0.70 | 89.73 ± 0.71 | 71.33 ± 0.33 | 69.53 ± 0.94 | 75.17 ± 1.00
reci   | 42.73 ± 1.46 | 89.66 ± 1.50 | 92.02 ± 1.01 | 71.49 ± 0.79 | 60.23 ± 2.15 | 71.43 ± 1.38
ncc    | 52.64 ± 2.79 | 83.93 ± 1.55 | 85.66 ± 1.76 | 77.03 ± 1.42 | 56.56 ± 1.37 | 71.16 ± 1.78
bfit   | 34.89 ± 2.01 | 54.76 ± 1.03 | 53.69 ± 1.70 | 77.79 ± 2.40 | 38.26 ± 1.32 | 51.88 ± 1.70
anm    | 31.87 ± 1.55 | 32.49 ± 2.31 | 32.94 ± 0.72 | 33.66 ± 2.69 | 33.08 ± 1.15 | 32.81 ± 1.68
"""


class LeaveOneOut(Track):
    name = "lofo"
    kind = "tasks"
    title = "Leave one family out"
    caption = (
        "Accuracy in percent on the family that the fit did not see: mean ± standard "
        "deviation over seeds, where there are several. A family is one kind of function or, "
        "for pretrained embeddings, one pool of items with its model. Chance is 33.3. "
        "Scores are also split by graph and, for embeddings, by the way in which one label "
        "follows from the other, such as *shift*."
    )
    quotes: Sequence[Quote] = (
        Quote(
            "The paper's Table 1",
            "Wang and Boddeti's Table 1, with the deviations over five runs from their Table 6. "
            "The dataset `paper` holds the tasks that they released.",
            ("paper", "synthetic"),
            QUOTED_FAMILIES | {"Average": AVERAGE},
            TABLES_1_AND_6,
        ),
    )

    def ask(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        if quick:
            key = key[key.groupby(["family", "graph"]).cumcount() % QUICK_STRIDE == 0]
        return key.assign(fold=key["family"], unit=key["id"], stratum=key["family"] + key["graph"])

    def slicings(self, questions: pd.DataFrame) -> list[list[Slice]]:
        slicings = [slices_by(questions, "family", family_title), graph_slices(questions)]
        if "mechanism" in questions:
            mechanisms = sorted(questions["mechanism"].unique())
            slicings.append(slices_by(questions, "mechanism", str.capitalize, mechanisms))
        return slicings

    def training(self, recipe: Recipe, fold: str, dim: int) -> tuple[tuple[str, ...], int]:
        if fold not in recipe.families:
            raise unknown(f"family of the {recipe.name} recipe:", fold, recipe.families)
        return tuple(family for family in recipe.families if family != fold), dim


def family_title(name: str) -> str:
    return "NN" if name == "nn" else name.capitalize()
