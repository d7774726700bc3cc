"""A report cut down to what a coding agent acts on: the verdict, the causes and the next step."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal

from pydantic import Field

from amdbot.logs.input.redaction import redact_json
from amdbot.model import FailureClass, Id, Line, NextStep, Related, Report, Row, Summary, Value, Verdict
from amdbot.prose import code, listing
from amdbot.render import wording
from amdbot.render.excerpt import telling_lines
from amdbot.render.text import one_line, pieces, web_address

MAX_CHARACTERS = 7_900
_LIMITS = (2000, 400, 30)
"""Of any one text, tried in turn. The last fits even when every character is escaped as twelve."""
_MAX_WARNING = 500
_MAX_TEXT = 300
_MAX_COMMAND = 800
_MOST_NAMES = 3
_EXCERPT_LINES = 10
_FIRST_WARNINGS = 8
_FIRST_LINES = 20
_FIRST_CAUSES = 3

Depth = Literal["line", "details", "excerpt"]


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
    """The fullest brief that `write` gets into MAX_CHARACTERS. What matters most is added first."""
    draft = _Draft(report, write)
    places = range(len(draft.rows))
    uncleared = [place for place in places if draft.rows[place].related != "unlikely"]
    cleared = places[len(uncleared) :]
    with_a_catch = [p for p in cleared if draft.rows[p].required or wording.warning(draft.rows[p])]

    draft.add_causes(uncleared[:1], "line")
    draft.add_warnings(report.coverage_warnings[:_FIRST_WARNINGS])
    draft.add_warnings(kind[0] for kind in _warnings(report) if kind)
    draft.add_causes(uncleared[:1], "details")
    draft.add_warnings(warning for kind in _warnings(report) for warning in kind[:_FIRST_WARNINGS])
    draft.add_causes(uncleared[1:_FIRST_LINES], "line")
    draft.add_warnings(draft.warnings)
    draft.add_causes(uncleared[:1], "excerpt")
    draft.add_causes(uncleared[_FIRST_LINES:], "line")
    draft.add_causes(uncleared[1:_FIRST_CAUSES], "details")
    draft.add_causes(with_a_catch, "details")
    draft.add_causes(uncleared[1:_FIRST_CAUSES], "excerpt")
    draft.add_causes(uncleared[_FIRST_CAUSES:], "details")
    draft.add_causes(cleared, "details")
    return draft.text


class _Draft:
    """A brief that grows. Each `add` stops at the first part that does not fit."""

    def __init__(self, report: Report, write: Callable[[Brief], str]) -> None:
        self.rows = wording.worst_first(report)
        self.warnings = list(dict.fromkeys(warning for kind in _warnings(report) for warning in kind))
        self._write = write
        self._causes: dict[int, Cause] = {}
        self._said: dict[str, str] = {}
        for self._limit in _LIMITS:
            self._head = _head(report, self._limit)
            self.text = self._written({}, {})
            if len(self.text) <= MAX_CHARACTERS // 2:
                break

    def add_warnings(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            said = self._said | {warning: _cut(warning, min(self._limit, _MAX_WARNING))}
            if warning not in self._said and not self._takes(self._causes, said):
                return

    def add_causes(self, places: Iterable[int], depth: Depth) -> None:
        """A cause is given only if no graver one is left out."""
        for place in places:
            missing = next((row for at, row in enumerate(self.rows[:place]) if at not in self._causes), None)
            if missing and missing.related != self.rows[place].related:
                return
            cause = _cause(self.rows[place], depth, self._limit)
            if not self._takes(self._causes | {place: cause}, self._said):
                return

    def _takes(self, causes: dict[int, Cause], said: dict[str, str]) -> bool:
        if fits := len(text := self._written(causes, said)) <= MAX_CHARACTERS:
            self.text, self._causes, self._said = text, causes, said
        return fits

    def _written(self, causes: dict[int, Cause], said: dict[str, str]) -> str:
        left_out = Counter[str](row.related for place, row in enumerate(self.rows) if place not in causes)
        left_out["warnings"] = len(self.warnings) - len(said)
        parts = {
            "warnings": [said[warning] for warning in self.warnings if warning in said],
            "causes": [causes[place] for place in sorted(causes)],
            "left_out": +left_out,
        }
        return self._write(self._head.model_copy(update=parts))


def _head(report: Report, limit: int) -> Brief:
    """With no warning and no cause."""
    step = report.next_step
    return Brief(
        schema_=report.schema_,
        verdict=report.verdict,
        summary=Summary(**{name: _cut(text, limit) for name, text in report.summary}),
        next_step=NextStep(
            kind=step.kind,
            text=_cut(step.text, limit),
            command=_whole(step.command, limit),
            url=web_address(step.url),
        ),
        repo=report.repo,
        pr=report.pr,
        sha=report.sha,
        url=web_address(report.url),
        tested=report.tested and _cut(report.tested, limit),
        warnings=[],
        causes=[],
        left_out={},
    )


def _warnings(report: Report) -> list[list[str]]:
    """A list for each kind."""
    findings = [each for each in report.portability if each.level == "finding"]
    return [
        report.failed_reads,
        [f"No verdict on {listing(report.unjudged)}."] * bool(report.unjudged),
        report.coverage_warnings,
        report.since_last * (report.pr is None),
        [f"{code(f'{each.path}:{each.line}')}: {each.text} {each.fix}" for each in findings],
        [
            f"Smoke job {code(each.name)} failed: {each.text}"
            for each in report.smoke
            if each.status == "fail"
        ],
        [gate.text for gate in report.merge_gates if gate.state != "success"],
        wording.other_notes(report),
    ]


def _cause(row: Row, depth: Depth, limit: int) -> Cause:
    """A cleared one says only what failed, and what clears it."""
    failure, is_cleared, most = row.failure, row.related == "unlikely", min(limit, _MAX_TEXT)
    names = 1 if is_cleared or depth == "line" else _MOST_NAMES
    cause = Cause(
        related=row.related,
        summary=_cut(wording.gist(row) if depth == "line" else wording.cause(row), most),
        jobs=[JobName(id=job.id, name=one_line(job.name, most)) for job in row.jobs[:names]],
        more_jobs=len(row.jobs[names:]),
        required=row.required,
    )
    if depth == "line":
        return cause
    if failure is None:
        return cause.model_copy(update={"url": web_address(row.jobs[0].url)})
    reasons = wording.deciding(failure)
    why = [reason.text for reason in reasons]
    if warning := wording.warning(row):
        why.append(f"{wording.HIDING}: {warning}")
    facts: dict[str, object] = {
        "class_": failure.class_,
        "why": ". ".join(_cut(text, min(limit, _MAX_WARNING)) for text in why) or None,
        "proof_url": web_address(reasons[0].url) if reasons else None,
        "tests": [one_line(test, most) for test in failure.tests[:names]],
        "more_tests": len(failure.tests[names:]),
    }
    if not is_cleared:
        excerpt = telling_lines(failure, _EXCERPT_LINES) if depth == "excerpt" else []
        facts |= {
            "headline": _line(failure.headline, most),
            "excerpt": [_line(line, most if line == failure.headline else most // 2) for line in excerpt],
            "url": web_address(failure.url or row.jobs[0].url),
            "reproduce": _whole(failure.reproduce, limit),
        }
    return cause.model_copy(update=facts)


def _line(line: Line, limit: int) -> Line:
    return Line(line=line.line, text=one_line(line.text, limit))


def _cut(prose: str, limit: int) -> str:
    return "".join(f"`{text}`" if is_code else text for text, is_code in pieces(prose, limit))


def _whole(command: str | None, limit: int) -> str | None:
    """Part of a command would do something else, so one that is too long is left out."""
    return command if command and command == one_line(command, min(2 * limit, _MAX_COMMAND)) else None
