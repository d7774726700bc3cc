"""Which of a step's matching lines report an error, and which exceptions belong together."""

import re
from bisect import bisect_left, bisect_right
from operator import attrgetter

from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import MESSAGES
from amdbot.logs.rank.context import Context, unexplained
from amdbot.logs.rank.precedence import is_cause
from amdbot.logs.rank.wording import shape, wording_of
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.steps import Section
from amdbot.logs.rules.rule import Hit, Rank, Rule

EXCEPTION = Rule("traceback", class_="test_failure", broad=True)
_LOCATED_ERROR = Rule("placed-error", class_="compile_error")
_LOCATED_LINT = Rule("placed-lint", class_="lint", summary="Lint rule {check}")

_MOST_TRACEBACKS = 200
_MOST_LOCATIONS = 300
_LONGEST_TRACEBACK = 600
_RAISED = re.compile(r"(?P<exception>(?:[A-Za-z_]\w*\.)*(?:_?[A-Z]\w+|(?<=\.)\w+))(?:: |:?$)")
_line = attrgetter("line")


def between(hits: list[Hit], first: int, last: int) -> list[Hit]:
    return hits[bisect_left(hits, first, key=_line) : bisect_right(hits, last, key=_line)]


def outside(hits: list[Hit], spans: list[tuple[int, int]], keep: tuple[Rank, ...] = ("ending",)) -> list[Hit]:
    inside = {hit for first, last in spans for hit in between(hits, first, last)}
    return [hit for hit in hits if hit not in inside or hit.rule.rank in keep]


def errors_of(section: Section, ignored: list[tuple[int, int]], context: Context) -> list[Hit]:
    names_test = {hit.line: hit for hit in section.hits if hit.rule.mark and "case" in hit.groups}
    errors = [hit for hit in section.hits if not hit.rule.mark and not _is_in_a_name(hit, names_test)]
    for mark in names_test.values():
        # Only the message after a test's name counts: the name may be `test_x[CUDA out of memory]`.
        if "message" in mark.groups and (error := context.error_in(mark.line, mark.groups["message"])):
            errors.append(Hit(error.rule, mark.line, mark.text, error.message, error.groups))
    errors += _above_locations(section, {hit.line for hit in errors}, context)
    errors = outside(sorted(errors, key=_line), ignored)
    errors = [hit for hit in errors if hit.rule.rank == "ending" or not context.is_noise(hit.text, hit.rule)]
    errors = _with_tracebacks(errors, outside(section.marks("traceback"), ignored), section, context)
    errors = _without_clean_exits(errors)
    # Buildkite says why it stops a command, and then gives it the status -1.
    exits = max((hit.line for hit in section.marks("exit") if not hit.message.endswith(" -1")), default=0)
    return [hit for hit in errors if _counts(hit, exits, context)]


def _is_in_a_name(hit: Hit, names_test: dict[int, Hit]) -> bool:
    """An annotation's ending is only put on the last line, which may be the start of a test."""
    mark = names_test.get(hit.line)
    return mark is not None and (hit.rule.rank != "ending" or hit.text == mark.text)


def _above_locations(section: Section, known: set[int], context: Context) -> list[Hit]:
    """The errors that have no set words, but name their location on the next line."""
    found = []
    for location in [location for location in section.marks("place") if location.line - 1 not in known][
        -_MOST_LOCATIONS:
    ]:
        hit = unexplained(location.line - 1, context.text.at(location.line - 1), _LOCATED_ERROR)
        if check := re.match(
            r"(?:error\[)?(?P<check>[A-Z]{1,5}\d{3,4}|[a-z]+(?:-[a-z]+)+)\]?:? ", hit.message
        ):
            hit.rule, hit.groups = _LOCATED_LINT, check.groupdict()
        if check or hit.message.startswith("error"):
            found.append(hit)
    return found


def ignored_spans(section: Section, attempts: list[Attempt]) -> list[tuple[int, int]]:
    """What was printed by a test that passed, about an attempt that was repeated, or before a recovery."""
    spans = []
    passed_on_retry = {attempt.key for attempt in attempts if attempt.retried and attempt.outcome == "passed"}
    for attempt in attempts:
        passed = attempt.outcome in ("passed", "skipped") and (attempt.result or attempt.is_file)
        is_undone = attempt.superseded and (attempt.is_file or attempt.key in passed_on_retry)
        if attempt.started and (passed or is_undone):
            spans.append((attempt.first, attempt.last))
        if attempt.undone:
            spans += [(report.head.line, report.last) for report in attempt.reports]
            spans += [(attempt.result.line, attempt.result.line)] if attempt.result else []
    start = section.output
    for hit in section.marks("start", "recovered") if section.marks("recovered") else []:
        spans += [(start, hit.line)] if hit.rule.mark == "recovered" else []
        start = hit.line
    return spans + _probes(section)


