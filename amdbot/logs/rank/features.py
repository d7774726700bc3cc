"""What the ranker knows of a candidate line: its rule, its wording, its neighbours and its place."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from amdbot.logs.knowledge import CLEARING, DIAGNOSTICS, WORDING
from amdbot.logs.rank.precedence import NEAR, first_causes, is_cause
from amdbot.logs.rank.region import Region
from amdbot.logs.rank.wording import Wording
from amdbot.logs.rules.rule import Hit

_CONTEXT = frozenset(WORDING["context"])
_NEARBY = 4
_BURST = 12
_CLOSING_LINES = 25


class Row(NamedTuple):
    line: int
    text: str
    wording: Wording
    follows_blank: bool


class Page:
    """The lines of a region that were read, and what is counted over them."""

    def __init__(self, region: Region, rows: list[Row]) -> None:
        self.region, self.rows, self.end = region, rows, region.end
        self.errors_by_rule = set(region.errors)
        self.first_causes = first_causes(region.errors)
        wordings = [row.wording for row in rows]
        self.alike: dict[tuple[str, ...], list[int]] = {}
        """By a line's words, the indexes of the rows that have just those."""
        for index, wording in enumerate(wordings):
            self.alike.setdefault(wording.words, []).append(index)
        self.calm_openings = Counter(_opening(row) for row in rows if not row.wording.is_error_like)
        self.vocabulary = Counter(word for words in self.alike for word in set(words))
        self.errors = _running_count(wording.is_message for wording in wordings)
        self.outright = _running_count(wording.is_outright for wording in wordings)
        self.substantial = _running_count(wording.has_news for wording in wordings)
        self.commands = _running_count("a command" in wording.signs for wording in wordings)
        self.good_news = _running_count(wording.is_good_news for wording in wordings)
        self.counts = _running_count("a count of failures" in wording.signs for wording in wordings)
        self.names = [set(re.findall(WORDING["name"], row.text[:300])) for row in rows]
        self.named = Counter(name for names in self.names for name in names)
        self.named_last = Counter(name for names in self.names[-_CLOSING_LINES:] for name in names)


def features_of(hit: Hit, page: Page, index: int) -> list[str]:
    """Each is said of the line in words, which `explain --why` shows."""
    row = page.rows[index]
    return [
        *(_of_rule(hit, page) if hit.rule.name else _of_no_rule(hit, page, row)),
        *_of_wording(row),
        *_of_neighbours(page, index),
        *_of_repeats(page, index),
        *(_in_report if page.region.is_report else _in_output)(page, index),
    ]


def _of_rule(hit: Hit, page: Page) -> list[str]:
    rule = hit.rule
    if not is_cause(hit):
        has_class = rule.class_ != "unknown"
        return _those({"matches a rule for a symptom": True, "is a symptom with a class": has_class})
    if hit not in page.errors_by_rule:
        return ["warns of a known trouble"]
    is_lone = not hit.traceback and rule.class_ not in DIAGNOSTICS
    return _those(
        {
            "matches a rule for a cause": True,
            "matches a narrow rule": not rule.broad,
            "is a compiler's or a linter's finding": rule.class_ in DIAGNOSTICS,
            "is an error of the machine or the network": rule.class_ in CLEARING,
            "ends a traceback": bool(hit.traceback),
            "is a lone error that the step long outlived": is_lone and page.end - hit.line > 2 * NEAR,
            "is a first cause by precedence": hit in page.first_causes,
            "is the main cause by precedence": hit in page.first_causes[:1],
        }
    )


def _of_no_rule(hit: Hit, page: Page, row: Row) -> list[str]:
    context = page.region.context
    if row.wording.is_error_like and context.is_noise(row.text):
        return ["is noise by a rule"]
    is_far = not row.wording.is_error_like and page.end - row.line > _BURST
    if is_far or "a warning label" in row.wording.signs:
        return []
    hint = context.scanner.hint(hit.message, context.budget)
    is_grave = context.severe_class(hit.message) is not None if hint else False
    return _those(
        {
            "has words that suggest a class": bool(hint and not hint.broad),
            "has words that suggest a grave class": is_grave,
        }
    )


def _of_wording(row: Row) -> list[str]:
    wording = row.wording
    facts = {
        "reads as an error": wording.is_message,
        "calls itself an error": wording.is_outright,
        "only closes the output": wording.is_closing,
        "reads as an error at a place": wording.is_error_like and "a place" in wording.signs,
        "is indented": row.text.startswith((" ", "\t")),
        "follows a blank line": row.follows_blank,
    }
    length = _at_least("has {} or more words", len(wording.words), 1, 2, 4, 8, 20)
    return [*_those(facts), *_each("has", wording.signs), *length]


