"""HTTP clients and retries, for any provider."""

import logging
import ssl
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import httpx
import tenacity
from pydantic import Field

from amdbot.config import FromEnvironment
from amdbot.providers.errors import RateLimited, Temporary
from amdbot.providers.threads import WIDTH

T = TypeVar("T")

TIMEOUT = 30
ATTEMPTS = 5

# Below this level they log signed links.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)

_backoff = tenacity.wait_random_exponential(multiplier=0.2)


class Patience(FromEnvironment):
    rate_limit_patience: float = Field(90, ge=0)
    """Seconds. A rate limit that lasts longer is not waited out. Most last 60."""


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def new_client() -> httpx.Client:
    """It holds no token and follows no redirect, so each request decides where the token goes."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=2 * WIDTH)
    return httpx.Client(verify=_certificates(), timeout=httpx.Timeout(TIMEOUT, connect=10), limits=limits)


def retrying(call: Callable[[], T], patience: float, on: type[Temporary] = Temporary) -> T:
    """Repeats `call` after errors of the kind `on`, unless one asks for a wait beyond `patience`."""

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        return error.retry_after + 0.05 if isinstance(error, RateLimited) else _backoff(state)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: isinstance(e, on) and e.retry_after <= patience),
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_after_delay(patience + TIMEOUT),
        wait=wait,
        reraise=True,
    )(call)
