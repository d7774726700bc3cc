"""Posts what is known of the branch's breaks: to a culprit's PR, to whoever asked, and in tracker issues."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from amdbot.history import History
from amdbot.history.bisections import all_bisections
from amdbot.monitor.tracker import post_tracker, trackers
from amdbot.providers import Forge, Refused
from amdbot.render.templates import template

log = logging.getLogger(__name__)


def post_results(forge: Forge, history: History) -> None:
    """A culprit's PR gets one comment, however many breaks it caused."""
    by_pr = defaultdict(list)
    for search in all_bisections(history.db):
        if search.pr:
            by_pr[search.pr].append(search)
        for asker in search.askers:
            body = template("bot/bisection.md.j2").render(search=search)
            _post_if_new(history, asker.key, body, partial(forge.post_reply, asker.pr, asker.key, body))
    for pr, searches in by_pr.items():
        ordered = sorted(searches, key=lambda search: search.cause)
        body = template("bot/culprit.md.j2").render(searches=ordered, branch=history.about().default_branch)
        _post_if_new(history, f"culprit {pr}", body, partial(forge.post_reply, pr, "culprit", body))


def refresh_trackers(forge: Forge, history: History, *, create: bool) -> None:
    """Edits each issue whose content has changed. The time in its last line alone is no change."""
    known = history.tracker_urls()
    for tracker in trackers(history) if known or create else []:
        if create or tracker.workflow in known:
            content = tracker.title + tracker.body.rpartition("<sub>")[0]
            post = partial(post_tracker, forge, history, tracker)
            _post_if_new(history, f"tracker {tracker.workflow}", content, post)


def _post_if_new(history: History, name: str, text: str, post: Callable[[], object]) -> None:
    """So a comment that someone deleted stays deleted, and a locked PR is not tried again and again."""
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    if history.cursor(f"posted {name}") == digest:
        return
    try:
        post()
    except Refused as error:
        if not error.status:
            raise
        log.warning("Could not post the %s: %s", name, error)
    history.save_cursor(f"posted {name}", digest)
