import pytest
import tenacity

from amdbot.config import Settings
from amdbot.providers import transport
from amdbot.providers.github import connect
from tests.fake_buildkite import FakeBuildkite
from tests.service.bot import Bot
from tests.service.scenes import PATCH


@pytest.fixture
def fake_buildkite(fake_github, monkeypatch):
    monkeypatch.setattr(transport, "_backoff", tenacity.wait_none())
    fake_github.validate = False  # The GitHub provider's own tests do that, and it is slow.
    with FakeBuildkite() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def repo(fake_github):
    return fake_github.repo("example/project")


@pytest.fixture
def pipeline(fake_buildkite, repo):
    return fake_buildkite.pipeline(repo)


@pytest.fixture
def pull(repo):
    return repo.pull(7, PATCH, fork=True)


@pytest.fixture
def no_token(fake_buildkite, monkeypatch):
    monkeypatch.delenv("BUILDKITE_API_TOKEN")


@pytest.fixture
def providers(fake_buildkite, repo):
    with connect(Settings.load(), repo.name) as github:
        yield github.providers


@pytest.fixture
def bot(fake_github, fake_buildkite):
    return Bot(fake_github)
