"""Each tool's own form: the class, the headline, the test and the place."""

# ruff: noqa: E501

import re

import pytest

from tests.logs.writing import OOM, failed, traceback, unittest_failure

# `>>` marks the lines of the headline.
CASES = {
    "hipcc": ("compile_error", None, "k.cuh", """
FAILED: k.o
>>k.cuh:9:3: error: use of undeclared identifier '__nv_bfloat16'
1 error generated when compiling for gfx942.
ninja: build stopped: subcommand failed."""),
    "nvcc": ("compile_error", None, "k.cu", '>>k.cu(12): error: identifier "x" is undefined'),
    "msvc": ("compile_error", None, "src/a.cpp", r">>D:\a\p\p\src\a.cpp(12,5): error C2065: 'x': undeclared"),
    "torch extension": ("missing_header", None, "a.cpp", traceback("RuntimeError: Error building extension 'a'")
        + "\n>>a.cpp:5:10: fatal error: cuda.h: No such file or directory"),
    "triton": ("compile_error", None, "pkg/core.py", traceback(">>triton.compiler.errors.CompilationError: at 1:8:")),
    "cmake": ("dependency", None, None, """
CMake Error at CMakeLists.txt:3 (find_package):
>>  Could not find a package configuration file provided by "hipblas"
-- Configuring incomplete, errors occurred!"""),
    "pip": ("import_error", None, "setup.py", "error: subprocess-exited-with-error\n"
        + traceback(">>ModuleNotFoundError: No module named 'torch'", ("setup.py", "<module>", "import torch"))),
    "pip offline": ("network", None, None, """
>>WARNING: Retrying (Retry(total=0, connect=None)) after 'Temporary failure in name resolution'
ERROR: No matching distribution found for numpy"""),
    "uv": ("dependency", None, None, ">>  × No solution found when resolving dependencies:\n>>  ╰─▶ Because a"),
    "docker": ("dependency", None, None, """
>>#9 1.204 E: Unable to locate package libgone
ERROR: failed to solve: process "/bin/sh -c apt-get install libgone" did not complete successfully"""),
    "gtest": ("test_failure", "Sum.Adds", "sum_test.cc", """
[ RUN      ] Sum.Adds
sum_test.cc:9: Failure
>>Expected equality of these values:
[  FAILED  ] Sum.Adds (0 ms)"""),
    "ctest": ("test_failure", "sums", None, """
1/2 Test #1: sums ........***Failed    0.01 sec
starting
>>sum mismatch: got 3, want 4
2/2 Test #2: other .......   Passed    0.01 sec"""),
    "pre-commit": ("lint", None, None, ">>black.......Failed\n- hook id: black\n- files were modified by this hook"),
    "ruff": ("lint", None, "a.py", ">>B006 Do not use mutable defaults\n --> a.py:1:9\n  |\nFound 1 error."),
    "mypy": ("lint", None, "a.py", ">>a.py:2: \x1b[31merror:\x1b(B\x1b[m Name is not defined\nFound 1 error in 1 file"),
    "sphinx": ("lint", None, "docs/a.rst", """
>>docs/a.rst:4: WARNING: undefined label: 'gone'
build finished with problems, 1 warning (with warnings treated as errors)."""),
    "generated code": ("lint", None, "api/gen.go", ">>diff --git a/api/gen.go b/api/gen.go\n-a\n+b"),
    "rustc": ("compile_error", None, "src/lib.rs", """
warning: unused import
 --> src/a.rs:1:5
>>error: variable does not need to be mutable
 --> src/lib.rs:1:17
error: could not compile `a` (lib) due to 1 previous error"""),
    "cargo test": ("test_failure", "t::adds", "src/lib.rs", """
test t::adds ... FAILED
---- t::adds stdout ----
thread 't::adds' panicked at src/lib.rs:9:5:
>>assertion `left == right` failed
>>  left: 3
>> right: 4
test result: FAILED. 0 passed; 1 failed; 0 ignored"""),
    "go test": ("test_failure", "TestSum/negative", "sum_test.go", """
--- FAIL: TestSum (0.00s)
    --- FAIL: TestSum/negative (0.00s)
>>        sum_test.go:9: Sum(-1) = 1, want 2
FAIL"""),
    "go test in parallel": ("test_failure", "TestA", "a_test.go", """
=== CONT  TestA
=== CONT  TestB
    a_test.go:4: error: as planned
--- PASS: TestB (0.00s)
=== NAME  TestA
>>    a_test.go:3: status = 500
--- FAIL: TestA (0.10s)
FAIL
exit status 1
FAIL\texample.com/a\t0.1s"""),
    "jest": ("test_failure", "a.test.js::sum › adds", "a.test.js", """
FAIL a.test.js
  ● sum › adds

    expect(received).toBe(expected) // Object.is equality

>>    Expected: 3
>>    Received: 2
      at Object.toBe (a.test.js:4:13)
Tests:       1 failed, 1 total"""),
    "vitest under pnpm": ("test_failure", "a.test.ts::adds", "a.test.ts", """
packages/core test:  FAIL  a.test.ts > adds
>>packages/core test: AssertionError: expected 2 to be 3
packages/core test:  ❯ a.test.ts:4:13"""),
    "tsc under turbo": ("compile_error", None, "a.ts", ">>@p/core:build: a.ts(3,7): error TS2322: Type 'string'"),
    "a script around prettier": ("lint", None, "src/sum.js", """
  This project uses prettier to format its code. Format these files:

>>src/sum.js
src/mean.js
error Command failed with exit code 1."""),
    "npm": ("dependency", None, None, ">>npm error notarget No matching version found for left-pad@99."),
    "maven": ("test_failure", "SumTest.adds", "SumTest.java", """
[ERROR] SumTest.adds -- Time elapsed: 0.01 s <<< FAILURE!
>>java.lang.AssertionError: expected:<3> but was:<2>
\tat SumTest.adds(SumTest.java:7)
[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0
[INFO] BUILD FAILURE"""),
    "gradle": ("test_failure", "SumTest.adds", "SumTest.java", """
SumTest > adds() FAILED
>>    org.opentest4j.AssertionFailedError at SumTest.java:42
2 tests completed, 1 failed
FAILURE: Build failed with an exception."""),
    "pytest with a rerun": ("test_failure", "a.py::test_b", None, f"""
a.py::test_a {OOM}
RERUN
a.py::test_a PASSED  [ 50%]
a.py::test_b FAILED  [100%]
>>FAILED a.py::test_b - assert 1 == 2
1 failed, 1 passed, 1 rerun in 0.10s"""),
}  # fmt: skip


