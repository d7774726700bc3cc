"""`jit-build` with the real hipcc."""

import re

import pytest

from kernels_smoke.process import Workspace
from kernels_smoke.toolchain import gpu_arch
from tests.kernels_smoke.tools import details, need, smoke_json


@pytest.fixture(autouse=True)
def hipcc():
    need("hipcc")


def test_the_bundled_kernel_builds_for_both_sizes(amdbot, tmp_path):
    if gpu_arch(Workspace(tmp_path, 60)):
        pytest.skip("with a GPU the job runs the kernel too")
    done = amdbot("smoke", "jit-build", env={"HIP_PLATFORM": "nvidia"})
    assert done.returncode == 0, done.stdout
    assert re.findall(r"^PASS  hipcc builds .* group_topk (\d+)", done.stdout, re.M) == ["128", "512"]
    assert re.search(r"toolchain: hipcc \d.*\n  target: +gfx9\w+\n  mode: +compiled only", done.stdout)


def test_the_incident_is_reproduced_in_three_stages_and_classified():
    result = smoke_json("jit-build", "--reproduce")
    assert result["status"] == "pass"
    stages = result["checks"][::2]
    assert [check["expected_failure"] for check in result["checks"]] == [True] * 4 + [False] * 2
    assert "fatal error: 'cuda_fp16.h' file not found" in stages[0]["detail"]
    assert "no member named 'cudaFuncSetAttribute' in the global namespace" in stages[1]["detail"]
    assert [check["classified"]["class"] for check in stages[:2]] == ["missing_header", "compile_error"]


def test_a_header_is_built_with_the_jits_flags_and_include_folders_and_the_users_own(tmp_path):
    root = tmp_path / "my $(tree); é"
    files = {
        "include/jit.h": "#define FROM_JIT 1\n",
        "extra/extra.h": "#define FROM_FLAG 2\n",
        "csrc/ops/kernel.cuh": (
            "\ufeff#pragma once\r\n#include <jit.h>\r\n#include <extra.h>\r\n"
            "static_assert(USE_ROCM && __HIP_PLATFORM_AMD__ && __cplusplus >= 202002L);\r\n"
            "static_assert(FROM_JIT + FROM_FLAG == SUM);\r\n"
        ),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_bytes(text.encode())
    flags = ["--source", "csrc/ops/kernel.cuh", "-I", "extra", "-DSUM=(1 + 2)", "--arch", "gfx90a"]
    result = smoke_json("jit-build", *flags, cwd=root, bare=True)
    assert (result["status"], result["target"], result["mode"]) == ("pass", "gfx90a", "compiled")


def test_a_header_that_an_old_rocm_lacks_does_not_hide_an_unguarded_cuda_header(tmp_path):
    (tmp_path / "kernel.cuh").write_text("#include <format>\n#include <cuda_fp16.h>\n")
    result = smoke_json("jit-build", "--source", "kernel.cuh", cwd=tmp_path, bare=True)
    assert details(result) == {"kernel.cuh": "kernel.cuh:2:10: fatal error: 'cuda_fp16.h' file not found"}
    assert result["checks"][0]["classified"] is None  # The bot's dependencies are not there.


def test_a_toolchain_too_old_for_a_source_could_not_run(tmp_path):
    (tmp_path / "kernel.cuh").write_text("#include <format>\n")
    result = smoke_json("jit-build", "--source", "kernel.cuh", cwd=tmp_path)
    if result["status"] == "pass":
        pytest.skip("this C++ library is newer than Debian 12's")
    assert (result["status"], result["mode"]) == ("could_not_run", None)
    assert "too old for this source (it has no <format>)" in result["summary"]


def test_a_target_that_the_toolchain_does_not_know_could_not_run():
    result = smoke_json("jit-build", "--arch", "gfx9999")
    assert (result["status"], result["target"]) == ("could_not_run", "gfx9999")
    assert f"{result['toolchain']} does not know gfx9999" in result["summary"]


def test_templates_that_nothing_instantiates_are_no_pass(tmp_path):
    kernel = "template <int N> __global__ void __launch_bounds__(N) fill(int* x) { *x = N; }\n"
    (tmp_path / "kernel.cuh").write_text(f"#include <hip/hip_runtime.h>\n{kernel}")
    (tmp_path / "used.cu").write_text('#include "kernel.cuh"\ntemplate __global__ void fill<64>(int*);\n')
    result = smoke_json("jit-build", "--source", "kernel.cuh", "--source", "used.cu", cwd=tmp_path, bare=True)
    assert [check["status"] for check in result["checks"]] == ["could_not_run", "pass"]
    assert "nothing instantiates the kernel template fill" in result["summary"]
