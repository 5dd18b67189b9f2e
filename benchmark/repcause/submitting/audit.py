"""`repcause audit`: can a method's results on a leaderboard be believed?"""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import starmap
from statistics import mean

import numpy as np

from repcause.board.build import rebuild
from repcause.board.collect import Board, Sheet, collect
from repcause.board.status import mark_reproduced
from repcause.plugins.finding import find
from repcause.running import blindfold
from repcause.running.exams import Exam
from repcause.running.exchange import FAIL, NOTE, PASS, Finding, verdict
from repcause.running.runner import Runner
from repcause.storing.folder import OutputFolder
from repcause.storing.results import ExamId
from repcause.submitting import comparing
from repcause.submitting.checking import division_finding, of_this_code, paperwork
from repcause.submitting.rerunning import Claim, Disguised, RerunFailed, Reruns, unseen_like
from repcause.tracks.suites import SUITE
from repcause.tracks.track import SEEDS
from repcause_datasets.errors import DatasetUnavailable, unknown
from repcause_datasets.managing import loading
from repcause_datasets.seeds import stream

# A dataset whose jobs take no longer than this in all runs again whole.
CHEAP_CPU_SECONDS = 120


class Audit:
    def __init__(
        self, spec: str, settings: Mapping[str, object], out: OutputFolder, timeout: float
    ) -> None:
        self.plugin, self.out, self.timeout = find(spec, settings), out, timeout
        self.reruns = Reruns(
            self.plugin, Runner(timeout=timeout, hidden=blindfold.secrets(out.root))
        )

    def findings(self, reproduce: bool, dataset: str = "") -> Iterator[Finding]:
        """The cheap checks first; the costly ones only if those pass.

        With a dataset, it is of that one alone, for a method that would take too long whole.
        """
        if reproduce:
            self.out.require_ours("reproduced.toml")
        board, label = collect(self.out), self.plugin.label
        sheets = {sheet: sheet.label for sheet in board.sheets if label in sheet.records}
        cheap: Iterable[Finding] = paperwork(self.plugin, self.out, board, SEEDS, self.timeout)
        only = None
        if dataset:
            wanted = "@".join(loading.resolve(dataset))
            if not (only := next((sheet for sheet in sheets if sheet.label == wanted), None)):
                raise unknown(f"dataset of {label}:", dataset, sheets.values())
            cheap = [of_this_code(self.plugin, self.out, board.records[label])]
        costly = self._rerun([only] if only else list(sheets), reproduce)
        marking = self._mark(board, only.exam if only else None) if reproduce else []
        return _while_passing(cheap, costly, marking)

    def _mark(self, board: Board, exam: ExamId | None) -> Iterator[Finding]:
        mark_reproduced(self.out, self.plugin.label, board.records[self.plugin.label], exam)
        rebuild(self.out)
        yield Finding(PASS, "reproduction", "Every job ran again, and its results are marked.")

    def _rerun(self, sheets: list[Sheet], reproduce: bool) -> Iterator[Finding]:
        claims, has_overall = [], set(SUITE.datasets) <= {sheet.label for sheet in sheets}
        for sheet in sheets:
            try:
                claims.append(self.reruns.claim(sheet))
            except DatasetUnavailable as error:
                is_behind_overall = has_overall and sheet.label in SUITE.datasets
                stake = (
                    "Its Overall cannot pass without this dataset. " if is_behind_overall else ""
                )
                outcome = FAIL if reproduce or is_behind_overall else NOTE
                yield Finding(outcome, f"{sheet.label} is unchecked", f"{stake}{error}")
        if not blindfold.can_forbid_reading():
            gap = "On this system, a method can still open the frozen files by their full path."
            yield Finding(NOTE, "hidden files", gap)
        rng = stream("audit", secrets.randbits(64))
        chosen = {claim: [*claim.results] if reproduce else claim.sample(rng) for claim in claims}
        # A reference is shown the labels, so it has nothing to memorise.
        unseen = {c: unseen_like(c.exam, rng) for c in claims if not self.plugin.about.given}
        try:
            self.reruns.run(
                [(claim.exam, fit) for claim, fits in chosen.items() for fit in fits]
                + [(exam, fit) for claim, exam in unseen.items() for fit in claim.boldest]
            )
            whole = [claim for claim in claims if self._needs_every_job(claim)]
            self.reruns.run((claim.exam, fit) for claim in whole for fit in claim.results)
            for claim in claims:
                yield self._same_answers(claim)
                if claim in unseen:
                    yield self._no_memory(claim, unseen[claim])
        except RerunFailed as error:
            yield verdict("runs where the frozen files cannot be read", str(error))
        # `check` fits with quick=True, which may take another path than the real fit.
        if (rules := division_finding(self.plugin, sorted(self.reruns.trespasses))).verdict == FAIL:
            yield rules

    def _needs_every_job(self, claim: Claim) -> bool:
        """If any answers differ, or if it costs little by the audit's own clock."""
        pairs = self.reruns.pairs(claim)
        seconds = len(claim.results) * mean(new.provenance.cpu_seconds for _, new in pairs)
        return seconds <= CHEAP_CPU_SECONDS or not all(starmap(comparing.is_repeated, pairs))

    def _same_answers(self, claim: Claim) -> Finding:
        """If any answers differ, the figures are compared instead."""
        exam, title = claim.exam, f"rerun of {claim.exam.dataset.label}"
        if all(starmap(comparing.is_repeated, pairs := self.reruns.pairs(claim))):
            rerun = f"{len(pairs)} of its {len(claim.results)} jobs"
            return Finding(PASS, title, f"{rerun} ran again, all with the same answers")
        old, new = (
            comparing.measures(marks, exam.questions, exam.track.has_decision_curve)
            for marks in (claim.marks, self.reruns.marks(exam, claim.results))
        )
        excess = {n: comparing.excess_over_rerun(old[n], new[n], exam.questions) for n in old}
        name = next((name for name in excess if excess[name].is_too_large), "accuracy")
        figures = (
            f"other answers; the claimed {name} is {100 * excess[name].found:+.1f} points from the "
            f"rerun's, and may be up to {100 * excess[name].allowed:+.1f}"
        )
        if excess[name].is_too_large:
            return Finding(FAIL, title, figures)
        for kind in ("accuracy", "direction"):
            changed = comparing.changes(old[kind], new[kind], exam.questions)
            if comparing.is_one_sided(changed):
                counts = f"gains on {sum(changed > 0)} questions and loses on {sum(changed < 0)}"
                cause = f"other answers; the claimed {kind} {counts}, which rounding does not do"
                return Finding(FAIL, title, cause)
        if excess[name].found >= comparing.NOTABLE:
            return Finding(
                NOTE, title, f"{figures}. A maintainer should run it again on this dataset."
            )
        return Finding(PASS, title, figures)

    def _no_memory(self, claim: Claim, unseen: Exam) -> Finding:
        exam = claim.exam
        # Each question was answered by one seed, and is NaN for the others.
        frozen = np.nanmax(self.reruns.marks(exam, claim.boldest).correct, axis=0)
        other = np.nanmax(self.reruns.marks(unseen, claim.boldest).correct, axis=0)
        if isinstance(unseen, Disguised):
            kind = "disguised tasks"
            excess = comparing.excess_over_disguised(frozen, other, exam.questions)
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


def _while_passing(*stages: Iterable[Finding]) -> Iterator[Finding]:
    """A stage starts only if none before it has failed."""
    for stage in stages:
        verdicts = set()
        for finding in stage:
            verdicts.add(finding.verdict)
            yield finding
        if FAIL in verdicts:
            return
