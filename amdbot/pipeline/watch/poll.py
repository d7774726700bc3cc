"""A cheap look at CI that says whether a new triage could give another verdict.

It reads no log, diff or history. Its requests are conditional, so a quiet poll costs none of GitHub's quota.
"""

from contextlib import suppress
from dataclasses import dataclass

from amdbot.model import BRANCH_EVENTS, RED_STATES, Id, JobState, PullRequest, Snapshot
from amdbot.pipeline.watch.waits import is_only_checks
from amdbot.prose import count
from amdbot.providers import Providers, Refused, Target, Temporary
from amdbot.providers.reads import Reads

MOST_RUNS = 100
_TESTING_EVENTS = (*BRANCH_EVENTS, "pull_request", "pull_request_target")
"""A new run of any other event, such as a comment, is no reason to triage."""


@dataclass(frozen=True)
class Poll:
    sha: str
    pull: tuple[int, bool, bool] | None
    """Its number, whether it is open, and whether it has conflicts."""
    runs: dict[Id, tuple[int, str | None]]
    """Each run's attempt and conclusion."""
    results: dict[tuple[Id, str], JobState]
    """Of each job and check, by its run or service and its name."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Poll":
        """What a poll would have given then. Where it would not, that costs one triage too many."""
        ends = {run.id: (run.attempt, run.conclusion) for run in snapshot.runs if not is_only_checks(run)}
        results = {
            (run.workflow if is_only_checks(run) else run.id, job.name): job.state
            for run in snapshot.runs
            for job in run.jobs
        }
        return cls(snapshot.sha or "", _state_of(snapshot.pr), ends, results)

    @property
    def is_going(self) -> bool:
        return "pending" in self.results.values() or any(end is None for _, end in self.runs.values())

    @property
    def tally(self) -> str:
        states = list(self.results.values())
        ended, red = sum(state != "pending" for state in states), states.count("failed")
        return f"{ended} of {count(len(states), 'job')} ended" + f", {red} failed" * bool(red)

    def has_news(self, earlier: "Poll", last: Snapshot) -> bool:
        """A job that starts or passes is no news, while one that the last triage saw going still is."""
        has_ended = not self.is_going and any(run.status != "completed" for run in last.runs)
        if has_ended or self.sha != last.sha:
            return True  # Even if the poll before said so too: that triage may have read an older state.
        going = {name for (_, name), state in self.results.items() if state == "pending"}
        goes_on = any(job.state == "pending" and job.name in going for job in last.jobs.values())
        return self._essentials != earlier._essentials or (self != earlier and not goes_on)

    @property
    def _essentials(self) -> tuple[object, ...]:
        red = {key: state for key, state in self.results.items() if state in RED_STATES}
        return self.sha, self.pull, self.runs, red


def poll(providers: Providers, target: Target, last: Snapshot) -> Poll:
    """`last` is of the last triage, which says what runs there are beside those that the host lists."""
    forge, ci = providers
    pull = forge.get_pull(last.pr.number) if last.pr else None
    sha = last.sha or ""
    if pull and not (target.sha or target.run_id or target.job_id):
        sha = pull.head_sha
    elif target.branch and not target.sha:
        sha = forge.branch_tip(target.branch) or sha
    known = {run.id: run for run in last.runs} if sha == last.sha else {}
    listed = ci.list_runs(sha=sha, limit=MOST_RUNS)
    runs = {run.id: run for run in listed if run.id in known or run.event in _TESTING_EVENTS}
    checks = forge.checks_of(sha, reads := Reads())
    if reads.failed:
        raise Temporary(reads.failed[0].replace("`", ""))
    results = {
        (check.run_id or check.source, check.name): check.state
        for check in checks
        if check.run_id in (None, *runs)
    }
    # No check shows the jobs of a merge queue's run, nor any to a fine-grained token. A build may post none.
    checked = {check.run_id for check in checks}
    for run in known.values():
        if run.id not in checked and not is_only_checks(run) and runs.get(run.id, run).status != "completed":
            with suppress(Refused):  # Of a private build, only the statuses tell.
                (runs[run.id],) = ci.with_jobs([ci.get_run(run.id)], lambda _: False)
                results |= {(run.id, job.name): job.state for job in runs[run.id].jobs}
    ends = {run.id: (run.attempt, run.conclusion) for run in runs.values()}
    return Poll(sha, _state_of(pull), ends, results)


def _state_of(pull: PullRequest | None) -> tuple[int, bool, bool] | None:
    return (pull.number, pull.open, pull.has_conflicts) if pull else None
