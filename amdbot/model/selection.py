"""What a test runner must be told, to run some tests and no others."""

from amdbot.model.base import Value


class Selection(Value):
    runner: str = ""
    """A key of `runners` in `classifiers/knowledge/runners.toml`. Empty when it is not known."""
    folder: str = ""
    """Where the runner starts, from the repository's root."""
    fields: dict[str, str] = {}
    """For the runner's command, such as a test's `name` and its `package`. They are untrusted text."""
    options: list[str] = []
    """Those of the job's own command that decide which tests are built."""
