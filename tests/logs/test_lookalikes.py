"""Failures that look like routine output, like a pass, or like another failure."""

import pytest

from tests.logs.writing import failed, traceback

NETWORK = "curl: (6) Could not resolve host: packages.example"
PASSED = "==== 5 passed in 1.00s ===="


def told(reading):
    return [(failure.class_, failure.tests, failure.headline.text) for failure in reading.failures]


@pytest.mark.parametrize(
    ("green", "red"),
    [
        (traceback("AssertionError: 1 != 2"), traceback("AssertionError: 9 != 6")),
        ("worker exited with code 0", "worker exited with code 139"),
        ("Found 0 errors", "Found 3 errors"),
    ],
)
def test_a_passing_log_does_not_excuse_a_line_with_other_values(failure, green, red):
    assert failure(failed(red), passing=failed(green, code=0)).headline.text == red.splitlines()[-1]


def test_each_of_a_passing_logs_assertions_is_routine(failure):
    checks = [traceback(f"AssertionError: {number} != 2") for number in (1, 3, 4)]
    log = failed(*checks, "error: the index has no pages")
    assert "no pages" in failure(log, passing=failed(*checks, "ok", code=0)).headline.text


@pytest.mark.parametrize(
    "error", ["FAIL Required test coverage of 90% not reached", "error: no licence file", "model-b: FAIL"]
)
def test_an_error_after_the_tests_passed_is_no_pass(read, error):
    assert read(f"{PASSED}\nAll done").outcome == "passed"
    assert read(f"{PASSED}\n{error}").outcome == "failed"


@pytest.mark.parametrize("error", ["FAIL: load_weights", "error: index out of range in shard 3"])
def test_an_error_after_a_network_error_is_not_taken_for_the_download(read, error):
    assert error in [text for _, _, text in told(read(failed(NETWORK, "using the mirror", error)))]


@pytest.mark.parametrize("before", ["Cleaning up the cache", "Stopping criteria: eos"])
def test_a_kill_that_nobody_announced_counts(failure, before):
    assert failure(f"{before}\nrun.sh: line 3: 48 Killed   python train.py").class_ == "host_oom"


def test_an_unrelated_warning_does_not_make_a_traceback_a_caught_one(read):
    lines = [traceback("ModuleNotFoundError: No module named 'a'"), "Exception: the run failed"]
    assert told(read(failed("WARNING - allocation retries: 0", *lines)))[0][0] == "import_error"


def test_a_test_that_timed_out_is_not_explained_by_a_later_ones_assertion(read):
    log = failed(
        "1/2 Test #1: hangs ....***Timeout   1.01 sec",
        "    Start 2: vector",
        "2/2 Test #2: vector ...***Failed    0.02 sec",
        "[ RUN      ] Vector.Shrinks",
        "vector_test.cc:7: Failure",
        "Value of: empty",
        "[  FAILED  ] Vector.Shrinks (0 ms)",
    )
    assert [each[:2] for each in told(read(log))] == [
        ("timeout", ["hangs"]),
        ("test_failure", ["vector::Vector.Shrinks"]),
    ]


def test_nextest_keeps_an_abort_apart_from_a_panic_and_forgives_a_flake(read):
    def attempt(result, case, message):
        panic = ["  stderr ───", f"    thread 'a' panicked at src/lib.rs:6:22:\n    {message}"]
        return [f"  {result} [   0.031s] (1/3) sum {case}", *(panic if message else [])]

    log = failed(
        *attempt("TRY 1 FAIL", "flaky", "the first try"),
        *attempt("TRY 2 PASS", "flaky", ""),
        *attempt("TRY 1 ABRT", "aborts", ""),
        *attempt("TRY 2 ABRT", "aborts", ""),
        *attempt("TRY 1 FAIL", "subtracts", "2 is not 1"),
        *attempt("TRY 2 FAIL", "subtracts", "2 is not 1"),
    )
    found = {tuple(tests): text for _, tests, text in told(read(log))}
    assert found.keys() == {("aborts",), ("subtracts",)}
    assert (found["subtracts",], "ABRT" in found["aborts",]) == ("2 is not 1", True)


@pytest.mark.parametrize(
    ("lead", "reason", "class_"),
    [
        ("with message:", "Error: invalid argument", "test_failure"),
        ("due to a fatal error condition:", "SIGSEGV - Segmentation violation signal", "crash"),
    ],
)
def test_catch2s_headline_has_its_reason(read, lead, reason, class_):
    (found, *_) = read(failed("memory.cc:157: FAILED:", "  REQUIRE( false )", lead, f"  {reason}")).failures
    assert (found.class_, reason in found.headline.text) == (class_, True)


@pytest.mark.parametrize("prefix", ["[rocBLAS] ", "[zlib configure] ", "719.6\t", "22:08:46 "])
def test_a_relays_prefix_does_not_hide_a_compilers_error(failure, prefix):
    assert (
        failure(failed(f"{prefix}src/a.cpp:12:3: error: no member named 'x'")).frames[0].path == "src/a.cpp"
    )
