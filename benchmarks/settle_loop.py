"""How often `settle` ends in the right verdict, over seeded PRs whose jobs the fake GitHub really runs.

    python benchmarks/settle_loop.py [--pulls 200] [--first 0] [--verbose]

Each PR gets `settle`, and is graded by the report that is posted last. The cases are in
tests/experiments/loop.py.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.experiments.loop import CAUSES, Result, run_case
from tests.experiments.world import Commits
from tests.fake_github import FakeGitHub
from tests.service.bot import Bot


def line(name: str, results: list[Result]) -> str:
    were_open = [each for each in results if each.before == "open"]
    wrong = [each for each in results if not each.is_right]
    cells = [
        name,
        len(results),
        len(were_open),
        f"{len(results) - len(wrong)} ({1 - len(wrong) / len(results):.1%})",
        *(sum(each.after == after for each in wrong) for after in ("cleared", "blamed", "open")),
        sum(each.before not in ("open", each.truth) for each in results),
        f"{sum(each.jobs for each in were_open) / max(len(were_open), 1):.2f}",
        sum(each.jobs for each in results if each.before != "open"),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--verbose", action="store_true", help="list every PR, and not only the misses")
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as scratch, FakeGitHub(validate=False) as fake:
        fake.quota.limit = 10**7
        os.environ.update(fake.environment, AMDBOT_HOME=f"{scratch}/home")
        commits = Commits(Path(scratch, "project"))
        for seed in range(options.first, options.first + options.pulls):
            results.append(result := run_case(Bot(fake), commits, seed))
            if options.verbose or not result.is_right:
                print(f"Seed {seed}: {', '.join(map(str, result))} jobs", flush=True)
    print(
        "\n| Cause | PRs | Open at first | Right | Wrongly cleared | Wrongly blamed | Left open "
        "| Wrong before any experiment | Jobs for an open row | Jobs for the others |"
    )
    for cause in CAUSES:
        if own := [each for each in results if each.cause == cause]:
            print(line(cause, own))
    print(line("all", results))


if __name__ == "__main__":
    main()
