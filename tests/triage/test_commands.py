"""The command that reproduces a failed test. benchmarks/reproduce.py runs these with the real runners."""

import re
import subprocess
from pathlib import Path

import pytest

from amdbot.config import Profile
from amdbot.logs import LogReader
from amdbot.model import FailureFacts
from amdbot.model.selection import Selection
from amdbot.triage.commands import commands_for, reproduce_command

TESTS = Path(__file__).parent.parent
MAVEN_END = " -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
PANIC = "thread 'main' panicked at src/lib.rs:3:5:\nassertion failed: ok\n"
HOSTILE = ["$(touch X)", "`touch X`", "a';touch X;'", 'a";touch X;"', "{path}", "a+b(c|d)[1].*\\", "--help"]


@pytest.fixture(scope="module")
def reader():
    return LogReader(Profile())


@pytest.fixture
def commands(reader, tmp_path):
    def of(log, facts=None, **profile):
        if isinstance(log, str):
            (tmp_path / "job.log").write_text(log)
        failures = reader.read(tmp_path / "job.log" if isinstance(log, str) else log).failures
        chosen = Profile.model_validate({"commands": profile})
        return [reproduce_command(each, facts or FailureFacts(), chosen) for each in failures if each.tests]

    return of


def step(script, output):
    return f"##[group]Run {script}\n{script}\nshell: bash\n##[endgroup]\n{output}"


@pytest.mark.parametrize(
    ("log", "command"),
    [
        (
            "corpus/logs/python/pytest-exception.log",
            "python -m pytest tests/test_cart.py::TestCart::test_total",
        ),
        ("corpus/logs/python/pytest-collection.log", "python -m pytest tests/test_cart.py"),
        ("corpus/logs/python/unittest-assert.log", "python -m unittest tests.test_cart.TestCart.test_total"),
        ("corpus/logs/rust-go/cargo-assert.log", "cargo test --test it -- --exact totals"),
        ("corpus/logs/rust-go/go-panic.log", "go test example.com/shop -run '^TestTotal$'"),
        ("corpus/logs/node/jest.log", "npx jest --runTestsByPath jest/cart.test.js -t '^totals$'"),
        ("corpus/logs/node/vitest.log", "npx vitest run vitest/cart.test.mjs -t '^ ?totals$'"),
        (
            "corpus/logs/native/ctest-timeout.log",
            "ctest --test-dir build --output-on-failure -R '^checkout$'",
        ),
        (
            "corpus/logs/java/surefire-assert.log",
            f"mvn test -pl :shop -am -Dtest=shop.TotalTest#subtractsTheDiscount{MAVEN_END}",
        ),
        ("corpus/logs/native/gtest.log", None),
        ("corpus/logs/scripts/rspec.log", None),
        ("logs/junit/samples/gotestsum.xml", "go test example.com/calc/sum -run '^TestParse$/^empty$'"),
        ("logs/junit/samples/gotestsum-packages.xml", "go test example.com/calc/dies"),
        (
            "logs/junit/samples/nextest.xml",
            "cargo nextest run -E 'binary_id(=sum)' -- --exact parse::subtracts",
        ),
        ("logs/junit/samples/jest.log", "npx jest --runTestsByPath src/broken.test.js"),
        (
            "logs/junit/samples/ctest.xml",
            "GTEST_FILTER=Vector.Shrinks ctest --test-dir build --output-on-failure -R '^vector$'",
        ),
    ],
)
def test_a_real_runners_log(commands, log, command):
    assert commands(TESTS / log)[-1] == command


def test_go_tests_of_one_name_take_their_own_package_and_the_jobs_tags(commands):
    log = (
        "ok  \texample.com/shop/cart\t0.01s\n"
        "--- FAIL: TestSum (0.00s)\n    --- FAIL: TestSum/a+b_(1) (0.00s)\n"
        "        sum_test.go:9: got 9, want 6\nFAIL\nFAIL\texample.com/shop/tax\t0.01s\n"
        "FAIL\texample.com/shop/web [build failed]\n"
    )
    assert commands(step("go test -v -tags slow -exec evil ./...", log))[0] == (
        r"go test -tags slow example.com/shop/tax -run '^TestSum$/^a\+b_\(1\)$'"
    )


@pytest.mark.parametrize(
    ("name", "target", "command"),
    [
        ("tests::sum", "-p tax --lib", "-p tax --all-features --lib -- --exact tests::sum"),
        ("sum", "--bin my-tool", "--all-features --bin my-tool -- --exact sum"),
        ("src/lib.rs - Cart::sum (line 3)", "--doc", "--all-features --doc -- Cart::sum"),
        ("src/lib.rs - (line 3)", "--doc", "--all-features --doc -- src/lib.rs"),
    ],
)
def test_cargo_names_the_package_and_the_target(commands, name, target, command):
    log = (
        f"test {name} ... FAILED\n\n---- {name} stdout ----\n{PANIC}\n"
        f"test result: FAILED. 0 passed; 1 failed\nerror: test failed, to rerun pass `{target}`\n"
    )
    assert commands(step("cargo test --workspace --all-features", log)) == [f"cargo test {command}"]


