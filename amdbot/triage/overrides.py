"""Applies what people said: a known issue clears an open failure, and a dispute withdraws a clearance."""

from dataclasses import replace

from amdbot.model import Failure, JudgedFailure, Kind, KnownIssue, LogReading, Reason, TestId
from amdbot.prose import code, listing
from amdbot.triage.case import Case
from amdbot.triage.compare import Comparison
from amdbot.triage.doubts import remedy


def known_issue(case: Case, reasons: list[Reason]) -> Reason | None:
    """`KNOWN_ISSUE` if one covers each failing test, else why the nearest does not. None if none is near."""
    platform, tests = case.profile.platform(case.job.name), case.failure.tests
    recorded = (known.within(case.profile.bot.known_days) for known in case.evidence.history.known_issues)
    near = [known for known in recorded if known.platform == platform and known.test in tests]
    if not near:
        return None
    misfits = {known.key: _misfit(case, known, reasons) for known in near}
    covering = {known.test: known for known in reversed(near) if misfits[known.key] is None}
    uncovered = [test for test in tests if test not in covering]
    if not uncovered:
        known = min(covering.values(), key=lambda known: known.expires_at)
        text = (
            f"It is known issue #{known.issue}: the same test with the same error, as {code(known.by)} "
            f"recorded it. That lasts until {known.expires_at:%Y-%m-%d}"
        )
        return Reason(kind=Kind.KNOWN_ISSUE, text=text, points="away", url=known.issue_url)
    now = case.evidence.snapshot.taken_at
    known = max(near, key=lambda known: (known.test in uncovered, known.in_force(now)))
    why = misfits[known.key] if known.test in uncovered else f"{listing(uncovered)} fails too"
    text = f"Known issue #{known.issue} does not cover it: {why}"
    return Reason(kind=Kind.KNOWN_ISSUE_UNFIT, text=text, url=known.issue_url)


def why_too_vague(failure: Failure, reading: LogReading) -> str | None:
    """Prose: why a known issue cannot tell this failure from others."""
    if not failure.tests:
        return "it is in no test"
    if not failure.specific or failure.class_ == "unknown":
        return f"{code(failure.headline.text, 100)} is too general an error, which any break may give"
    if reading.problem or reading.error_lines is None or failure.fingerprint not in reading.signatures:
        return "its log could not be read whole"
    return None


def why_touched(case: Case, reasons: list[Reason]) -> str | None:
    """Prose: how the change touches the failing code, or may. Only importing a changed file is no touch."""
    if not (case.whole_change_known and case.evidence.source.has_tree and case.facts.test_files):
        return f"it cannot be shown that {case.changer} leaves the failing code alone"
    files = [*case.facts.test_files, *(hit.path for hit in case.facts.frames)]
    files += [*(call.path for call in case.facts.calls), *(item.path for item in case.job_facts.inputs)]
    # A test gets the fixtures and hooks of these without naming them.
    conftests = [path for path in case.edits if path.rpartition("/")[2] == "conftest.py"]
    for test in case.facts.test_files:
        files += [path for path in conftests if test.startswith(path.removesuffix("conftest.py"))]
    if touched := [path for path in dict.fromkeys(files) if path in case.edits]:
        return f"{case.changer} touches {listing(touched)}"
    links = [reason for reason in reasons if reason.points == "at_pr" and reason.kind != Kind.REACHES]
    if (
        links
        or case.tightly_linked
        or any(r.kind in (Kind.LINK_UNKNOWN, Kind.MAY_READ_TEXT) for r in reasons)
    ):
        return f"the evidence links it to {case.changer}"
    return None


def alone(reading: LogReading, failure: Failure, test: TestId) -> LogReading:
    """What the log says of this one test's failure."""
    others = set(failure.tests) - {test}
    return LogReading(
        outcome="failed",
        failures=[failure.model_copy(update={"tests": [test], "excerpt": []})],
        signatures={failure.fingerprint: reading.signatures[failure.fingerprint]},
        error_lines=[
            line
            for line in reading.error_lines or []
            if line.failure == failure.fingerprint and line.test not in others
        ],
    )


def compare_with(case: Case, known: KnownIssue) -> Comparison:
    ours = alone(case.evidence.readings[case.job.id], case.failure, known.test)
    return replace(case.controls.comparer, reading=ours).compare(ours.failures[0], [known.reading])


def _misfit(case: Case, known: KnownIssue, reasons: list[Reason]) -> str | None:
    if not case.profile.bot.known_days:
        return "the profile allows none"
    if not known.in_force(case.evidence.snapshot.taken_at):
        return {
            "closed": "it was closed. If that was a fix, merge the base branch",
            "withdrawn": "it was withdrawn",
            "renewed": "it was replaced",
            None: f"it expired on {known.expires_at:%Y-%m-%d}",
        }[known.ending]
    if known.issue in case.evidence.history.named_issues:
        return f"{case.changer} says that it fixes the issue, and so answers for the test"
    if why := why_too_vague(case.failure, case.evidence.readings[case.job.id]) or why_touched(case, reasons):
        return why
    outcome, difference, _ = compare_with(case, known)
    return None if outcome == "same" else f"the error is not the same: {difference}"


def unless_disputed(case: Case, judged: JudgedFailure) -> JudgedFailure:
    """A dispute never makes a verdict greener, so one of a 🔴 is only noted."""
    platform = case.profile.platform(case.job.name)
    for dispute in case.evidence.history.disputes:
        if dispute.related != judged.related or not dispute.is_about(platform, case.failure):
            continue
        if judged.related == "likely":
            note = Reason(kind=Kind.DISPUTED, text=f"{code(dispute.by)} disputes this", url=dispute.url)
            return judged.model_copy(update={"reasons": [*judged.reasons, note]})
        text = f"It was cleared, but {code(dispute.by)} disputes that"
        doubt = Reason(kind=Kind.DISPUTED, text=text, url=dispute.url, at=dispute.at)
        return reopened(judged, doubt)
    return judged


def reopened(judged: JudgedFailure, doubt: Reason) -> JudgedFailure:
    """A cleared failure as 🟡, led by the doubt."""
    settle = Reason(kind=Kind.TO_SETTLE, text=remedy(judged, [doubt]).settles)
    return judged.model_copy(update={"related": "possibly", "reasons": [doubt, *judged.reasons, settle]})
