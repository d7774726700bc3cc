"""Results by test, job, error, fingerprint, runner or PR, for people: part of a name is enough."""

import re
from typing import NamedTuple

from amdbot.errors import AmdbotError
from amdbot.history.database import DAY, END_OF_TIME, Database
from amdbot.history.queries.series import newest_run
from amdbot.history.queries.values import Entry
from amdbot.history.schema import RESULT_URL, RunKind

LONGEST_QUERY = 500
LARGEST_PR = 2**31

ANY_RUN = f"({', '.join(str(kind.value) for kind in RunKind)})"
"""Naming every kind of run lets SQLite use an index that holds the kind before the time."""
SUMMARY = "iif(summary = '', upper(substr(class, 1, 1)) || replace(substr(class, 2), '_', ' '), summary)"
ERROR_TEXT = f"headline || char(10) || {SUMMARY}"
"""Of a row of `causes`: where an error's words are looked for. Each line is masked as it would be alone."""
ENTRY_COLUMNS = f"""
    runs.at, runs.workflow, jobs.name AS job, tests.name AS test, fingerprint, headline AS error,
    runs.run_kind = {RunKind.MAIN.value} AS on_main, event, branch, pr, sha, jobs.attempt, runner
"""

_COLUMNS = f"{ENTRY_COLUMNS}, {ERROR_TEXT} AS text"
_BY_TEST = f"""
    SELECT {_COLUMNS}, outcome, {RESULT_URL} AS url
    FROM tests CROSS JOIN results ON results.test_id = tests.id
    AND results.run_kind IN {ANY_RUN} AND results.at >= :since
    JOIN jobs ON jobs.id = results.job_id JOIN runs ON runs.id = run_id
    LEFT JOIN causes ON causes.job_id = jobs.id AND causes.test_id = tests.id
"""
_BY_CAUSE = f"""
    SELECT {_COLUMNS}, state AS outcome, coalesce(causes.url, jobs.url) AS url
    FROM causes CROSS JOIN jobs ON jobs.id = job_id AND causes.at >= :since JOIN runs ON runs.id = run_id
    LEFT JOIN tests ON tests.id = test_id
"""
_BY_JOB = f"""
    SELECT {_COLUMNS}, state AS outcome, coalesce(causes.url, jobs.url) AS url
    FROM jobs JOIN runs ON runs.id = run_id AND runs.at >= :since
    LEFT JOIN causes ON causes.job_id = jobs.id LEFT JOIN tests ON tests.id = test_id
"""


class Words:
    """What someone typed. A text matches if it has each word, in any order and case. Nothing is syntax."""

    def __init__(self, typed: str) -> None:
        self.words = list(dict.fromkeys(checked(typed).split()))
        self.parameters = {
            f"word{n}": "%" + re.sub(r"([%_\\])", r"\\\1", word) + "%" for n, word in enumerate(self.words)
        }

    def sql(self, text: str) -> str:
        """The condition on an SQL expression. It needs `parameters`."""
        return " AND ".join(f"({text}) LIKE :{name} ESCAPE '\\'" for name in self.parameters)

    def are_in(self, text: str) -> bool:
        """Asked again of what was read: SQL sees the stored text, so it could confirm a masked secret."""
        return all(word.lower() in text.lower() for word in self.words)


def checked(typed: str) -> str:
    """Refuses what is empty or too long, and replaces what SQLite cannot take."""
    if len(typed) > LONGEST_QUERY:
        raise AmdbotError(f"A search takes {LONGEST_QUERY} characters at most, and this has {len(typed):,}")
    text = typed.encode(errors="replace").decode().replace("\0", " ")
    if not text.strip():
        raise AmdbotError("An empty search would match everything. Give a word or a part of a name")
    return text


class Question(NamedTuple):
    """Whatever is given must hold."""

    test: str | None = None
    job: str | None = None
    fingerprint: str | None = None
    main_only: bool = False
    error: str | None = None
    """Words that a failure's error line and summary have between them."""
    runner: str | None = None
    pr: int | None = None


def search(db: Database, question: Question, most: int) -> list[Entry]:
    """The newest first."""
    given = {key: checked(v) if isinstance(v, str) else v for key, v in question._asdict().items()}
    if question.pr is not None and not 0 < question.pr < LARGEST_PR:
        return []
    conditions = {
        "instr(lower(tests.name), lower(:test))": question.test,
        "instr(lower(jobs.name), lower(:job))": question.job,
        "instr(lower(runner), lower(:runner))": question.runner,
        "instr(fingerprint, :fingerprint) = 1": question.fingerprint,
        f"runs.run_kind = {RunKind.MAIN.value}": question.main_only,
        "pr = :pr": question.pr,
    }
    if words := Words(question.error) if question.error else None:
        conditions[words.sql(ERROR_TEXT)] = True
        given |= words.parameters
    where = " AND ".join(condition for condition, wanted in conditions.items() if wanted) or "1"
    source = _BY_CAUSE if words else _BY_TEST if question.test else _BY_JOB
    query = (
        f"{source} WHERE {where} ORDER BY runs.at DESC, jobs.attempt DESC, jobs.id, tests.name LIMIT :most"
    )
    # A short name may match every result there is, and the newest few then answer it.
    for span in (DAY // 24, DAY, 7 * DAY, END_OF_TIME):
        rows = db.rows(query, given | {"most": most, "since": (newest_run(db) or 0) - span})
        if len(rows) == most:
            break
    return [Entry.model_validate(dict(row)) for row in rows if not words or words.are_in(row["text"])]
