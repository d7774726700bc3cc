"""Makes the corpus's logs by running the tools: `python -m tests.corpus.remake [GROUP[/CASE]]...`.

Each file in recipes/ is a small project that works, as `[files]`, and its `[cases]`. A case has:

    steps    the job's scripts, which run until one fails
    edit     a script that runs first and is not logged: it puts the fault in
    files    more files, or other contents
    bare     true for the tools' output alone, without the lines and timestamps that GitHub Actions adds

The tools come from the PATH, and each recipe's first lines name them.
"""

import os
import re
import socket
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
WORKSPACE = "/home/runner/work/shop/shop"


def run_job(case, folder):
    names = ["PATH", "HOME", "NODE_MODULES"]
    env = {name: os.environ[name] for name in names if name in os.environ}
    env |= {"CI": "true", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(["bash", "-ec", case.get("edit", "")], cwd=folder, env=env, check=True)
    lines = []
    for script in case["steps"]:
        (folder.parent / "step.sh").write_text(script)
        command = ["bash", "-e", str(folder.parent / "step.sh")]
        done = subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = done.stdout.decode().removesuffix("\n").split("\n") if done.stdout else []
        lines += output if case.get("bare") else as_step(script, output, done.returncode)
        if done.returncode:
            break
    if case.get("bare"):
        return lines
    lines = ["Complete job name: ci", *lines, "Post job cleanup.", "Cleaning up orphan processes"]
    return [f"2026-01-02T03:{n // 60:02}:{n % 60:02}.0000000Z {line}" for n, line in enumerate(lines)]


def as_step(script, output, code):
    source = script.strip().split("\n")
    header = [f"##[group]Run {source[0]}", *(f"\x1b[36;1m{line}\x1b[0m" for line in source)]
    end = [f"##[error]Process completed with exit code {code if code > 0 else 128 - code}."] if code else []
    return [*header, "shell: /usr/bin/bash -e {0}", "##[endgroup]", *output, *end]


def as_on_a_runner(text, folder):
    """With this machine's paths and name, and the package registry's host, replaced."""
    places = {
        str(folder): WORKSPACE,
        str(folder.parent): "/home/runner/work/_temp",
        os.environ.get("NODE_MODULES", "\0"): f"{WORKSPACE}/node_modules",
        sys.prefix: "/opt/python",
        sys.base_prefix: "/opt/python",
        str(Path.home()) + "/": "/home/runner/",
    }
    for place, name in places.items():
        text = re.sub(rf"(?:(?:\.\./)*\.\.)?{re.escape(place)}", name, text)
    text = re.sub(r"[\w./-]*/(?=lib/python3|bin/python)", "/opt/python/", text)
    text = re.sub(r"https://[\w.]+/maven2", "https://packages.example/maven2", text)
    return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "runner", text)


def remake(name, project, case):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "shop")
        for path, text in (project | case.get("files", {})).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        text = as_on_a_runner("\n".join(run_job(case, folder)) + "\n", folder)
    log = HERE / "logs" / f"{name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text(text)


def main(wanted):
    for path in sorted(HERE.glob("recipes/*.toml")):
        recipe = tomllib.loads(path.read_text())
        for title, case in recipe["cases"].items():
            if not wanted or {path.stem, f"{path.stem}/{title}"} & set(wanted):
                print(f"{path.stem}/{title}")
                remake(f"{path.stem}/{title}", recipe["files"], case)


if __name__ == "__main__":
    main(sys.argv[1:])
