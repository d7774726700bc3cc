"""From a repository and a green log that names no file, to the report."""

import pytest

from amdbot.config import Profile
from amdbot.logs import LogReader
from amdbot.render import wording
from tests.source.projects import Project
from tests.triage.scene import Scene

PYTHON = {
    "pkg/price.py": "def double(n):\n    return n * 2\n",
    "tests/test_price.py": "from pkg.price import double\ndef test_a(): ...\ndef test_b(): ...\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "k"\n',
    "src/price.rs": "pub fn double(n: u8) -> u8 { n * 2 }\n",
    "src/lib.rs": "pub mod price;\n",
    "tests/it.rs": "#[test]\nfn doubles() { k::price::double(2); }\n",
}
INLINE = {
    "src/price.rs": RUST["src/price.rs"] + "mod tests {\n    #[test]\n    fn own() {}\n}\n",
    "tests/it.rs": "",
}
TWIN = {"other/Cargo.toml": "", "other/tests/it.rs": "#[test]\nfn doubles() {}\n"}
GO = {
    "go.mod": "module example.com/k\n",
    "price/price.go": "package price\n\nfunc Double(n int) int { return n * 2 }\n",
    "price/price_test.go": "package price\n\nfunc TestDouble(t *testing.T) {\n\tDouble(2)\n}\n",
}
SCRIPT = {
    "package.json": "{}",
    "src/price.ts": "export function double(n: number) { return n * 2 }\n",
    "src/price.test.ts": "import { double } from './price'\nit('doubles', () => double(2))\n",
}
JAVA = {
    "src/main/java/k/Price.java": "package k;\nclass Price {\n    int twice(int n) { return n * 2; }\n}\n",
    "test/java/k/PriceTest.java": "package k;\nclass PriceTest {\n@Test void a() { new Price(); }\n}\n",
}
MARKED = {"tests/conftest.py": "def pytest_runtest_setup(item):\n    pytest.skip()\n"}
IN_FOLDER = "jobs:\n  a:\n    steps:\n      - run: pytest -q\n        working-directory: web\n"
CARGO_OK = "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s"
GO_OK = "ok  \texample.com/k/price\t0.002s"


def report_of(tmp_path, files, script, output, more=None):
    source = next(path for path, text in files.items() if "n * 2" in text)
    after = {source: files[source].replace("* 2", "* 3")} | (more or {})
    facts, _ = Project(tmp_path / "project").change_facts(files, after)
    log = tmp_path / "job.log"
    header = f"##[group]Run {script.splitlines()[0]}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]"
    log.write_text(f"{header}\n{output}\n")
    scene = Scene(*facts.edits).job("test", "passed", READER.read(log))
    scene.source = {name: value for name, value in facts if name not in ("edits", "jobs")}
    return scene.report()


READER = LogReader(Profile())


