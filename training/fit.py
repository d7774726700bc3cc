"""Fits the weights of a linear ranker by maximum likelihood."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

PRIOR: dict[str, float] = tomllib.loads(Path(__file__).with_name("prior.toml").read_text("utf-8"))
PENALTY = 1.0
"""On the square of each weight's distance from its prior."""


@dataclass
class Choice:
    """One time that the ranker had to pick a line, and a right one was among its candidates."""

    project: str
    features: list[list[str]]
    right: list[bool]
    weight: float


class Table:
    """The choices as a matrix, with a row for each candidate and a column for each feature."""

    def __init__(self, choices: list[Choice]) -> None:
        rows = [row for choice in choices for row in choice.features]
        self._names = sorted({name for row in rows for name in row}.union(PRIOR))
        column = {name: index for index, name in enumerate(self._names)}
        columns = np.array([index for row in rows for index in sorted(map(column.__getitem__, row))])
        ends = np.cumsum([0, *map(len, rows)])
        self._matrix = sparse.csr_array((np.ones(len(columns)), columns, ends), (len(rows), len(column)))
        self._right = np.array([right for choice in choices for right in choice.right])
        self._sizes = np.array([len(choice.right) for choice in choices])
        self._choices = choices

    def fit(self, without: frozenset[str] = frozenset()) -> dict[str, float]:
        """Makes it likeliest that a softmax over each choice gives a right line. It leaves `without` out."""
        weights = np.array([each.weight * (each.project not in without) for each in self._choices])
        prior = np.array([PRIOR.get(name, 0.0) for name in self._names])
        sizes, starts = self._sizes, np.cumsum(self._sizes) - self._sizes

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            scores = self._matrix @ theta
            odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
            total, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * self._right, starts)
            excess = odds / total.repeat(sizes) - odds * self._right / right.repeat(sizes)
            drift = theta - prior
            gradient = (excess * weights.repeat(sizes)) @ self._matrix + 2 * PENALTY * drift
            return weights @ np.log(total / right) + PENALTY * drift @ drift, gradient

        found = minimize(loss, prior, jac=True, method="L-BFGS-B", options={"ftol": 1e-8}).x.round(2)
        return {name: float(weight) for name, weight in zip(self._names, found, strict=True) if weight}
