import pytest

from amdbot.providers import transport
from tests.service.conftest import bot  # noqa: F401


@pytest.fixture(autouse=True)
def no_repeats(monkeypatch):
    monkeypatch.setattr(transport, "ATTEMPTS", 1)


@pytest.fixture
def repo(fake_github):
    return fake_github.repo()
