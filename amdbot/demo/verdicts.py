"""Made-up verdicts on the example history's PRs, a few of them wrong. The real queries grade them."""

from datetime import UTC, datetime, timedelta

from amdbot.config import Profile
from amdbot.demo.story import STORY
from amdbot.history import History
from amdbot.model import (
    Dispute,
    Failure,
    Id,
    Job,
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
    Run,
    Summary,
    TestId,
)

JOB = "unit-h100"
OWN_ERRORS = {
    "test/test_sampler.py": "TypeError: sample() missing 1 required argument: 'top_p'",
    "test/test_scheduler.py": "AssertionError: 7 != 8",
    "test/test_tokenizer.py": "KeyError: 'pad_token'",
}
REVIEW_TIME = timedelta(hours=7)
PLATFORM = Profile().platform


class ExampleVerdicts:
    def __init__(self, history: History) -> None:
        self._history = history
        self._flakes = 0

    def judge(self, run: Run, readings: dict[Id, LogReading], number: int) -> None:
        """A PR's run, which began at the story's commit `number`."""
        for job in run.jobs:
            for failure in readings[job.id].failures if job.attempt == 1 else []:
                self._say(run, job, failure, *self._verdict(failure))
        if run.pr and run.created_at and number < STORY.commits - 12 and run.pr % 3:
            self._history.verdicts.save_merges({run.pr: run.created_at + REVIEW_TIME})
        if number % 20 == 8:
            self._blame_a_guilty_pr(run, number)
        fault = STORY.faults[0]
        if number <= fault.since < number + 4:
            self._clear_the_culprit(run, fault.failure, STORY.commit(fault.since).title)

    def add_known_issues(self, site: str) -> None:
        now = datetime.now(UTC)
        places = {"multi-gpu-mi325": STORY.faults[-1].failure, "performance-mi325": STORY.faults[2].failure}
        for n, (platform, failure) in enumerate(places.items()):
            at = now - timedelta(days=3 - n)
            known = KnownIssue(
                key=str(n),
                platform=platform,
                by="example-maintainer",
                url=f"{site}/pull/{430 + n}",
                at=at,
                test=failure.tests[0],
                reading=LogReading(outcome="failed", failures=[failure]),
                issue=391 + n,
                issue_url=f"{site}/issues/{391 + n}",
                expires_at=at + timedelta(days=14),
            )
            ending = {"ending": "withdrawn", "ended_at": now - timedelta(days=1)} if n else {}
            self._history.overrides.save([known.model_copy(update=ending)])

    def _verdict(self, failure: Failure) -> tuple[Related, Kind]:
        if failure == STORY.sick_runner_failure:
            return "possibly", Kind.ONE_RUNNER
        if failure != STORY.faults[-1].failure:
            return "unlikely", Kind.BASE_FAILURE
        self._flakes += 1
        return ("likely", Kind.NEW_FAILURE) if self._flakes == 1 else ("unlikely", Kind.FLAKY_ON_BASE)

    def _blame_a_guilty_pr(self, beside: Run, number: int) -> None:
        """Its author pushes a fix, disputes the verdict, or has not been back."""
        test, error = list(OWN_ERRORS.items())[number % len(OWN_ERRORS)]
        about = {
            "headline": Line(line=1, text=error),
            "fingerprint": f"{number:012x}",
            "tests": [TestId(test)],
        }
        failure, pr = Failure.model_validate(about | {"class": "test_failure"}), 500 + number // 4
        run = self._run(beside, pr, STORY.pr_titles[pr % len(STORY.pr_titles)], failure)
        self._say(run, run.jobs[0], failure, "likely", Kind.CHANGED_LINE)
        if number < STORY.commits - 40:
            self._run(beside, pr, run.title, None)
        elif number < STORY.commits - 20 and run.created_at and run.url:
            said = {"by": run.author, "url": run.url, "at": run.created_at, "related": "likely"}
            what = {"key": str(pr), "pr": pr, "platform": JOB, "fingerprint": failure.fingerprint}
            self._history.overrides.save([Dispute.model_validate(said | what)])

    def _clear_the_culprit(self, beside: Run, failure: Failure, title: str) -> None:
        run = self._run(beside, 499, title, failure)
        self._say(run, run.jobs[0], failure, "unlikely", Kind.OTHER_PRS)
        if run.created_at:
            self._history.verdicts.save_merges({499: run.created_at + timedelta(hours=2)})

    def _run(self, beside: Run, pr: int, title: str, failure: Failure | None) -> Run:
        """The PR's first run if it fails, and else its second."""
        assert beside.created_at and beside.url
        number = pr * 100 + (failure is None)
        url = f"{beside.url.rpartition('/')[0]}/{number}"
        job = Job(id=number, name=JOB, state="failed" if failure else "passed", url=f"{url}/job/{number}")
        own = {"id": number, "pr": pr, "title": title, "branch": f"change-{pr}", "url": url, "jobs": [job]}
        own |= {
            "sha": f"{number}{beside.sha}"[:40],
            "created_at": beside.created_at + timedelta(hours=not failure),
        }
        run = beside.model_copy(update=own)
        readings = {job.id: LogReading(outcome="failed", failures=[failure])} if failure else {}
        self._history.record(run, readings, PLATFORM)
        return run

    def _say(self, run: Run, job: Job, failure: Failure, related: Related, kind: Kind) -> None:
        assert run.created_at
        judged = JudgedFailure(**dict(failure), related=related, reasons=[Reason(kind=kind, text="")])
        report = Report(
            verdict="needs_review",
            summary=Summary(fault="", completeness="", merge=""),
            next_step=NextStep(kind="none", text=""),
            generated_at=run.created_at + timedelta(minutes=50),
            pr=run.pr,
            title=run.title,
            sha=run.sha,
            jobs=[JobReport(id=job.id, name=job.name, url=job.url, failures=[judged])],
        )
        self._history.verdicts.add(report, PLATFORM)
