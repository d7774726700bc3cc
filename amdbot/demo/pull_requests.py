"""Puts an example PR into the example history, and judges it against what is there."""

from amdbot.config import Profile
from amdbot.demo.story import Story
from amdbot.history import History
from amdbot.model import Evidence, Id, Job, LogReading, Run
from amdbot.pipeline.gather import gather
from amdbot.pipeline.past_results import history_facts
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import Past, Sources


class _ExamplePast(Past):
    def __init__(self, history: History, profile: Profile, base: str) -> None:
        self._history, self._profile, self._base = history, profile, base

    def add_facts(self, evidence: Evidence, base_runs: list[Run], readings: dict[Id, LogReading]) -> Evidence:
        facts = history_facts(self._history, evidence, [], readings, self._profile)
        bases = {"base_commits": dict.fromkeys(facts.past_results, self._base)}
        return evidence.model_copy(update={"history": facts.model_copy(update=bases)})


def record_pull_request(history: History, example: Triage, story: Story, base: str) -> None:
    """`base` is the commit of main that it was tested on."""

    def on_a_runner(job: Job, number: int) -> Job:
        failures = example.readings[job.id].failures if job.id in example.readings else []
        healthy = [runner for runner in story.runners_of(job.name) if runner != story.sick_runner]
        hung = "hang" in map(story.fault_of, failures)
        return job.model_copy(
            update={"runner": story.sick_runner if hung else healthy[number % len(healthy)]}
        )

    profile, snapshot = example.profile, example.evidence.snapshot
    runs = [
        run.model_copy(
            update={"jobs": [on_a_runner(job, n) for n, job in enumerate(run.jobs)], "workflow_path": None}
        )
        for run in snapshot.runs
    ]
    for run in runs:
        history.record(run, example.readings, profile.platform)
    past = _ExamplePast(history, profile, base)
    report = gather(Sources(snapshot, profile, past=past, readings=example.readings)).report
    history.save_report(report)
    history.verdicts.add(report, profile.platform)
