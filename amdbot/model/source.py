"""What the change and the git tree say about jobs and failures."""

from typing import Literal

from amdbot.model.base import Id, Value
from amdbot.model.change import FileStatus
from amdbot.model.selection import Selection


class Registration(Value):
    hardware: str
    suite: str
    nightly: bool = False
    disabled: str | None = None
    optional: bool = False
    """Its suite is a step that runs on a PR only when someone starts it."""


class Edit(Value):
    """What the change to one file amounts to."""

    path: str
    status: FileStatus = "modified"
    previous_path: str | None = None
    role: Literal["docs", "test", "workflow", "pins", "code"] = "code"
    """`test` is a file of test cases. Helpers, fixtures and `conftest.py` are `code`."""
    comment_only: bool = False
    shared: bool = False
    """A backend's module that other code imports whatever the hardware."""
    registrations: list[Registration] = []
    """Of a test, before and after the change. Empty when not known."""


class FrameHit(Value):
    """A failure's frame that lies in a changed file."""

    path: str
    line: int | None = None
    function: str | None = None
    within: Literal["line", "function", "file"]
    """The narrowest changed thing that holds the frame."""
    innermost: bool = False
    """No later frame lies in the repository."""
    files_below: int = 0
    """How many other files of the repository the error passed through before it got here."""


class Mention(Value):
    """A name from the error, on a changed line of code."""

    name: str
    path: str
    line: int
    how: Literal["added", "removed"]
    whole: bool
    """The file did not use the name before, or no longer does. With no tree, as far as the patch shows."""
    what: Literal["name", "text", "class", "dependency", "function"] = "name"
    """`text` is a string that the error quotes, and `function` one that a failing test is named for."""


class Route(Value):
    """How a failing test gets to a changed file."""

    path: str
    chain: list[str]
    """The files on the shortest way, from the test to `path`."""
    how: Literal["imports", "includes", "loads", "starts"]
    """`loads` is a JIT kernel or data file named in Python; `starts` is a program run as a subprocess."""


class Call(Value):
    """A changed function, class, constant or data file that a failing test's own code uses."""

    name: str
    path: str
    line: int | None = None
    through: list[str] = []
    """The functions between the test and it. Empty when the test names it."""
    what: Literal["definition", "import", "sibling"] = "definition"
    """`import` is a name that the file only imports. A `sibling` is a test that also uses `through`."""


class FailureFacts(Value):
    test_files: list[str] = []
    """The failing tests' files, as paths in the repository."""
    selection: Selection | None = None
    """What the tree says of how to run the first of them."""
    frames: list[FrameHit] = []
    mentions: list[Mention] = []
    routes: list[Route] = []
    calls: list[Call] = []
    """The nearest first. Importing a file is no call."""
    isolated: bool = False
    """It is shown that nothing which the failing tests run or read has changed."""
    test_unchanged: bool = False
    """It is shown that the test files' edits leave the failing tests and their fixtures as they were."""
    reads_tree: bool | None = None
    """The test reads source or docs as data. None when its file could not be read."""


class JobInput(Value):
    path: str
    text: str
    """Prose, such as "job `build` runs `scripts/install.sh`"."""
    direct: bool = True
    """False when it only may be an input: pins of unknown use, or a workflow edited at an unknown place."""


class JobFacts(Value):
    inputs: list[JobInput] = []
    """The changed files that set this job up or drive it."""
    apart: list[str] = []
    """The changed workflows, actions and CI scripts that are shown to play no part in this job."""
    needs: list[str] | None = None
    """The names of the run's jobs that this one waits for. None when its workflow could not be read."""
    suites: list[str] = []
    failures: dict[str, FailureFacts] = {}
    """By fingerprint."""


class Collection(Value):
    """What the tree says of how a runner finds a file's tests, for logs that do not name the file."""

    runner: str
    cases: list[str] = []
    """The first few, as the runner prints them, less those that a marker may leave out."""
    unit: str = ""
    """Its package or class, where the runner prints that."""
    root: str = ""
    """The folder of its project."""
    default_paths: dict[str, list[str]] = {}
    """By the folder in which the runner starts, what it takes when it is given no path."""
    options: list[str] = []
    """What the settings add to each command."""
    hidden: bool = False
    """A setting or a hook may leave the file out, uncounted."""
    may_skip: bool = False


class CloseCases(Value):
    """A test file's cases that the change edits, or that name a changed definition, by their markers."""

    plain: list[str] = []
    conditional: list[str] = []
    """A marker skips them under a condition."""
    skipped: list[str] = []


class CoveringTest(Value):
    test: str
    covers: str
    """The changed file: the test itself, or a source file that it is close to."""
    how: Literal["changed", "imports", "selects", "named"]
    via: str = ""
    """Prose, for a link by name: what the test does, such as "sets `--backend fast`"."""
    registrations: list[Registration] = []
    collection: Collection | None = None
    close: CloseCases | None = None


class DroppedTest(Value):
    """Tests that ran before the change, and that it deletes, strips of checks or keeps from running."""

    path: str
    """The test file, or the settings that leave tests out."""
    how: Literal[
        "deleted", "weakened", "skipped", "focused", "disabled", "nightly", "unregistered", "ignored"
    ]
    names: list[str] = []
    """The cases, or what the settings leave out. Empty for the whole file."""
    hardware: list[str] = []
    """For a changed registration."""
    line: int | None = None
    """In the head."""
    conditional: bool = False
    """A skip that holds only under a condition."""
    with_code: bool = False
    """The change also removes code that they tested."""
    replaced: bool = False
    """The file gains as many tests, which name the same changed definitions, or gains other hardware."""
    covers: list[str] = []
    """The changed source files that they tested."""


class DependentStep(Value):
    """A pipeline's step that declares a changed file as one that it depends on."""

    step: Registration
    """With its label as the suite."""
    paths: list[str]


class NewFlag(Value):
    """An environment variable or option that the change adds, and that no test or workflow sets."""

    name: str
    path: str
    line: int


class PortabilityFinding(Value):
    path: str
    line: int
    kind: Literal["header", "name", "mask", "ptx"]
    subject: str
    text: str
    fix: str
    level: Literal["finding", "note"] = "finding"


class SourceFacts(Value):
    has_tree: bool = False
    edits: list[Edit] = []
    jobs: dict[Id, JobFacts] = {}
    covering_tests: list[CoveringTest] = []
    dropped_tests: list[DroppedTest] = []
    step_folders: dict[str, list[str]] = {}
    """By the first line of their script, the folders of the steps of which some have a working directory."""
    steps: list[DependentStep] = []
    new_flags: list[NewFlag] = []
    portability: list[PortabilityFinding] = []
    own_packages: list[str] = []
    """What the tree builds, in lower case with dashes. Sought only when a failed job lists packages."""
    notes: list[str] = []

    def about(self, job_id: Id, fingerprint: str) -> FailureFacts:
        """Empty where nothing is known."""
        return self.jobs.get(job_id, JobFacts()).failures.get(fingerprint) or FailureFacts()
