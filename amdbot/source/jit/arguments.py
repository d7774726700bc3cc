"""Chooses sample arguments for a function that calls the loader."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

from amdbot.config import matches
from amdbot.source.jit.interpreter import parameters_of
from amdbot.source.jit.values import Unknown, unknown_in
from amdbot.source.portability.python_modules import Function, Module, name_of

ROUNDS = 4

Evaluate = Callable[[ast.expr], Any]


def sample_calls(
    module: Module, function: Function, samples: dict[str, list[Any]], evaluate: Evaluate
) -> Iterator[dict[str, Any]]:
    """Round n gives each parameter its nth value, unless a call in the same file gives it a constant."""
    choices = {
        parameter.arg: _choices(function, parameter, default, samples, evaluate)
        for parameter, default in parameters_of(function).items()
    }
    calls = list(_constants_at_calls(module, function, evaluate)) or [{}]
    for turn in range(max(ROUNDS, len(calls))):
        sampled = {name: values[turn % len(values)] for name, values in choices.items()}
        yield sampled | calls[turn % len(calls)]


def calls_of(module: Module, function: Function) -> list[ast.Call]:
    """Those in the same file, outside the function itself."""
    uses = (use for use in module.mentions[function.name] if function not in module.around(use))
    return [call for use in uses if isinstance(call := module.parents[use], ast.Call) and call.func is use]


def _constants_at_calls(module: Module, function: Function, evaluate: Evaluate) -> Iterator[dict[str, Any]]:
    names = [parameter.arg for parameter in parameters_of(function) if parameter.arg not in ("self", "cls")]
    for call in calls_of(module, function):
        spreads = any(isinstance(argument, ast.Starred) for argument in call.args)
        given = dict(zip(names, [] if spreads else call.args, strict=False))
        given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        # A conditional would be decided by a guess, which could leave one of its values unbuilt.
        values = {name: evaluate(node) for name, node in given.items() if not isinstance(node, ast.IfExp)}
        yield {name: value for name, value in values.items() if not unknown_in(value)}


def _choices(
    function: Function,
    parameter: ast.arg,
    default: ast.expr | None,
    samples: dict[str, list[Any]],
    evaluate: Evaluate,
) -> list[Any]:
    annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
    key = f"{function.name}({parameter.arg}: {annotation})"
    values = next((values for pattern, values in samples.items() if matches(key, [pattern])), [])
    usual = evaluate(default) if default else Unknown(parameter.arg)
    if annotation == "bool" or isinstance(usual, bool):
        values = [False, True]
    if allowed := _allowed(function, parameter, evaluate):
        values = [value for value in values if value in allowed] or allowed
    if not unknown_in(usual) and (usual is not None or not values):
        values = [usual, *(value for value in values if value != usual)]
    return values or [Unknown(parameter.arg)]


def _allowed(function: Function, parameter: ast.arg, evaluate: Evaluate) -> list[Any]:
    """What a `Literal`, an assertion or a check that raises confines the parameter to."""
    listed: Any = []
    for node in ast.walk(function):
        match node:
            case ast.Subscript(value=kind, slice=options) if node is parameter.annotation:
                listed = evaluate(options) if name_of(kind) == "Literal" else []
            case (
                ast.Assert(
                    test=ast.Compare(
                        left=ast.Name(id=parameter.arg), ops=[ast.In() | ast.Eq()], comparators=[options]
                    )
                )
                | ast.If(
                    test=ast.Compare(
                        left=ast.Name(id=parameter.arg),
                        ops=[ast.NotIn() | ast.NotEq()],
                        comparators=[options],
                    ),
                    body=[ast.Raise()],
                )
            ):
                listed = evaluate(options)
    if unknown_in(listed):
        return []
    return list(listed) if isinstance(listed, list | tuple | dict) else [listed]
