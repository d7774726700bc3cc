"""A Python file as the platform checks need it: what binds each name, and where each name is used."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Protocol

from amdbot.source.parse.python_ast import parse_python

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_OWN = ("self", "cls")


class Files(Protocol):
    @property
    def paths(self) -> Iterable[str]: ...

    def read(self, path: str) -> str | None: ...


class Module:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.root = parse_python(text) or ast.Module([], [])
        self.parents: dict[ast.AST, ast.AST] = {}
        self.mentions: dict[str, list[ast.AST]] = defaultdict(list)
        """By name, the variables, attributes, imports and definitions that spell it."""
        self.strings: list[ast.Constant] = []
        self._bound: dict[object, list[ast.AST]] = {}
        nodes: list[ast.AST] = [self.root]
        for node in nodes:
            for child in ast.iter_child_nodes(node):
                if not isinstance(child, ast.expr_context):
                    self.parents[child] = node
                    nodes.append(child)
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                self.strings.append(node)
            for name in {name_of(node), node.name if isinstance(node, ast.alias) else ""} - {""}:
                self.mentions[name].append(node)

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """What holds the node, from the inside out."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope_of(self, node: ast.AST) -> ast.AST:
        return next((outer for outer in self.around(node) if isinstance(outer, Definition)), self.root)

    def class_of(self, node: ast.AST) -> ast.ClassDef | None:
        return next((outer for outer in self.around(node) if isinstance(outer, ast.ClassDef)), None)

    def bindings(self, use: ast.AST) -> list[ast.AST]:
        """The targets, imports, parameters and definitions that a variable or `self.name` may stand for."""
        key = (name_of(use), type(use), is_own_attribute(use), self.scope_of(use))
        if key not in self._bound:
            self._bound[key] = self._bindings(use)
        return self._bound[key]

    def _bindings(self, use: ast.AST) -> list[ast.AST]:
        alike = self.mentions[name_of(use)]
        if is_own_attribute(use):
            home = self.class_of(use)
            members = (n for n in alike if _binds(n) and (is_own_attribute(n) or self.scope_of(n) is home))
            return [member for member in members if self.class_of(member) is home]
        if not isinstance(use, ast.Name):
            return []
        named = [n for n in alike if _binds(n) and name_of(n) == use.id and not isinstance(n, ast.Attribute)]
        for scope in (outer for outer in self.around(use) if isinstance(outer, Function | ast.Module)):
            shared = any(isinstance(s, ast.Global) and use.id in s.names for s in scope.body)
            if not shared and (bound := [n for n in named if self.scope_of(n) is scope]):
                return bound + [n for n in named if scope is self.root and self._is_global(n)]
        return []

    def _is_global(self, target: ast.AST) -> bool:
        scope = self.scope_of(target)
        body = scope.body if isinstance(scope, Function) else []
        return any(isinstance(s, ast.Global) and name_of(target) in s.names for s in body)

    def top_level(self, name: str) -> list[ast.AST]:
        alike = (n for n in self.mentions[name] if _binds(n) and not isinstance(n, ast.Attribute))
        return [n for n in alike if name_of(n) == name and self.scope_of(n) is self.root]

    def imported_name(self, alias: ast.alias) -> str:
        """In full, with slashes for dots. A relative import is spelled from the repository's root."""
        statement = self.parents[alias]
        if not isinstance(statement, ast.ImportFrom):
            return (alias.name if alias.asname else name_of(alias)).replace(".", "/")
        package = self.path.split("/")[: -statement.level] if statement.level else []
        return "/".join([*package, *filter(None, (statement.module or "").split(".")), alias.name])


class Modules:
    """The Python files of a tree, each parsed when it is first needed."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.text = cache(lambda path: files.read(path) or "")
        self.parsed = cache(lambda path: Module(path, self.text(path)))

    @cached_property
    def paths(self) -> list[str]:
        return [path for path in self._files.paths if path.endswith(".py")]

    def path_of(self, name: str) -> str | None:
        """The one module whose path ends in this name, which has slashes for dots."""
        paths = self._by_last_name.get(name.rpartition("/")[2], [])
        fitting = [path for path in paths if f"/{import_path(path)}".endswith(f"/{name}")]
        return fitting[0] if len(fitting) == 1 else None

    def find(self, name: str) -> Module | None:
        return self.parsed(path) if (path := self.path_of(name)) else None

    def exported(self, module: Module, name: str) -> list[tuple[Module, ast.AST]]:
        """What binds a module's name. A package with `__getattr__` or `import *` may get it from below."""
        if own := module.top_level(name):
            return [(module, binding) for binding in own]
        passes_on = module.top_level("__getattr__") or module.mentions["*"]
        homes = map(self.parsed, self.defining(module.path, [name]) if passes_on else ())
        return [(home, binding) for home in homes for binding in home.top_level(name)]

    def defining(self, package: str, names: list[str]) -> list[str]:
        """The files below a package's `__init__.py` that define a function or class of one of these names."""
        defines = re.compile(rf"^(?:def|class) (?:{'|'.join(names)})\b", re.M).search
        below = (path for path in self.paths if path.startswith(f"{import_path(package)}/"))
        return [path for path in below if defines(self.text(path))]

    @cached_property
    def _by_last_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.paths:
            paths[PurePosixPath(import_path(path)).name].append(path)
        return paths


def import_path(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")


def name_of(node: ast.AST) -> str:
    """The last name that the node spells, or the one that it binds. Empty for any other node."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
            return name
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
    return ""


def is_own_attribute(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in _OWN


def is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)


def _binds(node: ast.AST) -> bool:
    return not is_read(node)
