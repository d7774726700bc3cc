"""The queue's tasks. They wait in the queue across upgrades, so a field may be added, never changed.

Every task reads the present state from GitHub, may run more than once, and may overtake another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import Field, TypeAdapter

from amdbot.model import Id, JobLink, Run, Value

QueueName = Literal["asks", "pulls", "runs", "workflows"]


class RepoRef(Value):
    """A repository, and the installation of the App that reaches it."""

    repo: str
    """In lower case."""
    installation: int | None = None


class Command(Value):
    verb: str
    argument: str = ""
    near_miss: bool = False
    """The verb is a guess: it is suggested, and not carried out."""


class Ask(Value):
    """One command of one comment."""

    pr: int
    comment_id: int
    position: int
    login: str
    at: datetime
    url: str
    command: Command
    to: str = ""
    """The name that was mentioned, if only GitHub can tell whether it is the bot's."""
    vague: bool = False
    """It names no command: it is a bare mention, or a question."""

    @property
    def key(self) -> str:
        return f"{self.comment_id}-{self.position}"


class Task(Value):
    queue: ClassVar[QueueName] = "pulls"

    kind: str
    place: RepoRef
    """The task's repository. Stored tasks have it under this name."""
    due: float = 0
    """Seconds since the epoch."""
    step: int = 0
    """How many times it has gone back into the queue."""
    failures: int = 0

    @property
    def subject(self) -> str:
        raise NotImplementedError

    @property
    def partition(self) -> str:
        """Within a queue, the tasks of one partition run one at a time."""
        return self.place.repo

    @property
    def id(self) -> str:
        """The queue ignores a task whose id it has seen."""
        return f"{self.kind}:{self.place.repo}:{self.subject}:{self.step}"

    def again(self, due: float, **changes: object) -> Self:
        return self.model_copy(update={"due": due, "step": self.step + 1, "failures": 0} | changes)


class AskTask(Task):
    """A task for a comment's command. Its id comes from the comment, so a repeated delivery adds nothing."""

    ask: Ask

    @property
    def subject(self) -> str:
        return self.ask.key

    @property
    def partition(self) -> str:
        return f"{self.place.repo}#{self.ask.pr}"


class Admit(AskTask):
    """Reacts, and decides whether the person may ask. It waits for no triage."""

    queue = "asks"
    kind: Literal["admit"] = "admit"


class Answer(AskTask):
    kind: Literal["answer"] = "answer"


class Apologise(AskTask):
    kind: Literal["apologise"] = "apologise"
    reason: str


class Choice(Value):
    """What `rerun` does about one red job."""

    job: JobLink
    run_id: Id
    state: Literal["waiting", "rerun", "left"]
    why: str = ""
    """Prose, for a job that is left."""


class RerunPlan(Value):
    sha: str
    choices: list[Choice] = Field(default_factory=list)
    going: list[JobLink] = Field(default_factory=list)
    """The runs that have to end before their jobs are judged."""


class AskWorkflow(AskTask):
    """A command that waits for CI, as a workflow (see `bot/flow.py`). It holds up no other task."""

    queue = "workflows"

    @property
    def partition(self) -> str:
        return self.id


class Rerun(AskWorkflow, RerunPlan):
    """Its plan is in the queue before GitHub hears of it, so a crash cannot widen it."""

    kind: Literal["rerun"] = "rerun"


class Settle(AskWorkflow):
    kind: Literal["settle"] = "settle"
    sha: str


class SettleUnasked(Task):
    """Those of one PR take turns, so the later ones find the work done."""

    queue = "workflows"
    kind: Literal["settle_unasked"] = "settle_unasked"
    pr: int
    sha: str
    cause: str
    """The run and attempt that failed."""
    at: datetime

    @property
    def subject(self) -> str:
        return f"{self.pr}-{self.cause}"

    @property
    def partition(self) -> str:
        return f"{self.place.repo}#{self.pr}"


class Smoke(AskTask):
    kind: Literal["smoke"] = "smoke"
    sha: str
    files: dict[str, list[str]]
    """By smoke job, the changed files that it checks."""


class Refresh(Task):
    """Brings a report up to date with all that happened before `as_of`."""

    kind: Literal["refresh"] = "refresh"
    pr: int
    as_of: datetime
    create: bool = False
    ended: dict[Id, int] = Field(default_factory=dict)
    """By run, the attempt whose end caused this. GitHub's lists may not show it yet."""

    @property
    def subject(self) -> str:
        return f"{self.pr}-{self.as_of.timestamp()}{'-create' if self.create else ''}"

    @property
    def partition(self) -> str:
        return f"{self.place.repo}#{self.pr}"


class RunEnded(Task):
    queue = "runs"
    kind: Literal["run_ended"] = "run_ended"
    run_id: Id
    attempt: int
    on_branch: bool
    run: Run | None = None
    """As its event gave it, which saves asking."""
    arrival: str = ""
    """Differs for each webhook delivery, so that a redelivery repeats work that failed."""

    @property
    def subject(self) -> str:
        return f"{self.run_id}-{self.attempt}-{self.arrival}"

    @property
    def partition(self) -> str:
        """A nightly run has hundreds of logs to read, which must not hold up the runs of PRs."""
        return f"{self.place.repo}:{'branches' if self.on_branch else 'pulls'}"

    @property
    def ledger_key(self) -> str:
        """Set in the ledger once this attempt of the run is in history."""
        return f"run:{self.run_id}:{self.attempt}"


class RunStarted(Task):
    """Shuts the merge gate, and so waits for no triage."""

    queue = "asks"
    kind: Literal["run_started"] = "run_started"
    run: Run

    @property
    def subject(self) -> str:
        return f"{self.run.id}-{self.run.attempt}"


class ChecksChanged(Task):
    """Another CI service has reported on a commit. All that are due at one time are the same task."""

    queue = "runs"
    kind: Literal["checks_changed"] = "checks_changed"
    sha: str = Field(pattern="^[0-9a-f]{40,64}$")

    @property
    def subject(self) -> str:
        return f"{self.sha}-{self.due}"

    @property
    def partition(self) -> str:
        return f"{self.place.repo}:checks"


@dataclass(frozen=True)
class Outcome:
    next: list[Task]
    failure: str | None = None
    """Why the task failed for good."""


class Journal(Protocol):
    """Keeps a workflow's progress. On a replay, each call returns at once what it did the first time."""

    def record(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]: ...
    def sleep(self, seconds: float) -> None: ...
    def submit(self, task: Task) -> None: ...


STORED: TypeAdapter[Task] = TypeAdapter(
    Annotated[
        Admit
        | Answer
        | Apologise
        | Rerun
        | Settle
        | SettleUnasked
        | Smoke
        | Refresh
        | RunEnded
        | RunStarted
        | ChecksChanged,
        Field(discriminator="kind"),
    ]
)
