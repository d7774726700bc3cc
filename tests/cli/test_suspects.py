"""`amdbot explain --suspects`, on real git histories."""

import json

import pytest

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.pipeline.local import gather_logs
from amdbot.pipeline.suspects import CommitRange
from amdbot.source.git import repository
from tests.cli.project import BROKEN, CACHE, FILES, RED, TEST, Project, actions_log

NO_FRAMES = "FAILED tests/test_cache.py::test_evict - assert [] == [2]\n"
CI = FILES[".github/workflows/ci.yml"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def ranked(project, output, base=None, head=None):
    log, settings = project.folder.parent / "unit.log", Settings.load()
    log.write_text(actions_log(output))
    commits = CommitRange(project.folder, base or project.base, head)
    triage = gather_logs([str(log)], commits, None, settings, base_logs=[], workflow="CI")
    return commits.with_suspects(triage, settings).jobs[0].failures[0].suspects


def test_the_command_lists_every_commit_with_its_pr_author_and_reasons(project, amdbot, tmp_path):
    docs = project.commit({"README.md": "A small cache.\n"})
    project.commit({"pkg/cache.py": BROKEN})
    project.git("commit", "--amend", "--message", "Evict @all | <b>at once</b> (#12)")
    guilty = project.git("rev-parse", "HEAD").strip()
    other = project.commit({"pkg/other.py": "a = 1\n"})
    (tmp_path / "unit.log").write_text(actions_log(RED))
    command = ["explain", "unit.log", "--git", project.folder, "--base", project.base, "--suspects"]

    suspects = json.loads(amdbot(*command, "--json").stdout)["jobs"][0]["failures"][0]["suspects"]
    assert [(s["sha"], s["pr"], s["author"], s["related"]) for s in suspects] == [
        (guilty, 12, "example", "likely"),
        (other, None, "example", "possibly"),
        (docs, None, "example", "unlikely"),
    ]
    assert suspects[0]["reasons"][0]["kind"] == "changed_line"
    assert sum(suspect["chance"] for suspect in suspects) == pytest.approx(1, abs=0.001)
    assert f"{guilty[:9]} Evict @all" in amdbot(*command).stdout
    assert "`Evict @all \\| <b>at once</b> (#12)`" in amdbot(*command, "--markdown").stdout
    assert "--suspects needs --git" in amdbot("explain", "unit.log", "--suspects").stderr


def test_a_line_is_followed_through_later_edits_and_a_rename(project):
    guilty = project.commit({"pkg/cache.py": BROKEN})
    project.commit({"pkg/cache.py": "import os\nSIZE = 1\n\n\n" + BROKEN})  # It writes line 2.
    project.git("mv", "pkg/cache.py", "pkg/store.py")
    project.commit({})
    first, *others = ranked(project, RED.replace("pkg/cache.py:2", "pkg/store.py:6"))
    assert (first.sha, first.reasons[0].kind) == (guilty, "changed_line")
    assert all(reason.kind != "changed_line" for suspect in others for reason in suspect.reasons)


def test_with_no_traceback_what_the_test_calls_beats_the_rest_of_its_module(project):
    guilty = project.commit({"pkg/cache.py": CACHE.replace("[1:]", "[2:]")})
    project.commit({"pkg/cache.py": CACHE.replace("[1:]", "[2:]").replace("*items, 0", "0, *items")})
    project.commit({"pkg/unused.py": "".join(f"a{n} = {n}\n" for n in range(500))})
    first = ranked(project, NO_FRAMES)[0]
    assert (first.sha, first.reasons[0].kind) == (guilty, "calls")


def test_a_commit_from_before_the_failing_test_ranks_below_the_one_that_adds_it(project):
    project.commit({"pkg/cache.py": BROKEN})
    adds = project.commit({"tests/test_new.py": TEST})
    assert ranked(project, NO_FRAMES.replace("test_cache", "test_new"))[0].sha == adds


def test_a_missing_module_points_at_the_commit_that_imports_it_and_not_at_one_that_names_it(project):
    guilty = project.commit({"pkg/cache.py": "import fast_evict\n" + CACHE})
    project.commit({"pkg/evict.cu": "#include <fast_evict/evict.h>\n" * 3})
    assert ranked(project, "ModuleNotFoundError: No module named 'fast_evict'\n")[0].sha == guilty


def test_a_missing_name_points_at_the_loss_of_its_definition_and_not_of_a_use(project):
    uses = {"pkg/user.py": "from pkg import cache\n\nprint(cache.page_size())\n"}
    base = project.commit(uses | {"pkg/cache.py": CACHE + "\n\ndef page_size():\n    return 1\n"})
    guilty = project.commit({"pkg/cache.py": CACHE})
    project.commit({"pkg/user.py": "from pkg import cache\n\nprint(cache.fill([]))\n"})
    error = "AttributeError: module 'pkg.cache' has no attribute 'page_size'\n"
    assert ranked(project, error, base)[0].sha == guilty


def test_a_failed_set_up_points_at_the_jobs_own_part_of_its_workflow(project):
    edited = CI.replace("ubuntu-latest", "ubuntu-slim")
    guilty = project.commit({".github/workflows/ci.yml": edited})
    project.commit({".github/workflows/ci.yml": edited + "  docs:\n    runs-on: ubuntu-latest\n"})
    project.commit({"pkg/cache.py": BROKEN})
    assert ranked(project, "bash: line 1: pytest: command not found\n")[0].sha == guilty


def test_a_merge_stands_for_the_commits_that_it_brings(project):
    project.branch("side", {"pkg/cache.py": BROKEN})
    project.git("checkout", "main")
    other = project.commit({"pkg/other.py": "a = 1\n"})
    project.git("merge", "--message", "Merge pull request #9 from side", "side")
    assert [(s.pr, s.sha == other) for s in ranked(project, RED)] == [(9, False), (None, True)]


def test_a_range_that_is_wrong_or_too_long_is_refused(project, monkeypatch):
    side = project.branch("side", {"a.py": "a = 1\n"})
    project.git("checkout", "main")
    last = [project.commit({"b.py": f"b = {n}\n"}) for n in range(3)][-1]
    monkeypatch.setattr(repository, "MAX_RANGE", 2)
    for base, head, message in [
        (last, last, "same commit"),
        (last, project.base, "comes before"),
        (side, last, "not an ancestor"),
        ("nope", last, "no commit 'nope'"),
        (project.base, last, "Over 2 commits"),
    ]:
        with pytest.raises(AmdbotError, match=message):
            ranked(project, RED, base, head)
