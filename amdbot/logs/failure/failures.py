"""A job's failures: those of its failed steps, each once, with what GitHub's annotations add."""

import re
from dataclasses import dataclass, field, replace

from amdbot.logs.failure.annotations import annotated_ending, annotated_failures
from amdbot.logs.failure.describe import describe
from amdbot.logs.failure.diagnosis import Diagnosis, diagnose
from amdbot.logs.failure.excerpt import excerpt
from amdbot.logs.failure.fingerprint import fingerprint
from amdbot.logs.failure.signature import signature_of
from amdbot.logs.failure.why import ranking_of
from amdbot.logs.input.redaction import redact
from amdbot.logs.knowledge import DIAGNOSTICS, MESSAGES
from amdbot.logs.rank.causes import findings_of
from amdbot.logs.rank.context import LAST_RESORT, UNREAD, Context, Finding, unexplained
from amdbot.logs.rank.wording import wording_of
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.extent import stopped_early
from amdbot.logs.results.selection import Selections
from amdbot.logs.results.steps import Anchors, Section, failed_sections
from amdbot.logs.rules.rule import Hit
from amdbot.model import ErrorLine, Failure, Job, Line, Signature, TestId

MOST_FAILURES = 200
_MOST_EXCERPTS = 20
"""A later failure's excerpt is its headline."""
_MOST_STEPS = 10
_STEPS_AS_USUAL = 3
_WHY_INCOMPLETE = {"cap": "More failures than are listed", "gap": "Part of the log was left out"}

Steps = list[tuple[Section, list[Attempt]]]


@dataclass
class _Found:
    failure: Failure
    diagnosis: Diagnosis
    section: Section


def has_passed(steps: Steps, job: Job | None, context: Context) -> bool:
    if job and job.state in ("passed", "failed", "cancelled"):
        return job.state == "passed"
    if any(section.ended_badly or section.flagged or section.marks("gap") for section, _ in steps):
        return False
    return any(section.cleanup for section, _ in steps) or _ends_in_a_pass(*steps[-1], context)


@dataclass
class JobFailures:
    failures: list[Failure] = field(default_factory=list)
    signatures: dict[str, Signature] = field(default_factory=dict)
    error_lines: list[ErrorLine] | None = None
    stopped_early: str | None = None


def job_failures(
    steps: Steps, overflowed: list[tuple[int, int]], job: Job | None, anchors: Anchors, context: Context
) -> JobFailures:
    """The failures of a job that has not passed. A red job has at least one."""
    attempts = {section.first: each for section, each in steps}
    sections = [section for section, _ in steps]
    # In a fragment, or a job that was cut off, the last step is all that can have failed.
    failed = (
        failed_sections(sections, anchors) or [section for section in sections if not section.cleanup][-1:]
    )
    ending = _add_annotated_ending(job, failed, context)
    findings = _by_step(failed[:_MOST_STEPS], attempts, context)
    if not (job and job.steps):
        findings = [pair for pair in findings if not _was_allowed(*pair, findings[0], sections)]
    if not findings and job and job.state != "pending":
        findings = [(_last_line(failed[0], job, context), failed[0])]
    found, left_out = _described(findings, anchors, context)
    selections = Selections(context.text, context.profile)
    for each in found:
        selection = selections.of(each.diagnosis.finding.attempts, each.section)
        each.failure = each.failure.model_copy(update={"selection": selection})
    failures = [_with_excerpt(each, found, sections, ending, anchors, context) for each in found]
    if job and not any(failure.class_ != "unknown" or failure.specific for failure in failures):
        failures = distinct(annotated_failures(job, context)) or failures
    dropped = any(first <= step.last and step.first <= last for first, last in overflowed for step in failed)
    if left_out is not None or dropped or len(failed) > _MOST_STEPS:
        failures.append(incomplete("cap", _WHY_INCOMPLETE["cap"], left_out))
    elif any(section.marks("gap") for section in sections):
        failures.append(incomplete("gap", _WHY_INCOMPLETE["gap"]))
    if not context.to_compare:
        return JobFailures(failures)
    return _to_compare(
        failures, found, [(step, attempts[step.first]) for step in failed[:_MOST_STEPS]], context
    )


