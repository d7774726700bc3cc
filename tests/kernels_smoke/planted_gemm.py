"""GEMMs with one bug each, for `--impl`."""

from itertools import count

import torch

from kernels_smoke.parity.gemm import reference

_launches = count(1)
_buffers = {}


def wrong_boundary_row(a, b, a_scales, b_scales, block_size, output_dtype):
    """The first row of the second tile takes the scales of the row before it."""
    a_scales = a_scales.clone()
    a_scales[64:65] = a_scales[63:64]
    return reference(a, b, a_scales, b_scales).to(output_dtype)


def flaky(a, b, a_scales, b_scales, block_size, output_dtype):
    """Now and then the last bit of one element flips, in a buffer that every launch reuses."""
    exact = reference(a, b, a_scales, b_scales).to(output_dtype)
    result = _buffers.setdefault(exact.shape, exact).copy_(exact)
    if next(_launches) % 25 == 0:
        result.view(torch.int16)[-1, 7] ^= 1
    return result


def one_nan(a, b, a_scales, b_scales, block_size, output_dtype):
    result = reference(a, b, a_scales, b_scales).to(output_dtype)
    result[0, 3] = torch.nan
    return result