def _of_neighbours(page: Page, index: int) -> list[str]:
    rows, features = page.rows, []
    above, below = rows[max(index - _NEARBY, 0) : index][::-1], rows[index + 1 : index + 1 + _NEARBY]
    for side, others in (("above", above), ("below", below)):
        if near := [row.wording for row in others if abs(row.line - rows[index].line) <= 2 * _NEARBY]:
            signs = _CONTEXT.intersection(sign for wording in near for sign in wording.signs)
            features += _each(f"the line {side} has", _CONTEXT & near[0].signs)
            features += _each(f"a line {side} has", signs)
            features += [f"the line {side} reads as an error"] * near[0].is_message
            features += [f"the line {side} only closes the output"] * near[0].is_closing
    return features


def _of_repeats(page: Page, index: int) -> list[str]:
    row = page.rows[index]
    alike = page.alike[row.wording.words]
    above = page.rows[index - 1]
    continues = above.line == row.line - 1 and above.wording.signs == row.wording.signs != frozenset()
    rare = sum(page.vocabulary[word] <= 2 for word in row.wording.words)
    return [
        *_those(
            {
                "repeats an earlier line": alike[0] < index,
                "is repeated later": alike[-1] > index,
                "continues a list": continues,
            }
        ),
        *_at_least("comes {} or more times", len(alike), 4, 16),
        *_at_least("starts like {} or more calm lines", page.calm_openings[_opening(row)], 4, 16, 64),
        *_at_least("has {} or more words that other lines lack", rare, 1, 3, 6),
    ]


def _in_output(page: Page, index: int) -> list[str]:
    def after(counts: list[int]) -> int:
        return counts[-1] - counts[index + 1]

    row, is_last = page.rows[index], index >= len(page.rows) - _CLOSING_LINES
    is_calm, substantial = not row.wording.is_error_like, after(page.substantial)
    just_before = page.errors[index] - page.errors[max(index - _BURST, 0)]
    facts = {
        "has a count of failures after it": after(page.counts) > 0,
        "comes after a count of failures": page.counts[index + 1] > page.counts[max(index - 30, 0)],
        "is the first error-like line of a burst": row.wording.is_message and not just_before,
        "is the first outright error": row.wording.is_outright and not page.outright[index],
        "is calm, in output with an outright error": is_calm and page.outright[-1] > 0,
        "names something that the closing lines name too": any(
            page.named_last[name] > is_last and page.named[name] <= 6 for name in page.names[index]
        ),
    }
    return [
        *_those(facts),
        *_at_least("is {} or more lines from the end", page.end - row.line, 8, 32, 128, 512),
        *_at_least("has {} or more lines of substance after it", substantial, 1, 2, 4, 8, 16, 32),
        *_at_least(
            "is calm, with {} or more lines of substance after it", substantial * is_calm, 1, 3, 8, 24
        ),
        *_at_least("has {} or more error-like lines after it", after(page.errors), 1, 2, 4, 8, 16),
        *_at_least("has {} or more error-like lines just before it", just_before, 1, 4),
        *_at_least("has {} or more outright errors after it", after(page.outright), 1, 4),
        *_at_least("has {} or more commands after it", after(page.commands), 1, 2, 4),
        *_at_least("has {} or more lines of good news after it", after(page.good_news), 1, 3, 8),
    ]


def _in_report(page: Page, index: int) -> list[str]:
    return [
        *_at_least("is {} or more lines into the report", index, 1, 2, 4, 8, 16),
        *_those({"follows another error in the report": page.errors[index] > 0}),
    ]


def _those(facts: dict[str, bool]) -> list[str]:
    return [feature for feature, holds in facts.items() if holds]


@cache
def _each(lead: str, signs: frozenset[str]) -> list[str]:
    return [f"{lead} {sign}" for sign in signs]


@cache
def _curve(feature: str, limits: tuple[int, ...]) -> list[str]:
    return [feature.format(limit) for limit in limits]


def _at_least(feature: str, count: int, *limits: int) -> list[str]:
    """One feature for each limit that is reached, so that their weights add up to a curve."""
    return _curve(feature, limits)[: bisect_right(limits, count)]


def _running_count(flags: Iterable[bool]) -> list[int]:
    """For each row, how many before it have the flag; and last, how many in all."""
    return list(accumulate(flags, initial=0))


def _opening(row: Row) -> str:
    """What the lines of one list, such as a runner's passed tests, have in common."""
    return row.text[: len(row.text) - len(row.text.lstrip()) + 2]
