"""`explain` on many logs: one row for each cause, what changed since the base logs, and `--why`."""

import json

import pytest

from tests.logs.writing import chatter, failed, traceback

CHANGED = "TypeError: rms_norm() missing 2 required positional arguments: 'weight' and 'epsilon'"
FAULT = "Memory access fault by GPU node-{} (Agent handle: 0x55d1) on address 0x7ed5. Reason: Unknown."


@pytest.fixture
def night(tmp_path):
    def write(date, logs):
        for name, text in logs.items():
            file = tmp_path / date / f"{name.format(date)}.log"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{chatter(20)}\n{text}\n")
        return str(tmp_path / date)

    return write


def rows(report):
    return [row for group in report["groups"] for row in group["rows"]]


def test_one_cause_is_one_row_and_a_quiet_log_is_no_failure(amdbot, night):
    logs = {
        "a": traceback(CHANGED, ("srt/norm.py", "forward", "rms_norm(x)")),
        "b": traceback(CHANGED, ("srt/comm.py", "prepare", "rms_norm(y)")),
        "c": FAULT.format(4),
        "d": f"Capturing batches: 3%{FAULT.format(6)}",
        "e": "Error: Health check failed after 60 attempts",
        "f": "[pd-test] ERROR: Health check failed after 60 attempts",
        "g": "Error: The port of the router is not valid",
        "quiet": "Gracefully exiting",
    }
    folder = night("20260102", logs)
    report = json.loads(amdbot("explain", folder, "--json").stdout)
    assert sorted("".join(job["name"] for job in row["jobs"]) for row in rows(report)) == [
        "ab",
        "cd",
        "ef",
        "g",
    ]
    assert [job["state"] for job in report["jobs"]] == ["failed"] * 7 + ["unknown"]
    assert "Found 4 distinct failures" in amdbot("explain", folder).stdout


def test_a_quiet_log_passes_no_gate(amdbot, night):
    arguments = ["explain", night("20260102", {"quiet": "Exiting"}), "--changed", "a.py"]
    assert json.loads(amdbot(*arguments, "--json").stdout)["verdict"] == "incomplete"
    assert "neither a failure nor a pass" in amdbot(*arguments).stdout
    assert amdbot(*arguments, "--fail-on", "likely").returncode == 1


def test_a_tests_parameters_are_one_failure(amdbot, night):
    def report(name, values):
        return f"____ {name} ____\n\nE       assert {values}\n\ntests/test_a.py:4: AssertionError"

    names = {"test_sum[1]": "2 == 3", "test_sum[2]": "4 == 5", "test_mean": "1 == 0"}
    summary = [f"FAILED tests/test_a.py::{name} - assert {values}" for name, values in names.items()]
    lines = [
        "==== FAILURES ====",
        *map(report, names, names.values()),
        "==== short test summary info ====",
        *summary,
    ]
    folder = night("20260102", {"unit": failed(*lines, "==== 3 failed in 0.10s ====")})
    (job,) = json.loads(amdbot("explain", folder, "--json").stdout)["jobs"]
    assert [[test.partition("::")[2] for test in failure["tests"]] for failure in job["failures"]] == [
        ["test_sum[1]", "test_sum[2]"],
        ["test_mean"],
    ]


def test_each_cause_is_new_still_failing_or_fixed(amdbot, night):
    key, value, index = (traceback(f"{name}Error: no room in the pool") for name in ("Key", "Value", "Index"))
    before = {
        "x/v1-{}/server": key,
        "y/v1-{}/server": value,
        "sum_{}": "Fine",
        "hidden": index,
        "dropped": FAULT,
    }
    after = {
        "x/v2-{}/server": key,
        "y/v2-{}/server": "Fine",
        "sum_{}": FAULT.format(1),
        "hidden": traceback(CHANGED),
    }
    arguments = ["explain", night("20260102", after), "--base-log", night("20260101", before)]
    report = json.loads(amdbot(*arguments, "--json").stdout)
    marks = {row["failure"]["headline"]["text"][:6]: row["failure"]["since_base"] for row in rows(report)}
    assert marks == {"KeyErr": "still failing", "Memory": "new", "TypeEr": "new"}
    (fixed,) = report["fixed"]
    assert (fixed["jobs"], fixed["failure"]["headline"]["text"][:10]) == (
        ["y/v2-20260102/server"],
        "ValueError",
    )
    for shown in (amdbot(*arguments).stdout, amdbot(*arguments, "--markdown").stdout):
        assert all(words in shown for words in ("still failing", "new", "Fixed since the base logs"))


