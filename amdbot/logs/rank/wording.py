"""What a line's wording shows by itself, whatever its place. No trained weight has a part in it."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

from amdbot.logs.input.colours import plain
from amdbot.logs.input.text import LogText, message_of, segments
from amdbot.logs.knowledge import WORDING

_LONGEST = 300
"""So much of a line is read for its wording."""
_ALARMS, _EXCUSES, _OUTRIGHT, _CLOSING, _GOOD_NEWS, _STOP_WORDS = (
    frozenset(WORDING[key]) for key in ("alarms", "excuses", "outright", "closing", "good_news", "stop_words")
)
_LEVELS = {"e": "an error's level", "f": "an error's level", "w": "a warning label"}
_NO_DIGITS = str.maketrans("", "", "0123456789")


@dataclass(frozen=True, slots=True)
class Wording:
    words: tuple[str, ...]
    signs: frozenset[str]
    """The names of those in `wording.toml` that the line has."""
    is_error_like: bool
    is_closing: bool

    @property
    def is_alarming(self) -> bool:
        """It has an error's words, even if only as a warning."""
        return not self.signs.isdisjoint(_ALARMS)

    @property
    def is_warning(self) -> bool:
        return not self.signs.isdisjoint(("a warning label", "a word for warning"))

    @property
    def tells_of_error(self) -> bool:
        """It reads as an error, or gives a place or a comparison as a test's message does."""
        return self.is_error_like or not self.signs.isdisjoint(("a place", "a word of comparison"))

    @property
    def is_message(self) -> bool:
        """It reads as an error, and does more than close the output."""
        return self.is_error_like and not self.is_closing

    @property
    def has_news(self) -> bool:
        """It is more than what trails an error: a frame, a count or a wrapper's words."""
        return not self.is_closing and "a frame" not in self.signs

    @property
    def is_good_news(self) -> bool:
        return not self.is_error_like and not self.signs.isdisjoint(_GOOD_NEWS)

    @property
    def is_outright(self) -> bool:
        """It calls itself an error, and says what the error is."""
        return self.is_message and not self.signs.isdisjoint(_OUTRIGHT)


@lru_cache(maxsize=4096)
def wording_of(text: str) -> Wording:
    message = message_of(text)[:_LONGEST]
    signs = set()
    if level := re.match(WORDING["levels"]["pattern"], message):
        message = message[level.end() :]
        signs.add(_LEVELS.get(level[1][0].lower(), "an ordinary level"))
    if text.startswith(("##[error]", "::error")):
        signs.add("an error label")
    pathless = re.sub(WORDING["path_or_pin"], "", message) if "/" in message or "==" in message else message
    words = re.findall(r"[^\W\d_]+", pathless.lower().replace("n't", " not"))
    by_words = _signs_by_words()
    signs.update(filter(None, map(by_words.get, [*words, *map(" ".join, pairwise(words))])))
    signs.update(name for name, form in _forms() if form.search(message))
    is_alarming = not signs.isdisjoint(_ALARMS)
    if is_alarming and not has_substance(message):
        signs.add("nothing but failure")
    return Wording(
        tuple(words),
        frozenset(signs),
        is_error_like=is_alarming and signs.isdisjoint(_EXCUSES),
        is_closing=not signs.isdisjoint(_CLOSING),
    )


@cache
def _signs_by_words() -> dict[str, str]:
    return {phrase: name for name, phrases in WORDING["words"].items() for phrase in phrases}


@cache
def _forms() -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(pattern)) for name, pattern in WORDING["forms"].items()]


def has_substance(message: str) -> bool:
    """It says more than that something failed."""
    words = re.findall(r"[^\W\d_]{2,}", message.lower())
    return len({word for word in words if word not in _STOP_WORDS}) >= 2


def shape(text: str) -> int:
    """A hash that lines share if they differ only in digits that tell nothing, such as a time's."""
    return hash((text.translate(_NO_DIGITS).strip(), *_telling_numbers(text)))


def _telling_numbers(text: str) -> list[str]:
    """An assertion's values, and the exit codes and counts of errors that are 0."""
    if "ssert" in text:
        return re.findall(WORDING["asserted_value"], text.partition("ssert")[2])
    return ["0"] if "0" in text and re.search(WORDING["zero_counts"], text) else []


def shapes_of(text: LogText, most: int = 500_000) -> frozenset[int]:
    """The shapes of a passing log's lines. Past `most`, the later lines count as new."""
    shapes: set[int] = set()
    for chunk in text.chunks():
        data = plain(chunk.data)
        # One line stands for all that differ only in their digits, which is most of a server's log.
        lines = data.split(b"\n")
        distinct = dict(zip(data.translate(None, b"0123456789").split(b"\n"), lines, strict=True))
        asserting = [line for line in lines if b"ssert" in line] if b"ssert" in data else []
        kept = [*distinct.values(), *asserting]
        shapes.update(shape(segment) for line in kept for segment in segments(line))
        if len(shapes) > most:
            break
    return frozenset(shapes)
