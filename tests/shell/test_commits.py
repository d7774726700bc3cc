"""Reports on a commit that has no PR."""

import json

import pytest

from amdbot import api
from amdbot.render.brief import brief_json
from tests.cli.project import GREEN, HANG, RED, actions_log
from tests.service.scenes import PATCH

DOCS = {"README.md": "@@ -1 +1 @@\n-a\n+b"}
OTHER = {"pkg/other.py": "@@ -1 +1 @@\n-a = 1\n+a = 2"}
OLD_BREAK = RED.replace("cache", "clock").replace("evict", "tick").replace("IndexError", "KeyError")


def ran(repo, workflow="CI", event="push", branch="main", **logs):
    """A job for each log. One that is None is still running."""
    run = repo.run(workflow, event=event, branch=branch)
    for name, log in logs.items():
        outcome = "in_progress" if log is None else "success" if log == GREEN else "failure"
        run.job(name, outcome, log=actions_log(log or "", failed=log != GREEN))
    return run


def test_main_says_what_is_new_since_the_commit_before(repo, tmp_path):
    before = f"`{repo.tip()[:7]}`"
    ran(repo, unit=GREEN, clock=OLD_BREAK, gpu=HANG, slow=HANG)
    repo.commit("Evict the last", PATCH)
    ran(repo, unit=RED, clock=OLD_BREAK, gpu=GREEN, slow=None)
    ran(repo, "Experiment", "workflow_dispatch", other=HANG)
    report = api.triage("main", repo="o/r", save=tmp_path / "saved")
    assert (report.verdict, report.pr, report.title) == ("pr_caused", None, "main: Evict the last")
    assert {job.name: job.related for job in report.jobs if job.failures} == {
        "unit": "likely",
        "clock": "unlikely",
    }
    assert report.since_last == [
        f"Newly red since {before}: `unit`.",
        f"Still failing as at {before}: `clock`.",
        f"Red at {before}, with no result for this commit: `slow`.",
        f"Passing again since {before}: `gpu`.",
    ]
    assert set(report.since_last) <= set(json.loads(brief_json(report))["warnings"])
    assert "dispatched run of `Experiment` failed" in report.notes[0]
    assert "PR" not in api.markdown(report) and api.replay(tmp_path / "saved") == report


def test_the_change_reaches_back_to_the_last_commit_with_a_result(repo):
    ran(repo, unit=GREEN)
    repo.commit("Evict the last", PATCH)
    repo.run("CI").job("unit", "cancelled")
    repo.commit("Docs", DOCS)
    ran(repo, unit=RED)
    assert (
        api.triage(repo.tip()[:9], repo="o/r").summary.fault == "This commit range likely caused the failure."
    )


def test_a_red_nightly_is_named_though_the_newest_commit_did_not_run_it(repo):
    nightly = ran(repo, "Nightly", "schedule", gpu=HANG)
    repo.commit("Docs", DOCS)
    ran(repo, lint=GREEN)
    report = api.triage("main", repo="o/r")
    assert report.since_last == [f"Red at `{nightly.sha[:7]}`, with no result for this commit: `gpu`."]
    assert (report.next_step.kind, report.next_step.url) == ("inspect", nightly.jobs[0].url)


def test_a_branch_with_no_pr_is_judged_by_all_that_main_lacks(repo):
    repo.commit("Evict the last", PATCH, branch="work")
    repo.commit("Docs", DOCS, branch="work")
    empty = api.triage("work", repo="o/r")
    assert empty.verdict == "incomplete" and "only for a pull request" in empty.next_step.text
    ran(repo, branch="work", unit=RED)
    assert api.triage("work", repo="o/r").verdict == "pr_caused"


def skips(repo, *names, files=DOCS):
    repo.commit("Skips", files)
    run = ran(repo, lint=GREEN)
    for name in names:
        run.job(name, "skipped")


