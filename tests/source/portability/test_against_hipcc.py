"""Each source is checked, and compiled by the real hipcc. Both must refuse just the line marked `// !`."""

import os
import re
import shutil
import subprocess
from functools import partial

import pytest

from tests.source.portability.kernels import ROCM_ARM, Project

HEADER, CALL = "#include <cuda_fp16.h>", "void f() { cudaDeviceReset(); }"
SOURCES = {
    "unguarded_header": f"{HEADER} // !",
    "quoted_header": '  #  include "cuda_runtime.h" // !',
    "library_header": "#include <cub/block/block_scan.cuh> // !",
    "own_header_with_cudas_prefix": '#include "cuda_utils.h"',
    "ifndef": f"#ifndef USE_ROCM\n{HEADER}\n{CALL}\n#endif",
    "after_the_guard": f"#ifndef USE_ROCM\n#endif\n{HEADER} // !",
    "else_of_ifdef": f"#ifdef USE_ROCM\n#else\n{HEADER}\n#endif",
    "else_of_ifndef": f"#ifndef USE_ROCM\n#else\n{HEADER} // !\n#endif",
    "wrong_way_round": f"#if defined(USE_ROCM)\n{HEADER} // !\n#endif",
    "negation": f"#if !defined USE_ROCM\n{HEADER}\n#endif",
    "double_negation": f"#if !(!defined(USE_ROCM) || 0)\n{HEADER} // !\n#endif",
    "nested": f"#ifndef USE_ROCM\n#if 0\n#else\n{HEADER}\n#endif\n{CALL}\n#endif",
    "elif_taken": f"#if defined(__NVCC__)\n#elif defined(__HIP_PLATFORM_AMD__)\n{HEADER} // !\n#else\n#endif",
    "elif_passed": f"#if defined(__HIPCC__)\n#elif 1\n{HEADER}\n#else\n{CALL}\n#endif",
    "cuda_arch": f"#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900\n{CALL}\n#endif",
    "old_cuda_version": f"#if CUDA_VERSION < 12080\n{CALL} // !\n#endif",
    "unknown_and_false": f"#if SOME_FLAG && !defined(USE_ROCM)\n{HEADER}\n#endif",
    "unknown_or_true": f"#if SOME_FLAG || \\\n  defined(USE_ROCM)\n{HEADER} // !\n#endif",
    "shims_macro": f"#if HAS_CLUSTERS\n{HEADER}\n#endif",
    "own_macro": f"#define LEVEL (2 * 3)\n#if LEVEL - 1 == 0x5\n{HEADER} // !\n#endif",
    "has_include": f"#if __has_include(<cuda_fp16.h>)\n{HEADER}\n#endif",
    "include_guard": f"#ifndef KERNEL_H\n#define KERNEL_H\n{HEADER} // !\n#endif",
    "comments": f"// {HEADER}\n/* {CALL}\n{HEADER}\n*/\n// continued \\\n{CALL}",
    "guard_in_a_comment": f"/*\n#ifndef USE_ROCM\n*/\n{HEADER} // !\n// #endif",
    "strings": f'auto a = "\\" cudaMalloc";\nauto b = R"(\n{HEADER}\ncudaFree)";',
    "after_a_string": "auto a = \"//\"; char q = '\"'; int n = 1'000; cudaEvent_t e; // !",
    "aliased": "cudaError_t f() { return cudaGetLastError(); }",
    "not_aliased": "void f() { ::cudaFuncSetAttribute(0, 0, 0); } // !",
    "type": "void f(const cudaDeviceProp* p); // !",
    "operand": "int f(int a) { return a & cudaHostAllocMapped; } // !",
    "bfloat": "__nv_bfloat16 x; // !",
    "driver": "CUtensorMap map; // !",
    "aliased_in_the_file": f"#ifndef cudaDeviceReset\n#define cudaDeviceReset hipDeviceReset\n#endif\n{CALL}",
    "aliased_in_an_include": f'#include "cuda_utils.h"\n{CALL}',
    "aliased_too_late": f"{CALL} // !\n#define cudaDeviceReset hipDeviceReset",
    "aliased_for_cuda_alone": f"#ifndef USE_ROCM\n#define cudaDeviceReset g\n#endif\n{CALL} // !",
    "undefined_again": "#undef cudaGetLastError\nvoid f() { cudaGetLastError(); } // !",
    "own_declarations": """\
typedef int cudaCount; struct cudaBox { int cudaSize; }; enum Mode { cudaFast, cudaSlow = 2 };
typedef struct { int a; } cudaPair; typedef void (*cudaHook)(int);
inline int cudaCheck(cudaBox *cudaArg, int cuSeqlens) { return cudaArg->cudaSize + cuSeqlens; }
int f(cudaPair, cudaHook) { cudaCount cudaN = cudaFast + cudaSlow; return cudaCheck(0, cudaN); }""",
    "used_macro": "#define RESET() \\\n  cudaDeviceReset() // !\nvoid f() { RESET(); }",
    "unused_macro": "#define RESET() cudaDeviceReset()",
    "windows_line_ends": f"#ifndef \\\r\n USE_ROCM\r\n{HEADER}\r\n#endif\r\n{CALL} // !\r",
}


def text_of(name):
    return f"#include <shim.cuh>\n{ROCM_ARM}{SOURCES[name]}\n"


def marked(name):
    return [number for number, line in enumerate(text_of(name).split("\n"), 1) if "// !" in line]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("hipcc") / "project")
    project.commit({"jit/csrc/cuda_utils.h": "#define cudaDeviceReset hipDeviceReset\n"})
    return project.commit({f"jit/csrc/{name}.cu": text_of(name) for name in SOURCES})


def test_the_check_finds_the_marked_lines(project):
    found = {name: [] for name in SOURCES}
    for entry in project.check():
        if entry.level == "finding":
            found[entry.path.removeprefix("jit/csrc/").removesuffix(".cu")].append(entry.line)
    assert found == {name: marked(name) for name in SOURCES}


def test_hipcc_refuses_the_marked_lines(project, tmp_path):
    if not shutil.which("hipcc"):
        (pytest.fail if os.environ.get("REQUIRE_SMOKE_TOOLS") == "1" else pytest.skip)(
            "hipcc is not installed"
        )
    # The host pass without the device headers sees the same lines, in a fraction of the time.
    flags = ["--offload-arch=gfx90a", "--cuda-host-only", "-nogpuinc", "-std=c++17", "-w", "-DUSE_ROCM"]
    flags += ["-Ijit/include"]
    env = os.environ | {"HIP_PLATFORM": "amd"}
    run = partial(subprocess.run, cwd=project.folder, env=env, capture_output=True, text=True)
    (runtime := tmp_path / "runtime.cu").write_text("#include <hip/hip_runtime_api.h>\n")
    run(["hipcc", *flags, runtime, "-S", "-Xclang", "-emit-pch", "-o", tmp_path / "runtime.pch"], check=True)
    flags += ["-fsyntax-only", "-include-pch", tmp_path / "runtime.pch"]
    refused = {}
    for name in SOURCES:
        done = run(["hipcc", *flags, f"jit/csrc/{name}.cu"])
        # For an error inside a macro, the line that spells the name is in a note.
        lines = re.findall(rf"{name}\.cu:(\d+):\d+: (?:(?:fatal )?error|note: expanded from)", done.stderr)
        assert bool(done.returncode) == bool(lines), done.stderr
        refused[name] = [int(line) for line in lines[-1:]]
    assert refused == {name: marked(name) for name in SOURCES}
