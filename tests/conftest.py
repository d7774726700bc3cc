import gc
import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.fork_server import ForkServer

pytest_plugins = ["tests.fake_github.plugin"]


def pytest_configure():
    gc.set_threshold(20_000)  # At the default, collecting takes a fifteenth of the tests' time.


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers():
    """Two more than the cores, since the tests of real servers spend much of their time waiting."""
    return (yield) + 2


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """No test sees a real credential, a real service or the user's data."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "GITHUB_", "GH_", "AMDBOT_", "BUILDKITE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AMDBOT_HOME", str(tmp_path / "amdbot-home"))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'")  # Saves a process a commit.
    monkeypatch.setenv("GH_CONFIG_DIR", str(tmp_path / "gh"))
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("BUILDKITE_API_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")


@pytest.fixture(scope="session")
def fork_server():
    with closing(ForkServer()) as server:
        yield server


@pytest.fixture
def amdbot(tmp_path, fork_server):
    """Runs the real command in a process of its own."""

    def run(*arguments, stdin=None, cwd=tmp_path, env=None):
        arguments, variables = [*map(str, arguments)], os.environ | {"COLUMNS": "200"} | (env or {})
        if stdin is None and fork_server.can_run(variables):
            return fork_server.run(arguments, cwd, {k: str(v) for k, v in variables.items()}, timeout=120)
        return subprocess.run(
            [sys.executable, "-m", "amdbot", *arguments],
            input=stdin,
            cwd=cwd,
            env=variables,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return run
