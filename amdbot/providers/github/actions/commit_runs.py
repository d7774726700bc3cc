"""Which of a commit's runs make up its CI."""

import os
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from amdbot.model import RED_STATES, Check, Id, PullRequest, Run
from amdbot.prose import code, count, listing
from amdbot.providers.errors import tolerating, unless_missing
from amdbot.providers.github.actions.attempts import read_jobs, with_annotations
from amdbot.providers.github.actions.runs import get_run, list_runs
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.pulls import queue_entry
from amdbot.providers.github.forge.repository import default_branch
from amdbot.providers.github.values import PULL_EVENTS
from amdbot.providers.protocols import CommitQuery, CommitRuns
from amdbot.providers.reads import Reads
from amdbot.providers.threads import concurrently

# GitHub files these under a commit, though they are about something else. A `dynamic` run is one of
# GitHub's own services, such as a review; where it is required, its check counts.
UNRELATED_EVENTS = {
    "branch_protection_rule", "check_run", "check_suite", "delete", "discussion", "discussion_comment",
    "dynamic", "fork", "gollum", "issue_comment", "issues", "label", "milestone", "page_build", "public",
    "pull_request_review_comment", "status", "watch", "workflow_run",
}  # fmt: skip
MOST_QUEUE_RUNS = 300


def runs_of_commit(github: Client, commit: CommitQuery) -> CommitRuns:
    reader = _RunReader(github, commit.reads)
    if not commit.whole:
        return CommitRuns(reader.of_groups([[commit.asked]] if commit.asked else []), commit.checks())
    runs = reader.of_commit(commit)
    jobs = {job.id for run in runs for job in run.jobs + run.earlier_jobs}
    checks = [check for check in reader.checks if check.id not in jobs]
    return CommitRuns(runs, checks, frozenset(reader.own_jobs))


