"""The command line of both `python -m kernels_smoke` and `amdbot smoke`."""

import argparse
import math
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kernels_smoke import formats
from kernels_smoke.change import open_change
from kernels_smoke.classify import classify
from kernels_smoke.jit_build import Request, jit_build
from kernels_smoke.parity import job as parity
from kernels_smoke.parity.impl import Code
from kernels_smoke.process import Workspace
from kernels_smoke.result import SET_UP, CouldNotRun, Result, Stop

_EXIT_CODES = "Exit 0: pass. 1: fail. 2: could not run."
_REPRODUCE = "replay the incident; exits 0 when every stage fails or passes as it did then"


def main(arguments: list[str], prog: str) -> int:
    options = build_parser(prog).parse_args(arguments)
    # When a job is cancelled, unwinding stops the compilers and kernels that it started.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    result = _run(options)
    print(formats.as_json(result) if options.json else formats.as_text(result))
    if options.annotate and (annotations := formats.as_annotations(result)):
        print(annotations, file=sys.stderr)
    if options.junit:
        try:
            options.junit.parent.mkdir(parents=True, exist_ok=True)
            options.junit.write_text(formats.as_junit(result), encoding="utf-8")
        except OSError as error:
            print(f"{prog}: cannot write {options.junit}: {error.strerror}", file=sys.stderr)
            return result.exit_code or 2
    return result.exit_code


def _run(options: argparse.Namespace) -> Result:
    result = Result(options.job)
    with TemporaryDirectory(prefix="kernels-smoke-") as folder:
        workspace = Workspace(Path(folder), options.timeout)
        try:
            _dispatch(options, result, workspace)
        except Stop as stop:
            result.checks.append(stop.as_check(SET_UP))
        classify(result, workspace.folder)
    return result


def _dispatch(options: argparse.Namespace, result: Result, workspace: Workspace) -> None:
    if not options.git and (options.base or options.head or options.profile):
        raise CouldNotRun("--base, --head and --profile describe a change, so they need --git DIR")
    if options.job == "jit-build":
        request = Request(options.source, options.include, options.define, options.arch, options.reproduce)
        if options.git:
            _jit_build_change(options, result, workspace, request)
        else:
            jit_build(result, workspace, request)
        return
    if getattr(options, "reproduce", False):
        parity.reproduce(result, workspace)
    elif options.git:
        with open_change(options.git, options.base, options.head, options.profile) as change:
            parity.check_change(result, workspace, change)
    else:
        parity.check_code(result, workspace, Code(options.impl))


def _jit_build_change(
    options: argparse.Namespace, result: Result, workspace: Workspace, request: Request
) -> None:
    request.validate()
    with open_change(options.git, options.base, options.head, options.profile) as change:
        from kernels_smoke.jit.change_build import Effort, build_change

        build_change(result, workspace, change, request, Effort(options.sample, options.jobs, options.cache))


def build_parser(prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog, description="Check GPU kernels for what breaks on AMD alone.", epilog=_EXIT_CODES
    )
    jobs = parser.add_subparsers(dest="job", metavar="NAME", required=True)

    def job(name: str, about: str) -> argparse.ArgumentParser:
        added = jobs.add_parser(name, help=about, description=about, epilog=_EXIT_CODES, allow_abbrev=False)
        added.add_argument("--json", action="store_true", help="print JSON instead of text")
        added.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
        added.add_argument("--annotate", action="store_true", help="also print GitHub Actions annotations")
        added.add_argument(
            "--timeout", type=_seconds, default=300, metavar="SECONDS", help="for each check (default: 300)"
        )
        return added

    build = job("jit-build", "Compile kernels with hipcc and the JIT's flags.")
    code = _add_change(build, "build the JIT modules that a change in this repository reaches")
    _add_list(code, "--source", "FILE", "your source or header, instead of the bundled kernel", type=Path)
    code.add_argument("--reproduce", action="store_true", help=_REPRODUCE)
    _add_list(build, "-I", "DIR", "an include folder", dest="include", type=Path)
    _add_list(build, "-D", "NAME[=VALUE]", "a macro", dest="define")
    build.add_argument("--arch", help="such as gfx942 (default: the GPU present, else hipcc's newest)")
    effort = build.add_argument_group("with --git")
    sample = "how many modules to build of those that only a header reaches (default: 24)"
    effort.add_argument("--sample", type=_count, default=24, metavar="N", help=sample)
    effort.add_argument(
        "--jobs", type=_count, metavar="N", help="compilers at once (default: one for each core)"
    )
    effort.add_argument(
        "--cache", type=Path, metavar="DIR", help="for results (default: amdbot's cache folder)"
    )

    own = "your function, instead of the bundled kernel; MODULE may be a .py file"
    transform = job("transform-parity", "Compare page-table transforms with torch.gather.")
    code = _add_change(transform, "check the transforms that a change in this repository edits")
    _add_list(code, "--impl", "MODULE[:FUNCTION]", own)
    code.add_argument("--reproduce", action="store_true", help=_REPRODUCE)

    gemm = job("gemm-parity", "Compare a block-scaled FP8 GEMM with fp32, and 30 launches with each other.")
    code = _add_change(gemm, "check the GEMMs that a change in this repository edits")
    _add_list(code, "--impl", "MODULE[:FUNCTION]", own)
    return parser


def _add_change(job: argparse.ArgumentParser, about: str) -> argparse._ActionsContainer:
    """Adds the flags that name a change. Returns the group of the ways to name the code to check."""
    job.add_argument("--base", metavar="REV", help="where the change starts (default: the main branch)")
    job.add_argument("--head", metavar="REV", help="where the change ends (default: the work tree)")
    job.add_argument("--profile", metavar="NAME|FILE", help="the profile (default: the repository's)")
    code = job.add_mutually_exclusive_group()
    code.add_argument("--git", type=Path, metavar="DIR", help=about)
    return code


def _add_list(parser: argparse._ActionsContainer, flag: str, metavar: str, about: str, **more: Any) -> None:
    parser.add_argument(
        flag, action="append", default=[], metavar=metavar, help=f"{about} (repeatable)", **more
    )


def _count(text: str) -> int:
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise argparse.ArgumentTypeError("must be a whole number above 0")


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number of seconds above 0")