def _to_compare(failures: list[Failure], found: list[_Found], failed: Steps, context: Context) -> JobFailures:
    """The failures with what they are compared by."""
    from amdbot.logs.residue.error_lines import error_lines
    from amdbot.logs.residue.step import Cause, FailedStep

    by_fingerprint = {failure.fingerprint: failure for failure in failures}
    found = [each for each in found if each.failure.fingerprint in by_fingerprint]
    lines: list[ErrorLine] | None = []
    stopped = None
    for section, attempts in failed:
        own = [each for each in found if each.section is section]
        causes = [Cause(by_fingerprint[each.failure.fingerprint], each.diagnosis.finding) for each in own]
        more = error_lines(FailedStep(section, attempts, causes, context))
        lines = None if lines is None or more is None else lines + more
        stopped = stopped or stopped_early(
            section, attempts, [cause.failure for cause in causes], context.text
        )
    signatures = {each.failure.fingerprint: signature_of(each.diagnosis) for each in found}
    return JobFailures(failures, signatures, lines, stopped)


def distinct(failures: list[Failure]) -> list[Failure]:
    each_once = list({failure.fingerprint: failure for failure in reversed(failures)}.values())[::-1]
    more = [incomplete("cap", _WHY_INCOMPLETE["cap"])] if len(each_once) > MOST_FAILURES else []
    return each_once[:MOST_FAILURES] + more


def incomplete(why: str, summary: str, tests: list[TestId] | None = None) -> Failure:
    """Stands for what was not read or not listed, so that nothing is cleared on a part of the evidence."""
    return Failure(
        class_="unknown",
        headline=Line(line=0, text=summary.replace("`", "'")),
        fingerprint=fingerprint("incomplete", why),
        summary=summary,
        tests=tests or [],
        details={"incomplete": why},
        specific=False,
    )


def _ends_in_a_pass(section: Section, attempts: list[Attempt], context: Context) -> bool:
    """Its tests passed, and no error follows their summary."""
    if any(attempt.outcome in (None, "failed") and not attempt.undone for attempt in attempts):
        return False
    ends, summaries = section.marks("finished", "no_tests", "passed", "recovered"), section.marks("finished")
    if not ends or any(re.search(MESSAGES["counts_failures"], summary.message) for summary in summaries[-1:]):
        return False
    later = [
        hit for hit in section.hits if hit.line >= ends[-1].line and hit.rule.mark in (None, "traceback")
    ]
    # One case's pass, unlike a summary, says nothing of what follows it.
    is_one_case = ends[-1].rule.mark == "passed" and "case" in ends[-1].groups
    if later or section.last - ends[-1].line > (0 if is_one_case else 30):
        return False
    said = [wording_of(hit.text) for hit in context.errors_by_wording(ends[-1].line + 1, section.last)]
    return not any(wording.is_outright or "a failure mark" in wording.signs for wording in said)


def _add_annotated_ending(job: Job | None, failed: list[Section], context: Context) -> Hit | None:
    """An annotation's time limit or cancellation, put where the log would have had it."""
    ending = annotated_ending(job, context) if job else None
    if ending is None or any(hit.rule is ending.rule and hit.flagged for step in failed for hit in step.hits):
        return None
    step = next((step for step in failed if any(hit.rule.rank == "ending" for hit in step.hits)), failed[-1])
    ending.line = step.last
    step.add(ending)
    return ending


def _by_step(
    failed: list[Section], attempts: dict[int, list[Attempt]], context: Context
) -> list[tuple[Finding, Section]]:
    groups: list[list[tuple[Finding, Section]]] = []
    for section in failed:
        # A later step that printed nothing only passes an earlier one's failure on.
        silent = (
            section.last <= section.output
            and all(hit.rule.mark for hit in section.hits)
            and section.marks("exit")
        )
        if not (groups and silent) and (
            findings := _merged(findings_of(section, attempts[section.first], context))
        ):
            groups.append([(finding, section) for finding in findings])
    # A step that was allowed to fail may look like any other, so a known error leads.
    groups.sort(key=lambda group: group[0][0].hit.rule.class_ == "unknown" and not group[0][0].attempts)
    return [pair for group in groups for pair in group]


