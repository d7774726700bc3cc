"""How a failure's line was chosen, in the terminal."""

from rich.text import Text

from amdbot.model import Failure
from amdbot.render.screen import Screen, plain

_DECIDED_BY = {
    "ranker": "The ranker chose the line with the highest score",
    "precedence": "The rules' precedence chose the line; the ranker's scores are for comparison",
    "report": "The test's own report gave the line; the ranker's scores are for comparison",
}
_MOST_FOR, _MOST_AGAINST = 4, 2


def show_why(screen: Screen, failure: Failure, indent: int) -> None:
    if failure.why is None:
        return
    screen.field("Line", Text(_DECIDED_BY[failure.why.decided_by]), indent)
    for candidate in failure.why.candidates:
        head = Text.assemble((f"{candidate.score:+.1f} ", "bold"), (f"line {candidate.line}: ", "dim"))
        screen.field("", head + plain(candidate.text), indent)
        weights = list(candidate.weights.items())
        shown = [pair for pair in weights[:_MOST_FOR] if pair[1] > 0]
        shown += [pair for pair in weights[-_MOST_AGAINST:] if pair[1] < 0]
        for name, weight in shown:
            screen.field("", Text(f"{weight:+.1f} {name}", "dim"), indent + 5)
