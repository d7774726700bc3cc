"""Tells JUnit XML reports from logs, and finds the job that each belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

MAX_REPORT_BYTES = 64 << 20

_PROLOG = r"\s*+(?:<\?[^>]*+>\s*+|<!--.*?-->\s*+|<!DOCTYPE \w++>\s*+)*+"
_REPORT_START = re.compile(
    rf"{_PROLOG}<(?:!DOCTYPE |!DOCTYPE \w++\s*+\[.*?<)?testsuites?(?![\w-])", re.DOTALL
)
_ONE_CLASS = "TEST-"
"""Surefire, Gradle and Ant write a report of this prefix for each class."""


@dataclass(frozen=True)
class TestReport:
    __test__ = False  # For pytest, which collects every class of such a name.

    name: str
    """Where the user has it: its path, with that of its archive first."""
    path: Path


def is_report(head: bytes) -> bool:
    """By the start of a file."""
    if b"<" not in head[:200]:
        return False
    import webencodings

    return bool(_REPORT_START.match(webencodings.decode(head, "utf-8")[0]))


def is_summary_of_report(name: str, reports: Container[str]) -> bool:
    """Beside each report, Surefire puts a text file that repeats a part of it."""
    path = PurePosixPath(name)
    return (
        path.suffix == ".txt"
        and str(path.with_name(f"{_ONE_CLASS}{path.stem.removesuffix('-output')}.xml")) in reports
    )


def by_log(reports: list[TestReport], logs: list[tuple[str, str]]) -> dict[int | None, list[TestReport]]:
    """By the index of its log, or under None. Each log is given as its job's name and its path.

    A report goes to the only log, else to the one that it or a folder of it is named for,
    else to the only log in a folder above it.
    """
    named, within = defaultdict(list), defaultdict(list)
    for index, (job, origin) in enumerate(logs):
        named[job].append(index)
        for folder in PurePosixPath(origin).parents:
            within[folder].append(index)
    owned = defaultdict(list)
    for report in reports:
        path = PurePosixPath(report.name)
        names = [path.stem, re.sub(r"(?i)^junit[-_.]|[-_.]junit$", "", path.stem), *path.parent.parts[::-1]]
        options = [
            range(len(logs)),
            *(named[name] for name in names),
            *(within[each] for each in path.parents),
        ]
        owned[next((found[0] for found in options if len(found) == 1), None)].append(report)
    return owned


def as_jobs(reports: list[TestReport]) -> dict[str, list[TestReport]]:
    """Reports with no log, by job name. Each is a job, since two may hold the same tests on two platforms."""
    jobs = defaultdict(list)
    for report in reports:
        path = PurePosixPath(report.name)
        stem = re.sub(r"(?i)(?<=.)(\.xml)?(\.gz)?$", "", path.name)
        is_part = stem.startswith(_ONE_CLASS) and path.parent.name
        jobs[path.parent if is_part else path.with_name(stem)].append(report)
    # A name is the shortest end of its path that no other job has.
    ends = {path: [path.parts[start:] for start in reversed(range(len(path.parts)))] for path in jobs}
    taken = Counter(end for each in ends.values() for end in each)
    return {
        "/".join(next((end for end in ends[path] if taken[end] == 1), path.parts)): own
        for path, own in jobs.items()
    }
