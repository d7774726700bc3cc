"""Trains the ranker, and reports its accuracy on projects that were left out of the training.

    python -m training --logchunks GIT_DIR --bugswarm GIT_DIR --logdx FOLDER --cases FILE... [--write]

It needs numpy and scipy. Every data set is optional; the project's own corpus is always used.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from amdbot.config import Profile
from amdbot.logs import LogReader
from amdbot.logs.rank.ranker import Candidate, Ranker
from amdbot.logs.rank.wording import wording_of
from amdbot.logs.rules.packs import load_rules
from training import datasets
from training.datasets import Example
from training.fit import Choice, Table

ROOT = Path(__file__).parent.parent
WEIGHTS = ROOT / "classifiers/knowledge/logs/weights.toml"
HEADER = """\
# The ranker's weights: a line's score is the sum over its features. `python -m training` writes this file.
# Trained on LogChunks (Brandt, Panichella, Zaidman and Beller), BugSwarm (Tomassi and others), LogDx-CI
# (Bowen Qin, CC BY 4.0), model-labelled logs rebuilt from public reports, and tests/corpus.

[weights]
"""
FRAME_PACKS = ("actions", "other_ci", "noise")
WITHOUT_RULES = 0.5
"""The weight of a log's second reading, without its tool's rules, which stands for an unknown tool."""


class Recorder(Ranker):
    """Keeps the lists that it was asked to rank."""

    def __init__(self) -> None:
        super().__init__({})
        self.asked: list[list[Candidate]] = []

    def rank(self, candidates: list[Candidate]) -> list[Candidate]:
        self.asked.append(candidates)
        return super().rank(candidates)


def choices_of(examples: list[Example]) -> Iterator[Choice]:
    recorder, logs_of = Recorder(), Counter(example.project for example in examples)
    frame = [rule for rule in load_rules(Profile()) if rule.origin in FRAME_PACKS]
    readers = {LogReader(Profile(), recorder): 1.0, LogReader(Profile(), recorder, frame): WITHOUT_RULES}
    for example in examples:
        for reader, weight in readers.items():
            recorder.asked = []
            reader.read(example.log, to_compare=False)
            useful = (each for each in recorder.asked if any(c.hit.line in example.causes for c in each))
            if candidates := next(useful, None):
                right = _best_said(candidates, example.causes)
                features = [candidate.features for candidate in candidates]
                yield Choice(example.project, features, right, weight / logs_of[example.project] ** 0.5)


def _best_said(candidates: list[Candidate], causes: frozenset[int]) -> list[bool]:
    """A label covers a whole block. Its frames and its closing lines count only where it has nothing else."""
    marked = [candidate.hit.line in causes for candidate in candidates]
    telling = [each.hit.line in causes and wording_of(each.hit.text).has_news for each in candidates]
    return telling if any(telling) else marked


def report(examples: list[Example], table: Table, folds: int) -> None:
    """Reads each log whole, with weights that were fitted without its project."""
    projects = list(dict.fromkeys(example.project for example in examples))
    results = defaultdict(list)
    for fold in range(folds):
        left_out = frozenset(projects[fold::folds])
        reader = LogReader(Profile(), Ranker(table.fit(without=left_out)))
        for example in (example for example in examples if example.project in left_out):
            main = reader.read(example.log, to_compare=False).failures[:1]
            headline = any(failure.headline.line in example.causes for failure in main)
            excerpt = any(line.line in example.causes for failure in main for line in failure.excerpt)
            results[example.source].append((headline, excerpt))
            if not headline:
                print("missed:", example.log.name, [failure.headline.text[:100] for failure in main])
    for source, found in results.items():
        headlines, excerpts = (sum(column) / len(found) for column in zip(*found, strict=True))
        print(f"{source}: {len(found)} logs, headline {headlines:.1%}, excerpt {excerpts:.1%}")


def examples_of(options: argparse.Namespace, folder: Path) -> Iterator[Example]:
    projects = set(options.projects.read_text("utf-8").split()) if options.projects else None
    yield from datasets.logchunks(options.logchunks, projects, folder) if options.logchunks else []
    yield from datasets.bugswarm(options.bugswarm, projects, folder) if options.bugswarm else []
    yield from datasets.logdx(options.logdx) if options.logdx else []
    yield from (example for file in options.cases for example in datasets.cases(file, folder))
    yield from datasets.corpus(ROOT / "tests/corpus")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--logchunks", type=Path, help="a clone of lacinoire/master-thesis")
    parser.add_argument("--bugswarm", type=Path, help="a clone of tdurieux/BugSwarm-dissection")
    parser.add_argument(
        "--projects", type=Path, help="read only the projects of those two that this file lists"
    )
    parser.add_argument("--logdx", type=Path, help="a folder of LogDx-CI's cases")
    parser.add_argument(
        "--cases", type=Path, nargs="+", default=[], help="as for benchmarks/accuracy.py classes"
    )
    parser.add_argument("--folds", type=int, default=10, help="each leaves out its share of the projects")
    parser.add_argument("--write", action="store_true", help="replace the bundled weights")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        examples = [example for example in examples_of(options, Path(folder)) if example.causes]
        table = Table(list(choices_of(examples)))
        if options.write:
            lines = [f'"{name}" = {weight}\n' for name, weight in table.fit().items()]
            WEIGHTS.write_text(HEADER + "".join(lines), "utf-8")
        report(examples, table, options.folds)


if __name__ == "__main__":
    main()
