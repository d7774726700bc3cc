"""A changed file before and after: whole where there are trees, else as much as its patch shows."""

import re
from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property
from typing import Protocol

from amdbot.model import ChangedFile
from amdbot.model.hunks import Hunk, Side, parse_hunks
from amdbot.source.parse.definitions import TOP_LEVEL, Owner, owners_of
from amdbot.source.parse.hunk_owners import hunk_owners
from amdbot.source.parse.languages import PYTHON, Language, language_of, word_pattern
from amdbot.source.parse.outline import Differences
from amdbot.source.parse.python_differences import python_differences

MAX_COMPARED_LINES = 20_000

_TRIPLE_QUOTE = re.compile("\"\"\"|'''")
_CONTINUES = tuple("([,=+%\\")
_NAME = re.compile(r"[A-Za-z_]\w*")
_LINE_END = re.compile(r"[ \t\r]*(?:\n|\Z)")


class Files(Protocol):
    """The files of one commit."""

    def read(self, path: str) -> str | None: ...
    def mode(self, path: str) -> str | None: ...


@dataclass
class Version:
    path: str
    language: Language | None
    text: str | None
    """The whole file, where it is known."""
    shown: list[tuple[str, Side]]
    """Its parts in the patch, each with its heading."""

    @cached_property
    def code(self) -> dict[int, str]:
        """By number, the known lines without comments and docstrings."""
        lines: dict[int, str] = {}
        for _, start, text in self._parts():
            if self.language:
                text = python_code(text) if self.language is PYTHON else self.language.code(text)
            lines.update(enumerate(map(str.rstrip, text.split("\n")), start))
        return lines

    @cached_property
    def owners(self) -> dict[int, Owner]:
        if self.text is not None:
            return dict(enumerate(owners_of(self.path, self.text), 1))
        return {
            number: owner
            for heading, start, text in self._parts()
            for number, owner in enumerate(hunk_owners(self.path, heading, text), start)
        }

    def uses(self, name: str) -> bool:
        return bool(word_pattern(name).search(self.all_code))

    @cached_property
    def all_code(self) -> str:
        return "\n".join(self.code.values())

    def _parts(self) -> list[tuple[str, int, str]]:
        if self.text is not None:
            return [("", 1, self.text)]
        reopen = _reopened if self.language is PYTHON else str
        return [(heading, side.start, reopen(side.text)) for heading, side in self.shown if side.lines]


class FileChange:
    def __init__(self, file: ChangedFile, head: Files | None, base: Files | None) -> None:
        self.file = file
        self.path = file.path
        self.old_path = file.previous_path or file.path
        self.language = language_of(file.path)
        self._head = head
        self._base = base

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([self.path, self.old_path]))

    @property
    def mode_changed(self) -> bool:
        return bool(
            self._head and self._base and self._head.mode(self.path) != self._base.mode(self.old_path)
        )

    @cached_property
    def hunks(self) -> list[Hunk]:
        if hunks := self.file.hunks():
            return hunks
        before, after = self._stored
        return [] if before is None or after is None else _compare(before, after)

    @cached_property
    def old(self) -> Version:
        return self._version(
            self._stored[0], [(h.heading, h.old) for h in self.hunks], self.file.status == "removed"
        )

    @cached_property
    def new(self) -> Version:
        return self._version(
            self._stored[1], [(h.heading, h.new) for h in self.hunks], self.file.status == "added"
        )

    @property
    def removed(self) -> list[int]:
        """The old version's lines of code that are gone or changed."""
        return self._changed_code[0]

    @property
    def added(self) -> list[int]:
        return self._changed_code[1]

    @cached_property
    def definitions(self) -> list[Owner]:
        """The definitions that were added, changed or removed."""
        owners = [self.new.owners.get(n, TOP_LEVEL) for n in self.added]
        owners += [self.old.owners.get(n, TOP_LEVEL) for n in self.removed]
        return [owner for owner in dict.fromkeys(owners) if owner.name]

    @cached_property
    def python_differences(self) -> Differences | None:
        """With imports taken as they are written. None unless both versions are known, valid Python."""
        before, after = self.old.text, self.new.text
        if self.language is not PYTHON or not before or not after:
            return None
        return python_differences(before, after, (str, str), self.added, moved=self.path != self.old_path)

    @property
    def functions(self) -> list[str]:
        return [owner.name for owner in self.definitions if owner.kind == "function"]

    @cached_property
    def symbols(self) -> list[str]:
        """The names that other files may use: changed definitions, and names no longer imported."""
        if self.file.status == "renamed" and self.language is PYTHON:
            return list(
                dict.fromkeys(o.name for o in [*self.definitions, *self.old.owners.values()] if o.name)
            )
        loose = " ".join(self.old.code[n] for n in self.removed if self.old.owners.get(n) == TOP_LEVEL)
        lost = set(_NAME.findall(loose)) if self.language is PYTHON else set()
        kept = _NAME.findall(self.new.all_code) if lost else []
        return [owner.name for owner in self.definitions] + sorted(lost.difference(kept))

    @cached_property
    def _stored(self) -> tuple[str | None, str | None]:
        before = "" if self.file.status == "added" else self._base.read(self.old_path) if self._base else None
        after = "" if self.file.status == "removed" else self._head.read(self.path) if self._head else None
        return before, after

    def _version(self, text: str | None, shown: list[tuple[str, Side]], shown_whole: bool) -> Version:
        if text is None and shown_whole and len(shown) == 1:
            text = shown[0][1].text
        return Version(self.path, self.language, text, shown)

    @cached_property
    def _changed_code(self) -> tuple[list[int], list[int]]:
        removed: list[int] = []
        added: list[int] = []
        for block in (block for hunk in self.hunks for block in hunk.blocks):
            old = {n: code for n in block.removed if (code := self.old.code.get(n))}
            new = {n: code for n in block.added if (code := self.new.code.get(n))}
            if list(old.values()) != list(new.values()):
                removed += old
                added += new
        return removed, added


def _compare(before: str, after: str) -> list[Hunk]:
    """For a file that came without a patch. In a very long file, every line counts as changed."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    if len(old) + len(new) > MAX_COMPARED_LINES:
        lines = [f"@@ -1,{len(old)} +1,{len(new)} @@", *(f"-{a}" for a in old), *(f"+{b}" for b in new)]
    else:
        lines = list(unified_diff(old, new, lineterm=""))[2:]
    return parse_hunks("\n".join(lines))


def python_code(text: str) -> str:
    """Like `PYTHON.code`, and drops each long string that is a statement by itself."""

    def replaced(token: re.Match[str]) -> str:
        word, start = token[0], token.start()
        if word[0] == "#":
            return ""
        if not _TRIPLE_QUOTE.match(word):
            return word
        above, _, indent = text[max(0, start - 300) : start].rpartition("\n")
        alone = not indent.strip(" \trRuU") and _LINE_END.match(text, token.end())
        if (
            alone
            and word[3:].endswith(word[:3])
            and not PYTHON.code(above.rpartition("\n")[2]).rstrip().endswith(_CONTINUES)
        ):
            return "\n" * word.count("\n")
        return word.replace("\n", "\0\n")

    return PYTHON.tokens.sub(replaced, text)


def _reopened(fragment: str) -> str:
    """Gives a hunk that begins inside a docstring its opening quotes back."""
    quote = _TRIPLE_QUOTE.search(fragment)
    if quote and _LINE_END.match(fragment, quote.end()):
        before = fragment[: quote.start()].rstrip()
        if not re.search(r"(?:[:(,=]|\b[rRfF])\Z", before[-3:]):
            return quote[0] + fragment
    return fragment
