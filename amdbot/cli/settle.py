"""`amdbot settle`."""

import sys
from datetime import UTC, datetime

import typer

from amdbot.cli import acting, output

app = typer.Typer()


@app.command("settle")
def settle(
    target: acting.Target = None,
    repo: acting.Repo = None,
    pr: acting.Pull = None,
    dry_run: acting.DryRun = False,
    watch: acting.Watch = False,
    profile: output.ProfileChoice = None,
    as_json: output.AsJson = False,
) -> None:
    """Run the repeats and controls that decide a PR's open rows."""
    from rich.console import Console

    from amdbot.errors import AmdbotError
    from amdbot.prose import capital
    from amdbot.render import terminal_experiments
    from amdbot.service.bot.verbs.settle import Progress, carry_out
    from amdbot.service.shell import ShellFlow, session_for

    if dry_run and watch:
        raise AmdbotError("--dry-run starts nothing to watch: leave out one of the two")
    told: list[Progress] = []

    def tell(progress: Progress) -> None:
        if watch and not (told and told[-1].experiments == progress.experiments):
            terminal_experiments.show([e for e in progress.experiments if e.is_going], Console(stderr=True))
        told.append(progress)

    with session_for(target, repo, pr, profile) as (session, pull):
        if dry_run:
            report = session.whole_triage(pull.number).report
        else:
            carry_out(ShellFlow(session, watch=watch), pull.number, pull.head_sha, datetime.now(UTC), tell)
            report = session.last.report.model_copy(update={"experiments": told[-1].experiments})
    if as_json:
        output.emit(report, output.View(as_json=True))
    else:
        terminal_experiments.show_settling(report, Console())
    if told and told[-1].ended:
        print(f"{capital(told[-1].ended)}.", file=sys.stderr)
