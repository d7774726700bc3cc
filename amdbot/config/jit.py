"""The profile's `[jit]`: how the repository's Python asks for a kernel to be compiled."""

from pydantic import Field

from amdbot.config.section import Section

Scalar = bool | int | float | str


class Keywords(Section):
    """What the loader calls its parameters."""

    sources: str = "cuda_files"
    wrappers: str = "cuda_wrappers"
    """Pairs of an exported name and the C++ function that it stands for."""
    flags: str = "extra_cuda_cflags"
    include_dirs: str = "extra_include_paths"
    cuda_only: list[str] = []
    """A call that gives one of these a value needs what only CUDA has."""


class Jit(Section):
    loader: str = "load_jit"
    files: list[str] = ["*.py"]
    """Where its calls are looked for."""
    keywords: Keywords = Field(default_factory=Keywords)
    roots: list[str] = []
    """The folders that hold `source_dir` and `include_dir`."""
    source_dir: str = "csrc"
    include_dir: str = "include"
    root_variable: str | None = None
    """The name by which Python knows the root."""
    headers: list[str] = []
    """What each generated unit includes before its sources."""
    wrapper: str = "auto* exported_{name} = {function};"
    """The line that the unit has for each wrapper."""
    precompile: list[str] = []
    """Headers from outside the repository that most units include."""
    dropped_flags: list[str] = []
    """Flags that the loader keeps from hipcc, unless its definition in that commit does not name them."""
    template_arguments: str | None = None
    """The function that spells Python values as a list of template arguments."""
    types: dict[str, str] = {}
    """How it spells each constant, such as `torch.float16`."""
    results: dict[str, Scalar] = {}
    """What these functions return on ROCm."""
    samples: dict[str, list[Scalar]] = {}
    """Values for run-time arguments, by patterns for `function(parameter: annotation)`. The first counts."""
