"""Follows the Python code that loads a kernel back to its callers, past the platform checks on the way."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from posixpath import basename, dirname

from amdbot.config import Profile, matches
from amdbot.source.parse.languages import word_pattern
from amdbot.source.parse.python_ast import dotted_name
from amdbot.source.parse.registry import registrations_in
from amdbot.source.portability.platform_checks import PlatformChecks, is_for_others
from amdbot.source.portability.python_modules import (
    Definition,
    Files,
    Module,
    Modules,
    import_path,
    is_own_attribute,
    is_read,
    name_of,
)
from amdbot.source.reach.roles import is_test_support

MOST_FILES, MOST_USES = 150, 1000
"""A search that needs more has no answer."""
SHARED_FILES_ON_A_WAY = 3
"""A way that has passed so many files of shared code with no check is followed no further."""


@dataclass(frozen=True)
class Way:
    """The place nearest to a kernel where a ROCm test, or shared code that ROCm runs, loads it."""

    path: str
    line: int
    from_test: bool


@dataclass(frozen=True)
class _Use:
    module: Module
    node: ast.AST
    member: str | None = None
    """The node names a class or an instance, and only this method of it leads to the kernel."""
    shared: tuple[Way, ...] = ()
    """Where the way so far entered each file of shared code."""


class Callers:
    def __init__(self, files: Files, profile: Profile) -> None:
        self.modules = Modules(files)
        self._profile = profile
        self._by_default = PlatformChecks(self.modules, settings_off=True)
        self._with_any_settings = PlatformChecks(self.modules, settings_off=False)

    def way_to_source(self, source: str) -> Way | None:
        return self._search(self._strings(source), self._by_default)[0]

    def sources_kept_off(self, sources: list[str]) -> bool:
        """Whether Python loads any of them, and platform checks keep ROCm from each that it loads."""
        loaded = list(filter(None, map(self._strings, sources)))
        return bool(loaded) and all(map(self._kept_off, loaded))

    def way_to(self, path: str, line: int) -> Way | None:
        """A way to the call on this line that no platform check closes and no setting must open."""
        return self._search(self._call(path, line), self._by_default)[0]

    def kept_off(self, path: str, line: int) -> bool:
        """Whether platform checks keep ROCm from the call on this line. Having no caller does not."""
        return self._kept_off(self._call(path, line))

    def _kept_off(self, starts: list[_Use]) -> bool:
        way, checked = self._search(starts, self._with_any_settings)
        return checked and not way

    def _strings(self, source: str) -> list[_Use]:
        """The Python strings that are the end of the source's path."""
        modules = map(self.modules.parsed, self._naming(basename(source)))
        return [_Use(m, s) for m in modules for s in m.strings if f"/{source}".endswith(f"/{s.value!s}")]

    def _call(self, path: str, line: int) -> list[_Use]:
        module = self.modules.parsed(path)
        calls = (n for n in module.parents if isinstance(n, ast.Call))
        return [_Use(module, n) for n in calls if n.lineno <= line <= (n.end_lineno or 0)][:1]

    def _search(self, starts: list[_Use], checks: PlatformChecks) -> tuple[Way | None, bool]:
        """A way, and whether platform checks ended the others. Depth first, which parses the fewest files."""
        waiting, seen, files, checked = [iter(starts)], set(), set(), False
        registered = False
        while waiting:
            if not (use := next(waiting[-1], None)):
                waiting.pop()
                continue
            if (use.node, use.member) in seen:
                continue
            seen.add((use.node, use.member))
            files.add(path := use.module.path)
            if len(files) > MOST_FILES or len(seen) > MOST_USES:
                return None, False
            if self._is_closed(use, checks):
                checked = True
                continue
            # What takes a function out of a registry is not followed, so ROCm may well get to it.
            registered |= isinstance(use.node, ast.Constant) and use not in starts
            runs = not isinstance(use.node, ast.alias)
            here = Way(path, getattr(use.node, "lineno", 1), from_test=path in self._rocm_tests)
            if runs and here.from_test:
                return here, checked
            is_shared = runs and matches(path, self._profile.portability.shared)
            shared = (
                (*use.shared, here) if is_shared and path not in (w.path for w in use.shared) else use.shared
            )
            further = self._next(use)
            if len(shared) > SHARED_FILES_ON_A_WAY:
                return shared[0], checked
            if first := next(further, None):
                waiting.append(map(partial(replace, shared=shared), chain([first], further)))
            elif is_shared and _is_entry(use):
                return shared[0], checked
        return None, checked and not registered

    def _is_closed(self, use: _Use, checks: PlatformChecks) -> bool:
        module, node = use.module, use.node
        definitions = (outer.name for outer in module.around(node) if isinstance(outer, Definition))
        if any(map(is_for_others, [import_path(module.path), *definitions])):
            return True
        # Further up, "not implemented" speaks of the model and not of the kernel, which a port will need.
        is_further_up = bool(use.shared) and use.shared[0].path != module.path
        return checks.stops(module, node) and not (is_further_up and checks.only_defers(module, node))

    def _next(self, use: _Use) -> Iterator[_Use]:
        """The uses of whatever holds this one: an import, a function, a class or a module's variable."""
        module, node = use.module, use.node
        if isinstance(node, ast.alias):
            yield from self._uses_of(module, node, use.member)
            return
        outers = list(module.around(node))[::-1]
        match [outer for outer in outers if isinstance(outer, Definition)]:
            case [ast.ClassDef() as holder, ast.FunctionDef() | ast.AsyncFunctionDef() as method, *_]:
                own = [n for n in module.mentions[method.name] if is_own_attribute(n) and is_read(n)]
                calls = [_Use(module, n) for n in own if method not in module.around(n)]
                yield from calls
                if {"staticmethod", "classmethod"} & set(map(name_of, method.decorator_list)):
                    yield from self._uses_of(module, holder, method.name)
                elif not calls:
                    for made in self._uses_of(module, holder):
                        yield from self._through_instance(made, method.name)
            case [holder, *_]:
                yield from self._uses_of(module, holder)
            case _:
                for outer in outers:
                    if isinstance(outer, ast.Assign | ast.AnnAssign):
                        for target in outer.targets if isinstance(outer, ast.Assign) else [outer.target]:
                            yield from self._uses_of(module, target)

    def _through_instance(self, use: _Use, method: str) -> Iterable[_Use]:
        """A use of a class stands for its methods, but after `STATE = State()` their own calls are known."""
        module, call = use.module, use.module.parents[use.node]
        match module.parents.get(call):
            case ast.Assign(targets=[ast.Name() as name], value=ast.Call(func=use.node)):
                if module.scope_of(name) is module.root and not method.startswith("__"):
                    return self._uses_of(module, name, method)
        return [use]

    def _uses_of(self, module: Module, binding: ast.AST, member: str | None = None) -> Iterator[_Use]:
        name = name_of(binding)
        reads = (n for n in module.mentions[name] if isinstance(n, ast.Name) and is_read(n))
        own = (n for n in reads if binding in module.bindings(n))
        inside = ((module, n) for n in own if member or binding not in module.around(n))
        is_exported = name and module.scope_of(binding) is module.root
        for user, node in chain(inside, self._importers(module.path, name) if is_exported else ()):
            if isinstance(node, ast.alias):
                yield _Use(user, node, member)
            elif not _is_type(user, node) and member in (None, name_of(user.parents[node])):
                yield _Use(user, node)

    def _importers(self, path: str, name: str) -> Iterator[tuple[Module, ast.AST]]:
        """The imports of a name, and its uses as `module.name` and "module:name". A package may export it."""
        homes = [import_path(path), *_packages_above(path)]
        last = "|".join(re.escape(basename(home)) for home in homes)
        # Parsing is slow, and few files that have the name also import one of its homes.
        names_a_home = re.compile(rf"(?:{last}|\.) import |\b(?:{last})(?: as |\.{name}\b)").search
        entry = f"{basename(homes[0])}:{name}"
        for other in self._naming(name):
            if entry in self.modules.text(other):
                registry = self.modules.parsed(other)
                yield from ((registry, s) for s in registry.strings if f".{s.value!s}".endswith(f".{entry}"))
            if other == path or not names_a_home(self.modules.text(other)):
                continue
            module = self.modules.parsed(other)
            for node in module.mentions[name]:
                if any(self._exports(source, name, homes) for source in self._sources(module, node, name)):
                    yield module, node

    def _sources(self, module: Module, node: ast.AST, name: str) -> Iterable[str]:
        if isinstance(node, ast.alias) and node.name == name:
            return [dirname(module.imported_name(node))]
        return self._modules_named(module, node.value) if isinstance(node, ast.Attribute) else []

    def _exports(self, source: str, name: str, homes: list[str]) -> bool:
        """A package that does not bind the name itself is taken to export it lazily."""
        home = next((home for home in homes if f"/{home}".endswith(f"/{source}")), None)
        package = self.modules.find(home) if home and home != homes[0] else None
        return bool(home) and not (package and package.top_level(name))

    def _modules_named(self, module: Module, value: ast.expr) -> Iterator[str]:
        members = (dotted_name(value) or "").split(".")[1:]
        while isinstance(value, ast.Attribute):
            value = value.value
        for binding in module.bindings(value):
            if isinstance(binding, ast.alias) and not self._with_any_settings.stops(module, binding):
                yield "/".join([module.imported_name(binding), *members])

    def _naming(self, word: str) -> list[str]:
        whole = word_pattern(word).search
        return [path for path in self._callers if word in (text := self.modules.text(path)) and whole(text)]

    @cached_property
    def _callers(self) -> list[str]:
        """The files that may lie on a way."""
        return [p for p in self.modules.paths if not is_test_support(p) or p in self._rocm_tests]

    @cached_property
    def _rocm_tests(self) -> set[str]:
        registry, backend = self._profile.registry, self._profile.portability.backend
        paths = (path for path in self.modules.paths if registry and matches(path, registry.files))
        texts = ((path, self.modules.text(path)) for path in paths)
        return {
            path
            for path, text in texts
            if backend in text
            and any(
                r.hardware == backend and not r.disabled for r in registrations_in(path, text, self._profile)
            )
        }


def _packages_above(path: str) -> list[str]:
    parts = import_path(path).split("/")
    return ["/".join(parts[:count]) for count in range(len(parts) - 1, 0, -1)]


def _is_entry(use: _Use) -> bool:
    """Whether code that nothing names may still be run: by a framework, or on import."""
    scope = use.module.scope_of(use.node)
    if scope is use.module.root:
        return not any(isinstance(outer, ast.Subscript) for outer in use.module.around(use.node))  # A type.
    return not re.match("_[^_]", name_of(scope))


def _is_type(module: Module, use: ast.AST) -> bool:
    """An annotation, or a class that `isinstance` asks about, runs nothing."""
    for inner, outer in zip([use, *module.around(use)], module.around(use), strict=False):
        if inner in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            return True
        if isinstance(outer, ast.Call) and name_of(outer.func) == "isinstance":
            return True
    return False
