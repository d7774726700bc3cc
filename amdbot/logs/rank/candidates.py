"""Proposes the lines of a region that may say what went wrong, and has them ranked."""

from bisect import bisect_right
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from amdbot.logs.knowledge import WORDING
from amdbot.logs.rank.context import LAST_RESORT, UNEXPLAINED, unexplained
from amdbot.logs.rank.errors import between
from amdbot.logs.rank.features import Page, Row, features_of
from amdbot.logs.rank.ranker import Candidate
from amdbot.logs.rank.region import Region
from amdbot.logs.rank.wording import shape, wording_of

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

EDGE = 150
"""So many lines at the end of a region, or at the start of a report, are candidates whatever their words."""
LOOK_BACK = 30_000
"""So many are searched for an error's words."""
MOST_FOUND = 120
"""Of the lines that rules or words find, so many of the last count, and a quarter as many of the first."""
_AROUND = 3


def ranked(region: Region) -> list[Candidate]:
    """The likeliest first. It never holds a line that a passing log of the job has too."""
    context = region.context
    found = _found(region)
    edge = range(region.first, min(region.first + EDGE, region.last + 1))
    edge = edge if region.is_report else range(max(region.first, region.end - EDGE), region.end + 1)
    near = {line + step for line in found for step in (-1, 0, 1, 2)}
    rows = _rows(region, {*edge, *(line + step for line in found for step in range(-_AROUND, _AROUND + 2))})
    page = Page(region, rows)
    errors = {hit.line: hit for hit in reversed(region.errors)}
    warnings = {hit.line: hit for hit in region.warnings}
    is_excluded = _Exclusions(region)
    candidates = []
    for index, row in enumerate(rows):
        if row.line in errors or ((row.line in edge or row.line in near) and not is_excluded(row)):
            rule = UNEXPLAINED if row.wording.is_error_like else LAST_RESORT
            hit = errors.get(row.line) or warnings.get(row.line) or unexplained(row.line, row.text, rule)
            candidates.append(Candidate(hit, features_of(hit, page, index)))
    return context.ranker.rank(candidates)


def _found(region: Region) -> list[int]:
    """The lines that a rule matches, and the first and the last of each kind that has an error's words."""
    first = max(region.first, region.end - LOOK_BACK)
    worded = region.context.text.lines_holding(_searched(), first, region.end, LOOK_BACK + 1) or []
    lines = sorted({line for alike in worded for line in (alike[0], alike[-1])})
    matched = [hit.line for hit in between(region.errors, region.first, region.end)]
    return [line for some in (lines, matched) for line in some[: MOST_FOUND // 4] + some[-MOST_FOUND:]]


@cache
def _searched() -> "BytesAhoCorasick":
    from ahocorasick_rs import BytesAhoCorasick

    return BytesAhoCorasick([word.encode() for word in WORDING["searched"]])


def _rows(region: Region, numbers: set[int]) -> list[Row]:
    """Those of the lines that are in the region and not blank."""
    last = region.last if region.is_report else region.end
    exits = {hit.line for hit in region.section.marks("exit", "group_end")}.difference(
        hit.line for hit in region.errors
    )
    inside = sorted(number for number in numbers - exits if region.first <= number <= last)
    rows = []
    for _, run in groupby(enumerate(inside), lambda pair: pair[1] - pair[0]):
        lines = [number for _, number in run]
        follows_blank = False
        for number, text in region.context.text.numbered(lines[0], lines[-1]):
            wording = wording_of(text)
            if is_text := bool(wording.words or wording.signs or any(map(str.isalnum, text))):
                rows.append(Row(number, text, wording, follows_blank))
            follows_blank = not is_text
    return rows


class _Exclusions:
    """Tells the lines that cannot be a cause: the runner's own, a passing test's, and a passing log's."""

    def __init__(self, region: Region) -> None:
        marks = between(region.section.hits, region.first, region.last)
        self._marked = {hit.line for hit in marks if hit.rule.mark not in (None, "error", "place")}
        self._passing = region.context.passing
        self._starts: list[int] = []
        self._ends: list[int] = []
        for first, last in sorted(region.ignored):
            self._starts.append(first)
            self._ends.append(max(last, *self._ends[-1:], 0))

    def __call__(self, row: Row) -> bool:
        index = bisect_right(self._starts, row.line)
        if row.line in self._marked or (index and row.line <= self._ends[index - 1]):
            return True
        if row.text.startswith("##["):
            return not row.text.startswith("##[error]")
        return shape(row.text) in self._passing
