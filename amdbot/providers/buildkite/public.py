"""What Buildkite's web site gives to anyone, for a public pipeline. None of it is a documented API."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import httpx

from amdbot.model import Value
from amdbot.providers.buildkite.api import HEADERS, base_url, failure, parsed, reaching
from amdbot.providers.buildkite.links import Link
from amdbot.providers.buildkite.values import Build, BuildJob
from amdbot.providers.errors import Refused
from amdbot.providers.transport import new_client, retrying

T = TypeVar("T")


class _Jobs(Value):
    records: list[BuildJob]
    has_next_page: bool = False


class PublicSite:
    """Thread-safe. It has no token, and is `Refused` whatever needs a sign-in."""

    def __init__(self, url: str, spend: Callable[[], None]) -> None:
        self._base, self._spend = base_url(url, "BUILDKITE_WEB_URL"), spend
        self._client = new_client()
        self._visiting, self._has_visited = threading.Lock(), False

    def close(self) -> None:
        self._client.close()

    def build(self, link: Link) -> Build:
        """Without its jobs."""
        return self._read(link, f"{link.build.page}.json", lambda response: parsed(Build, response))

    def jobs(self, link: Link) -> tuple[list[BuildJob], bool]:
        """A build's jobs, and whether they are all of them."""
        page = self._read(link, f"{link.build.page}/data/jobs", lambda response: parsed(_Jobs, response))
        return page.records, not page.has_next_page

    def download_log(self, link: Link, consume: Callable[[Iterable[bytes]], T]) -> T:
        return self._read(link, f"{link.path}/download", lambda response: consume(response.iter_bytes()))

    def _read(self, link: Link, path: str, take: Callable[[httpx.Response], T]) -> T:
        def attempt() -> T:
            with self._visiting:
                if not self._has_visited:  # A build's page gives a session cookie, which the rest may need.
                    with suppress(Refused), self._open(link.build.page):
                        pass
                    self._has_visited = True
            with self._open(path) as response:
                if "html" in response.headers.get("content-type", ""):
                    raise Refused("Buildkite asks for a sign-in", 403)
                return take(response)

        return retrying(attempt, 0)

    @contextmanager
    def _open(self, path: str) -> Iterator[httpx.Response]:
        url = httpx.URL(self._base + path)
        self._spend()
        with (
            reaching(url.host),
            self._client.stream("GET", url, headers=HEADERS, follow_redirects=True) as reply,
        ):
            if not reply.is_success:
                raise failure(reply)
            yield reply
