"""Says how a failure's line was chosen."""

from amdbot.logs.failure.excerpt import shorten
from amdbot.logs.rank.context import Context, Finding
from amdbot.logs.rank.ranker import Candidate
from amdbot.model.ranking import RankedLine, Ranking

MOST_CANDIDATES = 5


def ranking_of(finding: Finding, context: Context) -> Ranking:
    """The best candidates, and the chosen line if it is not among them."""
    chosen = (finding.headline or finding.hit).line
    best = finding.ranking[:MOST_CANDIDATES]
    best += [each for each in finding.ranking[MOST_CANDIDATES:] if each.hit.line == chosen]
    is_reported = any(not attempt.is_file and attempt.outcome == "failed" for attempt in finding.attempts)
    is_ranked = finding.by_ranker and best[0].hit.line == chosen
    return Ranking(
        decided_by="ranker" if is_ranked else "report" if is_reported else "precedence",
        candidates=[_ranked_line(candidate, context) for candidate in best],
    )


def _ranked_line(candidate: Candidate, context: Context) -> RankedLine:
    known = context.ranker.weights
    weights = sorted((-known[name], name) for name in candidate.features if name in known)
    return RankedLine(
        line=candidate.hit.line,
        text=shorten(candidate.hit.text.strip(), 300),
        score=round(candidate.score, 2),
        weights={name: -weight for weight, name in weights},
    )
