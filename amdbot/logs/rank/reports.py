"""The error that a failed case's own report gives."""

import re
from dataclasses import replace
from itertools import pairwise

from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import CLEARING, MESSAGES
from amdbot.logs.rank.candidates import ranked
from amdbot.logs.rank.context import Context, is_assertion, unexplained
from amdbot.logs.rank.errors import between
from amdbot.logs.rank.precedence import best_symptom, first_cause, is_cause
from amdbot.logs.rank.region import Region
from amdbot.logs.rank.wording import wording_of
from amdbot.logs.results.attempts import Attempt, Report
from amdbot.logs.rules.rule import Hit, Rule

_REPORTED = Rule("test-report", class_="test_failure", broad=True)
_CHILD_FAILED = Rule("asserted-exit-code", rank="symptom", summary="A child process failed")

_LONGEST_READ = 1500
_LONGEST_COMMENTS = 200
_LONGEST_TAP_REPORT = 12
_FILE_DIED = "error: 'test failed'"
_THROWN = re.compile(r"# (\w*Error(?: \[\w+\])?: .*)")
_RAISED = re.compile(r"(?:##\[error\]|#\d+ [\d.]+ |\d+: )?\s*E(?: +\S|$)")


def own_error(case: Attempt, region: Region) -> tuple[Hit | None, list[Hit]]:
    """What ended the case, and all the errors in its output."""
    errors, context = region.errors, region.context
    nearby = between(errors, case.first, case.last) if case.started else []
    for report in case.reports[:1]:
        inside = between(errors, report.head.line, report.last)
        nearby += inside
        if report.head.message.startswith("not ok") and (thrown := _in_tap_comments(report, context)):
            return thrown, nearby
        if own := _in_report(report, inside, region):
            if (
                is_assertion(own.message)
                and re.search(MESSAGES["exit_code"], own.message)
                and first_cause([hit for hit in inside if hit is not own])
            ):
                return replace(own, rule=_CHILD_FAILED), [hit for hit in nearby if hit is not own]
            return own, nearby
    result = between(errors, case.result.line, case.result.line) if case.result else []
    if case.result and (message := case.result.groups.get("message")) and not case.is_file:
        return next(iter(result), Hit(_REPORTED, case.result.line, case.result.text, message, {})), nearby
    own = _first([hit for hit in nearby if hit.rule.class_ not in CLEARING or hit.traceback] + result)
    if own is None and case.started:
        said = (
            each.hit for each in ranked(region.within(case.first + 1, case.last)) if not each.hit.rule.name
        )
        own = next(
            (replace(hit, rule=_REPORTED) for hit in said if wording_of(hit.text).tells_of_error), None
        )
    return own, nearby


def _in_tap_comments(report: Report, context: Context) -> Hit | None:
    """Node prints what a test file died of as comments above its result."""
    body = context.text.texts(report.head.line, min(report.last, report.head.line + _LONGEST_TAP_REPORT))
    if _FILE_DIED not in map(str.strip, body):
        return None
    above = context.text.numbered(max(report.head.line - _LONGEST_COMMENTS, 1), report.head.line - 1)
    for number, text in reversed(list(above)):
        if not text.startswith("#"):
            break
        if thrown := _THROWN.match(text):
            known = context.error_in(number, thrown[1])
            return Hit(
                known.rule if known else _REPORTED, number, text, thrown[1], known.groups if known else {}
            )
    return None


def _in_report(report: Report, errors: list[Hit], region: Region) -> Hit | None:
    first, last = report.head.line, (report.captured or report.last + 1) - 1
    start = max(first + 1, last - _LONGEST_READ) if report.captured else first + 1
    texts = dict(region.context.text.numbered(start, min(last, start + _LONGEST_READ)))
    if raised := [number for number, text in texts.items() if _RAISED.match(text)]:
        return _of_pytest(raised, texts, errors)
    errors = between(errors, first, last)
    if exceptions := [hit for hit in errors if hit.traceback]:
        errors = between(errors, exceptions[0].line, last)
    if errors and (
        errors[0].traceback or errors[0].line - first <= 3 or errors[0].rule.class_ not in CLEARING
    ):
        return _with_values(_first(_without_lookalikes(errors)), texts)
    # With no exception, pytest closes with the place and the exception's name.
    closing = [unexplained(*line) for line in texts.items() if re.fullmatch(r"\S+:\d+: [A-Z]\w+", line[1])]
    body = replace(region.within(first + 1, last, is_report=True), errors=[])
    best = closing[-1:] or [each.hit for each in ranked(body) if _may_be_message(each.hit.text)]
    if best and "a warning label" in wording_of(best[0].text).signs:
        best = [hit for hit in best if wording_of(hit.text).is_error_like] or best
    return replace(best[0], rule=_REPORTED) if best else None


def _may_be_message(text: str) -> bool:
    wording = wording_of(text)
    return wording.has_news and (wording.tells_of_error or not wording.is_good_news)


def _with_values(hit: Hit | None, texts: dict[int, str]) -> Hit | None:
    """Moves from Jest's first line, which names only its matcher, to the expected value."""
    if hit and re.match(r"(?:Error: )?expect\(received\)", hit.message):
        for number in range(hit.line + 1, hit.line + 4):
            if re.match(r"Expected[a-z ]*: +\S", message_of(texts.get(number, ""))):
                return unexplained(number, texts[number], hit.rule)
    return hit


def _of_pytest(raised: list[int], texts: dict[int, str], errors: list[Hit]) -> Hit:
    """Only the lines that start with `E` are the error: the others are source code and arguments."""
    by_line = {hit.line: hit for hit in reversed(errors)}
    # Some relays put a blank line after each line.
    printed = [number for number, text in texts.items() if text.strip()]
    blocks = [now for before, now in pairwise([0, *printed]) if now in raised and before not in raised]
    # A syntax error's block opens with its location.
    starts = [
        next((n for n in range(start, start + 5) if n in by_line and n in raised), start)
        if message_of(texts[start]).startswith('File "')
        else start
        for start in blocks
    ]
    chain = []
    for number in raised:
        hit = by_line.get(number) or (
            unexplained(number, texts[number], _REPORTED) if number in starts else None
        )
        if hit and number in starts:
            hit.traceback = starts[0]
        chain += [hit] if hit else []
    final = next(hit for hit in chain if hit.line == starts[-1])
    if final.rule.class_ == "timeout" and not any(is_cause(hit) and not hit.rule.broad for hit in chain):
        return final
    return _first(_without_lookalikes(chain)) or final


def _without_lookalikes(errors: list[Hit]) -> list[Hit]:
    """Drops the network and runner errors that an assertion quotes: they are the test's data."""
    assertion = next((hit for hit in errors if is_assertion(hit.message)), None)
    return [hit for hit in errors if assertion is None or hit is assertion or hit.rule.class_ not in CLEARING]


def _first(errors: list[Hit]) -> Hit | None:
    return first_cause(errors) or best_symptom([hit for hit in errors if hit.rule.rank != "ending"])
