import logging
import os
import subprocess
import sys
import time

import pytest

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.providers import BudgetSpent, LogCache, RateLimited, Refused, Temporary
from amdbot.providers.github import connect
from amdbot.providers.github.forge.comments import list_comments
from amdbot.providers.threads import concurrently
from tests.fake_github import FakeGitHub


@pytest.mark.parametrize("how", [500, 502, 503, "drop", "cut"])
def test_reads_are_retried(fake_github, github, pull, how):
    fake_github.fail("/pulls/7", how, times=4)
    assert github.get_pull(7).head_sha == pull.head_sha


def test_a_lasting_failure_is_temporary_and_a_refusal_is_not_retried(fake_github, github, pull):
    fake_github.fail("/pulls/7", 502, times=5)
    with pytest.raises(Temporary, match="502"):
        github.get_pull(7)
    refusal = fake_github.fail("/pulls/7", 422, times=None)
    with pytest.raises(Refused, match="422"):
        github.get_pull(7)
    assert refusal.hits == 1


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"GITHUB_TOKEN": "", "PATH": ""}, "No GitHub token"),
        ({"GITHUB_TOKEN": "made up"}, "odd character"),
        ({"GITHUB_TOKEN": "made-up"}, "rejected the credentials"),
        ({"GITHUB_API_URL": "api.github.com"}, "GITHUB_API_URL must be like"),
        ({"GITHUB_API_URL": "http://[bad"}, "GITHUB_API_URL must be like"),
        ({"name": "example/missing"}, "No repository example/missing"),
    ],
)
def test_no_access_names_its_cause(connect_with, variables, cause):
    with pytest.raises(AmdbotError, match=cause) as raised, connect_with(**variables) as github:
        github.get_pull(7)
    assert "made" not in str(raised.value)


def test_a_server_that_is_down_or_is_not_github(fake_github, github, connect_with):
    fake_github.fail("", "html")
    with pytest.raises(Refused, match="did not answer with JSON"):
        github.get_pull(7)
    with FakeGitHub() as gone:
        pass
    with connect_with(GITHUB_API_URL=gone.url) as github, pytest.raises(Temporary, match="Cannot reach"):
        github.get_pull(7)


def test_a_missing_permission_is_named(fake_github, connect_with, pull):
    token = fake_github.actions_token(permissions={"pull_requests": "read"})
    with connect_with(GITHUB_TOKEN=token) as github, pytest.raises(Refused, match="pull_requests=write"):
        github.post_report(7, "text")


def test_the_token_comes_from_gh_for_this_host(fake_github, connect_with, pull, tmp_path):
    host = fake_github.url.removeprefix("http://")
    script = f'#!/bin/sh\n[ "$*" = "auth token --hostname {host}" ] && echo {fake_github.token}\n'
    (tmp_path / "gh").write_text(script)
    (tmp_path / "gh").chmod(0o755)
    with connect_with(GITHUB_TOKEN="", PATH=str(tmp_path)) as github:
        assert github.get_pull(7).number == 7


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setenv("AMDBOT_RATE_LIMIT_PATIENCE", "30")


@pytest.mark.parametrize(("limit", "wait"), [("secondary", 0.3), ("primary", 0.1)])
def test_a_short_rate_limit_is_waited_out(fake_github, github, pull, limit, wait):
    fake_github.fail("POST", limit, wait=wait)
    earliest = time.time() + wait
    github.post_report(7, "text")
    assert time.time() >= earliest
    assert len(pull.comments) == 1


@pytest.mark.parametrize(
    ("limit", "wait", "expected"),
    [("primary", 1800, 1800), ("secondary", 90, 90), ("secondary", None, 60), (429, None, 60)],
)
@pytest.mark.usefixtures("impatient")
def test_a_long_rate_limit_stops_every_connection(
    fake_github, github, connect_with, pull, limit, wait, expected
):
    fake_github.fail("", limit, wait=wait)
    with pytest.raises(RateLimited, match=r"rate limit.*Try again in") as raised:
        github.get_pull(7)
    assert raised.value.retry_after == pytest.approx(expected, abs=10)
    with connect_with() as other, pytest.raises(RateLimited):
        other.get_pull(7)
    assert fake_github.count() == 1


