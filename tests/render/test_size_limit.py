import re

import pytest

from amdbot.model import Group, JobReport, Line
from amdbot.render import MAX_CHARACTERS, job_markdown, markdown
from tests.render.page import Page
from tests.render.reports import SITE, failure, full_report, report, row


def fitted(rows, **fields):
    text = markdown(report(rows, **fields))
    assert len(text) <= MAX_CHARACTERS < 64_000
    assert text.count("<details>") == text.count("</details>")
    assert "Whose fault." in text
    assert "Fix the line." in text
    return text


def icons(text):
    return [cells[0][0] for table in Page(text).tables for cells in table[1:]]


def test_nothing_is_left_out_of_a_report_that_fits():
    assert "Left out" not in fitted([row(n) for n in range(10)])


def test_excerpts_go_first_and_a_red_rows_last():
    text = fitted([row(n, "possibly") for n in range(90)] + [row(99)])
    assert len(icons(text)) == 91
    assert "context 99 " in text
    lost = int(re.search(r"Left out to fit a comment: (\d+) excerpts\.", text)[1])
    assert lost + text.count("> 100  ValueError") == 91


def test_green_rows_go_before_any_other_whatever_their_group():
    first = Group(name="A", title="A", rows=[row(n, "unlikely") for n in range(1000)])
    last = Group(
        name="B", title="B", rows=[row(n, r) for n, r in enumerate(["unknown", "possibly", "likely"] * 20)]
    )
    text = fitted([], groups=[first, last], notes=["A note."])
    shown = icons(text)
    assert [shown.count(icon) for icon in "🔴🟡⚪"] == [20, 20, 20]
    assert f"{1000 - shown.count('🟢')} 🟢 rows, 60 excerpts" in text
    assert "A note." in text
    assert len(text) > MAX_CHARACTERS - 1000


def test_red_rows_go_last_and_a_required_one_last_of_all():
    rows = [row(0, "unlikely"), *(row(n) for n in range(1, 1000)), row(1000, name="blocker", required=True)]
    text = fitted(
        rows, coverage_warnings=["A test is deleted."], failed_reads=["No diff."], notes=["A note."]
    )
    assert all(said in text for said in ("⚠️ A test is deleted.", "⚠️ No diff.", "A note."))
    assert set(icons(text)) == {"🔴"}
    assert "blocker" in text
    assert f"{1000 - len(icons(text))} 🔴 rows, 1 🟢 row" in text


@pytest.mark.parametrize("filler", ["x", "`", "|", "<", "😀", "a\n", "\t"])
def test_it_fits_when_every_text_and_list_is_huge(filler):
    huge = full_report(lambda _: filler * 70_000, lambda _: f"{SITE}/{'x' * 450}")
    lists = ["groups", "jobs", "coverage", "coverage_warnings", "since_last", "portability", "smoke", "notes"]
    huge = huge.model_copy(update={name: getattr(huge, name) * 40 for name in lists})
    huge = huge.model_copy(update={"failed_reads": huge.coverage_warnings, "bot": huge.title})
    text = markdown(huge)
    assert len(text) <= MAX_CHARACTERS
    assert text.count("### 🟡 Said") == 1
    assert len(job_markdown(huge, huge.jobs[0])) <= MAX_CHARACTERS


def test_one_jobs_reply_says_how_many_failures_it_left_out():
    excerpt = [Line(line=n, text="x" * 300) for n in range(61, 101)]
    text = job_markdown(
        report(), JobReport(name="j", failures=[failure(n, excerpt=excerpt) for n in range(30)])
    )
    assert len(text) <= MAX_CHARACTERS
    assert f"{30 - text.count('```text')} more failures" in text
