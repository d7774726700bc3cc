"""Follows the test runners' marks through a step: what ran, where its output lies, and how it ended."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile

from amdbot.config import Profile
from amdbot.logs.input.text import LogText, message_of
from amdbot.logs.knowledge import MESSAGES
from amdbot.logs.results.steps import Section
from amdbot.logs.rules.rule import Hit
from amdbot.model import Outcome, TestId

_ENDS_REPORT = {
    "start", "passed", "failed", "skipped", "heading", "report", "finished", "exit", "retry", "flaky",
}  # fmt: skip
_NAMES = ("file", "suite", "case")
_LONGEST_LIST = 500
_FIXTURES = {"setUpClass", "tearDownClass", "setUpModule", "tearDownModule"}


@dataclass
class Report:
    """What a runner prints about a failed test."""

    head: Hit
    last: int
    captured: int | None = None
    """Where the error ends and the test's own output begins."""


@dataclass(eq=False, slots=True)
class Attempt:
    """One run of a test file or of a case."""

    file: str | None
    suite: str | None
    case: str | None
    first: int
    last: int
    started: bool = False
    """Its output lies between `first` and `last`."""
    outcome: Outcome | None = None
    result: Hit | None = None
    reports: list[Report] = field(default_factory=list)
    seconds: float | None = None
    parent: "Attempt | None" = None
    superseded: bool = False
    retried: bool = False
    key: str = field(init=False)
    """The same however the runner spells the case. Not all of its marks name the file."""

    def __post_init__(self) -> None:
        name = f"{self.suite}::{self.case}" if self.suite and self.case else self.suite or self.case or ""
        self.key = (".".join(TestId(name).parts) if "::" in name else name) or f"/{self.file}"

    @property
    def is_file(self) -> bool:
        return not self.suite and not self.case

    @property
    def undone(self) -> bool:
        """A later attempt, of the test or of its file, has taken its place."""
        return self.superseded or bool(self.parent and self.parent.superseded)

    @property
    def name(self) -> TestId:
        if not self.file:
            return TestId(".".join(filter(None, [self.suite, self.case])))
        return TestId.of(self.file, self.suite and self.suite.rpartition(".")[2], self.case)


def attempts_of(section: Section, profile: Profile, text: LogText) -> list[Attempt]:
    tracker = _AttemptTracker(profile, section.last, text)
    for hit in section.hits:
        if hit.rule.mark:
            tracker.see(hit)
    tracker.close(section.last + 1)
    return tracker.attempts


def number(text: str | None) -> float | None:
    """A rule's group as a number, if it is one."""
    found = text and re.fullmatch(r"-?\d{1,30}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?", text.replace(",", ""))
    return float(found[0]) if found else None


