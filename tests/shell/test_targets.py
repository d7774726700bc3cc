"""Which PR or commit a checkout's branch, or a name, stands for."""

import json
from hashlib import sha1
from itertools import count

import pytest

from amdbot import api
from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.pipeline.own_checkout import checkout_warnings
from amdbot.providers.github import open_target
from tests.cli.project import BROKEN, RED, TIDIED, actions_log
from tests.service.scenes import PATCH

FORK = "https://github.com/me/r.git"


@pytest.fixture
def resolve(clone):
    def resolved(text=None, **options):
        with open_target(text, Settings.load(), folder=clone.folder, **options) as (_, target):
            return target

    return resolved


def configure(clone, settings):
    for key, value in settings.items():
        clone.git("config", key, value)


def tracking(remote, merge, branch="work"):
    return {f"branch.{branch}.remote": remote, f"branch.{branch}.merge": f"refs/{merge}"}


def test_a_bare_triage_takes_the_branchs_pr_and_says_what_ci_has_not_seen(amdbot, fake_github, clone):
    tested = clone.branch("work", {"pkg/cache.py": BROKEN})
    pull = fake_github.repo("o/r", git=clone.folder).pull(7, head_sha=tested, branch="work")
    pull.run("CI").job("unit", "failure", log=actions_log(RED))
    clone.commit({"pkg/cache.py": TIDIED})
    report = json.loads(amdbot("triage", "--json", "--post", cwd=clone.folder / "pkg").stdout)
    assert (report["pr"], report["verdict"], report["sha"]) == (7, "pr_caused", tested)
    assert report["coverage_warnings"][0].startswith(f"Your local `work` is 1 commit ahead of `{tested[:7]}`")
    assert "Your local" not in pull.comments[0].body
    assert api.triage(checkout=clone.folder).coverage_warnings == report["coverage_warnings"]


def test_the_branch_is_found_where_git_pushes_it(repo, clone, resolve):
    repo.pull(1, branch="work")
    repo.pull(2, branch="work", fork=True, author="Me")
    repo.pull(3, branch="work", fork=True, author="other")
    repo.pull(4, branch="theirs", fork=True, author="other")
    repo.pull(5, branch="main", base_branch="main")
    clone.git("switch", "--create", "work")
    config = clone.folder / ".git/config"
    plain = config.read_text()
    fork_as_origin = {"remote.origin.url": FORK, "remote.upstream.url": "https://github.com/o/r"}
    from_main = tracking("origin", "heads/main") | {"remote.mine.url": FORK}
    for settings, number in [
        ({}, 1),
        (tracking("origin", "heads/work"), 1),
        (tracking("origin", "pull/4/head"), 4),
        (tracking("https://github.com/other/r.git", "heads/theirs"), 4),
        (fork_as_origin, 2),
        (fork_as_origin | tracking("upstream", "heads/main") | {"push.default": "upstream"}, 2),
        (from_main | {"remote.pushDefault": "mine"}, 2),
        (from_main | {"remote.pushDefault": "origin", "branch.work.pushRemote": "mine"}, 2),
        ({"remote.origin.pushurl": FORK}, 2),
        ({"remote.origin.url": FORK, "remote.origin.gh-resolved": "o/r"}, 2),
    ]:
        config.write_text(plain)
        configure(clone, settings)
        assert ((found := resolve()).pr, found.repo) == (number, "o/r"), settings


def test_a_branch_pushed_without_tracking_is_found_and_anothers_of_its_name_is_not(repo, clone, resolve):
    repo.pull(3, branch="work", fork=True, author="other")
    theirs = clone.branch("theirs", {"README.md": "Theirs"})
    mine = clone.branch("work", {"README.md": "Mine"})
    configure(clone, {"remote.other.url": "git@github.com:other/r", "remote.mine.url": FORK})
    clone.git("update-ref", "refs/remotes/other/work", theirs)
    clone.git("update-ref", "refs/remotes/mine/work", mine)
    with pytest.raises(AmdbotError, match="no pull request of `me:work`"):
        resolve()
    repo.pull(2, branch="work", fork=True, author="me")
    assert [resolve(name).pr for name in (None, "other/work", "other:work")] == [2, 3, 3]


def test_an_open_pr_comes_before_a_closed_one_and_then_the_newest(repo, clone, resolve):
    pulls = [repo.pull(number, branch="work") for number in (1, 2, 3)]
    pulls[2].state = "closed"
    assert resolve("work").pr == 2 and "1 (into `main`)" in resolve("work").remarks[0]
    assert resolve("work", pr=1).pr == 1
    pulls[0].state = pulls[1].state = "closed"
    assert resolve("work").pr == 3
    repo.commit("It lives on", branch="work")
    assert (resolve("work").pr, resolve("work").branch) == (None, "work")


def test_main_is_never_an_old_pr_from_a_forks_main(repo, clone, resolve):
    repo.pull(1, branch="main", fork=True, author="me", state="closed")
    configure(clone, {"remote.origin.url": FORK, "remote.upstream.url": "https://github.com/o/r"})
    configure(clone, tracking("origin", "heads/main", "main"))
    assert {(each.pr, each.branch, each.sha) for each in (resolve(), resolve("main"))} == {
        (None, "main", repo.tip())
    }
    assert resolve("me:main").pr == 1


