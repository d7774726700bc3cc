"""Keeps a PR's report, and its check run, up to date."""

import logging
import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from amdbot.model import Annotation, Id
from amdbot.pipeline import posting
from amdbot.pipeline.record import open_history
from amdbot.pipeline.result import Triage, with_opinions, with_smoke
from amdbot.providers import Refused, Temporary
from amdbot.providers.errors import is_denied
from amdbot.render import wording
from amdbot.service import metrics
from amdbot.service.bot import merge_gate, smoke_results
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Refresh, RepoRef, Task

MOST_ANNOTATIONS = 50
TRIES_TO_FIND_A_REPORT = 3
"""Before a report that is not listed is taken to be deleted."""

log = logging.getLogger(__name__)


def refresh_soon(
    session: Session, ref: RepoRef, pr: int, *, create: bool = False, ended: dict[Id, int] | None = None
) -> Refresh:
    """All that are made within one window of time are the same task, which runs when the window ends."""
    window = session.settings.refresh_seconds
    end = math.ceil(time.time() / window) * window if session.lasting else time.time()
    as_of = datetime.fromtimestamp(end, UTC)
    return Refresh(place=ref, pr=pr, as_of=as_of, due=end, create=create, ended=ended or {})


def judges_every_pr(session: Session) -> bool:
    """And not only those that have a comment."""
    return session.profile.bot.check_run or merge_gate.is_on(session)


def update(session: Session, ref: RepoRef, pr: int) -> list[Task]:
    """Posts the report and the gate now. Returns the refresh that is due if the look failed."""
    triage = current(session, pr)
    with merge_gate.shutting_on_error(session, pr):
        held = posting.post(triage, session.settings, session.forge).held
    return [] if complete(session, triage, commented=True, held=held) else [refresh_soon(session, ref, pr)]


def refresh(session: Session, task: Refresh) -> list[Task]:
    with merge_gate.shutting_on_error(session, task.pr):
        return _refresh(session, task)


def _refresh(session: Session, task: Refresh) -> list[Task]:
    exists = session.forge.find_report(task.pr) is not None
    is_sought = not (exists or task.create) and task.failures < TRIES_TO_FIND_A_REPORT
    if is_sought and may_be_unlisted(session, task.pr):
        raise Temporary("The PR may have a report that is not listed")
    done = session.ledger.read_time(f"reported:{task.pr}")
    if done and done >= task.as_of and (exists or not task.create):
        return []
    commented = exists or task.create
    if commented or judges_every_pr(session):
        triage = current(session, task.pr, task.ended)
        held = commented and posting.post(triage, session.settings, session.forge).held
        if not complete(session, triage, commented=commented, held=held):
            raise Temporary(f"The look at CI failed. {' '.join(triage.flaws[:1])}")
    return []


def may_be_unlisted(session: Session, pr: int) -> bool:
    """For a report that the list of comments lacks."""
    return was_posted(session, pr) or session.github.has_unlisted_comments(pr)


def was_posted(session: Session, pr: int) -> bool:
    with open_history(session.settings, session.forge.repo) as history:
        return history.posted_report(pr) is not None


def current(session: Session, pr: int, ended: dict[Id, int] | None = None) -> Triage:
    with merge_gate.shutting_on_error(session, pr):
        triage = session.triage(pr, ended)
        if comment := session.forge.find_report(pr):
            triage = posting.with_posted_disputes(triage, comment)
        return with_smoke(triage, smoke_results.of_commit(session, pr, triage.report.sha or ""))


def complete(session: Session, triage: Triage, *, commented: bool, held: bool) -> bool:
    """Adds the slower parts after the comment: the check run, the merge gate, and Claude's opinions.

    False if the look failed and is to be repeated.
    """
    if session.profile.bot.check_run:
        held |= _post_check_run(session, triage)
    is_gate_posted = merge_gate.post(session, triage, held=held)
    if held or triage.report.failed_reads or not is_gate_posted:
        return False
    if commented:
        for advised in _with_opinions(session, triage):
            posting.post(advised, session.settings, session.forge)
    session.ledger.write_time(f"reported:{triage.report.pr}", triage.evidence.snapshot.taken_at)
    return True


def versions(session: Session, triage: Triage) -> Iterator[Triage]:
    """The triage at once, and then with opinions if there are any."""
    yield triage
    yield from _with_opinions(session, triage)


def _with_opinions(session: Session, triage: Triage) -> Iterator[Triage]:
    if not session.settings.llm:
        return
    advised = with_opinions(triage, session.settings)
    if advice := advised.evidence.advice:
        metrics.count_tokens(advice.usage)
        if advice.opinions or advice.notes:
            yield advised


def _post_check_run(session: Session, triage: Triage) -> bool:
    """True if the one that stands was kept, because this look failed."""
    report, kept = triage.report, None

    def keep(summary: str) -> str | None:
        nonlocal kept
        return (kept := posting.held_text(triage, summary))

    blamed = [
        Annotation(
            level="warning",
            path=reason.place.path,
            line=reason.place.line,
            message=f"{reason.text}\n{row.failure.headline.text[:300]}",
        )
        for group in report.groups
        for row in group.rows
        if row.failure and row.related == "likely"
        for reason in row.failure.reasons
        if reason.points == "at_pr" and reason.place and reason.place.line
    ]
    # Of the reasons that point at one line, the first is the most telling.
    blamed = list({(each.path, each.line): each for each in reversed(blamed)}.values())[::-1]
    try:
        title, summary = wording.verdict(report), posting.stamped(triage)
        session.forge.post_check_run(report.sha or "", title, summary, blamed[:MOST_ANNOTATIONS], keep)
    except Refused as error:
        if not is_denied(error):
            raise Temporary(str(error)) from None
        log.warning("No check run, which needs an App or an Action with Checks write: %s", error)
    return kept is not None
