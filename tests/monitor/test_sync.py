"""From the fake GitHub, through real logs and the real engine, to history."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from amdbot import api
from amdbot.config import Profile, Settings
from amdbot.history import Question, health_of
from amdbot.monitor.suspects import rank_suspects
from amdbot.monitor.sync import sync
from amdbot.pipeline.record import open_history
from amdbot.providers.github import connect
from tests.cli.project import BROKEN, GREEN, HANG, RED, TIDIED, Project, actions_log
from tests.history.seeding import CI, job

GUILTY = {
    "pkg/cache.py": "@@ -2 +2 @@ def evict(items):\n-    return items[1:]\n+    return items[len(items)]"
}
NEARBY = {
    "pkg/cache.py": "@@ -5,2 +5,2 @@\n def fill(items):\n-    return [*items, 0]\n+    return items + [0]"
}
ELSEWHERE = {"pkg/other.py": "@@ -1 +1 @@\n-a = 1\n+a = 2"}
FLAKE = RED.replace("test_cache", "test_socket").replace(
    "IndexError: list index out of range", "KeyError: 'port'"
)


@pytest.fixture
def repo(fake_github):
    return fake_github.repo("o/r")


def passes(run, name="unit", **fields):
    return run.job(name, log=actions_log(GREEN, failed=False), **fields)


def fails(run, name="unit", output=RED, **fields):
    return run.job(name, "failure", log=actions_log(output), **fields)


def synced(budget=500, **options):
    settings = Settings.load()
    with connect(settings, "o/r", budget=budget) as github:
        return sync(github.providers, settings, Profile(), budget=budget, days=14, **options)


def ask(question, *arguments):
    with open_history(Settings.load(), "o/r") as history, health_of(history) as health:
        answer = getattr(health, question)
        return answer(*arguments) if callable(answer) else answer


def ranked():
    [found] = ask("breaks")
    return [(suspect.commit.title, suspect.related) for suspect in found.ranking.suspects]


def test_a_planted_break_flake_and_sick_runner_are_found_and_the_guilty_commit_ranks_first(
    fake_github, tmp_path, amdbot
):
    project = Project(tmp_path / "project")
    shas = [
        project.commit(files)
        for files in [
            {"README.md": "A small cache.\n"},
            {"pkg/cache.py": BROKEN},
            {"pkg/cache.py": TIDIED.replace("items[1:]", "items[len(items)]")},
            {"pkg/other.py": "a = 1\n"},
        ]
    ]
    repo = fake_github.repo("o/r", git=project.folder)
    passes(repo.run(sha=project.base))
    fails(repo.run(sha=shas[-1]))
    fails(repo.pull(7, ELSEWHERE).run())
    flaky = repo.pull(8, ELSEWHERE).run()
    fails(flaky, "sockets", FLAKE)
    flaky.rerun()[0].finish("success")
    for number in range(10, 16):
        run = repo.pull(number, ELSEWHERE).run()
        fails(run, "gpu (shard 1)", HANG, runner="bad")
        run.job("gpu (shard 2)", runner="good")

    done = amdbot("sync", "--repo", "o/r")
    assert done.returncode == 0 and "recorded 10 runs, ranked the suspects of 1 break" in done.stdout, done
    health = json.loads(amdbot("history", "--json").stdout)
    [found] = health["breaks"]
    assert (found["last_green"]["sha"], found["first"]["sha"]) == (project.base, shas[-1])
    assert [pr["number"] for pr in found["held"]] == [7]
    suspects = found["ranking"]["suspects"]
    assert [suspect["commit"]["sha"] for suspect in suspects] == [shas[1], shas[2], shas[3], shas[0]]
    assert (suspects[0]["related"], suspects[-1]["related"], found["ranking"]["note"]) == (
        "likely",
        "unlikely",
        None,
    )
    assert [flake["test"] for flake in health["flakes"]] == ["tests/test_socket.py::test_evict"]
    assert [(runner["name"], runner["failed"]) for runner in health["sick_runners"]] == [("bad", 6)]


def plant_break(repo, innocent=2):
    passes(repo.run())
    repo.commit("guilty", GUILTY)
    repo.commit("nearby", NEARBY)
    for _ in range(innocent):
        repo.commit("innocent", ELSEWHERE)
    fails(repo.run())


def test_with_no_git_tree_the_diffs_rank_the_commits_and_a_note_says_so(repo):
    plant_break(repo)
    synced()
    assert ranked() == [("guilty", "likely"), ("nearby", "possibly"), *[("innocent", "possibly")] * 2]
    assert "without the git tree" in ask("breaks")[0].ranking.note


def test_a_range_longer_than_the_budget_is_ranked_over_several_syncs(repo, fake_github):
    plant_break(repo, innocent=14)
    stops = [synced(budget=10).stopped for _ in range(6)]  # The last two seek other services and owners.
    assert stops[0] and not stops[-1]
    assert (
        ranked()[0] == ("guilty", "likely")
        and len(ranked()) == fake_github.count(r"GET .*/commits/\w+$") == 16
    )


def test_a_ranked_break_costs_no_more_requests(repo, fake_github):
    plant_break(repo)
    synced()
    fails(repo.run())
    before = fake_github.count("CODEOWNERS")
    assert synced().ranked == 0 and fake_github.count("CODEOWNERS") == before > 0
    with connect(Settings.load(), "o/r") as github:
        assert rank_suspects(github, Settings.load(), Profile()) == github.requests_made == 0


def test_a_range_that_github_no_longer_has_is_noted_and_the_sync_goes_on(repo, fake_github):
    plant_break(repo)
    repo.pull(7, ELSEWHERE).run().job("unit")
    fake_github.fail("GET .*/compare/", 404)
    assert synced().runs == 3
    assert "could not be listed" in ask("breaks")[0].ranking.note


def test_each_sync_keeps_to_its_budget_and_together_they_record_every_job(repo, fake_github):
    jobs = [passes(run, f"unit (shard {n})") for run in [repo.run() for _ in range(3)] for n in range(3)]
    large = repo.run()
    jobs += [fails(large, f"job {n}") for n in range(12)]
    jobs += [fails(repo.pull(number, ELSEWHERE).run()) for number in range(1, 4)]
    for _ in range(20):
        before = fake_github.count()
        done = synced(budget=10)
        assert fake_github.count() - before <= 10
        if not done.stopped:
            break
    with open_history(Settings.load(), "o/r") as history:
        assert all(history.reading(job.id) for job in jobs)
    assert fake_github.count("/logs$") == len(jobs)


def test_a_second_sync_takes_only_what_is_new_finished_or_rerun(repo, fake_github):
    passes(repo.run())
    slow = repo.run().job("slow", "in_progress")
    red = repo.run()
    fails(red)
    passes(red, "lint")
    assert synced().runs == 2
    before = fake_github.count("/jobs")
    assert synced().runs == 0 and fake_github.count("/jobs") == before
    slow.finish("success")
    red.rerun()[0].finish("success")
    assert synced().runs == 2
    outcomes = [(e.job, e.attempt, e.outcome) for e in ask("search", Question(), 9)]
    assert outcomes == [
        ("unit", 2, "passed"), ("unit", 1, "failed"), ("lint", 1, "passed"), ("slow", 1, "passed"),
        ("unit", 1, "passed"),
    ]  # fmt: skip


def test_a_red_job_on_main_whose_log_could_not_be_had_is_read_by_the_next_sync(repo, fake_github):
    plant_break(repo)
    fake_github.fail("GET .*/logs$", 404, times=2)
    synced()
    assert ask("unexplained") and not ask("breaks")
    synced()
    assert not ask("unexplained") and ranked()[0] == ("guilty", "likely")


def test_passing_logs_are_read_on_main_alone_and_not_when_unwanted(repo, fake_github):
    passes(repo.run())
    passes(repo.pull(7, ELSEWHERE, fork=True, branch="main").run())
    assert synced().runs == 2 and fake_github.count("/logs$") == 1
    passes(repo.run())
    assert synced(passing_logs=False).runs == 1 and fake_github.count("/logs$") == 1


def test_a_sync_prunes_old_runs_and_logs(repo):
    settings, long_ago = Settings.load(), datetime.now(UTC) - timedelta(days=100)
    with open_history(settings, "o/r") as history:
        CI(history).run(job(), created_at=long_ago)
    log = settings.folder("o/r") / "logs" / "1.log"
    log.parent.mkdir()
    log.touch()
    os.utime(log, (long_ago.timestamp(),) * 2)
    assert synced().pruned == 1 and not log.exists()


def test_a_repository_that_is_not_there_is_one_line_and_leaves_no_history(fake_github, amdbot):
    done = amdbot("sync", "--repo", "o/missing", "--profile", "sglang")
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "o/missing" in done.stderr
    assert not Settings.load().folder("o/missing").exists()


@pytest.mark.parametrize("fork", [False, True])
def test_a_pr_that_was_closed_is_no_longer_held_up(repo, fork):
    fails(repo.run())
    pulls = [repo.pull(number, ELSEWHERE, fork=fork) for number in (7, 8)]
    for pull in pulls:
        fails(pull.run())
    pulls[0].state = "closed"
    synced()
    assert [pr.number for pr in ask("breaks")[0].held] == [8]

    pulls[0].state = "open"  # GitHub starts a run when a PR is opened again.
    fails(pulls[0].run(created_at=datetime.now(UTC) + timedelta(seconds=1)))
    synced()
    assert [pr.number for pr in ask("breaks")[0].held] == [7, 8]


def test_the_digest_of_a_synced_history_has_owners_and_links_and_asks_github_nothing(
    fake_github, tmp_path, amdbot
):
    project = Project(tmp_path / "project")
    green, red = project.base, project.commit({"pkg/cache.py": BROKEN})
    repo = fake_github.repo("o/r", git=project.folder)
    repo.contents["CODEOWNERS"] = "/pkg/ @o/cache\n"
    passes(repo.run(sha=green))
    fails(repo.run(sha=red))
    (tmp_path / "quiet.log").write_text("Loading\n")
    amdbot("explain", "--record", "quiet.log", "--repo", "o/r", "--exit-code", 1)
    assert synced().unfetched == []
    asked = len(fake_github.requests)
    printed = amdbot("history", "--digest", "--since", "7d").stdout
    assert f"/commit/{red}> " in printed and "owners @o/cache" in printed
    assert f"/compare/{green}...{red}>" in printed and "/job/" in printed
    assert len(fake_github.requests) == asked and not any("local-" in str(r) for r in fake_github.requests)


@pytest.mark.parametrize("kept_at", ["both", "the run", "neither"])
@pytest.mark.parametrize("started", [True, False])
def test_a_workflow_that_stopped_red_is_broken_until_its_file_is_seen_to_be_gone(repo, kept_at, started):
    fields = {} if started else {"outcome": "startup_failure"}
    run = repo.run("Old", created_at=datetime.now(UTC) - timedelta(days=5), **fields)
    if started:
        fails(run)
    repo.commit("Later")
    passes(repo.run())
    for ref in {"both": [run.sha, "main"], "the run": [run.sha], "neither": []}[kept_at]:
        repo.contents[ref, run.path] = "on: push\n"
    synced()
    assert len(ask("breaks") + ask("unexplained")) == (kept_at != "the run")

    fails(repo.run("Old", created_at=datetime.now(UTC) + timedelta(seconds=2)))
    synced()
    assert len(ask("breaks")) == 1


def test_a_recorded_nights_short_hashes_have_suspects(repo, tmp_path):
    green, red = repo.commit("Start"), repo.commit("Evict from the end", GUILTY)
    for ago, text, sha in [(2, GREEN, green), (1, RED, red)]:
        (tmp_path / "unit.log").write_text(text)
        day = f"{datetime.now(UTC) - timedelta(days=ago):%F}"
        api.explain(tmp_path / "unit.log", record=True, repo="o/r", date=day, commit=sha[:9])
    synced()
    assert ranked() == [("Evict from the end", "likely")]
