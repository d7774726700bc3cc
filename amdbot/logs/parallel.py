"""Shares calls of one function between this process and a pool of workers.

The pool is loky's: `multiprocessing` would fork a threaded server, or run the calling script a second time.
"""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import TypeVar

from loky import ProcessPoolExecutor

T = TypeVar("T")
R = TypeVar("R")

_ENVIRONMENT = Lock()
_SAFE_PATH = "PYTHONSAFEPATH"


def map_in_processes(function: Callable[[T], R], items: Sequence[T], workers: int) -> list[R]:
    """In the order given. The workers start at the last item, and this process at the first."""
    with _safe_path():
        pool = ProcessPoolExecutor(
            workers, initializer=gc.set_threshold, initargs=gc.get_threshold(), env={_SAFE_PATH: "1"}
        )
        futures = [pool.submit(function, item) for item in reversed(items)][::-1]
    with pool:
        try:
            # What a worker could not do is done here, where its error belongs.
            return [
                function(item) if future.cancel() or future.exception() else future.result()
                for item, future in zip(items, futures, strict=True)
            ]
        finally:
            for future in futures:
                future.cancel()


@contextmanager
def _safe_path() -> Iterator[None]:
    """Pythons started meanwhile import nothing from the current folder, which may hold a PR's code.

    The pool's `env` reaches its workers, but not its resource trackers.
    """
    with _ENVIRONMENT:
        before = os.environ.get(_SAFE_PATH)
        os.environ[_SAFE_PATH] = "1"
        try:
            yield
        finally:
            del os.environ[_SAFE_PATH]
            os.environ.update({} if before is None else {_SAFE_PATH: before})
