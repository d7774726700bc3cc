"""Repositories, pull requests, issues and comments, with the methods that tests build them by."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .actions import Run
from .commits import Commits


def now():
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(eq=False)
class Comment:
    issue: "Issue" = field(repr=False)
    id: int
    body: str
    author: str
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)
    reactions: list = field(default_factory=list)
    """Each is `(login, content)`."""

    @property
    def url(self):
        return f"{self.issue.url}#issuecomment-{self.id}"

    def edit(self, body):
        self.body, self.updated_at = body, now()


@dataclass(eq=False, kw_only=True)
class Issue:
    repo: "Repo" = field(repr=False)
    number: int
    created_at: datetime
    title: str = "A change"
    body: str = ""
    author: str = "example-author"
    state: str = "open"
    closed_at: datetime | None = None
    labels: tuple = ()
    comments: list = field(default_factory=list)

    @property
    def url(self):
        return f"{self.repo.url}/{'pull' if isinstance(self, Pull) else 'issues'}/{self.number}"

    def comment(self, body, author=None, **fields):
        self.comments.append(Comment(self, self.repo.fake.new_id(), body, author or self.author, **fields))
        return self.comments[-1]


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    branch: str
    base_branch: str
    base_sha: str
    head_sha: str
    fork: bool = False
    fork_deleted: bool = False
    draft: bool = False
    conflicts: bool = False
    merged_at: datetime | None = None
    forced_pushes: list = field(default_factory=list)
    """Their times."""
    queue_events: list = field(default_factory=list)
    """Each is `(time, event, login)`."""
    changed_files: int | None = None
    """Overrides the count, to stand for a list of files that was cut."""

    @property
    def head_repo(self):
        return f"{self.author}/{self.repo.name.partition('/')[2]}" if self.fork else self.repo.name

    @property
    def comparison(self):
        commits = self.repo.commits
        return commits.compare(commits.find(self.base_sha), commits.find(self.head_sha))

    def push(self, files=None, *, title=None, sha=None):
        """Moves the head to a new commit, or to `sha` if the git directory has it. Returns the sha."""
        commits = self.repo.commits
        known = commits.find(sha) if sha and not files else None
        made = {"parent": self.head_sha, "author": self.author, "at": self.repo.fake.tick(), "sha": sha}
        self.head_sha = (known or commits.add(title or self.title, files, **made)).sha
        return self.head_sha

    def run(self, workflow="CI", **fields):
        """A `pull_request` run of the head commit."""
        defaults = {"event": "pull_request", "sha": self.head_sha, "branch": self.branch}
        return self.repo.run(workflow, pull=self, actor=self.author, title=self.title, **defaults | fields)

    def queued_run(self, workflow="CI", **fields):
        """A run of the merge queue, on a commit and branch of its own."""
        branch = f"gh-readonly-queue/{self.base_branch}/pr-{self.number}-{self.repo.tip(self.base_branch)}"
        if not self.queue_events or self.queue_events[-1][1] != "added_to_merge_queue":
            self.queue_events.append((self.repo.fake.tick(), "added_to_merge_queue", self.author))
        if self.repo.commits.find(branch) is None:
            self.repo.commit(
                self.title, {f["filename"]: f["patch"] for f in self.comparison[2]}, branch=branch
            )
        return self.repo.run(workflow, event="merge_group", branch=branch, **fields)

    def leave_queue(self, by="github-merge-queue[bot]"):
        self.queue_events.append((self.repo.fake.tick(), "removed_from_merge_queue", by))


@dataclass(eq=False)
class Repo:
    fake: Any = field(repr=False)
    name: str
    id: int
    default_branch: str = "main"
    git: Path | None = None
    """A real repository. It is the clone URL, and its commits, diffs and files are served."""
    serves_git: bool = True
    """Without it the clone URL is the fake's own, which refuses, or fails as planned."""
    private: bool = False
    parent: "Repo | None" = None
    """The repository that it is a fork of."""
    contents: dict = field(default_factory=dict)
    """Files by path for the default branch, or by `(ref, path)`."""
    required_checks: list = field(default_factory=list)
    ruleset_checks: list = field(default_factory=list)
    roles: dict = field(default_factory=lambda: {"example-maintainer": "maintain"})
    """By login: admin, maintain, write, triage or read."""
    issues: dict = field(default_factory=dict, repr=False)
    """By number, pull requests included."""
    runs: list = field(default_factory=list, repr=False)
    workflows: dict = field(default_factory=dict, repr=False)
    run_names: dict = field(default_factory=dict, repr=False)
    """By workflow path, a `run-name` to format with the inputs. By default it shows them all."""
    workflow_names: dict = field(default_factory=dict, repr=False)
    """By workflow path. A run of the default branch renames its workflow."""
    check_runs: list = field(default_factory=list, repr=False)
    statuses: dict = field(default_factory=dict, repr=False)
    """By `(sha, context)`: success, pending, failure or error."""
    posted_statuses: list = field(default_factory=list, repr=False)

    def __post_init__(self):
        self.commits = Commits(self.git)
        if self.commits.find(self.default_branch) is None:
            self.commit("Start")

    @property
    def url(self):
        return f"{self.fake.pages}/{self.name}"

    @property
    def pulls(self):
        return [issue for issue in self.issues.values() if isinstance(issue, Pull)]

    def rename(self, name):
        """Or transfers. The former name redirects until another repository takes it."""
        self.name, self.fake.repos[name.lower()] = name, self

    def tip(self, branch=None):
        return (
            self.commits.find(branch or self.default_branch) or self.commits.find(self.default_branch)
        ).sha

    def commit(
        self, title="A change", files=None, *, branch=None, author="example-author", sha=None, at=None
    ):
        """Adds a commit to a branch and returns its sha. `files` is as for `changed_files`."""
        parent = self.tip(branch) if self.commits.find(self.default_branch) else None
        made = self.commits.add(
            title, files, parent=parent, author=author, at=at or self.fake.tick(), sha=sha
        )
        self.commits.branches[branch or self.default_branch] = made.sha
        return made.sha

    def pull(self, number=None, files=None, *, head_sha=None, **fields):
        """Opens a pull request of one commit, or of what `head_sha` holds in the git directory."""
        number = number or max(self.issues, default=0) + 1
        base = fields.pop("base_sha", None) or self.tip(fields.get("base_branch"))
        defaults = {"branch": f"change-{number}", "base_branch": self.default_branch}
        fields = defaults | {"created_at": self.fake.tick()} | fields
        self.issues[number] = pull = Pull(repo=self, number=number, base_sha=base, head_sha=base, **fields)
        pull.push(files, sha=head_sha)
        return pull

    def issue(self, **fields):
        number = max(self.issues, default=0) + 1
        self.issues[number] = Issue(repo=self, number=number, created_at=now(), **fields)
        return self.issues[number]

    def check_run(self, sha, name, conclusion, **fields):
        """Another App's. It may have a `title`, a `summary`, `annotations` and a `details_url`."""
        about = {"name": name, "head_sha": sha, "conclusion": conclusion, "title": name, "summary": ""}
        self.check_runs.append(
            {"id": self.fake.new_id(), "login": "other-app[bot]", "annotations": []} | about | fields
        )
        return self.check_runs[-1]

    def status(self, sha, context, state, url="https://example.com/ci", description=None):
        """Another service's."""
        at = f"{self.fake.tick():%Y-%m-%dT%H:%M:%SZ}"
        about = {"target_url": url, "description": description, "created_at": at, "updated_at": at}
        self.statuses[sha, context] = state
        self.posted_statuses.append({"sha": sha, "context": context, "state": state} | about)
        return self.posted_statuses[-1]

    def workflow(self, path):
        """Makes a workflow file known, so that it can be dispatched. Returns its id."""
        return self.workflows.setdefault(path, self.fake.new_id())

    def run(self, workflow="CI", **fields):
        """A `push` run of the default branch's tip, unless told otherwise. See `Run` for the fields."""
        branch = fields.setdefault("branch", self.default_branch)
        if self.commits.find(sha := fields.setdefault("sha", self.tip(branch))) is None:
            self.commit(branch=branch, sha=sha)
        path = f".github/workflows/{re.sub(r'[^a-z0-9]+', '-', workflow.lower()).strip('-')}.yml"
        defaults = {"id": self.fake.new_id(), "path": path, "created_at": self.fake.tick()}
        run = Run(self, workflow, **defaults | fields)
        self.workflow(run.path)
        if run.pull is None or run.path not in self.workflow_names:
            self.workflow_names[run.path] = workflow
        self.runs.append(run)
        return run
