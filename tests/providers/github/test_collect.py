import pytest

from amdbot.errors import AmdbotError
from amdbot.pipeline.collect import collect
from amdbot.providers import RateLimited, Refused, Target

PATCH = "@@ -1 +1 @@\n-a\n+b"


def run_with(owner, outcome, workflow="CI", **fields):
    run = owner.run(workflow, **fields)
    run.job("test", outcome)
    return run


def paths(snapshot):
    return [file.path for file in snapshot.change.files]


def ids(snapshot):
    return [run.id for run in snapshot.runs]


@pytest.mark.parametrize("fork", [True, False])
def test_every_way_in_gives_the_whole_commit(repo, snapshot_of, fork):
    pull = repo.pull(7, {"app.py": PATCH}, fork=fork, labels=["run-ci"], draft=True, conflicts=True)
    tests, lint = run_with(pull, "failure"), run_with(pull, "success", "Lint")
    snapshots = [
        snapshot_of(thing) for thing in (pull, tests, lint.jobs[0], f"{repo.url}/runs/{lint.jobs[0].id}")
    ]
    first = snapshots[0]
    assert all(s.model_copy(update={"taken_at": first.taken_at}) == first for s in snapshots)
    assert [(run.id, run.pr, run.author) for run in first.runs] == [
        (r.id, 7, pull.author) for r in (tests, lint)
    ]
    assert (first.pr.labels, first.pr.draft, first.pr.has_conflicts) == (["run-ci"], True, True)
    assert (first.change.base_sha, first.change.head_sha) == (pull.base_sha, pull.head_sha)
    assert (first.change.files[0].patch, first.change.complete, first.partial) == (PATCH, True, False)
    assert first.committed_at == repo.commits.find(pull.head_sha).at


def test_a_large_run_costs_few_requests(fake_github, pull, snapshot_of):
    run = pull.run()
    for shard in range(120):
        run.job(f"test ({shard})", "failure" if shard < 20 else "success", annotations=[f"note {shard}"])
    jobs = snapshot_of(run).runs[0].jobs
    assert [[note.message for note in job.annotations] for job in jobs] == [
        [f"note {shard}"] * (shard < 20) for shard in range(120)
    ]
    assert fake_github.count() == 36
    used = fake_github.quota.used
    assert snapshot_of(run).runs[0].jobs == jobs
    assert (fake_github.count("annotations"), fake_github.quota.used) == (20, used)


def test_an_older_commit_is_judged_against_its_own_change(pull, snapshot_of):
    old = run_with(pull, "failure")
    pull.push({"later.py": PATCH})
    run_with(pull, "success")
    snapshot = snapshot_of(old)
    assert (snapshot.sha, ids(snapshot), paths(snapshot)) == (old.sha, [old.id], ["app.py"])
    assert "older commit" in snapshot.notes[0]
    assert paths(snapshot_of(pull)) == ["app.py", "later.py"]


def test_a_branch_name_that_was_used_again(fake_github, github, repo, snapshot_of):
    first = repo.pull(1, {"a.py": PATCH}, branch="fix")
    old = run_with(first, "failure")
    first.push({"b.py": PATCH})
    last = run_with(first, "failure")
    first.state, first.closed_at = "closed", fake_github.tick()
    new = run_with(repo.pull(2, {"c.py": PATCH}, branch="fix"), "failure")
    assert [github.pull_of_run(github.get_run(run.id)) for run in (old, last, new)] == [1, 1, 2]
    assert ids(snapshot_of(first)) == [last.id]


def test_when_the_head_moved(fake_github, github, pull):
    assert github.last_forced_push(7) is None
    pull.forced_pushes += [fake_github.tick(), fake_github.tick()]
    assert github.last_forced_push(7) == pull.forced_pushes[1]


def test_a_deleted_fork(pull, snapshot_of):
    run = run_with(pull, "failure")
    pull.fork_deleted = True
    assert snapshot_of(run).pr.head_repo == ""


def test_a_push_to_the_default_branch_belongs_to_no_pull_request(repo, snapshot_of):
    release = repo.pull(3, {"a.py": PATCH}, branch="main", base_branch="release")
    assert snapshot_of(run_with(repo, "failure", sha=release.head_sha)).pr is None


