"""The edits of a range's commits, and where their lines stand at the end of the range."""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from amdbot.config import Profile
from amdbot.model import ChangedFile, Edit
from amdbot.source.parse.comments import is_comment_only
from amdbot.source.parse.file_change import FileChange
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.roles import role_of
from amdbot.source.suspects.words import identifiers

MOST_PATCH_CHARACTERS = 200_000
"""A longer patch is a generated file's, and counts by its path alone."""


class Place(NamedTuple):
    """A changed line, by its number at the end of the range."""

    line: int
    kept: bool
    """False for a line that was deleted, or that a later commit rewrote. The line above stands for it."""


class FileEdit:
    """What one commit did to one file."""

    def __init__(
        self, file: ChangedFile, following: "FileEdit | None", profile: Profile, codebase: Codebase | None
    ) -> None:
        """`following` is the next edit of the same file."""
        if len(file.patch or "") > MOST_PATCH_CHARACTERS:
            file = file.model_copy(update={"patch": None})
        self.change = FileChange(file, None, None)
        self.path: str = following.path if following else file.path
        """At the end of the range."""
        self._following = following
        role, comment_only = role_of(self.change, profile, codebase), is_comment_only(self.change)
        self.edit = Edit(path=self.path, status=file.status, role=role, comment_only=comment_only)

    @cached_property
    def places(self) -> list[Place]:
        """The changed lines of code."""
        places = [Place(line, kept=True) for line in self.change.added]
        places += [self._moved(Place(line, kept=False)) for line in self._deleted_outright()]
        later = self._following
        while later:
            places, later = [later._moved(place) for place in places], later._following
        return places

    @cached_property
    def added_words(self) -> Counter[str]:
        return identifiers("\n".join(self.change.new.code[line] for line in self.change.added))

    @cached_property
    def removed_words(self) -> Counter[str]:
        return identifiers("\n".join(self.change.old.code[line] for line in self.change.removed))

    @property
    def size(self) -> int:
        return len(self.change.added) + len(self.change.removed) or 1

    def _deleted_outright(self) -> list[int]:
        code = set(self.change.removed)
        blocks = (block for hunk in self.change.hunks for block in hunk.blocks if not block.added)
        return [block.removed[0] for block in blocks if code.intersection(block.removed)]

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        """The removed lines, and for each added line the rank of the next line that stayed."""
        blocks = [block for hunk in self.change.hunks for block in hunk.blocks]
        added = (line for block in blocks for line in block.added)
        return [line for block in blocks for line in block.removed], [n - i for i, n in enumerate(added)]

    def _moved(self, place: Place) -> Place:
        """A line from before this edit, by its number after it."""
        removed, insertions = self._shifts
        above = bisect_left(removed, place.line)
        is_gone = removed[above : above + 1] == [place.line]
        rank = place.line - above
        return Place(max(rank + bisect_right(insertions, rank) - is_gone, 1), place.kept and not is_gone)


def edits_of(
    commits: list[list[ChangedFile]], profile: Profile, codebase: Codebase | None
) -> list[list[FileEdit]]:
    """For each commit, the oldest first."""
    following: dict[str, FileEdit] = {}
    edits = []
    for files in reversed(commits):
        edits.append([FileEdit(file, following.pop(file.path, None), profile, codebase) for file in files])
        following |= {edit.change.old_path: edit for edit in edits[-1]}
    return edits[::-1]
