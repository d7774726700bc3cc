"""Finds the runs of other CI services that a commit's checks lead to."""

from dataclasses import replace
from datetime import datetime

from amdbot.model import PullRequest, Run
from amdbot.providers import Providers, Temporary
from amdbot.providers.other_checks import place_of
from amdbot.providers.protocols import CommitQuery
from amdbot.providers.reads import Reads


def linked_runs(
    providers: Providers, sha: str, on: PullRequest | str, committed_at: datetime | None = None
) -> list[Run]:
    """With their jobs. `on` is the commit's PR, or its branch. It raises if they are not whole."""
    forge, ci = providers
    checks = forge.checks_of(sha, reads := Reads())
    branch = on if isinstance(on, str) else ""
    query = CommitQuery(sha, reads, checks.copy, branch=branch, committed_at=committed_at)
    runs = ci.runs_of_commit(query).runs
    if reads.failed:
        raise Temporary(reads.failed[0])
    if isinstance(on, str):
        return runs
    return [run.model_copy(update=place_of(replace(query, pull=on), forge.repo)) for run in runs]
