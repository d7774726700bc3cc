"""Asks the forge whether known issues still hold."""

import re
from datetime import datetime
from functools import partial

from amdbot.model import HistoryFacts, KnownIssue, Snapshot
from amdbot.prose import code
from amdbot.providers import Forge
from amdbot.providers.errors import is_denied, tolerating

_CLOSES = re.compile(
    r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+\S{0,200}?(?:#|/issues/)(\d{1,9})\b"
)


def with_issue_states(forge: Forge, known: list[KnownIssue], now: datetime) -> HistoryFacts:
    """One whose issue is closed has ended. One whose issue cannot be read is left out."""
    numbers = dict.fromkeys(each.issue for each in known if each.in_force(now))
    issues = {number: tolerating(partial(forge.get_issue, number)) for number in numbers}
    kept = [each for each in known if not each.in_force(now)]
    notes: list[str] = []
    failed: list[str] = []
    for each in known:
        if not each.in_force(now):
            continue
        issue = issues[each.issue]
        if issue is None:
            notes.append(f"The known issue #{each.issue} was not found, so it covers nothing.")
        elif isinstance(issue, Exception):
            problem = f"The known issue #{each.issue} could not be read: {code(issue)}"
            (notes if is_denied(issue) else failed).append(problem)
        else:
            kept.append(each if issue.open else each.model_copy(update={"ending": "closed", "ended_at": now}))
    kept.sort(key=lambda each: each.at, reverse=True)
    return HistoryFacts(known_issues=kept, notes=list(dict.fromkeys(notes)), failed_reads=failed[:1])


def known_facts(forge: Forge, known: list[KnownIssue], snapshot: Snapshot) -> HistoryFacts:
    """With the issues that the PR says it closes."""
    if snapshot.pr is None:
        return HistoryFacts()
    pr, facts = snapshot.pr, with_issue_states(forge, known, snapshot.taken_at)
    if not any(each.in_force(snapshot.taken_at) for each in facts.known_issues):
        return facts
    own = tolerating(lambda: forge.get_issue(pr.number))
    if own is None or isinstance(own, Exception):
        return HistoryFacts(failed_reads=[f"The PR's description could not be read: {code(own)}"])
    titles = [commit.title for commit in (snapshot.change.commits if snapshot.change else [])]
    named = set(map(int, _CLOSES.findall("\n".join([own.title, own.body, *titles]))))
    return facts.model_copy(update={"named_issues": sorted(named & {each.issue for each in known})})
