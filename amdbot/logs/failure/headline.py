"""The one line that stands for a failure."""

import re
from itertools import takewhile

from amdbot.logs.failure.diagnosis import continuation
from amdbot.logs.failure.excerpt import shorten
from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import MESSAGES
from amdbot.logs.rank.context import Context, Finding, unexplained
from amdbot.model import Line

_READ_BELOW = 8


def headline_of(finding: Finding, context: Context) -> Line:
    """An error that leaves its values, or the rest of its sentence, to the next lines is joined with them."""
    hit = finding.headline or finding.hit
    below = context.text.texts(hit.line + 1, min(finding.last, hit.line + _READ_BELOW)) if hit.line else []
    below = list(takewhile(lambda text: not text.startswith("##["), below))
    if below and message_of(below[0]) and re.match(MESSAGES["leads_in"], hit.message):
        hit, below = unexplained(hit.line + 1, below[0]), below[1:]
    rest = continuation(hit, below) if re.search(MESSAGES["unfinished"], hit.message) else []
    return Line(line=hit.line, text=shorten(" ".join([hit.text.strip().partition("\n")[0], *rest]), 1000))
