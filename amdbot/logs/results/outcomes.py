"""What became of each test, and the figures that tests printed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from amdbot.config import Profile
from amdbot.logs.results.attempts import Attempt, number
from amdbot.logs.results.steps import Section
from amdbot.model import Failure, Measurement, Outcome, TestId, TestResult

MAX_PASSED_CASES = 5000
"""Beyond these, a log's passed and skipped cases show only in their file's result."""
FEW_PASSED_CASES = 20
"""Enough to tell that tests ran, and which came first."""

_WORST_FIRST: list[Outcome] = ["failed", "passed", "skipped", "not_reached", "disabled"]


@dataclass(slots=True)
class _Tally:
    outcome: Outcome
    line: int
    is_file: bool
    retried: bool = False
    seconds: float | None = None


def test_results(
    steps: list[tuple[Section, list[Attempt]]],
    failures: list[Failure],
    profile: Profile,
    url: Callable[[int], str | None],
    all_passed: bool,
) -> list[TestResult]:
    """Without `all_passed`, only the first few of each step's passed and skipped cases are listed."""
    tallies: dict[str, _Tally] = {}

    def note(test: str, tally: _Tally) -> None:
        known = tallies.setdefault(test, tally)
        known.retried |= tally.retried
        if _WORST_FIRST.index(tally.outcome) < _WORST_FIRST.index(known.outcome):
            known.outcome, known.line = tally.outcome, tally.line

    for section, attempts in steps:
        for test, tally in _of_step(section, attempts, profile, all_passed):
            note(test, tally)
    for failure in failures:
        for test in failure.tests:
            note(test, _Tally("failed", failure.headline.line, True))
            if test.file in tallies or "/" in test.file:
                note(test.file, _Tally("failed", failure.headline.line, True))
    cases = [test for test, tally in tallies.items() if not tally.is_file and tally.outcome != "failed"]
    for test in cases[MAX_PASSED_CASES:]:
        del tallies[test]
    return [
        TestResult(
            test=TestId(test), outcome=t.outcome, retried=t.retried, seconds=t.seconds, url=url(t.line)
        )
        for test, t in tallies.items()
    ]


def _of_step(
    section: Section, attempts: list[Attempt], profile: Profile, all_passed: bool
) -> Iterator[tuple[str, _Tally]]:
    standing = [
        (each, each.outcome)
        for each in attempts
        if each.outcome and (each.file or each.case or each.suite) and not each.undone
    ]
    finished = max((hit.line for hit in section.marks("finished")), default=0)
    for index, (each, outcome) in enumerate(standing):
        if all_passed or index < FEW_PASSED_CASES or outcome == "failed" or each.is_file:
            yield each.name, _Tally(outcome, each.first, each.is_file, each.retried, each.seconds)
    files: dict[tuple[str, Outcome, bool], int] = {}
    for each, outcome in standing:
        # A file has passed only if its runner got to the end: the next case may have hung.
        if each.file and (outcome == "failed" or each.last < finished):
            files.setdefault((each.file, outcome, each.retried), each.first)
    for (file, outcome, retried), line in files.items():
        yield file, _Tally(outcome, line, True, retried)
    for hit in section.marks("planned", "disabled"):
        if "file" in hit.groups:
            listed: Outcome = "disabled" if hit.rule.mark == "disabled" else "not_reached"
            yield profile.repository_path(hit.groups["file"]), _Tally(listed, hit.line, True)


def measurements(steps: list[tuple[Section, list[Attempt]]], failures: list[Failure]) -> list[Measurement]:
    """The last value of each figure, by test."""
    found: dict[tuple[str, str], Measurement] = {}
    for section, attempts in steps:
        spans = [attempt for attempt in attempts if attempt.started and attempt.last > attempt.first]
        for hit in section.marks("measurement")[-500:]:
            test = next((a.name for a in reversed(spans) if a.first <= hit.line <= a.last), None)
            name, value = hit.groups.get("name", "value").lower(), number(hit.groups.get("value"))
            if test and value is not None:
                limit = number(hit.groups.get("limit"))
                found[test, name] = Measurement(test=test, name=name, value=value, limit=limit)
    for failure in failures:
        if failure.threshold and failure.tests:
            test, value = failure.tests[0], failure.threshold.value
            printed = (name for (of, name), m in found.items() if of == test and _rounds_to(value, m.value))
            name = next(printed, failure.details.get("metric", "value"))
            found[test, name] = Measurement(test=test, name=name, value=value, limit=failure.threshold.limit)
    return list(found.values())


def _rounds_to(exact: float, printed: float) -> bool:
    return abs(exact - printed) <= 0.005 * abs(exact)


def tested_nothing(steps: list[tuple[Section, list[Attempt]]]) -> bool:
    reported = any(section.marks("no_tests") for section, _ in steps)
    ran = any(attempt.outcome != "skipped" for _, attempts in steps for attempt in attempts)
    counted = any(
        number(hit.groups.get("passed")) for section, _ in steps for hit in section.marks("finished")
    )
    return reported and not ran and not counted
