"""Chooses which of the modules that a change reaches to build, and says what that leaves out."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from amdbot.prose import count
from amdbot.source.jit.modules import JitModule
from amdbot.source.jit.reach import JitChange
from kernels_smoke.change import GitChange
from kernels_smoke.jit.stages import Stages
from kernels_smoke.jit.verdict import Judge
from kernels_smoke.jit_build import Request, hip_compilers
from kernels_smoke.process import Workspace
from kernels_smoke.result import Apart, Check, CouldNotRun, Result

_FIRST_ROUND = 4
_TRIES_FOR_EACH_SAMPLE = 3
_GFX942_ARM = r"gfx94|FNUZ"

Build = Callable[[list[JitModule], bool], list[Check | Apart]]


@dataclass(frozen=True)
class Effort:
    sample: int
    jobs: int | None
    cache: Path | None

    def cache_folder(self) -> Path:
        folder = (self.cache or user_cache_path("amdbot") / "jit-build").absolute()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CouldNotRun(f"cannot make {folder}: {error.strerror}. Give another --cache") from None
        return folder


def build_change(
    result: Result, workspace: Workspace, git: GitChange, request: Request, effort: Effort
) -> None:
    settings = git.profile.jit
    if not settings.roots:
        raise CouldNotRun(
            f"{git.profile.origin} does not say where JIT kernels are. "
            "Give --profile NAME|FILE, or set `roots` under [jit] in .github/amdbot.toml"
        )
    change = JitChange(git.files, git.head, git.base, git.profile)
    unloaded = _unloaded(change, settings.loader)
    if not (change.direct or change.indirect or unloaded):
        raise CouldNotRun("nothing was built: the change reaches no JIT module")
    cache, judge = effort.cache_folder(), Judge(change, settings, request.flags, workspace.folder)
    compilers = hip_compilers(result, workspace, request.arch, change.mentions(_GFX942_ARM))

    def build(stages: Stages, modules: list[JitModule], thorough: bool) -> list[Check | Apart]:
        tasks = (partial(judge.check, stages, module, thorough) for module in modules)
        return workspace.each(tasks, effort.jobs or os.cpu_count() or 1)

    for compiler in compilers:
        stages = Stages(workspace, compiler, cache, settings.headers + settings.precompile)
        verdicts = _build_reached(result, change, partial(build, stages), effort.sample)
        if len(compilers) > 1:
            verdicts = [replace(v, name=f"{v.name}, for {compiler.arch}") for v in verdicts]
        result.checks += [verdict for verdict in verdicts if isinstance(verdict, Check)]
        result.apart += [verdict for verdict in verdicts if isinstance(verdict, Apart)]
        if result.having("fail"):
            break
    result.checks += unloaded + ([] if result.having("fail") else _uncompiled(change, judge))
    if not result.checks:
        apart = f"{result.apart[0].name}: {result.apart[0].reason}"
        raise CouldNotRun(f"no new error, but nothing was built: {len(result.apart)} listed apart. {apart}")


def _build_reached(result: Result, change: JitChange, build: Build, size: int) -> list[Check | Apart]:
    """Every module whose source or loader changed, and a sample of those that only a header reaches."""
    thorough = len(change.direct) <= size
    if not thorough:
        note = f"With {len(change.direct)} changed modules, each was built once, and for the device alone."
        result.notes += [note] * (note not in result.notes)
    verdicts, sampled = build(change.direct, thorough), list[Check | Apart]()
    waiting = change.indirect[: size * _TRIES_FOR_EACH_SAMPLE]
    # A module that never built shows nothing, so another takes its place. One new error is enough.
    while waiting and (missing := size - _having("pass", sampled)) and not _having("fail", sampled):
        taken = missing if sampled else min(missing, _FIRST_ROUND)
        sampled += build(waiting[:taken], False)
        del waiting[:taken]
    if len(sampled) < len(change.indirect):
        result.sample = (
            f"tried {len(sampled)} of the {count(len(change.indirect), 'module')} that changed headers reach"
        )
    return verdicts + sampled


def _having(status: str, verdicts: list[Check | Apart]) -> int:
    return sum(isinstance(verdict, Check) and verdict.status == status for verdict in verdicts)


def _uncompiled(change: JitChange, judge: Judge) -> list[Check]:
    """The changed kernels that no built unit instantiates."""
    unused = sorted(
        (k for k, compiled in judge.kernels.items() if not compiled), key=lambda k: (k.path, k.first_line)
    )
    why = "this kernel changed, but no wrapper instantiates it with the sample arguments"
    return [
        Check(kernel.name, "could_not_run", f"not instantiated: at {kernel.path}:{kernel.first_line}, {why}")
        for kernel in unused
        if change.edits(kernel.path, kernel.first_line, kernel.last_line)
    ]


def _unloaded(change: JitChange, loader: str) -> list[Check]:
    reasons = dict.fromkeys(change.unreadable(), "this Python cannot parse it")
    reasons |= dict.fromkeys(
        change.unloaded(), f"no call of {loader} was found whose sources name or include it"
    )
    return [Check(path, "could_not_run", f"not built: {reason}") for path, reason in reasons.items()]