def _was_allowed(
    finding: Finding, section: Section, main: tuple[Finding, Section], sections: list[Section]
) -> bool:
    """An unknown error, after which the job went on as usual until a script failed in a known way."""
    if finding.hit.rule.class_ != "unknown" or finding.attempts or main[0].hit.rule.class_ == "unknown":
        return False
    went_on = [
        each for each in sections if section.first < each.first < main[1].first and not each.ended_badly
    ]
    is_action = re.fullmatch(r"Run [\w./-]+@\S+", main[1].title or "")
    return len(went_on) >= _STEPS_AS_USUAL and not is_action


def _merged(findings: list[Finding]) -> list[Finding]:
    """One finding for each line, and one for all of a compiler's or a linter's errors."""
    by_hit: dict[Hit, Finding] = {}
    kept = []
    for finding in findings:
        if known := by_hit.get(finding.hit):
            known.attempts = list(dict.fromkeys(known.attempts + finding.attempts))
            continue
        kept.append(finding)
        same = finding.siblings if finding.hit.rule.class_ in DIAGNOSTICS else []
        by_hit |= dict.fromkeys([finding.hit, *same], finding)
    return kept


def _described(
    findings: list[tuple[Finding, Section]], anchors: Anchors, context: Context
) -> tuple[list[_Found], list[TestId] | None]:
    """One for each fingerprint, and the tests of any past the cap, which a root error never is."""
    found: dict[str, _Found] = {}
    left_out: list[TestId] | None = None
    rules = set()
    for finding, section in findings:
        rule = finding.hit.rule
        is_full = len(found) >= MOST_FAILURES and (rule in rules or rule.rank != "root")
        if rule is UNREAD or is_full:
            left_out = (left_out or []) + [attempt.name for attempt in finding.attempts]
            continue
        rules.add(rule)
        step, _ = anchors.of_failure(section.last, section)
        step = section.heading_at(finding.hit.line or section.last, context.text) or step
        diagnosis = diagnose(finding, step and redact(step), context)
        new = _Found(describe(diagnosis, context), diagnosis, section)
        known = found.setdefault(new.failure.fingerprint, new).diagnosis
        known.tests = list(dict.fromkeys(known.tests + diagnosis.tests))
        known.finding.attempts = list(dict.fromkeys(known.finding.attempts + finding.attempts))
    return list(found.values()), left_out and list(dict.fromkeys(left_out))


def _with_excerpt(
    each: _Found,
    found: list[_Found],
    sections: list[Section],
    ending: Hit | None,
    anchors: Anchors,
    context: Context,
) -> Failure:
    finding, section = each.diagnosis.finding, each.section
    others = [other.diagnosis.finding for other in found if other is not each and other.section is section]
    job_name = [hit.line for hit in sections[0].marks("job")[:1]]
    headline = each.failure.headline
    is_early = any(each is other for other in found[:_MOST_EXCERPTS])
    lines = (
        excerpt(finding, each.diagnosis.locations, others, section, job_name, context)
        if is_early
        else [headline]
    )
    _, url = anchors.of_failure(headline.line, section)
    if finding.hit is ending:
        headline = Line(line=0, text=headline.text)
        lines = context.text.lines(max(section.first, section.last - 19), section.last)
    update = {
        "headline": headline,
        "excerpt": lines,
        "tests": each.diagnosis.tests,
        "step": each.diagnosis.step,
        "url": url,
        "why": ranking_of(finding, context) if context.why else None,
    }
    return each.failure.model_copy(update=update)


def _last_line(section: Section, job: Job, context: Context) -> Finding:
    tail = [
        pair for pair in context.text.numbered(max(section.first, section.last - 19), section.last) if pair[1]
    ]
    rule = (
        replace(LAST_RESORT, class_="cancelled")
        if job.state == "cancelled"
        else replace(LAST_RESORT, summary="No error in the log")
    )
    return Finding(unexplained(*(tail[-1] if tail else (0, "")), rule), section.first, section.last)
