"""The report in a terminal or a pipe."""

from rich.console import Console
from rich.text import Text

from amdbot.model import Report, Row
from amdbot.prose import code, listing
from amdbot.render import terminal_experiments, wording
from amdbot.render.screen import Screen, linked, plain
from amdbot.render.terminal_rows import block, table

_TABLE_FROM_COLUMNS = 150
_MOST_EXCERPTS = 8
_MOST_COVERAGE = 20


def show(report: Report, console: Console) -> None:
    screen = Screen(console)
    if report.example:
        screen.field("Example", screen.prose(report.example, "magenta"))
        screen.console.print()
    if _is_one_log(report):
        _one_log(screen, report)
    else:
        _verdict(screen, report)
        _groups(screen, report)
    _fixed(screen, report)
    _coverage(screen, report)
    _findings(screen, report)
    _next_step(screen, report)


def _is_one_log(report: Report) -> bool:
    return report.repo is None and len(report.jobs) == 1


def _one_log(screen: Screen, report: Report) -> None:
    """Whoever hands over one log asks first what went wrong in it."""
    job = report.jobs[0]
    if job.state == "passed" and not job.failures:
        screen.line(screen.prose(f"✅ No failure in the log {code(job.name)}", "bold"))
        screen.console.print()
    elif job.state == "unknown":
        screen.line(screen.prose(f"⚪ {code(job.name)}: {job.problem}", "bold"))
        screen.console.print()
    else:
        for index, row in enumerate(wording.rows_of(job)):
            block(screen, row, excerpt_lines=12 if index else 40)
            screen.console.print()
    screen.field("Verdict", screen.prose(report.summary.fault))
    _tested(screen, report)


def _verdict(screen: Screen, report: Report) -> None:
    if report.repo:
        subject = plain(f"{report.repo}#{report.pr}" if report.pr else report.repo, "bold")
        screen.line(Text.assemble(linked(subject, report.url), " ", plain(report.title or "")))
    screen.heading(screen.prose(wording.heading(report), "bold"))
    for sentence in filter(None, [report.summary.completeness, report.summary.merge]):
        screen.hanging(Text("   "), screen.prose(sentence))
    if report.sha:
        screen.hanging(Text("   "), screen.prose(wording.freshness(report), "dim"))
    if report.tested or report.coverage_warnings or report.since_last:
        screen.console.print()
    _tested(screen, report)
    for index, sentence in enumerate(report.since_last):
        screen.field("" if index else "New", screen.prose(sentence))


def _tested(screen: Screen, report: Report) -> None:
    if report.tested:
        screen.field("Tested?", screen.prose(report.tested))
    for warning in report.coverage_warnings:
        screen.field("Warning", screen.prose(warning, "yellow"))


def _groups(screen: Screen, report: Report) -> None:
    if len(report.groups) > 1:
        screen.heading(screen.prose(wording.scoreboard(report.groups), "bold"))
    rows = [row for group in report.groups for row in group.rows]
    in_full = _worth_an_excerpt(rows, local=report.repo is None)
    wide = screen.console.is_terminal and screen.console.width >= _TABLE_FROM_COLUMNS
    for group in report.groups:
        screen.heading(
            Text.assemble(plain(group.title, "bold underline"), (f"  {wording.tally(group)}", "dim"))
        )
        if wide and group.rows:
            table(screen, group.rows)
        for row, repeated in wording.with_repeats(group.rows):
            if id(row) in in_full or not wide or (row.failure and row.failure.why):
                screen.console.print()
                block(screen, row, excerpt_lines=12 if id(row) in in_full else 0, repeated=repeated)
    rest = wording.jobs_without_row(report)
    if rest:
        screen.console.print()
    for state, jobs in rest.items():
        screen.field(state.capitalize(), screen.prose(listing([job.name for job in jobs])))


def _worth_an_excerpt(rows: list[Row], *, local: bool) -> set[int]:
    """Red rows, then open ones. Local logs have no page to link to, so there the cleared ones count too."""
    kinds = list(wording.ICONS) if local else ["likely", "possibly", "unknown"]
    ranked = [row for related in kinds for row in rows if row.related == related and row.failure]
    return set(map(id, ranked[:_MOST_EXCERPTS]))


def _fixed(screen: Screen, report: Report) -> None:
    if report.fixed:
        screen.heading(Text("Fixed since the base logs", "bold underline"))
    for cause in report.fixed:
        screen.hanging(Text("✅ "), screen.prose(wording.fixed(cause)))


def _coverage(screen: Screen, report: Report) -> None:
    if report.coverage:
        screen.heading(Text("Tests of the changed files", "bold underline"))
    for entry in report.coverage[:_MOST_COVERAGE]:
        subject = code(entry.test or entry.path)
        if entry.test and entry.test != entry.path:
            subject += f" for {code(entry.path.rpartition('/')[2])}"
        where = f" on {entry.hardware}" if entry.hardware else ""
        text = screen.prose(f"{subject}{where}, {entry.detail}".rstrip(", "))
        status = Text(wording.COVERAGE[entry.status])
        status.align("left", 18)
        screen.hanging(linked(status, entry.url), text)
    if len(report.coverage) > _MOST_COVERAGE:
        screen.line(Text(f"and {len(report.coverage) - _MOST_COVERAGE} more, which --json lists", "dim"))


def _findings(screen: Screen, report: Report) -> None:
    if report.portability:
        screen.heading(Text("ROCm portability", "bold underline"))
    for finding in report.portability:
        place = code(f"{finding.path}:{finding.line}")
        screen.field(finding.level.capitalize(), screen.prose(f"{place}: {finding.text} {finding.fix}"))
    if report.experiments:
        screen.heading(Text("Experiments", "bold underline"))
        terminal_experiments.show(report.experiments, screen.console)
    if report.smoke:
        screen.heading(Text("Smoke jobs", "bold underline"))
    for result in report.smoke:
        said = screen.prose(f"{code(result.name)} at {code(result.sha[:7])}. {result.text}")
        screen.hanging(linked(Text(f"{wording.SMOKE[result.status]}  "), result.url), said)
    notes = [*report.notes, *filter(None, [wording.tokens(report.usage)])]
    if notes:
        screen.console.print()
    for note in notes:
        screen.field("Note", screen.prose(note))


def _next_step(screen: Screen, report: Report) -> None:
    step = report.next_step
    screen.console.print()
    screen.field("Next", screen.prose(step.text, "bold"))
    screen.address("", step.url)
    # With one log, its row stands just above, and has the command that reproduces it.
    for line in [] if step.kind == "fix" and _is_one_log(report) else (step.command or "").splitlines():
        screen.verbatim(wording.command_label(step), line, style="cyan")
    for suggestion in report.suggestions:
        screen.field("Also", screen.prose(suggestion))
