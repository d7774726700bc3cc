"""Whether Python code can run on ROCm, by the platform checks around it. Nothing is run.

A condition is true, false, or None where the platform does not decide it.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

from amdbot.config import knowledge
from amdbot.source.parse.python_ast import dotted_name
from amdbot.source.portability.conditions import both, negated
from amdbot.source.portability.python_modules import Function, Module, Modules, name_of

_PLATFORMS = knowledge("cuda")["platforms"]
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Za-z][a-z\d]*")
_ORDERS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_NEGATIONS = (ast.NotEq, ast.NotIn, ast.IsNot)
_MOST_STATEMENTS, _MOST_VALUES = 300, 20  # Past them, a generated file would take quadratic time.
_SKIPS = ("skip", "skipTest", "exit")


def _has(kind: str, name: str) -> bool:
    words = "_".join(_WORD.findall(name)).lower()
    return bool(re.search(rf"(?<![^_])(?:{'|'.join(_PLATFORMS[kind])})(?![^_])", words))


def is_for_others(name: str) -> bool:
    """Whether a file, class or function is named for hardware other than AMD's, as `fp8_sm90.py` is."""
    return _has("others", name) and not _has("rocm", name)


class PlatformChecks:
    def __init__(self, modules: Modules, *, settings_off: bool) -> None:
        """With `settings_off`, code that a setting must switch on counts as not run."""
        self._modules = modules
        self._settings_off = settings_off
        self._known: dict[tuple[str, ast.AST], bool | None] = {}

    def stops(self, module: Module, node: ast.AST) -> bool:
        """Whether ROCm never gets to the node, or survives its failure."""
        return not self._reaches(module, node) or any(
            isinstance(outer, ast.Try) and inner in outer.body and _falls_back(outer)
            for inner, outer in _steps(module, node)
        )

    def only_defers(self, module: Module, node: ast.AST) -> bool:
        """Whether each check around the node has nothing for ROCm but `raise NotImplementedError`."""
        bars = [(inner, outer) for inner, outer in _steps(module, node) if self._bars(module, inner, outer)]
        return bool(bars) and all(
            isinstance(outer, ast.If) and inner in outer.body and _is_unimplemented(outer.orelse)
            for inner, outer in bars
        )

    def _once(self, question: str, node: ast.AST, answer: Callable[[], bool | None]) -> bool | None:
        """A question that leads back to itself, or through hundreds of others, has no answer."""
        if (question, node) not in self._known:
            self._known[question, node] = None
            with suppress(RecursionError):
                self._known[question, node] = answer()
        return self._known[question, node]

    def _reaches(self, module: Module, node: ast.AST) -> bool:
        return not any(
            self._once("barred", inner, lambda: self._bars(module, inner, outer))  # noqa: B023
            for inner, outer in _steps(module, node)
        )

    def _bars(self, module: Module, inner: ast.AST, outer: ast.AST) -> bool:
        """Whether ROCm, once at `outer`, is kept from this part of it."""
        if isinstance(inner, Function | ast.ClassDef) and self._is_unused(module, inner):
            return True
        if isinstance(outer, ast.Call) and any(_excludes_rocm(module, given) for given in outer.keywords):
            return True
        if isinstance(outer, ast.BoolOp) and isinstance(inner, ast.expr):
            earlier = outer.values[: outer.values.index(inner)]
            return any(self.truth(module, value) is isinstance(outer.op, ast.Or) for value in earlier)
        if isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            taken = inner in outer.body if isinstance(outer, ast.If) else inner is outer.body
            if self.truth(module, outer.test) is (not taken):
                return True
        blocks = (getattr(outer, field, None) for field in ("body", "orelse"))
        block = next((block for block in blocks if isinstance(block, list) and inner in block), [inner])
        position = block.index(inner)
        return any(self._leaves(module, earlier) for earlier in block[: min(position, _MOST_STATEMENTS)])

    def _is_unused(self, module: Module, definition: Function | ast.ClassDef) -> bool:
        """It is a test that ROCm skips, a method that ROCm has its own of, or a class that refuses ROCm."""
        for call in definition.decorator_list:
            if isinstance(call, ast.Call) and call.args:
                skipped_if = {"skipif": True, "skipunless": False}.get(name_of(call.func).lower())
                if skipped_if is not None and self.truth(module, call.args[0]) is skipped_if:
                    return True
        if isinstance(definition, ast.ClassDef):
            starts = (s for s in definition.body if isinstance(s, Function) and s.name == "__init__")
            return any(self._raises(module, start) for start in starts)
        siblings = getattr(module.parents[definition], "body", [])
        own = [s for s in siblings if name_of(s) in _PLATFORMS["replaced_methods"].get(definition.name, [])]
        return bool(own) and all(name_of(n) != definition.name for s in own for n in ast.walk(s))

    def _leaves(self, module: Module, statement: ast.AST, by: Any = ast.stmt) -> bool:
        """Whether a platform check in the statement keeps ROCm from the next one. `by` narrows how."""
        match statement:
            case ast.Assert(test=test):
                return self.truth(module, test) is False
            case ast.Import(names=[ast.alias(name=name)]) | ast.ImportFrom(module=str(name), level=0):
                return is_for_others(name.partition(".")[0])
            case ast.If(test=test, body=body, orelse=orelse):
                if (truth := self.truth(module, test)) is None:
                    return False
                taken = body if truth else orelse
                return any((_is_exit(s) and isinstance(s, by)) or self._leaves(module, s, by) for s in taken)
            case ast.Expr(value=ast.Call(func=called)):
                found = list(self.definitions(module, called))
                return bool(found) and all(isinstance(f, Function) and self._raises(m, f) for m, f in found)
        return False

    def _raises(self, module: Module, function: Function) -> bool:
        def answer() -> bool:
            return any(self._leaves(module, statement, ast.Raise) for statement in function.body)

        return bool(self._once("raises", function, answer))

    def truth(self, module: Module, test: ast.AST) -> bool | None:
        return self._once("truth", test, lambda: self._truth(module, test))

    def _truth(self, module: Module, test: ast.AST) -> bool | None:
        match test:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return negated(self.truth(module, operand))
            case ast.BoolOp(op=ast.And(), values=values):
                return reduce(both, (self.truth(module, value) for value in values))
            case ast.BoolOp(values=values):
                return negated(reduce(both, (negated(self.truth(module, value)) for value in values)))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return self._compared(module, left, op, right)
            case ast.Call(func=ast.Name(id="bool"), args=[value]) | ast.NamedExpr(value=value):
                return self.truth(module, value)
            case ast.Attribute(attr="is_cuda" | "is_cpu", value=owner) if not _is_platform(owner):
                return None  # Of a tensor, and ROCm's tensors are CUDA's too.
            case ast.Call(func=named) | (ast.Name() | ast.Attribute() as named):
                by_name = _by_name(named)
                truth = self._by_definition(module, named) if by_name is None else by_name
                asks = _has("questions", name_of(named))
                is_off = self._is_off("settings", named) or (asks and self._is_off("choices", named))
                return False if truth is None and (is_off or self._is_unset(module, named)) else truth
        return None

    def _is_unset(self, module: Module, named: ast.expr) -> bool:
        """Whether it reads a context variable, or a global that is off until another function sets it."""
        owner = named.value if isinstance(named, ast.Attribute) else named
        bindings = module.bindings(owner) if self._settings_off else []
        scopes = [module.scope_of(binding) for binding in bindings]
        first = module.parents[bindings[scopes.index(module.root)]] if module.root in scopes else None
        match getattr(first, "value", None):
            case ast.Call(func=made):
                return _has("shared_state", name_of(made))
            case ast.Constant(value=None | False):
                return owner is named and len(set(scopes)) > 1 and module.scope_of(named) not in scopes
        return False

    def _is_off(self, kind: str, value: ast.expr) -> bool:
        return self._settings_off and any(_has(kind, name_of(node)) for node in ast.walk(value))

    def _compared(self, module: Module, left: ast.expr, op: ast.cmpop, right: ast.expr) -> bool | None:
        if any(_has("capability", name) for name in _names_in(module, left)):
            return _capability_fits(op, right)
        options = right.elts if isinstance(right, ast.Tuple | ast.List | ast.Set) else [right]
        names = [str(o.value) if isinstance(o, ast.Constant) else name_of(o) for o in options]
        if type(op) in _ORDERS:
            equal = None
        elif names == ["None"]:
            equal = negated(self.truth(module, left))
        else:
            chosen = isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn) and self._is_off("choices", left)
            equal = False if chosen or (names and all(map(is_for_others, names))) else None
        return negated(equal) if isinstance(op, _NEGATIONS) else equal

    def _by_definition(self, module: Module, named: ast.expr) -> bool | None:
        """The truth that every value of a variable, or every result of a function, has on ROCm."""
        values: list[tuple[Module, ast.AST, ast.AST]] = []
        for count, (home, binding) in enumerate(self.definitions(module, named)):
            if count == _MOST_VALUES:
                return None
            if isinstance(binding, Function):
                if self._probes(home, binding):
                    return False
                values += ((home, r, r.value or ast.Constant(None)) for r in _own(home, binding, ast.Return))
            elif isinstance(assignment := home.parents[binding], ast.Assign | ast.AnnAssign):
                values += [(home, assignment, assignment.value)] if assignment.value else []
            else:
                return None
        reached = [(home, value) for home, place, value in values if self._reaches(home, place)]
        truths = {
            bool(value.value) if isinstance(value, ast.Constant) else self.truth(home, value)
            for home, value in reached
        }
        # A plain constant is no platform check: other code may set it.
        by_platform = len(reached) < len(values) or not all(isinstance(v, ast.Constant) for _, v in reached)
        if by_platform and len(truths) <= 1:
            return truths.pop() if truths else False
        return None

    def _probes(self, module: Module, function: Function) -> bool:
        """Whether it tries something, such as building the kernel, and answers False where that fails."""
        handlers = (h for attempt in _own(module, function, ast.Try) for h in attempt.handlers)
        results = (s.value for handler in handlers for s in handler.body if isinstance(s, ast.Return))
        return any(isinstance(value, ast.Constant) and value.value is False for value in results)

    def definitions(self, module: Module, named: ast.expr) -> Iterator[tuple[Module, Any]]:
        """What a name is bound to, through imports."""
        waiting = [(module, binding) for binding in module.bindings(named)]
        if isinstance(named, ast.Attribute):
            aliases = (b for b in module.bindings(named.value) if isinstance(b, ast.alias))
            homes = filter(None, (self._modules.find(module.imported_name(alias)) for alias in aliases))
            waiting += [entry for home in homes for entry in self._modules.exported(home, named.attr)]
        for home, binding in waiting:
            if not isinstance(binding, ast.alias):
                yield home, binding
            elif self._reaches(home, binding):
                package, _, name = home.imported_name(binding).rpartition("/")
                source = self._modules.find(package)
                found = self._modules.exported(source, name) if source else []
                waiting += [entry for entry in found if entry not in waiting]
                if not found:
                    yield home, binding


