"""What the merge gate makes of a report."""

import pytest

from amdbot.config import Profile
from amdbot.model import GATE_CHECK, FrameHit
from tests.triage.scene import CODE, Scene, on_main

GATED = Profile(merge_gate={"workflows": ["ci"]})
GUILTY = {"frames": [FrameHit(path=CODE.path, line=2, within="line", innermost=True)]}


def passed(scene):
    return scene.job("unit", "passed")


def inherited(scene):
    return scene.red(seen=[on_main()], facts={"isolated": True})


def with_(part, **fields):
    return lambda scene: getattr(passed(scene), part).update(fields)


CASES = {
    "green": (passed, "success", "with no failure"),
    "cleared": (inherited, "success", "1 unrelated failure"),
    "blamed": (lambda s: s.red(facts=GUILTY).job("late", "pending"), "failure", "likely caused by this PR"),
    "open": (lambda s: inherited(s).red(name="other"), "failure", "1 failure not cleared: `other`"),
    "hidden": (lambda s: s.red(seen=[on_main()]), "failure", "may hide one from the change"),
    "no log": (lambda s: s.job("unit", "failed"), "failure", "Too little is known"),
    "cancelled": (lambda s: s.job("unit", "cancelled"), "failure", "1 job cancelled"),
    "tests skipped": (lambda s: s.job("lint", "passed").job("unit", "skipped"), "failure", "was skipped"),
    "a job of its name": (
        lambda s: passed(s).job(GATE_CHECK, "passed"),
        "failure",
        "could pass for the gate",
    ),
    "a broken workflow": (with_("run", conclusion="startup_failure"), "failure", "without running its jobs"),
    "pending": (lambda s: inherited(s).job("late", "pending"), "pending", "1 job still queued"),
    "a rerun with no jobs yet": (with_("run", status="queued"), "pending", "not finished"),
    "unapproved": (with_("run", conclusion="action_required"), "pending", "waiting for approval"),
    "all skipped": (lambda s: s.job("unit", "skipped"), "pending", "has run no job"),
    "another workflow": (with_("run", workflow="Labels"), "pending", "has run no job"),
    "named by its file": (with_("run", workflow="Tests", workflow_path="a/ci"), "success", ""),
    "only a dispatch": (with_("run", event="workflow_dispatch"), "pending", "has run no job"),
    "a required check": (with_("snapshot", required_checks=["cla"]), "pending", "`cla` has no result"),
    "a failed read": (with_("history", failed_reads=["502"]), "pending", "could not be fetched"),
    "a cut list": (with_("snapshot", partial=True), "pending", "could not be fetched"),
    "no diff": (with_("snapshot", change=None), "pending", "could not be fetched"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_passes_only_for_complete_ci_with_every_row_cleared(case):
    build, state, words = CASES[case]
    build(scene := Scene(profile=GATED))
    (gate,) = scene.report().merge_gates
    assert (gate.sha, gate.state) == ("head", state) and words in gate.text


@pytest.mark.parametrize("about", [{"profile": None}, {"head_sha": "newer"}, {"open": False}])
def test_there_is_none_without_consent_or_for_what_cannot_be_merged(about):
    assert passed(Scene(**{"profile": GATED} | about)).report().merge_gates == []


def test_a_workflow_cannot_be_both_needed_and_ignored():
    with pytest.raises(ValueError, match="never open"):
        Profile(merge_gate={"workflows": ["CI"], "ignore": ["ci"]})
