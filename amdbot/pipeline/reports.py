"""Fetches the JUnit reports that jobs uploaded, where their logs are terse."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from amdbot.config import knowledge
from amdbot.errors import AmdbotError
from amdbot.logs import LogFile, LogReader
from amdbot.logs.input.files import find_reports
from amdbot.logs.input.reports import MAX_REPORT_BYTES
from amdbot.logs.junit.terse import is_terse
from amdbot.model import Id, Job, LogReading
from amdbot.prose import code
from amdbot.providers import BudgetSpent, CiProvider, Refused, Temporary
from amdbot.providers.protocols import Artifact
from amdbot.providers.threads import concurrently

T = TypeVar("T")

MAX_DOWNLOADS = 12
"""For one batch of logs."""
MAX_PER_JOB = 4
MAX_GUESSES = 4
"""Of a batch, the jobs whose own artifacts are listed though their logs mention none."""

_WORDS = knowledge("logs/reports")

_Fetched = list[LogFile] | AmdbotError


class UploadedReports:
    """A report's secrets are not masked, so it is never cached: it lies in a temporary folder."""

    def __init__(self, ci: CiProvider) -> None:
        self._ci = ci
        self._of_red_jobs: dict[Id, _Fetched] = {}
        """Their logs may be read again, beside a passing one."""

    def add(
        self, readings: dict[Id, LogReading], logs: list[tuple[Job, Path]], reader: LogReader
    ) -> dict[Id, LogReading]:
        """The readings, with what their jobs' reports add."""
        terse = [
            (job, log)
            for job, log in sorted(logs, key=lambda pair: pair[0].state == "passed")
            if job.id not in self._of_red_jobs and is_terse(readings[job.id])
        ]
        wanted = [(job, log) for job, log in terse if _may_have_uploaded(log)]
        guesses = [(job, log) for job, log in terse if job.has_own_artifacts and (job, log) not in wanted]
        wanted += guesses[: min(MAX_GUESSES, max(MAX_DOWNLOADS - len(wanted), 0))]
        fetched = self._of_red_jobs | self._fetch(wanted)
        added = {}
        for job, _ in logs:
            reading, found = readings[job.id], fetched.get(job.id, [])
            if job.state != "passed" and job.id in fetched:
                self._of_red_jobs[job.id] = found
            if isinstance(found, AmdbotError):
                unread = {"report_problem": code(found, 300), "retryable": isinstance(found, Temporary)}
                added[job.id] = reading.model_copy(update=unread)
            elif reports := [report for artifact in found for report in artifact.reports]:
                added[job.id] = reader.with_reports(reading, reports, job)
        return readings | added

    def _fetch(self, logs: list[tuple[Job, Path]]) -> dict[Id, _Fetched]:
        """All of a job's reports, or none: a part could leave out the one failure that is new."""
        jobs = [job for job, _ in logs[:MAX_DOWNLOADS]]
        listed = _tried(lambda: self._ci.job_artifacts(jobs)) if jobs else {}
        if isinstance(listed, AmdbotError):
            return {job.id: listed for job in jobs}
        fetched: dict[Id, _Fetched] = {job.id: _too_many(job) for job, _ in logs[MAX_DOWNLOADS:]}
        chosen: dict[Id, list[Artifact]] = {}
        for job, log in logs[:MAX_DOWNLOADS]:
            own = _own(listed.get(job.id, []), log)
            if len(own) > MAX_PER_JOB:
                fetched[job.id] = Refused(f"It has {len(own)} artifacts. Upload the reports as one zip file")
            elif len(own) + sum(map(len, chosen.values())) > MAX_DOWNLOADS:
                fetched[job.id] = _too_many(job)
            else:
                chosen[job.id] = own
        downloaded = concurrently(lambda own: _tried(lambda: [*map(self._download, own)]), [*chosen.values()])
        return fetched | dict(zip(chosen, downloaded, strict=True))

    def _download(self, artifact: Artifact) -> LogFile:
        too_large = Refused(f"The artifact {artifact.name} is larger than {MAX_REPORT_BYTES >> 20} MiB")

        def store(path: Path, chunks: Iterable[bytes]) -> Path:
            with path.open("wb") as out:
                for chunk in chunks:
                    if out.tell() + len(chunk) > MAX_REPORT_BYTES:
                        raise too_large
                    out.write(chunk)
            return path

        if artifact.size > MAX_REPORT_BYTES:
            raise too_large
        return find_reports(
            artifact.name, lambda path: self._ci.stream_artifact(artifact, partial(store, path))
        )


def _too_many(job: Job) -> AmdbotError:
    """The next triage takes the green jobs before it from history, but fetches the same red ones again."""
    kind = Temporary if job.state == "passed" else Refused
    return kind(f"Only {MAX_DOWNLOADS} artifacts are fetched at a time")


def _tried(fetch: Callable[[], T]) -> T | AmdbotError:
    """The log stands without its report, so not even a rate limit ends the triage here."""
    try:
        return fetch()
    except BudgetSpent:
        raise
    except AmdbotError as error:
        return error


def _may_have_uploaded(log: Path) -> bool:
    lacking = [_WORDS["writes"], _WORDS["uploads"]]
    for block in map(bytes.lower, _blocks(log)):
        lacking = [words for words in lacking if not any(word.encode() in block for word in words)]
    return not lacking


def _own(artifacts: list[Artifact], log: Path) -> list[Artifact]:
    """Those that may hold a report, and that this attempt of this job uploaded."""
    named = [
        artifact
        for artifact in artifacts
        if re.search(_WORDS["name"], name := artifact.name.lower())
        and ("junit" in name.rpartition("/")[2] or not re.search(_WORDS["other_name"], name))
    ]
    lines = "|".join(rf"{re.escape(artifact.log_line)}\b" for artifact in named if artifact.log_line)
    logged = (
        {line for block in _blocks(log) for line in re.findall(lines.encode(), block)} if lines else set()
    )
    return [artifact for artifact in named if not artifact.log_line or artifact.log_line.encode() in logged]


def _blocks(log: Path) -> Iterator[bytes]:
    """Each ends with a line, unless that is very long."""
    with log.open("rb") as stream:
        while block := stream.read(1 << 20):
            yield block + stream.readline(1 << 20)
