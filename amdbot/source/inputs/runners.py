"""Which runner a test file belongs to, and the folder in which that runner starts."""

import posixpath
import re
from typing import Any

from amdbot.config import knowledge
from amdbot.model import Failure
from amdbot.model.selection import Selection
from amdbot.source.reach.codebase import Codebase, folders_above


def selection_of_file(path: str, codebase: Codebase) -> Selection | None:
    """By the runner whose manifest is nearest. None when no known runner takes the file."""
    found = []
    for name, runner in knowledge("runners")["runners"].items():
        folders = _manifest_folders(path, runner, codebase) if "files" in runner else []
        if folders and (fits := re.fullmatch(runner["files"], f"./{_below(folders[0], path)}")):
            start = folders[-1] if runner.get("outermost") else folders[0]
            fields = {"path": _below(start, path), "module": _below(start, folders[0]), **fits.groupdict()}
            if "no_script" in runner and re.match(runner["no_script"], codebase.tree.read(path) or ""):
                fields["no_script"] = "yes"
            known = {key: value for key, value in fields.items() if value}
            found.append((len(folders[0]), Selection(runner=name, folder=start, fields=known)))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def selection_of_failure(failure: Failure, test_files: list[str], codebase: Codebase) -> Selection | None:
    """Of its first test's file. Where that is not known, the folder of the runner's only project."""
    printed = failure.tests[0].file if failure.tests else ""
    files = [path for path in test_files if f"/{path}".endswith(f"/{printed}")] or test_files
    if files and (selection := selection_of_file(files[0], codebase)):
        return selection
    runner = knowledge("runners")["runners"].get(failure.selection and failure.selection.runner, {})
    manifests = codebase.ending_in(runner["manifest"]) if "manifest" in runner else []
    tops = {(_manifest_folders(path, runner, codebase) or [""])[-1] for path in manifests}
    return Selection(folder=tops.pop()) if len(tops) == 1 else None


def _manifest_folders(path: str, runner: dict[str, Any], codebase: Codebase) -> list[str]:
    """Above a file, the nearest first. A runner that has no manifest starts at the root."""
    if "manifest" not in runner:
        return [""]
    manifests = {folder: posixpath.join(folder, runner["manifest"]) for folder in folders_above(path)}
    return [
        folder
        for folder, manifest in manifests.items()
        if manifest in codebase.tree.paths
        and ("mentions" not in runner or runner["mentions"] in (codebase.tree.read(manifest) or ""))
    ]


def _below(folder: str, path: str) -> str:
    return path[len(folder) :].lstrip("/")
