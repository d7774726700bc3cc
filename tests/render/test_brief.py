import json

import pytest

from amdbot.model import NextStep, Reason, Summary
from amdbot.render.brief import brief_json
from tests.cli.project import RED
from tests.render.reports import full_report, report, row


def test_the_command_gives_one_line_with_the_cause_and_keeps_its_exit_code(amdbot, tmp_path):
    (tmp_path / "red.log").write_text(RED)
    done = amdbot("explain", "red.log", "--changed", "pkg/cache.py", "--brief", "--fail-on", "possibly")
    (line,) = done.stdout.splitlines()
    (cause,) = json.loads(line)["causes"]
    assert (cause["headline"]["line"], cause["tests"]) == (8, ["tests/test_cache.py::test_evict"])
    assert done.returncode == 1
    assert "leave out --markdown" in amdbot("explain", "red.log", "--brief", "--markdown").stderr


def test_the_worst_causes_stay_and_the_rest_are_counted():
    related = ["unlikely"] * 60 + ["possibly"] * 300 + ["likely"] * 2
    brief = json.loads(brief_json(report(row(number, each) for number, each in enumerate(related))))
    shown = [cause["related"] for cause in brief["causes"]]
    assert shown[:3] == ["likely", "likely", "possibly"]
    assert brief["left_out"] == {"possibly": 302 - len(shown), "unlikely": 60}


@pytest.mark.parametrize("filler", ["x ", "😀", '"\\'])
def test_it_fits_whatever_the_report_holds(filler):
    huge = full_report(lambda name: filler * 3000, lambda path: "https://github.example/" + "a" * 470)
    text = brief_json(huge)
    assert len(text) < 8000
    assert json.loads(text)["causes"][0]["related"] == "possibly"


def test_what_limits_a_clearance_is_kept():
    reasons = [
        Reason(kind="base_failure", text="Same on main"),
        Reason(kind="hides_change", text="It hid it"),
    ]
    limits = {"failed_reads": ["No diff."], "unjudged": ["lint"], "coverage_warnings": ["A test is gone."]}
    brief = json.loads(brief_json(report([row(1, "unlikely", reasons=reasons)], **limits)))
    assert brief["causes"][0]["why"] == "Same on main. May hide the change: it hid it"
    assert brief["warnings"] == ["No diff.", "No verdict on `lint`.", "A test is gone."]


def test_every_cause_that_is_not_cleared_is_named_before_any_but_the_worst_is_explained():
    rows = [row(n, "possibly") for n in range(20)] + [row(n, "unlikely") for n in range(20, 90)]
    brief = json.loads(brief_json(report(rows)))
    assert [cause["jobs"][0]["id"] for cause in brief["causes"][:20]] == list(range(20))
    assert brief["causes"][0]["excerpt"] and "why" not in brief["causes"][19]
    assert list(brief["left_out"]) == ["unlikely"]


def test_hundreds_of_causes_cost_no_warning_and_no_word_of_the_verdict():
    gaps = "CI is not complete: " + "a long job's name may hide a failure; " * 20 + "no job ran."
    step = NextStep(kind="inspect", text="Read the failure. " * 30 + "Or settle it.")
    warnings = {
        "failed_reads": [f"No log {n}." for n in range(12)],
        "coverage_warnings": [f"The change deletes `test_{n}.py`." for n in range(12)],
        "notes": ["History is empty."],
    }
    summary = Summary(fault="Yours.", completeness=gaps, merge="")
    brief = json.loads(brief_json(report(map(row, range(300)), summary=summary, next_step=step, **warnings)))
    assert (brief["summary"]["completeness"], brief["next_step"]["text"]) == (gaps, step.text)
    assert brief["warnings"] == [each for kind in warnings.values() for each in kind]


def test_a_flood_of_one_kind_of_warning_leaves_room_for_the_others_and_the_causes():
    flood = [f"The log of job {n} could not be fetched. " * 5 for n in range(200)]
    fields = {"failed_reads": flood, "coverage_warnings": ["A test is gone."], "notes": ["A note."]}
    brief = json.loads(brief_json(report(map(row, range(10)), **fields)))
    assert brief["warnings"][-2:] == ["A test is gone.", "A note."]
    assert (len(brief["causes"]), brief["left_out"]) == (10, {"warnings": 202 - len(brief["warnings"])})


def test_a_command_is_whole_or_absent():
    command = "pytest " + "x" * 2000
    step = NextStep(kind="fix", text="Fix it.", command=command)
    text = brief_json(report([row(1, reproduce=command), row(2, reproduce="pytest a")], next_step=step))
    assert "pytest x" not in text
    assert json.loads(text)["causes"][1]["reproduce"] == "pytest a"
