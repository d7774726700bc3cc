"""JUnit reports from a run's artifacts, through the fake GitHub."""

import io
import zipfile

import pytest
import tenacity

from amdbot import api
from amdbot.config import Settings
from amdbot.pipeline import reports
from amdbot.providers import transport
from tests.cli.project import GREEN, RED, actions_log
from tests.logs.junit.reports import CLEAN, FAILING, TEST, TRACE, case, report

CHANGED_TEST = {"tests/test_cache.py": "@@ -1 +1 @@\n-    assert a == 1\n+    assert a == 2"}
CODE = {"pkg/other.py": "@@ -1 +1 @@\n-a = 1\n+a = 2"}
QUIET = ".\n1 passed in 0.01s\n"
ARTIFACTS = "GET /repos/.*/artifacts"


@pytest.fixture
def repo(fake_github):
    return fake_github.repo("o/r")


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.xml", text)
    return content.getvalue()


def log_of(output, red, *artifacts):
    upload = "##[group]Run actions/upload-artifact@v4\n  path: junit.xml\n##[endgroup]\n" + "".join(
        f"Artifact {each.name} has been successfully uploaded! Artifact ID is {each.id}\n"
        for each in artifacts
    )
    step, cleaning, rest = actions_log(output, red).rpartition("2026-")
    return (
        step
        + "".join(f"2026-01-02T03:04:05.0000000Z {line}\n" for line in upload.splitlines())
        + cleaning
        + rest
    )


def job(run, output, xml, name="test", red=False):
    artifact = run.artifact(
        f"junit-{name}", xml if isinstance(xml, bytes) else zipped(junit=xml, pom="<project/>")
    )
    return run.job(name, "failure" if red else "success", log=log_of(output, red, artifact))


def test_a_report_proves_that_a_quiet_green_job_ran_the_changed_test(repo, fake_github):
    own = job(run := repo.pull(7, CHANGED_TEST).run("CI"), QUIET, CLEAN)
    for _ in range(2):  # The second time, history has it.
        (entry,) = api.triage(run.url).coverage
        assert (entry.status, entry.url) == ("passed", own.url)
        assert fake_github.count(ARTIFACTS) == 2


def test_a_red_jobs_failure_comes_from_its_report_and_is_set_beside_the_bases(repo):
    token = "ghp_" + "a1B2" * 9
    failing = FAILING.replace("</failure>", f"</failure><system-out>{token}</system-out>")
    job(repo.run("CI"), "Running\n", failing, red=True)
    job(run := repo.pull(7, CODE).run("CI"), "Running\n", failing, red=True)
    found = api.triage(run.url)
    (failure,) = found.jobs[0].failures
    assert (failure.tests, failure.related, found.verdict) == ([TEST], "unlikely", "incomplete")
    stored = [file for file in Settings.load().home.rglob("*") if file.is_file()]
    assert stored and not any(token.encode() in file.read_bytes() for file in stored)


def test_a_green_job_stays_green_and_its_failed_test_shows(repo):
    job(run := repo.pull(7, CHANGED_TEST).run("CI"), QUIET, FAILING)
    found = api.triage(run.url)
    assert (found.jobs, found.coverage[0].status) == ([], "failed")


def test_an_ordinary_triage_asks_for_no_artifact(repo, fake_github):
    run = repo.pull(7, CHANGED_TEST).run("CI")
    job(run, GREEN, CLEAN, "test-verbose")
    job(run, GREEN.replace("test_evict", "test_fill") + RED, FAILING, "test-red", red=True)
    run.job("test-quiet", log=actions_log(QUIET, failed=False))
    api.triage(run.url)
    assert fake_github.count(ARTIFACTS) == 0


def test_requests_are_capped_and_red_jobs_say_what_was_left(repo, fake_github, monkeypatch):
    monkeypatch.setattr(reports, "MAX_DOWNLOADS", 2)
    run = repo.pull(7, CODE).run("CI")
    for name in "abc":
        job(run, "Running\n", FAILING, name, red=True)
    found = api.triage(run.url)
    assert fake_github.count(ARTIFACTS) == 3
    assert sorted(bool(each.failures[0].tests) for each in found.jobs) == [False, True, True]
    assert any("Only 2 artifacts" in note for note in found.notes) and not found.failed_reads


def test_a_red_jobs_report_that_did_not_come_is_a_failed_read(repo, fake_github, monkeypatch):
    monkeypatch.setattr(transport, "_backoff", tenacity.wait_none())
    job(run := repo.pull(7, CODE).run("CI"), "Running\n", FAILING, red=True)
    fake_github.fail("GET .*/zip", 500, times=None)
    assert "500" in api.triage(run.url).failed_reads[0]


def test_a_replay_under_another_profile_keeps_what_the_reports_said(repo, tmp_path):
    job(repo.run("CI"), "Running\n", FAILING, red=True)
    both = report(case(error=TRACE), case("test_fill", TRACE.replace("IndexError", "KeyError")))
    job(run := repo.pull(7, CODE).run("CI"), "Running\n", both, red=True)
    found = api.triage(run.url, save=tmp_path / "saved")
    (profile := tmp_path / "other.toml").write_text('name = "other"')
    again = api.replay(tmp_path / "saved", profile=profile)
    assert len(found.jobs[0].failures) == 2 and (again.verdict, again.jobs) == (found.verdict, found.jobs)


def test_only_what_this_attempt_of_this_job_uploaded_is_read(repo, fake_github):
    run = repo.pull(7, CODE).run("CI")
    job(run, "Running\n", report(case("test_old", TRACE)), red=True)
    (again,) = run.rerun()
    elsewhere = repo.run("Other").artifact("junit", zipped(junit=FAILING))
    again.finish("failure", log_of("Running\n", True, elsewhere, run.artifact("coverage-report", b"x")))
    assert api.triage(run.url).jobs[0].failures[0].tests == []
    assert fake_github.count(rf"GET /repos/.*/artifacts/(?:{elsewhere.id}|{run.artifacts[1].id})/") == 0


def test_a_report_from_before_the_job_began_proves_nothing(repo):
    job(
        run := repo.pull(7, CHANGED_TEST).run("CI"),
        QUIET,
        report(case(), suite='timestamp="2020-01-01T00:00:00"'),
    )
    assert api.triage(run.url).coverage[0].status == "unknown"


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (zipped(a=FAILING, b=CLEAN[:-30]), "cut off"),
        (zipped(a=FAILING)[:-30], "cannot be unpacked"),
        (b"x" * 5000, "larger than"),
    ],
    ids=["cut report", "cut zip", "large"],
)
def test_the_log_stands_where_an_artifact_cannot_be_read(repo, monkeypatch, content, why):
    monkeypatch.setattr(reports, "MAX_REPORT_BYTES", 4000)
    job(run := repo.pull(7, CODE).run("CI"), "Running\n", content, red=True)
    found = api.triage(run.url)
    assert found.jobs[0].failures[0].tests == []
    assert any(why in note for note in found.notes)


def test_a_download_that_failed_is_tried_at_the_next_triage(repo, fake_github, monkeypatch):
    monkeypatch.setattr(transport, "_backoff", tenacity.wait_none())
    job(run := repo.pull(7, CHANGED_TEST).run("CI"), QUIET, CLEAN)
    fault = fake_github.fail("GET .*/zip", 500, times=None)
    assert api.triage(run.url).coverage[0].status == "unknown"
    fault.times = fault.hits
    assert api.triage(run.url).coverage[0].status == "passed"
