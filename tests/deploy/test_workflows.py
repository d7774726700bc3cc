"""The workflows that users copy."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from amdbot.config import Profile
from amdbot.service.action import memory
from amdbot.service.bot import smoke, smoke_results
from amdbot.service.bot.events import EVENTS
from tests.cli.project import Project
from tests.deploy.files import DEPLOY, MANIFEST, ROOT, program, workflow

FILES = sorted(file.name for file in (DEPLOY / "workflows").iterdir())
BOT, SMOKE = workflow("amdbot.yml"), workflow(Profile().smoke.workflow)
NEWER_THAN_ACTIONLINT = ['key "cache-mode" for "workflow"', 'key "queue" for "concurrency"']
"""GitHub has these keys and actionlint 1.7.12 does not, so their values are checked below."""


def only_job(found):
    (job,) = found["jobs"].values()
    return job


@pytest.mark.parametrize("name", FILES)
def test_actionlint_accepts_it(name):
    ignored = [word for message in NEWER_THAN_ACTIONLINT for word in ("-ignore", message)]
    command = [program("actionlint", "REQUIRE_ACTIONLINT"), *ignored, DEPLOY / "workflows" / name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", FILES)
def test_no_expression_is_pasted_into_a_shell(name):
    scripts = [step["run"] for step in only_job(workflow(name))["steps"] if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


def test_the_bot_gets_no_pr_code_and_reads_comments_only_from_the_event_file():
    job = only_job(BOT)
    assert [step["uses"].partition("@")[0] for step in job["steps"] if "uses" in step] == [
        "actions/setup-python",
        "actions/upload-artifact",
    ]
    assert not re.search(
        r"github\.(event|head_ref|ref|sha)|git (clone|fetch)|gh pr", json.dumps(job["steps"])
    )
    (installed,) = re.findall(r"pip install --quiet (\S+)", json.dumps(job["steps"]))
    assert installed.startswith('\\"git+${AMDBOT_GIT_URL')


def test_the_bot_hears_what_the_app_does_and_may_do_no_more():
    types = {event: on and on["types"] for event, on in BOT["on"].items() if event != "schedule"}
    assert types == {event: action and [action] for event, action in EVENTS.items()}
    heard = BOT["on"]["workflow_run"]["workflows"]
    assert SMOKE["name"] in heard and BOT["name"] not in heard
    granted = {name.replace("-", "_"): level for name, level in only_job(BOT)["permissions"].items()}
    assert BOT["permissions"] == {} and granted | {"metadata": "read"} == MANIFEST["default_permissions"]
    assert only_job(BOT)["concurrency"]["queue"] == "max"


def test_the_bot_uploads_only_the_history_that_its_next_run_believes():
    answer, upload = only_job(BOT)["steps"][-2:]
    assert upload["with"]["name"] == memory.ARTIFACT
    assert upload["with"]["path"] == f"{answer['env']['AMDBOT_HOME']}/{memory.UPLOAD}"
    assert set(BOT["on"]) == set(memory.TRUSTED_EVENTS)


def test_the_smoke_job_has_no_secret_no_write_permission_and_no_cache():
    job = only_job(SMOKE)
    assert list(SMOKE["on"]) == ["workflow_dispatch"]
    assert (SMOKE["permissions"], SMOKE["cache-mode"]) == ({"contents": "read"}, "none")
    assert not job.keys() & {"permissions", "cache-mode", "environment"}
    assert not re.search(r"secrets|github\.token|cache", json.dumps([job, SMOKE.get("env")]))
    assert job["steps"][0]["with"] == {
        "ref": "${{ inputs.sha }}",
        "fetch-depth": 0,
        "persist-credentials": False,
    }


def test_the_jit_build_runs_on_a_hosted_runner_with_no_secret_and_fails_only_on_a_new_error(tmp_path):
    found = workflow("amdbot-jit-build.yml")
    job = only_job(found)
    assert (list(found["on"]), found["permissions"]) == (["pull_request"], {"contents": "read"})
    assert job["runs-on"] == "ubuntu-latest" and not re.search(r"secrets|github\.token", json.dumps(found))
    (tmp_path / "amdbot").write_text('#!/bin/sh\nexit "$STATUS"\n')
    (tmp_path / "amdbot").chmod(0o755)
    script, path = job["steps"][-1]["run"], f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    runs = [subprocess.run(["bash", "-ec", script], env={"PATH": path, "STATUS": code}) for code in "012"]
    assert [done.returncode for done in runs] == [0, 1, 0]


def test_the_smoke_workflow_and_the_bot_agree():
    assert SMOKE["on"]["workflow_dispatch"]["inputs"]["name"]["options"] == list(smoke.SOURCES)
    upload = only_job(SMOKE)["steps"][-1]
    assert (upload["if"], upload["with"]["name"]) == ("always()", smoke_results.ARTIFACT)
    assert Path(upload["with"]["path"]).name == smoke_results.RESULT_FILE


def test_the_smoke_scripts_run_and_a_files_name_stays_text(tmp_path):
    """The file is missing, so the result names it whether or not there is a compiler."""
    project = Project(tmp_path / "amdbot-source")
    files = (ROOT / "kernels_smoke").rglob("*.py")
    sha = project.commit({str(file.relative_to(ROOT)): file.read_text() for file in files})
    (runner := tmp_path / "runner").mkdir()
    name = "a b'; $(touch planted) `touch planted`.cuh"
    variables = {
        **{"AMDBOT_GIT_URL": project.folder.as_uri(), "AMDBOT_GIT_REF": sha, "NAME": "jit-build"},
        **{"FILES": json.dumps([name]), "RUNNER_TEMP": str(runner), "GITHUB_WORKSPACE": str(tmp_path)},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    statuses = [
        subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=variables, cwd=tmp_path).returncode
        for step in only_job(SMOKE)["steps"]
        if "run" in step and "if" not in step
    ]
    result = json.loads((runner / smoke_results.RESULT_FILE).read_text())
    assert statuses == [0, 2] and result["status"] == "could_not_run" and name in result["summary"]
    assert not list(tmp_path.rglob("planted"))


def test_with_a_base_the_smoke_script_checks_the_change(tmp_path):
    project = Project(tmp_path / "workspace")
    project.git("update-ref", "refs/remotes/origin/release/1", project.base)
    project.commit({".github/amdbot.toml": '[jit]\nroots = ["jit"]', "jit/csrc/lone.cuh": ""})
    for folder in ("amdbot", "packages"):
        (tmp_path / folder).mkdir()
    variables = {
        **{"NAME": "jit-build", "BASE": "release/1", "FILES": "[]", "HOME": str(tmp_path)},
        **{"RUNNER_TEMP": str(tmp_path), "GITHUB_WORKSPACE": str(project.folder), "PYTHONPATH": str(ROOT)},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    subprocess.run(["bash", "-eo", "pipefail", "-c", only_job(SMOKE)["steps"][-2]["run"]], env=variables)
    assert "jit/csrc/lone.cuh: not built" in (tmp_path / smoke_results.RESULT_FILE).read_text()
