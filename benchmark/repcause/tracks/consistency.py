"""Causal consistency: do two learned representations show the relation of their labels?"""

import pandas as pd

from repcause.tracks.track import GRAPH_TITLES, Fact, Quote, Slice, Track, graph_slices, slices_by
from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import GRAPHS

SUBSET_ROWS = 100
LAST_EPOCHS = 10
ONLY_FOLD = "all"
QUOTED_GRAPHS = {title: name for name, title in GRAPH_TITLES.items()}
# The paper gives these as fractions.
TABLE_7A = """
ncinet | 89 ± 1 | 94 ± 0 | 83 ± 2 | 86 ± 4 | 99 ± 1  | 79 ± 3
reci   | 5 ± 0  | 21 ± 2 | 85 ± 0 | 90 ± 0 | 90 ± 0  | 100 ± 0
ncc    | 53 ± 2 | 46 ± 2 | 0 ± 0  | 50 ± 0 | 100 ± 0 | 0 ± 0
"""
TABLE_7B = """
ncinet | 9 ± 9 | 82 ± 11 | 100 ± 0 | 63 ± 9 | 82 ± 6 | 100 ± 0
reci   | 0 ± 0 | 0 ± 1   | 100 ± 0 | 0 ± 0  | 1 ± 2  | 100 ± 0
ncc    | –     | 32 ± 1  | –       | 42 ± 9 | 74 ± 5 | 0 ± 0
"""
NO_TARGET = (
    "Their ± is over the epochs of one unpublished label distribution a graph, and ours is over "
    "our label distributions. So their figures are a reference and no target."
)


class Consistency(Track):
    name = "consistency"
    kind = "representations"
    title = "Causal consistency"
    caption = (
        "The percentage of 100-row subsets of two learned representations that get "
        "their labels' relation: mean ± standard deviation over label distributions. Each "
        "is one joint distribution of the two labels. Its *strength* is how often the effect "
        "follows its cause, and its *entropic gap* how much simpler one direction is."
    )
    metric = "consistency"
    spread_over = "table"
    quotes = (
        Quote(
            "The paper's Table 7a",
            "Wang and Boddeti's Table 7a is on 3D Shapes. `shapes-representations` is on our own "
            f"renderings of such scenes. {NO_TARGET}",
            ("3dshapes-representations", "shapes-representations"),
            QUOTED_GRAPHS,
            TABLE_7A,
        ),
        Quote(
            "The paper's Table 7b",
            "Wang and Boddeti's Table 7b is on the faces of CASIA-WebFace; – marks a cell that we "
            "could not read. `outfits-representations` is on other photographs, of clothes. "
            f"{NO_TARGET}",
            ("casia-representations", "outfits-representations"),
            QUOTED_GRAPHS,
            TABLE_7B,
        ),
    )

    def ask(self, key: pd.DataFrame, quick: bool) -> pd.DataFrame:
        if key["rows"].max() < SUBSET_ROWS:
            raise InvalidInput(f"These representations have fewer than {SUBSET_ROWS} rows a task.")
        if "entropic_gap" not in key:  # all but version 2 store it under the name strength
            key = key.rename(columns={"strength": "entropic_gap"})
        key = key[key["epoch"] > key["epoch"].max() - (1 if quick else LAST_EPOCHS)]
        subsets = key.loc[key.index.repeat(key["rows"] // SUBSET_ROWS)]
        number = subsets.groupby("id").cumcount().to_numpy()
        subsets = subsets.reset_index(drop=True)
        # Epochs, subsets and the swapped graph of one label distribution are not independent.
        stratum = subsets["graph"].replace(
            {name: g.mirror_of or name for name, g in GRAPHS.items()}
        )
        if "strength" in subsets:
            stratum += "/" + subsets["strength"].astype(str)
        return subsets.assign(
            id=[f"{task}/{subset}" for task, subset in zip(subsets["id"], number, strict=True)],
            fold=ONLY_FOLD,
            start=number * SUBSET_ROWS,
            rows=SUBSET_ROWS,
            unit=stratum + "/" + subsets["table"].astype(str),
            stratum=stratum,
        )

    def slicings(self, questions: pd.DataFrame) -> list[list[Slice]]:
        if "strength" not in questions:
            return [graph_slices(questions)]
        return [graph_slices(questions), slices_by(questions, "strength", "Strength {:g}".format)]

    def facts(self, questions: pd.DataFrame) -> list[Fact]:
        columns = ["entropic_gap", "accuracy_x", "accuracy_y"]
        means = questions.groupby("graph")[columns].mean().rename(index=GRAPH_TITLES)
        return [
            Fact("Entropic gap of the labels, in bits", dict(means["entropic_gap"]), 2),
            Fact("Accuracy of the x encoder", dict(100 * means["accuracy_x"]), 1),
            Fact("Accuracy of the y encoder", dict(100 * means["accuracy_y"]), 1),
        ]
