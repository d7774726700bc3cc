"""What a known issue covers, with logs that the real reader reads."""

from datetime import timedelta

import pytest

from amdbot.config import Profile
from amdbot.logs import LogReader
from amdbot.model import Dispute, Edit, FrameHit, JobInput, KnownIssue
from amdbot.triage.overrides import alone
from tests.cli.project import RED, actions_log
from tests.triage.scene import CALLED, CODE, NOW, TEST, Scene, on_main

FLAKE = RED.replace("items[len(items)]", "items[1:]")
OTHER_TEST = FLAKE.replace("test_evict", "test_fill")
BARE_TIMEOUT = FLAKE.replace("IndexError: list index out of range", "Failed: Timeout >60.0s")
_ONE, _TWO = FLAKE.splitlines(True), OTHER_TEST.splitlines(True)
TWO_TESTS = "".join(
    [_ONE[0], _TWO[0], *_ONE[1:8], *_TWO[2:8], *_ONE[8:10], _TWO[9], _ONE[10].replace("1 f", "2 f")]
)
ELSEWHERE = Edit(path="pkg/clock.py")
SAID = {"key": "1", "platform": "unit", "by": "writer", "url": "https://github.example/7", "at": NOW}


@pytest.fixture
def judge(tmp_path):
    def read(output):
        (tmp_path / "log").write_text(actions_log(output))
        return LogReader(Profile()).read(tmp_path / "log")

    def judged(output=FLAKE, *, tied=FLAKE, known=None, edit=ELSEWHERE, tree=True, scene=None, **job):
        first, reading = read(tied), read(output)
        issue = {"issue": 1, "issue_url": "https://github.example/1", "expires_at": NOW + timedelta(days=1)}
        about = SAID | issue | {"test": TEST, "reading": alone(first, first.failures[0], TEST)}
        scene = Scene(edit, **scene or {}).red(*reading.failures, **{"facts": {"isolated": True}} | job)
        scene.readings[1], scene.has_tree = reading, tree
        scene.history["known_issues"] = [KnownIssue(**about | (known or {}))]
        return scene.report()

    return judged


def test_the_same_test_with_the_same_error_is_cleared_on_any_shard(judge):
    report = judge(FLAKE.replace("cache.py:2", "cache.py:9"), name="unit (shard 2)")
    reason = report.jobs[0].failures[0].reasons[0]
    assert (report.verdict, reason.kind, reason.url) == (
        "unrelated",
        "known_issue",
        "https://github.example/1",
    )


NOT_COVERED = {
    "another error": ({"output": FLAKE.replace("IndexError", "KeyError")}, "the error is not the same"),
    "another place": ({"output": FLAKE.replace("in evict", "in fill")}, "the error is not the same"),
    "another value": (
        {"tied": FLAKE.replace("list index", "index 3"), "output": FLAKE.replace("list index", "index 900")},
        "the error is not the same",
    ),
    "a further line": ({"output": FLAKE.replace("range\n", "range\nE   OSError: bad\n", 1)}, "not cover"),
    "another test": ({"output": OTHER_TEST}, ""),
    "a further test": ({"output": TWO_TESTS}, "test_fill` fails too"),
    "a further error": ({"output": f"{FLAKE}ERROR: the index of pages is corrupt\n"}, "is unexplained"),
    "a general error": ({"output": BARE_TIMEOUT, "tied": BARE_TIMEOUT}, "too general"),
    "another platform": ({"name": "unit-arm"}, ""),
    "expired": ({"known": {"expires_at": NOW}}, "it expired"),
    "older than the profile now allows": ({"known": {"at": NOW - timedelta(days=20)}}, "it expired"),
    "closed": ({"known": {"ending": "closed"}}, "merge the base branch"),
    "switched off": ({"scene": {"profile": Profile(bot={"known_days": 0})}}, "allows none"),
    "its test's file": ({"edit": Edit(path=TEST.partition("::")[0], role="test")}, "touches `tests/"),
    "its fixtures": ({"edit": Edit(path="conftest.py")}, "touches `conftest.py`"),
    "a file of its traceback": (
        {"edit": CODE, "facts": {"frames": [FrameHit(path=CODE.path, within="file")]}}, "touches `pkg/cache",
    ),
    "what it calls": ({"edit": CODE, "facts": CALLED}, "touches `pkg/cache"),
    "its job's script": ({"job_facts": {"inputs": [JobInput(path=ELSEWHERE.path, text="")]}}, "touches"),
    "no tree": ({"tree": False}, "cannot be shown"),
    "a cut list of files": ({"scene": {"complete": False}}, "cannot be shown"),
}  # fmt: skip


@pytest.mark.parametrize("case", NOT_COVERED)
def test_it_covers_nothing_else(judge, case):
    how, words = NOT_COVERED[case]
    (job,) = judge(**how).jobs
    assert job.related in ("possibly", "likely")
    assert words in " ".join(reason.text for failure in job.failures for reason in failure.reasons)


@pytest.mark.parametrize(
    "how",
    [
        {"facts": {}},
        {"output": FLAKE.replace("======= 1 f", "\n!!!!! stopping after 1 failures !!!!!\n==== 1 f")},
    ],
)
def test_a_known_failure_may_still_hide_the_change(judge, how):
    report = judge(**how)
    assert (report.jobs[0].related, report.verdict) == ("unlikely", "incomplete")


@pytest.mark.parametrize(
    ("fields", "related"),
    [
        ({}, "possibly"),
        ({"fingerprint": "reworded", "tests": [TEST]}, "possibly"),
        ({"fingerprint": "another"}, "unlikely"),
        ({"platform": "another"}, "unlikely"),
        ({"ended_at": NOW}, "unlikely"),
        ({"related": "likely"}, "unlikely"),
    ],
)
def test_only_a_standing_dispute_of_this_clearance_withdraws_it(fields, related):
    scene = Scene().red(seen=[on_main()])
    scene.history["disputes"] = [
        Dispute(**SAID | {"pr": 7, "fingerprint": "f1", "related": "unlikely"} | fields)
    ]
    assert scene.verdict()[0] == related
