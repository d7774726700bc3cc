"""Guesses an error's class from its words, by `classifiers/knowledge/logs/vocabulary.toml`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise, product
from typing import Any

from amdbot.config import knowledge
from amdbot.logs.rules.rule import Rule

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+(?:\.\d+)*(?:e[-+]\d+)?|[=!<>]=|[<>%+✅]")
_LONGEST_PHRASE = 7
"""In pieces."""

_Span = tuple[int, int]


@dataclass(frozen=True)
class Sign:
    """Kinds of word that together suggest a class."""

    rule: Rule
    kinds: list[str]
    unless: list[str]
    gap: int | None
    in_order: bool

    def fits(self, found: dict[str, list[_Span]]) -> bool:
        if not all(kind in found for kind in self.kinds) or any(kind in found for kind in self.unless):
            return False
        if self.gap is None:
            return True
        choices = product(*(found[kind][:8] for kind in self.kinds))
        return any(
            all(0 <= after[0] - before[1] <= self.gap for before, after in pairwise(row))
            for row in (spans if self.in_order else sorted(spans) for spans in choices)
        )


def guess(message: str) -> Rule | None:
    """A hint with the class of the first sign that fits."""
    sign = sign_of(message)
    return sign.rule if sign else None


@lru_cache(maxsize=4096)
def sign_of(message: str) -> Sign | None:
    found = _kinds_in(message)
    return next((sign for sign in signs() if sign.fits(found)), None)


@cache
def signs() -> list[Sign]:
    return [
        Sign(
            Rule("vocabulary", class_=sign["class"], rank="hint", broad=sign.get("broad", False)),
            sign["words"],
            sign.get("unless", []),
            sign.get("gap"),
            sign.get("in_order", False),
        )
        for sign in _table()["signs"]
    ]


def _table() -> dict[str, Any]:
    return knowledge("logs/vocabulary")


def _kinds_in(message: str) -> dict[str, list[_Span]]:
    """Where each kind of word stands. Pieces are joined, so that `TimeOut` is `time out` and `timeout`."""
    pieces, kinds = ["^", *_pieces(_without_names(message))], _kinds_by_phrase()
    found = defaultdict(list)
    for start in range(len(pieces)):
        for end, phrase in enumerate(accumulate(pieces[start : start + _LONGEST_PHRASE]), start + 1):
            for kind in kinds.get(phrase, ()):
                found[kind].append((start, end))
    return found


def _without_names(message: str) -> str:
    for placeholder, pattern in _table()["names"].items():
        message = re.sub(pattern, f" {placeholder} ", message)
    return message


def _pieces(text: str) -> list[str]:
    """In lower case. A number is 0, 1 for any other whole one, or 1.1."""
    return [
        piece.lower() if not piece[0].isdigit() or piece == "0" else "1.1" if "." in piece else "1"
        for piece in _PIECE.findall(text)
    ]


@cache
def _kinds_by_phrase() -> dict[str, set[str]]:
    kinds = defaultdict(set)
    for kind, phrases in _table()["words"].items():
        for phrase in phrases.split(","):
            joined = "^" * ("^" in phrase) + "".join(_pieces(phrase))
            kinds[joined].add(kind)
            kinds[joined + "s"].add(kind)
    return kinds
