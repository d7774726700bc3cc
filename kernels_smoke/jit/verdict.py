"""Builds one module, and decides whether the change is to blame for what fails."""

import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from amdbot.config.jit import Jit
from amdbot.source.jit.modules import JitModule, JitModules, Unit
from amdbot.source.jit.reach import JitChange
from kernels_smoke.build import installed_includes
from kernels_smoke.change import export
from kernels_smoke.diagnostics import Error, Place
from kernels_smoke.jit.stages import Outcome, Stages
from kernels_smoke.preprocessed import Kernel
from kernels_smoke.process import Workspace
from kernels_smoke.result import MAX_OUTPUT, Apart, Check, CompilerError

THOROUGH_UNITS = 2


@dataclass
class Checkout:
    """The files of one commit that compilers have asked for, on disk."""

    modules: JitModules
    folder: Path
    written: set[str] = field(default_factory=set)

    def provide(self, paths: set[str]) -> None:
        """These, and the folders of sources and headers, in which a macro could name any file."""
        folders = self.modules.folders
        wanted = {path for path in self.modules.tree.paths if path in paths or path.startswith(folders)}
        export(self.modules.tree, wanted - self.written, self.folder)
        self.folder.mkdir(exist_ok=True)
        self.written |= wanted


class Judge:
    def __init__(self, change: JitChange, settings: Jit, flags: list[str], scratch: Path) -> None:
        self._change, self._settings = change, settings
        self._flags = [*flags, *(f"-I{folder}" for folder in installed_includes())]
        self._head = Checkout(change.head, scratch / "head")
        self._base = Checkout(change.base, scratch / "base")
        self._reading = threading.Lock()  # The trees and their parsed files serve one thread at a time.
        self.kernels: dict[Kernel, bool] = {}
        """Those that a built unit defines, and whether any compiled them."""

    def check(self, stages: Stages, module: JitModule, thorough: bool, workspace: Workspace) -> Check | Apart:
        """Thorough: with a second set of samples and each other wrapped function, and the host side too."""
        started = time.monotonic()
        built: list[Unit] = []
        unbuilt: list[Check | Apart] = []
        with self._reading:
            added = self._change.added_units(module)
        for unit in dict.fromkeys(added + module.units):
            is_other = thorough and all(unit.functions != other.functions for other in built)
            if len(built) >= (THOROUGH_UNITS if thorough else 1) and not (is_other or unit in added):
                continue
            outcome = self._build(stages, workspace, self._head, module, unit, thorough and not built)
            if not outcome.errors:
                built.append(unit)
                continue
            verdict, final = self._failed(stages, workspace, module, unit, outcome)
            unbuilt.insert(0 if final else len(unbuilt), verdict)
            if final:
                built = built if isinstance(verdict, Apart) else []
                break
        failures = [v for v in unbuilt if isinstance(v, Check) and v.status == "fail"]
        verdict = self._passed(module, built) if built else (failures or unbuilt)[0]
        if isinstance(verdict, Check):
            verdict.seconds = round(time.monotonic() - started, 3)
        return verdict

    def _passed(self, module: JitModule, built: list[Unit]) -> Check | Apart:
        if not built[0].lacks:
            samples = "; ".join(unit.arguments for unit in built if unit.arguments)
            return Check(module.title, "pass", samples, "compiled")
        if self._is_kept_off(module):
            return Apart(module.title, "its loader or callers keep it off ROCm, so it was not instantiated")
        return _not_instantiated(module, f"at {module.path}:{module.line}, {built[0].lacks}")

    def _failed(
        self, stages: Stages, workspace: Workspace, module: JitModule, unit: Unit, head: Outcome
    ) -> tuple[Check | Apart, bool]:
        """The verdict, and whether it stands whatever other samples do."""
        if head.lack:
            return Check(module.title, "could_not_run", head.lack, output=head.output[:MAX_OUTPUT]), True
        with self._reading:
            old = self._change.before(module)
        old_unit = old and _counterpart(unit, old)
        base = old and old_unit and self._build(stages, workspace, self._base, old, old_unit, head.on_host)
        error = next((error for error in head.errors if error.is_cuda_only), head.errors[0])
        shown = self._describe(module, error)
        if base and base.errors:
            is_let_onto_rocm = old and old.barred and not module.barred
            if not (new := self._new_error(head, base)) and not is_let_onto_rocm:
                kind = "it is CUDA-only" if error.is_cuda_only else "it fails"
                reason = f"{kind}, and did not build before either: {shown}"
                return Apart(module.title, reason), error.is_cuda_only
            error = new or error
        built_before = bool(base and not base.errors)
        if not built_before and self._is_kept_off(module):
            return Apart(module.title, f"its loader or callers keep it off ROCm: {shown}"), True
        by_samples = not error.is_cuda_only and (unit.lacks or (unit.arguments and _is_assertion(error)))
        if by_samples and not (built_before and old_unit and unit.lacks_flags <= old_unit.lacks_flags):
            why = unit.lacks or f"the source refuses {unit.arguments}"
            return _not_instantiated(module, f"{why} ({shown})"), False
        # An assertion that the change adds may only rule out these samples.
        final = not (by_samples and _is_assertion(error) and self._is_added(error.places[0]))
        return self._failure(module, unit, error, head, is_new=old is None), final

    def _new_error(self, head: Outcome, base: Outcome) -> Error | None:
        """In a module that was broken already, though not for being CUDA-only: an error on an added line."""
        stopped_early = any(e.is_cuda_only or "file not found" in e.message for e in base.errors)
        if stopped_early and not base.lack:
            return None
        known = {error.message for error in base.errors}
        new = (error for error in head.errors if error.message not in known and not _is_assertion(error))
        return next((error for error in new if error.places and self._is_added(error.places[0])), None)

    def _failure(self, module: JitModule, unit: Unit, error: Error, head: Outcome, *, is_new: bool) -> Check:
        facts = filter(None, ["a new module" * is_new, unit.arguments and f"with {unit.arguments}"])
        detail = self._describe(module, error) + "".join(f" ({fact})" for fact in facts)
        path, line = self._place(module, error)
        with self._reading:
            code = "".join((self._change.head.tree.read(path) or "").split("\n")[line - 1 : line]).strip()
        shown = CompilerError(path, line, error.message[:500], code[:200])
        return Check(module.title, "fail", detail, "compiled", head.output[:MAX_OUTPUT], error=shown)

    def _describe(self, module: JitModule, error: Error) -> str:
        path, line = self._place(module, error)
        return f"{path}:{line}: error: {error.message[:300]}"

    def _place(self, module: JitModule, error: Error) -> Place:
        """The changed line that leads to the error, else where it arose, else the loader's call."""
        own = error.places[:1] if "file not found" in error.message else error.places
        return next((p for p in own if self._is_added(p)), [*error.places, (module.path, module.line)][0])

    def _is_added(self, place: Place) -> bool:
        return place[1] in self._change.added_lines(place[0])

    def _is_kept_off(self, module: JitModule) -> bool:
        with self._reading:
            return self._change.head.is_kept_off(module)

    def _build(
        self,
        stages: Stages,
        workspace: Workspace,
        checkout: Checkout,
        module: JitModule,
        unit: Unit,
        host: bool,
    ) -> Outcome:
        with self._reading:
            checkout.provide(checkout.modules.files_of(module))
        lines = [f"#include <{header}>" for header in self._settings.headers]
        lines += [f'#include "{source}"' for source in unit.sources]
        lines += [
            self._settings.wrapper.replace("{name}", name).replace("{function}", function)
            for name, function in unit.wrappers
        ]
        flags = [*unit.flags, *(f"-I{folder}" for folder in unit.include_dirs), *self._flags]
        outcome = stages.build(
            replace(workspace, cwd=checkout.folder), "\n".join([*lines, ""]), flags, host_too=host
        )
        with self._reading:
            for kernel, compiled in (
                outcome.kernels.items() if checkout is self._head and not unit.lacks else ()
            ):
                self.kernels[kernel] = compiled or self.kernels.get(kernel, False)
        return outcome


def _not_instantiated(module: JitModule, why: str) -> Check:
    advice = "A parameter can be given values under [jit.samples] in the profile"
    return Check(module.title, "could_not_run", f"not instantiated: {why}. {advice}")


def _counterpart(unit: Unit, old: JitModule) -> Unit:
    """The base's unit that shares the most samples with this one."""
    samples = set(unit.arguments.split(", "))
    return max(old.units, key=lambda other: len(samples & set(other.arguments.split(", "))))


def _is_assertion(error: Error) -> bool:
    return error.is_own and error.message.startswith(("static assertion failed", "static_assert failed"))
