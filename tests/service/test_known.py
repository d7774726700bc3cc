"""`known` clears one test with one error, for a time, on PRs that leave the failing code alone."""

import json
from datetime import timedelta

import pytest

from amdbot.config import Settings
from amdbot.history import History, history_file
from amdbot.service.bot.verbs.known import split_at_issue
from tests.cli.project import CACHE, HANG, RED, TEST, Project, actions_log
from tests.service.gate import PROFILE, judge, said, state_of, swept
from tests.service.scenes import WRITER, replies, reports

FLAKE = RED.replace("items[len(items)]", "items[1:]")
OTHER_TEST = FLAKE.replace("test_evict", "test_fill")
CLOCK = "def tick(n):\n    return n + 1\n"
ELSEWHERE = {"pkg/clock.py": CLOCK.replace("1", "2")}


def both(first, second):
    """One pytest run with the failures of two."""
    (head, one, summary), (other, two, more) = (
        (lines[0], lines[2:8], lines[9]) for lines in (first.splitlines(), second.splitlines())
    )
    title, short, end = (first.splitlines()[n] for n in (1, 8, 10))
    return "\n".join([head, other, title, *one, *two, short, summary, more, end.replace("1 f", "2 f"), ""])


class World:
    def __init__(self, bot, folder):
        self.bot, self.project = bot, Project(folder)
        self.project.commit({"pkg/clock.py": CLOCK, ".github/amdbot.toml": PROFILE})
        self.repo = bot.fake.repo(git=folder)
        self.issue, self._heads = self.repo.issue(title="test_evict is flaky"), {}

    def pull(self, output=FLAKE, files=ELSEWHERE, job="unit", **fields):
        name = f"change-{len(self.repo.issues)}"
        pull = self.repo.pull(None, head_sha=self.project.branch(name, files | {"README.md": name}), **fields)
        pull.run("CI").job(job, "failure", log=actions_log(output))
        return pull

    def known(self, pull, words="unit #1", by=WRITER):
        return "".join(replies(self.bot.ask(pull, f"@amd-bot known {words}", by)))

    def verdict(self, pull):
        """The job's, with its reasons' words."""
        judge(self.bot, next(run for run in self.repo.runs if run.pull is pull))
        with History(history_file(Settings.load(), self.repo.name)) as history:
            (job,) = history.last_report(pull.number).jobs
        return job.related, " ".join(reason.text for each in job.failures for reason in each.reasons)


@pytest.fixture
def world(bot, tmp_path):
    return World(bot, tmp_path / "project")


def test_it_clears_the_same_failure_on_other_prs_until_it_is_withdrawn(world, amdbot):
    first, second = world.pull(), world.pull()
    assert world.verdict(second)[0] == "possibly" and state_of(second) == "failure"
    assert "write access" in world.known(first, by=first.author)
    assert "The merge gate is open" in world.known(first) and "known issue" in reports(first)[0].body
    world.bot.time_passes()
    assert (state_of(first), state_of(second)) == ("success", "success")

    world.known(first, f"unit {world.issue.url}.")
    assert world.known(first, "").count("test_evict") == 1, "Asking again renews it"
    (line,) = json.loads(amdbot("history", "--known", "--json").stdout)["known_issues"]
    assert (line["state"], line["issue"], line["test"]) == ("in_force", 1, "tests/test_cache.py::test_evict")

    world.bot.time_passes()
    world.bot.ask(first, "@amd-bot forget #1", WRITER)
    assert (state_of(first), state_of(second)) == ("pending", "pending")
    world.bot.time_passes()
    assert (state_of(first), state_of(second)) == ("failure", "failure")
    assert "No known issue is in force" in world.known(first, "")


