"""Reports on PRs whose CI is on Buildkite."""

import pytest

from amdbot import api
from amdbot.errors import AmdbotError
from tests.cli.project import RED, actions_log
from tests.fake_buildkite import agent_log
from tests.providers.buildkite.scenes import GUILTY, OLD_BREAK, PASSES, base_build, red_build, verdicts
from tests.service.scenes import PATCH


def test_a_job_with_a_status_and_an_entry_is_one_job_with_the_usual_verdict(pipeline, pull, repo, tmp_path):
    repo.required_checks = ["buildkite/ci/pr"]
    base_build(pipeline)
    build = red_build(pipeline, pull)
    pull.run("Lint").job("lint", log="ok")
    report = api.triage(pull.url, save=tmp_path / "saved")
    assert (report.verdict, verdicts(report)) == ("pr_caused", {"Unit": "likely", "Clock": "unlikely"})
    assert [(job.url.rpartition("#")[2], job.required) for job in report.jobs] == [
        (job.id, True) for job in build.jobs
    ]
    assert "1 of 3 jobs passed" in report.summary.completeness and report.unjudged == []
    assert "required `buildkite/ci/pr` failed" in report.summary.merge
    assert api.replay(tmp_path / "saved") == report


@pytest.mark.parametrize("statuses", ["jobs", "build"])
@pytest.mark.parametrize("token", ["none", "of an outsider", "revoked"])
def test_a_contributor_gets_the_same_from_a_public_pipeline(
    fake_buildkite, pipeline, pull, monkeypatch, statuses, token
):
    pipeline.statuses, fake_buildkite.is_member = statuses, False
    monkeypatch.setenv("BUILDKITE_API_TOKEN", {"none": "", "revoked": "old"}.get(token, fake_buildkite.token))
    base_build(pipeline)
    red_build(pipeline, pull)
    report = api.triage(pull.url)
    assert {name.lower(): v for name, v in verdicts(report).items()} == {
        "unit": "likely",
        "clock": "unlikely",
    }
    assert not report.failed_reads and any("public results" in note for note in report.notes)
    assert (fake_buildkite.count("/v2/") == 0) == (token == "none")


@pytest.mark.parametrize("statuses", ["jobs", "build"])
def test_a_private_pipeline_without_a_token_says_what_is_missing(pipeline, pull, no_token, statuses):
    pipeline.statuses, pipeline.public = statuses, False
    base_build(pipeline)
    red_build(pipeline, pull)
    report = api.triage(pull.url)
    assert (report.verdict, report.next_step.kind, report.failed_reads) == ("incomplete", "inspect", [])
    assert set(verdicts(report).values()) == {"unknown"}
    assert all("BUILDKITE_API_TOKEN" in job.problem for job in report.jobs)
    assert "On `main` it failed 1 of 1 time, and failed at the base commit" in report.jobs[-1].problem


@pytest.mark.parametrize("token", [True, False])
def test_the_address_of_a_build_or_a_job(pipeline, pull, monkeypatch, token):
    if not token:
        monkeypatch.delenv("BUILDKITE_API_TOKEN")
    build, repo = red_build(pipeline, pull), None if token else "example/project"
    for address in (build.url, f"{build.url}/steps/canvas?jid={build.jobs[0].id}"):
        report = api.triage(address, repo=repo)
        assert (report.pr, report.verdict, len(report.jobs)) == (7, "pr_caused", 2)
    with pytest.raises(AmdbotError, match="Build 9 of example/ci is private or does not exist"):
        api.triage(build.url[:-1] + "9", repo="example/project")


@pytest.mark.parametrize("token", [True, False])
def test_a_build_of_main_is_judged_against_the_last_green_one(pipeline, repo, monkeypatch, token):
    if not token:
        monkeypatch.delenv("BUILDKITE_API_TOKEN")
    pipeline.build().job("Unit", log=PASSES)
    repo.commit("Break it", PATCH)
    (build := pipeline.build()).job("Unit", "failed", GUILTY)
    report = api.triage(build.url, repo=repo.name)
    assert (report.pr, list(verdicts(report).values())) == (None, ["likely"])