@pytest.mark.parametrize(
    ("files", "script", "output", "status"),
    [
        (PYTHON, "pytest -q", "...\n3 passed in 0.01s", "passed"),
        (PYTHON, "python -m pytest -qx -n 2 --cov pkg tests/ | tee out", "3 passed in 0.01s", "passed"),
        (PYTHON, "make test", "pytest -q tests\n3 passed in 0.01s", "passed"),
        (PYTHON, "pytest -q other\npytest -q tests", "1 passed in 0.01s\n2 passed in 0.01s", "passed"),
        (PYTHON, "pytest -q -m 'not slow'", "3 passed, 9 skipped, 9 deselected in 0.01s", "passed"),
        (PYTHON | MARKED, "pytest -q", "3 passed, 1 skipped in 0.01s", "passed"),
        (PYTHON | MARKED, "pytest -q", "3 passed, 2 skipped in 0.01s", "unknown"),
        (PYTHON, "pytest -q -k other", "3 passed, 2 deselected in 0.01s", "unknown"),
        (PYTHON, "pytest -q -k other -n2", "3 passed in 0.01s", "unknown"),
        (PYTHON, "pytest -q", "1 passed in 0.01s", "unknown"),
        (PYTHON, "pytest -q tests/unit", "3 passed in 0.01s", "unknown"),
        (PYTHON, "pytest -q --ignore=tests/test_price.py", "3 passed in 0.01s", "unknown"),
        (PYTHON, "pytest -q --shard-id 1", "3 passed in 0.01s", "unknown"),
        (PYTHON, "pytest -q $TESTS", "3 passed in 0.01s", "unknown"),
        (PYTHON, "cd web && pytest -q", "3 passed in 0.01s", "unknown"),
        (PYTHON, "pytest", "tests/test_other.py ...   [100%]\n=== 3 passed in 0.01s ===", "unknown"),
        (PYTHON, "./run.sh", "3 passed in 0.01s", "unknown"),
        (PYTHON | {".github/workflows/a.yml": IN_FOLDER}, "pytest -q", "3 passed in 0.01s", "unknown"),
        (
            PYTHON | {"pytest.ini": "[pytest]\ntestpaths = other\n"},
            "pytest -q",
            "3 passed in 0.01s",
            "unknown",
        ),
        (
            PYTHON | {"tox.ini": "[pytest]\naddopts = --ignore tests\n"},
            "pytest -q",
            "3 passed in 0.01s",
            "unknown",
        ),
        (PYTHON | {"conftest.py": "collect_ignore = names()\n"}, "pytest -q", "3 passed in 0.01s", "unknown"),
        (RUST, "cargo test double", f"test doubles ... ok\n{CARGO_OK}", "passed"),
        (RUST | INLINE, "./run.sh", f"test price::tests::own ... ok\n{CARGO_OK}", "passed"),
        (RUST | INLINE, "./run.sh", f"test other::tests::own ... ok\n{CARGO_OK}", "unknown"),
        (RUST, "cargo test -q", f"{CARGO_OK.replace('1 p', '0 p')}\n{CARGO_OK}", "passed"),
        (RUST | TWIN, "cargo test -p other", f"test doubles ... ok\n{CARGO_OK}", "unknown"),
        (RUST, "cargo test -q --lib", CARGO_OK, "unknown"),
        (GO, "go test -race ./...", GO_OK, "passed"),
        (GO, "go test -run Other ./...", GO_OK, "unknown"),
        (GO, "go test ./...", GO_OK.replace("price", "other"), "unknown"),
        (GO, "go test ./...", "--- FAIL: TestDouble (0.00s)\nFAIL\texample.com/k/price\t0.002s", "failed"),
        (SCRIPT, "npx vitest run", " ✓ src/price.test.ts (1 test) 2ms\n      Tests  1 passed (1)", "passed"),
        (SCRIPT, "npm test", "> vitest run --reporter=dot\n      Tests  4 passed (4)", "passed"),
        (SCRIPT, "npx jest --silent", "Tests:       1 skipped, 4 passed, 5 total", "passed"),
        (SCRIPT, "npx jest --shard=1/2", "Tests:       4 passed, 4 total", "unknown"),
        (
            JAVA,
            "mvn test",
            "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s -- in k.PriceTest",
            "passed",
        ),
        (
            JAVA,
            "mvn test",
            "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 1 s -- in k.PriceTest",
            "unknown",
        ),
    ],
)
def test_a_file_that_no_log_names_has_passed_only_on_positive_evidence(
    tmp_path, files, script, output, status
):
    assert [entry.status for entry in report_of(tmp_path, files, script, output).coverage] == [status]


def test_a_change_that_edits_a_module_and_deletes_its_test_is_not_left_at_nothing_to_do(tmp_path):
    report = report_of(tmp_path, PYTHON, "pytest -q", "3 passed in 0.01s", {"tests/test_price.py": None})
    assert report.coverage_warnings == [
        "The change deletes `tests/test_price.py`. That tested `pkg/price.py`, which it edits."
    ]
    assert report.next_step.kind == "inspect"
    assert (
        report.next_step.text
        == "The change deletes `tests/test_price.py`. Undo that, or say why it is right."
    )


def with_marker(marker):
    text = f"from pkg.price import *\n{marker}\ndef test_a():\n    double(1)\n"
    text += "def test_b(): ...\ndef test_c(): ...\n"
    return PYTHON | {"tests/test_price.py": text}


