"""Posts a report, unless it comes from a failed look at CI and is greener than the one that stands."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.model import RED_STATES
from amdbot.pipeline.record import open_history
from amdbot.pipeline.result import Triage
from amdbot.pipeline.stamps import Stamp, is_greener, read_stamp, stamp_of
from amdbot.providers import Comment, Forge
from amdbot.render import markdown
from amdbot.render.templates import template

CLOCK_SKEW = timedelta(minutes=1)
MOST_STAMPED = 63_700
"""Characters. It leaves room for the warning of a failed look."""
_WARNING = re.compile(r"\A> ⚠️ .*\n\n")


class Posted(NamedTuple):
    url: str
    held: bool = False
    """The earlier report stays, under a line that says that this look failed."""


def post(triage: Triage, settings: Settings, forge: Forge) -> Posted:
    """Into the PR's one comment. An earlier look never replaces a later one, and older CI is not posted."""
    report, pr = triage.report, pull_to_post_on(triage)
    if triage.evidence.snapshot.is_superseded:
        return Posted(report.url or "")
    if comment := forge.find_report(pr):
        standing, triage = text_of(comment), with_posted_disputes(triage, comment)
        if report.generated_at < read_stamp(standing)[0].time < datetime.now(UTC) + CLOCK_SKEW:
            return Posted(comment.url)
        if kept := held_text(triage, standing):
            return Posted(forge.post_report(pr, kept), held=True)
    url = forge.post_report(pr, stamped(triage))
    with open_history(settings, forge.repo) as history:
        history.save_report(triage.report)
        history.save_posted_report(triage.report)
        history.overrides.save(triage.evidence.history.disputes)
    return Posted(url)


def pull_to_post_on(triage: Triage) -> int:
    if (pull := triage.evidence.snapshot.pr) is None:
        raise AmdbotError("This CI belongs to no PR, so there is nowhere to post. Name one with --pr")
    return pull.number


def with_posted_disputes(triage: Triage, comment: Comment) -> Triage:
    """Adds those that the PR's comment has, and this machine's history lacks or has out of date."""
    facts = triage.evidence.history
    both = [*read_stamp(text_of(comment))[0].disputes, *facts.disputes]
    latest = {each.key: each for each in sorted(both, key=lambda each: each.changed_at)}
    disputes = sorted(latest.values(), key=lambda each: each.at, reverse=True)
    if all(each in facts.disputes for each in disputes):
        return triage
    history = facts.model_copy(update={"disputes": disputes})
    return replace(triage, evidence=triage.evidence.model_copy(update={"history": history}))


def text_of(comment: Comment) -> str:
    """Without the forge's marker, which is the first line."""
    return comment.body.replace("\r\n", "\n").partition("\n")[2]


def stamped(triage: Triage) -> str:
    stamp, text = stamp_of(triage), markdown(triage.report)
    while stamp.disputes and len(stamp.lines + text) > MOST_STAMPED:
        stamp = stamp.model_copy(update={"disputes": stamp.disputes[:-1]})
    return stamp.lines + text


def held_text(triage: Triage, standing: str) -> str | None:
    """The text that stands, with a warning, if this look must not replace it."""
    old, text = read_stamp(standing)
    flaws = triage.flaws + _out_of_date(triage, old)
    if not (flaws and is_greener(stamp_of(triage).blame, old.blame)):
        return None
    warning = template("comment/failed_look.md.j2").render(report=triage.report, why=flaws[0]).strip()
    return f"{old.lines}{warning}\n\n{_WARNING.sub('', text)}"


def _out_of_date(triage: Triage, old: Stamp) -> list[str]:
    """Prose: the signs that this look saw an earlier state of CI than the report that stands."""
    new, snapshot = stamp_of(triage), triage.evidence.snapshot
    if not (snapshot.pr and snapshot.pr.open and not snapshot.is_superseded):
        return []
    if new.sha != old.sha:
        is_older = new.newest_run and old.newest_run and new.newest_run < old.newest_run
        return ["An older commit was given as the head."] if is_older else []
    same = [run for run in snapshot.runs if old.red_runs.get(run.id) == run.attempt]
    if any(all(job.state not in RED_STATES for job in run.jobs) for run in same):
        return ["A run that had failed was given with no failed job."]
    if old.newest_base_run and len(same) == len(old.red_runs):
        is_older = new.newest_base_run is None or new.newest_base_run < old.newest_base_run
        return ["The list of the base branch's runs was out of date."] if is_older else []
    return []
