"""Builds that could pass for green, or for this repository's, and replies with fewer or other fields."""

import pytest

from amdbot import api
from amdbot.config.experiments import Dispatch
from amdbot.errors import AmdbotError
from amdbot.providers.buildkite.values import ORDER_KEY
from amdbot.providers.starting import JobOrder
from tests.fake_buildkite import agent_log
from tests.providers.buildkite.scenes import (
    GUILTY,
    OLD_BREAK,
    PASSES,
    base_build,
    red_build,
    status_event,
    verdicts,
)
from tests.providers.buildkite.test_bot import settle_down, synced


@pytest.fixture
def private(fake_github, fake_buildkite):
    """Another repository's pipeline, which the token may read."""
    other = fake_github.repo("other/private")
    return fake_buildkite.pipeline(other, org="other", public=False, statuses=None)


@pytest.mark.parametrize("way", ["same commit", "no such build", "outage", "scope"])
def test_a_status_gets_no_log_of_another_repository_read(fake_buildkite, private, pull, repo, way):
    base_build(private, commit=repo.tip())
    link = private.build(commit=pull.head_sha).job("Clock", "failed", OLD_BREAK).url
    if way == "no such build":
        link = link.replace("/2#", "/9#")
    elif way == "outage":
        fake_buildkite.fail("builds/2$", 503, times=None)
    elif way == "scope":
        fake_buildkite.scopes.remove("read_builds")
    for sha in (pull.head_sha, repo.tip()):
        repo.status(sha, "Clock", "failure", link)
    assert verdicts(api.triage(pull.url)) == {"Clock": "unknown"}
    synced(repo)
    assert fake_buildkite.count(r"/v2/.*(log\.txt|artifacts)") == 0


@pytest.mark.parametrize("source", ["webhook", "api"])
def test_a_job_cannot_pass_its_build_off_as_an_experiment(pipeline, pull, source):
    pull.run("Lint").job("lint", log="ok")
    pipeline.build(pull, source=source, meta_data={ORDER_KEY: "x"}).job("Unit", "failed", GUILTY)
    assert verdicts(api.triage(pull.url)) == {"Unit": "likely"}


def test_an_experiment_is_no_ci_of_its_commit_and_a_triggered_build_is_no_experiment(
    pipeline, pull, providers
):
    order, dispatch = (
        JobOrder(pull.head_sha, "buildkite/ci", "Unit"),
        Dispatch(workflow="buildkite:example/ci"),
    )
    pipeline.build(commit=order.sha, source="trigger_job", meta_data={ORDER_KEY: order.key})
    assert providers.ci.find_jobs([order], dispatch) == {}
    providers.ci.start_job(order, dispatch)
    pipeline.builds[1].job("Unit", "failed", GUILTY)
    assert api.triage(pull.url).jobs == []


def test_two_builds_of_one_pipeline_that_a_build_triggers_both_count(fake_buildkite, pipeline, pull, repo):
    gpu, build = fake_buildkite.pipeline(repo, "gpu", statuses=None), pipeline.build(pull)
    for label, state, log in (("MI300", "failed", GUILTY), ("H100", "passed", PASSES)):
        (started := gpu.build(pull, source="trigger_job")).job("Unit", state, log)
        build.job(label, state, type="trigger", triggered_build={"web_url": started.url})
    assert verdicts(api.triage(pull.url)) == {"Unit": "likely"}


def test_a_triggered_build_gives_way_to_that_of_its_triggers_retry(fake_buildkite, pipeline, pull, repo):
    gpu = fake_buildkite.pipeline(repo, "gpu", statuses=None)
    gpu.build(pull).job("Unit", "failed", GUILTY)
    gpu.build(pull).job("Unit", log=PASSES)
    first, second = ({"triggered_build": {"web_url": build.url}} for build in gpu.builds)
    pipeline.build(pull).job("GPU", "failed", type="trigger", **first).retry().finish("passed", **second)
    assert api.triage(pull.url).verdict == "green"


@pytest.mark.parametrize("state", ["running", "canceled"])
def test_a_later_build_of_some_steps_does_not_stand_for_one_that_has_not_ended(pipeline, pull, state):
    pipeline.build(pull).job("Unit", state)
    pipeline.build(pull).job("Clock", log=PASSES)
    assert api.triage(pull.url).verdict == "incomplete"


def test_a_job_stands_until_its_retry_is_listed(pipeline, pull):
    base_build(pipeline)
    red_build(pipeline, pull).jobs[0].fields |= {"retried": True, "retried_in_job_id": "not-listed"}
    assert verdicts(api.triage(pull.url)) == {"Unit": "likely", "Clock": "unlikely"}


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"state": "finished", "exit_status": 0}, "green"),
        ({"state": "finished", "exit_status": 1}, "pr_caused"),
        ({"state": "passed", "soft_failed": True, "exit_status": 1}, "pr_caused"),
    ],
)
def test_the_exit_status_decides_where_the_state_does_not(pipeline, pull, fields, verdict):
    pipeline.build(pull).job("Unit", log=GUILTY).fields |= fields
    assert api.triage(pull.url).verdict == verdict


