"""Finds the parts of a rule that none of its examples needs."""

import re
from collections.abc import Iterator
from dataclasses import replace

from amdbot.logs.input.text import message_of
from amdbot.logs.rules.rule import Rule, TimeBudget

_SYNTAX = re.compile(
    r"""(?x) \\. | \[\^?\]?(?:\\.|[^\]\\])*\]
    | \(\?[a-z]+\) | (?P<open>\((?:\?(?:P<\w+>|<?[=!]|>|[a-z-]*:))?) | (?P<bar>\|) | (?P<close>\))"""
)
_NEVER = "(?!)"


def unexercised(rule: Rule) -> Iterator[str]:
    """Names each literal that no matching example holds, and each alternative that could go unnoticed."""
    for literal in rule.contains:
        if all(replace(rule, contains=[literal]).find(line) < 0 for line in rule.matches):
            yield f"contains: no example has {literal!r}"
    expected = _results(rule)
    for key in ("pattern", "unless"):
        pattern = getattr(rule, key) or ""
        for start, end in _alternatives(pattern):
            without = pattern[:start] + _NEVER + pattern[start:]
            if _results(replace(rule, **{key: without})) == expected:  # type: ignore[arg-type]
                yield f"{key}: no example needs the alternative {pattern[start:end].strip()}"


def _results(rule: Rule) -> list[dict[str, str] | None]:
    return [rule.match(line, message_of(line), TimeBudget()) for line in [*rule.matches, *rule.ignores]]


def _alternatives(pattern: str) -> list[tuple[int, int]]:
    """The span of everything that stands beside a `|`, at any depth."""
    flags = re.match(r"(?:\(\?[a-z]+\))?", pattern)
    spans: list[tuple[int, int]] = []
    open_groups = [[flags.end() if flags else 0]]
    for token in _SYNTAX.finditer(pattern + ")"):
        if token["open"]:
            open_groups.append([token.end()])
        elif token["bar"]:
            open_groups[-1].append(token.end())
        elif token["close"] and len(starts := open_groups.pop()) > 1:
            spans += zip(starts, [start - 1 for start in starts[1:]] + [token.start()], strict=True)
    return sorted(spans)
