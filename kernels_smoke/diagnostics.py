"""Reads a compiler's errors: is the source wrong, or is this machine not equipped for it?"""

import posixpath
import re
from dataclasses import dataclass, field

from kernels_smoke.result import MAX_OUTPUT, CouldNotRun, Failed, Stop

# Listed by name, so that a misspelt header stays the source's fault.
NEWER_HEADERS = [
    *(f"hip/hip_{name}.h" for name in ("bf16", "fp8", "fp6", "fp4", "ext_ocp", "math_constants")),
    *(f"hip/hip_{name}.h" for name in ("fp16", "bfloat16", "cooperative_groups", "complex", "ext")),
    *(f"hip/amd_detail/amd_hip_{name}.h" for name in ("bf16", "fp8")),
    "hip/hiprtc.h",
    "format",
]
_ROCM_LIBRARIES = """
    amd_smi ck ck_tile hipblas hipblaslt hipcub hipfft hiprand hipsolver hipsparse hipsparselt hsa miopen rccl
    rocblas rocfft rocm-core rocm_smi rocprim rocprofiler-sdk rocrand rocshmem rocsolver rocsparse roctracer
    rocwmma thrust
""".split()  # noqa: SIM905
_PACKAGES = {
    "tvm": "pip install apache-tvm-ffi",
    "dlpack": "pip install apache-tvm-ffi",
    **dict.fromkeys(["torch", "ATen", "c10"], "pip install torch, and give its include folder with -I"),
    "pybind11": "pip install pybind11, and give its include folder with -I",
    "Python.h": "give Python's include folder with -I",
    "omp.h": "install OpenMP's development package",
    **{library: f"install ROCm's {library} development package" for library in _ROCM_LIBRARIES},
}
_CURRENT_HIP = 7
_NEEDS_CURRENT_HIP = re.compile(
    r"'(?:__hip_(?:bfloat16|fp[468])\w*|__(?:shfl\w*|ballot|any|all|match_\w+|reduce_\w+)_sync|__syncwarp"
    r"|__activemask|hipLaunch(?:KernelEx\w*|Config_t|Attribute\w*)|__builtin_amdgcn_\w+)'"
    r"|instruction not supported on this GPU"
    r"|/c\+\+/\d+/(?:bits/)?(?:ranges|iterator_concepts)"  # Clang 15 cannot compile GCC's <ranges>.
)
_EXHAUSTED = re.compile(
    r"No space left on device|unable to execute command: Killed|LLVM ERROR: out of memory"
)
_ERROR = re.compile(r"^.*\b(?:error|fatal)\b *:.*$", re.M)
_MISSING = re.compile(r"'([^']+)' file not found|error: (\S+): No such file")
_CUDA_HEADER = re.compile(
    r"(?:cuda|cublas|curand|nv)\w*\.h(?:pp)?$|(?:cuda|cub|cute|cutlass|flashinfer|nv)/|cooperative_groups[./]"
    r"|(?:mma|math_constants)\.h$"
)
_CUDA_NAME = re.compile(r"'(?:cuda[A-Z]|CU[a-z_]|__nv_)\w*'")


_CUDA_FEATURE = re.compile(r"constraint '.+' in asm|invalid instruction|mask must be a 64-bit")
_DIAGNOSTIC = re.compile(
    r"^(?:In file included from (?P<includer>.+):(?P<at>\d+):"
    r"|(?:(?P<path>[^\s:][^:]*):(?P<line>\d+):(?:\d+:)? |\S+: )?"
    r"(?P<kind>(?:fatal )?error|note): (?P<text>.*))$",
    re.M,
)

Place = tuple[str, int]


@dataclass
class Error:
    message: str
    places: list[Place] = field(default_factory=list)
    """Those with relative paths: its own, and those that it was instantiated or expanded from."""
    is_own: bool = False
    """It arose at the first place, and not in a header of the toolchain."""

    @property
    def is_cuda_only(self) -> bool:
        """No template argument brings such an error about, and no ROCm lets it pass."""
        return _names_cuda(self.message) or bool(_CUDA_FEATURE.search(self.message))


def errors_in(output: str) -> list[Error]:
    """Reads clang's diagnostics."""
    errors: list[Error] = []
    includers: list[Place] = []
    for found in _DIAGNOSTIC.finditer(re.sub(r"(?m)^ +\d* \|.*\n", "", output)):
        if found["includer"]:
            includers[:0] = _relative(found["includer"], found["at"])
            continue
        places = _relative(found["path"], found["line"])
        if found["kind"] != "note":
            outer = includers if "file not found" in found["text"] else []
            errors.append(Error(found["text"], places + outer, is_own=bool(places)))
        elif errors and re.match("in instantiation|expanded from|called by|while|in call to", found["text"]):
            errors[-1].places += places
        includers = []
    return errors


def _relative(path: str | None, line: str) -> list[Place]:
    return [(posixpath.normpath(path), int(line))] if path and not path.startswith(("/", "<")) else []


def _names_cuda(line: str) -> bool:
    return bool(_CUDA_HEADER.match(_missing_header(line)) or _CUDA_NAME.search(line))


def first_error(output: str) -> str:
    found = _ERROR.search(output)
    return (found[0] if found else output.strip().rpartition("\n")[2])[:400] or "no message"


def cuda_only_error(output: str) -> Failed | None:
    """A CUDA header or name is an error on every ROCm, however old this one is."""
    for line in _ERROR.findall(output):
        if _names_cuda(line):
            return Failed(line[:400], output[:MAX_OUTPUT])
    return None


def judge(output: str, name: str, version: str) -> Stop:
    """Goes by the first error, since the later ones mostly follow from it."""
    if name == "hipcc" and (failure := cuda_only_error(output)):
        return failure
    error, kept = first_error(output), output[:MAX_OUTPUT]
    if exhausted := _EXHAUSTED.search(output):
        return CouldNotRun(f"{name} ran out of memory or disk space ({exhausted[0]})", kept)
    header = _missing_header(error)
    major = version.partition(".")[0]
    old_hip = name == "hipcc" and major.isdigit() and int(major) < _CURRENT_HIP
    if header in NEWER_HEADERS or (old_hip and _NEEDS_CURRENT_HIP.search(error)):
        lack = f"it has no <{header}>" if header else error.partition("error: ")[2]
        return CouldNotRun(
            f"{name} {version} is too old for this source ({lack}): install a newer ROCm", kept
        )
    if remedy := _PACKAGES.get(header.partition("/")[0]):
        return CouldNotRun(f"<{header}> was not found: {remedy}", kept)
    return Failed(f"{error} (if the header exists, give its folder with -I)" if header else error, kept)


def _missing_header(line: str) -> str:
    found = _MISSING.search(line)
    return found[1] or found[2] if found else ""
