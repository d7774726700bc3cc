"""Runs amdbot's test commands with the real runners: `python -m benchmarks.reproduce [PROJECT...]`.

For each job of reproduce.toml, one test fails, `amdbot explain` reads the runner's log, and its `reproduce`
command must run that test alone and fail. Then `amdbot tests --commands` must run the project's `covers`.
The runners come from the PATH. Jest and Vitest must lie in a `node_modules/.bin` there.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.corpus.remake import as_step

PROJECTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
GIT = "git -c user.name=example -c user.email=example@example.org"


class Project:
    def __init__(self, recipe, scratch):
        self.scratch, self.folder = scratch, scratch / "work/shop/shop"
        for path, text in (PROJECTS.get(recipe.get("like"), recipe)["files"] | recipe["files"]).items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        if (tool := Path(shutil.which(recipe["needs"][0])).parent).name == ".bin":
            (self.folder / ".." / "node_modules").symlink_to(tool.parent)
        (self.folder / ".gitignore").write_text("target/\nbuild/\nout/\nCargo.lock\n__pycache__/\n")
        self.run(f"git init -b main && git add -A && {GIT} commit -m Start && git checkout -b edit")
        edit = {".py": "EDITED = 1", ".go": "var Edited = 1", ".rs": "pub fn edited() {}", ".sh": ":"}
        with (self.folder / recipe["source"]).open("a") as source:
            print(f"\n{edit.get(Path(recipe['source']).suffix, ';')}", file=source)

    def run(self, script, fail=""):
        """Its exit code, its output, and the marks of the tests that ran."""
        (ran := self.scratch / "ran").write_text("")
        env = os.environ | {"RAN": str(ran), "FAIL": fail, "CI": "true", "GOFLAGS": "-count=1"}
        env["AMDBOT_HOME"] = str(self.scratch / "home")
        done = subprocess.run(
            ["bash", "-ec", f"exec 2>&1; {script}"], cwd=self.folder, env=env, capture_output=True, text=True
        )
        return done.returncode, done.stdout, ran.read_text().split()

    def reproduce(self, job, mark, log):
        code, output, _ = self.run(job["run"], mark)
        log.write_text("\n".join(as_step(job["run"], output.splitlines(), code)) + "\n")
        code, output, _ = self.run(f"amdbot explain {job.get('report', log)} --git . --json")
        report = json.loads(output) if code == 0 else {"jobs": []}
        commands = [f["reproduce"] for each in report["jobs"] for f in each["failures"] if f["reproduce"]]
        code, _, ran = self.run(commands[0], mark) if commands else (0, "", [])
        return code != 0 and ran == [mark] and not (self.folder / "X").exists(), commands[:1], ran

    def cover(self, marks):
        commands = self.run("amdbot tests --commands 2>/dev/null")[1]
        code, _, ran = self.run(commands)
        return code == 0 and set(marks) <= set(ran), commands.splitlines(), ran


def trials(name, recipe, scratch, logs):
    project = Project(recipe, scratch)
    for number, job in enumerate(recipe["jobs"]):
        for mark in job["fail"]:
            yield mark, *project.reproduce(job, mark, logs / f"{name}-{number}-{mark}.log")
    if "covers" in recipe:
        yield "(tests)", *project.cover(recipe["covers"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=list(PROJECTS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to leave the logs")
    options, results = parser.parse_args(), []
    for name in options.projects:
        if missing := [tool for tool in PROJECTS[name]["needs"] if not shutil.which(tool)]:
            sys.exit(f"{name} needs {' and '.join(missing)} on the PATH")
        with tempfile.TemporaryDirectory() as folder:
            logs = (options.keep or Path(folder)).resolve()
            for mark, is_right, commands, ran in trials(name, PROJECTS[name], Path(folder), logs):
                results.append(is_right)
                verdict = "ok   " if is_right else f"WRONG, ran {ran}"
                print(f"{name:10}{mark:12}{verdict} {'; '.join(commands)}", flush=True)
    print(f"{sum(results)} of {len(results)} right")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
