"""`amdbot triage --watch`, while the fake GitHub's state changes."""

import json
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.cli.project import GREEN, HANG, RED, TIDIED, actions_log
from tests.fake_buildkite import FakeBuildkite, agent_log
from tests.service.scenes import PATCH

GUILTY, PASSES = actions_log(RED), actions_log(GREEN, failed=False)
RED_NOTICE = "🔴 Likely caused by this PR"


@pytest.fixture
def pull(repo):
    return repo.pull(7, PATCH, fork=True)


def going(owner, *names, **fields):
    run = owner.run("CI", **fields)
    return [run.job(name, "in_progress") for name in names]


def fails(job, log=GUILTY):
    return lambda: job.finish("failure", log)


def passes(job):
    return lambda: job.finish("success", PASSES)


def verdict(watched):
    return json.loads(watched.stdout)["verdict"]


def triages(fake):
    """Only a triage asks for the required checks."""
    return fake.count("GET .*/rules/branches/")


def test_a_failure_is_told_at_once_and_once_and_the_report_comes_last(watch, pull):
    unit, twin, slow = going(pull, "unit", "unit-arm", "slow")
    changes = [fails(unit), fails(twin), passes(slow)]
    watched = watch(pull.url, "--json", "--fail-on", "likely", "-i", 3, changes=changes)
    assert watched.said[0] == f"Watching o/r#7 at `{pull.head_sha[:7]}`.\n"
    notice = watched.said[1]
    assert notice.startswith(f"{RED_NOTICE}: `unit`.") and "IndexError" in notice
    assert unit.url in notice and "Fix `pkg/cache.py:2`" in notice and notice.count("\n") <= 5
    assert watched.said[2:] == ["", ""]
    assert (verdict(watched), watched.code, watched.pauses) == ("pr_caused", 1, [3, 3, 3])


def test_ci_that_has_ended_gives_its_report_at_once(watch, pull):
    pull.run("CI").job("unit", "failure", log=GUILTY)
    watched = watch(pull.url)
    assert (watched.pauses, watched.stderr, watched.code) == ([], "", 0) and "IndexError" in watched.stdout


def test_a_quiet_poll_is_free_and_a_pass_is_no_reason_to_triage(watch, fake_github, pull):
    first, last = going(pull, "first", "last")
    marks = []

    def mark():
        marks.append((fake_github.quota.used, len(fake_github.requests), triages(fake_github)))

    watch(pull.url, changes=[None, mark, mark, passes(first), mark, passes(last)])
    (used, asked, triaged), (used_then, asked_then, _), (_, _, triaged_then) = marks
    assert (used_then - used, asked_then - asked, triaged, triaged_then) == (0, 4, 1, 1)


def test_a_failure_is_seen_by_a_token_that_may_not_read_checks(watch, fake_github, pull):
    del fake_github.accounts.tokens[fake_github.token].permissions["checks"]
    unit, slow = going(pull, "unit", "slow")
    assert RED_NOTICE in watch(pull.url, changes=[None, fails(unit), passes(slow)]).said[2]


def test_it_waits_for_ci_to_start_and_for_a_slower_service(watch, repo, pull):
    def lint():
        pull.run("Lint", created_at=datetime.now(UTC)).job("lint", log="ok")

    def other(state):
        return lambda: repo.status(pull.head_sha, "scan", state).update(
            created_at=f"{datetime.now(UTC):%FT%TZ}"
        )

    watched = watch(pull.url, "--json", "-i", 25, changes=[None, lint, other("pending"), other("failure")])
    assert watched.stderr.count("Waiting up to 5 minutes for CI to start") == 1
    assert json.loads(watched.stdout)["unjudged"] == ["scan"]


@pytest.mark.parametrize("what", ["CI to start", "a maintainer to approve `CI`", "required `scan`"])
def test_what_does_not_come_is_given_up_and_is_not_green(watch, repo, pull, what):
    if "approve" in what:
        pull.run("CI", outcome="action_required")
    elif "required" in what:
        repo.required_checks = ["scan"]
        pull.run("CI").job("unit", log="ok")
    watched = watch(pull.url, "--json", "--fail-on", "likely", "-i", 150)
    assert (verdict(watched), watched.code, watched.pauses) == ("incomplete", 1, [150, 150])
    assert f"Stopped waiting for {what}" in watched.said[-1]


def test_an_approval_lets_it_go_on(watch, pull):
    run = pull.run("CI", outcome="action_required")

    def approve():
        run.outcome = None
        run.job("unit", "in_progress")

    changes = [approve, None, lambda: passes(run.jobs[0])()]
    assert verdict(watch(pull.url, "--json", "-i", 400, changes=changes)) == "green"


