"""Adds a job's reports to the reading of its log. They add results and failures, and undo none."""

from collections.abc import Sequence
from datetime import UTC, timedelta

from amdbot.config import Profile
from amdbot.errors import AmdbotError
from amdbot.logs.failure.failures import incomplete
from amdbot.logs.input.redaction import redact
from amdbot.logs.input.reports import TestReport
from amdbot.logs.junit.document import MAX_CASES, Document, parse
from amdbot.logs.junit.failures import ReadLog, joined, read_failures, tests_of
from amdbot.logs.junit.results import ReportedTest, combined, reported_tests, results_of
from amdbot.logs.junit.runners import runner_of
from amdbot.logs.junit.terse import is_bare_ending, lacks_a_place
from amdbot.model import ErrorLine, Failure, Job, LogReading, TestResult
from amdbot.prose import code

CLOCK_SLACK = timedelta(minutes=10)
ZONE_SLACK = timedelta(hours=12)
"""A time with no zone may be this far behind UTC."""

_NO_EXTENT = "A test report does not show whether the run went on to its end"


def with_reports(
    log: LogReading | None, reports: Sequence[TestReport], job: Job | None, profile: Profile, read: ReadLog
) -> LogReading:
    """`log` is None where the reports are all that there is. Then one that cannot be read is an error."""
    try:
        documents = [document for document in _parsed(reports) if not _is_stale(document, job)]
    except AmdbotError as error:
        if log is None:
            raise
        return log.model_copy(update={"report_problem": code(redact(str(error)), 300)})
    if log is None:
        return _alone(documents, profile, read)
    logged = {result.test for result in log.tests}
    tests = reported_tests(documents, profile, logged, job_passed=log.outcome == "passed")
    # A report of the first try knows nothing of the retry that the log shows.
    recovered = {result.test for result in log.tests if result.retried and result.outcome == "passed"}
    tests = [test for test in tests if not (test.failed and test.result.test in recovered)]
    told = _told(log)
    untold = [test for test in tests if test.failed and test.result.test not in told]
    url = job.url if job else None
    if untold and not (job and job.state == "passed"):
        log = _with_failures(log, read_failures(untold, read), url)
    return log.model_copy(
        update={
            "tests": combined([*log.tests, *results_of(tests, url), *_failed(log.failures, url)]),
            "tested_nothing": log.tested_nothing and not _ran_any(tests),
        }
    )


def with_saved_reports(log: LogReading, saved: LogReading, url: str | None) -> LogReading:
    """For a log that is read again. Its reports are not kept, so `saved` stands for what they said."""
    told = _told(log)
    reported = [failure for failure in saved.failures if failure.details.get("read_from") == "report"]
    if untold := [failure for failure in reported if not (failure.tests and told.issuperset(failure.tests))]:
        lines = saved.error_lines and [line for line in saved.error_lines if not line.line]
        log = _with_failures(log, saved.model_copy(update={"failures": untold, "error_lines": lines}), url)
    others = [result for result in saved.tests if result.outcome != "failed"]
    tests = {result.test: result for result in [*others, *_failed(log.failures, url), *log.tests]}
    return log.model_copy(update={"tests": list(tests.values())})


def _told(log: LogReading) -> set[str]:
    """The tests whose failures the log explains."""
    return tests_of([failure for failure in log.failures if not lacks_a_place(failure)])


def _parsed(reports: Sequence[TestReport]) -> list[Document]:
    documents, cases = [], 0
    for report in reports:
        documents.append(parse(report))
        if (cases := cases + len(documents[-1].cases)) > MAX_CASES:
            raise AmdbotError(f"With {report.name}, one job's reports list more than {MAX_CASES:,} tests")
    return documents


def _is_stale(document: Document, job: Job | None) -> bool:
    """It was written before the job began: by an earlier job in the same workspace, or for a cache."""
    if not (document.written_at and job and job.started_at):
        return False
    written = document.written_at
    latest = written if written.tzinfo else written.replace(tzinfo=UTC) + ZONE_SLACK
    return latest + CLOCK_SLACK < job.started_at


