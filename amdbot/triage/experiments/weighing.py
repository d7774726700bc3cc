"""Sets a failure's runs with the change against those without it: what do they prove, and what is lacking?"""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby, takewhile
from typing import NamedTuple

from amdbot.model import Id, LogReading, Trait
from amdbot.prose import code, count
from amdbot.triage.case import Case
from amdbot.triage.experiments.results import LONG_AGO, ControlResult, control_results

CHANCE = 0.05
"""Runs are repeated until luck explains their results less often than this."""
MOST_FAILURES = 5
LONGEST_FLAKE = 2
"""More failures in a row on the base branch are a break."""
FRESH = timedelta(days=1)
"""For so long a pass stands for the environment, where the logs do not show it."""


def is_same_merge(case: Case, job_id: Id) -> bool:
    """Another attempt tested this one's code, unless its checkout followed the base branch."""
    ours, theirs = case.evidence.readings[case.job.id], case.evidence.history.readings.get(job_id)
    bases = [[c.merged_into for c in each.checkouts if c.merged_into][-1:] for each in (ours, theirs or ours)]
    return not all(bases) or bases[0] == bases[1]


class _Attempt(NamedTuple):
    started: datetime | None
    runner: str | None
    reading: LogReading


@dataclass(frozen=True)
class Weighing:
    case: Case

    @cached_property
    def results(self) -> list[ControlResult]:
        return control_results(self.case)

    @cached_property
    def failures(self) -> list[_Attempt]:
        """The attempts in which the same code failed in this way, this one included."""
        case, controls = self.case, self.case.controls
        starts = {job.id: job.started_at for job in case.run.earlier_jobs}
        return [_Attempt(case.job.started_at, case.job.runner, case.evidence.readings[case.job.id])] + [
            _Attempt(starts.get(c.result.job_id), c.result.runner, c.readings[0])
            for c in controls.same(controls.on_other_attempts)
            if is_same_merge(case, c.result.job_id)
        ]

    @cached_property
    def has_passed_with_change(self) -> bool:
        attempts = self.case.controls.on_other_attempts
        return any(not c.failed and is_same_merge(self.case, c.result.job_id) for c in attempts)

    @cached_property
    def latest(self) -> ControlResult | None:
        """The newest control with a result."""
        return next((r for r in self.results if r.shown in ("passed", "same", "different")), None)

    # Without the change it fails too.

    @cached_property
    def streak(self) -> list[ControlResult]:
        """The newest controls, as long as they failed in the same way."""
        decided = (r for r in self.results if r.shown in ("passed", "same", "different"))
        shown, newest = next(groupby(decided, lambda result: result.shown), ("", iter(())))
        return list(newest) if shown == "same" else []

    @cached_property
    def streak_needed(self) -> int:
        """A change can make a rare failure certain, and a control can then meet that failure by luck."""
        case, controls = self.case, self.case.controls
        is_linked = case.tightly_linked or (case.changes_any_code and not case.evidence.source.has_tree)
        if case.failure.specific and (not is_linked or case.failure.has(Trait.NEVER_FLAKY)):
            return 1
        return self._needed_at(self.base_flakes, len(controls.on_base)) if self.base_flakes else 2

    @cached_property
    def in_a_row(self) -> int:
        """The streak, with the older commits' failures that it continues."""
        controls = self.case.controls
        same = controls.same(controls.before)
        is_unbroken = not any(result.shown in ("passed", "different") for result in self.results)
        older = len(list(takewhile(same.__contains__, controls.before))) if is_unbroken else 0
        return len(self.streak) + older if self.streak else 0

    @property
    def may_be_luck(self) -> bool:
        return 0 < self.in_a_row < self.streak_needed

    @property
    def is_worth_confirming(self) -> bool:
        """Any flake has a streak at some time, so one that no experiment has continued must be longer."""
        is_asked = any(result.is_experiment for result in self.streak)
        return self.streak_needed > 1 and 0 < self.in_a_row < self.streak_needed + (not is_asked)

    @property
    def clears(self) -> bool:
        is_sure = not (self.may_be_luck or self.may_fail_only_alone)
        return bool(self.streak) and self.streak[0].is_experiment and is_sure

    @cached_property
    def may_fail_only_alone(self) -> bool:
        """The base's whole job passed. The test may need earlier ones, which the change may have removed."""
        controls, streak = self.case.controls, self.streak
        if not all(r.is_partial for r in streak) or controls.same(controls.on_base + controls.on_other_prs):
            return False
        passes = [r.reading for r in self.results if r.shown == "passed" and not r.is_partial]
        return any(
            not (alone.reading and whole and self._difference(alone.reading, whole))
            for alone in streak[:1]
            for whole in passes
        )

    # Without the change it passes.

    @cached_property
    def failures_needed(self) -> int:
        """Two, unless the test is known to fail without the change."""
        controls = self.case.controls
        by_luck = sum(r.shown == "same" for r in self.results if r.dispatched)
        flakes = self.base_flakes + by_luck + len(controls.same(controls.on_other_branches))
        if flakes:
            return self._needed_at(
                flakes, len(controls.elsewhere) + sum(bool(r.dispatched) for r in self.results)
            )
        return 3 if any(control.failed for control in controls.elsewhere) else 2

    @property
    def blames(self) -> bool:
        is_passed = self.latest is not None and self.latest.shown == "passed"
        return is_passed and not (self.has_passed_with_change or self.control_flaw or self.repeat_flaw)

    @cached_property
    def control_flaw(self) -> str | None:
        """Prose: why the control's pass may not hold for the time and the tests of the failures."""
        case, control = self.case, self.latest
        if control is None or control.shown != "passed":
            return None
        if control.is_partial and self.needs_whole_job:
            return "it ran the test alone, and on the base branch the test has failed among others"
        if control.started >= self._first:
            # The change's own pins explain any difference.
            return self._drift if self._is_between_failures and not case.job_facts.inputs else None
        return self._drift or self._why_too_old(control)

    def _why_too_old(self, control: ControlResult) -> str | None:
        case, controls = self.case, self.case.controls
        if any(c.result.at and c.result.at > control.started for c in controls.same(controls.elsewhere)):
            return "it has failed so without the change since"
        if case.failure.has(Trait.MACHINE):
            return "that was before this run, and an outage may have begun since"
        if case.profile.experiments.dispatch_for(case.run.workflow, case.job.name):
            if self._is_unlinked:
                return "that was before this run, and nothing links the failure to the change"
            if len(self.failures) > 1 and control.runner and self._runners == {control.runner}:
                return "that was before this run, and its one known runner may have gone bad since"
        is_shown = control.reading and (control.reading.packages or control.reading.image)
        if self._first - control.started > FRESH and control.started != LONG_AGO and not is_shown:
            return "that was over a day before this run"
        return None

    @property
    def wants_another_pass(self) -> bool:
        """The control's pass has a flaw that a new control would not have."""
        control = self.latest
        is_cut = bool(control and control.is_partial and self.needs_whole_job)
        return bool(control and self.control_flaw and (control.started < self._first or is_cut))

    @cached_property
    def repeat_flaw(self) -> str | None:
        """Prose: why the failures so far may be luck, a sick runner or an outage that has ended."""
        control, times = self.latest, len(self.failures)
        if times < self.failures_needed:
            if self.failures_needed == 2:
                return "it has failed only once with the change"
            return f"it fails without the change at times, so {count(times, 'failure')} may be luck"
        if runner := self._lone_runner:
            return f"all {times} failures were on the runner {code(runner)}"
        if control and control.started >= self._first and not self._is_between_failures:
            if self._drift and not self.case.job_facts.inputs:
                return self._drift
            if self.case.failure.has(Trait.MACHINE):
                return "the outage may have ended before that"
        return None

    @cached_property
    def needs_whole_job(self) -> bool:
        """A test may fail only after others."""
        controls = self.case.controls
        return bool(controls.same(controls.on_base))

    @cached_property
    def base_flakes(self) -> int:
        """The base branch's failures of this kind that came between two passes."""
        controls = self.case.controls
        same = controls.same(controls.on_base)
        spells = groupby(c.failed for c in controls.on_base if c in same or not c.failed)
        lengths = [len(list(spell)) if failed else 0 for failed, spell in spells]
        # Of spells at either end of the record it is not known how long they are.
        ends_in_a_pass = self.latest is not None and self.latest.shown == "passed"
        return sum(length for length in lengths[0 if ends_in_a_pass else 1 : -1] if length <= LONGEST_FLAKE)

    def _needed_at(self, flakes: int, runs: int) -> int:
        """The first failure is why we look, so only those after it count against luck."""
        rate = min((flakes + 1) / (runs + 2), 0.9)
        return max(3, 1 + math.ceil(math.log(CHANCE) / math.log(rate)))

    @property
    def _is_unlinked(self) -> bool:
        case, facts = self.case, self.case.facts
        paths = [
            *facts.test_files,
            *(route.path for route in facts.routes),
            *(hit.path for hit in facts.frames),
        ]
        is_in_reach = case.tightly_linked or case.job_facts.inputs or any(map(case.changes_code, paths))
        return case.evidence.source.has_tree and (facts.isolated or not is_in_reach)

    @cached_property
    def _starts(self) -> list[datetime]:
        return [at for each in self.failures if (at := each.started or self.case.run.created_at)]

    @property
    def _first(self) -> datetime:
        return min(self._starts, default=LONG_AGO)

    @property
    def _is_between_failures(self) -> bool:
        return self.latest is not None and self._first <= self.latest.started <= max(
            self._starts, default=LONG_AGO
        )

    @cached_property
    def _runners(self) -> set[str | None]:
        """All that are known to run this job."""
        others = {c.result.runner for c in self.case.controls.elsewhere}
        others |= {result.runner for result in self.results if result.shown == "passed"}
        return (others - {None}) | {each.runner for each in self.failures}

    @cached_property
    def _lone_runner(self) -> str | None:
        """The one runner that had all the failures, if there are others and it has not passed since."""
        runner, *more = {each.runner for each in self.failures}
        is_well = any(
            (r.shown, r.runner) == ("passed", runner) and r.started >= self._first for r in self.results
        )
        return None if more or is_well or len(self._runners) == 1 else runner

    @cached_property
    def _drift(self) -> str | None:
        """Prose: how the control's environment differs, unless some failure had the same."""
        theirs = self.latest.reading if self.latest else None
        found = [self._difference(each.reading, theirs) for each in self.failures] if theirs else [None]
        return found[0] if all(found) else None

    def _difference(self, ours: LogReading, theirs: LogReading) -> str | None:
        shared = (ours.packages.keys() & theirs.packages.keys()) - {*self.case.evidence.source.own_packages}
        pairs = [("the image", ours.image, theirs.image)]
        pairs += [(code(name), ours.packages[name], theirs.packages[name]) for name in sorted(shared)]
        moved = (
            f"{what} was {code(old)} there, and {code(new)} here"
            for what, new, old in pairs
            if old and new and old != new
        )
        return next(moved, None)
