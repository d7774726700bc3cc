"""GitHub's REST API under one credential: conditional reads, pages, downloads and writes."""

import json
import re
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol, Self, TypeVar

import httpx

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.providers.errors import BudgetSpent, RateLimited, Refused, Temporary
from amdbot.providers.github.http import transport
from amdbot.providers.github.http.quota import Quota
from amdbot.providers.threads import concurrently
from amdbot.providers.transport import new_client, retrying

T = TypeVar("T")
Json = dict[str, Any]
Send = Callable[[httpx.URL, str], httpx.Response]

PAGE = 100
MOVED = (301, 307)
"""What a repository's former name answers."""


class Credential(Protocol):
    @property
    def account(self) -> str:
        """Equal for credentials that share a quota."""

    def token(self) -> str: ...

    def renew(self, rejected: str) -> bool:
        """Forgets a token that GitHub rejected. False if no other can be had."""


@dataclass(frozen=True)
class Page:
    body: Any
    links: dict[str, str]
    unchanged: bool = False


@dataclass
class _Remembered:
    reply: tuple[str, bytes, dict[str, str]] | None = None
    """The ETag, the compressed body and the links."""


@lru_cache(maxsize=2048)
def _remembered(account: str, url: str) -> _Remembered:
    return _Remembered()


@lru_cache(maxsize=4096)
def _quota(account: str, settings: Settings) -> Quota:
    return Quota(settings)


