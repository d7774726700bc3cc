"""The settings files that a job's tools read without being given their names."""

import posixpath
import re
from weakref import WeakKeyDictionary

from amdbot.config import knowledge
from amdbot.source.parse.file_change import FileChange
from amdbot.source.patterns import any_of

_TOOLS: list[dict[str, str]] = knowledge("source")["settings"]["tools"]
_TOOLS_OF: WeakKeyDictionary[FileChange, list[str]] = WeakKeyDictionary()
_SHARED = any_of("settings.shared")
_INSTALLS = any_of("settings.installs")
_WRAPPERS = any_of("settings.wrappers")


def tool_reading(change: FileChange, commands: str) -> str | None:
    """The tool among the commands whose settings the change edits."""
    patterns = (rf"(?<![\w-])(?:{tool})(?![\w.-])" for tool in _tools_of(change))
    found = (re.search(pattern, without_installs(commands)) for pattern in patterns)
    return next((each[0] for each in found if each), None)


def wrapper_reading(change: FileChange, commands: str) -> str | None:
    """A task runner among the commands, which may start a tool whose settings the change edits."""
    found = _WRAPPERS.search(without_installs(commands)) if _tools_of(change) else None
    return found[0] if found else None


def is_in_working_folder(change: FileChange, commands: str) -> bool:
    """It lies at the top of the tree, or in a folder that the commands name."""
    folders = (posixpath.dirname(path).removesuffix(".cargo").rstrip("/") for path in change.paths)
    return any(not f or re.search(rf"(?<![\w-]){re.escape(f)}(?![\w.-])", commands) for f in folders)


def without_installs(commands: str) -> str:
    return _INSTALLS.sub("", commands.replace("\\\n", " "))


def _tools_of(change: FileChange) -> list[str]:
    """Worked out once, since a job whose name fits none is examined as each of its workflow's."""
    if change not in _TOOLS_OF:
        reading = (tool for tool in _TOOLS if any(_sets(tool, path, change) for path in change.paths))
        _TOOLS_OF[change] = [tool["command"] for tool in reading]
    return _TOOLS_OF[change]


def _sets(tool: dict[str, str], path: str, change: FileChange) -> bool:
    if "files" in tool and re.search(rf"(?:^|/)(?:{tool['files']})$", path):
        return True
    if "section" not in tool or not _SHARED.fullmatch(posixpath.basename(path)):
        return False
    before, after = (_sections(version.text or "", tool["section"]) for version in (change.old, change.new))
    return before != after or (bool(after) and change.file.status == "renamed")


def _sections(text: str, name: str) -> list[str]:
    """A tool's lines in an INI or TOML file, without blank lines and comments."""
    lines, inside = [], False
    for line in text.removeprefix("\ufeff").splitlines():
        if line.startswith("["):
            inside = bool(re.match(rf"\[+ *(?:tool[.:])?(?:{name})\b", line))
        if inside and line.strip()[:1] not in ("", "#", ";"):
            lines.append(line.strip())
    return lines
