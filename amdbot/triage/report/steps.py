"""What became of the pipeline's steps that declare a changed file as one that they depend on."""

from collections import defaultdict
from typing import Literal, NamedTuple

from amdbot.config import Profile
from amdbot.model import RED_STATES, Coverage, Evidence, Job, Registration, Trait
from amdbot.prose import code, count

_Fate = Literal["failed", "passed", "queued", "not_reached", "not_run", "unknown"]

_TELLING_FIRST: list[_Fate] = ["failed", "passed", "queued", "unknown", "not_reached", "not_run"]


class _Ending(NamedTuple):
    step: Registration
    fate: _Fate
    url: str | None
    held: bool = False
    """It runs only when someone starts it."""


def step_coverage(evidence: Evidence, profile: Profile) -> list[Coverage]:
    """For each changed file that is no test, one entry for each kind of hardware that has a step for it."""
    wanted = {e.path for e in evidence.source.edits if e.role in ("code", "pins") and e.status != "removed"}
    by_file = defaultdict(list)
    for dependent, ending in zip(evidence.source.steps, _endings(evidence), strict=True):
        for path in filter(wanted.__contains__, dependent.paths):
            by_file[path, ending.step.hardware].append(ending)
    entries = []
    for (path, hardware), endings in sorted(by_file.items()):
        first = min(endings, key=lambda ending: _TELLING_FIRST.index(ending.fate))
        entries.append(
            Coverage(
                path=path,
                how="declared",
                hardware=_title(hardware, profile),
                status=first.fate,
                detail=_tally(endings),
                url=first.url,
            )
        )
    return entries


def step_warnings(evidence: Evidence, profile: Profile) -> list[str]:
    """One for each kind of hardware on which such steps were never started."""
    unstarted = defaultdict(list)
    for ending in _endings(evidence):
        if ending.fate == "not_run":
            unstarted[_title(ending.step.hardware, profile)].append(ending)
    warnings = []
    for title, endings in unstarted.items():
        steps = [ending.step for ending in sorted(endings, key=lambda ending: ending.step.optional)]
        optional = sum(step.optional for step in steps)
        where, how_many = f" on {title}" if title else "", count(len(steps), "step")
        how_many += f" ({optional} optional)" if optional else ""
        first = f"{'such as ' if steps[1:] else ''}{code(steps[0].suite)}"
        warnings.append(f"Not tested{where}: the change bears on {how_many} that did not run, {first}.")
    return warnings


def _endings(evidence: Evidence) -> list[_Ending]:
    jobs = defaultdict(list)
    for job_id, job in evidence.snapshot.jobs.items():
        for suite in evidence.source.jobs[job_id].suites if job_id in evidence.source.jobs else []:
            jobs[suite].append(job)
    return [_ending(each.step, jobs[each.step.suite], evidence) for each in evidence.source.steps]


def _ending(step: Registration, jobs: list[Job], evidence: Evidence) -> _Ending:
    """A step in shards has passed only if they all have."""
    if any(evidence.source.jobs[job.id].suites[1:] for job in jobs):
        return _Ending(step, "unknown", jobs[0].url)  # That job may be another step's.
    if red := [job for job in jobs if job.state in RED_STATES]:
        return _Ending(step, "failed" if _got_to_tests(red[0], evidence) else "not_reached", red[0].url)
    if pending := [job for job in jobs if job.state == "pending"]:
        return _Ending(step, "queued", pending[0].url)
    if skipped := [job for job in jobs if job.state == "skipped"]:
        return _Ending(step, "not_run", skipped[0].url, skipped[0].blocked)
    if jobs:
        return _Ending(step, "passed", jobs[0].url)
    if evidence.snapshot.partial:
        return _Ending(step, "unknown", None)
    # Where only commit statuses are seen, a step has none until it starts.
    is_going = any(run.external and run.status != "completed" for run in evidence.snapshot.runs)
    may_start = is_going and not step.optional
    return _Ending(step, "queued" if may_start else "not_run", None, step.optional)


def _got_to_tests(job: Job, evidence: Evidence) -> bool:
    """A failed job whose log was not read is taken at its word."""
    reading = evidence.readings.get(job.id)
    if reading is None or reading.problem:
        return job.state == "failed"
    return bool(reading.tests) or any(
        failure.phase not in ("setup", "build") and not failure.has(Trait.NO_RESULT | Trait.CLEARING)
        for failure in reading.failures
    )


def _tally(endings: list[_Ending]) -> str:
    words = {
        "unknown": "not known",
        "queued": "not finished",
        "not_reached": "stopped before any test",
        "not_run": "not run",
    }
    counts: dict[str, int] = defaultdict(int)
    for ending in sorted(endings, key=lambda ending: _TELLING_FIRST.index(ending.fate)):
        why = "optional and not started" if ending.step.optional else "blocked"
        counts[why if ending.held else words.get(ending.fate, ending.fate)] += 1
    if len(endings) == 1:
        return f"its step {code(endings[0].step.suite)}: {next(iter(counts))}"
    return f"its {len(endings)} steps: " + ", ".join(f"{number} {what}" for what, number in counts.items())


def _title(hardware: str, profile: Profile) -> str:
    return next((backend.title for backend in profile.backends if backend.name == hardware), hardware)
