"""Child processes that may hang or crash, and that leave nothing running behind them."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from kernels_smoke.result import MAX_OUTPUT, CouldNotRun, Failed

_MAX_READ_BYTES = 1_000_000
_POLL_SECONDS = 0.2
T = TypeVar("T")


@dataclass(frozen=True)
class Workspace:
    """A job's scratch folder, and the seconds that any one step in it may take."""

    folder: Path
    timeout: float
    cwd: Path | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def log(self) -> Path:
        return self.folder / "process.log"

    @contextmanager
    def start(
        self, command: list[str], env: dict[str, str], pass_fds: tuple[int, ...] = ()
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """Output goes to a file, since a grandchild could hold a pipe open for ever."""
        with self.log.open("w+b") as log:
            try:
                child = subprocess.Popen(
                    command,
                    env=os.environ | {"TMPDIR": str(self.folder)} | env,
                    cwd=self.cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=pass_fds,
                    start_new_session=True,
                )
            except OSError as error:
                raise CouldNotRun(f"cannot start {command[0]}: {error.strerror}. Reinstall it") from None
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()

    def run(self, command: list[str], env: dict[str, str]) -> tuple[int, str]:
        """The exit code and the start of the output. A hang or a crash raises `Failed`."""
        with self.start(command, env) as child:
            self._wait(child, Path(command[0]).name)
            with self.log.open(encoding="utf-8", errors="replace") as log:
                output = log.read(_MAX_READ_BYTES)
            if child.returncode < 0:
                raise self.crashed(Path(command[0]).name, child.returncode)
            return child.returncode, output

    def _wait(self, child: "subprocess.Popen[bytes]", name: str) -> None:
        deadline = time.monotonic() + self.timeout
        while child.returncode is None:
            if self.cancelled.is_set():
                raise CancelledError
            if time.monotonic() > deadline:
                raise self.hung(name)
            with suppress(subprocess.TimeoutExpired):
                child.wait(min(_POLL_SECONDS, self.timeout))

    def each(self, tasks: Iterable[Callable[["Workspace"], T]], at_once: int) -> list[T]:
        """Runs tasks side by side, each in a folder of its own. An error or a signal stops them all."""
        with ThreadPoolExecutor(at_once) as pool:
            try:
                folders = ((task, Path(mkdtemp(prefix="build-", dir=self.folder))) for task in tasks)
                running = [pool.submit(task, replace(self, folder=folder)) for task, folder in folders]
                return [task.result() for task in running]
            except BaseException:
                self.cancelled.set()
                pool.shutdown(cancel_futures=True)
                raise

    def hung(self, what: str) -> Failed:
        return Failed(f"{what} hung: stopped after {self.timeout:g} s (see --timeout)", self._last_output())

    def crashed(self, what: str, code: int) -> Failed:
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        return Failed(f"{what} crashed with {how}", self._last_output())

    def _last_output(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - MAX_OUTPUT))
            return log.read(MAX_OUTPUT).decode(errors="replace")
