"""Routes for runs, jobs, logs, artifacts and check runs."""

from datetime import datetime

from . import payloads
from .actions import RED, UNFINISHED
from .repository import now
from .routing import Refusal, Reply, one, route


def _run(request, run_id):
    return one(run for run in request.repo.runs if run.id == int(run_id))


def _job(request, job_id):
    return one(j for run in request.repo.runs for jobs in run.attempts for j in jobs if j.id == int(job_id))


def _workflow(request, name):
    known = request.repo.workflows.items()
    return one(path for path, number in known if name in (str(number), path.rpartition("/")[2]))


def _created_within(moment, span):
    if span.startswith((">=", "<=")):
        span = f"{span[2:]}..*" if span[0] == ">" else f"*..{span[2:]}"
    low, high = (moment if end == "*" else datetime.fromisoformat(end) for end in span.split(".."))
    return low.replace(microsecond=0) <= moment.replace(microsecond=0) <= high.replace(microsecond=0)


def _selected(run, query):
    outcome = run.outcome_of(run.attempt)
    return (
        query.get("head_sha", run.sha) == run.sha
        and query.get("branch", run.branch) == run.branch
        and query.get("event", run.event) == run.event
        and query.get("status", outcome) in (outcome, outcome not in UNFINISHED and "completed")
        and _created_within(run.created_at, query.get("created", "*..*"))
    )


@route("GET ~/actions/workflows", "actions:read")
def workflows(request):
    repo = request.repo

    def render(path):
        url = f"{payloads.api(repo)}/actions/workflows/{repo.workflows[path]}"
        about = {"name": repo.workflow_names.get(path, path), "path": path, "state": "active"}
        return payloads.node(repo.workflows[path], url, url) | about | {"badge_url": url} | payloads.DATES

    return request.page(list(repo.workflows), render, "Workflow", "workflows")


@route("GET ~/actions(?:/workflows/([^/]+))?/runs", "actions:read")
def runs(request, workflow):
    path = workflow and _workflow(request, workflow)
    found = [run for run in request.repo.runs if path in (None, run.path) and _selected(run, request.query)]
    found.sort(key=lambda run: (run.created_at, run.id), reverse=True)
    filtered = request.query.keys() & {"head_sha", "branch", "event", "status", "created"}
    reply = request.page(found[:1000] if filtered else found, payloads.run, "WorkflowRun", "workflow_runs")
    reply.body["total_count"] = len(found)
    return reply


@route(r"GET ~/actions/runs/(\d+)(?:/attempts/(\d+))?", "actions:read")
def run(request, run_id, attempt):
    found = _run(request, run_id)
    if attempt and not 1 <= int(attempt) <= found.attempt:
        raise Refusal
    return Reply(payloads.run(found, attempt and int(attempt)), schema="WorkflowRun")


@route(r"GET ~/actions/runs/(\d+)/jobs", "actions:read")
def jobs(request, run_id):
    found = _run(request, run_id)
    if int(request.query.get("per_page", 30)) > found.largest_page:
        raise Refusal(502, "Server Error")
    attempts = found.attempts
    wanted = attempts if request.query.get("filter") == "all" else attempts[-1:]
    return request.page([job for jobs in wanted for job in jobs], payloads.job, "Job", "jobs")


@route(r"GET ~/actions/jobs/(\d+)", "actions:read")
def job(request, job_id):
    return Reply(payloads.job(_job(request, job_id)), schema="Job")


@route(r"GET ~/actions/jobs/(\d+)/logs", "actions:read")
def log(request, job_id):
    found = _job(request, job_id)
    if found.log_expired:
        raise Refusal(410, "Server Error")
    content = None if found.outcome in UNFINISHED else found.log
    return Reply(status=302, headers={"Location": request.fake.signed_link(f"/logs/{job_id}", content)})


@route(r"GET ~/check-runs/(\d+)/annotations", "checks:read")
def annotations(request, number):
    ours = [check["annotations"] for check in request.repo.check_runs if check["id"] == int(number)]
    found = ours[0] if ours else _job(request, number).annotations
    return request.page(found, payloads.annotation, "CheckAnnotation")


def _rerun(run, jobs):
    if run.outcome_of(run.attempt) in UNFINISHED:
        raise Refusal(403, "This workflow is already running")
    if not jobs or (now() - run.created_at).days >= 30 or run.attempt > 50:
        raise Refusal(403, "This workflow run cannot be retried")
    run.repo.fake.runners.queue(run.rerun(jobs))
    return Reply({}, 201)


@route(r"POST ~/actions/runs/(\d+)/rerun-failed-jobs", "actions:write")
def rerun_failed(request, run_id):
    found = _run(request, run_id)
    return _rerun(found, [job for job in found.jobs if job.outcome in RED])


@route(r"POST ~/actions/jobs/(\d+)/rerun", "actions:write")
def rerun_job(request, job_id):
    found = _job(request, job_id)
    if found.attempt != found.run.attempt:
        raise Refusal(403, "Only jobs from the current attempt can be re-run")
    return _rerun(found.run, [found])


