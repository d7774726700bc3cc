import json
import subprocess
import sys
from datetime import timedelta

import pytest

from amdbot.config import Profile
from amdbot.model import Coverage, DroppedTest, Group, JobLink, JobReport, Line, Reason, Row
from amdbot.render import as_json, job_markdown, markdown
from amdbot.triage.jobs import OTHERS
from amdbot.triage.report.groups import group_jobs
from tests.render.page import Page
from tests.render.reports import NOW, SITE, failure, full_report, marks_of, report, row
from tests.triage.scene import DOCS, Scene, on_main
from tests.triage.scene import failure as scene_failure


def test_parts_come_in_the_order_that_a_reader_needs():
    text = Page(markdown(full_report())).text
    order = [
        "the-example", "🟡 Said the-fault", "completeness", "the-merge", "was-tested", "the-warning",
        "next-step", "the-command", "CI: 2 failures (0 likely related)", "Why", "a-far-line",
        "abcdef0, 3 hours",
    ]  # fmt: skip
    assert sorted(order, key=text.index) == order


def test_every_field_is_shown():
    text = Page(markdown(full_report())).text
    # The comment stands under the PR's title, and a job's workflow is named in its own reply.
    assert {mark for mark in marks_of(full_report) if mark not in text} == {"the-title", "the-workflow"}


def test_a_row_names_the_test_quotes_the_line_and_links_to_it():
    page = Page(markdown(report([row(required=True)])))
    assert page.tables == [
        [
            ["Error", "Why", "Test and job"],
            ["🔴 ValueError: bad value 1", "Likely related: Reason 1. (proof)",
             "test_1.py test_case in job-1 · required"],
        ]
    ]  # fmt: skip
    assert {f"{SITE}/job/1#step:4:100", f"{SITE}/proof/1"} <= set(page.links)


@pytest.mark.parametrize(
    ("related", "class_", "error"),
    [
        ("possibly", "gpu_hang", "Cause 1\nValueError: bad value 1"),
        ("unlikely", "gpu_hang", "Cause 1"),
        ("unlikely", "test_failure", "ValueError: bad value 1"),
    ],
)
def test_the_error_cell_says_no_more_than_helps(related, class_, error):
    page = Page(markdown(report([row(1, related, **{"class": class_})])))
    assert page.tables[0][1][0][2:] == error


@pytest.mark.parametrize("related", ["likely", "possibly", "unknown", "unlikely"])
def test_only_a_row_that_needs_a_human_has_an_excerpt(related):
    page = Page(markdown(report([row(1, related)])))
    assert ("> 100  ValueError: bad value 1" in page.text) == (related != "unlikely")
    assert {f"{SITE}/job/1#step:4:100", f"{SITE}/proof/1"} <= set(page.links)


@pytest.mark.parametrize("related", ["likely", "unlikely"])
def test_every_failed_tests_name_is_there_whole(related):
    file, case = "test_intel_amx_attention_backend_b.py", "test_latency_of_the_fp8_model_with_a_long_name"
    tests = [f"test/srt/cpu/{file}::TestBackend::{case}[a|b-{n}]" for n in range(20)]
    page = Page(markdown(report([row(1, related, tests=tests)])))
    assert page.tables[0][1][2].startswith(f"{file} {case} and 19 more")
    assert "\n".join(tests) + "\n" in page.code


def test_a_cleared_row_says_that_it_may_hide_the_change():
    reasons = [Reason(kind="base_failure", text="Red on main"), Reason(kind="hides_change", text="It ran -x")]
    page = Page(markdown(report([row(n, "unlikely", reasons=reasons[:n]) for n in (2, 1, 2)])))
    assert [cells[1] for cells in page.tables[0][1:]] == [
        "Unlikely related: Red on main\xa0⚠️",
        "As above\xa0⚠️",
        "As above",
    ]
    assert page.text.count("⚠️ May hide the change: it ran -x.") == 1


