"""Picks the cheapest experiment that could change each open row, and lists those that have been run."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from amdbot.config import Profile
from amdbot.model import RED_STATES, Evidence, Experiment, JobReport, JudgedFailure, Kind, Run, TestId, Trait
from amdbot.model.trials import Trials
from amdbot.triage.case import Case
from amdbot.triage.experiments.orders import MOST_DISPATCHES, selections
from amdbot.triage.experiments.records import control_record, minutes, repeat_records
from amdbot.triage.experiments.weighing import MOST_FAILURES, Weighing
from amdbot.triage.table import CIRCUMSTANTIAL, ON_BASE

MOST_LOST = 2
"""After so many controls with no result, the next is unlikely to have one."""
_NO_RUN_SETTLES = {Kind.DISPUTED, Kind.PASSED_ON_RETRY}
_BASE_SUSPECTED = {
    Kind.STALE_BASE_FAILURE, Kind.VAGUE_BASE_FAILURE, Kind.BASE_MOVED, Kind.DEPENDENCY_CHANGED,
    Kind.IMAGE_CHANGED, Kind.ONE_OTHER_PR, Kind.INCONCLUSIVE,
}  # fmt: skip
_LIKELIER = 3
"""The experiment that fits the evidence is taken to decide a row this many times as often as the other."""


def plan_experiments(
    jobs: list[JobReport], evidence: Evidence, profile: Profile, *, may_start: bool
) -> list[Experiment]:
    """Those that have been started, and then those to come. `jobs` are the judged jobs of the snapshot."""
    snapshot, trials = evidence.snapshot, evidence.trials
    if trials is None:
        return []
    runs = {run.id: run for run in snapshot.runs}
    begun, wanted = list(trials.passed_since), []
    blamed = {
        f.fingerprint for job in jobs for f in job.failures if f.related == "likely" and not _is_guess(f)
    }
    for report in jobs:
        job, run = snapshot.jobs[report.id], runs[report.run_id]
        if report.folded_under or job.no_log or job.state in ("passed", "skipped"):
            continue
        begun += repeat_records(job, run)
        judged = sorted(report.failures, key=lambda failure: failure.related != "possibly")
        weighed = [(Weighing(Case(failure, job, run, evidence, profile)), failure) for failure in judged]
        if weighed and trials.dispatched.get(job.id):
            begun += [
                control_record(weighed[0][0].case, r) for r in weighed[0][0].results[::-1] if r.dispatched
            ]
        if may_start and not any(failure.fingerprint in blamed for failure in judged):
            plans = ((f.fingerprint, _next_for(weighing, f, trials)) for weighing, f in weighed)
            wanted += [pair for pair in plans if pair[1]][:1]
    return [*begun, *_in_turn(_within_budget(_one_for_each_row(wanted), trials, profile), jobs)]


def _is_guess(failure: JudgedFailure) -> bool:
    """It is blamed on circumstances, which a flake in the changed code would give too."""
    kinds = [reason.kind for reason in failure.reasons]
    return (
        kinds[0] in CIRCUMSTANTIAL
        and Kind.ONLY_WITH_CHANGE not in kinds
        and not failure.has(Trait.NEVER_FLAKY)
    )


def _next_for(weighing: Weighing, failure: JudgedFailure, trials: Trials) -> list[Experiment]:
    """The one to start or to wait for, beside any that is needed and blocked."""
    kinds = {reason.kind for reason in failure.reasons}
    if failure.related == "unknown" or (failure.related == "likely" and not _is_guess(failure)):
        return []
    if kinds & _NO_RUN_SETTLES or any(result.shown == "going" for result in weighing.results):
        return []
    if failure.related == "unlikely":
        is_thin = Kind.BASE_FAILURE in kinds and weighing.case.tightly_linked and weighing.is_worth_confirming
        return [_control(weighing, trials, whole=weighing.needs_whole_job)] if is_thin else []
    latest = weighing.latest
    if kinds & {*ON_BASE, Kind.UNEXPLAINED}:
        # Only the whole job's log can explain the lines outside the failing tests.
        if Kind.UNEXPLAINED in kinds and latest and latest.is_partial:
            return [_control(weighing, trials, whole=True)]
        if Kind.CONTROL_PASSED not in kinds:
            return []
    control = repeat = None
    if weighing.may_fail_only_alone or _lacks_a_control(weighing):
        control = _control(weighing, trials, whole=weighing.may_fail_only_alone or weighing.needs_whole_job)
    if _lacks_a_repeat(weighing, control):
        repeat = _unless_refused(_repeat(weighing), trials)
    wanted = [each for each in (control, repeat) if each]
    if going := [each for each in wanted if each.state == "running"]:
        return going
    by_luck = not failure.has(Trait.REPEATABLE | Trait.NEVER_FLAKY) or Kind.EARLIER_ON_BASE in kinds
    fits = "repeat" if by_luck and not kinds & _BASE_SUSPECTED else "control"
    possible = [each for each in wanted if each.state != "blocked"]
    possible.sort(key=lambda each: each.runner_minutes / (_LIKELIER if each.kind == fits else 1))
    return possible[:1] + [each for each in wanted if each.state == "blocked"]


def _unless_refused(experiment: Experiment, trials: Trials) -> Experiment:
    same = (experiment.kind, experiment.workflow, experiment.job)
    return next((each for each in trials.refused if (each.kind, each.workflow, each.job) == same), experiment)


def _lacks_a_control(weighing: Weighing) -> bool:
    latest = weighing.latest
    if latest is None:
        return True
    if latest.shown == "same":
        return weighing.may_be_luck and weighing.streak_needed <= MOST_FAILURES
    return weighing.wants_another_pass


def _lacks_a_repeat(weighing: Weighing, control: Experiment | None) -> bool:
    latest, failure = weighing.latest, weighing.case.failure
    if latest and latest.shown == "passed" and not weighing.control_flaw:
        return bool(weighing.repeat_flaw) and (
            weighing.failures_needed <= MOST_FAILURES or len(weighing.failures) == 1
        )
    # With no pass to set against it, a repeat decides only by passing.
    if latest and latest.shown != "passed" and control and control.state != "blocked":
        return False
    is_hidden = latest is not None and latest.shown == "different" and failure.has(Trait.REPEATABLE)
    return len(weighing.failures) == 1 and not (is_hidden or failure.has(Trait.NEVER_FLAKY))


def _repeat(weighing: Weighing) -> Experiment:
    job, run = weighing.case.job, weighing.case.run
    tries = 1 + sum(other.name == job.name and other.state in RED_STATES for other in run.earlier_jobs)
    experiment = _rerun_of(weighing.case, run, kind="repeat", runner_minutes=minutes(job))
    if run.event == "merge_group":
        return _blocked(experiment, "A run of the merge queue cannot be repeated")
    return _blocked(experiment, f"It has been run {tries} times") if tries >= MOST_FAILURES else experiment


def _control(weighing: Weighing, trials: Trials, *, whole: bool) -> Experiment:
    return _unless_refused(_best_control(weighing, trials, whole=whole), trials)


def _best_control(weighing: Weighing, trials: Trials, *, whole: bool) -> Experiment:
    """A run that is going, else a dispatch, else a rerun of the base commit's own job."""
    case = weighing.case
    job, sha, base = case.job, case.controls.base_commit, trials.base_jobs.get(case.job.id)
    about: dict[str, Any] = {"kind": "control", "runner_minutes": minutes(job)}
    bare = Experiment(job=job.name, workflow=case.run.workflow, commit=sha or "", state="due", **about)
    if sha is None:
        return _blocked(bare, "The base commit that CI merged into is not known")
    if base and base.attempts[-1].state == "pending":
        where = {"run_id": base.run.id, "attempt": base.run.attempt, "url": base.attempts[-1].url}
        return bare.model_copy(update={"state": "running"} | where)
    if dispatch := case.profile.experiments.dispatch_for(case.run.workflow, job.name):
        choices = selections(case.evidence.readings[job.id], dispatch)
        if choices := [tests for tests in choices if not (whole and tests)] or choices:
            return _dispatched(weighing, bare, choices[0], whole=whole)
    lacking = "The profile names no workflow that can run it at the base commit"
    if base is None or base.attempts[-1].state == "skipped":
        return _blocked(bare, f"{lacking}, which has no run of this job")
    rerun = _rerun_of(case, base.run, **about)
    if base.hazard or len(base.attempts) >= MOST_FAILURES:
        why = base.hazard or f"it has been run {len(base.attempts)} times"
        return _blocked(rerun, f"{lacking}, whose own job is not rerun: {why}")
    return rerun


