"""The one search box: the PRs, tests, causes, jobs and runners that some words name."""

import json
import re
from datetime import datetime

from pydantic import Field

from amdbot.history.database import Database
from amdbot.history.notes import read_about
from amdbot.history.queries.search import ERROR_TEXT, SUMMARY, Words, checked
from amdbot.model import Value, Verdict

SHORTEST_FINGERPRINT = 4

_PR = re.compile(
    r"(?:(?:pr ?)?#?|(?P<repo>[^\s/#]+/[^\s/#]+)#|\S*/(?P<site_repo>[^\s/]+/[^\s/]+)/pull/)"
    r"(?P<number>[0-9]{1,9})(?(site_repo)(?:[/?#]\S*)?)",
    re.IGNORECASE,
)
# `FAILED a.py::test_b - KeyError`, `a.py::test_b FAILED` and `FAIL: test_b (module.Class.test_b)`.
_PYTEST_LINE = re.compile(r"(?:^|\s)(?P<test>[^\s:]+::[^\s\[]+(?:\[.*?\](?=\s|$))?)(?: - (?P<error>.+))?")
_UNITTEST_LINE = re.compile(r"\b(?P<case>\w+) \((?:\w+\.)*?(?P<class>\w+)(?:\.(?P=case))?\)")
# With max(), SQLite takes the other columns from the newest row of each group.
_PRS = """
    SELECT pr AS number, title, title AS text, max(at) AS at,
        (SELECT verdict FROM reports WHERE pr = every.pr) AS verdict
    FROM (
        SELECT pr, title, at FROM runs WHERE pr NOT NULL
        UNION ALL SELECT pr, coalesce(title, ''), at FROM reports
    ) AS every WHERE {} GROUP BY pr ORDER BY at DESC, pr LIMIT :most
"""
_TEST_TEXT = "name || char(10) || replace(name, '::', '.')"
_TESTS = f"""
    SELECT name, {_TEST_TEXT} AS text, max(last) AS last_failure FROM tests
    LEFT JOIN (SELECT test_id, max(at) AS last FROM causes GROUP BY test_id) ON test_id = id
    WHERE {{}} GROUP BY name ORDER BY name = :typed DESC, last_failure DESC, name LIMIT :most
"""
# The words are of the newest failure that matches, but the time and the count are of all, as on its page.
_CAUSES = f"""
    SELECT fingerprint, found.summary, found.headline, text, max(causes.at) AS at,
        count(DISTINCT job_id) AS jobs
    FROM (
        SELECT fingerprint, {SUMMARY} AS summary, headline, {ERROR_TEXT} AS text, max(at) AS at
        FROM causes NOT INDEXED WHERE {{}} GROUP BY fingerprint ORDER BY at DESC, fingerprint LIMIT :most
    ) AS found CROSS JOIN causes USING (fingerprint) GROUP BY fingerprint ORDER BY at DESC, fingerprint
"""
_JOB_TEXT = "workflow || ' / ' || jobs.name"
_JOBS = f"""
    SELECT platform_id, workflow, jobs.name, {_JOB_TEXT} AS text, at, state, url FROM (
        SELECT platform_id, name, max(at) AS at, state, url FROM jobs NOT INDEXED GROUP BY platform_id, name
    ) AS jobs JOIN platforms ON platforms.id = platform_id WHERE {{}} ORDER BY at DESC, jobs.name LIMIT :most
"""
_IS_TYPED = "url COLLATE NOCASE IN (SELECT value FROM json_each(:urls))"
_AT_ADDRESS = (_IS_TYPED, f"run_id IN (SELECT id FROM runs WHERE {_IS_TYPED})")
_JOBS_AT = """
    SELECT platform_id, workflow, jobs.name, at, state, url
    FROM jobs JOIN platforms ON platforms.id = platform_id
    WHERE {} ORDER BY state != 'failed', jobs.name, attempt DESC LIMIT :most
"""
_RUNNERS = """
    SELECT runner AS name, runner AS text, max(at) AS at FROM jobs WHERE runner != '' AND {}
    GROUP BY runner ORDER BY runner = :typed DESC, at DESC, runner LIMIT :most
"""


class FoundPullRequest(Value):
    number: int
    title: str
    at: datetime
    verdict: Verdict | None
    """None if it was never triaged."""


class FoundTest(Value):
    name: str
    last_failure: datetime | None


class FoundCause(Value):
    fingerprint: str
    summary: str
    """Prose."""
    headline: str
    at: datetime
    jobs: int


class FoundJob(Value):
    """With its newest result."""

    platform_id: int
    workflow: str
    name: str
    at: datetime
    state: str
    url: str | None


class FoundRunner(Value):
    name: str
    at: datetime


