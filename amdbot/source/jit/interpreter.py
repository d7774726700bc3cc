"""Works out the arguments with which a function calls the loader on ROCm, from its syntax tree.

None of the repository's code runs. What this small subset of Python cannot tell is `Unknown`.
"""

import ast
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any

from amdbot.config.jit import Jit
from amdbot.source.jit.values import FUNCTIONS, OPERATORS, TemplateArguments, Unknown, apply, method
from amdbot.source.parse.python_ast import dotted_name
from amdbot.source.portability.platform_checks import PlatformChecks
from amdbot.source.portability.python_modules import Function, Module, Modules, name_of

_MAX_STEPS = 20_000
_MAX_DEPTH = 12


class _Ended(Exception):
    """The function raised, or took too many steps."""


class _Returned(Exception):
    pass


@dataclass
class Frame:
    module: Module
    variables: dict[str, Any] = field(default_factory=dict)
    depth: int = 0

    def inner(self, module: Module, variables: dict[str, Any]) -> "Frame":
        return Frame(module, variables, self.depth + 1)


def parameters_of(function: Function) -> dict[ast.arg, ast.expr | None]:
    """In order, each with its default."""
    positional = [*function.args.posonlyargs, *function.args.args]
    defaults = [None] * (len(positional) - len(function.args.defaults)) + function.args.defaults
    pairs = zip([*positional, *function.args.kwonlyargs], defaults + function.args.kw_defaults, strict=True)
    return dict(pairs)


def called_name(module: Module, call: ast.Call) -> str:
    """The function's own name, though it was imported under another."""
    imports = (b for b in module.bindings(call.func) if isinstance(b, ast.alias))
    return next((alias.name for alias in imports), name_of(call.func))


