"""Builds one unit in stages, cheapest first, and keeps each result by all that went into it.

The preprocessor finds a missing header. The device compile finds all else that is the GPU's, down to its
assembler. The host side is only checked: its code generation does not depend on the GPU.
"""

import hashlib
import json
import threading
from dataclasses import dataclass, field
from pathlib import Path

from kernels_smoke.build import blame
from kernels_smoke.diagnostics import Error, errors_in, first_error
from kernels_smoke.preprocessed import Kernel, files_in, kernels_in
from kernels_smoke.process import Workspace
from kernels_smoke.result import CouldNotRun, Failed
from kernels_smoke.toolchain import Compiler

_DEVICE, _HOST = "--cuda-device-only", "--cuda-host-only"
_PRECOMPILE = ["-S", "-Xclang", "-emit-pch", "-Xclang", "-fno-pch-timestamp", "-fpch-instantiate-templates"]
_UNIT_FOLDER = "/generated"  # Stands for the scratch folder in what is kept.
# The macros that the toolchain's own headers look at.
_RESERVED = ("-D_", "-DHIP", "-DNDEBUG", "-DTVM", "-U")


@dataclass
class Outcome:
    output: str = ""
    errors: list[Error] = field(default_factory=list)
    lack: str | None = None
    """What the toolchain lacks, where that is why it failed."""
    on_host: bool = False
    """The device side built, and the errors are the host side's."""
    kernels: dict[Kernel, bool] = field(default_factory=dict)
    """Those that the repository's files define, and whether each was compiled."""