def _dispatched(weighing: Weighing, bare: Experiment, tests: list[TestId], *, whole: bool) -> Experiment:
    case = weighing.case
    alike = [
        (r, r.dispatched.number) for r in weighing.results if r.dispatched and r.dispatched.tests == tests
    ]
    number = 1 + max((number for _, number in alike), default=0)
    cost = minutes(case.job, case.evidence.readings[case.job.id], tests)
    experiment = bare.model_copy(update={"tests": tests, "dispatch": number, "runner_minutes": cost})
    spoilt = [result for result, _ in alike if result.why]
    if whole and tests and any(result.shown != "lost" for result, _ in alike):
        return _blocked(
            experiment, "It needs the whole job, and the profile's workflow runs only single tests"
        )
    if spoilt and spoilt[0] is alike[0][0] and (spoilt[0].shown != "lost" or len(spoilt) >= MOST_LOST):
        return _blocked(experiment, f"Another would fare like the last: {spoilt[0].why}")
    if number > MOST_DISPATCHES:
        return _blocked(experiment, f"It has been run {MOST_DISPATCHES} times at this commit")
    return experiment


def _rerun_of(case: Case, run: Run, **about: Any) -> Experiment:
    experiment = Experiment(
        job=case.job.name,
        workflow=case.run.workflow,
        commit=run.sha,
        state="due" if run.status == "completed" else "waiting",
        run_id=run.id,
        attempt=run.attempt + 1,
        **about,
    )
    if run.rerunnable_until and case.evidence.snapshot.taken_at > run.rerunnable_until:
        return _blocked(experiment, "Its run is too old to be rerun")
    return experiment


