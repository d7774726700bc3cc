import pytest

from amdbot.render import shorten


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["lint"], ["lint"]),
        (["test (ubuntu-latest, 3.11)"], ["test (ubuntu-latest, 3.11)"]),
        (["jit-kernel-unit-test-amd (linux-mi325-1gpu-sglang)"], ["jit-kernel-unit-test-amd (…)"]),
        ([f"night/{'x' * 50}/mi35x/decode"], ["…/mi35x/decode"]),
        (["call-gate / pr-gate"], ["call-gate / pr-gate"]),
        (["base-b-test / base-b-test (2)"], ["base-b-test (2)"]),
        (
            [f"stage-b-test-1-gpu-small-amd (linux-mi325-1gpu-sglang, {n})" for n in (8, 10)],
            ["stage-b-test-1-gpu-small-amd (8)", "(10)"],
        ),
    ],
)
def test_job_names(names, short):
    assert shorten.jobs(names) == short


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("test/unit/test_a.py", ["test_a.py"]),
        ("test/unit/test_a.py::Suite::test_b[x/y::z]", ["test_a.py", "test_b"]),
        ("Button renders a/b", ["Button renders a/b"]),
        ("test_a_very_long_name_of_part2.py", ["test_a_very_long_name_of_part2.py"]),
        ("test/get.ts::config reads .npmrc", ["get.ts", "config reads .npmrc"]),
        ("x" * 70 + "y" * 30, ["x" * 70 + "y" * 9 + "…"]),
    ],
)
def test_test_names(name, short):
    assert shorten.test(name) == short


@pytest.mark.parametrize(
    ("line", "short"),
    [
        ("[2026-03-31 09:00:00 TP0] Watchdog timeout", "Watchdog timeout"),
        ("E       assert 1 == 2", "assert 1 == 2"),
        ("torch.cuda.OutOfMemoryError: HIP out of memory", "OutOfMemoryError: HIP out of memory"),
        ("/home/runner/work/a/a/src/k.cuh:8:10: fatal error", "k.cuh:8:10: fatal error"),
        ("2026-03-31 09:00:00  WARN retrying", "WARN retrying"),
        ("Capturing:  3%|▎   | 1/36 [00:25<14:48, 25.38s/it]Memory access fault", "Memory access fault"),
        ("a/b is 1/2", "a/b is 1/2"),
        ("[404]", "[404]"),
        ("word " * 20, "word " * 9 + "…"),
    ],
)
def test_errors(line, short):
    assert shorten.error(line, 50) == short


def test_only_the_code_in_prose_is_shortened():
    sentence = "Changed in `python/sglang/srt/layers/attention.py:8`, and/or/elsewhere/in/the/sentence."
    assert shorten.prose(sentence) == "Changed in `attention.py:8`, and/or/elsewhere/in/the/sentence."
