"""The summaries of test runs in which nothing failed, each with the command that started it."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import islice

from amdbot.config import knowledge
from amdbot.logs.input.text import LogText, message_of
from amdbot.logs.results.steps import Section
from amdbot.model.tally import Tally

MAX_TALLIES = 1000
_MOST_ECHOED = 60
"""So many of a step's first lines of output may echo its command."""

_Command = tuple[str, list[str] | None]


def tallies(sections: list[Section], text: LogText, url: Callable[[int], str | None]) -> list[Tally]:
    return list(islice((each for s in sections for each in _of_step(s, text, url)), MAX_TALLIES))


def _of_step(section: Section, text: LogText, url: Callable[[int], str | None]) -> Iterator[Tally]:
    hits = section.marks("finished", "probe")
    for name, runner in knowledge("coverage")["runners"].items() if hits else ():
        lines = ((hit, re.match(runner.get("summary", "(?!)"), message_of(hit.text))) for hit in hits)
        if not (summaries := [(hit.line, found.groupdict()) for hit, found in lines if found]):
            continue
        commands = _commands(runner["command"], section, text) if "command" in runner else [("", [])]
        if len(commands) == 1 and (len(summaries) == 1 or runner.get("many_summaries")):
            commands *= len(summaries)
        # With one command short of a summary, none can be told from the next.
        if len(commands) != len(summaries) or (
            commands[1:] and section.ended_badly and len(set(map(str, commands))) > 1
        ):
            commands = [("", None)] * len(summaries)
        for (line, groups), (folder, arguments) in zip(summaries, commands, strict=True):
            counts = {word: int(n) for n, word in re.findall(r"(\d{1,9}) (\w+)", groups.get("counts", ""))}
            skipped = sum(counts.get(word, 0) for word in ("skipped", "xfailed", "ignored", "todo"))
            skipped += int(groups.get("skipped", "0")[:9])
            yield Tally(
                runner=name,
                step=(section.title or "").removeprefix("Run "),
                arguments=arguments,
                folder=folder,
                unit=groups.get("unit", ""),
                passed=int(groups["total"][:9]) - skipped
                if "total" in groups
                else counts.get("passed", 0 if counts else None),
                skipped=skipped,
                deselected=counts.get("deselected", 0) + counts.get("filtered", 0),
                url=url(line),
            )


def _commands(runner: str, section: Section, text: LogText) -> list[_Command]:
    """The runner's commands in the step's script. Without one, those that a task runner echoed."""
    patterns = knowledge("coverage")["commands"]
    header = text.texts(section.first + 1, min(section.output - 1, section.first + 300))
    end = next((at for at, line in enumerate(header) if re.match(r"shell: |(?:with|env):$|##\[", line)), None)
    script = [*header[:end], *section.commands(text)] or [(section.title or "").removeprefix("Run ")]
    output = text.texts(section.output, min(section.last, section.output + _MOST_ECHOED))
    if re.search(patterns["obscures"], "\n".join([*header, *script, *output])):
        return []
    start = re.compile(rf"{patterns['starter']}{runner}(?!\S)")
    echoed = [re.sub(f"^{patterns['echo']}", "", line) for line in output]
    return list(_in_script(script, start)) or list(_in_script(script + echoed, start))


def _in_script(lines: list[str], start: re.Pattern[str]) -> Iterator[_Command]:
    folder: str | None = ""
    for part in map(str.strip, re.split(r"&&|;|\n", "\n".join(lines).replace("\\\n", " "))):
        if re.match(r"\(? *cd\b", part):
            moved = re.fullmatch(r"cd ([\w.][\w./-]*)", part)
            folder = posixpath.join(folder, moved[1]) if moved and folder is not None else None
        elif found := start.match(part[:2000]):
            yield folder or "", None if folder is None else _arguments(part[found.end() :])


def _arguments(rest: str) -> list[str] | None:
    """None where the shell decides what they are."""
    rest = re.split(r" (?:\d?>|\| *tee\b|#)", rest)[0]
    try:
        return None if re.search(r"[$`|]", rest) else shlex.split(rest)
    except ValueError:
        return None
