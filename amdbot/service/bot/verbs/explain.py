"""`explain JOB`: replies with one red job in full."""

from amdbot.render import job_markdown
from amdbot.service.bot import reports
from amdbot.service.bot.job_names import red_job
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Task


def answer(session: Session, task: Answer) -> list[Task]:
    ask = task.ask
    triage = session.triage(ask.pr)
    if named := red_job(session, ask, triage.report, ask.command.argument):
        for version in reports.versions(session, triage):
            job = next(job for job in version.report.jobs if job.id == named.id)
            session.reply(ask, "explained", text=job_markdown(version.report, job))
    return []
