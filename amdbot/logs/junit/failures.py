"""The failures of a report. Its failed cases are written as their runner prints them, and read as a log."""

from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from amdbot.logs.failure.failures import distinct, incomplete
from amdbot.logs.input.files import LogFile
from amdbot.logs.input.redaction import redact
from amdbot.logs.junit.results import ReportedTest
from amdbot.logs.knowledge import FATAL
from amdbot.model import Failure, Job, Line, LogReading, TestId
from amdbot.prose import code

READ_APART = 50
"""So many cases are each a log of their own, so that no error is taken for another's. The rest are one."""

ReadLog = Callable[[LogFile, Job], LogReading]


def read_failures(failed: list[ReportedTest], read: ReadLog) -> LogReading:
    """Each of these tests is among the tests of a failure. No line has a number, since none is a log's."""
    printed = ("\n".join(t.runner.printed(t.result.test, case)) for t in failed for case in t.failed)
    texts = list(filter(None, dict.fromkeys(printed)))
    readings = []
    with TemporaryDirectory(prefix="amdbot-") as folder:
        log = LogFile("report", Path(folder, "case.log"))
        for text in filter(None, [*texts[:READ_APART], "\n".join(texts[READ_APART:])]):
            log.path.write_text(f"{text}\n", encoding="utf-8", errors="replace")
            readings.append(read(log, Job(id=0, name="", state="failed")))
    failures = joined(_unnumbered(failure) for reading in readings for failure in reading.failures)
    by_test = {test.result.test: test for test in reversed(failed)}
    failures = [_with_selection(failure, by_test) for failure in failures]
    failures.sort(key=lambda failure: failure.class_ not in FATAL)
    named = tests_of(failures)
    if unread := [test.result.test for test in failed if test.result.test not in named]:
        summary = f"The test report lists {code(unread[0], 120)} as failed, and its error was not read"
        failures.append(_unnumbered(incomplete("report", summary, unread)))
    lines = [line.model_copy(update={"line": 0}) for each in readings for line in each.error_lines or []]
    return LogReading(
        outcome="failed",
        failures=failures,
        measurements=[measurement for reading in readings for measurement in reading.measurements],
        signatures={key: value for each in reversed(readings) for key, value in each.signatures.items()},
        error_lines=None if any(reading.error_lines is None for reading in readings) else lines,
    )


def joined(failures: Iterable[Failure]) -> list[Failure]:
    """The first of each fingerprint, with the tests of all."""
    first: dict[str, Failure] = {}
    for failure in failures:
        known = first.setdefault(failure.fingerprint, failure)
        tests = list(dict.fromkeys(known.tests + failure.tests))
        first[failure.fingerprint] = known.model_copy(update={"tests": tests})
    return distinct(list(first.values()))


def tests_of(failures: list[Failure]) -> set[str]:
    """With what fails along: the CTest test that holds a case, and the Go test that holds a subtest."""
    tests: set[TestId] = {test for failure in failures for test in failure.tests}
    parents = {test[:at] for test in tests if not test.case for at, sign in enumerate(test) if sign == "/"}
    return {*tests, *(test.file for test in tests), *parents}


def _with_selection(failure: Failure, by_test: dict[TestId, ReportedTest]) -> Failure:
    """The report's own fields say more than the lines that were written from them."""
    reported = by_test.get(failure.tests[0]) if failure.tests else None
    if reported is None:
        return failure
    case = reported.failed[0]
    masked = case._replace(suite=redact(case.suite), classname=redact(case.classname), name=redact(case.name))
    selection = reported.runner.selection(masked, reported.result.test)
    return failure.model_copy(update={"selection": selection})


def _unnumbered(failure: Failure) -> Failure:
    return failure.model_copy(
        update={
            "headline": Line(line=0, text=failure.headline.text),
            "excerpt": [Line(line=0, text=line.text) for line in failure.excerpt],
            "details": failure.details | {"read_from": "report"},
        }
    )
