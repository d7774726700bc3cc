"""The options, printing and exit code shared by the commands that make a report."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from amdbot.errors import AmdbotError

if TYPE_CHECKING:
    from amdbot.model import Report


class Level(StrEnum):
    likely = "likely"
    possibly = "possibly"


AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
AsMarkdown = Annotated[bool, typer.Option("--markdown", help="Print the report as the PR comment.")]
Brief = Annotated[
    bool, typer.Option("--brief", help="Print the verdict, causes and next step as short JSON.")
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show all, not only a screenful.")]
OneJob = Annotated[
    str | None, typer.Option("--job", metavar="NAME", help="Show one job in full: its name, or a part of it.")
]
ProfileChoice = Annotated[
    str | None, typer.Option("--profile", metavar="NAME|FILE", help="A bundled profile, or a TOML file.")
]
Llm = Annotated[bool | None, typer.Option(help="Ask Claude about the failures that evidence leaves open.")]
ShowPrompt = Annotated[
    bool, typer.Option("--show-prompt", help="Print what --llm would send, and send nothing.")
]
FailOn = Annotated[
    Level | None, typer.Option(help="Exit 1 when a failure is at least this related, or is not known.")
]


@dataclass(frozen=True, kw_only=True)
class View:
    """How a report is printed. It changes nothing that is posted, saved or judged."""

    as_json: bool = False
    as_markdown: bool = False
    brief: bool = False
    verbose: bool = False
    job: str | None = None

    def __post_init__(self) -> None:
        if self.as_json and self.as_markdown:
            raise AmdbotError("Choose one of --json and --markdown")
        if self.brief and (self.as_markdown or self.verbose):
            raise AmdbotError("--brief is short JSON: leave out --markdown and --verbose")

    @property
    def is_terminal(self) -> bool:
        return not (self.as_json or self.as_markdown or self.brief)


def emit(report: "Report", view: View) -> None:
    """A --job that fits no one job prints nothing. `finish` says so, once the command's work is done."""
    from amdbot.render.one_job import jobs_named

    if view.job is None or len(jobs_named(view.job, report.jobs)) == 1:
        write(rendered(report, view), view)


def finish(report: "Report", view: View, level: Level | None, *, outdated: bool = False) -> None:
    """Ends a command with its exit code: 2 for a --job that fits no one job, 1 when --fail-on is met."""
    from amdbot.render.one_job import find_job

    if view.job is not None:
        find_job(view.job, report.jobs)
    exit_on(level, report, outdated=outdated)


def rendered(report: "Report", view: View) -> str:
    from amdbot import render
    from amdbot.render.brief import brief_json
    from amdbot.render.one_job import find_job, narrowed

    job = None if view.job is None else find_job(view.job, report.jobs)
    if view.brief:
        return brief_json(narrowed(report, job) if job else report) + "\n"
    if view.as_json:
        return render.as_json(narrowed(report, job) if job else report) + "\n"
    if view.as_markdown:
        return (render.job_markdown(report, job) if job else render.markdown(report)) + "\n"
    from rich.console import Console

    from amdbot.render.terminal import show

    console = Console()
    with console.capture() as captured:
        show(report, console, verbose=view.verbose, job=job)
    return captured.get()


def write(text: str, view: View) -> None:
    if not view.is_terminal and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # It is for GitHub, whatever this machine's locale.
    _print(text)


def _print(text: str) -> None:
    """A reader that leaves early, such as `head`, changes neither --post nor the exit code."""
    try:
        print(text, end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        if not isinstance(error, BrokenPipeError):
            raise AmdbotError(f"Cannot write the report: {error.strerror}") from None


def print_prompts(prompts: list[str]) -> None:
    if prompts:
        _print("\n\n".join(prompts) + "\n")
    else:
        print("No failure is left open, so nothing would be sent.", file=sys.stderr)


def exit_on(level: Level | None, report: "Report", *, outdated: bool = False) -> None:
    """What is not known fails too. `outdated` says that the PR's comment knows more than this report."""
    from amdbot.model import Kind
    from amdbot.prose import listing

    if level is None:
        return
    if any(job.related in ("likely", level.value) for job in report.jobs):
        raise typer.Exit(1)
    reasons = (reason for job in report.jobs for failure in job.failures for reason in failure.reasons)
    hides_change = level is Level.possibly and any(reason.kind == Kind.HIDES_CHANGE for reason in reasons)
    if report.failed_reads or outdated:
        _fail("part of CI could not be read")
    if report.unjudged:
        _fail(f"{listing(report.unjudged)} could not be judged")
    if hides_change:
        _fail("another failure kept the change from being tested")
    # A job must be able to pass while other checks are still to come. Branch protection waits for those.
    is_early = "GITHUB_RUN_ID" in os.environ or any(
        job.state == "pending" and job.name not in report.awaited for job in report.jobs
    )
    if level is Level.possibly and report.awaited and not is_early:
        _fail(f"required {listing(report.awaited)} has no result")


@contextmanager
def failing_closed(level: Level | None) -> Iterator[None]:
    """With --fail-on, an outage that leaves no report at all is exit 1 as well."""
    from amdbot.providers import Temporary

    try:
        yield
    except Temporary as error:
        if level is None:
            raise
        _fail(str(error))


def _fail(why: str) -> NoReturn:
    print(f"--fail-on is met: {why}", file=sys.stderr)
    raise typer.Exit(1)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on standard error, when that is a terminal."""
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Asking GitHub") as status:
        yield lambda text: status.update(Text(text))
