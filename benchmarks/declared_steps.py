"""Reads vLLM's steps from its tree, and compares them with what its own pipeline generator makes of them.

    python benchmarks/declared_steps.py VLLM_GIT_DIR CI_INFRA_CHECKOUT

It imports the generator from a checkout of vllm-project/ci-infra. Each file in turn is the change.
"""

import argparse
import re
import sys
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

import yaml

from amdbot.config import load_profile, matches
from amdbot.model import Job
from amdbot.source import Repository
from amdbot.source.inputs.declared_steps import read_steps
from amdbot.source.inputs.step_facts import StepFinder

UNRUN_TESTS = "tools/pre_commit/test_tethering_allowlist.txt"
STATUS_NAME = 49
"""About as much of a label as a commit status keeps."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vllm", type=Path)
    parser.add_argument("infra", type=Path)
    options, profile = parser.parse_args(), load_profile("vllm")
    sys.path.insert(0, str(options.infra / "buildkite/pipeline_generator"))
    generator = import_module("buildkite_step")
    with Repository.local(options.vllm) as repository:
        tree = repository.tree("HEAD")
        paths, started = list(tree.paths), time.process_time()
        ours, unread = read_steps(tree, profile)
        print(f"{len(ours)} steps in {time.process_time() - started:.2f} s; {len(unread)} files unread")
        files = {path: tree.read(path) or "" for path in paths if matches(path, profile.steps.files)}
        unrun = set(re.findall(r"(?m)^[^#\s]+", tree.read(UNRUN_TESTS) or ""))

    theirs = {}
    for path, text in files.items():
        for step in map(generator.Step.from_yaml, yaml.safe_load(text)["steps"]):
            # The generator adds a step's own file as it reads the folder.
            step.source_file_dependencies = [*(step.source_file_dependencies or []), path]
            theirs[step.key] = step
            if mirror := (step.mirror or {}).get("amd"):
                theirs[f"amd-{step.key}"] = generator._get_amd_mirror_effective_step(step, mirror)
    tally, finder = Counter[str](), StepFinder(ours)
    for step in ours:
        other, label = theirs[step.key], step.registration.suite
        selected = (
            generator._source_file_dependencies_match(other.source_file_dependencies, [p]) for p in paths
        )
        tally["same files"] += list(selected) == [path in step.dependencies for path in paths]
        tally["same optional"] += bool(other.optional) == step.registration.optional
        is_amd = bool(re.match(r"mi\d|gfx|amd_cpu", other.device or ""))
        tally["AMD by label as by device"] += is_amd == (step.registration.hardware == "amd")
        status = "-".join(re.findall(r"[a-z0-9]+", label.lower().replace("+", " plus ")))[:STATUS_NAME]
        found = finder.suites_of(Job(id=0, name=status, state="passed"))
        tally[
            f"by a status's name: {'wrong' if label not in found else 'open' if found[1:] else 'found'}"
        ] += 1
    print(
        f"The generator has {len(theirs)}.",
        *(f"{what}: {number}" for what, number in tally.items()),
        sep="\n",
    )
    tests = [path for path in paths if re.fullmatch(r"tests/(?:.*/)?test_\w+\.py", path)]
    unnamed = {test for test in tests if not any(step.names(test) for step in ours)}
    print(f"Of {len(paths)} files, {len(tests)} are tests. No step names {len(unnamed)} of them,")
    print(f"among which are {len(unnamed & unrun)} of the {len(unrun)} that vLLM lists as run by no job")


if __name__ == "__main__":
    main()
