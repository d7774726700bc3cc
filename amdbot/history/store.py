"""One repository's history."""

import json
import shutil
import sqlite3
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Self

from amdbot.config import Profile, Settings
from amdbot.config.settings import FORMER_FOLDER, HISTORY_FILE
from amdbot.files import private_file
from amdbot.history import merging, notes, pruning, recording, workflows
from amdbot.history.database import DAY, Database, pack, unpack
from amdbot.history.notes import About
from amdbot.history.overrides import Overrides
from amdbot.history.queries import past_results
from amdbot.history.queries.values import Break, Ranking
from amdbot.history.schema import IS_OF_CI
from amdbot.history.verdicts import Verdicts
from amdbot.model import Id, LogReading, PastResult, Report, Run, TestId


def history_file(settings: Settings, repo: str) -> Path:
    return settings.folder(repo) / HISTORY_FILE


def recorded_repositories(settings: Settings) -> list[str]:
    """In lower case."""
    return sorted(
        "/".join(file.parent.parts[-2:]) for file in settings.folder("").glob(f"*/*/{HISTORY_FILE}")
    )


class History:
    """Any number of processes may open one file. Each thread needs a `History` of its own."""

    def __init__(self, path: Path) -> None:
        self.db = Database(path)
        self.overrides, self.verdicts = Overrides(self.db), Verdicts(self.db)
        for former in path.parent.glob(f"{FORMER_FOLDER}/*/"):
            self._take_over(former)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def merge(self, other: "History") -> None:
        with self.db.transaction(write=True) as db, other.db.transaction() as source:
            merging.merge(db, source)

    def check(self) -> None:
        """Raises if the file is damaged anywhere."""
        with self.db.transaction() as db:
            if (problem := db.value("PRAGMA quick_check(1)")) != "ok":
                raise sqlite3.DatabaseError(problem)

    def copy_to(self, file: Path) -> None:
        """As one compact file, with no trace of deleted rows."""
        file.unlink(missing_ok=True)
        private_file(file)
        self.db.execute("VACUUM INTO ?", [str(file)])

    def _take_over(self, former: Path) -> None:
        """Merges what was stored under a former name of the repository."""
        with History(former / HISTORY_FILE) as other:
            if name := self.about().repo:
                other.describe(name)
            self.merge(other)
        shutil.rmtree(former, ignore_errors=True)

    def about(self) -> About:
        with self.db.transaction() as db:
            return notes.read_about(db)

    def describe(
        self,
        repo: str,
        default_branch: str | None = None,
        profile: Profile | None = None,
        *,
        example: str | None = None,
    ) -> None:
        """Stores what is given and keeps the rest. Until the default branch is known, no run is on main."""
        given: dict[str, object] = {"repo": repo, "default_branch": default_branch, "example": example}
        if profile:
            given |= {"public": profile.bot.public, "rollups": profile.jobs.rollups}
        with self.db.transaction(write=True) as db:
            update = {key: value for key, value in given.items() if value is not None}
            notes.write_about(db, notes.read_about(db).model_copy(update=update))

    def close_pages(self) -> None:
        """Until a profile opens them again."""
        with self.db.transaction(write=True) as db:
            notes.write_about(db, notes.read_about(db).model_copy(update={"public": False}))

    def record(self, run: Run, readings: dict[Id, LogReading], platform: Callable[[str], str]) -> None:
        """Stores every finished job, read or not. Recording a run again only adds to what is known."""
        with self.db.transaction(write=True) as db:
            recording.record(db, run, readings, platform)

    def reading(self, job_id: Id) -> LogReading | None:
        """What the job's log said, if it was read."""
        with self.db.transaction() as db:
            query = "SELECT reading FROM readings WHERE job_id = ? AND from_log"
            packed = db.value(query, [recording.job_row(db, job_id)])
            return unpack(LogReading, packed) if packed else None

    def workflow_of(self, run: Run) -> str:
        """The run's workflow as history calls it."""
        with self.db.transaction() as db:
            return workflows.find_label(db, run)

    def past_results(
        self,
        platform: str,
        tests: list[TestId],
        fingerprints: list[str],
        *,
        workflow: str | None = None,
        around: datetime | None = None,
    ) -> list[PastResult]:
        """The newest results of these tests and fingerprints on a platform, and its results as a whole.

        A result of the whole has no test; a pass needs every shard green. `around` adds the last results
        before that time, for a run that is older than all the newest.
        """
        with self.db.transaction() as db:
            return past_results.past_results(db, platform, tests, fingerprints, workflow, around)

    def save_report(self, report: Report) -> None:
        """Keeps the newest report of each PR. One that is about no PR is not kept."""
        if report.pr is None:
            return
        at = report.generated_at.timestamp()
        row = report.model_dump(include={"pr", "verdict", "title", "sha"}) | {
            "at": at,
            "report": pack(report),
        }
        with self.db.transaction(write=True) as db:
            db.put_newer("reports", row)

    def last_report(self, pr: int) -> Report | None:
        with self.db.transaction() as db:
            packed = db.value("SELECT report FROM reports WHERE pr = ?", [pr])
            return unpack(Report, packed) if packed else None

    def save_posted_report(self, report: Report) -> None:
        with self.db.transaction(write=True) as db:
            row = {"pr": report.pr, "at": report.generated_at.timestamp(), "report": pack(report)}
            db.put("posted_reports", [row])

    def posted_report(self, pr: int) -> Report | None:
        with self.db.transaction() as db:
            packed = db.value("SELECT report FROM posted_reports WHERE pr = ?", [pr])
            return unpack(Report, packed) if packed else None

    def prs_awaiting(self, run: Run) -> list[int]:
        """Those whose comment lists this run as an experiment that is going."""
        since = run.created_at.timestamp() if run.created_at else 0
        with self.db.transaction() as db:
            rows = db.rows("SELECT pr, report FROM posted_reports WHERE at >= ?", [since])
            listed = {row["pr"]: unpack(Report, row["report"]).experiments for row in rows}
        return [pr for pr, some in listed.items() if any(e.is_going and e.run_id == run.id for e in some)]

    def runs_of_commit(self, sha: str) -> dict[Id, int]:
        """By run, the last attempt that is known to have ended, or 0."""
        query = f"""SELECT external_id, attempt - (status != 'completed') AS ended FROM runs
            WHERE sha = ? AND {IS_OF_CI}"""
        with self.db.transaction() as db:
            return {row["external_id"]: row["ended"] for row in db.rows(query, [sha])}

    def has_failed(self, workflow_id: Id, since: datetime) -> bool:
        """A job of the workflow has failed in a run made since then, on any branch."""
        query = """SELECT 1 FROM runs JOIN jobs ON run_id = runs.id
            WHERE workflow_id = ? AND runs.at >= ? AND result = 'failed' LIMIT 1"""
        with self.db.transaction() as db:
            return bool(db.row(query, [workflow_id, since.timestamp()]))

    def runs_with_unread_logs(self) -> list[Id]:
        query = f"""SELECT DISTINCT runs.external_id FROM readings JOIN jobs ON jobs.id = job_id
            JOIN runs ON runs.id = run_id WHERE NOT from_log AND state != 'cancelled' AND {IS_OF_CI}"""
        with self.db.transaction() as db:
            return [row["external_id"] for row in db.rows(query)]

    def failed_job(self, job_id: Id) -> tuple[Run, LogReading]:
        """A job in which a cause was seen, alone in its run, with what its log said."""
        with self.db.transaction() as db:
            return recording.failed_job(db, job_id)

    def save_ranking(self, found: Break, ranking: Ranking) -> None:
        """Stores a break's suspects. They hold for as long as the break has the same range of commits."""
        if found.last_green is None:
            raise ValueError("A break with no last green has no range to rank")
        key = {"cause": found.key, "green_sha": found.last_green.sha, "red_sha": found.first.sha}
        with self.db.transaction(write=True) as db:
            db.put("suspects", [key | {"at": time.time(), "ranking": pack(ranking)}])

    def cursor(self, name: str) -> str | None:
        with self.db.transaction() as db:
            return notes.read_note(db, f"cursor {name}")

    def save_cursor(self, name: str, cursor: str) -> None:
        with self.db.transaction(write=True) as db:
            notes.write_note(db, f"cursor {name}", cursor)

    def is_synced(self, run: Run) -> bool:
        with self.db.transaction() as db:
            query = "SELECT 1 FROM synced WHERE external_id = ? AND attempt >= ?"
            return bool(db.row(query, [run.id, run.attempt]))

    def mark_synced(self, runs: list[Run]) -> None:
        with self.db.transaction(write=True) as db:
            db.put("synced", ({"external_id": run.id, "attempt": run.attempt} for run in runs))

    def save_tracker_url(self, workflow: str, url: str) -> None:
        with self.db.transaction(write=True) as db:
            db.put("trackers", [{"workflow": workflow, "url": url}])

    def tracker_keys(self, workflow: str) -> list[str]:
        """The key of a workflow's issue, which a rename leaves alone, and then those that it may have had."""
        with self.db.transaction() as db:
            path = db.value("SELECT path FROM workflows WHERE label = ?", [workflow])
            former = db.value("SELECT former_keys FROM trackers WHERE workflow = ?", [workflow])
        return [path or workflow, workflow, *json.loads(former or "[]")]

    def tracker_urls(self) -> dict[str, str]:
        with self.db.transaction() as db:
            return {row["workflow"]: row["url"] for row in db.rows("SELECT * FROM trackers")}

    def trackers_of(self, runs: list[Run]) -> dict[str, str]:
        """The addresses of their workflows' issues, by the names that the runs give the workflows."""
        urls = self.tracker_urls()
        return {run.workflow: url for run in runs if (url := urls.get(self.workflow_of(run)))}

    def prune(self, days: int) -> int:
        """Removes the runs and reports older than this, and returns how many runs."""
        return pruning.prune(self.db, time.time() - days * DAY)
