"""Keeps one credential within GitHub's primary and secondary rate limits."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from pydantic import Field

from amdbot.config import Settings
from amdbot.prose import count
from amdbot.providers.errors import RateLimited
from amdbot.providers.threads import WIDTH
from amdbot.providers.transport import Patience


class Pace(Patience):
    writes_per_minute: int = Field(80, ge=1)
    """GitHub's secondary limit on new content."""


class Quota:
    """Shared by every connection of the process that uses the credential."""

    def __init__(self, settings: Settings) -> None:
        self.pace = Pace.load()
        self.limit = 0
        self.remaining = 0
        self._reserve = settings.quota_reserve
        self._reset = 0.0
        self._paused_until = 0.0
        self._in_flight = 0
        self._writes: deque[float] = deque(maxlen=self.pace.writes_per_minute)
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(WIDTH)

    @contextmanager
    def turn(self, *, write: bool) -> Iterator[None]:
        """Admits one request, or raises before it is sent."""
        with self._slots:
            with self._lock:
                self._admit(time.time(), write)
                self._in_flight += 1
            try:
                yield
            finally:
                with self._lock:
                    self._in_flight -= 1

    def observe(self, response: httpx.Response) -> None:
        """Learns from a reply, and raises if it is a rate limit."""
        limit, remaining, reset = (
            _number(response, f"x-ratelimit-{n}") for n in ("limit", "remaining", "reset")
        )
        wait = _demanded_wait(response, remaining, reset)
        core = response.headers.get("x-ratelimit-resource", "core") == "core"
        with self._lock:
            if wait is not None:
                self._paused_until = max(self._paused_until, time.time() + wait)
                raise _limited(wait)
            if core and limit and reset and remaining is not None and reset >= self._reset:
                # Replies overtake one another, so within one hour the lowest count is the latest.
                self.remaining = int(remaining if reset > self._reset else min(remaining, self.remaining))
                self.limit, self._reset = int(limit), reset

    def _admit(self, now: float, write: bool) -> None:
        if now < self._paused_until:
            raise _limited(self._paused_until - now)
        if now < self._reset and self.remaining - self._in_flight <= self.limit * self._reserve:
            raise RateLimited(
                f"GitHub's rate limit is near: {self.remaining} of {self.limit} requests remain, and "
                f"{self._reserve:.0%} are left for others. Try again in {_span(self._reset - now)}, "
                "or lower AMDBOT_QUOTA_RESERVE",
                self._reset - now,
            )
        if write:
            if len(self._writes) == self._writes.maxlen and now < self._writes[0] + 60:
                raise _limited(self._writes[0] + 60 - now)
            self._writes.append(now)


def _demanded_wait(response: httpx.Response, remaining: float | None, reset: float | None) -> float | None:
    if response.status_code not in (403, 429):
        return None
    if (wait := _number(response, "retry-after")) is not None:
        return wait
    if remaining == 0 and reset:
        return max(reset - time.time(), 1)
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _number(response: httpx.Response, header: str) -> float | None:
    text = response.headers.get(header, "")
    return float(text) if text.replace(".", "", 1).isdecimal() else None


def _limited(wait: float) -> RateLimited:
    return RateLimited(f"GitHub's rate limit was reached. Try again in {_span(wait)}", wait)


def _span(seconds: float) -> str:
    return count(math.ceil(seconds), "second") if seconds < 120 else count(round(seconds / 60), "minute")
