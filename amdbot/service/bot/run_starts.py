"""A run has started: the merge gate of its commit goes back to pending."""

from amdbot.service.bot import merge_gate
from amdbot.service.bot.reports import refresh_soon
from amdbot.service.bot.session import Session
from amdbot.service.tasks import RunStarted, Task


def run_started(session: Session, task: RunStarted) -> list[Task]:
    pr = merge_gate.shut_during(session, task.run, again=task.failures > 0)
    # The event may come after that of the run's end.
    has_ended = pr and session.ci.get_run(task.run.id).status == "completed"
    return [refresh_soon(session, task.place, pr)] if pr and has_ended else []
