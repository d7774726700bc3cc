"""What became of a test file that no log names: by its cases' names, or by a command and its summary."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amdbot.config import knowledge, matches
from amdbot.model import Collection, CoveringTest, LogReading, Outcome
from amdbot.model.tally import Tally
from amdbot.prose import count


class Sign(NamedTuple):
    outcome: Outcome | None
    """None when the run selected the file, and may have skipped all of it."""
    url: str | None
    why: str = ""
    """Prose."""


@dataclass
class _Selection:
    given: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    filters: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


def sign_of(test: CoveringTest, reading: LogReading, folders: dict[str, list[str]]) -> Sign | None:
    """`folders` holds the steps' working directories."""
    if (found := test.collection) is None:
        return None
    runner = knowledge("coverage")["runners"][found.runner]
    tallies = [
        tally for tally in reading.tallies if tally.runner == found.runner and tally.unit == found.unit
    ]
    suffix = posixpath.splitext(test.test)[1]
    if len(tallies) == 1 and any(
        r.outcome == "passed" and r.test.file.endswith(suffix) for r in reading.tests
    ):
        return None  # That run names its files, and not this one.
    signs = [
        sign for tally in _merged(tallies, runner) if (sign := _by_tally(test, found, tally, runner, folders))
    ]
    named = _by_cases(found, reading) if runner.get("names_cases") else None
    # Two packages may have tests of one name, so only a unit's own line shows that it passed.
    if named and not (found.unit and (named.outcome == "passed") != bool(tallies)):
        return named
    return min(signs, key=lambda sign: sign.outcome is None, default=None)


def _by_cases(found: Collection, reading: LogReading) -> Sign | None:
    def is_case(printed: str, case: str) -> bool:
        return printed.partition("/")[0] == case or ("." in case and printed.endswith(f".{case}"))

    last_words = {re.split(r"[:.]", case)[-1] for case in found.cases}
    near = [r for r in reading.tests if re.split(r"[:.]", r.test.partition("/")[0])[-1] in last_words]
    results = [[result for result in near if is_case(result.test, case)] for case in found.cases]
    for result in (result for each in results for result in each if result.outcome == "failed"):
        return Sign("failed", result.url)
    passed = [next((result for result in each if result.outcome == "passed"), None) for each in results]
    return Sign("passed", passed[0].url) if passed and passed[0] and all(passed) else None


def _merged(tallies: list[Tally], runner: dict[str, Any]) -> list[Tally]:
    """One command may give a summary for each of its targets. They are added up."""
    if not runner.get("many_summaries"):
        return tallies
    by_command: dict[str, Tally] = {}
    for tally in tallies:
        key = repr((tally.step, tally.folder, tally.arguments))
        if known := by_command.get(key):
            sums = {
                name: (getattr(known, name) or 0) + (getattr(tally, name) or 0)
                for name in ("skipped", "deselected")
            }
            passed = None if tally.passed is None else tally.passed + (known.passed or 0)
            tally = known.model_copy(update=sums | {"passed": passed})
        by_command[key] = tally
    return list(by_command.values())


def _by_tally(
    test: CoveringTest, found: Collection, tally: Tally, runner: dict[str, Any], folders: dict[str, list[str]]
) -> Sign | None:
    if tally.arguments is None or found.hidden or tally.passed == 0:
        return None
    selection = _selection([*found.options, *tally.arguments], runner)
    if selection is None:
        return None
    if found.unit:
        return Sign("passed", tally.url, "by its package's line" if tally.passed is None else "")
    folder = _folder(tally, folders)
    if folder is None or not _selects(test.test, found, selection, folder, runner):
        return None
    left_out = tally.skipped + tally.deselected
    if (tally.passed or 0) + left_out < len(found.cases):
        return None
    is_uncounted = selection.filters and any(re.fullmatch(runner["uncounted"], o) for o in selection.options)
    # A test with no mark is selected by `not slow`.
    spares_plain_tests = all(re.fullmatch(r"-m not \w+(?: and not \w+)*", each) for each in selection.filters)
    # One of these must have run.
    wanted = min(len(found.cases), len(test.close.plain)) if test.close else len(found.cases)
    if (
        (not left_out and not is_uncounted)
        or (wanted and not found.may_skip and spares_plain_tests)
        or (wanted > left_out > 0 and not is_uncounted)
        or (not test.close and selection.given == [posixpath.relpath(test.test, folder or ".")])
    ):
        return Sign("passed", tally.url, f"by its command and a count of {tally.passed} passed")
    what = count(left_out, "test") if left_out and not is_uncounted else "some tests"
    return Sign(None, tally.url, f"which left out {what} and does not say which")


def _selection(arguments: list[str], runner: dict[str, Any]) -> _Selection | None:
    """None if an option is not known, since it may leave tests out."""

    def is_a(kind: str, option: str) -> bool:
        return kind in runner and bool(re.fullmatch(runner[kind], option))

    selection, words = _Selection(), iter(arguments)
    for word in words:
        option, has_value, value = word.partition("=")
        if not word.startswith("-"):
            selection.given.append(word)
            continue
        if word == "--cov" and not next(iter(arguments[arguments.index(word) + 1 :]), "-").startswith("-"):
            next(words, "")  # Its value may be left out.
        if (
            not any(is_a(kind, option) for kind in ("flags", "valued", "ignores", "filters"))
            and word[1:2] != "-"
        ):
            option, has_value, value = word[:2], word[2:], word[2:]
        selection.options.append(option)
        if is_a("flags", word):
            continue
        value = value if has_value else next(words, "")
        if is_a("ignores", option):
            selection.ignored.append(value)
        elif is_a("filters", option):
            selection.filters.append(f"{option} {value}")
        elif not is_a("valued", option):
            return None
    return selection


def _folder(tally: Tally, folders: dict[str, list[str]]) -> str | None:
    """Where the runner started. None if steps that look alike start in different folders."""
    own = {
        folder
        for line, found in folders.items()
        if tally.step == line or ("${{" in line and tally.step.startswith(line.partition("${{")[0]))
        for folder in found
    }
    if own.difference([""]) and (len(own) > 1 or any("$" in folder for folder in own)):
        return None
    folder = posixpath.normpath(posixpath.join(*own, tally.folder))
    return "" if folder == "." else folder


def _selects(
    path: str, found: Collection, selection: _Selection, folder: str, runner: dict[str, Any]
) -> bool:
    def holds(given: str) -> bool:
        whole = posixpath.normpath(posixpath.join(folder, given))
        return whole == "." or matches(path, [whole, f"{whole}/*"])

    def holds_exactly(given: str) -> bool:
        # The shell's `*` stays within one folder.
        depth = posixpath.normpath(posixpath.join(folder, given)).count("/")
        return holds(given) and ("*" not in given or depth == path.count("/"))

    if runner.get("paths") == "paths":
        given = selection.given or found.default_paths.get(folder, ["."])
        return any(map(holds_exactly, given)) and not any(map(holds, selection.ignored))
    is_whole = "everything" in runner and any(
        re.fullmatch(runner["everything"], o) for o in selection.options
    )
    in_project = folder == found.root or (is_whole and holds("."))
    is_named = runner.get("paths") == "parts" and any(
        part.removeprefix("./") in path for part in selection.given
    )
    return in_project and (not selection.given or is_named)
