"""A repository with a merge gate."""

from amdbot.model import GATE_CHECK
from amdbot.service.bot.dispatch import connected
from amdbot.service.bot.gate_sweep import sweep
from amdbot.service.bot.session import Session
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import RepoRef
from tests.cli.project import actions_log
from tests.service.scenes import OLD_BREAK, repository

PROFILE = '[merge_gate]\nworkflows = ["CI"]\n'
DOCS = {"README.md": "@@ -1 +1 @@\n-a\n+b"}
PASS = actions_log("1 passed in 0.01s\n", failed=False)


def gated(fake, profile=PROFILE, **fields):
    return repository(fake, profile=profile, **fields)


def cleared_pull(repo):
    """Its one failure is main's too, and cannot hide its change."""
    pull = repo.pull(None, DOCS, fork=True)
    run = pull.run("CI")
    run.job("clock", "failure", log=OLD_BREAK)
    return pull, run


def judge(bot, run):
    bot.run_ends(run)
    bot.time_passes()
    return state_of(run)


def state_of(it):
    """Of a run's commit, or of a PR's head."""
    return it.repo.statuses.get((getattr(it, "head_sha", None) or it.sha, GATE_CHECK))


def said(repo):
    return repo.posted_statuses[-1]["description"]


def swept(repo):
    """The refreshes that the periodic sweep asks for."""
    settings, ref = BotSettings.load(), RepoRef(repo=repo.name)
    with connected(settings, ref) as github:
        return sweep(Session(settings, github, lasting=True), ref)
