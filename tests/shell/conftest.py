import sys
from dataclasses import dataclass, field

import pytest
import tenacity

from amdbot.cli import main
from amdbot.providers import transport
from amdbot.providers.github.actions import logs
from tests.cli.project import Project


@pytest.fixture(autouse=True)
def quick(fake_github, monkeypatch):
    monkeypatch.setattr(transport, "_backoff", tenacity.wait_none())
    monkeypatch.setattr(transport, "ATTEMPTS", 1)
    monkeypatch.setattr(logs, "LAG_WAITS", ())
    fake_github.validate = False  # The provider's own tests do that, and it is slow.


@pytest.fixture
def repo(fake_github):
    return fake_github.repo("o/r")


@pytest.fixture
def clone(tmp_path):
    """A checkout whose `origin` is the repository. Nothing is ever fetched or pushed."""
    project = Project(tmp_path / "clone")
    project.git("remote", "add", "origin", "git@github.com:o/r.git")
    return project


@dataclass
class Watched:
    code: int = 0
    stdout: str = ""
    said: list = field(default_factory=list)
    """What went to standard error before each pause, and after the last."""
    pauses: list = field(default_factory=list)

    @property
    def stderr(self):
        return "".join(self.said)


@pytest.fixture
def watch(monkeypatch, capsys, tmp_path):
    """Runs `amdbot triage --watch` in this process. Each pause takes no time, and makes the next change."""

    def run(*arguments, changes=(), cwd=tmp_path):
        watched, left = Watched(), list(changes)

        def pause(seconds):
            printed = capsys.readouterr()
            assert printed.out == "" and len(watched.pauses) < 100
            watched.said.append(printed.err)
            watched.pauses.append(seconds)
            if left and (change := left.pop(0)):
                change()

        monkeypatch.setattr("amdbot.pipeline.watch.watcher.sleep", pause)
        monkeypatch.setattr("gc.set_threshold", lambda _: None)
        monkeypatch.setattr(sys, "argv", ["amdbot", "triage", "--watch", *map(str, arguments)])
        monkeypatch.chdir(cwd)
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        watched.code, watched.stdout = ended.value.code or 0, printed.out
        watched.said.append(printed.err)
        assert not left, f"It ended early: {watched}"
        return watched

    return run
