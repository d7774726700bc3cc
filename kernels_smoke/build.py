"""Compiles one source as the JIT does: included from a generated `cuda.cu`, in a folder of its own."""

import os
import re
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import mkdtemp

from kernels_smoke.diagnostics import NEWER_HEADERS, cuda_only_error, judge
from kernels_smoke.preprocessed import files_in, kernels_in
from kernels_smoke.process import Workspace
from kernels_smoke.result import Check, CouldNotRun, Failed, Stop
from kernels_smoke.toolchain import Compiler


@dataclass(frozen=True)
class Builder:
    workspace: Workspace
    compiler: Compiler
    flags: list[str]

    def build(self, name: str, source: Path, flags: list[str]) -> tuple[Check, Path]:
        """The check, and the file that a passing one made."""
        folder = Path(mkdtemp(prefix="build-", dir=self.workspace.folder))
        unit, product = folder / "cuda.cu", folder / "product"
        unit.write_bytes(b'#include "%s"\n' % bytes(source.absolute()))
        started = time.monotonic()
        try:
            self._compile([*self.flags, *flags, str(unit)], product)
            check = Check(name, "pass", mode="compiled")
        except Stop as stop:
            check = stop.as_check(name, "compiled")
        check.seconds = round(time.monotonic() - started, 3)
        check.detail, check.output = self._shorten(check.detail), self._shorten(check.output)
        return check, product

    def _compile(self, arguments: list[str], product: Path) -> None:
        code, output = self.compiler.run(self.workspace, [*arguments, "-o", str(product)])
        if code == 0 and product.is_file():
            return
        if not output.strip() or code == 0:
            raise Failed(f"{self.compiler.name} ended with exit code {code} and built nothing")
        raise blame(self.workspace, self.compiler, arguments, output)

    def uninstantiated(self, source: Path, flags: list[str], product: Path) -> str | None:
        """What a build of the source left uncompiled, since nothing uses those templates."""
        path, listing = os.path.normpath(source.absolute()), product.with_name("preprocessed")
        side = ["--cuda-device-only"] if self.compiler.name == "hipcc" else []
        unit = str(product.with_name("cuda.cu"))
        self.compiler.run(self.workspace, [*self.flags, *flags, *side, "-E", "-w", unit, "-o", str(listing)])
        text = listing.read_text(encoding="utf-8", errors="replace") if listing.is_file() else ""
        code = files_in(text, path.__eq__).get(path, "")
        kernels, compiled = list(kernels_in(path, code)), product.read_bytes()
        if unused := sorted({kernel.name for kernel in kernels if not kernel.is_in(compiled)}):
            return f"the kernel template{'s' * (len(unused) > 1)} {', '.join(unused)}"
        return "its templates" if not kernels and re.search(r"\btemplate\s*<", code) else None

    def _shorten(self, text: str) -> str:
        """Paths as the user knows them: from the current folder, and without our scratch folder."""
        for folder in (self.workspace.folder, Path.cwd()):
            text = re.sub(rf"(?<!\S){re.escape(str(folder))}/(?:build-\w+/)?", "", text)
        return text


def installed_includes() -> list[Path]:
    """tvm-ffi's headers with dlpack's, which the JIT adds by itself."""
    ffi = find_spec("tvm_ffi")
    return [Path(ffi.origin).parent / "include"] if ffi and ffi.origin else []


def blame(workspace: Workspace, compiler: Compiler, arguments: list[str], output: str) -> Stop:
    """Whether a failed compile is the source's fault or the toolchain's.

    An old hipcc stops at the first header that it lacks, which may hide an unguarded CUDA header. Empty
    stand-ins are enough to get the preprocessor past those, though not the compiler.
    """
    verdict = judge(output, compiler.name, compiler.version)
    if not isinstance(verdict, CouldNotRun) or compiler.name != "hipcc":
        return verdict
    stand_ins = workspace.folder / "stand-ins"
    for header in NEWER_HEADERS:
        (stand_ins / header).parent.mkdir(parents=True, exist_ok=True)
        (stand_ins / header).touch()
    preprocess = [*arguments, f"-idirafter{stand_ins}", "-E", "-w", "-o", str(stand_ins / "output")]
    return cuda_only_error(compiler.run(workspace, preprocess)[1]) or verdict
