"""Orders candidate lines by a weighted sum of their features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import repeat

from amdbot.config import knowledge
from amdbot.logs.rules.rule import Hit


@dataclass(slots=True)
class Candidate:
    hit: Hit
    features: list[str]
    score: float = 0


class Ranker:
    """A linear model. `training/` makes the bundled weights."""

    def __init__(self, weights: Mapping[str, float] | None = None) -> None:
        self._weights = weights

    @property
    def weights(self) -> Mapping[str, float]:
        return _bundled() if self._weights is None else self._weights

    def rank(self, candidates: list[Candidate]) -> list[Candidate]:
        """The likeliest cause first. Of two that score alike, the earlier line."""
        weight = self.weights.get
        for candidate in candidates:
            # Rounded, so that the order of the sum cannot break a tie.
            candidate.score = round(sum(map(weight, candidate.features, repeat(0))), 6)
        return sorted(candidates, key=lambda each: (-each.score, each.hit.line))


@cache
def _bundled() -> Mapping[str, float]:
    weights: Mapping[str, float] = knowledge("logs/weights")["weights"]
    return weights
