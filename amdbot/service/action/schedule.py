"""The Action's hourly run: it refreshes the reports that an event failed to, and fills history."""

import logging
from datetime import UTC, datetime

from amdbot.monitor.sync import sync
from amdbot.pipeline.posting import text_of
from amdbot.pipeline.stamps import read_stamp
from amdbot.providers.github import GitHub, connect
from amdbot.render.wording import EXPERIMENTS_GOING
from amdbot.service.bot.gate_sweep import runs_since
from amdbot.service.bot.session import Session
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import Refresh, RepoRef

NEWEST_PULLS = 100
MOST_REFRESHES = 10
SYNC_REQUESTS = 200
"""A workflow's token has 1,000 an hour, for all of the repository's workflows."""
SYNC_DAYS = 7

log = logging.getLogger(__name__)


def stale_reports(github: GitHub, ref: RepoRef) -> list[Refresh]:
    """GitHub may send no `workflow_run` when a rerun ends, which would leave its report red."""
    pulls = github.get("pulls", state="open", sort="updated", direction="desc", per_page=NEWEST_PULLS)
    stale: list[Refresh] = []
    for pull in pulls:
        if len(stale) < MOST_REFRESHES and _is_stale(github, pull["number"], pull["head"]["sha"]):
            stale.append(Refresh(place=ref, pr=pull["number"], as_of=datetime.now(UTC)))
    return stale


def fill_history(settings: BotSettings, ref: RepoRef) -> None:
    with connect(settings, ref.repo, budget=SYNC_REQUESTS) as github:
        profile = Session(settings, github, lasting=False).profile
        done = sync(github.providers, settings, profile, budget=SYNC_REQUESTS, days=SYNC_DAYS)
    log.info("Recorded runs", extra={"runs": done.runs, "stopped": done.stopped})


def _is_stale(github: GitHub, pr: int, sha: str) -> bool:
    if (report := github.find_report(pr)) is None:
        return False
    # A control is a run of the base branch, whose end names no PR.
    return f"#### {EXPERIMENTS_GOING}" in report.body or any(
        run.status == "completed" for run in runs_since(github, sha, read_stamp(text_of(report))[0].time)
    )
