"""Runs rules on one line."""

from amdbot.logs.input.text import LONGEST_TEXT, message_of, segments, window
from amdbot.logs.rules.rule import Hit, Rule, TimeBudget


def line_hits(rules: list[Rule], number: int, line: bytes, budget: TimeBudget) -> list[Hit]:
    """The hits of a line without colours, in each of the pieces that carriage returns divide it into."""
    hits: list[Hit] = []
    for segment in segments(line):
        hits += segment_hits(rules, number, segment, budget)
    return hits


def segment_hits(rules: list[Rule], number: int, segment: str, budget: TimeBudget) -> list[Hit]:
    """Its marks, and the error of the first rule that finds one."""
    hits: list[Hit] = []
    is_long = len(segment) > LONGEST_TEXT
    text = "" if is_long else segment.rstrip()
    message = message_of(text)
    has_error = False
    for rule in rules:
        if (has_error and not rule.mark) or (position := rule.find(segment)) < 0:
            continue
        if is_long:
            text = window(segment, position)
            message = message_of(text)
        if (groups := rule.groups(message, budget)) is not None:
            hits.append(Hit(rule, number, text, message, groups))
            has_error = has_error or not rule.mark
    return hits