def test_the_control_is_where_the_head_left_the_branch_however_long_ago(pipeline, pull, repo):
    base_build(pipeline)
    for _ in range(45):
        repo.commit("Mend the clock", {"pkg/clock.py": "@@ -1 +1 @@\n-a\n+b"})
        pipeline.build().job("Clock", log=PASSES)
    pipeline.build(pull).job("Clock", "failed", OLD_BREAK)
    (job,) = api.triage(pull.url).jobs
    assert (job.related, job.failures[0].reasons[0].kind) == ("unlikely", "fixed_on_base")


def test_the_base_branch_may_have_a_pipeline_of_its_own(fake_buildkite, pipeline, pull, repo):
    base_build(fake_buildkite.pipeline(repo, "main"))
    red_build(pipeline, pull)
    assert verdicts(api.triage(pull.url))["Clock"] == "unlikely"


def test_a_build_that_only_names_the_base_branch_clears_nothing(pipeline, pull, repo):
    other = repo.pull(8, PATCH, author="example-other")
    base_build(pipeline, commit=other.head_sha, source="api")
    red_build(pipeline, pull)
    assert verdicts(api.triage(pull.url))["Clock"] != "unlikely"


def test_endings_that_only_the_api_tells(pipeline, pull):
    build, cut_off = pipeline.build(pull), agent_log("tests/test_a.py::test_a ", None)
    build.job("lost", "failed", cut_off, exit_status=-1)
    build.job("stopped", "failed", cut_off, exit_status=255, signal_reason="agent_stop")
    build.job("refused", "failed", exit_status=-1, signal_reason="agent_refused")
    build.job("expired", "expired")
    build.job("slow", "timed_out", cut_off, exit_status=-1, signal_reason="cancel")
    build.job("canceled", "canceled", cut_off)
    build.job("broke first", "failed", agent_log(RED, None), exit_status=-1)
    report = api.triage(pull.url)
    classes = {job.name: job.failures[0].class_ for job in report.jobs}
    runner = dict.fromkeys(["lost", "stopped", "refused", "expired"], "runner")
    assert classes == runner | {"slow": "timeout", "canceled": "cancelled", "broke first": "test_failure"}
    assert verdicts(report)["broke first"] == "likely" and not report.failed_reads


def test_a_soft_failure_is_judged_but_holds_up_no_merge(pipeline, pull, repo):
    repo.required_checks = ["buildkite/ci/pr"]
    pipeline.build(pull).job("Unit", "failed", GUILTY, soft_failed=True)
    report = api.triage(pull.url)
    assert (report.verdict, report.jobs[0].required) == ("pr_caused", False)
    assert report.summary.merge.startswith("No required check blocks") and "softly" in " ".join(report.notes)


def test_blocked_steps_are_not_tested_and_not_awaited(pipeline, pull):
    build = pipeline.build(pull)
    build.job("Unit", log=PASSES)
    build.block("Run the AMD tests")
    build.job("AMD: Unit", "blocked")
    build.job("AMD: Kernels", "waiting")
    build.job("Only on main", "broken")
    report = api.triage(pull.url)
    assert report.summary.completeness == (
        "CI has finished: 1 of 4 jobs passed; 1 skipped, which tested nothing; "
        "2 blocked, and so not tested: `AMD: Unit`, `AMD: Kernels`."
    )


def test_a_step_that_a_failure_held_back_leaves_the_report_incomplete(pipeline, pull):
    base_build(pipeline)
    build = pipeline.build(pull)
    build.job("Clock", "failed", OLD_BREAK)
    build.job("Unit tests", "waiting_failed")
    report = api.triage(pull.url)
    assert report.verdict == "incomplete" and "because another failed first" in report.summary.completeness


