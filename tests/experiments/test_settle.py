"""`settle` and `rerun` from a comment and from a shell, with runners that really run what is asked for."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from dbos import DBOSClient, DBOSPortableJSONSerializer

from amdbot.config.experiments import Dispatch
from amdbot.providers.github.actions import reruns
from amdbot.service.bot.dispatch import perform
from amdbot.service.settings import BotSettings
from tests.cli.project import actions_log
from tests.experiments.loop import posted, run_case, settle, take_turns
from tests.experiments.world import PROFILE, TESTS
from tests.service.scenes import AUTHOR, WRITER, red_pull, replies, reports, repository
from tests.service.test_stored import ASK, CHOICE

CONTROL = yaml.safe_load((Path(__file__).parents[2] / "deploy/workflows/amdbot-control.yml").read_text())


def started(fake):
    return [
        "control" if job.run.inputs else "repeat" if job.run.pull else "base" for job in fake.runners.started
    ]


def on_broken_base(world, **options):
    place = world(**options)
    place.base(broken=True, tested=False)
    return place, *place.pull("other file")


@pytest.mark.parametrize("seed", [1003, 1005, 1009])
def test_cases_of_the_benchmark(bot, fake_github, commits, seed):
    fake_github.validate = False
    result = run_case(bot, commits, seed)
    assert (result.before, result.is_right) == ("open", True) and result.jobs


def test_a_guilty_pr_is_offered_it_and_ends_red_with_links(bot, fake_github, world):
    (place := world()).base(tested=False)
    place.runners = ["gpu-1", "gpu-2", "gpu-3"]
    pull, _ = place.pull("wrong data")
    bot.ask(pull, "@amd-bot ci-status")
    assert "| 🟡" in reports(pull)[0].body and "`@example-bot settle`" in reports(pull)[0].body
    assert "write access" in replies(bot.ask(pull, "@amd-bot settle", AUTHOR))[0] and not started(fake_github)
    (reply,) = replies(settle(bot, pull))
    control, repeat = fake_github.runners.started
    assert (control.run.inputs["sha"], control.run.inputs["tests"]) == (place.base_sha, TESTS[1])
    assert "**Settled**" in reply and "Likely caused" in reply and repeat.url in reply
    (report,) = reports(pull)
    assert "| 🔴" in report.body and "failed 2 times" in report.body and control.url in report.body


def test_two_prs_share_a_control_and_a_lost_answer_starts_no_second(bot, fake_github, world, monkeypatch):
    monkeypatch.setattr(reruns, "DISPATCH_WAITS", ())
    place, first, _ = on_broken_base(world)
    second, _ = place.pull("other file")
    fake_github.remember()
    fake_github.fail("POST .*/dispatches", 502, after=True)
    hidden = fake_github.fail("GET .*/amdbot-control.yml/runs", "stale", times=None)
    for pull in (first, second):
        bot.ask(pull, "@amd-bot settle", WRITER)
    bot.time_passes()
    fake_github.faults.planned.remove(hidden)
    take_turns(bot)
    assert started(fake_github) == ["control"]
    assert [posted(pull).jobs[0].failures[0].reasons[0].kind for pull in (first, second)] == [
        "control_failed"
    ] * 2


def test_a_report_that_waits_for_a_control_which_another_started_is_updated(bot, fake_github, world):
    place, first, _ = on_broken_base(world)
    second, _ = place.pull("other file")
    bot.ask(first, "@amd-bot settle", WRITER)
    bot.later.clear()
    bot.ask(second, "@amd-bot ci-status")
    assert posted(second).next_step.kind == "wait"
    fake_github.runners.work()
    bot.run_ends(fake_github.runners.started[0].run)
    bot.time_passes()
    assert "| 🟢" in reports(second)[0].body


def test_a_new_push_ends_it(bot, fake_github, world):
    (place := world()).base(tested=False)
    pull, _ = place.pull("wrong data")
    asked = bot.ask(pull, "@amd-bot settle", WRITER)
    pull.push(sha=place.commits.head(place.base_sha, "data"))
    take_turns(bot)
    assert started(fake_github) == ["control"] and "has a new commit" in replies(asked)[0]


def test_a_commit_that_a_forks_log_calls_the_base_is_not_dispatched(bot, fake_github, world):
    place, pull, run = on_broken_base(world)
    other = place.repo.pull(
        None, {"a.py": "@@ -0,0 +1 @@\n+a"}, head_sha=place.commits.head(place.base_sha, "data")
    )
    run.jobs[0].log = run.jobs[0].log.replace(f"into {place.base_sha}", f"into {other.head_sha}")
    assert "is not a commit of main" in replies(bot.ask(pull, "@amd-bot settle", WRITER))[0]
    assert fake_github.count("POST .*/dispatches") == 0


def test_a_control_that_cannot_be_started_gives_way_to_a_repeat(bot, fake_github, world):
    (place := world(profile=PROFILE.replace("amdbot-control", "absent"))).base(tested=False)
    place.luck = [True]
    pull, _ = place.pull("other file")
    asked = bot.ask(pull, "@amd-bot settle", WRITER)
    assert started(fake_github) == ["repeat"] and "**Settling**" in replies(asked)[0]


def test_a_pass_on_a_repeat_is_flagged_where_the_change_may_have_made_the_flake(bot, world):
    (place := world(symptom="error")).base()
    place.luck = [True]
    pull, _ = place.pull("called")
    settle(bot, pull)
    report = posted(pull)
    assert report.next_step.kind == "inspect" and [each.suspicious for each in report.experiments] == [True]
    assert "⚠️ [Done]" in reports(pull)[0].body and "`price`" in report.experiments[0].text


def test_without_a_dispatch_a_harmless_base_job_is_rerun(bot, fake_github, world):
    (place := world(profile="")).base(broken=True).jobs[0].finish("cancelled")
    pull, _ = place.pull("other file")
    settle(bot, pull)
    assert started(fake_github) == ["base"] and posted(pull).jobs[0].related == "unlikely"


@pytest.mark.parametrize("automatic", [False, True])
def test_it_starts_unasked_only_where_the_profile_says_so(bot, fake_github, world, automatic):
    _, pull, run = on_broken_base(
        world, profile=f"[experiments]\nautomatic = {json.dumps(automatic)}\n{PROFILE}"
    )
    bot.run_ends(run)
    take_turns(bot)
    assert started(fake_github) == ["control"] * automatic
    assert ["| 🟢" in report.body for report in reports(pull)] == [True] * automatic


def test_an_action_starts_what_is_due_and_says_that_it_cannot_wait(bot, fake_github, world):
    _, pull, _ = on_broken_base(world)
    asked = bot.ask(pull, "@amd-bot settle", WRITER)
    outcome = perform(bot.last("settle"), BotSettings.load(), lasting=False)
    assert started(fake_github) == ["control"] and "an Action cannot wait" in replies(asked)[0]
    assert {task.kind for task in outcome.next} == {"refresh"}


def test_the_command_plans_starts_and_watches(amdbot, fake_github, world):
    place, pull, _ = on_broken_base(world)

    def experiments(*options):
        done = amdbot("settle", pull.url, "--json", *options)
        assert done.returncode == 0, done.stderr
        return [
            (e["kind"], e["job"], e["commit"], e["state"], e["runner_minutes"])
            for e in json.loads(done.stdout)["experiments"]
        ]

    assert experiments("--dry-run") == [("control", "unit", place.base_sha, "due", 3)] and not started(
        fake_github
    )
    assert experiments() == [("control", "unit", place.base_sha, "running", 3)]
    fake_github.runners.work()
    fake_github.runners.hold = False
    second, _ = place.pull("called")
    watched = amdbot("settle", second.url, "--watch", env={"AMDBOT_POLL_SECONDS": "0.001"}).stdout
    assert "🟢 `unit`" in watched and "2 times running" in watched and started(fake_github) == ["control"] * 2
    assert fake_github.count("POST .*/comments") == 0


def test_rerun_from_a_shell_takes_only_the_unrelated(amdbot, fake_github):
    pull, run = red_pull(repository(fake_github), "unit", "clock")
    dry = amdbot("rerun", run.url, "--dry-run", "--json")
    assert dry.returncode == 0, dry.stderr
    plan = json.loads(dry.stdout)
    assert [choice["state"] for choice in plan["choices"]] == ["left", "waiting"] and run.reruns == []
    assert "`unit`: likely caused by this PR" in amdbot("rerun", pull.url).stdout
    assert run.reruns == [["clock"]]


def test_sglangs_own_workflow_serves_as_a_control(amdbot, fake_github):
    path = "/actions-runner/_work/sglang/sglang/test/registered/core/test_x.py"
    failed = (
        f"[CI Test Method] TestX.test_a\nF\n{'=' * 70}\nFAIL: test_a (__main__.TestX.test_a)\n{'-' * 70}\n"
        f'Traceback (most recent call last):\n  File "{path}", line 9, in test_a\n'
        "    self.assertEqual(f(), 4)\n"
        f"AssertionError: 3 != 4\n\n{'-' * 70}\nRan 1 test in 3.1s\n\nFAILED (failures=1)\n"
    )
    summary = f"✗ FAILED: {path} returned exit code 1\n\nFail. Time elapsed: 5.31s\n\n{'=' * 60}\n✗ FAILED:\n"
    repo = fake_github.repo("sgl-project/sglang")
    repo.workflow(workflow := ".github/workflows/rerun-test.yml")
    repo.run_names[workflow] = "[rerun-test] {test_command} {pr_head_sha}"
    pull = repo.pull(None, {"python/sglang/srt/a.py": "@@ -1 +1 @@\n-a = 1\n+a = 2"})
    checkout = f"##[group]Run actions/checkout@v4\nHEAD is now at {pull.base_sha[:7]} "
    log = actions_log(f"Begin (0/0):\npython3 {path}\n.\n.\n{failed}{summary}")
    merge = f"{checkout}Merge {pull.head_sha} into {pull.base_sha}\n"
    pull.run("PR Test Base").job("base-b-test-1-gpu-large (3)", "failure", log=merge + log)
    fake_github.runners.execute = lambda job: ("failure", f"{checkout}A commit\n{actions_log(failed)}")
    done = amdbot("settle", pull.url, "--watch", "--json", env={"AMDBOT_POLL_SECONDS": "0.001"})
    inputs = fake_github.runners.started[0].run.inputs
    assert (inputs["test_command"], inputs["runs_on"]) == (
        "registered/core/test_x.py TestX.test_a",
        "1-gpu-h100",
    )
    assert json.loads(done.stdout)["jobs"][0]["failures"][0]["reasons"][0]["kind"] == "control_failed"


def queue_a_rerun_as_the_first_release_did(fake, home):
    pull, run = red_pull(repository(fake, "example/other"), "clock")
    asked = pull.comment("", WRITER)
    ask = ASK | {"pr": pull.number, "comment_id": asked.id, "at": asked.created_at.isoformat()}
    choice = CHOICE | {"job": {"id": run.jobs[-1].id, "name": "clock"}, "run_id": run.id}
    task = {
        "kind": "rerun",
        "place": {"repo": pull.repo.name},
        "ask": ask,
        "sha": pull.head_sha,
        "told": False,
    }
    options = {
        "workflow_name": "task",
        "workflow_id": f"rerun:example/other:{asked.id}-0:0",
        "app_version": "1",
    }
    options |= {"queue_name": "main:pulls", "queue_partition_key": "example/other#1"}
    client = DBOSClient(
        system_database_url=f"sqlite:///{home / 'queue.db'}",
        application_name="amdbot",
        serializer=DBOSPortableJSONSerializer(),
    )
    client.enqueue(options, task | {"choices": [choice]})
    client.destroy()
    return asked, run


def test_a_killed_server_resumes_its_workflow_and_finishes_the_first_releases_rerun(
    server, fake_github, world
):
    (place := world()).base(tested=False)
    place.runners = ["gpu-1", "gpu-2", "gpu-3"]
    pull, run = place.pull("wrong data")
    real = server(AMDBOT_POLL_SECONDS="0.02").start()
    fake_github.webhooks.send(
        fake_github.webhooks.comment_event(asked := pull.comment("@amd-bot settle", WRITER))
    )
    real.until(lambda: started(fake_github))
    real.kill()
    old_ask, old_run = queue_a_rerun_as_the_first_release_did(fake_github, real.home)
    fake_github.runners.hold = False
    fake_github.runners.work()
    real.start().until(lambda: "**Settled**" in str(replies(asked)) and "| 🔴" in str(reports(pull)))
    real.until(lambda: replies(old_ask))
    assert len(place.repo.runs) == 2 and run.reruns == [["unit"]] and old_run.reruns == [["clock"]]
    assert len(replies(asked)) == len(reports(pull)) == 1


@pytest.mark.parametrize("tests", ["", "t.py::test_a[1]\nt.py::test_b"])
def test_the_shipped_workflow_takes_the_default_inputs_and_runs_the_tests_named(tmp_path, tests):
    assert CONTROL[True]["workflow_dispatch"]["inputs"].keys() == Dispatch(workflow="x").inputs.keys()
    assert " ${{ inputs.key }} " in CONTROL["run-name"]
    (python := tmp_path / "python").write_text(f"#!{sys.executable} -S\nimport sys; print(sys.argv[4:])")
    python.chmod(0o755)
    script = CONTROL["jobs"]["control"]["steps"][-1]["run"]
    variables = {"TESTS": tests, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = subprocess.run(["bash", "-ec", script], env=variables, capture_output=True, text=True, check=True)
    assert said.stdout.strip() == str(tests.splitlines())