def test_the_reserve_is_left_even_by_concurrent_reads(fake_github, github, pull):
    fake_github.quota.limit, fake_github.quota.used, fake_github.latency = 100, 70, 0.02
    github.get_pull(7)
    with pytest.raises(RateLimited, match="AMDBOT_QUOTA_RESERVE"):
        concurrently(lambda n: github.get("pulls/7", n=n), range(40))
    assert 71 < fake_github.quota.used <= 80


def test_writes_are_paced(connect_with, fake_github, pull):
    comment = pull.comment("hello")
    with connect_with(AMDBOT_WRITES_PER_MINUTE="2", AMDBOT_RATE_LIMIT_PATIENCE="0") as github:
        github.react(comment.id)
        github.react(comment.id)
        with pytest.raises(RateLimited):
            github.react(comment.id)
        assert github.get_pull(7).number == 7
    assert fake_github.count("POST") == 2


def test_a_budget(fake_github, repo, pull):
    with connect(Settings.load(), repo.name, budget=3) as github, pytest.raises(BudgetSpent):
        concurrently(lambda _: github.get_pull(7), range(10))
    assert fake_github.count() == github.requests_made == 3


def test_what_has_not_changed_costs_no_quota(fake_github, github, connect_with, pull):
    before = github.get_pull(7)
    with connect_with() as later:
        assert later.get_pull(7) == before
        assert fake_github.quota.used == 1
        pull.title = "Renamed"
        assert later.get_pull(7).title == "Renamed"


@pytest.mark.parametrize("full", [100, 200])
def test_a_page_that_begins_after_an_unchanged_one_is_found(github, pull, full):
    for number in range(full):
        pull.comment(str(number))
    assert len(list_comments(github, 7)) == full
    pull.comment("new")
    assert [comment.body for comment in list_comments(github, 7)] == [*map(str, range(full)), "new"]


def test_a_renamed_repository(github, repo, pull):
    repo.name = "example/renamed"
    assert github.get_pull(7).number == 7
    assert github.post_reply(7, "key", "text") == pull.comments[0].url


def test_the_token_goes_to_no_other_origin(fake_github, github, repo, pull):
    for _ in range(101):
        pull.comment("text")
    fake_github.link_url = fake_github.storage_url
    assert len(list_comments(github, 7)) == 101
    with pytest.raises(Refused, match="another host"):
        github.comments_since(pull.created_at)
    repo.name = "example/renamed"
    with pytest.raises(Refused, match="another host"):
        github.get_pull(7)
    assert fake_github.count(storage=True) == 0


def test_no_secret_is_logged(fake_github, connect_with, as_app, repo, pull, snapshot_of, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    fake_github.install(repo)
    pull.run().job("test", "failure", log="text")
    with connect_with(**as_app) as github:
        github.post_report(7, "text")
        logging.getLogger("github").setLevel(logging.DEBUG)
        github.post_report(7, "edited")
        logging.getLogger("github").setLevel(logging.INFO)
        LogCache(tmp_path, iter).fetch(github, snapshot_of(pull).runs[0].jobs)
    assert "issues/comments" in caplog.text
    assert not [secret for secret in (*fake_github.accounts.tokens, "sig=", "eyJ") if secret in caplog.text]


def test_reading_does_not_load_pygithub(pull):
    script = (
        "import sys; from amdbot.providers.github import *; from amdbot.config import Settings;"
        "from amdbot.pipeline.collect import collect;"
        "collect(connect(Settings.load(), 'example/project').providers, parse_target('example/project#7'));"
        "sys.exit('github' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], env=os.environ).returncode == 0
