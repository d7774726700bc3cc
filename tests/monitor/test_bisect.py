"""`amdbot bisect`, on a fake GitHub whose runners do what is dispatched."""

import json
from datetime import timedelta

import pytest

from amdbot.config import Settings
from amdbot.monitor import bisection
from amdbot.monitor.sync import sync
from amdbot.pipeline.record import open_history
from amdbot.pipeline.remote import profile_for
from amdbot.providers import Temporary
from amdbot.providers.github import connect
from amdbot.providers.github.actions import reruns
from tests.cli.project import BROKEN, GREEN, RED, TEST, Project, actions_log
from tests.monitor.breaks import DISPATCH, FAILED, OTHER, PASSED, Broken

ELSEWHERE = "##[group]Run actions/checkout@v4\n##[endgroup]\nHEAD is now at 1234567 Another commit\n"


def step(**options):
    """As the command does, with nothing kept in memory from one call to the next."""
    settings = Settings.load()
    with connect(settings, "o/r") as github:
        profile = profile_for(github, settings)
        if not (settings.folder("o/r") / "history.db").exists():
            sync(github.providers, settings, profile, budget=500, days=14)
        with bisection.bisector(github.providers, settings, profile) as searches:
            (found,) = searches.breaks()
            return searches.advance(found, searches.begin(found), **options)


def test_the_command_finds_the_culprit_and_tells_its_pr_only_when_asked(fake_github, amdbot):
    broken = Broken(fake_github)
    assert "Run `amdbot sync" in amdbot("bisect", "--repo", "o/r").stderr
    amdbot("sync", "--repo", "o/r")
    assert "No open break fits 'nope'" in amdbot("bisect", "nope", "--repo", "o/r").stderr
    planned = json.loads(amdbot("bisect", "--repo", "o/r", "--dry-run", "--json").stdout)
    assert [probe["state"] for probe in planned["probes"]] == ["planned"] and not broken.probed

    done = amdbot("bisect", "test_evict", "--repo", "o/r", "--watch", "--interval", "0.1")
    assert f"Culprit   {broken.shas[5]} #70" in done.stdout and not broken.pull.comments, done
    assert broken.shas[broken.probed[0]] == planned["probes"][0]["sha"]
    assert broken.repo.runs[-1].inputs["tests"] == "tests/test_cache.py::test_evict"

    runs = len(broken.probed)
    for _ in range(2):
        amdbot("bisect", "--repo", "o/r", "--post")
    assert len(broken.pull.comments) == 1 and len(broken.probed) == runs
    with open_history(Settings.load(), "o/r") as history:
        stored = history.db.rows("SELECT state, culprit_sha, culprit_pr FROM bisections")
    assert list(map(tuple, stored)) == [("culprit", broken.shas[5], 70)]


def test_a_flake_on_the_way_does_not_make_a_culprit(fake_github):
    broken = Broken(fake_github)
    broken.result = lambda at, job: FAILED if at >= 5 or (at == 4 and broken.probed.count(4) == 1) else PASSED
    assert step().culprit.sha == broken.shas[5] and broken.probed.count(4) > 1


def test_a_green_commit_that_fails_now_is_no_culprit_and_the_logs_say_what_changed(fake_github):
    def installed(version, output, failed):
        return actions_log(f"Successfully installed numpy-{version} six-1.0\n{output}", failed)

    red = ("failure", installed("2.1", RED, True))
    broken = Broken(fake_github, green=("success", installed("2.0", GREEN, False)), red=red)
    broken.result = lambda at, job: red
    search = step()
    assert (search.state, search.culprit) == ("environment", None)
    assert "`numpy` from `2.0` to `2.1`" in search.text and "six" not in search.text


def test_a_failure_that_does_not_come_again_is_a_flake(fake_github):
    broken = Broken(fake_github)
    broken.result = lambda at, job: PASSED
    assert step().state == "flake" and broken.probed[-1] == 8


def test_a_lasting_failure_that_passes_alone_is_sought_with_the_whole_job(fake_github):
    broken = Broken(fake_github)
    for _ in range(2):
        broken.repo.run().job("unit", "failure", log=FAILED[1])
    broken.result = lambda at, job: PASSED if job.run.inputs["tests"] else broken.truth(at, job)
    search = step()
    assert search.whole_job and search.culprit.sha == broken.shas[5]


def test_a_test_that_always_fails_alone_is_no_sign_of_a_changed_environment(fake_github):
    broken = Broken(fake_github)
    broken.result = lambda at, job: FAILED if job.run.inputs["tests"] else broken.truth(at, job)
    search = step()
    assert search.whole_job and search.culprit.sha == broken.shas[5]


