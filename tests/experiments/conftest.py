from functools import partial

import pytest

from tests.experiments.world import Commits, World
from tests.service.conftest import bot, server  # noqa: F401


@pytest.fixture(scope="session")
def commits(tmp_path_factory):
    return Commits(tmp_path_factory.mktemp("experiments") / "project")


@pytest.fixture
def world(fake_github, commits):
    fake_github.validate = False
    return partial(World, fake_github, commits)
