"""Each link in a report names the right job, step, line, file, commit or comparison, on any host."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.cli.project import BROKEN, HANG, RED, Project
from tests.fake_github import FakeGitHub

START = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
OLD_BREAK = RED.replace("cache", "clock").replace("evict", "tick").replace("IndexError", "KeyError")
DOCS = {"README.md": "@@ -1 +1 @@\n-a\n+b"}
HOSTS = {"https://github.com": "", "https://git.example.com:8443": "/api/v3"}


@pytest.fixture(params=HOSTS)
def host(request, monkeypatch):
    with FakeGitHub(prefix=HOSTS[request.param], pages=request.param, validate=False) as fake:
        for name, value in (fake.environment | {"GITHUB_SERVER_URL": fake.pages}).items():
            monkeypatch.setenv(name, value)
        yield fake


def script(command, output):
    return f"##[group]Run {command}\n{command}\n##[endgroup]\n{output}".splitlines()


def failed_job(run, name, output, attempts_to_install=1):
    """Its steps' numbers have gaps, as GitHub's do. Returns it with each step's lines, by number."""
    lines = {
        2: script("pip install .", "Collecting numpy\n" * attempts_to_install),
        5: script("pytest -v", f"{output}##[error]Process completed with exit code 1."),
    }
    steps, log = [], ""
    for number, own in lines.items():
        at = START + timedelta(minutes=number)
        end = {
            "completed_at": at + timedelta(seconds=9),
            "conclusion": "failure" if number == 5 else "success",
        }
        steps.append({"number": number, "name": own[1], "started_at": at} | end)
        log += "".join(f"{at:%Y-%m-%dT%H:%M:%S}.0000000Z {line}\n" for line in own)
    return run.job(name, "failure", log=log, steps=steps), lines


def line_at(url, job, lines):
    """What a browser would show."""
    page, step, line = re.fullmatch(r"(.*)#step:(\d+):(\d+)", url).groups()
    assert page == job.url
    return lines[int(step)][int(line) - 1]


def failures(report):
    return {job["name"]: job["failures"][0] for job in report["jobs"]}


def assert_all_on(host, text):
    addresses = re.findall(r"(?<!')https?://[^\s\")>]+", text)  # One in quotes is in an error of git.
    assert addresses and [each for each in addresses if not each.startswith(f"{host.pages}/o/r/")] == []


def test_a_prs_links_lead_to_its_log_line_the_bases_and_the_changed_line(amdbot, host, tmp_path):
    project = Project(tmp_path / "project")
    repo = host.repo("o/r", git=project.folder)
    base = failed_job(repo.run("CI"), "clock", "collected 1 item\n" + OLD_BREAK, attempts_to_install=4)
    pull = repo.pull(7, head_sha=project.branch("work", {"pkg/cache.py": BROKEN}), fork=True)
    run = pull.run("CI")
    failed_job(run, "unit", HANG)
    run.rerun(copies=False)
    run.jobs.clear()
    unit, clock = failed_job(run, "unit", RED), failed_job(run, "clock", OLD_BREAK)

    done = amdbot("triage", pull.url, "--json", "--post")
    report = json.loads(done.stdout)
    found = failures(report)
    assert report["url"] == f"{host.pages}/o/r/pull/7"
    assert line_at(found["unit"]["url"], *unit) == "E   IndexError: list index out of range"
    assert line_at(found["clock"]["url"], *clock) == "E   KeyError: list index out of range"
    inherited, changed = (found[name]["reasons"][0]["url"] for name in ("clock", "unit"))
    assert line_at(inherited, *base) == "E   KeyError: list index out of range"
    sha, path, line = re.fullmatch(rf"{repo.url}/blob/(\w{{40}})/(.+)#L(\d+)", changed).groups()
    assert (
        sha == pull.head_sha
        and "len(items)" in project.git("show", f"{sha}:{path}").split("\n")[int(line) - 1]
    )
    assert "test_evict" in line_at(report["coverage"][0]["url"], *unit)

    (comment,) = pull.comments
    assert all(f"({url})" in comment.body for url in (found["unit"]["url"], inherited, changed))
    assert_all_on(host, done.stdout + done.stderr + comment.body)


@pytest.mark.parametrize("host", list(HOSTS)[1:], indirect=True)
def test_a_change_links_to_its_commit_its_comparison_or_its_prs_files(amdbot, host):
    repo = host.repo("o/r")

    def link(target):
        done = amdbot("triage", target, "--json")
        assert_all_on(host, done.stdout)
        report = json.loads(done.stdout)
        return report["url"], failures(report)["gpu"]["reasons"][0]["url"]

    def hangs_after(*titles):
        repo.run("CI", sha=repo.commit(f"Green before {titles}")).job("gpu")
        start, *_, end = [repo.tip(), *(repo.commit(title, DOCS) for title in titles)]
        failed_job(repo.run("CI"), "gpu", HANG)
        return start, end

    pull = repo.pull(7, DOCS)
    failed_job(pull.run("CI"), "gpu", HANG)
    assert link(pull.url) == (pull.url, f"{host.pages}/o/r/pull/7/files")
    _, one = hangs_after("One")
    assert link(f"{repo.url}/commit/{one}") == (f"{host.pages}/o/r/commit/{one}",) * 2
    start, end = hangs_after("Two", "Three")
    assert link(f"{repo.url}/tree/main") == (f"{host.pages}/o/r/compare/{start}...{end}",) * 2
