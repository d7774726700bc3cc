"""`ci-status`: posts the PR's report, or brings it up to date."""

from amdbot.pipeline import posting
from amdbot.service.bot import reports
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Task


def answer(session: Session, task: Answer) -> list[Task]:
    ask = task.ask
    triage = reports.current(session, ask.pr)
    earlier = session.forge.find_report(ask.pr)
    url, held = posting.post(triage, session.settings, session.forge)
    # An edit notifies nobody, and the report may be far up the page.
    if earlier and earlier.id < ask.comment_id:
        session.reply(ask, "updated", report=triage.report, url=url, held=held)
    done = reports.complete(session, triage, commented=True, held=held)
    return [] if done else [reports.refresh_soon(session, task.place, ask.pr)]
