"""Which jobs of the base branch may be rerun."""

from types import SimpleNamespace

import pytest

from amdbot.model import Run
from amdbot.source.inputs.rerun_hazards import rerun_hazard

CI = ".github/workflows/ci.yml"
READ = "permissions: {contents: read}\n"
UNIT = "jobs:\n  unit:\n    steps: [{run: cargo test --release}]\n"
FOLLOWER = "on: {workflow_run: {workflows: [CI]}}\njobs:\n  next:\n    steps: [{run: %s}]\n"


def hazard(text, **others):
    files = {CI: text} | {f".github/workflows/{name}.yml": other for name, other in others.items()}
    tree = SimpleNamespace(paths=files, read=files.get)
    return rerun_hazard(tree, tree, Run(id=1, workflow="CI", workflow_path=CI), "unit (1)")


@pytest.mark.parametrize(
    "text",
    [
        READ + UNIT,
        "permissions: write-all\n" + UNIT + "    permissions: {}\n",
        READ + UNIT + "    env: {TOKEN: '${{ secrets.GITHUB_TOKEN }}'}\n",
        READ + UNIT + "  deploy:\n    environment: live\n",
        READ + "concurrency: ci-${{ github.head_ref || github.run_id }}\n" + UNIT,
        READ + "concurrency: {group: '${{ github.event.pull_request.number || github.sha }}'}\n" + UNIT,
    ],
)
def test_what_is_safe(text):
    assert hazard(text, amdbot=FOLLOWER % "amdbot action") == ""


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (UNIT, "read-only"),
        (READ + UNIT + "    permissions: {id-token: write}\n", "read-only"),
        (READ + UNIT + "    environment: live\n", "environment"),
        (READ + "env: {KEY: '${{ secrets.PYPI }}'}\n" + UNIT, "secrets"),
        (READ + UNIT + "    env: {ALL: '${{ toJSON(secrets) }}'}\n", "secrets"),
        (READ + UNIT.replace("cargo test", "docker push"), "docker push"),
        (READ + UNIT + "  b:\n    needs: unit\n  c:\n    needs: [b]\n    environment: live\n", "`c` deploys"),
        (READ + UNIT + "  b:\n    needs: unit\n    uses: o/r/.github/workflows/x.yml@v1\n", "not at hand"),
        (READ + "concurrency: ci-${{ github.ref }}\n" + UNIT, "cancel"),
        (READ + UNIT + "    concurrency: {group: '${{ github.ref || github.run_id }}'}\n", "cancel"),
        (READ + UNIT.replace("unit", "lint"), "not found"),
        ("{", "not found"),
    ],
)
def test_what_is_not(text, why):
    assert why in hazard(text)


def test_called_and_following_workflows_count():
    caller = READ + "jobs:\n  unit:\n    uses: ./.github/workflows/called.yml\n"
    assert hazard(caller, called=UNIT) == ""
    assert "secrets" in hazard(caller + "    secrets: inherit\n", called=UNIT)
    assert "environment" in hazard(caller, called=UNIT + "    environment: live\n")
    assert "ship.yml` starts when it ends" in hazard(READ + UNIT, ship=READ + FOLLOWER % "make deploy")


def test_a_workflow_that_follows_a_harmless_follower_counts():
    ship = READ + (FOLLOWER % "make deploy").replace("[CI]", "[Slow]")
    slow = "name: Slow\n" + READ + (FOLLOWER % "make check").replace("[CI]", "[CI, Slow]")
    assert hazard(READ + UNIT, ship=ship) == hazard(READ + UNIT, slow=slow) == ""
    assert "ship.yml` starts when it ends" in hazard(READ + UNIT, slow=slow, ship=ship)
