"""The three-line verdict: whose fault, is CI complete, what blocks the merge."""

from amdbot.model import RED_STATES, Kind, MergeGate, Summary
from amdbot.prose import capital, count, listing
from amdbot.triage.case import name_of_change
from amdbot.triage.report.dropped import unguarded
from amdbot.triage.report.merge_gate import gate_sentence
from amdbot.triage.report.standing import Standing


def summarise(standing: Standing, gates: list[MergeGate]) -> Summary:
    merge = gate_sentence(gates) + _merge(standing, "other " if gates else "")
    return Summary(fault=_fault(standing), completeness=_completeness(standing), merge=merge)


def _fault(standing: Standing) -> str:
    snapshot = standing.evidence.snapshot
    change = name_of_change(snapshot)
    likely, possibly, unknown, unlikely = (
        len(standing.rows(related)) for related in ("likely", "possibly", "unknown", "unlikely")
    )
    total = likely + possibly + unknown + unlikely
    share = "the failure" if total == 1 else f"{likely or possibly or unknown} of {total} distinct failures"
    if likely:
        more = f", and cannot be ruled out for {possibly} more" if possibly else ""
        deciding = {row.failure.reasons[0].kind for row in standing.rows("likely") if row.failure}
        start = f"In Claude's opinion {change}" if deciding == {Kind.OPINION} else capital(change)
        return f"{start} likely caused {share}{more}."
    if possibly:
        return f"Needs a look: {change} cannot be ruled out for {share}."
    if unknown and snapshot.change is None:
        return f"Found {count(total, 'distinct failure')}, with no change to judge against."
    if unknown:
        rest = f"; the rest are not related to {change}" if unlikely else ""
        return f"Too little is known to judge {share}{rest}."
    if standing.red_checks:
        names = listing([check.name for check in standing.red_checks])
        return f"Too little is known to judge the required check {names}, which failed."
    if not total and (snapshot.partial or standing.failed_reads or standing.stillborn_runs):
        return "No failed job was seen, but part of CI is missing."
    if not total and any(job.state == "unknown" for job in standing.jobs):
        return "No failure was found."
    return _cleared(standing, change, total)


def _cleared(standing: Standing, change: str, total: int) -> str:
    """None of the `total` failures is the change's. It says what still needs a look."""
    so_far = " so far" if standing.gaps else ""
    cleared = f"No failure{so_far} is related to {change}" if total else f"Nothing has failed{so_far}"
    if standing.left_red and not total:
        return f"Nothing has failed at this commit, but {listing(standing.left_red)} failed when it last ran."
    if standing.overlooked:
        return f"{cleared if total else f'No job has failed{so_far}'}, but a test fails in a job that passed."
    if dropped := unguarded(standing.evidence.source):
        of_what = " of code that it changes" if any(test.covers for test in dropped) else ""
        return f"{cleared}, but {'it' if total else change} drops a test{of_what}."
    return f"{cleared}."


def _completeness(standing: Standing) -> str:
    passed = sum(job.state == "passed" for job in standing.jobs)
    skipped = sum(job.state == "skipped" for job in standing.jobs) - len(standing.blocked)
    if standing.evidence.snapshot.scope == "logs":
        gaps = f": {'; '.join(standing.gaps)}" if standing.gaps else ""
        return f"Only the {count(len(standing.jobs), 'log')} given could be seen{gaps}."
    tally = f"{passed} of {count(len(standing.jobs), 'job')} passed"
    tally += f"; {skipped} skipped, which tested nothing" if skipped else ""
    blocked = [job.name for job in standing.blocked]
    tally += f"; {len(blocked)} blocked, and so not tested: {listing(blocked)}." if blocked else "."
    snapshot = standing.evidence.snapshot
    if snapshot.denied != snapshot.unseen_results:
        tally += " Other Apps' checks were not read."
    if standing.gaps:
        return f"CI is not complete: {'; '.join(standing.gaps)}." + (f" {tally}" if standing.jobs else "")
    return f"CI has finished: {tally}"


def _merge(standing: Standing, other: str) -> str:
    snapshot = standing.evidence.snapshot
    if snapshot.pr is None:
        return ""
    if not snapshot.pr.open:
        return "The PR is merged." if snapshot.pr.merged_at else "The PR is closed."
    if standing.outdated:
        return "The PR has newer CI than this, and that decides the merge."
    required = standing.required
    red = [name for name, states in required.items() if not states.isdisjoint(RED_STATES)]
    awaited = [name for name, states in required.items() if states <= {"pending"}]
    blockers = {
        "conflicts with the base branch": snapshot.pr.has_conflicts,
        "the PR is a draft": snapshot.pr.draft,
        f"required {listing(red)} failed": red,
    }
    blocking = "; ".join(text for text, present in blockers.items() if present)
    unseen = f" No result seen yet for required {listing(awaited)}." if awaited else ""
    if blocking:
        return f"The merge is blocked: {blocking}.{unseen}"
    if awaited:
        return unseen.strip()
    if snapshot.required_checks is None and not required:
        return "Which checks are required for the merge could not be read."
    advisory = "; the red ones are advisory" if standing.rows() and not other else ""
    return f"No {other}required check blocks the merge{advisory}."