@pytest.mark.parametrize("tool", CASES)
def test_tool(failure, tool):
    class_, test, path, text = CASES[tool]
    found = failure(failed(text.replace(">>", "")))
    assert found.class_ == class_
    marked = " ".join(re.sub(r"\x1b(?:\[\d*m|\(B)", "", line).strip() for line in re.findall(">>(.*)", text))
    assert found.headline.text == marked
    assert found.tests == ([test] if test else [])
    assert path is None or found.frames[-1].path == path


def test_a_pytest_run_whose_failure_passed_on_retry_has_passed(read):
    reading = read("a.py::test_a RERUN [100%]\na.py::test_a PASSED [100%]\n1 passed, 1 rerun in 0.10s\n")
    assert reading.outcome == "passed"
    assert (reading.tests[0].outcome, reading.tests[0].retried) == ("passed", True)


@pytest.mark.parametrize(
    ("line", "details"),
    [
        (OOM, {"gpu": "3", "size": "2.00 GiB"}),
        ("Memory access fault by GPU node-4 (Agent handle: 0x5)", {"gpu": "4"}),
        ("k.cuh:3:10: fatal error: 'cuda_fp16.h' file not found", {"header": "cuda_fp16.h"}),
        ("Exception: Server process exited with code -11.", {"signal": "SIGSEGV"}),
        ("##[error]Missing required label 'run-ci'.", {"gate": "label", "label": "run-ci"}),
        (
            "RuntimeError: The detected CUDA version (13.0) mismatches the version that was used to compile\n"
            "PyTorch (12.8).",
            {"found": "13.0", "expected": "12.8"},
        ),
    ],
)
def test_details(failure, line, details):
    assert failure(line).details.items() >= details.items()


@pytest.mark.parametrize(
    ("error", "source", "class_", "value", "limit"),
    [
        (
            "0.61 not greater than 0.8",
            "self.assertGreater(m['score'], 0.8)",
            "accuracy_regression",
            0.61,
            0.8,
        ),
        ("120.5 not greater than 135", "self.assertGreater(throughput, 135)", "perf_regression", 120.5, 135),
        ("90.22 not less than 90", "self.assertLess(result, 90)", "perf_regression", 90.22, 90),
        ("7 not less than 5", "self.assertLess(len(rows), 5)", "test_failure", 7, 5),
        ("throughput 900.5 too low, expected: 1000", "check()", "perf_regression", 900.5, 1000),
    ],
)
def test_thresholds(failure, error, source, class_, value, limit):
    found = failure(unittest_failure(f"AssertionError: {error}", source))
    assert (found.class_, found.threshold.value, found.threshold.limit) == (class_, value, limit)


def test_a_doctests_summary_gives_both_outputs(failure):
    report = [
        'File "m.py", line 2, in m',
        "Failed example:",
        "    1 + 1",
        "Expected:",
        "    3",
        "Got:",
        "    2",
    ]
    assert failure(failed(*report)).summary == "A doctest gave `2`, not `3`"
