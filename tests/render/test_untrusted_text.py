"""Whatever a log, a name or a model says stays text."""

import json
import random
import re

import pytest

from amdbot.render import as_json, escape, job_markdown, markdown
from tests.render.page import Page
from tests.render.reports import SITE, full_report, shown

# Each piece that holds text holds the mark Ж, which nothing of ours does.
PIECES = [
    "Ж", "`", "``", "```", "\n````\n", "~~~", "|", "\\|", "\\\\|", "\\", "\n", "\n\n", "\r", "\r\n",
    " ", "    ", "\t", "a@evil.example", "\u2028", "\n1. Ж",
    "@Жuser", "@user", "#123", "o/r#4", "GH-5", "https://evil.example/Ж", "www.evil.example",
    "[Ж](https://evil.example)", "![Ж](https://evil.example/i.png)", "](", "[", "]", "(", ")", "!", "<", ">",
    "<img src=Ж>", "<script>Ж</script>", "</code>", "</details>", "</summary>", "<!--Ж", "-->", "&#64;Ж", "&",
    "**Ж**", "__Ж__", "~~Ж~~", "$Ж$", "\n# Ж", "\n- Ж", "\n> Ж", "\n---\n", "::", "/", " / ", ", ", " (",
    "\x1b[31m", "\x1b]8;;https://evil.example\x07", "\x9b2J", "\x00", "\x08", "\x7f", "\x0b", "\x85",
    "\u202e", "[red]Ж[/red]", "[/]", "[link=https://evil.example]", ":smile:", "{{ 7 * 7 }}", "Ж" * 40,
]  # fmt: skip
OUR_TAGS = {
    "a", "blockquote", "br", "code", "details", "em", "h2", "h3", "h4", "li", "p", "pre", "strong", "sub",
    "summary", "table", "tbody", "td", "th", "thead", "tr", "ul",
}  # fmt: skip
CONTROLS = re.compile("[\\x00-\\x09\\x0b-\\x1f\\x7f-\\x9f\u2028\u202e]")


def noise(rng):
    return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 2, 3, 5, 9, 40])))


def hostile_reports(how_many):
    rng = random.Random(2026)
    schemes = [f"{SITE}/", f"{SITE}/", "javascript:", "//evil.example/", ""]
    for _ in range(how_many):
        yield full_report(lambda _: noise(rng), lambda _: rng.choice(schemes) + " " + noise(rng))


def assert_inert(page):
    assert not re.search(r"Ж|@|#\d|GH-\d|evil|`", page.outside)
    assert set(page.tags) <= OUR_TAGS
    assert all(link.startswith(SITE) for link in page.links)


def test_in_the_comment_it_appears_only_inside_code():
    harmless = Page(markdown(full_report()))
    for report in hostile_reports(300):
        text = markdown(report)
        page = Page(text)
        assert_inert(page)
        assert not CONTROLS.search(text)
        for tag in ["details", "summary", "tr", "h2", "h3", "h4"]:
            assert page.tags.count(tag) == harmless.tags.count(tag)
        assert [(cells[0][0], cells[1][:10], len(cells)) for cells in page.tables[0][1:]] == [
            ("🟡", "Possibly r", 3),
            ("⚪", "Not judged", 3),
        ]
        assert "nightly only" in page.tables[1][1][3]


def test_in_a_cleared_rows_line_too():
    for report in hostile_reports(40):
        [group] = report.groups
        failure = group.rows[0].failure.model_copy(update={"opinion": None})
        rows = [group.rows[0].model_copy(update={"related": "unlikely", "failure": failure})]
        cleared = report.model_copy(update={"groups": [group.model_copy(update={"rows": rows})]})
        assert_inert(Page(markdown(cleared)))
        assert not CONTROLS.search(shown(cleared, None))


def test_in_one_jobs_reply_too():
    for report in hostile_reports(100):
        assert_inert(Page(job_markdown(report, report.jobs[0])))


@pytest.mark.parametrize("columns", [None, 80, 200])
def test_no_escape_sequence_reaches_the_terminal(columns):
    ours = re.compile(rf"\x1b\[[\d;]*m|\x1b\]8;(?:id=[\w-]+;{SITE}[!-~]*?|;)\x1b\\")
    for number, report in enumerate(hostile_reports(24)):
        views = [{}, {"verbose": True}, {"job": report.jobs[0]}]
        text = shown(report, columns, colour=True, **views[number % 3])
        assert not CONTROLS.search(ours.sub("", text) if columns else text)


@pytest.mark.parametrize("columns", [None, 200])
def test_the_terminal_shows_markup_and_escapes_as_text(columns):
    report = full_report(lambda name: f"[red]{name}[/] :smile: \x1b[5m")
    text = shown(report, columns, colour=True)
    assert "[red]the-headline[/] :smile:  [5m" in text
    assert "\x1b[5m" not in text


def test_json_keeps_the_text_and_prints_no_control():
    for report in hostile_reports(20):
        text = as_json(report)
        assert not CONTROLS.search(text)
        assert json.loads(text)["jobs"][0]["name"] == report.jobs[0].name


def test_prose_that_nobody_marked_is_harmless_too():
    rng = random.Random(7)
    for _ in range(2000):
        sentence = noise(rng)
        page = Page(f"{escape.prose(sentence, rng.choice([5, 30, 1000]))}")
        assert set(page.tags) <= {"p", "code"}, sentence
        assert not re.search(r"@\w|#\d|\bGH-\d|://|\bwww\.", page.outside), sentence


@pytest.mark.parametrize("text", ["a|b", "a\\|b", "`", "a``b`", "__init__", "<module>", "@user #1", "a\\"])
def test_code_shows_the_text_unchanged(text):
    assert Page(escape.code(text)).code == [text]
    assert Page(escape.fence(text)).code == [text + "\n"]
    assert Page(f"| a | b |\n|-|-|\n| {escape.cell(escape.code(text))} | end |").tables[0][1] == [text, "end"]


def test_a_link_keeps_its_line_anchor():
    assert Page(escape.link("log", f"{SITE}/job/1#step:4:100")).links == [f"{SITE}/job/1#step:4:100"]
