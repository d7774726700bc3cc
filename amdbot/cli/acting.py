"""The options of the commands that start jobs."""

from typing import Annotated

import typer

Target = Annotated[
    str | None, typer.Argument(metavar="TARGET", help="The address of a PR, or a run or job of one.")
]
Repo = Annotated[str | None, typer.Option("--repo", metavar="O/R", help="Default: this checkout's remote.")]
Pull = Annotated[int | None, typer.Option("--pr", metavar="N", min=1, help="The PR.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan, and start nothing.")]
Watch = Annotated[bool, typer.Option("--watch", help="Wait for the runs, and start what follows from them.")]
