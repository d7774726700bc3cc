"""Times the bundled transforms against their torch reference. Needs a GPU, torch and Triton.

    PYTHONPATH=. python benchmarks/kernels.py [MODULE_OR_FILE ...]

Each argument is another implementation with SGLang's function names, timed beside them.
"""

import statistics
import sys
import time
from functools import partial

import torch
from triton.testing import do_bench

from kernels_smoke.device import find_gpu
from kernels_smoke.parity import transform_cases as cases
from kernels_smoke.parity.impl import load
from kernels_smoke.parity.transform_cases import Case

CASES = [
    Case(2051, rows=1),
    Case(2051, rows=64),
    Case(2048, rows=8192),
    Case(2051, rows=8192),
    Case(2051, rows=8192, context=1_000_000, table="zero row stride"),
    Case(2051, rows=64, lengths=(64,)),
    Case(2051, rows=8192, context=1_000_000, lengths=(8189, 3)),
]


def gpu_microseconds(call):
    """The median by CUDA events, with the L2 cache flushed before each call."""
    return 1000 * do_bench(call, warmup=25, rep=200, return_mode="median")


def wall_microseconds(call, calls=200):
    """For calls in a row, so that Python's and the launch's costs count."""
    rounds = []
    for _ in range(9):
        torch.cuda.synchronize()
        started = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        rounds.append((time.perf_counter() - started) / calls)
    return 1e6 * statistics.median(rounds)


def main(others):
    device = find_gpu() or sys.exit("This benchmark needs a GPU.")
    print(f"{torch.cuda.get_device_name(0)}, torch {torch.__version__}. Microseconds: GPU / wall.")
    print(" | ".join(["case", "torch", "bundled", *others]))
    for case in CASES:
        kind = "decode" if case.lengths is None else "prefill"
        impls = load(["kernels_smoke.kernels.transform", *others], [f"transform_index_page_table_{kind}"])
        required, optional = cases.arguments(case, device)
        reference = partial(cases.reference, case, required["page_table"], required["topk_indices"])
        calls = [reference, *(impl.bound(required, optional) for impl in impls)]
        assert all(torch.equal(call(), reference()) for call in calls)
        times = [f"{gpu_microseconds(call):.1f} / {wall_microseconds(call):.1f}" for call in calls]
        print(" | ".join([f"{kind}, {case}", *times]))


if __name__ == "__main__":
    main(sys.argv[1:])
