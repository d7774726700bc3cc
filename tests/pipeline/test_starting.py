"""Starting a job at a commit of the base branch."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest

from amdbot.config import Settings
from amdbot.config.experiments import Dispatch, Experiments
from amdbot.pipeline import starting
from amdbot.providers import Refused, Temporary
from amdbot.providers.github import connect
from amdbot.providers.github.actions import reruns
from amdbot.providers.starting import JobOrder

CONTROL = Dispatch(workflow="control.yml")


@pytest.fixture
def repo(fake_github):
    repo = fake_github.repo()
    repo.workflow(".github/workflows/control.yml")
    fake_github.runners.execute = lambda job: ("success", f"ran at {job.run.inputs['sha']}")
    return repo


@pytest.fixture
def start(repo, monkeypatch):
    monkeypatch.setattr(reruns, "DISPATCH_WAITS", ())
    with connect(Settings.load(), repo.name) as github:

        def start(order, dispatch=CONTROL, commit="", **limits):
            budget = starting.Budget(Settings.load(), repo.name, Experiments(**limits), commit)
            return starting.start_once(github.providers, budget, order, dispatch, "main")

        yield start


def test_an_order_runs_once_and_the_next_number_runs_again(fake_github, repo, start):
    order = JobOrder(repo.commit(), "CI", "unit (a, 1)", ("t.py::b", "t.py::a[1]"))
    repo.commit()
    first, same, second = start(order), start(order), start(replace(order, number=2))
    assert first.id == same.id != second.id
    assert [job.log for job in fake_github.runners.started] == [f"ran at {order.sha}"] * 2
    assert repo.runs[0].inputs["tests"] == "t.py::a[1]\nt.py::b"


def test_a_workflow_that_takes_no_key_is_known_by_its_commit_and_tests(repo, start):
    inputs = {"command": "{tests}", "sha": "{sha}"}
    own = Dispatch(workflow="control.yml", inputs=inputs, test="{file} {case}", test_root="test")
    order = JobOrder(repo.tip(), "CI", "unit", ("test/a/t.py::T::b",))
    ids = [start(each, own).id for each in (order, order, replace(order, number=2))]
    assert ids[0] == ids[1] != ids[2]
    assert repo.runs[0].inputs["command"] == "a/t.py T.b"


def test_a_start_whose_answer_was_lost_is_not_sent_again_while_it_may_yet_be_listed(
    fake_github, repo, start, monkeypatch
):
    order = JobOrder(repo.tip(), "CI", "unit")
    fake_github.fail("POST .*/dispatches", 502)
    for _ in range(2):
        with pytest.raises(Temporary):
            start(order)
    assert fake_github.count("POST") == 1
    monkeypatch.setattr(starting, "LISTING_DELAY", timedelta(0))
    assert start(order).id == repo.runs[0].id


def test_runs_that_are_never_found_are_each_charged_and_soon_given_up(fake_github, repo, start, monkeypatch):
    fake_github.dispatch_details, repo.run_names[".github/workflows/control.yml"] = False, "Control"
    monkeypatch.setattr(starting, "LISTING_DELAY", timedelta(0))
    order = JobOrder(repo.tip(), "CI", "unit")
    for limit, error in [
        (1, "appeared"),
        (1, "jobs_per_day"),
        (9, "appeared"),
        (9, "appeared"),
        (9, "must show"),
    ]:
        with pytest.raises((Temporary, Refused), match=error):
            start(order, jobs_per_day=limit)
    assert len(repo.runs) == 3


def test_a_run_that_cannot_be_read_after_its_start_is_still_charged(fake_github, repo, start):
    order = JobOrder(repo.tip(), "CI", "unit")
    fake_github.fail(r"GET .*/actions/runs/\d+$", 403)
    with pytest.raises(Temporary):
        start(order)
    with pytest.raises(Refused, match="jobs_per_day"):
        start(replace(order, number=2), jobs_per_day=1)


def test_only_the_base_branchs_commits_and_plain_names_are_dispatched(fake_github, repo, start):
    pull = repo.pull(None, {"a.py": "@@ -1 +1 @@\n-a\n+b"}, fork=True)
    for order in [
        JobOrder(pull.head_sha, "CI", "unit"),
        JobOrder("f" * 40, "CI", "unit"),
        JobOrder("main", "CI", "unit"),
        JobOrder(repo.tip(), "CI", "unit $(id)"),
        *(JobOrder(repo.tip(), "CI", "unit", (test,)) for test in ("-p x", "a.py;b", "a/../../b.py", "a\nb")),
    ]:
        with pytest.raises(Refused):
            start(order)
    assert fake_github.count("POST") == 0


def test_a_commit_and_a_day_each_have_a_budget_which_a_shared_or_refused_run_does_not_use(repo, start):
    def attempt(number, commit, workflow="control.yml"):
        order = JobOrder(repo.tip(), "CI", "unit", number=number)
        try:
            start(order, Dispatch(workflow=workflow), commit, jobs_per_commit=1, jobs_per_day=2)
        except Refused as error:
            return str(error)

    assert "no workflow" in attempt(1, "a", "absent.yml")
    assert attempt(1, "a") is None and attempt(1, "b") is None
    assert "jobs_per_commit" in attempt(2, "a")
    assert attempt(2, "b") is None
    assert "jobs_per_day" in attempt(3, "c")
    assert len(repo.runs) == 2


def test_a_workflow_whose_title_hides_the_key_is_not_started_again(repo, start, monkeypatch):
    repo.run_names[".github/workflows/control.yml"] = "Control"
    order = JobOrder(repo.tip(), "CI", "unit")
    assert start(order).id == start(order).id
    monkeypatch.setattr(starting, "LISTING_DELAY", timedelta(0))
    with pytest.raises(Refused, match="must show"):
        start(order)
    assert len(repo.runs) == 1


def test_threads_that_want_one_control_start_one(repo, start):
    def attempt(_):
        with suppress(Temporary):
            start(JobOrder(repo.tip(), "CI", "unit"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(attempt, range(4)))
    assert len(repo.runs) == 1
