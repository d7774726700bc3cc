"""Posts JSON to a chat's incoming webhook. Its address is a secret, so an error names only its variable."""

import re
from urllib.parse import unquote

import httpx
from pydantic import SecretStr

from amdbot.errors import AmdbotError
from amdbot.providers.errors import RateLimited, Refused, Temporary
from amdbot.providers.transport import new_client, retrying

PATIENCE = 30
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def check_webhook(address: SecretStr, variable: str) -> None:
    try:
        url = httpx.URL(address.get_secret_value().strip())
        if url.host and (url.scheme == "https" or (url.scheme == "http" and url.host in _LOOPBACK)):
            return
    except (httpx.InvalidURL, ValueError):
        pass
    raise AmdbotError(f"{variable} is no https address. Set it to the webhook's whole address")


def post_webhook(address: SecretStr, variable: str, payload: object) -> None:
    """Only a rate limit is waited out: after any other failure the message may have been posted."""
    url = address.get_secret_value().strip()

    def post() -> None:
        try:
            with new_client() as client:
                response = client.post(url, json=payload)
        except (httpx.HTTPError, UnicodeError) as error:
            raise Temporary(f"The webhook in {variable} gave no answer ({type(error).__name__})") from None
        status, said = response.status_code, f"The webhook in {variable} answered {response.status_code}"
        if status == 429:
            wait = response.headers.get("Retry-After", "")
            raise RateLimited(f"{said}, a rate limit", int(wait) if wait.isdecimal() else 1, status)
        is_page = response.text.lstrip().startswith("<")
        if is_page or not response.is_success:
            reason = " with a web page" if is_page else _reason(response.text, url)
            remedy = "Try again later" if status >= 500 else "Check that the webhook still exists"
            raise Refused(f"{said}{reason}. {remedy}", status)

    retrying(post, PATIENCE, on=RateLimited)


def _reason(answer: str, url: str) -> str:
    """Slack's or Teams' code for the error. The rest of an answer may repeat the address."""
    named = re.fullmatch(r"\s*([a-z_]{3,60})\s*", answer) or re.search(
        r'"code"\s*:\s*"([A-Za-z]{3,60})"', answer
    )
    return f" ({named[1]})" if named and named[1] not in unquote(url) else ""
