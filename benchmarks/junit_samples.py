"""Reads other projects' JUnit samples, and compares the counts with those that each project expects.

    python benchmarks/junit_samples.py GIT_DIR...

Give clones of any of EnricoMi/publish-unit-test-result-action, mikepenz/action-junit-report,
gotestyourself/gotestsum and nextest-rs/quick-junit. The first keeps its counts beside each sample, and the
second in its unit tests. The other two write reports, so their reports' own totals are the expected counts.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from amdbot.config import Profile
from amdbot.errors import AmdbotError
from amdbot.logs import LogReader, find_logs
from amdbot.logs.junit.document import parse
from amdbot.logs.junit.results import reported_tests

Counts = dict[str, int] | None
"""None for a sample that must be refused."""


def git(repository: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=True).stdout


def expectations(repository: str) -> Iterator[tuple[str, Counts]]:
    def text(path: str) -> str:
        return git(repository, "show", f"HEAD:{path}").decode()

    paths = git(repository, "ls-tree", "-r", "--name-only", "HEAD").decode().splitlines()
    for path in paths:
        if re.fullmatch(r"python/test/files/junit-xml/.*\.xml", path):
            if f"{path[:-4]}.exception" in paths:
                yield path, None
                continue
            stats = json.loads(text(f"{path[:-4]}.results.json"))["stats"]
            failed = stats["tests_fail"] + stats["tests_error"]
            yield path, {"tests": stats["tests"], "failed": failed, "skipped": stats["tests_skip"]}
        elif re.search(r"junitxml/testdata/.*\.golden$|fixtures/basic_report\.xml$", path):
            suites = re.findall(r"<testsuite [^>]*>", report := text(path))
            totals = Counter[str]()
            for key, number in re.findall(r'(tests|failures|errors|skipped)="(\d+)"', " ".join(suites)):
                totals["failed" if key in ("failures", "errors") else key] += int(number)
            # gotestsum does not count a package's own failure.
            packages = report.count('name="TestMain"')
            yield path, dict(totals + Counter(tests=packages, failed=packages))
        elif path == "__tests__/testParser.test.ts":
            yield from asserted(text(path)).items()


def asserted(source: str) -> dict[str, Counts]:
    """What the first test of each sample asserts."""
    found: dict[str, Counts] = {}
    for test in source.split("\n  it("):
        sample = re.search(r"parseFile\(\s*'([^']+\.xml)'", test)
        counts = re.findall(r"expect\((total|skipped|failed)Count\)\.toBe\((\d+)\)", test)
        if sample and counts:
            found.setdefault(sample[1], {key.replace("total", "tests"): int(value) for key, value in counts})
    return found


def counted(file: Path, reader: LogReader) -> tuple[Counts, int]:
    """With the number of failed tests whose error the log reader did not get to."""
    try:
        (job,) = find_logs([str(file)])
        failures = reader.read(job).failures
    except AmdbotError:
        return None, 0
    tests = reported_tests([parse(job.reports[0])], Profile(), set(), job_passed=False)
    outcomes = Counter(test.result.outcome for test in tests)
    skipped = outcomes["skipped"] + outcomes["disabled"]
    unread = sum(len(failure.tests) for failure in failures if "incomplete" in failure.details)
    return {"tests": len(tests), "failed": outcomes["failed"], "skipped": skipped}, unread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", metavar="GIT_DIR")
    reader = LogReader(Profile())
    with tempfile.TemporaryDirectory() as folder:
        for repository in parser.parse_args().repositories:
            tally = Counter[str]()
            for path, expected in expectations(repository):
                (file := Path(folder, "sample.xml")).write_bytes(git(repository, "show", f"HEAD:{path}"))
                ours, unread = counted(file, reader)
                agrees = expected.items() <= ours.items() if expected and ours else expected == ours
                tally.update(
                    samples=1, agree=int(agrees), failed=ours["failed"] if ours else 0, unread=unread
                )
                if not agrees or unread:
                    print(f"  {path}: expected {expected}, read {ours}, {unread} errors unread")
            print(
                f"{repository}: {tally['agree']} of {tally['samples']} samples agree; "
                f"{tally['unread']} of {tally['failed']} failed tests have no error read"
            )


if __name__ == "__main__":
    main()
