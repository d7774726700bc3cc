"""Finds the lines that rules match, in one pass.

Hyperscan looks for the rules' literals; patterns then run on those few lines alone.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from amdbot.logs.input.colours import plain
from amdbot.logs.input.redaction import redact
from amdbot.logs.input.text import (
    LONGEST_TEXT,
    Chunk,
    LogText,
    count_lines,
    message_of,
    segments,
    unstamped,
    window,
)
from amdbot.logs.rules.hit_buffer import HitBuffer
from amdbot.logs.rules.literals import Literals
from amdbot.logs.rules.rule import Hit, Rule, TimeBudget
from amdbot.logs.rules.vocabulary import guess

HUGE_BYTES = 32 << 20
EDGE_BYTES = 1 << 19
"""This much at either end of a huge log is read in full."""
BULK_LINES = 3000
"""After so many hits of `bulk` rules in a huge log's middle, only those next to an error are read."""

_LONGEST_HINTED = 400
_REMEMBERED = 10_000
_HELD_CHUNKS = 32
_MOST_NESTED = 4
_RANKS = ["ending", "root", "cause", "symptom"]

_Candidate = tuple[int, bytes, list[int]]
"""A line's number, its bytes, and the literals that it holds."""


@dataclass
class Scan:
    hits: list[Hit]
    overflowed: list[tuple[int, int]]
    """The ranges of lines in which errors unlike any of `hits` had to be dropped."""


class Scanner:
    def __init__(self, rules: list[Rule]) -> None:
        # On one line the user's rules win, then the narrow ones, then the stronger.
        # A line that both starts a test and gives its result does so in that order.
        self.rules = sorted(
            (rule for rule in rules if rule.rank in _RANKS),
            key=lambda rule: (rule.mark != "start", not rule.own, rule.broad, _RANKS.index(rule.rank)),
        )
        self._noise = [rule for rule in rules if rule.rank == "noise"]
        self._hints = [rule for rule in rules if rule.rank == "hint"]
        self._all = Literals(self.rules)
        self._without_bulk = Literals([rule for rule in self.rules if not rule.bulk])
        self._bulk = Literals([rule for rule in self.rules if rule.bulk])

    def scan(self, text: LogText, budget: TimeBudget) -> Scan:
        buffer = HitBuffer()
        is_huge = text.size > HUGE_BYTES
        whole = _Matcher(self._all, budget, bool)
        middle = _Matcher(self._without_bulk, budget, self._without_bulk.in_colour()) if is_huge else whole
        around, bulk_lines = _TestsAround(self._bulk, budget), 0
        for chunk in text.chunks():
            if not is_huge or not EDGE_BYTES <= chunk.offset < text.size - 2 * EDGE_BYTES:
                around.keep_start()
                whole.feed(chunk, buffer, skip=set())
            elif bulk_lines < BULK_LINES:
                bulk_lines += sum(hit.rule.bulk for _, hit in whole.feed(chunk, buffer, skip=buffer.repeats))
            else:
                added = middle.feed(chunk, buffer, skip=buffer.repeats)
                around.feed(chunk, [line for line, hit in added if hit.rule.mark in (None, "failed")])
        hits = sorted([*around.hits, *buffer.hits()], key=lambda hit: hit.line)
        return Scan(_redacted(hits, budget), buffer.lost())

    def match(self, number: int, text: str, budget: TimeBudget) -> list[Hit]:
        """What all the rules make of one cleaned line: its marks, and at most one error."""
        found = (literals for _, _, literals in self._all.lines(text.encode(errors="replace")))
        return _match(self._all.rules_with(next(found, [])), number, text, budget)

    def hint(self, message: str, budget: TimeBudget) -> Rule | None:
        """The rule that guesses a class from the words of an error."""
        message = message[:_LONGEST_HINTED]
        own = (rule for rule in self._hints if rule.match(message, message, budget) is not None)
        return next(own, None) or guess(message)

    def noise(self, text: str, budget: TimeBudget, against: Rule | None = None) -> Rule | None:
        """The rule that says that this line reports no error. Only the user's can silence the user's."""
        message = message_of(text)
        asked = (rule for rule in self._noise if rule.own or not (against and against.own))
        return next((rule for rule in asked if rule.match(text, message, budget) is not None), None)


class _Matcher:
    """Matches one log's chunks. It remembers lines, which ranks, retries and loops repeat."""

    def __init__(
        self, literals: Literals, budget: TimeBudget, colour_matters: Callable[[bytes], bool]
    ) -> None:
        self._literals, self._clock, self._colour_matters = literals, budget, colour_matters
        self._known: dict[bytes, list[Hit]] = {}

    def feed(self, chunk: Chunk, buffer: HitBuffer, skip: set[int]) -> list[tuple[int, Hit]]:
        """Returns the first hit of each line that it added, with the line's number."""
        added = []
        data = plain(chunk.data, self._colour_matters)
        number, counted = chunk.first_line, 0
        for start, line, literals in self._literals.lines(data):
            if (shape := hash(line.translate(None, b"0123456789"))) in skip:
                continue
            if (hits := self._known.get(unstamped(line))) is None:
                hits = self._hits(line, literals)
            if hits:
                number += count_lines(data[counted:start])
                counted = start
                buffer.add(hits, number, shape)
                added.append((number, hits[0]))
        return added

    def _hits(self, line: bytes, literals: list[int]) -> list[Hit]:
        rules = self._literals.rules_with(literals)
        hits = [hit for segment in segments(line) for hit in _match(rules, 0, segment, self._clock)]
        if len(self._known) == _REMEMBERED:
            self._known.clear()
        if len(line) <= LONGEST_TEXT:
            self._known[unstamped(line)] = hits
        return hits


