"""The report in a terminal or a pipe: a screenful of it, all of it, or one job."""

from rich.console import Console
from rich.text import Text

from amdbot.model import JobReport, Report
from amdbot.prose import code, count, listing
from amdbot.render import terminal_experiments, wording
from amdbot.render.screen import Screen, linked, plain
from amdbot.render.screenful import Screenful, screenful
from amdbot.render.terminal_rows import block, lines, terse_line

_SHORT_LIST = 3


def show(report: Report, console: Console, *, verbose: bool = False, job: JobReport | None = None) -> None:
    screen = Screen(console)
    if report.example:
        screen.field("Example", screen.prose(report.example, "magenta"))
        screen.console.print()
    if report.repo is None and len(report.jobs) == 1:
        job, verbose = report.jobs[0], True  # Whoever hands over one log wants all that is in it.
    left_out = []
    if job:
        _one_job(screen, report, job)
    else:
        _verdict(screen, report)
        left_out += _groups(screen, report, verbose)
        left_out += _other_jobs(screen, report, verbose)
    left_out += _findings(screen, report, None if verbose else _SHORT_LIST)
    _next_step(screen, report)
    if left_out:
        one = "" if job or not report.jobs else "`--job NAME` shows one job in full, and "
        screen.field("Left out", screen.prose(f"{', '.join(left_out)}. {one}`--verbose` shows all.", "dim"))


def _one_job(screen: Screen, report: Report, job: JobReport) -> None:
    """First what went wrong in it, and then how all of CI stands."""
    if job.state == "passed" and not job.failures:
        screen.line(screen.prose(f"✅ No failure in the log {code(job.name)}", "bold"))
    elif job.state == "unknown":
        screen.line(screen.prose(f"⚪ {code(job.name)}: {job.problem}", "bold"))
    else:
        for index, row in enumerate(wording.rows_of(job, report)):
            if index:
                screen.console.print()
            block(screen, row, report.next_step, in_full=True)
    roots = [other.name for other in report.jobs if other.id in job.folded_under]
    if roots and not job.failures:
        screen.field("Why", screen.prose(f"It is red only because of {listing(roots, 10)}"), indent=3)
    screen.console.print()
    screen.field("Verdict", screen.prose(report.summary.fault))
    if report.repo or len(report.jobs) > 1:
        for sentence in filter(None, [report.summary.completeness, report.summary.merge]):
            screen.field("", screen.prose(sentence))
    _tested(screen, report)


def _verdict(screen: Screen, report: Report) -> None:
    if report.repo:
        subject = plain(f"{report.repo}#{report.pr}" if report.pr else report.repo, "bold")
        screen.line(Text.assemble(linked(subject, report.url), " ", plain(report.title or "")))
    screen.line(screen.prose(wording.heading(report), "bold"))
    for sentence in filter(None, [report.summary.completeness, report.summary.merge]):
        screen.hanging(Text("   "), screen.prose(sentence))
    if report.sha:
        screen.hanging(Text("   "), screen.prose(wording.freshness(report), "dim"))
    if report.tested or report.coverage_warnings or report.failed_reads or report.since_last:
        screen.console.print()
    _tested(screen, report)
    for index, sentence in enumerate(report.since_last):
        screen.field("" if index else "New", screen.prose(sentence))


def _tested(screen: Screen, report: Report) -> None:
    if report.tested:
        screen.field("Tested?", screen.prose(report.tested))
    for warning in report.coverage_warnings + report.failed_reads:
        screen.field("Warning", screen.prose(warning, "yellow"))


def _groups(screen: Screen, report: Report, verbose: bool) -> list[str]:
    """Returns what it left out, as do the other parts."""
    rows = [row for group in report.groups for row in group.rows]
    chosen = Screenful(rows, [], [], []) if verbose else screenful(report)
    if len(report.groups) > 1:
        screen.heading(screen.prose(wording.scoreboard(report.groups), "bold"))
    for group in report.groups:
        screen.heading(
            Text.assemble(plain(group.title, "bold underline"), (f"  {wording.tally(group)}", "dim"))
        )
        own = set(map(id, group.rows))
        blocks, short, terse = (
            [row for row in part if id(row) in own] for part in (chosen.blocks, chosen.lines, chosen.terse)
        )
        for row in blocks:
            block(screen, row, report.next_step, in_full=verbose)
            if short or terse or row is not blocks[-1]:
                screen.console.print()
        for alike in wording.by_reason(short):
            lines(screen, alike)
        for row in terse:
            terse_line(screen, row)
    left_out = [wording.colours(chosen.left_out)] * bool(chosen.left_out)
    more = "further evidence" if chosen.blocks else "excerpts and evidence"
    return left_out + [more] * any(row.failure for row in rows if not verbose)


