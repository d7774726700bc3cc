"""Finds the job that a command names."""

from amdbot.model import RED_STATES, JobReport, Report
from amdbot.render.one_job import jobs_named
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Ask


def red_job(session: Session, ask: Ask, report: Report, name: str) -> JobReport | None:
    """The one red job that `name` fits. With none or several, it replies with the choices."""
    red = [job for job in report.jobs if job.state in RED_STATES]
    named = jobs_named(name, red)
    if len(named) == 1:
        return named[0]
    session.reply(ask, "which_job", named=named, red=red, sha=report.sha or "")
    return None
