"""Runs `amdbot smoke jit-build` on each of a repository's last commits to its JIT sources.

    python benchmarks/jit_replay.py SGLANG_GIT_DIR [--commits 60] [--keep DIR] [-- FLAGS FOR jit-build]

It prints a line for each commit, and each new break with its place, to be confirmed by reading the commit.
With `--keep`, each report is saved there and a second run goes on where the first stopped.
"""

import argparse
import json
import os
import posixpath
import subprocess
import sys
from collections import Counter
from pathlib import Path

from amdbot.config import load_profile


def last_commits(git: str, head: str, profile: str, count: int) -> list[tuple[str, str]]:
    jit = load_profile(profile).jit
    folders = [posixpath.join(root, name) for root in jit.roots for name in (jit.source_dir, jit.include_dir)]
    log = ["git", "-C", git, "log", "--no-merges", f"-{count}", "--format=%h %s", head, "--", *folders]
    return [tuple(line.split(" ", 1)) for line in subprocess.check_output(log, text=True).splitlines()]


def build(git: str, commit: str, profile: str, flags: list[str]) -> dict:
    change = ["--git", git, "--base", f"{commit}^", "--head", commit, "--profile", profile]
    command = [sys.executable, "-m", "kernels_smoke", "jit-build", *change, "--json", *flags]
    before = os.times()
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout)
    return report | {"cpu_seconds": sum(os.times()[2:4]) - sum(before[2:4])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("git")
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--commits", type=int, default=60)
    parser.add_argument("--profile", default="sglang")
    parser.add_argument("--keep", type=Path)
    options, flags = parser.parse_known_args()
    statuses, seconds = Counter(), 0.0
    for commit, subject in last_commits(options.git, options.head, options.profile, options.commits):
        kept = options.keep and options.keep / f"{commit}.json"
        if kept and kept.is_file():
            report = json.loads(kept.read_text())
        else:
            report = build(options.git, commit, options.profile, [flag for flag in flags if flag != "--"])
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_text(json.dumps(report))
        checks = Counter(check["status"] for check in report["checks"])
        statuses[report["status"]] += 1
        seconds += report["cpu_seconds"]
        counts = f"{checks['pass']:3} built {len(report['apart']):3} apart {report['cpu_seconds']:4.0f} s"
        print(f"{commit} {report['status']:13} {counts}  {subject[:70]}", flush=True)
        for check in report["checks"]:
            if check["status"] != "pass":
                print(f"    {check['status']}: {check['name']}: {check['detail'][:260]}", flush=True)
    print(f"{dict(statuses)} in {seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main()
