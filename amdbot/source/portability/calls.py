"""Inline PTX and warp functions: the calls whose arguments decide whether hipcc takes them."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from amdbot.config import knowledge
from amdbot.source.parse.languages import C

_DEVICE = knowledge("cuda")["device_code"]
_STRING = r'"(?:[^"\\]|\\.)*+"'
_CALL = re.compile(
    rf"{_STRING}|'(?:[^'\\]|\\.)'"
    rf"|\b(?:__)?asm(?:__)?(?:\s+(?:__)?volatile(?:__)?)?[\s\\]*\((?P<assembly>(?:{_STRING}|[^;\"])*+)"
    rf"|\b(?P<warp>{'|'.join(_DEVICE['masked'])})\s*\((?=(?P<mask>(?:[^(),;]|\([^()]*+\))*+))",
    re.S,
)
_TEMPLATE = re.compile(rf"(?:{_STRING}|[^:\"])*+", re.S)
_INSTRUCTION = re.compile(rf"(?:^|[;{{}}\n]) *+(?:@!?\w+\s+)?({_DEVICE['ptx_instruction']})")
_CONSTRAINT = re.compile(rf'"[=+&]*[{_DEVICE["ptx_constraints"]}]"')

_NARROW_TYPE = re.compile("|".join(_DEVICE["narrow_types"])).fullmatch
_NARROW_NUMBER = re.compile(r"(?:0x[0-9a-f]{1,8}|0b[01]{1,32}|\d{1,9})u?", re.I).fullmatch
_CAST = re.compile(r"\s*(?:static_cast<([\w: ]+)>\s*\(.*\)|\(([\w: ]+)\)\s*\w+|([\w:]+)[({].*[)}])\s*")
_OPERAND = re.compile(r"(?:\w*::)*([\w']+)")
_DECLARATION = re.compile(r"\b((?:long\s++)?(?!return\b)\w++)\s++(\w++)\s*+(?:=([^;,]{0,200})|[,;){])")
_MOST_DEFINITIONS = 20


@dataclass(frozen=True)
class Ptx:
    instruction: str
    has_ptx_constraint: bool
    """hipcc refuses such a constraint on sight, and an instruction only in code that a kernel runs."""


@dataclass(frozen=True)
class WarpCall:
    function: str
    mask: str


Call = Ptx | WarpCall


def calls_in(text: str) -> dict[int, list[Call]]:
    """By line, counted from 0."""
    found: dict[int, list[Call]] = defaultdict(list)
    code, line, position = C.code(text) if "asm" in text or "sync" in text else "", 0, 0
    for match in _CALL.finditer(code):
        call = WarpCall(match["warp"], match["mask"]) if match["warp"] else _ptx(match["assembly"] or "")
        if call:
            line, position = line + code.count("\n", position, match.start()), match.start()
            found[line].append(call)
    return found


def _ptx(assembly: str) -> Ptx | None:
    """None for AMD's or the host's assembly."""
    template = _TEMPLATE.match(assembly)
    assert template
    text = "".join(string[1:-1] for string in re.findall(_STRING, template[0], re.S))
    instruction = _INSTRUCTION.search(text.replace("\\n", "\n").replace("\\t", " "))
    return instruction and Ptx(instruction[1], bool(_CONSTRAINT.search(assembly, template.end())))


def declarations_in(code: str) -> dict[str, str]:
    """By name, a variable's type, or the value of an `auto` or an alias."""
    found = _DECLARATION.findall(code)
    return {name: value if kind in ("auto", "using") else kind for kind, name, value in found}


def is_narrow(value: str, meaning: Callable[[str], str | None]) -> bool:
    """Whether a value surely has 32 bits. `meaning` gives a name's macro or declaration."""
    values, seen = [value], set[str]()
    for value in values:
        cast = _CAST.fullmatch(value)
        operands = _OPERAND.findall((cast[1] or cast[2] or cast[3]) if cast else value)
        names = {
            word for word in operands if not (_NARROW_TYPE(word) or _NARROW_NUMBER(word.replace("'", "")))
        }
        if not operands or len(values) > _MOST_DEFINITIONS:
            return False
        values += (meaning(name) or "" for name in names - seen)
        seen |= names
    return True
