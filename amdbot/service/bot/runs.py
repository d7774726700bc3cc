"""A run has ended: it goes into history, and the report of its PR is refreshed."""

import time
from datetime import UTC, datetime

from amdbot.model import BRANCH_EVENTS, Job, Run
from amdbot.monitor.suspects import rank_suspects
from amdbot.pipeline.record import open_history, record_runs
from amdbot.service.bot import breaks, merge_gate, smoke_results
from amdbot.service.bot.reports import judges_every_pr, refresh_soon, was_posted
from amdbot.service.bot.session import Session
from amdbot.service.tasks import RepoRef, RunEnded, Task
from amdbot.triage import is_red
from amdbot.triage.controls import RECENT

RED = ("failure", "timed_out", "startup_failure")


def run_ended(session: Session, task: RunEnded) -> list[Task]:
    run = task.run
    if run is None or run.workflow == run.workflow_path:  # The event did not give the workflow's name.
        run = session.ci.get_run(task.run_id)
    merge_gate.shut_after(session, run)
    if job := smoke_results.job_of(session, run):
        return [refresh_soon(session, task.place, job.pr, create=True)]
    pr = session.forge.pull_of_run(run)
    refresh = _refresh(session, task.place, run, pr) if pr else None
    following: list[Task] = [refresh] if refresh else []
    if session.lasting and not session.ledger.read(task.ledger_key):
        own = run.model_copy(update={"pr": pr if run.event.startswith("pull_request") else None})
        if _record(session, own):
            session.ledger.write(task.ledger_key, "recorded")
        elif task.failures + 1 < session.settings.attempts:
            wait = session.settings.poll_seconds * 2**task.failures
            following.append(task.again(time.time() + wait, failures=task.failures + 1))
    # A run of the branch may begin or end a break, and a dispatched one may be a search's or a control.
    if session.lasting and not pr and run.event in (*BRANCH_EVENTS, "workflow_dispatch"):
        with open_history(session.settings, session.forge.repo) as history:
            following += [refresh_soon(session, task.place, each) for each in history.prs_awaiting(run)]
        breaks.look_after(session)
    return following


def _record(session: Session, run: Run) -> bool:
    """False if a log could not be fetched for the moment."""
    settings, profile, on_branch = session.settings, session.profile, run.event in BRANCH_EVENTS
    with open_history(settings, session.forge.repo) as history:
        # Passes count only beside failures, so a workflow that never fails need not cost a request each time.
        is_plain_pass = run.conclusion in ("success", "skipped") and run.attempt == 1 and not on_branch
        if is_plain_pass and not history.has_failed(run.workflow_id, datetime.now(UTC) - RECENT):
            history.record(run, {}, profile.platform)
            return True
    # The default branch's passing logs are what shows that a test used to pass.
    on_main = on_branch and run.branch == session.forge.default_branch()
    annotate = is_red if on_branch else _log_may_not_say_why
    lacking = record_runs(
        session.github.providers, [run], settings, profile, passing_logs=on_main, annotate=annotate
    )
    if on_branch:
        rank_suspects(session.forge, settings, profile)
    return not any(log.retryable for log in lacking.get(run.id, []))


def _log_may_not_say_why(job: Job) -> bool:
    """When a step fails, its log holds the annotations' text. A lost runner or a time limit fails no step."""
    return is_red(job) and (
        job.state == "cancelled" or all(step.conclusion != "failure" for step in job.steps)
    )


def _refresh(session: Session, ref: RepoRef, run: Run, pr: int) -> Task | None:
    bot = session.profile.bot
    create = bot.comment_on_red and run.conclusion in RED
    exists = was_posted(session, pr) or session.forge.find_report(pr) is not None
    if not (create or exists or judges_every_pr(session) or session.github.has_unlisted_comments(pr)):
        return None
    pull = session.forge.get_pull(pr)
    if (pull.head_sha != run.sha and run.event != "merge_group") or not (exists or pull.open):
        return None
    return refresh_soon(session, ref, pr, create=create and pull.open, ended={run.id: run.attempt})
