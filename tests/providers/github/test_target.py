import subprocess

import pytest

from amdbot.errors import AmdbotError
from amdbot.providers import Target, checkout_repository
from amdbot.providers.github import parse_target

HOME = "https://github.com/o/r"


@pytest.fixture(autouse=True)
def on_github_com(monkeypatch):
    """Nothing here makes a request."""
    monkeypatch.delenv("GITHUB_API_URL", raising=False)
    monkeypatch.delenv("GITHUB_SERVER_URL", raising=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12", {"run_id": 12}),
        (" 12\r\n", {"run_id": 12}),
        (f"{HOME}/actions/runs/12", {"run_id": 12}),
        (f"{HOME}/actions/runs/12/", {"run_id": 12}),
        (f"{HOME}/actions/runs/12/workflow", {"run_id": 12}),
        (f"{HOME}/actions/runs/12/attempts/2", {"run_id": 12, "attempt": 2}),
        (f"{HOME}/actions/runs/12/job/34?pr=5#step:3:9", {"run_id": 12, "job_id": 34}),
        (f"{HOME}/runs/34?check_suite_focus=true", {"job_id": 34}),
        (f"{HOME}/pull/5/files#diff-1", {"pr": 5}),
        ("github.com/o/r/pull/5", {"pr": 5}),
        ("https://www.GitHub.com/o/r/pull/5", {"pr": 5}),
        ("https://api.github.com/repos/o/r/actions/runs/12", {"run_id": 12}),
        ("o/r#5", {"pr": 5}),
        ("#5", {"pr": 5}),
        ("fix/größe#2", {"name": "fix/größe#2"}),
        ("someone:fix", {"name": "someone:fix"}),
        ("HEAD~1", {"name": "HEAD~1"}),
        ("1" * 40, {"name": "1" * 40}),
        (f"{HOME}/commit/1234567#diff-1", {"name": "1234567"}),
        (f"{HOME}/pull/5/commits/abc1234", {"pr": 5, "name": "abc1234"}),
        (f"{HOME}/tree/release/v1%2B2", {"name": "release/v1+2"}),
        (f"{HOME}/commits/main/", {"name": "main"}),
        (f"{HOME}/releases/tag/v1.0", {"name": "v1.0"}),
    ],
)
def test_forms(text, expected):
    assert parse_target(text, "o/r") == Target("o/r", **expected)


def test_a_number_alone_or_beside_a_run():
    assert parse_target("", "o/r", 5) == Target("o/r", pr=5)
    assert parse_target("12", f"{HOME}.git", 5) == Target("o/r", run_id=12, pr=5)


@pytest.mark.parametrize(
    ("text", "repo", "pr", "cause"),
    [
        ("two words", "o/r", None, "Cannot tell what 'two words' is"),
        ("--upload-pack=x", "o/r", None, "Cannot tell"),
        ("main..work", "o/r", None, "Cannot tell"),
        ("a:b:c", "o/r", None, "Cannot tell"),
        (f"{HOME}/tree/%2e%2e/other", "o/r", None, "Cannot tell"),
        ("0", "o/r", None, "Cannot tell"),
        ("١٢", "o/r", None, "Cannot tell"),
        ("9" * 5000, "o/r", None, "Cannot tell"),
        (f"{HOME}/issues/5", None, None, "Cannot tell"),
        (f"{HOME}/pull/5x", None, None, "Cannot tell"),
        ("https://github.com/o/../pull/5", None, None, "Cannot tell"),
        ("12", "project", None, "OWNER/NAME"),
        ("12", "o/..", None, "OWNER/NAME"),
        ("12", "o/r/issues", None, "OWNER/NAME"),
        ("12", "o/r", 0, "--pr must be"),
        (f"{HOME}/pull/5", "o/other", None, "--repo says o/other"),
        (f"{HOME}/pull/5", None, 6, "--pr says 6"),
    ],
)
def test_mistakes(text, repo, pr, cause):
    with pytest.raises(AmdbotError, match=cause):
        parse_target(text, repo, pr)


@pytest.mark.parametrize(
    ("remotes", "expected"),
    [
        ({"origin": "git@github.com:o/r.git"}, "o/r"),
        ({"origin": "ssh://git@github.com:22/o/r"}, "o/r"),
        ({"origin": "https://user:made-up@github.com/o/r.js/"}, "o/r.js"),
        ({"origin": "https://github.com/fork/r", "upstream": HOME}, "o/r"),
        ({"origin": "mirrors/r", "hub": HOME}, "o/r"),
    ],
)
def test_the_repository_comes_from_the_checkout(remotes, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "-q"], check=True)
    for name, url in remotes.items():
        subprocess.run(["git", "remote", "add", name, url], check=True)
    assert parse_target("12").repo == expected
    monkeypatch.chdir(tmp_path.parent)
    assert checkout_repository(tmp_path) == expected


def test_outside_a_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AmdbotError, match="Add --repo"):
        parse_target("12")


@pytest.mark.parametrize(
    ("api", "own", "others"),
    [
        ("https://api.github.com", "github.com", ["git.example.com", "github.com.example.com"]),
        ("https://git.example.com:8443/api/v3", "git.example.com:8443", ["github.com", "git.example.com"]),
        ("https://api.team.ghe.com", "team.ghe.com", ["github.com", "other.ghe.com"]),
        ("http://127.0.0.1:8001", "github.com", ["git.example.com", "127.0.0.1:8002"]),
    ],
)
def test_an_address_of_another_server_is_refused(api, own, others, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", api)
    assert parse_target(f"https://{own}/o/r/pull/5", f"git@{own.partition(':')[0]}:o/r") == Target(
        "o/r", pr=5
    )
    for host in others:
        for text, repo in [(f"https://{host}/o/r/pull/5", None), ("12", f"https://{host}/o/r")]:
            with pytest.raises(AmdbotError, match=f"on {host}, but GITHUB_API_URL is"):
                parse_target(text, repo)


def test_behind_a_proxy_the_pages_have_their_own_setting(monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "https://proxy.example.com")
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.example.com")
    assert parse_target("https://git.example.com/o/r/pull/5") == Target("o/r", pr=5)
