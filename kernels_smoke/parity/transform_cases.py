"""The inputs of `transform-parity`, and what `torch.gather` makes of them."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Literal

import torch

from kernels_smoke.device import Device

WIDTHS = [257, 515, 2048, 2051]
FULL_BATCH = 8192
INTERPRETED_BATCH = 32
LONG_CONTEXT = 1_000_000
_SLACK = 8192


@dataclass(frozen=True)
class Case:
    width: int
    rows: int = 5
    context: int = 4096
    table: Literal["dense", "zero row stride", "padded rows", "expanded"] = "dense"
    buffer: bool = False
    int64: bool = False
    lengths: tuple[int, ...] | None = None
    """For prefill, each request's tokens. They may add up to less than `rows`."""
    output_rows: int | None = None
    prefix_sums: bool = False

    def __str__(self) -> str:
        features = {
            f"width {self.width}, batch {self.rows}, context {self.context:,}": True,
            self.table: self.table != "dense",
            "caller's buffer": self.buffer,
            "int64 positions": self.int64,
            "padded output": self.output_rows,
            "given prefix sums": self.prefix_sums,
        }
        return ", ".join(text for text, present in features.items() if present)


def decode_cases(batch: int) -> list[Case]:
    # SGLang has a kernel for 2048 and another for the rest, so each feature is tried on both.
    features: list[dict[str, Any]] = [
        {"buffer": True},
        {"table": "padded rows"},
        {"table": "zero row stride"},
        {"rows": batch},
        {"rows": 2, "context": LONG_CONTEXT},
        {"rows": batch, "context": LONG_CONTEXT, "table": "zero row stride", "buffer": True},
    ]
    combined = [Case(width, **feature) for feature in features for width in (2048, 2051)]
    return [*map(Case, WIDTHS), *combined, Case(515, int64=True)]


def prefill_cases(batch: int) -> list[Case]:
    ragged = Case(2051, rows=7, lengths=(2, 0, 1, 4))
    many = (1, 0, 10, 5) * (batch // 16)
    return [
        *(replace(ragged, width=width) for width in WIDTHS),
        replace(ragged, table="padded rows"),
        replace(ragged, table="zero row stride"),
        replace(ragged, table="expanded"),
        replace(ragged, rows=9, output_rows=12),
        replace(ragged, prefix_sums=True),
        replace(ragged, context=LONG_CONTEXT),
        Case(2051, batch, lengths=many),
        Case(2048, batch, LONG_CONTEXT, lengths=(batch - 3, 3)),
    ]


def arguments(case: Case, device: Device) -> tuple[dict[str, Any], dict[str, Any]]:
    """The required and the optional ones, by SGLang's names. A caller's buffer is not among them."""
    random = device.generator(case.width + case.rows)
    required = {"page_table": _table(case, random), "topk_indices": _positions(case, random)}
    optional: dict[str, Any] = {}
    if case.lengths is not None:
        required["extend_lens_cpu"] = list(case.lengths)
        if case.table == "expanded":
            optional["page_table_is_expanded"] = True
        if case.output_rows:
            optional["output_num_tokens"] = case.output_rows
        if case.prefix_sums:
            sums = [0, *accumulate(case.lengths)]
            optional["cu_seqlens_q"] = torch.tensor(sums, dtype=torch.int32, device=device.name)
    return required, optional


def _table(case: Case, random: torch.Generator) -> torch.Tensor:
    rows = case.rows if case.lengths is None or case.table == "expanded" else len(case.lengths)
    stride = {"zero row stride": 0, "padded rows": case.context + 24}.get(case.table, case.context)
    # With room on both sides, a slightly wrong address gives a wrong value to report rather than a crash.
    size = (rows - 1) * stride + case.context + 2 * _SLACK
    slots = torch.randint(2**30, (size,), generator=random, dtype=torch.int32, device=random.device)
    return slots.as_strided((rows, case.context), (stride, 1), _SLACK)


def _positions(case: Case, random: torch.Generator) -> torch.Tensor:
    size = case.rows * case.width
    dtype = torch.int64 if case.int64 else torch.int32
    flat = torch.randint(case.context, (size + _SLACK,), generator=random, dtype=dtype, device=random.device)
    flat[::5] = -1
    flat[::31] = -7  # Any negative position gives -1, not itself.
    positions = flat[:size].view(case.rows, case.width)
    positions[:, 1], positions[:, -1] = 0, case.context - 1
    positions[2:3] = -1
    return positions


def gather(page_table: torch.Tensor, topk_indices: torch.Tensor) -> torch.Tensor:
    slots = torch.gather(page_table, 1, topk_indices.clamp(min=0).long())
    return slots.masked_fill_(topk_indices < 0, -1)


def reference(case: Case, page_table: torch.Tensor, topk_indices: torch.Tensor) -> torch.Tensor:
    if case.lengths is None or case.table == "expanded":
        return gather(page_table, topk_indices)
    expected = page_table.new_full((case.output_rows or case.rows, case.width), -1)
    for table_row, length, end in zip(page_table, case.lengths, accumulate(case.lengths), strict=True):
        tokens = slice(end - length, end)
        expected[tokens] = gather(table_row.expand(length, -1), topk_indices[tokens])
    return expected
