"""Reads a source and its includes as the ROCm build would, and lists what hipcc would refuse."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import zip_longest
from typing import Literal

from amdbot.config import Portability, matches
from amdbot.source.git.tree import Tree
from amdbot.source.portability.calls import Call, Ptx, declarations_in, is_narrow
from amdbot.source.portability.conditions import Macro, Macros
from amdbot.source.portability.cuda import is_cuda_header, is_cuda_name, is_hip_macro
from amdbot.source.portability.functions import Function, FunctionReader, Place, called_from
from amdbot.source.portability.guards import Guards, Visibility
from amdbot.source.portability.statements import (
    CONDITIONALS,
    Passage,
    Statement,
    declared_names,
    read_statements,
)

DEEPEST_INCLUDE = 50

_HEADER = re.compile(r'<([^>]+)>|"([^"]+)"')
_DEFINITION = re.compile(r"(\w+)(\([^)]*\))?\s*(.*)")


@dataclass(frozen=True)
class Missing:
    kind: Literal["header", "name", "mask", "ptx"]
    subject: str
    line: int
    visibility: Visibility
    via: str | None = None
    """The included file that has it. `line` then leads there."""
    unused: Literal["macro", "function"] | None = None
    """It lies in one that the unit does not use, so it fails only where that is used."""
    own_line: int | None = None
    """For a mask or PTX, its line in the file that has it."""

    @property
    def certain(self) -> bool:
        return bool(self.visibility.compiled) and not self.unused


@dataclass(frozen=True)
class _Body:
    """A macro's. What it holds counts only where the macro is used."""

    path: str
    names: list[tuple[int, str]]
    calls: tuple[tuple[int, Call], ...]


@dataclass(frozen=True)
class _BadCall:
    missing: Missing
    function: Function | None
    fails_when: Literal["read", "instantiated", "emitted"]


@dataclass
class Compilation:
    missing: list[Missing] = field(default_factory=list)
    provides: set[str] = field(default_factory=set)
    """CUDA's names that are aliased or declared."""
    includes: set[str] = field(default_factory=set)
    """The repository's files that are surely compiled with it."""
    stops_with_error: bool = False
    """It stops the ROCm build with an `#error`."""


class RocmBuild:
    def __init__(self, settings: Portability, tree: Tree | None) -> None:
        self.settings = settings
        self.tree = tree
        self.statements = cache(self._read_statements)

    def _read_statements(self, path: str) -> list[Statement]:
        text = self.tree.read(path) if self.tree else None
        return read_statements([Passage.whole(text or "")])

    def is_rocm_macro(self, name: str) -> bool:
        return name in self.defines or bool(is_hip_macro(name))

    def rocm_conditions(self, statements: list[Statement]) -> list[Statement]:
        conditions = (statement for statement in statements if statement.directive in CONDITIONALS)
        return [test for test in conditions if any(self.is_rocm_macro(name) for _, name in test.names)]

    @cached_property
    def defines(self) -> dict[str, Macro]:
        flags = (flag.partition("=") for flag in self.settings.defines)
        return {name: Macro(True, value or "1") for name, _, value in flags}

    @cached_property
    def shims(self) -> list[str]:
        paths = self.tree.paths if self.tree else ()
        return [path for path in paths if matches(path, self.settings.shims)]

    def compile(self, path: str, statements: list[Statement]) -> Compilation:
        """Reads the shim first, since a header may rely on its includer to include it."""
        shim = self._shim
        unit = _Unit(self, path)
        if (path, True) not in shim.entered:
            unit.macros.update(shim.macros)
            unit.bodies.update(shim.bodies)
            unit.entered.update(shim.entered)
            unit.functions += shim.functions
            unit.declarations.update(shim.declarations)
            unit.bad_calls += (call for call in shim.bad_calls if call.fails_when != "read")
        unit.outcome.provides.update(shim.outcome.provides)
        unit.walk(path, statements, Visibility())
        return unit.finish()

    def resolve(self, header: str, includer: str | None) -> str | None:
        """`includer` is given for the quoted form, which looks beside it first."""
        folders = [posixpath.dirname(includer)] if includer else []
        paths = (posixpath.normpath(posixpath.join(f, header)) for f in folders + self.settings.include_dirs)
        return next((path for path in paths if self.tree and path in self.tree.paths), None)

    @cached_property
    def _shim(self) -> "_Unit":
        unit = _Unit(self, "")
        for path in self.shims:
            unit.enter(path, Visibility(), ())
        return unit


