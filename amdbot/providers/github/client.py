"""A connection to one repository."""

import threading
from pathlib import Path

from amdbot.config import Settings
from amdbot.model import Run
from amdbot.providers.errors import Refused, unless_missing
from amdbot.providers.github import values
from amdbot.providers.github.http.api import Api, Credential, Json
from amdbot.providers.github.http.app import InstallationToken, app_login
from amdbot.providers.github.renames import claim_folder
from amdbot.providers.github.workflows import WorkflowNames
from amdbot.providers.repositories import repository_name

ACTIONS_LOGIN = "github-actions[bot]"


class Client(Api):
    def __init__(self, settings: Settings, credential: Credential, repo: str, budget: int | None) -> None:
        super().__init__(settings, credential, f"/repos/{repo}", budget)
        self.repo = repo
        """Becomes its present name once GitHub has given that."""
        self.pulls_read: dict[int, Json] = {}
        """By number, each pull request as it was last read."""
        self._about: Json | None = None
        self._login: str | None = None
        self._learning = threading.Lock()
        self._workflows = WorkflowNames(self, lambda: settings.folder(self.repo) / "workflows.json")

    @property
    def cache_folder(self) -> Path:
        """Holds finished jobs' annotations. A `LogCache` of this folder prunes them with the logs."""
        return self.settings.folder(self.repo) / "logs"

    @property
    def is_app(self) -> bool:
        return isinstance(self.credential, InstallationToken)

    @property
    def about(self) -> Json:
        with self._learning:
            self._about = self._about or self._read_about()
        return self._about

    @property
    def login(self) -> str:
        """Whose name the comments appear under."""
        self._login = self._login or (app_login(self.settings) if self.is_app else self._token_login())
        return self._login

    @login.setter
    def login(self, login: str) -> None:
        self._login = login

    def parse_run(self, data: Json) -> Run:
        """Under the name that its workflow has now."""
        return values.parse_run(data, self._workflows.of(data["workflow_id"]))

    def _read_about(self) -> Json:
        about = unless_missing(lambda: self.get(""))
        if not isinstance(about, dict) or "default_branch" not in about:
            raise Refused(
                f"No repository {self.repo} was found at {self.base.host}, or the token has no access to it. "
                "Check the name, the token and GITHUB_API_URL",
                404,
            )
        # Under a former name, every request would be redirected.
        self._root = f"/repos/{about['full_name']}"
        name = repository_name(about["full_name"])
        claim_folder(self.settings, name, self.repo, about["id"], self._id_of)
        if name.lower() != self.repo.lower():
            self.repo = name
        return about

    def _id_of(self, repo: str) -> int | None:
        try:
            return int(self.get(f"/repos/{repo}")["id"])
        except Refused:
            return None

    def _token_login(self) -> str:
        try:
            return str(self.get("/user")["login"])
        except Refused as error:
            if error.status not in (403, 404):
                raise
        return self._installation_login()

    def _installation_login(self) -> str:
        """A workflow's token, or an App's that was made elsewhere, is no user. Only GraphQL names it."""
        path = "/../graphql" if self.base.path.rstrip("/").endswith("/v3") else "/graphql"
        try:
            login: str = self.ask(path, {"query": "{ viewer { login } }"})["data"]["viewer"]["login"]
        except (Refused, LookupError, TypeError):
            return ACTIONS_LOGIN
        return f"{login.removesuffix('[bot]')}[bot]"
