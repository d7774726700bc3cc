import io
import json
import re
import shutil
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from tests.fake_github.repository import now
from tests.service.scenes import WRITER, red_pull, replies, reports, repository

PATH = ".github/workflows/amdbot-smoke.yml"
WORKFLOW = yaml.safe_load((Path(__file__).parents[2] / "deploy/workflows/amdbot-smoke.yml").read_text())
PROFILE = '[smoke.suggest]\njit-build = ["kernels/*"]\ngemm-parity = ["*/gemm.py"]'
EDIT = "@@ -1 +1 @@\n-a\n+b"
FAILED = {
    **{"status": "fail", "summary": "'cuda_fp16.h' file not found"},
    **{"toolchain": "hipcc 5.2", "target": "gfx90a", "mode": "compiled"},
}


@pytest.fixture
def pull(fake_github, request):
    repo = repository(fake_github, profile=PROFILE + getattr(request, "param", ""))
    repo.workflow(PATH)
    repo.run_names[PATH] = re.sub(r"\$\{\{ inputs\.(\w+) \}\}", r"{\1}", WORKFLOW["run-name"])
    return red_pull(repo, files={"kernels/topk.cuh": EDIT, "kernels/notes.txt": EDIT})[0]


def started(pull):
    return [run for run in pull.repo.runs if run.event == "workflow_dispatch"]


def end(run, outcome, result):
    run.job("smoke", outcome)
    if result is not None:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("result.json", json.dumps(result))
        run.artifact("amdbot-smoke", content.getvalue())


def report_after(bot, pull, outcome, result):
    bot.ask(pull, "@amd-bot smoke", WRITER)
    end(started(pull)[0], outcome, result)
    bot.run_ends(started(pull)[0])
    bot.time_passes()
    return reports(pull)[0].body


def test_it_starts_the_fitting_job_on_the_changed_files_from_the_default_branch(bot, pull):
    (reply,) = replies(bot.ask(pull, "@amd-bot smoke", WRITER))
    (run,) = started(pull)
    assert (run.branch, run.inputs["name"], run.inputs["sha"]) == ("main", "jit-build", pull.head_sha)
    assert json.loads(run.inputs["files"]) == ["kernels/topk.cuh"] and run.url in reply
    assert set(run.inputs) == set(WORKFLOW[True]["workflow_dispatch"]["inputs"]) - {"base"}
    bot.time_passes()
    assert "⏳ pending" in reports(pull)[0].body


@pytest.mark.parametrize("pull", ['\n[jit]\nroots = ["kernels"]'], indirect=True)
def test_with_a_jit_profile_the_job_reads_the_change_and_the_report_shows_the_line(bot, pull):
    error = {"path": "kernels/topk.cuh", "line": 3, "code": "#include <cuda.h>", "message": "file not found"}
    checks = [{"error": None}, {"error": error}, {"error": error}, {"error": error | {"line": 9}}]
    body = report_after(bot, pull, "failure", FAILED | {"checks": checks})
    (run,) = started(pull)
    assert run.inputs["base"] == "main" and "files" not in run.inputs
    assert "At `kernels/topk.cuh:3`, `#include <cuda.h>`: `file not found`, and errors on 1 more line" in body


def test_a_job_with_no_file_of_the_pr_says_so(bot, pull):
    assert "not this PR" in replies(bot.ask(pull, "@amd-bot smoke transform-parity", WRITER))[0]
    assert [run.inputs["files"] for run in started(pull)] == ["[]"]


def test_the_result_outlives_refreshes_its_artifact_and_the_disk(bot, pull, tmp_path):
    body = report_after(bot, pull, "failure", FAILED)
    assert "❌ failed" in body and "(`hipcc 5.2`, `gfx90a`, only compiled)" in body
    shutil.rmtree(tmp_path / "amdbot-home")
    bot.ask(pull, "@amd-bot ci-status")
    assert "cuda_fp16.h" in reports(pull)[0].body
    pull.repo.runs.remove(started(pull)[0])
    bot.ask(pull, "@amd-bot ci-status")
    assert "cuda_fp16.h" in reports(pull)[0].body
    pull.push({"kernels/topk.cuh": EDIT})
    bot.ask(pull, "@amd-bot ci-status")
    assert "Smoke jobs" not in reports(pull)[0].body


@pytest.mark.parametrize(
    ("outcome", "result"),
    [("success", None), ("success", [1]), ("cancelled", None), ("failure", FAILED | {"status": "pass"})],
)
def test_a_missing_or_contradicted_result_is_no_pass(bot, pull, outcome, result):
    assert "⚪ could not run" in report_after(bot, pull, outcome, result)


def test_the_results_text_stays_text(bot, pull):
    summary = "` @someone <img src=x> ghp_" + "a1" * 18
    body = report_after(bot, pull, "failure", FAILED | {"summary": summary})
    assert "`' @someone <img src=x> ***`" in body


def test_a_prs_own_run_cannot_pose_as_a_smoke_job(bot, pull):
    posing = pull.repo.run("x", path=PATH, event="pull_request", title=f"smoke jit-build 1 {pull.head_sha} x")
    end(posing, "success", FAILED | {"status": "pass"})
    bot.ask(pull, "@amd-bot ci-status")
    assert "Smoke jobs" not in reports(pull)[0].body


@pytest.mark.parametrize("move", ["push", "push and run", "force back", "return to a tested commit"])
def test_a_head_that_moved_is_refused_with_the_command_for_it(bot, pull, move):
    if move == "force back":
        pull.forced_pushes.append(now())
    elif move == "return to a tested commit":
        pull.run("CI", sha=pull.base_sha)
    else:
        pull.push({"kernels/topk.cuh": EDIT})
    if move == "push and run":
        pull.run("CI", created_at=now())
    asked = bot.ask(pull, "@amd-bot smoke jit-build", WRITER, created_at=now() - timedelta(seconds=5))
    command = f"@example-bot smoke jit-build {pull.head_sha}"
    assert started(pull) == [] and command in replies(asked)[0]
    bot.ask(pull, command, WRITER)
    assert len(started(pull)) == 1


def test_a_named_commit_must_be_the_head_in_full(bot, pull):
    assert "Nothing was started" in replies(bot.ask(pull, f"@amd-bot smoke {pull.base_sha}", WRITER))[0]
    assert "40 characters" in replies(bot.ask(pull, f"@amd-bot smoke {pull.head_sha[:7]}", WRITER))[0]
    assert started(pull) == []


def test_nothing_is_started_twice(bot, pull):
    bot.ask(pull, "@amd-bot smoke", WRITER)
    first = bot.last("smoke")
    bot.ask(pull, "@amd-bot smoke", WRITER)
    end(started(pull)[0], "success", None)
    bot.work([first])
    assert len(started(pull)) == 1


def test_after_a_kill_a_run_that_is_not_listed_yet_is_waited_for(bot, pull, monkeypatch):
    bot.ask(pull, "@amd-bot smoke", WRITER)
    pull.repo.runs.remove(started(pull)[0])
    bot.later.clear()
    bot.work([bot.last("smoke")])
    assert started(pull) == [] and len(bot.later) == 1
    monkeypatch.setenv("AMDBOT_POLL_SECONDS", "0.0001")
    bot.time_passes()
    assert len(started(pull)) == 1


def test_a_missing_workflow_is_told(bot, pull):
    del pull.repo.workflows[PATH]
    assert "no workflow amdbot-smoke.yml" in replies(bot.ask(pull, "@amd-bot smoke", WRITER))[0]
