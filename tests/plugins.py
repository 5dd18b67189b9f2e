"""Throwaway plugins, and results made without running any."""

import textwrap
from functools import cache
from pathlib import Path

import numpy as np

from repcause.plugins.finding import find
from repcause.running.exams import choose_exams
from repcause.running.exchange import Outcome
from repcause.running.job import plan
from repcause.storing.folder import OutputFolder
from repcause.storing.recording import Recorder
from repcause.storing.result_files import read_results

TEMPLATE = """
import os, time
import numpy as np
import repcause

class Method:
    def __init__(self, level=1.0):
        self.level = level

    def fit(self, source, seed):
{fit}

    def predict(self, x, y):
{predict}
"""
CONSTANT = "return np.full((len(x), 3), 1 / 3)"
# Depends on the data, the source and the seed, so that any change shows in the predictions.
LEARNED_FIT = "self.weights = source.sample(6).x[:3, :8, 0].T + np.random.RandomState(seed).rand(3)"
LEARNED = "odds = np.exp(x[:, :8, 0] @ self.weights / 9); return odds / odds.sum(1, keepdims=True)"
METADATA = "description = 'A test'\nauthors = ['A Lab']\nlicence = 'MIT'\nselection = 'None'"
# One job, as the track has one fit.
ONE_JOB = ["--dataset", "shapes-representations", "--quick"]
FIVE_JOBS = ["--dataset", "synthetic", "--quick"]


def submission(parent, name="mine", fit="pass", predict=CONSTANT, toml="", **files):
    folder = parent / name
    folder.mkdir(parents=True, exist_ok=True)
    bodies = {"fit": fit, "predict": predict}
    indented = {
        key: textwrap.indent(textwrap.dedent(body), " " * 8) for key, body in bodies.items()
    }
    (folder / "method.py").write_text(TEMPLATE.format(**indented))
    (folder / "submission.toml").write_text(toml)
    for stem, text in files.items():
        (folder / f"{stem}.py").write_text(text)
    return folder


def claim(out, method, accuracy, *, seeds=1, datasets=("synthetic",), quick=False, settings=None):
    """Store results in which a random share `accuracy` of the answers is right."""
    recorder = Recorder(OutputFolder(out), find(method, settings), refresh=True)
    recorder.out.prepare()
    rng, results = np.random.RandomState(list(recorder.plugin.label.encode())), []
    for job in plan(recorder, exams_on(tuple(datasets), quick), seeds)[0]:
        batches = [exam.questions.loc[b.index] for exam in job.exams for b in exam.batches(job.fit)]
        answers = [(b["relation"] + (rng.rand(len(b)) >= accuracy)) % 3 for b in batches]
        chances = [0.1 + 0.7 * np.eye(3)[answer] for answer in answers]
        outcome = Outcome(probabilities=chances, predict_cpu_seconds=[1.0] * len(batches))
        results += job.results(outcome, seeds)
    recorder.save(results)
    return recorder.out


@cache
def exams_on(datasets, quick=False):
    return choose_exams([], datasets, quick=quick, dev=False)


def results_in(folder):
    """Of a method, or of all the methods below a folder."""
    files = sorted(file for file in Path(folder).rglob("*.parquet") if "_keys" not in file.parts)
    return [result for file in files for result in read_results(file)]