def _alone(documents: list[Document], profile: Profile, read: ReadLog) -> LogReading:
    tests = reported_tests(documents, profile, set(), job_passed=False)
    unlisted = [incomplete("report", "The test report counts failures that it does not list")]
    has_errors = any(runner_of(document).unlisted_errors() for document in documents)
    if failed := [test for test in tests if test.failed]:
        reading = read_failures(failed, read)
        reading = reading.model_copy(update={"failures": joined(reading.failures + unlisted * has_errors)})
    elif has_errors or (
        any(d.counts_failures for d in documents) and not any(t.result.retried for t in tests)
    ):
        reading = LogReading(outcome="failed", failures=unlisted)
    elif any(document.is_interrupted for document in documents):
        reading = LogReading(outcome="unknown", problem="The test report is of a run that was interrupted.")
    elif not tests:
        reading = LogReading(outcome="unknown", problem="The test report lists no test.")
    else:
        reading = LogReading(outcome="passed")
    return reading.model_copy(
        update={
            "tests": combined([*results_of(tests, None), *_failed(reading.failures, None)]),
            "tested_nothing": not _ran_any(tests),
            "stopped_early": _NO_EXTENT if reading.failures else None,
        }
    )


def _with_failures(log: LogReading, reported: LogReading, url: str | None) -> LogReading:
    """The reports' failures take the place of the log's vaguer ones. All else that the log says stands."""
    vague = [failure for failure in log.failures if lacks_a_place(failure)]
    named = tests_of(vague)
    added = [f for f in reported.failures if f.frames or not (f.tests and named.issuperset(f.tests))]
    if not added:
        return log
    explained = tests_of(added)
    replaced = [failure for failure in vague if explained.issuperset(failure.tests)]
    kept = [failure for failure in log.failures if not (failure in replaced or is_bare_ending(failure))]
    # The log has the build folder and the command's options, which a report lacks.
    logged = {failure.tests[0]: failure.selection for failure in replaced if failure.selection}
    added = [
        f.model_copy(update={"selection": logged[f.tests[0]]}) if f.tests and f.tests[0] in logged else f
        for f in added
    ]
    place = {"step": next((failure.step for failure in log.failures), None), "url": url}
    signatures = {f.fingerprint: reported.signatures.get(f.fingerprint) for f in added}
    signatures |= {f.fingerprint: log.signatures.get(f.fingerprint) for f in kept}
    figures = {(each.test, each.name): each for each in reported.measurements + log.measurements}
    return log.model_copy(
        update={
            "outcome": "failed",
            "failures": joined(kept + [failure.model_copy(update=place) for failure in added]),
            "measurements": list(figures.values()),
            "signatures": {key: signature for key, signature in signatures.items() if signature},
            "error_lines": _error_lines(log, reported, kept, added),
            "stopped_early": log.stopped_early if log.failures else _NO_EXTENT,
        }
    )


def _error_lines(
    log: LogReading, reported: LogReading, kept: list[Failure], added: list[Failure]
) -> list[ErrorLine] | None:
    """A line of a failure that gave way still needs its counterpart, so a report alone clears nothing."""
    logged = log.error_lines if log.failures else []
    if logged is None or reported.error_lines is None:
        return None
    standing, new = ({None, *(failure.fingerprint for failure in each)} for each in (kept, added))
    lines = [
        line if line.failure in standing else line.model_copy(update={"failure": None}) for line in logged
    ]
    return lines + [line for line in reported.error_lines if line.failure in new]


def _failed(failures: list[Failure], url: str | None) -> list[TestResult]:
    """The output of a reported test can name cases of its own."""
    return [TestResult(test=test, outcome="failed", url=url) for f in failures for test in f.tests]


def _ran_any(tests: list[ReportedTest]) -> bool:
    return any(test.result.outcome in ("passed", "failed") for test in tests)
