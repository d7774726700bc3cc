"""Splits C++ as the preprocessor does: into directives, and the names in between.

No syntax tree is used: an `#if` may cut through any construct, and tree-sitter finds errors in nearly half
of SGLang's CUDA files.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from amdbot.source.parse.languages import C, is_comment
from amdbot.source.portability.calls import Call, calls_in
from amdbot.source.portability.cuda import NAME

CONDITIONALS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef")

_DIRECTIVE = re.compile(r"\s*+#\s*+(\w*)\s*+(.*)")
_INCLUDE_BEFORE = re.compile(r"#\s*include\s*$")
_BEGINS_IN_COMMENT = re.compile(r"(?:[^/*]|/(?!\*)|\*(?!/))*+\*/|\s*\* ")
# A member, or a name in some namespace, is not CUDA's. One after a bare `::` is.
_FREE_NAME = re.compile(r"(?<![\w.])(?<!->)(?<![\w>]::)[A-Za-z_]\w*")

_NO_TYPE = (
    "return|case|else|do|new|throw|sizeof|goto|const|static|inline|constexpr|volatile|extern|struct|enum"
)
_DECLARATIONS = [
    re.compile(pattern)
    for pattern in (
        rf"\busing\s+({NAME})\s*=",
        rf"\b(?:struct|class|union|enum|namespace)\s+({NAME})\s*[{{:]",
        rf"(?:\}}|\(\*)\s*({NAME})\s*(?:;|\)\s*\()",
        # A type, then the name. `T* x` and `T *x` declare, where `a * x` multiplies.
        rf"\b(?!(?:{_NO_TYPE})\b)\w++>*+(?:[*&]*+\s++|\s++[*&]++)({NAME})\s*[=({{;,)\[:]",
    )
]
_ENUMERATORS = re.compile(r"\benum\b[\w\s:]{0,200}\{([^{}]*+)\}")
_ENUMERATOR = re.compile(rf"(?:^|,)\s*+({NAME})")


@dataclass(frozen=True)
class Passage:
    """Adjacent lines. Each has its number in the new file, or 0 when the change removes it."""

    lines: list[tuple[int, str]]
    follows_gap: bool = False

    @classmethod
    def whole(cls, text: str) -> "Passage":
        return cls(list(enumerate(text.removesuffix("\n").split("\n"), 1)))


@dataclass(frozen=True)
class Statement:
    """A line, with those that continue it."""

    line: int
    directive: str | None
    """None for code, and `gap` where a patch leaves lines out."""
    text: str = ""
    names: tuple[tuple[int, str], ...] = ()
    calls: tuple[tuple[int, Call], ...] = ()


class _Line(NamedTuple):
    number: int
    code: str
    calls: list[Call]


def read_statements(passages: list[Passage]) -> list[Statement]:
    statements = []
    for passage in passages:
        if passage.follows_gap:
            statements.append(Statement(0, "gap"))
        statements += (_statement(lines) for lines in _continued(passage))
    return statements


def declared_names(code: str) -> set[str]:
    """The names that look like CUDA's, but that this code declares itself."""
    names = {name for pattern in _DECLARATIONS for name in pattern.findall(code)}
    return names | {name for body in _ENUMERATORS.findall(code) for name in _ENUMERATOR.findall(body)}


def _continued(passage: Passage) -> Iterator[list[_Line]]:
    text = "\n".join(line.removesuffix("\r") for _, line in passage.lines).removeprefix("\ufeff")
    if passage.follows_gap and _BEGINS_IN_COMMENT.match(text):
        text = f"/* {text}"
    held, calls = [], calls_in(text)
    lines = zip(passage.lines, C.tokens.sub(_blank, text).split("\n"), strict=False)
    for index, ((number, _), line) in enumerate(lines):
        if code := line.removesuffix("\\").strip():
            held.append(_Line(number, code, calls.get(index, [])))
        if held and not line.endswith("\\"):
            yield held
            held = []
    if held:
        yield held


def _blank(token: re.Match[str]) -> str:
    """Drops comments and strings, but for a header's name. One that spans lines continues its statement."""
    if token[0][0] == '"' and _INCLUDE_BEFORE.search(
        token.string[max(token.start() - 40, 0) : token.start()]
    ):
        return token[0]
    return (" " if is_comment(token[0]) else '""') + "\\\n" * token[0].count("\n")


def _statement(lines: list[_Line]) -> Statement:
    text = " ".join(line.code for line in lines)
    names = tuple((line.number, name) for line in lines for name in _FREE_NAME.findall(line.code))
    calls = tuple((line.number, call) for line in lines for call in line.calls)
    if directive := _DIRECTIVE.match(text):
        return Statement(lines[0].number, directive[1], directive[2], names[1:], calls)
    return Statement(lines[0].number, None, text, names, calls)
