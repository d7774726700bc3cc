"""What became of each test of some reports, and of each file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from amdbot.config import Profile
from amdbot.logs.input.redaction import redact
from amdbot.logs.junit.document import Case, Document
from amdbot.logs.junit.runners import Runner, runner_of
from amdbot.logs.junit.spelling import as_in_log
from amdbot.logs.results.outcomes import MAX_PASSED_CASES
from amdbot.model import Outcome, TestId, TestResult

LONGEST_ID = 1000
"""Shorter than a name in a report, so that the cut comes after a secret is masked."""

_CONTROL = re.compile(r"[\x00-\x1f]")
_WORST_FIRST: list[Outcome] = ["failed", "passed", "skipped", "not_reached", "disabled"]


@dataclass(frozen=True)
class ReportedTest:
    """A test, with all its cases in one report: its attempts, or its call and its teardown."""

    result: TestResult
    file: TestId
    """Empty where the report gives none, or the file was not run to its end."""
    failed: list[Case]
    runner: Runner


def reported_tests(
    documents: list[Document], profile: Profile, logged: set[TestId], *, job_passed: bool
) -> list[ReportedTest]:
    tests = [test for document in documents for test in _of_document(document, profile, job_passed)]
    if not logged:
        return tests
    ids = as_in_log({each for test in tests for each in (test.result.test, test.file) if each}, logged)
    return [
        replace(
            test,
            result=test.result.model_copy(update={"test": ids[test.result.test]}),
            file=ids.get(test.file, test.file),
        )
        for test in tests
    ]


def results_of(tests: list[ReportedTest], url: str | None) -> list[TestResult]:
    """Of the tests, and then of their files."""
    files = defaultdict(list)
    for test in tests:
        if test.file and test.file != test.result.test:
            files[test.file].append(test.result)
    of_files = [
        _worst(results).model_copy(update={"test": file, "seconds": _total(r.seconds for r in results)})
        for file, results in files.items()
    ]
    # As in a log: past the cap, a case that did not fail and was not retried shows only in its file.
    plain = [t.result.test for t in tests if not (t.failed or t.result.retried or t.file == t.result.test)]
    dropped = set(plain[MAX_PASSED_CASES:])
    listed = [t.result for t in tests if t.failed or t.result.retried or t.result.test not in dropped]
    return [result.model_copy(update={"url": url}) for result in listed + of_files]


def combined(results: Iterable[TestResult]) -> list[TestResult]:
    """One for each test. With no word of a retry, a second run is another configuration's."""
    by_test = defaultdict(list)
    for result in results:
        by_test[result.test].append(result)
    return [alike[0] if len(alike) == 1 else _worst(alike) for alike in by_test.values()]


def _worst(results: list[TestResult]) -> TestResult:
    worst = min(results, key=lambda result: _WORST_FIRST.index(result.outcome))
    seconds = next((result.seconds for result in [worst, *results] if result.seconds is not None), None)
    return worst.model_copy(update={"retried": any(r.retried for r in results), "seconds": seconds})


def _of_document(document: Document, profile: Profile, job_passed: bool) -> list[ReportedTest]:
    runner = runner_of(document)
    by_test = defaultdict(list)
    for number, case in enumerate(document.cases, 1):
        if case.name or case.classname:
            by_test[case.suite, case.classname, case.name, case.file].append(case)
        elif case.problems or not document.is_interrupted:
            by_test["", "", str(number), ""].append(case._replace(name=f"(case {number})"))
    in_repository = cache(lambda file: _safe(profile.repository_path(file)))
    tests = []
    for cases in by_test.values():
        test = runner.test(cases[0])
        file = runner.file(cases[0], test)
        path = in_repository(file)
        if file and test.file == file:
            test = TestId.of(path, test.case)
        outcome, retried = _outcome(cases, runner, job_passed)
        result = TestResult(test=_safe(test), outcome=outcome, retried=retried, seconds=cases[-1].seconds)
        failed = [case for case in cases if outcome == "failed" == runner.outcome(case)]
        tests.append(ReportedTest(result, path, failed, runner))
    if tests and document.is_interrupted:  # The last file may have had more to run.
        last = tests[-1].file
        return [replace(t, file=TestId()) if t.file == last and not t.failed else t for t in tests]
    return tests


def _outcome(cases: list[Case], runner: Runner, job_passed: bool) -> tuple[Outcome, bool]:
    """With whether it was retried."""
    outcomes = [runner.outcome(case) for case in cases]
    if len(cases) == 1:
        return outcomes[0], cases[0].reran
    retried = any(case.reran for case in cases)
    if last := runner.after_retries(outcomes):
        return last, True
    if "failed" in outcomes and "passed" in outcomes:
        return "passed" if job_passed else "failed", True
    return min(outcomes, key=_WORST_FIRST.index), retried


def _safe(test: str) -> TestId:
    """On one line and without secrets, as a log's is."""
    return TestId(redact(_one_line(test[: 2 * LONGEST_ID]))[:LONGEST_ID].strip())


def _one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, _CONTROL.split(text))))


def _total(times: Iterable[float | None]) -> float | None:
    known = [time for time in times if time is not None]
    return round(sum(known), 6) if known else None
