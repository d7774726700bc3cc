"""Answers a command, once its author has been admitted."""

from importlib import import_module

from amdbot.service.bot.commands import VERBS
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Apologise, Task


def answer(session: Session, task: Answer) -> list[Task]:
    ask, verb = task.ask, VERBS[task.ask.command.verb]
    if verb.who == "writers":
        if session.forge.find_reply(ask.pr, ask.key):
            return []  # This comment was already answered, through the webhook, polling or the Action.
        if not session.forge.get_pull(ask.pr).open:
            session.reply(ask, "closed")
            return []
    following: list[Task] = import_module(f"amdbot.service.bot.{verb.module}").answer(session, task)
    return following


def apologise(session: Session, task: Apologise) -> list[Task]:
    # An earlier reply may say what was rerun, which a later failure does not undo.
    session.reply(task.ask, "failed", apart=True, reason=task.reason)
    return []
