"""Records local logs in history, as runs of the default branch: one for each night."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from amdbot.config import Profile, Settings
from amdbot.errors import AmdbotError
from amdbot.history import History, health_of
from amdbot.history.code_owners import save_code_owners
from amdbot.history.dates import parse_time
from amdbot.history.nights import job_names, record_night
from amdbot.history.queries.values import Ranking
from amdbot.history.rankings import first_failure, needs_ranking, paths_by_commit
from amdbot.history.schema import LOCAL
from amdbot.logs import LogFile
from amdbot.logs.input.redaction import redact
from amdbot.model import Id, Job, JobState, LogReading, Run
from amdbot.pipeline.checkouts import profile_on_disk
from amdbot.pipeline.local import LocalChange, LocalTriage, as_text
from amdbot.pipeline.nightly import log_paths
from amdbot.pipeline.record import open_history
from amdbot.pipeline.suspects import CommitRange, ranker
from amdbot.prose import count
from amdbot.providers import checkout_repository, repository_name
from amdbot.render.text import web_address
from amdbot.source import Repository, Tree

NO_REPOSITORY = "local/logs"
ONE_NIGHT = timedelta(hours=12)
"""Logs with no date in their paths are of one night if they were written within this of its last."""
LATEST_END = timedelta(days=2)
"""A log that was written longer than this after its night began was only copied then."""
_DEFAULT_BRANCHES = ("upstream/HEAD", "origin/HEAD", "origin/main", "origin/master", "main", "master")


@dataclass(frozen=True)
class Nightly:
    """What the user says of the logs. A mistake is refused before any log is read."""

    repo: str | None = None
    date: str | None = None
    commit: str | None = None
    platform: str | None = None
    url: str | None = None
    exit_code: int | None = None
    workflow: str | None = None
    job: str | None = None
    git: Path | None = None

    def __post_init__(self) -> None:
        if self.url is not None and (web_address(self.url) is None or redact(self.url) != self.url):
            raise AmdbotError("--url takes the http or https address of a folder, with no secret in it")
        self._repository(), self._given_time(), self._given_commit()

    def change_to_judge(self, change: LocalChange) -> LocalChange:
        """`--git` alone only names the checkout. What ran on a change is no result of the default branch."""
        if isinstance(change, CommitRange):
            return change
        if change.diff or change.changed or change.base or change.head:
            raise AmdbotError(
                "--record stores the logs as results of the default branch, so it takes no --diff, "
                "--changed, --base or --head. Name the commit that ran with --commit"
            )
        return LocalChange()

    def profile(self) -> Profile | None:
        return profile_on_disk(None, self.git) if self.git else None

    def record(self, triage: LocalTriage, paths: list[str], settings: Settings) -> list[str]:
        """Stores every night or none. Returns sentences that say what was stored."""
        nights = self._nights(list(triage.given))
        if len(nights) > 1 and (self.commit or self.exit_code is not None):
            raise AmdbotError(
                f"The logs are of {len(nights)} nights, but --commit and --exit-code speak of one. "
                "Record each night by itself, or make them one with --date"
            )
        runs = [self._run(at, {log: triage.given[log] for log in logs}, paths) for at, logs in nights.items()]
        repo, oldest = self._repository(), min(nights)
        with open_history(settings, repo) as history:
            known = job_names(history.db, runs[0][0].workflow_id)
            with history.db.transaction(write=True):
                about = history.about()
                branch = about.default_branch or "main"
                history.describe(about.repo or repo, branch)
                for run, readings in runs:
                    on_branch = run.model_copy(update={"branch": branch})
                    record_night(history.db, on_branch, readings, triage.profile.platform)
            # Counted from these nights, so that filling in old ones does not remove them again.
            age = max((datetime.now(UTC) - oldest).days, 0)
            history.prune(settings.keep_history_days + age)
            said = [_recorded(run, repo, known.get(run.id, set())) for run, _ in runs]
            said += _if_renamed([run for run, _ in runs], known)
            if age >= settings.keep_history_days:
                said.append(
                    f"History keeps {settings.keep_history_days} days, so recording or syncing today's runs "
                    "will remove these. AMDBOT_KEEP_HISTORY_DAYS keeps more."
                )
            return said + (_read_checkout(history, self.git, triage.profile, settings) if self.git else [])

    def _repository(self) -> str:
        if self.repo is not None:
            return repository_name(self.repo)
        with suppress(AmdbotError):
            return checkout_repository(self.git or Path())
        return NO_REPOSITORY

    def _given_time(self) -> datetime | None:
        return None if self.date is None else _not_ahead(parse_time(self.date, "--date"), "--date")

    def _given_commit(self) -> str | None:
        if self.git:
            with Repository.local(self.git) as repository:
                return None if self.commit is None else repository.tree(self.commit).sha
        if self.commit is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", self.commit):
            raise AmdbotError("--commit takes a commit's hash. For a name such as HEAD, add --git DIR")
        return self.commit and self.commit.lower()

    def _nights(self, logs: list[LogFile]) -> dict[datetime, list[LogFile]]:
        if given := self._given_time():
            return {given: logs}
        nights, last = defaultdict(list), None
        for log in sorted(logs, key=_written, reverse=True):
            if (day := log_paths.night_of(log)) is None:
                last = last if last and last - _written(log) < ONE_NIGHT else _written(log)
                day = last.date()
            nights[_not_ahead(_midnight(day), f"The date of {log_paths.shown_path(log)}")].append(log)
        return dict(sorted(nights.items()))

    def _run(
        self, at: datetime, read: dict[LogFile, LogReading], paths: list[str]
    ) -> tuple[Run, dict[Id, LogReading]]:
        # Marked, so that it shares no results with a CI pipeline of that name.
        workflow = f"{_stored(self.workflow or 'Nightly')} ({LOCAL})"
        run_id, by_name = _id(workflow, at.isoformat()), defaultdict(list)
        for log in sorted(read, key=log_paths.shown_path):
            own = "/".join(filter(None, [self.platform, self.job])) if self.job else None
            by_name[_stored(own or log_paths.job_name(log, paths, self.platform))].append(log)
        jobs, readings = [], dict[Id, LogReading]()
        is_unexplained = bool(self.exit_code) and not any(each.outcome == "failed" for each in read.values())
        for name, logs in by_name.items():
            attempts = [1] * len(logs) if self.job else log_paths.attempts(logs, at.date())
            for number, log in enumerate(logs):
                state: JobState = "failed" if is_unexplained else read[log].outcome
                path, written = _stored(log_paths.shown_path(log)), _written(log)
                job = Job(
                    id=_id(run_id, name, number),
                    name=name,
                    state="passed" if state == "unknown" and self.exit_code == 0 else state,
                    attempt=attempts[number],
                    url=self._address(log, path),
                    summary=path,
                    completed_at=written if at <= written < at + LATEST_END else None,
                )
                jobs.append(job)
                readings[job.id] = read[log]
        checked_out = {each.checkouts[-1].commit for each in read.values() if each.checkouts}
        run = Run(
            id=run_id,
            workflow=workflow,
            workflow_path=f"{LOCAL}:{workflow}",
            workflow_id=_id(workflow),
            event=LOCAL,
            sha=self._given_commit() or (checked_out.pop() if len(checked_out) == 1 else ""),
            title=f"Night of {at:%Y-%m-%d}" + (f", {at:%H:%M}" if at.time() != time() else ""),
            created_at=at,
            jobs=jobs,
        )
        return run, readings

    def _address(self, log: LogFile, path: str) -> str | None:
        """Only a file within the working folder is served."""
        is_served = log_paths.origin(log) and not Path(path).is_absolute()
        return f"{self.url.rstrip('/')}/{quote(path)}" if self.url and is_served else None


def _not_ahead(at: datetime, what: str) -> datetime:
    """A run in the future would push all others out of view. East of UTC, tomorrow has begun."""
    if at > datetime.now(UTC) + timedelta(days=1):
        raise AmdbotError(f"{what}, {at:%Y-%m-%d}, is in the future. Give the night's own as --date")
    return at


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _written(log: LogFile) -> datetime:
    """Of its own file or its archive, else of its copy."""
    files = [Path(log.origin), *Path(log.origin).parents, *(report.path for report in log.reports), log.path]
    return datetime.fromtimestamp(int(next(filter(os.path.isfile, files)).stat().st_mtime), UTC)


def _stored(name: str) -> str:
    return redact(as_text(name))


def _id(*parts: object) -> str:
    """The same for the same night and job, and like no provider's."""
    return f"{LOCAL}-{sha256(repr(parts).encode()).hexdigest()[:16]}"


