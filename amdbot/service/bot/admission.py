"""Who may ask what, and how often."""

import logging

from amdbot.providers.errors import tolerating
from amdbot.service.bot.commands import VERBS
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Admit, Answer, Ask, Task

log = logging.getLogger(__name__)


def admit(session: Session, task: Admit) -> list[Task]:
    ask, limit = task.ask, session.settings.asks_per_hour
    number = session.ledger.count_ask(ask.key, ask.login, ask.at)
    if number > limit:
        # Saying so once is enough: a flood of comments must not become a flood of requests.
        if number == limit + 1:
            session.reply(ask, "too_many", limit=limit)
        return []
    if error := tolerating(lambda: session.forge.react(ask.comment_id)):
        log.warning("Could not react: %s", error)
    if ask.command.near_miss:
        session.reply(ask, "near_miss")
    elif ask.command.verb == "help":
        session.reply(ask, "help", verbs=VERBS)
    elif not (may := _may_ask(session, ask)):
        session.reply(ask, "not_allowed", verb=VERBS[ask.command.verb], blind=may is None)
    else:
        return [Answer(place=task.place, ask=ask)]
    return []


def _may_ask(session: Session, ask: Ask) -> bool | None:
    """None if only write access would do, and GitHub will not say who has it."""
    login = ask.login.lower()
    if VERBS[ask.command.verb].who != "writers" and (
        login == session.forge.get_pull(ask.pr).author.lower()
        or login in map(str.lower, session.profile.bot.allow)
    ):
        return True
    return session.forge.can_write(ask.login)
