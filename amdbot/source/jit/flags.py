"""Which of a loader's flags may go to the compiler: a PR writes them, and some load or overwrite files."""

import re
from collections.abc import Iterator

_HARMLESS = re.compile(
    r"""
    -[DU]\w.*
    | -O\w* | -g[\w-]* | -std=[\w+]+ | -[RW][\w=-]+ | -w
    | -(?!fmodule|mllvm)[fm][\w-]+ (?:=(?:\d+|on|off|fast[\w-]*|ieee|preserve-sign))?
    | -mllvm\ --?amdgpu-[\w-]+ (?:=\w+)?
    # nvcc's own. They are passed on, so that a build fails where hipcc refuses them.
    | --?(?:use_fast_math|lineinfo|expt-[\w-]+|extended-lambda|(?:fmad|ftz|prec-\w+|maxrregcount|rdc)=\w+)
    | -(?:Xptxas|gencode|arch=)[\w=,-]*
    """,
    re.X,
)
_SEPARATORS = {"-D": "", "-U": "", "-I": "", "-mllvm": " "}


def with_values(arguments: list[str]) -> Iterator[str]:
    """Joins a flag with its value, where that is the next argument."""
    rest = iter(arguments)
    for flag in rest:
        yield flag + _SEPARATORS[flag] + next(rest, "") if flag in _SEPARATORS else flag


def harmless_arguments(flag: str) -> list[str]:
    """The compiler's arguments for a flag of a known kind, and none for any other."""
    if not _HARMLESS.fullmatch(flag):
        return []
    return flag.split() if flag.startswith("-mllvm") else [flag]
