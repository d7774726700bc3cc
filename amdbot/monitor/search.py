"""A Bayesian search for the commit that broke a test, which allows for flakes and for no culprit. It is pure.

Positions count along the branch: 0 is the last green commit, and 1 to n are the suspects, of which n is the
first red one. An answer is the first position that is broken. So 0 says that the green commit fails too now,
and the environment changed; n + 1 says that none is broken, and the failure was a flake.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, dropwhile, pairwise, product
from typing import Literal, NamedTuple

from amdbot.config import knowledge

TRIES = 2
"""A position that was inconclusive this often, and never anything else, is skipped."""
MANY_RUNS = 3

Outcome = Literal["passed", "failed", "inconclusive"]
Results = Sequence[tuple[int, Outcome]]


class Step(NamedTuple):
    answers: range
    """The likeliest answer. There are several where skipped positions keep them from being told apart."""
    confidence: float
    probe: int | None
    """The position to run next. None when the search is over."""


class _Belief(NamedTuple):
    chance: float
    fails_if_sound: float
    fails_if_broken: float


def prior(chances: Sequence[float], red_runs: int = 1) -> list[float]:
    """For each answer. `chances` are the ranking's, oldest first, and `red_runs` is the break's length."""
    known, total = knowledge("suspects")["search"], sum(chances)
    flake, environment = (
        known["flake" if red_runs < MANY_RUNS else "flake_after_many_runs"],
        known["environment"],
    )
    even = known["even_share"] if total else 1
    shares = [even / len(chances) + (1 - even) * chance / (total or 1) for chance in chances]
    return [environment, *(share * (1 - flake - environment) for share in shares), flake]


def next_step(before: Sequence[float], results: Results) -> Step:
    """`before` is the `prior`. The same results always give the same step."""
    beliefs, positions = _beliefs(before, results), range(len(before) - 1)
    counts = Counter(results)
    usable = [
        at
        for at in positions
        if counts[at, "inconclusive"] < TRIES or counts[at, "passed"] + counts[at, "failed"]
    ]
    edges = [0, *(at + 1 for at in usable), len(before)]
    groups = [range(start, end) for start, end in pairwise(edges)]
    confidence, answers = max(((sum(beliefs[a].chance for a in g), g) for g in groups), key=lambda x: x[0])
    if usable and confidence < knowledge("suspects")["search"]["confidence"]:
        return Step(answers, confidence, max(usable, key=_information(beliefs).__getitem__))
    # However sure the odds are, an answer needs its proof: a failure at it, and a pass just before.
    proof: Results = [(answers[-1], "failed"), (answers[0] - 1, "passed")]
    missing = (at for at, outcome in proof if at in positions and not counts[at, outcome])
    return Step(answers, confidence, next(missing, _after_an_outage(answers, results, positions)))


def _after_an_outage(answers: range, results: Results, positions: range) -> int | None:
    """The culprit, to be run again if no failure has followed a pass: an outage's end would look the same."""
    last = answers[-1]
    since_a_pass = dropwhile(lambda result: result[1] != "passed", results)
    is_proven = any(at >= last and outcome == "failed" for at, outcome in since_a_pass)
    is_testable = results.count((last, "inconclusive")) < TRIES
    return last if answers[0] > 0 and last in positions and is_testable and not is_proven else None


def _beliefs(before: Sequence[float], results: Results) -> list[_Belief]:
    """For each answer, summed over the rates of flakes and misses that the results leave plausible."""
    known, counts = knowledge("suspects")["search"], Counter(results)
    passes, failures = (
        [0, *accumulate(counts[at, outcome] for at in range(len(before) - 1))]
        for outcome in ("passed", "failed")
    )
    rates = list(product(known["flake_rates"], known["miss_rates"]))
    sums = []
    for chance, passed, failed in zip(before, passes, failures, strict=True):
        total = if_sound = if_broken = 0.0
        for (flake, flake_prior), (miss, miss_prior) in rates:
            on_sound = flake**failed * (1 - flake) ** passed
            on_broken = (1 - miss) ** (failures[-1] - failed) * miss ** (passes[-1] - passed)
            weight = chance * flake_prior * miss_prior * on_sound * on_broken
            total, if_sound, if_broken = (
                total + weight,
                if_sound + weight * flake,
                if_broken + weight * (1 - miss),
            )
        sums.append((total, if_sound / total, if_broken / total))
    whole = sum(total for total, _, _ in sums)
    return [_Belief(total / whole, if_sound, if_broken) for total, if_sound, if_broken in sums]


def _information(beliefs: list[_Belief]) -> list[float]:
    """For each position, how much a run there is expected to tell of the answer."""
    fails = sum(belief.chance * belief.fails_if_sound for belief in beliefs)
    noise = sum(belief.chance * _entropy(belief.fails_if_sound) for belief in beliefs)
    gains = []
    for chance, if_sound, if_broken in beliefs[:-1]:
        fails += chance * (if_broken - if_sound)
        noise += chance * (_entropy(if_broken) - _entropy(if_sound))
        gains.append(_entropy(fails) - noise)
    return gains


def _entropy(chance: float) -> float:
    return -chance * math.log2(chance) - (1 - chance) * math.log2(1 - chance)
