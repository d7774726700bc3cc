"""Reports to render: small ones, and one with every field filled."""

import io
from datetime import UTC, datetime, timedelta

from rich.console import Console

from amdbot import prose
from amdbot.model import (
    Coverage,
    Group,
    JobLink,
    JobReport,
    JudgedFailure,
    Line,
    NextStep,
    Opinion,
    PortabilityFinding,
    Quotation,
    Reason,
    Report,
    Row,
    SmokeResult,
    Summary,
    Threshold,
    Usage,
)
from amdbot.render.terminal import show

NOW = datetime(2026, 4, 1, 12, 0, tzinfo=UTC)
SITE = "https://github.example/o/r"


def failure(number=1, related="likely", **fields):
    headline = Line(line=100, text=f"ValueError: bad value {number}")
    defaults = {
        "class": "test_failure",
        "headline": headline,
        "fingerprint": f"print-{number}",
        "summary": f"Cause {number}",
        "excerpt": [Line(line=n, text=f"context {number} " + "x" * 60) for n in range(80, 100)] + [headline],
        "tests": [f"tests/unit/test_{number}.py::Suite::test_case"],
        "related": related,
        "reasons": [Reason(kind="frame", text=f"Reason {number}.", url=f"{SITE}/proof/{number}")],
        "url": f"{SITE}/job/{number}#step:4:100",
    }
    return JudgedFailure(**defaults | fields)


def row(number=1, related="likely", *, name=None, required=False, **fields):
    job = JobLink(id=number, name=name or f"job-{number}", url=f"{SITE}/job/{number}")
    return Row(related=related, jobs=[job], failure=failure(number, related, **fields), required=required)


def report(rows=(), **fields):
    rows = list(rows)
    likely = sum(r.related == "likely" for r in rows)
    defaults = {
        "verdict": "pr_caused",
        "summary": Summary(fault="Whose fault.", completeness="All finished.", merge="Nothing blocks."),
        "next_step": NextStep(kind="fix", text="Fix the line."),
        "generated_at": NOW,
        "repo": "o/r",
        "pr": 7,
        "sha": "abcdef0123456789",
        "committed_at": NOW - timedelta(hours=3, minutes=20),
        "groups": [Group(name="CI", title="CI", failures=len(rows), likely=likely, passed=5, rows=rows)],
        "jobs": [
            JobReport(**job.model_dump(), related=r.related, failures=[r.failure] if r.failure else [])
            for r in rows
            for job in r.jobs
        ],
    }
    return Report(**defaults | fields)


def full_report(untrusted=str, address=lambda path: f"{SITE}/{path}"):
    """`untrusted` makes each text that comes from outside, given a name for it; `address` each link."""

    def said(name):
        return f"Said {prose.code(untrusted(name))} here."

    def job(number, name):
        return JobLink(id=number, name=untrusted(name), url=address(f"job/{number}"))

    headline = Line(line=9, text=untrusted("the-headline"))
    judged = failure(
        related="possibly",
        headline=headline,
        excerpt=[
            Line(line=2, text=untrusted("a-far-line")),
            Line(line=8, text=untrusted("a-near-line")),
            headline,
        ],
        summary=said("the-summary"),
        tests=[untrusted("first-test"), untrusted("second-test") + "2"],
        step=untrusted("the-step"),
        threshold=Threshold(value=0.5, limit=0.8),
        url=address("log"),
        reasons=[
            Reason(kind="base", text=said("first-reason"), url=address("proof"), at=NOW, points="away"),
            Reason(kind="frame", text=said("second-reason"), points="at_pr"),
        ],
        reproduce=untrusted("the-reproduction"),
        opinion=Opinion(
            model=untrusted("the-model"),
            verdict="unlikely",
            cause=untrusted("claudes-cause"),
            fix=untrusted("claudes-fix"),
            quotations=[Quotation(source="diff", text=untrusted("claudes-quotation"))],
        ),
    )
    rows = [
        Row(
            related="possibly",
            jobs=[job(1, "first-job"), job(2, "second-job")],
            cascades=[job(3, "the-cascade")],
            failure=judged,
            required=True,
        ),
        Row(related="unknown", jobs=[job(4, "unread-job")], problem=said("the-problem")),
    ]
    base = report(rows)
    waiting = [
        JobReport(**job(number, f"{state}-job").model_dump(), state=state)
        for number, state in enumerate(["pending", "skipped", "cancelled"], 5)
    ]
    return report(
        rows,
        verdict="needs_review",
        summary=Summary(fault=said("the-fault"), completeness=said("completeness"), merge=said("the-merge")),
        next_step=NextStep(
            kind="rerun", text=said("next-step"), command=untrusted("the-command"), url=address("next")
        ),
        title=untrusted("the-title"),
        url=address("pull/7"),
        example=said("the-example"),
        jobs=[j.model_copy(update={"workflow": untrusted("the-workflow")}) for j in base.jobs] + waiting,
        tested=said("was-tested"),
        coverage=[
            Coverage(
                path=untrusted("changed-file"),
                test=untrusted("covering-test"),
                how="imports",
                hardware="AMD",
                status="nightly_only",
                detail=said("coverage-detail"),
                url=address("coverage"),
            )
        ],
        coverage_warnings=[said("the-warning")],
        since_last=[said("since-last")],
        portability=[
            PortabilityFinding(
                path=untrusted("the-kernel"),
                line=3,
                kind="header",
                subject="cuda.h",
                text=said("unportable"),
                fix=said("usual-fix"),
            )
        ],
        smoke=[
            SmokeResult(
                name=untrusted("smoke-name"), status="fail", sha="abcdef01", text=said("smoke-text"),
                url=address("smoke"),
            )
        ],
        suggestions=[said("the-suggestion")],
        notes=[said("the-note")],
        usage=Usage(requests=1, input_tokens=4200, output_tokens=300),
    )  # fmt: skip


def marks_of(build):
    """The name of each untrusted text that `build` puts in its report."""
    marks = []
    build(lambda name: marks.append(name) or name)
    return marks


def shown(report, columns, *, colour=False, **view):
    """The terminal view, or with no columns what a pipe gets."""
    console = Console(
        file=io.StringIO(),
        force_terminal=bool(columns),
        width=columns,
        color_system="standard" if colour and columns else None,
        _environ={},
    )
    show(report, console, **view)
    return console.file.getvalue()
