"""The test cases of a file or of its hunks, and the markers that skip them.

They are found by pattern and indentation, since a hunk has no syntax tree.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from amdbot.config import knowledge
from amdbot.source.parse.file_change import Version
from amdbot.source.parse.languages import LANGUAGES, Language, language_of, word_pattern

MarkerKind = Literal["focused", "skipped", "conditional"]

_DROPPED = knowledge("coverage")["dropped"]
_KINDS: tuple[MarkerKind, ...] = ("focused", "skipped", "conditional")
_ABOVE_ITS_OWNER = ("@", "#[")
_CLOSERS = (")", "]", "}")
_INPUTS, _RETURNS = re.compile(_DROPPED["inputs"]), re.compile(_DROPPED["returns"])
_LONGEST_LINE = 400


@dataclass(eq=False)
class Case:
    name: str
    groups: tuple[str, ...]
    """The classes, modules or suites around it, outermost first."""
    line: int
    head: str = ""
    """Its first line, which may hold all of it."""
    body: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """The lines of the body that are its table of parameters."""
    returns_early: bool = False
    """It has a `return` under no condition."""


class Marker(NamedTuple):
    kind: MarkerKind
    owner: str
    """The name of a case or a group. Empty for the whole file, or where a hunk does not show it."""
    line: int
    case: Case | None
    helper: int | None
    """The line of the function that holds it, if that is no test."""


@dataclass
class Cases:
    cases: list[Case] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    shared: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    """By group, the lines that lie in none of its cases."""


@dataclass(eq=False)
class Line:
    number: int
    """0 for a hunk's heading."""
    text: str
    parents: tuple["Line", ...]
    """The lines that it is indented under, outermost first."""


@cache
def _syntax(language: Language | None) -> dict[str, re.Pattern[str]]:
    tables = (table for name, table in knowledge("coverage")["cases"].items() if LANGUAGES[name] is language)
    return {key: re.compile(pattern) for table in tables for key, pattern in table.items()}


def may_hold_cases(path: str) -> bool:
    syntax = _syntax(language_of(path))
    return bool(syntax and syntax["files"].search(path))


def whole_file(path: str, text: str) -> Version:
    return Version(path, language_of(path), text, [])


def cases_in(version: Version, own_markers: re.Pattern[str] | None = None) -> Cases:
    """`own_markers` finds further lines that skip a test under a condition."""
    found = Cases()
    if version.language and _syntax(version.language):
        for lines in nested_lines(version, version.code):
            _read(lines, version.language, own_markers, found)
    return found


def is_collected(case: Case, found: Cases, language: Language | None, codes: list[str]) -> bool:
    """False in a class that the runner passes over, unless `codes` name it again, as an heir does."""
    pattern = _syntax(language).get("uncollected")
    if not (pattern and case.groups and any(map(pattern.match, found.shared.get(case.groups[:1], [])))):
        return True
    return sum(len(word_pattern(case.groups[0]).findall(code)) for code in codes) > 1


def nested_lines(version: Version, texts: dict[int, str]) -> Iterator[list[Line]]:
    """Of the whole file, or of each hunk below its heading. The inside of a long string is left out."""
    parts = [(heading, range(side.start, side.start + len(side.lines))) for heading, side in version.shown]
    for heading, numbers in parts if version.text is None else [("", range(1, len(texts) + 1))]:
        lines: list[Line] = []
        above: list[tuple[int, Line]] = []
        for number, text in [(0, heading), *((n, texts.get(n, "")) for n in numbers)]:
            if (bare := text.strip()[:_LONGEST_LINE]) and not texts.get(number - 1, "").endswith("\0"):
                # `):` ends a head, and what follows is still under that head.
                indent = len(text) - len(text.lstrip()) + (bare.startswith(_CLOSERS) and "else" not in bare)
                while above and above[-1][0] >= indent:
                    above.pop()
                lines.append(Line(number, bare, tuple(line for _, line in above[:20])))
                above += [] if bare.startswith(_CLOSERS) and "else" not in bare else [(indent, lines[-1])]
        yield lines


def _read(lines: list[Line], language: Language, own_markers: re.Pattern[str] | None, found: Cases) -> None:
    heads, groups, decorated = _heads(lines, _syntax(language))
    for line in lines:
        chain = [decorated.get(each, each) for each in (*line.parents, line)]
        case = next((heads[each] for each in chain if each in heads), None)
        around = tuple(groups[each] for each in chain if each in groups)
        if line not in heads:
            (case.body if case else found.shared.setdefault(around, [])).append(line.text)
        if case and any(_INPUTS.search(each.text) for each in (*line.parents, line)):
            case.inputs.append(line.text)
        if case and _RETURNS.fullmatch(line.text) and line.parents and line.parents[-1] in heads:
            case.returns_early = True
        if line.number and (kind := _kind(line, language, own_markers)):
            helpers = (each.number for each in chain if re.match(_DROPPED["helper"], each.text))
            owner = case.name if case else "".join(around[-1:])
            found.markers.append(
                Marker(kind, owner, line.number, case, None if case else next(helpers, None))
            )
    found.cases += sorted((case for case in heads.values() if case.line), key=lambda case: case.line)


def _heads(
    lines: list[Line], syntax: dict[str, re.Pattern[str]]
) -> tuple[dict[Line, Case], dict[Line, str], dict[Line, Line]]:
    """The lines that open a case, those that open a group, and by decorator the line that it is for."""
    heads: dict[Line, Case] = {}
    groups: dict[Line, str] = {}
    decorated: dict[Line, Line] = {}
    waiting: list[Line] = []
    for index, line in enumerate(lines):
        # A title may stand on the next line.
        text = "".join(each.text for each in lines[index : index + 1 + line.text.endswith(("(", ","))])
        case, group = (syntax[key].match(text) if key in syntax else None for key in ("case", "group"))
        if not (case or group) and line.text.startswith(_ABOVE_ITS_OWNER):
            waiting.append(line)
        elif not any(parent in waiting for parent in line.parents):
            marks = " ".join(each.text for each in [*waiting, line])
            is_marked = "marked" not in syntax or not line.number or syntax["marked"].search(marks)
            if case and is_marked and not any(parent in heads for parent in line.parents):
                around = tuple(groups[parent] for parent in line.parents if parent in groups)
                heads[line] = Case(case["name"], around, line.number, line.text)
            elif group:
                groups[line] = group["name"]
            decorated |= dict.fromkeys(waiting, line)
            waiting = []
    holders = {parent for head in heads for parent in head.parents}
    for line in groups.keys() - holders if "inheriting" in syntax else ():
        if not line.parents and syntax["inheriting"].match(line.text):
            heads[line] = Case(groups[line], (), line.number)
    return heads, groups, decorated


def _kind(line: Line, language: Language, own_markers: re.Pattern[str] | None) -> MarkerKind | None:
    syntax = _syntax(language)
    if not any(kind in syntax and syntax[kind].search(line.text) for kind in _KINDS):
        return "conditional" if own_markers and own_markers.search(language.skeleton(line.text)) else None
    bare = language.skeleton(line.text)
    kind = next((kind for kind in _KINDS if kind in syntax and syntax[kind].search(bare)), None)
    at_times = "marks=" in bare or any(re.match(_DROPPED["condition"], e.text) for e in (*line.parents, line))
    return "conditional" if kind == "skipped" and at_times else kind
