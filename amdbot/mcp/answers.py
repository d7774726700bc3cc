"""Fills the templates of the tools' answers, with all text from outside between `<untrusted>` tags."""

import re
from collections.abc import Iterable

from amdbot.model import Line
from amdbot.render.templates import template
from amdbot.render.text import one_line, pieces, web_address

MAX_LINE = 2000
MAX_NAME = 500
MAX_PROSE = 1000

_TAG = re.compile(r"<(?=[\s/]*untrusted)", re.IGNORECASE)


def answer(name: str, /, **values: object) -> str:
    filled = template(f"mcp/{name}.txt.j2").render(
        values, untrusted=untrusted, prose=prose, block=block, log_block=log_block, address=web_address
    )
    return filled.strip()


def untrusted(text: object, limit: int = MAX_NAME) -> str:
    return f"<untrusted>{_inert(str(text), limit)}</untrusted>"


def prose(text: str) -> str:
    """A sentence in the form of `amdbot.prose`."""
    parts = pieces(text, MAX_PROSE)
    return "".join(
        untrusted(part, MAX_PROSE) if is_code else _inert(part, MAX_PROSE) for part, is_code in parts
    )


def log_block(lines: Iterable[Line], limit: int = MAX_LINE) -> str:
    return block((f"{line.line or ''}| {line.text}" for line in lines), limit + 20)


def block(lines: Iterable[str], limit: int = MAX_LINE) -> str:
    return "\n".join(["<untrusted>", *(_inert(line, limit).rstrip() for line in lines), "</untrusted>"])


def _inert(text: str, limit: int) -> str:
    """With no tag of ours, and no character that a model reads but a person does not see."""
    visible = "".join(char if char.isprintable() else " " for char in one_line(text, limit))
    return _TAG.sub("‹", visible)
