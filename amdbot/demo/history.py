"""Ten made-up days of CI in the example PRs' repository. The real queries and engine make the findings."""

import hashlib
import itertools
import random
from datetime import timedelta

from amdbot.demo.pull_requests import record_pull_request
from amdbot.demo.snapshots import REPO, SITE
from amdbot.demo.story import STEP, Edit, Fault, JobPlan, at_commit, load_story
from amdbot.demo.verdicts import ExampleVerdicts
from amdbot.history import History, health_of
from amdbot.history.queries.values import Ranking
from amdbot.history.rankings import first_failure
from amdbot.model import (
    Change,
    ChangedFile,
    Commit,
    Id,
    Job,
    LogReading,
    Measurement,
    Run,
    TestId,
    TestResult,
)
from amdbot.pipeline.suspects import ranker

LABEL = (
    "Every run, commit, runner and verdict on these pages is made up, and the links to GitHub lead nowhere."
)
COMMITS_PER_RUN = 4


def record_example(history: History, seed: int = 0) -> None:
    _Example(history, seed).record()


def _sha(name: object) -> str:
    return hashlib.sha1(str(name).encode()).hexdigest()


class _Example:
    def __init__(self, history: History, seed: int) -> None:
        self._story, self._examples = load_story()
        self._history, self._profile = history, self._examples[0].profile
        self._verdicts = ExampleVerdicts(history, self._story, self._profile.platform)
        self._random = random.Random(seed)
        self._ids = itertools.count(100_000)
        self._readings: dict[Id, LogReading] = {}

    def record(self) -> None:
        self._history.describe(REPO, "main", self._profile, example=LABEL)
        for number in range(0, self._story.commits + 1, COMMITS_PER_RUN):
            self._run("PR Test (AMD)", "push", number)
            self._run("PR Test", "push", number)
            if number % 20 == 0:
                self._run("Nightly Test (AMD)", "schedule", number)
            runs = [self._run(workflow, "pull_request", number) for workflow in ("PR Test (AMD)", "PR Test")]
            self._verdicts.judge(runs, self._readings, number)
            for example in self._examples if number == self._story.examples_pushed_at else []:
                record_pull_request(self._history, example, self._story, _sha(number))
        self._rank()
        self._verdicts.add_known_issues()

    def _run(self, workflow: str, event: str, number: int) -> Run:
        """Someone reruns what failed by chance, though on main only now and then."""
        story, run_id = self._story, next(self._ids)
        pr = 400 + number // 4 if event == "pull_request" else None
        run = Run(
            id=run_id,
            workflow=workflow,
            event=event,
            sha=_sha(f"pr {pr}" if pr else number),
            branch=f"change-{pr}" if pr else "main",
            head_repo=REPO,
            author="example-author",
            title=story.pr_titles[pr % len(story.pr_titles)] if pr else story.commit(number).title,
            pr=pr,
            url=f"{SITE}/actions/runs/{run_id}",
            created_at=story.start + STEP * number,
        )
        plans = [plan for plan in story.jobs if plan.workflow == workflow]
        jobs = [self._job(run, plan, number, 1) for plan in plans]
        if pr or number == story.commits or self._random.random() < 0.4:
            unlucky = [any(map(story.is_by_chance, self._readings[job.id].failures)) for job in jobs]
            jobs += [self._job(run, plan, number, 2) for plan in itertools.compress(plans, unlucky)]
        run = run.model_copy(update={"jobs": jobs})
        self._history.record(run, self._readings, self._profile.platform)
        return run

    def _rank(self) -> None:
        numbers = {_sha(number): number for number in range(self._story.commits + 1)}
        with health_of(self._history) as health:
            breaks = health.breaks
        for found in breaks:
            if found.last_green:
                between = range(numbers[found.last_green.sha] + 1, numbers[found.first.sha] + 1)
                changes = [_change(number, self._story.commit(number)) for number in between]
                run, job, failure, _ = first_failure(self._history, found)
                suspects = ranker(changes, self._profile)(run, job, failure)
                self._history.save_ranking(found, Ranking(suspects=suspects, waiting=[]))

    def _job(self, run: Run, plan: JobPlan, number: int, attempt: int) -> Job:
        job_id, runner = next(self._ids), self._random.choice(self._story.runners_of(plan.name))
        faults = self._story.faults_in(plan, number, runner, self._random)
        self._readings[job_id] = self._reading(plan, number, faults)
        started = self._story.start + STEP * number + timedelta(minutes=70 * (attempt - 1))
        return Job(
            id=job_id,
            name=plan.name,
            state="failed" if faults else "passed",
            url=f"{run.url}/job/{job_id}",
            attempt=attempt,
            runner=runner,
            started_at=started,
            completed_at=started + timedelta(minutes=plan.minutes * self._random.uniform(0.8, 1.2)),
        )

    def _reading(self, plan: JobPlan, number: int, faults: list[Fault]) -> LogReading:
        failures = [fault.failure for fault in faults]
        tests, measurements = [], []
        failed = {test: failure for failure in failures for test in failure.tests}
        for test in map(TestId, plan.tests):
            if not all(failure.tests for failure in failures):
                tests.append(TestResult(test=test, outcome="not_reached"))
                continue
            retried = test == self._story.retried_test and self._random.random() < 0.12
            outcome = TestResult(test=test, outcome="passed", retried=retried, seconds=420)
            tests.append(TestResult(test=test, outcome="failed") if test in failed else outcome)
            for figure in self._story.figures.get(test, []):
                mean = at_commit(figure.means, number) + figure.drift * number
                value = self._random.gauss(mean, figure.spread)
                measurements.append(Measurement(test=test, name=figure.name, value=value, limit=figure.limit))
        return LogReading(
            outcome="failed" if failures else "passed",
            failures=failures,
            signatures=faults[0].reading.signatures if faults else {},
            error_lines=faults[0].reading.error_lines if faults else None,
            tests=tests,
            measurements=measurements,
            image=at_commit(plan.images, number),
        )


def _change(number: int, edit: Edit) -> Change:
    commit = Commit(
        sha=_sha(number), title=edit.title, author="example-author", url=f"{SITE}/commit/{_sha(number)}"
    )
    return Change(
        files=[ChangedFile(path=edit.path, patch=edit.patch)], head_sha=commit.sha, commits=[commit]
    )
