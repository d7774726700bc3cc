"""Adds to a PR's evidence the experiments that have been run for it. Like `gather`, it only reads."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from amdbot.config import Settings, matches
from amdbot.config.experiments import Dispatch
from amdbot.errors import AmdbotError
from amdbot.model import BRANCH_EVENTS, Evidence, Experiment, Id, Job, LogReading, Run, TestId
from amdbot.model.trials import BaseJob, DispatchedControl, Trials
from amdbot.pipeline.gather import gather
from amdbot.pipeline.readings import JobReader
from amdbot.pipeline.recorded_past import RecordedPast
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import Sources
from amdbot.pipeline.starting import Budget
from amdbot.prose import code
from amdbot.providers import Providers, Refused, Temporary
from amdbot.providers.errors import tolerating
from amdbot.providers.starting import JobOrder, JobStarter
from amdbot.triage import is_red, plan
from amdbot.triage.experiments.orders import MOST_DISPATCHES, selections
from amdbot.triage.experiments.records import before_passing, passed_records
from amdbot.triage.jobs import judge_jobs

Red = list[tuple[Run, Job]]


def with_trials(triage: Triage, sources: Sources, providers: Providers, settings: Settings) -> Triage:
    evidence, profile = triage.evidence, triage.profile
    snapshot = evidence.snapshot
    if snapshot.pr is None:
        return triage
    red = list({job.id: (run, job) for run, job, _ in plan.open_failures(evidence)}.values())
    reader = JobReader(sources.logs, profile)
    reader.readings |= triage.readings
    base_jobs = _base_jobs(red, triage)
    found = tolerating(lambda: _dispatched(red, triage, sources, providers, reader))
    trials = Trials(
        dispatched={} if isinstance(found, Exception) else found,
        base_jobs=base_jobs,
        passed_since=_passed_since(triage, sources, providers, settings),
        spent=Budget(settings, providers.forge.repo, profile.experiments, snapshot.sha or "").spent(),
        command=f"amdbot settle {snapshot.pr.url}",
    )
    # Only its log shows whether a passing control had the image and packages of a repeated job.
    logs = {job.id: evidence.readings[job.id] for _, job in red if job.id in base_jobs and job.attempt > 1}
    shown = [job_id for job_id, reading in logs.items() if reading.image or reading.packages]
    passes = [each for job_id in shown for each in base_jobs[job_id].attempts if each.state == "passed"]
    evidence = _with_logs(evidence, reader, passes + _passing_attempts(red))
    problems = [log.problem for log in reader.missing.values() if log.retryable]
    problems += [code(found)] * isinstance(found, Temporary)
    if problems:
        evidence = _with_history(
            evidence, "failed_reads", f"A repeat or control could not be read: {problems[0]}"
        )
    if isinstance(found, Refused):
        evidence = _with_history(evidence, "notes", f"Controls could not be looked up: {code(found)}")
    return _with_hazards(replace(triage, evidence=evidence.model_copy(update={"trials": trials})))


def with_command(triage: Triage, command: str) -> Triage:
    """For a report whose reader asks for experiments in this way."""
    return _with(triage, command=command)


def with_refusals(triage: Triage, refused: list[Experiment]) -> Triage:
    """So that others are planned in place of those that could not be started."""
    return _with(triage, refused=refused) if refused else triage


def _with(triage: Triage, **fields: object) -> Triage:
    trials = triage.evidence.trials and triage.evidence.trials.model_copy(update=fields)
    return replace(triage, evidence=triage.evidence.model_copy(update={"trials": trials}))


def _with_history(evidence: Evidence, field: str, sentence: str) -> Evidence:
    history = evidence.history.model_copy(update={field: [*getattr(evidence.history, field), sentence]})
    return evidence.model_copy(update={"history": history})


def _passing_attempts(red: Red) -> list[Job]:
    """Only their logs show whether they tested the same merge."""
    return [
        each
        for run, job in red
        for each in run.earlier_jobs
        if (each.name, each.state) == (job.name, "passed")
    ]


def _with_logs(evidence: Evidence, reader: JobReader, passing: list[Job]) -> Evidence:
    read = reader.read([job for job in passing if job.id not in evidence.history.readings])
    known = {
        job_id: each.model_copy(update={"tests": []}) for job_id, each in read.items() if not each.problem
    }
    history = evidence.history.model_copy(update={"readings": evidence.history.readings | known})
    return evidence.model_copy(update={"history": history})


def _base_jobs(red: Red, triage: Triage) -> dict[Id, BaseJob]:
    found = {}
    for own, job in red:
        sha = triage.evidence.history.base_commits.get(job.id)
        runs = [run for run in triage.base_runs if run.sha == sha and run.event in BRANCH_EVENTS]
        for run in sorted(runs, key=lambda run: run.workflow_id != own.workflow_id):
            if latest := [other for other in run.jobs if other.name == job.name][:1]:
                attempts = [other for other in run.earlier_jobs if other.name == job.name] + latest
                found[job.id] = BaseJob(run=_bare(run), attempts=attempts)
                break
    return found


def _bare(run: Run) -> Run:
    return run.model_copy(update={"jobs": [], "earlier_jobs": []})


def _dispatched(
    red: Red, triage: Triage, sources: Sources, providers: Providers, reader: JobReader
) -> dict[Id, list[DispatchedControl]]:
    evidence, ci = triage.evidence, providers.ci
    if not isinstance(ci, JobStarter):
        return {}
    found: list[tuple[Job, JobOrder, Run]] = []
    wrappers: dict[Id, list[str]] = {}
    for dispatch in triage.profile.experiments.dispatch:
        orders = [(job, order) for run, job in red for order in _orders(run, job, triage, dispatch)]
        runs = ci.find_jobs([order for _, order in orders], dispatch) if orders else {}
        found += [(job, order, runs[order]) for job, order in orders if order in runs]
        wrappers |= {job.id: dispatch.wrapper_lines for job, _ in orders}
    ended = {run.id: run for _, _, run in found if run.status == "completed"}
    listed = {run.id: run for run in ci.with_jobs(list(ended.values()), is_red)}
    stand_ins = {run.id: _stand_in(job, listed[run.id]) for job, _, run in found if run.id in listed}
    reader.read(jobs := [job for job in stand_ins.values() if job])
    # Where a passing log changed our cause, the controls must be read in the same way.
    recast = {
        job.name
        for _, job in red
        if evidence.readings[job.id].signatures != triage.readings[job.id].signatures
    }
    if again := [job for job in jobs if job.name in recast]:
        reader.read_beside(again, sources.past.passing_jobs(evidence, triage.base_runs))
    controls: dict[Id, list[DispatchedControl]] = {}
    for job, order, run in found:
        theirs = stand_ins.get(run.id)
        reading = reader.best.get(theirs.id) if theirs else None
        reading = reading and _comparable(reading, evidence.readings[job.id], wrappers[job.id])
        tests = list(map(TestId, order.tests))
        control = DispatchedControl(run=run, number=order.number, tests=tests, job=theirs, reading=reading)
        controls.setdefault(job.id, []).append(control)
    return controls


def _orders(run: Run, job: Job, triage: Triage, dispatch: Dispatch) -> list[JobOrder]:
    """All that a control of this job may have been started by, for this PR or another."""
    sha = triage.evidence.history.base_commits.get(job.id)
    if sha is None or triage.profile.experiments.dispatch_for(run.workflow, job.name) is not dispatch:
        return []
    return [
        JobOrder(sha, run.workflow, job.name, tuple(tests), number)
        for tests in selections(triage.evidence.readings[job.id], dispatch)
        for number in range(1, MOST_DISPATCHES + 1)
    ]


def _stand_in(job: Job, run: Run) -> Job | None:
    """The dispatched run's job of that name, else its only one that ran. It is given our job's name."""
    ran = [other for other in run.jobs if other.state != "skipped"]
    fitting = [other for other in ran if job.name in (other.name, other.name.partition(" / ")[2])] or ran
    return fitting[0].model_copy(update={"name": job.name}) if len(fitting) == 1 else None


def _comparable(reading: LogReading, ours: LogReading, wrapper_lines: list[str]) -> LogReading:
    """With the lines that our job's script would have added, and without the tests that do not matter."""
    failing = [test for failure in ours.failures for test in failure.tests]
    names = {name for test in failing for name in (test.file, ".".join(test.names))}
    tests = [result for result in reading.tests if result.test.file in names] or reading.tests[:1]
    added = [line for line in ours.error_lines or [] if matches(line.text, wrapper_lines)]
    lines = reading.error_lines and reading.error_lines + added
    return reading.model_copy(update={"tests": tests, "error_lines": lines})


