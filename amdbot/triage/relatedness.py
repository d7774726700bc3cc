"""Judges a job's failures: runs the signals, asks the table, and says what would settle a doubt."""

from amdbot.model import JudgedFailure, Kind, Reason, Related
from amdbot.triage import table
from amdbot.triage.case import Case
from amdbot.triage.commands import reproduce_command
from amdbot.triage.doubts import remedy
from amdbot.triage.guards import hidden_change, unexplained_line
from amdbot.triage.overrides import known_issue, reopened, unless_disputed
from amdbot.triage.signals import at_pr, away, base, environment, experiments, luck

SIGNALS = [*at_pr.SIGNALS, *base.SIGNALS, *luck.SIGNALS, *away.SIGNALS, *environment.SIGNALS]
SIGNALS += experiments.SIGNALS


def judge_failures(cases: list[Case]) -> list[JudgedFailure]:
    """The failures of one job."""
    judged = [(case, _judge(case)) for case in cases]
    if judged and all(f.related == "unlikely" for _, f in judged) and (doubt := unexplained_line(judged)):
        # The line may be a failure of its own, which no parser knows. The first row stands for it.
        case, first = judged[0]
        judged[0] = case, reopened(first, doubt)
    judged = [(case, unless_disputed(case, f)) for case, f in judged]
    return [
        f.model_copy(update={"reasons": [*f.reasons, hidden]})
        if f.related == "unlikely" and (hidden := hidden_change(case, f))
        else f
        for case, f in judged
    ]


def _judge(case: Case) -> JudgedFailure:
    related, reasons = _weigh(case)
    advice = case.evidence.advice
    opinion = advice.opinions.get(case.failure.fingerprint) if advice else None
    if related != "possibly" and case.failure.class_ != "unknown":
        opinion = None
    # An opinion may raise a row that evidence leaves open, never one that evidence argues against.
    is_open = related == "possibly" and not any(reason.points == "away" for reason in reasons)
    if is_open and opinion and opinion.verdict == "likely":
        text = "Claude's opinion, with checked quotations from the log and the diff"
        others = [reason for reason in reasons if reason.kind != Kind.NO_SIGNAL]
        related, reasons = "likely", [Reason(kind=Kind.OPINION, text=text, points="at_pr"), *others]
    if related == "possibly":
        reasons.append(Reason(kind=Kind.TO_SETTLE, text=remedy(case.failure, reasons).settles))
    reproduce = None if related == "unlikely" else reproduce_command(case.failure, case.facts, case.profile)
    return JudgedFailure(
        **dict(case.failure), related=related, reasons=reasons, reproduce=reproduce, opinion=opinion
    )


def _weigh(case: Case) -> tuple[Related, list[Reason]]:
    if case.failure.class_ == "cancelled":
        return "unknown", [Reason(kind=Kind.CANCELLED, text="The job was cancelled before it had a result")]
    reasons = [reason for signal in SIGNALS if (reason := signal(case))]
    if case.evidence.snapshot.change is None:
        return "unknown", [
            Reason(kind=Kind.NO_CHANGE, text="There is no change to judge it against"),
            *reasons,
        ]
    related, reasons = table.decide(reasons)
    if known := known_issue(case, reasons):
        clears = related == "possibly" and known.kind == Kind.KNOWN_ISSUE
        related, reasons = ("unlikely", [known, *reasons]) if clears else (related, [*reasons, known])
    problem = case.evidence.readings[case.job.id].problem
    if problem and related == "unlikely" and reasons[0].kind not in (Kind.GATE, Kind.INFRASTRUCTURE):
        # What was not read may hold a second failure.
        return "unknown", [Reason(kind=Kind.NO_LOG, text=problem), *reasons]
    if related == "unlikely" and reasons[0].kind != Kind.GATE and case.evidence.failed_reads:
        text = "It is not cleared, as part of the evidence could not be fetched"
        return "unknown", [Reason(kind=Kind.FAILED_READ, text=text), *reasons]
    if related == "unlikely" and "incomplete" in case.failure.details:
        return "possibly", [Reason(kind=Kind.NO_LOG, text="The log may hold failures that were not read")]
    if problem:
        reasons.append(Reason(kind=Kind.NO_LOG, text=problem))
    if related == "possibly" and not any(reason.points != "neither" for reason in reasons):
        says_more = bool(reasons) and reasons[0].kind in table.EXPLAIN_A_DOUBT
        reasons.insert(says_more, Reason(kind=Kind.NO_SIGNAL, text=_why_undecided(case)))
    return related, reasons


def _why_undecided(case: Case) -> str:
    if not case.whole_change_known:
        return "The list of changed files may not be whole, so nothing rules the change out"
    return "Nothing ties it to the change, and nothing rules the change out"
