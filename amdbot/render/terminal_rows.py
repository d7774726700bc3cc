"""A report's rows in the terminal: a line or two each, or a block with the evidence."""

from collections.abc import Sequence

from rich.text import Text

from amdbot.model import JudgedFailure, NextStep, Reason, Row
from amdbot.prose import count, listing
from amdbot.render import shorten, wording
from amdbot.render.excerpt import numbered
from amdbot.render.screen import Screen, linked, plain
from amdbot.render.terminal_suspects import show_suspects
from amdbot.render.terminal_why import show_why

COLOURS = {"likely": "red", "possibly": "yellow", "unknown": "default", "unlikely": "green"}
_INDENT = 3
_SHORT_EXCERPT = 7
_SHORT_LIST = 2


def lines(screen: Screen, rows: list[Row]) -> None:
    """The reason that these rows share. Then a line for a cleared row, and two for one that is not."""
    first, warning = rows[0], wording.warning(rows[0])
    proof = first.failure.reasons[0].url if first.failure and first.failure.reasons else None
    reason = Text.assemble(
        (f"{wording.relatedness(first.related).capitalize()}: ", COLOURS[first.related]),
        linked(screen.prose(wording.why(first)), proof),
        screen.prose(f". {wording.HIDING}: {warning}" if warning else "", "yellow"),
    )
    screen.hanging(Text(f"{wording.ICONS[first.related]} "), reason)
    for row in rows:
        if wording.needs_a_human(row):
            screen.cropped(screen.prose(": ".join(wording.cause_and_line(row))), _INDENT)
            place = Text(" · ").join([_job(row, row.jobs[0].name[:300]), *_test(row)])
            screen.console.print(Text.assemble(" " * _INDENT, "  in ", place), soft_wrap=True)
        else:
            screen.cropped(_in_short(screen, row, wording.gist(row) if row.failure else ""), _INDENT)


def terse_line(screen: Screen, row: Row) -> None:
    """One line, with the verdict's icon and without its reason."""
    screen.cropped(Text(f"{wording.ICONS[row.related]} ") + _in_short(screen, row, wording.gist(row)))


def _in_short(screen: Screen, row: Row, cause: str) -> Text:
    parts = [_job(row, shorten.jobs([row.jobs[0].name])[0]), screen.prose(cause), *_test(row)]
    return Text(" · ").join(filter(None, parts))


def _test(row: Row) -> list[Text]:
    """The first test's file, if there is one."""
    tests = row.failure.tests if row.failure else []
    return [plain(name + wording.and_more(tests, 1)) for test in tests[:1] for name in shorten.test(test)[:1]]


def _job(row: Row, name: str) -> Text:
    marks = [count(len(row.cascades), "cascade")] * bool(row.cascades) + ["required"] * row.required
    rest = wording.and_more(row.jobs, 1) + (f" ({', '.join(marks)})" if marks else "")
    url = (row.failure and row.failure.url) or row.jobs[0].url
    return Text.assemble(linked(plain(name, "bold"), url), (rest, "dim"))


def block(screen: Screen, row: Row, step: NextStep, *, in_full: bool) -> None:
    """Unless it is in full, it has a few lines of the excerpt, and only the reason that decided."""
    title = screen.prose(wording.cause(row), "bold")
    title.append(
        f"  {wording.relatedness(row.related)}{', required' * row.required}",
        f"not bold {COLOURS[row.related]}",
    )
    screen.hanging(Text(f"{wording.ICONS[row.related]} "), title)
    most = None if in_full else _SHORT_LIST
    _names(screen, "Job", [job.name for job in row.jobs], most)
    for label, jobs in (("Cascades", row.cascades), ("Roll-ups", row.rollups if in_full else [])):
        if jobs:
            names = f"{len(jobs)}: {listing([job.name for job in jobs], most or len(jobs))}"
            screen.field(label, screen.prose(names, limit=len(names)), _INDENT)
    if row.failure is None:
        screen.address("Log", next((job.url for job in row.jobs), None), _INDENT)
        return
    _names(screen, "Test", row.failure.tests, most)
    _failure(screen, row.failure, in_full)
    if not in_full and (warning := wording.warning(row)):
        screen.field("", screen.prose(f"{wording.HIDING}: {warning}", "yellow"), _INDENT)
    if row.failure.reproduce and row.failure.reproduce != step.command:
        screen.verbatim("Reproduce", row.failure.reproduce, _INDENT, "cyan")
    screen.address("Log", row.failure.url, _INDENT)
    if row.problem:
        screen.field("Note", screen.prose(row.problem), _INDENT)


def _failure(screen: Screen, failure: JudgedFailure, in_full: bool) -> None:
    if in_full and failure.step:
        screen.field("Step", plain(failure.step), _INDENT)
    _excerpt(screen, failure, in_full)
    for index, reason in enumerate(failure.reasons if in_full else wording.deciding(failure)):
        _reason(screen, "" if index else "Why", reason)
    show_why(screen, failure, _INDENT)
    show_suspects(screen, failure.suspects, _INDENT)
    if opinion := failure.opinion:
        screen.field("Claude", plain(f"{wording.stance(opinion)} ({opinion.model})", "italic"), _INDENT)
        said = [("Cause", opinion.cause), ("Fix", opinion.fix)]
        for label, text in said + [(f"From the {q.source}", q.text) for q in opinion.quotations]:
            screen.field("", plain(f"{label}: {text}", "italic"), _INDENT)


def _names(screen: Screen, label: str, names: Sequence[str], most: int | None) -> None:
    """A name is never wrapped, so that it can be copied."""
    shown = names[:most]
    for index, name in enumerate(shown, 1):
        rest = wording.and_more(names, index) if index == len(shown) else ""
        screen.verbatim(label if index == 1 else "", name + rest, _INDENT)


def _reason(screen: Screen, label: str, reason: Reason) -> None:
    text = screen.prose(reason.text)
    if reason.at:
        text.append(f" ({wording.day(reason.at)})", "dim")
    screen.field(label, linked(text, reason.url), _INDENT)
    # On a terminal the sentence is a link, so only the deciding reason's address is spelt out.
    if label or not screen.console.is_terminal:
        screen.address("", reason.url, _INDENT)


def _excerpt(screen: Screen, failure: JudgedFailure, in_full: bool) -> None:
    for number, text, is_headline in numbered(failure) if in_full else numbered(failure, _SHORT_EXCERPT):
        margin = Text(
            f"{' ' * _INDENT}{'>' if is_headline else ' '} {number} │ ", "red" if is_headline else "dim"
        )
        if in_full or is_headline:
            screen.hanging(margin, plain(text[:400].rstrip(), "bold" if is_headline else ""))
        else:
            screen.cropped(Text.assemble(margin, plain(shorten.paths(text[:400]).rstrip())))