@pytest.mark.parametrize("waits", [True, False])
def test_a_broken_step_behind_a_failure_was_held_back(pipeline, pull, waits):
    base_build(pipeline)
    build = pipeline.build(pull)
    build.job("Clock", "failed", OLD_BREAK)
    if waits:
        build.job(None, None, type="waiter")
    build.job("Unit tests", "broken")
    assert ("because another failed first" in api.triage(pull.url).summary.completeness) == waits


@pytest.mark.parametrize("first", [":pipeline:", "bootstrap", "Upload pipeline"])
def test_a_build_whose_steps_are_all_blocked_is_not_green(pipeline, pull, first):
    build = pipeline.build(pull)
    build.job(first, log=agent_log("", 0, "buildkite-agent pipeline upload"))
    build.block("Run CI")
    build.job("Kernels", "blocked")
    assert api.triage(pull.url).verdict == "incomplete"


@pytest.mark.parametrize(("is_listed", "verdict"), [(True, "pr_caused"), (False, "incomplete")])
def test_without_a_token_a_job_with_no_status_is_not_overlooked(
    fake_buildkite, pipeline, pull, no_token, is_listed, verdict
):
    base_build(pipeline)
    (build := pipeline.build(pull)).job("Clock", "failed", OLD_BREAK)
    pipeline.statuses = "build"
    build.job("Unit", "failed", GUILTY)
    if not is_listed:  # The download needs no more than the page's cookie.
        fake_buildkite.fail("data/jobs", 404, times=None)
    report = api.triage(pull.url)
    assert (report.verdict, verdicts(report)["clock"]) == (verdict, "unlikely")
    assert is_listed or "more jobs" in report.summary.completeness
    assert report.next_step.kind not in ("none", "merge")
    assert is_listed or (report.next_step.kind, report.next_step.url) == ("inspect", build.url)


def test_a_build_that_may_have_more_jobs_is_not_said_to_be_still_to_run(
    fake_buildkite, pipeline, pull, no_token
):
    pipeline.public = False
    pipeline.build(pull).job("Unit", log=PASSES)
    del pull.repo.statuses[pull.head_sha, "buildkite/ci/pr"]
    report = api.triage(pull.url)
    assert report.verdict == "incomplete" and "other jobs of `buildkite/ci`" in report.next_step.text


def test_without_a_token_a_soft_failure_shows_behind_its_green_status(pipeline, pull, no_token):
    pipeline.build(pull).job("Unit", "passed", GUILTY, soft_failed=True)
    assert verdicts(api.triage(pull.url)) == {"unit": "likely"}


def test_the_public_download_is_tried_though_the_builds_page_is_missing(
    fake_buildkite, pipeline, pull, no_token
):
    red_build(pipeline, pull)
    fake_buildkite.fail("GET /example/ci/builds/", 404, times=None)
    api.triage(pull.url)
    assert (fake_buildkite.count("/download$"), fake_buildkite.count("builds/1$")) == (2, 1)


def test_with_only_the_api_links_are_still_buildkites_own(fake_buildkite, pipeline, pull, monkeypatch):
    monkeypatch.delenv("BUILDKITE_WEB_URL")
    base_build(pipeline)
    build = red_build(pipeline, pull)
    for address in (pull.url, build.url):
        report = api.triage(address)
        assert [(job.url, job.related) for job in report.jobs] == [
            (build.jobs[0].url, "likely"),
            (build.jobs[1].url, "unlikely"),
        ]
    assert {request.status for request in fake_buildkite.requests} == {200}


def test_a_builds_address_with_a_bad_token_names_the_token(pipeline, pull, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BUILDKITE_API_TOKEN", "old")
    with pytest.raises(AmdbotError, match=r"Renew BUILDKITE_API_TOKEN.*--repo"):
        api.triage(red_build(pipeline, pull).url)


def test_an_outage_does_not_leave_the_merge_gate_open(bot, fake_buildkite, pipeline, pull, repo):
    repo.contents[".github/amdbot.toml"] = '[merge_gate]\nworkflows = ["buildkite/ci"]'
    (build := pipeline.build(pull)).job("Unit", log=PASSES)
    bot.deliver(status_event(repo, build.status))
    settle_down(bot)
    assert repo.statuses[pull.head_sha, "amdbot/gate"] == "success"
    build.job("Unblocked", "failed", GUILTY)
    fake_buildkite.fail("/v2/", 503, times=None)
    bot.deliver(status_event(repo, build.status))
    bot.time_passes()
    assert repo.statuses[pull.head_sha, "amdbot/gate"] == "pending"
