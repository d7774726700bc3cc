"""Divides a log into its steps, tells which failed, and links to their lines."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import UTC, datetime

from amdbot.logs.input.text import LogText
from amdbot.logs.knowledge import STEPS
from amdbot.logs.rules.rule import Hit
from amdbot.model import Job, Step

_LONGEST_BARE_ECHO = 30
_LONGEST_SCRIPT = 100
_MOST_HEADINGS = 20_000
_ECHOED_SETTINGS = re.compile(r"shell: \S|(?:with|env):$")


@dataclass
class Section:
    """A step's part of the log. Each step of a composite action has its own."""

    title: str | None
    first: int
    output: int
    """The first line after the echoed script."""
    last: int = 0
    cleanup: bool = False
    is_first: bool = False
    hits: list[Hit] = field(default_factory=list)
    _by_kind: dict[str, list[Hit]] = field(default_factory=dict)
    _headings: list[tuple[int, str]] | None = None

    def add(self, hit: Hit) -> None:
        self.hits.append(hit)
        self._by_kind.setdefault(hit.rule.mark or hit.rule.rank, []).append(hit)

    def marks(self, *kinds: str) -> list[Hit]:
        if len(kinds) == 1:
            return self._by_kind.get(kinds[0], [])
        return sorted((hit for kind in kinds for hit in self.marks(kind)), key=lambda hit: hit.line)

    @property
    def ended_badly(self) -> bool:
        """By an exit code, a time limit or a cancellation. A step can also flag errors and pass."""
        return bool(self.marks("exit")) or any(hit.flagged for hit in self.marks("ending"))

    @property
    def flagged(self) -> bool:
        return any(hit.flagged for hit in self.marks("error"))

    @property
    def is_command(self) -> bool:
        """It holds all of a Buildkite job's commands, which divide it with headings of their own."""
        return not self.cleanup and (self.title or "").startswith("Running ")

    def heading_at(self, line: int, text: LogText) -> str | None:
        """The last heading that the commands printed. It only names a place: a cause may lie under any."""
        if self._headings is None:
            self._headings = _headings(self, text) if self.is_command else []
        index = bisect_right(self._headings, line, key=lambda heading: heading[0])
        return self._headings[index - 1][1] if index else None

    def commands(self, text: LogText) -> list[str]:
        """The commands that Buildkite echoes. Nothing marks their end, so some output may follow them."""
        lines = text.texts(self.output, self.output + _LONGEST_SCRIPT) if self.is_command else []
        ends = (at for at, line in enumerate(lines) if re.match(STEPS["after_echo"], line))
        echoed = lines[: next(ends, 0)]
        return [echoed[0][2:], *echoed[1:]] if echoed and echoed[0].startswith("$ ") else []


def _headings(section: Section, text: LogText) -> list[tuple[int, str]]:
    from ahocorasick_rs import BytesAhoCorasick

    leads = BytesAhoCorasick([b"--- ", b"+++ ", b"~~~ "])
    alike = text.lines_holding(leads, section.output, section.last, _MOST_HEADINGS) or []
    lines = {number: text.at(number) for numbers in alike for number in numbers}
    # A unified diff starts with the same two signs.
    diffs = [n for n, line in lines.items() if line[:4] + lines.get(n + 1, "")[:4] == "--- +++ "]
    diffs = [n for n in diffs if text.at(n + 2).startswith("@@")]
    numbers = sorted(lines.keys() - {*diffs, *(n + 1 for n in diffs)})
    return [(n, found[1][:200]) for n in numbers if (found := re.fullmatch(STEPS["heading"], lines[n]))]


def split(hits: list[Hit], text: LogText) -> list[Section]:
    sections = [Section(None, 1, 1)]
    false_cleanups = _false_cleanups(hits)
    for index, hit in enumerate(hits):
        current = sections[-1]
        if hit.line < current.output:
            continue
        if hit.rule.mark == "step" and (output := _after_echo(hits, index, text)):
            sections.append(Section(hit.groups.get("title") or text.at(hit.line), hit.line, output))
            sections[-1].is_first = len(sections) == 2 and bool(current.marks("job"))
        elif hit.rule.mark == "cleanup" and hit not in false_cleanups:
            sections.append(Section(hit.message.removeprefix("~~~ "), hit.line, hit.line + 1, cleanup=True))
        else:
            current.add(hit)
    for section, following in zip(sections, [s.first for s in sections[1:]] + [text.last + 1], strict=True):
        section.last = following - 1
    return sections