def test_a_base_log_makes_no_failure_of_a_warning(amdbot, night):
    warning = "⚠️  Failed to remove (may be in use): image:3\n✅ Cleanup complete"
    folders = night("20260102", {"clean": f"{warning}\n{chatter(9)}"}), night("20260101", {"clean": "Done"})
    assert (
        json.loads(amdbot("explain", folders[0], "--base-log", folders[1], "--json").stdout)["jobs"][0][
            "failures"
        ]
        == []
    )


def test_why_shows_the_candidates_and_what_spoke_for_each(amdbot, night):
    logs = {
        "a": failed("a.md:3: the heading is not valid", "Build failed."),
        "b": failed(FAULT.format(1), "Aborted"),
    }
    folder = night("20260102", logs)
    jobs = json.loads(amdbot("explain", folder, "--why", "--json").stdout)["jobs"]
    ranked, by_precedence = (job["failures"][0]["why"] for job in jobs)
    best, second = ranked["candidates"][:2]
    assert (ranked["decided_by"], by_precedence["decided_by"]) == ("ranker", "precedence")
    assert best["line"] == jobs[0]["failures"][0]["headline"]["line"]
    assert best["score"] == pytest.approx(sum(best["weights"].values())) and best["score"] > second["score"]
    assert "has a place" in amdbot("explain", folder, "--why").stdout
    assert "why" not in json.loads(amdbot("explain", folder, "--json").stdout)["jobs"][0]["failures"][0]


def test_two_faults_that_one_rule_knows_are_two_rows(amdbot, night):
    faults = {"a": "device-side assert triggered", "b": "an illegal memory access was encountered"}
    logs = {name: traceback(f"RuntimeError: CUDA error: {fault}") for name, fault in faults.items()}
    assert len(rows(json.loads(amdbot("explain", night("20260102", logs), "--json").stdout))) == 2


def test_parameters_that_raise_different_errors_are_two_rows(amdbot, night):
    errors = ["shape mismatch in 2 of them", "shape mismatch in 3 of them", "unsupported dtype"]
    reports = [
        f"____ test_a[{case}] ____\ntests/test_a.py:9: in test_a\n    run(x)\nE   RuntimeError: {error}"
        for case, error in enumerate(errors)
    ]
    folder = night("20260102", {"a": "\n".join(reports)})
    assert len(rows(json.loads(amdbot("explain", folder, "--json").stdout))) == 2


def test_another_machines_base_log_clears_nothing(amdbot, night):
    error = traceback(CHANGED)
    base, now = night("20260101", {"h100/a": error}), night("20260102", {"h100/a": error, "mi355/a": error})
    report = json.loads(amdbot("explain", now, "--base-log", base, "--changed", "a.py", "--json").stdout)
    cleared = [job["name"] for job in report["jobs"] if job["failures"][0]["related"] == "unlikely"]
    assert cleared == ["h100/a"]


def test_logs_of_one_name_are_told_apart_by_their_folders(amdbot, tmp_path):
    files = [tmp_path / "nights" / night / "unit.log" for night in ("20251125", "20251126")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text(f"ValueError: night {file.parent.name}\n")
    jobs = json.loads(amdbot("explain", *files, "--json").stdout)["jobs"]
    assert [job["name"] for job in jobs] == ["20251125/unit", "20251126/unit"]
    picked = amdbot("explain", *files, "--job", files[1]).stdout
    assert "night 20251126" in picked and "night 20251125" not in picked
