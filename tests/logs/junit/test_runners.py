"""Reports as real runners wrote them. docs/junit.md names the versions."""

import subprocess
import sys
from pathlib import Path

import pytest

from amdbot.logs import find_logs

SAMPLES = Path(__file__).parent / "samples"
CALC = "tests/unit/test_calc.py"


@pytest.fixture
def sample(reader):
    def read(*names):
        (job,) = find_logs([str(SAMPLES / name) for name in names])
        return reader.read(job)

    return read


def results(reading):
    return {str(r.test): r.outcome + " on a retry" * r.retried for r in reading.tests}


def causes(reading):
    return {
        test: (failure.class_, failure.headline.text)
        for failure in reading.failures
        for test in failure.tests
    }


@pytest.mark.parametrize("runner", ["pytest", "gtest", "surefire", "vitest"])
def test_a_report_has_the_failures_and_ids_of_the_same_runs_log(sample, runner):
    log, report = sample(f"{runner}.log"), sample(f"{runner}.xml")

    def identities(reading):
        return {f.fingerprint: (f.class_, f.tests, f.frames, f.phase) for f in reading.failures}

    assert identities(report) == identities(log) != {}
    assert report.signatures == log.signatures
    assert {(r.test, r.outcome) for r in log.tests} <= {(r.test, r.outcome) for r in report.tests}
    assert sample(f"{runner}.log", f"{runner}.xml").failures == log.failures


def test_pytest(sample):
    assert results(sample("pytest.xml")) == {
        "tests/test_broken.py": "failed",
        "tests/test_gpu.py": "skipped",
        "tests/test_fine.py": "passed",
        "tests/test_fine.py::test_fine": "passed",
        CALC: "failed on a retry",
        f"{CALC}::test_halves": "passed",
        f"{CALC}::test_names[a.b]": "passed",
        f"{CALC}::test_names[x::y <&>]": "failed",
        f"{CALC}::TestDivide::test_by_zero": "failed",
        f"{CALC}::TestDivide::TestInner::test_one": "passed",
        f"{CALC}::test_served": "failed",
        f"{CALC}::test_cleans": "failed",
        f"{CALC}::test_large": "skipped",
        f"{CALC}::test_known": "skipped",
        f"{CALC}::test_flaky": "passed on a retry",
    }


def test_googletest_and_surefire_name_what_their_logs_leave_out(sample):
    assert results(sample("gtest.xml"))["Vector.DISABLED_Old"] == "disabled"
    reading = sample("surefire.xml")
    assert {test.rpartition(".")[2]: result for test, result in results(reading).items()} == {
        "adds": "passed",
        "flaky": "passed on a retry",
        "large": "skipped",
        "parses": "failed on a retry",
        "subtracts": "failed on a retry",
    }
    assert next(r.seconds for r in reading.tests if r.test.endswith("parses")) == 0.05


def test_ctest_fails_a_test_that_could_not_start(sample):
    reading = sample("ctest.xml")
    found = causes(reading)
    assert set(found) == {"compares", "crashes", "hangs", "missing", "vector::Vector.Shrinks"}
    assert (found["crashes"][0], found["hangs"][0]) == ("crash", "timeout")
    assert found["missing"][1] == "Unable to find executable: no_such_program"
    assert {"adds": "passed", "old": "disabled", "needs_gpu": "skipped"}.items() <= results(reading).items()


def test_nextest(sample):
    reading = sample("nextest.xml")
    assert {test: class_ for test, (class_, _) in causes(reading).items()} == {
        "parse::aborts": "crash",
        "parse::subtracts": "test_failure",
    }
    assert reading.failures[1].frames[-1].path == "src/lib.rs"
    assert {"parse::flaky": "passed on a retry", "serves": "passed"}.items() <= results(reading).items()


def test_gotestsum_lists_a_retrys_pass_after_all_failures(sample):
    reading = sample("gotestsum.xml")
    assert list(causes(reading)) == ["TestParse/empty"]
    assert {"TestFlaky": "passed on a retry", "TestLarge": "skipped"}.items() <= results(reading).items()
    assert "cannot open the database" in causes(sample("gotestsum-packages.xml"))["example.com/calc/dies"][1]


