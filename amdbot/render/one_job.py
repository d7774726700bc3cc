"""Finds the job that a user names, and narrows a report to it."""

import re
from collections import Counter

from amdbot.errors import AmdbotError
from amdbot.model import JobReport, Report, Row
from amdbot.prose import listing
from amdbot.render import shorten

_MOST_CANDIDATES = 12


def jobs_named(argument: str, jobs: list[JobReport]) -> list[JobReport]:
    """By the job's id or address, else by its whole or short name, a log's path, its words or any part."""
    text = argument.replace("＠", "@").strip("\"'“”<> ").lower()
    linked = re.search(r"(?:^|/job/)([\w-]+)(?:$|[?#/)])", text)
    words = re.findall(r"\w+", text)
    path = "/" + re.sub(r"(?:\.(?:log|txt|xml|gz))+$", "", text)

    def has_words(job: JobReport) -> bool:
        # A whole word, so that shard 1 is not shard 11.
        return set(words) <= set(re.findall(r"\w+", f"{job.workflow} {job.name}".lower()))

    tests = (
        lambda job: linked is not None and str(job.id).lower() == linked[1],
        lambda job: text in (job.name.lower(), f"{job.workflow} / {job.name}".lower()),
        lambda job: text == shorten.jobs([job.name])[0].lower(),
        lambda job: f"/{job.name.lower()}".endswith(path) or path.endswith(f"/{job.name.lower()}"),
        has_words,
        lambda job: text in job.name.lower(),
    )
    return next((found for test in tests if (found := list(filter(test, jobs)))), [])


def find_job(name: str, jobs: list[JobReport]) -> JobReport:
    """The one job that `name` fits. With none or several, the error lists the choices."""
    named = jobs_named(name, jobs)
    if len(named) == 1:
        return named[0]
    if not jobs:
        raise AmdbotError("--job has nothing to show: no job failed or is still to end")
    choices = listing(_distinct_names(named or jobs), _MOST_CANDIDATES)
    if named:
        raise AmdbotError(f"--job fits {len(named)} jobs. Name one of {choices}")
    raise AmdbotError(f"--job fits none of the jobs that did not pass. Name one of {choices}")


def name_for_logs(argument: str, names: list[str]) -> tuple[str | None, list[str]]:
    """The job's name that `explain --job` gives these logs, and notes. None if it picks one of several."""
    fitting = jobs_named(argument, [JobReport(id=id_, name=name) for id_, name in enumerate(names, 1)])
    if len(fitting) in (0, len(names)):
        return argument, []
    if len(fitting) == 1:
        return None, []
    choices = listing([job.name for job in fitting], _MOST_CANDIDATES)
    return argument, [
        f"--job fits several logs, so it names the job of all. To see one, give one of {choices}"
    ]


def narrowed(report: Report, job: JobReport) -> Report:
    """With that job alone in `jobs`, and only its rows in `groups`. The verdict is still that of all CI."""

    def has_job(row: Row) -> bool:
        return any(each.id == job.id for each in row.jobs + row.cascades + row.rollups)

    groups = [group.model_copy(update={"rows": list(filter(has_job, group.rows))}) for group in report.groups]
    return report.model_copy(update={"jobs": [job], "groups": groups})


def _distinct_names(jobs: list[JobReport]) -> list[str]:
    """Each one's name, with its workflow's if that tells it from another, or else its id."""
    forms = [(job.name, f"{job.workflow} / {job.name}", str(job.id)) for job in jobs]
    uses = Counter(form for each in forms for form in each)
    return [next((form for form in each if uses[form] == 1), each[-1]) for each in forms]
