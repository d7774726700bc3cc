"""Experiments in a terminal or a pipe."""

from rich.console import Console
from rich.text import Text

from amdbot.model import Experiment, Report
from amdbot.render import wording
from amdbot.render.screen import Screen


def show(experiments: list[Experiment], console: Console) -> None:
    screen = Screen(console)
    for each in experiments:
        screen.field(each.state.capitalize(), screen.prose(wording.experiment(each)))
        screen.address("", each.url)


def show_settling(report: Report, console: Console) -> None:
    """The verdict, the reason for each row that an experiment bears on, and the experiments."""
    screen, names = Screen(console), {each.job for each in report.experiments}
    screen.line(screen.prose(wording.heading(report), "bold"))
    for job in report.jobs:
        for failure in job.failures if job.name in names or job.related == "possibly" else []:
            said = wording.decided(job.name, failure)
            screen.hanging(Text(f"{wording.ICONS[failure.related]} "), screen.prose(said))
    console.print()
    show(report.experiments, console)
    if not report.experiments:
        is_open = any(job.related == "possibly" for job in report.jobs)
        screen.line(Text("No experiment can decide it." if is_open else "No row is open: nothing to settle."))
