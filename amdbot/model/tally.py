"""What a test runner says of a run in which nothing failed, where it names no test."""

from amdbot.model.base import Value


class Tally(Value):
    runner: str
    """A key of `runners` in `classifiers/knowledge/coverage.toml`."""
    step: str = ""
    """The first line of the step's script."""
    arguments: list[str] | None = None
    """Those of the runner's command. None unless the log shows the one command that it can have been."""
    folder: str = ""
    """Where the script had gone with `cd`."""
    unit: str = ""
    """The package or class that the line is about."""
    passed: int | None = None
    skipped: int = 0
    deselected: int = 0
    url: str | None = None
