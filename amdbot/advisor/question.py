"""Which failures Claude is asked about, and what it may look at."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from amdbot.logs.input.redaction import redact
from amdbot.model import Id, JobReport, JudgedFailure, Line, Report

LINE_WIDTH = 400

_LINE_BREAKS_AND_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


@dataclass(frozen=True)
class Lookups:
    """Read-only views of the run and of the PR's commit. Each gives nothing when it has nothing."""

    log_lines: Callable[[Id, int, int], list[Line]]
    """By job id, first line and last line."""
    file: Callable[[str], str | None]
    function: Callable[[str, int], str | None]


@dataclass
class Question:
    """One fingerprint, as the first job that has it shows it."""

    job: JobReport
    failure: JudgedFailure
    other_jobs: list[str] = field(default_factory=list)

    @property
    def excerpt(self) -> list[Line]:
        """In the log's order. The headline, which may be a part of its line, stands for that line."""
        if not any(line.line for line in self.failure.excerpt):  # A test report's lines have no numbers.
            return self.failure.excerpt or [self.failure.headline]
        by_number = {line.line: line for line in [*self.failure.excerpt, self.failure.headline]}
        return [by_number[number] for number in sorted(by_number)]


def open_questions(report: Report) -> list[Question]:
    """Those that an answer can raise come first, then those that it can only explain."""
    failures = [
        (job, failure)
        for job in report.jobs
        if not job.folded_under
        for failure in job.failures
        if failure.related == "possibly" or failure.class_ == "unknown"
    ]
    questions: dict[str, Question] = {}
    for job, failure in sorted(failures, key=lambda pair: pair[1].related != "possibly"):
        question = questions.setdefault(failure.fingerprint, Question(job, failure))
        if job is not question.job:
            question.other_jobs.append(job.name)
    return list(questions.values())


def clean_lines(text: str) -> list[str]:
    """Redacted first, and as a whole: a cut or a split could hide a secret's shape."""
    return [_shorten(line) for line in redact(text).removesuffix("\n").split("\n")]


def numbered(lines: list[Line]) -> list[str]:
    """Lines as Claude sees them. With a number in front, none can pass for a part of the prompt."""
    texts = clean_lines("".join(line.text.replace("\n", " ") + "\n" for line in lines))
    return [f"{line.line}| {text}" for line, text in zip(lines, texts, strict=False)]


def _shorten(line: str) -> str:
    shown = _LINE_BREAKS_AND_CONTROLS.sub(" ", line[:LINE_WIDTH])
    return f"{shown}…" if len(line) > LINE_WIDTH else shown.rstrip()
