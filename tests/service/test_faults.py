"""What becomes of a command when GitHub, the profile or the bot itself fails."""

import time

import pytest

from amdbot.pipeline.record import open_history
from amdbot.providers import transport
from amdbot.service.bot import dispatch as work
from amdbot.service.settings import BotSettings
from tests.service.scenes import WRITER, red_pull, replies, reports, repository


@pytest.fixture
def pull(fake_github, monkeypatch):
    monkeypatch.setattr(transport, "ATTEMPTS", 1)  # Leaves every retry to the task.
    return red_pull(repository(fake_github))[0]


def test_a_502_after_the_comment_was_made_leaves_one_report(bot, fake_github, pull):
    fake_github.fail(r"POST .*/issues/\d+/comments", 502, after=True)
    bot.ask(pull, "@amd-bot ci-status")
    assert len(bot.later) == 1
    bot.time_passes()
    assert len(pull.comments) == 2 and len(reports(pull)) == 1 and bot.later == []


def test_a_failed_reaction_holds_nothing_up(bot, fake_github, pull):
    fake_github.fail("reactions", 403, times=None)
    bot.ask(pull, "@amd-bot ci-status")
    assert reports(pull)


def test_after_the_last_attempt_the_asker_is_told_why(bot, fake_github, pull, monkeypatch):
    monkeypatch.setenv("AMDBOT_ATTEMPTS", "3")
    fault = fake_github.fail(r"GET .*/pulls/\d+$", 503, times=None)
    asked = bot.ask(pull, "@amd-bot ci-status")
    bot.time_passes()
    assert replies(asked) == []
    fake_github.fail("POST .*/comments$", 502)
    bot.time_passes()
    bot.time_passes()
    assert fault.hits == 3 and "failed with 503" in replies(asked)[0] and bot.later == []


def test_a_broken_profile_is_told_by_key(bot, fake_github):
    pull, _ = red_pull(repository(fake_github, profile="[bot]\nreruns_per_comit = 1"))
    (reply,) = replies(bot.ask(pull, "@amd-bot ci-status"))
    assert ".github/amdbot.toml: bot.reruns_per_comit: no such key" in reply
    assert "Who may" in replies(bot.ask(pull, "@amd-bot help"))[0]


def test_a_bug_is_reported_without_its_text(bot, pull, monkeypatch):
    monkeypatch.setitem(work.HANDLERS, "answer", lambda *_: {}["/private/detail"])
    asked = bot.ask(pull, "@amd-bot ci-status")
    bot.time_passes()
    assert "KeyError" in replies(asked)[0] and "private" not in replies(asked)[0]


def test_a_damaged_history_is_told_without_the_servers_paths(bot, pull, tmp_path):
    bot.ask(pull, "@amd-bot ci-status")
    next(tmp_path.rglob("history.db")).write_bytes(b"not a database" * 100)
    (reply,) = replies(bot.ask(pull, "@amd-bot ci-status"))
    assert "damaged" in reply and str(tmp_path) not in reply


def test_the_reserve_is_left_untouched_and_the_command_waits(bot, fake_github, pull, monkeypatch):
    monkeypatch.setenv("AMDBOT_ATTEMPTS", "1")
    fake_github.quota.used = 3995
    asked = bot.ask(pull, "@amd-bot ci-status")
    bot.time_passes()
    assert fake_github.quota.used <= 4000 and not reports(pull) and not replies(asked)
    assert [task.due > time.time() + 3000 for task in bot.later] == [True]


def test_history_stops_before_commands_do(bot, fake_github, pull):
    fake_github.quota.used = 3500
    bot.run_ends(pull.repo.runs[0])
    assert [task.kind for task in bot.later] == ["run_ended"] and fake_github.count() == 1
    bot.ask(pull, "@amd-bot ci-status")
    assert reports(pull)


def test_history_that_never_gets_quota_is_dropped(bot, fake_github, pull, monkeypatch):
    monkeypatch.setenv("AMDBOT_ATTEMPTS", "2")
    fake_github.quota.used = 3500
    bot.run_ends(pull.repo.runs[0])
    bot.time_passes()
    assert len(bot.done) == 2 and bot.later == []


def test_a_report_with_gaps_is_filled_in_later_and_replaces_no_whole_one(bot, fake_github, pull):
    fake_github.fail(r"GET .*/runs/\d+/jobs", 503)
    bot.ask(pull, "@amd-bot ci-status")
    assert "IndexError" not in reports(pull)[0].body
    bot.time_passes()
    assert "IndexError" in reports(pull)[0].body
    bot.run_ends(pull.repo.runs[-1])
    fake_github.fail(r"GET .*/runs/\d+/jobs", 503)
    bot.time_passes()
    assert "IndexError" in reports(pull)[0].body and len(bot.later) == 1


def test_rerun_does_not_take_jobs_that_were_not_listed_for_green_ones(bot, fake_github, pull):
    pull, run = red_pull(pull.repo, "clock")
    fake_github.fail(r"GET .*/runs/\d+/jobs", 503)
    assert replies(bot.ask(pull, "@amd-bot rerun", WRITER)) == []
    bot.time_passes()
    assert run.reruns == [["clock"]]


def test_a_profile_that_cannot_be_understood_closes_the_pages(bot, fake_github):
    repo = repository(fake_github, profile="[bot]\npublic = true")
    pull, _ = red_pull(repo)
    for value, public in (("true", True), ("no", False)):
        repo.contents[".github/amdbot.toml"] = f"[bot]\npublic = {value}"
        bot.ask(pull, "@amd-bot ci-status")
        with open_history(BotSettings.load(), repo.name) as history:
            assert history.about().public is public
