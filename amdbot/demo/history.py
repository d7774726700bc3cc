"""Ten made-up days of one repository's CI. The real queries and the real engine make the findings."""

import hashlib
import itertools
import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from amdbot.config import Profile
from amdbot.demo.story import BY_CHANCE, STORY, JobPlan, at_commit
from amdbot.demo.verdicts import ExampleVerdicts
from amdbot.history import History, health_of
from amdbot.history.queries.values import Ranking
from amdbot.model import (
    Change,
    ChangedFile,
    Commit,
    Failure,
    Id,
    Job,
    LogReading,
    Measurement,
    Report,
    Run,
    TestId,
    TestResult,
)
from amdbot.monitor.suspects import first_failure
from amdbot.pipeline.suspects import ranker
from amdbot.service.http.web import write_site

REPO = "example-org/gpu-serving"
URL = f"https://example.com/{REPO}"
LABEL = "Every run, commit, runner and verdict on these pages is made up, and the links lead nowhere."
STEP = timedelta(hours=1, minutes=20)
COMMITS_PER_RUN = 4
PROFILE = Profile()


def write_example_site(folder: Path, reports: Sequence[Report] = ()) -> Path:
    """Returns the first page."""
    with TemporaryDirectory() as scratch, History(Path(scratch) / "history.db") as history:
        record_example(history)
        for report in reports:
            history.save_report(report)
        return write_site(history, folder)


def record_example(history: History, seed: int = 0) -> None:
    history.describe(REPO, "main", PROFILE, example=LABEL)
    example = _Example(history, seed)
    for number in range(0, STORY.commits + 1, COMMITS_PER_RUN):
        example.run("CI", "push", number)
        if number % 20 == 0:
            example.run("Nightly", "schedule", number)
        example.run("CI", "pull_request", number)
    example.rank()
    example.verdicts.add_known_issues(URL)


def _sha(name: object) -> str:
    return hashlib.sha1(str(name).encode()).hexdigest()


class _Example:
    def __init__(self, history: History, seed: int) -> None:
        self._history = history
        self.verdicts = ExampleVerdicts(history)
        self._random = random.Random(seed)
        self._ids = itertools.count(1000)
        self._start = datetime.now(UTC) - STEP * (STORY.commits + 1)

    def run(self, workflow: str, event: str, number: int) -> None:
        """Someone reruns what failed by chance, though on main only now and then."""
        run_id, pr = next(self._ids), 400 + number // 4 if event == "pull_request" else None
        run = Run(
            id=run_id,
            workflow=workflow,
            event=event,
            sha=_sha(f"pr {pr}" if pr else number),
            branch=f"change-{pr}" if pr else "main",
            head_repo=REPO,
            author="example-author",
            title=STORY.pr_titles[pr % len(STORY.pr_titles)] if pr else STORY.commit(number).title,
            pr=pr,
            url=f"{URL}/actions/runs/{run_id}",
            created_at=self._start + STEP * number,
        )
        readings: dict[Id, LogReading] = {}
        jobs = [self._job(run, name, number, 1, readings) for name in STORY.jobs[workflow]]
        unlucky = [job for job in jobs if any(f in BY_CHANCE for f in readings[job.id].failures)]
        if pr or number == STORY.commits or self._random.random() < 0.4:
            jobs += [self._job(run, job.name, number, 2, readings) for job in unlucky]
        run = run.model_copy(update={"jobs": jobs})
        self._history.record(run, readings, PROFILE.platform)
        if pr:
            self.verdicts.judge(run, readings, number)

    def rank(self) -> None:
        numbers = {_sha(number): number for number in range(STORY.commits + 1)}
        with health_of(self._history) as health:
            breaks = health.breaks
        for found in breaks:
            if found.last_green:
                between = range(numbers[found.last_green.sha] + 1, numbers[found.first.sha] + 1)
                run, job, failure, _ = first_failure(self._history, found)
                suspects = ranker(list(map(_commit, between)), PROFILE)(run, job, failure)
                self._history.save_ranking(found, Ranking(suspects=suspects, waiting=[]))

    def _job(self, run: Run, name: str, number: int, attempt: int, readings: dict[Id, LogReading]) -> Job:
        plan, job_id = STORY.jobs[run.workflow][name], next(self._ids)
        runner = self._random.choice(plan.runners)
        failures = STORY.failures(plan, number, runner, self._random)
        readings[job_id] = self._reading(plan, number, failures)
        started = self._start + STEP * number + timedelta(minutes=70 * (attempt - 1))
        return Job(
            id=job_id,
            name=name,
            state="failed" if failures else "passed",
            url=f"{run.url}/job/{job_id}",
            attempt=attempt,
            runner=runner,
            started_at=started,
            completed_at=started + timedelta(minutes=plan.minutes * self._random.uniform(0.8, 1.2)),
        )

    def _reading(self, plan: JobPlan, number: int, failures: list[Failure]) -> LogReading:
        tests, measurements = [], []
        failed = {test: failure for failure in failures for test in failure.tests}
        for test in map(TestId, plan.tests):
            if not all(failure.tests for failure in failures):
                tests.append(TestResult(test=test, outcome="not_reached"))
                continue
            retried = test == STORY.retried_test and self._random.random() < 0.12
            outcome = TestResult(test=test, outcome="passed", retried=retried, seconds=420)
            tests.append(TestResult(test=test, outcome="failed") if test in failed else outcome)
            for figure in STORY.figures.get(test, []):
                mean = at_commit(figure.means, number) + figure.drift * number
                value = self._random.gauss(mean, figure.spread)
                measurements.append(Measurement(test=test, name=figure.name, value=value, limit=figure.limit))
        return LogReading(
            outcome="failed" if failures else "passed",
            failures=failures,
            tests=tests,
            measurements=measurements,
            image=at_commit(STORY.images, number),
        )


def _commit(number: int) -> Change:
    edit = STORY.commit(number)
    commit = Commit(
        sha=_sha(number), title=edit.title, author="example-author", url=f"{URL}/commit/{_sha(number)}"
    )
    return Change(
        files=[ChangedFile(path=edit.path, patch=edit.patch)], head_sha=commit.sha, commits=[commit]
    )
