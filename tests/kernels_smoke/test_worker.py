"""What becomes of code that hangs, crashes or cannot be loaded. None of it needs torch."""

import ctypes
import os
import time
from functools import partial

import pytest

from kernels_smoke.parity.impl import load
from kernels_smoke.process import Workspace
from kernels_smoke.result import Result
from kernels_smoke.worker import Setup, Step, run_suite


def misbehave(how):
    print("last words")
    match how:
        case "hang":
            time.sleep(600)
        case "segfault":
            ctypes.string_at(0)
        case "exit":
            os._exit(0)
        case "need a GPU":
            raise AssertionError("Torch not compiled with CUDA enabled")
    raise ValueError("no good\nsecond line")


def three_steps(how):
    yield Setup("toolchain", "target")
    yield Step("before", "device", str)
    yield Step("culprit", "device", partial(misbehave, how))
    yield Step("after", "device", str)


def loading(spec):
    for impl in load([spec], ["default"]):
        yield Step(impl.name, "device", impl.bound({}, {}))


def run(folder, suite, argument, timeout=60):
    result = Result("job")
    run_suite(result, Workspace(folder, timeout), f"tests.kernels_smoke.test_worker:{suite}", argument)
    return result


@pytest.mark.parametrize(
    ("how", "message"),
    [("hang", "hung: stopped after 2 s"), ("segfault", "signal 11"), ("exit", "crashed with exit code 0")],
)
def test_a_hang_or_crash_fails_the_check_that_was_running(tmp_path, how, message):
    result = run(tmp_path, "three_steps", how, timeout=2)
    assert [(check.name, check.status) for check in result.checks] == [
        ("before", "pass"),
        ("culprit", "fail"),
    ]
    assert message in result.summary
    assert "last words" in result.checks[1].output
    assert (result.toolchain, result.target, result.mode) == ("toolchain", "target", "device")


@pytest.mark.parametrize(
    ("how", "status", "message"),
    [("raise", "fail", "raised ValueError: no good"), ("need a GPU", "could_not_run", "needs a GPU")],
)
def test_the_checks_go_on_after_an_exception(tmp_path, how, status, message):
    result = run(tmp_path, "three_steps", how)
    assert [check.status for check in result.checks] == ["pass", status, "pass"]
    assert result.checks[1].output.startswith("last words\nTraceback")
    assert message in result.summary


@pytest.mark.parametrize(
    ("spec", "text", "status", "message"),
    [
        ("mine", "def default(): return ''", "pass", "1 of 1"),
        ("mine.py:other", "def default(): return ''", "could_not_run", "mine.py has no function other"),
        ("mine:default", "def default(more): ...", "could_not_run", "must take SGLang's arguments"),
        ("mine.py", "import absent", "could_not_run", "No module named 'absent': install it"),
        ("mine.py", "from . import sibling", "could_not_run", "needs its package: give --impl as MODULE"),
        ("mine.py", "def default(:", "fail", "raised SyntaxError"),
        ("absent.py", "", "could_not_run", "no such file"),
        (":default", "", "could_not_run", "give MODULE:FUNCTION"),
    ],
)
def test_loading_the_users_function(tmp_path, monkeypatch, spec, text, status, message):
    (tmp_path / "mine.py").write_text(text)
    monkeypatch.chdir(tmp_path)
    result = run(tmp_path, "loading", spec)
    assert result.status == status
    assert message in result.summary
