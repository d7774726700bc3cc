"""Statuses and check runs of services that amdbot knows in no other way."""

import pytest

from amdbot import api
from amdbot.render import markdown
from tests.service.scenes import PATCH


@pytest.fixture
def repo(fake_github):
    return fake_github.repo("example/project")


@pytest.fixture
def pull(repo):
    pull = repo.pull(7, PATCH, fork=True)
    pull.run("CI").job("unit", log="ok")
    return pull


@pytest.mark.parametrize(
    ("state", "verdict"), [("success", "green"), ("pending", "incomplete"), ("error", "incomplete")]
)
def test_a_status_counts_though_it_is_not_required(repo, pull, state, verdict):
    repo.status(pull.head_sha, "ci/circleci: build", state)
    report = api.triage(pull.url)
    assert report.verdict == verdict and "of 2 jobs passed" in report.summary.completeness


def test_a_red_check_has_its_link_words_and_record_and_is_never_cleared(repo, pull, tmp_path):
    note = {"message": "IndexError: list index out of range", "path": "pkg/cache.py", "start_line": 2}
    about = {"title": "1 issue", "summary": "@someone <b>look</b>", "annotations": [note]}
    repo.check_run(repo.tip(), "scan", "failure", **about)
    repo.check_run(repo.commit(), "scan", "success")
    repo.check_run(pull.head_sha, "scan", "success")
    check = repo.check_run(pull.head_sha, "scan", "failure", **about)
    report = api.triage(pull.url, save=tmp_path / "saved")
    (job,) = report.jobs
    assert (report.verdict, job.related, job.url) == (
        "incomplete",
        "unknown",
        f"{repo.url}/runs/{check['id']}",
    )
    assert job.problem == (
        "It has no log that amdbot can read. On `main` it failed 1 of 2 times, and failed at the base "
        "commit. It says `1 issue: @someone <b>look</b>`. "
        "At `pkg/cache.py:2`: `IndexError: list index out of range`."
    )
    assert (report.next_step.kind, report.next_step.url) == ("inspect", job.url)
    assert "⚪" in markdown(report) and api.replay(tmp_path / "saved") == report


def test_a_link_that_is_no_web_page_is_dropped(repo, pull):
    repo.status(pull.head_sha, "scan", "failure", "javascript:alert(1)")
    assert api.triage(pull.url).jobs[0].url is None


def test_amdbots_own_checks_are_neither_counted_nor_awaited(repo, pull):
    repo.required_checks = ["amdbot", "amdbot/gate"]
    repo.check_run(pull.head_sha, "amdbot", "neutral")
    repo.status(pull.head_sha, "amdbot/gate", "failure")
    report = api.triage(pull.url)
    assert (report.verdict, report.jobs, report.awaited) == ("green", [], [])


def test_statuses_that_cannot_be_read_are_not_taken_for_none(fake_github, pull, monkeypatch):
    monkeypatch.setattr("amdbot.providers.transport.ATTEMPTS", 1)
    fake_github.fail("/status$", 503, times=None)
    report = api.triage(pull.url)
    assert report.verdict == "incomplete" and "statuses" in report.failed_reads[0]


def test_statuses_that_the_token_may_not_read_are_never_green(fake_github, pull):
    del fake_github.accounts.tokens[fake_github.token].permissions["statuses"]
    report = api.triage(pull.url)
    assert (report.verdict, report.failed_reads, report.unjudged) == ("incomplete", [], ["commit statuses"])
    assert "the token may not read the commit's statuses" in report.summary.completeness
    assert (report.next_step.kind, report.next_step.url) == ("inspect", pull.url)


def test_check_runs_that_the_token_may_not_read_count_once_github_tells_of_a_bad_one(fake_github, repo, pull):
    del fake_github.accounts.tokens[fake_github.token].permissions["checks"]
    report = api.triage(pull.url)
    assert (report.verdict, report.next_step.kind) == ("green", "none")
    assert report.summary.completeness.endswith("Other Apps' checks were not read.")
    repo.check_run(pull.head_sha, "scan", "failure")
    report = api.triage(pull.url)
    assert (report.verdict, report.unjudged, report.next_step.url) == ("incomplete", [], pull.url)
    assert "the token may not read the commit's check runs" in report.summary.completeness
