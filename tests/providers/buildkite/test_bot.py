"""The bot, and the history of a repository whose CI is on Buildkite."""

import pytest

from amdbot import api
from amdbot.config import Profile, Settings
from amdbot.history import health_of
from amdbot.monitor.sync import sync
from amdbot.pipeline.record import open_history
from amdbot.providers.github import connect
from amdbot.service.bot.events import repo_ref, tasks_of_event
from amdbot.service.http.web import write_site
from amdbot.service.queue.check_polling import poll_checks
from amdbot.service.settings import BotSettings
from tests.cli.project import HANG
from tests.fake_buildkite import agent_log
from tests.providers.buildkite.scenes import (
    GUILTY,
    OLD_BREAK,
    PASSES,
    base_build,
    check_run_event,
    red_build,
    status_event,
)
from tests.service.scenes import PATCH, WRITER, replies, reports

DISPATCH = """
[[experiments.dispatch]]
workflow = "buildkite:example/controls"
jobs = ["buildkite/ci / *"]
inputs = { ONLY_STEP = "{job}" }
"""


def settle_down(bot):
    for _ in range(3):
        bot.time_passes()


def synced(repo, budget=500):
    with connect(settings := Settings.load(), repo.name, budget=budget) as github:
        return sync(github.providers, settings, Profile(), budget=budget, days=7)


def breaks(repo):
    with open_history(Settings.load(), repo.name) as history, health_of(history) as health:
        return health.breaks


def test_from_a_comment_to_the_table_a_rerun_and_the_table_again(bot, pipeline, pull, repo):
    base_build(pipeline)
    build = red_build(pipeline, pull)
    unit, clock = build.jobs
    bot.ask(pull, "@amd-bot ci-status")
    (report,) = reports(pull)
    rows = {
        job: next(line for line in report.body.splitlines() if line[:1] == "|" and job.id in line)
        for job in build.jobs
    }
    assert "🔴" in rows[unit] and "🟢" in rows[clock]

    asked = bot.ask(pull, "@amd-bot rerun", WRITER)
    assert (unit.retried_in, clock.retried_in.state) == (None, "scheduled") and "Clock" in replies(asked)[0]
    clock.retried_in.finish("passed", PASSES)
    bot.deliver(status_event(repo, build.status))
    settle_down(bot)
    assert reports(pull) == [report] and "1 of 2 jobs passed" in report.body


def test_a_failure_shows_while_its_build_goes_on(bot, pipeline, pull, repo):
    build = pipeline.build(pull)
    unit, _ = build.job("Unit", "running"), build.job("Slow", "running")
    bot.ask(pull, "@amd-bot ci-status")
    unit.finish("failed", GUILTY)
    bot.deliver(status_event(repo, repo.posted_statuses[-2]))
    settle_down(bot)
    assert "🔴" in reports(pull)[0].body


def test_a_retry_shuts_the_merge_gate_until_it_ends(bot, pipeline, pull, repo):
    def gate():
        bot.deliver(status_event(repo, build.status))
        settle_down(bot)
        return repo.statuses[pull.head_sha, "amdbot/gate"]

    repo.contents[".github/amdbot.toml"] = '[merge_gate]\nworkflows = ["buildkite/ci"]'
    unit = (build := pipeline.build(pull)).job("Unit", log=PASSES)
    assert gate() == "success"
    retry = unit.retry()
    assert gate() == "pending"
    retry.finish("failed", GUILTY)
    assert gate() == "failure"


def test_a_check_run_wakes_the_bot_and_echoes_do_not(bot, pull, repo):
    pull.run("CI").job("lint", log="ok")
    bot.ask(pull, "@amd-bot ci-status")
    bot.deliver(check_run_event(repo, repo.check_run(pull.head_sha, "scan", "failure")))
    settle_down(bot)
    assert "⚪" in reports(pull)[0].body and "scan" in reports(pull)[0].body
    quiet = [
        check_run_event(repo, repo.check_run(pull.head_sha, "amdbot", "neutral")),
        status_event(repo, repo.status(pull.head_sha, "amdbot/gate", "failure")),
    ]
    assert [tasks_of_event(each.event, each.payload, None) for each in quiet] == [[], []]


