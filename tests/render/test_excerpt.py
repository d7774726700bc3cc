from amdbot.model import Frame, Line
from amdbot.render.excerpt import numbered, telling_lines
from tests.render.reports import failure


def with_lines(texts, headline, **fields):
    lines = [Line(line=number, text=text) for number, text in enumerate(texts, 1)]
    return failure(excerpt=lines, headline=lines[headline], **fields)


def test_a_short_excerpt_keeps_the_projects_frame_above_a_librarys():
    frames = [Frame(path="pkg/fetch.py", line=7)]
    frames += [Frame(path="/venv/site-packages/http.py", line=number) for number in range(100, 115)]
    texts = [
        text for f in frames for text in (f'  File "{f.path}", line {f.line}, in f', f"    at_{f.line}()")
    ]
    shown = telling_lines(with_lines([*texts, "TimeoutError: slow"], -1, frames=frames), 5)
    assert [line.text for line in shown] == [*texts[:2], *texts[-2:], "TimeoutError: slow"]


def test_it_keeps_a_distant_error_and_no_distant_chatter():
    texts = ["error: the disk is full", *(f"step {n} of the work" for n in range(30)), "make: gave up"]
    shown = [line.text for line in telling_lines(with_lines(texts, -1), 10)]
    assert shown == [texts[0], *texts[-9:]]


def test_a_reports_lines_have_no_numbers_and_are_cut_around_the_headline():
    lines = [Line(line=0, text=f"text {n}") for n in range(30)]
    shown = numbered(failure(excerpt=lines, headline=lines[20]), 3)
    assert shown == [(" ", "text 19", False), (" ", "text 20", True), (" ", "text 21", False)]
