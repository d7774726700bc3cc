import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from amdbot.cli import output
from amdbot.errors import AmdbotError

app = typer.Typer()


def _of_record(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="With --record")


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
    record: Annotated[
        bool, typer.Option("--record", help="Store the logs in history, as a night's run of main.")
    ] = False,
    repo: Annotated[
        str | None, _of_record("OWNER/NAME", "By default the checkout's, else local/logs.")
    ] = None,
    date: Annotated[
        str | None, _of_record("DATE", "The night. By default, from each log's path or age.")
    ] = None,
    commit: Annotated[str | None, _of_record("SHA", "The commit that ran. With --git, any revision.")] = None,
    platform: Annotated[
        str | None, _of_record("NAME", "Starts each job's name, in place of its folders.")
    ] = None,
    url: Annotated[str | None, _of_record("URL", "Where the working folder is served, for links.")] = None,
    exit_code: Annotated[int | None, _of_record("N", "The run's. With 0, a quiet log has passed.")] = None,
    profile: output.ProfileChoice = None,
    as_json: output.AsJson = False,
    as_markdown: output.AsMarkdown = False,
    brief: output.Brief = False,
    verbose: output.Verbose = False,
    llm: output.Llm = None,
    show_prompt: output.ShowPrompt = False,
    fail_on: output.FailOn = None,
) -> None:
    """Name the cause in local logs, and judge it against a change."""
    from amdbot.config import Settings, load_profile
    from amdbot.pipeline.local import LocalChange, gather_logs
    from amdbot.pipeline.result import Triage, advisor_prompts, with_opinions
    from amdbot.pipeline.suspects import CommitRange
    from amdbot.render.text import one_line

    view = output.View(as_json=as_json, as_markdown=as_markdown, brief=brief, verbose=verbose)
    may_pick = view.is_terminal and not (fail_on or record)  # For a program, --job always names the job.
    settings = Settings.load()
    change = (CommitRange if suspects else LocalChange)(git, base, head, diff, changed or [])
    chosen = load_profile(profile) if profile else None
    nightly = None
    if record:
        from amdbot.pipeline.nightly import Nightly

        nightly = Nightly(repo, date, commit, platform, url, exit_code, workflow, job, git)
        change, chosen = nightly.change_to_judge(change), chosen or nightly.profile()
    elif any(option is not None for option in (repo, date, commit, platform, url, exit_code)):
        raise AmdbotError("--repo, --date, --commit, --platform, --url and --exit-code need --record")
    triage: Triage
    triage = read = gather_logs(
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
    recorded = nightly.record(read, logs, settings) if nightly else []
    if llm or (llm is None and settings.llm):
        triage = with_opinions(triage, settings)
    report = change.with_suspects(triage, settings) if isinstance(change, CommitRange) else triage.report
    if any(each.name != report.jobs[0].name for each in report.jobs):
        view = replace(view, job=job)  # The logs kept their own names, so --job picks one of them.
    output.emit(report, view)
    for sentence in recorded:
        print(one_line(sentence, 500), file=sys.stderr)
    output.exit_on(fail_on, triage.report)
