"""Causal consistency: do two learned representations show the relation of their labels?"""

import pandas as pd

from repcause.tracks.track import GRAPH_TITLES, Fact, Quote, Slice, Track, graph_slices, slices_by
from repcause_datasets.errors import InvalidInput
from repcause_datasets.tasks import GRAPHS

SUBSET_ROWS = 100
LAST_EPOCHS = 10
ONLY_FOLD = "all"
# Two cells of NCC on CASIA were not legible in our copy; the paper gives fractions.
TABLE_7 = """
    NCINet, 3D Shapes | 89 ± 1 | 94 ± 0  | 83 ± 2  | 86 ± 4 | 99 ± 1  | 79 ± 3
    RECI, 3D Shapes   | 5 ± 0  | 21 ± 2  | 85 ± 0  | 90 ± 0 | 90 ± 0  | 100 ± 0
    NCC, 3D Shapes    | 53 ± 2 | 46 ± 2  | 0 ± 0   | 50 ± 0 | 100 ± 0 | 0 ± 0
    NCINet, CASIA     | 9 ± 9  | 82 ± 11 | 100 ± 0 | 63 ± 9 | 82 ± 6  | 100 ± 0
    RECI, CASIA       | 0 ± 0  | 0 ± 1   | 100 ± 0 | 0 ± 0  | 1 ± 2   | 100 ± 0
    NCC, CASIA        | –      | 32 ± 1  | –       | 42 ± 9 | 74 ± 5  | 0 ± 0
"""


class Consistency(Track):
    name = "consistency"
    kind = "representations"
    title = "Causal consistency"
    caption = (
        "The percentage of 100-row subsets of two learned representations that get "
        "their labels' relation: mean ± standard deviation over label tables. A label table "
        "is one joint distribution of the two labels. Its *strength* is how often the effect "
        "follows its cause, and its *entropic gap* how much simpler one direction is."
    )
    metric = "consistency"
    figure = "heat map"
    axis = "Causal consistency (%)"
    spread_over = "table"
    quote = Quote(
        "Wang and Boddeti's Table 7, in percent ± the deviation over epochs. Its images and "
        "unpublished label tables are not ours, so it is a reference and no target; – marks a "
        "cell that we could not read.",
        list(GRAPH_TITLES.values()),
        TABLE_7,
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
        # Epochs, subsets and the swapped graph of one label table are no independent evidence.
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
