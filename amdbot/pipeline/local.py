"""Gathers from local logs and a local change. Only `nightly` stores them."""

from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from amdbot.config import REPOSITORY_PROFILE, Profile, Settings
from amdbot.errors import AmdbotError
from amdbot.logs import LogFile, LogReader, LogRequest, find_logs
from amdbot.model import Change, Evidence, Id, Job, JobState, LogReading, Run, Snapshot
from amdbot.model.base_logs import BaseLog
from amdbot.pipeline.checkouts import checkout_profile
from amdbot.pipeline.gather import gather
from amdbot.pipeline.pairing import pair_logs
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import LogFiles, Past, Revisions, Sources
from amdbot.render.one_job import name_for_logs

_ONLY_UNCOMMITTED = (
    "This main branch has no upstream, so its own commits may be part of the change, and nothing is cleared. "
    "Name the start with --base: HEAD for uncommitted work alone."
)


@dataclass(frozen=True)
class LocalChange:
    """At most one of `git`, `diff` and `changed`."""

    git: Path | None = None
    base: str | None = None
    head: str | None = None
    diff: Path | None = None
    changed: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.git, self.diff, self.changed))) > 1:
            raise AmdbotError("Give the change in one way only: --git, --diff or --changed")
        if (self.base or self.head) and not self.git:
            raise AmdbotError("--base and --head name revisions, so they need --git DIR")

    def read(self) -> tuple[Change | None, Revisions]:
        if not (self.git or self.diff or self.changed):
            return None, Revisions()
        from amdbot.source import Repository, named_change, parse_diff

        if self.diff:
            return parse_diff(_read_diff(self.diff), str(self.diff)), Revisions()
        if not self.git:
            return named_change(self.changed), Revisions()
        with Repository.local(self.git) as repository:
            change = repository.change(self.base, self.head)
        revisions = Revisions(repository, change.head_sha, change.base_sha)
        return change.model_copy(update={"head_sha": None}) if repository.uncommitted else change, revisions


@dataclass(frozen=True)
class LocalTriage(Triage):
    given: dict[LogFile, LogReading] = field(default_factory=dict)
    """What each log says by itself. The base logs are not among them."""


def gather_logs(
    paths: list[str],
    local_change: LocalChange,
    profile: Profile | None,
    settings: Settings,
    *,
    base_logs: list[str],
    job: str | None = None,
    workflow: str | None = None,
    why: bool = False,
    may_pick: bool = False,
) -> LocalTriage:
    logs = find_logs(paths)
    job, notes = name_for_logs(job, [log.name for log in logs]) if job and may_pick else (job, [])
    change, revisions = local_change.read()
    profile = profile or _profile_before(local_change.git, revisions)
    bases = find_logs(base_logs) if base_logs else []
    # Only its log shows whether a job passed, so the logs are read before there is a snapshot.
    every = logs + bases
    read = dict(
        zip(
            every,
            LogReader(profile, why=why).read_many(
                [LogRequest(log, to_compare=bool(change or bases)) for log in every]
            ),
            strict=True,
        )
    )
    files, readings, ids = LogFiles(), dict[Id, LogReading](), count(1)

    def job_of(log: LogFile, name: str, state: JobState) -> Job:
        job_id = next(ids)
        files[job_id], readings[job_id] = log, read[log]
        return Job(id=job_id, name=name, state=state)

    jobs = [job_of(log, as_text(job or log.name), read[log].outcome) for log in logs]
    paired = pair_logs(logs, bases, profile)
    controls = {
        (profile.platform(own.name), base): own.name
        for log, own in zip(logs, jobs, strict=True)
        for base in paired[log]
    }
    base_jobs = [
        job_of(base, name, "passed" if read[base].outcome == "passed" else "failed")
        for (_, base), name in controls.items()
    ]
    snapshot = Snapshot(
        taken_at=datetime.now(UTC),
        scope="logs",
        sha=change.head_sha if change else None,
        change=change,
        notes=notes + [_ONLY_UNCOMMITTED] * bool(local_change.git and change and not change.complete),
        runs=[Run(id=0, workflow=as_text(workflow or ""), jobs=jobs)],
    )
    past = _BaseLogs(base_jobs, readings, profile) if base_jobs else Past()
    sources = Sources(
        snapshot, profile, files, lambda: revisions, past, readings, cache=settings.home / "blobs", why=why
    )
    gathered = gather(sources)
    parts = {part.name: getattr(gathered, part.name) for part in fields(gathered)}
    return LocalTriage(**parts, given={log: read[log] for log in logs})


@dataclass(frozen=True)
class _BaseLogs(Past):
    """The logs that the user says are the base branch's. Each is a run of one job, the first the newest."""

    jobs: list[Job]
    readings: dict[Id, LogReading]
    profile: Profile

    def base_runs(self, evidence: Evidence) -> list[Run]:
        now = datetime.now(UTC)
        return [
            Run(id=job.id, workflow="", jobs=[job], created_at=now - timedelta(seconds=age))
            for age, job in enumerate(self.jobs)
        ]

    def passing_jobs(self, evidence: Evidence, base_runs: list[Run]) -> list[Job]:
        return [job for job in self.jobs if not self.readings[job.id].failures]

    def add_facts(self, evidence: Evidence, base_runs: list[Run], readings: dict[Id, LogReading]) -> Evidence:
        from amdbot.history import History
        from amdbot.pipeline.past_results import history_facts

        with TemporaryDirectory() as folder, History(Path(folder) / "history.db") as history:
            found = history_facts(history, evidence, base_runs, readings, self.profile)
        # The runs' times only put them in order: when these logs were made is not known.
        given = {
            job_id: [result.model_copy(update={"given_as_base": True, "at": None}) for result in results]
            for job_id, results in found.past_results.items()
        }
        logs = [BaseLog(job=job.name, failures=readings[job.id].failures) for job in self.jobs]
        facts = found.model_copy(update={"past_results": given})
        return evidence.model_copy(update={"history": facts, "base_logs": logs})


def _profile_before(git: Path | None, revisions: Revisions) -> Profile:
    """The repository's, as it was before the change: a change must not be judged by its own rules."""
    if git is None:
        return Profile()
    with revisions.open() as trees:
        return checkout_profile(git, trees.base.read_bytes(REPOSITORY_PROFILE) if trees.base else None)


def as_text(argument: str) -> str:
    """A file's name or an argument may hold bytes that are not text."""
    return argument.encode(errors="replace").decode()


def _read_diff(file: Path) -> bytes:
    from amdbot.source.git.diffs import MAX_DIFF_BYTES

    try:
        with file.open("rb") as stream:
            return stream.read(MAX_DIFF_BYTES + 1)
    except OSError as error:
        raise AmdbotError(
            f"Cannot read the diff {file}: {error.strerror}. Give a file from `git diff`"
        ) from None
