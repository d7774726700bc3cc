"""Where requests go, how fast, and how often. The fake fails any test in which the token leaves its API."""

import pytest

from amdbot import api
from amdbot.config import Settings
from amdbot.config.experiments import Dispatch
from amdbot.errors import AmdbotError
from amdbot.providers import RateLimited, Refused, Temporary
from amdbot.providers.buildkite import pace, parse_link
from amdbot.providers.buildkite.links import web_url
from amdbot.providers.buildkite.provider import _unstamped
from amdbot.providers.github import connect
from amdbot.providers.starting import JobOrder
from amdbot.service.doctor import examine
from amdbot.service.settings import BotSettings
from tests.fake_buildkite import agent_log
from tests.providers.buildkite.scenes import GUILTY, base_build, red_build, verdicts

FIRST = "buildkite:example/ci/1"


@pytest.mark.parametrize(
    ("address", "job_or_run"),
    [
        ("https://buildkite.com/Example/CI/builds/1", FIRST),
        ("buildkite.com/example/ci/builds/1/steps/canvas?sid=0a1b", FIRST),
        ("https://buildkite.com/example/ci/builds/1#annotation-tests", FIRST),
        ("https://buildkite.com/example/ci/builds/1#0a1b-2c/120-135", f"{FIRST}/0a1b-2c"),
        ("https://buildkite.com/organizations/example/pipelines/ci/builds/1/jobs/0a1b/log", f"{FIRST}/0a1b"),
        ("https://buildkite.com.example.org/example/ci/builds/1", None),
        ("https://buildkite.com@example.org/example/ci/builds/1", None),
        ("https://buildkite.com/../ci/builds/1", None),
        ("https://buildkite.com/example/ci/builds/1x", None),
    ],
)
def test_addresses(address, job_or_run):
    link = parse_link(address, Settings())
    assert (link and (link.job_id or link.run_id)) == job_or_run


def test_the_web_site_follows_the_api():
    assert web_url(Settings()) == "https://buildkite.com"
    assert web_url(Settings(buildkite_api_url="http://127.0.0.1:8000/v2/")) == "http://127.0.0.1:8000"


def test_a_status_cannot_choose_the_host_or_another_commits_build(fake_buildkite, pipeline, pull, repo):
    private = base_build(pipeline)
    repo.status(pull.head_sha, "elsewhere", "failure", f"{fake_buildkite.storage_url}/example/ci/builds/1")
    repo.status(pull.head_sha, "another commit", "failure", private.jobs[1].url)
    report = api.triage(pull.url)
    assert verdicts(report) == {"elsewhere": "unknown", "another commit": "unknown"}
    assert [request.path for request in fake_buildkite.requests] == [
        "/v2/organizations/example/pipelines/ci/builds/1"
    ]


def test_a_redirect_out_of_the_api_gets_no_token(fake_buildkite, pipeline, pull, providers):
    pipeline.build(pull).job("Unit", "failed")
    fake_buildkite.redirects["log.txt"] = fake_buildkite.store(GUILTY)
    assert verdicts(api.triage(pull.url)) == {"Unit": "likely"}
    for outside in (fake_buildkite.storage_url, fake_buildkite.url + "/../other", fake_buildkite.url + "0/"):
        fake_buildkite.redirects["builds/1$"] = outside
        with pytest.raises(Refused, match="out of its API"):
            providers.ci.get_run(FIRST)


def test_pages_and_artifacts_are_asked_for_at_the_api(pipeline, providers, tmp_path):
    job = pipeline.build().job("Unit")
    job.artifacts = {f"{n}.png": "x" for n in range(120)} | {"old.xml": None, "report.xml": "<testsuite/>"}
    ci = providers.ci
    (listed,) = ci.job_artifacts(ci.get_run(FIRST).jobs).values()
    assert (len(listed), listed[-1].name) == (121, "report.xml")
    assert ci.stream_artifact(listed[-1], b"".join) == b"<testsuite/>"


def test_stamps_hide_no_secret_from_the_masking_of_stored_logs(pipeline, pull, tmp_path):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEAmadeUp0123456789\n" * 3
    split = "ghp_madeUp\x1b_bk;t=1767323045000\x07" + "0a1B2c" * 5
    pipeline.build(pull).job("Unit", "failed", agent_log(f"{key}-----END RSA PRIVATE KEY-----\n{split}\n"))
    api.triage(pull.url, save=tmp_path / "saved")
    logs = [file.read_text() for file in tmp_path.rglob("*.log")]
    assert len(logs) == 2 and not any("madeUp" in log for log in logs)


