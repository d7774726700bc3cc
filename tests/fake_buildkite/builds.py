"""Pipelines, builds and jobs, with the JSON of each and the statuses that they post to GitHub."""

import re
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

RED = ("failed", "timed_out", "canceled", "expired")
GOING = ("scheduled", "running")


def agent_log(output, status=1, command="pytest -v"):
    text = f"~~~ Running commands\n\x1b[90m$\x1b[0m {command}\n===== test session starts =====\n{output}"
    if status:
        text += f"^^^ +++\n\x1b[31m🚨 Error: The command exited with status {status}\x1b[0m\n"
    text += "~~~ Running global pre-exit hook\nError response from daemon: No such container\n" * (
        status is not None
    )
    return "".join(f"\x1b_bk;t=1767323045000\x07{line}\r\r\n" for line in text.splitlines())


def time(moment):
    return moment and f"{moment:%Y-%m-%dT%H:%M:%S}.874Z"


@dataclass(eq=False)
class Job:
    build: "Build" = field(repr=False)
    name: str
    state: str
    log: str | bytes | None
    fields: dict
    """Put into its JSON as they are."""
    at: datetime
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    artifacts: dict = field(default_factory=dict)
    """Their content, by path."""
    retried_in: "Job | None" = None

    @property
    def url(self):
        return f"{self.build.url}#{self.id}"

    @property
    def has_run(self):
        return self.state in ("passed", "running", *RED) and self.state != "expired"

    def finish(self, state, log=None, **fields):
        self.state, self.log, self.at = state, log, self.build.pipeline.repo.fake.tick()
        self.fields |= fields
        self.build.report(self)
        return self

    def retry(self):
        kept = {
            key: value for key, value in self.fields.items() if key not in ("exit_status", "signal_reason")
        }
        self.retried_in = self.build.job(self.name, "scheduled", **kept)
        return self.retried_in

    def json(self):
        is_over = self.state in ("passed", *RED)
        return {
            **{"id": self.id, "type": "script", "name": self.name, "state": self.state, "web_url": self.url},
            **{"step_key": None, "step": {"id": self.name}, "agent_query_rules": ["queue=gpu"]},
            # A client that followed this would give its token to the storage host.
            "raw_log_url": f"{self.build.pipeline.fake.storage_url}/log.txt",
            "agent": {"name": "agent-1"} if self.has_run else None,
            **{"soft_failed": False, "exit_status": {"passed": 0, "failed": 1}.get(self.state)},
            "started_at": time(self.at) if self.has_run else None,
            "finished_at": time(self.at) if is_over else None,
            "retried": self.retried_in is not None,
            "retried_in_job_id": self.retried_in and self.retried_in.id,
            **dict.fromkeys(["signal_reason", "parallel_group_index", "parallel_group_total", "matrix"]),
        } | self.fields

    def public_json(self):
        state = "finished" if self.state in ("passed", "failed") else self.state
        shared = {key: self.json()[key] for key in ("id", "type", "name", "soft_failed")}
        return shared | {"state": state, "passed": self.state == "passed", "step_uuid": self.name}


@dataclass(eq=False, kw_only=True)
class Build:
    pipeline: "Pipeline" = field(repr=False)
    number: int
    commit: str
    branch: str
    created_at: datetime
    pull: Any = field(default=None, repr=False)
    source: str = "webhook"
    env: dict = field(default_factory=dict)
    meta_data: dict = field(default_factory=dict)
    message: str = "A change"
    jobs: list = field(default_factory=list)
    status: dict | None = None
    """The last one that it posted of itself."""

    @property
    def url(self):
        return f"https://buildkite.com/{self.pipeline.org}/{self.pipeline.slug}/builds/{self.number}"

    @property
    def latest(self):
        return [job for job in self.jobs if job.retried_in is None]

    @property
    def state(self):
        is_red = any(job.state in RED and not job.fields.get("soft_failed") for job in self.latest)
        if not self.jobs or any(job.state in GOING for job in self.latest):
            return "failing" if is_red else "running"
        return "failed" if is_red else "passed"

    def job(self, name, state="passed", log=None, **fields):
        self.jobs.append(job := Job(self, name, state, log, fields, self.pipeline.repo.fake.tick()))
        self.report(job)
        return job

    def block(self, label):
        return self.job(None, "blocked", type="manual", label=label)

    def report(self, job):
        """A job that never runs posts nothing."""
        pipeline = self.pipeline
        context = f"buildkite/{pipeline.slug}{'/pr' if self.pull else ''}"

        def post(context, state, url):
            state = "success" if state == "passed" else "failure" if state in RED else "pending"
            return pipeline.repo.status(self.commit, context, state, url, f"Build #{self.number}")

        if pipeline.statuses == "jobs" and job.state in ("passed", *RED, *GOING):
            post(f"{context}/{'-'.join(re.findall('[a-z0-9]+', job.name.lower()))}", job.state, job.url)
        if pipeline.statuses:
            self.status = post(context, self.state, self.url)

    def json(self, query):
        pull, repo = self.pull, self.pipeline.repo
        jobs = self.jobs if query.get("include_retried_jobs") == "true" else self.latest
        is_over = self.state in ("passed", "failed")
        body = {
            **{"number": self.number, "state": self.state, "commit": self.commit, "branch": self.branch},
            **{"web_url": self.url, "message": self.message, "source": self.source, "env": self.env},
            **{"meta_data": self.meta_data, "blocked": any(job.state == "blocked" for job in self.jobs)},
            **{"created_at": time(self.created_at), "started_at": time(self.created_at)},
            "finished_at": time(max(job.at for job in self.jobs)) if is_over else None,
            "pull_request": pull
            and {"id": str(pull.number), "repository": f"https://github.com/{pull.head_repo}.git"},
            "pipeline": {"slug": self.pipeline.slug, "repository": f"git@github.com:{repo.name}.git"},
            "jobs": [job.json() for job in jobs],
        }
        return {key: value for key, value in body.items() if query.get(f"exclude_{key}") != "true"}

    def public_json(self):
        shared = {
            key: self.json({})[key] for key in ("number", "state", "source", "created_at", "pull_request")
        }
        return shared | {"commit_id": self.commit, "branch_name": self.branch, "jobs": []}


@dataclass(eq=False)
class Pipeline:
    fake: Any = field(repr=False)
    repo: Any = field(repr=False)
    slug: str = "ci"
    org: str = "example"
    public: bool = True
    statuses: str | None = "jobs"
    """`jobs` posts one for each job and for the build, and `build` only the latter."""
    builds: list = field(default_factory=list)

    def build(self, pull=None, **fields):
        """Of a PR's head, or of the default branch's tip."""
        branch = self.repo.default_branch
        if pull:
            branch = f"{pull.author}:{pull.branch}" if pull.fork else pull.branch
        place = {"commit": pull.head_sha if pull else self.repo.tip(), "branch": branch, "pull": pull}
        fields = place | {"created_at": self.repo.fake.tick()} | fields
        self.builds.append(Build(pipeline=self, number=len(self.builds) + 1, **fields))
        return self.builds[-1]
