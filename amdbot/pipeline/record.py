"""Records runs and reports in history."""

from collections.abc import Callable

from amdbot.config import Profile, Settings
from amdbot.history import History, history_file
from amdbot.history.pulls import save_pull
from amdbot.model import RED_STATES, Id, Job, Run
from amdbot.pipeline.readings import JobReader
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import DownloadedLogs, log_cache
from amdbot.pipeline.stamps import blame_of, is_greener
from amdbot.providers import MissingLog, Providers
from amdbot.source import prune_cache
from amdbot.triage import is_red


def open_history(settings: Settings, repo: str) -> History:
    return History(history_file(settings, repo))


def record(triage: Triage, settings: Settings, repo: str) -> None:
    """Stores the runs that a triage read and its report, and prunes what has grown old."""
    snapshot, profile = triage.evidence.snapshot, triage.profile
    with open_history(settings, repo) as history:
        history.describe(repo, snapshot.default_branch, profile)
        for run in [*triage.base_runs, *snapshot.runs]:
            history.record(run, triage.readings, profile.platform)
        if snapshot.pr and not snapshot.is_superseded:
            last = history.last_report(snapshot.pr.number) if triage.flaws else None
            if not (last and is_greener(blame_of(triage.report), blame_of(last))):
                history.save_report(triage.report)
            if snapshot.pr.open:
                history.verdicts.add(triage.report, profile.platform)
        if snapshot.pr:
            save_pull(history.db, snapshot.pr)
        if snapshot.pr and snapshot.pr.merged_at and snapshot.pr.base_branch == snapshot.default_branch:
            history.verdicts.save_merges({snapshot.pr.number: snapshot.pr.merged_at})
        history.overrides.save(known for known in triage.evidence.history.known_issues if known.ending)
        history.prune(settings.keep_history_days)
    log_cache(settings, repo).prune(settings.keep_logs_days)
    prune_cache(settings.folder(repo) / "blobs", settings.keep_logs_days)


def record_runs(
    providers: Providers,
    runs: list[Run],
    settings: Settings,
    profile: Profile,
    *,
    passing_logs: bool,
    annotate: Callable[[Job], bool] = is_red,
) -> dict[Id, list[MissingLog]]:
    """Puts runs into history, reading the logs that it has not seen. Returns, by run, those it lacks."""
    forge, ci = providers
    runs, cache = ci.with_jobs(runs, annotate), log_cache(settings, forge.repo)
    reader = JobReader(DownloadedLogs(ci, cache), profile)
    states = (*RED_STATES, "passed") if passing_logs else RED_STATES
    lacking = {}
    with open_history(settings, forge.repo) as history:
        history.describe(forge.repo, forge.default_branch(), profile)
        for run in runs:
            jobs = [job for job in [*run.jobs, *run.earlier_jobs] if job.state in states]
            stored = {job.id: reading for job in jobs if (reading := history.reading(job.id))}
            # A reading that says nothing may be of an error page, which an older release took for the log.
            reader.readings = {job_id: each for job_id, each in stored.items() if each.outcome != "unknown"}
            history.record(run, reader.read(jobs), profile.platform)
            # A job that was cancelled may never have had a log.
            logs = [(job, reader.missing[job.id]) for job in jobs if job.id in reader.missing]
            missing = [log for job, log in logs if log.retryable or job.state != "cancelled"]
            if run.conclusion in ("success", "failure"):
                missing += [
                    MissingLog("Its job is listed as unfinished.") for j in run.jobs if j.state == "pending"
                ]
            if missing:
                lacking[run.id] = missing
            # History now holds all that a green log says, and one run's can fill 600 MB.
            cache.discard(job for job in jobs if job.state == "passed")
    return lacking
