"""Whether a failure is the same as one in another run. Only `same` can clear a change."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from amdbot.model import Change, ErrorLine, Failure, LogReading, Signature, TestId, Threshold, Trait
from amdbot.prose import code
from amdbot.triage.residue import Counterparts, Difference, template, words_of


class Comparison(NamedTuple):
    outcome: Literal["same", "unknown", "different"]
    difference: str = ""
    """Prose, in which "there" is the other run."""
    at_another_place: bool = False


SAME = Comparison("same")
_BEST_FIRST = ["same", "unknown", "different"]


class Renames:
    """Writes the files that a change moves by their old names, as the base branch's logs have them."""

    def __init__(self, change: Change | None) -> None:
        moves = [
            (file.path, file.previous_path) for file in (change.files if change else []) if file.previous_path
        ]
        self._old = {
            spell(new): spell(old)
            for spell in (lambda path: path.rpartition("/")[2], _module, str)
            for new, old in moves
            if spell(new) != spell(old)
        }
        names = "|".join(map(re.escape, sorted(self._old, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w.-])(?:{names})(?![\w-])") if names else None

    def undone(self, text: str) -> str:
        return self._pattern.sub(lambda name: self._old[name[0]], text) if self._pattern else text

    def test(self, test: TestId) -> TestId:
        return TestId(self.undone(test))

    def line(self, line: ErrorLine) -> ErrorLine:
        if self._pattern is None:
            return line
        return line.model_copy(
            update={"text": self.undone(line.text), "test": line.test and self.test(line.test)}
        )


def _module(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".") if path.endswith(".py") and "/" in path else path


@dataclass(frozen=True)
class Comparer:
    """Compares the failures of one job's log with other logs."""

    reading: LogReading
    renames: Renames
    base_failures: list[list[LogReading]]
    """The logs of each failed run on the base branch, newest first. What these vary in is noise."""

    def compare(self, failure: Failure, theirs: list[LogReading]) -> Comparison:
        """`theirs` are the logs of one run: several, where its tests were spread over shards."""
        ours = self.reading.signatures.get(failure.fingerprint)
        if ours is None or self.reading.error_lines is None:
            return Comparison("unknown", "this log says too little, or too much, to be compared")
        if not theirs or any(reading.error_lines is None for reading in theirs):
            return Comparison("unknown", "the log there is not at hand in a form that can be compared")
        others = [
            (f, signature)
            for r in theirs
            for f in r.failures
            if (signature := r.signatures.get(f.fingerprint))
        ]
        verdicts = [self._compare_signatures(failure, ours, *other) for other in others]
        tests: list[TestId | None] = [*map(self.renames.test, failure.tests)]
        for test in tests or [None]:
            own = [
                v
                for v, (f, _) in zip(verdicts, others, strict=True)
                if (test in f.tests if test else not f.tests)
            ]
            absent = Comparison(
                "different", f"{code(test)} does not fail there" if test else "only tests fail there"
            )
            if (best := min(own, key=lambda v: _BEST_FIRST.index(v.outcome), default=absent)) != SAME:
                return best
        lines = [line for line in self.reading.error_lines if line.failure == failure.fingerprint]
        differences = [
            Comparison("different" if line.role == "message" and certain else "unknown", words)
            for line, (words, certain) in self.unexplained(lines, theirs)
        ]
        said = [*failure.tests, *(line.text for line in lines if line.role == "message")]
        if masked := next(filter(_hides_a_value, said), None):
            differences.append(Comparison("unknown", f"a value is masked in {code(masked, 120)}"))
        return max(differences, key=lambda each: _BEST_FIRST.index(each.outcome), default=SAME)

    def unexplained(
        self, lines: Iterable[ErrorLine], theirs: list[LogReading]
    ) -> Iterable[tuple[ErrorLine, Difference]]:
        """The lines with no counterpart in those logs."""
        counterparts = Counterparts(_lines_of(theirs), self._past_lines, self._noisy_figures(theirs))
        for line in lines:
            if not line.routine and (difference := counterparts.difference(self.renames.line(line))):
                yield line, difference

    @cached_property
    def _past_lines(self) -> list[list[ErrorLine]]:
        return list(map(_lines_of, self.base_failures))

    def _compare_signatures(
        self, failure: Failure, ours: Signature, other: Failure, theirs: Signature
    ) -> Comparison:
        error, site = self.renames.undone(ours.error), list(map(self.renames.undone, ours.site))
        # The first test of a group gives its error, and the tests' lines give each one's values.
        if failure.details.get("read_from") != other.details.get("read_from") and bool(site) != bool(
            theirs.site
        ):
            return Comparison(
                "unknown", "only one of the two runs has a test report that says where it failed"
            )
        if failure.class_ != other.class_ or (
            template(error) != template(theirs.error)
            and not failure.has(Trait.DIAGNOSTIC)
            and failure.fingerprint != other.fingerprint
        ):
            moved = (site, ours.statement) != (theirs.site, theirs.statement)
            if words_of(error) != words_of(theirs.error):
                return Comparison("different", f"its error there is {code(theirs.error, 100)}", moved)
            return Comparison(
                "unknown", f"{code(error, 100)} here, and {code(theirs.error, 100)} there", moved
            )
        if failure.has(Trait.DIAGNOSTIC):
            return SAME  # Its set of diagnostics decides, whichever of them comes first.
        if site != theirs.site:
            here, there = (code(", ".join(place) or "no known place") for place in (site, theirs.site))
            return Comparison("different", f"it arises in {here} here, and in {there} there", True)
        if ours.statement != theirs.statement:
            return Comparison(
                "unknown",
                f"it stops at {code(ours.statement, 80)} here, and at {code(theirs.statement, 80)} there",
            )
        if failure.threshold and other.threshold and not self._is_near(failure, other):
            return Comparison(
                "different", f"{failure.threshold.value:g} here, and {other.threshold.value:g} there"
            )
        if not (failure.specific or failure.tests or failure.step == other.step):
            return Comparison(
                "different",
                f"it stops in the step {code(failure.step)} here, and in {code(other.step)} there",
            )
        return SAME

    def _is_near(self, failure: Failure, other: Failure) -> bool:
        """A measured figure is within its noise of the other run's. Other numbers are left to the lines."""
        ours, theirs = failure.threshold, other.threshold
        if ours is None or theirs is None or not failure.has(Trait.MEASURED):
            return True
        past = [
            f.threshold.value
            for run in self.base_failures
            for reading in run
            for f in reading.failures
            if f.threshold and (f.fingerprint, f.tests) == (other.fingerprint, other.tests)
        ]
        if len(past) > 1 and past[0] == past[1]:
            return ours.value == theirs.value  # The figure has no noise.
        is_between = bool(past) and min(past) <= ours.value <= max(past) <= min(past) + abs(ours.limit) / 4
        return ours.limit == theirs.limit and (is_between or abs(ours.value - theirs.value) <= _noise(theirs))

    def _noisy_figures(self, theirs: list[LogReading]) -> list[float]:
        """This log's measured figures that those logs have too, within their noise."""
        return [
            failure.threshold.value
            for failure in self.reading.failures
            if failure.threshold and failure.has(Trait.MEASURED)
            if any(
                other.threshold and other.fingerprint == failure.fingerprint and self._is_near(failure, other)
                for reading in theirs
                for other in reading.failures
            )
        ]


def _hides_a_value(text: str) -> bool:
    """Two masked values look alike. One that a command or a request only carries is not what went wrong."""
    carried = r"""://\S+|(?i:bearer|basic) \S+|(?<![\w-])--?[a-z][\w-]*(?:['"], ?|[ =])\S+"""
    if not re.search(r"[!=]=|(?i:expected|assert)|^[-+] ", text):
        text = re.sub(carried, "", text)
    return bool(
        re.search(r"""(?:[='">]|(?i:token|secret|key|pass)\w*:? +|:(?=\*{3}@))\*{3}(?![*\w])""", text)
    )


def _noise(threshold: Threshold) -> float:
    return max(0.015 * abs(threshold.limit), 0.25 * abs(threshold.value - threshold.limit))


def _lines_of(readings: list[LogReading]) -> list[ErrorLine]:
    return [line for reading in readings for line in reading.error_lines or []]
