"""The merge gate opens only for complete CI with every red row cleared, and fails closed."""

from datetime import UTC, datetime, timedelta

import pytest

from amdbot.model import GATE_CHECK
from amdbot.service.bot import gate_sweep
from amdbot.service.doctor import examine
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import ChecksChanged, Refresh, RepoRef
from tests.fake_github.accounts import EVERYTHING
from tests.service.gate import DOCS, PASS, PROFILE, cleared_pull, gated, judge, said, state_of, swept
from tests.service.scenes import LOGS, PATCH, WRITER, finish, red_pull, replies, reports
from tests.service.test_action_memory import Runner
from tests.service.test_polling import started


@pytest.fixture
def repo(fake_github):
    fake_github.validate = False  # The first two tests hold the gate's requests to GitHub's schemas.
    return gated(fake_github)


def green_pull(repo):
    pull = repo.pull(None, DOCS, fork=True)
    return pull, pull.run("CI").job("unit", log=PASS).run


def test_it_opens_for_cleared_failures_though_it_is_required_and_pending_itself(bot, repo):
    bot.fake.validate = True
    pull, run = cleared_pull(repo)
    repo.required_checks = repo.ruleset_checks = [GATE_CHECK]
    repo.statuses[pull.head_sha, GATE_CHECK] = "pending"
    assert judge(bot, run) == "success" and said(repo) == "CI is complete, with 1 unrelated failure"
    assert not pull.comments
    bot.ask(pull, "@amd-bot ci-status")
    bot.ask(pull, "@amd-bot ci-status")
    assert "The merge gate is open" in reports(pull)[0].body
    assert [each["target_url"] for each in repo.posted_statuses] == [pull.url, reports(pull)[0].url]


def test_it_waits_for_ci_that_never_started_and_fails_with_words_that_github_takes(bot, repo):
    bot.fake.validate = True
    pull = repo.pull(None, PATCH, fork=True)
    labels = pull.run("Labels", event="pull_request_target").job("label", log=PASS).run
    assert judge(bot, labels) == "pending" and said(repo) == "CI has run no job on this commit"
    assert judge(bot, pull.run("CI").job("no log 🚀" * 20, "failure").run) == "failure"
    assert said(repo).startswith("Too little is known to judge no log ?")


def test_another_services_check_counts_unless_the_profile_ignores_it(bot, repo):
    pull, run = green_pull(repo)
    repo.statuses[pull.head_sha, "codecov/patch"] = "failure"
    assert judge(bot, run) == "failure" and "codecov/patch" in said(repo)
    repo.contents[".github/amdbot.toml"] = PROFILE + 'ignore = ["codecov", "docs.yml"]'
    preview = pull.run("Docs").job("preview", "in_progress")
    assert judge(bot, run) == "success"
    preview.finish("failure")
    assert swept(repo) == [] and state_of(pull) == "success"
    repo.statuses[pull.head_sha, "ci/circleci: build"] = "pending"
    bot.work([ChecksChanged(place=RepoRef(repo=repo.name), sha=pull.head_sha)])
    assert state_of(pull) == "pending"


def test_only_the_default_branchs_profile_has_a_say(bot, fake_github, repo):
    pull = repo.pull(None, {".github/amdbot.toml": '@@ -2 +2 @@\n-workflows = ["CI"]\n+workflows = ["Own"]'})
    repo.contents[pull.head_sha, ".github/amdbot.toml"] = PROFILE.replace("CI", "Own")
    assert judge(bot, pull.run("Own").job("unit", log=PASS).run) == "pending"
    del repo.contents[".github/amdbot.toml"]
    pull, run = green_pull(repo)
    repo.contents[pull.head_sha, ".github/amdbot.toml"] = PROFILE
    bot.ask(pull, "@amd-bot ci-status")
    assert judge(bot, run) is None and "merge gate" not in reports(pull)[0].body


def test_a_new_head_gets_nothing_from_the_old_ones_run(bot, repo):
    pull, run = green_pull(repo)
    bot.run_ends(run)
    pull.push(PATCH)
    bot.time_passes()
    assert (state_of(run), state_of(pull)) == (None, "pending")


def test_a_rerun_shuts_it_and_a_stale_list_does_not_open_it(bot, fake_github, repo):
    pull, run = cleared_pull(repo)
    assert judge(bot, run) == "success"
    poller = started(bot.work)
    poller.poll_runs()
    fake_github.remember()
    (job,) = run.rerun()
    poller.poll_runs()
    assert state_of(pull) == "pending" and said(repo) == "CI is running"
    stale = fake_github.fail("actions/runs$|/jobs$|check-runs", "stale", times=None)
    bot.ask(pull, "@amd-bot ci-status")
    assert state_of(pull) == "pending"
    fake_github.faults.planned.remove(stale)
    job.finish("success", PASS)
    assert judge(bot, run) == "success"


