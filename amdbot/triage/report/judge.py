"""Evidence in, a report out."""

from amdbot.config import Profile, matches
from amdbot.model import Evidence, JobReport, Kind, Reason, Report
from amdbot.prose import code
from amdbot.triage.jobs import judge_jobs
from amdbot.triage.report.causes import one_failure_a_cause, since_base
from amdbot.triage.report.coverage import coverage_warnings, describe_coverage, find_coverage
from amdbot.triage.report.groups import group_jobs, is_failure
from amdbot.triage.report.merge_gate import merge_gates
from amdbot.triage.report.next_step import next_step
from amdbot.triage.report.since_commit import since_commit
from amdbot.triage.report.since_last import since_last
from amdbot.triage.report.standing import Standing
from amdbot.triage.report.summary import summarise
from amdbot.triage.table import ON_BASE, severity


def judge(evidence: Evidence, profile: Profile) -> Report:
    snapshot, advice = evidence.snapshot, evidence.advice
    jobs = [_with_tracker(job, evidence) for job in judge_jobs(evidence, profile)]
    is_local = snapshot.scope == "logs"
    jobs, fixed = since_base(jobs, evidence.base_logs)
    groups = group_jobs(jobs, profile)
    coverage = [] if is_local else find_coverage(evidence, profile)
    standing = Standing(jobs, groups, coverage, evidence, profile)
    progress = since_last(None if standing.outdated else evidence.previous, jobs, snapshot.sha, profile)
    gates = merge_gates(standing)
    return Report(
        verdict=standing.verdict,
        summary=summarise(standing, gates),
        next_step=next_step(standing),
        generated_at=snapshot.taken_at,
        repo=snapshot.repo,
        pr=snapshot.pr.number if snapshot.pr else None,
        title=snapshot.title,
        url=snapshot.page,
        sha=snapshot.sha,
        committed_at=snapshot.committed_at,
        example=snapshot.example,
        jobs=list(map(one_failure_a_cause, jobs))
        if is_local
        else sorted((job for job in jobs if job.state != "passed"), key=_urgency),
        groups=groups,
        tested=None if is_local else describe_coverage(coverage, evidence.source, profile),
        coverage=coverage,
        coverage_warnings=coverage_warnings(evidence, profile, standing.overlooked),
        since_last=progress.sentences + since_commit(snapshot, jobs),
        fixed=fixed,
        unsettled=progress.unsettled,
        portability=evidence.source.portability,
        smoke=[result for result in evidence.smoke if result.sha == snapshot.sha],
        experiments=standing.experiments,
        suggestions=_suggest_smoke_jobs(standing),
        unjudged=standing.unjudged,
        awaited=standing.awaited_checks,
        merge_gates=gates,
        failed_reads=standing.failed_reads,
        notes=[
            *evidence.failed_reads,
            *snapshot.notes,
            *evidence.source.notes,
            *evidence.history.notes,
            *(advice.notes if advice else []),
        ],
        usage=advice.usage if advice else None,
        bot=_mention(evidence),
    )


def _mention(evidence: Evidence) -> str | None:
    """A bot's reader asks for experiments by mentioning it."""
    command = evidence.trials.command if evidence.trials else ""
    return command.partition(" ")[0] if command.startswith("@") else None


def _urgency(job: JobReport) -> tuple[bool, bool, int, bool]:
    return not is_failure(job), bool(job.folded_under), severity(job.related), job.state == "skipped"


def _with_tracker(job: JobReport, evidence: Evidence) -> JobReport:
    """Links each failure that is known on the base branch to its workflow's tracker issue."""
    if (url := evidence.history.trackers.get(job.workflow)) is None:
        return job
    link = Reason(kind=Kind.TRACKED, text="The tracker issue lists what is broken there", url=url)
    failures = [
        f.model_copy(update={"reasons": [*f.reasons, link]})
        if any(r.kind in ON_BASE for r in f.reasons)
        else f
        for f in job.failures
    ]
    return job.model_copy(update={"failures": failures})


def _suggest_smoke_jobs(standing: Standing) -> list[str]:
    evidence, profile = standing.evidence, standing.profile
    paths = [
        edit.path for edit in evidence.source.edits if not edit.comment_only and edit.status != "removed"
    ]
    paths += [frame.path for row in standing.rows() if row.failure for frame in row.failure.frames]
    done = {result.name for result in evidence.smoke if result.sha == evidence.snapshot.sha}
    return [
        f"The smoke job {code(name)} checks kernels like {code(path)}."
        for name, patterns in profile.smoke.suggest.items()
        if name not in done and (path := next((path for path in paths if matches(path, patterns)), None))
    ]
