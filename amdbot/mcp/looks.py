"""Triages a target, and remembers the last few, so that a later call can name one of their jobs."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from amdbot.config import Profile, Settings
from amdbot.errors import AmdbotError
from amdbot.model import Job, JobReport, Report
from amdbot.pipeline.own_checkout import with_checkout
from amdbot.pipeline.remote import triage_target
from amdbot.pipeline.sources import log_cache
from amdbot.prose import code, listing
from amdbot.providers import MissingLog
from amdbot.providers.github import connect, open_target
from amdbot.render.one_job import jobs_named

REMEMBERED = 8


@dataclass(frozen=True)
class Look:
    repo: str
    report: Report
    jobs: list[Job]
    """All of the commit's, the green ones too."""

    def judged(self) -> list[JobReport]:
        """Every job, those that did not pass first."""
        reported = {job.id for job in self.report.jobs}
        rest = (job for job in self.jobs if job.id not in reported)
        return self.report.jobs + [JobReport(id=j.id, name=j.name, state=j.state, url=j.url) for j in rest]


class Looks:
    def __init__(self, settings: Settings, profile: Profile | None) -> None:
        self._settings, self._profile = settings, profile
        self._looks: deque[Look] = deque(maxlen=REMEMBERED)

    def take(
        self, target: str | None, pr: int | None, repo: str | None, folder: Path, say: Callable[[str], None]
    ) -> Look:
        with open_target(target, self._settings, repo=repo, pr=pr, folder=folder) as (github, where):
            triage = triage_target(github.providers, where, self._settings, self._profile, say)
        jobs = [job for run in triage.evidence.snapshot.runs for job in run.jobs]
        self._looks.appendleft(look := Look(github.repo, with_checkout(triage.report, where), jobs))
        return look

    @property
    def last_repo(self) -> str | None:
        return self._looks[0].repo if self._looks else None

    def last(self) -> Look:
        if not self._looks:
            raise AmdbotError("Nothing has been triaged yet. Call triage first")
        return self._looks[0]

    def find(self, name: str) -> tuple[Look, JobReport]:
        """An id is sought in every look, and a name in the last."""
        for look in list(self._looks):
            for job in look.judged():
                if str(job.id) == name.strip():
                    return look, job
        look = self.last()
        named = jobs_named(name, look.judged())
        if len(named) > 1:
            choices = listing([f"{job.id} {job.name}" for job in named], 12)
            raise AmdbotError(f"{code(name)} fits {len(named)} jobs. Give the id of one of {choices}")
        if not named:
            raise AmdbotError(f"The last triage has no job {code(name)}. The jobs tool lists them")
        return look, named[0]

    def log(self, name: str) -> tuple[JobReport, Path]:
        """From the cache. A green job's log is mostly downloaded now."""
        look, judged = self.find(name)
        job = next((job for job in look.jobs if job.id == judged.id), None)
        if job is None:
            raise AmdbotError(f"{code(judged.name)} is a check of another service, and has no log here")
        with connect(self._settings, look.repo) as github:
            log = log_cache(self._settings, look.repo).fetch(github.providers.ci, [job])[job.id]
        if isinstance(log, MissingLog):
            raise AmdbotError(log.problem)
        return judged, log
