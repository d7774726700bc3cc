"""The causes in a region of output in which test cases failed."""

from dataclasses import replace

from amdbot.logs.knowledge import CLEARING, DEATHS, DIAGNOSTICS
from amdbot.logs.rank.candidates import ranked
from amdbot.logs.rank.context import LAST_RESORT, UNEXPLAINED, UNREAD, Finding, is_assertion, unexplained
from amdbot.logs.rank.errors import between, outside
from amdbot.logs.rank.plain_output import causes_in, is_cut_off
from amdbot.logs.rank.precedence import (
    NEAR,
    best_symptom,
    first_cause,
    first_causes,
    is_cause,
    is_fatal,
    siblings,
)
from amdbot.logs.rank.region import Region
from amdbot.logs.rank.reports import own_error
from amdbot.logs.rank.retries import since_retry
from amdbot.logs.rank.wording import wording_of
from amdbot.logs.results.attempts import Attempt, number
from amdbot.logs.rules.rule import Hit

MOST_CASES = 200
"""So many are read in full. The others are only named."""
_ALWAYS_READ = 30
"""A later case is not read if an earlier one printed the very same errors."""


def causes_of_cases(region: Region, failed: list[Attempt]) -> list[Finding]:
    """Each case's own cause, and the independent ones around them. A fatal one comes first."""
    alike, unread = _grouped_by_error(failed, region)
    errors = outside(region.errors, [span for cases in alike for case in cases for span in _spans(case)])
    # A root error counts even in a case that is not read.
    errors = outside(errors, [span for case in unread for span in _spans(case)], keep=("ending", "root"))
    reports = [span for case in failed for span in _spans(case)]
    around = since_retry(replace(region, errors=errors, ignored=region.ignored + reports))
    causes = first_causes(around.errors)
    # What one failed case printed and survived explains no other.
    outputs = [(case.first, case.last) for case in failed if case.started and not case.is_file]
    shared = [hit for hit in causes if is_fatal(hit) or outside([hit], outputs)]
    # A mere line about the network does not make a failed test the network's fault.
    explanation = next((hit for hit in shared if hit.rule.class_ not in CLEARING or hit.traceback), None)
    found: list[Finding] = []
    all_explained = True
    for case, *others in alike:
        own, nearby = own_error(case, region)
        all_explained &= own is not None
        findings = _of_case(case, own, nearby, explanation, around)
        found += [replace(finding, attempts=finding.attempts + others) for finding in findings]
    end = max(max([case.last, *(report.head.line for report in case.reports)]) for case in failed)
    known = {finding.hit for finding in found}
    for cause in causes:
        stands_alone = (
            is_fatal(cause) or cause.rule.class_ in DIAGNOSTICS or cause.line > end or not all_explained
        )
        if stands_alone and cause not in known:
            found.append(around.finding(cause, _running_at(cause, region)))
    cut = [] if any(is_fatal(finding.hit) for finding in found) else _cut_short(around, end)
    found += cut
    if unread or _counted_more(region, failed):
        found.append(region.finding(unexplained(0, "", UNREAD), unread))
    last = {each.hit for each in found if each.hit.rule in (LAST_RESORT, UNREAD)}
    last |= {each.hit for each in cut if is_cut_off(each.hit)}
    return sorted(found, key=lambda finding: (not is_fatal(finding.hit), finding.hit in last))


def _spans(case: Attempt) -> list[tuple[int, int]]:
    """The lines of a failed case's reports and result."""
    result = [(case.result.line, case.result.line)] if case.result and not case.is_file else []
    return [(report.head.line, report.last) for report in case.reports] + result


def _grouped_by_error(failed: list[Attempt], region: Region) -> tuple[list[list[Attempt]], list[Attempt]]:
    """The cases to read, each with those that it stands for, and the rest."""
    alike: list[list[Attempt]] = []
    by_words: dict[tuple[str, ...], list[Attempt]] = {}
    unread = []
    for case in failed:
        words = tuple(hit.message for span in _spans(case) for hit in between(region.errors, *span))
        words += (case.result.groups["message"],) if case.result and "message" in case.result.groups else ()
        # Two tests' assertions are two faults, whatever their words.
        words += (case.name.partition("[")[0],) if any(map(is_assertion, words)) else ()
        if len(alike) >= _ALWAYS_READ and words and words in by_words:
            by_words[words].append(case)
        elif len(alike) < MOST_CASES:
            alike.append([case])
            by_words.setdefault(words, alike[-1])
        else:
            unread.append(case)
    return alike, unread