def test_the_start_of_a_run_that_is_told_after_its_end_does_not_leave_it_shut(bot, fake_github, repo):
    pull = repo.pull(None, DOCS)
    run = pull.run("CI").job("unit", "in_progress").run
    start = fake_github.webhooks.run_event(run, "in_progress")
    bot.deliver(start)
    assert state_of(pull) == "pending"
    finish(run)
    assert judge(bot, run) == "success"
    bot.deliver(start)
    assert state_of(pull) == "pending"
    bot.time_passes()
    assert state_of(pull) == "success"


def test_an_outage_shuts_it_without_turning_it_red(bot, fake_github, repo):
    pull, run = cleared_pull(repo)
    assert judge(bot, run) == "success"
    for number, route in enumerate(["/logs$", r"GET .*/pulls/\d+$", "GET .*/comments"]):
        late = pull.run(f"Late {number}").job("calendar", "failure", log=LOGS["calendar"]).run
        outage = fake_github.fail(route, 502, times=None)
        assert judge(bot, late) == "pending", route
        fake_github.faults.planned.remove(outage)
        bot.time_passes()
        bot.time_passes()
        assert state_of(pull) == "success", route


def test_the_merge_queues_commit_has_a_gate_of_its_own(bot, repo):
    pull, run = cleared_pull(repo)
    assert judge(bot, run) == "success"
    assert judge(bot, pull.queued_run("Labels").job("label", log=PASS).run) == "pending"
    queued = pull.queued_run("CI").job("unit", "in_progress").run
    finish(queued)
    assert (judge(bot, queued), state_of(pull)) == ("success", "success")
    queued.rerun(queued.jobs)[0].finish("cancelled")
    pull.leave_queue()
    assert (judge(bot, queued), state_of(pull)) == ("failure", "success"), "It must be able to queue again"


def test_an_ejection_that_no_run_explains_does_not_shut_the_head_for_good(bot, repo):
    pull, run = green_pull(repo)
    pull.queue_events.append((repo.fake.tick(), "added_to_merge_queue", WRITER))
    pull.leave_queue()
    assert judge(bot, run) == "success"


def test_a_clearance_against_one_base_does_not_open_it_for_another(bot, repo):
    pull, run = cleared_pull(repo)
    repo.commit(branch="release")
    twin = repo.pull(None, head_sha=pull.head_sha, branch=pull.branch, base_branch="release", fork=True)
    assert judge(bot, run) == "failure" and "another base branch" in said(repo)
    twin.state, twin.closed_at = "closed", run.created_at
    assert judge(bot, run) == "success"


def test_a_stack_that_is_moved_to_main_is_not_cleared_by_its_own_lower_commits(bot, repo):
    lower = repo.pull(None, {"pkg/limits.json": "@@ -1 +1 @@\n-1\n+0"})
    upper = repo.pull(None, DOCS, base_branch=lower.branch, base_sha=lower.head_sha)
    repo.commits.branches[lower.branch] = lower.push({"NEWS.md": "@@ -0,0 +1 @@\n+Limits"})
    judge(bot, lower.run("CI").job("unit", "failure", log=LOGS["unit"]).run)
    merge = "##[group]Run actions/checkout@v5\n"
    merge += f"HEAD is now at 1234567 Merge {upper.head_sha} into {lower.head_sha}\n"
    run = upper.run("CI").job("unit", "failure", log=merge + LOGS["unit"]).run
    assert judge(bot, run) == "success"
    upper.base_branch, upper.base_sha = "main", repo.tip()
    assert judge(bot, run) == "failure" and "not cleared" in said(repo)


def test_a_second_pr_of_the_same_commit_does_not_undo_a_dispute(bot, repo):
    pull, _ = cleared_pull(repo)
    bot.ask(pull, "@amd-bot wrong clock")
    twin = repo.pull(None, head_sha=pull.head_sha, branch="twin")
    twin.run("CI").job("clock", "failure", log=LOGS["clock"])
    bot.ask(twin, "@amd-bot ci-status")
    assert state_of(pull) == "failure" and "dispute" in said(repo)


