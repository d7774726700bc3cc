"""Finds hipcc, nvcc and the GPU, and calls a compiler as SGLang's JIT does."""

import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from kernels_smoke.diagnostics import first_error
from kernels_smoke.process import Workspace
from kernels_smoke.result import MAX_OUTPUT, CouldNotRun

# The data-centre GPUs, newest first. Consumer parts have higher numbers, but are not what CI runs on.
INSTINCT_TARGETS = ["gfx950", "gfx942", "gfx90a", "gfx908"]
INSTALL = {
    "hipcc": "install ROCm, or run amdbot's deploy/install-hipcc.sh (see docs/jit-build.md)",
    "nvcc": "install the CUDA toolkit",
}
# Without HIP_PLATFORM, hipcc silently calls nvcc wherever that is installed. The others keep caches out.
_ENV = {"HIP_PLATFORM": "amd", "CCACHE_DISABLE": "1", "AMD_COMGR_CACHE": "0", "LC_ALL": "C"}
_UNKNOWN_TARGET = re.compile(
    r"invalid target ID|unsupported \w+ (?:gpu )?architecture|device library for", re.I
)


@dataclass(frozen=True)
class Compiler:
    name: str
    path: str
    version: str
    arch: str

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def flags(self) -> list[str]:
        common = ["-std=c++20", "-O3"]
        if self.name == "nvcc":
            number = self.arch.removeprefix("sm_").rstrip("af")
            cuda = [f"-arch={self.arch}", f"-DSGL_CUDA_ARCH={number}0", "--expt-relaxed-constexpr"]
            return [*common, *cuda, "-Xcompiler=-fPIC"]
        fp8 = "FNUZ" if self.arch.startswith("gfx942") else "E4M3"
        rocm = ["-D__HIP_PLATFORM_AMD__=1", "-fno-gpu-rdc", f"--offload-arch={self.arch}", "-DUSE_ROCM"]
        return [*common, *rocm, "-fPIC", f"-DHIP_FP8_TYPE_{fp8}=1"]

    def run(self, workspace: Workspace, arguments: list[str]) -> tuple[int, str]:
        return workspace.run([self.path, *self.flags, *arguments], _ENV)


def locate(name: str) -> str | None:
    """A ROCm or CUDA program: where the JIT looks, else on the PATH."""
    if name == "nvcc":
        homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    else:
        homes = [os.environ.get("ROCM_HOME"), os.environ.get("ROCM_PATH"), "/opt/rocm"]
    home = next(filter(None, homes))
    return shutil.which(name, path=Path(home) / "bin") or shutil.which(name)


def gpu_arch(workspace: Workspace) -> str | None:
    """Such as gfx942 or sm_90. The vendors' own tools answer without torch."""
    if lister := locate("rocm_agent_enumerator"):
        code, output = workspace.run([lister], {})
        if code == 0 and (found := re.search(r"^gfx(?!000)\w+", output, re.M)):
            return found[0]
    if lister := shutil.which("nvidia-smi"):
        code, output = workspace.run([lister, "--query-gpu=compute_cap", "--format=csv,noheader"], {})
        if code == 0 and (found := re.search(r"^(\d+)\.(\d)$", output, re.M)):
            return f"sm_{found[1]}{found[2]}"
    return None


def find_compiler(workspace: Workspace, arch: str) -> Compiler:
    """nvcc for an sm_ target, else hipcc."""
    name = "nvcc" if arch.startswith("sm_") else "hipcc"
    path = locate(name)
    if path is None:
        raise CouldNotRun(f"{name} was not found: {INSTALL[name]}")
    found = re.search(r"(?:HIP version: |, V)([\d.]+)", workspace.run([path, "--version"], _ENV)[1])
    return Compiler(name, path, found[1] if found else "(unknown version)", arch)


def for_first_known(workspace: Workspace, compiler: Compiler, targets: list[str]) -> Compiler:
    """Whatever goes wrong here is the toolchain's fault, and must not count against a source."""
    probe = workspace.folder / "probe.cu"
    probe.write_text(f"#include <{'cuda_runtime.h' if compiler.name == 'nvcc' else 'hip/hip_runtime.h'}>\n")
    for target in targets:
        compiler = replace(compiler, arch=target)
        code, output = compiler.run(workspace, ["-E", str(probe), "-o", f"{probe}.i"])
        if code == 0:
            return compiler
        if not _UNKNOWN_TARGET.search(output):
            problem = f"{compiler.title} cannot read its own runtime header ({first_error(output)})"
            raise CouldNotRun(f"{problem}: {INSTALL[compiler.name]}", output[:MAX_OUTPUT])
    unknown = " or ".join(targets)
    raise CouldNotRun(
        f"{compiler.title} does not know {unknown}: install a newer one, or give another --arch"
    )
