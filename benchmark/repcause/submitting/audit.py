"""`repcause audit`: can a method's row on a leaderboard be believed?"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import RandomState

from repcause.board.build import rebuild
from repcause.board.collect import Board, Table, collect
from repcause.board.marking import Marks
from repcause.board.reproduced import mark_reproduced
from repcause.folder import OutputFolder
from repcause.plugins.finding import Plugin
from repcause.results import Place, Result, read_result
from repcause.running.blindfold import can_forbid_reading
from repcause.running.exams import Exam
from repcause.running.findings import FAIL, NOTE, PASS, Finding, verdict
from repcause.running.planning import Part
from repcause.submitting import comparing
from repcause.submitting.checking import division_finding
from repcause.submitting.paperwork import paperwork
from repcause.submitting.rerunning import RerunFailed, Reruns
from repcause.submitting.unseen import Disguised, unseen_like
from repcause.tracks.track import SEEDS
from repcause_datasets.errors import DatasetUnavailable
from repcause_datasets.managing import loading
from repcause_datasets.seeds import stream
from repcause_datasets.store import catalog


@dataclass(frozen=True, eq=False)
class Claim:
    """A method's marks on one table, and the exam that they are answers to."""

    exam: Exam
    marks: Marks

    @property
    def parts(self) -> list[Part]:
        seeds = range(len(self.marks.correct))
        return [Part(self.exam, fold, seed) for seed in seeds for fold in self.exam.folds]

    @property
    def boldest(self) -> list[Part]:
        """For each fold, the seed that claims most."""
        questions = self.exam.questions
        weights = {
            fold: questions["weight"] * (questions["fold"] == fold) for fold in self.exam.folds
        }
        earned = {fold: self.marks.correct @ each.to_numpy() for fold, each in weights.items()}
        return [Part(self.exam, fold, int(by_seed.argmax())) for fold, by_seed in earned.items()]

    def sample(self, rng: RandomState) -> list[Part]:
        """The boldest, and one other at random, since a forger could raise all but those."""
        if len(self.exam.folds) == 1:  # one seed alone could then raise the table by much
            return self.parts
        others = [part for part in self.parts if part not in self.boldest]
        return self.boldest + [others[at] for at in rng.permutation(len(others))[:1]]