@pytest.mark.parametrize("size", [1, 7, 21])
def test_a_stamp_may_be_cut_between_two_chunks(size):
    log = GUILTY.encode()
    chunks = (log[start : start + size] for start in range(0, len(log), size))
    assert b"".join(_unstamped(chunks)) == log.replace(b"\x1b_bk;t=1767323045000\x07", b"")


def test_fifty_requests_a_minute_by_default(fake_buildkite, pipeline, repo, monkeypatch):
    monkeypatch.delenv("AMDBOT_BUILDKITE_REQUESTS_PER_MINUTE")
    monkeypatch.setenv("AMDBOT_RATE_LIMIT_PATIENCE", "0")
    pipeline.build()
    with pytest.raises(RateLimited):
        for _ in range(6):
            with connect(Settings.load(), repo.name) as github:
                [github.providers.ci.get_run(FIRST) for _ in range(10)]
    assert fake_buildkite.count() == 50


def test_a_turn_is_waited_for(monkeypatch):
    monkeypatch.setattr(pace.time, "sleep", (waits := []).append)
    limit = pace.Pace(2)
    for _ in range(5):
        limit.wait_for_turn(200)
    assert [round(wait, -1) for wait in waits] == [0, 0, 60, 60, 120]


def test_what_others_have_spent_is_waited_out(fake_buildkite, pipeline, providers):
    pipeline.build()
    fake_buildkite.limit, fake_buildkite.window = 2, 0.3
    assert [providers.ci.get_run(FIRST).id for _ in range(5)] == [FIRST] * 5
    assert {request.status for request in fake_buildkite.requests} == {200}
    fake_buildkite.limit, fake_buildkite.window, fake_buildkite._reset = 0, 600, 0
    for _ in range(2):
        with pytest.raises(RateLimited):
            providers.ci.get_run(FIRST)
    assert [request.status for request in fake_buildkite.requests[5:]] == [429]


def test_a_job_is_retried_once_though_the_answer_is_lost(fake_buildkite, pipeline, pull, providers):
    build, ci = red_build(pipeline, pull), providers.ci
    run = ci.get_run(FIRST)
    fake_buildkite.fail("PUT", 502)
    with pytest.raises(Temporary):
        ci.rerun(run, run.jobs[0])
    fake_buildkite.fail("PUT", 502, after=True)
    assert [ci.rerun(run, run.jobs[0]), ci.rerun(run, run.jobs[0]), len(build.jobs)] == [True, False, 3]
    assert [ci.rerun(run), ci.rerun(run), len(build.jobs)] == [True, False, 4]
    run = ci.get_run(FIRST)
    assert (run.attempt, [job.attempt for job in run.jobs + run.earlier_jobs]) == (3, [2, 2, 1, 1])


def test_a_job_is_started_at_a_base_commit_once(fake_buildkite, pipeline, repo, providers):
    dispatch = Dispatch(workflow="buildkite:example/ci", inputs={"ONLY": "{job}"})
    order = JobOrder(repo.tip(), "buildkite/ci", "Unit")
    fake_buildkite.fail("POST", 502, after=True)
    with pytest.raises(Temporary):
        providers.ci.start_job(order, dispatch)
    run = providers.ci.start_job(order, dispatch)
    (build,) = pipeline.builds
    assert (run.id, run.event, build.commit, build.env) == (
        FIRST,
        "workflow_dispatch",
        repo.tip(),
        {"ONLY": "Unit"},
    )
    assert providers.ci.find_jobs(
        [order, JobOrder(repo.tip(), "buildkite/ci", "Unit", number=2)], dispatch
    ).keys() == {order}


@pytest.mark.parametrize(
    ("name", "value"), [("BUILDKITE_API_TOKEN", "a\nb"), ("BUILDKITE_API_URL", "api.buildkite")]
)
def test_a_bad_setting_is_named(pipeline, pull, monkeypatch, name, value):
    red_build(pipeline, pull)
    monkeypatch.setenv(name, value)
    with pytest.raises(AmdbotError, match=name):
        api.triage(pull.url)


def test_the_doctor_names_the_missing_scopes(fake_buildkite):
    fake_buildkite.scopes = ["read_builds", "read_artifacts"]
    found = [each for each in examine(BotSettings.load(), []) if each.subject == "Buildkite"]
    assert [(each.level, each.text.split()[3]) for each in found[1:]] == [
        ("mend", "read_build_logs,"),
        ("note", "write_builds,"),
    ]
