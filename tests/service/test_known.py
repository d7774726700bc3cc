"""`known` clears one test with one error, for a time, on PRs that leave the failing code alone."""

import json
from datetime import timedelta
from functools import cache

import pytest

from amdbot.config import Settings
from amdbot.history import History, history_file
from amdbot.service.bot.verbs.known import split_at_issue
from tests.cli.project import CACHE, TEST, Project, actions_log
from tests.service.gate import PROFILE, judge, state_of, swept
from tests.service.scenes import WRITER, replies, reports
from tests.triage.test_overrides import BARE_TIMEOUT, FLAKE, TWO_TESTS

CLOCK = "def tick(n):\n    return n + 1\n"
EDITS = {
    "elsewhere": {"pkg/clock.py": CLOCK.replace("1", "2")},
    "failing": {"pkg/cache.py": CACHE.replace("0]", "1]")},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("known") / "project")
    tests = f"{TEST}\n\ndef test_fill():\n    assert evict([1, 2]) == [2]\n"
    project.base = project.commit({"pkg/clock.py": CLOCK, "tests/test_cache.py": tests})
    return project


@cache
def head(project, number, edit):
    return project.branch(f"change-{number}-{edit}", EDITS[edit] | {"README.md": str(number)})


class World:
    def __init__(self, bot, project):
        self.bot, self.project, bot.fake.validate = bot, project, False
        self.repo = bot.fake.repo(git=project.folder, contents={".github/amdbot.toml": PROFILE})
        self.repo.commits.branches["main"] = project.base
        self.issue = self.repo.issue(title="test_evict is flaky")

    def pull(self, output=FLAKE, edit="elsewhere", **fields):
        pull = self.repo.pull(None, head_sha=head(self.project, len(self.repo.issues), edit), **fields)
        pull.run("CI").job("unit", "failure", log=actions_log(output))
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
def world(bot, project):
    return World(bot, project)


def test_it_clears_the_same_failure_on_other_prs_until_it_is_withdrawn(world, amdbot):
    first, second = world.pull(), world.pull()
    world.bot.fake.validate = True
    assert world.verdict(second)[0] == "possibly" and state_of(second) == "failure"
    assert "write access" in world.known(first, by=first.author)
    assert "The merge gate is open" in world.known(first) and "known issue" in reports(first)[0].body
    world.bot.fake.validate = False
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


def test_a_pr_that_touches_the_failing_code_or_fixes_the_issue_answers_for_the_test(world):
    world.known(world.pull())
    touching, fixing = world.pull(edit="failing"), world.pull(body="Fixes #1")
    for pull, words in ((touching, "touches `pkg/cache.py`"), (fixing, "answers for the test")):
        assert words in world.verdict(pull)[1] and state_of(pull) == "failure"
    assert "may be this PR's own" in world.known(touching)


def test_it_ends_with_its_issue_or_its_time_and_an_unread_issue_clears_nothing(world, fake_github):
    world.known(pull := world.pull())
    outage = fake_github.fail(r"GET .*/issues/1$", 502, times=None)
    world.verdict(pull)
    assert state_of(pull) == "pending"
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
    pull, closed = world.pull(TWO_TESTS), world.repo.issue(state="closed")
    refusals = [
        (pull, "unit", "names no issue"),
        (pull, "unit #99", "There is no issue"),
        (pull, f"unit {closed.number}", "is closed"),
        (pull, f"unit #{pull.number}", "is a pull request"),
        (pull, "unit other/project#1", "must be one of"),
        (pull, "lint #1", "No red job has that name"),
        (pull, "unit #1", "Several tests fail"),
        (pull, "unit #1 test_other", "No failing test has that name"),
        (world.pull(BARE_TIMEOUT), "unit #1", "too general an error"),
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
        ("x/job/2#step:3:4 <https://x/o/r/issues/12#top>", ("x/job/2#step:3:4", "o/r", 12, "")),
        ("unit #12a", None),
    ],
)  # fmt: skip
def test_the_issue_is_found_as_people_write_it(words, parts):
    assert split_at_issue(words) == parts
