"""A connection to Buildkite: to its API where there is a token, and to its web site."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing

from amdbot.config import Settings
from amdbot.providers.buildkite.api import Api
from amdbot.providers.buildkite.links import Link, web_url
from amdbot.providers.buildkite.public import PublicSite
from amdbot.providers.buildkite.values import Build
from amdbot.providers.errors import Refused, Temporary

NOT_FOR_THIS_TOKEN = (401, 403, 404)
"""Buildkite answers 404 to the token of someone outside the organization, even for a public pipeline."""


class Client:
    """Thread-safe. It opens nothing until it is needed, since most repositories never do."""

    def __init__(self, settings: Settings, spend: Callable[[], None] = lambda: None) -> None:
        self.settings, self.site_url = settings, web_url(settings)
        self.requests_made = 0
        self._spend_budget = spend
        self._api: Api | None = None
        self._site: PublicSite | None = None
        self._unread: dict[Link, Refused | Temporary] = {}
        self._closing, self._lock = ExitStack(), threading.Lock()

    def close(self) -> None:
        self._closing.close()

    @property
    def api(self) -> Api:
        """Without a token it is `Refused`, as the API itself would be."""
        if (token := self.settings.buildkite_token) is None:
            raise Refused("BUILDKITE_API_TOKEN is not set", 401)
        with self._lock:
            if self._api is None:
                self._api = Api(self.settings, token.get_secret_value(), self._spend)
                self._closing.enter_context(closing(self._api))
        return self._api

    @property
    def site(self) -> PublicSite:
        with self._lock:
            self._site = self._site or self._closing.enter_context(
                closing(PublicSite(self.site_url, self._spend))
            )
        return self._site

    def build(self, link: Link) -> Build:
        """From the API, with every attempt of its jobs."""
        try:
            build = self.api.get(Build, link.build.path, include_retried_jobs="true")
        except (Refused, Temporary) as error:
            self._unread[link.build] = error
            raise
        self._unread.pop(link.build, None)
        return build

    def api_for(self, job: Link) -> Api:
        """Not for a job whose build could not be read: only a status says that it is of this repository."""
        if error := self._unread.get(job.build):
            raise error
        return self.api

    def _spend(self) -> None:
        self._spend_budget()
        with self._lock:
            self.requests_made += 1


def is_closed_to_us(error: Exception) -> bool:
    return isinstance(error, Refused) and error.status in NOT_FOR_THIS_TOKEN
