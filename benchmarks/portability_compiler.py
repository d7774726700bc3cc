"""Sets the portability check beside hipcc, on every JIT source of one commit.

    python benchmarks/portability_compiler.py GIT_DIR --profile NAME|FILE [--rev REV] [--saved FILE]

Whether a source is meant for ROCm plays no part: the question is only whether hipcc refuses it. The builds
take minutes, so `--saved` keeps their result, and reads it where it exists.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from posixpath import basename
from tempfile import TemporaryDirectory

from amdbot.config import load_profile, matches
from amdbot.source import Repository
from amdbot.source.portability.build import RocmBuild

AUTHOR = {
    f"GIT_{who}_{what}": "a@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def build_all(source: str, rev: str, profile: str) -> str:
    """The JSON of `jit-build` for a change that adds every file."""
    with TemporaryDirectory() as folder:

        def git(*arguments: str) -> str:
            command = ["git", "-C", folder, *arguments]
            return subprocess.check_output(command, input="", text=True, env=os.environ | AUTHOR).strip()

        git("clone", "--quiet", "--bare", "--shared", str(Path(source).resolve()), ".")
        base = git("commit-tree", git("mktree"), "-m", "Nothing")
        head = git("commit-tree", f"{rev}^{{tree}}", "-p", base, "-m", "Everything")
        job = [sys.executable, "-m", "kernels_smoke", "jit-build", "--arch", "gfx950", "--json"]
        change = ["--git", folder, "--base", base, "--head", head, "--profile", profile]
        return subprocess.run([*job, *change], stdout=subprocess.PIPE, text=True).stdout


def errors_by_source(result: dict) -> dict[str, str]:
    """By file name, hipcc's error for any module of that one source. Empty where all of them build."""
    errors: dict[str, str] = {}
    built = [(c["name"], c["detail"] * (c["status"] == "fail")) for c in result["checks"] if c["mode"]]
    for title, error in built + [
        (a["name"], a["reason"]) for a in result["apart"] if "error:" in a["reason"]
    ]:
        name = title.partition(" by ")[0]
        errors[name] = errors.get(name) or error
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("git")
    parser.add_argument("--profile", required=True)
    parser.add_argument("--rev", default="HEAD")
    parser.add_argument("--saved", type=Path, metavar="FILE")
    options = parser.parse_args()
    if options.saved and options.saved.exists():
        text = options.saved.read_text()
    else:
        text = build_all(options.git, options.rev, options.profile)
        if options.saved:
            options.saved.write_text(text)
    settings, counts = load_profile(options.profile).portability, Counter[str]()
    with Repository.local(options.git) as repository:
        build = RocmBuild(settings, tree := repository.tree(options.rev))
        sources = [path for path in tree.paths if matches(path, settings.unhipified)]
        for name, error in sorted(errors_by_source(json.loads(text)).items()):
            paths = [path for path in sources if basename(path) == name]
            paths = [path for path in paths if "/include/" not in path] or paths
            if len(paths) != 1:
                counts["left out: no one file has its name"] += 1
                continue
            outcome = build.compile(paths[0], build.statements(paths[0]))
            found = [use for use in outcome.missing if use.certain]
            if bool(found or outcome.stops_with_error) == bool(error):
                by_device_code = found and all(use.kind in ("mask", "ptx") for use in found)
                how = ", by masks or PTX alone" if by_device_code else ""
                counts[f"both {'refuse' if error else 'accept'}{how}"] += 1
            elif error:
                counts["missed"] += 1
                print(f"missed {name}: {error}")
            else:
                counts["wrongly refused"] += 1
                print(f"wrongly refused {name}: {[(use.subject, use.via, use.line) for use in found[:3]]}")
    for what, number in sorted(counts.items()):
        print(f"{number:4} {what}")


if __name__ == "__main__":
    main()
