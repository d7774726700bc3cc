from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from amdbot.cli import output

app = typer.Typer()


@app.command("explain")
def explain(
    logs: Annotated[
        list[str],
        typer.Argument(
            metavar="LOG...", help="Logs, JUnit reports, folders, .gz or .zip files; - is standard input."
        ),
    ],
    git: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Judge against a change in this repository.")
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="REV", help="Where the change starts.")] = None,
    head: Annotated[str | None, typer.Option(metavar="REV", help="Where the change ends.")] = None,
    diff: Annotated[Path | None, typer.Option(metavar="FILE", help="Judge against this diff.")] = None,
    changed: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Judge against a changed path. Repeats.")
    ] = None,
    base_log: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="The same job's log on the base branch. Repeats.")
    ] = None,
    suspects: Annotated[
        bool, typer.Option("--suspects", help="Rank the commits after --base, up to --head, as the cause.")
    ] = False,
    why: Annotated[
        bool, typer.Option("--why", help="Show the likeliest lines, and what spoke for each.")
    ] = False,
    job: Annotated[
        str | None, typer.Option(metavar="NAME", help="The job's name, or which of several logs to show.")
    ] = None,
    workflow: Annotated[str | None, typer.Option(metavar="NAME", help="The workflow's name.")] = None,
    profile: output.ProfileChoice = None,
    as_json: output.AsJson = False,
    as_markdown: output.AsMarkdown = False,
    verbose: output.Verbose = False,
    llm: output.Llm = None,
    show_prompt: output.ShowPrompt = False,
    fail_on: output.FailOn = None,
) -> None:
    """Name the cause in local logs, and judge it against a change."""
    from amdbot.config import Settings, load_profile
    from amdbot.pipeline.local import LocalChange, gather_logs
    from amdbot.pipeline.result import advisor_prompts, with_opinions
    from amdbot.pipeline.suspects import CommitRange

    view = output.View(as_json=as_json, as_markdown=as_markdown, verbose=verbose)
    may_pick = view.is_terminal and not fail_on  # For a program, --job always names the job.
    settings = Settings.load()
    change = (CommitRange if suspects else LocalChange)(git, base, head, diff, changed or [])
    chosen = load_profile(profile) if profile else None
    triage = gather_logs(
        logs,
        change,
        chosen,
        settings,
        base_logs=base_log or [],
        job=job,
        workflow=workflow,
        why=why,
        may_pick=may_pick,
    )
    if show_prompt:
        output.print_prompts(advisor_prompts(triage))
        return
    if llm or (llm is None and settings.llm):
        triage = with_opinions(triage, settings)
    report = change.with_suspects(triage, settings) if isinstance(change, CommitRange) else triage.report
    if any(each.name != report.jobs[0].name for each in report.jobs):
        view = replace(view, job=job)  # The logs kept their own names, so --job picks one of them.
    output.emit(report, view)
    output.exit_on(fail_on, triage.report)