def _probes(section: Section) -> list[tuple[int, int]]:
    """The trial builds that a configure step outlived."""
    spans, start = [], 0
    for hit in section.marks("probe"):
        if start and "done" in hit.groups:
            spans.append((start, hit.line))
        start = 0 if hit.groups else start or hit.line
    return spans


def _counts(hit: Hit, last_exit: int, context: Context) -> bool:
    if hit.rule.rank == "ending":
        return hit.flagged or hit.line >= last_exit
    if _was_asked_for(hit, context):
        return False
    return not context.passing or hit.flagged or shape(hit.text) not in context.passing


def _without_clean_exits(errors: list[Hit]) -> list[Hit]:
    """A program that ends well cancels what it was doing, and may print that as a chain of exceptions."""
    exits = [hit for hit in errors if re.match(MESSAGES["clean_exit"], hit.message)]
    chains = {hit.traceback for hit in exits} - {0}
    return [hit for hit in errors if hit not in exits and (is_cause(hit) or hit.traceback not in chains)]


def _was_asked_for(hit: Hit, context: Context) -> bool:
    """A process was killed just after the script said that it would stop it."""
    if hit.rule.details.get("signal") != "SIGKILL" or hit.flagged:
        return False
    before = context.text.texts(hit.line - 2, hit.line - 1)
    is_announced = any(re.search(MESSAGES["shutting_down"], message_of(text)) for text in before)
    return is_announced and not any(map(context.reads_as_error, before))


def _with_tracebacks(errors: list[Hit], headers: list[Hit], section: Section, context: Context) -> list[Hit]:
    """Adds the exceptions that no rule knows, and drops those that were caught, and quoted source lines."""
    if len(headers) > _MOST_TRACEBACKS:
        headers = headers[: _MOST_TRACEBACKS // 2] + headers[-_MOST_TRACEBACKS // 2 :]
    chained = {hit.line for hit in section.marks("chained")}
    fatal = {hit.line for hit in section.marks("fatal")}
    exits = {hit.line for hit in section.marks("exit")}
    retries = {hit.line for hit in section.marks("retry")}
    by_line = {hit.line: hit for hit in reversed(errors)}
    dropped: set[int] = set()
    added = []
    start, caught, deadly = 0, False, False
    for header in headers:
        if not start or chained.isdisjoint(range(header.line - 3, header.line)):
            start = header.line
            deadly = not fatal.isdisjoint((start - 1, start))
            before = [] if start - 1 in retries else context.text.texts(start - 1, start - 1)
            before = [text for text in before if not _is_idle_warning(text)]
            caught = not deadly and any(_announces_caught(text, context) for text in [header.text, *before])
        sources, end, text = _walk(header.line, section.last, context)
        dropped.update(sources)
        if not end:
            continue
        if end not in by_line:
            by_line[end] = unexplained(end, text, EXCEPTION)
            by_line[end].groups = {"exception": by_line[end].message.partition(":")[0]}
            added.append(by_line[end])
        by_line[end].traceback, by_line[end].fatal = by_line[end].traceback or start, deadly
        if caught and end + 1 not in exits:  # The step's last exception was not caught, whatever came before.
            dropped.add(end)
    return sorted((hit for hit in errors + added if hit.line not in dropped), key=_line)


def _is_idle_warning(text: str) -> bool:
    """It tells of nothing that went wrong, so a traceback below it is not its own."""
    wording = wording_of(text)
    return wording.is_warning and not (wording.is_alarming or text.endswith(":"))


def _announces_caught(text: str, context: Context) -> bool:
    rule = context.scanner.noise(text, context.budget)
    return bool(rule and rule.details.get("traceback") == "caught")


def _walk(header: int, last: int, context: Context) -> tuple[list[int], int, str]:
    """A traceback's source lines, and the number and text of its exception's line."""
    sources: list[int] = []
    frame_indent, strays = None, 0
    for first in range(header + 1, min(header + _LONGEST_TRACEBACK, last) + 1, 16):
        for number, text in context.text.numbered(first, min(first + 15, last)):
            message = message_of(text)
            indent = text.find(message)
            if message.startswith('File "'):
                frame_indent = indent
                continue
            if frame_indent is not None and indent > frame_indent:
                sources.append(number)
            elif _RAISED.match(message):
                return sources, number, text
            elif message and (strays := strays + 1) > 12:
                return sources, 0, ""
    return sources, 0, ""
