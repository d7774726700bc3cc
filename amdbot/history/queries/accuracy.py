"""Grades past verdicts by what happened later."""

from collections import Counter, defaultdict
from datetime import datetime
from math import sqrt
from typing import Literal

from amdbot.history.database import DAY, Database, Row, moment
from amdbot.history.queries.hindsight import Event, Hindsight, Outcome
from amdbot.model import Value

DAYS = 30
MOST_ROWS = 20_000
_Z = 1.96

Claim = Literal["cleared", "blamed"]
Grade = Literal["wrong", "disputed", "right", "ungraded"]

GRADES: dict[Claim, dict[Outcome, Grade]] = {
    "cleared": {
        "culprit": "wrong",
        "broke_main": "wrong",
        "disputed": "disputed",
        "passed_unchanged": "right",
        "passed_after_merge": "right",
        "failed_without_it": "right",
    },
    "blamed": {
        "culprit": "right",
        "broke_main": "right",
        "passed_unchanged": "wrong",
        "passed_after_merge": "wrong",
        "disputed": "disputed",
        "passed_after_push": "right",
    },
}
"""Of all that happened, the first that is listed decides."""

WORDS: dict[Outcome, str] = {
    "culprit": "A bisection found the PR to be the culprit",
    "broke_main": "The default branch got this failure when the PR was merged",
    "disputed": "A comment says that it is wrong",
    "passed_unchanged": "The same commit passed",
    "passed_after_merge": "The default branch passed once the PR was merged",
    "failed_without_it": "The default branch had this failure again without the PR",
    "passed_after_push": "A later commit passed, and no other run has had this failure",
}
_CLAIMS: dict[str, Claim] = {"unlikely": "cleared", "likely": "blamed"}


class GradedVerdict(Value):
    """One cause on one PR, on however many commits and platforms."""

    claim: Claim
    grade: Grade
    outcome: Outcome | None
    proof_url: str | None
    pr: int
    title: str | None
    sha: str
    at: datetime
    platform: str
    test: str | None
    error: str
    fingerprint: str
    reason: str
    """The kind that decided it."""
    url: str | None


class Tally(Value):
    total: int
    right: int
    wrong: int
    disputed: int
    ungraded: int
    graded: int
    error_rate: float | None
    """Wrong or disputed, among the graded. None when none is graded."""
    at_most: float | None
    """The upper end of that rate's 95% Wilson interval."""


class ReasonTally(Tally):
    claim: Claim
    reason: str


class Accuracy(Value):
    since: datetime | None
    """Of the oldest verdict that is counted."""
    cleared: Tally
    blamed: Tally
    undecided: int
    """Causes that were only ever 🟡 on their PR."""
    other_culprits: list[int]
    """PRs that had failures cleared and none blamed, and were then the culprit of some other failure."""
    reasons: list[ReasonTally]
    errors: list[GradedVerdict]
    """The wrong and the disputed: clearances first, and then the newest."""


def accuracy(db: Database) -> Accuracy:
    start = (db.value("SELECT max(at) FROM verdicts") or 0) - DAYS * DAY
    rows = db.rows("SELECT * FROM verdicts WHERE at >= ? ORDER BY at DESC LIMIT ?", [start, MOST_ROWS])
    causes: dict[tuple[int, str, str], dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        causes[row["pr"], row["fingerprint"], row["test"]][row["related"]].append(row)
    hindsight = Hindsight(db, rows[-1]["at"] if rows else start)
    graded = [
        _graded(_CLAIMS[related], given, hindsight)
        for cause in causes.values()
        for related, given in cause.items()
        if related in _CLAIMS
    ]
    by_reason: dict[tuple[Claim, str], list[GradedVerdict]] = defaultdict(list)
    for each in graded:
        by_reason[each.claim, each.reason].append(each)
    reasons = [
        ReasonTally(claim=claim, reason=reason, **dict(_tally(some)))
        for (claim, reason), some in by_reason.items()
    ]
    errors = [each for each in graded if each.grade in ("wrong", "disputed")]
    accounted_for = {each.pr for each in graded if each.claim == "blamed" or each.outcome == "culprit"}
    return Accuracy(
        since=moment(rows[-1]["at"]) if rows else None,
        cleared=_tally([each for each in graded if each.claim == "cleared"]),
        blamed=_tally([each for each in graded if each.claim == "blamed"]),
        undecided=sum(cause.keys().isdisjoint(_CLAIMS) for cause in causes.values()),
        other_culprits=sorted(filter(hindsight.is_culprit, {each.pr for each in graded} - accounted_for)),
        reasons=sorted(reasons, key=lambda each: (each.claim != "cleared", -each.total, each.reason)),
        errors=sorted(errors, key=lambda each: (each.claim == "cleared", each.at), reverse=True),
    )


def _graded(claim: Claim, given: list[Row], hindsight: Hindsight) -> GradedVerdict:
    order = list(GRADES[claim])
    events = [(event, row) for row in given for event in hindsight.events(row) if event.outcome in order]
    nothing: tuple[Event | None, Row] = None, given[0]
    event, row = min(events, key=lambda pair: order.index(pair[0].outcome)) if events else nothing
    return GradedVerdict(
        **{name: row[name] for name in ("pr", "title", "sha", "platform", "fingerprint", "reason", "url")},
        claim=claim,
        grade=GRADES[claim][event.outcome] if event else "ungraded",
        outcome=event.outcome if event else None,
        proof_url=event.url if event else None,
        at=moment(row["at"]),
        test=row["test"] or None,
        error=row["headline"],
    )


def _tally(verdicts: list[GradedVerdict]) -> Tally:
    counts = Counter(each.grade for each in verdicts)
    graded, errors = len(verdicts) - counts["ungraded"], counts["wrong"] + counts["disputed"]
    return Tally(
        total=len(verdicts),
        right=counts["right"],
        wrong=counts["wrong"],
        disputed=counts["disputed"],
        ungraded=counts["ungraded"],
        graded=graded,
        error_rate=errors / graded if graded else None,
        at_most=_wilson_upper(errors, graded) if graded else None,
    )


def _wilson_upper(errors: int, graded: int) -> float:
    spread = _Z * sqrt(errors * (graded - errors) / graded + _Z**2 / 4)
    return min(1.0, (errors + _Z**2 / 2 + spread) / (graded + _Z**2))
