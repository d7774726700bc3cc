"""The verdicts' accuracy and the known issues, in the terminal."""

from rich.console import Console

from amdbot.cli.history_tables import Block, linked, plain, show
from amdbot.history.queries.accuracy import WORDS, Accuracy, GradedVerdict, Tally
from amdbot.history.queries.known import KnownLine
from amdbot.prose import count


def show_accuracy(accuracy: Accuracy, most: int) -> None:
    if accuracy.since is None:
        show("Accuracy", "No failure of an open PR was judged yet.", [])
        return
    tallies = [_tally("Cleared", accuracy.cleared), _tally("Blamed", accuracy.blamed)]
    others = ", ".join(f"#{pr}" for pr in accuracy.other_culprits)
    undecided = [
        ("Undecided", f"{count(accuracy.undecided, 'failure')}, with no verdict either way"),
        ("Missed", others and f"Cleared, and then the culprit of another failure: {others}"),
    ]
    show(f"Verdicts since {accuracy.since:%Y-%m-%d}", "", [*tallies, undecided])
    reasons = [(each.claim.title(), f"{each.reason}: {_counts(each)}") for each in accuracy.reasons]
    show("By the reason that decided", "None decided.", [reasons] if reasons else [])
    errors = accuracy.errors
    show(_title("Wrong or disputed", len(errors), most), "None is known.", map(_error, errors[:most]))
    Console().print(plain("A verdict that is not graded does not count as right.", "dim"))


def show_known(lines: list[KnownLine], most: int) -> None:
    show(_title("Known issues", len(lines), most), "None is recorded.", map(_known, lines[:most]))


def _title(title: str, rows: int, most: int) -> str:
    return f"{title} (the first {most} of {rows})" if rows > most else title


def _counts(tally: Tally) -> str:
    return f"{tally.right} right, {tally.wrong} wrong, {tally.disputed} disputed, {tally.ungraded} not graded"


def _tally(title: str, tally: Tally) -> Block:
    rate = "unknown, as none can be graded yet"
    if tally.error_rate is not None:
        rate = f"{tally.error_rate:.1%} of the {tally.graded} graded; it may be up to {tally.at_most:.1%}"
    return [
        (plain(title, "bold"), f"{count(tally.total, 'failure')}: {_counts(tally)}"),
        ("Error rate", rate),
    ]


def _error(verdict: GradedVerdict) -> Block:
    return [
        (plain(verdict.claim.title(), "bold"), linked(f"#{verdict.pr} {verdict.title or ''}", verdict.url)),
        ("When", f"{verdict.at:%Y-%m-%d %H:%M} UTC at {verdict.sha[:7]}, by {verdict.reason}"),
        ("Job", verdict.platform),
        ("Test", verdict.test),
        ("Error", verdict.error),
        (
            plain(verdict.grade.title(), "red"),
            verdict.outcome and linked(WORDS[verdict.outcome], verdict.proof_url),
        ),
    ]


def _known(line: KnownLine) -> Block:
    in_force = line.state == "in_force"
    return [
        ("Test", plain(line.test, "bold" if in_force else "")),
        ("Job", line.platform),
        ("Error", line.error),
        ("Issue", linked(f"#{line.issue}", line.issue_url)),
        ("By", linked(f"{line.by}, on {line.at:%Y-%m-%d}", line.url)),
        ("Expires" if in_force else line.state.title(), f"{line.until:%Y-%m-%d %H:%M} UTC"),
    ]
