"""`smoke`: starts kernel smoke jobs on the repository's own runner. This host never builds PR code."""

import json
import re
import time
from datetime import UTC, datetime, timedelta

from amdbot.config import matches
from amdbot.model import PullRequest, Run
from amdbot.providers import Temporary
from amdbot.service.bot import smoke_results
from amdbot.service.bot.reports import refresh_soon
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Ask, Smoke, Task

SOURCES = {
    "jit-build": (".cu", ".cuh", ".hip", ".cpp"),
    "transform-parity": (".py",),
    "gemm-parity": (".py",),
}
"""The smoke jobs, and the files that each can check."""
MOST_FILES = 20


def answer(session: Session, task: Answer) -> list[Task]:
    pull = session.forge.get_pull(task.ask.pr)
    words = [word.strip(".,!") for word in task.ask.command.argument.lower().split()]
    commits = [word for word in words if re.fullmatch("[0-9a-f]{40}", word)]
    names = [word for word in words if word and word not in (*commits, "please")]
    if not set(names) <= set(SOURCES):
        session.reply(task.ask, "which_smoke", names=list(SOURCES))
        return []
    if not (set(commits) == {pull.head_sha} if commits else _was_head(session, pull, task.ask.at)):
        session.reply(task.ask, "head_moved", names=names, sha=pull.head_sha)
        return []
    changed = session.forge.compare(pull.base_branch, pull.head_sha).files
    paths = [file.path for file in changed if file.status != "removed"]
    patterns = session.profile.smoke.suggest
    files = {
        name: [path for path in paths if path.endswith(kinds) and matches(path, patterns.get(name, []))]
        for name, kinds in SOURCES.items()
    }
    if session.profile.jit.roots:  # Headers and loaders count too.
        files["jit-build"] = [path for path in paths if matches(path, patterns.get("jit-build", []))]
    chosen = names or [name for name in SOURCES if files[name]] or list(SOURCES)
    return [Smoke(place=task.place, ask=task.ask, sha=pull.head_sha, files={n: files[n] for n in chosen})]


def start(session: Session, task: Smoke) -> list[Task]:
    # Where the job can read the change, it finds what to check by itself.
    by_change = [n for n in task.files if (session.profile.jit.roots if n == "jit-build" else task.files[n])]
    base = {"base": session.forge.get_pull(task.ask.pr).base_branch}
    runs = {
        name: _start_once(
            session,
            task.ask,
            task.sha,
            name,
            base if name in by_change else {"files": json.dumps(files[:MOST_FILES])},
        )
        for name, files in task.files.items()
    }
    session.reply(
        task.ask, "smoke", runs=runs, by_change=by_change, files=task.files, sha=task.sha, most=MOST_FILES
    )
    return [refresh_soon(session, task.place, task.ask.pr, create=True)]


def _was_head(session: Session, pull: PullRequest, moment: datetime) -> bool:
    """Whether the head was the same then. A comment names no commit, and a commit's own dates can be forged.

    GitHub dates the runs of a commit, so the head must be that of the branch's last run before then. A forced
    push can have brought back an older commit, so only later runs count.
    """
    forced = session.github.last_forced_push(pull.number)
    runs = session.github.list_runs(
        branch=pull.head_branch, created_after=forced, created_before=moment, limit=100
    )
    earlier = (r for r in runs if r.head_repo == pull.head_repo and r.created_at and r.created_at < moment)
    return next((run.sha for run in earlier), None) == pull.head_sha


def _start_once(session: Session, ask: Ask, sha: str, name: str, what: dict[str, str]) -> Run:
    request = f"{ask.key}-{name}"
    for job in smoke_results.jobs_of_commit(session, ask.pr, sha):
        if job.request == request or (job.name == name and job.run.status != "completed"):
            return job.run
    # A run takes a while to be listed, so an attempt that may have got through is given that time.
    if tried := session.ledger.read_time(f"dispatched:{request}"):
        grace = timedelta(seconds=2 * session.settings.watch_seconds)
        if (wait := (tried + grace).timestamp() - time.time()) > 0:
            raise Temporary(f"The smoke job {name} has not appeared on GitHub", wait)
    session.ledger.write_time(f"dispatched:{request}", datetime.now(UTC))
    inputs = {"name": name, "pr": str(ask.pr), "sha": sha, "request": request} | what
    workflow = session.profile.smoke.workflow
    return session.github.dispatch(workflow, session.forge.default_branch(), inputs, request)