def test_it_covers_nothing_else(world):
    world.known(world.pull())
    another_line = FLAKE.replace("E   Index", "E   OSError: the cache is corrupt\nE   Index")
    cases = {
        "another error": (world.pull(FLAKE.replace("IndexError", "KeyError")), "error is not the same"),
        "another place": (world.pull(FLAKE.replace("in evict", "in fill")), "does not cover it"),
        "another line": (world.pull(another_line), "does not cover it"),
        "another test": (world.pull(OTHER_TEST), ""),
        "a second test": (world.pull(both(FLAKE, OTHER_TEST)), "test_fill` fails too"),
        "a second error": (world.pull(f"{FLAKE}ERROR: the index of pages is corrupt\n"), "unexplained"),
        "another platform": (world.pull(job="unit-arm"), ""),
        "its code": (world.pull(files={"pkg/cache.py": CACHE.replace("0]", "1]")}), "touches `pkg/cache.py`"),
        "its test": (world.pull(files={"tests/test_cache.py": f"{TEST}x = 1\n"}), "touches `tests/"),
        "its fix": (world.pull(body="Fixes #1"), "answers for the test"),
    }
    for name, (pull, words) in cases.items():
        related, reasons = world.verdict(pull)
        assert related in ("possibly", "likely") and words in reasons, (name, reasons)
        assert state_of(pull) == "failure", name


def test_a_known_failure_that_hid_the_change_leaves_the_gate_shut(world):
    pull = world.pull(
        FLAKE.replace("======= 1 failed", "\n!!!!! stopping after 1 failures !!!!!\n==== 1 failed")
    )
    assert "The merge gate is shut" in world.known(pull)
    assert world.verdict(pull)[0] == "unlikely" and "may hide" in said(world.repo)


def test_it_ends_with_its_issue_or_its_time_and_an_unread_issue_clears_nothing(world, fake_github):
    world.known(pull := world.pull())
    outage = fake_github.fail(r"GET .*/issues/1$", 502, times=None)
    assert world.verdict(pull)[0] != "unlikely" or state_of(pull) == "pending"
    assert state_of(pull) != "success"
    fake_github.faults.planned.remove(outage)
    assert world.verdict(pull)[0] == "unlikely" and state_of(pull) == "success"

    world.issue.state = "closed"
    assert [task.pr for task in swept(world.repo)] == [pull.number] and state_of(pull) == "pending"
    world.issue.state = "open"
    assert "merge the base branch" in world.verdict(pull)[1] and state_of(pull) == "failure"

    world.known(pull)
    assert state_of(pull) == "success"
    with History(history_file(Settings.load(), world.repo.name)) as history:
        known = history.overrides.known_issues()[0]
        assert known.expires_at - known.at == timedelta(days=14)
        history.overrides.save([known.model_copy(update={"expires_at": known.at})])
    assert swept(world.repo) and state_of(pull) == "pending" and "expired" in world.verdict(pull)[1]


def test_what_cannot_be_tied_is_refused_with_the_reason(world):
    pull, closed = world.pull(both(FLAKE, OTHER_TEST)), world.repo.issue(state="closed")
    bare_timeout = FLAKE.replace("IndexError: list index out of range", "Failed: Timeout >60.0s")
    refusals = [
        (pull, "unit", "names no issue"),
        (pull, "unit #99", "There is no issue"),
        (pull, f"unit {closed.number}", "is closed"),
        (pull, f"unit #{pull.number}", "is a pull request"),
        (pull, "unit other/project#1", "must be one of"),
        (pull, "lint #1", "No red job has that name"),
        (pull, "unit #1", "Several tests fail"),
        (pull, "unit #1 test_other", "No failing test has that name"),
        (world.pull(HANG), "unit #1", "has no failing test"),
        (world.pull(bare_timeout), "unit #1", "too general an error"),
        (world.pull(files={"pkg/cache.py": CACHE.replace("1:", "2:")}), "unit #1", "may be this PR's own"),
    ]
    for asked, words, why in refusals:
        assert why in world.known(asked, words), words
    assert "No known issue is in force" in world.known(pull, "")
    assert "The merge gate is shut" in world.known(pull, "unit #1 test_evict")
    assert "The merge gate is open" in world.known(pull, "unit #1 test_fill please")


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("unit #12", ("unit", None, 12, "")),
        ("unit shard #2 #12, thanks!", ("unit shard #2", None, 12, "")),
        ("unit [#12](https://github.com/o/r/issues/12) test_a", ("unit", "o/r", 12, "test_a")),
        ("https://x/runs/1/job/2#step:3:4 <https://x/o/r/issues/12#top>", ("https://x/runs/1/job/2#step:3:4", "o/r", 12, "")),
        ("unit #12a", None),
    ],
)  # fmt: skip
def test_the_issue_is_found_as_people_write_it(words, parts):
    assert split_at_issue(words) == parts