class _Unit:
    """One translation unit. `include_lines` are those of the `#include`s from the root file to another."""

    def __init__(self, build: RocmBuild, root: str) -> None:
        self._build = build
        self._root = root
        self._expanded: set[tuple[str, bool | None]] = set()
        self.macros = Macros(build.defines)
        self.bodies: dict[str, _Body] = {}
        self.functions: list[Function] = []
        self.declarations: dict[str, str] = {}
        self.bad_calls: list[_BadCall] = []
        self.entered: set[tuple[str, bool | None]] = {(root, True)}
        self.outcome = Compilation()

    def enter(self, path: str, visibility: Visibility, include_lines: tuple[int, ...]) -> None:
        if visibility.compiled:
            self.outcome.includes.add(path)
        if (
            self.entered.isdisjoint({(path, True), (path, visibility.compiled)})
            and len(include_lines) < DEEPEST_INCLUDE
        ):
            self.entered.add((path, visibility.compiled))
            self.walk(path, self._build.statements(path), visibility, include_lines)

    def walk(
        self,
        path: str,
        statements: list[Statement],
        visibility: Visibility,
        include_lines: tuple[int, ...] = (),
    ) -> None:
        guards, code = Guards(visibility, self.macros, self._build.is_rocm_macro), []
        reader = FunctionReader(path, self.functions, self._macro_value)
        for statement, following in zip_longest(statements, statements[1:]):
            guards.follow(statement, following)
            if guards.visibility.compiled is False:
                continue
            if statement.directive is None:
                code.append(statement.text)
                self.declarations |= declarations_in(statement.text)
                place = reader.read(statement.text, statement.line, sure=bool(guards.visibility.compiled))
                self._read_code(statement, path, place, guards.visibility, include_lines)
            elif statement.directive == "include":
                self._include(statement, path, guards.visibility, (*include_lines, statement.line))
            elif statement.directive in ("define", "undef"):
                self._define(statement, path, guards.visibility)
            elif statement.directive == "error" and guards.visibility.compiled:
                self.outcome.stops_with_error = True
        self.outcome.provides |= declared_names("\n".join(code))

    def finish(self) -> Compilation:
        used = {name for name, _ in self._expanded}
        for macro, body in self.bodies.items():
            if body.path == self._root and macro not in used:
                lacking = ((line, name) for line, name in body.names if self._lacks(name))
                self.outcome.missing += (
                    Missing("name", n, line, Visibility(), unused="macro") for line, n in lacking
                )
        self.outcome.missing += self._failing_calls()
        declared = self.outcome.provides
        return replace(
            self.outcome,
            missing=sorted(
                (m for m in self.outcome.missing if m.subject not in declared), key=lambda m: m.line
            ),
            provides=declared
            | {name for name in self.macros if is_cuda_name(name) and not self._lacks(name)},
        )

    def _failing_calls(self) -> Iterator[Missing]:
        """Those that the compiler gets to, and the root file's others. Its kernels count as launched."""
        if not self.bad_calls:
            return
        root, functions = self._root, self.functions
        named = {name for function in functions if function.path == root for _, name, _ in function.calls}
        kernels = [
            f for f in functions if f.is_kernel and (f.path == root or f.name in named or not f.is_template)
        ]
        reached = {
            "emitted": called_from(kernels, functions, root),
            "instantiated": called_from(
                [*kernels, *(f for f in functions if not f.is_template)], functions, root
            ),
        }
        own = {function.name for function in functions}
        for call in self.bad_calls:
            if call.missing.subject in own or (call.missing.via and not call.missing.certain):
                continue
            if call.fails_when == "read":
                yield call.missing
            elif call.function and call.function in reached[call.fails_when]:
                line = call.missing.via and reached[call.fails_when][call.function]
                if line or call.missing.line or not call.missing.via:
                    yield replace(call.missing, line=line or call.missing.line)
            elif not call.missing.via:
                yield replace(call.missing, unused="function")

    def _read_code(
        self,
        statement: Statement,
        path: str,
        place: Place,
        visibility: Visibility,
        include_lines: tuple[int, ...],
    ) -> None:
        calls = [(path, line, call) for line, call in statement.calls]
        for line, name in statement.names:
            self._use(name, path, include_lines[0] if include_lines else line, visibility)
            if body := self.bodies.get(name):
                calls += ((body.path, number, call) for number, call in body.calls)
        for source, line, call in calls:
            via = None if source == self._root else source
            start = 0 if not self._root else (*include_lines, statement.line)[0] if via else line
            self._call(call, place, Missing("ptx", "", start, visibility, via, own_line=line))

    def _call(self, call: Call, place: Place, at: Missing) -> None:
        if isinstance(call, Ptx) and call.has_ptx_constraint:
            self.bad_calls.append(_BadCall(replace(at, subject=call.instruction), place.function, "read"))
            return
        if place.in_if_constexpr and at.visibility.compiled:
            at = replace(at, visibility=Visibility(None, "if constexpr"))
        if isinstance(call, Ptx):
            self.bad_calls.append(_BadCall(replace(at, subject=call.instruction), place.function, "emitted"))
        elif not self.macros[call.function].defined and is_narrow(call.mask, self._meaning):
            mask = replace(at, kind="mask", subject=call.function)
            self.bad_calls.append(_BadCall(mask, place.function, "instantiated"))

    def _meaning(self, name: str) -> str | None:
        return self._macro_value(name) or self.declarations.get(name)

    def _macro_value(self, name: str) -> str | None:
        return self.macros[name].value if name in self.macros else None

    def _lacks(self, name: str) -> bool:
        return bool(is_cuda_name(name)) and self.macros[name].defined is False

    def _use(self, name: str, path: str, line: int, visibility: Visibility) -> None:
        waiting = [(name, path, line)]
        while waiting:
            name, path, own_line = waiting.pop()
            if self._lacks(name):
                via = None if path == self._root else path
                self.outcome.missing.append(Missing("name", name, line if via else own_line, visibility, via))
            elif name in self.bodies and (name, visibility.compiled) not in self._expanded:
                self._expanded.add((name, visibility.compiled))
                body = self.bodies[name]
                waiting += ((inner, body.path, number) for number, inner in body.names)

    def _include(
        self, statement: Statement, path: str, visibility: Visibility, include_lines: tuple[int, ...]
    ) -> None:
        if not (header := _HEADER.match(statement.text)):
            return
        name = header[1] or header[2]
        if found := self._build.resolve(name, path if header[2] else None):
            self.enter(found, visibility, include_lines)
        elif is_cuda_header(name):
            via = None if path == self._root else path
            self.outcome.missing.append(Missing("header", name, include_lines[0], visibility, via))

    def _define(self, statement: Statement, path: str, visibility: Visibility) -> None:
        if not (definition := _DEFINITION.match(statement.text)):
            return
        name, parameters, value = definition.groups()
        defines = statement.directive == "define"
        self._expanded -= {(name, True), (name, None)}
        self.bodies.pop(name, None)
        if not visibility.compiled:
            self.macros[name] = Macro(defines if self.macros[name].defined is defines else None)
        elif defines:
            self.macros[name] = Macro(True, None if parameters else value)
            own = declared_names(value) | set(re.findall(r"\w+", parameters or ""))
            names = [named for named in statement.names[1:] if named[1] not in own]
            self.bodies[name] = _Body(path, names, statement.calls)
        else:
            self.macros[name] = Macro(False)
