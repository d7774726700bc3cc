"""Starts the experiments that a report says are due."""

from amdbot.config import Profile, Settings
from amdbot.model import Experiment, PullRequest
from amdbot.pipeline.starting import Budget, rerun_once, start_once
from amdbot.prose import code
from amdbot.providers import CiProvider, Providers, Refused, RunInProgress
from amdbot.providers.starting import JobOrder


def start_due(
    providers: Providers,
    settings: Settings,
    profile: Profile,
    pull: PullRequest,
    experiments: list[Experiment],
) -> list[Experiment]:
    """The experiments, with those that were due now running, waiting or blocked. Safe to repeat."""
    budget = Budget(settings, providers.forge.repo, profile.experiments, pull.head_sha)
    due = [each for each in experiments if each.state == "due"]

    def start(each: Experiment) -> dict[str, object]:
        dispatch = profile.experiments.dispatch_for(each.workflow, each.job)
        try:
            if each.dispatch is None:
                return _rerun(providers.ci, budget, [other for other in due if other.run_id == each.run_id])
            if dispatch is None:
                raise Refused("The profile no longer names a workflow for it")
            order = JobOrder(each.commit, each.workflow, each.job, tuple(each.tests), each.dispatch)
            run = start_once(providers, budget, order, dispatch, pull.base_branch)
            return {"state": "running", "run_id": run.id, "url": run.url}
        except RunInProgress:
            return {"state": "waiting"}
        except Refused as error:
            return {"state": "blocked", "text": f"It was not started: {code(error, 300)}"}

    return [each.model_copy(update=start(each)) if each in due else each for each in experiments]


def _rerun(ci: CiProvider, budget: Budget, together: list[Experiment]) -> dict[str, object]:
    first = together[0]
    assert first.run_id is not None
    run = ci.get_run(first.run_id)
    if run.attempt < first.attempt:
        (run,) = ci.with_jobs([run], lambda job: False)
        # Of two jobs with one name, the red one is meant.
        jobs = {job.name: job for job in sorted(run.jobs, key=lambda job: job.state != "passed")}
        if missing := [each.job for each in together if each.job not in jobs]:
            raise Refused(f"The run no longer lists {missing[0]}")
        rerun_once(ci, budget, run, [jobs[each.job] for each in together])
    return {"state": "running", "url": run.url}
