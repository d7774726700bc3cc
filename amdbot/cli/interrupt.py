"""Makes Ctrl-C end a command whose threads still wait for a server."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

GRACE_SECONDS = 2


@contextmanager
def exiting_on_interrupt() -> Iterator[None]:
    """Python waits for every thread before it exits, and in an outage one can take minutes."""

    def interrupt(*_: object) -> None:
        deadline = Timer(GRACE_SECONDS, _exit)
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    if before is signal.default_int_handler:  # A shell's background job ignores it.
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _exit() -> None:
    from rich.console import Console

    Console(stderr=True).show_cursor()  # The spinner hides it.
    os._exit(130)
