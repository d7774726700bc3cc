"""Transforms with one bug each, for `--impl`."""

import torch
import triton
import triton.language as tl

from kernels_smoke.kernels.transform import transform_index_page_table_prefill as good_prefill
from kernels_smoke.parity.transform_cases import gather


@triton.jit
def _kernel(table, positions, result, stride, width, bug: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.program_id(1) * 2048 + tl.arange(0, 2048)
    inside = columns < (2**30 if bug == "tail" else width)
    position = tl.load(positions + row * width + columns, mask=inside, other=-1)
    slot = tl.load(table + row * stride + position, mask=position >= 0, other=0 if bug == "minus" else -1)
    tl.store(result + row * width + columns, slot, mask=inside)


def _launch(bug, table, positions, result, stride):
    rows, width = positions.shape
    result = torch.empty_like(positions, dtype=torch.int32) if result is None else result
    _kernel[(rows, triton.cdiv(width, 2048))](table, positions, result, stride, width, bug)
    return result


def dropped_tail_mask(page_table, topk_indices, result=None):
    return _launch("tail", page_table, topk_indices, result, page_table.stride(0))


def wrong_stride(page_table, topk_indices, result=None):
    return _launch("", page_table, topk_indices, result, min(page_table.stride(0), page_table.shape[1]))


def lost_minus_one(page_table, topk_indices, result=None):
    return _launch("minus", page_table, topk_indices, result, page_table.stride(0))


def ignores_buffer(table, positions, result=None):
    return gather(table, positions)


def returns_int64(**arguments):
    return gather(arguments["page_table"], arguments["topk_indices"]).long()


def clamps_its_input(page_table, topk_indices, result=None):
    slots = gather(page_table, topk_indices)
    topk_indices.clamp_(min=0)
    return slots


def writes_to_the_table(page_table, topk_indices, result=None):
    slots = gather(page_table, topk_indices)
    page_table[0, 9] = -1
    return slots


def unpadded_prefill(page_table, topk_indices, extend_lens_cpu, output_num_tokens=None):
    """It also lacks two of SGLang's arguments."""
    real, (rows, width) = sum(extend_lens_cpu), topk_indices.shape
    result = topk_indices.new_empty((output_num_tokens or rows, width))
    result[:real] = good_prefill(page_table, topk_indices[:real], extend_lens_cpu)
    return result


@triton.jit
def _ptx_kernel(result):
    one = tl.full((1,), 1, tl.int32)
    lane = tl.inline_asm_elementwise("mov.u32 $0, %laneid;", "=r,r", [one], tl.int32, is_pure=True, pack=1)
    tl.store(result + tl.arange(0, 1), lane)


def nvidia_only(page_table, topk_indices, result=None):
    _ptx_kernel[(1,)](page_table.new_empty(1))
    slots = gather(page_table, topk_indices)
    return slots if result is None else result.copy_(slots)
