"""`amdbot bisect`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from amdbot.cli.output import ProfileChoice
from amdbot.errors import AmdbotError

if TYPE_CHECKING:
    from amdbot.config import Profile, Settings
    from amdbot.history.queries.values import Break
    from amdbot.model.bisection import Bisection
    from amdbot.providers import Providers

MOST_CHOICES = 10
MOST_OUTAGES = 10
"""Looks in a row that --watch lets fail."""

app = typer.Typer()


@app.command("bisect")
def bisect(
    which: Annotated[
        str,
        typer.Argument(metavar="[BREAK]", help="A fingerprint, or a part of a test's or a job's name."),
    ] = "",
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="By default, this checkout's repository.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the next run, and start nothing.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Go on until there is an answer.")] = False,
    interval: Annotated[float, typer.Option(min=0.1, max=3600, help="Seconds between looks.")] = 60,
    post: Annotated[bool, typer.Option("--post", help="Tell the culprit's PR.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the search as JSON.")] = False,
    profile: ProfileChoice = None,
) -> None:
    """Find the commit that broke main, by running the failing job at earlier commits."""
    from amdbot.cli.output import progress
    from amdbot.config import Settings, load_profile
    from amdbot.history import history_file
    from amdbot.pipeline.remote import profile_for
    from amdbot.providers import Temporary, checkout_repository
    from amdbot.providers.github import connect

    if dry_run and (watch or post):
        raise AmdbotError("--dry-run starts and posts nothing, so it goes with neither --watch nor --post")
    settings, chosen = Settings.load(), load_profile(profile) if profile else None
    with connect(settings, repo or checkout_repository()) as github, progress() as say:
        if not history_file(settings, github.repo).exists():
            raise AmdbotError(
                f"No history of {github.repo} is recorded. Run `amdbot sync --repo {github.repo}`"
            )
        chosen, outages = chosen or profile_for(github, settings), 0
        while True:
            try:
                search = _step(github.providers, settings, chosen, which, dry_run=dry_run, post=post)
                if not (watch and search.state == "running"):
                    break
                which, outages = search.cause, 0
                say(f"{search.text}. Runs so far: {search.runs}")
            except Temporary as error:
                if not watch or (outages := outages + 1) > MOST_OUTAGES:
                    raise
                time.sleep(error.retry_after)
            time.sleep(interval)
    _show(search, as_json)


def _step(
    providers: "Providers", settings: "Settings", profile: "Profile", which: str, *, dry_run: bool, post: bool
) -> "Bisection":
    from amdbot.monitor.bisection import bisector
    from amdbot.monitor.notices import post_results

    with bisector(providers, settings, profile) as searches:
        found = _one(searches.breaks(), which)
        search = searches.advance(found, searches.begin(found), dry_run=dry_run)
        if post:
            post_results(providers.forge, searches.history)
        return search


def _one(breaks: "list[Break]", which: str) -> "Break":
    from amdbot.monitor.bisection import select

    if not breaks:
        raise AmdbotError("Nothing is known to be broken on main. `amdbot sync` records its newest runs")
    if len(named := select(breaks, which)) == 1:
        return named[0]
    choices = [f"{b.key} ({next(iter(b.tests), b.affected[0].platform)})" for b in named or breaks]
    problem = f"{len(named)} breaks fit" if named else f"No open break fits {which!r}"
    raise AmdbotError(f"{problem}. Name one by its fingerprint: {', '.join(choices[:MOST_CHOICES])}")


def _show(search: "Bisection", as_json: bool) -> None:
    import json

    from rich.console import Console

    from amdbot.render.terminal_suspects import show_bisection

    if as_json:
        print(json.dumps({"schema": 1} | search.model_dump(mode="json", exclude={"askers"}), indent=2))
    else:
        show_bisection(search, Console())
