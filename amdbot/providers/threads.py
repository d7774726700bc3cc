"""Makes several requests at once, in threads."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

WIDTH = 24
"""Requests in flight for one credential. A provider may allow only 100, which others may be sharing."""


def concurrently(work: Callable[[T], R], things: Sequence[T]) -> list[R]:
    """Results in order. After a failure, what has not started never does."""
    if len(things) < 2:
        return [work(thing) for thing in things]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(WIDTH) as pool:
        return list(pool.map(work, things))
