"""Another CI service has reported on a commit: each of its runs that has ended is treated like any other."""

from amdbot.model import RED_STATES, Run
from amdbot.pipeline.linked_runs import linked_runs
from amdbot.service.bot import merge_gate
from amdbot.service.bot.reports import judges_every_pr, refresh_soon, was_posted
from amdbot.service.bot.session import Session
from amdbot.service.tasks import ChecksChanged, RunEnded, Task

BRANCH_COMMITS = 100


def checks_changed(session: Session, task: ChecksChanged) -> list[Task]:
    forge, providers = session.forge, session.github.providers
    main = forge.default_branch()
    on_main = [commit for commit in forge.branch_commits(main, BRANCH_COMMITS) if commit.sha == task.sha]
    pr = None if on_main else forge.open_pull_at(task.sha)
    if on_main:
        runs = linked_runs(providers, task.sha, main, on_main[0].committed_at)
    elif pr:
        with merge_gate.shutting_on_error(session, pr):
            runs = linked_runs(providers, task.sha, forge.get_pull(pr))
        merge_gate.shut_while_going(session, pr, runs)
    else:
        return []
    ended = [_ended(task, run, on_branch=bool(on_main)) for run in runs if run.status == "completed"]
    following: list[Task] = [each for each in ended if not session.ledger.read(each.ledger_key)]
    # A build can go on for hours after its first failure, and a check can wait for ever.
    red = sum(job.state in RED_STATES for run in runs if run.status != "completed" for job in run.jobs)
    key = f"red_checks:{task.sha}"
    is_news = str(red) != (session.ledger.read(key) or "0")
    if pr and is_news and (was_posted(session, pr) or forge.find_report(pr) or judges_every_pr(session)):
        session.ledger.write(key, str(red))
        following.append(refresh_soon(session, task.place, pr))
    return following


def _ended(task: ChecksChanged, run: Run, *, on_branch: bool) -> RunEnded:
    bare = run.model_copy(update={"jobs": [], "earlier_jobs": []})  # They are read afresh, and not queued.
    return RunEnded(
        place=task.place,
        run_id=run.id,
        attempt=run.revision,
        on_branch=on_branch,
        run=bare,
        arrival=str(task.due),
    )
