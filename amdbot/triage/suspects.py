"""Weighs the clues of a range's commits into one ranking."""

import math

from amdbot.config import knowledge
from amdbot.model import Commit, Related
from amdbot.model.suspects import Clue, Suspect

MOST_REASONS = 4


def rank(commits: list[Commit], clues: list[list[Clue]]) -> list[Suspect]:
    """Takes the oldest commit first, and gives the likeliest first. Of equals, the newer one leads."""
    weights: dict[str, float] = knowledge("suspects")["weights"]
    counted = [
        sorted(strongest(each), key=lambda clue: -weights[clue.name] * clue.strength) for each in clues
    ]
    odds = [math.exp(sum(weights[clue.name] * clue.strength for clue in each)) for each in counted]
    total = sum(odds)
    order = sorted(range(len(commits)), key=lambda index: (-odds[index], -index))
    return [_suspect(commits[index], counted[index], odds[index] / total) for index in order]


def strongest(clues: list[Clue]) -> list[Clue]:
    """One of each name."""
    best: dict[str, Clue] = {}
    for clue in sorted(clues, key=lambda clue: -clue.strength):
        best.setdefault(clue.name, clue)
    return list(best.values())


def _suspect(commit: Commit, clues: list[Clue], chance: float) -> Suspect:
    reasons = [clue.reason for clue in clues if clue.reason]
    points = {reason.points for reason in reasons}
    related: Related = "unlikely" if points == {"away"} else "possibly"
    if chance > 0.5 and "at_pr" in points:
        related = "likely"
    return Suspect(commit=commit, related=related, reasons=reasons[:MOST_REASONS], chance=round(chance, 4))
