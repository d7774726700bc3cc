"""The search for a culprit against plain bisection, on simulated breaks.

    python benchmarks/bisection.py [--breaks 1000] [--commits 64] [--flakes 0.1] [--misses 0] [--seed 1]

Two breaks in five have no culprit: half of those are a flake, and half a change of the environment, which
fails at every commit. A sound commit fails at the rate of `--flakes`, and a broken one passes at that of
`--misses`. The search is told neither. An answer is right if it names the commit, or the right kind of none.
"""

import argparse
import random
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from amdbot.config.breaks import Breaks
from amdbot.monitor.search import Outcome, next_step, prior

TARGET = 0.97


class Break:
    def __init__(self, number: int, options: argparse.Namespace) -> None:
        self.random, self.options, self.runs = random.Random(f"{options.seed} {number}"), options, 0
        self.commits = options.commits
        self.answer = {0: 0, 1: self.commits + 1}.get(number % 5, self.random.randint(1, self.commits))

    def fails(self, position: int) -> bool:
        self.runs += 1
        rate = 1 - self.options.misses if position >= self.answer else self.options.flakes
        return self.random.random() < rate

    def ranking(self, first: float, three: float) -> list[float]:
        """Chances that fall with the rank. The culprit has the first place, or one of three, this often."""
        chances = [0.5, 0.12, 0.08] + [0.3 / (self.commits - 3)] * (self.commits - 3)
        draw = self.random.random()
        place = 0 if draw < first else self.random.choice([1, 2]) if draw < three else 3
        own = chances.pop(place)
        self.random.shuffle(chances)
        is_commit = 0 < self.answer <= self.commits
        chances.insert(self.answer - 1 if is_commit else self.random.randrange(self.commits), own)
        return chances


def searched(broken: Break, ranking: tuple[float, float] | None) -> int | None:
    """None if it is undecided within the default budget."""
    before = prior(broken.ranking(*ranking) if ranking else [1] * broken.commits)
    results: list[tuple[int, Outcome]] = []
    while (step := next_step(before, results)).probe is not None:
        if broken.runs == Breaks().jobs_per_break:
            return None
        results.append((step.probe, "failed" if broken.fails(step.probe) else "passed"))
    return step.answers[0]


def bisected(broken: Break, repeats: tuple[int, int, int]) -> int:
    """A commit is bad if it fails every one of its repeats, which stop at the first pass.

    The red commit is checked first. The green one is run only when the search ends beside it, or with
    `repeats[1]` above 0, at the start.
    """
    at_red, at_green, between = repeats

    def is_bad(position: int, times: int) -> bool:
        return all(broken.fails(position) for _ in range(times))

    if not is_bad(broken.commits, at_red):
        return broken.commits + 1
    if at_green and is_bad(0, at_green):
        return 0
    good, bad = 0, broken.commits
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if is_bad(middle, between) else (middle, bad)
    return 0 if bad == 1 and not at_green and is_bad(0, between) else bad


class Score(NamedTuple):
    right: float
    runs: float
    wrongly_named: float
    """The share of breaks for which an innocent commit is named."""


def score(method: Callable[[Break], int | None], options: argparse.Namespace) -> Score:
    breaks = [Break(number, options) for number in range(options.breaks)]
    pairs = [(method(broken), broken.answer) for broken in breaks]
    right = sum(given == true for given, true in pairs)
    named = sum(given != true and 0 < (given or 0) <= options.commits for given, true in pairs)
    return Score(*(count / len(breaks) for count in (right, sum(b.runs for b in breaks), named)))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in [("breaks", 1000), ("commits", 64), ("flakes", 0.1), ("misses", 0.0), ("seed", 1)]:
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    rows = {
        "Search, uniform prior": score(partial(searched, ranking=None), options),
        "Search, ranking first in 50% and among three in 70%": score(
            partial(searched, ranking=(0.5, 0.7)), options
        ),
        "Search, ranking always wrong": score(partial(searched, ranking=(0, 0)), options),
    }
    settings = product(range(1, 6), range(6), range(1, 6))
    plain = {repeats: score(partial(bisected, repeats=repeats), options) for repeats in settings}
    rows["Plain bisection, no repeats"] = plain[1, 1, 1]
    # With hindsight, the plain one gets the cheapest repeats that reach each accuracy.
    uniform, rivals = rows["Search, uniform prior"], []
    for wanted in (TARGET, uniform.right):
        enough = [repeats for repeats in plain if plain[repeats].right >= wanted]
        if best := min(enough, key=lambda repeats: plain[repeats].runs, default=None):
            rows[f"Plain bisection, cheapest for {wanted:.1%}: repeats {best}"] = plain[best]
            rivals.append(plain[best].runs)
    print("| Method | Right | Runs | Innocent commit named |\n|---|--:|--:|--:|")
    for name, (right, runs, named) in rows.items():
        print(f"| {name} | {right:.1%} | {runs:.2f} | {named:.1%} |")
    return uniform.right >= TARGET and all(uniform.runs < runs for runs in rivals)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
