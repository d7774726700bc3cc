"""A repository's profile: its names and habits."""

import re
from typing import Any

from pydantic import Field

from amdbot.config.breaks import Breaks
from amdbot.config.experiments import Experiments
from amdbot.config.jit import Jit
from amdbot.config.merge_gate import MergeGateRules
from amdbot.config.section import Section, matches
from amdbot.config.steps import Steps

_WORKSPACE = re.compile(r"^.*?/(?:_?work|__w|a)/([^/]+)/\1/|^/github/workspace/")
_SHARD = re.compile(
    r"(?i)[ ,-]*\b(?:(?:shard|part(?:ition)?)[ :#-]*\d+(?:(?:/| of )\d+)?|\d+(?:/| of )\d+)\b"
)
# PyTorch's `test (config, shard, shards, runner)`. The runner's label tells it from versions and GPU counts.
_SHARD_OF = re.compile(
    r"(\btest[\w-]* \([a-z][\w-]*), (\d+), (\d+)(?=, (?:[\w-]+[.-])?(?:linux|windows|macos)[.-][\w.-]+[,)])"
)
_LAST_NUMBER = re.compile(r"(?: \(|, )(?:\d+|\$\{\{[^}]*\}\})\)$")


class Backend(Section):
    """A kind of hardware."""

    name: str
    """As the test registry spells it."""
    title: str
    jobs: list[str]
    """Patterns for `workflow / job`, in lower case. The first backend that matches has the job."""
    paths: list[str] = []
    """Files that no other backend loads."""
    expected_for: list[str] = []
    """A change to these files should get a run on this backend; the report says so when it has none."""


class GroupRule(Section):
    name: str
    title: str
    jobs: list[str]


class Jobs(Section):
    drop_caller: bool = False
    """`caller / callee` is the same platform whoever calls it."""
    last_number_is_shard: bool = False
    required: list[str] = []
    """Added to what branch protection requires."""
    rollups: list[str] = ["all*green*", "all*pass*", "all*checks*", "*-finish", "*ci*success*", "conclusion"]
    """Jobs that only wait for others or sum them up."""
    gate_steps: list[str] = [
        "check*label*", "verify*label*", "ensure*label*", "enforce*label*", "*require*label*",
        "*missing*label*", "*label*check*", "*label*gate*", "*label*required*", "*draft pr*", "*is*draft",
        "*if*draft", "check*draft", "block*draft*", "*draft check*", "check*approv*", "*require*approv*",
    ]  # fmt: skip
    """Steps that check a label, a draft or an approval. "Test the draft model" must not be one."""
    opt_in_labels: list[str] = []
    """Labels of optional jobs. CI is complete without them."""
    cascade_steps: list[str] = ["*alls-green*", "check*job status*", "*needed jobs*", "*dependent jobs*"]
    """Steps that fail because another job did."""


class Paths(Section):
    python_roots: list[str] = ["", "src", "python", "lib"]
    anchors: dict[str, str] = {}
    """A printed path that holds a key is, up to the key's end, replaced by its value."""
    docs: list[str] = ["*.md", "*.mdx", "*.rst", "*.adoc", "LICENSE*", "*CODEOWNERS"]
    server_modules: list[str] = []
    """What tests start in a subprocess."""


class Registry(Section):
    """Tests that declare their suite with a top-level call."""

    files: list[str]
    call: str
    """The function's name, with `{hardware}` where the backend's stands."""
    suite: str = "{stage}-test-{runner_config}"
    positional: list[str] = ["est_time", "suite", "nightly", "disabled"]
    """The call's parameters, in order."""
    nightly_suites: list[str] = ["nightly*", "weekly*"]
    """Patterns for the suites that no PR runs."""
    suite_option: str = "--suite"
    """The option with which a job's command names its suite."""
    job_suffixes: list[str] = []
    """Dropped from a job's name to give its suite."""
    job_suites: dict[str, str] = {}
    """The jobs that run a suite of another name."""


