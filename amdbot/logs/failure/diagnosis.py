"""What the lines around a cause say of it: its whole message, its frames, its tests and its figures."""

import re
from dataclasses import dataclass
from itertools import takewhile

from amdbot.logs.failure.excerpt import shorten
from amdbot.logs.failure.frames import Location, locations_of
from amdbot.logs.input.text import message_of
from amdbot.logs.knowledge import CLASSES, MEASURED, MESSAGES, STEPS, THRESHOLDS
from amdbot.logs.rank.context import LAST_RESORT, Context, Finding, is_assertion
from amdbot.logs.rank.precedence import NEAR
from amdbot.logs.results.thresholds import MissedThreshold, missed_threshold
from amdbot.logs.rules.rule import Hit
from amdbot.model import FailureClass, TestId

_NOT_DETAILS = {"path", "line", "message", "roots", "value", "limit"}


@dataclass
class Diagnosis:
    finding: Finding
    step: str | None
    class_: FailureClass
    message: str
    """The error's message, with those of its further lines that tell it from another."""
    groups: dict[str, str]
    details: dict[str, str]
    locations: list[Location]
    tests: list[TestId]
    miss: MissedThreshold | None = None
    hinted: bool = False
    """Its class was guessed from its words."""


def diagnose(finding: Finding, step: str | None, context: Context) -> Diagnosis:
    hit = finding.hit
    below = context.text.texts(hit.line + 1, min(finding.last, hit.line + 12)) if hit.line else []
    groups = _groups(hit, below, context)
    locations = locations_of(finding, groups, context)
    message = "\n".join([hit.message, *continuation(hit, below)])
    details = _details(groups) | hit.rule.details
    diagnosis = Diagnosis(
        finding, step, _class(finding, step), message, groups, details, locations, _tests(finding, locations)
    )
    if diagnosis.class_ in ("test_failure", "unknown", *MEASURED) or hit.rule.broad:
        diagnosis.miss = _miss(diagnosis, context)
    if diagnosis.miss and diagnosis.miss.class_ and diagnosis.class_ not in MEASURED:
        diagnosis.class_ = diagnosis.miss.class_
    if not (diagnosis.miss and diagnosis.miss.class_) and (guess := _guess(diagnosis, below, context)):
        diagnosis.class_, diagnosis.hinted = guess, True
    if diagnosis.class_ == "test_failure" and _took_server_down(finding):
        diagnosis.class_ = "crash"
    if diagnosis.miss and diagnosis.miss.metric:
        details.setdefault("metric", diagnosis.miss.metric)
    return diagnosis


def _guess(diagnosis: Diagnosis, below: list[str], context: Context) -> FailureClass | None:
    """The class that the error's words suggest, where its rule knows none or only a wider one."""
    rule, message = diagnosis.finding.hit.rule, _hint_text(diagnosis)
    is_vague = rule.class_ == "unknown" or (rule.broad and rule.class_ in ("test_failure", "crash"))
    # As a compiler's failure, all of its errors count in the fingerprint.
    is_settled = rule.own or diagnosis.finding.siblings
    narrower = () if is_settled else CLASSES["narrower"].get(rule.class_, ())
    if not message or not (is_vague or narrower) or re.match(MESSAGES["code_mistake"], message):
        return None
    if (reason := reason_below(diagnosis.finding.hit, below)) is not None:
        message = " ".join(map(message_of, below[reason : reason + 3]))
    hint = context.scanner.hint(message, context.budget)
    if hint and not hint.broad and (is_vague or hint.class_ in narrower):
        return hint.class_
    # A long message runs on over the next lines.
    rest = takewhile(
        lambda text: text and not re.match(MESSAGES["after_message"], text), map(message_of, below[:3])
    )
    for text in rest if is_vague else ():
        if (severe := context.severe_class(text)) and not context.is_noise(text):
            return severe
    return hint.class_ if hint and is_vague and diagnosis.class_ != "lint" else None


def _took_server_down(finding: Finding) -> bool:
    """Whether an exception outside any test killed a server."""
    hit = finding.hit
    deaths = (each for each in finding.effects if each.rule.details.get("cause") == "server_died")
    died = hit.fatal or any(abs(each.line - hit.line) <= NEAR for each in deaths)
    return died and "exception" in hit.groups and not finding.attempts


def _hint_text(diagnosis: Diagnosis) -> str:
    """The error's own words, on one line: a test's name or a command is no part of them."""
    hit = diagnosis.finding.hit
    quotes_command = hit.rule.rank == "symptom" and re.search('(?i)command|process ["`]', hit.message)
    names_only = quotes_command or (hit.rule is LAST_RESORT and diagnosis.tests)
    return "" if names_only else " ".join(diagnosis.message.split("\n")[: 1 + hit.message.endswith(":")])


