"""Decides the merge gate: it passes only when CI is complete and every red row is 🟢."""

from amdbot.config import Profile
from amdbot.config.merge_gate import is_named
from amdbot.model import GATE_CHECK, QUEUE_CHECK, GateState, Kind, MergeGate, Row, Run
from amdbot.prose import capital, code, count, listing
from amdbot.triage.report.coverage import find_coverage
from amdbot.triage.report.groups import group_jobs
from amdbot.triage.report.standing import Standing


def merge_gates(standing: Standing) -> list[MergeGate]:
    """The head's, and then that of the merge queue's commit. Each goes by the runs of its own commit.

    Otherwise a queue's run that is pending, or was cancelled, would keep the PR from being queued again.
    """
    snapshot = standing.evidence.snapshot
    may_merge = snapshot.pr and snapshot.pr.open and not standing.outdated
    if not (standing.profile.merge_gate.workflows and may_merge and snapshot.sha):
        return []
    commits = dict.fromkeys([snapshot.sha, *(run.sha for run in snapshot.runs if run.event == "merge_group")])
    return [_gate(_of_commit(standing, sha), sha) for sha in commits]


def gate_sentence(gates: list[MergeGate]) -> str:
    """Prose, to open the summary's line on merging. Its other lines say why."""
    words = {"success": "is open", "pending": "is waiting", "failure": "is shut"}
    said = [f"The merge gate {words[gate.state]}" for gate in gates[:1]]
    said += [f", and in the merge queue it {words[gate.state]}" for gate in gates[1:2]]
    return f"{''.join(said)}. " if said else ""


def _of_commit(standing: Standing, sha: str) -> Standing:
    snapshot, profile = standing.evidence.snapshot, standing.profile
    of_commit = [r for r in snapshot.runs if (r.sha if r.event == "merge_group" else snapshot.sha) == sha]
    runs = [run for run in of_commit if not profile.merge_gate.ignores(run.workflow, run.workflow_path)]
    left_out = {QUEUE_CHECK, *(job.name for run in of_commit if run not in runs for job in run.jobs)}
    # Which checks the queue's commit has was not read. The host waits for the required ones itself.
    required = [
        name for name in snapshot.required_checks or [] if name not in left_out and sha == snapshot.sha
    ]
    own = snapshot.model_copy(update={"runs": runs, "required_checks": required})
    evidence = standing.evidence.model_copy(update={"snapshot": own})
    jobs = [job for job in standing.jobs if job.id in own.jobs]
    coverage = standing.coverage if runs == snapshot.runs else find_coverage(evidence, profile)
    return Standing(jobs, group_jobs(jobs, profile), coverage, evidence, profile)


def _gate(standing: Standing, sha: str) -> MergeGate:
    state, text = _decide(standing)
    reasons = (reason for job in standing.jobs for failure in job.failures for reason in failure.reasons)
    cited = any(reason.kind == Kind.KNOWN_ISSUE for reason in reasons)
    now, known = standing.evidence.snapshot.taken_at, standing.evidence.history.known_issues
    relied_on = [each.key for each in known if cited and each.in_force(now)]
    return MergeGate(sha=sha, state=state, text=text, known_issues=relied_on)


def _decide(standing: Standing) -> tuple[GateState, str]:
    snapshot = standing.evidence.snapshot
    if any(job.name.lower() == GATE_CHECK for job in standing.jobs):
        return "failure", f"A job is called {code(GATE_CHECK)}, and could pass for the gate. Rename it"
    if rows := standing.rows("likely"):
        return "failure", f"{count(len(rows), 'failure')} likely caused by this PR: {_jobs_of(rows)}"
    # What was not read may be what clears a row, and a failure throws a PR out of the merge queue.
    if standing.failed_reads or snapshot.partial or snapshot.change is None or "statuses" in snapshot.denied:
        return "pending", "Part of the evidence could not be fetched"
    if rows := standing.rows("possibly"):
        return "failure", f"{count(len(rows), 'failure')} not cleared: {_jobs_of(rows)}"
    is_going = standing.pending or standing.unfinished_runs or standing.unapproved_runs
    if is_going or standing.awaited_checks:
        return "pending", capital("; ".join(standing.gaps))
    if rows := standing.rows("unknown"):
        return "failure", f"Too little is known to judge {_jobs_of(rows)}"
    if missing := _not_run(snapshot.runs, standing.profile):
        return "pending", f"{listing(missing)} has run no job on this commit"
    # A fine-grained token cannot be given check runs. A required one that it cannot read is awaited.
    if standing.gaps_in_ci:
        return "failure", f"CI is not complete: {'; '.join(standing.gaps_in_ci)}"
    cleared = len(standing.rows())
    return (
        "success",
        f"CI is complete, with {count(cleared, 'unrelated failure') if cleared else 'no failure'}",
    )


def _jobs_of(rows: list[Row]) -> str:
    return listing([job.name for row in rows for job in row.jobs])


def _not_run(runs: list[Run], profile: Profile) -> list[str]:
    """A workflow that never started leaves no trace, so only the profile can tell that it is missing."""
    # What a dispatch tests depends on its inputs, which the host does not give.
    ran = [r for r in runs if r.event != "workflow_dispatch" and any(j.state != "skipped" for j in r.jobs)]
    return [
        wanted
        for wanted in profile.merge_gate.workflows
        if not any(is_named(wanted, run.workflow, run.workflow_path) for run in ran)
    ]
