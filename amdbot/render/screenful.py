"""Chooses how much of each row the terminal shows, so that a report fits on a screen."""

from dataclasses import dataclass

from amdbot.model import Report, Row
from amdbot.render import wording

_LINES_FOR_ROWS = 32
"""With the verdict and the next step, that makes under 50."""
_BLOCK_LINES = 14


@dataclass(frozen=True)
class Screenful:
    blocks: list[Row]
    """Those shown with their evidence and excerpt."""
    lines: list[Row]
    """Those shown in a line or two, under their reason."""
    terse: list[Row]
    """Those shown in one line with no reason, so that more of the rows that were not cleared fit."""
    left_out: list[Row]


def screenful(report: Report) -> Screenful:
    """The worst rows first. One that may be the change's doing has a block, and others if there is room."""
    rows = wording.worst_first(report)
    first = [row for row in rows[:1] if row.related in ("likely", "possibly")]
    blocks = [row for row in rows if _was_asked_about(row)] or first
    lines = [row for row in rows if not _is_among(row, blocks)]
    room = _LINES_FOR_ROWS - _BLOCK_LINES * bool(blocks)
    while lines and wording.needs_a_human(lines[0]) and _height(lines[1:]) + _BLOCK_LINES <= room:
        blocks.append(lines.pop(0))
        room -= _BLOCK_LINES
    uncleared = min(sum(row.related != "unlikely" for row in lines), room)
    fitting = max(
        number
        for number in range(min(len(lines), room) + 1)
        if _height(lines[:number]) + len(lines[number:uncleared]) <= room
    )
    return Screenful(blocks, lines[:fitting], lines[fitting:uncleared], lines[max(fitting, uncleared) :])


def _height(rows: list[Row]) -> int:
    return len(wording.by_reason(rows)) + len(rows) + sum(map(wording.needs_a_human, rows))


def _was_asked_about(row: Row) -> bool:
    """With `--why`, `--suspects` or `--llm`."""
    return bool(row.failure and (row.failure.why or row.failure.suspects or row.failure.opinion))


def _is_among(row: Row, rows: list[Row]) -> bool:
    return any(row is other for other in rows)
