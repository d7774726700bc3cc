"""What CI did before, from the history file and from the base runs that the provider lists now."""

from concurrent.futures import Executor
from datetime import UTC, datetime

from amdbot.config import Profile, Settings
from amdbot.errors import AmdbotError
from amdbot.model import BRANCH_EVENTS, Change, Evidence, Id, Job, LogReading, Run, Snapshot
from amdbot.pipeline.known_issues import known_facts
from amdbot.pipeline.past_results import history_facts
from amdbot.pipeline.record import open_history
from amdbot.pipeline.sources import Past
from amdbot.prose import code
from amdbot.providers import Providers, Refused
from amdbot.providers.threads import concurrently
from amdbot.triage import plan
from amdbot.triage.controls import commit_range, own_commits

LISTED_RUNS = 40
MAX_BASE_WORKFLOWS = 6
_OF_KNOWN_ISSUES = ("known_issues", "named_issues", "notes")

Listings = dict[Id, list[Run]]
"""By red run: the base branch's runs of its workflow, newest first, without their jobs."""


class RecordedPast(Past):
    def __init__(
        self,
        providers: Providers,
        settings: Settings,
        profile: Profile,
        snapshot: Snapshot,
        background: Executor,
    ) -> None:
        (self._forge, self._ci), self._settings = providers, settings
        self._profile, self._snapshot = profile, snapshot
        red = [run for run in snapshot.runs if any(job.is_broken for job in run.jobs)]
        self._red = red[:MAX_BASE_WORKFLOWS]
        self._listings: Listings = {}
        self._changes: dict[tuple[str, str], Change | None] = {}
        self._failed_reads: list[str] = []
        self._latest = background.submit(self._latest_runs)

    def base_runs(self, evidence: Evidence) -> list[Run]:
        """Only the logs name the base commit, so its runs are added to those that were fetched meanwhile."""
        latest = self._latest.result()
        commits = set(self._base_commits(evidence).values())
        exact = [run for listed in self._listings.values() for run in listed if run.sha in commits]
        known = latest + self._with_jobs(exact[: 2 * MAX_BASE_WORKFLOWS], latest)
        # A job may have been mended, and broken again, within a range of the default branch.
        own, red = own_commits(self._snapshot), {run.series for run in self._red}
        within = [run for run in self._snapshot.runs_before if run.sha in own and run.series in red]
        return _newest_first(known + self._with_jobs(within, known))

    def older_runs(self, evidence: Evidence, base_runs: list[Run]) -> list[Run]:
        listed = [(run, self._listings.get(run.id, [])) for run in self._red]
        return self._with_jobs(
            [old for pair in listed for old in plan.older_runs_to_read(*pair, evidence)], base_runs
        )

    def passing_jobs(self, evidence: Evidence, base_runs: list[Run]) -> list[Job]:
        return plan.passing_logs(evidence, base_runs, self._profile)

    def stored_readings(self, jobs: list[Job]) -> dict[Id, LogReading]:
        """An older release's reading of a failure cannot be compared, so that log is read again."""
        with open_history(self._settings, self._forge.repo) as history:
            stored = {job.id: reading for job in jobs if (reading := history.reading(job.id))}
        stored = {job_id: each for job_id, each in stored.items() if not each.retryable}
        return {job_id: each for job_id, each in stored.items() if each.signatures or not each.failures}

    def add_facts(self, evidence: Evidence, base_runs: list[Run], readings: dict[Id, LogReading]) -> Evidence:
        snapshot = evidence.snapshot
        with open_history(self._settings, self._forge.repo) as history:
            facts = history_facts(history, evidence, base_runs + snapshot.runs, readings, self._profile)
            known: dict[str, object] = {
                "trackers": history.trackers_of(snapshot.runs),
                "base_commits": self._base_commits(evidence),
            }
            previous = history.posted_report(snapshot.pr.number) if snapshot.pr else None
            tests = [
                test for reading in evidence.readings.values() for f in reading.failures for test in f.tests
            ]
            known_issues = history.overrides.known_issues(tests)
            disputes = history.overrides.disputes(snapshot.pr.number) if snapshot.pr else []
        said = known_facts(self._forge, known_issues, snapshot)
        self._failed_reads += said.failed_reads
        known |= {"disputes": disputes} | {name: getattr(said, name) for name in _OF_KNOWN_ISSUES}
        evidence = evidence.model_copy(
            update={"history": facts.model_copy(update=known), "previous": previous}
        )
        return evidence.model_copy(
            update={"history": evidence.history.model_copy(update=self._compared(evidence))}
        )

    def _base_commits(self, evidence: Evidence) -> dict[Id, str]:
        failed = {job.id: (job, run) for run, job, _ in plan.open_failures(evidence)}
        found = {
            job_id: plan.base_commit(job, run, evidence, self._listings.get(run.id, []))
            for job_id, (job, run) in failed.items()
        }
        return {
            job_id: self._not_before_change(sha, evidence.readings[job_id])
            for job_id, sha in found.items()
            if sha and not self._holds_part_of_change(sha)
        }

    def _holds_part_of_change(self, sha: str) -> bool:
        """A stacked PR was tested on its lower commits, which become its own when it is moved to main."""
        pr, change = self._snapshot.pr, self._snapshot.change
        listed = (run.sha for runs in self._listings.values() for run in runs)
        if not (pr and pr.open and change and len(change.commits) > 1) or sha in {change.base_sha, *listed}:
            return False
        since = self._compare(sha, self._snapshot.sha or pr.head_sha)
        return since is not None and any(commit.sha == since.base_sha for commit in change.commits)

    def _not_before_change(self, sha: str, reading: LogReading) -> str:
        """A commit taken from a list of runs can be older than where the change starts, and lack a fix."""
        start = self._snapshot.change.base_sha if self._snapshot.change else None
        if start is None or start == sha or any(each.merged_into == sha for each in reading.checkouts):
            return sha
        since = self._compare(start, sha)
        return sha if since and since.base_sha == start else start

    def _latest_runs(self) -> list[Run]:
        self._listings = dict(
            zip([run.id for run in self._red], concurrently(self._list, self._red), strict=True)
        )
        chosen = [plan.base_runs_to_read(run, self._listings[run.id], self._snapshot) for run in self._red]
        return self._with_jobs([run for runs in chosen for run in runs], [])

    def _list(self, run: Run) -> list[Run]:
        pr, repo = self._snapshot.pr, self._forge.repo.lower()
        branch = pr.base_branch if pr else self._snapshot.default_branch

        def on_base(workflow_id: Id | None, before: datetime | None, sha: str | None = None) -> list[Run]:
            listed = self._ci.list_runs(
                branch=branch, sha=sha, workflow_id=workflow_id, created_before=before, limit=LISTED_RUNS
            )
            return [
                other for other in listed if other.event in BRANCH_EVENTS and other.head_repo.lower() == repo
            ]

        # Some projects test their base branch with another workflow than their PRs.
        for workflow_id in (run.workflow_id, None):
            if listed := on_base(workflow_id, None):
                oldest, then = listed[-1].created_at, run.created_at
                listed += on_base(workflow_id, then) if oldest and then and oldest > then else []
                # A head that is tested as it is may have left the branch long before these.
                start = run.tests_head and self._snapshot.change and self._snapshot.change.base_sha
                is_listed = not start or any(other.sha == start for other in listed)
                return listed if is_listed else listed + on_base(workflow_id, None, start or None)
        return []

    def _with_jobs(self, runs: list[Run], known: list[Run]) -> list[Run]:
        """Those of `runs` that are not known yet."""
        wanted = {run.id: run for run in runs if all(run.id != other.id for other in known)}
        platform = self._profile.platform
        slow = {platform(job.name) for job in self._snapshot.jobs.values() if job.timed_out}
        return self._ci.with_jobs(
            _newest_first(list(wanted.values())),
            lambda job: job.state == "cancelled" and platform(job.name) in slow,
        )

    def _compared(self, evidence: Evidence) -> dict[str, object]:
        """What lies between base commits, and what other PRs change. A list that is not whole is left out."""
        ranges, heads = plan.commit_ranges(evidence), plan.other_heads(evidence)
        between = zip(ranges, concurrently(lambda ends: self._between(*ends), ranges), strict=True)
        others = {
            head: change
            for head, change in zip(heads, concurrently(self._of_other_pr, heads), strict=True)
            if change
        }
        changes = {commit_range(*ends): change for ends, change in between if change} | others
        paths = {
            key: [path for file in change.files for path in (file.path, file.previous_path) if path]
            for key, change in changes.items()
            if change.complete
        }
        commits = {head: change.commits for head, change in others.items()}
        return {"changed_paths": paths, "commits": commits, "failed_reads": self._failed_reads[:1]}

    def _between(self, one: str, other: str) -> Change | None:
        """Of two commits of which either may be the older."""
        for older, newer in ((one, other), (other, one)):
            if (change := self._compare(older, newer)) is None or change.base_sha == older:
                return change
        return None

    def _of_other_pr(self, head: str) -> Change | None:
        pr, own = self._snapshot.pr, self._snapshot.change
        # Once this PR has landed, the base branch holds the very commits that we look for.
        base = pr.base_branch if pr and pr.open else own and own.base_sha
        change = self._compare(base, head) if base else None
        return change if change and any(commit.sha == head for commit in change.commits) else None

    def _compare(self, base: str, head: str) -> Change | None:
        if (base, head) not in self._changes:
            try:
                self._changes[base, head] = self._forge.compare(base, head)
            except AmdbotError as error:
                self._changes[base, head] = None
                # After a forced push a commit is gone for good.
                if not (isinstance(error, Refused) and error.status in (403, 404, 422)):
                    self._failed_reads.append(f"Two commits could not be compared: {code(error)}")
        return self._changes[base, head]


def _newest_first(runs: list[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.created_at or datetime.now(UTC), reverse=True)
