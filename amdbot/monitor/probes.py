"""What a run at one commit says about a break. It is pure."""

import re
from typing import NamedTuple

from amdbot.model import Change, Failure, Job, LogReading, TestId
from amdbot.monitor.search import Outcome
from amdbot.prose import code, count
from amdbot.triage.compare import Comparer, Renames

MOST_PACKAGES = 5

_REMOVED_TEST = re.compile(r"^-[ \t]*(?:\w+ ){1,3}[tT]est\w*[(:]", re.M)


class Finding(NamedTuple):
    outcome: Outcome
    why: str = ""
    """Prose."""
    job: Job | None = None


class Sought(NamedTuple):
    """The break's failure, narrowed to the tests that are run, and the log that it was first seen in."""

    failure: Failure
    reading: LogReading

    def finding(self, sha: str, jobs: list[tuple[Job, LogReading]]) -> Finding:
        """A dispatched workflow may have other jobs around the one that tests."""
        named = [checkout.commit for _, reading in jobs for checkout in reading.checkouts]
        if named and not any(map(sha.startswith, named)):
            return Finding("inconclusive", f"The run checked out {code(named[-1][:9])} instead")
        findings = [self._in_job(job, reading) for job, reading in jobs]
        if failed := next((finding for finding in findings if finding.outcome == "failed"), None):
            return failed
        tests = self.failure.tests
        if passed := next((job for job, log in jobs if tests and all(_passed(t, log) for t in tests)), None):
            return Finding("passed", job=passed)
        if doubt := next((finding for finding in findings if finding.outcome == "inconclusive"), None):
            return doubt
        if tests and any(reading.tests or reading.tested_nothing for _, reading in jobs):
            return Finding("inconclusive", "The failing test did not run")
        return findings[-1] if findings else Finding("inconclusive", "No job ran")

    def _in_job(self, job: Job, reading: LogReading) -> Finding:
        if job.state == "passed":
            if self.failure.tests and reading.problem:  # It may have skipped the test.
                return Finding("inconclusive", reading.problem, job)
            return Finding("passed", job=job)
        tests, comparer = set(self.failure.tests), Comparer(self.reading, Renames(None), [])
        for other in reading.failures:
            shared = [test for test in other.tests if test in tests]
            if other.fingerprint == self.failure.fingerprint and (shared or not tests):
                ours = self.failure.model_copy(update={"tests": shared})
                outcome, difference, _ = comparer.compare(ours, [reading])
                if outcome != "different":
                    return Finding("failed", job=job)
                return Finding("inconclusive", f"It failed in another way than the break: {difference}", job)
        if job.state == "cancelled" and not job.timed_out:
            return Finding("inconclusive", "The job was cancelled", job)
        said = [f"It failed in another way: {code(f.headline.text, 120)}" for f in reading.failures]
        return Finding("inconclusive", next(iter(said), reading.problem or "Its log shows no cause"), job)


def _passed(test: TestId, reading: LogReading) -> bool:
    """By its own result, else by its file's."""
    for wanted in (test, test.file):
        if outcomes := {result.outcome for result in reading.tests if result.test == wanted}:
            return outcomes == {"passed"}
    cases = {result.outcome for result in reading.tests if result.test.file == test}
    return "passed" in cases and cases <= {"passed", "skipped"}


def is_defined(test: TestId, text: str) -> bool:
    """Whether the text of a test's file has the name of its function."""
    name = test.without_parameters.names[-1:]
    return not name or bool(re.search(rf"(?<!\w){re.escape(name[0])}(?!\w)", text))


def adds_tests(change: Change, tests: list[TestId]) -> bool:
    """A test that is only moved or renamed may have failed under its old name."""
    files = [file for file in change.files if file.path in {test.file for test in tests}]
    lost = any(_REMOVED_TEST.search(file.patch or "") for file in change.files)
    return bool(files) and not lost and all(file.status != "renamed" for file in files)


def changes_between(green: LogReading | None, red: LogReading) -> list[str]:
    """Prose: what the two logs say differently of their image and packages."""
    if green is None:
        return []
    moved = [
        f"{code(name)} from {code(version)} to {code(red.packages[name])}"
        for name, version in sorted(green.packages.items())
        if red.packages.get(name, version) != version
    ]
    rest = [count(len(moved) - MOST_PACKAGES, "more package")] * (len(moved) > MOST_PACKAGES)
    new_image = green.image and red.image and green.image != red.image
    image = [f"the image from {code(green.image)} to {code(red.image)}"] if new_image else []
    return image + moved[:MOST_PACKAGES] + rest