def test_a_stuck_run_or_a_check_that_stays_pending_is_not_waited_for(watch, repo, pull):
    going(pull, "unit", created_at=datetime.now(UTC) - timedelta(days=3))
    watched = watch(pull.url)
    assert watched.pauses == [] and "Stopped waiting for `CI`" in watched.stderr and "stuck" in watched.stdout
    other = repo.pull(8, PATCH)
    repo.status(other.head_sha, "cla", "pending").update(created_at=f"{datetime.now(UTC):%FT%TZ}")
    watched = watch(other.url, "-i", 3600)
    assert watched.pauses == [3600] * 3 and "Waiting up to 180 minutes for `cla`" in watched.said[0]


def test_a_new_push_is_followed_and_its_failure_is_told_anew(watch, pull):
    unit, _ = going(pull, "unit", "slow")
    again = []

    def push():
        pull.push(PATCH, title="Again")
        again.extend(going(pull, "unit", "slow"))
        fails(again[0])()

    fails(unit)()
    watched = watch(pull.url, "--json", changes=[push, lambda: passes(again[1])()])
    assert f"`{pull.head_sha[:7]}` was pushed" in watched.said[1] and watched.stderr.count(RED_NOTICE) == 2
    assert json.loads(watched.stdout)["sha"] == pull.head_sha


def test_main_is_watched_at_the_commit_that_it_had(watch, repo):
    (unit,), sha = going(repo, "unit"), repo.tip()
    watched = watch("main", "--repo", "o/r", "--json", changes=[repo.commit, passes(unit)])
    assert (json.loads(watched.stdout)["sha"], verdict(watched)) == (sha, "green")


def test_a_pr_that_is_opened_for_the_branch_takes_its_place(watch, repo):
    repo.commit(files=PATCH, branch="work")

    def open_pull():
        repo.pull(7, PATCH, branch="work").run("CI").job("unit", "failure", log=GUILTY)

    watched = watch("work", "--repo", "o/r", "--json", changes=[None, open_pull])
    assert (json.loads(watched.stdout)["pr"], verdict(watched)) == (7, "pr_caused")


def test_the_old_head_does_not_pass_for_a_push_that_github_does_not_show_yet(watch, repo, clone):
    pull = repo.pull(7, PATCH, branch="work", head_sha=clone.branch("work", {"pkg/cache.py": TIDIED}))
    pull.run("CI").job("unit", log="ok")
    clone.git("update-ref", "refs/remotes/origin/work", new := clone.commit({"README.md": "More"}))

    def show():
        pull.push(PATCH, sha=new)
        pull.run("CI").job("unit", "failure", log=GUILTY)

    watched = watch("--json", changes=[show], cwd=clone.folder)
    assert "your last push" in watched.said[0] and verdict(watched) == "pr_caused"


def test_a_rerun_is_followed_and_the_same_failure_is_not_told_again(watch, pull):
    (unit,), slow = going(pull, "unit"), pull.run("Slow").job("slow", "in_progress")
    fails(unit)()
    changes = [unit.run.rerun, passes(slow), lambda: fails(unit.run.jobs[0])()]
    watched = watch(pull.url, "--json", changes=changes)
    assert watched.stderr.count(RED_NOTICE) == 1
    assert json.loads(watched.stdout)["jobs"][0]["id"] == unit.run.jobs[0].id


def test_a_cleared_failure_takes_one_line_and_an_open_one_has_its_step(watch, repo):
    for files, start, lines in [({"README.md": "@@ -1 +1 @@\n-a\n+b"}, "🟢 Not", 1), (PATCH, "🟡 Needs", 4)]:
        pull = repo.pull(files=files, title=start)
        unit, slow = going(pull, "unit", "slow")
        fails(unit, actions_log(HANG))()
        notice = watch(pull.url, changes=[passes(slow)]).said[0].partition("\n")[2]
        assert notice.startswith(start) and notice.count("\n") == lines


def test_a_log_that_comes_late_is_waited_for(watch, pull):
    unit = pull.run("CI").job("unit", "failure", completed_at=datetime.now(UTC))
    assert verdict(watch(pull.url, "--json", changes=[fails(unit)])) == "pr_caused"


def test_an_outage_and_a_rate_limit_are_sat_out(watch, fake_github, pull, monkeypatch):
    (unit,) = going(pull, "unit")

    def limit():
        fake_github.faults.planned.clear()
        fake_github.fail("", "secondary", wait=900)

    def recover():
        later = time.time() + 900
        monkeypatch.setattr("amdbot.providers.github.http.quota.time", SimpleNamespace(time=lambda: later))
        fails(unit)()

    watched = watch(
        pull.url, "--json", changes=[lambda: fake_github.fail("", 502, times=None), None, limit, recover]
    )
    assert watched.pauses == [10, 20, 40, 900] and watched.stderr.count("Still watching") == 1
    assert verdict(watched) == "pr_caused"