@pytest.mark.parametrize(
    ("result", "why"),
    [
        (OTHER, "another way"),
        (("cancelled", ""), "ancelled"),
        (
            ("success", actions_log(GREEN.replace("PASSED", "SKIPPED").replace("passed", "skipped"), False)),
            "not run",
        ),
        (("failure", ELSEWHERE + FAILED[1]), "checked out `1234567`"),
    ],
)
def test_a_run_that_says_nothing_of_the_failure_is_neither_red_nor_green(fake_github, result, why):
    Broken(fake_github, DISPATCH + "[breaks]\njobs_per_break = 1\n").result = lambda at, job: result
    assert [(probe.state, why in probe.why) for probe in step().probes] == [("inconclusive", True)]


def test_a_commit_that_cannot_be_tested_leaves_two_suspects(fake_github):
    broken = Broken(fake_github)
    broken.result = lambda at, job: OTHER if at == 4 else broken.truth(at, job)
    search = step()
    assert (search.state, search.culprit) == ("undecided", None) and "one of the 2 commits" in search.text
    assert broken.probed.count(4) == 2


def test_a_dispatch_that_never_works_is_given_up_until_someone_asks_again(fake_github):
    broken = Broken(fake_github)
    broken.result = lambda at, job: OTHER
    assert step().state == "stopped" and len(broken.probed) == bisection.MOST_INCONCLUSIVE
    broken.result = broken.truth
    assert step().culprit.sha == broken.shas[5]


def test_no_run_is_started_twice_after_a_kill_or_a_lost_answer(fake_github, monkeypatch):
    broken, fake_github.runners.hold = Broken(fake_github), True
    monkeypatch.setattr(reruns, "DISPATCH_WAITS", ())
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(bisection, "save_bisection", lambda *_: 1 / 0)
        step()
    assert [step().runs for _ in range(2)] == [1, 1] and len(broken.probed) == 1
    fake_github.runners.work()
    fake_github.fail("POST .*/dispatches", 502)
    for _ in range(2):
        with pytest.raises(Temporary):
            step()
    assert fake_github.count("POST .*/dispatches") == 2


def test_a_run_that_never_ends_is_given_up(fake_github, monkeypatch):
    Broken(fake_github, DISPATCH + "[breaks]\njobs_per_break = 1\n")
    fake_github.runners.hold = True
    step()
    monkeypatch.setattr(bisection, "LONGEST_RUN", timedelta(0))
    assert [probe.state for probe in step().probes] == ["inconclusive"]


def test_a_run_from_before_the_break_is_no_evidence(fake_github, tmp_path, monkeypatch):
    broken, fake_github.runners.hold = Broken(fake_github), True
    step()
    broken.repo.runs[-1].created_at = broken.green.created_at
    monkeypatch.setenv("AMDBOT_HOME", str(tmp_path / "another"))
    assert step().probes[0].number == 2 and len(broken.probed) == 2


def test_a_spent_budget_stops_the_search_until_it_is_raised_and_the_days_budget_delays_it(fake_github):
    broken = Broken(fake_github, DISPATCH + "[breaks]\njobs_per_break = 2\n")
    assert step().state == "stopped" and "jobs_per_break" in step().text and len(broken.probed) == 2
    broken.repo.contents[".github/amdbot.toml"] = "[experiments]\njobs_per_day = 3\n" + DISPATCH
    assert step().state == "running" and "jobs_per_day" in step().text and len(broken.probed) == 3
    broken.repo.contents[".github/amdbot.toml"] = DISPATCH
    assert step().state == "culprit"


def test_without_a_dispatch_workflow_it_says_what_to_set(fake_github):
    Broken(fake_github, profile="")
    with pytest.raises(bisection.CannotBisect, match=r"experiments\.dispatch"):
        step()


@pytest.mark.parametrize("keeps_old", [True, False])
def test_a_merge_is_the_culprit_if_it_adds_a_failing_test_but_not_if_it_renames_one(
    fake_github, tmp_path, keeps_old
):
    project = Project(tmp_path / "project")
    project.branch("side", {"pkg/cache.py": BROKEN})
    project.commit({"tests/test_cache.py": TEST * keeps_old + TEST.replace("test_evict", "test_new")})
    project.git("checkout", "main")
    project.commit({"pkg/a.py": "a = 1\n"})
    project.git("merge", "--no-ff", "--message", "Merge pull request #9 from side", "side")
    merge, last = project.git("rev-parse", "HEAD").strip(), project.commit({"pkg/b.py": "b = 1\n"})
    repo = fake_github.repo("o/r", git=project.folder, contents={".github/amdbot.toml": DISPATCH})
    repo.workflow(".github/workflows/control.yml")
    red = actions_log(RED.replace("test_evict", "test_new"))
    repo.run(sha=project.base).job("unit", log=PASSED[1])
    repo.run(sha=last).job("unit", "failure", log=red)
    fake_github.runners.execute = lambda job: ("failure", red)
    search = step()
    assert len(search.commits) == 3 and merge[:7] in search.text
    assert (search.state, bool(search.culprit)) == ("culprit" if keeps_old else "undecided", keeps_old)
    assert {job.run.inputs["sha"] for job in fake_github.runners.started} <= {merge, last}
