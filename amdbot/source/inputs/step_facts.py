"""Ties a pipeline's declared steps to the change, to its tests and to the commit's jobs."""

import re
from collections import defaultdict

from amdbot.config import Profile
from amdbot.model import DependentStep, Job, JobFacts, Run, SourceFacts
from amdbot.prose import listing
from amdbot.source.git.tree import Tree
from amdbot.source.inputs.declared_steps import DeclaredStep, read_steps

MAX_CHANGED_FILES = 300
CUT_FROM = 45
"""A status's name of this many characters may be only the start of its label."""


def with_steps(facts: SourceFacts, runs: list[Run], head: Tree, profile: Profile) -> SourceFacts:
    """A step that names a test is one of that test's suites, and a job's suite is its step."""
    steps, unread = read_steps(head, profile)
    edits = [edit for edit in facts.edits if edit.role != "docs" and not edit.comment_only]
    notes = [f"The steps in {listing(unread)} could not be read."] if unread else []
    if len(edits) > MAX_CHANGED_FILES:
        notes.append(f"Steps were sought for only {MAX_CHANGED_FILES} of the {len(edits)} changed files.")
    dependent = [
        DependentStep(step=step.registration, paths=paths)
        for step in steps
        if (paths := [edit.path for edit in edits[:MAX_CHANGED_FILES] if edit.path in step.dependencies])
    ]
    naming = {
        test: [step.registration for step in steps if step.names(test)]
        for test in list(dict.fromkeys(each.test for each in facts.covering_tests))[:MAX_CHANGED_FILES]
    }
    tests = [
        each.model_copy(update={"registrations": each.registrations + naming.get(each.test, [])})
        for each in facts.covering_tests
    ]
    finder, jobs = StepFinder(steps), dict(facts.jobs)
    for job in (job for run in runs if run.external for job in run.jobs):
        if suites := finder.suites_of(job):
            jobs[job.id] = jobs.get(job.id, JobFacts()).model_copy(update={"suites": suites})
    return facts.model_copy(
        update={"steps": dependent, "covering_tests": tests, "jobs": jobs, "notes": facts.notes + notes}
    )


class StepFinder:
    def __init__(self, steps: list[DeclaredStep]) -> None:
        self._by_key = {step.key: step.registration.suite for step in steps if step.key}
        self._by_name = defaultdict(set)
        for step in steps:
            self._by_name[_spelled(step.registration.suite)].add(step.registration.suite)

    def suites_of(self, job: Job) -> list[str]:
        """Its step, by key or else by name. A name that was cut short may fit several."""
        if job.key in self._by_key:
            return [self._by_key[job.key]]
        name = _spelled(job.name)
        unsharded = re.sub(r"(?:-shard(?:-\d+){1,2}|-\d+)$", "", name)
        names = [next((each for each in (name, unsharded) if each in self._by_name), name)]
        if len(job.name) >= CUT_FROM and " " not in job.name:
            start = re.sub(r"-(?:p|pl|plu)$", "", name)
            names += [whole for whole in self._by_name if f"{whole}-shard".startswith(start)]
        return sorted({suite for each in names for suite in self._by_name.get(each, ())})


def _spelled(label: str) -> str:
    """The same for a label and for the name of its commit status, which has words for some signs."""
    return "-".join(re.findall(r"[a-z0-9]+", re.sub(r"\b(?:plus|dot|slash|percent)\b", " ", label.lower())))
