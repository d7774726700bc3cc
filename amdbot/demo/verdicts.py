"""Made-up reports on the example history's PRs, a few of them wrong. The real queries grade them."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from amdbot.demo.snapshots import REPO, SITE
from amdbot.demo.story import Story
from amdbot.history import History
from amdbot.model import (
    Dispute,
    Failure,
    Group,
    Id,
    Job,
    JobLink,
    JobReport,
    JudgedFailure,
    Kind,
    KnownIssue,
    Line,
    LogReading,
    NextStep,
    Reason,
    Related,
    Report,
    Row,
    Run,
    Summary,
    Verdict,
)

JOB = "stage-b-test-1-gpu-large (0)"
OWN_ERRORS = {
    "test/registered/core/test_sampler.py": "TypeError: sample() missing 1 required argument: 'top_p'",
    "test/registered/core/test_scheduler.py": "AssertionError: 7 != 8",
    "test/registered/core/test_tokenizer.py": "KeyError: 'pad_token'",
}
LABEL = "This verdict is scripted, to fill the pages. amdbot itself judged only #1 and #2."
REVIEW_TIME = timedelta(hours=7)
REASONS: dict[Kind, tuple[Related, str]] = {
    Kind.CHANGED_LINE: ("likely", "The error arises at a line that this PR changes"),
    Kind.NEW_FAILURE: ("likely", "The test passes on main, and runs the changed code"),
    Kind.ONE_RUNNER: ("possibly", "This failure has shown on one runner only"),
    Kind.BASE_FAILURE: ("unlikely", "Main fails in the same way"),
    Kind.FLAKY_ON_BASE: ("unlikely", "On main it fails in this way now and then"),
    Kind.CANNOT_AFFECT: ("unlikely", "The failing test runs nothing that this PR changes"),
}
CONCLUSIONS: dict[Related | None, tuple[Verdict, str, NextStep]] = {
    "likely": ("pr_caused", "Probably yes", NextStep(kind="fix", text="Fix the failure below")),
    "possibly": ("needs_review", "It is not clear", NextStep(kind="rerun", text="Rerun the failed jobs")),
    "unlikely": ("unrelated", "No", NextStep(kind="none", text="Nothing to fix in this PR")),
    None: ("green", "Nothing failed", NextStep(kind="none", text="Nothing")),
}
"""By a report's worst row, which is the first here that it has."""


class _Finding(NamedTuple):
    job: Job
    failure: Failure
    kind: Kind