@dataclass
class Interpreter:
    modules: Modules
    platform: PlatformChecks
    settings: Jit
    root: str
    target: ast.Call
    """The loader's call to get to."""
    guess: bool = False
    """The answer to a condition that only a run would tell."""
    files: set[str] = field(default_factory=set)
    """The Python files that were consulted."""
    keywords: dict[str, Any] | None = None
    """The target's, once it is reached."""
    _steps: int = 0

    def run(self, module: Module, function: Function, arguments: dict[str, Any]) -> None:
        with suppress(_Ended, _Returned, RecursionError):
            self._block(function.body, Frame(module, dict(arguments)))

    def evaluate(self, module: Module, node: ast.expr) -> Any:
        """An expression by itself, in which local variables are unknown."""
        with suppress(_Ended, RecursionError):
            return self._value(node, Frame(module))
        return Unknown("an expression that raises")

    def _block(self, statements: list[ast.stmt], frame: Frame) -> None:
        for statement in statements:
            self._statement(statement, frame)

    def _statement(self, statement: ast.stmt, frame: Frame) -> None:  # noqa: C901
        match statement:
            case ast.Assign(targets=targets, value=value):
                result = self._value(value, frame)
                for target in targets:
                    self._assign(target, result, frame)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._value(value, frame), frame)
            case ast.AugAssign(target=target, op=op, value=value):
                self._assign(target, self._value(ast.BinOp(target, op, value), frame), frame)
            case ast.Expr(value=value):
                self._value(value, frame)
            case ast.Return(value=value):
                raise _Returned(value and self._value(value, frame))
            case ast.Raise():
                raise _Ended
            case ast.Assert(test=test):
                if self._truth(test, frame) is False:
                    raise _Ended
            case ast.If(test=test, body=body, orelse=orelse):
                self._block(body if self._takes_first(test, body, orelse, frame) else orelse, frame)
            case ast.With(body=body):
                self._block(body, frame)
            case ast.Try(body=body, orelse=orelse):
                self._block(body + orelse, frame)
            case ast.For() if isinstance(items := self._value(statement.iter, frame), list | tuple | dict):
                self._loop(statement, list(items), frame)
            case ast.Import() | ast.ImportFrom() | ast.Global() | ast.FunctionDef() | ast.ClassDef():
                pass
            case _:
                self._forget(statement, frame)

    def _loop(self, loop: ast.For, items: list[Any], frame: Frame) -> None:
        if any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop)):
            self._forget(loop, frame)
            return
        for item in items:
            self._assign(loop.target, item, frame)
            self._block(loop.body, frame)

    def _forget(self, code: ast.AST, frame: Frame) -> None:
        """Code that is not followed may have set any name that it assigns, and any list that it names."""
        for node in ast.walk(code):
            if isinstance(node, ast.Name) and (
                isinstance(node.ctx, ast.Store) or isinstance(frame.variables.get(node.id), list | dict)
            ):
                frame.variables[node.id] = Unknown(node.id)

    def _assign(self, target: ast.expr, value: Any, frame: Frame) -> None:
        match target:
            case ast.Name(id=name):
                frame.variables[name] = value
            case ast.Tuple(elts=parts) if isinstance(value, list | tuple) and len(value) == len(parts):
                for part, item in zip(parts, value, strict=True):
                    self._assign(part, item, frame)
            case _:
                self._forget(target, frame)

    def _truth(self, test: ast.expr, frame: Frame) -> bool | None:
        value = self._value(test, frame)
        return self.platform.truth(frame.module, test) if isinstance(value, Unknown) else bool(value)

    def _takes_first(self, test: ast.expr, first: list[Any], second: list[Any], frame: Frame) -> bool:
        """Where the condition is open, the way that leads on to the target is taken."""
        if (truth := self._truth(test, frame)) is not None:
            return truth
        around = {self.target, *frame.module.around(self.target)}
        if around.intersection(first + second):
            return bool(around.intersection(first))
        exits = ast.Raise if frame.module.scope_of(test) not in around else ast.Raise | ast.Return
        ends = [bool(block) and isinstance(block[-1], exits) for block in (first, second)]
        return self.guess if ends[0] == ends[1] else ends[1]

    def _value(self, node: ast.expr | None, frame: Frame) -> Any:  # noqa: C901
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _Ended
        match node:
            case None:
                return None
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name) if name in frame.variables:
                return frame.variables[name]
            case ast.Name() | ast.Attribute():
                return self._named(node, frame)
            case ast.List(elts=items) | ast.Set(elts=items):
                return self._items(items, frame)
            case ast.Tuple(elts=items):
                return tuple(self._items(items, frame))
            case ast.Dict(keys=keys, values=values) if all(keys):
                pairs = [
                    [self._value(part, frame) for part in pair] for pair in zip(keys, values, strict=True)
                ]
                return apply(dict, node, pairs)
            case ast.JoinedStr(values=parts):
                return apply("".join, node, self._items(parts, frame))
            case ast.FormattedValue(value=value, format_spec=spec):
                return self._operate(node, node, [value, spec or ast.Constant("")], frame)
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ):
                return self._operate(op, node, [left, right], frame)
            case ast.Compare(left=left, ops=[op, *ops], comparators=[middle, *rest]):
                links: list[ast.expr] = [ast.Compare(left, [op], [middle]), ast.Compare(middle, ops, rest)]
                return self._value(ast.BoolOp(ast.And(), links), frame)
            case ast.UnaryOp(op=op, operand=operand):
                return self._operate(op, node, [operand], frame)
            case ast.Subscript(value=value, slice=index):
                return self._operate(node, node, [value, index], frame)
            case ast.Slice(lower=lower, upper=upper, step=step):
                return self._operate(node, node, [lower, upper, step], frame)
            case ast.BoolOp():
                return self._short_circuit(node, frame)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return self._value(
                    body if self._takes_first(test, [body], [orelse], frame) else orelse, frame
                )
            case ast.ListComp() | ast.GeneratorExp():
                return self._comprehension(node.elt, node.generators, frame)
            case ast.Call():
                return self._call(node, frame)
        return Unknown(ast.unparse(node))

    def _operate(self, op: ast.AST, node: ast.expr, operands: list[ast.expr | None], frame: Frame) -> Any:
        values = [self._value(operand, frame) for operand in operands]
        return (
            apply(OPERATORS[type(op)], node, *values) if type(op) in OPERATORS else Unknown(ast.unparse(node))
        )

    def _items(self, nodes: list[ast.expr], frame: Frame) -> list[Any]:
        items = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = apply(list, node, self._value(node.value, frame))
                items += spread if isinstance(spread, list) else [spread]
            else:
                items.append(self._value(node, frame))
        return items

    def _short_circuit(self, node: ast.BoolOp, frame: Frame) -> Any:
        unknown = value = None
        for operand in node.values:
            if isinstance(value := self._value(operand, frame), Unknown):
                unknown = unknown or value
            elif bool(value) == isinstance(node.op, ast.Or):
                return value
        return unknown or value

    def _comprehension(self, item: ast.expr, loops: list[ast.comprehension], frame: Frame) -> Any:
        if not loops:
            return [self._value(item, frame)]
        results, inner = [], frame.inner(frame.module, dict(frame.variables))
        for value in self._items([ast.Starred(loops[0].iter)], frame):
            self._assign(loops[0].target, value, inner)
            if all(self._truth(test, inner) is not False for test in loops[0].ifs):
                results += self._comprehension(item, loops[1:], inner)
        return results

    def _named(self, node: ast.Name | ast.Attribute, frame: Frame) -> Any:
        spelled = dotted_name(node) or ast.unparse(node)
        if spelled in self.settings.types:
            return spelled
        if name_of(node) == self.settings.root_variable:
            return PurePosixPath("/", self.root)
        if spelled == "__file__":
            return f"/{frame.module.path}"
        if isinstance(node, ast.Attribute):
            owner = self._value(node.value, frame)
            if isinstance(owner, PurePosixPath) and node.attr in ("parent", "parents", "name"):
                return attrgetter(node.attr)(owner)
        match self._definition(node, frame):
            case (home, ast.Name() as name) if frame.depth < _MAX_DEPTH:
                assignment = home.parents[name]
                if isinstance(assignment, ast.Assign | ast.AnnAssign) and len(home.top_level(name.id)) == 1:
                    return self._value(assignment.value, frame.inner(home, {}))
        return Unknown(spelled)

    def _definition(self, named: ast.expr, frame: Frame) -> tuple[Module, ast.AST] | None:
        """What a name is bound to outside any function's variables, through imports."""
        home, binding = next(iter(self.platform.definitions(frame.module, named)), (None, None))
        if home is None or binding is None:
            return None
        self.files.add(home.path)
        return (
            (home, binding) if isinstance(binding, Function) or home.scope_of(binding) is home.root else None
        )

    def _call(self, call: ast.Call, frame: Frame) -> Any:
        name, unknown = called_name(frame.module, call), Unknown(f"{ast.unparse(call.func)}()")
        if name in self.settings.results:
            return self.settings.results[name]
        values, named = self._items(call.args, frame), self._keywords(call, frame)
        if call is self.target:
            self.keywords = named
            raise _Ended
        if name == self.settings.loader:
            return unknown
        if name == self.settings.template_arguments:
            return apply(self._template_arguments, call, *values)
        owner = self._value(call.func.value, frame) if isinstance(call.func, ast.Attribute) else unknown
        if not isinstance(owner, Unknown):
            return self._call_method(call, owner, name, values, frame)
        match self._definition(call.func, frame):
            case (home, ast.FunctionDef() as function) if frame.depth < _MAX_DEPTH:
                return self._call_function(function, values, named, frame.inner(home, {}))
        is_plain = isinstance(call.func, ast.Name) or (dotted_name(call.func) or "").startswith(
            ("os.", "pathlib.")
        )
        return apply(FUNCTIONS[name], call, *values, **named) if is_plain and name in FUNCTIONS else unknown

    def _keywords(self, call: ast.Call, frame: Frame) -> dict[str, Any]:
        """What an unknown `**mapping` holds stands under `**`."""
        named: dict[str, Any] = {}
        for keyword in call.keywords:
            value = self._value(keyword.value, frame)
            spreads = not keyword.arg and isinstance(value, dict)
            named |= {str(k): v for k, v in value.items()} if spreads else {keyword.arg or "**": value}
        return named

    def _template_arguments(self, *values: Any) -> TemplateArguments:
        words = (str(value).lower() if isinstance(value, bool) else str(value) for value in values)
        return TemplateArguments(self.settings.types.get(word, word) for word in words)

    def _call_method(self, call: ast.Call, owner: Any, name: str, values: list[Any], frame: Frame) -> Any:
        if isinstance(owner, list) and name in ("append", "extend") and len(values) == 1:
            owner += self._items([ast.Starred(call.args[0])], frame) if name == "extend" else values
            return None
        if found := method(owner, name):
            return apply(found, call, *values, **self._keywords(call, frame))
        self._forget(call.func, frame)
        return Unknown(f"{ast.unparse(call.func)}()")

    def _call_function(
        self, function: Function, values: list[Any], named: dict[str, Any], frame: Frame
    ) -> Any:
        parameters = parameters_of(function)
        positional = [p.arg for p in parameters if p not in function.args.kwonlyargs]
        given = dict(zip(positional, values, strict=False)) | named
        for parameter, default in parameters.items():
            otherwise = (
                self._value(default, frame) if default and "**" not in named else Unknown(parameter.arg)
            )
            frame.variables[parameter.arg] = given.pop(parameter.arg, otherwise)
        if function.args.vararg:
            frame.variables[function.args.vararg.arg] = tuple(values[len(positional) :])
        if function.args.kwarg:
            frame.variables[function.args.kwarg.arg] = given
        try:
            self._block(function.body, frame)
        except _Returned as returned:
            return returned.args[0]
        return None