def _groups(hit: Hit, below: list[str], context: Context) -> dict[str, str]:
    groups: dict[str, str] = {}
    nearby = "\n".join([hit.message, *map(message_of, below)])[:4000] if hit.rule.extract else ""
    for pattern in reversed(hit.rule.extract):
        groups |= hit.rule.search(pattern, nearby, context.budget) or {}
    return groups | hit.groups


def _details(groups: dict[str, str]) -> dict[str, str]:
    details = {key: shorten(value.strip(), 200) for key, value in groups.items() if key not in _NOT_DETAILS}
    if signal := details.get("signal"):
        code = re.fullmatch(r"-?([0-9]{1,3})", signal)
        named = MESSAGES["signals"].get(str(int(code[1]) % 128) if code else signal[:3].lower())
        details["signal"] = named or signal
    return details


def reason_below(hit: Hit, below: list[str]) -> int | None:
    """Where an error that gives only its place says what went wrong, as an index of `below`."""
    if not re.match(MESSAGES["place_only"], hit.message):
        return None
    heads = (
        at for at, text in enumerate(below[:-1]) if re.match(MESSAGES["reason_follows"], message_of(text))
    )
    return next((at + 1 for at in heads), None)


def continuation(hit: Hit, below: list[str]) -> list[str]:
    """Those of the lines below an error that finish its sentence, or give its values."""
    if re.match(r"\s*E ", hit.text):
        block = next(
            (index for index, text in enumerate(below) if not re.match(r"\s*E(?: |$)", text)), len(below)
        )
        return [message for message in map(message_of, below[:block]) if message][:6]
    lines = [message for message in map(message_of, below) if message]
    lines = lines[
        : next(
            (index for index, message in enumerate(lines) if re.match(MESSAGES["after_message"], message)), 6
        )
    ]
    opens = hit.message.endswith((":", ": Failure"))
    return lines[:opens] + [
        message for message in lines[opens:6] if re.match(MESSAGES["compared_value"], message)
    ]


def _tests(finding: Finding, locations: list[Location]) -> list[TestId]:
    """The failed tests. One whose report names no file gets it from its function's frame."""
    for attempt in finding.attempts:
        if not attempt.file and attempt.case and attempt.reports and "." not in (attempt.suite or ""):
            name, bracket, parameters = attempt.case.partition("[")
            files = (
                location.frame.path
                for location in locations
                if location.frame.function == name.rpartition(".")[2]
            )
            if file := next((file for file in files if file.endswith(".py")), None):
                attempt.file, attempt.case = file, TestId.of(*name.split(".")) + bracket + parameters
    return list(dict.fromkeys(attempt.name for attempt in finding.attempts if attempt.name))


def _class(finding: Finding, step: str | None) -> FailureClass:
    hit = finding.hit
    if hit.rule.class_ == "unknown" and any(attempt.outcome == "failed" for attempt in finding.attempts):
        return "test_failure"
    if hit.rule.class_ == "unknown" and re.search(STEPS["lint"], step or ""):
        return "lint"
    is_exception = (
        "exception" in hit.groups and hit.rule.class_ == "test_failure" and not is_assertion(hit.message)
    )
    in_no_test = not finding.attempts and step and not re.search("(?i)test", step)
    return "crash" if is_exception and in_no_test else hit.rule.class_


def _miss(diagnosis: Diagnosis, context: Context) -> MissedThreshold | None:
    message, hit = diagnosis.message, diagnosis.finding.hit
    if "value" in diagnosis.groups and "limit" in diagnosis.groups:
        message = f"{diagnosis.groups['value']} < {diagnosis.groups['limit']} {message}"
    elif not is_assertion(message) and not re.search(THRESHOLDS["mentioned"], message):
        return None
    clues = [location.source for location in reversed(diagnosis.locations) if not location.third_party][:1]
    for test in diagnosis.tests[:1]:
        clues += [test.case, test.file.rpartition("/")[2], test.file]
    miss = missed_threshold(message, clues)
    if miss is None and re.fullmatch(r"(?:AssertionError:? ?)?(?:assert (?:np\.)?False_?)?", message):
        # A bare assertion, after the test has printed the figures that it compares.
        above = context.text.texts(max(diagnosis.finding.first, hit.line - 10), hit.line - 1)
        printed = (missed_threshold(text, clues) for text in reversed(above) if "measured" in text.lower())
        miss = next((each for each in printed if each and each.class_), None)
    if miss and not miss.metric and len(miss.printed) > 2:
        # The test may have printed the value under its name.
        above = context.text.texts(max(diagnosis.finding.first, hit.line - 80), hit.line - 1)
        labels = [
            text[: text.find(miss.printed[:5])][-40:] for text in reversed(above) if miss.printed[:5] in text
        ]
        miss = missed_threshold(message, labels)
    return miss
