"""The tools. An agent reads each docstring and each argument's description."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from anyio import from_thread
from mcp.server.mcpserver import Context
from pydantic import Field

from amdbot.config import Settings, load_profile
from amdbot.errors import AmdbotError
from amdbot.history import History, Question, health_of, history_file
from amdbot.logs import lines_between, lines_holding
from amdbot.mcp.answers import answer
from amdbot.mcp.looks import Looks
from amdbot.pipeline.before_push import plan_tests
from amdbot.pipeline.repositories import recorded_repository
from amdbot.prose import code, count
from amdbot.providers import LogCache
from amdbot.render.before_push import as_text
from amdbot.render.brief import fitted

MAX_ANSWER = 16_000
MAX_JOBS = 150
MAX_LINES = 200
MAX_MATCHES = 30
MAX_PARTS = 15
"""Of one failure's tests, reasons or frames."""


def _text(description: str) -> object:
    return Field(description=description, max_length=500)


JobName = Annotated[
    str | int, Field(description="The job's id, or its name or a part of that in the last triage.")
]
Repo = Annotated[str | None, _text("OWNER/NAME. Default: the checkout's.")]
Checkout = Annotated[str | None, _text("The project's folder, if the server was not started in it.")]
LineNumber = Annotated[int, Field(ge=1, le=10**9)]


class Tools:
    def __init__(self, settings: Settings, profile: str | None, folder: Path) -> None:
        self._settings, self._profile, self._folder = settings, profile, folder
        self._looks = Looks(settings, load_profile(profile) if profile else None)

    def triage(
        self,
        context: Context,
        target: Annotated[
            str | int | None,
            Field(
                description="A PR as #7, OWNER/NAME#7 or its URL; a branch or a commit; a run's id; or the "
                "URL of a run or a job. Default: the current branch's PR."
            ),
        ] = None,
        pr: Annotated[int | None, Field(description="A PR's number, in place of a target.")] = None,
        repo: Repo = None,
        checkout: Checkout = None,
    ) -> str:
        """Say whether a PR or commit broke CI, whether CI tested the change, and what to do next.

        Start here when CI is red, before reading any log. It reads every failed job's log, the diff and the
        base branch's history, and gives each cause with its proof. Call it again for newer results.
        """
        steps = itertools.count(1)

        def say(text: str) -> None:
            from_thread.run(context.report_progress, next(steps), None, text)

        look = self._looks.take(str(target) if target else None, pr, repo, self._checkout(checkout), say)
        return fitted(look.report, lambda brief: answer("triage", brief=brief))

    def failure(
        self,
        job: JobName,
        number: Annotated[int, Field(ge=1, description="Which of the job's failures.")] = 1,
    ) -> str:
        """Give one failure of a triaged job in full: every reason, its tests, frames and log excerpt."""
        _, judged = self._looks.find(str(job))
        if number > max(len(judged.failures), 1):
            raise AmdbotError(f"The job has {count(len(judged.failures), 'failure')}")
        failure = judged.failures[number - 1] if judged.failures else None
        return answer("failure", job=judged, failure=failure, number=number, most=MAX_PARTS)

    def jobs(self, name: Annotated[str, _text("Only those with this in their name.")] = "") -> str:
        """List the jobs of the last triage with their ids and states, those that did not pass first."""
        jobs = [job for job in self._looks.last().judged() if name.lower() in job.name.lower()]
        shown = min(MAX_JOBS, _fitting(job.name[:150] for job in jobs))
        return answer("jobs", jobs=jobs[:shown], more=len(jobs) - shown)

    def search_log(
        self,
        job: JobName,
        text: Annotated[str, Field(description="Plain text, not a pattern.", min_length=1, max_length=200)],
        first_line: LineNumber = 1,
    ) -> str:
        """Find the lines of a triaged job's log that hold some text, in any case. The job may be green."""
        judged, log = self._looks.log(str(job))
        matches = lines_holding(log, text, first_line, MAX_MATCHES)
        return answer("matches", job=judged, matches=matches, first=first_line, is_cut=LogCache.is_cut(log))

    def read_log(
        self,
        job: JobName,
        first_line: LineNumber,
        lines: Annotated[int, Field(ge=1, le=MAX_LINES)] = 60,
    ) -> str:
        """Read some lines of a triaged job's log, without time stamps, colours and secrets."""
        judged, log = self._looks.log(str(job))
        read = lines_between(log, first_line, first_line + lines - 1)
        shown = _fitting(line.text for line in read)
        return answer(
            "lines", job=judged, lines=read[:shown], goes_on=shown < len(read), is_cut=LogCache.is_cut(log)
        )

    def history(
        self,
        test: Annotated[str | None, _text("A part of a test's name.")] = None,
        error: Annotated[str | None, _text("Words of an error, in any order.")] = None,
        job: Annotated[str | None, _text("A part of a job's name.")] = None,
        fingerprint: Annotated[str | None, _text("A failure's, as the failure tool gives it.")] = None,
        pr: int | None = None,
        main_only: bool = False,
        limit: Annotated[int, Field(ge=1, le=30)] = 15,
        repo: Annotated[str | None, _text("OWNER/NAME. Default: that of the last triage.")] = None,
    ) -> str:
        """Ask past CI results whether a test or error fails elsewhere, and since when.

        Whatever is given must hold. With nothing, it says what is broken on the main branch, flaky or on a
        sick runner. It knows only what triage and `amdbot sync` have recorded on this machine.
        """
        question = Question(
            test or None, job or None, fingerprint or None, main_only, error=error or None, pr=pr
        )
        name = recorded_repository(self._settings, repo or self._looks.last_repo, self._folder)
        with History(history_file(self._settings, name)) as history, health_of(history) as health:
            if any(question):
                return answer("results", repo=name, health=health, entries=health.search(question, limit))
            return answer("health", repo=name, health=health, most=limit)

    def tests(
        self,
        base: Annotated[str | None, _text("Where the change starts. Default: the main branch.")] = None,
        checkout: Checkout = None,
    ) -> str:
        """Before a push, list the tests of the local change, when CI runs them, and how to run them."""
        plan = plan_tests(self._checkout(checkout), base=base or None, profile=self._profile)
        return answer("tests", listed=as_text(plan))

    def _checkout(self, given: str | None) -> Path:
        if given and not Path(given).expanduser().is_dir():
            raise AmdbotError(f"The checkout {code(given)} is not a folder")
        return Path(given).expanduser() if given else self._folder


def _fitting(texts: Iterable[str]) -> int:
    """How many of these fit one answer, a line each."""
    return sum(size <= MAX_ANSWER for size in itertools.accumulate(len(text) + 50 for text in texts))