@pytest.mark.parametrize(
    ("name", "skipped"), [("unit", "unit"), ("gpu / test (1)", "gpu"), ("Test arm", "Test ${{ matrix.os }}")]
)
def test_a_red_job_stays_red_while_it_is_skipped_and_until_it_passes(repo, name, skipped):
    red = ran(repo, lint=GREEN, **{name: RED})
    for _ in range(3):
        skips(repo, skipped)
    report = api.triage("main", repo="o/r")
    assert (report.verdict, report.next_step.url) == ("incomplete", red.jobs[1].url)
    assert report.summary.fault == f"Nothing has failed at this commit, but `{name}` failed when it last ran."
    repo.commit("Mend", PATCH)
    ran(repo, lint=GREEN, **{name: GREEN})
    assert api.triage("main", repo="o/r").since_last == [f"Passing again since `{red.sha[:7]}`: `{name}`."]
    skips(repo, skipped)
    assert api.triage("main", repo="o/r").verdict == "green"


def test_a_red_job_that_was_removed_is_forgotten_and_a_green_past_is_not_read(repo, fake_github):
    ran(repo, lint=GREEN)
    for _ in range(4):
        skips(repo, "deploy")
    assert api.triage("main", repo="o/r").verdict == "green" and fake_github.count("GET .*/jobs") == 2
    ran(repo, lint=GREEN, old=RED)
    skips(repo, "deploy")
    skips(repo, "deploy")
    assert api.triage("main", repo="o/r").verdict == "green"


def test_the_change_reaches_back_over_commits_that_skipped_the_red_job(repo):
    green = ran(repo, unit=GREEN, lint=GREEN)
    skips(repo, "unit", files=PATCH)
    skips(repo, "unit")
    repo.commit("Docs", DOCS)
    ran(repo, unit=RED, lint=GREEN)
    report = api.triage("main", repo="o/r")
    assert report.summary.fault == "This commit range likely caused the failure."
    assert report.since_last == [f"Newly red since `{green.sha[:7]}`: `unit`."]


def test_a_green_push_does_not_hide_a_red_nightly_of_its_workflow(repo):
    nightly = ran(repo, event="schedule", gpu=HANG)
    for _ in range(2):
        repo.commit("Docs", DOCS)
        ran(repo, gpu=GREEN)
    report = api.triage("main", repo="o/r")
    assert (report.verdict, report.next_step.url) == ("incomplete", nightly.jobs[0].url)


def test_a_break_that_was_mended_and_came_back_within_the_range_is_not_inherited(repo):
    ran(repo, unit=RED, clock=OLD_BREAK)
    repo.commit("Mend", OTHER)
    ran(repo, unit=GREEN).job("clock", "skipped")
    repo.commit("Break again", {"pkg/third.py": OTHER["pkg/other.py"]})
    ran(repo, unit=RED, clock=OLD_BREAK)
    related = {job.name: job.related for job in api.triage("main", repo="o/r").jobs}
    assert related == {"unit": "possibly", "clock": "unlikely"}


def test_a_commit_is_not_cleared_by_the_runs_and_prs_that_inherited_its_break(repo):
    ran(repo, unit=GREEN)
    guilty = repo.commit("Guilty", OTHER)
    ran(repo, unit=RED)
    for name in "ab":
        pull = repo.pull(files=DOCS, author=name)
        pull.run("CI").job("unit", "failure", log=actions_log(RED))
        api.triage(pull.url)
        repo.commit("Docs", DOCS)
        ran(repo, unit=RED)
    assert api.triage("main", repo="o/r").verdict == "unrelated"
    assert api.triage(guilty, repo="o/r").verdict == "needs_review"


def test_a_failure_that_the_commit_cannot_have_caused_is_still_to_be_looked_into(repo):
    ran(repo, unit=GREEN)
    repo.commit("Docs", DOCS)
    run = ran(repo, unit=RED)
    report = api.triage("main", repo="o/r")
    assert (report.verdict, report.next_step.url) == ("unrelated", run.jobs[0].url)
