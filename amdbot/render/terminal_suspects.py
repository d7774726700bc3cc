"""A failure's suspect commits, and the search among them, in the terminal."""

from rich.console import Console
from rich.text import Text

from amdbot.model.bisection import Bisection
from amdbot.model.suspects import Suspect
from amdbot.prose import code, listing
from amdbot.render.screen import Screen, linked, plain

MOST_SUSPECTS = 5
MOST_REASONS = 2


def show_suspects(screen: Screen, suspects: list[Suspect], indent: int = 0) -> None:
    for index, suspect in enumerate(suspects[:MOST_SUSPECTS]):
        commit = suspect.commit
        line = Text.assemble(
            (f"{suspect.chance:>4.0%} ", "bold"),
            linked(Text(commit.sha[:9], "cyan"), commit.url),
            " ",
            plain(commit.title),
            plain(f" by {commit.author}", "dim") if commit.author else "",
        )
        screen.field("" if index else "Suspects", line, indent)
        for reason in suspect.reasons[:MOST_REASONS]:
            screen.field("", screen.prose(reason.text, "dim"), indent + len("100% "))
    if len(suspects) > MOST_SUSPECTS:
        screen.field("", Text(f"and {len(suspects) - MOST_SUSPECTS} more, which --json lists", "dim"), indent)


def show_bisection(search: Bisection, console: Console) -> None:
    screen = Screen(console)
    screen.field("Break", screen.prose(f"{search.summary} ({search.cause})"))
    what = "all of it" if search.whole_job else listing(search.tests)
    screen.field("Job", screen.prose(f"{code(f'{search.workflow} / {search.job}')}: {what}"))
    screen.field("Range", Text(f"{search.green_sha[:9]}..{search.red_sha[:9]}"))
    for index, probe in enumerate(search.probes):
        said = screen.prose(f"{probe.sha[:9]} {probe.state}{f': {probe.why}' if probe.why else ''}")
        screen.field("" if index else "Runs", said)
        screen.address("", probe.url)
    screen.field("Now" if search.state == "running" else "Answer", screen.prose(search.text, "bold"))
    if search.culprit:
        by = f"#{search.pr} by {search.culprit.author}" if search.pr else f"by {search.culprit.author}"
        screen.field("Culprit", linked(plain(f"{search.culprit.sha} {by}"), search.culprit.url))
    elif search.state == "running":
        screen.field(
            "Next", screen.prose("`amdbot bisect` takes the next step, and with `--watch` all of them.")
        )
