"""`wrong JOB`: disputes a job's verdict. A clearance is withdrawn, and blame stays."""

from datetime import UTC, datetime

from amdbot.model import Dispute, JobReport, Report
from amdbot.pipeline.record import open_history
from amdbot.prose import code
from amdbot.service.bot import merge_gate, reports
from amdbot.service.bot.job_names import red_job
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Ask, Task

MOST_TESTS = 5


def answer(session: Session, task: Answer) -> list[Task]:
    ask = task.ask
    with open_history(session.settings, session.forge.repo) as history:
        disputes = [each for each in history.overrides.disputes(ask.pr) if each.key.startswith(f"{ask.key}:")]
        # What is disputed is what was shown. A new look may judge otherwise, or fail.
        shown = history.posted_report(ask.pr) or history.last_report(ask.pr)
    if not (disputes := disputes or _dispute(session, ask, shown or session.whole_triage(ask.pr).report)):
        return []
    if withdraws := any(each.related == "unlikely" for each in disputes):
        with merge_gate.if_possible():
            merge_gate.shut(session, ask.pr, "failure", f"{code(ask.login)} disputes a clearance")
    is_open = session.forge.get_pull(ask.pr).open
    session.reply(ask, "disputed", withdraws=withdraws, is_open=is_open, has_gate=merge_gate.is_on(session))
    return reports.update(session, task.place, ask.pr) if is_open else []


def roots_of(job: JobReport, report: Report) -> list[JobReport]:
    """A cascade has the verdict of the jobs that it follows from."""
    return [each for each in report.jobs if each.id in job.folded_under] or [job]


def _dispute(session: Session, ask: Ask, report: Report) -> list[Dispute]:
    """Empty if the reply has said why there is none."""
    if not (named := red_job(session, ask, report, ask.command.argument)):
        return []
    related = "likely" if named.related == "likely" else "unlikely"
    judged = [(job, f) for job in roots_of(named, report) for f in job.failures if f.related == related]
    about = {"pr": ask.pr, "related": related, "by": ask.login, "url": ask.url, "at": datetime.now(UTC)}
    disputes = [
        Dispute.model_validate(
            about
            | {"key": f"{ask.key}:{n}", "platform": session.profile.platform(job.name)}
            | {"fingerprint": failure.fingerprint, "tests": sorted(failure.tests)[:MOST_TESTS]}
        )
        for n, (job, failure) in enumerate(judged)
    ]
    with open_history(session.settings, session.forge.repo) as history:
        history.overrides.save(disputes)
    if not disputes:
        session.reply(ask, "nothing_to_dispute", job=named)
    return disputes