def test_it_is_shut_though_history_knows_only_an_older_head(bot, repo):
    pull, run = green_pull(repo)
    judge(bot, run)
    repo.statuses[pull.push(PATCH), GATE_CHECK] = "success"
    bot.fake.fail("GET .*/comments", 502, times=None)
    bot.work([Refresh(place=RepoRef(repo=repo.name), pr=pull.number, as_of=datetime.now(UTC))])
    assert state_of(pull) == "pending"


def test_a_token_that_may_not_post_it_is_named(bot, fake_github, repo, monkeypatch):
    token = fake_github.user_token("example-reader", permissions=EVERYTHING | {"statuses": None})
    monkeypatch.setenv("GITHUB_TOKEN", token)
    pull, _ = green_pull(repo)
    (reply,) = replies(bot.ask(pull, "@amd-bot ci-status"))
    assert "may not set commit statuses" in reply and reports(pull) and state_of(pull) is None
    judge(bot, pull.run("Late").job("late-job", "failure", log=LOGS["clock"]).run)
    assert "late-job" in reports(pull)[0].body
    to_mend = [each.text for each in examine(BotSettings.load(), [repo.name]) if each.level == "mend"]
    assert "Grant statuses:write, to post the merge gate" in to_mend


def test_the_sweep_finds_what_no_event_tells_of(bot, repo, monkeypatch):
    (retargeted, first), (rerun, second), (waiting, third) = (green_pull(repo) for _ in range(3))
    assert [judge(bot, first), judge(bot, second)] == ["success", "success"]
    repo.required_checks, repo.statuses[waiting.head_sha, "cla"] = ["cla"], "pending"
    assert judge(bot, third) == "pending" and swept(repo) == []

    repo.commit(branch="release")
    retargeted.base_branch = "release"
    second.rerun(second.jobs)[0].finish("failure", LOGS["unit"])
    unseen, _ = green_pull(repo)
    assert {task.pr for task in swept(repo)} == {retargeted.number, rerun.number, unseen.number}
    assert [state_of(retargeted), state_of(rerun)] == ["pending", "pending"]

    repo.statuses[waiting.head_sha, "cla"] = "success"
    monkeypatch.setattr(gate_sweep, "FIRST_WAIT", timedelta())
    bot.work(task for task in swept(repo) if task.pr == waiting.number)
    assert state_of(waiting) == "success"


def test_a_dispute_shuts_it_at_once_and_outlasts_a_push(bot, fake_github, repo):
    pull, run = cleared_pull(repo)
    assert judge(bot, run) == "success"
    outage = fake_github.fail("actions/runs", 502, times=None)
    (reply,) = replies(bot.ask(pull, "@amd-bot wrong clock"))
    assert "clearance is withdrawn" in reply and state_of(pull) != "success"
    fake_github.faults.planned.remove(outage)
    bot.time_passes()
    assert "disputes that" in reports(pull)[0].body and state_of(pull) == "failure"

    pull.push({"docs/more.md": "@@ -0,0 +1 @@\n+More"})
    assert judge(bot, pull.run("CI").job("clock", "failure", log=LOGS["clock"]).run) == "failure"
    assert judge(bot, cleared_pull(repo)[1]) == "success", "Another PR's clearance stands"
    assert "write access" in replies(bot.ask(pull, "@amd-bot forget clock"))[0]
    bot.ask(pull, "@amd-bot forget clock", WRITER)
    assert state_of(pull) == "success" and "disputes" not in reports(pull)[0].body.partition("\n\n")[2]


def test_a_dispute_never_clears(bot, repo, amdbot):
    pull, _ = red_pull(repo, "unit", "gpu")
    assert "The verdict stays" in replies(bot.ask(pull, "@amd-bot wrong unit"))[0]
    assert "no verdict to dispute" in replies(bot.ask(pull, "@amd-bot wrong gpu"))[0]
    assert state_of(pull) == "failure" and "likely caused" in said(repo)
    assert "0 right, 0 wrong, 1 disputed" in amdbot("history", "--accuracy").stdout


def test_in_an_action_a_dispute_outlasts_the_history(fake_github, tmp_path, monkeypatch, amdbot):
    runner = Runner(fake_github, tmp_path, monkeypatch)
    runner.repo.contents[".github/amdbot.toml"] = PROFILE
    pull, run = cleared_pull(runner.repo)
    runner.start("schedule", {})
    assert state_of(pull) == "success"
    runner.ask(pull, "wrong clock")
    assert state_of(pull) == "failure"
    runner.start("workflow_run", fake_github.webhooks.run_event(run).payload)
    amdbot("triage", pull.url, "--post", env={"AMDBOT_HOME": tmp_path / "another-machine"})
    assert state_of(pull) == "failure" and "disputes that" in reports(pull)[0].body