def test_a_clone_of_a_fork_finds_its_pr_in_the_parent(fake_github, repo, clone, resolve):
    fake_github.validate = True
    fork = fake_github.repo("me/r", parent=repo)
    fork.commit(branch="work")
    repo.pull(2, branch="work", fork=True, author="me")
    configure(clone, {"remote.origin.url": FORK})
    clone.git("switch", "--create", "work")
    assert (resolve().repo, resolve().pr) == ("o/r", 2)
    names = ("#2", str(repo.run("CI").id), "main", repo.tip())
    assert {resolve(name).repo for name in names} == {"o/r"} and resolve("main", repo="me/r").repo == "me/r"
    fork.pull(2).run("CI")
    assert [resolve(name).repo for name in names[:3]] == ["me/r", "o/r", "me/r"]


def test_a_commit_is_of_its_pr_unless_main_has_it(repo, clone, resolve):
    older = clone.branch("work", {"README.md": "One"})
    pull = repo.pull(7, PATCH, head_sha=older, fork=True)
    pull.run("CI").job("unit", log="ok")
    head = pull.push(PATCH, sha=clone.commit({"README.md": "Two"}))
    clone.git("switch", "--detach")
    for name, sha in [(None, head), ("HEAD~1", older), (f"{repo.url}/commit/{older[:7]}", older)]:
        assert (resolve(name).pr, resolve(name).sha) == (7, sha)
    report = api.triage("HEAD~1", checkout=clone.folder)
    assert (report.sha, report.next_step.url) == (older, pull.url) and "an older commit" in report.notes[0]
    repo.commits.tags["v1.0"] = repo.tip()
    assert (resolve("v1.0").pr, resolve("v1.0").sha) == (None, repo.tip())
    with pytest.raises(AmdbotError, match="not of pull request 7"):
        resolve("v1.0", pr=7)


def test_each_way_in_which_a_checkout_differs_is_said(repo, clone, resolve):
    repo.pull(7, branch="work")
    aside, first = clone.branch("aside", {"README.md": "Aside"}), clone.branch("work", {"README.md": "One"})
    target = resolve()
    assert checkout_warnings(target, first) == []
    assert "it has 1 commit more, and lacks 1" in checkout_warnings(target, aside)[0]
    assert "has not been fetched" in checkout_warnings(target, "a" * 40)[0]
    clone.git("reset", "--soft", "main")
    behind, edits = checkout_warnings(target, first)
    assert "1 commit behind" in behind and "uncommitted edits" in edits
    repo.commit(sha=clone.base)
    clone.git("switch", "--detach")
    assert (
        checkout_warnings(resolve(), clone.base) == checkout_warnings(resolve("HEAD"), clone.base) == [edits]
    )


def test_what_is_not_found_is_said_with_what_to_do(repo, clone, resolve):
    clone.branch("work", {"README.md": "One"})
    for name, words in [
        (None, "no pull request of `o:work`. Push the branch"),
        ("HEAD", "does not have `HEAD` .*Push it first"),
        ("nothing", "no branch, tag or commit `nothing`"),
        ("7", "For pull request 7, write --pr 7"),
    ]:
        with pytest.raises(AmdbotError, match=words):
            api.triage(name, checkout=clone.folder)


@pytest.mark.parametrize("older", ["commit", "run", "attempt"])
def test_older_ci_is_not_posted_over_the_report_of_the_newest(amdbot, repo, older):
    pull = repo.pull(7, PATCH)
    run = pull.run("CI")
    run.job("unit", "cancelled")
    target = {"commit": pull.head_sha, "run": run.url, "attempt": f"{run.url}/attempts/1"}[older]
    if older == "commit":
        pull.push(PATCH, title="Again")
    if older == "attempt":
        run.rerun()
        run.jobs[0].finish("failure", actions_log(RED))
    else:
        pull.run("CI").job("unit", "failure", log=actions_log(RED))
    api.triage(pull.url, post=True)
    red = pull.comments[0].body
    done = amdbot("triage", target, "--repo", "o/r", "--post", "--json")
    assert "Not posted" in done.stderr and json.loads(done.stdout)["next_step"]["url"] == pull.url
    assert "🔴" in red and [comment.body for comment in pull.comments] == [red]


def test_the_remotes_main_is_not_a_pr_that_was_opened_from_it(repo, clone, resolve):
    repo.pull(5, branch="main", base_branch="stable")
    clone.git("update-ref", "refs/remotes/origin/main", "main")
    assert (resolve("origin/main").pr, resolve("origin/main").branch) == (None, "main")


def test_digits_that_start_the_id_of_a_local_commit_are_that_commit(repo, clone, resolve):
    tree, who = clone.git("rev-parse", "HEAD^{tree}").strip(), "example <example@example.org> 0 +0000"
    texts = (f"tree {tree}\nauthor {who}\ncommitter {who}\n\n{n}\n" for n in count())
    text = next(t for t in texts if sha1(f"commit {len(t)}\0{t}".encode()).hexdigest()[:7].isdigit())
    (clone.folder / "made").write_text(text)
    sha = repo.commit(sha=clone.git("hash-object", "-w", "-t", "commit", "made").strip())
    assert (resolve(sha[:7]).sha, resolve("7654321").run_id) == (sha, 7654321)