class Stages:
    def __init__(self, workspace: Workspace, compiler: Compiler, cache: Path, precompile: list[str]) -> None:
        self.compiler = compiler
        self._cache, self._precompile = cache, precompile
        self._identity = [compiler.path, compiler.run(workspace, ["--version"])[1], *compiler.flags]
        self._precompiled: dict[tuple[str, ...], list[str]] = {}
        self._lock = threading.Lock()

    def build(self, workspace: Workspace, text: str, flags: list[str], *, host_too: bool) -> Outcome:
        """The workspace's `cwd` is the repository's root, so that its files have relative paths."""
        unit = workspace.folder / "cuda.cu"
        unit.write_text(text, encoding="utf-8", errors="replace")
        arguments = [*flags, "-w", "-iquote", ".", str(unit)]
        try:
            outcome = self._stages(workspace, arguments, flags, host_too)
        except Failed as stop:
            return Outcome(stop.output, [Error(str(stop))])
        if outcome.errors:
            verdict = blame(workspace, self.compiler, arguments, outcome.output)
            if isinstance(verdict, CouldNotRun):
                outcome.lack = str(verdict)
            elif not outcome.output.startswith(verdict.output.strip()):
                outcome = _failed(verdict.output)
        outcome.output = outcome.output.replace(f"{workspace.folder}/", "").replace(f"{_UNIT_FOLDER}/", "")
        return outcome

    def _stages(
        self, workspace: Workspace, arguments: list[str], flags: list[str], host_too: bool
    ) -> Outcome:
        product = workspace.folder / "product"
        compiled: dict[Kernel, bool] = {}
        for side in [_DEVICE, _HOST] if host_too else [_DEVICE]:
            # Each side may include files that the other does not.
            if output := self._failure(workspace, [*arguments, side, "-E"], product):
                return _failed(output, on_host=side == _HOST)
            text = product.read_text(encoding="utf-8", errors="replace")
            text = text.replace(str(workspace.folder), _UNIT_FOLDER)
            files = files_in(text, lambda path: not path.startswith(("/", "<")))
            kernels = [kernel for path, code in files.items() for kernel in kernels_in(path, code)]
            outside = [path for path in files if path.startswith("/")]
            headers = [name for name in self._precompile if any(p.endswith(f"/{name}") for p in outside)]
            entry = self._entry(".json", side, *flags, text)
            if (kept := _read(entry)) is None:
                output = self._compile(
                    workspace, arguments, side, self._prelude(workspace, side, flags, headers)
                )
                code = product.read_bytes() if side == _DEVICE and not output else b""
                kept = (
                    output.replace(str(workspace.folder), _UNIT_FOLDER),
                    [k.name for k in kernels if k.is_in(code)],
                )
                # A crash, a kill or a full disk leaves no error in the repository, and may not happen again.
                if not output or (
                    any(e.places for e in errors_in(output)) and "command failed" not in output
                ):
                    _write(entry, json.dumps(kept).encode(), workspace)
            if kept[0]:
                return _failed(kept[0], on_host=side == _HOST)
            if side == _DEVICE:
                compiled = {kernel: kernel.name in kept[1] for kernel in kernels}
        return Outcome(kernels=compiled)

    def _compile(self, workspace: Workspace, arguments: list[str], side: str, prelude: list[str]) -> str:
        action = ["-c", "--no-gpu-bundle-output"] if side == _DEVICE else ["-fsyntax-only"]
        output = self._failure(workspace, [*arguments, side, *action, *prelude], workspace.folder / "product")
        if prelude and any(word in first_error(output) for word in ("PCH", "precompiled", "AST file")):
            return self._compile(workspace, arguments, side, [])
        return output

    def _failure(self, workspace: Workspace, arguments: list[str], product: Path) -> str:
        """The compiler's output if it fails, else nothing."""
        product.unlink(missing_ok=True)
        code, output = self.compiler.run(workspace, [*arguments, "-o", str(product)])
        if code == 0 and (product.is_file() or "-fsyntax-only" in arguments):
            return ""
        return output.strip() or f"{self.compiler.name} ended with exit code {code} and built nothing"

    def _prelude(self, workspace: Workspace, side: str, flags: list[str], headers: list[str]) -> list[str]:
        """The flags that load these headers precompiled, which saves about two thirds of a compile."""
        shared = [side, *(f for f in flags if f.startswith((*_RESERVED, "-I/")) or f[:2] not in ("-D", "-I"))]
        shared = [flag for flag in shared if flag not in self.compiler.flags]
        with self._lock:
            if headers and (key := (*shared, *headers)) not in self._precompiled:
                self._precompiled[key] = self._make_prelude(workspace, shared, headers)
            return self._precompiled.get((*shared, *headers), [])

    def _make_prelude(self, workspace: Workspace, flags: list[str], headers: list[str]) -> list[str]:
        source, product = self._entry(".cu", *headers), workspace.folder / "prelude"
        if not source.is_file():
            _write(source, "".join(f"#include <{header}>\n" for header in headers).encode(), workspace)
        if self._failure(workspace, [*flags, str(source), "-E"], product):
            return []
        entry = self._entry(".pch", *flags, product.read_text(encoding="utf-8", errors="replace"))
        if not entry.is_file():
            if self._failure(workspace, [*flags, str(source), *_PRECOMPILE], product):
                return []
            _write(entry, product.read_bytes(), workspace)
        return ["-include-pch", str(entry)]

    def _entry(self, suffix: str, *inputs: str) -> Path:
        digest = hashlib.sha256("\0".join([*self._identity, *inputs]).encode(errors="replace")).hexdigest()
        return self._cache / f"{digest}{suffix}"


def _failed(output: str, *, on_host: bool = False) -> Outcome:
    return Outcome(output, errors_in(output) or [Error(first_error(output))], on_host=on_host)


def _read(entry: Path) -> tuple[str, list[str]] | None:
    try:
        output, compiled = json.loads(entry.read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    return output, compiled


def _write(entry: Path, content: bytes, workspace: Workspace) -> None:
    """Whole or not at all, since several jobs may share the cache."""
    partial = entry.with_name(f"{entry.name}.{workspace.folder.name}")
    try:
        partial.write_bytes(content)
        partial.replace(entry)
    except OSError as error:
        raise CouldNotRun(f"cannot write to {entry.parent}: {error.strerror}. Give another --cache") from None
