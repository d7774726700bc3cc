"""Settings from the environment."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, SecretStr, ValidationError

from amdbot.config.mistakes import first_mistake
from amdbot.errors import AmdbotError
from amdbot.files import close_home

HISTORY_FILE = "history.db"
MOVED_TO = "moved-to"
"""The file in the folder of a repository's former name that holds its next one."""
FORMER_FOLDER = "former"
"""Holds the folders of former names until their history is merged."""
MOST_RENAMES = 10


def _data_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("amdbot")


class FromEnvironment(BaseModel):
    """The field `name` is read from `AMDBOT_NAME`. An empty variable counts as unset.

    pydantic-settings would do the same, but its import adds 50 ms to each start.
    """

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        populate_by_name=True,
        alias_generator=lambda name: f"AMDBOT_{name.upper()}",
    )

    @classmethod
    def load(cls) -> Self:
        try:
            return cls.model_validate({k: v for k, v in os.environ.items() if v and k.isupper()})
        except ValidationError as error:
            raise AmdbotError(f"Bad environment variable {first_mistake(error)}") from None


class Settings(FromEnvironment):
    home: Path = Field(default_factory=_data_folder)
    github_token: SecretStr | None = Field(None, validation_alias=AliasChoices("GITHUB_TOKEN", "GH_TOKEN"))
    github_api_url: str = Field("https://api.github.com", validation_alias="GITHUB_API_URL")
    buildkite_token: SecretStr | None = Field(None, validation_alias="BUILDKITE_API_TOKEN")
    buildkite_api_url: str = Field("https://api.buildkite.com/v2", validation_alias="BUILDKITE_API_URL")
    buildkite_web_url: str | None = Field(None, validation_alias="BUILDKITE_WEB_URL")
    """By default, the API's host without `api.`."""
    buildkite_requests_per_minute: int = Field(50, ge=1)
    app_id: int | None = None
    private_key_file: Path | None = None
    quota_reserve: float = Field(0.2, ge=0, lt=1)
    """The share of GitHub's hourly quota that is left for others."""
    handle: str | None = None
    """The one name that the bot answers to, in place of its own."""
    slack_webhook: SecretStr | None = None
    teams_webhook: SecretStr | None = None
    llm: bool = False
    keep_history_days: int = Field(90, ge=1)
    keep_logs_days: int = Field(14, ge=1)

    @classmethod
    def load(cls) -> Self:
        settings = super().load()
        close_home(settings.home)
        return settings

    def folder(self, repo: str) -> Path:
        """Holds all that is stored about one repository, so that none can see another's."""
        host = re.sub(r"^\w+://|[:/].*", "", self.github_api_url)
        root = self.home / "repos" / host
        folder = root / repo.lower()
        with suppress(OSError):
            for _ in range(MOST_RENAMES):
                folder = root / (folder / MOVED_TO).read_text("utf-8")
        return folder
