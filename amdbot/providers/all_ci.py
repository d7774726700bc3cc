"""All the services that run one repository's CI, as one `CiProvider`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from amdbot.config.experiments import Dispatch
from amdbot.model import Check, Id, Job, Run
from amdbot.providers.errors import Refused
from amdbot.providers.protocols import Artifact, CiProvider, CommitQuery, CommitRuns, Target
from amdbot.providers.reads import Reads
from amdbot.providers.starting import JobOrder, JobStarter


class ExternalCi(CiProvider, Protocol):
    prefix: str
    """Each of its ids starts with this."""


class AllCi:
    """Sends each call to the service whose id it names. An id with no prefix is of the host's own CI."""

    def __init__(self, own: CiProvider, external: Sequence[ExternalCi]) -> None:
        """Each service is offered the checks that those before it did not turn into jobs."""
        self._own, self._external = own, external
        self.name = own.name

    @property
    def requests_made(self) -> int:
        """The others count theirs against the host's budget."""
        return self._own.requests_made

    def find_run(self, target: Target, reads: Reads) -> Run | None:
        return self._owner(target.run_id).find_run(target, reads)

    def runs_of_commit(self, commit: CommitQuery) -> CommitRuns:
        runs: list[Run] = []
        own_jobs: frozenset[str] = frozenset()
        checks: Callable[[], list[Check]] = commit.checks
        for ci in (self._own, *self._external):
            asked = commit.asked if commit.asked and self._owner(commit.asked.id) is ci else None
            known = {run_id: seen for run_id, seen in commit.known.items() if self._owner(run_id) is ci}
            found = ci.runs_of_commit(replace(commit, checks=checks, asked=asked, known=known))
            runs, checks, own_jobs = runs + found.runs, found.checks.copy, own_jobs | found.own_jobs
        return CommitRuns(runs, checks(), own_jobs)

    def get_run(self, run_id: Id) -> Run:
        return self._owner(run_id).get_run(run_id)

    def list_runs(self, *, workflow_id: Id | None = None, **filters: Any) -> list[Run]:
        """With no workflow named, those of the host's own CI."""
        return self._owner(workflow_id).list_runs(workflow_id=workflow_id, **filters)

    def with_jobs(self, runs: list[Run], annotate: Callable[[Job], bool]) -> list[Run]:
        read = {
            run.id: run
            for ci in (self._own, *self._external)
            for run in ci.with_jobs([run for run in runs if self._owner(run.id) is ci], annotate)
        }
        return [read[run.id] for run in runs]

    def download_log(self, job: Job, store: Callable[[Iterable[bytes]], Path]) -> Path:
        return self._owner(job.id).download_log(job, store)

    def job_artifacts(self, jobs: list[Job]) -> dict[Id, list[Artifact]]:
        found: dict[Id, list[Artifact]] = {}
        for ci in (self._own, *self._external):
            found |= ci.job_artifacts([job for job in jobs if self._owner(job.id) is ci])
        return found

    def stream_artifact(self, artifact: Artifact, store: Callable[[Iterable[bytes]], Path]) -> Path:
        return self._owner(artifact.id).stream_artifact(artifact, store)

    def rerun(self, run: Run, job: Job | None = None) -> bool:
        return self._owner(run.id).rerun(run, job)

    def start_job(self, order: JobOrder, dispatch: Dispatch) -> Run:
        return self._starter(dispatch).start_job(order, dispatch)

    def find_jobs(self, orders: Sequence[JobOrder], dispatch: Dispatch) -> dict[JobOrder, Run]:
        return self._starter(dispatch).find_jobs(orders, dispatch)

    def _starter(self, dispatch: Dispatch) -> JobStarter:
        if not isinstance(ci := self._owner(dispatch.workflow), JobStarter):
            raise Refused(f"amdbot cannot start jobs on {ci.name}")
        return ci

    def _owner(self, id_: Id | None) -> CiProvider:
        return next((ci for ci in self._external if str(id_).startswith(ci.prefix)), self._own)
