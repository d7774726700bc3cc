"""The one table that turns reasons into a verdict."""

from typing import NamedTuple

from amdbot.model import Kind, Reason, Related

# Kinds that point at the change, the most telling first.
OWN_WORK = {Kind.CHANGED_LINE, Kind.CHANGED_TEST}
NEARBY = {Kind.CHANGED_FUNCTION, Kind.CHANGED_CALLER}
DIRECT = (
    OWN_WORK
    | NEARBY
    | {
        Kind.DIAGNOSED_FILE,
        Kind.NAMED_IN_DIFF,
        Kind.JOB_INPUT,
    }
)
CIRCUMSTANTIAL = {
    Kind.NEW_FAILURE,
    Kind.EXERCISES,
    Kind.ACCURACY_COLLAPSE,
    Kind.REPEATS,
    Kind.TESTS_CHANGED_FILE,
    Kind.QUOTES_DIFF,
    Kind.CHANGED_BUILD,
}
LINKED = CIRCUMSTANTIAL | {Kind.CALLS, Kind.LINK_UNKNOWN}
HINTS = {Kind.CHANGED_FILE, Kind.NAMED_FILE, Kind.NEAR_DIFF, Kind.MAYBE_INPUT, Kind.DISTANT_CALLER}

# Kinds that point away from it.
ON_BASE = {Kind.BASE_FAILURE, Kind.FIXED_ON_BASE, Kind.CONTROL_FAILED}
ELSEWHERE = {
    Kind.FLAKY_ON_BASE,
    Kind.OTHER_PRS,
    Kind.PASSED_ON_RETRY,
    Kind.WITHIN_SPREAD,
    Kind.DEPENDENCY_RELEASE,
}
UNTOUCHED = {Kind.CANNOT_AFFECT, Kind.INFRASTRUCTURE, Kind.GATE}
STRONG_DOUBTS = {Kind.VAGUE_BASE_FAILURE, Kind.STALE_BASE_FAILURE, Kind.DEPENDENCY_CHANGED}
OTHER_CAUSES = {Kind.MAY_BE_UNCOVERED, Kind.BASE_MOVED, Kind.UNSET_VARIABLE}
"""Each explains an error in a changed function as well as the change does."""
DOUBTS = (
    STRONG_DOUBTS
    | OTHER_CAUSES
    | {
        Kind.EARLIER_ON_BASE,
        Kind.ONE_OTHER_PR,
        Kind.ONE_RUNNER,
        Kind.IMAGE_CHANGED,
        Kind.UNSTABLE_TEST,
    }
)

UNLIKE_BASE = {
    Kind.MAY_BE_UNCOVERED,
    Kind.OTHER_BASE_FAILURE,
    Kind.VAGUE_BASE_FAILURE,
    Kind.STALE_BASE_FAILURE,
}
"""The base branch fails too, but not provably in this way."""
EXPERIMENTS = {Kind.CONTROL_PASSED, Kind.INCONCLUSIVE}
"""Each says what an experiment has left open."""
EXPLAIN_A_DOUBT = UNLIKE_BASE | DOUBTS | EXPERIMENTS | {Kind.MAY_READ_TEXT, Kind.PASSED_ON_BASE}
"""Each tells the reader of an open row more than that nothing decides it."""


class Rule(NamedTuple):
    verdict: Related
    one_of: set[Kind]
    and_one_of: set[Kind] | None = None


TABLE = [
    # An older commit failed so, and the base commit does not.
    Rule("possibly", {Kind.CONTROL_PASSED, Kind.ONLY_WITH_CHANGE}, ON_BASE),
    # The PR works on what is already broken, and may have added to it.
    Rule("possibly", ON_BASE, OWN_WORK),
    Rule("unlikely", ON_BASE),
    Rule("possibly", DIRECT, ELSEWHERE | UNTOUCHED | STRONG_DOUBTS),
    Rule("likely", DIRECT - NEARBY),
    Rule("possibly", OTHER_CAUSES, NEARBY),
    Rule("likely", NEARBY),
    # A change to what a test calls can make it flaky, or make a rare failure certain.
    Rule("possibly", ELSEWHERE, LINKED),
    Rule("unlikely", ELSEWHERE),
    Rule("possibly", UNTOUCHED, LINKED | HINTS),
    Rule("unlikely", UNTOUCHED),
    Rule("possibly", DOUBTS, CIRCUMSTANTIAL),
    Rule("likely", CIRCUMSTANTIAL),
    # Nothing decides. What history says tells a reader more than a mere import does.
    Rule("possibly", DOUBTS | UNLIKE_BASE),
    Rule("possibly", HINTS | {Kind.CALLS}),
    Rule("possibly", {Kind.MAY_READ_TEXT}),
    Rule("possibly", {Kind.PASSED_ON_BASE}),
]

_WORST_FIRST: list[Related] = ["likely", "possibly", "unknown", "unlikely"]


def decide(reasons: list[Reason]) -> tuple[Related, list[Reason]]:
    """Experiments decide what the table leaves open, or else say first what they lack."""
    verdict, reasons = _look_up(reasons)
    if verdict != "possibly":
        return verdict, reasons
    reasons = sorted(reasons, key=lambda reason: reason.kind not in {*EXPERIMENTS, Kind.ONLY_WITH_CHANGE})
    return "likely" if reasons and reasons[0].kind == Kind.ONLY_WITH_CHANGE else verdict, reasons


def _look_up(reasons: list[Reason]) -> tuple[Related, list[Reason]]:
    """The first rule that fits gives the verdict, and the reasons that it used move to the front."""
    kinds = {reason.kind for reason in reasons}
    for verdict, one_of, and_one_of in TABLE:
        if kinds & one_of and (and_one_of is None or kinds & and_one_of):
            second = and_one_of or set()
            return verdict, sorted(reasons, key=lambda r: (r.kind not in one_of, r.kind not in second))
    return "possibly", reasons


def severity(related: Related) -> int:
    """A sort key, the worst verdict first."""
    return _WORST_FIRST.index(related)
