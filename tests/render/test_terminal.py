import re

import pytest
from rich.cells import cell_len

from amdbot.model import Group, JobLink, JobReport, Line, Reason, Row
from tests.render.reports import SITE, full_report, marks_of, report, row, shown

LONG = Line(line=100, text="RuntimeError: " + "a long explanation " * 12 + "ends here")


@pytest.mark.parametrize("columns", [None, 80, 200])
def test_verbose_shows_every_field(columns):
    text = shown(full_report(), columns, verbose=True)
    assert {mark for mark in marks_of(full_report) if mark not in text} == {"the-workflow"}
    assert "Claude's opinion: probably not this PR" in text and "Left out" not in text


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_text_wraps_to_the_terminal_and_loses_nothing(columns):
    text = shown(report([row(headline=LONG, excerpt=[LONG])]), columns)
    to_copy = [SITE, "tests/unit/test_1.py::Suite::test_case"]
    wrapped = [line for line in text.splitlines() if not any(each in line for each in to_copy)]
    assert max(map(cell_len, wrapped)) <= columns and to_copy[1] in text
    assert "ends here" in " ".join(text.split())
    assert f"{SITE}/job/1#step:4:100" in text


def test_in_a_pipe_each_fact_is_one_line_without_colour():
    text = shown(report([row(headline=LONG, excerpt=[LONG])]), None, colour=True)
    assert f"   > 100 │ {LONG.text}\n" in text
    assert "\x1b" not in text


def test_one_local_log_leads_with_its_cause_and_whole_excerpt():
    text = shown(report([row()], repo=None, pr=None, sha=None), 80)
    assert text.startswith("🔴 Cause 1")
    assert text.index(" 80 │ context") < text.index("> 100 │ ValueError") < text.index("Whose fault.")


def test_one_local_log_that_passed_says_so():
    passed = report(repo=None, pr=None, jobs=[JobReport(name="ok.log", state="passed")], verdict="green")
    assert shown(passed, 80).startswith("✅ No failure in the log `ok.log`")


def test_a_run_shows_excerpts_for_open_rows_and_a_line_for_a_cleared_one():
    text = shown(report([row(1), row(2, "possibly"), row(3, "unlikely")]), 80)
    assert [f"context {n} " in text for n in (1, 2, 3)] == [True, True, False]
    assert "🟢 Unlikely related: Reason 3." in text
    assert "   job-3 · `ValueError: bad value 3` · test_3.py\n" in text


@pytest.mark.parametrize("related", ["likely", "possibly", "unknown", "unlikely"])
def test_a_long_report_is_a_screenful_that_counts_the_rest_and_keeps_its_warnings(related):
    warnings = {"coverage_warnings": ["A test is deleted."], "failed_reads": ["No diff."]}
    many = report([row(n, related) for n in range(100)], **warnings)
    text = shown(many, 100)
    assert len(text.splitlines()) <= 50
    assert f"Left out  {100 - len(set(re.findall(r'job-[0-9]+', text)))} " in text
    assert all(said in text for said in ("--job NAME", "--verbose", "A test is deleted.", "No diff."))
    assert len(set(re.findall(r"job-\d+", shown(many, None, verbose=True)))) == 100


def test_rows_that_are_not_cleared_shrink_to_a_line_before_any_is_left_out():
    unread = Row(related="unknown", jobs=[JobLink(id=99, name="job-99")], problem="The log has expired")
    rows = [*(row(n, "possibly") for n in range(15)), unread, *(row(n, "unlikely") for n in range(20, 30))]
    text = shown(report(rows), 100)
    assert set(re.findall(r"job-(\d+)", text)) == {*map(str, range(15)), "99"}
    assert "🟡 job-14 · `ValueError: bad value 14` · test_14.py\n⚪ job-99 · The log has expired\n" in text
    assert "Left out  10 🟢 rows" in text and len(text.splitlines()) <= 50


def test_the_worst_row_is_shown_whatever_its_group():
    groups = [
        Group(name="A", title="A", rows=[row(n, "unlikely") for n in range(50)]),
        Group(name="B", title="B", rows=[row(99)]),
    ]
    assert "> 100 │ ValueError: bad value 99" in shown(report(groups=groups), 80)


def test_rows_that_may_hide_the_change_say_so_even_when_left_out():
    reasons = [Reason(kind="base_failure", text="Red on main"), Reason(kind="hides_change", text="It ran -x")]
    text = shown(report([row(n, "unlikely", reasons=reasons) for n in range(40)]), None)
    assert text.count("Red on main. May hide the change: it ran -x") == 1
    assert f"(⚠️ {40 - text.count('job-')} may hide the change)" in text


def test_quiet_logs_are_counted_and_only_verbose_names_them():
    quiet = [JobReport(id=n, name=f"quiet-{n}", state="unknown") for n in range(10, 85)]
    night = report([row(1, "unknown")], repo=None, pr=None, sha=None)
    night = night.model_copy(update={"jobs": night.jobs + quiet})
    assert "75 quiet logs" in shown(night, None) and "quiet-" not in shown(night, None)
    assert shown(night, None, verbose=True).count("quiet-") == 75


def test_one_job_is_shown_in_full_under_the_whole_verdict():
    both = report([row(1), row(2, "unlikely")], coverage_warnings=["A test is deleted."])
    text = shown(both, None, job=both.jobs[1])
    assert text.count("context 2 ") == 20 and "context 1 " not in text
    assert all(said in text for said in (f"{SITE}/proof/2", "Whose fault.", "A test is deleted."))
