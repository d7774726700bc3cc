"""Runs a parity job: on the bundled kernel, on `--impl`, or on what a change edits."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kernels_smoke.change import GitChange, export
from kernels_smoke.parity.impl import FUNCTIONS, Code
from kernels_smoke.process import Workspace
from kernels_smoke.result import Apart, Check, CouldNotRun, Result
from kernels_smoke.worker import run_suite

if TYPE_CHECKING:
    from amdbot.source import Tree
    from kernels_smoke.parity.picking import Picked

_LINE_NUMBER = re.compile(r"(?<=\.py:)\d+")


def check_code(result: Result, workspace: Workspace, code: Code, *, builds: bool = True) -> None:
    # Triton chooses between interpreting and compiling once, at import, so this takes two processes.
    if run_suite(result, workspace, _suite(result, "parity"), code) and builds:
        run_suite(result, workspace, _suite(result, "amd_builds"), code)


def reproduce(result: Result, workspace: Workspace) -> None:
    run_suite(result, workspace, _suite(result, "incident"))


def check_change(result: Result, workspace: Workspace, change: GitChange) -> None:
    """Checks the head, and the base where the head fails. Only what the change broke fails."""
    from kernels_smoke.parity.picking import pick

    names = change.profile.smoke.functions.get(result.job) or FUNCTIONS[result.job]
    chosen = pick(change, names)
    if not chosen:
        raise CouldNotRun(
            f"the change edits no file that defines {' or '.join(names)}, nor one that it imports and uses. "
            "For other names, set smoke.functions in the profile"
        )
    for picked in chosen:
        head = _check_tree(result.job, workspace, change.head, picked, builds=True)
        result.toolchain, result.target = head.toolchain, head.target
        result.notes += [f"Loaded {picked.path} as {picked.module}, with its package.", *head.notes]
        if picked.unused:
            result.notes.append(f"Changed, but not used by what was checked: {', '.join(picked.unused)}.")
        base = Result(result.job)
        if (failed := head.having("fail")) and (before := picked.on_base(change)):
            builds = any(check.mode == "compiled" for check in failed)
            base = _check_tree(result.job, workspace, change.base, before, builds=builds)
        add_new(result, head, base, picked.path)


def _suite(result: Result, name: str) -> str:
    return f"{__package__}.{result.job.removesuffix('-parity')}:{name}"


def _check_tree(job: str, workspace: Workspace, tree: "Tree", picked: "Picked", *, builds: bool) -> Result:
    folder = workspace.folder / tree.sha
    root = folder / picked.root
    if not root.exists():
        export(tree, (path for path in tree.paths if Path(path).is_relative_to(picked.root)), folder)
    found = Result(job)
    specs = [f"{picked.module}:{function}" for function in picked.functions]
    check_code(found, workspace, Code(specs, str(root), picked.kernels), builds=builds)
    for check in found.checks:
        check.detail, check.output = (text.replace(f"{folder}/", "") for text in (check.detail, check.output))
    return found


def add_new(result: Result, head: Result, base: Result, path: str) -> None:
    """Adds the head's checks, but sets apart those that fail on the base in the same way."""
    before = {check.name: check for check in base.having("fail")}
    inherited = []
    for check in head.checks:
        old = before.get(check.name) if check.status == "fail" else None
        if old and _cause(old) == _cause(check):
            inherited.append(check)
        elif old:
            result.checks.append(replace(check, detail=f"{check.detail}. The base fails too: {old.detail}"))
        else:
            result.checks.append(check)
    result.apart += (Apart(check.name, f"it fails on the base too: {check.detail}") for check in inherited)
    # To compile says nothing of a kernel's results.
    if inherited and not any(check.mode != "compiled" for check in head.having("pass")):
        detail = (
            f"no case passes here, on the base either ({inherited[0].detail}), so the change is unchecked"
        )
        result.checks.insert(0, Check(path, "could_not_run", detail, output=inherited[0].output))


def _cause(check: Check) -> str:
    return _LINE_NUMBER.sub("", check.detail)
