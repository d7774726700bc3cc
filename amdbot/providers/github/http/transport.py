"""Sends writes to GitHub, and turns failed requests into provider errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from amdbot.providers.errors import Refused, Temporary
from amdbot.providers.transport import TIMEOUT

API_VERSION = "2022-11-28"
HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": API_VERSION,
    "User-Agent": "amdbot",
}


@contextmanager
def reaching(host: str) -> Iterator[None]:
    """Names only the host and the kind of error: the library's own message can hold a signed link."""
    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _unreachable(host, error) from None


def write(url: httpx.URL, method: str, token: str, body: Any) -> httpx.Response:
    import github

    # A client for each write, as it is not thread-safe. Its own retries would repeat a POST.
    with github.Github(
        auth=github.Auth.AppAuthToken(token),
        base_url=f"{url.scheme}://{url.netloc.decode()}",
        verify=os.environ.get("SSL_CERT_FILE") or True,  # What httpx trusts for reads.
        retry=None,
        timeout=TIMEOUT,
        seconds_between_requests=None,
        seconds_between_writes=None,
    ) as client:
        try:
            status, headers, text = client.requester.requestJson(method, url.path, None, dict(HEADERS), body)
        except OSError as error:
            raise _unreachable(url.host, error) from None
    kept = {name: value for name, value in headers.items() if name != "content-encoding"}
    return httpx.Response(status, headers=kept, text=text, request=httpx.Request(method, url))


def decoded(response: httpx.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        raise Refused(
            f"{response.url.host} did not answer with JSON. Check that GITHUB_API_URL is GitHub's API"
        ) from None


def failure(response: httpx.Response) -> Refused | Temporary:
    status, what = response.status_code, f"{response.request.method} {response.url.path}"
    if status >= 500 or status == 408:
        return Temporary(f"GitHub failed with {status} on {what}. Try again later", status=status)
    try:
        said = " ".join(str(response.json()["message"]).split())[:200].rstrip(".")
    except (ValueError, LookupError, TypeError):
        said = response.reason_phrase
    if status == 401:
        remedy = "Renew GITHUB_TOKEN, or check the App's id and key"
        return Refused(f"GitHub rejected the credentials (401: {said}). {remedy}", status)
    needed = response.headers.get("x-accepted-github-permissions")
    remedy = ""
    if status == 403 and "not accessible" in said:
        remedy = f". Give the token the permission {needed}" if needed else ". Check the token's permissions"
        if (needed or "").startswith("checks") and "personal access token" in said:
            remedy = ". A fine-grained token cannot have Checks; an App or a classic token can"
    return Refused(f"GitHub refused {what} ({status}: {said}){remedy}", status)


def _unreachable(host: str, error: Exception) -> Temporary:
    return Temporary(f"Cannot reach {host} ({type(error).__name__}). Check the network and GITHUB_API_URL")