class ExampleVerdicts:
    def __init__(self, history: History, story: Story, platform: Callable[[str], str]) -> None:
        self._history, self._story, self._platform = history, story, platform
        self._flakes = 0

    def judge(self, runs: list[Run], readings: dict[Id, LogReading], number: int) -> None:
        """A PR's runs, which began at the story's commit `number`."""
        jobs, run = [job for run in runs for job in run.jobs if job.attempt == 1], runs[-1]
        findings = [_Finding(job, f, self._kind(f)) for job in jobs for f in readings[job.id].failures]
        self._report(run, jobs, findings)
        fault = self._story.faults["commit"]
        if run.pr and run.created_at and number < fault.since and run.pr % 3:
            self._history.verdicts.save_merges({run.pr: run.created_at + REVIEW_TIME})
        if number % 20 == 8:
            self._blame_a_guilty_pr(run, number)
        if number <= fault.since < number + 4:
            self._clear_the_culprit(run, fault.failure, self._story.commit(fault.since).title)

    def add_known_issues(self) -> None:
        now = datetime.now(UTC)
        for n, fault in enumerate([self._story.faults["known"], self._story.faults["slow"]]):
            at = now - timedelta(hours=20 - n)
            known = KnownIssue(
                key=str(n),
                platform=self._platform(next(job.name for job in self._story.jobs if fault.is_in(job))),
                by="example-maintainer",
                url=f"{SITE}/pull/{440 + n}",
                at=at,
                test=fault.failure.tests[0],
                reading=LogReading(outcome="failed", failures=[fault.failure]),
                issue=391 + n,
                issue_url=f"{SITE}/issues/{391 + n}",
                expires_at=at + timedelta(days=14),
            )
            ending = {"ending": "withdrawn", "ended_at": now - timedelta(hours=5)} if n else {}
            self._history.overrides.save([known.model_copy(update=ending)])

    def _kind(self, failure: Failure) -> Kind:
        """The flake is blamed on the first PR that meets it."""
        fault = self._story.fault_of(failure)
        if fault != "flake":
            return Kind.ONE_RUNNER if fault == "hang" else Kind.BASE_FAILURE
        self._flakes += 1
        return Kind.NEW_FAILURE if self._flakes == 1 else Kind.FLAKY_ON_BASE

    def _blame_a_guilty_pr(self, beside: Run, number: int) -> None:
        """Its author pushes a fix, disputes the verdict, or has not been back."""
        test, error = list(OWN_ERRORS.items())[number % len(OWN_ERRORS)]
        about = {"headline": Line(line=1, text=error), "summary": f"`{error.partition(':')[0]}`"}
        about |= {"fingerprint": beside.sha[:16], "class": "test_failure"}
        failure, pr = Failure.model_validate(about | {"tests": [test]}), 500 + number // 4
        run = self._run(beside, pr, self._story.pr_titles[pr % len(self._story.pr_titles)], failure)
        self._report(run, run.jobs, [_Finding(run.jobs[0], failure, Kind.CHANGED_LINE)])
        if number < self._story.commits - 40:
            mended = self._run(beside, pr, run.title, None)
            self._report(mended, mended.jobs, [])
        elif number < self._story.commits - 20 and run.created_at and run.url:
            said = {"by": run.author, "url": run.url, "at": run.created_at, "related": "likely"}
            what = {"key": str(pr), "pr": pr, "fingerprint": failure.fingerprint}
            dispute = Dispute.model_validate(said | what | {"platform": self._platform(JOB)})
            self._history.overrides.save([dispute])

    def _clear_the_culprit(self, beside: Run, failure: Failure, title: str) -> None:
        run = self._run(beside, 499, title, failure)
        self._report(run, run.jobs, [_Finding(run.jobs[0], failure, Kind.CANNOT_AFFECT)])
        if run.created_at:
            self._history.verdicts.save_merges({499: run.created_at + timedelta(hours=2)})

    def _run(self, beside: Run, pr: int, title: str, failure: Failure | None) -> Run:
        """The PR's first run if it fails, and else its second."""
        assert beside.created_at
        number = pr * 100 + (failure is None)
        url = f"{SITE}/actions/runs/{number}"
        job = Job(id=number, name=JOB, state="failed" if failure else "passed", url=f"{url}/job/{number}")
        own = {"id": number, "pr": pr, "title": title, "branch": f"change-{pr}", "url": url, "jobs": [job]}
        own |= {
            "sha": f"{number:x}{beside.sha}"[:40],
            "created_at": beside.created_at + timedelta(hours=not failure),
        }
        run = beside.model_copy(update=own)
        readings = {job.id: LogReading(outcome="failed", failures=[failure])} if failure else {}
        self._history.record(run, readings, self._platform)
        return run

    def _report(self, run: Run, jobs: list[Job], findings: list[_Finding]) -> None:
        assert run.created_at
        order = list(CONCLUSIONS)
        rows = sorted(map(_row, findings), key=lambda row: order.index(row.related))
        verdict, fault, step = CONCLUSIONS[rows[0].related if rows else None]
        counts = {"failures": len(rows), "likely": sum(row.related == "likely" for row in rows)}
        merge = "A failed job blocks it" if rows else "Nothing blocks it"
        report = Report(
            verdict=verdict,
            summary=Summary(fault=fault, completeness="Every job has finished", merge=merge),
            next_step=step,
            generated_at=run.created_at + timedelta(minutes=50),
            example=LABEL,
            repo=REPO,
            pr=run.pr,
            title=run.title,
            url=f"{SITE}/pull/{run.pr}",
            sha=run.sha,
            jobs=[JobReport(**dict(row.jobs[0]), failures=[row.failure]) for row in rows if row.failure],
            groups=[Group(name="all", title="CI", rows=rows, passed=len(jobs) - len(rows), **counts)],
        )
        self._history.save_report(report)
        self._history.verdicts.add(report, self._platform)


def _row(finding: _Finding) -> Row:
    (job, failure, kind), (related, text) = finding, REASONS[finding.kind]
    reason = Reason(kind=kind, text=text, points="at_pr" if related == "likely" else "away")
    judged = JudgedFailure.model_validate(
        dict(failure) | {"url": job.url, "related": related, "reasons": [reason]}
    )
    return Row(related=related, jobs=[JobLink(id=job.id, name=job.name, url=job.url)], failure=judged)
