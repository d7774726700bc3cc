"""`jit-build --git` with the real hipcc, on a small repository."""

import json
import shutil

import pytest

from kernels_smoke.diagnostics import judge
from kernels_smoke.result import CouldNotRun
from kernels_smoke.toolchain import locate
from tests.cli.project import Project
from tests.kernels_smoke.tools import details, need, smoke, smoke_json

PROFILE = """
[jit]
roots = ["jit"]
precompile = ["hip/hip_runtime.h"]
template_arguments = "make_cpp_args"
samples = { "*(width:*" = [64, 128] }
"""
WARP = """\
#include <hip/hip_runtime.h>
template <int N> __device__ int shift(int x) { return __shfl_up(x, N); }
"""
KERNEL = """\
#include <warp.cuh>
template <int W> __global__ void kernel(int* x) {
  BODY
}
template <int W> void launch(int* x) { kernel<W><<<1, W>>>(x); }
"""
PLAIN, SHIFTS, CUDA = "*x = W;", "*x = shift<W>(*x);", "#include <cuda_fp16.h>"
PTX = 'asm volatile("griddepcontrol.wait;");'


def module(name, body=PLAIN, parameters="width: int", before="pass"):
    call = f'load_jit(cuda_files=["{name}.cuh"], cuda_wrappers=[("run", f"launch<{{width}}>")])'
    return {
        f"jit/csrc/{name}.cuh": KERNEL.replace("BODY", body).replace("kernel", f"{name}_kernel"),
        f"jit/{name}.py": f"def {name}({parameters}):\n    {before}\n    return {call}\n",
    }


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def hipcc(tmp_path_factory):
    """The real one, behind a script that notes its calls. One for all, since the cache goes by its path."""
    need("hipcc")
    (script := tmp_path_factory.mktemp("rocm") / "bin/hipcc").parent.mkdir()
    script.write_text(f'#!/bin/sh\necho "$@" >> "$0.calls"\nexec "{locate("hipcc")}" "$@"\n')
    script.chmod(0o755)
    return script


@pytest.fixture
def change(tmp_path, cache, hipcc, monkeypatch):
    """Commits both sides, and gives the command's arguments for a bare clone."""
    monkeypatch.setenv("ROCM_HOME", str(hipcc.parent.parent))
    hipcc.with_suffix(".calls").unlink(missing_ok=True)
    project = Project(tmp_path / "project")

    def between(before, after):
        base = project.commit({".github/amdbot.toml": PROFILE, "jit/include/warp.cuh": WARP} | before)
        project.commit(after)
        project.git("clone", "--quiet", "--bare", ".", tmp_path / "bare")
        return ["jit-build", "--git", tmp_path / "bare", "--base", base, "--head", "HEAD", "--cache", cache]

    return between


def by_module(texts):
    return {name.partition(".")[0]: text for name, text in texts.items()}


def test_only_what_the_change_broke_fails(change):
    before = module("ptx") | module("legacy", CUDA) | module("wide") | module("untouched", CUDA)
    after = (
        module("ptx", PTX)
        | module("legacy", f"{CUDA}\n{PLAIN}")
        | module("wide", "if constexpr (W > 64) *x = decltype(W)::type;")
        | module("fresh", CUDA)
        | module("guarded", CUDA, before="assert not is_hip()")
        | module("library", "#include <rocwmma/rocwmma.hpp>")
    )
    done = smoke(*change(before, after), "--json", "--annotate")
    result = json.loads(done.stdout)
    failed = by_module(details(result))
    assert done.returncode == 1 and set(failed) == {"ptx", "wide", "fresh"}
    assert failed["fresh"].startswith(
        "jit/csrc/fresh.cuh:3: error: 'cuda_fp16.h' file not found (a new module)"
    )
    assert failed["ptx"].startswith("jit/csrc/ptx.cuh:3: error: invalid instruction")
    assert failed["wide"].startswith("jit/csrc/wide.cuh:3: error:") and "width=128" in failed["wide"]
    assert "jit/csrc/fresh.cuh:3" in result["summary"] and result["checks"][0]["error"]["code"] == CUDA
    assert "::error file=jit/csrc/ptx.cuh,line=3,title=ROCm build::invalid instruction" in done.stderr
    apart = by_module({entry["name"]: entry["reason"] for entry in result["apart"]})
    assert set(apart) == {"legacy", "guarded"}
    assert "did not build before" in apart["legacy"] and "keep it off ROCm" in apart["guarded"]
    assert "rocwmma development package" in by_module(details(result, status="could_not_run"))["library"]


def test_a_shared_header_is_sampled_where_its_changed_template_is_used(change):
    before = module("add") | module("copy") | module("scan", SHIFTS)
    masked = WARP.replace("__shfl_up(x, N)", "__shfl_up_sync(0xffffffffu, x, N)")
    result = smoke_json(*change(before, {"jit/include/warp.cuh": masked}), "--sample", "1")
    if result["toolchain"] < "hipcc 7":
        pytest.skip("this hipcc is older than HIP's warp functions")
    assert by_module(details(result))["scan"].startswith("jit/include/warp.cuh:2: error: static assertion")
    assert result["sample"] == "tried 1 of the 3 modules that changed headers reach"


