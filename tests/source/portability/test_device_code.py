"""Masks, PTX and intrinsics. The check and a real hipcc must refuse just the lines marked `// !`."""

import re
import subprocess

import pytest

from amdbot.source import Repository
from amdbot.source.portability.build import RocmBuild
from kernels_smoke.toolchain import locate
from tests.kernels_smoke.tools import need
from tests.source.portability.kernels import KERNEL, PROFILE, ROCM_ARM, brief

START = "#include <hip/hip_runtime.h>\n#include <cstdint>\n#define DEVICE __device__ __forceinline__\n"
# The compiler reports a mask once for each function and type, and emits nothing after an error.
SOURCES = {
    "refused_when_parsed": r"""
#define FULL 0xffffffffu
#ifdef USE_ROCM
using mask_t = uint64_t;
#else
using mask_t = uint32_t;
#endif
constexpr auto kNarrow = 0xFFFFFFFF;
constexpr mask_t kWide = -1;
DEVICE int literal(int x) { return __shfl_xor_sync(0xffffffff, x, 1); } // !
DEVICE int by_macro(int x) { return __shfl_up_sync(FULL, x, 1); } // !
DEVICE int by_constant(int x) { return __shfl_down_sync(kNarrow, x, 1); } // !
DEVICE int by_parameter(unsigned mask) { return __any_sync(mask, 1); } // !
DEVICE int by_sum(int n) { return __all_sync((1u << n) - 1, 1); } // !
DEVICE void by_cast() { __syncwarp(static_cast<uint32_t>(kWide)); } // !
DEVICE int wide(unsigned long long mask, int x) {
  __syncwarp();
  return __shfl_sync(mask, x, 0) + __shfl_sync(kWide, x, 0) + __shfl_sync(~0ull, x, 0) +
         __shfl_sync(__activemask(), x, 0) + __shfl_sync(0xffffffffffffffff, x, 0);
}
template <typename T, int N = (1 > 0)>
DEVICE T never_used(T x) { return __shfl_sync(0xffffffff, x, 0); }
template <typename T>
struct Votes {
  static DEVICE T count(T x) { return __ballot_sync(-1, x); } // !
  static DEVICE T unused(T x) { return __match_any_sync(-1, x); }
};
template <bool kFast>
DEVICE int left_out(int x) {
  if constexpr (kFast) {
    return __reduce_add_sync(FULL, x);
  }
  return x;
}
__global__ void __launch_bounds__(64) kernel(int* x) { *x = Votes<int>::count(*x) + left_out<false>(*x); }
template <typename T>
DEVICE void float_register(T x) { asm("tanh.approx.f32 %0, %0;" : "+f"(x)); } // !
DEVICE void pause() { __nanosleep(1); } // !
inline void on_the_host(unsigned a, unsigned d) { asm volatile("" : "=r"(a), "=r"(d)); }
""",
    "refused_when_emitted": r"""
#define FENCE() asm volatile("fence.acq_rel.gpu;" ::: "memory")
namespace ptx {
DEVICE int lane() {
  int id;
  asm volatile("mov.u32 %0, 7;" // !
               : "=r"(id));
  return id;
}
DEVICE void unused() { asm volatile("griddepcontrol.wait;"); }
}  // namespace ptx
namespace portable {
DEVICE void unused() { asm volatile("s_nop 0"); }
}
template <bool kWait>
DEVICE int step() {
  if constexpr (!kWait) portable::unused();
  else ptx::unused();
#ifdef __CUDA_ARCH__
  asm volatile("bar.sync 0;");
#endif
  // asm("exit;");
  return ptx::lane();
}
__global__ void kernel(int* x) {
  asm volatile("" ::: "memory");
  *x = step<false>();
}
""",
}


def marked(name):
    return {number for number, line in enumerate((START + SOURCES[name]).split("\n"), 1) if "// !" in line}


@pytest.mark.parametrize("name", SOURCES)
def test_the_check_finds_the_marked_lines(project, name):
    with Repository.local(project.commit({KERNEL: START + SOURCES[name]}).folder) as repository:
        build = RocmBuild(PROFILE.portability, repository.tree("HEAD"))
        found = build.compile(KERNEL, build.statements(KERNEL)).missing
    assert {use.line for use in found if use.certain} == marked(name)


@pytest.mark.parametrize("name", SOURCES)
def test_hipcc_refuses_the_marked_lines(tmp_path, name):
    need("hipcc")
    (tmp_path / "kernel.cu").write_text(START + SOURCES[name])
    flags = ["--offload-arch=gfx942", "--cuda-device-only", "-std=c++20", "-O1", "-DUSE_ROCM", "-w", "-c"]
    done = subprocess.run(
        [locate("hipcc"), *flags, "kernel.cu"], cwd=tmp_path, capture_output=True, text=True
    )
    if "invalid target ID" in done.stderr:
        pytest.skip("this hipcc is older than HIP's warp functions")
    # An error inside HIP's header has the caller's line in a note.
    errors = re.split(r"(?m)^(?=.*\berror: )", done.stderr)[1:]
    assert {int(re.search(r"kernel\.cu:(\d+):\d+: ", error)[1]) for error in errors} == marked(name)


HELPER = '#pragma once\n__device__ inline void wait() { asm volatile("griddepcontrol.wait;"); }\n'
USER = ROCM_ARM + "#include <helper.cuh>\n__global__ void kernel() {\n  %s\n}\n"
HELPER_PATH = "jit/include/helper.cuh"


def test_a_new_call_of_an_old_helper_is_reported_at_the_call(project):
    assert project.commit({HELPER_PATH: HELPER}).commit({KERNEL: USER % ""}).check() == []
    (entry,) = project.commit({KERNEL: USER % "wait();"}).check()
    assert (entry.level, entry.path, entry.line, entry.kind) == ("finding", KERNEL, 6, "ptx")
    assert f"`griddepcontrol.wait` in `{HELPER_PATH}`" in entry.text


@pytest.mark.parametrize(("call", "level"), [("wait();", "finding"), ("", "note")])
def test_ptx_in_a_header_fails_only_if_a_kernel_for_rocm_calls_it(project, call, level):
    project.commit({HELPER_PATH: "__device__ inline void wait() {}\n", KERNEL: USER % call})
    assert brief(project.commit({HELPER_PATH: HELPER}).check()) == [(level, 2, "griddepcontrol.wait")]


def test_ptx_in_a_macro_that_a_kernel_uses(project):
    source = ROCM_ARM + '#define STOP() \\\n  asm("trap;")\n__global__ void kernel() { STOP(); }\n'
    assert brief(project.commit({KERNEL: source}).check()) == [("finding", 5, "trap")]


def test_a_files_masks_are_one_finding_unless_the_shim_has_its_own_function(project):
    calls = "__device__ void f() {\n  __any_sync(1, 1);\n  __all_sync(1, 1);\n}\n"
    (entry,) = project.commit({KERNEL: ROCM_ARM + calls}).check()
    assert (entry.level, entry.line, entry.kind, entry.subject) == ("finding", 5, "mask", "__any_sync")
    assert "1 more line" in entry.text
    own = "#define __any_sync(m, p) __any(p)\n__device__ int __all_sync(int, int p) { return __all(p); }\n"
    assert project.commit({"jit/csrc/own.cuh": ROCM_ARM + own + calls}).check() == []
