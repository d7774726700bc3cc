import sys
from pathlib import Path
from typing import Annotated

import typer

from amdbot.cli import output
from amdbot.errors import AmdbotError

app = typer.Typer()


@app.command("tests")
def tests(
    git: Annotated[Path, typer.Option(metavar="DIR", help="The repository.")] = Path(),
    base: Annotated[str | None, typer.Option(metavar="REV", help="Where the change starts.")] = None,
    head: Annotated[str | None, typer.Option(metavar="REV", help="Where the change ends.")] = None,
    changed: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Take this file as the change. Repeats.")
    ] = None,
    profile: output.ProfileChoice = None,
    verbose: output.Verbose = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print all as JSON.")] = False,
    commands: Annotated[
        bool, typer.Option("--commands", help="Print only the shell commands that run the tests.")
    ] = False,
    names: Annotated[bool, typer.Option("--names", help="Print only the test files, one a line.")] = False,
) -> None:
    """List the tests that cover the local change, when CI runs them, and how to run them."""
    from amdbot.pipeline.before_push import plan_tests
    from amdbot.prose import listing
    from amdbot.render.before_push import as_text

    if as_json + commands + names > 1:
        raise AmdbotError("Choose one of --json, --commands and --names")
    plan = plan_tests(git, base=base, head=head, changed=changed or [], profile=profile)
    if as_json:
        text = f"{plan.model_dump_json(indent=2)}\n"
    elif commands or names:
        # A name that is a line of its own must not become two, or an option.
        usable = [t.path for t in plan.tests if (t.command if commands else t.path.isprintable())]
        lines = plan.commands if commands else [f"./{p}" if p[0] in "-@+" else p for p in usable]
        text = "".join(f"{line}\n" for line in lines)
        gaps = {
            "No test is close to": plan.untested,
            "Left out:": sorted({t.path for t in plan.tests} - {*usable}),
        }
        for warning in [
            *plan.warnings,
            *(f"{what} {listing(paths)}." for what, paths in gaps.items() if paths),
        ]:
            print(warning, file=sys.stderr)
    else:
        text = as_text(plan, verbose=verbose)
    output.write(text, output.View(as_json=as_json))
