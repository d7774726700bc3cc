"""Gives a report's tests the ids that their job's log has for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from amdbot.model import TestId

_MOST_WORDS = 40

_Words = tuple[str, ...]


def as_in_log(reported: set[TestId], logged: set[TestId]) -> dict[TestId, TestId]:
    """By reported id, the id to use. pytest prints paths from its working folder, and Gradle no package."""
    files = _pairs(*({test.file for test in each if "." in test.file} for each in (reported, logged)))
    moved = {test: TestId.of(files.get(test.file, test.file), test.case) for test in reported}
    cases = _pairs(set(moved.values()), logged)
    return {test: cases.get(new, new) for test, new in moved.items()}


def _pairs(reported: set[TestId], logged: set[TestId]) -> dict[TestId, TestId]:
    """Two ids are one test's if the words of one end in all those of the other, and no third fits as well."""
    ours, theirs = _by_words(reported - logged), _by_words(logged - reported)
    fits = [*_endings(ours, theirs), *((length, b, a) for length, a, b in _endings(theirs, ours))]
    best: dict[TestId, tuple[int, set[TestId]]] = {}
    for length, one, other in sorted(fits, reverse=True):
        for test, partner in ((one, other), (other, one)):
            if best.setdefault(test, (length, set()))[0] == length:
                best[test][1].add(partner)
    return {one: other for _, one, other in fits if best[one][1] == {other} and best[other][1] == {one}}


def _by_words(tests: Iterable[TestId]) -> dict[_Words, TestId]:
    """Without those that only their punctuation tells apart."""
    alike = defaultdict(list)
    for test in tests:
        alike[tuple(re.findall(r"\w+", test))].append(test)
    return {words: test for words, (test, *others) in alike.items() if not others}


def _endings(
    longer: dict[_Words, TestId], shorter: dict[_Words, TestId]
) -> Iterator[tuple[int, TestId, TestId]]:
    for words, test in longer.items():
        for length in range(1, min(len(words), _MOST_WORDS) + 1):
            if other := shorter.get(words[-length:]):
                yield length, test, other