VERBOSE = "tests/test_price.py::test_b PASSED\n"
SKIP_IF = with_marker("@pytest.mark.skipif(no_gpu, reason='')")
DOTS = "tests/test_price.py .  [100%]\n"
JEST_OK = "PASS src/price.test.ts\n"
ONLY = SCRIPT | {"src/price.test.ts": SCRIPT["src/price.test.ts"] + "it.only('other', () => {})\n"}
SHORT = GO | {
    "price/price_test.go": GO["price/price_test.go"].replace("{\n", "{\n\tif short {\n\t\tt.Skip()\n\t}\n")
    + "func TestOther(t *testing.T) {}\n"
}
IGNORED = RUST | {"tests/it.rs": "#[ignore]\n" + RUST["tests/it.rs"] + "#[test]\nfn b() {}\n"}


@pytest.mark.parametrize(
    ("files", "script", "output", "status"),
    [
        (with_marker(""), "pytest -q", "3 passed in 0.01s", "passed"),
        (with_marker("@pytest.mark.skip"), "pytest -q", "2 passed, 1 skipped in 0.01s", "skipped"),
        (with_marker(""), "pytest -q tests/test_price.py -k b", "1 passed, 2 deselected in 0.01s", "unknown"),
        (with_marker(""), "pytest -v -k b", f"{VERBOSE}== 1 passed, 2 deselected in 0.01s ==", "unknown"),
        (with_marker(""), "pytest -k b", f"{DOTS}== 1 passed, 2 deselected in 0.01s ==", "unknown"),
        (SCRIPT, "npx jest -t other", f"{JEST_OK}Tests:       1 skipped, 1 passed, 2 total", "unknown"),
        (ONLY, "npx jest", f"{JEST_OK}Tests:       1 skipped, 1 passed, 2 total", "skipped"),
        (SHORT, "go test -short ./...", GO_OK, "unknown"),
        (SKIP_IF, "pytest -q", "3 passed in 0.01s", "passed"),
        (SKIP_IF, "pytest", "tests/test_price.py s..  [100%]\n== 2 passed, 1 skipped in 0.01s ==", "unknown"),
        (SKIP_IF, "pytest -v", f"tests/test_price.py::test_a SKIPPED\n{VERBOSE}", "skipped"),
        (SKIP_IF, "pytest -v", f"tests/test_price.py::test_a[1] PASSED\n{VERBOSE}", "passed"),
        (
            with_marker("@pytest.mark.slow") | {"pytest.ini": "[pytest]\naddopts = -m 'not slow'\n"},
            "pytest -q",
            "2 passed, 1 deselected in 0.01s",
            "unknown",
        ),
        (
            PYTHON | {"tests/test_price.py": "import pkg.price\nclass Off:\n    def test_a(self): ...\n"},
            "pytest -q",
            "3 passed in 0.01s",
            "unknown",
        ),
        (IGNORED, "cargo test", f"test b ... ok\ntest doubles ... ignored\n{CARGO_OK}", "skipped"),
        (IGNORED, "cargo test -- --include-ignored", "test b ... ok\ntest doubles ... ok", "passed"),
    ],
)
def test_a_file_has_passed_only_if_a_case_that_names_the_change_ran(tmp_path, files, script, output, status):
    assert [entry.status for entry in report_of(tmp_path, files, script, output).coverage] == [status]


def test_a_new_test_that_is_skipped_has_not_run_though_its_file_has(tmp_path):
    test = "tests/test_price.py"
    more = {test: PYTHON[test] + "@pytest.mark.skip\ndef test_new(): ...\n"}
    report = report_of(tmp_path, PYTHON, "pytest -v", VERBOSE, more)
    assert {entry.path: entry.status for entry in report.coverage}[test] == "skipped"


def test_a_failure_that_the_job_overlooks_is_told_of(tmp_path):
    output = "FAILED tests/test_price.py::test_a - assert 6 == 4\n1 failed, 1 passed in 0.01s"
    report = report_of(tmp_path, PYTHON, "pytest -q || true", output)
    assert report.coverage_warnings == ["`tests/test_price.py` failed, yet `test` passed."]
    assert report.next_step.text == f"Read the log: {report.coverage_warnings[0]}"
    assert wording.heading(report) == "⚠️ No job has failed, but a test fails in a job that passed."
