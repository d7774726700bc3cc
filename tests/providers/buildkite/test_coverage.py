"""Did a build test the change? By its jobs' JUnit reports, and by the steps that the tree declares."""

import pytest

from amdbot import api
from tests.fake_buildkite import agent_log
from tests.logs.junit.reports import CLEAN, FAILING, TEST
from tests.pipeline.test_reports import CHANGED_TEST, QUIET
from tests.source.projects import Project
from tests.source.test_declared_steps import AMD, FILES, NVIDIA

UPLOAD = "~~~ Uploading artifacts\n$ buildkite-agent artifact upload out/junit.xml\n"


def test_each_attempt_has_its_own_report(pipeline, repo, fake_buildkite):
    pull = repo.pull(7, CHANGED_TEST)
    first = pipeline.build(pull).job("Tests", "failed", agent_log("Running\n") + UPLOAD)
    first.artifacts = {"out/junit.xml": FAILING, "out/coverage.xml": "<coverage/>", "out/test.log": "x"}
    assert [failure.tests for failure in api.triage(pull.url).jobs[0].failures] == [[TEST]]
    assert fake_buildkite.count("/v2/.*/artifacts") == 2

    first.retry().finish("passed", agent_log(QUIET, 0) + UPLOAD).artifacts = {"out/junit.xml": CLEAN}
    (entry,) = api.triage(pull.url).coverage
    assert (entry.status, entry.url.rpartition("#")[2]) == ("passed", first.retried_in.id)


def test_a_report_is_found_though_the_log_mentions_none(pipeline, repo):
    pull = repo.pull(7, CHANGED_TEST)
    pipeline.build(pull).job("Tests", log=agent_log(QUIET, 0, "make test")).artifacts = {"junit.xml": CLEAN}
    assert [entry.status for entry in api.triage(pull.url).coverage] == ["passed"]


@pytest.mark.parametrize("token", [True, False])
def test_a_vllm_build_whose_amd_mirror_is_blocked(fake_github, fake_buildkite, tmp_path, monkeypatch, token):
    monkeypatch.setenv("BUILDKITE_API_TOKEN", fake_buildkite.token if token else "")
    project = Project(tmp_path / "tree")
    project.commit(FILES)
    project.git("checkout", "-b", "work")
    head = project.commit({"vllm/lora_config.py": "RANK = 2\n"})
    project.git("checkout", "main")
    repo = fake_github.repo("vllm-project/vllm", git=project.folder)
    build = fake_buildkite.pipeline(repo).build(pull := repo.pull(7, head_sha=head))
    build.job(NVIDIA["name"], log=agent_log(QUIET, 0), step_key=NVIDIA["key"])
    build.block(f"Run {AMD['name']}")
    build.job(AMD["name"], "blocked", step_key=AMD["key"])
    report = api.triage(pull.url)
    assert {entry.hardware: entry.status for entry in report.coverage} == {
        "NVIDIA": "passed",
        "AMD": "not_run",
    }
    assert any(warning.startswith("Not tested on AMD") for warning in report.coverage_warnings)
