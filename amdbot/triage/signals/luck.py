"""Signals that a failure is luck: its results on other PRs, attempts and runners, and its figure's spread."""

from itertools import pairwise
from statistics import median

from amdbot.model import Job, Kind, Reason, Trait
from amdbot.prose import code
from amdbot.triage.case import Case, cite, name_of_base, stopped_step
from amdbot.triage.controls import Control
from amdbot.triage.experiments.weighing import is_same_merge
from amdbot.triage.signals.environment import stopped_in_setup

FEWEST_FIGURES = 5
DEVIATIONS = 3
_MEDIAN_STEP = 0.954
"""The median distance between two draws of a normal distribution, in standard deviations."""


def fails_on_other_prs(case: Case) -> Reason | None:
    controls = case.controls
    same = [c for c in controls.same(controls.on_other_prs) if not _had_a_broken_base(case, c)]
    if not same:
        return None
    authors = {c.result.author.lower() for c in same}
    branches = {(c.result.head_repo, c.result.branch) for c in same}
    if min(len(authors), len(branches)) < 2 or not case.failure.specific:
        return cite(Kind.ONE_OTHER_PR, "It failed the same way on another author's PR", same[0], "away")
    text = f"It fails the same way on PRs of {len(authors)} other authors, which change other files"
    if _may_be_a_common_slip(case, same):
        return cite(Kind.ONE_OTHER_PR, f"{text}, but each may have made the same slip", same[0], "away")
    return cite(Kind.OTHER_PRS, text, same[0], "away")


def _had_a_broken_base(case: Case, other: Control) -> bool:
    """It may have had the failure from the base branch, which has been mended since."""
    controls = case.controls
    latest = controls.up_to_base_commit[:1]
    mended = latest[0].result.at if latest and not latest[0].failed else None
    return bool(controls.same(controls.on_base) and mended and other.result.at and other.result.at < mended)


def _may_be_a_common_slip(case: Case, same: list[Control]) -> bool:
    """Forgetting to format or to regenerate gives every author the same message."""
    if not case.failure.has(Trait.REPEATABLE | Trait.NEVER_FLAKY) or case.facts.isolated:
        return False
    passed = {c.result.sha for c in case.controls.on_other_branches if not c.failed}
    return not any(c.result.sha in passed for c in same)


def passed_on_another_attempt(case: Case) -> Reason | None:
    if not case.whole_change_known:
        return None
    for job in case.run.earlier_jobs:
        if job.name == case.job.name and job.state == "passed" and _did_the_same_work(case, job):
            text = f"The same commit passed this job on attempt {job.attempt}"
            return Reason(
                kind=Kind.PASSED_ON_RETRY, text=text, points="away", url=job.url, at=job.completed_at
            )
    for control in case.controls.on_other_attempts:
        if control.result.test and not control.failed and is_same_merge(case, control.result.job_id):
            text = f"The same commit passed this test on attempt {control.result.attempt}"
            return cite(Kind.PASSED_ON_RETRY, text, control, "away")
    return None


def may_have_made_it_flaky(case: Case) -> Reason | None:
    """A passing attempt clears only a change that is shown to be no more than loosely linked."""
    if case.evidence.source.has_tree or stopped_in_setup(case) or not case.changes_any_code:
        return None
    text = f"Without the git tree, it is not known whether the failure runs what {case.changer} changes"
    return Reason(kind=Kind.LINK_UNKNOWN, text=text) if passed_on_another_attempt(case) else None


def _did_the_same_work(case: Case, other: Job) -> bool:
    """A job is green too when a missing label made it skip its tests."""
    step = stopped_step(case.job)
    return is_same_merge(case, other.id) and not any(
        step and s.name == step.name and s.conclusion != "success" for s in other.steps
    )


def failed_before(case: Case) -> Reason | None:
    for control in case.controls.with_the_change:
        result, is_attempt = control.result, control.result.run_id == case.run.id
        if result.fingerprint == case.failure.fingerprint and not (
            is_attempt and result.attempt == case.job.attempt
        ):
            when = (
                f"attempt {result.attempt}"
                if is_attempt
                else f"another run of {case.changer}, at {code(result.sha[:7])},"
            )
            return cite(Kind.FAILED_AGAIN, f"It failed on {when} too", control, "neither")
    return None


def fails_often(case: Case) -> Reason | None:
    """A test that fails now and then, in whatever way, says little by failing once more."""
    controls = case.controls
    others = controls.elsewhere
    # A base that is broken now explains its own failures, and those of the PRs on it.
    passes = [c.result.at for c in controls.on_base if not c.failed and c.result.at]
    failed = [c for c in others if c.failed and not (passes and c.result.at and c.result.at > passes[0])]
    if not (passes and case.failure.tests) or len(failed) < max(2, len(others) / 10):
        return None
    text = f"This test failed in {len(failed)} of its last {len(others)} runs elsewhere"
    return cite(Kind.UNSTABLE_TEST, text, failed[0], "away")


def fails_on_one_runner(case: Case) -> Reason | None:
    others = case.controls.elsewhere
    failed = [c for c in others if c.result.fingerprint == case.failure.fingerprint]
    passed = [c for c in others if not c.failed and c.result.runner not in (None, case.job.runner)]
    if len(failed) < 2 or len(passed) < 2 or {c.result.runner for c in failed} != {case.job.runner}:
        return None
    text = (
        f"It fails only on the runner {code(case.job.runner)}: {len(failed)} times without this change, "
        f"against {len(passed)} passes on others"
    )
    return cite(Kind.ONE_RUNNER, text, failed[0], "away")


def within_spread(case: Case) -> Reason | None:
    """The base branch's own figures scatter as far as this one."""
    threshold, earlier = case.failure.threshold, case.controls.up_to_base_commit
    if threshold is None or not case.failure.has(Trait.MEASURED) or len(case.failure.tests) != 1:
        return None
    own = case.evidence.readings[case.job.id].measurements
    figures = {(m.test, m.name) for m in own if m.value == threshold.value and m.test in case.failure.tests}
    values = [
        m.value for c in earlier for r in c.readings for m in r.measurements if (m.test, m.name) in figures
    ]
    if len(values) < FEWEST_FIGURES:
        return None
    # From one run to the next, so that neither a collapse nor a real gain on the base widens the spread.
    deviation = median(abs(a - b) for a, b in pairwise(values)) / _MEDIAN_STEP
    if abs(threshold.value - median(values[:3])) > DEVIATIONS * deviation:
        return None
    text = (
        f"{threshold.value:g} is within the spread on {name_of_base(earlier[0])}, "
        f"whose last {len(values)} runs gave {min(values):g} to {max(values):g}"
    )
    return cite(Kind.WITHIN_SPREAD, text, earlier[0], "away")


SIGNALS = [
    fails_on_other_prs,
    passed_on_another_attempt,
    may_have_made_it_flaky,
    within_spread,
    fails_often,
    fails_on_one_runner,
    failed_before,
]
