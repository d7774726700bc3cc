"""Fills the comment's templates, and sheds what matters least until the text fits GitHub's limit."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources

from amdbot.model import Coverage, Group, Id, JobReport, Report, Row, TestId
from amdbot.prose import count
from amdbot.render import wording
from amdbot.render.templates import template

MAX_CHARACTERS = 63_000
_OPEN_ROWS = 12
_OPEN_ROWS_PER_JOB = 3
_COVERAGE_ROWS = 30


@dataclass(frozen=True)
class Section:
    group: Group
    rows: list[Row]
    folded: list[Row]
    """A job's further failures, and a long table's green tail."""


@dataclass(frozen=True)
class Selection:
    """The parts of a report that there is room for."""

    sections: list[Section]
    extras: bool
    """The tests' names, coverage, portability, smoke results and the lists of jobs."""
    excerpts: list[Row]
    """Of the rows that need a human, the worst first."""
    tests: list[TestId]
    """The failed tests' whole names, the worst row's first. None if each is above an excerpt."""
    left_out: list[str]


def markdown(report: Report) -> str:
    """The PR comment, of at most `MAX_CHARACTERS`."""
    folded = {id(row) for group in report.groups for row in _section(group, group.rows).folded}
    rows = wording.worst_first(report, last=folded)
    page = template("comment/report.md.j2")
    parts = len(rows) + 1 + sum(map(wording.needs_a_human, rows))
    coverage = _telling_coverage(report.coverage)
    return _fit(
        lambda kept: page.generate(report=report, coverage=coverage, shown=_select(report, rows, kept)), parts
    )


def job_markdown(report: Report, job: JobReport) -> str:
    """One job with all its failures, reasons and excerpts unfolded, within the same limit."""
    rows = wording.rows_of(job, report)
    roots = [other for other in report.jobs if other.id in job.folded_under]
    page = template("comment/job.md.j2")
    return _fit(
        lambda parts: page.generate(
            report=report, job=job, roots=roots, rows=rows[:parts], left_out=len(rows) - parts
        ),
        len(rows),
    )


def compile_templates() -> None:
    for file in (resources.files("amdbot.templates") / "comment").iterdir():
        template(f"comment/{file.name}")


def _fit(generate: Callable[[int], Iterator[str]], parts: int) -> str:
    """The text with as many of its parts as fit. With none it always does: what remains has bounds."""

    @cache
    def attempt(kept: int) -> str | None:
        chunks, size = [], 0
        for chunk in generate(kept):
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_CHARACTERS:
                return None
        return "".join(chunks).strip() + "\n"

    if (whole := attempt(parts)) is not None:
        return whole
    first_too_long = bisect_left(range(parts), True, lo=1, key=lambda kept: attempt(kept) is None)
    return "".join(generate(first_too_long - 1)).strip() + "\n"


def _select(report: Report, ranked: list[Row], parts: int) -> Selection:
    """The first `parts` of: the red rows, the extras as one, the other rows, and each excerpt."""
    extras = parts > sum(row.related == "likely" for row in ranked)
    rows = ranked[: parts - extras]
    wanted = list(filter(wording.needs_a_human, ranked))
    excerpts = wanted[: parts - extras - len(rows)]
    kept = set(map(id, rows))
    sections = [_section(group, [row for row in group.rows if id(row) in kept]) for group in report.groups]
    tests = list(dict.fromkeys(test for row in ranked if row.failure for test in row.failure.tests))
    if set(tests) <= {test for row in excerpts if row.failure for test in row.failure.tests[:1]}:
        tests = []

    left_out = [wording.colours(ranked[len(rows) :])] if len(rows) < len(ranked) else []
    if len(excerpts) < len(wanted):
        left_out.append(count(len(wanted) - len(excerpts), "excerpt"))
    if not extras:
        left_out.append("any coverage, portability findings and smoke results")
    return Selection([section for section in sections if section.rows], extras, excerpts, tests, left_out)


def _telling_coverage(coverage: list[Coverage]) -> list[Coverage]:
    """Each file gets a row before any gets two. Failures lead, and then the files that no test ran for."""
    ran = {entry.path for entry in coverage if entry.status in ("passed", "failed")}
    ranks, seen = {}, Counter[str]()
    for index, entry in sorted(
        enumerate(coverage), key=lambda pair: (pair[1].status != "failed", pair[1].status != "passed")
    ):
        ranks[index] = (seen[entry.path], entry.status != "failed", entry.path in ran)
        seen[entry.path] += 1
    return [coverage[index] for index in sorted(sorted(ranks, key=ranks.__getitem__)[:_COVERAGE_ROWS])]


def _section(group: Group, rows: list[Row]) -> Section:
    section = Section(group, [], [])
    seen: Counter[tuple[Id, ...]] = Counter()
    for row in rows:
        jobs = tuple(job.id for job in row.jobs)
        seen[jobs] += 1
        is_tail = row.related == "unlikely" and not row.required and len(section.rows) >= _OPEN_ROWS
        (section.folded if is_tail or seen[jobs] > _OPEN_ROWS_PER_JOB else section.rows).append(row)
    return section
