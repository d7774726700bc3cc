"""`rerun`: the failures that are judged unrelated, and no others, each at most once for one command.

GitHub reruns either all the red jobs of a run or a single one, and nothing while the run is going.
So a run with only unrelated failures is rerun at once, and any other a job at a time.
"""

from collections.abc import Callable
from datetime import datetime

from amdbot.model import RED_STATES, Id, Job, JobLink, JobReport, Run
from amdbot.pipeline.result import Triage
from amdbot.prose import code, count
from amdbot.providers import Refused, RunInProgress
from amdbot.service.bot.flow import Flow, wait_for_runs, why_outdated
from amdbot.service.bot.session import Session
from amdbot.service.tasks import Answer, Ask, Choice, Rerun, RerunPlan, Task

_RELATED = {
    "likely": "likely caused by this PR",
    "possibly": "possibly caused by this PR",
    "unknown": "nothing shows that it is unrelated",
}


def answer(session: Session, task: Answer) -> list[Task]:
    return [Rerun(place=task.place, ask=task.ask, **dict(make_plan(session, task.ask.pr)))]


def workflow(flow: Flow, task: Rerun) -> None:
    plan = RerunPlan(sha=task.sha, choices=task.choices, going=task.going)
    carry_out(flow, task.ask.pr, plan, task.ask.at, lambda now: flow.step(_reply, task.ask, now))


def carry_out(
    flow: Flow, pr: int, plan: RerunPlan, asked: datetime, tell: Callable[[RerunPlan], None]
) -> None:
    why = None
    while not why:
        if plan.going:
            plan = flow.step(_judge_ended_runs, pr, plan)
        plan = flow.step(_start_what_can, pr, plan)
        tell(plan)
        runs = [link.id for link in plan.going] + [choice.run_id for choice in _waiting(plan.choices)]
        if not runs:
            return
        why = wait_for_runs(flow, pr, plan.sha, dict.fromkeys(runs, 1), asked)
    tell(_give_up(plan, why))


def make_plan(session: Session, pr: int) -> RerunPlan:
    triage = session.whole_triage(pr)
    runs = triage.evidence.snapshot.runs
    going = [run for run in runs if run.status != "completed"]
    # Asking twice while a job is being rerun does not rerun it twice.
    busy = [
        _choice(job, run.id, "it was already being rerun")
        for run in going
        for job in run.jobs
        if job.state == "pending" and _red_before(job.name, run)
    ]
    return RerunPlan(
        sha=triage.report.sha or "",
        choices=busy + _choose(triage, [run for run in runs if run not in going]),
        going=[JobLink(id=run.id, name=run.workflow, url=run.url) for run in going],
    )


def _reply(session: Session, ask: Ask, plan: RerunPlan) -> None:
    session.reply(ask, "rerun", plan=plan)


def _choose(triage: Triage, runs: list[Run]) -> list[Choice]:
    cap = triage.profile.bot.reruns_per_commit
    reports = {job.id: job for job in triage.report.jobs}
    reruns = {job.id: _red_before(job.name, run) for run in triage.evidence.snapshot.runs for job in run.jobs}

    def why_not(job: JobReport) -> str:
        if job.related != "unlikely":
            return _RELATED[job.related]
        if any(reruns[job_id] >= cap for job_id in job.folded_under or [job.id]):
            return f"the cap of {count(cap, 'rerun')} for one commit is reached"
        return ""

    red = [(job, run) for run in runs for job in run.jobs if job.state in RED_STATES]
    # Rerunning a root also reruns the cascades that need it.
    red.sort(key=lambda pair: bool(reports[pair[0].id].folded_under))
    return [_choice(job, run.id, why_not(reports[job.id])) for job, run in red]


def _judge_ended_runs(session: Session, pr: int, plan: RerunPlan) -> RerunPlan:
    if not any(session.ci.get_run(run.id).status == "completed" for run in plan.going):
        return plan
    triage = session.whole_triage(pr)
    if triage.report.sha != plan.sha:
        return _give_up(plan, "the PR has a new commit")
    runs = [run for run in triage.evidence.snapshot.runs if run.id in {link.id for link in plan.going}]
    ended = [run for run in runs if run.status == "completed"]
    still_going = {run.id for run in runs if run not in ended}
    decided = {(choice.run_id, choice.job.name) for choice in plan.choices}
    new = [choice for choice in _choose(triage, ended) if (choice.run_id, choice.job.name) not in decided]
    going = [link for link in plan.going if link.id in still_going]
    return plan.model_copy(update={"choices": plan.choices + new, "going": going})


def _start_what_can(session: Session, pr: int, plan: RerunPlan) -> RerunPlan:
    if why := why_outdated(session, pr, plan.sha):
        return _give_up(plan, why)
    changed: dict[Id, Choice] = {}
    for run_id in dict.fromkeys(choice.run_id for choice in _waiting(plan.choices)):
        (run,) = session.ci.with_jobs([session.ci.get_run(run_id)], lambda job: False)
        waiting = [choice for choice in _waiting(plan.choices) if choice.run_id == run_id]
        changed |= {choice.job.id: choice for choice in _advance(session, run, waiting)}
    return plan.model_copy(update={"choices": [changed.get(c.job.id, c) for c in plan.choices]})


def _advance(session: Session, run: Run, waiting: list[Choice]) -> list[Choice]:
    """The choices that this step settles. GitHub's own record says what has been rerun, by anyone."""
    red = {job.id: job for job in run.jobs if job.state in RED_STATES}
    names = {job.name for job in run.jobs}
    ended = run.status == "completed"
    done = [c for c in waiting if c.job.id not in red and (ended or c.job.name in names)]
    todo = [c for c in waiting if c not in done]
    if not (todo and ended):
        return _as(done, "rerun")
    every_red_job = len(todo) == len(red)
    batch = todo if every_red_job else todo[:1]
    try:
        started = session.ci.rerun(run, None if every_red_job else red[batch[0].job.id])
    except RunInProgress:
        started = False
    except Refused as error:
        return _as(done, "rerun") + _as(todo, "left", code(error, 300))
    return _as(done + batch if started else done, "rerun")


def _give_up(plan: RerunPlan, why: str) -> RerunPlan:
    choices = [_as([c], "left", why)[0] if c.state == "waiting" else c for c in plan.choices]
    choices += [Choice(job=run, run_id=run.id, state="left", why=why) for run in plan.going]
    return plan.model_copy(update={"choices": choices, "going": []})


def _choice(job: Job, run_id: Id, why_not: str) -> Choice:
    link = JobLink(id=job.id, name=job.name, url=job.url)
    return Choice(job=link, run_id=run_id, state="left" if why_not else "waiting", why=why_not)


def _as(choices: list[Choice], state: str, why: str = "") -> list[Choice]:
    return [choice.model_copy(update={"state": state, "why": why}) for choice in choices]


def _waiting(choices: list[Choice]) -> list[Choice]:
    return [choice for choice in choices if choice.state == "waiting"]


def _red_before(name: str, run: Run) -> int:
    return sum(job.name == name and job.state in RED_STATES for job in run.earlier_jobs)
