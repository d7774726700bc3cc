"""Keeps the default branch's CODEOWNERS in history, and reads it as GitHub does."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from amdbot.history.store import History

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
MAX_BYTES = 3 << 20
"""GitHub ignores a larger file."""
_STORED_AS = "code owners"
_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"@[\w-]+(?:/[\w.-]+)?|[^@\s]+@[^@\s]+")
_ANY_DEPTH = "**"


def save_code_owners(history: History, read: Callable[[str], bytes | None]) -> None:
    """Only the first file that exists counts."""
    content = next((found for place in PLACES if (found := read(place)) is not None), b"")
    history.save_cursor(
        _STORED_AS, content.decode("utf-8-sig", "replace") if len(content) < MAX_BYTES else ""
    )


class _Rule(NamedTuple):
    parts: list[str]
    owners: list[str]


class CodeOwners:
    def __init__(self, text: str) -> None:
        self._rules = [rule for line in reversed(text.splitlines()) if (rule := _rule(line))]

    @classmethod
    def stored(cls, history: History) -> "CodeOwners":
        return cls(history.cursor(_STORED_AS) or "")

    def of(self, paths: Iterable[str]) -> list[str]:
        """For each path the last rule that matches decides, even if it names nobody."""
        found = (next((r.owners for r in self._rules if _matches(r.parts, path)), []) for path in paths)
        return list(dict.fromkeys(owner for owners in found for owner in owners))


def _rule(line: str) -> _Rule | None:
    """None for a comment, and for a line that GitHub skips as invalid."""
    words = _WORD.findall(re.split(r"(?:^|\s)#", line)[0])
    if not words or words[0].startswith(("!", "\\#")) or "***" in words[0]:
        return None
    pattern, *owners = words
    parts = [_literal_but_wildcards(part) for part in pattern.split("/") if part]
    if not (parts and all(map(_OWNER.fullmatch, owners))):
        return None
    anywhere = [] if "/" in pattern.rstrip("/") else [_ANY_DEPTH]
    # A match on a folder owns all below it, except that `docs/*` stops at the folder's own files.
    if pattern.endswith("/") or parts[-1] == _ANY_DEPTH:
        return _Rule([*anywhere, *parts, "*", _ANY_DEPTH], owners)
    return _Rule([*anywhere, *parts, *([] if parts[-1] == "*" else [_ANY_DEPTH])], owners)


def _literal_but_wildcards(part: str) -> str:
    """For `fnmatch`. GitHub has no character ranges."""
    return re.sub(r"\\(.)|(\[)", lambda found: f"[{c}]" if (c := found[1] or found[2]) in "*?[" else c, part)


def _matches(parts: list[str], path: str) -> bool:
    names, reached = path.split("/"), {0}
    for part in parts:
        if part == _ANY_DEPTH:
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}):
            return False
    return len(names) in reached