def test_an_outage_that_lasts_gives_no_report_and_fails_closed(watch, fake_github, pull):
    going(pull, "unit")
    changes = [lambda: fake_github.fail("", 502, times=None)]
    watched = watch(pull.url, "--fail-on", "likely", "-i", 900, changes=changes)
    assert (watched.code, watched.stdout) == (1, "") and "502" in watched.said[-1]


def test_a_look_that_fails_takes_no_blame_back(watch, fake_github, pull):
    unit, slow = going(pull, "unit", "slow")

    def end_unseen():
        passes(slow)()
        fake_github.fail("/jobs$", 500, times=None)

    fails(unit)()
    watched = watch(pull.url, "--json", "-i", 1800, changes=[end_unseen])
    assert verdict(watched) == "pr_caused" and "500" in json.loads(watched.stdout)["failed_reads"][0]


def test_a_token_that_is_revoked_ends_it(watch, fake_github, pull):
    going(pull, "unit")
    watched = watch(pull.url, changes=[lambda: fake_github.fail("", 401, times=None)])
    assert (watched.code, len(watched.pauses)) == (2, 1) and "credentials" in watched.said[-1]


def test_each_verdict_is_posted_into_the_one_comment(watch, fake_github, repo, pull):
    unit, slow = going(pull, "unit", "slow")
    early = []
    fails(unit)()
    watch(pull.url, "--post", changes=[lambda: (early.append(pull.comments[0].body), passes(slow)())])
    (comment,) = pull.comments
    assert "IndexError" in early[0] and "still queued" in early[0] and "still queued" not in comment.body
    going(repo, "unit")
    watched = watch("main", "--repo", "o/r", "--post")
    assert (watched.code, watched.pauses) == (2, []) and "nowhere to post" in watched.stderr


@pytest.mark.parametrize(("statuses", "has_token"), [("build", True), (None, True), ("jobs", False)])
def test_a_buildkite_build_is_followed(watch, repo, pull, monkeypatch, statuses, has_token):
    with FakeBuildkite() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value if has_token or "TOKEN" not in name else "")
        build = fake.pipeline(repo, statuses=statuses).build(pull)
        unit, slow = build.job("unit", "running"), build.job("slow", "running")
        changes = [None, lambda: unit.finish("failed", agent_log(RED)), lambda: slow.finish("passed")]
        watched = watch(pull.url if statuses else build.url, "--json", changes=changes)
    assert RED_NOTICE in watched.said[2] and verdict(watched) == "pr_caused"


def test_notices_reach_a_pipe_at_once_and_ctrl_c_ends_it_quietly(pull):
    fails(going(pull, "unit", "slow")[0])()
    command = [sys.executable, "-m", "amdbot", "triage", pull.url, "--watch", "--json", "-i", "3600"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert any(RED_NOTICE in line for line in process.stderr)
        finally:
            process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout) == (130, "") and "Traceback" not in stderr


def test_a_branch_that_is_deleted_is_watched_at_its_last_commit(watch, repo):
    sha = repo.commit(files=PATCH, branch="work")
    (unit,) = going(repo, "unit", branch="work")
    changes = [lambda: repo.commits.branches.pop("work"), fails(unit)]
    watched = watch("work", "--repo", "o/r", "--json", changes=changes)
    assert (json.loads(watched.stdout)["sha"], verdict(watched)) == (sha, "pr_caused")


def test_a_post_that_is_refused_does_not_cost_the_report(watch, fake_github, pull):
    unit, slow = going(pull, "unit", "slow")
    fails(unit)()
    fake_github.fail("POST .*/comments", 403, times=None)
    watched = watch(pull.url, "--post", "--json", changes=[passes(slow)])
    assert "Not posted" in watched.said[0] and (verdict(watched), watched.code) == ("pr_caused", 2)


def test_ctrl_c_does_not_wait_for_a_reply_that_never_comes(fake_github, pull, monkeypatch):
    asked, ended = threading.Event(), threading.Event()

    def hang(request):
        if "check-runs" in request.line:
            asked.set()
            ended.wait()

    monkeypatch.setattr(fake_github.faults, "pick", hang)
    never = "import amdbot.providers.transport as t, amdbot.cli as c; t.TIMEOUT = 3600; c.main()"
    with subprocess.Popen([sys.executable, "-c", never, "triage", pull.url, "--watch"]) as process:
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            ended.set()
