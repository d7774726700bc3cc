"""`amdbot tests`, on real git repositories."""

import json
import os
import subprocess
import sys

import pytest

from amdbot.errors import AmdbotError
from amdbot.pipeline.before_push import plan_tests
from amdbot.render.before_push import as_text
from tests.cli.project import BROKEN, TEST, TIDIED, Project

CI = ".github/workflows/ci.yml"
NIGHT = ".github/workflows/night.yml"
BOTH = "[pull_request, schedule]"
AT_NIGHT = "github.event_name == 'schedule'"
REF = '--ref "$(git branch --show-current)"'


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def workflow(on, script="pytest", job=""):
    steps = f"steps:\n      - run: {script}"
    return f"on: {on}\njobs:\n  unit:\n    runs-on: ubuntu-latest\n    {job}\n    {steps}\n"


def test_it_lists_the_tests_of_the_files_on_disk_and_its_commands_run_them(amdbot, project):
    project.branch("work", {"README.md": "Edited.\n"})
    (project.folder / "pkg/cache.py").write_text(BROKEN)
    (project.folder / "pkg/new.py").write_text("def fresh():\n    return 1\n")
    shown = amdbot("tests", cwd=project.folder / "pkg").stdout
    assert shown == (
        f"1 test file for 3 changed files since {project.base[:9]}.\n\n"
        "Tests\n  tests/test_cache.py  [on PRs: ubuntu-latest]\n      uses `pkg/cache.py`\n\n"
        "No test is close to\n  pkg/new.py\n\n"
        "No tests are sought for\n  `README.md`\n\n"
        "Suites\n  on PRs           ubuntu-latest  `unit`\n\n"
        "Run here\n  python -m pytest tests/test_cache.py\n"
    )
    piped = amdbot("tests", "--commands", cwd=project.folder)
    assert piped.stderr == "No test is close to `pkg/new.py`.\n"
    path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"  # noqa: PTH120
    env = {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = subprocess.run(["sh", "-ec", piped.stdout], cwd=project.folder, env=env, capture_output=True)
    assert ran.returncode == 1 and b"IndexError" in ran.stdout
    assert amdbot("tests", "--names", cwd=project.folder).stdout == "tests/test_cache.py\n"
    plan = json.loads(amdbot("tests", "--json", "--git", project.folder, "--head", "work").stdout)
    assert (plan["schema"], plan["changed"], plan["tests"]) == (1, ["README.md"], [])


def test_named_files_need_no_change_and_must_exist(project):
    assert [test.path for test in plan_tests(project.folder, changed=["pkg/cache.py"]).tests] == [
        "tests/test_cache.py"
    ]
    with pytest.raises(AmdbotError, match="has no `pkg/cash"):
        plan_tests(project.folder, changed=["pkg/cash.py"])
    with pytest.raises(AmdbotError, match="one way only"):
        plan_tests(project.folder, changed=["pkg/cache.py"], base="main")


@pytest.mark.parametrize(
    ("files", "when"),
    [
        ({CI: workflow("push")}, "pr"),
        ({CI: workflow("{push: {branches: [main]}}")}, "push"),
        ({CI: workflow("{push: {tags: [v*]}}")}, "none_found"),
        ({CI: workflow("{schedule: [], pull_request: {paths: ['docs/**', '*.py']}}")}, "nightly"),
        ({CI: workflow("{pull_request: {paths: ['**/*.py', '!pkg/**']}}")}, "none_found"),
        ({CI: workflow("{pull_request: {paths-ignore: ['**.md']}}")}, "pr"),
        ({CI: workflow("[pull_request, schedule]", job="if: github.event_name == 'schedule'")}, "nightly"),
        ({CI: workflow(BOTH, job=f"if: ({AT_NIGHT} || inputs.all == true) && !(inputs.one)")}, "nightly"),
        ({CI: workflow(BOTH, job=f"if: ({AT_NIGHT} || github.actor != 'a') && always()")}, "pr"),
        ({CI: workflow(BOTH, job=f"if: ${{{{ !({AT_NIGHT}) }}}}")}, "pr"),
        ({CI: workflow(BOTH, job="if: false")}, "none_found"),
        ({CI: workflow("pull_request", "pip install pytest && echo pytest")}, "none_found"),
        ({CI: workflow("pull_request", "pytest --cov pkg -n ${{ env.N }}")}, "pr"),
        ({CI: workflow("pull_request", "pytest --ignore tests/test_cache.py")}, "none_found"),
        ({CI: workflow("pull_request", "pytest sub-project/test_gone.py")}, "none_found"),
        ({CI: workflow("pull_request", "pytest test_gone.py")}, "none_found"),
        ({CI: workflow("pull_request", "cd pkg && pytest")}, "none_found"),
        ({CI: workflow("pull_request", "pytest ${{ matrix.folder }}")}, "none_found"),
        ({CI: workflow("pull_request", "make test"), "Makefile": "test:\n\t@pytest tests\n"}, "pr"),
        ({CI: workflow("pull_request", "sh ci/all.sh"), "ci/all.sh": "cd tests\npytest -q\n"}, "pr"),
        ({CI: workflow("workflow_call"), NIGHT: f"on: schedule\njobs: {{a: {{uses: ./{CI}}}}}"}, "nightly"),
        ({CI: "jobs: ["}, "none_found"),
    ],
)
def test_when_ci_runs_a_test(project, files, when):
    project.commit(files)
    assert [*plan_tests(project.folder, changed=["pkg/cache.py"]).tests[0].when.values()] == [when]


def registered(*calls):
    return "".join(f"register_{call}\n" for call in calls) + "from sglang.srt.cache import evict\n"


SUITE_JOB = """
  {job}:
    if: contains(format(',{{0}},', inputs.job), ',{job},') {condition}
    steps:
      - run: python3 run_suite.py --suite {suite}
"""
SGLANG = {
    "python/sglang/__init__.py": "",
    "python/sglang/srt/cache.py": TIDIED,
    "test/registered/test_cache.py": registered(
        'cuda_ci(1, stage="base-b", runner_config="1-gpu")', 'amd_ci(1, "nightly-amd", nightly=True)'
    ),
    "test/registered/test_evict.py": registered('cuda_ci(1, "extra-a")', 'npu_ci(1, "stage-b-npu-typo")'),
    "test/registered/test_off.py": registered('cuda_ci(1, "base-b-test-1-gpu", disabled="hangs")'),
    ".github/workflows/pr-test.yml": "on: [pull_request, workflow_dispatch]\njobs:"
    + SUITE_JOB.format(job="b", suite="base-b-test-1-gpu", condition="")
    + SUITE_JOB.format(job="more", suite="extra-a", condition="&& contains(labels, 'run-ci-extra')"),
    ".github/workflows/all.yml": "on: [schedule, workflow_dispatch]\n"
    "jobs: {amd: {uses: ./.github/workflows/nightly-amd.yml}}",
    ".github/workflows/nightly-amd.yml": "on:\n  schedule: []\n  workflow_dispatch:\n"
    "    inputs: {job: {options: [all, night, night-2], default: all}}\njobs:"
    + SUITE_JOB.format(job="night", suite="nightly-amd", condition=""),
}


def test_registered_tests_have_their_hardware_and_what_starts_them(project):
    project.commit(SGLANG)
    plan = plan_tests(project.folder, changed=["python/sglang/srt/cache.py"], profile="sglang")
    assert {test.path.rpartition("/")[2]: test.when for test in plan.tests} == {
        "test_cache.py": {"NVIDIA": "pr", "AMD": "nightly"},
        "test_evict.py": {"NVIDIA": "optional", "Ascend NPU": "none_found"},
        "test_off.py": {"NVIDIA": "disabled"},
    }
    shown = as_text(plan)
    assert "AMD tests `python/sglang/srt/cache.py` only nightly, unless broader tests run" in shown
    assert "`extra-a` (needs the label `run-ci-extra`)" in shown
    assert "python3 test/registered/test_cache.py" in plan.commands
    assert shown.partition("Start in CI, after the push\n")[2].splitlines() == [
        "  As a comment on the PR: /rerun-test test/registered/test_cache.py test/registered/test_evict.py",
        f"  gh workflow run nightly-amd.yml {REF} -f job=night",
        "  As a comment on the PR: /tag-and-rerun-ci extra",
    ]


def test_declared_steps_are_suites(project):
    steps = """steps:
- {label: Cache, source_file_dependencies: [pkg/], commands: [pytest test_cache.py], mirror: {amd: {device: mi300}}}
- {label: Soak, optional: true, source_file_dependencies: [pkg/], commands: [sh soak.sh]}
- {label: Docs, source_file_dependencies: [docs/], commands: [mkdocs build]}
"""  # noqa: E501
    project.commit({".buildkite/test_areas/a.yaml": steps})
    plan = plan_tests(project.folder, changed=["pkg/cache.py"], profile="vllm")
    assert [(s.name, s.hardware, s.when, s.dispatch, s.tests) for s in plan.suites] == [
        ("Cache", "NVIDIA", "pr", "/ci run", ["tests/test_cache.py"]),
        ("AMD: Cache (mi300)", "AMD", "pr", "/amd-ci run", ["tests/test_cache.py"]),
        ("Soak", "NVIDIA", "optional", None, []),
    ]


def test_each_runner_starts_in_its_own_project(project):
    tests = {
        "api/cart/cart_test.go": "package cart\n",
        "api/tax/tax_test.go": "package tax\n",
        "web/src/a.test.ts": "test('a', () => {})\n",
        "web/old/-b.test.js": "test('b', () => {})\n",
    }
    project.commit(
        {
            "api/go.mod": "module example.com/api\n",
            "web/package.json": '{"devDependencies": {"vitest": "3"}}',
            "web/old/package.json": '{"devDependencies": {"jest": "29"}}',
            CI: workflow("pull_request", "go test ./cart/...", "defaults: {run: {working-directory: api}}"),
        }
    )
    project.branch("work", tests)
    plan = plan_tests(project.folder)
    assert plan.commands == [
        "(cd api && go test ./cart ./tax)",
        "(cd web/old && npx jest --runTestsByPath ./-b.test.js)",
        "(cd web && npx vitest run src/a.test.ts)",
    ]
    assert [suite.tests for suite in plan.suites] == [["api/cart/cart_test.go"]]


def test_a_large_change_fits_a_screen_and_a_files_name_stays_text(project):
    files = {f"tests/test_{n}.py": TEST for n in range(30)} | {"tests/test_\x1b[2J.py": TEST}
    project.branch("work", files | {f"pkg/m{n}.py": f"A = {n}\n" for n in range(30)})
    plan = plan_tests(project.folder)
    shown, whole = as_text(plan), as_text(plan, verbose=True)
    assert len(shown.splitlines()) <= 30 and "and 26 more (--verbose)" in shown
    assert all(f"tests/test_{n}.py" in whole and f"pkg/m{n}.py" in whole for n in range(30))
    assert "\x1b" not in whole + "".join(plan.commands)
    assert all(f"tests/test_{n}.py" in plan.commands[0] for n in range(30))


def test_a_file_that_does_not_start_its_tests_is_not_run_as_a_script(project):
    case = "def test(): ...\n"
    project.commit({"a/test_a.py": case, "a/test_b.py": f"{case}if __name__ == '__main__':\n    main()\n"})
    plan = plan_tests(project.folder, changed=["a/test_a.py", "a/test_b.py"], profile="sglang")
    assert plan.commands == ["python -m pytest a/test_a.py", "python3 a/test_b.py"]


def test_a_disabled_registration_needs_no_suite(project):
    project.commit({"test/registered/test_a.py": registered('npu_ci(1, suite="", disabled="slow")')})
    plan = plan_tests(project.folder, changed=["test/registered/test_a.py"], profile="sglang")
    assert plan.tests[0].when == {"Ascend NPU": "disabled"}


@pytest.mark.parametrize(
    "change", ["rm pkg/cache.py", "mv pkg/cache.py pkg/store.py", "mv README.md tests/conftest.py"]
)
def test_a_test_is_listed_for_its_conftest_and_for_a_module_that_goes(project, change):
    project.commit({"other/test_far.py": "def test(): ...\n"})
    project.git(*change.split())
    assert [test.path for test in plan_tests(project.folder).tests] == ["tests/test_cache.py"]
