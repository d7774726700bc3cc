"""The examples, as the real pipeline judges them."""

import json
import os
import re
import shutil
import subprocess
from functools import cache

import pytest

from amdbot import demo
from amdbot.demo.job_logs import EXAMPLES
from amdbot.demo.snapshots import build
from amdbot.render import as_json, markdown
from tests.render.browser import CHROMIUM, PHONE, laid_out

example_report = cache(demo.example_report)
KERNEL = "python/sglang/kernels/jit/csrc/elementwise/row_scale.cuh"


def test_the_reconstruction_has_the_real_prs_numbers_and_blames_nothing_on_it():
    report = example_report("unrelated")
    assert report.verdict == "unrelated"
    assert "94 of 116" in report.summary.completeness
    assert "AMD CI: 10 failures (0 likely related) | Others: 9 failures (0 likely related)" in markdown(
        report
    )
    assert {job.related for job in report.jobs} == {"unlikely"}
    assert re.search("nothing (for the author )?to (fix|do)", report.next_step.text.lower())
    assert {entry.status for entry in report.coverage} == {"nightly_only"}


def test_seven_jobs_fold_under_the_cuda_mismatch():
    mismatch, benchmark = example_report("unrelated").groups[1].rows
    assert mismatch.failure.class_ == "version_mismatch"
    assert [job.name[:7] for job in mismatch.cascades] == ["stage-c"] * 7
    assert benchmark.failure.tests[0].endswith("test_latency_fp8_qwen")


@pytest.mark.parametrize(
    ("job", "class_"),
    [
        ("small-amd (linux-mi325-1gpu-sglang, 2)", "crash"),
        ("small-amd (linux-mi325-1gpu-sglang, 4)", "host_oom"),
        ("small-amd (linux-mi325-1gpu-sglang, 8)", "watchdog_timeout"),
        ("small-amd (linux-mi325-1gpu-sglang, 13)", "gpu_hang"),
        ("large-amd (linux-mi325-1gpu-sglang, 1)", "timeout"),
        ("nondeterministic (linux-mi325-1gpu-sglang)", "gpu_fault"),
    ],
)
def test_the_first_cause_is_found(job, class_):
    [found] = [j for j in example_report("unrelated").jobs if j.name.endswith(job)]
    assert found.failures[0].class_ == class_


def test_the_unguarded_include_is_red_with_its_line_named():
    report = example_report("missing-header")
    [row] = report.groups[0].rows
    assert (report.verdict, row.related, row.failure.class_) == ("pr_caused", "likely", "missing_header")
    assert f"{KERNEL}:8" in row.failure.reasons[0].text
    assert f"{KERNEL}:8" in report.next_step.text
    assert [(finding.path, finding.line) for finding in report.portability] == [(KERNEL, 8)]
    assert {(c.hardware, c.status) for c in report.coverage} == {("AMD", "failed"), ("NVIDIA", "passed")}


@pytest.mark.parametrize("name", demo.EXAMPLE_NAMES)
def test_an_example_says_so_and_none_of_its_links_looks_real(name):
    report = example_report(name)
    assert markdown(report).startswith("> **Example.**")
    assert json.loads(as_json(report))["example"]
    assert set(re.findall(r'"url": "https?://([^/]+)', as_json(report))) == {"github.example"}


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_the_tables_fit_a_comments_width():
    with laid_out("\n\n".join(markdown(example_report(name)) for name in demo.EXAMPLE_NAMES)) as page:
        overflow = page.eval_on_selector_all(
            "body > table", "all => all.map(t => t.scrollWidth - t.clientWidth)"
        )
        page.set_viewport_size({"width": PHONE, "height": 800})
        on_a_phone = page.evaluate("document.documentElement.scrollWidth")
        reasons_end = page.eval_on_selector_all(
            "body > table th:nth-child(2)", "all => all.map(th => th.getBoundingClientRect().right)"
        )
    assert overflow == [0, 0, 0]
    assert on_a_phone == PHONE and max(reasons_end) <= PHONE


@pytest.mark.skipif(not shutil.which("hipcc"), reason="hipcc is not installed")
def test_the_compilers_lines_are_what_hipcc_prints_for_the_patch(tmp_path):
    snapshot, logs = build("missing-header")
    patch = next(file.patch for file in snapshot.change.files if file.path == KERNEL)
    (tmp_path / KERNEL).parent.mkdir(parents=True)
    (tmp_path / KERNEL).write_text("\n".join(line[1:] for line in patch.splitlines()[1:]))
    (tmp_path / "cuda.cu").write_text(f'#include "{tmp_path / KERNEL}"\n')
    command = re.search(r"\[1/2\] (hipcc .*)", "".join(logs.values()))[1].split()
    environment = os.environ | {"HIP_PLATFORM": "amd"}
    printed = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stderr
    # Newer compilers draw the source line and its caret in another way.
    for line in (EXAMPLES / "logs" / "hipcc-output.txt").read_text().splitlines()[:2]:
        assert line in printed.replace(str(tmp_path), "/sglang-checkout")
