"""Renders the pages, with the filters that write HTML. No page may load anything."""

import base64
import hashlib
import html
import re
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from importlib import resources

from jinja2 import Environment
from markupsafe import Markup, escape

from amdbot.history.queries.values import Cell, page_url
from amdbot.prose import count
from amdbot.render.templates import MAX_PAGE_TEXT, environment, page_text
from amdbot.render.text import one_line, pieces, web_address
from amdbot.service.http.web.addresses import grid_page
from amdbot.service.http.web.plot import number, plot

# The rows of a page, and the pages of an export, repeat their names, times and links. Text that is already
# markup equals its plain twin, so the type is part of the key.
_remembered = lru_cache(maxsize=8192, typed=True)


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"web/{template}.html").render(values)


def headers() -> dict[str, str]:
    """For a page that is served."""
    return {
        "Content-Security-Policy": f"{_policy()}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }


def _policy() -> str:
    style = _allowance("style.css")
    return f"default-src 'none'; style-src {style}; img-src data:; base-uri 'none'; form-action 'self'"


@cache
def _allowance(name: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(_inline(name).encode()).digest()).decode()}'"


@cache
def _inline(name: str) -> Markup:
    return Markup((resources.files("amdbot.templates") / "web" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    """The shared environment, once it has what only the pages use."""
    shared = environment()
    shared.filters.update(sentence=_sentence, breakable=_breakable, anchor=_anchor, when=_when, cells=_cells)
    shared.filters.update(page_url=_remembered(page_url), duration=_duration, plot=plot, number=number)
    shared.filters.update(page=_page, test_name=_test_name, errors=_errors)
    shared.globals.update(inline=_inline, allowance=_allowance, policy=_policy(), grid_page=grid_page)
    return shared


@_remembered
def _sentence(sentence: str) -> Markup:
    parts = pieces(sentence, MAX_PAGE_TEXT)
    return Markup().join(
        Markup("<code>{}</code>").format(_breakable(text)) if code else text for text, code in parts
    )


def _breakable(name: str) -> Markup:
    """A long path or test name wraps between its parts."""
    return Markup("<wbr>").join(
        re.split(r"(?<=/)|(?<=::)|(?<=\.)(?=[A-Za-z_]{5})", one_line(name, MAX_PAGE_TEXT))
    )


@_remembered
def _anchor(label: object, url: str | None) -> Markup:
    """The label stands alone unless `url` is a web page's."""
    return _page(label, web_address(url))


@_remembered
def _page(label: object, page: str | None) -> Markup:
    """A link to one of these pages. The label stands alone where there is none."""
    text = escape(page_text(label))
    return Markup(f'<a href="{escape(page)}">{text}</a>') if page else text


@_remembered
def _test_name(name: str) -> Markup:
    """The whole name, with its file or else its folder dimmed. Nothing in the parameters divides it."""
    name = one_line(name, MAX_PAGE_TEXT)
    before = re.match(r"[^\[]*?::|[^\[]*/|", name)
    cut = before.end() if before else 0
    return Markup("<code><span>{}</span>{}</code>").format(_breakable(name[:cut]), _breakable(name[cut:]))


def _errors(cells: list[Cell | None]) -> list[Cell]:
    """The newest cell of each error."""
    newest: dict[str, Cell] = {}
    for cell in cells:
        if cell and cell.fingerprint:
            newest.setdefault(cell.fingerprint, cell)
    return list(newest.values())


def _cells(cells: list[Cell | None], titles: dict[str, str]) -> Markup:
    """A grid has thousands, which the template language would be slow to write.

    In a row with several errors, each cell has the number of its own.
    """
    errors = _errors(cells)
    numbers = {cell.fingerprint: n for n, cell in enumerate(errors, 1)} if errors[1:] else {}

    def inside(cell: Cell) -> str:
        address = web_address(cell.url)
        href = f' href="{html.escape(address)}"' if address else ""
        cause = f": {html.escape(one_line(cell.cause, 200))}" if cell.cause else ""
        title, mark = f"{titles[cell.state]}{cause}", numbers.get(cell.fingerprint, "")
        return f'<a class="cell {cell.state}" title="{title}"{href}>{mark}</a>'

    return Markup("".join(f"<td>{inside(cell) if cell else ''}</td>" for cell in cells))


def _duration(span: timedelta) -> str:
    hours = max(round(span / timedelta(hours=1)), 1)
    return count(hours, "hour") if hours < 48 else count(round(hours / 24), "day")


@_remembered
def _when(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b, %H:%M}".replace(" ", "\N{NO-BREAK SPACE}")
