"""Keeps the merge gate's commit status true. Whatever goes wrong leaves it shut, and never red."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from amdbot.errors import AmdbotError
from amdbot.history.verdicts import PostedGate
from amdbot.model import BRANCH_EVENTS, GateState, MergeGate, PullRequest, Run
from amdbot.pipeline.record import open_history
from amdbot.pipeline.result import Triage
from amdbot.prose import code
from amdbot.providers.github.forge.merge_gate import (
    GateStatus,
    description_of,
    post_gate,
    pulls_with_other_bases,
    read_gate,
)
from amdbot.providers.threads import concurrently
from amdbot.service.bot.events import CI_EVENTS
from amdbot.service.bot.session import Session

FAILED_LOOK = "The last look at CI failed, and will be repeated"
MOST_RUNS = 100

log = logging.getLogger(__name__)


def is_on(session: Session) -> bool:
    return bool(session.profile.merge_gate.workflows)


def post(session: Session, triage: Triage, *, held: bool) -> bool:
    """`held` says that the look is not to be believed. False if it is to be repeated."""
    report, pull = triage.report, triage.evidence.snapshot.pr
    if pull is None or not is_on(session):
        return True
    if not pull.open:
        with open_history(session.settings, session.forge.repo) as history:
            history.verdicts.remove_gate(pull.number)
        return True
    comment = session.forge.find_report(pull.number)
    gates = report.merge_gates or [MergeGate(sha=pull.head_sha, state="pending", text=FAILED_LOOK)]
    gates = [_unless_shared(session, triage, pull, gate) for gate in gates]
    posted = [_post_one(session, triage, gate, (comment or pull).url, held=held) for gate in gates]
    with open_history(session.settings, session.forge.repo) as history:
        at, last = report.generated_at, history.verdicts.gates(pull.number).get(pull.number)
        since = last.since if last and last.gates == posted else at
        history.verdicts.save_gate(
            PostedGate(pr=pull.number, base_branch=pull.base_branch, gates=posted, at=at, since=since)
        )
    return all(gate.text != FAILED_LOOK for gate in posted)


def _unless_shared(session: Session, triage: Triage, pull: PullRequest, gate: MergeGate) -> MergeGate:
    """A status is the commit's. What one base branch clears, such as a stack's lower PR, another may not."""
    if gate.state != "success" or gate.sha != pull.head_sha or triage.report.verdict == "green":
        return gate
    with open_history(session.settings, session.forge.repo) as history:
        twins = {pr for pr, last in history.verdicts.gates().items() if last.gates[0].sha == gate.sha}
        disputes = [each for pr in twins - {pull.number} for each in history.overrides.disputes(pr)]
    if disputed := [each.pr for each in disputes if each.related == "unlikely" and each.ended_at is None]:
        text = f"PR {disputed[0]} has the same commit, and a clearance is disputed there"
    elif others := pulls_with_other_bases(session.github, pull):
        text = f"PR {others[0]} has the same commit and another base branch, so no clearance holds for both"
    else:
        return gate
    return MergeGate(sha=gate.sha, state="failure", text=text)


def _post_one(session: Session, triage: Triage, gate: MergeGate, url: str, *, held: bool) -> MergeGate:
    """GitHub takes only 1,000 statuses for a commit, so one that would change nothing is not sent."""
    standing = read_gate(session.github, gate.sha)
    if gate.state == "success":
        is_open = standing is not None and standing.state == "success"
        if held or not (is_open or _is_still_so(session, triage, gate, standing)):
            gate = MergeGate(sha=gate.sha, state="pending", text=FAILED_LOOK)
            if standing and not is_open:
                return gate
    if standing is None or standing[:3] != (gate.state, description_of(gate.text), url):
        post_gate(session.github, gate.sha, gate.state, gate.text, url)
    return gate


def _is_still_so(session: Session, triage: Triage, gate: MergeGate, standing: GateStatus | None) -> bool:
    """A look takes time, and lists can be stale. So before the gate opens, its grounds are read again."""
    snapshot = triage.evidence.snapshot
    if standing and standing.state == "failure" and standing.at > snapshot.taken_at:
        return False
    with open_history(session.settings, session.forge.repo) as history:
        in_force = {k.key for k in history.overrides.known_issues() if k.in_force(datetime.now(UTC))}
    if not in_force.issuperset(gate.known_issues):
        return False
    own = (run for run in snapshot.runs if run.sha == gate.sha and not run.external)
    seen = {run.id: run for run in own if counts(session, run)}
    newest = max((run.created_at for run in seen.values() if run.created_at), default=None)
    listed = session.ci.list_runs(sha=gate.sha, created_after=newest, limit=MOST_RUNS)
    if any(run.status != "completed" and run.event in CI_EVENTS and counts(session, run) for run in listed):
        return False
    now = concurrently(session.ci.get_run, list(seen))
    return all((run.attempt, run.status) == (seen[run.id].attempt, "completed") for run in now)


def shut(session: Session, pr: int, state: GateState, text: str) -> None:
    """At once, with no look at CI. It changes only a gate that is open."""
    with open_history(session.settings, session.forge.repo) as history:
        last = history.verdicts.gates(pr).get(pr)
        if last:
            now = datetime.now(UTC)
            gates = [
                MergeGate(sha=gate.sha, state=state, text=text) if gate.state == "success" else gate
                for gate in last.gates
            ]
            for gate in last.gates:
                shut_commit(session, gate.sha, state, text)
            history.verdicts.save_gate(last.model_copy(update={"gates": gates, "since": now}))
    # History may be older than the last status, as after a kill or with an Action's old artifact.
    if is_on(session):
        head = session.forge.get_pull(pr).head_sha
        if not (last and last.gates[0].sha == head):
            shut_commit(session, head, state, text)


def shut_commit(session: Session, sha: str, state: GateState, text: str) -> None:
    try:
        standing = read_gate(session.github, sha)
    except AmdbotError:
        post_gate(session.github, sha, state, text, None)
        return
    if standing and standing.state == "success":
        post_gate(session.github, sha, state, text, standing.url)


@contextmanager
def shutting_on_error(session: Session, pr: int) -> Iterator[None]:
    """What called for this look may be a failure, so an earlier pass must not outlive it."""
    try:
        yield
    except Exception:
        with if_possible():
            shut(session, pr, "pending", FAILED_LOOK)
        raise


@contextmanager
def if_possible() -> Iterator[None]:
    """For a shutting that a look at CI follows. Its failure must not keep the report from being updated."""
    try:
        yield
    except AmdbotError as error:
        log.warning("The merge gate could not be shut: %s", error)


def shut_after(session: Session, run: Run) -> None:
    """A red run is judged only after a wait, and its start may have gone unseen."""
    is_red = run.conclusion not in ("success", "skipped", "neutral")
    if is_red and _may_shut(session, run):
        with if_possible():
            shut_commit(session, run.sha, "pending", f"{code(run.workflow)} has ended, and is being judged")


def shut_while_going(session: Session, pr: int, runs: list[Run]) -> None:
    """For other services' runs, whose start shows only in the commit's checks."""
    if going := [run for run in runs if run.status != "completed" and _may_shut(session, run)]:
        shut(session, pr, "pending", f"{code(going[0].workflow)} is running")


def shut_during(session: Session, run: Run, *, again: bool) -> int | None:
    """Sets the gate to pending for a run that has started. Returns the PR, if that took back a result.

    A new commit gets a status too: until it has one, a job of the gate's name would pass for it.
    """
    if not _may_shut(session, run):
        return None
    text, standing = f"{code(run.workflow)} is running", read_gate(session.github, run.sha)
    if standing is None:
        if run.event in ("pull_request", "merge_group"):
            post_gate(session.github, run.sha, "pending", text, run.url)
        return None
    if standing.state == "pending" and not again:
        return None
    try:
        pr = session.forge.pull_of_run(run)
        if pr is None or not session.forge.get_pull(pr).open:
            return None
    except AmdbotError:
        shut_commit(session, run.sha, "pending", text)
        raise
    post_gate(session.github, run.sha, "pending", text, standing.url)
    return pr


def _may_shut(session: Session, run: Run) -> bool:
    """Not the default branch's run: a merge queue's commit keeps its status when it becomes the tip."""
    if not (is_on(session) and counts(session, run)):
        return False
    return (
        run.event not in (*BRANCH_EVENTS, "workflow_dispatch") or run.branch != session.forge.default_branch()
    )


def counts(session: Session, run: Run) -> bool:
    return not session.profile.merge_gate.ignores(run.workflow, run.workflow_path)
