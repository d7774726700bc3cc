"""Chooses the repository whose history is asked."""

from pathlib import Path

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.history import history_file, recorded_repositories
from amdbot.providers import checkout_repository, repository_name


def recorded_repository(settings: Settings, given: str | None, folder: Path = Path()) -> str:
    """The given one, else the only one recorded, else that of the checkout in `folder`."""
    recorded = recorded_repositories(settings)
    if not given and len(recorded) == 1:
        return recorded[0]
    if not given and not recorded:
        raise AmdbotError(
            f"No history is recorded in {settings.home}. "
            "Run `amdbot sync --repo OWNER/NAME`, or `amdbot explain --record`"
        )
    repo = repository_name(given) if given else checkout_repository(folder)
    if not history_file(settings, repo).exists():
        raise AmdbotError(f"No history of {repo} is recorded. Run `amdbot sync --repo {repo}`")
    return repo
