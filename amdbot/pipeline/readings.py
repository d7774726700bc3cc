"""Fetches jobs' logs and reads them."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from amdbot.config import Profile
from amdbot.logs import LogReader, LogRequest
from amdbot.model import Id, Job, LogReading
from amdbot.pipeline.reports import UploadedReports
from amdbot.pipeline.sources import DownloadedLogs, Log, Logs
from amdbot.providers import LogCache, MissingLog
from amdbot.triage.plan import same_job


class JobReader:
    def __init__(self, logs: Logs, profile: Profile, *, text_only: bool = False, why: bool = False) -> None:
        """With `text_only`, nothing is known of a job but its log, so its state and steps are not used."""
        self._logs, self._profile, self._text_only, self._why = logs, profile, text_only, why
        self.readings: dict[Id, LogReading] = {}
        """What each log says by itself. A job that is here is not read again."""
        self.files: dict[Id, Log] = {}
        """The logs that were fetched."""
        self.missing: dict[Id, MissingLog] = {}
        self._beside_passing: dict[Id, LogReading] = {}
        self._reports = UploadedReports(logs.ci) if isinstance(logs, DownloadedLogs) else None

    def read(self, jobs: list[Job]) -> dict[Id, LogReading]:
        """The readings of these jobs."""
        unread = {job.id: job for job in jobs if job.id not in self.readings and not job.no_log}
        self.readings |= {job.id: found for job in unread.values() if (found := self._if_cancelled(job))}
        requests = {}
        for job_id, log in self._logs.fetch(
            [j for j in unread.values() if j.id not in self.readings]
        ).items():
            if isinstance(log, MissingLog):
                self.missing[job_id] = log
                reading = self._reader.read_without_log(unread[job_id], log.problem)
                self.readings[job_id] = reading.model_copy(update={"retryable": log.retryable})
            else:
                requests[job_id] = self._request(log, unread[job_id])
        self.readings |= self._read_all(requests)
        return {job.id: self.readings[job.id] for job in jobs if job.id in self.readings}

    def read_beside(self, jobs: list[Job], passing: list[Job]) -> None:
        """Reads failed jobs again, each beside a passing log of the same job, whose lines are no cause."""
        failed = [job for job in jobs if job.id in self.readings and self.readings[job.id].failures]
        pairs = [
            (job, green)
            for job in failed
            if job.id not in self._beside_passing and (green := same_job(job, passing, self._profile))
        ]
        logs = self._logs.fetch([job for pair in pairs for job in pair])
        requests = {}
        for job, green in pairs:
            log, beside = logs.get(job.id), logs.get(green.id)
            if isinstance(log, Log) and isinstance(beside, Log):
                requests[job.id] = replace(self._request(log, job), passing=beside)
            elif isinstance(beside, MissingLog):
                self.missing[green.id] = beside
        self._beside_passing |= self._read_all(requests)

    def has_other_causes_beside(self, job: Job) -> bool:
        """Whether its failures beside a passing log differ from those of its log alone."""
        beside = self._beside_passing.get(job.id)
        return beside is not None and beside.signatures != self.readings[job.id].signatures

    @property
    def best(self) -> dict[Id, LogReading]:
        """All readings: those beside a passing log, where there is one."""
        return self.readings | self._beside_passing

    @cached_property
    def _reader(self) -> LogReader:
        return LogReader(self._profile, why=self._why)

    def _request(self, log: Log, job: Job) -> LogRequest:
        return LogRequest(log, None if self._text_only else job)

    def _read_all(self, requests: dict[Id, LogRequest]) -> dict[Id, LogReading]:
        read = self._reader.read_many(list(requests.values())) if requests else []
        readings = dict(zip(requests, read, strict=True))
        for job_id, request in requests.items():
            self.files[job_id] = request.log
            if isinstance(request.log, Path) and LogCache.is_cut(request.log):
                problem = "The log is too large: its middle was not read"
                readings[job_id] = readings[job_id].model_copy(update={"problem": problem})
        logs = [(each.job, each.log) for each in requests.values() if each.job and isinstance(each.log, Path)]
        return self._reports.add(readings, logs, self._reader) if self._reports and logs else readings

    def _if_cancelled(self, job: Job) -> LogReading | None:
        """A new push cancels dozens of jobs, whose logs would only cost time."""
        if job.state != "cancelled" or any(step.conclusion == "failure" for step in job.steps):
            return None
        reading = self._reader.read_without_log(job, "It was cancelled")
        stopped = reading.failures and all(f.class_ in ("cancelled", "cascade") for f in reading.failures)
        return reading if stopped else None