@route(
    "POST ~/actions/workflows/([^/]+)/dispatches",
    "actions:write",
    "ReposOwnerRepoActionsWorkflowsWorkflowIdDispatchesPostBody",
)
def dispatch(request, workflow):
    repo, ref, inputs = request.repo, request.json["ref"], request.json.get("inputs", {})
    path = _workflow(request, workflow)
    if (tip := repo.commits.find(ref)) is None or tip.sha == ref:
        raise Refusal(422, f"No ref found for: {ref}")
    if "return_run_details" in request.json and request.fake.dispatch_details == "refused":
        raise Refusal(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    title = repo.run_names.get(path, " ".join([workflow, *(f"{{{name}}}" for name in inputs)])).format(
        **inputs
    )
    about = {"event": "workflow_dispatch", "actor": request.caller.login, "created_at": now()}
    started = repo.run(workflow, path=path, branch=ref, title=title, inputs=inputs, **about)
    request.fake.runners.dispatched(started)
    if not (request.json.get("return_run_details") and request.fake.dispatch_details):
        return Reply(status=204)
    body = {"workflow_run_id": started.id, "run_url": payloads.run(started)["url"], "html_url": started.url}
    return Reply(body, schema="WorkflowDispatchResponse")


@route(r"GET ~/actions(?:/runs/(\d+))?/artifacts", "actions:read")
def artifacts(request, run_id):
    def render(it):
        url, run = f"{payloads.api(request.repo)}/actions/artifacts/{it.id}", payloads.run(owners[it])
        origin = {"id": run["id"], "head_branch": run["head_branch"], "head_sha": run["head_sha"]}
        origin |= {f"{key}_id": run[key]["id"] for key in ("repository", "head_repository")}
        return {
            **{"id": it.id, "node_id": "A", "name": it.name, "size_in_bytes": len(it.content), "url": url},
            **{"archive_download_url": f"{url}/zip", "expired": it.expired, "expires_at": None},
            **{"workflow_run": origin},
            **payloads.DATES,
        }

    runs = [_run(request, run_id)] if run_id else request.repo.runs[::-1]
    owners = {it: run for run in runs for it in run.artifacts}
    found = [it for it in owners if request.query.get("name", it.name) == it.name]
    return request.page(found, render, "Artifact", "artifacts")


@route(r"DELETE ~/actions/artifacts/(\d+)", "actions:write")
def delete_artifact(request, number):
    run, found = one((run, it) for run in request.repo.runs for it in run.artifacts if it.id == int(number))
    run.artifacts.remove(found)
    return Reply(status=204)


@route(r"GET ~/actions/artifacts/(\d+)/zip", "actions:read")
def artifact(request, number):
    found = one(it for run in request.repo.runs for it in run.artifacts if it.id == int(number))
    if found.expired:
        raise Refusal(410, "Artifact has expired")
    link = request.fake.signed_link(f"/artifacts/{number}", found.content)
    return Reply(status=302, headers={"Location": link})


def _check_run(repo, check):
    url = f"{payloads.api(repo)}/check-runs/{check['id']}"
    counted = {"annotations_count": len(check["annotations"]), "annotations_url": f"{url}/annotations"}
    return {
        **payloads.node(check["id"], url, f"{repo.url}/runs/{check['id']}"),
        **{key: check.get(key) for key in ("name", "head_sha", "external_id", "details_url", "conclusion")},
        **dict.fromkeys(["started_at", "completed_at", "check_suite"]),
        **{"status": "completed", "pull_requests": [], "app": repo.fake.accounts.app(check["login"])},
        "output": {"title": check["title"], "summary": check["summary"], "text": None} | counted,
    }


def _store_check_run(request, check, status):
    """As on GitHub, annotations are added to those already there, and none can be taken away."""
    output = dict(request.json["output"])
    added = output.pop("annotations", [])
    if request.caller.kind == "user":
        raise Refusal(403, "You must authenticate via a GitHub App.")
    if len(added) > 50 or len(output["summary"].encode()) > 65535:
        raise Refusal(422, "Invalid request.")
    check.update(request.json, **output, annotations=check["annotations"] + added)
    return Reply(_check_run(request.repo, check), status, schema="CheckRun")


@route("POST ~/check-runs", "checks:write", "ReposOwnerRepoCheckRunsPostBodyOneof0")
def create_check_run(request):
    check = {"id": request.fake.new_id(), "login": request.caller.login, "annotations": []}
    reply = _store_check_run(request, check, 201)
    request.repo.check_runs.append(check)
    return reply


@route(r"PATCH ~/check-runs/(\d+)", "checks:write", "ReposOwnerRepoCheckRunsCheckRunIdPatchBodyAnyof0")
def update_check_run(request, number):
    check = one(check for check in request.repo.check_runs if check["id"] == int(number))
    if check["login"] != request.caller.login:
        raise Refusal(403, "Invalid app_id")
    return _store_check_run(request, check, 200)


def _job_as_check_run(job):
    about = {"id": job.id, "name": job.name, "head_sha": job.run.sha, "details_url": job.url}
    rest = {"title": None, "summary": None, "annotations": job.annotations, "login": "github-actions[bot]"}
    shown = payloads.job(job)
    return _check_run(job.run.repo, about | rest) | {key: shown[key] for key in ("status", "conclusion")}


@route("GET ~/commits/([^/]+)/check-runs", "checks:read")
def check_runs(request, sha):
    repo = request.repo
    found = [_check_run(repo, check) for check in reversed(repo.check_runs) if check["head_sha"] == sha]
    found += [_job_as_check_run(job) for run in repo.runs if run.sha == sha for job in run.jobs]
    named = [check for check in found if request.query.get("check_name", check["name"]) == check["name"]]
    return request.page(named, dict, "CheckRun", "check_runs")
