"""Writes the text and the suggested fix of each finding."""

from amdbot.model import PortabilityFinding
from amdbot.prose import code, count, listing
from amdbot.source.portability.build import Missing, RocmBuild
from amdbot.source.portability.cuda import hip_header, hip_name
from amdbot.source.portability.guards import UNSEEN

USE_THE_TREE = "Run `amdbot portability --git .` in a checkout, which sees whole files."

_FAULTS = {
    "header": "is a CUDA header that ROCm does not have",
    "name": "has no HIP alias",
    "mask": "is given a 32-bit mask, and HIP takes only one of 64 bits",
    "ptx": "is inline PTX, which hipcc cannot assemble",
}


def describe(
    path: str, uses: list[Missing], build: RocmBuild, remark: str, *, sure: bool
) -> PortabilityFinding:
    """One entry for a file's uses of one header or name, or of masks or PTX. `remark` is a sentence."""
    first = uses[0]
    where = f" in {code(first.via)}, which this line brings in," if first.via else ""
    others = sorted({use.line for use in uses} - {first.line})
    what = "It is used" if first.kind in ("header", "name") else "There is the like"
    again = f" {what} on {count(len(others), 'more line')}, from {others[0]}." if others else ""
    return PortabilityFinding(
        path=path,
        line=first.line,
        kind=first.kind,
        subject=first.subject,
        text=f"{code(first.subject)}{where} {_FAULTS[first.kind]}.{again} {remark}",
        fix=_fix(first, build),
        level="finding" if sure else "note",
    )


def doubt(use: Missing) -> str | None:
    if use.visibility.depends_on == UNSEEN:
        return "The patch does not show whether a guard keeps this line from hipcc."
    if use.visibility.depends_on:
        return f"Whether hipcc sees this line depends on {code(use.visibility.depends_on, 80)}."
    return f"This {use.unused} will fail wherever it is used." if use.unused else None


def cuda_only(path: str, missing: list[Missing], build: RocmBuild, why: str) -> PortabilityFinding:
    """One entry for a whole file that is not known to be meant for ROCm."""
    subjects = listing(list(dict.fromkeys(use.subject for use in missing)))
    entry = describe(path, missing[:1], build, "", sure=False)
    text = f"hipcc cannot build {subjects}. That is fine in a file for CUDA alone: {why}."
    return entry.model_copy(update={"text": text, "fix": f"If ROCm should build it: {entry.fix}"})


def lost_guard(path: str, line: int, macro: str) -> PortabilityFinding:
    text = f"The change removes a {code(macro)} guard, and the patch may not show all that it covered."
    return PortabilityFinding(
        path=path, line=line, kind="name", subject=macro, text=text, fix=USE_THE_TREE, level="note"
    )


def unseen_change(path: str) -> PortabilityFinding:
    text = "This file was not checked: neither its text nor its patch is at hand."
    return PortabilityFinding(
        path=path, line=1, kind="name", subject="", text=text, fix=USE_THE_TREE, level="note"
    )


def _fix(use: Missing, build: RocmBuild) -> str:
    guard = code(f"#ifndef {next(iter(build.defines), '__HIPCC__')}")
    if use.kind == "header":
        if hip := hip_header(use.subject):
            return f"Put it under {guard}, and include {code(f'<{hip}>')} in the `#else` arm."
        return f"Put it, and the code that needs it, under {guard}."
    if use.kind == "mask":
        return f"Keep this mask under {guard}, and give ROCm a `uint64_t`: its warps have 64 lanes."
    if use.kind == "ptx":
        return f"Put it under {guard}, with plain C++ or an AMD builtin in the `#else` arm."
    if hip := hip_name(use.subject):
        shim = code(build.shims[0]) if build.shims else "the shim header"
        alias = code(f"#define {use.subject} {hip}")
        return f"Add {alias} to the ROCm arm of {shim}; if HIP lacks it, put the use under {guard}."
    return f"Put the use under {guard}, with HIP's counterpart in the `#else` arm."
