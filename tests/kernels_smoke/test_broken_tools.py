"""Compilers and GPUs that are absent, broken or unlike this machine's, played by shell scripts."""

import signal
import subprocess
import time
from pathlib import Path

import pytest

from kernels_smoke.process import Workspace
from tests.kernels_smoke.tools import command, details, environment, smoke_json

ANSWERS_PROBES = """
case "$*" in
  --version) echo "HIP version: 7.2.1, V13.0.88"; exit;;
  *probe.cu*) exit;;
esac
"""
BUILDS = ANSWERS_PROBES + 'echo "$@" >> "$0.calls"; for last; do :; done; : > "$last"'
HANGS = '/bin/sleep 600 & echo $! > "$0.child"; wait'


@pytest.fixture
def machine(tmp_path):
    """The environment of a machine that has these programs and no others."""

    def having(**scripts):
        (tmp_path / "bin").mkdir()
        for name, script in scripts.items():
            program = tmp_path / "bin" / name.replace("nvidia_smi", "nvidia-smi")
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o755)
        return {"PATH": str(tmp_path / "bin"), "ROCM_HOME": str(tmp_path), "CUDA_HOME": str(tmp_path)}

    return having


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid_file):
    try:
        return Path(f"/proc/{pid_file.read_text().strip()}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize("flags", [[], ["--reproduce"], ["--source", __file__]])
def test_nvcc_never_stands_in_for_a_missing_hipcc(machine, flags):
    gpu = {"nvidia_smi": "echo 9.0"} if flags else {}
    result = smoke_json("jit-build", *flags, env=machine(nvcc=BUILDS, **gpu), bare=True)
    assert (result["status"], result["mode"]) == ("could_not_run", None)
    assert "deploy/install-hipcc.sh" in result["summary"]


@pytest.mark.parametrize("job", ["transform-parity", "gemm-parity"])
def test_without_torch_a_parity_job_says_what_to_install(job):
    result = smoke_json(job, bare=True)
    assert result["status"] == "could_not_run"
    assert "pip install torch triton" in result["summary"]


def test_the_target_is_the_amd_gpu_present_and_its_fp8_flag_follows(machine, tmp_path):
    env = machine(hipcc=BUILDS, rocm_agent_enumerator="echo gfx000; echo gfx942")
    result = smoke_json("jit-build", "--source", __file__, env=env, bare=True)
    assert (result["status"], result["toolchain"], result["target"]) == ("pass", "hipcc 7.2.1", "gfx942")
    flags = set((tmp_path / "bin/hipcc.calls").read_text().split())
    assert {"--offload-arch=gfx942", "-DHIP_FP8_TYPE_FNUZ=1", "-fno-gpu-rdc", "-fPIC", "-O3"} <= flags


def test_an_nvidia_gpu_gets_both_builds_and_is_no_pass_until_the_kernel_has_run(machine):
    result = smoke_json("jit-build", env=machine(hipcc=BUILDS, nvcc=BUILDS, nvidia_smi="echo 9.0"), bare=True)
    assert result["target"] == "gfx950 (compiled only), sm_90"
    assert len(details(result, status="pass")) == 4
    assert (result["status"], result["mode"]) == ("could_not_run", "compiled")
    assert "torch is not installed" in result["summary"]


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        (ANSWERS_PROBES + "kill -SEGV $$", "fail", "hipcc crashed with signal 11"),
        (ANSWERS_PROBES + "exit 0", "fail", "exit code 0 and built nothing"),
        (ANSWERS_PROBES + "exit 3", "fail", "exit code 3 and built nothing"),
        ("echo 'sh: clang: not found'; exit 127", "could_not_run", "clang: not found"),
    ],
)
def test_a_broken_compiler_is_never_a_pass(machine, script, status, message):
    result = smoke_json("jit-build", env=machine(hipcc=script), bare=True)
    assert result["status"] == status
    assert message in result["summary"]


def test_a_reproduction_fails_when_the_incident_does_not_show(machine):
    result = smoke_json("jit-build", "--reproduce", env=machine(hipcc=BUILDS), bare=True)
    assert len(details(result)) == 4
    assert "expected \"'cuda_fp16.h' file not found\", but got: a pass" in result["summary"]


def test_a_compiler_that_hangs_fails_and_is_stopped_with_its_children(machine, tmp_path):
    env = machine(hipcc=ANSWERS_PROBES + HANGS)
    result = smoke_json("jit-build", "--source", __file__, "--timeout", 3, env=env, bare=True)
    assert result["status"] == "fail"
    assert "hipcc hung: stopped after 3 s" in result["summary"]
    wait_until(lambda: has_ended(tmp_path / "bin/hipcc.child"))


def test_a_cancelled_job_leaves_no_process_and_no_files(machine, tmp_path):
    child, scratch = tmp_path / "bin/hipcc.child", tmp_path / "scratch"
    scratch.mkdir()
    env = environment(machine(hipcc=HANGS) | {"TMPDIR": str(scratch)})
    with subprocess.Popen(command("jit-build", bare=True), env=env) as job:
        wait_until(lambda: child.exists() and child.read_text())
        job.terminate()
    assert job.returncode == 128 + signal.SIGTERM
    assert not list(scratch.iterdir())
    wait_until(lambda: has_ended(child))


def test_an_error_in_one_task_stops_the_compilers_of_the_others(tmp_path):
    def fails(_):
        wait_until((tmp_path / "sh.child").exists)
        raise KeyboardInterrupt

    def hangs(workspace):
        workspace.run(["/bin/sh", "-c", HANGS, str(tmp_path / "sh")], {})

    with pytest.raises(KeyboardInterrupt):
        Workspace(tmp_path, 600).each([fails, hangs], 2)
    wait_until(lambda: has_ended(tmp_path / "sh.child"))