class Api:
    """Thread-safe. A path is taken as under `root`, or under the API itself if it starts with a slash."""

    def __init__(self, settings: Settings, credential: Credential, root: str = "", budget: int | None = None):
        self.settings = settings
        self.credential = credential
        self.quota = _quota(credential.account, settings)
        self.requests_made = 0
        self.budget = budget
        self.base = api_url(settings)
        self._root = root
        self._lock = threading.Lock()
        self.closing = ExitStack()
        self._client = self.closing.enter_context(new_client())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.close()

    def retrying(self, call: Callable[[], T], on: type[Temporary] = Temporary) -> T:
        return retrying(call, self.quota.pace.rate_limit_patience, on)

    def get(self, path: str, **params: Any) -> Any:
        return self._page(self._url(path, params)).body

    def items(self, path: str, key: str | None = None, **params: Any) -> list[Json]:
        """All of a listing, whose items lie under `key`."""
        return [item for body in self.pages(path, key, **params) for item in (body[key] if key else body)]

    def pages(self, path: str, key: str | None = None, most: int = 100, **params: Any) -> list[Any]:
        """The bodies of up to `most` numbered pages. Once the first has named the last, all come at once."""

        def numbered(number: int) -> Page:
            return self._page(self._url(path, params | {"per_page": PAGE, "page": number}))

        def continues(page: Page) -> bool:
            # A full page keeps its ETag when a new page begins after it.
            return "next" in page.links or (
                page.unchanged and len(page.body[key] if key else page.body) == PAGE
            )

        pages = [numbered(1)]
        last = httpx.URL(pages[0].links.get("last", "")).params.get("page", "1")
        pages += concurrently(numbered, range(2, min(int(last), most) + 1))
        while len(pages) < most and continues(pages[-1]):
            pages.append(numbered(len(pages) + 1))
        return [page.body for page in pages]

    def walk(self, path: str, **params: Any) -> Iterator[Json]:
        """The items of a listing that is paged by cursor, fetched as they are wanted."""
        page = self._page(self._url(path, params | {"per_page": PAGE}))
        yield from page.body
        while "next" in page.links:
            page = self._page(httpx.URL(page.links["next"]))
            yield from page.body

    def download(self, path: str, consume: Callable[[Iterable[bytes]], T]) -> T:
        """Streams what `path` redirects to. Each retry asks for a new link, as one lasts a minute."""

        def attempt() -> T:
            with (
                transport.reaching(self.base.host),
                closing(self._read(self._url(path), stream=True)) as reply,
            ):
                if not reply.has_redirect_location:
                    return consume(reply.iter_bytes())
                link = reply.url.join(reply.headers["location"])
            with (
                transport.reaching(link.host),
                self._client.stream("GET", link, follow_redirects=True) as stored,
            ):
                if stored.status_code in (404, 410):
                    raise Refused("GitHub's storage does not have the file", stored.status_code)
                if stored.status_code != 200:
                    raise Temporary(f"GitHub's storage failed with {stored.status_code}. Try again later")
                return consume(stored.iter_bytes())

        return self.retrying(attempt)

    def write(self, method: str, path: str, body: Json | None = None) -> Any:
        """Repeated only after a rate limit: after any other `Temporary`, it may have taken effect."""

        def send(url: httpx.URL, token: str) -> httpx.Response:
            return transport.write(url, method, token, body)

        reply = self.retrying(lambda: self._call(self._url(path), send, write=True), RateLimited)
        return transport.decoded(reply)

    def ask(self, path: str, body: Json) -> Any:
        """A POST that is safe to repeat, and whose reply no library may log."""

        def send(url: httpx.URL, token: str) -> httpx.Response:
            return self._client.post(url, json=body, headers=_headers(token))

        return transport.decoded(self.retrying(lambda: self._call(self._url(path), send)))

    def _url(self, path: str, params: Json | None = None) -> httpx.URL:
        whole = path if path.startswith("/") else f"{self._root}/{path}".rstrip("/")
        given = {name: value for name, value in (params or {}).items() if value is not None}
        return httpx.URL(f"{str(self.base).rstrip('/')}{whole}", params=given or None)

    def _page(self, url: httpx.URL) -> Page:
        memory = _remembered(self.credential.account, str(url))
        known = memory.reply
        response = self.retrying(lambda: self._read(url, {"If-None-Match": known[0]} if known else {}))
        if known and response.status_code == 304:
            return Page(json.loads(zlib.decompress(known[1])), known[2], unchanged=True)
        if not response.is_success:
            raise transport.failure(response)
        links = {str(relation): link["url"] for relation, link in response.links.items()}
        page = Page(transport.decoded(response), links)
        if etag := response.headers.get("etag"):
            memory.reply = (etag, zlib.compress(response.content, 1), links)
        return page

    def _read(self, url: httpx.URL, headers: Json | None = None, *, stream: bool = False) -> httpx.Response:
        def send(url: httpx.URL, token: str) -> httpx.Response:
            request = self._client.build_request("GET", url, headers=_headers(token) | (headers or {}))
            response = self._client.send(request, stream=stream)
            if not response.is_success:
                response.read()
            return response

        return self._call(url, send)

    def _call(self, url: httpx.URL, send: Send, *, write: bool = False) -> httpx.Response:
        token = self.credential.token()
        response = self._once(url, token, send, write)
        if response.status_code == 401 and self.credential.renew(token):
            token = self.credential.token()
            response = self._once(url, token, send, write)
        if response.status_code in MOVED and response.has_redirect_location:
            response = self._once(url.join(response.headers["location"]), token, send, write)
        if response.is_error or (write and not response.is_success):
            raise transport.failure(response)
        return response

    def _once(self, url: httpx.URL, token: str, send: Send, write: bool) -> httpx.Response:
        if (url.scheme, url.netloc) != (self.base.scheme, self.base.netloc):
            raise Refused(f"GitHub pointed to another host, {url.host}. Check GITHUB_API_URL")
        with self.quota.turn(write=write), transport.reaching(url.host):
            self.spend()
            response = send(url, token)
            self.quota.observe(response)
        return response

    def spend(self) -> None:
        """Counts one request against the budget, which those to other services share."""
        with self._lock:
            if self.budget is not None and self.requests_made >= self.budget:
                raise BudgetSpent(f"The budget of {self.budget} requests is spent. Run again to go on")
            self.requests_made += 1


def api_url(settings: Settings) -> httpx.URL:
    try:
        url = httpx.URL(settings.github_api_url.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    named = re.fullmatch(r"[\w.:-]+", url.host)
    if url.scheme not in ("http", "https") or not named or url.userinfo or url.query:
        raise AmdbotError("GITHUB_API_URL must be like https://api.github.com or https://HOST/api/v3")
    return url


def _headers(token: str) -> dict[str, str]:
    return transport.HEADERS | {"Authorization": f"Bearer {token}"}
