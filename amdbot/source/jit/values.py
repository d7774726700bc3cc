"""The operations on plain values that a loader may use. Each is free of effects and bounded in size."""

import ast
import operator
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

MAX_SIZE = 10_000


@dataclass(frozen=True)
class Unknown:
    """A value that only a run would tell."""

    what: str


class TemplateArguments(list[str]):
    def __str__(self) -> str:
        return ", ".join(self)


def _multiply(left: Any, right: Any) -> Any:
    if not all(isinstance(side, int | float) for side in (left, right)):
        times, repeated = (left, right) if isinstance(left, int) else (right, left)
        if times * _size(repeated) > MAX_SIZE:
            raise OverflowError
    return left * right


def _numeric(operation: Callable[[Any, Any], Any], most: float) -> Callable[[Any, Any], Any]:
    def bounded(left: Any, right: Any) -> Any:
        if not isinstance(left, int | float) or right > most:
            raise OverflowError
        return operation(left, right)

    return bounded


def _format(value: Any, spec: str = "") -> str:
    if re.search(r"\d{4}", spec):
        raise OverflowError
    return format(value, spec)


def _format_method(template: str, /, *values: Any, **named: Any) -> str:
    # A field could reach attributes, or pad without bound.
    if not re.fullmatch(r"(?:[^{}]|\{\{|\}\}|\{\w*\})*", template):
        raise ValueError
    return template.format(*values, **named)


OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: _multiply, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: _numeric(operator.mod, 2**64),
    ast.Pow: _numeric(operator.pow, 64), ast.LShift: _numeric(operator.lshift, 64),
    ast.RShift: operator.rshift, ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.Not: operator.not_, ast.USub: operator.neg, ast.Invert: operator.invert,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: operator.eq, ast.IsNot: operator.ne,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items, ast.NotIn: lambda item, items: item not in items,
    ast.Subscript: operator.getitem, ast.Slice: slice, ast.FormattedValue: _format,
}  # fmt: skip
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        f.__name__: f
        for f in (abs, all, any, bool, dict, float, int, len, list, max, min, sorted, str, tuple)
    },
    "set": list,  # A set's order would differ from run to run.
    "frozenset": list,
    "range": lambda *bounds: list(range(*bounds)[: MAX_SIZE + 1]),
    "zip": lambda *columns: list(zip(*columns, strict=False)),
    "enumerate": lambda items: list(enumerate(items)),
    "Path": PurePosixPath,
    "dirname": posixpath.dirname,
    "join": posixpath.join,
}
_METHODS: dict[type, set[str]] = {
    str: {"join", "replace", "split", "strip", "lower", "upper", "capitalize", "title", "startswith",
          "endswith", "removeprefix", "removesuffix"},
    int: {"bit_length"},
    list: {"copy"},
    dict: {"get", "keys", "values", "items"},
    PurePosixPath: {"joinpath", "as_posix"},
}  # fmt: skip


def method(owner: Any, name: str) -> Callable[..., Any] | None:
    """One that leaves its owner as it is."""
    if isinstance(owner, PurePosixPath) and name in ("resolve", "absolute"):
        return lambda: owner
    if isinstance(owner, str) and name == "format":
        return lambda *values, **named: _format_method(owner, *values, **named)
    if not any(isinstance(owner, kind) and name in names for kind, names in _METHODS.items()):
        return None
    bound: Callable[..., Any] = getattr(owner, name)
    return (lambda: list(bound())) if name in ("keys", "values", "items") else bound


def apply(operation: Callable[..., Any], what: ast.AST, /, *values: Any, **named: Any) -> Any:
    """The result, which is unknown if an operand is, or if the operation fails."""
    if unknown := unknown_in([*values, *named.values()]):
        return unknown
    try:
        result = operation(*values, **named)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return Unknown(ast.unparse(what))
    return result if _size(result) <= MAX_SIZE else Unknown(ast.unparse(what))


def unknown_in(value: Any) -> Unknown | None:
    """The first part of a value that is unknown. A value that is too large counts as unknown."""
    size = 0
    for part in _parts(value):
        if isinstance(part, Unknown):
            return part
        if (size := size + _size(part)) > 10 * MAX_SIZE:
            return Unknown("a value of that size")
    return None


def _parts(value: Any) -> Iterator[Any]:
    waiting = [value]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, list | tuple | dict):
            waiting += reversed([*part, *part.values()] if isinstance(part, dict) else part)


def _size(value: Any) -> int:
    if isinstance(value, int):
        return value.bit_length()
    return len(value) + 1 if isinstance(value, str | list | tuple | dict) else 1