@pytest.mark.parametrize(
    ("head", "frame", "selected"),
    [
        ("shop.SumTest.each(String, int)[1] --", "SumTest.each", "shop.SumTest#each"),
        ("each{String, int}[1] ", "SumTest.each", "shop.SumTest#each"),
        ("each[0](shop.SumTest) ", "SumTest.each", "shop.SumTest#'each[*]'"),
        ("shop.SumTest$Empty.adds --", "SumTest$Empty.adds", "'shop.SumTest$Empty'#adds"),
        ("shop.SumTest.adds --", "SumTest$Empty.adds", "'shop.SumTest$Empty'#adds"),
        ("shop.SumTest --", "SumTest.setUp", "'shop.SumTest,shop.SumTest$*'"),
    ],
)
def test_maven_selects_parameterised_and_nested_tests(commands, head, frame, selected):
    log = (
        "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Time elapsed: 0.1 s <<< FAILURE! -- in shop.SumTest\n"
        f"[ERROR] {head} Time elapsed: 0.2 s <<< FAILURE!\n"
        f"java.lang.AssertionError: expected 6\n\tat shop.{frame}(SumTest.java:8)\n"
    )
    facts = FailureFacts(selection=Selection(runner="maven", folder="java", fields={"module": "cart"}))
    assert commands(log, facts) == [f"(cd java && mvn test -pl cart -am -Dtest={selected}{MAVEN_END})"]


def test_a_method_of_a_pytest_that_is_not_verbose(commands):
    log = "___ TestA.test_b[1.5] ___\nE   assert 1 == 2\n"
    log += "FAILED t/test_a.py::TestA::test_b[1.5] - assert 1 == 2\n"
    assert commands(log) == ["python -m pytest 't/test_a.py::TestA::test_b[1.5]'"]
    assert commands(log, reproduce="python {file} {case}") == ["python t/test_a.py 'TestA.test_b[1.5]'"]


def test_unittest_before_python_3_11(commands):
    log = "FAIL: test_b (pkg.test_a.TestA)\nAssertionError: 1 != 2\n"
    assert commands(log) == ["python -m unittest pkg.test_a.TestA.test_b"]


def arguments(command, folder):
    """What a real shell gives the runner."""
    stubs = "".join(f"{name}() {{ printf '%s\\0' \"$@\"; }}; " for name in ("npx", "go", "ctest", "python"))
    done = subprocess.run(["bash", "-c", stubs + command], cwd=folder, capture_output=True, text=True)
    assert not (folder / "X").exists() and not done.stderr
    return done.stdout.split("\0")[:-1]


@pytest.mark.parametrize("runner", ["go", "jest", "vitest", "ctest"])
def test_a_hostile_name_is_one_pattern_that_matches_only_itself(runner, tmp_path):
    for name in HOSTILE:
        fields = {"name": name, "test": name, "path": "a.test.js"}
        (command,) = commands_for([Selection(runner=runner, fields=fields)], Profile())
        option, pattern = arguments(command, tmp_path)[-2:]
        assert option in ("-run", "-t", "-R")
        assert [text for text in [*HOSTILE, f"{name}x", f"x{name}"] if re.search(pattern, text)] == [name]


@pytest.mark.parametrize(
    "selection",
    [
        Selection(runner="go", fields={"package": "-exec=evil", "name": "TestA"}),
        Selection(runner="cargo", fields={"name": "--logfile=/etc/passwd"}),
        Selection(runner="nextest", fields={"name": "a\ntouch X"}),
        Selection(runner="pytest", fields={"path": "../../evil.py"}),
        Selection(runner="jest", fields={"path": "/tmp/evil.test.js"}),
        Selection(runner="jest", folder="..", fields={"path": "a.test.js"}),
        Selection(runner="rake", fields={"path": "a.rb"}),
    ],
)
def test_what_cannot_stay_a_name_gets_no_command(selection):
    assert commands_for([selection], Profile()) == []


def test_a_path_is_no_option_and_a_snapshots_options_are_checked(commands):
    log = "FAILED @args.py::test_a - assert 1 == 2\n"
    assert commands(log) == ["python -m pytest ./@args.py::test_a"]
    go = Selection(runner="go", fields={"package": "./a"}, options=["-race", "-exec evil"])
    assert commands_for([go], Profile()) == ["go test -race ./a"]


def test_the_profiles_commands(commands, tmp_path):
    log = "FAILED t/test_a.py::TestA::test_b[{file};touch X] - assert 1 == 2\n"
    (command,) = commands(log, reproduce="python ${NOTHING} {file} {case}")
    assert arguments(command, tmp_path) == ["t/test_a.py", "TestA.test_b[{file};touch X]"]
    lone = "FAILED t/test_a.py::test_b - assert 1 == 2\n"
    assert commands(lone, reproduce="python3 {file} {case}") == ["python3 t/test_a.py"]
    own = {"reproduce": "python3 {file}", "runners": {"jest": "yarn test {file} -t {name:jest}"}}
    assert commands(TESTS / "corpus/logs/node/jest.log", **own) == [
        "yarn test jest/cart.test.js -t '^totals$'"
    ]
    assert commands(TESTS / "corpus/logs/rust-go/go-panic.log", **own)[0].startswith("go test")


def test_an_absolute_path_is_taken_from_the_repositorys_root(commands):
    log = "FAILED /home/ci/shop/tests/test_cart.py::test_total - assert 6 == 4\n1 failed in 0.01s\n"
    facts = FailureFacts(test_files=["tests/test_cart.py"])
    assert commands(log, facts) == ["python -m pytest tests/test_cart.py::test_total"]
    assert commands(log) == [None]
