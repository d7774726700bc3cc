"""`amdbot rerun`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from amdbot.cli import acting, output

app = typer.Typer()


@app.command("rerun")
def rerun(
    target: acting.Target = None,
    repo: acting.Repo = None,
    pr: acting.Pull = None,
    dry_run: acting.DryRun = False,
    watch: acting.Watch = False,
    profile: output.ProfileChoice = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the plan as JSON.")] = False,
) -> None:
    """Rerun a PR's failures that are judged unrelated, and no others."""
    from rich.console import Console

    from amdbot.prose import code
    from amdbot.render.screen import Screen
    from amdbot.service.bot.verbs.rerun import carry_out, make_plan
    from amdbot.service.shell import ShellFlow, session_for

    with session_for(target, repo, pr, profile) as (session, pull):
        plans = [make_plan(session, pull.number)]
        if not dry_run:
            carry_out(ShellFlow(session, watch=watch), pull.number, plans[0], datetime.now(UTC), plans.append)
    plan = plans[-1]
    if as_json:
        print(plan.model_dump_json(indent=2))
        return
    screen, labels = Screen(Console()), {"rerun": "Rerun", "waiting": "Due", "left": "Left"}
    for choice in plan.choices:
        screen.field(
            labels[choice.state], screen.prose(code(choice.job.name) + f": {choice.why}" * bool(choice.why))
        )
    for run in plan.going:
        screen.field("Going", screen.prose(code(run.name)))
    if not (plan.choices or plan.going):
        print(f"No job is red at {plan.sha[:7]}.")