class Audit:
    def __init__(self, plugin: Plugin, out: OutputFolder, timeout: float) -> None:
        self.plugin, self.out, self.timeout = plugin, out, timeout
        self.reruns = Reruns(plugin, out, timeout)

    @cached_property
    def stored(self) -> dict[Place, Result]:
        results = map(read_result, self.out.result_files())
        return {r.provenance.place: r for r in results if r.provenance.method == self.plugin.label}

    def findings(self, reproduce: bool) -> Iterator[Finding]:
        """The cheap checks first; the costly ones only if those pass."""
        board = collect(self.out)
        cheap = paperwork(self.plugin, self.out, board, SEEDS, self.timeout)
        for stage in (cheap, self._rerun(board, reproduce)):
            verdicts = set()
            for finding in stage:
                verdicts.add(finding.verdict)
                yield finding
            if FAIL in verdicts:
                return
        if reproduce:
            mark_reproduced(self.out, self.plugin.label, board.rows[self.plugin.label])
            rebuild(self.out)
            yield Finding(PASS, "reproduction", "Every job ran again, and the row is marked.")

    def _rerun(self, board: Board, reproduce: bool) -> Iterator[Finding]:
        claims = []
        for table in (table for table in board.tables if self.plugin.label in table.marks):
            try:
                claims.append(self._claim(table))
            except DatasetUnavailable as error:
                yield Finding(
                    FAIL if reproduce else NOTE, f"{table.dataset} is unchecked", str(error)
                )
        if not can_forbid_reading():
            gap = "On this system, a method can still open the frozen files by their full path."
            yield Finding(NOTE, "hidden files", gap)
        rng = stream("audit", secrets.randbits(64))
        chosen = {claim: claim.parts if reproduce else claim.sample(rng) for claim in claims}
        # A reference is shown the labels, so it has nothing to memorise.
        unseen = {c: unseen_like(c.exam, rng) for c in claims if not self.plugin.about.given}
        twins = {c: [replace(part, exam=exam) for part in c.boldest] for c, exam in unseen.items()}
        try:
            self.reruns.run(part for parts in (*chosen.values(), *twins.values()) for part in parts)
            for claim in claims:
                yield self._same_answers(claim, chosen[claim])
                if claim in unseen:
                    yield self._no_memory(claim, unseen[claim], twins[claim])
        except RerunFailed as error:
            yield verdict("runs where the frozen files cannot be read", str(error))
        # `check` fits with quick=True, which may take another path than the real fit.
        if (rules := division_finding(self.plugin, sorted(self.reruns.trespasses))).verdict == FAIL:
            yield rules

    def _claim(self, table: Table) -> Claim:
        entry = catalog.describe(table.dataset, table.version)
        exam = Exam(table.track, loading.fetch(entry.label), recipe=entry.recipe)
        return Claim(
            exam.disclosing(self.plugin.about.given) or exam, table.marks[self.plugin.label]
        )

    def _same_answers(self, claim: Claim, parts: list[Part]) -> Finding:
        """If any answers differ, every seed runs again, and the figures are compared instead."""
        exam, title = claim.exam, f"rerun of {claim.exam.dataset.label}"
        if all(comparing.is_repeated(self.stored[p.place], self.reruns.results[p]) for p in parts):
            rerun = f"{len(parts)} of its {len(claim.parts)} files"
            return Finding(PASS, title, f"{rerun} ran again, all with the same answers")
        self.reruns.run(claim.parts)
        old, new = (
            comparing.measures(marks, exam.questions, exam.track.has_decision_curve)
            for marks in (claim.marks, self.reruns.marks(exam, claim.parts))
        )
        excess = {n: comparing.excess_over_rerun(old[n], new[n], exam.questions) for n in old}
        name = next((name for name in excess if excess[name].is_too_large), "accuracy")
        figures = (
            f"other answers; the claimed {name} is {100 * excess[name].found:+.1f} points from the "
            f"rerun's, and may be up to {100 * excess[name].allowed:+.1f}"
        )
        if excess[name].is_too_large:
            return Finding(FAIL, title, figures)
        if excess[name].found >= comparing.NOTABLE:
            return Finding(NOTE, title, f"{figures}. A maintainer should run this table again.")
        return Finding(PASS, title, figures)

    def _no_memory(self, claim: Claim, unseen: Exam, twins: list[Part]) -> Finding:
        exam = claim.exam
        # Each question was answered by one seed, and is NaN for the others.
        frozen = np.nanmax(self.reruns.marks(exam, claim.boldest).correct, axis=0)
        other = np.nanmax(self.reruns.marks(unseen, twins).correct, axis=0)
        if isinstance(unseen, Disguised):
            kind, excess = (
                "disguised tasks",
                comparing.excess_over_disguised(frozen, other, exam.questions),
            )
        else:
            kind = "fresh draw"
            excess = comparing.excess_over_fresh(frozen, exam.questions, other, unseen.questions)
        luck = comparing.luck_of_the_best(claim.marks.correct, exam.questions)
        excess = replace(excess, allowed=excess.allowed + luck)
        on_frozen = np.average(frozen, weights=exam.questions["weight"])
        figures = (
            f"{on_frozen - excess.found:.1%} on new tasks and {on_frozen:.1%} on the frozen ones; "
            f"a gain of {100 * excess.detectable:.0f} points from memorising would show"
        )
        return Finding(
            FAIL if excess.is_too_large else PASS, f"{kind} of {exam.dataset.label}", figures
        )
