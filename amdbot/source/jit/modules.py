"""Finds the loader's calls in one commit, and the units that the JIT would compile for each."""

import ast
import posixpath
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Any

from amdbot.config import Profile, matches
from amdbot.source.git.tree import Tree
from amdbot.source.jit.arguments import calls_of, sample_calls
from amdbot.source.jit.flags import harmless_arguments, with_values
from amdbot.source.jit.interpreter import Interpreter, called_name
from amdbot.source.jit.values import Unknown, unknown_in
from amdbot.source.portability.callers import Callers
from amdbot.source.portability.platform_checks import PlatformChecks
from amdbot.source.portability.python_modules import Function, Module, name_of

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.M)


@dataclass(frozen=True)
class Unit:
    """One translation unit. Its paths are the repository's."""

    sources: tuple[str, ...]
    wrappers: tuple[tuple[str, str], ...] = ()
    flags: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    arguments: str = field(default="", compare=False)
    """The samples that it was made from, as in a call."""
    lacks: str = field(default="", compare=False)
    """Why it is less than the JIT would build."""
    lacks_flags: bool = field(default=False, compare=False)
    """A flag or an include folder is among what it lacks, which may be why it fails."""

    @property
    def functions(self) -> list[str]:
        """Those that it wraps, without their template arguments."""
        return [re.sub("<.*>", "", function) for _, function in self.wrappers]


@dataclass(eq=False)
class JitModule:
    """One call of the loader, with one list of sources."""

    path: str
    function: str
    line: int
    sources: tuple[str, ...]
    units: list[Unit] = field(default_factory=list)
    python_files: set[str] = field(default_factory=set)
    """Those that its units depend on."""
    barred: bool = False
    """The loader itself keeps it off ROCm."""

    @property
    def title(self) -> str:
        names = ", ".join(map(posixpath.basename, self.sources))
        return f"{names or posixpath.basename(self.path)} by {self.function or 'its loader'}"


_Try = tuple[ast.AST, Unit, Interpreter]
"""The function that was entered, the unit that came of it, and how."""


