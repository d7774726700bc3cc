"""`amdbot mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from amdbot.cli import output

app = typer.Typer()


@app.command("mcp")
def mcp(
    git: Annotated[
        Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="The project's checkout.")
    ] = Path(),
    profile: output.ProfileChoice = None,
) -> None:
    """Serve read-only tools to a coding agent, by the Model Context Protocol on standard input and output."""
    from amdbot.config import Settings
    from amdbot.mcp.server import build_server
    from amdbot.mcp.tools import Tools

    build_server(Tools(Settings.load(), profile, git)).run()
