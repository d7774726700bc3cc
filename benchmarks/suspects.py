"""How well suspects are ranked when the log names only the failing test, on a repository's real history.

    python benchmarks/suspects.py GIT_DIR [--head REV] [--ranges 40] [--skip 0] [--profile NAME]

A commit that changes code and rewrites lines of an existing test would often have broken that test, had it
left the test alone. So its edits of tests are hidden, the test is put back as it was, and it is said to fail
at the end of a range of 30 real commits. No test is run. There is no error to go by, which is the hard case.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amdbot.config import Profile, load_profile
from amdbot.model import Change, Failure, Job, Line, Run, TestId
from amdbot.model.suspects import Clue
from amdbot.source import Repository, Tree
from amdbot.source.git.cache import BlobCache
from amdbot.source.reach.roles import is_named_as_test, is_test_support
from amdbot.source.suspects.clues import ClueFinder
from amdbot.triage.suspects import rank

COMMITS = 30
CASES_PER_RANGE = 3


class Case(NamedTuple):
    changes: list[Change]
    guilty: int
    clues: list[list[Clue]]


def rewritten_test(change: Change, profile: Profile) -> str | None:
    """The test that lost the most lines, in a commit that changes code too, and few tests."""
    tests = [file for file in change.files if is_named_as_test(file.path, profile)]
    has_code = any(file.path.endswith(".py") and not is_test_support(file.path) for file in change.files)
    lost = {file.path: (file.patch or "").count("\n-") for file in tests if file.status == "modified"}
    test = max(lost, key=lost.__getitem__, default=None)
    return test if test and lost[test] and has_code and len(tests) <= 3 else None


def with_old_file(tree: Tree, before: Tree, path: str) -> Tree:
    tree._entries[path] = before._entries[path]
    tree.sha += f" with the {path} of {before.sha}"  # It is a cache's key.
    return tree


def cases(repository: Repository, head: str, ranges: range, profile: Profile) -> Iterator[Case]:
    cache = BlobCache(None)
    for number in ranges:
        changes = repository.commit_changes(f"{head}~{(number + 1) * COMMITS}", f"{head}~{number * COMMITS}")
        tests = [(index, rewritten_test(change, profile)) for index, change in enumerate(changes)]
        fitting = sorted(((i, test) for i, test in tests if test), key=lambda each: changes[each[0]].head_sha)
        for index, test in fitting[:CASES_PER_RANGE]:
            guilty, shown = changes[index], list(changes)
            files = [file for file in guilty.files if not is_named_as_test(file.path, profile)]
            shown[index] = guilty.model_copy(update={"files": files})
            tree = with_old_file(
                repository.tree(changes[-1].head_sha), repository.tree(guilty.base_sha), test
            )
            headline = Line(line=1, text="AssertionError")
            failure = Failure(class_="test_failure", headline=headline, fingerprint="", tests=[TestId(test)])
            run, job = Run(id=1, workflow="CI"), Job(id=1, name="test", state="failed")
            yield Case(shown, index, ClueFinder(shown, profile, tree, cache).clues(run, job, failure))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("git", type=Path)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--ranges", type=int, default=40)
    parser.add_argument("--skip", type=int, default=0, help="how many of the newest ranges to leave out")
    parser.add_argument("--profile")
    options = parser.parse_args()
    profile = load_profile(options.profile) if options.profile else Profile()
    ranges, places, chances = range(options.skip, options.skip + options.ranges), [], []
    with Repository.local(options.git) as repository:
        for case in cases(repository, options.head, ranges, profile):
            suspects = rank([change.commits[0] for change in case.changes], case.clues)
            places.append([suspect.sha for suspect in suspects].index(case.changes[case.guilty].head_sha) + 1)
            chances.append(suspects[0].chance)
    total = len(places)
    print(
        f"{total} breaks: first in {places.count(1) / total:.0%}, among three in "
        f"{sum(place <= 3 for place in places) / total:.0%}. "
        f"The first had a mean chance of {sum(chances) / total:.0%}"
    )


if __name__ == "__main__":
    main()
