"""`amdbot triage`."""

import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from amdbot.cli import output
from amdbot.cli.interrupt import exiting_on_interrupt
from amdbot.errors import AmdbotError

INTERVAL = 10

app = typer.Typer()


@app.command("triage")
def triage(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[TARGET]",
            help="A branch, a commit, a run's id or an address. Default: the current branch's PR.",
        ),
    ] = None,
    repo: Annotated[str | None, typer.Option(metavar="O/R", help="Default: this checkout's remote.")] = None,
    pr: Annotated[int | None, typer.Option(metavar="N", min=1, help="The PR, alone or for a run.")] = None,
    post: Annotated[bool, typer.Option("--post", help="Put the report in the PR's one comment.")] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Follow CI to its end, and tell of each failure.")
    ] = False,
    interval: Annotated[
        float | None,
        typer.Option(
            "--interval",
            "-i",
            metavar="SECONDS",
            min=1,
            max=3600,
            help=f"Between looks. Default: {INTERVAL}.",
        ),
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep all that the report used.")] = None,
    snapshot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Replay what --save wrote, offline.")
    ] = None,
    profile: output.ProfileChoice = None,
    as_json: output.AsJson = False,
    as_markdown: output.AsMarkdown = False,
    brief: output.Brief = False,
    job: output.OneJob = None,
    verbose: output.Verbose = False,
    llm: output.Llm = None,
    show_prompt: output.ShowPrompt = False,
    fail_on: output.FailOn = None,
) -> None:
    """Triage a commit's CI on GitHub, Buildkite and other services."""
    from amdbot.config import Settings, load_profile
    from amdbot.pipeline import posting, snapshots
    from amdbot.pipeline.own_checkout import with_checkout
    from amdbot.pipeline.remote import triage_target
    from amdbot.pipeline.result import advisor_prompts, with_opinions
    from amdbot.providers.github import open_target

    view = output.View(as_json=as_json, as_markdown=as_markdown, brief=brief, verbose=verbose, job=job)
    mistakes = {
        "--snapshot is offline: leave out the target, --repo, --pr, --post and --watch": (
            snapshot and (target or repo or pr or post or watch)
        ),
        "--show-prompt makes no report: leave out --post and --save": show_prompt and (post or save),
        "--interval needs --watch": interval and not watch,
    }
    if mistake := next((text for text, is_made in mistakes.items() if is_made), None):
        raise AmdbotError(mistake)
    settings, chosen = Settings.load(), load_profile(profile) if profile else None
    held, given_up = False, None
    with exiting_on_interrupt(), ExitStack() as stack:
        stack.enter_context(output.failing_closed(fail_on))
        if snapshot:
            result = snapshots.replay(snapshot, chosen)
        else:
            github, where = stack.enter_context(open_target(target, settings, repo=repo, pr=pr))
            Thread(target=_preload, kwargs={"to_post": post}).start()
            if watch:
                from amdbot.cli import watching

                result, given_up = watching.watch(
                    github, where, settings, chosen, interval or INTERVAL, post=post
                )
            else:
                with output.progress() as progress:
                    result = triage_target(github.providers, where, settings, chosen, progress, to_post=post)
        if show_prompt:
            output.print_prompts(advisor_prompts(result))
            return
        # A replay stays offline unless the flag itself is given.
        if llm or (llm is None and settings.llm and not snapshot):
            result = with_opinions(result, settings)
        output.emit(result.report if snapshot else with_checkout(result.report, where), view)
        if save:
            snapshots.save(result, save)
        if post:
            url, held = posting.post(result, settings, github)
            what = "This look at CI failed, so the earlier report stays, with a warning" if held else "Posted"
            if result.evidence.snapshot.is_superseded:
                what = "Not posted, as the PR has newer CI than this"
            print(f"{what}: {url}", file=sys.stderr)
    output.finish(result.report, view, fail_on, outdated=held)
    if fail_on and given_up:
        print("--fail-on is met: CI has not ended", file=sys.stderr)
        raise typer.Exit(1)


def _preload(*, to_post: bool) -> None:
    """Imports what the later steps need, while the first replies are awaited."""
    from amdbot.render import compile_templates

    import_module("sqlite_utils")
    if to_post:
        import_module("github")
        compile_templates()