def _steps(module: Module, node: ast.AST) -> Iterable[tuple[ast.AST, ast.AST]]:
    outers = list(module.around(node))
    return zip([node, *outers], outers, strict=False)


def _own(module: Module, function: Function, kind: type[Any]) -> list[Any]:
    return [
        node for node in ast.walk(function) if isinstance(node, kind) and module.scope_of(node) is function
    ]


def _is_exit(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=called)):
            return name_of(called) in _SKIPS
    return isinstance(statement, ast.Return | ast.Raise | ast.Continue | ast.Break)


def _is_unimplemented(block: list[ast.stmt]) -> bool:
    match block:
        case [ast.Raise(exc=ast.Call(func=error) | (ast.Name() as error))]:
            return name_of(error) == "NotImplementedError"
    return False


def _falls_back(attempt: ast.Try) -> bool:
    def catches(handler: ast.ExceptHandler) -> bool:
        kinds = {name_of(node) for node in ast.walk(handler.type)} if handler.type else {"Exception"}
        return not kinds.isdisjoint(("Exception", "BaseException", "RuntimeError"))

    return any(catches(h) and not isinstance(h.body[-1], ast.Raise) for h in attempt.handlers)


def _is_platform(owner: ast.expr) -> bool:
    return "platform" in name_of(owner.func if isinstance(owner, ast.Call) else owner).lower()


