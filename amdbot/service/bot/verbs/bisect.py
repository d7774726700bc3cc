"""`bisect [BREAK]`: searches the default branch for the culprit of a failure that this PR inherits."""

from amdbot.history.bisections import save_bisection
from amdbot.model.bisection import Asker
from amdbot.monitor.bisection import CannotBisect, bisector, select
from amdbot.monitor.notices import post_results
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Task


def answer(session: Session, task: Answer) -> list[Task]:
    """Takes the first step. `breaks.look_after` takes the others, and edits the reply."""
    ask, words = task.ask, task.ask.command.argument.strip("\"'“”` ")
    report = session.triage(ask.pr).report  # It also records the base branch's runs.
    own = {failure.fingerprint for job in report.jobs for failure in job.failures}
    with bisector(session.github.providers, session.settings, session.profile) as searches:
        breaks = searches.breaks()
        named = select(breaks, words) if words else [found for found in breaks if found.fingerprint in own]
        if len(named) != 1:
            session.reply(ask, "which_break", named=named, breaks=breaks)
            return []
        try:
            search = searches.begin(named[0])
        except CannotBisect as error:
            session.reply(ask, "cannot_bisect", why=str(error))
            return []
        askers = dict.fromkeys([*search.askers, Asker(pr=ask.pr, key=ask.key)])
        search = search.model_copy(update={"askers": list(askers)})
        save_bisection(searches.history.db, search)
        searches.advance(named[0], search)
        post_results(session.forge, searches.history)
    return []