def go_report(tmp_path, *cases, errors=0):
    """Each case is its package, its name and its failure's text, if it failed."""
    suites = "".join(
        f'<testsuite name="{package}"><properties><property name="go.version"/></properties>'
        f'<testcase name="{name}">{f"<failure>{text}</failure>" if text else ""}</testcase></testsuite>'
        for package, name, text in cases
    )
    (tmp_path / "go.xml").write_text(f'<testsuites errors="{errors}">{suites}</testsuites>')
    return tmp_path / "go.xml"


GO_FAILS = "=== RUN   TestA\n    a_test.go:3: got 1\n--- FAIL: TestA (0.00s)\n"
GO_TWICE = [("a", "TestA", GO_FAILS), ("a", "TestA", "")]


@pytest.mark.parametrize(
    ("others", "outcome"),
    [
        ([("b", "TestB", "")], "passed"),
        ([("b", "TestB", ""), ("b", "TestB", "")], "failed"),
        ([("a", "TestMain", "a leak\nFAIL\ta\t0.1s")], "failed"),
        ([("a", "TestB", ""), ("a", "TestC", "--- FAIL: TestC (0.00s)\npanic: nil map")], "failed"),
    ],
)
def test_gotestsum_tells_a_rerun_from_a_count(reader, tmp_path, others, outcome):
    reading = reader.read(go_report(tmp_path, *GO_TWICE, *others))
    assert [result.outcome for result in reading.tests if result.test == "TestA"] == [outcome]


def test_gotestsum_packages_that_do_not_compile_or_time_out(reader, sample, tmp_path):
    assert causes(sample("gotestsum-packages.xml"))["example.com/calc/broken"][0] == "compile_error"
    for cases in ([*GO_TWICE, ("b", "TestB", "")], GO_TWICE[:1]):
        failures = reader.read(go_report(tmp_path, *cases, errors=1)).failures
        assert failures[-1].details["incomplete"] == "report"
    hung = ("a", "TestA", "=== RUN   TestA\npanic: test timed out after 1s\n\ngoroutine 5 [running]:\n")
    assert [(f.class_, f.tests) for f in reader.read(go_report(tmp_path, hung)).failures] == [
        ("timeout", ["TestA"])
    ]


def test_jest_takes_its_ids_from_the_log_where_there_is_one(sample):
    assert set(causes(sample("jest.xml"))) == {"sum › of negatives subtracts one", "throws"}
    both = sample("jest.log", "jest.xml")
    assert both.failures == sample("jest.log").failures
    assert {test for test, result in results(both).items() if result == "failed"} == {
        "src/broken.test.js",
        "src/sum.test.js",
        "src/sum.test.js::throws",
        "src/sum.test.js::sum › of negatives › subtracts one",
    }


def test_jest_with_files_and_suite_errors(sample):
    reading = sample("jest-files.xml")
    assert [f.class_ for f in reading.failures if f.tests == ["src/broken.test.js"]] == ["import_error"]
    assert results(reading)["src/fine.test.js"] == "passed"


@pytest.fixture
def run_pytest(tmp_path, reader):
    def run(source, *options, cwd="."):
        (tmp_path / "pytest.ini").touch()
        (folder := tmp_path / "tests/v1.2").mkdir(parents=True)
        (folder / "test_a.py").write_text(source)
        report, log = tmp_path / "report.xml", tmp_path / "job.log"
        command = [
            sys.executable,
            "-m",
            "pytest",
            "--disable-plugin-autoload",
            f"--junitxml={report}",
            *options,
        ]
        log.write_bytes(subprocess.run(command, cwd=tmp_path / cwd, capture_output=True).stdout)
        return [reader.read(find_logs(list(map(str, files)))[0]) for files in ([report], [log, report])]

    return run


def test_pytest_in_a_folder_below_its_root_gets_the_logs_ids(run_pytest):
    _, both = run_pytest("def test_a(): pass\ndef test_b(): assert 1 == 2\n", "-v", cwd="tests")
    assert results(both) == {
        "v1.2/test_a.py": "failed",
        "v1.2/test_a.py::test_a": "passed",
        "v1.2/test_a.py::test_b": "failed",
    }
    assert len(both.failures) == 1


def test_an_interrupted_pytest_has_not_passed(run_pytest):
    alone, _ = run_pytest("def test_a(): pass\ndef test_b(): raise KeyboardInterrupt\n")
    assert alone.outcome == "unknown" and "interrupted" in alone.problem
    assert [result.test.case for result in alone.tests] == ["test_a"]
