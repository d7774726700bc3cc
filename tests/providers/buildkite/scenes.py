"""Builds whose failures have known verdicts."""

from tests.cli.project import GREEN, RED
from tests.fake_buildkite import agent_log
from tests.fake_github import payloads
from tests.fake_github.routes_actions import _check_run
from tests.fake_github.webhooks import Delivery

PASSES, GUILTY = agent_log(GREEN, 0), agent_log(RED)
OLD_BREAK = GUILTY.replace("cache", "clock").replace("evict", "tick").replace("IndexError", "KeyError")


def base_build(pipeline, **fields):
    build = pipeline.build(**fields)
    build.job("Unit", log=PASSES)
    build.job("Clock", "failed", OLD_BREAK)
    return build


def red_build(pipeline, pull):
    """`Unit` is the PR's fault, and `Clock` fails on the base too."""
    build = pipeline.build(pull)
    build.job("Unit", "failed", GUILTY)
    build.job("Clock", "failed", OLD_BREAK)
    return build


def verdicts(report):
    return {job.name: job.related for job in report.jobs if job.state in ("failed", "cancelled")}


def status_event(repo, status):
    return Delivery("status", status | {"repository": payloads.repository(repo)})


def check_run_event(repo, check):
    about = {"action": "completed", "repository": payloads.repository(repo)}
    return Delivery("check_run", about | {"check_run": _check_run(repo, check)})
