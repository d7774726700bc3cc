"""Finds a commit's smoke jobs among GitHub's runs, and reads what they found."""

import logging
import re
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from amdbot.logs.input.redaction import redact
from amdbot.model import Run, SmokeResult
from amdbot.prose import code, count
from amdbot.providers.errors import RateLimited, Refused, Temporary, unless_missing
from amdbot.service.bot.session import Session

ARTIFACT = "amdbot-smoke"
RESULT_FILE = "result.json"
TITLE = re.compile(r" (?P<name>[a-z-]+) (?P<pr>\d{1,9}) (?P<sha>[0-9a-f]{40}) (?P<request>\S+)")
"""What the workflow's `run-name` shows."""

_MODES = {"compiled": "only compiled", "interpreted": "interpreted", "device": "run on a device"}
_RESULTS = TypeAdapter(dict[str, SmokeResult])
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SmokeJob:
    run: Run
    name: str
    pr: int
    sha: str
    request: str


class _CompilerError(BaseModel):
    path: str
    line: int
    message: str
    code: str


class _Check(BaseModel):
    error: _CompilerError | None = None


class _Output(BaseModel):
    """PR code can write all of it."""

    status: Literal["pass", "fail", "could_not_run"]
    summary: str
    toolchain: str | None = None
    target: str | None = None
    mode: Literal["compiled", "interpreted", "device"] | None = None
    checks: list[_Check] = []


def job_of(session: Session, run: Run) -> SmokeJob | None:
    """Only writers can dispatch, whereas a PR could give one of its own runs the same file and title."""
    file = PurePosixPath(run.workflow_path or "").name
    title = TITLE.search(run.title)
    if run.event != "workflow_dispatch" or not title or file != session.profile.smoke.workflow:
        return None
    return SmokeJob(run, title["name"], int(title["pr"]), title["sha"], title["request"])


def jobs_of_commit(session: Session, pr: int, sha: str) -> list[SmokeJob]:
    """Newest first."""
    query = partial(session.github.list_runs, workflow_id=session.profile.smoke.workflow, limit=100)
    runs = unless_missing(lambda: query(event="workflow_dispatch")) or []
    return [job for run in runs if (job := job_of(session, run)) and (job.pr, job.sha) == (pr, sha)]


def of_commit(session: Session, pr: int, sha: str) -> list[SmokeResult]:
    """The last result of each job. The ledger keeps them, as artifacts expire and listings move on."""
    note = f"smoke:{pr}:{sha}"
    kept = _RESULTS.validate_json(session.ledger.read(note) or "{}")
    try:
        newest = {job.name: job for job in reversed(jobs_of_commit(session, pr, sha))}
        for job in newest.values():
            key = f"{job.run.id}:{job.run.attempt}"
            if key not in kept or kept[key].status == "pending":
                result = _result(session, job)
                kept = {other: old for other, old in kept.items() if old.name != job.name} | {key: result}
                session.ledger.write(note, _RESULTS.dump_json(kept).decode())
    except RateLimited:
        raise
    except (Refused, Temporary) as error:
        log.warning("Could not look up the smoke jobs: %s", error)
    return sorted(kept.values(), key=lambda result: result.name)


def _result(session: Session, job: SmokeJob) -> SmokeResult:
    pending = SmokeResult(name=job.name, status="pending", sha=job.sha, url=job.run.url)
    if job.run.status != "completed":
        return pending
    ending = f"The run ended with {code(job.run.conclusion)}"
    try:
        files = session.github.read_artifact(job.run.id, ARTIFACT) or {}
        output = _Output.model_validate_json(files.get(RESULT_FILE, b""))
    except (Refused, ValidationError):
        status, text = "could_not_run", f"{ending} and left no result that can be read."
    else:
        status, text = output.status, _describe(output)
        if status == "pass" and job.run.conclusion != "success":
            status, text = "could_not_run", f"{ending}, though its result claims a pass."
    return pending.model_copy(update={"status": status, "text": text})


def _describe(output: _Output) -> str:
    how = [code(redact(part), 60) for part in (output.toolchain, output.target) if part]
    how += [_MODES[output.mode]] if output.mode else []
    said = code(redact(output.summary), 320)
    if output.status == "fail" and (errors := [check.error for check in output.checks if check.error]):
        first, others = errors[0], len({(error.path, error.line) for error in errors}) - 1
        place = code(redact(f"{first.path}:{first.line}"[-110:]))
        said = f"At {place}, {code(redact(first.code), 80)}: {code(redact(first.message), 190)}"
        said += f", and errors on {count(others, 'more line')}" if others else ""
    return f"{said}{' (' + ', '.join(how) + ')' if how else ''}."