def _of_case(
    case: Attempt, own: Hit | None, nearby: list[Hit], explanation: Hit | None, around: Region
) -> list[Finding]:
    """A case's own error stands, unless it is a symptom that an error in or around its output explains."""
    near = first_cause(nearby)
    if own and is_cause(own):
        deadly = near and is_fatal(near) and not is_fatal(own) and near.rule.class_ not in CLEARING
        return [_in_case(hit, case, nearby, around) for hit in ([near] if near and deadly else []) + [own]]
    # No error that comes later, and that its process survives, has killed this case.
    died_before = own and own.rule.class_ in DEATHS and explanation and explanation.line > own.line
    cause = near or (None if died_before and explanation and not is_fatal(explanation) else explanation)
    if cause is None:
        return [_in_case(own or _fallback_headline(case, around), case, nearby, around)]
    found = [_in_case(cause, case, nearby, around) if near else around.finding(cause, [case])]
    found[0].effects = [own, *found[0].effects] if own else found[0].effects
    doubtful = cause.rule.class_ in CLEARING and not cause.traceback
    if doubtful or (own and is_cut_off(own) and not is_fatal(cause)):
        found.append(_in_case(own or _fallback_headline(case, around), case, nearby, around))
    return found


def _in_case(hit: Hit, case: Attempt, nearby: list[Hit], around: Region) -> Finding:
    spans = [(report.head.line, report.last) for report in case.reports] + [(case.first, case.last)]
    first, last = next(
        (span for span in spans if span[0] <= hit.line <= span[1]), (around.first, around.last)
    )
    others = [each for each in nearby if each is not hit]
    return Finding(hit, first, last, [case], siblings(hit, nearby), others)


def _fallback_headline(case: Attempt, around: Region) -> Hit:
    """The headline of a failed case that printed no error."""
    head = case.reports[0].head if case.reports else case.result
    line = head.line if head else case.first
    until = min((test.first for test in around.running if not test.is_file), default=around.last + 1)
    symptoms = [hit for hit in around.errors if hit.rule.rank == "symptom" and hit.line < until]
    if not case.reports and (symptom := best_symptom(symptoms)):
        return symptom
    before = ranked(around.within(max(around.first, case.first if case.started else line - NEAR), line))
    if before and before[0].hit.rule is UNEXPLAINED and wording_of(before[0].hit.text).is_message:
        return before[0].hit
    return unexplained(line, around.context.text.at(line), LAST_RESORT)


def _running_at(hit: Hit, region: Region) -> list[Attempt]:
    running = [attempt if attempt.first <= hit.line else attempt.parent for attempt in region.running]
    return [attempt for attempt in running if attempt]


def _cut_short(around: Region, end: int) -> list[Finding]:
    """What stopped the run after its failed cases is a failure of its own."""
    unfinished = next((test for test in around.running if not test.is_file), None)
    if unfinished:
        errors = between(around.errors, unfinished.first, around.last)
        return causes_in(replace(around, first=unfinished.first, errors=errors))
    later = between(around.errors, end + 1, around.last)
    stops = [hit for hit in around.errors if hit.rule.rank == "ending"]
    # Once the runner has counted its tests, a file can only hang on what a failed one left behind.
    if between(around.section.marks("finished"), end, around.last):
        later = [hit for hit in later if hit.rule.details.get("cause") != "test_limit"]
    stops += [hit for hit in later if not is_cause(hit) and hit.rule.class_ in (*DEATHS, "timeout")]
    return [around.finding(stop) for stop in stops[:1]]


def _counted_more(region: Region, failed: list[Attempt]) -> bool:
    """The runner's summary counts failures that were not found."""
    summaries = between(region.section.marks("finished"), region.first, region.last)
    counted = number(summaries[-1].groups.get("failed")) if summaries else None
    return bool(counted and counted > sum(max(len(case.reports), 1) for case in failed))
