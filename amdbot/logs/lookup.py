"""Reads or searches a log by its line numbers."""

from pathlib import Path
from typing import NamedTuple

from amdbot.errors import AmdbotError
from amdbot.logs.input.files import LogFile, one_log
from amdbot.logs.input.text import LogText
from amdbot.model import Line

MAX_MATCHES = 100_000
_AROUND = 200


class Match(NamedTuple):
    """Lines that differ only in their digits."""

    first: Line
    times: int
    last_line: int


class Matches(NamedTuple):
    found: list[Match]
    more: int
    log_lines: int


def lines_between(log: Path | LogFile, first: int, last: int) -> list[Line]:
    """The lines from `first` to `last`, cleaned and redacted."""
    file = one_log(log)
    with file.path.open("rb") as stream:
        text = LogText(stream)
        for _ in text.chunks():
            if text.last > last:
                break
        return text.lines(first, last)


def lines_holding(log: Path, words: str, first: int, most: int) -> Matches:
    """The first `most` kinds of line from `first` on that hold `words`, in any case of ASCII letters."""
    from ahocorasick_rs import BytesAhoCorasick

    with log.open("rb") as stream:
        text = LogText(stream)
        for _ in text.chunks():
            pass
        sought = BytesAhoCorasick([words.encode(errors="replace").lower()])
        kinds = text.lines_holding(sought, first, text.last, MAX_MATCHES)
        if kinds is None:
            raise AmdbotError(f"Over {MAX_MATCHES:,} lines hold that. Search for more words")
        found = [
            Match(Line(line=lines[0], text=_around(text.whole(lines[0]), words)), len(lines), lines[-1])
            for lines in kinds[:most]
        ]
        return Matches(found, len(kinds) - len(found), text.last)


def _around(line: str, words: str) -> str:
    start = max(line.lower().find(words.lower()) - _AROUND, 0)
    end = start + 2 * _AROUND + len(words)
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))
