"""Runs the lines that each rule says it must and must not match."""

from collections.abc import Container, Iterator

from amdbot.logs.input.text import message_of
from amdbot.logs.rules.rule import OutOfTime, Rule, TimeBudget
from amdbot.logs.rules.scanner import Scanner
from amdbot.logs.rules.unexercised import unexercised


def mistakes(rules: list[Rule], in_full: Container[str] = ()) -> Iterator[str]:
    """Each names a file and a rule. A rule is tried among all the others, which may take its lines away.

    In the packs named by `in_full`, every literal and alternative must have an example too.
    """
    scanner = Scanner(rules)
    for rule in rules:
        try:
            found = [*_of_rule(rule, scanner), *(unexercised(rule) if rule.origin in in_full else ())]
            yield from (f"{rule.origin}: rule {rule.name}: {mistake}" for mistake in found)
        except OutOfTime as error:
            yield f"{rule.origin}: rule {error}: it ran out of time on an example"


def _of_rule(rule: Rule, scanner: Scanner) -> Iterator[str]:
    budget = TimeBudget()
    if not rule.matches:
        yield "matches: give at least one line that it must match"
    for line in rule.matches:
        if rule.match(line, message_of(line), budget) is None:
            yield f"does not match {line!r}"
        elif competitor := _competitor(rule, line, scanner, budget):
            yield f"loses {line!r} to the rule {competitor.name} of {competitor.origin}"
    for line in rule.ignores:
        if rule.match(line, message_of(line), budget) is not None:
            yield f"must not match {line!r}"


def _competitor(rule: Rule, line: str, scanner: Scanner, budget: TimeBudget) -> Rule | None:
    if rule.mark or rule.rank == "noise":
        return None
    if rule.rank == "hint":
        return None if (first := scanner.hint(message_of(line), budget)) is rule else first
    winner = next(hit.rule for hit in scanner.match(1, line, budget) if not hit.rule.mark)
    if winner is not rule:
        return winner
    return None if rule.rank == "ending" else scanner.noise(line, budget, against=rule)