def test_the_last_line_says_how_to_see_a_job_in_full():
    url = f"{SITE}/pull/7"
    by_hand, by_bot = (Page(markdown(report([row()], url=url, bot=bot))) for bot in (None, "@ci-bot"))
    assert by_hand.code[-2:] == ["abcdef0", f"amdbot triage {url} --job JOB"]
    assert by_bot.code[-2] == "@ci-bot explain JOB"


def test_a_file_with_no_test_is_not_counted_as_a_test_that_did_not_pass():
    lacking = [Coverage(path=path, status="none_found") for path in "ab"]
    found = Coverage(path="c", test="test_c.py", how="selects", via="sets `--fast`", status="passed")
    assert "changed files: none found for 2 files<" in markdown(report(coverage=lacking))
    nightly = Coverage(path="c", test="test_d.py", status="nightly_only")
    text = markdown(report(coverage=[*lacking, nightly, found, nightly]))
    assert "1 passed, 2 nightly only, none found for 2 files" in text
    assert "`test_c.py` sets `--fast`" in text


def test_a_long_table_of_tests_keeps_each_file_and_the_one_that_has_none():
    coverage = [
        Coverage(path=f"f{file}.py", test=f"test_{n}.py", status="failed" if n == 9 else "not_run")
        for file in range(8)
        for n in range(10)
    ]
    coverage.append(Coverage(path="bare.py", status="none_found"))
    *rows, last = Page(markdown(report(coverage=coverage))).tables[0][1:]
    assert (len(rows), rows[-1][0], last[0]) == (30, "bare.py", "and 51 more")
    assert [cells[0] for cells in rows if "failed" in cells[3]] == [f"f{file}.py" for file in range(8)]


def test_a_fold_says_that_its_rows_may_hide_the_change():
    reasons = [Reason(kind="base_failure", text="Red on main"), Reason(kind="hides_change", text="It ran -x")]
    rows = [row(n, "unlikely", reasons=reasons[: 1 + (n == 13)]) for n in range(14)]
    assert "More failures: 2 🟢 rows (⚠️ 1 may hide the change)" in markdown(report(rows))


def test_one_jobs_many_failures_do_not_bury_the_other_jobs():
    job = [JobLink(id=1, name="many")]
    rows = [Row(related="likely", jobs=job, failure=failure(n)) for n in range(10)] + [row(2, "possibly")]
    page = Page(markdown(report(rows)))
    assert [cells[2].split()[-1] for cells in page.tables[0][1:]] == ["many", "many", "many", "job-2"]
    assert "More failures: 7 🔴 rows" in page.text


def test_a_local_log_has_a_line_number_for_a_link():
    local = Row(related="unknown", jobs=[JobLink(id=1, name="a.log")], failure=failure(url=None, reasons=[]))
    assert Page(markdown(report([local]))).tables[0][1][2].endswith("a.log line\xa0100")


def test_the_excerpt_keeps_what_the_table_shortens():
    line = Line(
        line=5, text="/work/a/very/long/path/to/kernel.cuh:8:10: fatal error: " + "word " * 30 + "end"
    )
    page = Page(markdown(report([row(headline=line, excerpt=[Line(line=1, text="first"), line])])))
    assert "kernel.cuh:8:10: fatal error" in page.tables[0][1][0]
    assert "/work" not in page.tables[0][1][0]
    assert f"  1  first\n  ⋮\n> 5  {line.text}\n" in page.code


def test_claudes_doubt_is_its_opinion_beside_a_yellow_row():
    error, why, _ = Page(markdown(full_report())).tables[0][1]
    assert error.startswith("🟡") and why.startswith("Possibly related")
    assert why.endswith("Claude's opinion: probably not this PR")


def test_a_repeated_reason_is_said_once_and_each_row_keeps_its_proof():
    rows = [row(n, reasons=[Reason(kind="k", text=text, url=f"{SITE}/p{n}")]) for n, text in enumerate("ABA")]
    page = Page(markdown(report(rows)))
    assert [cells[1] for cells in page.tables[0][1:]] == [
        "Likely related: A (proof)",
        "As above (proof)",
        "B (proof)",
    ]
    assert f"{SITE}/p1" in page.links