def _recorded(run: Run, repo: str, before: set[str]) -> str:
    states = Counter(job.state for job in run.jobs)
    told: dict[JobState, str] = {"failed": "failed", "passed": "passed", "unknown": "with no result"}
    counts = ", ".join(f"{states[state]} {words}" for state, words in told.items() if state in states)
    night = run.title.removeprefix("Night of ")
    said = f"Recorded {count(len(run.jobs), 'log')} of {night} in {repo}, as {run.workflow}: {counts}."
    replaced = before.intersection(job.name for job in run.jobs)
    return f"{said} This replaces {count(len(replaced), 'job')} of that night." if replaced else said


def _if_renamed(runs: list[Run], known: dict[Id, set[str]]) -> list[str]:
    before = {name for names in known.values() for name in names}
    names = sorted(job.name for run in runs for job in run.jobs)
    if not before or before.intersection(names):
        return []
    return [
        f"No job recorded before has any of these names, such as {names[0]}. If they are the same jobs, "
        "record from the same folder each night, or give --platform."
    ]


def _read_checkout(history: History, git: Path, profile: Profile, settings: Settings) -> list[str]:
    """Stores its code owners, and ranks the suspects of each break. Says which it could not rank."""
    with health_of(history) as health:
        due = [found for found in health.breaks if needs_ranking(found)]
    unranked = set()
    with Repository.local(git) as repository:
        if tree := _default_tree(repository):
            save_code_owners(history, tree.read_bytes)
        for found in due:
            assert found.last_green
            try:
                changes = repository.commit_changes(found.last_green.sha, found.first.sha)
            except AmdbotError as error:
                unranked.add(f"Suspects were not ranked: {str(error).partition('. ')[0]}.")
                continue
            rank = ranker(changes, profile, repository.tree(found.first.sha), settings.home / "blobs")
            suspects = rank(*first_failure(history, found)[:3])
            order = tuple(change.commits[0].sha for change in changes)
            paths = paths_by_commit(suspects, changes)
            history.save_ranking(found, Ranking(suspects=suspects, waiting=[], order=order, paths=paths))
    return sorted(unranked)


def _default_tree(repository: Repository) -> Tree | None:
    for branch in (*_DEFAULT_BRANCHES, "HEAD"):
        with suppress(AmdbotError):
            return repository.tree(branch)
    return None
