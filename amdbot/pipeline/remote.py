"""Gathers from a repository's providers: its CI, logs and git trees, and the history kept of it."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from amdbot.config import REPOSITORY_PROFILE, Profile, Settings, load_profile, repository_profile
from amdbot.errors import AmdbotError
from amdbot.model import Id, Snapshot
from amdbot.pipeline.base_records import with_base_records
from amdbot.pipeline.collect import collect
from amdbot.pipeline.gather import gather
from amdbot.pipeline.posting import text_of
from amdbot.pipeline.record import open_history, record
from amdbot.pipeline.recorded_past import RecordedPast
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import DownloadedLogs, Revisions, Sources, log_cache
from amdbot.pipeline.stamps import read_stamp
from amdbot.pipeline.trials import with_trials
from amdbot.providers import Forge, Providers, Refused, Target, Temporary
from amdbot.providers.errors import is_denied, tolerating
from amdbot.source import Repository

_GIT_DENIED = re.compile(
    r"returned error: 40[13]|Authentication failed|could not read Username|Cannot run git"
)
_GIT_GONE = "not our ref"


def triage_target(
    providers: Providers,
    target: Target,
    settings: Settings,
    profile: Profile | None = None,
    progress: Callable[[str], None] = lambda _: None,
    *,
    to_post: bool = False,
) -> Triage:
    """Gathers, and records the runs and the report in history."""
    triage = gather_target(providers, target, settings, profile, progress, to_post=to_post)
    record(triage, settings, providers.forge.repo)
    return triage


def gather_target(
    providers: Providers,
    target: Target,
    settings: Settings,
    profile: Profile | None = None,
    progress: Callable[[str], None] = lambda _: None,
    *,
    to_post: bool = False,
    ended: Mapping[Id, int] | None = None,
) -> Triage:
    """The git fetch and the search for base runs go on while the logs are read.

    The commit's runs are held against those in history, in `ended` (attempts that an event told of) and,
    with `to_post`, in the PR's comment.
    """
    forge, ci = providers

    def known_runs(pr: int | None, sha: str) -> dict[Id, int]:
        with open_history(settings, forge.repo) as history:
            seen = [history.runs_of_commit(sha), ended or {}]
        if to_post and pr and (comment := forge.find_report(pr)):
            stamp, _ = read_stamp(text_of(comment))
            seen.append(stamp.red_runs if stamp.sha == sha else {})
        return {run: max(each.get(run, 0) for each in seen) for some in seen for run in some}

    with ThreadPoolExecutor() as background:
        chosen = background.submit(lambda: profile or profile_for(forge, settings))
        snapshot = _target_first(collect(providers, target, progress, known_runs), target)
        sources = Sources(
            snapshot,
            chosen.result(),
            logs=DownloadedLogs(ci, log_cache(settings, forge.repo)),
            revisions=background.submit(_fetch_revisions, forge, snapshot, settings).result,
            past=RecordedPast(providers, settings, chosen.result(), snapshot, background),
            cache=settings.folder(forge.repo) / "blobs",
        )
        triage = with_base_records(_with_failed_merges(gather(sources, progress)), ci)
        return with_trials(triage, sources, providers, settings)


def profile_for(forge: Forge, settings: Settings) -> Profile:
    """The repository's own profile, from its default branch and never from a PR; else a bundled one."""
    try:
        content = forge.read_file(REPOSITORY_PROFILE, forge.default_branch())
    except Refused as error:
        if error.status != 403:
            raise
        content = None  # A token for CI alone still gets a report, which notes the missing tree.
    try:
        return load_profile(repo=forge.repo) if content is None else repository_profile(content)
    except AmdbotError:
        # The mistake may be in the very edit that was meant to close the pages.
        with open_history(settings, forge.repo) as history:
            history.close_pages()
        raise


def mirror(forge: Forge, settings: Settings) -> Repository:
    """The cached clone."""
    return Repository.mirror(settings.folder(forge.repo) / "git", *forge.git_remote())


def _target_first(snapshot: Snapshot, target: Target) -> Snapshot:
    """Ties the runs to their PR, and moves the run and job that were asked about to the front."""
    runs = []
    for run in snapshot.runs:
        pr = snapshot.pr.number if snapshot.pr and run.event.startswith("pull_request") else run.pr
        jobs = sorted(run.jobs, key=lambda job: job.id != target.job_id)
        runs.append(run.model_copy(update={"pr": pr, "jobs": jobs}))
    return snapshot.model_copy(update={"runs": sorted(runs, key=lambda run: run.id != target.run_id)})


def _fetch_revisions(forge: Forge, snapshot: Snapshot, settings: Settings) -> Revisions:
    if snapshot.change is None:
        return Revisions()
    ends = (snapshot.change.head_sha or snapshot.sha, snapshot.change.base_sha)
    repository = mirror(forge, settings)
    try:
        repository.fetch([sha for sha in ends if sha])
    except AmdbotError as error:
        if _GIT_DENIED.search(str(error)) or not _may_read_files(forge):
            raise
        raise Temporary(str(error)) from None
    return Revisions(repository, *ends)


def _may_read_files(forge: Forge) -> bool:
    """To a token that may not, git says "not found", as it can in an outage."""
    found = tolerating(lambda: forge.read_file(REPOSITORY_PROFILE, forge.default_branch()))
    return not (isinstance(found, Exception) and is_denied(found))


def _with_failed_merges(triage: Triage) -> Triage:
    """The head alone does not stand for the merge that CI tested, unless its base is gone for good."""
    repository, evidence = triage.revisions.repository, triage.evidence
    if not repository or all(_GIT_GONE in str(error) for error in repository.failed_fetches):
        return triage
    failed = [*evidence.history.failed_reads, "The commit that CI merged into could not be fetched."]
    history = evidence.history.model_copy(update={"failed_reads": failed})
    return replace(triage, evidence=evidence.model_copy(update={"history": history}))
