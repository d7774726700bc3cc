import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from amdbot.cli import output
from amdbot.errors import AmdbotError

if TYPE_CHECKING:
    from amdbot.config import Profile
    from amdbot.model import PortabilityFinding

app = typer.Typer()


@app.command("portability")
def portability(
    diff: Annotated[Path | None, typer.Option(metavar="FILE", help="Check what this diff shows.")] = None,
    git: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check a change in this repository. Default: here.")
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="REV", help="Where the change starts.")] = None,
    head: Annotated[str | None, typer.Option(metavar="REV", help="Where the change ends.")] = None,
    profile: output.ProfileChoice = None,
    as_json: output.AsJson = False,
    fail_on: Annotated[Literal["likely"] | None, typer.Option(help="Exit 1 on a finding.")] = None,
) -> None:
    """Find what a change adds that hipcc cannot build. Needs no compiler."""
    from amdbot.pipeline.local import LocalChange
    from amdbot.source.portability import check_portability, checked_files

    if diff and git:
        raise AmdbotError("Give the change in one way: --diff FILE or --git DIR")
    if not diff:
        git = git or Path()
    change, revisions = LocalChange(git=git, base=base, head=head, diff=diff).read()
    with revisions.open() as trees:
        assert change
        chosen = _profile(profile, git or Path())
        entries = check_portability(change, chosen, trees.head, trees.base)
    checked = [file.path for file in checked_files(change, chosen)]
    if as_json:
        portability = [entry.model_dump() for entry in entries]
        print(json.dumps({"schema": 1, "checked": checked, "portability": portability}, indent=2))
    else:
        _show(entries, checked)
    if fail_on and any(entry.level == "finding" for entry in entries):
        raise typer.Exit(1)


def _profile(choice: str | None, folder: Path) -> "Profile":
    from amdbot.config import REPOSITORY_PROFILE
    from amdbot.pipeline.checkouts import profile_on_disk

    profile = profile_on_disk(choice, folder)
    if not profile.portability.unhipified:
        raise AmdbotError(
            f"Nothing can be checked: {profile.origin} names no files that ROCm compiles unhipified. Give "
            '--profile NAME|FILE, or set `unhipified = ["kernels/*"]` '
            f"under [portability] in {REPOSITORY_PROFILE}"
        )
    return profile


def _show(entries: list["PortabilityFinding"], checked: list[str]) -> None:
    """As a compiler would, so that editors and problem matchers can jump to the line."""
    from amdbot.prose import count
    from amdbot.render.text import one_line

    for entry in entries:
        print(one_line(f"{entry.path}:{entry.line}: {entry.level}: {entry.text}", 2000))
        print(one_line(f"    {entry.fix}", 2000))
    findings = sum(entry.level == "finding" for entry in entries)
    if files := {*checked, *(entry.path for entry in entries)}:
        notes = count(len(entries) - findings, "note")
        print(f"{count(findings, 'finding')} and {notes} in {count(len(files), 'unhipified file')}.")
    else:
        print("The change touches no file that the ROCm build compiles unhipified.")
