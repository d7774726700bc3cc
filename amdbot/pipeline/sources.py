"""What `gather` reads from: a commit's CI, its logs, its git trees and its history."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from amdbot.config import Profile, Settings
from amdbot.errors import AmdbotError
from amdbot.logs import LogFile
from amdbot.logs.input.redaction import redact_chunks
from amdbot.model import Change, Evidence, Id, Job, LogReading, Run, Snapshot
from amdbot.prose import code
from amdbot.providers import CiProvider, LogCache, MissingLog
from amdbot.triage import is_red

if TYPE_CHECKING:
    from amdbot.source import MergedTree, Repository, Tree

MAX_MERGES = 3

Log = Path | LogFile


class Logs(Protocol):
    def fetch(self, jobs: list[Job]) -> Mapping[Id, Log | MissingLog]:
        """By job id. A job that is not red may be left out."""


class LogFiles(dict[Id, Log]):
    """Logs that are on disk already, by job id."""

    def fetch(self, jobs: list[Job]) -> Mapping[Id, Log | MissingLog]:
        missing = MissingLog("The snapshot holds no log of it")
        return {job.id: self.get(job.id, missing) for job in jobs if job.id in self or is_red(job)}


class DownloadedLogs(NamedTuple):
    ci: CiProvider
    cache: LogCache

    def fetch(self, jobs: list[Job]) -> Mapping[Id, Log | MissingLog]:
        return self.cache.fetch(self.ci, jobs) if jobs else {}


def log_cache(settings: Settings, repo: str) -> LogCache:
    return LogCache(settings.folder(repo) / "logs", redact_chunks)


class Trees(NamedTuple):
    head: "Tree | None" = None
    base: "Tree | None" = None


class Revisions(NamedTuple):
    """The two ends of a change in a git repository. Without one, there are no trees."""

    repository: "Repository | None" = None
    head: str | None = None
    base: str | None = None

    @contextmanager
    def open(self) -> Iterator[Trees]:
        if self.repository is None:
            yield Trees()
            return
        with self.repository as repository:
            yield Trees(*(repository.tree(sha) if sha else None for sha in (self.head, self.base)))

    def merges(
        self, trees: Trees, change: Change, bases: dict[Id, str]
    ) -> tuple[dict[Id, "MergedTree"], list[str]]:
        """By job, the change merged into its base commit. The notes tell of those that could not be made."""
        from amdbot.source import MergedTree

        if not (self.repository and trees.head and trees.base and change.complete):
            return {}, []
        made, notes = {}, []
        later = [sha for sha in dict.fromkeys(bases.values()) if not trees.base.sha.startswith(sha)]
        for sha in later[:MAX_MERGES]:
            try:
                self.repository.fetch([sha])
                made[sha] = MergedTree(trees.head, trees.base, self.repository.tree(sha), change.files)
            except AmdbotError as error:
                notes.append(
                    f"CI tested a merge with {code(sha[:9])}, but only the head was read: {code(error)}"
                )
        if later[MAX_MERGES:]:
            notes.append(f"CI tested {len(later)} merges. For all but {MAX_MERGES}, only the head was read.")
        return {job: made[sha] for job, sha in bases.items() if sha in made}, notes


class Past:
    """What CI did before. This base class is an empty history, which `remote` and `local` fill."""

    def base_runs(self, evidence: Evidence) -> list[Run]:
        """The base branch's runs to compare with, newest first, with their jobs."""
        return []

    def older_runs(self, evidence: Evidence, base_runs: list[Run]) -> list[Run]:
        """Further base runs, where those and history leave a failure open."""
        return []

    def passing_jobs(self, evidence: Evidence, base_runs: list[Run]) -> list[Job]:
        """The base jobs whose passing logs the failed jobs are to be read beside."""
        return []

    def stored_readings(self, jobs: list[Job]) -> dict[Id, LogReading]:
        return {}

    def add_facts(self, evidence: Evidence, base_runs: list[Run], readings: dict[Id, LogReading]) -> Evidence:
        """The evidence with its `history` and `previous`. `readings` holds those of the base jobs too."""
        return evidence


@dataclass(frozen=True)
class Sources:
    snapshot: Snapshot
    profile: Profile
    logs: Logs = field(default_factory=LogFiles)
    revisions: Callable[[], Revisions] = Revisions
    """Is called as late as can be, since it may wait for a fetch."""
    past: Past = field(default_factory=Past)
    readings: dict[Id, LogReading] = field(default_factory=dict)
    """Of the logs that have been read already."""
    saved: Evidence | None = None
    """What an earlier `gather` found, which stands for the trees and history that it had."""
    cache: Path | None = None
    """A folder for what is parsed from the trees."""
    why: bool = False
    """Each failure is to say how its line was chosen."""
