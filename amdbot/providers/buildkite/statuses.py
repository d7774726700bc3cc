"""A build as the statuses on its commit show it, for when the API does not."""

from amdbot.model import RED_STATES, Check, Job, Run
from amdbot.prose import code
from amdbot.providers.buildkite.client import Client
from amdbot.providers.buildkite.links import Link, parse_link
from amdbot.providers.buildkite.values import jobs_of
from amdbot.providers.errors import tolerating
from amdbot.providers.other_checks import job_of_check, run_of_checks
from amdbot.providers.protocols import CommitQuery

Linked = dict[Link, list[tuple[Link, Check]]]
"""By build: the checks that lead to it, each with the job or the build that it names."""


def linked_builds(client: Client, checks: list[Check]) -> Linked:
    builds: Linked = {}
    for check in checks:
        if not check.run_id and (link := parse_link(check.details_url, client.settings)):
            builds.setdefault(link.build, []).append((link, check))
    return builds


def run_of_statuses(
    build: Link, statuses: list[tuple[Link, Check]], commit: CommitQuery, repo: str, site: str
) -> Run:
    """Its jobs are those that have statuses of their own."""
    # A step with a context of its own choosing may have the standard status too.
    by_job = {link: check for link, check in sorted(statuses, key=_is_standard) if link.job}
    jobs = [
        job_of_check(check, id=link.job_id, name=_job_name(check.name, build), started_at=None)
        for link, check in by_job.items()
    ]
    pipeline = build.pipeline
    about = {"id": build.run_id, "workflow": pipeline.name, "workflow_id": pipeline.id, "tests_head": True}
    checks = [check for _, check in statuses]
    site = build.site_in(checks[0].details_url) or site
    run = run_of_checks(checks, commit, repo, url=f"{site}/{build.page}", jobs=jobs, **about)
    has_passed = any(check.state == "passed" for link, check in statuses if not link.job)
    return run.model_copy(update={"may_lack_jobs": not has_passed})


def lacks_jobs(run: Run) -> bool:
    """No job has a status, or none says why the build failed."""
    is_unexplained = run.conclusion == "failure" and not any(job.state in RED_STATES for job in run.jobs)
    return is_unexplained or not run.jobs


def with_public_jobs(client: Client, run: Run, why: Exception) -> Run:
    """Adds the jobs that the web site lists. If they do not explain its result, the build is itself a job."""
    build = Link.of(run.id)
    listed = tolerating(lambda: client.site.jobs(build))
    records, is_whole = ([], False) if isinstance(listed, Exception) else listed
    site = build.site_in(run.url) or client.site_url
    jobs, earlier = jobs_of(records, build, site, is_held=run.status == "completed")
    # A status gives its job's name. That of a soft failure may be green.
    soft = {job.id: {"state": job.state, "soft_failed": True} for job in jobs if job.soft_failed}
    named = {job.id: job.model_copy(update=soft.get(job.id)) for job in run.jobs}
    jobs = [*named.values(), *(job for job in jobs if job.id not in named)]
    found = {"jobs": jobs, "earlier_jobs": earlier, "attempt": 1 + len(earlier)}
    run = run.model_copy(update=found | {"may_lack_jobs": run.may_lack_jobs and not is_whole})
    if (is_whole or named) and not lacks_jobs(run):
        return run
    whole = Job.model_validate(
        {
            "id": f"{run.id}/build",
            "name": run.workflow,
            "state": {None: "pending", "success": "passed", "skipped": "skipped"}.get(
                run.conclusion, "failed"
            ),
            "url": run.url,
            "no_log": f"Its jobs could not be listed: {code(why)}",
        }
    )
    return run.model_copy(update={"jobs": [*jobs, whole], "may_lack_jobs": False})


def _is_standard(status: tuple[Link, Check]) -> bool:
    return status[1].name.startswith("buildkite/")


def _job_name(context: str, build: Link) -> str:
    """The same on a PR and on a branch."""
    name = context.removeprefix(f"{build.pipeline.name}/")
    return name.removeprefix("pr/") if name != context else name
