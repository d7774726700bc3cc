"""The tests that a change takes out of CI and leaves in the tree: by their registration, or by a setting."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from amdbot.config import Profile, knowledge, matches
from amdbot.model import DroppedTest, Registration
from amdbot.source.cases.markers import Line, nested_lines
from amdbot.source.parse.file_change import FileChange, Version
from amdbot.source.parse.registry import registrations_in

_DROPPED = knowledge("coverage")["dropped"]

_Loss = Literal["unregistered", "disabled", "nightly"]

_LOSSES: tuple[_Loss, ...] = ("unregistered", "disabled", "nightly")
_ARGUMENTS: dict[_Loss, str] = {"disabled": r"\s+disabled *= *(?!None)", "nightly": r"\s+nightly *= *True"}


def lost_registrations(before: FileChange, after: FileChange, profile: Profile) -> list[DroppedTest]:
    registry, path = profile.registry, before.old_path
    if registry is None or not matches(path, registry.files):
        return []
    if not matches(after.path, registry.files):
        return [DroppedTest(path=path, how="unregistered")]
    old = registrations_in(path, _text(before.old), profile)
    new = registrations_in(after.path, _text(after.new), profile)
    has_call = re.search(
        re.escape(registry.call).replace(r"\{hardware\}", r"\w*") + r"\(", after.new.all_code
    )
    if not old or (has_call and not new):
        # A hunk may show only part of the call.
        return [
            DroppedTest(path=after.path, how=how, line=line)
            for how, argument in _ARGUMENTS.items()
            if before.old.text is None and not re.search(argument, before.old.all_code)
            for line in [n for n in after.added if re.match(argument, after.new.code[n])][:1]
        ]
    losses = defaultdict(list)
    for hardware in dict.fromkeys(entry.hardware for entry in old):
        was, now = (_standing(side, hardware) for side in (old, new))
        if now < was and was > _LOSSES.index("disabled"):
            losses[_LOSSES[now]].append(hardware)
    moves = any(_standing(new, each.hardware) > max(_standing(old, each.hardware), 2) for each in new)
    return [
        DroppedTest(path=after.path, how=how, hardware=names, replaced=moves) for how, names in losses.items()
    ]


def _text(version: Version) -> str:
    return version.text or "\n".join(side.text for _, side in version.shown)


def _standing(entries: list[Registration], hardware: str) -> int:
    """Its place in `_LOSSES`, or one more for a test that runs on a PR."""
    own = (entry for entry in entries if entry.hardware == hardware)
    return max((1 if entry.disabled is not None else 2 if entry.nightly else 3 for entry in own), default=0)


def left_out_by_settings(changes: list[FileChange]) -> list[DroppedTest]:
    """What was left out before, is new, or is run by another added command does not count."""
    settings = [change for change in changes if re.search(_DROPPED["settings"], change.path)]
    before = {what for change in settings for _, what in _exclusions(change.old)}
    new_files = [change.path for change in changes if change.file.status == "added"]
    added = {change: _added_lines(change) for change in settings}
    exclusions = {change: list(_exclusions(change.new)) for change in settings}
    elsewhere = "\n".join(
        text
        for change, lines in added.items()
        for number, (text, _) in lines.items()
        if not text.lstrip().startswith(("#", "//")) and all(n != number for n, _ in exclusions[change])
    )
    found = []
    for change in settings:
        lines = {
            what: number
            for number, what in exclusions[change]
            if number in added[change] and not added[change][number][1]
            if what not in before and not any(what.strip("./") in path for path in new_files)
            if not re.search(rf"{re.escape(what)}(?![\w/])", elsewhere)
        }
        if lines:
            found.append(
                DroppedTest(path=change.path, how="ignored", names=list(lines), line=min(lines.values()))
            )
    return found


def _lines(version: Version) -> dict[int, str]:
    if version.text is not None:
        return dict(enumerate(version.text.split("\n"), 1))
    return {n: line for _, side in version.shown for n, line in enumerate(side.lines, side.start)}


def _added_lines(change: FileChange) -> dict[int, tuple[str, bool]]:
    """Each with whether it is part of a new command, which takes no test from an old one."""
    old, new = _lines(change.old), _lines(change.new)
    found: dict[int, tuple[str, bool]] = {}
    for block in (block for hunk in change.hunks for block in hunk.blocks):
        was, now = (
            any(re.search(_DROPPED["command"] + r"(?![\].])", lines.get(n, "")) for n in numbers)
            for lines, numbers in ((old, block.removed), (new, block.added))
        )
        found |= {n: (new.get(n, ""), now and not was) for n in block.added}
    return found


def _exclusions(version: Version) -> Iterator[tuple[int, str]]:
    for line in (line for lines in nested_lines(version, _lines(version)) for line in lines):
        if line.text.startswith("#"):
            continue
        for pattern in _DROPPED["leaves_out"]:
            yield from ((line.number, each[each.lastindex or 0]) for each in re.finditer(pattern, line.text))
        if _is_in_list(line, version.path):
            value = re.sub(r"^[\w\"'.]+ *(?:\+?=|:|\()", "", line.text)
            words = re.findall(r"""["']([^"']+)["']""", value) or re.findall(r"[\w*][\w*./-]+", value)
            yield from ((line.number, word) for word in words if re.search("test|spec", word))


def _is_in_list(line: Line, path: str) -> bool:
    vitest, chain = _DROPPED["vitest_lists"], [each.text for each in (*line.parents, line)]
    if re.search(vitest["files"], path) and not any("coverage" in text for text in chain):
        return any(re.search(vitest["key"], text) for text in chain[-2:])
    return any(re.search(_DROPPED["lists"], text) for text in chain[-2:])
