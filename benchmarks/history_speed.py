"""Times history's look-ups and each health page on a million test results.

    python benchmarks/history_speed.py [--results N] [--tests-per-job N] [--keep FILE]

The data is made up and recorded through `History.record`. All of it lies in the last 14 days, which
the pages look at, and half of it on main. It holds lasting breaks (one of 200 tests), flakes, reruns,
a sick runner, figures and PR reports. Exits 1 when a target is missed.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from amdbot.config import Profile
from amdbot.history import History, Question, health_of
from amdbot.model import (
    Failure,
    Group,
    Job,
    JobLink,
    JudgedFailure,
    Line,
    LogReading,
    Measurement,
    NextStep,
    Report,
    Row,
    Run,
    Summary,
    TestResult,
)
from amdbot.service.http.web import Site
from amdbot.service.http.web.addresses import page_of

LOOK_UP_MS, PAGE_MS = 10, 300
SEARCHES = ["e", "test_17", "not seen 99"]
"""Words that nearly everything, a few things and nothing has."""
PLATFORMS, SHARDS, RUNNERS = 12, 2, 30
URL = "https://example.com/example/project/actions/runs"


def test_name(platform, number):
    return f"test/suite_{platform}/test_file_{number // 10}.py::TestCase::test_{number}"


def failure(fingerprint, tests):
    excerpt = [Line(line=n, text=f"line {n} of the traceback of {fingerprint}") for n in range(1, 41)]
    return Failure(
        class_="test_failure", headline=excerpt[-1], excerpt=excerpt, fingerprint=fingerprint, tests=tests
    )


class Maker:
    def __init__(self, results, tests_per_job):
        self.random = random.Random(0)
        self.tests_per_job = tests_per_job
        self.runs = -(-results // (PLATFORMS * SHARDS * tests_per_job))
        self.job_id = 0

    def record(self, history, number):
        at = datetime.now(UTC) - timedelta(days=13.9) * (1 - number / self.runs)
        pr = number // 4 + 1 if number % 2 else None
        jobs, readings = [], {}
        for platform in range(PLATFORMS):
            for shard in range(SHARDS):
                for attempt in (1, 2):
                    job, reading = self.job(number, at, platform, shard, attempt)
                    readings[job.id] = reading
                    jobs.append(job)
                    if job.state == "passed" or self.random.random() < 0.5:
                        break
        event, branch = ("pull_request", f"change-{pr}") if pr else ("push", "main")
        run = Run(id=number + 1, workflow="CI", event=event, branch=branch, pr=pr, sha=f"{number:040x}"[::-1])
        about = {"created_at": at, "jobs": jobs, "url": f"{URL}/{run.id}", "title": f"Change {number}"}
        history.record(run.model_copy(update=about), readings, Profile().platform)
        if pr:
            history.save_report(report(pr, at))

    def job(self, number, at, platform, shard, attempt):
        self.job_id += 1
        runner = self.random.randrange(RUNNERS)
        tests = [test_name(platform, n) for n in range(shard, SHARDS * self.tests_per_job, SHARDS)]
        failures = []
        if runner == 0 and self.random.random() < 0.5:
            failures.append(failure("hang", []))
        elif self.random.random() < 0.06:
            flaky = self.random.choice(tests[:15])
            failures.append(failure(f"flake {flaky}", [flaky]))
        if platform < 8 and shard == 0 and number > self.runs * (0.99 - platform * 0.02):
            failures.append(failure(f"break {platform}", tests[-1:]))
        if platform >= 10 and number > self.runs * 0.9:
            failures.append(failure("wide break", tests[-50:]))
        url = f"{URL}/{number + 1}/job/{self.job_id}"
        job = Job(
            id=self.job_id,
            name=f"platform-{platform} (shard {shard})",
            state="failed" if failures else "passed",
            url=url,
            attempt=attempt,
            runner=f"runner-{runner}",
            started_at=at + timedelta(hours=attempt),
            completed_at=at + timedelta(hours=attempt, minutes=30),
        )
        results = [
            TestResult(
                test=test,
                outcome="passed",
                retried=self.random.random() < 0.001,
                seconds=9,
                url=f"{url}#step:5:{n}",
            )
            for n, test in enumerate(tests)
        ]
        figures = [
            Measurement(test=t, name="accuracy", value=self.random.gauss(0.9, 0.01), limit=0.8)
            for t in tests[:4]
        ]
        return job, LogReading(outcome=job.state, failures=failures, tests=results, measurements=figures)


def report(pr, at):
    rows = [
        Row(
            related="possibly",
            jobs=[JobLink(id=n, name=f"job {n}")],
            failure=JudgedFailure(**dict(failure(str(n), []))),
        )
        for n in range(20)
    ]
    return Report(
        verdict="needs_review",
        summary=Summary(fault="Open", completeness="Complete", merge="Nothing blocks it"),
        next_step=NextStep(kind="inspect", text="Look"),
        generated_at=at,
        pr=pr,
        groups=[Group(name="all", title="CI", rows=rows)],
    )


def milliseconds(work, *arguments):
    """By the clock, and of CPU: on a busy machine only the second is steady."""
    clock, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return (time.perf_counter() - clock) * 1000, (time.process_time() - cpu) * 1000


def show(name, timings, target):
    clock, cpu = zip(*timings, strict=True)
    median, worst = statistics.median(clock), max(clock)
    print(f"{name:<22}{median:>9.1f}{worst:>9.1f}{statistics.median(cpu):>12.1f}{target:>8}")
    return median < target


def look_ups(file, tests_per_job):
    """A failed test with its fingerprint, as a triage asks for it."""
    chance = random.Random(1)
    with History(file) as history:
        for _ in range(300):
            platform = chance.randrange(PLATFORMS)
            test = test_name(platform, chance.randrange(SHARDS * tests_per_job))
            fingerprint = chance.choice([f"flake {test}", f"break {platform}", "wide break", "hang"])
            yield milliseconds(history.past_results, f"platform-{platform}", [test], [fingerprint])


def serve(file, name, query=""):
    """As the server does it: a new connection, and nothing kept from the last request."""
    with History(file) as history, health_of(history) as health:
        assert Site(health).answer(name, query)[0] == 200


def search_errors(file, words):
    with History(file) as history, health_of(history) as health:
        health.search(Question(error=words), 30)


def measure(file, tests_per_job):
    with History(file) as history, health_of(history) as health:
        results = history.db.value("SELECT count(*) FROM results")
        jobs = history.db.value("SELECT count(*) FROM jobs")
        print(f"{results:,} results in {jobs:,} jobs, {file.stat().st_size / 1e6:.0f} MB")
        sick = len(health.sick_runners)
        print(f"Found {len(health.breaks)} breaks, {len(health.flakes(10**6))} flakes, {sick} sick runner")
        last = [f"platform-{PLATFORMS}", f"pr-{health.reported_prs()[0]}"]
    print(f"{'ms':<22}{'median':>9}{'worst':>9}{'median CPU':>12}{'target':>8}")
    met = [show("look-up", look_ups(file, tests_per_job), LOOK_UP_MS)]
    for page in ["index", "grid", "flaky", "runners", "figures", "prs", *last]:
        met.append(
            show(f"{page}.html", [milliseconds(serve, file, f"{page}.html") for _ in range(7)], PAGE_MS)
        )
    for subject, key in [("test", test_name(0, 0)), ("cause", "wide break"), ("runner", "runner-0")]:
        timings = [milliseconds(serve, file, page_of(subject, key)) for _ in range(7)]
        met.append(show(f"a {subject}'s page", timings, PAGE_MS))
    for words in SEARCHES:
        timings = [milliseconds(serve, file, "search.html", words) for _ in range(7)]
        met.append(show(f"box: {words}", timings, PAGE_MS))
        met.append(
            show(f"--error {words}", [milliseconds(search_errors, file, words) for _ in range(7)], PAGE_MS)
        )
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--results", type=int, default=1_000_000)
    parser.add_argument("--tests-per-job", type=int, default=50)
    parser.add_argument("--keep", type=Path, help="the database, which is made only if it is not there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = options.keep or Path(scratch) / "history.db"
        if not file.exists():
            maker, began = Maker(options.results, options.tests_per_job), time.process_time()
            with History(file) as history:
                history.describe("example/project", "main")
                for number in range(maker.runs):
                    maker.record(history, number)
            print(f"Made and recorded {maker.runs:,} runs in {time.process_time() - began:.0f} s of CPU")
        return measure(file, options.tests_per_job)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
