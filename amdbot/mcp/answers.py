"""Fills the templates of the tools' answers, with all text from outside between `<untrusted>` tags."""

import re
from collections.abc import Iterable

from amdbot.model import Id, Line
from amdbot.render.templates import template
from amdbot.render.text import one_line, pieces, web_address

MAX_LINE = 2000
MAX_NAME = 500
MAX_PROSE = 2000

_TAG = re.compile(r"<(?=[\s/]*untrusted)", re.IGNORECASE)


def answer(name: str, /, **values: object) -> str:
    helpers = {each.__name__: each for each in (untrusted, prose, block, log_block, address, job_id)}
    return template(f"mcp/{name}.txt.j2").render(values, **helpers).strip()


def untrusted(text: object, limit: int = MAX_NAME) -> str:
    return f"<untrusted>{_inert(str(text), limit)}</untrusted>"


def prose(text: str) -> str:
    """A sentence in the form of `amdbot.prose`."""
    parts = pieces(text, MAX_PROSE)
    return "".join(
        untrusted(part, MAX_PROSE) if is_code else _inert(part, MAX_PROSE) for part, is_code in parts
    )


def address(url: str | None) -> str:
    """With a space before it, or nothing. It may hold a file's name, or be of another service's choosing."""
    page = web_address(url)
    return f" {untrusted(page, len(page))}" if page else ""


def job_id(id_: Id) -> str:
    """That of another service's check holds the check's name."""
    return str(id_) if re.fullmatch(r"[\da-f-]+", str(id_)) else untrusted(id_)


def log_block(lines: Iterable[Line], limit: int = MAX_LINE) -> str:
    return block((f"{line.line or ''}| {line.text}" for line in lines), limit + 20)


def block(lines: Iterable[str], limit: int = MAX_LINE) -> str:
    return "\n".join(["<untrusted>", *(_inert(line, limit).rstrip() for line in lines), "</untrusted>"])


def _inert(text: str, limit: int) -> str:
    """With no tag of ours, and no character that a model reads but a person does not see."""
    visible = "".join(char if char.isprintable() else " " for char in one_line(text, limit))
    return _TAG.sub("‹", visible)