def _false_cleanups(hits: list[Hit]) -> set[Hit]:
    """No clean-up ends in a script's exit code: a step that does has only printed another job's log."""
    false, ends_in_exit = set(), False
    for hit in reversed(hits):
        if hit.rule.mark in ("step", "exit"):
            ends_in_exit = hit.rule.mark == "exit" and "hook" not in hit.groups
        elif hit.rule.mark == "cleanup" and ends_in_exit:
            false.add(hit)
    return false


def _after_echo(hits: list[Hit], index: int, text: LogText) -> int | None:
    """Where a step's output starts. None for a script's own group that happens to be called `Run ...`."""
    header = hits[index]
    holds_output = False
    for position in range(index + 1, len(hits)):
        hit = hits[position]
        if hit.rule.mark in ("step", "exit") or not header.text.startswith("##[group]"):
            break
        if hit.rule.mark == "group_end":
            if hit.line - header.line <= _LONGEST_BARE_ECHO and not holds_output:
                return hit.line + 1
            inside = text.texts(max(header.line + 1, hit.line - 1000), hit.line - 1)
            return hit.line + 1 if any(map(_ECHOED_SETTINGS.match, inside)) else None
        holds_output |= hit.rule.mark in ("traceback", "report", "failed", "finished", "error")
    return header.line + 1


class Anchors:
    """Places a line in one of the steps that GitHub lists."""

    def __init__(self, job: Job | None, sections: list[Section], text: LogText) -> None:
        self._job = job
        self._starts: list[tuple[int, Step]] = []
        ran = [step for step in job.steps if step.started_at and step.conclusion != "skipped"] if job else []
        if not ran or not text.last:
            return
        headers = [(section.first, text.timestamp(section.first)) for section in sections if section.last]
        position = 0
        # Times are whole seconds, so steps take the headers in turn. One left over is a composite's.
        for step in ran:
            if step.name == "Set up job" and sections[0].last == 0:
                continue
            started = _second(step.started_at)
            while position < len(headers) and (headers[position][1] or "") < started:
                position += 1
            if position < len(headers) and (headers[position][1] or "") <= _second(step.completed_at):
                self._starts.append((headers[position][0], step))
                position += 1

    def step_at(self, line: int) -> tuple[int, Step] | None:
        """The step's first line, and the step."""
        index = bisect_right(self._starts, line, key=lambda start: start[0])
        return self._starts[index - 1] if index else None

    def url(self, line: int) -> str | None:
        if not self._job or not self._job.url:
            return None
        start = self.step_at(line)
        return f"{self._job.url}#step:{start[1].number}:{line - start[0] + 1}" if start else self._job.url

    def of_failure(self, line: int, section: Section) -> tuple[str | None, str | None]:
        """The step's name and address. If the times lead to no failed step, the job's own list decides."""
        start, failed = self.step_at(line), failed_step(self._job)
        if start and (start[1].conclusion != "success" or not failed):
            return start[1].name, self.url(line)
        if failed and self._job:
            offset = line - section.first + 1 if section.title else 1
            return failed.name, self._job.url and f"{self._job.url}#step:{failed.number}:{offset}"
        return section.title, self.url(line)


def failed_step(job: Job | None) -> Step | None:
    steps = job.steps if job else []
    return next(
        (step for step in steps if step.conclusion not in ("success", "skipped", "neutral", None)), None
    )


def failed_sections(sections: list[Section], anchors: Anchors) -> list[Section]:
    """Those that the runner marked, less the ones that GitHub says were allowed to fail."""
    marked = [section for section in sections if section.ended_badly or section.flagged]
    counted = [
        s for s in marked if not (start := anchors.step_at(s.last)) or start[1].conclusion != "success"
    ]
    marked = counted or marked
    marked = [section for section in marked if not section.cleanup or section.ended_badly] or marked
    return sorted(marked, key=lambda section: not section.ended_badly and not _ends_flagged(section))


def _ends_flagged(section: Section) -> bool:
    """Whether an error is flagged near its end, which is how an action fails."""
    return any(hit.flagged and section.last - hit.line <= 20 for hit in section.hits[-40:])


def _second(moment: datetime | None) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S") if moment else "9999"
