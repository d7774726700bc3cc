"""Guards a clearance: does the job's log hold more than its failures, and did they hide the change?"""

import re

from amdbot.model import ErrorLine, JudgedFailure, Kind, Reason
from amdbot.prose import capital, code, count, listing
from amdbot.triage.case import Case, stopped_step
from amdbot.triage.experiments.weighing import Weighing
from amdbot.triage.knowledge import NAMES
from amdbot.triage.signals.away import names_of
from amdbot.triage.signals.environment import stopped_in_setup
from amdbot.triage.table import ON_BASE

Cleared = list[tuple[Case, JudgedFailure]]


def unexplained_line(cleared: Cleared) -> Reason | None:
    """An error that belongs to none of the failures, and that no run which cleared them has too."""
    if all(_change_played_no_part(case, judged) or _passed_whole(case, judged) for case, judged in cleared):
        return None
    case, so_far = cleared[0][0], cleared[0][1].reasons[0].text
    reading = case.evidence.readings[case.job.id]
    if reading.error_lines is None:
        return Reason(
            kind=Kind.UNEXPLAINED, text="The log's other errors could not be compared with any run's"
        )
    controls = [
        control
        for each, _ in cleared
        for control in (
            each.controls.same(each.controls.at_base_commit)
            or each.controls.same(each.controls.on_base + each.controls.on_other_prs)
        )[:1]
    ]
    logs = [reading for control in controls for reading in control.readings]
    logs += [
        r.reading for each, _ in cleared for r in Weighing(each).streak[:1] if r.dispatched and r.reading
    ]
    theirs = list({id(reading): reading for reading in logs}.values())
    named = {test for failure in reading.failures for test in failure.tests}
    failed = len(named) or len(reading.failures)

    for result in reading.tests:
        if result.outcome == "failed" and result.test.case and result.test not in named:
            text = f"{so_far}. But {code(result.test)} failed too, and no error explains it"
            return Reason(kind=Kind.UNEXPLAINED, text=text, url=result.url)

    def matters(line: ErrorLine) -> bool:
        if line.role == "count":
            return int(line.text.split()[0]) > failed
        # With no failed run to set beside it, only a line that says something of its own counts.
        return line.failure is None and (line.role in ("message", "error", "chatter") or bool(theirs))

    for line, difference in case.controls.comparer.unexplained(filter(matters, reading.error_lines), theirs):
        what = difference.words if theirs else f"{code(line.text, 120)} is in no passing log"
        text = f"{so_far}. But line {line.line} is unexplained: {what}"
        return Reason(kind=Kind.UNEXPLAINED, text=text, url=case.job.url)
    return None


def hidden_change(case: Case, judged: JudgedFailure) -> Reason | None:
    """What a cleared failure kept from running, if the change could have broken it."""
    kinds = {reason.kind for reason in judged.reasons}
    if kinds & {Kind.CANNOT_AFFECT, Kind.GATE}:
        return None
    if _passed_whole(case, judged) and Kind.LINK_UNKNOWN not in kinds:
        # It has passed with the change, so all that is open is whether the change made it flaky.
        is_known = (
            case.facts.isolated
            or stopped_in_setup(case)
            or kinds & (ON_BASE | {Kind.FLAKY_ON_BASE, Kind.OTHER_PRS, Kind.KNOWN_ISSUE})
        )
        text = "The failure may run the changed code, and one pass does not show that it was as flaky before"
        return None if is_known or not case.changes_any_code else Reason(kind=Kind.HIDES_CHANGE, text=text)
    reads_text = re.search(NAMES["reads_text"], names_of(case))
    if Kind.INFRASTRUCTURE in kinds and not (reads_text or case.changes_any_code):
        return None
    inherited = Kind.CONTROL_FAILED in kinds or bool(kinds & ON_BASE and case.controls.at_base_commit)
    what = _what_did_not_run(case, inherited=inherited)
    return Reason(kind=Kind.HIDES_CHANGE, text=capital(what), url=case.failure.url) if what else None


def _what_did_not_run(case: Case, *, inherited: bool) -> str | None:
    reading, stopped = case.evidence.readings[case.job.id], stopped_step(case.job)
    if unreached := [result.test for result in reading.tests if result.outcome == "not_reached"]:
        return f"{count(len(unreached), 'test file')} did not run: {listing(unreached)}"
    later = [
        s.name for s in case.job.steps if stopped and s.number > stopped.number and s.conclusion == "skipped"
    ]
    if checks := [name for name in later if not re.search(NAMES["checks_nothing"], name.lower())]:
        return f"the step {listing(checks)} did not run"
    if reading.stopped_early or reading.error_lines is None:
        return reading.stopped_early or "how far the job got is not known"
    if not _edits_are_known(case):
        return "part of the change could not be read"
    tests, facts = case.failure.tests, case.facts
    if not (tests or inherited):
        return "the base commit has no result of this check to compare with"
    if not tests or facts.isolated:
        return None
    used = code(facts.calls[0].name) if facts.calls else "the changed code"
    return f"{listing(tests)} stopped at this failure, and may have had more to check of {used}"


def _edits_are_known(case: Case) -> bool:
    change, has_tree = case.evidence.snapshot.change, case.evidence.source.has_tree
    return case.whole_change_known and (
        has_tree or bool(case.failure.tests) or all(file.patch for file in (change.files if change else []))
    )


def _change_played_no_part(case: Case, judged: JudgedFailure) -> bool:
    """The change cannot touch the job, or the job failed before any of the change ran."""
    kinds = {reason.kind for reason in judged.reasons}
    never_ran = stopped_in_setup(case) or case.failure.details.get("cause") in ("never_started", "lost")
    return bool(kinds & {Kind.CANNOT_AFFECT, Kind.GATE}) or (Kind.INFRASTRUCTURE in kinds and never_ran)


def _passed_whole(case: Case, judged: JudgedFailure) -> bool:
    retried = any(reason.kind == Kind.PASSED_ON_RETRY for reason in judged.reasons)
    return retried and any(
        job.name == case.job.name and job.state == "passed" for job in case.run.earlier_jobs
    )
