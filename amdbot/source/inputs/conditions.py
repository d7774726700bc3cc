"""Whether a job's `if` can hold for an event."""

import re

_EVENT = re.compile(r"github\.event_name *([=!])= *'(\w+)'")
_INPUT_IS_SET = re.compile(r"(?:github\.event\.)?inputs\.[\w-]+(?: *== *(?:true|'[^']+'))?")
_LONGEST = 2000
_DEEPEST = 20


def allows(condition: object, event: str, *, has_inputs: bool = True) -> bool:
    """Only tests of the event, and of inputs that it cannot have, are read. Any other may hold."""
    text = " ".join(str(condition).split()).removeprefix("${{").removesuffix("}}")
    return len(text) > _LONGEST or _value(text, event, has_inputs, _DEEPEST) is not False


def _value(text: str, event: str, has_inputs: bool, depth: int) -> bool | None:
    """None when it is not known."""
    text = text.strip()
    if not depth:
        return None
    for operator, deciding in (("||", True), ("&&", False)):
        if len(parts := _split(text, operator)) > 1:
            values = [_value(part, event, has_inputs, depth - 1) for part in parts]
            return deciding if deciding in values else None if None in values else not deciding
    if group := re.fullmatch(r"(!?) *\((.*)\)", text):
        value = _value(group[2], event, has_inputs, depth - 1)
        return None if value is None else value != bool(group[1])
    if test := _EVENT.fullmatch(text):
        return (test[2] == event) == (test[1] == "=")
    return False if text.lower() == "false" or (not has_inputs and _INPUT_IS_SET.fullmatch(text)) else None


def _split(text: str, operator: str) -> list[str]:
    """Outside brackets and strings."""
    parts, start, depth = [], 0, 0
    for token in re.finditer(r"'[^']*'|[()]|\|\||&&", text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == operator and not depth:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]]
