"""How a failure's line was chosen, as `explain --why` shows it."""

from typing import Literal

from amdbot.model.base import Value


class RankedLine(Value):
    line: int
    text: str
    score: float
    weights: dict[str, float]
    """Its features, the one that adds most to the score first."""


class Ranking(Value):
    decided_by: Literal["ranker", "precedence", "report"]
    """The ranker only orders the lines where rules' precedence or a test's own report does not decide."""
    candidates: list[RankedLine]