class _AttemptTracker:
    def __init__(self, profile: Profile, last: int, text: LogText) -> None:
        self.attempts: list[Attempt] = []
        self._text = text
        self._path = cache(profile.repository_path)
        self._last = last
        self._by_key: dict[str, list[Attempt]] = {}
        self._file: Attempt | None = None
        self._heading: str | None = None
        self._case: Attempt | None = None
        self._report: Report | None = None
        self._unfinished: list[Attempt] = []
        self._last_retry = 0
        self._total: str | None = None

    def see(self, hit: Hit) -> None:
        mark = hit.rule.mark
        if self._report and mark in _ENDS_REPORT and hit.line > self._report.head.line:
            self._report.last, self._report = hit.line - 1, None
        if mark == "start":
            self._start(hit)
        elif mark in ("passed", "failed", "skipped"):
            self._result(hit, mark)
        elif mark in ("heading", "report"):
            self._open_report(hit)
        elif mark == "captured" and self._report:
            self._report.captured = self._report.captured or hit.line
        elif mark in ("finished", "no_tests"):
            self._finish(hit)
        elif mark == "retry":
            self._last_retry = hit.line
        elif mark == "flaky":
            self._undo_listed(hit)

    def close(self, line: int) -> None:
        """Ends the output of whatever is still running."""
        self._close_case(line)
        if self._file and self._file.outcome is None:
            self._file.last = line - 1
        self._file, self._unfinished = None, []

    def _close_case(self, line: int) -> None:
        if self._case and self._case.outcome is None:
            self._case.last = line - 1
        self._case = None

    def _start(self, hit: Hit) -> None:
        attempt = self._named(hit)
        if attempt.is_file:
            if not attempt.file:
                return
            self.close(hit.line)
            self._file = attempt
        else:
            self._close_case(hit.line)
            self._case = attempt
            self._unfinished.append(attempt)
        attempt.started = True
        self._add(attempt)

    def _result(self, hit: Hit, outcome: Outcome) -> None:
        named = self._named(hit)
        if hit.groups.keys().isdisjoint(_NAMES):
            attempt = self._case
        else:
            attempt = self._continued(named, outcome) or self._add(named)
        if attempt is None:
            return
        if attempt is self._case or (attempt is self._file and attempt.outcome != "failed"):
            attempt.last = hit.line
        if attempt is self._case or attempt is self._file:
            self._close_case(hit.line)
        attempt.file = attempt.file or named.file
        attempt.seconds = number(hit.groups.get("seconds")) or attempt.seconds
        if attempt.outcome != outcome or not attempt.result or "message" in hit.groups:
            attempt.result = hit
        if not (attempt.is_file and attempt.outcome == "skipped" and outcome == "passed"):
            attempt.outcome = outcome

    def _open_report(self, hit: Hit) -> None:
        if hit.groups.keys().isdisjoint(_NAMES):
            self._open_nameless_report(hit)
            return
        named = self._named(hit)
        if hit.rule.mark == "heading":
            self._heading = named.file
        earlier = self._same(named)
        # Reports come in the order of the results, so two files' tests of one name each get their own.
        waiting = [a for a in earlier if a.outcome == "failed" and not a.reports and not a.superseded]
        attempt = waiting[0] if waiting else self._continued(named, "failed") or self._add(named)
        if attempt is self._case:
            attempt.last = hit.line - 1
        self._close_case(hit.line)
        attempt.outcome = "failed"
        attempt.seconds = number(hit.groups.get("seconds")) or attempt.seconds
        self._report = Report(hit, self._last)
        attempt.reports.append(self._report)

    def _open_nameless_report(self, hit: Hit) -> None:
        """It is about the case that is numbered on the line above, or else the one that has just failed."""
        above = message_of(self._text.at(hit.line - 1))
        if numbered := re.fullmatch(MESSAGES["numbered_case"], above):
            self._open_report(replace(hit, groups=numbered.groupdict()))
        elif self.attempts and self.attempts[-1].outcome == "failed":
            self._report = Report(hit, self._last)
            self.attempts[-1].reports.append(self._report)

    def _finish(self, hit: Hit) -> None:
        """A runner that got to its summary has reported all that failed: the other cases passed."""
        self._close_case(hit.line)
        for attempt in self._unfinished:
            attempt.outcome = attempt.outcome or "passed"
        self._unfinished, self._heading = [], None
        all_skipped = "skipped" in hit.groups and hit.groups["skipped"] == self._total
        self._total = hit.groups.get("total")
        if self._file and (hit.rule.mark == "no_tests" or all_skipped):
            self._file.outcome, self._file.last = "skipped", hit.line

    def _undo_listed(self, heading: Hit) -> None:
        """Records a pass for each failed test in a runner's list of flaky ones."""
        below = self._text.texts(heading.line + 1, min(self._last, heading.line + _LONGEST_LIST))
        lines = list(takewhile(lambda text: not re.match(MESSAGES["after_flaky"], message_of(text)), below))
        for entry in filter(None, (re.fullmatch(MESSAGES["flaky_test"], message_of(text)) for text in lines)):
            groups = {name.rstrip("23"): value for name, value in entry.groupdict().items() if value}
            test = self._named(replace(heading, groups=groups))
            failed = [attempt for attempt in self._same(test) if attempt.outcome == "failed"]
            # One test's parameters, or two browsers, print different heads, and only one may have passed.
            heads = {
                re.split(r" +(?:-- )?Time elapsed| ─", report.head.message)[0]
                for attempt in failed
                for report in attempt.reports
            }
            for attempt in failed if len(heads) == 1 else []:
                attempt.superseded = test.retried = True
                attempt.reports.append(Report(heading, heading.line + len(lines)))
            if test.retried:
                test.outcome = "passed"
                self._add(test)

    def _continued(self, named: Attempt, outcome: Outcome) -> Attempt | None:
        """The attempt that a result is about, unless the result is that of a new one."""
        earlier = self._same(named)
        if not earlier:
            return None
        latest = earlier[-1]
        if latest.outcome is None or latest is self._file:
            return latest
        if not latest.file and named.file:
            return next(attempt for attempt in earlier if not attempt.file)
        if self._last_retry >= latest.last and not latest.started:
            return None
        return latest if latest.outcome == outcome else None

    def _same(self, named: Attempt) -> list[Attempt]:
        if not (earlier := self._by_key.get(named.key)):
            return []
        return [a for a in earlier[-50:] if not a.file or not named.file or a.file == named.file]

    def _add(self, attempt: Attempt) -> Attempt:
        # Without a word of a retry, a second run is another configuration's, and undoes nothing.
        for earlier in self._same(attempt) if self._last_retry else []:
            if (
                earlier.first <= self._last_retry
                and earlier.outcome != "passed"
                and earlier.file == attempt.file
            ):
                earlier.superseded = attempt.retried = True
        self._by_key.setdefault(attempt.key, []).append(attempt)
        self.attempts.append(attempt)
        return attempt

    def _named(self, hit: Hit) -> Attempt:
        printed, case = hit.groups.get("file"), hit.groups.get("case")
        suite = hit.groups.get("suite", "").removeprefix("__main__").lstrip(".") or None
        case = None if case in _FIXTURES else case
        file = self._path(printed) if printed else None
        running = self._file if self._file and self._file.outcome in (None, "skipped") else None
        if running and running.file and (not file or running.file.endswith(f"/{file}")):
            file = running.file
        parent = running if suite or case else None
        return Attempt(file or self._heading, suite, case, hit.line, hit.line, parent=parent)
