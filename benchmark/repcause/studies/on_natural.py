"""What do methods answer where the attributes are as they come, with no planted graph?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from repcause.board.pages.parts import Grid
from repcause.running.run import Request
from repcause.studies.answering import answers, readers_of_vectors
from repcause.studies.kind import Given
from repcause.studies.on_images import ImageStudy, consistency_exam
from repcause.studies.report import Findings, bar_figure
from repcause_datasets.representations.learning import learn
from repcause_datasets.representations.settings import NATURAL
from repcause_datasets.tasks import RELATION_TITLES, Relation


class Natural(ImageStudy):
    """With no known graph, the share of subsets for each relation says more than one score."""

    name = "natural"
    takes_over = ("tables", "strength")

    def conduct(self, given: Given, request: Request) -> Findings:
        source, settings = self.opened(given, request)
        plugins = readers_of_vectors(request)
        learned = learn(source, replace(settings, graphs=(NATURAL,), tables=1))
        exam = consistency_exam(source, learned.test, request.quick)
        said = {"labels": exam.questions["relation"].to_numpy()}
        said |= {label: own for label, (own,) in answers(plugins, [exam], request).items()}
        shares = pd.DataFrame(
            [[np.mean(own == relation) for relation in Relation] for own in said.values()],
            index=list(said),
            columns=RELATION_TITLES,
        )
        rows = [[str(name), *(f"{100 * s:.0f}" for s in row)] for name, row in shares.iterrows()]
        first, second = (learned.splits[f"attribute_{side}"][0] for side in "xy")
        title = f"{source.name} (X: {first}, Y: {second})"
        gap, x, y = exam.questions[["entropic_gap", "accuracy_x", "accuracy_y"]].mean()
        return Findings(
            self.about(source, settings, request.quick),
            shares.reset_index(names="method"),
            [Grid(["Share of subsets", *RELATION_TITLES], rows)],
            bar_figure(100 * shares, title, "Share of subsets (%)"),
            note=f"On {title}, encoder accuracy is {x:.0%} for X and {y:.0%} for Y. The labels' "
            f"entropic gap is {gap:.2f} bits. The first row gives its direction, or none if the "
            "gap is small or shuffled labels reach it too.",
        )
