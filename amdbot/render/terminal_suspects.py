"""A failure's suspect commits in the terminal."""

from rich.text import Text

from amdbot.model.suspects import Suspect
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
