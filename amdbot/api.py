"""amdbot for Python programs. The names in `__all__` keep working in later releases; no others do."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from amdbot.config import Profile, Settings, load_profile
from amdbot.errors import AmdbotError
from amdbot.model import Report
from amdbot.pipeline import posting, snapshots
from amdbot.pipeline.local import LocalChange, gather_logs
from amdbot.pipeline.nightly import Nightly
from amdbot.pipeline.own_checkout import with_checkout
from amdbot.pipeline.remote import triage_target
from amdbot.providers.github import open_target
from amdbot.render import as_json, markdown

__all__ = ["AmdbotError", "Report", "as_json", "explain", "markdown", "replay", "triage"]

File = str | PathLike[str]


def triage(
    target: str | int | None = None,
    *,
    checkout: File = ".",
    repo: str | None = None,
    pr: int | None = None,
    profile: File | None = None,
    post: bool = False,
    save: File | None = None,
) -> Report:
    """As `amdbot triage` in the folder `checkout`. With no target, it is of the current branch."""
    settings, chosen, text = Settings.load(), _chosen(profile), None if target is None else str(target)
    with open_target(text, settings, repo=repo, pr=pr, folder=Path(checkout)) as (github, where):
        result = triage_target(github.providers, where, settings, chosen, to_post=post)
        if save:
            snapshots.save(result, Path(save))
        if post:
            posting.post(result, settings, github)
    return with_checkout(result.report, where)


def replay(folder: File, *, profile: File | None = None) -> Report:
    """As `amdbot triage --snapshot`."""
    return snapshots.replay(Path(folder), _chosen(profile)).report


def explain(
    *logs: File,
    git: File | None = None,
    base: str | None = None,
    head: str | None = None,
    diff: File | None = None,
    changed: Sequence[str] = (),
    base_logs: Sequence[File] = (),
    job: str | None = None,
    workflow: str | None = None,
    profile: File | None = None,
    record: bool = False,
    repo: str | None = None,
    date: str | None = None,
    commit: str | None = None,
    platform: str | None = None,
    url: str | None = None,
    exit_code: int | None = None,
) -> Report:
    """As `amdbot explain`."""
    if not logs:
        raise AmdbotError("Give at least one log")
    if isinstance(changed, str) or isinstance(base_logs, str | PathLike):
        raise AmdbotError("`changed` and `base_logs` take a list of paths, not one path")
    change = LocalChange(Path(git) if git else None, base, head, Path(diff) if diff else None, list(changed))
    paths, chosen, settings = [fspath(log) for log in logs], _chosen(profile), Settings.load()
    if not record and any(each is not None for each in (repo, date, commit, platform, url, exit_code)):
        raise AmdbotError("`repo`, `date`, `commit`, `platform`, `url` and `exit_code` need `record=True`")
    nightly = (
        Nightly(repo, date, commit, platform, url, exit_code, workflow, job, change.git) if record else None
    )
    if nightly:
        change, chosen = nightly.change_to_judge(change), chosen or nightly.profile()
    bases = [fspath(log) for log in base_logs]
    result = gather_logs(paths, change, chosen, settings, base_logs=bases, job=job, workflow=workflow)
    if nightly:
        nightly.record(result, paths, settings)
    return result.report


def _chosen(profile: File | None) -> Profile | None:
    return load_profile(fspath(profile)) if profile else None
