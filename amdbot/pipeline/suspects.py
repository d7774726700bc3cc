"""Ranks the commits between a green and a red one, for `explain --suspects` and for main's breaks."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from amdbot.config import Profile, Settings
from amdbot.errors import AmdbotError
from amdbot.model import Change, Failure, Id, Job, JudgedFailure, Report, Row, Run, Trait
from amdbot.model.suspects import Suspect
from amdbot.pipeline.local import LocalChange
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import Revisions
from amdbot.triage.suspects import rank

if TYPE_CHECKING:
    from amdbot.source import Tree

MOST_FAILURES = 20
"""Of one report. Each further one would take as long as the first."""


def ranker(
    changes: list[Change], profile: Profile, tree: "Tree | None" = None, cache: Path | None = None
) -> Callable[[Run, Job, Failure], list[Suspect]]:
    """`changes` are one commit each, the oldest first, and `tree` is the last one's."""
    from amdbot.source.git.cache import BlobCache
    from amdbot.source.suspects.clues import ClueFinder

    finder = ClueFinder(changes, profile, tree, BlobCache(cache))
    commits = [change.commits[0] for change in changes]
    return lambda run, job, failure: rank(commits, finder.clues(run, job, failure))


class CommitRange(LocalChange):
    """The commits after a green `base`, up to a red `head`."""

    def read(self) -> tuple[Change | None, Revisions]:
        """Without the head's tree: seeking the tests of so large a change takes longer than the ranking."""
        ends = LocalChange(self.git, self._commits[0].base_sha, self._commits[-1].head_sha)
        change, revisions = ends.read()
        return change, revisions._replace(head=None)

    def with_suspects(self, triage: Triage, settings: Settings) -> Report:
        """The report, in which each failure has its suspects."""
        report, repository, head = triage.report, triage.revisions.repository, self._commits[-1].head_sha
        assert repository and head
        places = {job.id: (run, job) for run in triage.evidence.snapshot.runs for job in run.jobs}
        wanted = [(job.id, f) for job in report.jobs for f in job.failures if not f.has(Trait.NO_RESULT)]
        with repository:
            ranked = ranker(self._commits, triage.profile, repository.tree(head), settings.home / "blobs")
            found = {(id_, f.fingerprint): ranked(*places[id_], f) for id_, f in wanted[:MOST_FAILURES]}
        cut = [f"Suspects are ranked for {MOST_FAILURES} of the {len(wanted)} failures."]
        return _filled(report, found, cut * (len(wanted) > MOST_FAILURES))

    @cached_property
    def _commits(self) -> list[Change]:
        from amdbot.source import Repository

        if not (self.git and self.base):
            raise AmdbotError("--suspects needs --git DIR, and the last green commit as --base")
        with Repository.local(self.git) as repository:
            return repository.commit_changes(self.base, self.head or "HEAD")


def _filled(report: Report, found: dict[tuple[Id, str], list[Suspect]], notes: list[str]) -> Report:
    def failure_of(job_id: Id, failure: JudgedFailure) -> JudgedFailure:
        return failure.model_copy(update={"suspects": found.get((job_id, failure.fingerprint), [])})

    def row_of(row: Row) -> Row:
        return row.model_copy(update={"failure": row.failure and failure_of(row.jobs[0].id, row.failure)})

    jobs = [j.model_copy(update={"failures": [failure_of(j.id, f) for f in j.failures]}) for j in report.jobs]
    groups = [g.model_copy(update={"rows": list(map(row_of, g.rows))}) for g in report.groups]
    return report.model_copy(update={"jobs": jobs, "groups": groups, "notes": report.notes + notes})
