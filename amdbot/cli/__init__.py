"""The `amdbot` command. Each subcommand is the module of its name, which holds a Typer `app`."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from amdbot.errors import AmdbotError

COMMANDS = [
    "triage", "settle", "rerun", "explain", "tests", "mcp", "demo", "rules", "sync", "history", "bisect",
    "serve", "action", "smoke", "portability", "doctor",
]  # fmt: skip


def build_app(commands: list[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_about)
    for name in commands:
        app.add_typer(import_module(f"amdbot.cli.{name}").app)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("amdbot", version("amdbot"))
        raise typer.Exit


def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the release.")
    ] = False,
) -> None:
    """Did my PR break CI, did CI test my change, and what do I do next?"""


def main() -> None:
    gc.set_threshold(100_000)  # At the default, collecting is a tenth of a short command's time.
    atexit.register(gc.freeze)  # The collections at shutdown are another fifth.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal's encoding has the report's symbols.
    # Loading only the command that was asked for keeps start-up short.
    asked = [word for word in sys.argv[1:2] if word in COMMANDS]
    try:
        sys.exit(build_app(asked or COMMANDS)(prog_name="amdbot", standalone_mode=False))
    except AmdbotError as error:
        _refuse(str(error))
    except typer.TyperException as error:
        if not (mistake := error.format_message()):  # With no arguments, the help has been printed.
            sys.exit(2)
        _refuse(f"{mistake.rstrip('.')}. See `{' '.join(['amdbot', *asked])} --help`")
    except OSError as error:
        _refuse(str(error))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)


def _refuse(message: str) -> NoReturn:
    print("amdbot:", "".join(char if char.isprintable() else " " for char in message), file=sys.stderr)
    sys.exit(2)
