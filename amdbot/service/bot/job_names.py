"""Finds the job that a command names."""

import re

from amdbot.model import RED_STATES, JobReport, Report
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Ask


def red_job(session: Session, ask: Ask, report: Report, name: str) -> JobReport | None:
    """The one red job that `name` fits. With none or several, it replies with the choices."""
    red = [job for job in report.jobs if job.state in RED_STATES]
    named = _named(name, red)
    if len(named) == 1:
        return named[0]
    session.reply(ask, "which_job", named=named, red=red, sha=report.sha or "")
    return None


def _named(argument: str, jobs: list[JobReport]) -> list[JobReport]:
    """By the job's id or address, else by its whole name, else by the words of its name and workflow."""
    text = argument.replace("＠", "@").strip("\"'“”<> ").lower()
    linked = re.search(r"(?:^|/job/)([\w-]+)(?:$|[?#/)])", text)
    words = re.findall(r"\w+", text)

    def has_words(job: JobReport) -> bool:
        # A whole word, so that shard 1 is not shard 11.
        return set(words) <= set(re.findall(r"\w+", f"{job.workflow} {job.name}".lower()))

    tests = (
        lambda job: linked is not None and str(job.id).lower() == linked[1],
        lambda job: text in (job.name.lower(), f"{job.workflow} / {job.name}".lower()),
        has_words,
        lambda job: text in job.name.lower(),
    )
    return next((found for test in tests if (found := list(filter(test, jobs)))), [])
