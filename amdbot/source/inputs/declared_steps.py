"""A pipeline's steps as files in the tree declare them: what each depends on, and which tests it names."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from amdbot.config import Profile, matches
from amdbot.model import Registration
from amdbot.source.git.tree import Tree
from amdbot.source.parse.safe_yaml import items, load_yaml, strings_in, table

MAX_FILES = 200
MAX_STEPS = 3000
MAX_PATHS = 500
"""Of a step's dependencies, and of a command's arguments."""
MAX_COMMANDS = 100
MAX_SCRIPT = 50_000

_RUNS_TESTS = re.compile(r"\b(?:pytest|torchrun|python[\d.]*)\b(?! -m pip)")
_ARGUMENT = re.compile(r"(--(?:ignore(?:-glob)?|deselect)[= ]+|-not -\w+ )?[\"']?([^\s\"']+)")
_SCRIPT = re.compile(r"(?<![\w./-])[\w./-]+\.sh\b")


class _Paths:
    """Some files, folders and shell patterns, less others."""

    def __init__(self, given: list[str], left_out: list[str]) -> None:
        self._given, self._left_out = ({path.rstrip("/") for path in each} for each in (given, left_out))
        self._given_patterns, self._left_out_patterns = (
            [path for path in each if 0 < path.count("*") < 5] for each in (given, left_out)
        )

    def __contains__(self, file: str) -> bool:
        def holds(paths: set[str], patterns: list[str]) -> bool:
            return not paths.isdisjoint(_with_folders(file)) or bool(patterns and matches(file, patterns))

        return holds(self._given, self._given_patterns) and not holds(self._left_out, self._left_out_patterns)


@dataclass(frozen=True)
class DeclaredStep:
    key: str
    registration: Registration
    dependencies: _Paths
    commands: list[_Paths]
    """What each command that may run tests is given."""

    def names(self, test: str) -> bool:
        """A command is given the test or its folder. Its `-k` or `-m` may still leave out every case."""
        return any(test in command for command in self.commands)


def read_steps(tree: Tree, profile: Profile) -> tuple[list[DeclaredStep], list[str]]:
    """The steps, each followed by its mirrors, and the files that could not be read."""
    files = sorted(path for path in tree.paths if matches(path, profile.steps.files))
    steps: list[DeclaredStep] = []
    unread = files[MAX_FILES:]
    for file in files[:MAX_FILES]:
        document = load_yaml(tree.read(file) or "")
        declared = [table(step) for step in items(table(document).get("steps"))]
        copies = [copy for step in declared for copy in _with_mirrors(step, profile)]
        if document is None or len(steps) + len(copies) > MAX_STEPS:
            unread.append(file)
        else:
            steps += [_step(copy, file, tree, profile) for copy in copies]
    return steps, unread


def _with_mirrors(step: dict[str, Any], profile: Profile) -> Iterator[dict[str, Any]]:
    """A mirror is the step on other hardware. It has both lists of dependencies, and else its own values."""
    if not _text(step, "label"):
        return
    yield step
    depends = profile.steps.dependencies
    for name, mirror in table(step.get("mirror")).items():
        if name in profile.steps.mirrors and isinstance(mirror, dict):
            label = profile.steps.mirrors[name].replace("{device}", _text(mirror, "device"))
            yield (
                step
                | mirror
                | {
                    "label": _text(mirror, "label") or label.replace("{label}", _text(step, "label")),
                    "key": _text(step, "key") and f"{name}-{_text(step, 'key')}",
                    depends: [step.get(depends, []), mirror.get(depends, [])],
                }
            )


def _step(step: dict[str, Any], file: str, tree: Tree, profile: Profile) -> DeclaredStep:
    label = _text(step, "label")
    backend = profile.backend(profile.steps.workflow, label)
    registration = Registration(
        hardware=backend.name if backend else "",
        suite=re.sub(r"(?i)\s*(?:shard )?%N(?:/%t)?", "", label),
        optional=_text(step, "optional").lower() in ("true", "yes", "on"),
    )
    folder = _in_tree(_text(step, "working_dir") or profile.steps.working_dir, "", profile)
    script = "\n".join(strings_in(step.get("commands", [])))
    # Some steps keep their pytest commands in a shell script.
    called = dict.fromkeys(
        _in_tree(path, folder, profile) for path in _SCRIPT.findall(script[:MAX_SCRIPT])[:5]
    )
    scripts = [script, *(tree.read(path) or "" for path in called)]
    commands = (command for each in scripts for command in _commands(each, folder, profile))
    dependencies = [file, *strings_in(step.get(profile.steps.dependencies, []))][:MAX_PATHS]
    return DeclaredStep(
        key=_text(step, "key"),
        registration=registration,
        dependencies=_Paths(dependencies, [path[1:] for path in dependencies if path.startswith("!")]),
        commands=list(islice(commands, MAX_COMMANDS)),
    )


def _commands(script: str, folder: str, profile: Profile) -> Iterator[_Paths]:
    lines = re.sub(r"(?m)(?:^|\s)#.*", "", script[:MAX_SCRIPT]).replace("\\\n", " ")
    for line in re.split(r"&&|\|\||;|\n", lines):
        if moved := re.fullmatch(r"\s*cd ([\w./-]+)\s*", line):
            folder = _in_tree(moved[1], folder, profile)
        elif _RUNS_TESTS.search(line):
            given: list[str] = []
            ignored: list[str] = []
            for ignores, word in _ARGUMENT.findall(line)[:MAX_PATHS]:
                path, _, case = word.partition("::")
                # Leaving out one case leaves the file in.
                if not (ignores and case) and (ignores or re.match(r"[\w./]", path)):
                    (ignored if ignores else given).append(_in_tree(path, folder, profile))
            yield _Paths(given, ignored)


def _in_tree(path: str, folder: str, profile: Profile) -> str:
    """From the repository's root, which is `.`."""
    root = profile.steps.workspace.rstrip("/")
    if root and f"{path}/".startswith(f"{root}/"):
        path, folder = path[len(root) + 1 :], ""
    return posixpath.normpath(posixpath.join(folder, path))


@lru_cache(maxsize=1024)
def _with_folders(file: str) -> list[str]:
    return [file, *(file[:at] for at, sign in enumerate(file) if sign == "/")]


def _text(step: dict[str, Any], key: str) -> str:
    return value.strip()[:300] if isinstance(value := step.get(key), str) else ""
