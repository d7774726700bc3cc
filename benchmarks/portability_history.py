"""Runs the portability check on each commit of a history that touches an unhipified file.

    python benchmarks/portability_history.py GIT_DIR --profile NAME|FILE [--rev REV] [--patch-only] [--notes]

Prints each finding with its line of source, to be confirmed by reading, and then the counts.
"""

import argparse
import statistics
import subprocess
import time
from collections import Counter

from amdbot.config import load_profile
from amdbot.source import Repository
from amdbot.source.portability import check_portability, checked_files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("git")
    parser.add_argument("--profile", required=True)
    parser.add_argument("--rev", default="HEAD", help="a revision or a range")
    parser.add_argument("--patch-only", action="store_true", help="as with --diff: no tree")
    parser.add_argument("--notes", action="store_true", help="print the notes too")
    options = parser.parse_args()
    profile = load_profile(options.profile)
    command = ["git", "-C", options.git, "rev-list", "--reverse", "--min-parents=1", "--max-parents=1"]
    command += [options.rev, "--", *profile.portability.unhipified]
    commits = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()

    entries: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    seconds = []
    with Repository.local(options.git) as repository:
        for commit in commits:
            change, tree = repository.change(f"{commit}^", commit), repository.tree(commit)
            if not checked_files(change, profile):
                continue
            trees = (None, None) if options.patch_only else (tree, repository.tree(f"{commit}^"))
            start = time.perf_counter()
            found = check_portability(change, profile, *trees)
            seconds.append(time.perf_counter() - start)
            entries.update(entry.level for entry in found)
            flagged.update({entry.level for entry in found})
            for entry in found:
                if options.notes or entry.level == "finding":
                    source = (tree.read(entry.path) or "").split("\n")[entry.line - 1].strip()
                    print(
                        f"{commit[:10]} {entry.path}:{entry.line}: {entry.level}: {entry.text}\n    {source}"
                    )

    print(f"{len(seconds)} commits change unhipified C++")
    for level in ("finding", "note"):
        print(f"{entries[level]} {level}s, in {flagged[level]} commits")
    if seconds:
        print(
            f"The check took {statistics.median(seconds):.2f} s at the median, {max(seconds):.1f} s at most"
        )


if __name__ == "__main__":
    main()
