"""The `jit-build` job: what to compile, and with which compilers."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from kernels_smoke.build import Builder, installed_includes
from kernels_smoke.process import Workspace
from kernels_smoke.result import CouldNotRun, Result
from kernels_smoke.toolchain import (
    INSTALL,
    INSTINCT_TARGETS,
    Compiler,
    find_compiler,
    for_first_known,
    gpu_arch,
    locate,
)
from kernels_smoke.worker import run_suite

KERNELS = Path(__file__).parent / "kernels"
KERNEL, SHIM = "pooled_topk.cuh", "shim.cuh"
GROUP_TOPKS = [128, 512]

# The incident's sources are the bundled ones with its two fixes taken out again.
_UNDO_GUARD = (KERNEL, r"#ifdef USE_ROCM\n#include <hip/hip_fp16.h>\n#else\n(.*\n)#endif\n", r"\1")
_UNDO_ALIASES = (SHIM, r"#define cudaFunc.*\n", "")
_STAGES = [
    ("stage 1, as merged", [_UNDO_GUARD, _UNDO_ALIASES], "'cuda_fp16.h' file not found"),
    ("stage 2, with the include guarded", [_UNDO_ALIASES], "cudaFuncSetAttribute"),
    ("stage 3, with the aliases too", [], None),
]


@dataclass(frozen=True)
class Request:
    sources: list[Path]
    includes: list[Path]
    defines: list[str]
    arch: str | None
    reproduce: bool

    @property
    def flags(self) -> list[str]:
        return [f"-I{folder.absolute()}" for folder in self.includes] + [f"-D{name}" for name in self.defines]

    def validate(self) -> None:
        for source in self.sources:
            if not source.is_file():
                raise CouldNotRun(f"--source {source}: no such file")
            if re.search(r'["\n]', str(source.absolute())):
                raise CouldNotRun(
                    f"--source {source}: #include cannot name a path with a quote or line break"
                )
        for folder in self.includes:
            if not folder.is_dir():
                raise CouldNotRun(f"-I {folder}: no such folder")
        for define in self.defines:
            if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*)?", define):
                raise CouldNotRun(f"-D {define}: give NAME or NAME=VALUE")
        if self.arch is not None and not re.fullmatch(r"gfx[\w-]+(:\w+[+-])*|sm_\d+[af]?", self.arch):
            raise CouldNotRun(f"--arch {self.arch}: give a target such as gfx942 or sm_90")
        if self.reproduce and (self.arch or "").startswith("sm_"):
            raise CouldNotRun("the incident shows only under hipcc: give a gfx target, or no --arch")


def jit_build(result: Result, workspace: Workspace, request: Request) -> None:
    request.validate()
    gpu = gpu_arch(workspace)
    compilers = _compilers(result, workspace, _targets(request, gpu))
    if all(compiler.name == "nvcc" for compiler in compilers):
        remedy = "" if request.arch else f" To try it, {INSTALL['hipcc']}."
        result.notes.append(f"Built with nvcc alone, which says nothing about the ROCm build.{remedy}")
    for compiler in compilers:
        builder = Builder(workspace, compiler, request.flags)
        if request.reproduce:
            _reproduce(result, builder)
        elif request.sources:
            _build_sources(result, builder, request.sources)
        else:
            _build_bundled(result, builder, run=compiler.arch.partition(":")[0] == gpu)


def hip_compilers(result: Result, workspace: Workspace, arch: str | None, gfx942_too: bool) -> list[Compiler]:
    """For `--git`. Without `arch`, gfx942 is a second target where the change has code for it alone."""
    if (arch or "").startswith("sm_"):
        raise CouldNotRun("--git builds for ROCm: give a gfx target, or no --arch")
    gpu = gpu_arch(workspace) or ""
    [first] = _compilers(result, workspace, [arch or (gpu if gpu.startswith("gfx") else None)])
    if arch or not gfx942_too or first.arch != "gfx950":
        return [first]
    result.target = "gfx950, gfx942"
    return [first, replace(first, arch="gfx942")]


def _targets(request: Request, gpu: str | None) -> list[str | None]:
    """None stands for hipcc's newest. Unasked, nvcc serves only to run the bundled kernel on its GPU."""
    if request.arch or gpu is None or gpu.startswith("gfx"):
        return [request.arch or gpu]
    if request.sources or request.reproduce or not locate("nvcc"):
        return [None]
    return [None, gpu] if locate("hipcc") else [gpu]


def _compilers(result: Result, workspace: Workspace, targets: list[str | None]) -> list[Compiler]:
    """Names what it finds as it goes, so that a job that stops here still says with what."""
    result.target = targets[0]
    choices = [[target] if target else INSTINCT_TARGETS for target in targets]
    found = [find_compiler(workspace, choice[0]) for choice in choices]
    result.toolchain = ", ".join(compiler.title for compiler in found)
    compilers = [for_first_known(workspace, *pair) for pair in zip(found, choices, strict=True)]
    result.target = " (compiled only), ".join(compiler.arch for compiler in compilers)
    return compilers


def _build_bundled(result: Result, builder: Builder, *, run: bool) -> None:
    """Links only what it will run, since linking needs the GPU's runtime library."""
    libraries, action = {}, "-shared" if run else "-c"
    for group_topk in GROUP_TOPKS:
        name = f"{builder.compiler.name} builds the pooled top-k, group_topk {group_topk}"
        check, library = builder.build(name, KERNELS / KERNEL, [f"-DGROUP_TOPK={group_topk}", action])
        result.checks.append(check)
        if check.status == "pass":
            libraries[group_topk] = library
    if run and libraries:
        run_suite(result, builder.workspace, "kernels_smoke.topk_parity:parity", libraries)


def _build_sources(result: Result, builder: Builder, sources: list[Path]) -> None:
    for source in sources:
        includes = [f"-I{folder}" for folder in _jit_includes(source)]
        check, product = builder.build(str(source), source, [*includes, "-c"])
        if check.status == "pass" and (unused := builder.uninstantiated(source, includes, product)):
            remedy = "Use --git, which reads the loaders, or give a .cu that includes and instantiates it"
            check.status, check.detail = (
                "could_not_run",
                f"it parses, but nothing instantiates {unused}. {remedy}",
            )
        result.checks.append(check)
    if result.having("pass"):
        result.notes.append(
            "Templates and device functions are compiled in full only where a kernel uses them."
        )


def _jit_includes(source: Path) -> list[Path]:
    """What the JIT adds by itself: the `include` beside the source's `csrc`, and tvm-ffi's."""
    beside = [parent.with_name("include") for parent in source.resolve().parents if parent.name == "csrc"][:1]
    return [folder for folder in beside + installed_includes() if folder.is_dir()]


def _reproduce(result: Result, builder: Builder) -> None:
    folder = builder.workspace.folder
    for stage, edits, error in _STAGES:
        texts = {file: (KERNELS / file).read_text(encoding="utf-8") for file in (KERNEL, SHIM)}
        for file, pattern, replacement in edits:
            texts[file] = re.sub(pattern, replacement, texts[file])
        for file, text in texts.items():
            (folder / file).write_text(text, encoding="utf-8")
        for group_topk in GROUP_TOPKS:
            flags = [f"-DGROUP_TOPK={group_topk}", "-c"]
            check, _ = builder.build(f"{stage}, group_topk {group_topk}", folder / KERNEL, flags)
            result.checks.append(check.expecting(error) if error else check)
