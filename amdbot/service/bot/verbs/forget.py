"""`forget ISSUE [TEST]` withdraws a known issue, and `forget JOB` this PR's disputes of a job."""

from datetime import UTC, datetime

from amdbot.pipeline.record import open_history
from amdbot.service.bot import merge_gate, reports
from amdbot.service.bot.job_names import red_job
from amdbot.service.bot.session import Session
from amdbot.service.bot.verbs.known import Named, refresh_others, split_at_issue
from amdbot.service.bot.verbs.wrong import roots_of
from amdbot.service.tasks import Answer, Task


def answer(session: Session, task: Answer) -> list[Task]:
    named = split_at_issue(task.ask.command.argument)
    return _known_issue(session, task, named) if named and not named.before else _disputes(session, task)


def _known_issue(session: Session, task: Answer, named: Named) -> list[Task]:
    ask, now = task.ask, datetime.now(UTC)
    is_ours = (named.repo or session.forge.repo).lower() == session.forge.repo.lower()
    with open_history(session.settings, session.forge.repo) as history:
        fitting = [
            each
            for each in history.overrides.known_issues()
            if is_ours and each.issue == named.issue and named.after.lower() in each.test.lower()
            # An earlier try of this command may have withdrawn it.
            if each.in_force(now) or (each.ending == "withdrawn" and each.changed_at >= ask.at)
        ]
        history.overrides.save(k.model_copy(update={"ending": "withdrawn", "ended_at": now}) for k in fitting)
        keys = {each.key for each in fitting}
        posted = history.verdicts.gates().values()
    relying = [last.pr for last in posted if any(keys.intersection(gate.known_issues) for gate in last.gates)]
    for pr in relying:
        merge_gate.shut(session, pr, "pending", "A known issue that it relied on was withdrawn")
    session.reply(ask, "forgotten", known=fitting, issue=named.issue)
    if not fitting:
        return []
    own = [reports.refresh_soon(session, task.place, pr) for pr in dict.fromkeys([ask.pr, *relying])]
    return [*own, *refresh_others(session, task.place, fitting, ask.pr)]


def _disputes(session: Session, task: Answer) -> list[Task]:
    ask, triage = task.ask, reports.current(session, task.ask.pr)
    if not (named := red_job(session, ask, triage.report, ask.command.argument)):
        return []
    platforms = {session.profile.platform(job.name) for job in roots_of(named, triage.report)}
    # One that was made after this comment is not what its writer meant to end.
    ended = [
        each.model_copy(update={"ended_at": datetime.now(UTC)})
        for each in triage.evidence.history.disputes
        if each.platform in platforms and (each.ended_at is None or each.ended_at >= ask.at)
        if int(each.key.partition("-")[0]) <= ask.comment_id
    ]
    with open_history(session.settings, session.forge.repo) as history:
        history.overrides.save(ended)
    following = reports.update(session, task.place, ask.pr) if ended else []
    session.reply(ask, "undisputed", job=named, ended=ended)
    return following
