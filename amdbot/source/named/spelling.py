"""Compares the names of models across spellings, such as `qwen3_5`, `Qwen3.5` and `qwen35`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from amdbot.config import knowledge

_NAMES = knowledge("coverage")["names"]
_SIZE = re.compile(_NAMES["size"])
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])")
_LATE_VERSION = re.compile(r"^([A-Za-z]+)(?=-[A-Za-z]+-[vV]([2-9])\b)")
"""As in `Family-Coder-V2`."""
_PART = re.compile(
    r"([a-z]+)"
    r"(?:(?:[-_ ]v|[-_](?!\d+[a-z]{2}))?(\d\d?)(?!\d)(?:[._p](\d)(?!\d|[a-uw-z]))?)?"  # Its version.
)
_MOST_JOINED = 4
_LONGEST = 100


class Part(NamedTuple):
    word: str
    version: str
    """Digits alone: `35` for 3.5."""


Name = tuple[Part, ...]


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", _HUMP.sub(" ", text).lower())


@lru_cache(maxsize=8192)
def parse_name(text: str) -> Name:
    spaced = _HUMP.sub(" ", _SIZE.sub("/", text[:_LONGEST])).lower()
    return tuple(Part(word, major + minor) for word, major, minor in _PART.findall(spaced))


class Rivals:
    """The names of one registry. A text means the one that fits it best."""

    def __init__(self, names: Iterable[Name]) -> None:
        self._by_start = defaultdict(set)
        for name in names:
            for start in _joins(name):
                self._by_start[start.word].add(name)
        self._meant: dict[str, set[Name]] = {}

    def meant_by(self, text: str) -> set[Name]:
        """The nearest in version, and of those the longest."""
        if text not in self._meant:
            words = _joined_words(text)
            near = [name for word in words for name in self._by_start.get(word, ())]
            fits = {
                name: (max(part.version for part in name), sum(len(part.word) for part in name))
                for name in near
                if _fits(name, words) and not _is_later_model(name, text, near)
            }
            self._meant[text] = {name for name, fit in fits.items() if fit == max(fits.values())}
        return self._meant[text]


def _joins(parts: Name) -> list[Part]:
    """The first word, and the first few written as one: `DeepSeek` is also `deepseek`."""
    joins: list[Part] = []
    for part in parts[:_MOST_JOINED]:
        joins.append(Part((joins[-1].word if joins else "") + part.word, part.version))
        if part.version:
            break
    return joins


@lru_cache(maxsize=8192)
def _joined_words(text: str) -> dict[str, str]:
    parts = parse_name(_LATE_VERSION.sub(r"\1\2", text))
    words = {word: "" for word, pattern in _NAMES["implied"].items() if re.search(pattern, text)}
    return words | dict(join for at in reversed(range(len(parts))) for join in _joins(parts[at:]))


def _fits(name: Name, words: dict[str, str]) -> bool:
    """The text has each word. A minor version with no name of its own goes to the one before it."""
    return not name or any(
        word in words
        and (not version or (version[0] == words[word][:1] and version <= words[word]))
        and _fits(name[count:], words)
        for count, (word, version) in enumerate(_joins(name), 1)
    )


def _is_later_model(name: Name, text: str, others: list[Name]) -> bool:
    """A bare name stands only for the versions before those that have names, and for no lettered series."""
    if any(part.version for part in name) or len(_joins(name)) < len(name):
        return False
    word = _joins(name)[-1].word
    if re.search(rf"(?i){word}[-_ ]?[a-uw-z]\d(?!\d*b)", text):
        return True
    version = _joined_words(text).get(word)
    named = (part.version for other in others for part in _joins(other) if part.word == word)
    return bool(version) and any("" < each <= (version or "") for each in named)
