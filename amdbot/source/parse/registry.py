"""The suites that a test file declares."""

import ast
import re

from amdbot.config import Profile, matches
from amdbot.config.profile import Registry
from amdbot.model import Registration
from amdbot.source.parse.languages import PYTHON
from amdbot.source.parse.python_ast import parse_python

_LONGEST_CALL = 40
_FIELD = re.compile(r"\{(\w+)\}")


def registrations_in(path: str, text: str | None, profile: Profile) -> list[Registration]:
    """Empty when the file declares none, or when one of them cannot be read."""
    registry = profile.registry
    if registry is None or not text or not matches(path, registry.files):
        return []
    prefix, _, suffix = registry.call.partition("{hardware}")
    start = re.compile(rf"(?:\w+\.)*{re.escape(prefix)}(\w*){re.escape(suffix)}\s*\(")
    lines = text.split("\n")
    found = []
    for number, line in enumerate(PYTHON.skeleton(text).split("\n")):
        if call := start.match(line):
            arguments = _arguments(lines[number : number + _LONGEST_CALL], registry)
            if arguments is None or not (suite := _suite(arguments, registry.suite)):
                return []
            disabled = arguments.get("disabled")
            reason = None if disabled is None else str(disabled)
            nightly = bool(arguments.get("nightly")) or matches(suite, registry.nightly_suites)
            found.append(Registration(hardware=call[1], suite=suite, nightly=nightly, disabled=reason))
    return found


def _arguments(lines: list[str], registry: Registry) -> dict[str, object] | None:
    """Of the call on the first line, those that say where the test runs. None unless they are literals."""
    modules = (parse_python("\n".join(lines[:count])) for count in range(1, len(lines) + 1))
    match next(filter(None, modules), None):
        case ast.Module(body=[ast.Expr(value=ast.Call() as call)]):
            given = dict(zip(registry.positional, call.args, strict=False))
            given |= {keyword.arg or "**": keyword.value for keyword in call.keywords}
            wanted = {"suite", "nightly", "disabled", "**", *_FIELD.findall(registry.suite)}
            nodes = {name: node for name, node in given.items() if name in wanted}
            values: dict[str, object] = {k: n.value for k, n in nodes.items() if isinstance(n, ast.Constant)}
            return values if len(values) == len(nodes) else None
    return None


def _suite(arguments: dict[str, object], template: str) -> str | None:
    if isinstance(suite := arguments.get("suite"), str):
        return suite or ("none" if arguments.get("disabled") else None)
    complete = all(arguments.get(name) for name in _FIELD.findall(template))
    return _FIELD.sub(lambda field: str(arguments[field[1]]), template) if complete else None
