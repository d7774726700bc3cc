"""The vllm profile: steps that declare their files, from a real git tree to the report."""

from datetime import UTC, datetime

import pytest

from amdbot import model
from amdbot.config import load_profile
from amdbot.model import Evidence, Job, LogReading, Run, Snapshot
from amdbot.source import Repository, examine
from amdbot.triage import judge, plan
from tests.source.projects import Project

PROFILE = load_profile(repo="vllm-project/vllm")
STEPS = """
group: Engine
steps:
- label: ":nvidia: (L4) Engine"
  key: engine
  working_dir: /vllm-workspace/
  source_file_dependencies: [vllm/, "!vllm/lora/"]
  commands:
  - pytest -v tests/engine --ignore tests/engine/test_slow.py  # not tests/lora
  mirror:
    amd:
      label: ":amd: (MI355) Engine"
      source_file_dependencies: [csrc/rocm]
- label: Slow Engine %N
  key: slow
  optional: true
  source_file_dependencies: [vllm/engine.py]
  commands: [cd engine && pytest test_slow.py::test_a]
  mirror:
    amd: {device: mi325_1}
- label: ":nvidia: (H200 MIG 35GB) Adapters Integration (API Server)"
  source_file_dependencies: [vllm/lora]
  commands: [bash lora/run.sh]
- label: ":nvidia: (H200 MIG 35GB) Adapters Integration (API Client)"
"""
TEST = "from vllm.engine import step\n\ndef test_a():\n    assert step() == {}\n"
FILES = {
    ".buildkite/test_areas/engine.yaml": STEPS,
    "vllm/__init__.py": "",
    "vllm/engine.py": "def step():\n    return 1\n",
    "vllm/lora/adapter.py": "RANK = 1\n",
    "vllm/lora_config.py": "RANK = 1\n",
    "csrc/rocm/attention.cu": "int a = 1;\n",
    "tests/engine/test_fast.py": TEST.format(1),
    "tests/engine/test_slow.py": TEST.format(1),
    "tests/lora/run.sh": "pytest -v \\\n  lora/test_rank.py\n",
    "tests/lora/test_rank.py": "def test_a():\n    assert 1\n",
    "tests/lora/test_forgotten.py": "def test_a():\n    assert 1\n",
}
NVIDIA = {"name": ":nvidia: (L4) Engine", "key": "engine", "state": "passed"}
AMD = {"name": ":amd: (MI355) Engine", "key": "amd-engine", "state": "passed"}
BLOCKED = {"state": "skipped", "blocked": True}


@pytest.fixture(scope="module")
def gathered(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("vllm") / "tree")
    base = project.commit(FILES)

    def gather(path, *jobs, readings=None, text=None, status="completed"):
        project.git("checkout", "--detach", base)
        head = project.commit({path: text or FILES[path].replace("1", "2")})
        jobs = [Job(id=number, **job) for number, job in enumerate(jobs, 1)]
        runs = [
            Run(id=1, workflow="buildkite/ci", external=True, conclusion="success", status=status, jobs=jobs)
        ]
        with Repository.local(project.folder) as repository:
            change = repository.change(base, head)
            source = examine(
                change, runs, readings or {}, PROFILE, repository.tree(head), repository.tree(base)
            )
        snapshot = Snapshot(taken_at=datetime.now(UTC), runs=runs, change=change)
        return Evidence(snapshot=snapshot, source=source, readings=readings or {})

    return gather


def rows(evidence, how):
    return {e.hardware: (e.status, e.detail) for e in judge(evidence, PROFILE).coverage if e.how == how}


@pytest.mark.parametrize(
    ("path", "steps"),
    [
        ("vllm/lora_config.py", [NVIDIA["name"], AMD["name"]]),
        ("vllm/lora/adapter.py", [":nvidia: (H200 MIG 35GB) Adapters Integration (API Server)"]),
        ("csrc/rocm/attention.cu", [AMD["name"]]),
        ("vllm/engine.py", [NVIDIA["name"], AMD["name"], "Slow Engine", "AMD: Slow Engine (mi325_1)"]),
    ],
)
def test_the_steps_that_depend_on_a_file(gathered, path, steps):
    assert [each.step.suite for each in gathered(path).source.steps] == steps


def test_blocked_and_optional_steps_are_not_tested(gathered):
    evidence = gathered("vllm/engine.py", NVIDIA, AMD | BLOCKED)
    assert rows(evidence, "declared") == {
        "NVIDIA": ("passed", "its 2 steps: 1 passed, 1 optional and not started"),
        "AMD": ("not_run", "its 2 steps: 1 blocked, 1 optional and not started"),
    }
    report = judge(evidence, PROFILE)
    assert report.tested.startswith("Tests ran for 1 of 1 changed file, on NVIDIA.")
    assert (
        "Not tested on AMD: the change bears on 2 steps (1 optional) that did not run, "
        "such as `:amd: (MI355) Engine`."
    ) in report.coverage_warnings


def test_a_changed_test_is_sought_in_the_steps_that_name_it(gathered):
    path, other = "tests/engine/test_fast.py", {"name": "Slow Engine (shard 1/2)", "state": "passed"}
    assert [job.id for job in plan.coverage_logs(gathered(path, other, NVIDIA), PROFILE)] == [2]
    ran = LogReading(outcome="passed", tests=[model.TestResult(test="engine/test_fast.py", outcome="passed")])
    assert rows(gathered(path, NVIDIA, AMD | BLOCKED, readings={1: ran}), "changed") == {
        "NVIDIA": ("passed", "in `:nvidia: (L4) Engine`"),
        "AMD": ("not_run", "`:amd: (MI355) Engine` is blocked, and nobody started it"),
    }


def test_a_test_that_only_an_optional_step_or_none_runs(gathered):
    found = rows(gathered("tests/engine/test_slow.py", NVIDIA, AMD), "changed")
    assert found["NVIDIA"] == ("not_run", "`Slow Engine` is optional, and nobody started it")
    assert rows(gathered("tests/lora/test_forgotten.py"), "changed") == {
        "": ("unknown", "no step or log names it")
    }
    assert list(rows(gathered("tests/lora/test_rank.py"), "changed")) == ["NVIDIA"]


def test_with_only_statuses_jobs_are_found_by_name(gathered):
    names = ["nvidia-l4-engine", "slow-engine-1", "amd-slow-engine-mi325-1"]
    jobs = [{"name": name, "state": "passed"} for name in names]
    assert rows(gathered("vllm/engine.py", *jobs, status="in_progress"), "declared") == {
        "NVIDIA": ("passed", "its 2 steps: 2 passed"),
        "AMD": ("passed", "its 2 steps: 1 passed, 1 not finished"),
    }


def test_a_name_that_was_cut_and_fits_two_steps_proves_neither(gathered):
    job = {"name": "nvidia-h200-mig-35gb-adapters-integration-api-", "state": "passed"}
    assert rows(gathered("vllm/lora/adapter.py", job), "declared")["NVIDIA"][0] == "unknown"


def test_a_blocked_step_named_for_tests_does_not_make_the_build_one_that_tested_nothing(gathered):
    evidence = gathered("vllm/lora_config.py", NVIDIA, AMD, {"name": "Arm CPU Tests"} | BLOCKED)
    assert judge(evidence, PROFILE).coverage_warnings == []


def test_steps_that_cannot_be_read_are_noted(gathered):
    evidence = gathered(".buildkite/test_areas/engine.yaml", text="steps: [")
    assert evidence.source.notes == ["The steps in `.buildkite/test_areas/engine.yaml` could not be read."]