class JitModules:
    """The JIT modules of one commit."""

    def __init__(self, tree: Tree, profile: Profile) -> None:
        self.tree = tree
        self._settings = profile.jit
        self._callers = Callers(tree, profile)
        self._python = self._callers.modules
        self._platform = PlatformChecks(self._python, settings_off=False)
        self._includes = cache(lambda path: _INCLUDE.findall(tree.read(path) or ""))
        self._found: dict[str, list[JitModule]] = {}

    @cached_property
    def roots(self) -> list[str]:
        """The profile's that this commit has."""
        folders = {root: posixpath.join(root, self._settings.source_dir, "") for root in self._settings.roots}
        return [root for root in folders if any(path.startswith(folders[root]) for path in self.tree.paths)]

    @cached_property
    def folders(self) -> tuple[str, ...]:
        """Those of sources and of headers, each with a slash at its end."""
        names = (self._settings.source_dir, self._settings.include_dir)
        return tuple(posixpath.join(root, name, "") for root in self.roots for name in names)

    @cached_property
    def loader_files(self) -> list[str]:
        paths = (path for path in self._python.paths if matches(path, self._settings.files))
        return [
            path for path in paths if self._settings.loader.encode() in (self.tree.read_bytes(path) or b"")
        ]

    def all(self) -> list[JitModule]:
        return [module for path in self.loader_files for module in self.in_file(path)]

    def in_file(self, path: str) -> list[JitModule]:
        if path not in self._found:
            self._found[path] = list(self._read(self._python.parsed(path)))
        return self._found[path]

    def files_of(self, module: JitModule, also: Container[str] = ()) -> set[str]:
        """Its sources, and all that they include under any condition. The paths in `also` count as there."""
        found = list(module.sources)
        for path in found:
            folders = (posixpath.dirname(path), *module.units[0].include_dirs)
            for name in self._includes(path):
                places = (posixpath.normpath(posixpath.join(folder, name)) for folder in folders)
                header = next((p for p in places if p in self.tree.paths or p in also), None)
                found += [header] if header and header not in found else []
        return set(found)

    def is_kept_off(self, module: JitModule) -> bool:
        """Whether its loader or its callers keep it off ROCm."""
        return module.barred or self._callers.kept_off(module.path, module.line)

    def _read(self, python: Module) -> Iterator[JitModule]:
        loader = self._settings.loader
        names = {loader, *(name_of(n) for n in python.mentions[loader] if isinstance(n, ast.alias))}
        uses = (python.parents[use] for name in names for use in python.mentions[name])
        calls = {use for use in uses if isinstance(use, ast.Call) and called_name(python, use) == loader}
        for call in sorted(calls, key=lambda call: call.lineno):
            modules: dict[tuple[str, ...], JitModule] = {}
            for entry, unit, interpreter in self._units(python, call):
                new = JitModule(python.path, name_of(entry), call.lineno, unit.sources)
                module = modules.setdefault(unit.sources, new)
                module.units += [] if unit in module.units else [unit]
                module.python_files |= {python.path, *interpreter.files}
                keywords = interpreter.keywords or {}
                needs_cuda = any(map(keywords.get, self._settings.keywords.cuda_only))
                module.barred = needs_cuda or self._platform.stops(python, call)
            # What is left has only host code, which hipcc never sees.
            yield from (module for module in modules.values() if module.sources or module.units[0].lacks)

    def _units(self, python: Module, call: ast.Call) -> list[_Try]:
        """From the function that holds the call. Where that leaves gaps, from those that call it in turn."""
        scope = python.scope_of(call)
        entries, best = {scope}, list[_Try]()
        for _ in range(3):
            functions = sorted((e for e in entries if isinstance(e, Function)), key=lambda e: e.lineno)
            found = [tried for function in functions for tried in self._tries(python, function, call)]
            if whole := [tried for tried in found if not tried[1].lacks]:
                return whole
            best = best or found
            entries = {python.scope_of(use) for function in functions for use in calls_of(python, function)}
        if best:
            return best
        alone = self._interpreter(python, call)
        alone.evaluate(python, call)
        return [(scope, self._unit(alone, {}), alone)]

    def _tries(self, python: Module, function: Function, call: ast.Call) -> Iterator[_Try]:
        constants = self._interpreter(python, call)
        calls = sample_calls(
            python, function, self._settings.samples, lambda e: constants.evaluate(python, e)
        )
        for turn, arguments in enumerate(calls):
            interpreter = self._interpreter(python, call)
            interpreter.guess, interpreter.files = turn % 2 == 1, constants.files
            interpreter.run(python, function, arguments)
            if interpreter.keywords is not None:
                yield function, self._unit(interpreter, arguments), interpreter

    def _interpreter(self, python: Module, call: ast.Call) -> Interpreter:
        root = next((root for root in self.roots if python.path.startswith(f"{root}/")), None)
        return Interpreter(self._python, self._platform, self._settings, root or [*self.roots, ""][0], call)

    def _unit(self, interpreter: Interpreter, arguments: dict[str, Any]) -> Unit:
        names, gaps = self._settings.keywords, list[str]()
        keywords = {"**": Unknown("the call")} if interpreter.keywords is None else interpreter.keywords

        def known(keyword: str) -> list[Any]:
            value = keywords.get(keyword, keywords.get("**")) or []
            items = value if isinstance(value, list | tuple) else [value]
            gaps.extend(
                f"{gap.what[:80]} is known only at run time" for gap in filter(None, map(unknown_in, items))
            )
            return [item for item in items if not unknown_in(item)]

        sources = [self._source(str(name), interpreter.root) for name in known(names.sources)]
        pairs = (pair for pair in known(names.wrappers) if isinstance(pair, list | tuple) and len(pair) == 2)
        wrappers = [(str(name), str(function)) for name, function in pairs]
        other_gaps = len(gaps)
        given = list(with_values([str(f) for f in known(names.flags) if f not in self._dropped_flags]))
        folders = [
            *map(str, known(names.include_dirs)),
            *(flag[2:] for flag in given if flag.startswith("-I")),
        ]
        flags = [flag for flag in given if not flag.startswith("-I")]
        gaps += [f"the flag {flag[:80]} was left out" for flag in flags if not harmless_arguments(flag)]
        folders[:0] = [posixpath.join(root, self._settings.include_dir) for root in self.roots]
        return Unit(
            tuple(sources),
            tuple(wrappers),
            tuple(argument for flag in flags for argument in harmless_arguments(flag)),
            tuple(map(_in_repository, folders)),
            ", ".join(f"{name}={value}"[:80] for name, value in arguments.items() if not unknown_in(value)),
            gaps[0] if gaps else "",
            lacks_flags=len(gaps) > other_gaps,
        )

    def _source(self, name: str, own_root: str) -> str:
        folders = (PurePosixPath(root, self._settings.source_dir) for root in (own_root, *self.roots))
        paths = [_in_repository(str(folder / name)) for folder in folders]
        return next((path for path in paths if path in self.tree.paths), paths[0])

    @cached_property
    def _dropped_flags(self) -> list[str]:
        defining = (self._python.text(path) for path in self.loader_files)
        text = next((text for text in defining if f"def {self._settings.loader}(" in text), None)
        return [flag for flag in self._settings.dropped_flags if text is None or flag in text]


def _in_repository(path: str) -> str:
    """An absolute path starts at the repository's root, and none leads above it."""
    return posixpath.normpath(f"/{path.lstrip('/')}")[1:] or "."
