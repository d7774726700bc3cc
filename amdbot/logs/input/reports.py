"""Tells JUnit XML reports from logs, and finds the job that each belongs to."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

MAX_REPORT_BYTES = 64 << 20

_PROLOG = r"\s*+(?:<\?[^>]*+>\s*+|<!--.*?-->\s*+|<!DOCTYPE \w++>\s*+)*+"
_REPORT_START = re.compile(rf"{_PROLOG}<(?:!DOCTYPE )?testsuites?(?![\w-])", re.DOTALL)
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


def job_of(report: TestReport, logs: list[tuple[str, str]]) -> int | None:
    """Of logs, each given as its job's name and its path, the one that the report belongs to."""
    path = PurePosixPath(report.name)
    own = {path.stem, re.sub(r"(?i)^junit[-_.]|[-_.]junit$", "", path.stem), *path.parent.parts}
    named = [index for index, (job, _) in enumerate(logs) if job in own]
    above = [index for index, (_, origin) in enumerate(logs) if PurePosixPath(origin).parent in path.parents]
    return next((found[0] for found in (range(len(logs)), named, above) if len(found) == 1), None)


def as_jobs(reports: list[TestReport]) -> dict[str, list[TestReport]]:
    """Reports with no log, by job name. Each is a job, since two may hold the same tests on two platforms."""
    jobs = defaultdict(list)
    for report in reports:
        path = PurePosixPath(report.name)
        stem = re.sub(r"(?i)(?<=.)(\.xml)?(\.gz)?$", "", path.name)
        is_part = stem.startswith(_ONE_CLASS) and path.parent.name
        jobs[path.parent if is_part else path.with_name(stem)].append(report)
    # So many parts of each path as tell the jobs apart.
    depth = 1
    while len({path.parts[-depth:] for path in jobs}) < len(jobs):
        depth += 1
    return {"/".join(path.parts[-depth:]): own for path, own in jobs.items()}
