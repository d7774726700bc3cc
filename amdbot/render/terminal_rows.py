"""A report's rows in the terminal: a table where there is room for one, else a block for each."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from amdbot.model import JudgedFailure, Reason, Row
from amdbot.prose import count, listing
from amdbot.render import shorten, wording
from amdbot.render.screen import Screen, linked, plain
from amdbot.render.terminal_suspects import show_suspects
from amdbot.render.terminal_why import show_why

COLOURS = {"likely": "red", "possibly": "yellow", "unknown": "default", "unlikely": "green"}
_INDENT = 3
_WORD = 40


def table(screen: Screen, rows: list[Row]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, expand=True, pad_edge=False, show_edge=False, leading=1)
    for title, ratio in [("Job", 6), ("Test", 6), ("Error", 8), ("Related?", 0), ("Why", 6), ("Log", 0)]:
        grid.add_column(title, ratio=ratio or None, overflow="fold", no_wrap=not ratio)
    for row, repeated in wording.with_repeats(rows):
        grid.add_row(*(Text("\n").join(lines) for lines in _cells(screen, row, repeated)))
    screen.console.print(grid)


def _cells(screen: Screen, row: Row, repeated: bool) -> list[list[Text]]:
    jobs = [linked(plain(shorten.jobs([job.name])[0]), job.url) for job in row.jobs[:4]]
    jobs += [Text(f"and {len(row.jobs) - 4} more", "dim")] * (len(row.jobs) > 4)
    jobs += [Text(f"↳ {count(len(row.cascades), 'cascade')}", "dim")] * bool(row.cascades)
    jobs += [Text("required", "bold")] * row.required
    related = [Text(f"{wording.ICONS[row.related]} {row.related}", COLOURS[row.related])]
    failure = row.failure
    if failure is None:
        return [jobs, [], [], related, [screen.prose(wording.cause(row))], []]
    tests = [plain(part) for test in failure.tests[:1] for part in shorten.test(test, _WORD)]
    tests += [Text(f"and {len(failure.tests) - 1} more", "dim")] * (len(failure.tests) > 1)
    error = [
        screen.prose(wording.cause(row), "bold"),
        plain(shorten.error(failure.headline.text, 140, _WORD)),
    ]
    why = [
        linked(screen.prose(wording.AS_ABOVE if repeated else shorten.prose(reason.text, _WORD)), reason.url)
        for reason in wording.deciding(failure)
    ]
    why += [Text(wording.stance(failure.opinion), "italic")] if failure.opinion else []
    line = Text(f"line {failure.headline.line}" if failure.headline.line else "job", "dim")
    return [jobs, tests, error, related, why, [linked(line, failure.url)]]


def block(screen: Screen, row: Row, excerpt_lines: int, *, repeated: bool = False) -> None:
    """With no excerpt it is short: the error's line and the reason that decided."""
    title = screen.prose(wording.cause(row), "bold")
    title.append(f"  {_relatedness(row)}", f"not bold {COLOURS[row.related]}")
    screen.hanging(Text(f"{wording.ICONS[row.related]} "), title)
    _names(screen, "Job", [job.name for job in row.jobs])
    for label, jobs in (("Cascades", row.cascades), ("Roll-ups", row.rollups)):
        if jobs:
            names = listing([job.name for job in jobs], 2)
            screen.field(label, screen.prose(f"{len(jobs)}: {names}"), _INDENT)
    if row.failure is None:
        screen.address("Log", next((job.url for job in row.jobs), None), _INDENT)
        return
    _failure(screen, row.failure, excerpt_lines, repeated)
    if row.problem:
        screen.field("Note", screen.prose(row.problem), _INDENT)


def _relatedness(row: Row) -> str:
    related = "not judged" if row.related == "unknown" else f"{row.related} related"
    return f"{related}, required" if row.required else related


def _failure(screen: Screen, failure: JudgedFailure, excerpt_lines: int, repeated: bool) -> None:
    _names(screen, "Test", failure.tests)
    if excerpt_lines:
        _names(screen, "Step", [failure.step] if failure.step else [])
        _excerpt(screen, failure, excerpt_lines)
    else:
        screen.field("Error", plain(failure.headline.text[:300].strip()), _INDENT)
    for index, reason in enumerate(failure.reasons if excerpt_lines else wording.deciding(failure)):
        if repeated and not excerpt_lines:
            screen.field("Why", linked(Text(wording.AS_ABOVE), reason.url), _INDENT)
        else:
            _reason(screen, "" if index else "Why", reason)
    show_why(screen, failure, _INDENT)
    show_suspects(screen, failure.suspects, _INDENT)
    if opinion := failure.opinion:
        screen.field("Claude", plain(f"{wording.stance(opinion)} ({opinion.model})", "italic"), _INDENT)
        said = [("Cause", opinion.cause), ("Fix", opinion.fix)]
        for label, text in said + [(f"From the {q.source}", q.text) for q in opinion.quotations]:
            screen.field("", plain(f"{label}: {text}", "italic"), _INDENT)
    if failure.reproduce:
        screen.verbatim("Reproduce", failure.reproduce, _INDENT, "cyan")
    screen.address("Log", failure.url, _INDENT)


def _names(screen: Screen, label: str, names: Sequence[str], most: int = 4) -> None:
    for index, name in enumerate(names[:most]):
        screen.field("" if index else label, plain(name), _INDENT)
    if len(names) > most:
        screen.field("", Text(f"and {len(names) - most} more", "dim"), _INDENT)


def _reason(screen: Screen, label: str, reason: Reason) -> None:
    text = screen.prose(reason.text)
    if reason.at:
        text.append(f" ({wording.day(reason.at)})", "dim")
    screen.field(label, linked(text, reason.url), _INDENT)
    # On a terminal the sentence is a link, so only the deciding reason's address is spelt out.
    if label or not screen.console.is_terminal:
        screen.address("", reason.url, _INDENT)


def _excerpt(screen: Screen, failure: JudgedFailure, most: int) -> None:
    screen.console.print()
    for number, text, is_headline in wording.excerpt(failure, most):
        margin = Text(
            f"{' ' * _INDENT}{'>' if is_headline else ' '} {number} │ ", "red" if is_headline else "dim"
        )
        screen.hanging(margin, plain(text[:400].rstrip(), "bold" if is_headline else ""))
    screen.console.print()
