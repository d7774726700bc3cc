"""Compares the bodies of two test cases: whether one is the other renamed, takes it in, or checks less."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from amdbot.config import knowledge
from amdbot.source.cases.markers import Case

_DROPPED = knowledge("coverage")["dropped"]
_CHECK, _IDLE, _FRAMEWORK = (re.compile(_DROPPED[key]) for key in ("check", "idle", "framework_words"))
_WORD = re.compile(r"\w+")


def words_in(case: Case) -> set[str]:
    """Less those that differ from one test framework to the next."""
    return {word for word in _WORD.findall(" ".join(case.body)) if not _FRAMEWORK.fullmatch(word)}


def lost_checks(old: Case, new: Case, gone: Collection[str]) -> list[str]:
    """The lines with assertions or parameters that a case loses, if it gains nothing for them.

    `gone` holds the lines that the tests as a whole lose, since a check may move to another test.
    """
    if old.body == new.body:
        return []
    if new.returns_early and not old.returns_early:
        return old.body
    before, after = (_counted(line for line in case.body if not _IDLE.fullmatch(line)) for case in (old, new))
    if after - before or not before - after:
        return []
    removed = [line for line in Counter(old.body) - Counter(new.body) if line in gone]
    if _checks(new) < _checks(old):
        return removed if any(map(_CHECK.search, removed)) else []
    # A parameter that goes from the signature goes from the body too.
    return removed if new.inputs and set(removed) <= set(old.inputs) else []


def checks_nothing(case: Case) -> bool:
    return case.returns_early or not _checks(case)


def _checks(case: Case) -> int:
    return sum(len(_CHECK.findall(line)) for line in case.body)


def _counted(lines: Iterable[str]) -> Counter[str]:
    return Counter(_WORD.findall(" ".join(lines)))
