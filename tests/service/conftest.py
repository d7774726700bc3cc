from contextlib import ExitStack

import pytest
import tenacity

from amdbot.providers import transport
from tests.service.bot import Bot
from tests.service.process import QUICK, Server


@pytest.fixture
def bot(fake_github, monkeypatch):
    monkeypatch.setenv("AMDBOT_RATE_LIMIT_PATIENCE", "0")
    monkeypatch.setattr(transport, "_backoff", tenacity.wait_none())
    return Bot(fake_github)


@pytest.fixture
def server(fake_github, tmp_path):
    """Makes real servers, which end with the test."""
    with ExitStack() as stack:

        def make(*arguments, home="home", **variables):
            return stack.enter_context(Server(fake_github, tmp_path / home, *arguments, **QUICK | variables))

        yield make
