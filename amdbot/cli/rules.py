"""`amdbot rules`."""

import json
from typing import Annotated

import typer

from amdbot.cli import output

app = typer.Typer(name="rules", no_args_is_help=True, help="List and test the rules that read logs.")


@app.command("list")
def list_rules(
    profile: output.ProfileChoice = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each rule in full, as JSON.")] = False,
) -> None:
    """Show the rules in force, the profile's own first."""
    from amdbot.logs.rules.packs import as_table, load_rules
    from amdbot.pipeline.checkouts import profile_on_disk

    rules = load_rules(profile_on_disk(profile))
    if as_json:
        print(json.dumps([as_table(rule) | {"pack": rule.origin} for rule in rules], indent=2))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("Pack", "Rule", "Rank", "Class or mark", box=None, pad_edge=False)
    for rule in rules:
        kind = ["mark", rule.mark] if rule.mark else [rule.rank, "" if rule.rank == "noise" else rule.class_]
        table.add_row(*(Text(cell, overflow="fold") for cell in [rule.origin, rule.name, *kind]))
    Console().print(table)


@app.command("test")
def test_rules(
    packs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PACK]...", help="Pack files, or bundled packs, to add to the profile's."),
    ] = None,
    profile: output.ProfileChoice = None,
) -> None:
    """Run each rule's examples. Exits 1 when one fails."""
    from amdbot.config import bundled_names
    from amdbot.logs.rules.examples import mistakes
    from amdbot.logs.rules.packs import load_rules
    from amdbot.pipeline.checkouts import profile_on_disk

    chosen = profile_on_disk(profile)
    added = packs or ([] if profile else bundled_names())
    rules = load_rules(chosen.model_copy(update={"packs": [*chosen.packs, *added]}))
    found = list(mistakes(rules, in_full=set(added) & set(bundled_names())))
    examples = sum(len(rule.matches) + len(rule.ignores) for rule in rules)
    print(*found, f"{len(rules)} rules, {examples} examples, {len(found)} failed", sep="\n")
    if found:
        raise typer.Exit(1)