def _other_jobs(screen: Screen, report: Report, verbose: bool) -> list[str]:
    rest = wording.jobs_without_row(report)
    # The verdict counts the logs that show neither a failure nor a pass.
    quiet = rest.pop("unknown") if len(rest.get("unknown", [])) > _SHORT_LIST and not verbose else []
    if rest:
        screen.console.print()
    for state, jobs in rest.items():
        names = listing([job.name for job in jobs], len(jobs) if verbose else _SHORT_LIST)
        screen.field(state.capitalize(), screen.prose(names, limit=len(names)))
    return [f"the names of {count(len(quiet), 'quiet log')}"] * bool(quiet)


def _findings(screen: Screen, report: Report, most: int | None) -> list[str]:
    """With `most`, only so many of each kind, and none that was merely planned or looked up."""
    portability = sorted(report.portability, key=lambda finding: finding.level)[:most]
    experiments = [each for each in report.experiments if most is None or each.state in ("running", "done")]
    if report.fixed:
        screen.heading(Text("Fixed since the base logs", "bold underline"))
    for cause in report.fixed[:most]:
        screen.hanging(Text("✅ "), screen.prose(wording.fixed(cause)))
    if most is None:
        _coverage(screen, report)
    if portability:
        screen.heading(Text("ROCm portability", "bold underline"))
    for finding in portability:
        place = code(f"{finding.path}:{finding.line}")
        screen.field(finding.level.capitalize(), screen.prose(f"{place}: {finding.text} {finding.fix}"))
    if experiments:
        screen.heading(Text("Experiments", "bold underline"))
        terminal_experiments.show(experiments, screen.console)
    _smoke_and_notes(screen, report)
    hidden = {
        "fixed cause": len(report.fixed) - len(report.fixed[:most]),
        "portability finding": len(report.portability) - len(portability),
        "planned experiment": len(report.experiments) - len(experiments),
    }
    left_out = [count(number, what) for what, number in hidden.items() if number]
    return left_out + ["the tests of the changed files"] * bool(most and report.coverage)


def _coverage(screen: Screen, report: Report) -> None:
    if report.coverage:
        screen.heading(Text("Tests of the changed files", "bold underline"))
    for entry in report.coverage:
        subject = code(entry.test or entry.path)
        if entry.test and entry.test != entry.path:
            subject += f" for {code(entry.path.rpartition('/')[2])}"
        subject += f" ({entry.via})" if entry.via else ""
        where = f" on {entry.hardware}" if entry.hardware else ""
        text = screen.prose(f"{subject}{where}, {entry.detail}".rstrip(", "))
        status = Text(wording.COVERAGE[entry.status])
        status.align("left", 18)
        screen.hanging(linked(status, entry.url), text)


def _smoke_and_notes(screen: Screen, report: Report) -> None:
    if report.smoke:
        screen.heading(Text("Smoke jobs", "bold underline"))
    for result in report.smoke:
        said = screen.prose(f"{code(result.name)} at {code(result.sha[:7])}. {result.text}")
        screen.hanging(linked(Text(f"{wording.SMOKE[result.status]}  "), result.url), said)
    notes = [*wording.other_notes(report), *filter(None, [wording.tokens(report.usage)])]
    if notes:
        screen.console.print()
    for note in notes:
        screen.field("Note", screen.prose(note))


def _next_step(screen: Screen, report: Report) -> None:
    step = report.next_step
    screen.console.print()
    screen.field("Next", screen.prose(step.text, "bold"))
    screen.address("", step.url)
    for line in (step.command or "").splitlines():
        screen.verbatim(wording.command_label(step), line, style="cyan")
    for suggestion in report.suggestions:
        screen.field("Also", screen.prose(suggestion))
