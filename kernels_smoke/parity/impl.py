"""Loads the functions that `--impl` or `--git` names, and calls them with SGLang's arguments."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from kernels_smoke.result import CouldNotRun, Failed

FUNCTIONS = {
    "transform-parity": ["transform_index_page_table_decode", "transform_index_page_table_prefill"],
    "gemm-parity": ["w8a8_block_fp8_matmul_triton"],
}
"""By job, SGLang's names for what it checks."""


@dataclass(frozen=True)
class Code:
    """What a job checks. With no `specs`, that is its bundled kernel."""

    specs: list[str]
    root: str | None = None
    """The folder that modules must come from, even if the same package is installed."""
    changed_kernels: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Impl:
    name: str
    function: Callable[..., Any]

    def bound(self, required: dict[str, Any], optional: dict[str, Any]) -> Callable[[], Any]:
        """The call, ready to make. A function that cannot take it has not thereby been shown wrong."""
        signature = inspect.signature(self.function)
        # Older SGLang releases take keywords alone, and a user's own function may name things differently.
        for positional, named in (((), required | optional), (tuple(required.values()), optional)):
            with suppress(TypeError):
                signature.bind(*positional, **named)
                return partial(self.function, *positional, **named)
        wanted = ", ".join([*required, *(f"{name}=..." for name in optional)])
        raise CouldNotRun(f"{self.name} must take SGLang's arguments: ({wanted})")


def load(specs: list[str], default_names: list[str], root: str | None = None) -> list[Impl]:
    """A spec is `module:function`, `file.py:function`, or either alone for SGLang's function names."""
    impls = []
    for spec in specs:
        location, _, function = spec.partition(":")
        module = _import_from(root, location) if root else _import(location)
        names = [function] if function else default_names
        found = [Impl(name, value) for name in names if callable(value := getattr(module, name, None))]
        if not found:
            raise CouldNotRun(f"--impl {spec}: {location} has no function {' or '.join(names)}")
        impls += found
    return impls


def _import_from(root: str, name: str) -> ModuleType:
    if root not in sys.path:
        sys.path.insert(0, root)
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != name.partition(".")[0]:
            raise
        raise Failed(f"importing {name} raised ModuleNotFoundError: {error}") from None
    if not Path(module.__file__ or "").is_relative_to(root):
        raise CouldNotRun(f"{name} came from {module.__file__}, not from the change: uninstall that copy")
    return module


def _import(location: str) -> ModuleType:
    if not location.endswith(".py"):
        if not all(part.isidentifier() for part in location.split(".")):
            raise CouldNotRun(f"--impl {location}: give MODULE:FUNCTION or FILE.py:FUNCTION")
        return import_module(location)
    # A file is loaded without its package, so one kernel can be checked without all of SGLang's needs.
    file = Path(location).resolve()
    spec = spec_from_file_location(f"impl_{file.stem}", file)
    if not (file.is_file() and spec and spec.loader):
        raise CouldNotRun(f"--impl {location}: no such file")
    sys.path.append(str(file.parent))
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
