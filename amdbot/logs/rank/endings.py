"""What the last lines of a log show by their wording: a failure, or a stall."""

import re
from collections import Counter

from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import MESSAGES
from amdbot.logs.rank.context import unexplained
from amdbot.logs.rank.errors import between
from amdbot.logs.rank.region import Region
from amdbot.logs.rank.wording import shape, wording_of
from amdbot.logs.rules.rule import Hit, Rule

_STALL = Rule("stall", class_="timeout", specific=False, summary="Stalled", details={"cause": "stall"})
_LAST_LINES = 60
_LEAST_REPEATS = 3
_LAST_WORDS = 3
_VERDICTS = ("a word for failing", "a word for an error", "a failure mark")


def ends_in_failure(region: Region) -> bool:
    """Its last words read as an error, it names one near its end, or it gave a verdict such as FAIL."""
    if any(hit.line == region.last for hit in region.warnings):
        return True
    context = region.context
    first = max(region.first, region.last - _LAST_LINES)
    # What a rule matched is either among the region's errors, or was found to be none.
    hits = between(region.section.hits, first, region.last)
    judged = {hit.line for hit in hits if hit.rule.mark in (None, "chained")}
    # The line above a traceback only announces its exception.
    judged |= {hit.line - 1 for hit in hits if hit.rule.mark == "traceback"}
    lines = [text for number, text in context.text.numbered(first, region.last) if number not in judged]
    news, went_on = 0, False
    for text in reversed(lines):
        wording = wording_of(text)
        is_verdict = wording.is_closing and not wording.signs.isdisjoint(_VERDICTS)
        is_last_word = wording.is_message and news < _LAST_WORDS
        counts = wording.is_outright or ((is_verdict or is_last_word) and not went_on)
        if counts and context.reads_as_error(text):
            return True
        went_on |= wording.is_good_news and news >= _LAST_WORDS
        news += bool(wording.words) and wording.has_news and not context.is_noise(text)
    earlier = region.outright_errors(region.first, first)
    return any(re.search(MESSAGES["verdict"], hit.message) for hit in earlier)


def stall_in(region: Region, last: int) -> Hit | None:
    """A line about waiting that fills the output up to `last`, followed by nothing but warnings."""
    context = region.context
    lines = context.text.numbered(max(region.first, last - _LAST_LINES), last)
    said = [number for number, text in lines if message_of(text) and not wording_of(text).is_warning]
    waiting = [(number, text) for number, text in lines if re.search(MESSAGES["waiting"], text)]
    if not waiting or any(number > waiting[-1][0] for number in said):
        return None
    times = Counter(shape(message_of(text)) for _, text in waiting)
    number, text = waiting[-1]
    return unexplained(number, text, _STALL) if times[shape(message_of(text))] >= _LEAST_REPEATS else None