def _one_for_each_row(wanted: list[tuple[str, list[Experiment]]]) -> list[Experiment]:
    """Of the jobs that fail of one cause, the cheapest goes first: its result may settle the PR."""

    def cost(plan: list[Experiment]) -> tuple[bool, bool, float]:
        return plan[0].state == "blocked", plan[0].state != "running", plan[0].runner_minutes

    rows: dict[str, list[Experiment]] = {}
    for cause, plan in wanted:
        rows[cause] = min(rows.get(cause, plan), plan, key=cost)
    return [experiment for plan in rows.values() for experiment in plan]


def _in_turn(experiments: list[Experiment], jobs: list[JobReport]) -> Iterator[Experiment]:
    """One request reruns a single job of a run, or all of its red ones. Any other choice goes one by one."""
    due = Counter(each.run_id for each in experiments if each.state == "due" and each.kind == "repeat")
    red = Counter(job.run_id for job in jobs if job.state in RED_STATES and not job.rollup)
    taken = set()
    for each in experiments:
        if each.state == "due" and each.run_id is not None and not 0 < red[each.run_id] == due[each.run_id]:
            yield each.model_copy(update={"state": "waiting"}) if each.run_id in taken else each
            taken.add(each.run_id)
        else:
            yield each


def _within_budget(experiments: list[Experiment], trials: Trials, profile: Profile) -> list[Experiment]:
    (of_commit, of_day), kept = trials.spent, []
    for each in experiments:
        if each.state in ("due", "waiting"):
            of_commit, of_day = of_commit + 1, of_day + 1
            why = profile.experiments.why_over(of_commit, of_day)
            kept.append(_blocked(each, why) if why else each)
        else:
            kept.append(each)
    return kept


def _blocked(experiment: Experiment, why: str) -> Experiment:
    return experiment.model_copy(update={"state": "blocked", "text": why})
