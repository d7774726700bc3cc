"""Assembles the snapshot of one commit: its PR and change from the forge, its runs from the CI providers."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Any

from amdbot.errors import AmdbotError
from amdbot.model import QUEUE_CHECK, RED_STATES, Change, Check, Id, PullRequest, Run, Snapshot
from amdbot.pipeline.runs_before import runs_before, start_of_change
from amdbot.prose import code
from amdbot.providers import CiProvider, Forge, Providers, Refused, Target
from amdbot.providers.errors import tolerating
from amdbot.providers.protocols import CommitQuery, QueueStay
from amdbot.providers.reads import Reads

KnownRuns = Callable[[int | None, str], Mapping[Id, int]]
"""For a commit and its PR, if it has one, gives `CommitQuery.known`."""
Fields = dict[str, Any]

GREEN_RUNS_SEEN = 30
_FILES = "The changed files"


def collect(
    providers: Providers,
    target: Target,
    progress: Callable[[str], None] = lambda _: None,
    known: KnownRuns = lambda *_: {},
) -> Snapshot:
    """All the CI of a commit, or one run that has no pull request. Logs are not fetched."""
    forge, ci = providers
    taken_at, reads = datetime.now(UTC), Reads()
    progress(f"Reading {forge.repo}")
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ci.find_run, target, reads)
        repo, url = forge.web_address()
        run = asking.result()
    number = target.pr or (run and ((run.external and run.pr) or forge.pull_of_run(run)))
    if number:
        progress(f"Reading the runs and files of pull request {number}")
        found = _of_pull(providers, forge.get_pull(number), run, target.sha, known, reads)
    elif run:
        progress(f"Reading the jobs of run {run.id}")
        found = _of_lone_run(providers, run, reads)
    elif target.sha or target.branch:
        progress(f"Reading the runs and files of {target.branch or 'the commit'}")
        found = _of_commit(providers, target, known, reads)
    else:
        raise AmdbotError("Nothing to triage. Give a run or a pull request")
    commits = found["change"].commits if found["change"] else []
    dates = [commit.committed_at for commit in commits if commit.sha == found["sha"]]
    if run and run.sha == found["sha"]:
        dates.append(run.committed_at)
    return Snapshot(
        taken_at=taken_at,
        repo=repo,
        url=url,
        default_branch=forge.default_branch(),
        committed_at=next(iter(dates), None),
        has_newer_run=reads.has_newer_run,
        partial=reads.partial,
        failed_reads=sorted(reads.failed),
        denied=reads.denied,
        notes=reads.notes,
        **found,
    )


def _of_pull(
    providers: Providers,
    pull: PullRequest,
    asked: Run | None,
    sha: str | None,
    known: KnownRuns,
    reads: Reads,
) -> Fields:
    forge, ci = providers
    sha = sha or pull.head_sha
    if asked and _is_queued(asked) and forge.pull_of_run(asked) == pull.number:
        if not ci.list_runs(sha=sha, created_before=asked.created_at, limit=1):
            reads.notes.append("This run of the merge queue is of an older commit of the pull request.")
            return _of_lone_run(providers, asked, reads) | {"pr": pull}
    elif asked and asked.sha != sha:
        sha = _commit_to_judge(pull, asked, reads.notes)
    if sha != pull.head_sha:
        reads.notes.append(
            f"This is the CI of {code(sha[:7])}, an older commit of the pull request, judged against "
            f"the change as it was then. The head is now {code(pull.head_sha[:7])}."
        )
    with ThreadPoolExecutor() as pool:
        checks = pool.submit(forge.checks_of, sha, reads)
        change = pool.submit(reads.optional, _FILES, lambda: forge.pull_change(pull.number, sha))
        required = pool.submit(tolerating, lambda: forge.required_checks(pull.base_branch))
        stay = pool.submit(reads.optional, "The PR's events", lambda: forge.last_ejection(pull.number))
        query = CommitQuery(
            sha, reads, checks.result, pull, asked=asked, known=known(pull.number, sha), whole=True
        )
        runs, others, own_jobs = ci.runs_of_commit(query)
    found: Fields = {"sha": sha, "pr": pull, "change": change.result(), "runs": runs, "checks": others}
    if isinstance(names := required.result(), Exception):
        if pull.open:  # A closed one's base branch may be gone.
            reads.missed("The required checks", names)
        return found
    names = [name for name in names if name not in own_jobs]
    if pull.open and not pull.has_conflicts and _no_run_explains(stay.result(), runs):
        found["checks"] = [*others, Check(name=QUEUE_CHECK, state="failed", url=pull.url)]
        names.append(QUEUE_CHECK)
    return found | {"required_checks": names}


def _commit_to_judge(pull: PullRequest, asked: Run, notes: list[str]) -> str:
    """For a run that is not of the PR's head."""
    if asked.branch == pull.head_branch and pull.head_repo in ("", asked.head_repo):
        return asked.sha
    if _is_of_a_pull(asked):
        raise AmdbotError(f"Run {asked.id} is not a run of pull request {pull.number}. Drop --pr")
    notes.append(f"Run {asked.id} was not started by this pull request, and is judged as if it were.")
    return pull.head_sha


