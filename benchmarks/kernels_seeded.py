"""Seeds faults in SGLang's own kernels, each as a commit, and runs the parity jobs on each with `--git`.

    python benchmarks/kernels_seeded.py FOLDER [--jobs N] [--only WORD]

FOLDER holds the package `sglang` of release 1.0.1, as its unzipped wheel does. Nothing is stubbed, so what that
package imports must be installed (docs/parity.md). Exits 1 unless each fault fails and each harmless edit passes.
"""
# ruff: noqa: E501

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

FILES = {
    "transform-parity": "sglang/kernels/ops/attention/dsa/transform_index.py",
    "gemm-parity": "sglang/kernels/ops/gemm/fp8_kernel.py",
}


class Edit(NamedTuple):
    name: str
    old: str
    new: str
    """Replaces the first `old` in the file."""
    expected: str = "fail"


EDITS = {
    "transform-parity": [
        Edit("a comment", "import torch\n", "import torch  # Tensors.\n", "pass"),
        Edit("a harmless edit of the tiled kernel", "in_row = topk_offsets < TOPK", "in_row = TOPK > topk_offsets", "pass"),
        Edit("a fixed width: decode always takes the 2048 kernel", "if topk == 2048:", "if topk > 0:"),
        Edit("a fixed width: prefill covers 2048 columns", "TOPK=topk_indices.shape[1],", "TOPK=min(topk_indices.shape[1], 2048),"),
        Edit("a fixed width: the last tile is left out", "triton.cdiv(topk, block_topk))", "topk // block_topk)"),
        Edit("a lost -1: the 2048 kernel stores none", "    tl.store(result_ptr + offset, -1, mask=~mask)\n", ""),
        Edit("a lost -1: the tiled kernel gives 0", "mask=selected,\n        other=-1", "mask=selected,\n        other=0"),
        Edit("a lost -1: prefill gives 0", "mask=valid_topk_mask,\n        other=-1", "mask=valid_topk_mask,\n        other=0"),
        Edit("a lost -1: prefill's padding is not filled", "result[real_num_tokens:].fill_(-1)", "pass"),
    ],
    "gemm-parity": [
        Edit("a comment", "import torch\n", "import torch  # Tensors.\n", "pass"),
        Edit("a harmless edit of the kernel", "* a_s[:, None] * b_s[None, :]", "* (a_s[:, None] * b_s[None, :])", "pass"),
        Edit("a dropped scale: B's", "tl.dot(a, b) * a_s[:, None] * b_s[None, :]", "tl.dot(a, b) * a_s[:, None]"),
        Edit("a dropped scale: A's", "tl.dot(a, b) * a_s[:, None] * b_s[None, :]", "tl.dot(a, b) * b_s[None, :]"),
        Edit("a dropped scale: B's first serves every block", "        Bs_ptrs += scale_step_k * stride_Bs_k\n", ""),
        Edit("the last row is not stored", "c_mask = (offs_cm[:, None] < M)", "c_mask = (offs_cm[:, None] < M - 1)"),
        Edit("an edit of the kernel for gfx1250 alone", "def _w8a8_block_fp8_matmul_gfx1250(", "def _w8a8_block_fp8_matmul_gfx1250(\n    Unused,", "could_not_run"),
    ],
}  # fmt: skip


def git(folder: Path, *arguments: str, given: str | None = None) -> str:
    command = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org", *arguments]
    environment = os.environ | {"GIT_DIR": str(folder)}
    return subprocess.check_output(command, input=given, text=True, env=environment).strip()


def commit(folder: Path, base: str, path: str, text: str, edit: Edit) -> str:
    if edit.old not in text:
        sys.exit(f"{path} is not that of SGLang 1.0.1: it has no {edit.old!r}")
    blob = git(folder, "hash-object", "-w", "--stdin", given=text.replace(edit.old, edit.new, 1))
    git(folder, "read-tree", base)
    git(folder, "update-index", "--cacheinfo", f"100644,{blob},{path}")
    return git(folder, "commit-tree", git(folder, "write-tree"), "-p", base, "-m", edit.name)


def check(folder: Path, job: str, edit: Edit, head: str) -> bool:
    command = [
        sys.executable,
        "-m",
        "kernels_smoke",
        job,
        "--git",
        str(folder),
        "--profile",
        "sglang",
        "--json",
    ]
    start = time.monotonic()
    done = subprocess.run([*command, "--base", f"{head}^", "--head", head], stdout=subprocess.PIPE, text=True)
    result = json.loads(done.stdout)
    right = result["status"] == edit.expected
    where = f"{result['mode']}, {result['target']}, {time.monotonic() - start:.0f} s"
    print(f"{'ok' if right else 'WRONG'}  {job}, {edit.name} ({where})\n    {result['summary']}", flush=True)
    return bool(right)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--only", default="", help="only the edits whose job or name holds this")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "init", "--quiet", "--bare")
        git(folder, "-C", str(options.folder), "--work-tree=.", "add", "--", "sglang", ":!*.pyc")
        base = git(folder, "commit-tree", git(folder, "write-tree"), "-m", "SGLang")
        runs = [
            partial(
                check,
                folder,
                job,
                edit,
                commit(folder, base, path, (options.folder / path).read_text(), edit),
            )
            for job, path in FILES.items()
            for edit in EDITS[job]
            if options.only in f"{job}, {edit.name}"
        ]
        with ThreadPoolExecutor(options.jobs) as pool:
            right = list(pool.map(lambda run: run(), runs))
    print(f"{sum(right)} of {len(right)} edits have the expected result")
    return 0 if right and all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