class Commands(Section):
    """What a PR's author can do in this repository."""

    rerun: str | None = None
    add_label: dict[str, str] = {}
    reproduce: str | None = None
    """A shell command for a Python test, with `{file}` for its file and `{case}` for its `Class.method`."""
    runners: dict[str, str] = {}
    """By test runner, a shell command in place of the bundled one."""
    dispatch: dict[str, str] = {}
    """By backend, a PR comment that starts its tests, with `{files}` for their files."""


class Portability(Section):
    unhipified: list[str] = []
    """Sources that the ROCm build compiles as they are."""
    shims: list[str] = []
    """Headers that map CUDA names to HIP."""
    aliases: list[str] = []
    """The CUDA names that the shims map. It stands in for them when only a patch is at hand."""
    include_dirs: list[str] = []
    defines: list[str] = ["USE_ROCM", "__HIP_PLATFORM_AMD__", "__HIPCC__", "__HIP__"]
    backend: str = "amd"
    shared: list[str] = ["*/models/*", "*/layers/*"]
    """Model code that runs on every platform. A kernel that it loads unchecked is meant for ROCm."""


class Smoke(Section):
    workflow: str = "amdbot-smoke.yml"
    suggest: dict[str, list[str]] = {}
    """By smoke job, the files whose change calls for it."""
    functions: dict[str, list[str]] = {}
    """By parity job, the functions that `--git` looks for, where they do not have SGLang's names."""


class Bot(Section):
    allow: list[str] = []
    """Logins that may ask, beside the PR's author and writers."""
    comment_on_red: bool = False
    check_run: bool = False
    public: bool = False
    reruns_per_commit: int = Field(2, ge=0, le=10)
    known_days: int = Field(14, ge=0, le=90)
    """How long a known issue lasts. With 0 there are none."""


class Profile(Section):
    name: str = "default"
    repositories: list[str] = []
    packs: list[str] = []
    """Rule packs beside the general ones: a bundled pack's name, or a file relative to the profile."""
    rules: list[dict[str, Any]] = []
    groups: list[GroupRule] = []
    backends: list[Backend] = []
    jobs: Jobs = Field(default_factory=Jobs)
    paths: Paths = Field(default_factory=Paths)
    registry: Registry | None = None
    steps: Steps = Field(default_factory=Steps)
    commands: Commands = Field(default_factory=Commands)
    merge_gate: MergeGateRules = Field(default_factory=MergeGateRules)
    portability: Portability = Field(default_factory=Portability)
    jit: Jit = Field(default_factory=Jit)
    smoke: Smoke = Field(default_factory=Smoke)
    bot: Bot = Field(default_factory=Bot)
    experiments: Experiments = Field(default_factory=Experiments)
    breaks: Breaks = Field(default_factory=Breaks)
    origin: str = "the default profile"
    """Where it was read from. Set by the loader, like `trusted`."""
    trusted: bool = True
    """False for a repository's own profile, whose rules run under a time limit."""

    def backend(self, workflow: str, job: str) -> Backend | None:
        return next((b for b in self.backends if matches(f"{workflow} / {job}".lower(), b.jobs)), None)

    def platform(self, job: str) -> str:
        """A job's name without its shard: results are comparable within one platform."""
        name = job.rpartition(" / ")[2] if self.jobs.drop_caller else job
        if self.jobs.last_number_is_shard:
            name = _LAST_NUMBER.sub(lambda shard: ")" if shard[0].startswith(",") else "", name)
        name = _SHARD_OF.sub(lambda job: job[1] if 0 < int(job[2]) <= int(job[3]) else job[0], name)
        return _SHARD.sub("", name).replace("()", "").strip() or name

    def suite(self, job: str) -> str:
        """The registry's suite that a job runs, going by its name."""
        name = job.rpartition(" / ")[2].partition(" (")[0]
        if self.registry is None:
            return name
        for suffix in self.registry.job_suffixes:
            name = name.removesuffix(suffix)
        return self.registry.job_suites.get(name, name)

    def repository_path(self, printed: str) -> str:
        """A path from a log, made relative to the repository where its prefix is a known one."""
        path = printed.replace("\\", "/")
        for anchor, replacement in self.paths.anchors.items():
            if anchor in path:
                return replacement + path.rpartition(anchor)[2]
        return _WORKSPACE.sub("", path, count=1).removeprefix("./")
