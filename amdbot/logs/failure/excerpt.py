"""The lines that best show a failure, up to forty."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from amdbot.logs.failure.frames import Location
from amdbot.logs.failure.routine import without_routine
from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import MESSAGES
from amdbot.logs.rank.context import Context, Finding
from amdbot.logs.rank.errors import between
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.steps import Section
from amdbot.logs.rules.rule import Hit
from amdbot.model import Line

MOST_LINES = 40
WIDEST = 500
_RUNNERS_UP = 8


def excerpt(
    finding: Finding,
    locations: list[Location],
    others: list[Finding],
    section: Section,
    job_name: list[int],
    context: Context,
) -> list[Line]:
    """`others` are the step's other findings, of which it shows a line each."""
    # A line that was overwritten, or is very long, shows the part that matched.
    matched = {hit.line: hit.text for hit in [*finding.siblings, *finding.effects, finding.hit]}
    chosen: dict[int, str] = {}
    seen: set[str] = set()
    wanted = [
        number
        for number in _key_lines(finding, locations, others, section, context)
        if section.first <= number <= section.last
    ]
    for index, number in enumerate([*wanted, *job_name, *_surroundings(finding, section)]):
        if len(chosen) == MOST_LINES:
            break
        text = matched.get(number) or context.text.at(number)
        message = message_of(text)
        is_filler = (
            not message.strip("^~_-=.─━ ")
            or message == "##[endgroup]"
            or (message in seen and index < len(wanted))
        )
        if number not in chosen and (number == finding.hit.line or not is_filler):
            chosen[number] = shorten(text, WIDEST)
            seen.add(message)
    cause = {hit.line for hit in [finding.hit, finding.headline] if hit} | {each.line for each in locations}
    kept = without_routine(chosen, cause, {*wanted, *job_name}, context.passing)
    return [Line(line=number, text=text) for number, text in sorted(kept.items())]


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _key_lines(
    finding: Finding, locations: list[Location], others: list[Finding], section: Section, context: Context
) -> Iterator[int]:
    """The most useful first."""
    line = finding.hit.line
    own = [location for location in locations if not location.third_party]
    frames = [*locations[-1:], *own[-1:], *own[:1], *reversed(own)]
    summaries, exits = section.marks("finished"), section.marks("exit", "error")[-1:]
    siblings = _varied(finding.siblings)
    yield line
    yield from [finding.headline.line] if finding.headline else []
    yield from (number for attempt in finding.attempts[:2] for number in _lines_of(attempt))
    yield from range(line + 1, min(finding.last, line + 4) + 1)
    yield from range(line - 1, max(finding.first, line - 2) - 1, -1)
    yield from _runners_up(finding)
    for location in frames[:3]:
        yield from (location.line, location.line + bool(location.source and location.line < line))
    yield from _numbers(between(summaries, line, section.last)[:1] + summaries[-2:] + exits)
    yield from _numbers(_varied(finding.effects)[:4] + finding.effects[-2:] + siblings[:10])
    yield from _numbers(between(section.marks("failed"), line, section.last)[:2])
    named = [[n for attempt in other.attempts[:1] for n in _lines_of(attempt)[:1]] for other in others[:10]]
    yield from (
        number
        for other, lines in zip(others[:10], named, strict=True)
        for number in lines or [other.hit.line]
    )
    yield from _numbers(section.marks("heading")[:4])
    yield from (other.hit.line for other in others[:4])
    yield from (other.hit.line + 1 for other in others[:4] if other.hit.message.endswith(":"))
    yield from [section.first] if section.title else []
    yield from (hit.line + 1 for hit in finding.effects[:4] if hit.message.endswith(":"))
    yield from (hit.line - back for hit in exits for back in range(1, 4))
    yield from (number for attempt in finding.attempts[2:6] for number in _lines_of(attempt)[:1])
    yield from range(line + 5, min(finding.last, line + 10) + 1)
    yield from (location.line for location in frames[3:9])
    yield from _closing_lines(section, context)
    yield from _numbers(siblings[10:16])


def _runners_up(finding: Finding) -> list[int]:
    """The ranker's next choices, each from another part of the output, in case its first is wrong."""
    lines: list[int] = []
    for candidate in finding.ranking if finding.by_ranker else []:
        if len(lines) <= _RUNNERS_UP and all(abs(candidate.hit.line - line) > 2 for line in lines):
            lines.append(candidate.hit.line)
    return lines


def _closing_lines(section: Section, context: Context) -> list[int]:
    """The step's last lines that mention a failure: tools end by listing what failed."""
    lines = context.text.numbered(max(section.output, section.last - 60), section.last)
    return [number for number, text in reversed(lines) if re.search(MESSAGES["mentions_failure"], text)][:8]


def _surroundings(finding: Finding, section: Section) -> Iterator[int]:
    line = finding.hit.line
    first = section.first if finding.first == section.output else finding.first
    before, after = (
        range(line - 1, max(first, line - 80) - 1, -1),
        range(line + 1, min(finding.last, line + 80) + 1),
    )
    return (number for pair in zip_longest(before, after) for number in pair if number)


def _varied(hits: list[Hit]) -> list[Hit]:
    """Each rule's and each file's lines in turn, so that one does not crowd the others out."""
    kinds: dict[tuple[str, str], list[Hit]] = {}
    for hit in hits[:1000]:
        kinds.setdefault((hit.rule.name, hit.groups.get("path") or hit.groups.get("hook", "")), []).append(
            hit
        )
    by_rule: dict[str, list[Hit]] = {}
    for hit in _in_turn(list(kinds.values())):
        by_rule.setdefault(hit.rule.name, []).append(hit)
    return _in_turn(list(by_rule.values()))


def _in_turn(lists: list[list[Hit]]) -> list[Hit]:
    return [hit for row in zip_longest(*(each[:16] for each in lists)) for hit in row if hit]


def _numbers(hits: list[Hit]) -> list[int]:
    return [hit.line for hit in hits]


def _lines_of(attempt: Attempt) -> list[int]:
    marks = [attempt.result, *(report.head for report in attempt.reports[:1])]
    lines = [mark.line for mark in marks if mark] + ([attempt.first] if attempt.started else [])
    return lines + (_lines_of(attempt.parent)[:1] if attempt.parent else [])