def test_a_long_table_folds_only_its_green_tail():
    rows = [row(n, "possibly" if n < 14 else "unlikely") for n in range(20)]
    in_view, folded = Page(markdown(report(rows))).tables
    assert [cells[0][0] for cells in in_view[1:]] == ["🟡"] * 14
    assert [cells[0][0] for cells in folded[1:]] == ["🟢"] * 6


@pytest.mark.parametrize("others", [[], [Group(name="Others", title="Others", passed=1)]])
def test_a_group_with_no_failure_still_shows_its_pending_jobs(others):
    waiting = Group(name="AMD", title="AMD CI", pending=3, skipped=2, passed=1)
    text = Page(markdown(report(groups=[waiting, *others], verdict="incomplete"))).text
    assert "3 pending · 2 skipped · 1 passed" in text


@pytest.mark.parametrize(
    ("age", "said"),
    [
        (timedelta(seconds=-5), "under a minute"),
        (timedelta(minutes=1), "1 minute"),
        (timedelta(days=9), "9 days"),
    ],
)
def test_the_commits_age_says_when_it_was_taken(age, said):
    assert f"`abcdef0`, {said} old when checked at 2026-04-01 12:00 UTC" in markdown(
        report(committed_at=NOW - age)
    )


def test_one_job_is_shown_unfolded_with_all_its_failures():
    job = JobReport(
        name="build", related="likely", failures=[failure(1), failure(2, "unlikely")], workflow="CI"
    )
    page = Page(job_markdown(report(), job))
    assert "details" not in page.tags
    for text in ["Failed in CI", "bad value 1", "bad value 2", "Reason 2.", "unlikely related"]:
        assert text in page.text


def test_a_cascades_reply_names_its_root():
    cascade = JobReport(id=9, name="finish", folded_under=[1])
    assert "Red only because of job-1." in Page(job_markdown(report([row()]), cascade)).text


def test_json_uses_the_promised_names():
    data = json.loads(as_json(report([row()])))
    assert (data["schema"], data["verdict"]) == (1, "pr_caused")
    assert data["jobs"][0]["failures"][0]["class"] == "test_failure"


def test_json_needs_neither_jinja_nor_rich():
    check = "import sys, amdbot.render; sys.exit(bool({'jinja2', 'rich'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_known_failures_row_links_its_tracker_issue():
    scene = Scene().red(seen=[on_main()])
    scene.history["trackers"] = {"CI": "https://github.example/o/r/issues/3"}
    (row,) = (line for line in markdown(scene.report()).splitlines() if line.startswith("| 🟢"))
    assert "[tracker issue](https://github.example/o/r/issues/3)" in row


def test_a_cleared_row_quotes_its_line_where_one_word_would_say_too_little():
    scene = Scene(DOCS).red(scene_failure("crash", "worker died", summary="Crash"))
    assert Page(markdown(scene.report())).tables[0][1][0] == "🟢 Crash: worker died"


@pytest.mark.parametrize(("covers", "end"), [([], "."), (["pkg/cache.py"], " of code that it changes.")])
def test_a_green_pr_that_drops_a_test_is_no_plain_green(covers, end):
    scene = Scene().job("unit", "passed")
    assert markdown(scene.report()).startswith("### ✅ Nothing has failed.")
    scene.source["dropped_tests"] = [DroppedTest(path="tests/test_cache.py", how="deleted", covers=covers)]
    assert markdown(scene.report()).startswith(f"### ⚠️ Nothing has failed, but this PR drops a test{end}\n")


def test_a_row_of_several_jobs_warns_if_any_of_them_may_hide_the_change():
    reasons = [Reason(kind="base_failure", text="Red on main"), Reason(kind="hides_change", text="It ran -x")]
    jobs = [
        JobReport(id=n, name=f"job-{n}", group=OTHERS, failures=[failure(1, "unlikely", reasons=reasons[:n])])
        for n in (1, 2)
    ]
    page = Page(markdown(report(groups=group_jobs(jobs, Profile()))))
    assert [cells[1] for cells in page.tables[0][1:]] == ["Unlikely related: Red on main\xa0⚠️"]
