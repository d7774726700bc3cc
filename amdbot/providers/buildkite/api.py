"""Buildkite's REST API. Its token goes to addresses under BUILDKITE_API_URL, and nowhere else."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.providers.buildkite.pace import Pace
from amdbot.providers.errors import RateLimited, Refused, Temporary
from amdbot.providers.transport import Patience, new_client, retrying

T = TypeVar("T")

PAGE = 100
MOST_REDIRECTS = 5
HEADERS = {"User-Agent": "amdbot"}


@cache
def _pace(url: str, token: str, per_minute: int) -> Pace:
    return Pace(per_minute)


class Api:
    """Thread-safe. It asks only for paths that it is given, never for an address that a reply holds."""

    def __init__(self, settings: Settings, token: str, spend: Callable[[], None]) -> None:
        """`spend` is called before each request, and may raise to prevent it."""
        if not re.fullmatch(r"[!-~]+", token := token.strip()):
            raise AmdbotError("BUILDKITE_API_TOKEN has a space or a character that no token has")
        self._base = base_url(settings.buildkite_api_url, "BUILDKITE_API_URL")
        self._authorized = HEADERS | {"Authorization": f"Bearer {token}"}
        self._pace = _pace(self._base, token, settings.buildkite_requests_per_minute)
        self._patience, self._spend = Patience.load().rate_limit_patience, spend
        self._client = new_client()

    def close(self) -> None:
        self._client.close()

    def get(self, shape: type[T], path: str, **params: Any) -> T:
        return parsed(shape, self._fetch(path, params))

    def items(self, shape: type[T], path: str, limit: int, **params: Any) -> Iterator[T]:
        """Fetches each page when its first item is wanted."""
        size = min(limit, PAGE)
        for page in range(1, -(-limit // size) + 1):
            response = self._fetch(path, params | {"per_page": size, "page": page})
            yield from parsed(list[shape], response)  # type: ignore[valid-type]
            if "next" not in response.links:
                return

    def write(self, shape: type[T], method: str, path: str, body: Any = None) -> T:
        """Repeated only after a rate limit: after any other `Temporary`, it may have taken effect."""

        def attempt() -> T:
            with self._open(method, httpx.URL(self._base + path), body) as response:
                return parsed(shape, response)

        return retrying(attempt, self._patience, RateLimited)

    def download(self, path: str, consume: Callable[[Iterable[bytes]], T]) -> T:
        def attempt() -> T:
            with self._open("GET", httpx.URL(self._base + path), elsewhere=True) as response:
                return consume(response.iter_bytes())

        return retrying(attempt, self._patience)

    def _fetch(self, path: str, params: dict[str, Any]) -> httpx.Response:
        given = {name: value for name, value in params.items() if value is not None}

        def attempt() -> httpx.Response:
            with self._open("GET", httpx.URL(self._base + path, params=given or None)) as response:
                response.read()
                return response

        return retrying(attempt, self._patience)

    @contextmanager
    def _open(
        self, method: str, url: httpx.URL, body: Any = None, *, elsewhere: bool = False
    ) -> Iterator[httpx.Response]:
        """A successful reply. With `elsewhere`, a redirect out of the API is followed, without the token."""
        is_api = True
        for _ in range(MOST_REDIRECTS):
            is_api = is_api and str(url).startswith(self._base)
            if not (is_api or elsewhere):
                raise Refused(f"Buildkite pointed out of its API, to {url.host}. Check BUILDKITE_API_URL")
            if is_api:
                self._spend()
                self._pace.wait_for_turn(self._patience)
            headers = self._authorized if is_api else HEADERS
            with reaching(url.host):
                request = self._client.build_request(method, url, headers=headers, json=body)
                with closing(self._client.send(request, stream=True)) as response:
                    if is_api:
                        self._pace.observe(response)
                    if response.is_success:
                        yield response
                        return
                    if not (response.has_redirect_location and method == "GET"):
                        raise failure(response)
                    url = url.join(response.headers["location"])
        raise Refused("Buildkite redirected too many times")


def base_url(text: str, variable: str) -> str:
    """With a slash at its end."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise AmdbotError(f"{variable} must be an http or https address, with no password and no query")
    return f"{str(url).rstrip('/')}/"


@contextmanager
def reaching(host: str) -> Iterator[None]:
    """Names only the host and the kind of error: the library's own message can hold a signed link."""
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Temporary(f"Cannot reach Buildkite at {host} ({type(error).__name__})") from None


def parsed(shape: type[T], response: httpx.Response) -> T:
    try:
        return TypeAdapter(shape).validate_json(response.read())
    except ValidationError:
        raise Refused(f"{response.url.host} did not answer as Buildkite does") from None


def failure(response: httpx.Response) -> Refused | Temporary:
    status, what = response.status_code, f"{response.request.method} {response.url.path}"
    if status >= 500 or status in (408, 429):
        return Temporary(f"Buildkite failed with {status} on {what}. Try again later", status=status)
    try:
        response.read()
        said = " ".join(str(response.json()["message"]).split())[:200].rstrip(".")
    except (ValueError, LookupError, TypeError):
        said = response.reason_phrase
    if status == 401:
        return Refused("Buildkite rejected the token (401). Renew BUILDKITE_API_TOKEN", status)
    return Refused(f"Buildkite refused ({status}: {said}) {what}", status)
