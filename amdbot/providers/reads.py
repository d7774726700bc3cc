"""Keeps account of how the reads of one look at CI ended."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from amdbot.model.ci import CheckKind
from amdbot.prose import code
from amdbot.providers.errors import is_denied, tolerating

T = TypeVar("T")


@dataclass
class Reads:
    """A read that is complete leaves nothing here. The texts are prose."""

    notes: list[str] = field(default_factory=list)
    """What is absent, and other remarks."""
    failed: list[str] = field(default_factory=list)
    partial: bool = False
    """Runs or jobs are missing."""
    denied: list[CheckKind] = field(default_factory=list)
    has_newer_run: bool = False

    def superseded(self, text: str) -> None:
        """For a run or attempt that was asked about, and that a newer one has replaced."""
        self.notes.append(text)
        self.has_newer_run = True

    def optional(self, what: str, read: Callable[[], T]) -> T | None:
        """For what a token need not be allowed to read."""
        found = tolerating(read)
        if isinstance(found, Exception):
            self.missed(what, found)
            return None
        return found

    def missed(self, what: str, error: Exception) -> None:
        (self.notes if is_denied(error) else self.failed).append(f"{what} could not be read: {code(error)}.")

    def gap(self, text: str) -> None:
        self.failed.append(text)
        self.partial = True
