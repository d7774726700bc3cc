"""Reads one job's log from end to end."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from amdbot import prose
from amdbot.config import Profile
from amdbot.errors import AmdbotError
from amdbot.logs.failure.annotations import annotated_failures
from amdbot.logs.failure.failures import JobFailures, distinct, has_passed, incomplete, job_failures
from amdbot.logs.input.files import LogFile, one_log
from amdbot.logs.input.reports import TestReport
from amdbot.logs.input.text import LogText
from amdbot.logs.rank.context import Context
from amdbot.logs.rank.ranker import Ranker
from amdbot.logs.rank.wording import shapes_of
from amdbot.logs.results import environment, outcomes
from amdbot.logs.results.attempts import attempts_of
from amdbot.logs.results.steps import Anchors, split
from amdbot.logs.results.tallies import tallies
from amdbot.logs.rules.packs import load_rules
from amdbot.logs.rules.rule import OutOfTime, Rule, TimeBudget
from amdbot.logs.rules.scanner import Scanner
from amdbot.model import Job, LogReading

WORTH_PROCESSES = 250_000_000
"""Bytes of logs that take several times as long to read as a second interpreter takes to start."""
_COST_OF_A_LOG = 3_000_000
"""Finding its cause takes about as long as scanning so many bytes."""


@dataclass(frozen=True)
class LogRequest:
    log: Path | LogFile
    job: Job | None = None
    passing: Path | LogFile | None = None
    to_compare: bool = True
    """False, where only the cause is asked for, leaves out error lines, packages and most passed cases."""


class LogReader:
    """Reads logs by a profile's rules. One can serve many threads."""

    def __init__(
        self,
        profile: Profile,
        ranker: Ranker | None = None,
        rules: list[Rule] | None = None,
        *,
        why: bool = False,
    ) -> None:
        """With `why`, each failure says how its line was chosen.

        `ranker` and `rules` are for training, and do not reach the worker processes of `read_many`.
        """
        self._profile, self._ranker, self._why = profile, ranker or Ranker(), why
        self._scanner = Scanner(load_rules(profile) if rules is None else rules)

    def read(
        self,
        log: Path | LogFile,
        job: Job | None = None,
        passing: Path | LogFile | None = None,
        to_compare: bool = True,
    ) -> LogReading:
        """`passing` is a passing log of the same job: what it holds too is no cause."""
        try:
            file = one_log(log)
            with file.path.open("rb") as stream:
                text = LogText(stream)
                reading = self._read(text, job, _shapes(passing), to_compare, bool(file.reports))
            return (
                self.with_reports(reading if text.size else None, file.reports, job)
                if file.reports
                else reading
            )
        except OutOfTime as error:
            return _out_of_time(error)
        except (AmdbotError, OSError) as error:
            if job is None:
                raise
            empty = isinstance(log, Path) and log.is_file() and not log.stat().st_size
            return self.read_without_log(
                job, "The log is empty." if empty else f"The log is unreadable: {prose.code(error)}"
            )

    def with_reports(
        self, log: LogReading | None, reports: Sequence[TestReport], job: Job | None
    ) -> LogReading:
        """Adds a job's JUnit reports to the reading of its log, if it has one."""
        from amdbot.logs.junit.reading import with_reports

        return with_reports(log, reports, job, self._profile, self.read)

    def read_without_log(self, job: Job, problem: str) -> LogReading:
        context = Context(LogText(io.BytesIO()), self._scanner, self._profile, TimeBudget())
        try:
            failures = distinct(annotated_failures(job, context))
        except OutOfTime as error:
            return _out_of_time(error)
        return LogReading(outcome="failed" if failures else "unknown", failures=failures, problem=problem)

    def read_many(self, requests: list[LogRequest]) -> list[LogReading]:
        """In the order given. A large batch is shared with worker processes."""
        workers = min(os.cpu_count() or 1, len(requests), 8) - 1
        if workers < 1 or sum(_size(request) + _COST_OF_A_LOG for request in requests) < WORTH_PROCESSES:
            return list(map(self._read_request, requests))
        from amdbot.logs.parallel import map_in_processes

        return map_in_processes(self._read_request, requests, workers)

    def __reduce__(self) -> tuple[object, ...]:
        """Compiled rules cannot be pickled, so a worker process builds its own reader, once."""
        return _reader_for, (self._profile.model_dump_json(), self._why)

    def _read_request(self, request: LogRequest) -> LogReading:
        return self.read(request.log, request.job, request.passing, request.to_compare)

    def _read(
        self, text: LogText, job: Job | None, passing: frozenset[int], to_compare: bool, has_reports: bool
    ) -> LogReading:
        context = Context(
            text, self._scanner, self._profile, TimeBudget(), passing, to_compare, self._why, self._ranker
        )
        scan = self._scanner.scan(text, context.budget)
        if not text.last:
            return self.read_without_log(job or Job(id=0, name="", state="failed"), "The log is empty.")
        sections = split(scan.hits, text)
        anchors = Anchors(job, sections, text)
        steps = [(section, attempts_of(section, self._profile, text)) for section in sections]
        passed = has_passed(steps, job, context)
        found = JobFailures() if passed else job_failures(steps, scan.overflowed, job, anchors, context)
        failures = found.failures
        return LogReading(
            outcome="failed" if failures else "passed" if passed else "unknown",
            failures=failures,
            tests=outcomes.test_results(
                steps, failures, self._profile, anchors.url, to_compare or has_reports
            ),
            measurements=outcomes.measurements(steps, failures),
            signatures=found.signatures,
            error_lines=found.error_lines,
            stopped_early=found.stopped_early,
            checkouts=environment.checkouts(sections),
            image=environment.image(sections),
            packages=environment.packages(sections, text) if to_compare else {},
            tested_nothing=outcomes.tested_nothing(steps),
            tallies=tallies(sections, text, anchors.url) if to_compare else [],
        )


@cache
def _reader_for(profile: str, why: bool) -> LogReader:
    return LogReader(Profile.model_validate_json(profile), why=why)


def _shapes(passing: Path | LogFile | None) -> frozenset[int]:
    if passing is None:
        return frozenset()
    try:
        file = one_log(passing)
    except AmdbotError:  # It would only have sharpened the choice of a line.
        return frozenset()
    with file.path.open("rb") as stream:
        return shapes_of(LogText(stream))


def _size(request: LogRequest) -> int:
    path = request.log.path if isinstance(request.log, LogFile) else request.log
    return path.stat().st_size if path.is_file() else 0


def _out_of_time(error: OutOfTime) -> LogReading:
    problem = f"The repository's rule {prose.code(error)} ran out of time, so the log was not read."
    return LogReading(outcome="unknown", failures=[incomplete("time", problem)], problem=problem)
