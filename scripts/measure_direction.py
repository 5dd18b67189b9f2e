"""Does the direction that `infer` reports mean what it says on real-pairs?

It fits the pretrained Janus's temperature, and checks it with each study left out of the fit.
"""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit

import repcause
from repcause_datasets.seeds import stream

CONFIDENCES = [0.5, 0.6, 0.7, 0.8, 0.9, 1]


def asked(tasks: repcause.TaskSet) -> pd.DataFrame:
    """Each task's log odds of the true arrow, also with one side's rows shuffled."""
    janus, rng, lines = repcause.method("janus-pretrained"), stream("measure", "shuffled"), []
    for x, y, truth in tasks:
        verdict = repcause.infer(x, y, method=janus)
        shuffled = janus.predict(x[None], rng.permutation(y)[None])[0]
        odds, blind = (np.log(p[truth] / p[3 - truth]) for p in (verdict.probabilities, shuffled))
        is_decided = not verdict.undecided
        is_wrong = is_decided and verdict.relation != truth
        lines.append((odds * (verdict.direction != 0.5), blind, is_decided, is_wrong))
    return tasks.meta.join(pd.DataFrame(lines, columns=["odds", "shuffled", "decided", "wrong"]))


def temperature(answers: pd.DataFrame) -> float:
    def log_loss(value: float) -> float:
        return np.average(np.logaddexp(0, -answers["odds"] / value), weights=answers["weight"])

    return minimize_scalar(log_loss, bounds=(0.2, 20)).x


def calibration(answers: pd.DataFrame) -> pd.DataFrame:
    weighted = answers[["stated", "right"]].mul(answers["weight"], axis=0)
    bins = pd.cut(answers["stated"], CONFIDENCES, include_lowest=True)
    means = weighted.groupby(bins).sum().div(answers["weight"].groupby(bins).sum(), axis=0)
    return means.assign(tasks=bins.value_counts()).round(2)


def main() -> None:
    answers = asked(repcause.load("real-pairs"))
    print(f"The temperature is {temperature(answers):.2f}.")
    studies = answers["group"]
    left_out = {study: temperature(answers[studies != study]) for study in studies.unique()}
    answers["stated"] = expit(answers["odds"].abs() / studies.map(left_out))
    answers["right"] = (np.sign(answers["odds"]) + 1) / 2
    whole = answers[answers["view"] == "whole"]
    print(f"All views:\n{calibration(answers)}\nWhole sides:\n{calibration(whole)}")
    print(f"Of those, {whole['decided'].sum()} were decided, and {whole['wrong'].sum()} wrongly.")
    blind = np.average(answers["shuffled"] > 0, weights=answers["weight"])
    print(f"With the rows shuffled apart, {blind:.1%} of the arrows are right.")


if __name__ == "__main__":
    main()
