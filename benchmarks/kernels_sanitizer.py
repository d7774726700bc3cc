"""Launches every bundled kernel on every case, for compute-sanitizer to watch. Needs an NVIDIA GPU.

    export PYTHONPATH=. PYTORCH_NO_CUDA_MEMORY_CACHING=1
    compute-sanitizer --tool memcheck python benchmarks/kernels_sanitizer.py

The jobs put margins around their tensors, inside which the sanitizer would see nothing wrong.
Here each tensor is an allocation of its exact size.
"""

import ctypes
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from kernels_smoke import topk_parity
from kernels_smoke.build import Builder
from kernels_smoke.device import find_gpu
from kernels_smoke.jit_build import GROUP_TOPKS, KERNEL, KERNELS
from kernels_smoke.kernels import gemm, transform
from kernels_smoke.parity import gemm as gemm_parity
from kernels_smoke.parity import transform_cases
from kernels_smoke.process import Workspace
from kernels_smoke.toolchain import find_compiler


def exact(tensor):
    return tensor[:1].clone().expand_as(tensor) if tensor.stride(0) == 0 else tensor.clone()


def transforms(device):
    for function, cases in [
        (transform.transform_index_page_table_decode, transform_cases.decode_cases),
        (transform.transform_index_page_table_prefill, transform_cases.prefill_cases),
    ]:
        for case in cases(transform_cases.FULL_BATCH):
            required, optional = transform_cases.arguments(case, device)
            tensors = {name: exact(required[name]) for name in ("page_table", "topk_indices")}
            yield function(**required | tensors, **optional)


def gemms(device):
    for case in gemm_parity.cases(device):
        for m in case.ms:
            yield gemm.w8a8_block_fp8_matmul_triton(**gemm_parity.arguments(m, case.n, case.k, device))


def topks(device):
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), timeout=300)
        builder = Builder(workspace, find_compiler(workspace, device.arch), ["-shared"])
        for group_topk in GROUP_TOPKS:
            _, library = builder.build("", KERNELS / KERNEL, [f"-DGROUP_TOPK={group_topk}"])
            for case in topk_parity.CASES:
                tensors = topk_parity.inputs(case, group_topk, device)
                out = tensors["lengths"].new_empty((case.rows, case.width(group_topk)))
                topk_parity.launch(ctypes.CDLL(str(library)), tensors | {"out": out}, case.kpool)
                yield out


if __name__ == "__main__":
    gpu = find_gpu() or sys.exit("This needs a GPU.")
    for launches in (transforms, topks, gemms):
        print(launches.__name__, sum(1 for _ in launches(gpu)), "launches", flush=True)
        torch.cuda.synchronize()
