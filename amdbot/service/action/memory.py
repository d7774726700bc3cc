"""Keeps history between the Action's runs, in an artifact that each run uploads.

Not in a cache: GitHub shares the default branch's with every workflow there, some of which may run a PR's
code, and does not say who wrote one. An artifact belongs to one run, whose workflow and event GitHub names.

Runs overlap, so several stores can each know something. A run merges them, and notes their ids in its own.
Only a later run, which has read that store, deletes them.
"""

import json
import logging
import tempfile
from pathlib import Path

from amdbot.config import Settings
from amdbot.config.settings import HISTORY_FILE
from amdbot.errors import AmdbotError
from amdbot.files import private_folder
from amdbot.history import History, history_file
from amdbot.model import Id
from amdbot.providers.github import GitHub
from amdbot.service.action import questions

ARTIFACT = "amdbot-history"
UPLOAD = f"upload/{HISTORY_FILE}"
"""Under AMDBOT_HOME."""
TRUSTED_EVENTS = ("issue_comment", "workflow_run", "status", "check_run", "schedule")
"""For these GitHub runs the default branch's copy of a workflow, and never a PR's."""
MOST_BYTES = 200 * 2**20
MOST_TRIED = 10
MOST_DELETED = 10
MERGED = "merged artifacts"

log = logging.getLogger(__name__)


def restore(github: GitHub, workflow_path: str) -> None:
    """Fills history from the stores of this workflow's runs. One that cannot be used is left for later."""
    listed = github.list_artifacts(ARTIFACT)
    held: set[int] = set()
    files: dict[int, Path] = {}
    tried = 0
    private_folder(github.settings.home)
    with tempfile.TemporaryDirectory(dir=github.settings.home) as folder:
        for artifact in listed:
            if artifact["id"] in held or (tried := tried + 1) > MOST_TRIED:
                continue
            try:
                _check_writer(github, artifact["workflow_run"]["id"], workflow_path)
                file = Path(folder, f"{artifact['id']}.db")
                held |= _unpack(github.download_artifact(artifact, MOST_BYTES), file)
                files[artifact["id"]] = file
            except AmdbotError as error:
                log.warning("Ignoring the stored history in artifact %s: %s", artifact["id"], error)
        superseded = [artifact for artifact in listed if artifact["id"] in held]
        merged = [*files, *(artifact["id"] for artifact in superseded)]
        _install(list(files.values()), github.settings, github.repo, merged)
    log.info("Restored history", extra={"artifacts": list(files)})
    try:
        for artifact in superseded[:MOST_DELETED]:
            github.delete_artifact(artifact)
    except AmdbotError as error:
        log.info("Older stores are left to expire: %s", error)


def save(settings: Settings, repo: str) -> None:
    """Writes the file that the workflow uploads: history alone, and as many days of it as fit."""
    file, days = settings.home / UPLOAD, settings.keep_history_days
    with History(history_file(settings, repo)) as history:
        questions.save(history, settings.home)
        history.copy_to(file)
        while days and file.stat().st_size > MOST_BYTES:
            if history.prune(days := days // 2):
                history.copy_to(file)


def _check_writer(github: GitHub, run_id: Id, workflow_path: str) -> None:
    run = github.get_run(run_id)
    if run.workflow_path != workflow_path or run.event not in TRUSTED_EVENTS:
        raise AmdbotError(f"It is from a {run.event} run of {run.workflow_path}")


def _unpack(content: dict[str, bytes], file: Path) -> set[int]:
    """Returns the ids of the stores that it already holds."""
    if not content.get(HISTORY_FILE):
        raise AmdbotError(f"It has no {HISTORY_FILE}")
    file.write_bytes(content[HISTORY_FILE])
    with History(file) as history:
        history.check()
        return set(json.loads(history.cursor(MERGED) or "[]"))


def _install(files: list[Path], settings: Settings, repo: str, merged: list[int]) -> None:
    """The largest is taken as it is, since merging costs time for each run that it adds."""
    target = history_file(settings, repo)
    files = sorted(files, key=lambda file: file.stat().st_size)
    if files and not target.exists():
        with History(files.pop()) as largest:
            largest.copy_to(target)
    with History(target) as history:
        for file in files:
            with History(file) as other:
                history.merge(other)
                questions.merge(history, other)
        questions.restore(history, settings.home)
        history.save_cursor(MERGED, json.dumps(merged))
