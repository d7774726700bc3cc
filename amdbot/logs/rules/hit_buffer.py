"""Holds a scan's hits in bounded memory, however many lines match."""

from collections import deque
from dataclasses import dataclass, field

from amdbot.logs.rules.rule import Hit, Rule

KEPT_ERRORS = 300
KEPT_MARKS = 1000
KEPT_STRUCTURE = 20_000
ENOUGH = 50
"""After so many hits of a rule, the middle of a huge log is searched only for new shapes."""

_MAY_REPEAT = (
    None,
    "failed",
    "report",
    "heading",
    "captured",
    "traceback",
    "chained",
    "measurement",
    "place",
)


def shape_of(line: bytes) -> int:
    """The same for lines that differ only in their numbers."""
    return hash(line.translate(None, b"0123456789"))


@dataclass
class _RuleHits:
    room: int
    early: list[tuple[int, Hit]] = field(default_factory=list)
    late: deque[tuple[int, Hit]] = field(default_factory=deque)
    shapes: set[int] = field(default_factory=set)
    lost: tuple[int, int] | None = None


class HitBuffer:
    """Keeps each rule's first and last hits, and between them each that differs in more than its numbers.

    It keeps all hits of `bulk` rules, since a test's start is no use without its result.
    """

    def __init__(self) -> None:
        self._kept: dict[Rule, _RuleHits] = {}
        self._bulk: list[tuple[int, Hit]] = []
        self._count = 0
        self.repeats: set[int] = set()
        """The shapes of lines that would add nothing if they came again."""

    @property
    def bulk_count(self) -> int:
        return len(self._bulk)

    def add(self, hits: list[Hit], line: bytes) -> None:
        repeats = True
        for hit in hits:
            rule = hit.rule
            self._count += 1
            if rule.bulk:
                self._bulk.append((self._count, hit))
                repeats = False
                continue
            if (kept := self._kept.get(rule)) is None:
                marks = KEPT_MARKS if rule.mark in _MAY_REPEAT else KEPT_STRUCTURE
                room = marks if rule.mark else KEPT_ERRORS
                kept = self._kept[rule] = _RuleHits(room, late=deque(maxlen=room))
            shape = shape_of(line)
            is_new = shape not in kept.shapes and rule.mark in _MAY_REPEAT
            if len(kept.early) < kept.room or (is_new and len(kept.shapes) < 5 * kept.room):
                kept.early.append((self._count, hit))
                kept.shapes.add(shape)
            else:
                kept.late.append((self._count, hit))
                if is_new and rule.mark in (None, "failed", "report", "heading"):
                    kept.lost = (kept.lost[0] if kept.lost else hit.line, hit.line)
            repeats = (
                repeats and shape in kept.shapes and len(kept.early) >= ENOUGH and rule.mark in _MAY_REPEAT
            )
        if repeats:
            self.repeats.add(shape_of(line))

    def hits(self) -> list[Hit]:
        others = [pair for kept in self._kept.values() for pair in (*kept.early, *kept.late)]
        return [hit for _, hit in sorted(self._bulk + others)]

    def lost(self) -> list[tuple[int, int]]:
        return [kept.lost for kept in self._kept.values() if kept.lost]
