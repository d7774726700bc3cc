"""The one line that stands for a failure."""

import re
from itertools import takewhile

from amdbot.logs.failure.diagnosis import continuation, reason_below
from amdbot.logs.failure.excerpt import shorten
from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import MESSAGES
from amdbot.logs.rank.context import Context, Finding, unexplained
from amdbot.logs.rank.wording import wording_of
from amdbot.model import Line

_READ_BELOW = 8


def headline_of(finding: Finding, context: Context) -> Line:
    """An error that leaves its values, or the rest of its sentence, to the next lines is joined with them."""
    hit = finding.headline or finding.hit
    below = context.text.texts(hit.line + 1, min(finding.last, hit.line + _READ_BELOW)) if hit.line else []
    below = list(takewhile(lambda text: not text.startswith("##["), below))
    if (reason := reason_below(hit, below)) is not None:
        if not wording_of(below[reason]).is_error_like:
            said = " ".join(map(str.strip, [hit.text, *below[: reason + 1]]))
            return Line(line=hit.line, text=shorten(said, 1000))
        hit, below = unexplained(hit.line + 1 + reason, below[reason]), []
    if below and message_of(below[0]) and re.match(MESSAGES["leads_in"], hit.message):
        hit, below = unexplained(hit.line + 1, below[0]), below[1:]
    rest = continuation(hit, below) if re.search(MESSAGES["unfinished"], hit.message) else []
    return Line(line=hit.line, text=shorten(" ".join([hit.text.strip().partition("\n")[0], *rest]), 1000))