def test_what_was_not_instantiated_is_no_pass(change):
    spare = module("spare", PLAIN, "width=64")
    spare["jit/csrc/spare.cuh"] += "template <int W> __global__ void unused(int* x) {\n  *x = W;\n}\n"
    after = module("untold", parameters="tiles", before="width = tiles") | spare
    after |= module("picky", "static_assert(W == 96);") | {"jit/csrc/lone.cuh": "int lone;\n"}
    result = smoke_json(*change({}, after))
    unchecked = by_module(details(result, status="could_not_run"))
    assert result["status"] == "could_not_run" and set(unchecked) == {
        "untold",
        "picky",
        "unused",
        "jit/csrc/lone",
    }
    assert "at jit/untold.py:3, tiles is known only at run time" in unchecked["untold"]
    assert "the source refuses width=64" in unchecked["picky"]
    assert "at jit/csrc/spare.cuh:6, this kernel changed" in unchecked["unused"]


def test_a_guard_taken_out_of_a_kernel_that_was_not_instantiated_is_no_pass(change):
    def with_spare(body):
        files = module("spare", parameters="width: Literal[64]")
        files["jit/csrc/spare.cuh"] += f"template <int W> __global__ void unused() {{\n{body}\n}}\n"
        return files

    result = smoke_json(*change(with_spare(f"#ifndef USE_ROCM\n{PTX}\n#endif"), with_spare(PTX)))
    assert list(details(result, status="could_not_run")) == ["unused"]


def test_a_sound_change_passes_and_is_not_compiled_twice(change, hipcc, tmp_path):
    arguments = change(module("sound"), module("sound", SHIFTS))
    compiles = []
    for _ in range(2):
        result = smoke_json(*arguments)
        assert details(result, status="pass") == {"sound.cuh by sound": "width=64; width=128"}
        calls = shutil.move(f"{hipcc}.calls", tmp_path / "calls").read_text().splitlines()
        compiles.append([call for call in calls if " -c " in call or "-fsyntax-only" in call])
    assert len(compiles[0]) == 3 and all("-include-pch" in call for call in compiles[0]) and compiles[1] == []


def test_a_loader_is_judged_by_what_the_change_makes_it_ask_for(change):
    before = module("wide", "if constexpr (W > 128) *x = decltype(W)::type;") | module("tiled")
    before["jit/wide.py"] += "wide(64)\nwide(128)\n"
    after = module("tiled", "*x = TILE;") | {"jit/wide.py": before["jit/wide.py"] + "wide(256)\n"}
    after["jit/tiled.py"] = after["jit/tiled.py"].replace("jit(", "jit(extra_cuda_cflags=[tile_flag()], ")
    result = smoke_json(*change(before, after))
    failed = by_module(details(result))
    assert list(failed) == ["wide"] and "width=256" in failed["wide"]
    assert "tile_flag() is known only" in by_module(details(result, status="could_not_run"))["tiled"]


def test_the_cache_knows_a_header_that_only_the_host_includes(change, tmp_path):
    files = module("host", parameters="width: Literal[64]")
    files["jit/csrc/host.cuh"] += '#ifndef __HIP_DEVICE_COMPILE__\n#include "host.h"\n#endif\n'
    arguments = change({}, files | {"jit/csrc/host.h": "int fine;\n"})
    assert smoke_json(*arguments)["status"] == "pass"
    shutil.rmtree(tmp_path / "bare")
    change({"README.md": ""}, {"jit/csrc/host.h": "broken fine;\n"})
    assert "jit/csrc/host.h:1: error" in smoke_json(*arguments)["summary"]


@pytest.mark.parametrize(
    ("after", "said"),
    [
        ({"README.md": "More.\n"}, "the change reaches no JIT module"),
        ({"jit/legacy.py": "load_jit(("}, "jit/legacy.py: not built: this Python cannot parse it"),
        ({".github/amdbot.toml": ""}, "set `roots` under [jit]"),
        (module("legacy", f"{CUDA}\n"), "no new error, but nothing was built: 1 listed apart"),
    ],
)
def test_to_build_nothing_is_no_pass(change, after, said):
    result = smoke_json(*change(module("legacy", CUDA), after))
    assert result["status"] == "could_not_run" and said in result["summary"]


def test_without_the_bot_git_says_what_it_needs():
    assert "--git needs amdbot" in smoke_json("jit-build", "--git", ".", bare=True)["summary"]


def test_a_compiler_that_the_machine_killed_is_not_the_sources_fault():
    output = (
        "clang++: error: unable to execute command: Killed\nclang++: error: clang frontend command failed"
    )
    assert isinstance(judge(output, "hipcc", "7.2"), CouldNotRun)
