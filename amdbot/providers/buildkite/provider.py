"""Buildkite as a `CiProvider`: through its API where the token may, and else through what is public."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from amdbot.config import Settings
from amdbot.config.experiments import Dispatch
from amdbot.errors import AmdbotError
from amdbot.model import BRANCH_EVENTS, Id, Job, Run
from amdbot.prose import code
from amdbot.providers.buildkite import writes
from amdbot.providers.buildkite.client import Client, is_closed_to_us
from amdbot.providers.buildkite.commit_builds import CommitBuilds
from amdbot.providers.buildkite.links import PREFIX, Link, Pipeline
from amdbot.providers.buildkite.statuses import lacks_jobs, linked_builds, run_of_statuses, with_public_jobs
from amdbot.providers.buildkite.values import Build, Upload, run_of
from amdbot.providers.checkout import checkout_repository
from amdbot.providers.errors import NoLog, Refused, tolerating
from amdbot.providers.other_checks import RecentCommits, fits, with_jobs_of
from amdbot.providers.protocols import Artifact, CommitQuery, CommitRuns, Forge, Target
from amdbot.providers.reads import Reads
from amdbot.providers.repositories import name_in
from amdbot.providers.starting import JobOrder
from amdbot.providers.threads import concurrently

_STAMP, _STAMP_BYTES = re.compile(rb"\x1b_bk;t=\d{1,20}\x07"), 28
MOST_ARTIFACTS = 300
_STATES = {"success": "passed", "failure": "failed", "completed": "finished"}


class Buildkite(Client):
    name = "Buildkite"
    prefix = PREFIX

    def __init__(
        self, settings: Settings, forge: Forge, recent: RecentCommits, spend: Callable[[], None]
    ) -> None:
        super().__init__(settings, spend)
        self._forge, self._recent = forge, recent

    def find_run(self, target: Target, reads: Reads) -> Run | None:
        link = Link.of(target.job_id or target.run_id or "")
        try:
            run = self.get_run(link.run_id)
        except Refused:
            # The PR's statuses may lead to it all the same.
            head = self._forge.get_pull(target.pr).head_sha if target.pr else None
            if head and link.build in linked_builds(self, self._recent.read_checks(head)):
                return None
            raise
        if target.job_id and all(job.id != target.job_id for job in run.jobs + run.earlier_jobs):
            reads.notes.append(f"The build has no job {code(link.job)}.")
        return run

    def runs_of_commit(self, commit: CommitQuery) -> CommitRuns:
        return CommitBuilds(self, commit, self._forge).read()

    def get_run(self, run_id: Id) -> Run:
        """With its jobs, which come in the same reply."""
        link = Link.of(run_id)
        try:
            return self._run(self.build(link), link.pipeline)
        except Refused as error:
            if not is_closed_to_us(error):
                raise
            why = error
        try:
            return self._with_public_jobs(self._run(self.site.build(link), link.pipeline), why, asked=True)
        except Refused:
            raise Refused(
                f"Build {link.number} of {link.pipeline.org}/{link.pipeline.slug} is private or does not "
                f"exist ({why}). Set a token of its organization, or give the pull request's address",
                404,
            ) from None

    def list_runs(self, *, workflow_id: Id | None = None, **filters: Any) -> list[Run]:
        pipeline = Pipeline.of(workflow_id)
        try:
            runs = self._listed(pipeline, **filters)
        except Refused as error:
            if not is_closed_to_us(error):
                raise
            runs = []
        if any(run.event in BRANCH_EVENTS for run in runs):
            return runs
        # Statuses show the builds that another pipeline made of a branch, and prove a commit to be on it.
        shown = self._recent.list_runs(self._runs_of_statuses, **filters)
        return [run for run in shown if run.workflow_id == workflow_id] or shown or runs

    def with_jobs(self, runs: list[Run], annotate: Callable[[Job], bool]) -> list[Run]:
        return concurrently(self._with_jobs, runs)

    def download_log(self, job: Job, store: Callable[[Iterable[bytes]], Path]) -> Path:
        def consume(chunks: Iterable[bytes]) -> Path:
            return store(_unstamped(chunks))

        link = Link.of(job.id)
        if job.annotations and not (job.started_at or job.timed_out):
            raise NoLog("The job never started, so it has no log.")
        try:
            return self.api_for(link).download(f"{link.path}/log.txt", consume)
        except Refused as error:
            if not is_closed_to_us(error):
                raise
            why = error
        try:
            return self.site.download_log(link, consume)
        except Refused as error:
            if not error.status:
                raise
        if why.status == 404:
            raise NoLog("Buildkite has no log of it, or none that `BUILDKITE_API_TOKEN` may read.")
        raise NoLog("Its log is not public. Set `BUILDKITE_API_TOKEN` to a token with `read_build_logs`.")

    def job_artifacts(self, jobs: list[Job]) -> dict[Id, list[Artifact]]:
        return dict(zip([job.id for job in jobs], concurrently(self._artifacts, jobs), strict=True))

    def stream_artifact(self, artifact: Artifact, store: Callable[[Iterable[bytes]], Path]) -> Path:
        return self.api.download(artifact.url, store)

    def rerun(self, run: Run, job: Job | None = None) -> bool:
        return writes.retry(self, run if job else self._with_jobs(run), job)

    def start_job(self, order: JobOrder, dispatch: Dispatch) -> Run:
        if run := self.find_jobs([order], dispatch).get(order):
            return run
        build = writes.start_build(self, order, dispatch, self._forge.default_branch())
        return self._run(build.model_copy(update={"jobs": []}), Pipeline.of(dispatch.workflow))

    def find_jobs(self, orders: Sequence[JobOrder], dispatch: Dispatch) -> dict[JobOrder, Run]:
        builds, pipeline = writes.find_builds(self, orders, dispatch), Pipeline.of(dispatch.workflow)
        return {order: self._run(build, pipeline) for order, build in builds.items()}

    def _artifacts(self, job: Job) -> list[Artifact]:
        """None are public."""
        link = Link.of(job.id)
        path = f"{link.path}/artifacts"
        try:
            return [
                Artifact(f"{job.id}/{each.id}", each.path, each.file_size, f"{path}/{each.id}/download")
                for each in self.api_for(link).items(Upload, path, MOST_ARTIFACTS)
                if each.state == "finished"
            ]
        except Refused as error:
            if not is_closed_to_us(error):
                raise
            return []

    def _run(self, build: Build, pipeline: Pipeline) -> Run:
        return run_of(build, pipeline, self.site_url, self._forge.repo)

    def _listed(
        self,
        pipeline: Pipeline,
        *,
        limit: int,
        branch: str | None = None,
        sha: str | None = None,
        event: str | None = None,
        status: str | None = None,
        created_after: datetime | None = None,
        created_before: datetime | None = None,
    ) -> list[Run]:
        query = {"branch": branch, "commit": sha, "state": _STATES.get(status or "")}
        query |= {"created_from": _time(created_after), "created_to": _time(created_before, later=1)}
        # The bounds are whole seconds, and one of them exclusive, so a few more come than are wanted.
        builds = self.api.items(Build, pipeline.builds_path, 2 * limit, **query, exclude_jobs="true")
        runs = (
            _to_the_second(self._run(build.model_copy(update={"jobs": []}), pipeline))
            for build in builds
            if build.is_of(self._forge.repo)
        )
        wanted = (
            run
            for run in runs
            if fits(run, event, status)
            and not (created_before and run.created_at and run.created_at > created_before)
        )
        return list(islice(wanted, limit))

    def _runs_of_statuses(self, commit: CommitQuery) -> list[Run]:
        """Without jobs where the API may know more of them."""
        linked = sorted(linked_builds(self, commit.checks()).items(), key=lambda each: -each[0].number)
        runs = [run_of_statuses(*each, commit, self._forge.repo, self.site_url) for each in linked]
        is_whole = self.settings.buildkite_token is None
        return [
            run if is_whole and not lacks_jobs(run) else run.model_copy(update={"jobs": []}) for run in runs
        ]

    def _with_jobs(self, run: Run) -> Run:
        if run.jobs:
            return run
        link = Link.of(run.id)
        try:
            build = self.build(link)
        except Refused as error:
            if not is_closed_to_us(error):
                raise
            return self._with_public_jobs(run, error)
        is_of_commit = build.commit == run.sha and build.is_of(self._forge.repo)
        return with_jobs_of(run, self._run(build, link.pipeline)) if is_of_commit else run

    def _with_public_jobs(self, run: Run, why: Exception, *, asked: bool = False) -> Run:
        link = Link.of(run.id)
        if statuses := linked_builds(self, self._recent.read_checks(run.sha)).get(link):
            commit = CommitQuery(run.sha, Reads())
            run = with_jobs_of(run, run_of_statuses(link, statuses, commit, self._forge.repo, self.site_url))
        return with_public_jobs(self, run, why) if asked or lacks_jobs(run) else run


def repository_of(link: Link, settings: Settings, folder: Path) -> str:
    """The one that the build's pipeline builds, if the API says, and else the checkout's."""
    with closing(Client(settings)) as client:
        build = tolerating(lambda: client.api.get(Build, link.build.path, exclude_jobs="true"))
    if isinstance(build, Build):
        return name_in(build.repository or "") or checkout_repository(folder)
    try:
        return checkout_repository(folder)
    except AmdbotError:
        raise AmdbotError(f"{build}. Without the API, add --repo OWNER/NAME to a build's address") from None


def _unstamped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A timestamp inside a secret, or between its lines, would keep it from being masked."""
    held = b""
    for chunk in chunks:
        data = _STAMP.sub(b"", held + chunk)
        cut = data.rfind(b"\x1b", -_STAMP_BYTES)
        data, held = (data, b"") if cut < 0 else (data[:cut], data[cut:])
        yield data
    yield held


def _time(moment: datetime | None, later: int = 0) -> str | None:
    return f"{moment.astimezone(UTC) + timedelta(seconds=later):%Y-%m-%dT%H:%M:%SZ}" if moment else None


def _to_the_second(run: Run) -> Run:
    """Callers page through time by whole seconds."""
    return run.model_copy(update={"created_at": run.created_at and run.created_at.replace(microsecond=0)})
