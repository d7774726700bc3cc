"""One gather, through the fake GitHub and through local files."""

import pytest
import tenacity

from amdbot import api
from amdbot.config import Profile, Settings
from amdbot.monitor.sync import sync
from amdbot.pipeline.local import LocalChange, gather_logs
from amdbot.pipeline.record import open_history, record
from amdbot.pipeline.remote import gather_target
from amdbot.providers import Target, transport
from amdbot.providers.github import connect
from amdbot.triage import plan
from tests.cli.project import GREEN, RED, actions_log

CODE = {"pkg/other.py": "@@ -1 +1 @@\n-a = 1\n+a = 2"}
NOISE = "ERROR: could not reach the metrics collector\n"
CAUSE = "bundle: the manifest is invalid\n"
OOM = "torch.OutOfMemoryError: HIP out of memory.\n"


@pytest.fixture
def repo(fake_github):
    return fake_github.repo("o/r")


def gathered(pr=7):
    with connect(Settings.load(), "o/r") as github:
        return gather_target(github.providers, Target("o/r", pr=pr), Settings.load())


def headline(report):
    return report.jobs[0].failures[0].headline.text


def test_gathering_stores_nothing_until_it_is_recorded(repo):
    base = repo.run("CI").job("unit", "failure", log=actions_log(RED))
    own = repo.pull(7, CODE).run("CI").job("unit", "failure", log=actions_log(RED))
    triage = gathered()
    assert triage.report.jobs[0].related == "unlikely"
    with open_history(Settings.load(), "o/r") as history:
        assert (history.reading(base.id), history.reading(own.id), history.last_report(7)) == (None,) * 3
        record(triage, Settings.load(), "o/r")
        assert history.reading(base.id).failures and history.reading(own.id).failures
        assert history.last_report(7) == triage.report


def test_a_run_and_local_logs_both_use_the_jobs_passing_log(repo, tmp_path):
    (red := tmp_path / "red.log").write_text(actions_log(CAUSE + NOISE))
    (green := tmp_path / "green.log").write_text(actions_log(NOISE, failed=False))
    repo.run("CI").job("unit", log=green.read_text())
    repo.pull(7, CODE).run("CI").job("unit", "failure", log=red.read_text())
    assert headline(api.explain(red)) == NOISE.strip()
    assert headline(api.explain(red, base_logs=[green])) == headline(gathered().report) == CAUSE.strip()


@pytest.mark.parametrize(("on_base", "cleared"), [(CAUSE, True), ("deploy: the quota is invalid\n", False)])
def test_a_base_failure_is_read_beside_the_same_passing_log(repo, on_base, cleared):
    repo.run("CI").job("unit", log=actions_log(NOISE, failed=False))
    repo.run("CI", sha=repo.commit("Break")).job("unit", "failure", log=actions_log(on_base + NOISE))
    repo.pull(7, CODE).run("CI").job("unit", "failure", log=actions_log(CAUSE + NOISE))
    assert (gathered().report.jobs[0].related == "unlikely") == cleared


def test_a_plain_test_failure_costs_no_passing_log(repo, fake_github):
    repo.run("CI").job("unit", log=actions_log(GREEN, failed=False))
    repo.pull(7, CODE).run("CI").job("unit", "failure", log=actions_log(RED))
    gathered()
    assert fake_github.count("GET .*/logs") == 1


@pytest.mark.parametrize(("status", "again"), [(500, True), (410, False)])
def test_only_a_log_that_may_yet_come_is_worth_asking_again(repo, fake_github, monkeypatch, status, again):
    monkeypatch.setattr(transport, "_backoff", tenacity.wait_none())
    repo.pull(7, CODE).run("CI").job("unit", "failure", log=actions_log(RED))
    fake_github.fail("GET /logs/", status, times=None)
    assert gathered().report.next_step.text.startswith("Ask again") == again


def test_a_local_base_log_is_marked_and_is_no_push(tmp_path):
    (log := tmp_path / "unit.log").write_text(RED)
    triage = gather_logs(
        [str(log)], LocalChange(changed=["a.py"]), None, Settings.load(), base_logs=[str(log)]
    )
    [[result]] = triage.evidence.history.past_results.values()
    assert (result.given_as_base, result.event, result.at, result.outcome) == (True, "", None, "failed")
    assert triage.report.jobs[0].related == "unlikely"
    assert not list(Settings.load().home.rglob("history.db"))


def test_base_logs_past_the_limit_are_named_until_a_sync_has_read_them(repo, monkeypatch):
    monkeypatch.setattr(plan, "MAX_BASE_LOGS", 1)
    for run in (repo.run("CI"), repo.pull(7, CODE).run("CI")):
        for name in ("unit", "gpu"):
            run.job(name, "failure", log=actions_log(RED))
    report = api.triage("o/r#7")
    assert {job.name: job.related for job in report.jobs} == {"unit": "unlikely", "gpu": "possibly"}
    assert ["left out those of `gpu`" in note for note in report.notes if "base branch" in note] == [True]
    with connect(Settings.load(), "o/r") as github:
        sync(github.providers, Settings.load(), Profile(), budget=100, days=1)
    report = api.triage("o/r#7")
    assert {job.related for job in report.jobs} == {"unlikely"} and "left out" not in str(report.notes)


@pytest.mark.parametrize(("red_on_base", "subject"), [("gpu (1/2)", "It"), ("gpu (2/2)", "Another shard")])
def test_another_shards_failure_on_the_base_is_not_called_this_ones(repo, red_on_base, subject):
    base = repo.run("CI")
    for name in ("gpu (1/2)", "gpu (2/2)"):
        base.job(
            name, "failure" if name == red_on_base else "success", log=actions_log(OOM, name == red_on_base)
        )
    repo.pull(7, CODE).run("CI").job("gpu (1/2)", "failure", log=actions_log("KeyError: 'rope'\n"))
    reason = gathered().report.jobs[0].failures[0].reasons[0]
    assert reason.text.startswith(f"{subject} fails on `main` too, but differently: its error there is")
