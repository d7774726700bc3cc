"""What is broken on main, as Markdown for one issue per workflow."""

from typing import NamedTuple

from amdbot.history import Health, History, health_of
from amdbot.history.queries.values import Break
from amdbot.providers import Forge
from amdbot.render import MAX_CHARACTERS, escape
from amdbot.render.templates import template
from amdbot.render.text import one_line

MOST_ROWS = 50


class Tracker(NamedTuple):
    workflow: str
    title: str
    body: str


def trackers(history: History) -> list[Tracker]:
    """For each workflow that is broken, or that has an issue which should now say that it is not."""
    with health_of(history) as health:
        broken = {each.workflow for found in health.breaks if not found.doubt for each in found.affected}
        workflows = broken | {item.workflow for item in health.unexplained} | history.tracker_urls().keys()
        return [_tracker(health, workflow) for workflow in sorted(workflows)]


def post_trackers(forge: Forge, history: History) -> list[str]:
    """Returns the issues' addresses, which are stored so that PR reports can link to them."""
    return [post_tracker(forge, history, tracker) for tracker in trackers(history)]


def post_tracker(forge: Forge, history: History, tracker: Tracker) -> str:
    key, *former = history.tracker_keys(tracker.workflow)
    url = forge.post_tracker(key, tracker.title, tracker.body, former)
    history.save_tracker_url(tracker.workflow, url)
    return url


def _tracker(health: Health, workflow: str) -> Tracker:
    branch = health.history.about().default_branch
    breaks = [part for found in health.breaks if (part := _within(found, workflow))]
    unexplained = [item for item in health.unexplained if item.workflow == workflow]
    values = {"workflow": workflow, "branch": branch, "newest": health.newest_run}
    page = template("tracker.md.j2")
    bodies = (
        page.render(values, breaks=breaks, unexplained=unexplained, most=most)
        for most in range(MOST_ROWS, -1, -1)
    )
    title = one_line(f"Broken on {branch}: {escape.code(workflow, 150)}", 250)
    return Tracker(workflow, title, next(body for body in bodies if len(body) <= MAX_CHARACTERS))


def _within(found: Break, workflow: str) -> Break | None:
    affected = [each for each in found.affected if each.workflow == workflow]
    return found.model_copy(update={"affected": affected}) if affected else None
