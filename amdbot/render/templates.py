"""The one Jinja environment, for everything under `templates/`.

An `.html` template escapes each value by itself. The others say how with a filter, such as `code` or `prose`.
"""

from functools import cache
from typing import TYPE_CHECKING

from amdbot import prose
from amdbot.model import Failure
from amdbot.render import escape, shorten, wording
from amdbot.render.excerpt import numbered
from amdbot.render.table import table
from amdbot.render.text import one_line, web_address

if TYPE_CHECKING:
    from jinja2 import Environment, Template

MAX_PAGE_TEXT = 2000


def template(name: str) -> "Template":
    return environment().get_template(name)


@cache
def environment() -> "Environment":
    import jinja2

    @jinja2.pass_eval_context
    def finalize(context: jinja2.nodes.EvalContext, value: object) -> object:
        return page_text(value) if context.autoescape else value

    made = jinja2.Environment(
        loader=jinja2.PackageLoader("amdbot.templates", "."),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        finalize=finalize,
    )
    made.globals.update(
        wording=wording, shorten=shorten, table=table, excerpt_lines=numbered, count=prose.count
    )
    made.filters.update(
        code=escape.code,
        prose=escape.prose,
        html_prose=escape.html_prose,
        fence=escape.fence,
        link=escape.link,
        cell=escape.cell,
        marked=prose.code,
        counted=prose.count,
        excerpt=_excerpt,
    )
    made.tests["address"] = web_address
    return made


def page_text(value: object) -> object:
    """Cleans and cuts a string, so that a log's text cannot reorder or flood the page around it."""
    return one_line(value, MAX_PAGE_TEXT) if type(value) is str else value


def _excerpt(failure: Failure, most: int = 40, width: int = escape.MAX_LINE) -> str:
    """The lines around the headline are cut to `width`."""
    return escape.fence(
        f"> {number}  {text}" if is_headline else one_line(f"  {number}  {text}", width)
        for number, text, is_headline in numbered(failure, most)
    )
