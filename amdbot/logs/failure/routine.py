"""Takes the lines that tell nothing of a failure out of its excerpt."""

import re
from collections import Counter

from amdbot.config import knowledge
from amdbot.logs.input.text import message_of
from amdbot.logs.rank.wording import shape, wording_of

_PATTERNS = knowledge("logs/excerpts")
_ROUTINE = "|".join(_PATTERNS["routine"])
_MOST_ALIKE = 2
_LEAST_WORDS = 4
"""A shorter line that repeats may be a row of compared values."""


def without_routine(
    lines: dict[int, str], cause: set[int], key: set[int], passing: frozenset[int]
) -> dict[int, str]:
    """`lines` are by number, the most useful first. `passing` has the shapes of a passing log's lines.

    The lines of the `cause` always stay. A `key` line, chosen for what it says, goes for a routine form,
    or as a repeat that gives no place or value. One that merely stands nearby goes for a routine form,
    as any repeat, or because a passing log has it.
    """
    kept, alike, said = {}, Counter[int](), set[str]()
    for number, text in lines.items():
        message = message_of(text)
        alike[form := shape(message)] += 1
        repeats = message in said or alike[form] > _MOST_ALIKE
        said.add(message)
        is_echo = repeats and len(wording_of(text).words) >= _LEAST_WORDS
        if number in key:
            is_usual = is_echo and not wording_of(text).tells_of_error
        else:
            is_usual = is_echo or shape(text) in passing
        is_idle = is_usual and not _may_tell(text, lines.get(number - 1, ""))
        if number in cause or not (is_idle or _has_routine_form(message)):
            kept[number] = text
    return kept


def _has_routine_form(message: str) -> bool:
    return bool(re.search(_ROUTINE, message)) and not re.search(_PATTERNS["trouble"], message)


def _may_tell(text: str, above: str) -> bool:
    """It reads as an error, is a frame or its source, is part of a diff, or names a document."""
    wording = wording_of(text)
    return (
        wording.is_error_like
        or not wording.signs.isdisjoint(("a frame", "a diff", "a pointer"))
        or "a frame" in wording_of(above).signs
        or bool(re.search(_PATTERNS["document"], text))
    )