def _passed_since(
    triage: Triage, sources: Sources, providers: Providers, settings: Settings
) -> list[Experiment]:
    """A job that is green now has no row, so its last failure is judged apart."""
    snapshot, profile = before_passing(triage.evidence.snapshot), triage.profile
    if not snapshot.runs:
        return []
    with ThreadPoolExecutor(1) as background:
        past = RecordedPast(providers, settings, profile, snapshot, background)
        evidence = gather(replace(sources, snapshot=snapshot, past=past)).evidence
    records = passed_records(judge_jobs(evidence, profile), evidence, profile)
    if names := {each.job for each in records if each.suspicious}:
        red = [(run, job) for run in snapshot.runs for job in run.jobs if job.name in names]
        evidence = _with_logs(evidence, JobReader(sources.logs, profile), _passing_attempts(red))
        return passed_records(judge_jobs(evidence, profile), evidence, profile)
    return records


def _with_hazards(triage: Triage) -> Triage:
    """Reads the workflows of the base jobs that could be rerun as controls."""
    trials = triage.evidence.trials
    if not (trials and trials.base_jobs and any(map(_awaits_a_check, triage.report.experiments))):
        return triage
    checked = {
        job_id: base.model_copy(update={"hazard": _hazard(base, triage)})
        for job_id, base in trials.base_jobs.items()
    }
    return _with(triage, base_jobs=checked)


def _awaits_a_check(experiment: Experiment) -> bool:
    is_rerun = experiment.dispatch is None and experiment.run_id is not None
    return experiment.kind == "control" and is_rerun and experiment.state == "blocked"


def _hazard(base: BaseJob, triage: Triage) -> str:
    from amdbot.source.inputs.rerun_hazards import rerun_hazard

    if base.run.branch != triage.evidence.snapshot.default_branch:
        return "it is not of the default branch"
    if (repository := triage.revisions.repository) is None:
        return "its workflow could not be read"
    shas = [base.run.sha, triage.base_runs[0].sha]
    try:
        with repository:
            repository.fetch(shas)
            return rerun_hazard(
                repository.tree(shas[0]), repository.tree(shas[1]), base.run, base.attempts[-1].name
            )
    except AmdbotError as error:
        return f"its workflow could not be read: {code(error)}"
