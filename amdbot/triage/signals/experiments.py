"""Signals from a failure's repeats and controls."""

from amdbot.model import Kind, Reason
from amdbot.prose import code
from amdbot.triage.case import Case
from amdbot.triage.experiments.results import LONG_AGO, ControlResult
from amdbot.triage.experiments.weighing import Weighing


def experiments_show(case: Case) -> Reason | None:
    weighing, sha = Weighing(case), case.controls.base_commit
    base = f"the base commit {code(sha[:7])}" if sha else "the base commit"
    latest, times = weighing.latest, len(weighing.failures)
    if latest and weighing.clears:
        again = f", {len(weighing.streak)} times running" if len(weighing.streak) > 1 else ""
        return _cite(
            Kind.CONTROL_FAILED, f"It fails the same way without the change, at {base}{again}", latest
        )
    if latest and weighing.blames:
        alone = ", run alone" if latest.is_partial else ""
        text = f"It failed {times} times with the change, and passed without it at {base}{alone}"
        return _cite(Kind.ONLY_WITH_CHANGE, text, latest)
    if latest and latest.shown == "passed" and (latest.is_experiment or times > 1):
        flaw = weighing.control_flaw or weighing.repeat_flaw or "it has passed with the change too"
        kind = Kind.CONTROL_PASSED if latest.dispatched else Kind.INCONCLUSIVE
        return _cite(kind, f"It passed at {base}, but {flaw}", latest)
    if latest and latest.shown == "same" and latest.dispatched:
        doubt = "only when run alone" if weighing.may_fail_only_alone else "that may be luck"
        return _cite(Kind.VAGUE_BASE_FAILURE, f"It failed the same way at {base}, but {doubt}", latest)
    if spoilt := next((result for result in weighing.results if result.dispatched and result.why), None):
        return _cite(Kind.INCONCLUSIVE, f"The control at {base} decides nothing: {spoilt.why}", spoilt)
    return None


def _cite(kind: Kind, text: str, result: ControlResult) -> Reason:
    reason = Reason(
        kind=kind, text=text, url=result.url, at=None if result.started == LONG_AGO else result.started
    )
    points = {Kind.CONTROL_FAILED: "away", Kind.ONLY_WITH_CHANGE: "at_pr"}.get(kind, "neither")
    return reason.model_copy(update={"points": points})


SIGNALS = [experiments_show]
