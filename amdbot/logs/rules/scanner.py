"""Finds the lines that rules match, in one pass.

A search for the rules' literals picks out a few lines; patterns then run on those alone.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from amdbot.logs.input.colours import plain
from amdbot.logs.input.redaction import redact
from amdbot.logs.input.text import LONGEST_TEXT, Chunk, LogText, message_of, unstamped
from amdbot.logs.rules.hit_buffer import HitBuffer, shape_of
from amdbot.logs.rules.literals import Literals
from amdbot.logs.rules.matching import line_hits, segment_hits
from amdbot.logs.rules.rule import Hit, Rule, TimeBudget
from amdbot.logs.rules.vocabulary import guess

HUGE_BYTES = 32 << 20
EDGE_BYTES = 1 << 19
"""This much at either end of a log is read in full."""
BULK_HITS = 80_000
"""After so many hits of `bulk` rules between the ends, only those that bear on an error are read."""
HUGE_BULK_HITS = 3000
"""The same for a huge log."""

_LONGEST_HINTED = 400
_REMEMBERED = 10_000
_RANKS = ["ending", "root", "cause", "symptom"]


class Scan(NamedTuple):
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

    def scan(self, text: LogText, budget: TimeBudget) -> Scan:
        buffer, is_huge = HitBuffer(), text.size > HUGE_BYTES
        whole, without_bulk = _Matcher(self._all, budget, bool), None
        most_bulk = room = HUGE_BULK_HITS if is_huge else BULK_HITS
        skipped: list[int] = []
        for index, chunk in enumerate(text.chunks()):
            skip = buffer.repeats if is_huge else set()
            if chunk.offset < EDGE_BYTES or chunk.offset >= text.size - 2 * EDGE_BYTES:
                whole.feed(chunk, buffer, set())
                most_bulk = buffer.bulk_count + room
            elif buffer.bulk_count < most_bulk:
                whole.feed(chunk, buffer, skip)
            else:
                without_bulk = without_bulk or _Matcher(self._not_bulk, budget, self._not_bulk.in_colour())
                without_bulk.feed(chunk, buffer, skip)
                skipped.append(index)
        hits = buffer.hits()
        if skipped:
            from amdbot.logs.rules.skipped_tests import marks_that_matter

            marks = marks_that_matter(hits, text, skipped, self._tests, budget)
            hits = sorted(marks + hits, key=lambda hit: hit.line)
        return Scan(_redacted(hits, budget), buffer.lost())

    def match(self, number: int, text: str, budget: TimeBudget) -> list[Hit]:
        """What all the rules make of one cleaned line: its marks, and at most one error."""
        found = (rules for _, _, rules in self._all.lines(text.encode(errors="replace")))
        return segment_hits(next(found, []), number, text, budget)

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

    @cached_property
    def _not_bulk(self) -> Literals:
        return Literals([rule for rule in self.rules if not rule.bulk])

    @cached_property
    def _tests(self) -> Literals:
        return Literals([rule for rule in self.rules if rule.bulk and rule.mark != "installed"])


class _Matcher:
    """Matches one log's chunks. It remembers lines, which ranks, retries and loops repeat."""

    def __init__(
        self, literals: Literals, budget: TimeBudget, colour_matters: Callable[[bytes], bool]
    ) -> None:
        self._literals, self._budget, self._colour_matters = literals, budget, colour_matters
        self._known: dict[bytes, list[Hit]] = {}

    def feed(self, chunk: Chunk, buffer: HitBuffer, skip: set[int]) -> None:
        """Adds the hits of each line whose shape is not one to skip."""
        data = plain(chunk.data, self._colour_matters)
        number, counted = chunk.first_line, 0
        for start, line, rules in self._literals.lines(data):
            if skip and shape_of(line) in skip:
                continue
            known = self._known.get(key := unstamped(line))
            if known == []:
                continue
            number, counted = number + data.count(b"\n", counted, start), start
            if known:
                hits = [Hit(hit.rule, number, hit.text, hit.message, hit.groups) for hit in known]
            else:
                hits = line_hits(rules, number, line, self._budget)
                if len(line) <= LONGEST_TEXT and not (hits and hits[0].rule.bulk):  # Tests seldom repeat.
                    self._remember(key, hits)
            if hits:
                buffer.add(hits, line)

    def _remember(self, line: bytes, hits: list[Hit]) -> None:
        if len(self._known) == _REMEMBERED:
            self._known.clear()
        self._known[line] = hits


def _redacted(hits: list[Hit], budget: TimeBudget) -> list[Hit]:
    """A hit that holds a secret is matched anew without it, so that no group can hold a piece of it."""
    texts = list(dict.fromkeys(hit.text for hit in hits))
    if (masked := redact(joined := "\n".join(texts))) == joined:
        return hits
    safe = dict(zip(texts, masked.split("\n"), strict=False))
    for hit in hits:
        if safe[hit.text] != hit.text:
            hit.text, hit.message = safe[hit.text], message_of(safe[hit.text])
            hit.groups = hit.rule.groups(hit.message, budget) or {}
    return hits
