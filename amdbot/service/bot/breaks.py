"""Looks after the default branch's breaks: takes the next step of each search, and posts what is new."""

from contextlib import suppress

from amdbot.history import History
from amdbot.history.bisections import all_bisections
from amdbot.monitor.bisection import CannotBisect, bisector
from amdbot.monitor.held import read_held_pulls
from amdbot.monitor.notices import post_results, refresh_trackers
from amdbot.service.bot.session import Session

MOST_AUTOMATIC = 3
"""Searches at a time. One bad image breaks many tests, and all of them would wait for the day's budget."""


def look_after(session: Session) -> None:
    """Safe to repeat. It costs no request while nothing is searched for, held up or changed."""
    wanted = session.profile.breaks
    with bisector(session.github.providers, session.settings, session.profile) as searches:
        history = searches.history
        try:
            breaks = searches.breaks() if wanted.bisect or _is_searching(history) else []
            searches.stop_orphans(breaks)
            read_held_pulls(session.github.providers, history)
            going = [searches.advance(found, found.bisection) for found in breaks if found.bisection]
            for found in breaks if wanted.bisect else []:
                has_room = sum(search.state == "running" for search in going) < MOST_AUTOMATIC
                if has_room and not (found.bisection or found.doubt):
                    with suppress(CannotBisect):
                        going.append(searches.advance(found, searches.begin(found)))
        finally:  # One search's outage must not hold back another's result.
            post_results(session.forge, history)
            refresh_trackers(session.forge, history, create=wanted.open_trackers)


def is_watched(history: History) -> bool:
    """There is a search or a tracker issue, which an outage may have left behind."""
    return bool(all_bisections(history.db) or history.tracker_urls())


def _is_searching(history: History) -> bool:
    return any(search.state == "running" for search in all_bisections(history.db))
