"""A part of a step's output in which a cause is looked for."""

from dataclasses import dataclass, field, replace

from amdbot.logs.knowledge import CLEARING
from amdbot.logs.rank.context import Context, Finding
from amdbot.logs.rank.errors import between, outside
from amdbot.logs.rank.precedence import NEAR, is_cause, siblings
from amdbot.logs.rank.wording import wording_of
from amdbot.logs.results.attempts import Attempt
from amdbot.logs.results.steps import Section
from amdbot.logs.rules.rule import Hit

_LONGEST_SEARCH = 300
_LAST_WARNINGS = 10


@dataclass
class Region:
    """One run of a test file, one case's output or report, or a step's output outside such runs."""

    section: Section
    context: Context
    first: int
    last: int
    errors: list[Hit]
    running: list[Attempt]
    """The test that was running when it ended, if there was one."""
    ignored: list[tuple[int, int]] = field(default_factory=list)
    """The lines that hold no cause, such as a passing test's."""
    is_report: bool = False
    """It is what a runner says of one failed case, which starts with the error and does not end with it."""

    @property
    def end(self) -> int:
        """Where it failed. Some runners go on to the next command, and all to their clean-up."""
        flagged = between(self.section.marks("error"), self.first, self.last)
        exits = between(self.section.marks("exit"), self.first, self.last)
        return next((hit.line for hit in flagged[-1:] + exits), self.last)

    @property
    def has_failed(self) -> bool:
        """Its runner says so, whatever its lines are."""
        section = self.section
        return section.ended_badly or section.flagged or any(test.outcome for test in self.running)

    @property
    def warnings(self) -> list[Hit]:
        """The warnings of a trouble that a narrow rule knows. With nothing better, one is the cause."""
        hits = between(self.section.hits, max(self.first, self.end - _LAST_WARNINGS), self.end)
        known = [hit for hit in hits if not hit.rule.mark and is_cause(hit) and not hit.rule.broad]
        known = [hit for hit in known if hit.rule.class_ not in CLEARING and hit not in self.errors]
        warned = [hit for hit in known if "a warning label" in wording_of(hit.text).signs]
        return [replace(hit, rule=replace(hit.rule, specific=False)) for hit in warned]

    def outright_errors(self, first: int, last: int) -> list[Hit]:
        """The last lines between the two that call themselves errors, and that no rule knows."""
        known = {hit.line for hit in between(self.section.hits, first, last) if hit.rule.mark != "error"}
        worded = self.context.errors_by_wording(max(first, last - _LONGEST_SEARCH), last)
        worded = [hit for hit in worded if hit.line not in known and wording_of(hit.text).is_outright]
        return outside(worded, self.ignored)

    def within(self, first: int, last: int, *, is_report: bool = False) -> "Region":
        errors = between(self.errors, first, last)
        return replace(self, first=first, last=last, errors=errors, is_report=is_report)

    def finding(self, hit: Hit, attempts: list[Attempt] | None = None) -> Finding:
        effects = [each for each in between(self.errors, hit.line - NEAR, self.last) if not is_cause(each)]
        blamed = self.running if attempts is None else attempts
        return Finding(hit, self.first, self.last, blamed, siblings(hit, self.errors), effects)
