"""The functions of a translation unit, and which of them the compiler must instantiate or emit.

Functions are told by their braces and calls by name, since no syntax tree can be had (see `statements`).
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

_PIECE = re.compile(r"([^{};]*+)([{};]|$)")
_CALLEE = re.compile(r"(?:\b(\w++)\s*+(?:<[^<>]*+>)?::\s*+(?:template\s++)?)?\b(\w++)\s*+[(<]")
_BRACKETS = re.compile(r"\([^()]*+\)")
_TEMPLATE_PARAMETERS = re.compile(r"<[^<>]*+>")
_NAME_AND_PARAMETERS = re.compile(r"(\w++|operator\W{1,2})\s*+@")
_NOT_A_NAME = re.compile(r"__\w+__|[A-Z_\d]+|alignas|decltype|requires|noexcept").fullmatch
_SCOPE = re.compile(r"\b(?:namespace|struct|class|union)\b(?:[^:]|::)*?(\w*+)\s*+(?::(?!:).*)?$")
_LONGEST_HEAD, _DEEPEST_BRACKETS = 4000, 8


@dataclass(eq=False)
class Function:
    name: str
    path: str
    scopes: tuple[str, ...]
    is_template: bool
    is_kernel: bool
    calls: list[tuple[str, str, int]] = field(default_factory=list)
    """The qualifier, name and line of each call that no condition of the compiler's may leave out."""


@dataclass(frozen=True)
class Place:
    function: Function | None = None
    in_if_constexpr: bool = False


@dataclass(frozen=True)
class _Block:
    place: Place = Place()
    scopes: tuple[str, ...] = ()
    is_template: bool = False


class FunctionReader:
    """Is fed the compiled lines of one file."""

    def __init__(self, path: str, functions: list[Function], macro: Callable[[str], str | None]) -> None:
        self._path = path
        self._functions = functions
        self._macro = macro
        self._blocks = [_Block()]
        self._head = ""
        """What came since the last brace or semicolon."""
        self._after_if_constexpr = False

    def read(self, text: str, line: int, *, sure: bool) -> Place:
        """Returns where the line's code lies."""
        found = Place()
        for code, end in _PIECE.findall(text):
            self._head = f"{self._head} {code}"[-_LONGEST_HEAD:]
            place = self._place()
            if place.function and code.strip():
                found = Place(place.function, place.in_if_constexpr or found.in_if_constexpr)
                if sure and not place.in_if_constexpr:
                    place.function.calls += ((scope, name, line) for scope, name in _CALLEE.findall(code))
            if end == "{":
                self._blocks.append(_Block(place) if place.function else self._opened())
            elif end == "}" and len(self._blocks) > 1:
                self._after_if_constexpr = self._blocks.pop().place.in_if_constexpr
            elif end == ";":
                self._after_if_constexpr = place.in_if_constexpr
            if end:
                self._head = ""
        return found

    def _place(self) -> Place:
        place = self._blocks[-1].place
        is_else = self._after_if_constexpr and self._head.lstrip().startswith("else")
        return Place(place.function, True) if is_else or "if constexpr" in self._head else place

    def _opened(self) -> _Block:
        """The block that a brace opens outside any function."""
        outer, head = self._blocks[-1], self._head
        words = set(re.findall(r"\w+", head))
        words.update(*(re.findall(r"\w+", self._macro(word) or "") for word in list(words)))
        is_template = outer.is_template or "template" in words
        outline = _without(_TEMPLATE_PARAMETERS, _without(_BRACKETS, head, "@"), " ")
        names = [name for name in _NAME_AND_PARAMETERS.findall(outline) if not _NOT_A_NAME(name)]
        if names:
            function = Function(names[0], self._path, outer.scopes, is_template, "__global__" in words)
            self._functions.append(function)
            return _Block(Place(function))
        scope = _SCOPE.search(outline)
        return _Block(Place(), (*outer.scopes, scope[1]) if scope else outer.scopes, is_template)


def _without(innermost: re.Pattern[str], text: str, mark: str) -> str:
    for _ in range(_DEEPEST_BRACKETS):
        text = innermost.sub(mark, text)
    return text


def called_from(
    starts: Iterable[Function], functions: list[Function], root: str
) -> dict[Function, int | None]:
    """The functions that `starts` lead to, each with the last line of the file `root` on the way."""
    by_name = defaultdict(list)
    for function in functions:
        by_name[function.name].append(function)
    reached: dict[Function, int | None] = dict.fromkeys(starts)
    followed = set()
    for caller in (waiting := list(reached)):
        for scope, name, line in caller.calls:
            if (scope, name) in followed:
                continue
            followed.add((scope, name))
            callees = [f for f in by_name.get(name, []) if scope in f.scopes] or by_name.get(name, [])
            # Where several classes have the name, it is not known which is meant.
            if len({callee.scopes for callee in callees}) == 1:
                new = [callee for callee in callees if callee not in reached]
                reached |= dict.fromkeys(new, line if caller.path == root else reached[caller])
                waiting += new
    return reached