class _TestsAround:
    """Reads the start and the result of the test around each given line, and skips all other tests."""

    def __init__(self, bulk: Literals, budget: TimeBudget) -> None:
        self._bulk, self._budget = bulk, budget
        self._found: dict[int, list[Hit]] = {}
        self._skipped: list[Chunk] = []
        self._last: list[Hit] = []
        """The last marks before the skipped chunks."""
        self._awaits_result = True
        self._no_marks: set[int] = set()

    @cached_property
    def _colour_matters(self) -> Callable[[bytes], bool]:
        return self._bulk.in_colour()

    @property
    def hits(self) -> list[Hit]:
        return [hit for hits in self._found.values() for hit in hits]

    def feed(self, chunk: Chunk, lines: list[int]) -> None:
        if not lines and not self._awaits_result:
            self._skipped.append(chunk)
            if len(self._skipped) == _HELD_CHUNKS:
                self._catch_up()
            return
        candidates = self._candidates(chunk)
        if self._awaits_result:
            self._read_to_result(candidates)
        done = 0
        for at in sorted({bisect_right(candidates, line, key=lambda each: each[0]) for line in lines}):
            self._pass(candidates[done:at])
            if self.keep_start():
                self._read_to_result(candidates[at:])
            done = at
        self._pass(candidates[done:])

    def keep_start(self) -> bool:
        """Keeps the start of the test that is running after all that was fed, if one is."""
        self._catch_up()
        if is_running := bool(self._last) and self._last[-1].rule.mark == "start":
            self._found[self._last[0].line] = self._last
        return is_running

    def _pass(self, candidates: list[_Candidate]) -> None:
        if marks := next(self._marks(reversed(candidates)), None):
            self._last, self._skipped = marks, []

    def _read_to_result(self, candidates: list[_Candidate]) -> None:
        self._awaits_result = True
        for count, marks in enumerate(self._marks(candidates), 1):
            self._found[marks[0].line] = marks
            # Some runners print no result where they print a start.
            if marks[-1].rule.mark != "start" or count == _MOST_NESTED:
                self._awaits_result = False
                return

    def _catch_up(self) -> None:
        found = (
            marks for chunk in reversed(self._skipped) for marks in self._marks(self._candidates(chunk)[::-1])
        )
        self._last, self._skipped = next(found, self._last), []

    def _candidates(self, chunk: Chunk) -> list[_Candidate]:
        data, candidates = plain(chunk.data, self._colour_matters), []
        number, counted = chunk.first_line, 0
        for start, line, literals in self._bulk.lines(data):
            number, counted = number + data.count(b"\n", counted, start), start
            candidates.append((number, line, literals))
        return candidates

    def _marks(self, candidates: Iterable[_Candidate]) -> Iterator[list[Hit]]:
        for number, line, literals in candidates:
            if (known := hash(unstamped(line))) in self._no_marks:
                continue
            rules = self._bulk.rules_with(literals)
            if marks := [hit for part in segments(line) for hit in _match(rules, number, part, self._budget)]:
                yield marks
            elif len(self._no_marks) < _REMEMBERED:
                self._no_marks.add(known)


def _match(rules: Iterable[Rule], number: int, segment: str, budget: TimeBudget) -> list[Hit]:
    hits: list[Hit] = []
    is_long = len(segment) > LONGEST_TEXT
    text = "" if is_long else segment.rstrip()
    message = message_of(text)
    has_error = False
    for rule in rules:
        if (has_error and not rule.mark) or (position := rule.find(segment)) < 0:
            continue
        if is_long:
            text = window(segment, position)
            message = message_of(text)
        if (groups := rule.groups(message, budget)) is not None:
            hits.append(Hit(rule, number, text, message, groups))
            has_error = has_error or not rule.mark
    return hits


def _redacted(hits: list[Hit], budget: TimeBudget) -> list[Hit]:
    """A hit that holds a secret is matched anew without it, so that no group can hold a piece of it."""
    texts = list(dict.fromkeys(hit.text for hit in hits))
    safe = dict(zip(texts, redact("\n".join(texts)).split("\n"), strict=False))
    for hit in hits:
        if safe[hit.text] != hit.text:
            hit.text, hit.message = safe[hit.text], message_of(safe[hit.text])
            hit.groups = hit.rule.groups(hit.message, budget) or {}
    return hits
