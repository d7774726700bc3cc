"""The places where a Python file chooses a class or a module by a string or a switch."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeGuard

from amdbot.config import knowledge
from amdbot.source.named.spelling import words_of
from amdbot.source.parse.python_ast import dotted_name, parse_python

_OPTIONS = knowledge("coverage")["options"]
_KEY = re.compile(r"[A-Za-z][\w.-]{1,80}")
_MODULE = re.compile(r"\.*[A-Za-z_][\w.]*(?::\w+)?")

_Found = tuple[str, list[str], Sequence[ast.AST]]
"""A key, its targets, and the code that names what it chooses. A switch has none."""


@dataclass
class Entry:
    key: str
    targets: list[str]
    """Dotted names, as an import or a string gives them."""
    words: list[str]
    """Those of the names around it, which say what the key chooses."""
    is_switch: bool = False
    """The key is a setting or an environment variable that must be on."""
    not_on: dict[str, list[str]] = field(default_factory=dict)
    """By target, the hardware on which the file never imports it."""


def entries_in(text: str) -> list[Entry]:
    module = parse_python(text)
    with suppress(RecursionError):  # A chain of a thousand `elif`s.
        return _Reader(module).entries() if module else []
    return []


class _Reader:
    def __init__(self, module: ast.Module) -> None:
        self._module = module
        self._statements = list(_statements(module, ()))
        self._imported = dict(pair for node, _ in self._statements for pair in _bindings(node))
        self._switches = {
            node.targets[0].id: switches
            for node in module.body
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            if (switches := _variables(node.value))
        }

    def entries(self) -> list[Entry]:
        not_on = _never_imported_on([node for node, _ in self._statements])
        return [
            Entry(
                key,
                targets,
                words=sorted(set(words_of(" ".join([*around, *map(_spelled, by)])))),
                is_switch=not by,
                not_on={target: sorted(not_on[target]) for target in targets if not_on.get(target)},
            )
            for node, around in self._statements
            for key, targets, by in (*self._branches(node), *self._tables(node))
            if targets and _KEY.fullmatch(key)
        ]

    def _branches(self, node: ast.AST) -> Iterator[_Found]:
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                for call in filter(_registers, node.decorator_list):
                    targets = [f":{node.name}", *self._chosen(node.body)]
                    yield from ((key, targets, [call.func]) for key in _keys(call))
            case ast.If():
                for key, subject in self._conditions(node.test):
                    if subject:
                        yield key, self._chosen_by(key, node.body), [subject]
                    else:
                        yield key, [path for each in node.body for _, path in _bindings(each)], []
            case ast.Match():
                for case in node.cases:
                    values = (n.value for n in ast.walk(case.pattern) if isinstance(n, ast.MatchValue))
                    keys = (key for value in values for key in _literals(value))
                    yield from ((key, self._chosen_by(key, case.body), [node.subject]) for key in keys)

    def _tables(self, node: ast.AST) -> Iterator[_Found]:
        match node:
            case ast.Assign(targets=[ast.Subscript(value=table, slice=index)], value=value):
                yield from ((key, self._named([value]), [table]) for key in _literals(index))
            case ast.Assign(targets=[ast.Name(id=key) as member], value=ast.Constant() as path):
                yield key, self._named([path]) if key.isupper() else [], [member]
            case ast.Expr(value=call) if _registers(call):
                rest = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
                yield from ((key, self._named(rest), [call.func]) for key in _keys(call)[:1])
            case ast.Assign() | ast.AnnAssign() | ast.Expr() | ast.Return() if node.value:
                owners = [each for each in ast.iter_child_nodes(node) if each is not node.value]
                owners += [node.value.func if isinstance(node.value, ast.Call) else ast.Pass()]
                for each in (each for each in ast.walk(node.value) if isinstance(each, ast.Dict)):
                    for name, item in zip(each.keys, each.values, strict=True):
                        yield from ((key, self._named([item]), owners) for key in _literals(name))

    def _conditions(self, test: ast.expr) -> Iterator[tuple[str, ast.expr | None]]:
        """Each key with what is compared with it, and each switch with None. A negation chooses nothing."""
        match test:
            case ast.BoolOp():
                for value in test.values:
                    yield from self._conditions(value)
            case ast.Compare(left=left, ops=[ast.Eq() | ast.In() | ast.Is()], comparators=[right]):
                yield from ((key, test) for key in _literals(right) if not _literals(left))
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name.startswith("is_"):
                yield name[3:], owner
            case ast.Name(id=name) if name in self._switches:
                yield from ((variable, None) for variable in self._switches[name])
            case ast.Attribute(attr=name) if re.fullmatch(_OPTIONS["switch"], name):
                yield name, None
            case _:
                yield from ((variable, None) for variable in _variables(test))

    def _chosen_by(self, key: str, body: list[ast.stmt]) -> list[str]:
        """Most comparisons choose no class. One that does has the key in its name, or returns it at once."""
        words = [word for word in words_of(key) if len(word) > 2]
        is_plain = isinstance(body[-1], ast.Return) and all(map(_bindings, body[:-1]))
        return [
            target
            for target in self._chosen(body)
            if target[0] != ":" and not target.rpartition(".")[2].isupper()
            if is_plain or any(word in target.lower().split(".", target.count(".") - 1)[-1] for word in words)
        ]

    def _chosen(self, body: list[ast.stmt]) -> list[str]:
        """What a branch imports, and the classes that it builds or hands on, outside further choices."""
        targets: list[str] = []
        for node in body:
            match node:
                case ast.If() if any(self._conditions(node.test)):
                    targets += self._chosen(node.orelse)
                case ast.If():
                    targets += self._chosen(node.body + node.orelse)
                case ast.Try() | ast.With():
                    targets += self._chosen(node.body)
                case ast.Return(value=value) | ast.Assign(value=value) if value:
                    built = value.elt if isinstance(value, ast.ListComp) else value
                    name = self._resolved(built.func if isinstance(built, ast.Call) else built)
                    targets += [name] if name and re.search(r"[.:][A-Z]\w*[a-z]", name) else []
                case _:
                    targets += [target for _, target in _bindings(node)]
        return targets

    def _named(self, values: list[ast.expr]) -> list[str]:
        """A table's classes and functions, and the strings that may be a module's name."""
        targets = []
        for value in values:
            match value:
                case ast.Tuple(elts=[ast.Constant(value=str(a)), ast.Constant(value=str(b))]):
                    targets += [f"{a}.{b}"] if _MODULE.fullmatch(f"{a}.{b}") else []
                case ast.Tuple(elts=parts) | ast.List(elts=parts):
                    targets += self._named(parts)
                case ast.Constant(value=str(path)) if "." in path and _MODULE.fullmatch(path):
                    targets.append(path.replace(":", "."))
                case _ if name := self._resolved(value):
                    targets.append(name)
        return targets

    def _resolved(self, node: ast.expr) -> str | None:
        """An imported name in full. A class of this file is `:Name`."""
        first, dot, rest = (dotted_name(node) or "").partition(".")
        if first in self._imported:
            return self._imported[first] + dot + rest
        own = (each.name for each in self._module.body if isinstance(each, ast.ClassDef))
        return f":{first}" if first[:1].isupper() and not dot and first in own else None


def _statements(node: ast.AST, around: tuple[str, ...]) -> Iterator[tuple[ast.AST, tuple[str, ...]]]:
    """Each with the names of the definitions that hold it."""
    pending = [(node, around)]
    while pending:
        node, around = pending.pop()
        yield node, around
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            around = (*around, node.name)
        for part in ("finalbody", "orelse", "handlers", "cases", "body"):
            pending += [(child, around) for child in reversed(getattr(node, part, ()))]


def _never_imported_on(statements: list[ast.AST]) -> dict[str, set[str]]:
    """By imported name, the hardware that the checks around all of its imports rule out."""
    ruled_out: dict[ast.AST, set[str]] = defaultdict(set)
    for branch in (node for node in statements if isinstance(node, ast.If)):
        test = branch.test
        first, *rest = (
            test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
        )
        if hardware := _platform(first):
            # After `is_hip and not is_other`, the `else` is for other hardware too.
            is_plain = all(isinstance(each, ast.UnaryOp) and "is_" in _spelled(each) for each in rest)
            others = set(_OPTIONS["platforms"].values()) - {hardware}
            for body, names in ((branch.body, others), (branch.orelse if is_plain else [], {hardware})):
                for node, _ in _statements(ast.Module(body, []), ()):
                    ruled_out[node] |= names
    found: dict[str, set[str]] = {}
    for node in statements:
        for _, target in _bindings(node):
            found[target] = found.get(target, ruled_out[node]) & ruled_out[node]
    return found


def _platform(test: ast.expr) -> str | None:
    name = dotted_name(test.func if isinstance(test, ast.Call) else test) or ""
    return _OPTIONS["platforms"].get(name.rpartition("is_")[2]) if "is_" in name else None


def _bindings(node: ast.AST) -> list[tuple[str, str]]:
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (f"{node.module}." if node.module else "")
        return [(alias.asname or alias.name, module + alias.name) for alias in node.names]
    return [(a.asname or a.name, a.name) for a in node.names] if isinstance(node, ast.Import) else []


def _literals(node: ast.AST | None) -> list[str]:
    """Strings, and the names of an enum's members."""
    match node:
        case ast.Constant(value=str(key)):
            return [key]
        case ast.Attribute(attr=key) if key.isupper():
            return [key]
        case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Set(elts=parts):
            return [key for part in parts for key in _literals(part)]
    return []


def _registers(node: ast.expr) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and "regist" in (dotted_name(node.func) or "").lower()


def _keys(call: ast.Call) -> list[str]:
    first = [*call.args, *(keyword.value for keyword in call.keywords)][:1]
    return [key for argument in first for key in _literals(argument)]


def _variables(node: ast.expr) -> list[str]:
    """The environment variables that make the expression true."""
    if isinstance(node, ast.BoolOp):
        return [variable for value in node.values for variable in _variables(value)]
    spelled = _spelled(node, strings=True) if isinstance(node, ast.Call | ast.Attribute) else ""
    return re.findall(rf"\b{_OPTIONS['variable']}\b", spelled) if "env" in spelled else []


def _spelled(node: ast.AST, *, strings: bool = False) -> str:
    fields = ("id", "attr", "value") if strings else ("id", "attr")
    values = (getattr(part, name, None) for part in ast.walk(node) for name in fields)
    return " ".join(value for value in values if isinstance(value, str))
