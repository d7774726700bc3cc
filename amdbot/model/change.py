"""A change to the code: its files, its commits and its pull request."""

from datetime import datetime
from typing import Literal

from amdbot.model.base import Value
from amdbot.model.hunks import Hunk, parse_hunks

FileStatus = Literal["added", "modified", "removed", "renamed"]


class Commit(Value):
    sha: str
    title: str = ""
    author: str = ""
    authored_at: datetime | None = None
    committed_at: datetime | None = None
    url: str | None = None


class ChangedFile(Value):
    path: str
    status: FileStatus = "modified"
    previous_path: str | None = None
    patch: str | None = None
    """Hunks from the first `@@` on. None for a binary, a diff too large to be sent, or a bare name."""

    def hunks(self) -> list[Hunk]:
        """Empty when there is no patch, or a damaged one."""
        return parse_hunks(self.patch) if self.patch else []


class Change(Value):
    files: list[ChangedFile]
    complete: bool = True
    """False when the list of files was cut: what is not on it may have changed too."""
    base_sha: str | None = None
    """The merge base, which the patches start from."""
    head_sha: str | None = None
    commits: list[Commit] = []


class PullRequest(Value):
    number: int
    title: str
    author: str
    url: str
    head_sha: str
    head_branch: str
    head_repo: str
    base_branch: str
    draft: bool = False
    open: bool = True
    has_conflicts: bool = False
    has_unpassed_check: bool = False
    """The host says that a check which is not required is red or pending. Its silence proves nothing."""
    merged_at: datetime | None = None
    labels: list[str] = []
