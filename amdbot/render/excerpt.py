"""Fits a failure's excerpt into fewer lines, and numbers them."""

import re
from collections.abc import Iterator

from amdbot.model import Failure, Line

_NEAR = 12
"""Lines of the log. One that is farther from the headline is shown only as a frame or an error."""


def numbered(failure: Failure, most: int = 40) -> list[tuple[str, str, bool]]:
    """(line number, text, is it the headline), with a mark where lines are left out."""
    lines = telling_lines(failure, most)
    width = len(str(max(line.line for line in lines)))
    shown: list[tuple[str, str, bool]] = []
    previous = 0
    for line in lines:
        if previous and line.line > previous + 2:
            shown.append(("⋮".rjust(width), "", False))
        shown.append((str(line.line or "").rjust(width), line.text, _is_headline(line, failure)))
        previous = line.line
    return shown


def telling_lines(failure: Failure, most: int) -> list[Line]:
    """At most `most` lines of the excerpt, in the log's order."""
    lines = failure.excerpt or [failure.headline]
    if len(lines) <= most:
        return lines
    chosen = list(dict.fromkeys(_ranked(failure, lines)))[:most]
    return [lines[index] for index in sorted(chosen)]


def _ranked(failure: Failure, lines: list[Line]) -> Iterator[int]:
    """Indexes: the headline, its innermost frames and its neighbours, then other errors and more context."""
    from amdbot.logs.rank.wording import wording_of

    at = next((i for i, line in enumerate(lines) if _is_headline(line, failure)), len(lines) - 1)
    places = [line.line or index for index, line in enumerate(lines)]  # A JUnit report's have no numbers.
    nearest = sorted(range(len(lines)), key=lambda index: abs(places[index] - places[at]))
    near = [index for index in nearest if abs(places[index] - places[at]) <= _NEAR]
    frames = [index for pattern in _frame_patterns(failure) for index in _frame(pattern, lines, nearest)]
    # One error of a kind, in case the headline is not the cause.
    errors = {wording_of(lines[index].text): index for index in reversed(nearest)}
    others = [index for wording, index in errors.items() if wording.is_message and index != at]
    yield at
    yield from frames[:2]
    yield from near[:3]
    yield from frames[:6]
    yield from near[:7]
    yield from sorted(others, key=nearest.index)[:3]
    yield from near


def _frame_patterns(failure: Failure) -> list[str]:
    """For the place where it went wrong, and the innermost ones in the project's own code."""
    from amdbot.logs.knowledge import FRAMES

    own = [frame for frame in failure.frames if not re.search(FRAMES["third_party"], frame.path)]
    return [
        rf"{re.escape(frame.path.rpartition('/')[2])}\W+(?:line )?{frame.line}\b"
        for frame in dict.fromkeys([*own[-1:], *failure.frames[-1:], *own[:-4:-1]])
    ]


def _frame(pattern: str, lines: list[Line], nearest: list[int]) -> list[int]:
    """The frame's line, and the source that is indented below it."""
    index = next((index for index in nearest if re.search(pattern, lines[index].text)), None)
    if index is None:
        return []
    below = [line for line in lines[index + 1 : index + 2] if line.line <= lines[index].line + 1]
    return [index, index + 1] if below and "   " in below[0].text else [index]


def _is_headline(line: Line, failure: Failure) -> bool:
    return line.line == failure.headline.line if line.line else line == failure.headline
