"""Whether the Triton kernels that a change edits were launched. A pass says nothing of the others."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

from kernels_smoke.result import CouldNotRun
from kernels_smoke.worker import Step, Suite


def launching(kernels: list[str], steps: Suite) -> Suite:
    """The steps, and one more for each of these kernels that none of them launched."""
    from triton.runtime.jit import KernelInterface

    launched: set[str] = set()
    with_grid = KernelInterface.__getitem__

    def record(kernel: Any, grid: Any) -> Any:
        launched.update(getattr(layer, "__name__", "") for layer in _layers(kernel))
        return with_grid(kernel, grid)

    with mock.patch.object(KernelInterface, "__getitem__", record):
        yield from steps
    for name in kernels:
        if name not in launched:
            yield Step(f"launch {name}", None, partial(_not_launched, name))


def _layers(kernel: Any) -> Iterator[Any]:
    """An autotuner wraps a kernel, which wraps a function."""
    while kernel := getattr(kernel, "fn", None):
        yield kernel


def _not_launched(name: str) -> str:
    raise CouldNotRun(f"the change edits {name}, which no case launches here: use the GPU that it is for")
