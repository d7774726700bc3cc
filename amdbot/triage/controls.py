"""The other runs that may speak about a failure: on the base branch, on other PRs and on other attempts."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from amdbot.model import BRANCH_EVENTS, Evidence, Failure, Id, Job, LogReading, PastResult, Run, Snapshot
from amdbot.triage.compare import Comparer, Comparison, Renames

RECENT = timedelta(days=14)


def own_commits(snapshot: Snapshot) -> set[str]:
    commits = snapshot.change.commits if snapshot.change else []
    return {sha for sha in (snapshot.sha, *(commit.sha for commit in commits)) if sha}


def commit_range(one: str, other: str) -> str:
    """The key in `HistoryFacts.changed_paths`."""
    return f"{one}..{other}"


@dataclass(frozen=True, eq=False)
class Control:
    """One attempt of another run, in which the failing tests, or the job, passed or failed."""

    result: PastResult
    """One that failed, if any did."""
    readings: list[LogReading]

    @property
    def failed(self) -> bool:
        return self.result.outcome == "failed"


@dataclass(frozen=True)
class Controls:
    """Each list is newest first."""

    failure: Failure
    job: Job
    run: Run
    evidence: Evidence

    @cached_property
    def on_other_attempts(self) -> list[Control]:
        return [
            c for c in self._all if c.result.run_id == self.run.id and c.result.attempt != self.job.attempt
        ]

    @cached_property
    def with_the_change(self) -> list[Control]:
        own = own_commits(self.evidence.snapshot)
        return [c for c in self._all if c.result.sha in own and not c.result.given_as_base]

    @cached_property
    def passes_within_range(self) -> list[Control]:
        """Where the change is several commits of the default branch: the passes at its earlier ones."""
        snapshot = self.evidence.snapshot
        passes = [c for c in self.with_the_change if not c.failed and c.result.sha != snapshot.sha]
        return passes if snapshot.on_default_branch else []

    @cached_property
    def on_base(self) -> list[Control]:
        snapshot = self.evidence.snapshot
        branch = snapshot.pr.base_branch if snapshot.pr else snapshot.default_branch
        base = (branch or "", (snapshot.repo or "").lower())

        def is_base(result: PastResult) -> bool:
            if result.sha == self.base_commit and result.event == "pull_request":
                return True  # For a stacked PR, that is a run of the PR below it.
            return result.event in BRANCH_EVENTS and (result.branch, result.head_repo.lower()) == base

        return [c for c in self._without_the_change if c.result.given_as_base or is_base(c.result)]

    @cached_property
    def base_commit(self) -> str | None:
        return self.evidence.history.base_commits.get(self.job.id)

    @cached_property
    def at_base_commit(self) -> list[Control]:
        """The runs of the very code that the change was tested on."""
        return [c for c in self.on_base if c.result.given_as_base or self.paths_between(c) == []]

    @cached_property
    def before(self) -> list[Control]:
        """The base's runs of older commits."""
        return [c for c in self.on_base if c not in self.at_base_commit and not self._is_later(c)]

    @cached_property
    def up_to_base_commit(self) -> list[Control]:
        return self.at_base_commit + self.before

    @cached_property
    def after(self) -> list[Control]:
        return [c for c in self.on_base if c not in self.at_base_commit and self._is_later(c)]

    @cached_property
    def on_other_branches(self) -> list[Control]:
        """Other authors' PRs, which may yet turn out to hold this change."""
        pr = self.evidence.snapshot.pr
        if pr is None:
            return []
        return [
            c
            for c in self._without_the_change
            if c.result.event == "pull_request"
            and c.result.pr != pr.number
            and (c.result.head_repo, c.result.branch) != (pr.head_repo, pr.head_branch)
            and c.result.author.lower() not in ("", pr.author.lower(), self.run.author.lower())
        ]

    @cached_property
    def elsewhere(self) -> list[Control]:
        """The base's runs, and then those of other authors' PRs."""
        return self.on_base + self.on_other_branches

    @cached_property
    def on_other_prs(self) -> list[Control]:
        """Those that are shown to have neither this PR's commits nor an edit to one of its files."""
        return [c for c in self.on_other_branches if self._is_independent(c.result.sha)]

    @cached_property
    def comparer(self) -> Comparer:
        failed = [c.readings for c in self.on_base if c.failed]
        return Comparer(self.evidence.readings[self.job.id], self._renames, failed)

    def compare(self, control: Control) -> Comparison:
        key = (control.result.run_id, control.result.attempt)
        if key not in self._compared:
            self._compared[key] = self.comparer.compare(self.failure, control.readings)
        return self._compared[key]

    def same(self, controls: list[Control]) -> list[Control]:
        return [c for c in controls if c.failed and self.compare(c).outcome == "same"]

    def paths_between(self, control: Control) -> list[str] | None:
        """The files that differ between a base run's commit and the base commit. None if not known."""
        if self.base_commit is None:
            return None
        if control.result.sha == self.base_commit:
            return []
        return self.evidence.history.changed_paths.get(commit_range(control.result.sha, self.base_commit))

    def spares_the_change(self, paths: list[str] | None) -> bool:
        """The list is known, and the change touches none of its files."""
        change = self.evidence.snapshot.change
        if paths is None or change is None or not change.complete:
            return False
        return {path for file in change.files for path in (file.path, file.previous_path)}.isdisjoint(paths)

    @cached_property
    def _renames(self) -> Renames:
        return Renames(self.evidence.snapshot.change)

    @cached_property
    def _compared(self) -> dict[tuple[Id, int], Comparison]:
        return {}

    @cached_property
    def _all(self) -> list[Control]:
        by_attempt: dict[tuple[Id, int], list[PastResult]] = defaultdict(list)
        for result in self.evidence.history.past_results.get(self.job.id, []):
            if result.job_id != self.job.id:
                by_attempt[result.run_id, result.attempt].append(result)
        known = self.evidence.history.readings
        return [
            Control(shown[0], [known[job] for job in dict.fromkeys(r.job_id for r in shown) if job in known])
            for results in by_attempt.values()
            if (shown := self._about_this(results))
        ]

    def _about_this(self, results: list[PastResult]) -> list[PastResult]:
        """Of one attempt's results, those that show the failing tests or job failed there, or all passed."""
        tests = {*self.failure.tests, *map(self._renames.test, self.failure.tests)}
        own = [result for result in results if result.test in tests or not tests]
        if failed := [result for result in own if result.outcome == "failed"]:
            return sorted(failed, key=lambda result: result.fingerprint != self.failure.fingerprint)
        whole = [result for result in results if result.outcome == "passed" and result.test is None]
        if not tests or whole or len(own) >= len(self.failure.tests):
            return (own if tests else []) + whole
        # Most runners name only the cases that fail. The others passed, if their files ran to the end.
        known = self.evidence.history.readings
        as_a_pass = {"outcome": "passed", "test": None, "fingerprint": None}
        return [r.model_copy(update=as_a_pass) for r in results if self._ran_our_files(known.get(r.job_id))]

    def _ran_our_files(self, reading: LogReading | None) -> bool:
        if reading is None or reading.stopped_early or reading.error_lines is None or reading.problem:
            return False
        ran = {result.test for result in reading.tests if result.outcome in ("passed", "failed")}
        source = self.evidence.source
        facts = source.about(self.job.id, self.failure.fingerprint)
        if not facts.test_unchanged and any(edit.path in facts.test_files for edit in source.edits):
            return False  # The test may be new.
        return all(test.case and test.file in ran for test in self.failure.tests)

    @cached_property
    def _without_the_change(self) -> list[Control]:
        start, end = self.run.created_at and self.run.created_at - RECENT, self._landing()

        def counts(result: PastResult) -> bool:
            is_timely = not (result.at and ((start and result.at < start) or (end and result.at >= end)))
            return is_timely or result.sha == self.base_commit

        return [c for c in self._all if c not in self.with_the_change and counts(c.result)]

    def _is_later(self, control: Control) -> bool:
        """A run of the base commit dates it. Without one, this run does."""
        times = [c.result.at for c in self.at_base_commit if c.result.at]
        then = min(times, default=self.run.created_at)
        return bool(control.result.at and then and control.result.at > then)

    def _landing(self) -> datetime | None:
        """From when other runs may hold this change."""
        snapshot = self.evidence.snapshot
        if snapshot.pr is None:
            commits = snapshot.change.commits if snapshot.change else []
            return min((c.committed_at for c in commits if c.committed_at), default=self.run.created_at)
        if snapshot.pr.open:
            return None
        # Merge bots land a PR's commits and then close it unmerged.
        return snapshot.pr.merged_at or self.run.created_at

    def _is_independent(self, sha: str) -> bool:
        change, history = self.evidence.snapshot.change, self.evidence.history
        theirs = history.commits.get(sha)
        if not (
            change
            and change.commits
            and theirs is not None
            and self.spares_the_change(history.changed_paths.get(sha))
        ):
            return False
        # A rebase changes a commit's id, but neither its title nor its author date.
        shas = {commit.sha for commit in change.commits}
        marks = {(commit.title, commit.authored_at) for commit in change.commits}
        return not any(c.sha in shas or (c.title, c.authored_at) in marks for c in theirs)