def _is_of_a_pull(run: Run) -> bool:
    return run.event.startswith("pull_request")


def _is_queued(run: Run) -> bool:
    return run.event == "merge_group" and run.base_sha is not None


def _no_run_explains(ejection: QueueStay | None, runs: list[Run]) -> bool:
    """The queue threw this commit out, over a run that is not listed yet or a check of its own commit."""
    started = [(run.created_at, run) for run in runs if run.created_at]
    if ejection is None or all(at > ejection.removed_at for at, _ in started):
        return False
    queued = [run for at, run in started if run.event == "merge_group" and at >= ejection.added_at]
    return not any(job.state in RED_STATES for run in queued for job in run.jobs)


def _of_commit(providers: Providers, target: Target, known: KnownRuns, reads: Reads) -> Fields:
    """A commit with no PR. Off the default branch, its change is all that the default branch lacks."""
    forge, ci = providers
    sha, default = target.sha or forge.branch_tip(target.branch or ""), forge.default_branch()
    if sha is None:
        raise Refused(f"{forge.repo} no longer has the branch {code(target.branch)}", 404)
    branch = target.branch or (default if forge.is_on_branch(sha, default) else None)
    with ThreadPoolExecutor() as pool:
        checks = pool.submit(forge.checks_of, sha, reads)
        query = CommitQuery(
            sha, reads, checks.result, branch=branch or "", known=known(None, sha), whole=True
        )
        runs, others, _ = ci.runs_of_commit(query)
    if target.branch:  # A new branch or tag at this commit starts runs of its own.
        runs = [run for run in runs if run.branch == branch or run.event == "merge_group"]
    before: list[Run] = []
    if on_default := branch == default:
        read = partial(runs_before, providers, runs, of_all_workflows=target.branch is not None)
        before = reads.optional("The earlier commits' runs", read) or []
    start = start_of_change(runs, before) if on_default else default
    change = reads.optional(_FILES, lambda: _change_since(forge, start, sha, on_default=on_default))
    return {
        "sha": sha,
        "branch": branch,
        "change": change,
        "runs": runs,
        "checks": others,
        "runs_before": before,
    }


def _change_since(forge: Forge, start: str | None, sha: str, *, on_default: bool) -> Change:
    """The commit's own change, if there is no start or nothing came since."""
    change = forge.compare(start, sha) if start else None
    if change is None or not change.commits:
        return forge.commit_change(sha)
    # After a forced push, what was taken away is part of the change, and the comparison does not show it.
    is_whole = not on_default or change.base_sha == start
    return change.model_copy(update={"complete": change.complete and is_whole})


def _of_lone_run(providers: Providers, run: Run, reads: Reads) -> Fields:
    with ThreadPoolExecutor() as pool:
        change = pool.submit(reads.optional, _FILES, lambda: _lone_change(providers, run, reads.notes))
        runs = providers.ci.runs_of_commit(CommitQuery(run.sha, reads, asked=run)).runs
    return {"sha": run.sha, "change": change.result(), "runs": runs}


def _lone_change(providers: Providers, run: Run, notes: list[str]) -> Change | None:
    forge, ci = providers
    if _is_of_a_pull(run):
        notes.append("The run's pull request was not found, so its change is not known. Name it with `--pr`.")
        return None
    if run.base_sha:
        return forge.compare(run.base_sha, run.sha)
    green = _last_green(ci, run)
    if green is None:
        branch = code(run.branch)
        notes.append(
            f"{code(run.workflow)} has no earlier green run on {branch}, so no change can be judged."
        )
        return None
    change = forge.compare(green.sha, run.sha)
    notes.append(f"Judged against all commits since {code(green.sha[:7])}, the workflow's last green run.")
    # After a forced push, what was taken away is part of the change, and the comparison does not show it.
    return change.model_copy(update={"complete": change.complete and change.base_sha == green.sha})


def _last_green(ci: CiProvider, run: Run) -> Run | None:
    """One of the same event if there is one: a green push says little of jobs that only run nightly."""
    for event in (run.event, None):
        listed = ci.list_runs(
            workflow_id=run.workflow_id,
            branch=run.branch,
            event=event,
            status="success",
            created_before=run.created_at,
            limit=GREEN_RUNS_SEEN,
        )
        for other in listed:
            if other.id != run.id and not _is_of_a_pull(other):
                return other
    return None
