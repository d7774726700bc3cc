import pytest
import tenacity

from amdbot.config import Settings
from amdbot.pipeline.collect import collect
from amdbot.providers import transport
from amdbot.providers.github import connect, parse_target
from amdbot.providers.github.actions import logs, reruns


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(transport, "_backoff", tenacity.wait_none())
    monkeypatch.setattr(logs, "LAG_WAITS", (0, 0))
    monkeypatch.setattr(reruns, "DISPATCH_WAITS", (0,))


@pytest.fixture
def repo(fake_github):
    return fake_github.repo("example/project")


@pytest.fixture
def pull(repo):
    return repo.pull(7, {"app.py": "@@ -1 +1 @@\n-old\n+new"}, fork=True)


@pytest.fixture
def github(repo):
    with connect(Settings.load(), repo.name) as connection:
        yield connection


@pytest.fixture
def connect_with(repo, monkeypatch):
    """Connects after setting environment variables."""

    def connected(name=repo.name, installation_id=None, **variables):
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)
        return connect(Settings.load(), name, installation_id)

    return connected


@pytest.fixture
def as_app(fake_github, tmp_path):
    return fake_github.app_environment(tmp_path)


@pytest.fixture
def snapshot_of(github):
    """Collects what a pull request's, run's or job's address names."""
    return lambda thing, pr=None: collect(
        github.providers, parse_target(getattr(thing, "url", thing), None, pr)
    )
