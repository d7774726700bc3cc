"""Which runner reported a failed test, and what the log says of where that test lies."""

import re
from bisect import bisect_left
from functools import cache
from typing import Any

from amdbot.config import Profile, knowledge
from amdbot.logs.input.text import LogText, message_of
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.steps import Section
from amdbot.model.selection import Selection

_MOST_LINES = 20_000
_LONGEST_SCRIPT = 100
_LONGEST_REPORT = 60


class Selections:
    """Of one log's failed tests."""

    def __init__(self, text: LogText, profile: Profile) -> None:
        self._text, self._profile = text, profile
        self._holding = cache(self._lines_holding)

    def of(self, attempts: list[Attempt], section: Section) -> Selection | None:
        """For the first that has a name. None when no runner's lines fit, as pytest's do not."""
        attempt = next((each for each in attempts if each.name), None)
        if attempt is None:
            return None
        heads = [*(report.head for report in attempt.reports), *filter(None, [attempt.result])]
        for name, runner in knowledge("runners")["runners"].items():
            lines = ((hit, re.search(each, hit.message)) for each in runner.get("lines", []) for hit in heads)
            for head, found in (pair for pair in lines if pair[1]):
                named = {"test": attempt.file, "name": attempt.case}
                fields = self._nearby(runner, head.line, section) | _groups(found)
                fields |= {key: value for key, value in named.items() if value}
                fields |= self._within(runner, attempt, fields)
                if "build" in fields:
                    fields["build"] = self._profile.repository_path(f"{fields['build']}/").rstrip("/") or "."
                return Selection(runner=name, fields=fields, options=self._options(runner, section))
        return None

    def _nearby(self, runner: dict[str, Any], line: int, section: Section) -> dict[str, str]:
        fields: dict[str, str] = {}
        for side in {"above", "below"} & runner.keys():
            numbers = self._holding(runner[side]["contains"], section.first, section.last)
            at = bisect_left(numbers, line)
            nearest = numbers[at : at + 50] if side == "below" else numbers[:at][:-51:-1]
            found = (re.search(runner[side]["pattern"], message_of(self._text.at(n))) for n in nearest)
            fields |= _groups(next(filter(None, found), None))
        return fields

    def _within(self, runner: dict[str, Any], attempt: Attempt, fields: dict[str, str]) -> dict[str, str]:
        if "within" not in runner or not attempt.reports:
            return {}
        pattern = re.sub(r"\{(\w+)\}", lambda field: re.escape(fields.get(field[1], "\0")), runner["within"])
        first, last = attempt.reports[0].head.line, attempt.reports[0].last
        lines = map(message_of, self._text.texts(first, min(last, first + _LONGEST_REPORT)))
        return _groups(next(filter(None, (re.search(pattern, line) for line in lines)), None))

    def _lines_holding(self, words: str, first: int, last: int) -> list[int]:
        from ahocorasick_rs import BytesAhoCorasick

        alike = self._text.lines_holding(BytesAhoCorasick([words.lower().encode()]), first, last, _MOST_LINES)
        return sorted(number for numbers in alike or [] for number in numbers)

    def _options(self, runner: dict[str, Any], section: Section) -> list[str]:
        """From the step's script, if it starts the runner once."""
        if "options" not in runner:
            return []
        echoed = self._text.texts(section.first + 1, min(section.output - 1, section.first + _LONGEST_SCRIPT))
        script = "\n".join([*echoed, *section.commands(self._text)]).replace("\\\n", " ")
        parts = re.split(r"&&|[;|\n]", script.partition("\nshell: ")[0] or section.title or "")
        commands = [part for part in parts if re.search(runner["invoked"], part)]
        return re.findall(runner["options"], commands[0])[:10] if len(commands) == 1 else []


def _groups(found: re.Match[str] | None) -> dict[str, str]:
    """A digit after a name lets alternatives capture the same field."""
    return {name.rstrip("2"): value for name, value in found.groupdict().items() if value} if found else {}