def test_polling_notices_the_end_of_a_build_and_costs_nothing_meanwhile(
    bot, fake_github, pipeline, pull, repo
):
    def poll():
        poll_checks(BotSettings.load(), repo_ref(repo.name), bot.work)

    unit = pipeline.build(pull).job("Unit", "running")
    bot.ask(pull, "@amd-bot ci-status")
    poll()
    used = fake_github.quota.used
    poll()
    assert fake_github.quota.used == used
    unit.finish("failed", GUILTY)
    poll()
    poll()
    settle_down(bot)
    assert "🔴" in reports(pull)[0].body and [task.kind for task in bot.done].count("checks_changed") == 1


def test_statuses_of_the_default_branch_fill_the_history_and_its_pages(bot, pipeline, repo, tmp_path):
    for state, log in (("passed", PASSES), ("failed", GUILTY), ("failed", GUILTY)):
        repo.commit("A change", PATCH)
        (build := pipeline.build()).job("Unit", state, log)
        bot.deliver(status_event(repo, build.status))
        settle_down(bot)
    (found,) = breaks(repo)
    assert found.first.sha == pipeline.builds[1].commit
    with open_history(Settings.load(), repo.name) as history:
        site = write_site(history, tmp_path / "site").parent
    pages = "".join(page.read_text() for page in site.rglob("*.html"))
    assert "buildkite/ci" in pages and build.jobs[0].id in pages


def test_settle_retries_the_job(bot, pipeline, pull):
    pipeline.build().job("GPU", log=PASSES)
    build = pipeline.build(pull)
    build.job("Other", "failed", GUILTY).retry().finish("passed", PASSES)
    gpu = build.job("GPU", "failed", agent_log(HANG))
    asked = bot.ask(pull, "@amd-bot settle", WRITER)
    gpu.retried_in.finish("passed", PASSES)
    settle_down(bot)
    assert len(build.jobs) == 4 and not bot.journals
    assert "GPU" in replies(asked)[0] and "2 of 2 jobs passed" in reports(pull)[0].body


def test_settle_starts_a_control_at_the_base_commit(bot, fake_buildkite, pipeline, pull, repo):
    repo.contents[".github/amdbot.toml"] = DISPATCH
    controls = fake_buildkite.pipeline(repo, "controls")
    pipeline.build(pull).job("Clock", "failed", OLD_BREAK).retry().finish("failed", OLD_BREAK)
    bot.ask(pull, "@amd-bot settle", WRITER)
    (control,) = controls.builds
    assert (control.commit, control.env) == (pull.base_sha, {"ONLY_STEP": "Clock"})
    control.job("Upload the pipeline", log=PASSES)
    control.job("Clock", "failed", OLD_BREAK)
    settle_down(bot)
    assert [job.related for job in api.triage(pull.url).jobs] == ["unlikely"]
    assert len(controls.builds) == 1 and "🟢" in reports(pull)[0].body


@pytest.mark.parametrize("token", [True, False])
def test_sync_finds_the_break_and_its_end(fake_buildkite, pipeline, repo, monkeypatch, token):
    if not token:
        monkeypatch.delenv("BUILDKITE_API_TOKEN")
    for number in range(6):
        repo.commit(f"Change {number}", PATCH if number == 2 else {"README.md": "@@ -1 +1 @@\n-a\n+b"})
        job = pipeline.build().job("Unit", *(("passed", PASSES) if number < 2 else ("failed", GUILTY)))
        repo.status(repo.tip(), "scan", "success")
    assert synced(repo, budget=20).stopped
    done = synced(repo)
    assert (done.stopped, done.unfetched, done.errors) == (None, [], [])
    (found,) = breaks(repo)
    assert (found.first.sha, found.ranking.suspects[0].commit.title) == (
        pipeline.builds[2].commit,
        "Change 2",
    )

    logs = fake_buildkite.count("log.txt|download")
    assert synced(repo).runs == 0 and fake_buildkite.count("log.txt|download") == logs
    job.retry().finish("passed", PASSES)
    assert synced(repo).runs == 1 and not breaks(repo)


def test_with_a_token_sync_lists_the_builds_of_prs_too(pipeline, pull, repo):
    base_build(pipeline)
    red_build(pipeline, pull)
    assert synced(repo).runs == 2
