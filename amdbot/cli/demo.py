import signal
from dataclasses import replace
from typing import Annotated

import typer

from amdbot.cli import output
from amdbot.errors import AmdbotError

app = typer.Typer()


@app.command("demo")
def demo(
    as_json: Annotated[bool, typer.Option("--json", help="Print the reports as a JSON array.")] = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print them as PR comments.")] = False,
    web: Annotated[bool, typer.Option("--web", help="Serve the web pages, on example history.")] = False,
    brief: output.Brief = False,
    job: output.OneJob = None,
    verbose: output.Verbose = False,
) -> None:
    """Triage two example PRs. Needs no token and no network, and stores nothing."""
    from amdbot.demo import EXAMPLE_NAMES, example_report
    from amdbot.render.one_job import find_job

    if as_json + as_markdown + web > 1:
        raise AmdbotError("Choose one of --json, --markdown and --web")
    if web and (brief or job is not None):
        raise AmdbotError("--web shows everything: leave out --brief and --job")
    view = output.View(as_json=as_json, as_markdown=as_markdown, brief=brief, verbose=verbose)
    if web:
        from amdbot.demo.web import serve

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that its folder is removed.
        serve()
        return
    reports = [example_report(name) for name in EXAMPLE_NAMES]
    if job is not None:
        found = find_job(job, [each for report in reports for each in report.jobs])
        view, reports = replace(view, job=str(found.id)), [each for each in reports if found in each.jobs]
    texts = [output.rendered(report, view).rstrip() + "\n" for report in reports]
    if as_json or brief:
        output.write("[\n" + ",\n".join(map(str.rstrip, texts)) + "\n]\n", view)
    else:
        output.write(f"\n{'---' if as_markdown else '─' * 60}\n\n".join(texts), view)
