"""The suites of `gemm-parity`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from kernels_smoke import amd_build
from kernels_smoke.compare import Guards, bits, describe, first_true, require_form
from kernels_smoke.device import Device, triton_device, while_usable
from kernels_smoke.parity.impl import FUNCTIONS, Code, Impl, load
from kernels_smoke.parity.launches import launching
from kernels_smoke.result import CouldNotRun, Failed
from kernels_smoke.worker import Step, Suite

_BUNDLED = "kernels_smoke.kernels.gemm"
_NAMES = FUNCTIONS["gemm-parity"]
BLOCK = 128
LAUNCHES = 30
# Of an element's size plus its row's RMS. bfloat16 alone rounds by up to 0.4%, or 0.8% when interpreted.
TOLERANCE = 0.01
_BOUNDARY_ROWS = [1, *(edge + step for edge in (32, 64, 128) for step in (-1, 0, 1))]


@dataclass(frozen=True)
class Case:
    ms: range
    n: int
    k: int
    launches: int

    def __str__(self) -> str:
        m = f"{self.ms[0]} to {self.ms[-1]}" if len(self.ms) > 1 else self.ms[0]
        launches = f", {self.launches} launches" if self.launches > 1 else ""
        return f"M {m}, N {self.n}, K {self.k}{launches}"


def cases(device: Device) -> list[Case]:
    if not device.is_gpu:
        return [Case(range(m, m + 1), 160, 256, LAUNCHES if m == 65 else 1) for m in _BOUNDARY_ROWS]
    # Two of DeepSeek-V3's projections. N = 576 ends in half a block.
    edges = [Case(range(m, m + 1), 7168, 2048, LAUNCHES) for m in [*_BOUNDARY_ROWS, 255, 256, 257, 4097]]
    return [*edges, Case(range(32, 129), 576, 7168, LAUNCHES)]


def parity(code: Code) -> Suite:
    device, setup = triton_device()
    yield setup
    if device.arch.startswith("sm_") and int(device.arch.removeprefix("sm_")) < 89:
        raise CouldNotRun(f"{device.arch} has no FP8: use a newer GPU, or set TRITON_INTERPRET=1")
    impls = load(code.specs or [_BUNDLED], _NAMES, code.root)
    yield from _name_absent_gpu(impls)
    steps = (
        Step(f"{impl.name}: {case}", device.mode, partial(check, impl, case, device))
        for impl in impls
        for case in cases(device)
    )
    yield from launching(code.changed_kernels, while_usable(device, steps))
    if not device.is_gpu:
        yield "The interpreter ran small sizes, one program at a time: it cannot show a race or a miscompile."


def amd_builds(code: Code) -> Suite:
    devices = amd_build.stand_ins()
    impls = load(code.specs or [_BUNDLED], _NAMES, code.root)
    _name_absent_gpu(impls)
    for impl in impls:
        for device in devices:
            yield Step(f"{impl.name}: compile for {device.arch}", "compiled", partial(_build, impl, device))


def _name_absent_gpu(impls: list[Impl]) -> list[str]:
    """SGLang looks up tuned tile sizes by the GPU's name, and raises where there is none. Returns notes."""
    notes = []
    for impl in impls:
        names = getattr(impl.function, "__globals__", {})
        if not torch.cuda.is_available() and "get_device_name" in names:
            names["get_device_name"] = lambda *_: "CPU"
            notes.append(f'With no GPU, get_device_name() was made to say "CPU", so {impl.name} ran untuned.')
    return notes


def _build(impl: Impl, device: Device) -> str:
    return amd_build.compile_launches(device.arch, [impl.bound(arguments(65, 256, 256, device), {})])


def check(impl: Impl, case: Case, device: Device) -> str:
    worst = 0.0
    for m in case.ms:
        given = arguments(m, case.n, case.k, device)
        expected = reference(given["A"], given["B"], given["As"], given["Bs"])
        call = impl.bound(given, {})
        try:
            first = _launch(call, expected, device)
            worst = max(worst, _compare_rows(first, expected))
            for launch in range(2, case.launches + 1):
                _compare_bits(_launch(call, expected, device), first, launch)
        except Failed as failure:
            raise Failed(f"at M {m}, {failure}") from None
    return f"worst error {worst:.2%} of {TOLERANCE:.0%} allowed"


def arguments(m: int, n: int, k: int, device: Device) -> dict[str, Any]:
    random = device.generator(m)
    fp8 = torch.float8_e4m3fnuz if device.arch == "gfx942" else torch.float8_e4m3fn

    def values(rows: int) -> torch.Tensor:
        return (torch.randn(rows, k, generator=random, device=device.name) * 32).clamp(-224, 224).to(fp8)

    def scales(rows: int) -> torch.Tensor:
        # They differ fourfold, so that a neighbour's scale is far outside the tolerance.
        return (0.5 + 1.5 * torch.rand(rows, -(-k // BLOCK), generator=random, device=device.name)) / 64

    tensors = {"A": values(m), "B": values(n), "As": scales(m), "Bs": scales(-(-n // BLOCK))}
    return tensors | {"block_size": [BLOCK, BLOCK], "output_dtype": torch.bfloat16}


def reference(
    a: torch.Tensor, b: torch.Tensor, a_scales: torch.Tensor, b_scales: torch.Tensor
) -> torch.Tensor:
    torch.set_float32_matmul_precision("highest")  # The code under test may have switched TF32 on.
    n, k = b.shape
    left = a.float() * a_scales.repeat_interleave(BLOCK, 1)[:, :k]
    right = b.float() * b_scales.repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1)[:n, :k]
    return left @ right.T


def _launch(call: Callable[[], Any], expected: torch.Tensor, device: Device) -> torch.Tensor:
    with Guards() as guards:
        actual = call()
    device.wait()
    require_form(actual, expected.shape, torch.bfloat16)
    guards.verify()
    return actual.clone()  # The function may reuse one buffer, which would always equal itself.


def _compare_rows(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """Each row is held to its own scale: a norm over the whole matrix would average a wrong row away."""
    scale = expected.abs() + expected.square().mean(dim=1, keepdim=True).sqrt()
    error = (actual.float() - expected).abs() / scale
    wrong = ~(error <= TOLERANCE)  # Thus NaN is wrong too.
    if index := first_true(wrong):
        rows = wrong.any(dim=1).nonzero().flatten().tolist()
        listed = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8} more" if len(rows) > 8 else "")
        raise Failed(f"{describe(actual, expected, index)}; wrong rows: {listed}")
    return float(error.max())


def _compare_bits(actual: torch.Tensor, first: torch.Tensor, launch: int) -> None:
    if index := first_true((bits(actual) != bits(first)).any(dim=-1)):
        raise Failed(f"launch {launch} differs from launch 1: {describe(actual, first, index)}")
