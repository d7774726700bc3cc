"""A report cut down to what a coding agent acts on: the verdict, the causes and the next step."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from pydantic import Field

from amdbot.logs.input.redaction import redact_json
from amdbot.model import (
    FailureClass,
    Id,
    JudgedFailure,
    Kind,
    Line,
    NextStep,
    Related,
    Report,
    Row,
    Summary,
    Value,
    Verdict,
)
from amdbot.prose import code, listing
from amdbot.render import wording
from amdbot.render.excerpt import telling_lines
from amdbot.render.text import one_line, pieces, web_address

MAX_CHARACTERS = 7_900
_EXCERPTS = 3
"""Only so many causes get one."""


class Room(NamedTuple):
    """The most that is given of each thing."""

    causes: int
    cleared: int
    excerpt: int
    names: int
    warnings: int
    characters: int


_ROOMS = [
    Room(causes=20, cleared=20, excerpt=12, names=5, warnings=10, characters=400),
    Room(causes=20, cleared=20, excerpt=6, names=2, warnings=8, characters=300),
    Room(causes=20, cleared=5, excerpt=6, names=2, warnings=8, characters=300),
    Room(causes=20, cleared=0, excerpt=0, names=2, warnings=6, characters=240),
    *(Room(causes, 0, excerpt=0, names=1, warnings=5, characters=200) for causes in (12, 8, 6, 4)),
    Room(causes=2, cleared=0, excerpt=0, names=1, warnings=3, characters=160),
    Room(causes=1, cleared=0, excerpt=0, names=1, warnings=1, characters=30),
]
"""Tried in turn. The last fits even when every character is escaped as twelve."""


class JobName(Value):
    id: Id
    name: str


class Cause(Value):
    related: Related
    summary: str
    """Prose."""
    jobs: list[JobName]
    more_jobs: int = 0
    required: bool = False
    class_: FailureClass | None = Field(None, alias="class")
    why: str | None = None
    """Prose."""
    proof_url: str | None = None
    tests: list[str] = Field(default_factory=list)
    more_tests: int = 0
    headline: Line | None = None
    excerpt: list[Line] = Field(default_factory=list)
    url: str | None = None
    reproduce: str | None = None


class Brief(Value):
    schema_: int = Field(alias="schema")
    verdict: Verdict
    summary: Summary
    next_step: NextStep
    repo: str | None
    pr: int | None
    sha: str | None
    url: str | None
    tested: str | None
    warnings: list[str]
    """Prose."""
    causes: list[Cause]
    """The worst first."""
    left_out: dict[str, int]
    """What there was no room for: `warnings`, and causes by how related they are."""


def brief_json(report: Report) -> str:
    """One line, in ASCII."""

    def dump(brief: Brief) -> str:
        text = brief.model_dump_json(exclude_defaults=True, ensure_ascii=True)
        return redact_json(text).replace("\x7f", "\\u007f")

    return fitted(report, dump)


def fitted(report: Report, write: Callable[[Brief], str]) -> str:
    """The fullest brief that `write` gets into MAX_CHARACTERS."""
    for room in _ROOMS:
        if len(text := write(_brief(report, room))) <= MAX_CHARACTERS:
            break
    return text


def _brief(report: Report, room: Room) -> Brief:
    order = list(wording.ICONS)
    rows = sorted(
        (row for group in report.groups for row in group.rows),
        key=lambda row: (order.index(row.related), not row.required),
    )
    open_rows = sum(row.related != "unlikely" for row in rows)
    shown = min(room.causes, open_rows + room.cleared)
    warnings, step = _warnings(report), report.next_step
    left_out = Counter[str](row.related for row in rows[shown:])
    left_out["warnings"] = len(warnings[room.warnings :])
    return Brief(
        schema_=report.schema_,
        verdict=report.verdict,
        summary=Summary(**{name: _cut(text, room) for name, text in report.summary}),
        next_step=NextStep(
            kind=step.kind,
            text=_cut(step.text, room),
            command=_whole(step.command, room),
            url=web_address(step.url),
        ),
        repo=report.repo,
        pr=report.pr,
        sha=report.sha,
        url=web_address(report.url),
        tested=report.tested and _cut(report.tested, room),
        warnings=[_cut(warning, room) for warning in warnings[: room.warnings]],
        causes=[_cause(row, room, place < _EXCERPTS) for place, row in enumerate(rows[:shown])],
        left_out=+left_out,
    )


def _warnings(report: Report) -> list[str]:
    """What limits the verdict comes first."""
    warnings = [*report.failed_reads]
    if report.unjudged:
        warnings.append(f"No verdict on {listing(report.unjudged)}.")
    if report.awaited:
        warnings.append(f"No result yet of required {listing(report.awaited)}.")
    findings = [each for each in report.portability if each.level == "finding"]
    return [
        *warnings,
        *report.coverage_warnings,
        *(f"{code(f'{each.path}:{each.line}')}: {each.text} {each.fix}" for each in findings),
        *(
            f"Smoke job {code(each.name)} failed: {each.text}"
            for each in report.smoke
            if each.status == "fail"
        ),
        *(gate.text for gate in report.merge_gates if gate.state != "success"),
        *report.notes,
    ]


def _cause(row: Row, room: Room, with_excerpt: bool) -> Cause:
    """A cleared one says only what failed, and what clears it."""
    is_cleared = row.related == "unlikely"
    jobs = row.jobs[: 1 if is_cleared else room.names]
    cause = Cause(
        related=row.related,
        summary=_cut(wording.cause(row), room),
        jobs=[JobName(id=job.id, name=one_line(job.name, room.characters)) for job in jobs],
        more_jobs=len(row.jobs) - len(jobs),
        required=row.required,
    )
    if (failure := row.failure) is None:
        return cause.model_copy(update={"url": web_address(row.jobs[0].url)})
    reasons = wording.deciding(failure) + [r for r in failure.reasons[1:] if r.kind == Kind.HIDES_CHANGE]
    tests = failure.tests[: 1 if is_cleared else room.names]
    facts: dict[str, object] = {
        "class_": failure.class_,
        "why": ". ".join(_cut(reason.text, room) for reason in reasons[:2]) or None,
        "proof_url": web_address(reasons[0].url) if reasons else None,
        "tests": [one_line(test, room.characters) for test in tests],
        "more_tests": len(failure.tests) - len(tests),
    }
    if not is_cleared:
        facts |= {
            "headline": _line(failure.headline, room),
            "excerpt": _excerpt(failure, room) if with_excerpt else [],
            "url": web_address(failure.url or row.jobs[0].url),
            "reproduce": _whole(failure.reproduce, room),
        }
    return cause.model_copy(update=facts)


def _excerpt(failure: JudgedFailure, room: Room) -> list[Line]:
    return [_line(line, room) for line in telling_lines(failure, room.excerpt)]


def _line(line: Line, room: Room) -> Line:
    return Line(line=line.line, text=one_line(line.text, room.characters))


def _cut(prose: str, room: Room) -> str:
    return "".join(f"`{text}`" if is_code else text for text, is_code in pieces(prose, room.characters))


def _whole(command: str | None, room: Room) -> str | None:
    """Part of a command would do something else, so one that is too long is left out."""
    return command if command and command == one_line(command, 2 * room.characters) else None