def test_pr_beside_a_run(repo, pull, snapshot_of):
    manual = run_with(repo, "failure", event="workflow_dispatch")
    snapshot = snapshot_of(manual, pr=7)
    assert (ids(snapshot), paths(snapshot)) == ([manual.id], ["app.py"])
    assert "not started by this pull request" in snapshot.notes[0]
    with pytest.raises(AmdbotError, match="not a run of pull request 7"):
        snapshot_of(run_with(repo.pull(8, {"b.py": PATCH}), "failure"), pr=7)


def test_the_newest_run_of_each_workflow_and_event(pull, snapshot_of):
    superseded, newest = run_with(pull, "failure"), run_with(pull, "success")
    pushed = run_with(pull, "failure", event="push")
    run_with(pull, "in_progress", "Bot", event="issue_comment")
    assert ids(snapshot_of(pull)) == [newest.id, pushed.id]
    asked = snapshot_of(superseded)
    assert ids(asked) == [superseded.id, pushed.id]
    assert "newer run" in asked.notes[0]
    superseded.rerun()
    assert ids(snapshot_of(pull)) == [superseded.id, pushed.id]


def test_a_twin_that_was_cancelled_at_once_is_not_the_newest(pull, snapshot_of):
    real = run_with(pull, "failure")
    run_with(pull, "cancelled", created_at=real.created_at)
    assert ids(snapshot_of(pull)) == [real.id]


@pytest.mark.parametrize("conclusion", ["skipped", "success"])
def test_a_run_that_skipped_everything_hides_no_failure(pull, snapshot_of, conclusion):
    failed = run_with(pull, "failure")
    pull.run(outcome=conclusion).job("test", "skipped")
    assert ids(snapshot_of(pull)) == [failed.id]


@pytest.mark.parametrize(
    ("later", "stands"),
    [(["skipped"], True), ([None], True), (["cancelled"], True), (["success"], False),
     (["failure"], False), (["queued"], False), (["success", "skipped"], False)],
)  # fmt: skip
def test_a_failure_stands_until_a_later_run_tries_that_job(pull, snapshot_of, later, stands):
    failed = run_with(pull, "failure").jobs[0]
    for outcome in later:
        newest = pull.run(failed.run.workflow).job("check-changes").run
        if outcome:
            newest.job(failed.name, outcome)
    snapshot = snapshot_of(pull)
    assert ids(snapshot) == [failed.run.id] * stands + [newest.id]
    assert any("did not run again" in note for note in snapshot.notes) == stands


def test_runs_without_jobs_stay(pull, snapshot_of):
    for outcome in ("action_required", "queued", "startup_failure"):
        pull.run(outcome, outcome=outcome)
    assert [(run.status, run.conclusion) for run in snapshot_of(pull).runs] == [
        ("completed", "action_required"), ("queued", None), ("completed", "startup_failure"),
    ]  # fmt: skip


def test_the_bot_does_not_wait_for_itself(pull, snapshot_of, monkeypatch):
    tests, bot = run_with(pull, "failure"), run_with(pull, "in_progress", "Bot")
    monkeypatch.setenv("GITHUB_RUN_ID", str(bot.id))
    assert ids(snapshot_of(pull)) == [tests.id]


@pytest.mark.parametrize(("other", "status"), [("success", "completed"), ("in_progress", "in_progress")])
def test_as_a_job_of_the_run_it_still_sees_the_others(pull, snapshot_of, monkeypatch, other, status):
    run = run_with(pull, "failure")
    run.job("other", other)
    run.job("triage", "in_progress", runner="ours")
    monkeypatch.setenv("GITHUB_RUN_ID", str(run.id))
    monkeypatch.setenv("RUNNER_NAME", "ours")
    [seen] = snapshot_of(run).runs
    assert ([job.name for job in seen.jobs], seen.status) == (["test", "other"], status)


@pytest.mark.parametrize("how", [502, 403])
def test_what_cannot_be_listed_makes_the_snapshot_partial(fake_github, pull, snapshot_of, how):
    broken, fine = run_with(pull, "failure"), run_with(pull, "failure", "Lint")
    fake_github.fail(f"{broken.id}/jobs", how, times=None)
    snapshot = snapshot_of(pull)
    assert (snapshot.partial, [len(run.jobs) for run in snapshot.runs]) == (True, [0, 1])
    assert "jobs of `CI` could not be listed" in snapshot.failed_reads[0]
    fake_github.fail("/actions/runs$", how, times=None)
    snapshot = snapshot_of(fine)
    assert (snapshot.partial, ids(snapshot)) == (True, [broken.id, fine.id])


