"""Keeps one token within Buildkite's limit of requests a minute."""

import math
import threading
import time
from collections import deque

import httpx

from amdbot.prose import count
from amdbot.providers.errors import RateLimited

MINUTE = 61.0
"""With a second to spare, since some requests take longer to arrive than others."""


class Pace:
    """Shared by every connection of the process. Other processes' requests show in the replies' headers."""

    def __init__(self, per_minute: int) -> None:
        self._turns: deque[float] = deque(maxlen=per_minute)
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def wait_for_turn(self, patience: float) -> None:
        """Raises at once if that would take longer than `patience`."""
        with self._lock:
            now = time.monotonic()
            is_full = len(self._turns) == self._turns.maxlen
            turn = max(now, self._paused_until, self._turns[0] + MINUTE if is_full else now)
            if turn - now > patience:
                raise _limited(turn - now)
            self._turns.append(turn)
        time.sleep(turn - now)

    def observe(self, response: httpx.Response) -> None:
        """Pauses when the user's or the organization's limit is spent, and raises if this reply says so."""
        resets = {scope: _number(response, f"{scope}-reset") for scope in ("ratelimit-user", "ratelimit")}
        given = {scope: reset for scope, reset in resets.items() if reset is not None}
        spent = [reset for scope, reset in given.items() if _number(response, f"{scope}-remaining") == 0]
        is_refused = response.status_code == 429
        wait = max(spent or (given.values() if is_refused else [0]), default=MINUTE)
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + wait)
        if is_refused:
            raise _limited(wait)


def _number(response: httpx.Response, header: str) -> float | None:
    text = response.headers.get(header, "")
    return float(text) if text.replace(".", "", 1).isdecimal() else None


def _limited(wait: float) -> RateLimited:
    seconds = count(math.ceil(wait), "second")
    return RateLimited(f"Buildkite's rate limit was reached. Try again in {seconds}", wait)
