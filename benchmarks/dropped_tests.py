"""Lists what amdbot would say of deleted and skipped tests, for a run of real commits.

    python benchmarks/dropped_tests.py GIT_DIR [--head REV] [--commits N] [--profile NAME]

Each commit is read with its trees, and again from its diff alone.
"""

import argparse
import subprocess
from collections import Counter
from pathlib import Path

from amdbot.config import Profile, load_profile
from amdbot.model import Change, SourceFacts
from amdbot.source import Repository, Tree, examine
from amdbot.source.cases.dropped import dropped_tests
from amdbot.source.git.cache import BlobCache
from amdbot.source.parse.file_change import FileChange
from amdbot.source.reach.codebase import Codebase
from amdbot.triage.report.dropped import dropped_warnings, unguarded


def with_trees(change: Change, facts: SourceFacts, profile: Profile, head: Tree, base: Tree) -> SourceFacts:
    """Leaves out the search for covering tests, which would be most of the time."""
    files = [FileChange(file, head, base) for file in change.files]
    codebase = Codebase(head, profile, BlobCache(None))
    found = dropped_tests(list(zip(files, facts.edits, strict=True)), profile, codebase)
    return facts.model_copy(update={"dropped_tests": found})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("git", type=Path)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--profile", default="sglang")
    options = parser.parse_args()
    profile, counts = load_profile(options.profile), Counter[str]()
    listing = ["git", "-C", options.git, "rev-list", "--no-merges", f"-{options.commits}", options.head]
    with Repository.local(options.git) as repository:
        for sha in subprocess.check_output(listing, text=True).split():
            change = repository.change(f"{sha}^", sha)
            from_diff = examine(change, [], {}, profile)
            facts = with_trees(change, from_diff, profile, repository.tree(sha), repository.tree(f"{sha}^"))
            said, said_of_diff = (dropped_warnings(each, profile) for each in (facts, from_diff))
            counts["commits"] += 1
            counts["with a warning"] += bool(said)
            counts["with a next step"] += bool(unguarded(facts))
            counts["with a warning from the diff alone"] += bool(said_of_diff)
            counts["with a warning from only one of the two"] += bool(said) != bool(said_of_diff)
            if said or said_of_diff:
                print(sha[:9], change.commits[0].title if change.commits else "", *said, sep="\n    ")
                print(
                    *(f"    From the diff alone: {each}\n" for each in said_of_diff if each not in said),
                    sep="",
                    end="",
                )
    print(*(f"{number:5} {what}" for what, number in counts.items()), sep="\n")


if __name__ == "__main__":
    main()
