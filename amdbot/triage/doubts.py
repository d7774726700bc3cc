"""What would settle a failure that the evidence leaves open. Its row and the next step both ask here."""

from typing import Literal, NamedTuple

from amdbot.model import Failure, Kind, Reason, Trait
from amdbot.triage.table import ON_BASE, UNLIKE_BASE

_MAY_BE_A_FLAKE = {Kind.PASSED_ON_BASE, Kind.EARLIER_ON_BASE, Kind.ONE_OTHER_PR}


class Remedy(NamedTuple):
    step: Literal["rerun", "inspect"]
    settles: str
    """Prose, for the row."""
    why: str
    """Prose, to end the next step."""


def remedy(failure: Failure, reasons: list[Reason]) -> Remedy:
    kinds = {reason.kind for reason in reasons}
    repeatable = failure.has(Trait.REPEATABLE | Trait.NEVER_FLAKY)
    many_runs = "Running it many times with and without the change would settle it"
    without = "Running it without the change would settle it"
    if Kind.DISPUTED in kinds:
        return Remedy(
            "inspect", "A fix, or the end of the dispute, would settle it", "its clearance is disputed"
        )
    if Kind.UNEXPLAINED in kinds:
        return Remedy(
            "inspect", "Reading that line would settle it", "its log has an error that nothing explains"
        )
    if Kind.STALE_BASE_FAILURE in kinds:
        return Remedy(
            "inspect", "A run of the base commit would settle it", "the base branch may have had a fix"
        )
    if Kind.DEPENDENCY_CHANGED in kinds:
        return Remedy("inspect", "A new run of the base branch would settle it", "a dependency has changed")
    if kinds & ON_BASE or (kinds & UNLIKE_BASE and repeatable):
        fixed = "A run after the base branch is fixed would settle it"
        return Remedy("inspect", fixed, "the base branch's failure may hide one from the change")
    if kinds & {Kind.PASSED_ON_RETRY, Kind.FLAKY_ON_BASE}:
        return Remedy("inspect", many_runs, "it comes and goes, so one more pass would prove nothing")
    if Kind.ONE_RUNNER in kinds:
        return Remedy("rerun", "A rerun on another runner would settle it", "its runner may be at fault")
    if Kind.FAILED_AGAIN in kinds:
        return Remedy("inspect", without, "it has failed more than once, so a rerun is unlikely to help")
    if not repeatable or (kinds & _MAY_BE_A_FLAKE and not failure.has(Trait.NEVER_FLAKY)):
        return Remedy("rerun", "A rerun would settle it", "a pass would show that the failure comes and goes")
    return Remedy("inspect", without, "a rerun is unlikely to change it")