class _RunReader:
    """Reads runs with their jobs, and holds GitHub's lists against one another."""

    def __init__(self, github: Client, reads: Reads) -> None:
        self.github, self.reads = github, reads
        self.checks: list[Check] = []
        """The commit's results that no run stands for."""
        self.own_jobs: set[str] = set()
        self._red_checks: set[tuple[Id | None, str]] = set()

    def of_commit(self, commit: CommitQuery) -> list[Run]:
        """The newest run of each workflow, event and branch, with `asked` in place of its group's."""
        sha, pull, asked = commit.sha, commit.pull, commit.asked
        # The checks are read before the jobs, so a list of jobs that is behind them is out of date.
        with ThreadPoolExecutor() as pool:
            listed = pool.submit(self._listed, sha)
            checks = commit.checks()
        seen: dict[Id, int] = {check.run_id: 0 for check in checks if check.run_id}
        found = self._caught_up(listed.result(), seen | dict(commit.known))
        runs = [run for run in found if run.sha == sha and run.event not in UNRELATED_EVENTS]
        runs = [run for run in runs if _is_of_pull(run, pull)] if pull else self._without_a_pull(runs)
        if pull and runs and sha == pull.head_sha:
            runs += self._in_merge_queue(pull, runs, found)
        ours = {run.id for run in runs}
        self.checks = [check for check in checks if check.run_id not in ours]
        self._red_checks = {(check.run_id, check.name) for check in checks if check.state == "failed"}

        groups: dict[tuple[Id, str, str], list[Run]] = defaultdict(list)
        for run in sorted(runs, key=_recency, reverse=True):
            groups[run.workflow_id, run.event, run.branch].append(run)
        if asked:
            rivals = groups[asked.workflow_id, asked.event, asked.branch]
            if rivals and rivals[0].id != asked.id:
                self.reads.superseded(
                    f"{code(asked.workflow)} has a newer run of this commit than the one shown."
                )
            groups[asked.workflow_id, asked.event, asked.branch] = [asked]
        current = self.of_groups(list(groups.values()))
        return [run.model_copy(update={"pr": pull.number}) for run in current] if pull else current

    def _without_a_pull(self, runs: list[Run]) -> list[Run]:
        """Those that test the commit itself. A dispatch on the default branch may check out any PR."""
        default = default_branch(self.github)
        by_hand = [run for run in runs if run.event.endswith("_dispatch") and run.branch == default]
        if red := [run.workflow for run in by_hand if run.conclusion == "failure"]:
            self.reads.notes.append(
                f"A dispatched run of {listing(red)} failed. It may be of other code, and is not counted."
            )
        return [run for run in runs if run not in by_hand and run.event not in PULL_EVENTS]

    def of_groups(self, groups: list[list[Run]]) -> list[Run]:
        current = [run for runs in concurrently(self._current, groups) for run in runs]
        chosen = [run for run in map(_without_own_job, current) if run]
        kept = {job.id for run in chosen for job in run.jobs}
        self.own_jobs = {job.name for run in current for job in run.jobs if job.id not in kept}
        red = [job for run in chosen for job in run.jobs if job.state in RED_STATES]
        runs, failures = with_annotations(self.github, sorted(chosen, key=lambda r: (r.workflow, r.id)), red)
        if failures:
            self.reads.missed(f"The annotations of {count(len(failures), 'job')}", failures[0])
        return runs

    def _listed(self, sha: str) -> list[Run]:
        pages = tolerating(lambda: self.github.pages("actions/runs", "workflow_runs", head_sha=sha))
        if isinstance(pages, Exception):
            self.reads.gap(f"The commit's runs could not be listed: {code(pages)}.")
            return []
        runs = [self.github.parse_run(run) for page in pages for run in page["workflow_runs"]]
        if len(runs) < pages[0]["total_count"]:
            self.reads.gap(f"GitHub listed only {len(runs)} of the commit's {pages[0]['total_count']} runs.")
        return runs

    def _caught_up(self, listed: list[Run], known: Mapping[Id, int]) -> list[Run]:
        """A filtered list can be out of date, so a run that it lacks or shows too early is read by its id."""
        runs = {run.id: run for run in listed}

        def is_behind(run_id: Id) -> bool:
            run = runs.get(run_id)
            return run is None or (run.attempt, run.status == "completed") < (known[run_id], True)

        def read(run_id: Id) -> Run | Exception | None:
            return tolerating(lambda: unless_missing(lambda: get_run(self.github, run_id)))

        wanted = list(filter(is_behind, known))
        for run_id, run in zip(wanted, concurrently(read, wanted), strict=True):
            if isinstance(run, Exception):
                self.reads.gap(f"Run {run_id} could not be read: {code(run)}.")
            elif run is None:
                self.reads.notes.append(f"Run {run_id} of this commit has been deleted.")
            else:
                runs[run_id] = run
                if is_behind(run_id):
                    self.reads.gap(f"GitHub gave an out-of-date state of {code(run.workflow)}.")
        return list(runs.values())

    def _in_merge_queue(self, pull: PullRequest, of_head: list[Run], known: list[Run]) -> list[Run]:
        """The runs of the last time that this head was queued, which have a commit of their own."""
        since = min((run.created_at for run in of_head if run.created_at), default=None)
        listed = self.reads.optional(
            "The merge queue's runs",
            lambda: list_runs(self.github, event="merge_group", created_after=since, limit=MOST_QUEUE_RUNS),
        )
        newer = [run for run in known if since and run.created_at and run.created_at >= since]
        runs = sorted({run.id: run for run in [*(listed or []), *newer]}.values(), key=_recency, reverse=True)
        own = [run for run in runs if (entry := queue_entry(run)) and entry.pr == pull.number]
        return [run for run in own if run.sha == own[0].sha]

    def _current(self, runs: list[Run]) -> list[Run]:
        """The newest run not skipped, and older ones' failed jobs that no later run has tried again."""
        newest = self._newest_not_skipped(runs)
        older = runs[[run.id for run in runs].index(newest.id) + 1 :]
        while older and (newest.status != "completed" or older[-1].conclusion in ("success", "skipped")):
            older.pop()
        current, tried = [newest], _tried(newest)
        for run in (self._with_jobs(run) for run in older if run.conclusion != "skipped"):
            if failed := [job for job in run.jobs if job.state == "failed" and job.name not in tried]:
                current.append(run.model_copy(update={"jobs": failed}))
                self.reads.notes.append(
                    f"{count(len(failed), 'job')} failed in an older run of {code(run.workflow)} for this "
                    "commit, and did not run again."
                )
            tried |= _tried(run)
        return current

    def _newest_not_skipped(self, runs: list[Run]) -> Run:
        """A label can start a run that skips every job, which must not hide the run before it."""
        for run in [run for run in runs if run.conclusion != "skipped"] or runs[:1]:
            read = self._with_jobs(run)
            if read.status != "completed" or {job.state for job in read.jobs} != {"skipped"}:
                break
        return read

    def _with_jobs(self, run: Run) -> Run:
        found = tolerating(lambda: read_jobs(self.github, run))
        if isinstance(found, Exception):
            self.reads.gap(f"The jobs of {code(run.workflow)} could not be listed: {code(found)}.")
            return run
        read, flaw = found
        failed = {job.name for job in read.jobs + read.earlier_jobs if job.state == "failed"}
        if not flaw and any(of == run.id and name not in failed for of, name in self._red_checks):
            flaw = "left a failed check out of the jobs"
        if flaw:
            self.reads.gap(f"GitHub {flaw} of {code(run.workflow)}.")
        entry = queue_entry(run)
        return read.model_copy(update={"base_sha": entry.base_sha}) if entry else read


def _is_of_pull(run: Run, pull: PullRequest) -> bool:
    return run.pr in (None, pull.number) or run.branch == pull.head_branch


def _tried(run: Run) -> set[str]:
    return {job.name for job in run.jobs if job.state in ("passed", "failed")}


def _recency(run: Run) -> tuple[datetime | None, bool, Id]:
    """Of two runs started together, a concurrency group may have cancelled either."""
    return run.started_at or run.created_at, run.conclusion != "cancelled", run.id


def _without_own_job(run: Run) -> Run | None:
    """Inside Actions, amdbot must not wait for itself. It may be the last job of the very run it judges."""
    if str(run.id) != os.environ.get("GITHUB_RUN_ID"):
        return run
    runner = os.environ.get("RUNNER_NAME")
    pending = [job for job in run.jobs if job.state == "pending"]
    own = pending if len(pending) == 1 else [job for job in pending if runner and job.runner == runner]
    others = [job for job in run.jobs if job not in own]
    if all(job.state == "skipped" for job in others):
        return None
    status = run.status if len(own) < len(pending) else "completed"
    return run.model_copy(update={"jobs": others, "status": status})
