"""Reports on a commit that has no PR."""

from amdbot import api
from tests.cli.project import GREEN, HANG, RED, actions_log
from tests.service.scenes import PATCH

DOCS = {"README.md": "@@ -1 +1 @@\n-a\n+b"}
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
