"""`settle`: runs the experiments that could change the PR's open rows, until none is left."""

from collections.abc import Callable
from datetime import UTC, datetime

from amdbot.model import Experiment, Id, Value, Verdict
from amdbot.pipeline.settling import start_due
from amdbot.pipeline.trials import with_refusals
from amdbot.service.bot.flow import Flow, wait_for_runs, why_outdated
from amdbot.service.bot.reports import refresh_soon
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Ask, Refresh, RepoRef, RunEnded, Settle, SettleUnasked, Task


class Progress(Value):
    sha: str
    verdict: Verdict
    experiments: list[Experiment]
    open_rows: int
    awaited: dict[Id, int]
    """By run, the attempt whose end may open a row."""
    ended: str | None = None
    """Prose: why it stopped before its experiments had."""


def answer(session: Session, task: Answer) -> list[Task]:
    return [Settle(place=task.place, ask=task.ask, sha=session.forge.get_pull(task.ask.pr).head_sha)]


def after_run(session: Session, task: RunEnded) -> list[Task]:
    """A PR's run that failed is settled unasked, where the profile says so."""
    if task.on_branch or (task.run and task.run.conclusion in ("success", "skipped")):
        return []
    if not session.profile.experiments.automatic:
        return []
    run = task.run or session.ci.get_run(task.run_id)
    if not (run.event.startswith("pull_request") and (pr := session.forge.pull_of_run(run))):
        return []
    cause = f"{run.id}-{run.attempt}"
    return [SettleUnasked(place=task.place, pr=pr, sha=run.sha, cause=cause, at=datetime.now(UTC))]


def workflow(flow: Flow, task: Settle) -> None:
    def tell(progress: Progress) -> None:
        flow.step(_reply, task.ask, progress)
        flow.submit(flow.step(_refresh, task.place, task.ask.pr))

    carry_out(flow, task.ask.pr, task.sha, task.ask.at, tell)


def unasked_workflow(flow: Flow, task: SettleUnasked) -> None:
    def tell(progress: Progress) -> None:
        if any(each.state not in ("due", "blocked") for each in progress.experiments):
            flow.submit(flow.step(_refresh, task.place, task.pr))

    if not flow.step(why_outdated, task.pr, task.sha):
        carry_out(flow, task.pr, task.sha, task.at, tell, unasked=True)


def carry_out(
    flow: Flow, pr: int, sha: str, asked: datetime, tell: Callable[[Progress], None], *, unasked: bool = False
) -> None:
    refused: list[Experiment] = []
    while True:
        planned = flow.step(_plan, pr, sha, refused)
        if unasked and planned.verdict == "pr_caused":
            return tell(planned)  # Its author will push again, and the open rows may go with that.
        progress = flow.step(_start, pr, planned)
        blocked = [each for each in progress.experiments if each.state == "blocked"]
        if new := [each for each in blocked if each not in planned.experiments and each not in refused]:
            refused += new
            continue
        tell(progress)
        if progress.ended or not (attempts := _awaited(progress)):
            return None
        if why := wait_for_runs(flow, pr, sha, attempts, asked):
            return tell(progress.model_copy(update={"ended": why}))


def _plan(session: Session, pr: int, sha: str, refused: list[Experiment]) -> Progress:
    triage = with_refusals(session.whole_triage(pr), refused)
    report, runs = triage.report, triage.evidence.snapshot.runs
    return Progress(
        sha=sha,
        verdict=report.verdict,
        experiments=report.experiments if report.sha == sha else [],
        open_rows=sum(row.related == "possibly" for group in report.groups for row in group.rows),
        awaited={run.id: run.attempt for run in runs if run.status != "completed"},
    )


def _start(session: Session, pr: int, progress: Progress) -> Progress:
    if why := why_outdated(session, pr, progress.sha):
        return progress.model_copy(update={"ended": why})
    pull = session.forge.get_pull(pr)
    started = start_due(
        session.github.providers, session.settings, session.profile, pull, progress.experiments
    )
    return progress.model_copy(update={"experiments": started})


def _awaited(progress: Progress) -> dict[Id, int]:
    going = [
        (each.run_id, each) for each in progress.experiments if each.is_going and each.run_id is not None
    ]
    waiting = {run_id: each.attempt - 1 for run_id, each in going if each.state == "waiting"}
    return (
        progress.awaited
        | waiting
        | {run_id: each.attempt for run_id, each in going if each.state == "running"}
    )


def _reply(session: Session, ask: Ask, progress: Progress) -> None:
    session.reply(ask, "settle", progress=progress, going=bool(_awaited(progress)) and not progress.ended)


def _refresh(session: Session, place: RepoRef, pr: int) -> Refresh:
    return refresh_soon(session, place, pr, create=True)
