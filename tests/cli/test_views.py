"""`--job` and `--verbose`, through the real command."""

import json

import pytest

from tests.cli.project import HANG, RED, actions_log
from tests.render.page import Page


@pytest.fixture
def pull(fake_github):
    pull = fake_github.repo("o/r").pull(7, files={"pkg/cache.py": "@@ -2 +2 @@\n-a\n+b"})
    run = pull.run("CI")
    run.job("unit", "failure", log=actions_log(RED))
    run.job("gpu", "failure", log=actions_log(HANG))
    return pull


def test_job_narrows_what_is_printed_and_not_what_is_posted_saved_or_judged(amdbot, pull, tmp_path):
    flags = ["--job", "gpu", "--fail-on", "likely"]
    done = amdbot("triage", pull.url, *flags, "--post", "--save", tmp_path / "saved", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"]) == (1, "pr_caused")
    assert [job["name"] for job in report["jobs"]] == ["gpu"] and len(report["groups"][0]["rows"]) == 1
    assert "IndexError" in pull.comments[0].body
    replay = amdbot("triage", "--snapshot", tmp_path / "saved", "--job", "unit", "--markdown").stdout
    assert "IndexError" in replay and "GPU Hang" not in replay


def test_a_job_that_fits_none_is_refused_after_the_report_is_posted(amdbot, pull):
    done = amdbot("triage", pull.url, "--job", "wheel", "--post")
    assert (done.returncode, done.stdout, len(pull.comments)) == (2, "", 1)
    assert done.stderr.endswith("Name one of `unit`, `gpu`\n")


def test_each_view_links_to_the_log_and_to_the_comparison_that_clears_it(amdbot, fake_github, tmp_path):
    repo = fake_github.repo("o/r")
    repo.run("CI").job("gpu")
    start, _, end = repo.tip(), *(repo.commit(title, {"README.md": "@@ -1 +1 @@\n-a\n+b"}) for title in "AB")
    job = repo.run("CI").job("gpu", "failure", log=actions_log(HANG))
    comparison, saved = f"{repo.url}/compare/{start}...{end}", tmp_path / "saved"
    comment = amdbot("triage", f"{repo.url}/tree/main", "--save", saved, "--markdown").stdout
    proof, log = Page(comment.partition("| 🟢")[2]).links
    assert proof == comparison and log.startswith(f"{job.url}#step:")
    in_full, brief = (amdbot("triage", "--snapshot", saved, view).stdout for view in ("--job=gpu", "--brief"))
    assert {comparison, log} <= set(in_full.split())
    assert json.loads(brief)["causes"][0]["proof_url"] == comparison


def test_explain_shows_one_of_several_logs_and_for_a_program_still_names_their_job(amdbot, tmp_path):
    (tmp_path / "unit.log").write_text(actions_log(RED))
    (tmp_path / "gpu.log").write_text(actions_log(HANG))
    arguments = ["explain", "unit.log", "gpu.log", "--job", "gpu"]
    picked = amdbot(*arguments).stdout
    assert "GPU Hang" in picked and "IndexError" not in picked
    assert [job["name"] for job in json.loads(amdbot(*arguments, "--json").stdout)["jobs"]] == ["gpu", "gpu"]