def test_unreadable_annotations_lose_no_job(fake_github, pull, snapshot_of):
    run_with(pull, "failure")
    fake_github.fail("annotations", 403)
    snapshot = snapshot_of(pull)
    assert (snapshot.runs[0].jobs[0].state, snapshot.partial) == ("failed", False)
    assert "annotations of 1 job could not be read" in snapshot.notes[0]


def test_an_unreadable_change_is_not_an_empty_one(fake_github, pull, snapshot_of):
    fake_github.fail("/compare/", 502, times=None)
    snapshot = snapshot_of(pull)
    assert (paths(snapshot), snapshot.change.complete, snapshot.change.base_sha) == (["app.py"], True, None)
    fake_github.fail("/files", 502, times=None)
    snapshot = snapshot_of(pull)
    assert snapshot.change is None
    assert "changed files could not be read" in snapshot.failed_reads[0]


def test_a_rate_limit_is_not_passed_off_as_a_gap(fake_github, pull, snapshot_of):
    run_with(pull, "failure")
    fake_github.fail("/jobs", "primary")
    with pytest.raises(RateLimited):
        snapshot_of(pull)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({"run_id": 5}, "has no run 5"),
        ({"pr": 5}, "has no pull request 5"),
        ({"run_id": 4, "job_id": 5}, "has no job 5"),
        ({"run_id": 4, "attempt": 2}, "has no attempt 2 of run 4"),
    ],
)
def test_what_does_not_exist(github, repo, target, cause):
    repo.run(id=4)
    with pytest.raises(Refused, match=cause):
        collect(github.providers, Target(repo.name, **target))


def test_required_checks(fake_github, repo, pull, snapshot_of):
    assert snapshot_of(pull).required_checks == []
    repo.required_checks, repo.ruleset_checks = ["lint", "test"], ["build", "test"]
    assert snapshot_of(pull).required_checks == ["build", "lint", "test"]
    fake_github.fail("/rules/", 404)
    assert snapshot_of(pull).required_checks == ["lint", "test"]
    fake_github.fail("/rules/", 502, times=None)
    assert snapshot_of(pull).required_checks is None


def test_a_lone_run_is_judged_since_the_last_green_one(repo, snapshot_of):
    green = run_with(repo, "success", event="schedule")
    repo.commit(files={"guilty.py": PATCH})
    run_with(repo, "success", event="push")
    run_with(repo, "success", "Lint", event="schedule")
    repo.commit(files={"README.md": PATCH})
    red = run_with(repo, "failure", event="schedule")
    run_with(repo, "failure", "Lint")
    repo.commit(files={"later.py": PATCH})
    run_with(repo, "success", event="schedule")
    snapshot = snapshot_of(red)
    assert (snapshot.pr, ids(snapshot), paths(snapshot)) == (None, [red.id], ["guilty.py", "README.md"])
    assert (snapshot.change.base_sha, snapshot.change.complete) == (green.sha, True)


def test_a_forks_main_is_no_green_run_of_ours(repo, snapshot_of):
    run_with(repo.pull(1, {"a.py": PATCH}, fork=True, branch="main"), "success")
    snapshot = snapshot_of(run_with(repo, "failure"))
    assert snapshot.change is None
    assert "no earlier green run" in snapshot.notes[0]


def test_after_a_forced_push_the_change_is_not_complete(repo, snapshot_of):
    start = repo.tip()
    repo.commit(files={"needed.py": PATCH})
    run_with(repo, "success")
    repo.commits.branches["main"] = start
    repo.commit(files={"README.md": PATCH})
    assert not snapshot_of(run_with(repo, "failure")).change.complete


def test_a_merge_queue_run_belongs_to_its_pr_until_the_next_push(repo, pull, snapshot_of):
    own, queued = run_with(pull, "success"), pull.queued_run().job("test", "failure").run
    repo.pull(8, {"b.py": PATCH}).queued_run().job("test", "failure")
    for snapshot in (snapshot_of(pull), snapshot_of(queued)):
        assert (snapshot.pr.number, snapshot.sha, ids(snapshot)) == (7, pull.head_sha, [own.id, queued.id])
        assert [run.base_sha for run in snapshot.runs] == [None, repo.tip()]
    pull.push({"later.py": PATCH})
    newer = run_with(pull, "success")
    assert ids(snapshot_of(pull)) == [newer.id]
    older = snapshot_of(queued)
    assert (older.pr.number, older.sha, paths(older)) == (7, queued.sha, ["app.py"])
