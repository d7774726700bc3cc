"""Finds the lines that hold one of the rules' literals."""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from ahocorasick_rs import BytesAhoCorasick

from amdbot.logs.input.colours import CODE_BYTES
from amdbot.logs.rules.rule import Rule

if TYPE_CHECKING:
    import hyperscan

WORTH_COMPILING = 2_000_000
"""Aho-Corasick gets through about so many bytes in the time that Hyperscan takes to compile the literals."""


class Literals:
    def __init__(self, rules: list[Rule]) -> None:
        by_literal: dict[tuple[bytes, bool], list[Rule]] = {}
        for rule in rules:
            for literal, any_case in rule.literals:
                by_literal.setdefault((literal.encode(), any_case), []).append(rule)
        self._literals, self._rules = list(by_literal), list(by_literal.values())
        self._rules_with = lru_cache(maxsize=4096)(self._find_rules)
        self._order = {rule: index for index, rule in enumerate(rules)}
        self._searched = 0
        self._thread = threading.local()

    def lines(self, data: bytes) -> Iterator[tuple[int, bytes, list[Rule]]]:
        """Each line that holds a literal: where it starts, its bytes, and the literals' rules, in order."""
        start = end = -1
        literals: list[int] = []
        for position, literal in sorted(self._ends(data)):
            if position > end:
                if literals:
                    yield start, data[start:end], self._rules_with(*literals)
                start, literals = data.rfind(b"\n", 0, position) + 1, []
                if (end := data.find(b"\n", position)) < 0:
                    end = len(data)
            if literal not in literals:
                literals.append(literal)
        if literals:
            yield start, data[start:end], self._rules_with(*literals)

    def in_colour(self) -> Callable[[bytes], bool]:
        """Tells if coloured text may hold a literal, for a fraction of what stripping it costs.

        Text and literals alike lose every byte that a code could be made of.
        """
        import hyperscan

        dropped = CODE_BYTES + CODE_BYTES.swapcase()
        squeezed = [(literal.translate(None, dropped), any_case) for literal, any_case in self._literals]
        if not all(literal for literal, _ in squeezed):
            return bool
        database = _compile([*squeezed, (b"(B", False)])  # The one common code that is made of other bytes.

        def may_hold_one(text: bytes) -> bool:
            try:
                database.scan(text.translate(None, dropped), lambda *_: True)
            except hyperscan.ScanTerminated:
                return True
            return False

        return may_hold_one

    def _find_rules(self, *literals: int) -> list[Rule]:
        return sorted({rule for each in literals for rule in self._rules[each]}, key=self._order.__getitem__)

    def _ends(self, data: bytes) -> list[tuple[int, int]]:
        """Where each literal ends, with its number."""
        self._searched += len(data)
        if self._searched <= WORTH_COMPILING:
            places = self._automaton.find_matches_as_indexes(data.lower(), overlapping=True)
            return [
                (end, number)
                for number, start, end in places
                if self._literals[number][1] or data[start:end] == self._literals[number][0]
            ]
        import hyperscan

        found: list[tuple[int, int]] = []
        if (scratch := getattr(self._thread, "scratch", None)) is None:
            scratch = self._thread.scratch = hyperscan.Scratch(self._database)
        self._database.scan(data, lambda id_, _, end, __, ___: found.append((end, id_)), scratch=scratch)
        return found

    @cached_property
    def _automaton(self) -> BytesAhoCorasick:
        return _automaton_of(tuple(self._literals))

    @cached_property
    def _database(self) -> "hyperscan.Database":
        return _compile(self._literals)


@lru_cache(maxsize=8)  # A server makes a reader for each triage, nearly always with the same rules.
def _automaton_of(literals: tuple[tuple[bytes, bool], ...]) -> BytesAhoCorasick:
    return BytesAhoCorasick([literal.lower() for literal, _ in literals])


def _compile(literals: list[tuple[bytes, bool]]) -> "hyperscan.Database":
    import hyperscan

    database = hyperscan.Database()
    database.compile(
        [literal for literal, _ in literals],
        ids=list(range(len(literals))),
        flags=[hyperscan.HS_FLAG_CASELESS * any_case for _, any_case in literals],
        literal=True,
    )
    return database
