"""What amdbot needs of a code host and of a CI service. Every call may raise the errors in `errors`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from amdbot.model import Annotation, Change, Check, Commit, Id, Issue, Job, PullRequest, Run
from amdbot.providers.reads import Reads


class LocalBranch(NamedTuple):
    """The branch of a user's checkout that a target was found from."""

    folder: Path
    name: str
    """`HEAD` for the commit that is checked out."""
    pushed: str | None = None
    """The commit that was last pushed to it or fetched from it."""


@dataclass(frozen=True)
class Target:
    """What the user asked to triage."""

    repo: str
    run_id: Id | None = None
    attempt: int | None = None
    job_id: Id | None = None
    pr: int | None = None
    sha: str | None = None
    """Without it, the newest commit of the PR or the branch."""
    branch: str | None = None
    """Of this repository, with no PR."""
    name: str | None = None
    """A branch, tag or commit that is still to be looked up. An empty one is the current branch."""
    local: LocalBranch | None = None
    remarks: tuple[str, ...] = ()
    """Prose, for the user who asked: it is neither stored nor posted."""


@dataclass(frozen=True)
class Comment:
    id: int
    number: int
    """Of its issue or pull request."""
    on_pull: bool
    author: str
    from_bot: bool
    """From any App, or marked as amdbot's own, which under a personal token is the only sign."""
    body: str
    url: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Artifact:
    """A file that a job uploaded."""

    id: Id
    name: str
    size: int
    url: str = ""
    log_line: str = ""
    """Where the service does not say which job uploaded it: words that only that job's log holds."""


class QueueStay(NamedTuple):
    """A pull request's time in the merge queue."""

    added_at: datetime
    removed_at: datetime


@dataclass(frozen=True)
class CommitQuery:
    """A commit whose CI is wanted, with what the code host knows of it.

    With no `pull`, `asked` or `whole`, it asks only for the external runs that its checks lead to.
    """

    sha: str
    reads: Reads
    checks: Callable[[], list[Check]] = list
    """It may wait for them, so a provider calls it after starting its own requests."""
    pull: PullRequest | None = None
    branch: str = ""
    """Without a PR, the branch of this repository that the commit is known to be on."""
    committed_at: datetime | None = None
    asked: Run | None = None
    """The run that the user named. Without a PR, no other is wanted."""
    known: Mapping[Id, int] = field(default_factory=dict)
    """The runs seen before, each with its last attempt that was seen to end, or 0."""
    whole: bool = False
    """All its CI is wanted, to be judged."""


class CommitRuns(NamedTuple):
    runs: list[Run]
    checks: list[Check]
    """Those of the query that did not become jobs under their own names. A claimed one has its `run_id`."""
    own_jobs: frozenset[str] = frozenset()
    """The names of the jobs that were left out because amdbot itself runs in them."""


class Forge(Protocol):
    """One repository on a code host. Each `post_` edits what it posted before, and returns its address."""

    repo: str

    def default_branch(self) -> str: ...
    def web_address(self) -> tuple[str, str]:
        """The repository's name as the host spells it, and its address."""

    def git_remote(self) -> tuple[str, str]: ...
    def read_file(self, path: str, ref: str) -> bytes | None: ...
    def can_write(self, login: str) -> bool | None: ...

    def get_pull(self, number: int) -> PullRequest: ...
    def get_issue(self, number: int) -> Issue | None: ...
    def pull_of_run(self, run: Run) -> int | None: ...
    def pull_of_commit(self, sha: str) -> int | None: ...
    def open_pull_at(self, sha: str) -> int | None: ...
    def pulls_of_branch(self, owner: str, branch: str) -> list[PullRequest]: ...
    def branch_tip(self, branch: str) -> str | None: ...
    def is_on_branch(self, sha: str, branch: str) -> bool: ...
    def pull_change(self, number: int, sha: str) -> Change: ...
    def last_ejection(self, number: int) -> QueueStay | None: ...
    def branch_commits(self, branch: str, limit: int, since: datetime | None = None) -> list[Commit]: ...
    def compare(self, base: str, head: str) -> Change: ...
    def commit_change(self, sha: str) -> Change: ...

    def required_checks(self, branch: str) -> list[str]: ...
    def checks_of(self, sha: str, reads: Reads) -> list[Check]: ...
    def check_annotations(self, check_id: Id) -> list[Annotation]: ...

    def find_report(self, pr: int) -> Comment | None: ...
    def find_reply(self, number: int, key: str) -> Comment | None: ...
    def react(self, comment_id: int) -> None: ...
    def post_report(self, pr: int, body: str) -> str: ...
    def post_reply(self, number: int, key: str, body: str) -> str: ...
    def post_tracker(self, key: str, title: str, body: str, former: Sequence[str] = ()) -> str: ...
    def post_check_run(
        self,
        sha: str,
        title: str,
        summary: str,
        annotations: list[Annotation],
        keep: Callable[[str], str | None],
    ) -> str:
        """`keep` gets the summary that stands. If it returns one, only the summary changes, to that."""


class CiProvider(Protocol):
    """One service that runs a repository's CI. No id of its runs, jobs or workflows is another service's.

    It fills `Job.timed_out`, `Run.rerun_command` and `Run.rerunnable_until`.
    """

    name: str

    @property
    def requests_made(self) -> int: ...

    def find_run(self, target: Target, reads: Reads) -> Run | None:
        """The run that the target names, if it names one. It need not have its jobs."""

    def runs_of_commit(self, commit: CommitQuery) -> CommitRuns:
        """With their jobs. Each read ends complete, absent (perhaps with a note) or failed, in `reads`."""

    def get_run(self, run_id: Id) -> Run:
        """Without its jobs."""

    def list_runs(
        self,
        *,
        branch: str | None = None,
        sha: str | None = None,
        event: str | None = None,
        status: str | None = None,
        workflow_id: Id | None = None,
        created_after: datetime | None = None,
        created_before: datetime | None = None,
        limit: int,
    ) -> list[Run]:
        """Newest first, without jobs. Both times are inclusive. `status` is a status or a conclusion.

        Runs that only commits' checks lead to are listed for a branch's newest commits, and never by
        `created_after`.
        """

    def with_jobs(self, runs: list[Run], annotate: Callable[[Job], bool]) -> list[Run]:
        """The runs with their jobs of all attempts. It raises if a list is not whole.

        Only the jobs that `annotate` picks need annotations.
        """

    def download_log(self, job: Job, store: Callable[[Iterable[bytes]], Path]) -> Path:
        """Streams the log to `store`. It is `Refused` with 404 if there is none, and 410 if it expired."""

    def job_artifacts(self, jobs: list[Job]) -> Mapping[Id, list[Artifact]]:
        """By job id, those that it may have uploaded and that can be downloaded."""

    def stream_artifact(self, artifact: Artifact, store: Callable[[Iterable[bytes]], Path]) -> Path:
        """Streams it to `store`, as it was uploaded or as a zip file."""

    def rerun(self, run: Run, job: Job | None = None) -> bool:
        """Starts the next attempt of one job, or of all failed ones. False if it was started before."""


class Providers(NamedTuple):
    """The services of one repository. `ci` may stand for several: see `all_ci`."""

    forge: Forge
    ci: CiProvider
