"""Parses a JUnit XML report into its test cases. The report is untrusted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import webencodings
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from amdbot.errors import AmdbotError
from amdbot.logs.input.reports import MAX_REPORT_BYTES, TestReport

MAX_TAGS = 1_000_000
MAX_CASES = 200_000
"""Of all of a job's reports."""
LONGEST_NAME = 2000
"""A suite's name is repeated for each of its cases."""

_SUITES = ("testsuite", "testsuites")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,80}encoding=["'](?!(?i:utf-?16))([\w-]+)""")
_BEFORE_THE_ROOT = re.compile(r"\A\s*(?:<\?xml\s[^>]*>)?(\s*<!DOCTYPE \w+>)?")
# XML forbids these characters, but some tools write a test's output as it came.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?!10;)(?:x([0-9A-Fa-f]{1,8})|([0-9]{1,8}));")
# The parser repeats a namespace for each tag, so a long one costs as much as an entity.
_LONG_NAMESPACE = re.compile(r"""\sxmlns[^=\s]*+\s*+=\s*+(?:"[^"]{500}|'[^']{500})""")
_NUMBER = re.compile(r"[0-9]{1,12}(?:\.[0-9]*)?(?:[eE]-[0-9]{1,3})?")
_ESCAPE = "#x1B"
"""How pytest writes the character that starts a colour."""
_COLOUR = re.compile(rf"{_ESCAPE}(?:\[[\d;]*[A-Za-z])?")


class Problem(NamedTuple):
    """A `failure`, an `error` or a `skipped` element."""

    tag: str
    message: str
    text: str


class Case(NamedTuple):
    """A `testcase` element."""

    suite: str
    classname: str
    name: str
    file: str
    status: str
    seconds: float | None
    problems: Sequence[Problem] = ()
    skipped: Problem | None = None
    reran: bool = False
    """It holds an element for another attempt."""
    output: str = ""


@dataclass(frozen=True)
class Document:
    name: str
    """Of the root element."""
    cases: list[Case]
    properties: set[str]
    """Their names. The values may hold a whole environment, and are never read."""
    counts_failures: bool
    """A suite's attributes say that something failed."""
    counts_errors: bool
    """The root's attributes count errors, as against failures."""
    written_at: datetime | None
    """The latest time that a suite gives. Most tools leave out the time zone."""

    @property
    def is_interrupted(self) -> bool:
        """pytest lists the test that it was interrupted in without a name."""
        return any(case.suite == "pytest" and not (case.name or case.problems) for case in self.cases)


def parse(report: TestReport) -> Document:
    root = _root(report)
    suites = list(_suites(root))
    times = [time for suite, _ in suites if (time := _time(suite.get("timestamp", "")))]
    return Document(
        name=root.get("name", ""),
        cases=[case for suite, name in suites for case in _cases(suite, name)],
        properties={each.get("name", "") for suite, _ in suites for each in suite.findall("properties/*")},
        counts_failures=any(_number(s.get(key)) for s, _ in suites for key in ("failures", "errors")),
        counts_errors=bool(_number(root.get("errors"))),
        written_at=max(times, key=lambda time: time.replace(tzinfo=None), default=None),
    )


def _root(report: TestReport) -> Element:
    with report.path.open("rb") as stream:
        content = stream.read(MAX_REPORT_BYTES + 1)
    if len(content) > MAX_REPORT_BYTES:
        raise AmdbotError(f"{report.name} is larger than {MAX_REPORT_BYTES >> 20} MiB")
    if content.count(b"<") > MAX_TAGS:
        raise AmdbotError(f"{report.name} holds more than {MAX_TAGS:,} tags")
    if content.count(b"<testcase") > MAX_CASES:
        raise AmdbotError(f"{report.name} lists more than {MAX_CASES:,} tests")
    declared = _DECLARED_ENCODING.match(content)
    encoding = (declared and webencodings.lookup(declared[1].decode())) or webencodings.UTF8
    text = _REFERENCE.sub(_resolved_if_forbidden, webencodings.decode(content, encoding)[0])
    text = _FORBIDDEN.sub("", text.replace("\x1b", _ESCAPE))
    # The line feeds stay, so that an error gives the line of the user's file.
    text = _BEFORE_THE_ROOT.sub(lambda start: "\n" * start[0].count("\n"), text)
    if _LONG_NAMESPACE.search(text):
        raise AmdbotError(f"{report.name} declares a namespace that is too long")
    try:
        root = fromstring(text, forbid_dtd=True)
    except DefusedXmlException:
        raise AmdbotError(f"{report.name} declares a DTD or entities, which no test runner writes") from None
    except ParseError as error:
        raise AmdbotError(f"{report.name} is cut off or is not valid XML ({error})") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _resolved_if_forbidden(reference: re.Match[str]) -> str:
    number = int(reference[1], 16) if reference[1] else int(reference[2])
    return chr(number) if number <= 0xFFFF and _FORBIDDEN.match(chr(number)) else reference[0]


def _suites(root: Element) -> Iterator[tuple[Element, str]]:
    """The root, all suites and whatever else may hold cases, in the report's order.

    One with no name has that of the suite around it.
    """
    pending = [(root, "")]
    while pending:
        suite, around = pending.pop()
        yield suite, (name := _name(suite, "name") or around)
        pending += [(inner, name) for inner in reversed(suite) if _may_hold_cases(inner)]


def _may_hold_cases(element: Element) -> bool:
    return element.tag in _SUITES or any(inner.tag in ("testcase", *_SUITES) for inner in element)


def _cases(suite: Element, name: str) -> Iterator[Case]:
    for element in suite.findall("testcase"):
        yield _case(element, suite, name)
    # A suite that could not be set up may hold the error itself.
    if suite.tag in _SUITES and _problems(suite, "failure", "error"):
        yield _case(suite, suite, name)


def _case(element: Element, suite: Element, suite_name: str) -> Case:
    case = Case(
        suite=suite_name,
        classname=_name(element, "classname"),
        name=_name(element, "name"),
        file=_name(element, "file") or _name(suite, "file"),
        status=element.get("status", "").lower(),
        seconds=_number(element.get("time")),
    )
    if not len(element):  # As most are.
        return case
    flaky = _problems(element, "flakyFailure", "flakyError")
    problems = _problems(element, "failure", "error")
    # Where a flaky test counts as failed, only the earlier attempts say how it failed.
    problems = flaky[:1] if problems and flaky else problems
    output = (each.text or "" for each in element if each.tag in ("system-out", "system-err"))
    return case._replace(
        problems=problems,
        skipped=next(iter(_problems(element, "skipped")), None),
        reran=bool(flaky or _problems(element, "rerunFailure", "rerunError")),
        output=_text("\n".join(output)),
    )


def _problems(element: Element, *tags: str) -> list[Problem]:
    return [
        Problem(
            each.tag, _text(each.get("message", "")), _text(each.findtext("stackTrace") or each.text or "")
        )
        for each in element
        if each.tag in tags
    ]


def _name(element: Element, attribute: str) -> str:
    return element.get(attribute, "")[:LONGEST_NAME]


def _text(text: str) -> str:
    return _COLOUR.sub("", text).strip("\r\n").rstrip()


def _number(text: str | None) -> float | None:
    """Surefire has written `1,234.5`, and some tools write `0,5` in their user's locale."""
    text = (text or "").strip()
    text = text.replace(",", "" if "." in text else ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def _time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if 1970 < time.year < 9999 else None  # What never started is dated 1970.
