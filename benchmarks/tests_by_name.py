"""How many files get a test with and without links by name, a sample of those links, and their cost.

    python benchmarks/tests_by_name.py GIT_DIR PROFILE FOLDER... [--sample N] [--seed N]

Each Python file under the folders, apart from `__init__.py`, is taken as changed, with no changed definition.
The sample has one link by name for each of N files, drawn from those that a report would show.
"""

import argparse
import random
import statistics
import time
from pathlib import Path
from unittest.mock import patch

from amdbot.config import Profile, load_profile
from amdbot.model import ChangedFile
from amdbot.source import Repository, Tree
from amdbot.source.covering import closest_tests
from amdbot.source.git.cache import BlobCache
from amdbot.source.named.finder import links_by_name
from amdbot.source.parse.file_change import FileChange
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.roles import is_named_as_test

TIMED_FILES = 9


def added_seconds(path: str, tree: Tree, profile: Profile) -> float:
    """Of amdbot's own CPU time, with an empty cache."""
    codebase = Codebase(tree, profile, BlobCache(None))
    tests = [each for each in tree.paths if is_named_as_test(each, profile)]
    started = time.process_time()
    links_by_name([path], tests, codebase)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("git", type=Path)
    parser.add_argument("profile")
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    profile, dice = load_profile(options.profile), random.Random(options.seed)
    with Repository.local(options.git) as repository:
        tree = repository.tree("HEAD")
        modules = [path for path in tree.paths if path.endswith(".py") and not path.endswith("__init__.py")]
        folders = {
            each: {path for path in modules if path.startswith(f"{each}/")} for each in options.folders
        }
        paths = sorted(set().union(*folders.values()))
        changes = [FileChange(ChangedFile(path=path), tree, tree) for path in paths]
        codebase = Codebase(tree, profile, BlobCache(None))
        with patch("amdbot.source.covering.links_by_name", return_value={}):
            before = {each.covers for each in closest_tests(changes, codebase)}
        shown = closest_tests(changes, codebase)
        print("| Folder | Files | With a test, without links by name | With them |\n|---|---|---|---|")
        for folder, files in folders.items():
            after = files & {each.covers for each in shown}
            print(f"| `{folder}` | {len(files)} | {len(files & before)} | {len(after)} |")
        linked = sorted({each.covers for each in shown if each.via})
        for path in dice.sample(linked, min(options.sample, len(linked))):
            link = dice.choice([each for each in shown if each.via and each.covers == path])
            print(path, link.test, link.via, sep="\t")
        seconds = [added_seconds(path, tree, profile) for path in dice.sample(paths, TIMED_FILES)]
        print(f"Added for one file: median {statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