class Found(Value):
    """In each list, the newest first."""

    prs: list[FoundPullRequest] = Field(default_factory=list)
    tests: list[FoundTest] = Field(default_factory=list)
    causes: list[FoundCause] = Field(default_factory=list)
    jobs: list[FoundJob] = Field(default_factory=list)
    runners: list[FoundRunner] = Field(default_factory=list)
    instead: str | None = None
    """The words that these were found by, when nothing had all that were typed."""

    @property
    def anything(self) -> bool:
        return any([self.prs, self.tests, self.causes, self.jobs, self.runners])


def find(db: Database, typed: str, most: int) -> Found:
    """At most `most` of each kind. If nothing has every word, it is read as a line of a log."""
    text = checked(typed).strip()
    tries = (search(db, text, most) for search in (_by_address, _by_words, _by_result_line, _without_numbers))
    return next((found for found in tries if found.anything), Found())


def everything(db: Database, most: int) -> Found:
    """What any search could find, up to `most` of each kind."""
    queries = {"prs": _PRS, "tests": _TESTS, "causes": _CAUSES, "jobs": _JOBS, "runners": _RUNNERS}
    return Found.model_validate({kind: _rows(db, query, "1", most) for kind, query in queries.items()})


def _by_address(db: Database, text: str, most: int) -> Found:
    """Of a job, or else of a run. It may go on to a step, an attempt or a query."""
    if address := re.fullmatch(r"<?(\w+://[^\s>]+)>?", text):
        urls = json.dumps([address[1][: end.start()] for end in re.finditer(r"[/?#]|$", address[1])])
        for where in _AT_ADDRESS:
            if jobs := _rows(db, _JOBS_AT, where, most, urls=urls):
                theirs = f"SELECT fingerprint FROM causes WHERE job_id IN (SELECT id FROM jobs WHERE {where})"
                causes = _rows(db, _CAUSES, f"fingerprint IN ({theirs})", most, urls=urls)
                return Found.model_validate({"jobs": jobs, "causes": causes})
    return Found()


def _by_words(db: Database, text: str, most: int) -> Found:
    numbered = _rows(db, _PRS, "pr = :pr", 1, pr=number) if (number := _pr_number(db, text)) else []
    marked = []
    if len(text) >= SHORTEST_FINGERPRINT:
        marked = _rows(db, _CAUSES, "instr(fingerprint, lower(:typed)) = 1", most, typed=text)
    lists = {
        "prs": _once("number", numbered + _matching(db, _PRS, "title", text, most))[:most],
        "tests": _matching(db, _TESTS, _TEST_TEXT, text, most),
        "causes": _once("fingerprint", marked + _matching(db, _CAUSES, ERROR_TEXT, text, most))[:most],
        "jobs": _matching(db, _JOBS, _JOB_TEXT, text, most),
        "runners": _matching(db, _RUNNERS, "runner", text, most),
    }
    return Found.model_validate(lists)


def _by_result_line(db: Database, text: str, most: int) -> Found:
    """The test that a test runner's line names, and the error after it, which pytest may have cut."""
    if line := _PYTEST_LINE.search(text):
        test, error = line["test"], (line["error"] or "").removesuffix("...").strip()
    elif line := _UNITTEST_LINE.search(text):
        test, error = f"{line['class']}.{line['case']}", ""
    else:
        return Found()
    tests = _matching(db, _TESTS, _TEST_TEXT, test, most)
    causes = _matching(db, _CAUSES, ERROR_TEXT, error, most) if error else []
    return Found.model_validate({"tests": tests, "causes": causes})


def _without_numbers(db: Database, text: str, most: int) -> Found:
    """A pasted error is found despite its times and ids."""
    plain = [word for word in text.split() if not re.search("[0-9]", word)]
    if not 1 < len(plain) < len(text.split()):
        return Found()
    causes = _matching(db, _CAUSES, ERROR_TEXT, " ".join(plain), most)
    return Found.model_validate({"causes": causes, "instead": " ".join(plain)})


def _pr_number(db: Database, text: str) -> int | None:
    """From `12`, `#12`, `PR 12`, `owner/name#12` or a PR's address, unless it is another repository's."""
    if not (match := _PR.fullmatch(text)):
        return None
    repo = match["repo"] or match["site_repo"]
    return None if repo and repo.lower() != read_about(db).repo.lower() else int(match["number"])


def _matching(db: Database, query: str, column: str, text: str, most: int) -> list[dict[str, str]]:
    words = Words(text)
    rows = _rows(db, query, words.sql(column), most, typed=text, **words.parameters)
    return [row for row in rows if words.are_in(row["text"])]


def _rows(db: Database, query: str, where: str, most: int, **given: object) -> list[dict[str, str]]:
    return [dict(row) for row in db.rows(query.format(where), {"most": most, "typed": ""} | given)]


def _once(key: str, rows: list[dict[str, str]]) -> list[dict[str, str]]:
    return list({row[key]: row for row in rows}.values())
