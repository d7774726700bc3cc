"""Finished jobs' logs, downloaded once and stored without their secrets."""

import hashlib
import re
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from amdbot.errors import AmdbotError
from amdbot.files import open_private, private_folder
from amdbot.model import Id, Job
from amdbot.prose import code
from amdbot.providers.errors import NoLog, Refused, Temporary, tolerating
from amdbot.providers.protocols import CiProvider
from amdbot.providers.threads import concurrently

Scrub = Callable[[Iterable[bytes]], Iterator[bytes]]

KEPT_BYTES = 256 * 2**20
TAIL_SHARE = 1 / 16
"""The tail waits in memory until the log ends."""
DOWNLOAD_FACTOR = 16
"""A log this many times the budget is given up."""
CACHE_BYTES = 10 * 2**30
IN_USE_SECONDS = 3600
HEAD_BYTES = 512
_NO_LOG = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:\Z|<(?:!doctype|!--|\?xml|html|head|body|error)|\{\s*"(?:message|error)"\s*:)',
    re.IGNORECASE,
)


@dataclass(frozen=True)
class MissingLog:
    problem: str
    """Prose: why there is no log."""
    retryable: bool = False


def file_stem(id_: Id) -> str:
    """A file name for any id, which holds no path and differs from others' whatever the letter case."""
    text = str(id_)
    return text if re.fullmatch(r"[0-9a-z-]{1,64}", text) else f"_{hashlib.sha256(text.encode()).hexdigest()}"


class LogCache:
    def __init__(self, folder: Path, scrub: Scrub, budget: int = KEPT_BYTES) -> None:
        self._folder, self._scrub, self._budget = folder, scrub, budget

    def fetch(self, ci: CiProvider, jobs: list[Job]) -> dict[Id, Path | MissingLog]:
        """By job id, the log's file, or why there is none. See `is_cut`."""
        distinct = {job.id: job for job in jobs}
        try:
            private_folder(self._folder)
            logs = concurrently(lambda job: self._log(ci, job), list(distinct.values()))
        except OSError as error:
            remedy = "Make room, or set AMDBOT_HOME to a folder that can be written"
            raise AmdbotError(f"Cannot store logs in {self._folder}: {error.strerror}. {remedy}") from None
        return dict(zip(distinct, logs, strict=True))

    @staticmethod
    def is_cut(log: Path) -> bool:
        """The log was over the budget. Its middle lines are blank, so what it lacks proves nothing."""
        return log.name.endswith(".cut.log")

    def discard(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            for cut in (False, True):
                self._file(job, cut=cut).unlink(missing_ok=True)

    def prune(self, days: float, most_bytes: int = CACHE_BYTES) -> None:
        """Deletes what has not been used for `days`, and the least recently used beyond `most_bytes`."""
        files = []
        for file in self._folder.glob("*.*"):
            with suppress(FileNotFoundError):
                files.append((time.time() - (stat := file.stat()).st_mtime, stat.st_size, file))
        for age, size, file in sorted(files):
            most_bytes -= size
            if age > days * 86400 or (most_bytes < 0 and age > IN_USE_SECONDS):
                file.unlink(missing_ok=True)

    def _file(self, job: Job, *, cut: bool) -> Path:
        return self._folder / f"{file_stem(job.id)}{'.cut' if cut else ''}.log"

    def _log(self, ci: CiProvider, job: Job) -> Path | MissingLog:
        if job.state in ("pending", "skipped"):
            return MissingLog(
                "The job has not finished." if job.state == "pending" else "The job did not run."
            )
        for file in (self._file(job, cut=False), self._file(job, cut=True)):
            with suppress(FileNotFoundError):
                with file.open("rb") as cached:
                    is_log = _is_log(cached.read(HEAD_BYTES))
                if is_log:
                    file.touch()
                    return file
                file.unlink()  # An older release stored whatever came.
        log = tolerating(lambda: ci.download_log(job, lambda chunks: self._store(job, chunks)))
        return log if isinstance(log, Path) else _why_missing(log, ci)

    def _store(self, job: Job, chunks: Iterable[bytes]) -> Path:
        """The file gets its name only once it is whole."""
        part = self._folder / f"{file_stem(job.id)}.{uuid.uuid4().hex}.part"
        try:
            with open_private(part) as out:
                cut = _keep_ends(self._scrub(self._bounded(chunks)), out, self._budget)
            with part.open("rb") as stored:
                if not _is_log(stored.read(HEAD_BYTES)):
                    raise Temporary("An error page or nothing came in its place")
            return part.replace(self._file(job, cut=cut))
        finally:
            part.unlink(missing_ok=True)

    def _bounded(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        left = most = self._budget * DOWNLOAD_FACTOR
        for chunk in chunks:
            if (left := left - len(chunk)) < 0:
                raise Refused(f"it is larger than {most:,} bytes")
            yield chunk


def _is_log(head: bytes) -> bool:
    """A proxy or a storage service can answer 200 with an error page, or with nothing."""
    return not _NO_LOG.match(head)


def _why_missing(error: Refused | Temporary, ci: CiProvider) -> MissingLog:
    if isinstance(error, NoLog):
        return MissingLog(str(error))
    status = error.status if isinstance(error, Refused) else None
    if status == 410:
        return MissingLog("The log has expired.")
    if status == 404:
        return MissingLog(f"{ci.name} has no log of this job.")
    # A refusal with no status is our own, of a log that will be too large next time as well.
    return MissingLog(f"The log could not be downloaded: {code(error)}.", retryable=status != 0)


def _keep_ends(chunks: Iterable[bytes], out: IO[bytes], budget: int) -> bool:
    """Writes all, or the head and the tail with every line under its own number. True if it cut."""
    tail_size = int(budget * TAIL_SHARE)
    room = budget - tail_size
    tail: deque[bytes] = deque()
    held = dropped = line_feeds = 0
    for chunk in chunks:
        room -= (written := out.write(chunk[:room]))
        if rest := chunk[written:]:
            tail.append(rest)
            held += len(rest)
        while held > tail_size:
            oldest, excess = tail.popleft(), held - tail_size
            if oldest[excess:]:
                tail.appendleft(oldest[excess:])
            gone = oldest[:excess]
            held, dropped, line_feeds = held - len(gone), dropped + len(gone), line_feeds + gone.count(b"\n")
    if dropped:
        out.write(f" [amdbot left out {dropped:,} bytes of this log here] ".encode())
        for start in range(0, line_feeds, 2**20):
            out.write(b"\n" * min(2**20, line_feeds - start))
    out.writelines(tail)
    return bool(dropped)
