"""Builds an example PR's snapshot, with its logs, from the files in `examples/`."""

import hashlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

import rtoml

from amdbot.demo.job_logs import EXAMPLES, Recipe, Script, play
from amdbot.model import Commit, Id, Job, JobState, PullRequest, Run, Snapshot
from amdbot.source import parse_diff

REPO = "example/sglang"
# The domain is reserved for examples, so none of these links can be taken for a real one.
SITE = f"https://github.example/{REPO}"
_AUTHOR = "example-author"
PUSHED = datetime(2026, 3, 31, 9, 0, tzinfo=UTC)


def build(name: str, pushed: datetime = PUSHED) -> tuple[Snapshot, dict[Id, str]]:
    """The snapshot, and the logs by job id."""
    table = example_table(name)
    pr = PullRequest(
        number=table["number"],
        title=table["title"],
        author=_AUTHOR,
        url=f"{SITE}/pull/{table['number']}",
        head_sha=_sha(name),
        head_branch=table["branch"],
        head_repo=f"{_AUTHOR}/sglang",
        base_branch="main",
        labels=["run-ci"],
    )
    logs: dict[Id, str] = {}
    runs = [_run(run, run_id, pr, pushed, logs) for run_id, run in enumerate(table["runs"], 10 * pr.number)]
    commit = Commit(sha=pr.head_sha, title=pr.title, author=_AUTHOR, committed_at=pushed)
    change = parse_diff((EXAMPLES / f"{name}.diff").read_bytes(), name)
    snapshot = Snapshot(
        taken_at=pushed + timedelta(hours=2),
        repo=REPO,
        url=SITE,
        default_branch="main",
        sha=pr.head_sha,
        committed_at=pushed,
        pr=pr,
        change=change.model_copy(
            update={"base_sha": _sha("main"), "head_sha": pr.head_sha, "commits": [commit]}
        ),
        runs=runs,
        required_checks=["pr-test-finish", "lint"],
        example=table["example"],
    )
    return snapshot, logs


def _run(table: dict[str, Any], run_id: int, pr: PullRequest, pushed: datetime, logs: dict[Id, str]) -> Run:
    url = f"{SITE}/actions/runs/{run_id}"
    ids = count(100 * run_id)

    def job(name: str, state: JobState) -> Job:
        job_id = next(ids)
        return Job(id=job_id, name=name, state=state, url=f"{url}/job/{job_id}", runner=f"runner-{job_id}")

    jobs = [job(name, "passed") for pattern in table["passed"] for name in _expand(pattern)]
    setups = example_table("steps")
    for recipe in map(Recipe.model_validate, table.get("jobs", [])):
        setup = [Script(**step) for step in setups[recipe.setup]]
        for name in _expand(recipe.name):
            played, log = play(recipe, setup, job(name, recipe.state), pushed + timedelta(minutes=len(jobs)))
            jobs.append(played)
            logs[played.id] = log
    return Run(
        id=run_id,
        workflow=table["workflow"],
        workflow_path=f".github/workflows/{table['file']}",
        workflow_id=run_id,
        event="pull_request",
        conclusion="failure" if any(job.state == "failed" for job in jobs) else "success",
        sha=pr.head_sha,
        branch=pr.head_branch,
        head_repo=pr.head_repo,
        author=pr.author,
        title=pr.title,
        pr=pr.number,
        url=url,
        created_at=pushed,
        jobs=jobs,
    )


def _expand(pattern: str) -> Iterator[str]:
    before, *rest = re.split(r"[{}]", pattern)
    choices, after = rest or ("", "")
    return (before + choice + after for choice in choices.split(","))


def example_table(name: str) -> dict[str, Any]:
    return rtoml.loads((EXAMPLES / f"{name}.toml").read_text("utf-8"))


def _sha(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:40]
