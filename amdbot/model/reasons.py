"""Why a failure got its verdict."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Literal, Self

from amdbot.model.base import Value


class Kind(StrEnum):
    """`docs/verdicts.md` describes each, and `triage/table.py` weighs them."""

    CHANGED_LINE = auto()
    CHANGED_FUNCTION = auto()
    CHANGED_TEST = auto()
    CHANGED_CALLER = auto()
    DIAGNOSED_FILE = auto()
    NAMED_IN_DIFF = auto()
    JOB_INPUT = auto()
    NEW_FAILURE = auto()
    EXERCISES = auto()
    ACCURACY_COLLAPSE = auto()
    REPEATS = auto()
    CHANGED_FILE = auto()
    NAMED_FILE = auto()
    NEAR_DIFF = auto()
    MAYBE_INPUT = auto()
    REACHES = auto()
    OPINION = auto()
    BASE_FAILURE = auto()
    FIXED_ON_BASE = auto()
    FLAKY_ON_BASE = auto()
    OTHER_PRS = auto()
    PASSED_ON_RETRY = auto()
    CANNOT_AFFECT = auto()
    INFRASTRUCTURE = auto()
    GATE = auto()
    EARLIER_ON_BASE = auto()
    VAGUE_BASE_FAILURE = auto()
    ONE_OTHER_PR = auto()
    ONE_RUNNER = auto()
    IMAGE_CHANGED = auto()
    OTHER_BASE_FAILURE = auto()
    PASSED_ON_BASE = auto()
    FAILED_AGAIN = auto()
    CASCADE = auto()
    CANCELLED = auto()
    NO_CHANGE = auto()
    NO_LOG = auto()
    FAILED_READ = auto()
    NO_SIGNAL = auto()
    TO_SETTLE = auto()
    TRACKED = auto()
    CALLS = auto()
    STALE_BASE_FAILURE = auto()
    UNSTABLE_TEST = auto()
    WITHIN_SPREAD = auto()
    DEPENDENCY_RELEASE = auto()
    DEPENDENCY_CHANGED = auto()
    UNEXPLAINED = auto()
    HIDES_CHANGE = auto()
    LINK_UNKNOWN = auto()
    MAY_BE_UNCOVERED = auto()
    MAY_READ_TEXT = auto()
    BASE_MOVED = auto()
    UNSET_VARIABLE = auto()
    DISTANT_CALLER = auto()
    TESTS_CHANGED_FILE = auto()
    QUOTES_DIFF = auto()
    CHANGED_BUILD = auto()
    CONTROL_FAILED = auto()
    CONTROL_PASSED = auto()
    ONLY_WITH_CHANGE = auto()
    INCONCLUSIVE = auto()
    KNOWN_ISSUE = auto()
    KNOWN_ISSUE_UNFIT = auto()
    DISPUTED = auto()

    @classmethod
    def _missing_(cls, value: object) -> Self:
        """A report that another release stored keeps its kinds, though this one gives them no weight."""
        kind = str.__new__(cls, value)
        kind._name_ = kind._value_ = str(value)
        return kind


class Location(Value):
    path: str
    line: int | None = None


class Reason(Value):
    kind: Kind
    text: str
    """Prose."""
    url: str | None = None
    points: Literal["at_pr", "away", "neither"] = "neither"
    at: datetime | None = None
    place: Location | None = None