def test_a_retry_replaces_its_job_and_a_running_build_is_awaited(pipeline, pull):
    retry = pipeline.build(pull).job("Unit", "failed", GUILTY).retry()
    report = api.triage(pull.url)
    assert (report.verdict, report.next_step.kind, verdicts(report)) == ("incomplete", "wait", {})
    retry.finish("passed", PASSES)
    assert api.triage(pull.url).verdict == "green"


def test_a_test_may_move_between_parallel_jobs(pipeline, pull):
    for build, logs in ((pipeline.build(), [OLD_BREAK, PASSES]), (pipeline.build(pull), [PASSES, OLD_BREAK])):
        for index, log in enumerate(logs):
            shard = {"parallel_group_index": index, "parallel_group_total": 2, "step": {"id": "s"}}
            build.job(f"Python 2 tests {index + 1}", "passed" if log == PASSES else "failed", log, **shard)
    assert verdicts(api.triage(pull.url)) == {"Python 2 tests (shard 2/2)": "unlikely"}


def test_steps_with_one_label_are_no_controls_for_each_other(pipeline, pull):
    for build, red in ((pipeline.build(), "cuda"), (pipeline.build(pull), "rocm")):
        for key in ("cuda", "rocm"):
            build.job("Clock", *(("failed", OLD_BREAK) if key == red else ("passed", PASSES)), step_key=key)
    assert verdicts(api.triage(pull.url)) == {"Clock [rocm]": "possibly"}


def test_a_later_build_of_some_steps_hides_no_failure_of_the_others(pipeline, pull):
    red_build(pipeline, pull)
    again = pipeline.build(pull)
    again.job("Clock", log=PASSES)
    again.job("Unit", "blocked")
    report = api.triage(pull.url)
    assert [(job.name, job.related) for job in report.jobs] == [("Unit", "likely")]


def test_a_triggered_build_stands_for_its_trigger(fake_buildkite, pipeline, pull, repo):
    gpu = fake_buildkite.pipeline(repo, "gpu", statuses=None).build(pull, source="trigger_job")
    gpu.job("Unit", "failed", GUILTY)
    build = pipeline.build(pull)
    build.job("GPU", "failed", type="trigger", triggered_build={"web_url": gpu.url})
    build.job("Elsewhere", "failed", type="trigger", triggered_build=None)
    assert verdicts(api.triage(pull.url)) == {"Unit": "likely", "Elsewhere": "unknown"}


def test_a_job_of_actions_with_the_same_name_stays_apart(pipeline, pull, repo):
    repo.run("CI").job("Clock", "failure", log=actions_log(RED.replace("cache", "clock")))
    pipeline.build().job("Clock", log=PASSES)
    pull.run("CI").job("Clock", log="ok")
    pipeline.build(pull).job("Clock", "failed", OLD_BREAK)
    assert verdicts(api.triage(pull.url)) == {"Clock": "possibly"}


@pytest.mark.parametrize("pattern", [r"/v2/.*/builds/2$", r"/v2/.*/builds$", "log.txt"])
def test_an_outage_clears_nothing(fake_buildkite, pipeline, pull, pattern):
    base_build(pipeline)
    pipeline.build(pull).job("Clock", "failed", OLD_BREAK)
    fake_buildkite.fail(pattern, 503, times=None)
    report = api.triage(pull.url)
    assert report.verdict not in ("green", "unrelated") and "503" in report.failed_reads[0]


def test_an_uploaded_report_names_the_test_that_the_log_does_not(pipeline, pull):
    log = agent_log("generated xml file: /work/report.xml\n1 failed in 0.02s\n", command="pytest -q")
    log += "~~~ Uploading artifacts\n"
    failure = '<failure message="IndexError: list index out of range">pkg/cache.py:2: IndexError</failure>'
    case = f'<testcase classname="tests.test_cache" name="test_evict">{failure}</testcase>'
    job = pipeline.build(pull).job("Unit", "failed", log)
    job.artifacts["report.xml"] = f'<testsuite name="pytest">{case}</testsuite>'
    (job,) = api.triage(pull.url).jobs
    assert ["test_evict" in test for failure in job.failures for test in failure.tests] == [True]
