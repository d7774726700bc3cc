"""Which builds make up a commit's CI."""

from amdbot.model import RED_STATES, Check, Id, Job, Run
from amdbot.prose import code, count, listing
from amdbot.providers.buildkite.client import Client, is_closed_to_us
from amdbot.providers.buildkite.links import Link, parse_link
from amdbot.providers.buildkite.statuses import lacks_jobs, linked_builds, run_of_statuses, with_public_jobs
from amdbot.providers.buildkite.values import Build, run_of
from amdbot.providers.errors import tolerating
from amdbot.providers.other_checks import place_of
from amdbot.providers.protocols import CommitQuery, CommitRuns, Forge
from amdbot.providers.threads import concurrently

MOST_BUILDS = 20


class CommitBuilds:
    """Reads the builds that a commit's checks lead to, and those that they trigger."""

    def __init__(self, client: Client, commit: CommitQuery, forge: Forge) -> None:
        self._client, self._commit, self._forge, self._repo = client, commit, forge, forge.repo
        self._checks = commit.checks()
        self._linked = linked_builds(client, self._checks)
        self._asked = Link.of(commit.asked.id) if commit.asked else None
        self._triggers: dict[Id | None, Link] = {}
        """By a trigger job's id, the build that it started."""
        self._experiments: set[Link] = set()

    def read(self) -> CommitRuns:
        commit = self._commit
        read: dict[Link, Run | None] = {}
        wanted = [*filter(None, [self._asked]), *self._linked, *map(Link.of, commit.known)]
        while new := [link for link in dict.fromkeys(wanted) if link not in read]:
            if len(read) + len(new) > MOST_BUILDS:
                commit.reads.gap(f"The commit has more than {MOST_BUILDS} builds on Buildkite.")
                new = new[: MOST_BUILDS - len(read)]
            read |= zip(new, concurrently(self._run, new), strict=True)
            wanted = list(self._triggers.values()) if len(read) < MOST_BUILDS else []
        found = {link: self._without_triggers(run, read) for link, run in read.items() if run}
        runs = self._current(found, self._still_triggered(read))
        if soft := [job.name for run in runs for job in run.jobs if job.soft_failed]:
            commit.reads.notes.append(f"{listing(soft)} failed softly, which does not fail the build.")
        return CommitRuns(runs, self._claimed(found))

    def _run(self, link: Link) -> Run | None:
        """None for a build that is no part of this commit's CI."""
        build = tolerating(lambda: self._client.build(link))
        return self._without_api(link, build) if isinstance(build, Exception) else self._of_build(link, build)

    def _of_build(self, link: Link, build: Build) -> Run | None:
        commit = self._commit
        if link != self._asked:
            # Anyone who can post a status could otherwise have another project's private logs quoted here.
            if not build.is_of(self._repo):
                commit.reads.notes.append(
                    f"{code(link.pipeline.name)} was not read: its settings name another repository."
                )
                return None
            if build.commit != commit.sha:
                return None
            if build.order and build.branch == self._forge.default_branch():
                self._experiments.add(link)
                return None
        for job in build.jobs:
            if started := parse_link(job.triggered_url, self._client.settings):
                self._triggers[link._replace(job=job.id).job_id] = started.build
        run = run_of(build, link.pipeline, self._client.site_url, self._repo)
        is_own_schedule = run.event == "schedule" and not commit.pull
        return run if is_own_schedule else run.model_copy(update=place_of(commit, self._repo))

    def _without_api(self, link: Link, why: Exception) -> Run | None:
        commit, name = self._commit, code(f"{link.pipeline.name} #{link.number}")
        if not is_closed_to_us(why):
            commit.reads.gap(f"The build {name} could not be read: {code(why)}.")
        if link not in self._linked:
            asked = commit.asked if link == self._asked else None
            return asked and asked.model_copy(update=place_of(commit, self._repo))
        if is_closed_to_us(why):
            commit.reads.notes.append(
                f"The build {name} was read from its public results, which may lack its blocked steps, "
                f"retries and lost agents: {code(why)}."
            )
        run = run_of_statuses(link, self._linked[link], commit, self._repo, self._client.site_url)
        return with_public_jobs(self._client, run, why) if commit.whole or lacks_jobs(run) else run

    def _without_triggers(self, run: Run, read: dict[Link, Run | None]) -> Run:
        """A build that was read stands for the job that started it."""
        followed = {job_id for job_id, link in self._triggers.items() if read.get(link)}
        jobs = [job for job in run.jobs if job.id not in followed]
        return run if len(jobs) == len(run.jobs) else _only(run, jobs)

    def _still_triggered(self, read: dict[Link, Run | None]) -> set[Link]:
        """The builds that each pipeline's newest build started, in its triggers' last attempts."""
        newest = {link.pipeline: run for link in sorted(read) if (run := read[link])}
        return {link for run in newest.values() for job in run.jobs if (link := self._triggers.get(job.id))}

    def _current(self, found: dict[Link, Run], triggered: set[Link]) -> list[Run]:
        """Each pipeline's newest or asked-for build, those triggered, and what no later build ran again."""
        asked, current = self._asked, []
        for pipeline in sorted({link.pipeline for link in found}):
            links = sorted((link for link in found if link.pipeline == pipeline), reverse=True)
            if asked and asked in links[1:]:
                self._commit.reads.superseded(f"{code(pipeline.name)} has a newer build than the one shown.")
                links = [asked]
            newest, older = found[links[0]], []
            tried, begun = _tried(newest), _begun(newest)
            for link in links[1:]:
                run = found[link]
                left = (_tried(run) - tried) | (_begun(run) - begun)
                if link in triggered:
                    older.append(run)
                elif left and newest.status == "completed":
                    older.append(_only(run, jobs := [job for job in run.jobs if job.name in left]))
                    self._commit.reads.notes.append(
                        f"{count(len(jobs), 'job')} ran only in an older build of {code(pipeline.name)}."
                    )
                tried, begun = tried | _tried(run), begun | _begun(run)
            shown = {job.name for run in older for job in run.jobs}
            jobs = [job for job in newest.jobs if job.state != "skipped" or job.name not in shown]
            current += [newest.model_copy(update={"jobs": jobs}), *older]
        return current

    def _claimed(self, found: dict[Link, Run]) -> list[Check]:
        """A check of a build or a job that was not found stays unclaimed, and so a job of its own."""
        claims: dict[int, Check | None] = {}
        for build, statuses in self._linked.items():
            run = found.get(build)
            jobs = {job.id for job in run.jobs + run.earlier_jobs} | self._triggers.keys() if run else set()
            for link, check in statuses:
                if build in self._experiments:
                    claims[id(check)] = None
                elif run and (link.job is None or link.job_id in jobs):
                    claims[id(check)] = check.model_copy(update={"run_id": run.id, "job_id": link.job_id})
        return list(filter(None, (claims.get(id(check), check) for check in self._checks)))


def _tried(run: Run) -> set[str]:
    return {job.name for job in run.jobs if job.has_result}


def _begun(run: Run) -> set[str]:
    return {job.name for job in run.jobs if job.state != "skipped"}


def _only(run: Run, jobs: list[Job]) -> Run:
    """A build that failed with none of these red must not look like one that could not start."""
    is_explained = run.conclusion is None or any(job.state in RED_STATES for job in jobs)
    return run.model_copy(update={"jobs": jobs, "conclusion": run.conclusion if is_explained else "neutral"})
