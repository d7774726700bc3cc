"""The suites of `transform-parity`."""

import inspect
from functools import partial

from kernels_smoke import amd_build
from kernels_smoke.compare import Guards, require_equal
from kernels_smoke.device import Device, triton_device, while_usable
from kernels_smoke.parity import transform_cases as cases
from kernels_smoke.parity.impl import FUNCTIONS, Code, Impl, load
from kernels_smoke.parity.launches import launching
from kernels_smoke.parity.transform_cases import Case
from kernels_smoke.worker import Step, Suite

_BUNDLED = "kernels_smoke.kernels.transform"
_INCIDENT = "kernels_smoke.kernels.transform_2048"
_NAMES = FUNCTIONS["transform-parity"]


def parity(code: Code) -> Suite:
    device, setup = triton_device()
    yield setup
    batch = cases.FULL_BATCH if device.is_gpu else cases.INTERPRETED_BATCH
    steps = (
        Step(f"{_title(impl)}: {case}", device.mode, partial(check, impl, case, device))
        for impl in load(code.specs or [_BUNDLED], _NAMES, code.root)
        for case in _cases(impl, batch)
    )
    yield from launching(code.changed_kernels, while_usable(device, steps))
    if not device.is_gpu:
        yield f"The interpreter ran batch {batch} in place of {cases.FULL_BATCH}. All other sizes are full."


def amd_builds(code: Code) -> Suite:
    devices = amd_build.stand_ins()
    for impl in load(code.specs or [_BUNDLED], _NAMES, code.root):
        for device in devices:
            yield Step(
                f"{_title(impl)}: compile for {device.arch}", "compiled", partial(_build, impl, device)
            )


def incident() -> Suite:
    device, setup = triton_device()
    yield setup
    old, unasserted, fixed = load(
        [f"{_INCIDENT}:decode", f"{_INCIDENT}:decode_without_assertion", f"{_BUNDLED}:{_NAMES[0]}"], []
    )
    for stage, impl, case, error in [
        ("the 2048-only version", old, Case(2048), None),
        ("the 2048-only version", old, Case(2051), "AssertionError"),
        ("the same without its assertion", unasserted, Case(2051), "first wrong index"),
        ("the tiled version", fixed, Case(2051), None),
    ]:
        yield Step(f"{stage}: {case}", device.mode, partial(check, impl, case, device), error)


def check(impl: Impl, case: Case, device: Device) -> str:
    required, optional = cases.arguments(case, device)
    table, positions = required["page_table"], required["topk_indices"]
    expected = cases.reference(case, table, positions)
    # Rows that share their memory would take 33 GB as a copy.
    inputs = {"topk_indices": positions, "page_table": table if table.stride(0) else table[:1]}
    before = {name: tensor.clone() for name, tensor in inputs.items()}
    guards = Guards()
    if case.buffer:
        optional["result"] = guards.poisoned_like(expected)
    call = impl.bound(required, optional)
    with guards:
        actual = call()
    device.wait()
    require_equal(actual, expected)
    if case.buffer:
        require_equal(optional["result"], expected, "in the caller's buffer, ")
    for name, tensor in inputs.items():
        require_equal(tensor, before[name], f"it changed {name}, ")
    guards.verify()
    return ""


def _build(impl: Impl, device: Device) -> str:
    plain = _cases(impl, cases.INTERPRETED_BATCH)[: len(cases.WIDTHS)]
    calls = [impl.bound(*cases.arguments(case, device)) for case in plain]
    return amd_build.compile_launches(device.arch, calls)


def _cases(impl: Impl, batch: int) -> list[Case]:
    parameters = inspect.signature(impl.function).parameters
    is_prefill = "extend_lens_cpu" in parameters or "prefill" in impl.name
    return cases.prefill_cases(batch) if is_prefill else cases.decode_cases(batch)


def _title(impl: Impl) -> str:
    return impl.name.removeprefix("transform_index_page_table_")