def _by_name(named: ast.expr) -> bool | None:
    name = name_of(named)
    if (dotted_name(named) or "").endswith(("version.hip", "version.cuda")):
        return name == "hip"
    if not _has("questions", name):
        return None
    if _has("rocm", name):
        return True
    return False if _has("others", name) or _has("others_if_asked", name) else None


def _names_in(module: Module, value: ast.expr) -> list[str]:
    """Those in an expression, and in what is assigned to it where it is a variable."""
    statements = [module.parents[binding] for binding in module.bindings(value)]
    sources = [value, *(s.value for s in statements[:_MOST_VALUES] if isinstance(s, ast.Assign))]
    return [name_of(node) for source in sources for node in ast.walk(source)]


def _excludes_rocm(module: Module, argument: ast.keyword) -> bool:
    names = (
        "_".join(_names_in(module, argument.value)) if argument.arg in _PLATFORMS["registered_for"] else ""
    )
    return (_has("others", names) or _has("others_if_asked", names)) and not _has("rocm", names)


def _capability_fits(op: ast.cmpop, bound: ast.expr) -> bool:
    """A bound is spelled 9, 90, 900 or (9, 0). One that names an architecture names one of NVIDIA's."""
    if type(op) not in _ORDERS:
        return isinstance(op, _NEGATIONS)
    own = tuple(_PLATFORMS["rocm_capability"])
    match bound:
        case ast.Tuple(elts=[ast.Constant(value=int(major)), ast.Constant(value=int(minor))]):
            return _ORDERS[type(op)](own, (major, minor))
        case ast.Constant(value=int(number)):
            digits = own[0] if number < 20 else own[0] * 10 + own[1]
            return _ORDERS[type(op)](digits * 10 if number >= 200 else digits, number)
    return isinstance(op, ast.Lt | ast.LtE)
