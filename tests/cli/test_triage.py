"""The real command against the fake GitHub."""

import json

import pytest

from tests.cli.project import BROKEN, GREEN, HANG, RED, TIDIED, Project, actions_log

DOCS = {"README.md": "@@ -1 +1 @@\n-a\n+b"}
CODE = {"pkg/other.py": "@@ -1 +1 @@\n-a = 1\n+a = 2"}


@pytest.fixture
def triage(amdbot, fake_github):
    def run(*arguments):
        done = amdbot("triage", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def first_reason(report):
    return report["jobs"][0]["failures"][0]["reasons"][0]


def red_run(owner, log=RED, **fields):
    run = owner.run("CI", **fields)
    run.job("unit", "failure", log=actions_log(log))
    return run


def test_a_guilty_fork_pr_gets_one_comment_that_names_the_line(triage, fake_github, tmp_path):
    project = Project(tmp_path / "project")
    repo = fake_github.repo("o/r", git=project.folder)
    pull = repo.pull(7, head_sha=project.branch("work", {"pkg/cache.py": BROKEN}), fork=True)
    run = red_run(pull)
    for target in ([run.id, "--repo", "o/r"], [run.url], [run.jobs[0].url], [pull.url]):
        report = triage(*target, "--post")
        assert (report["verdict"], report["pr"], report["notes"]) == ("pr_caused", 7, [])
    assert first_reason(report)["url"].endswith(f"/blob/{pull.head_sha}/pkg/cache.py#L2")
    assert [(entry["test"], entry["status"]) for entry in report["coverage"]] == [
        ("tests/test_cache.py", "failed")
    ]
    (comment,) = pull.comments
    assert "IndexError" in comment.body
    assert fake_github.count("GET .*/logs") == 1


def test_a_green_pr_is_told_which_test_ran(triage, fake_github, tmp_path):
    project = Project(tmp_path / "project")
    repo = fake_github.repo("o/r", git=project.folder)
    pull = repo.pull(7, head_sha=project.branch("work", {"pkg/cache.py": TIDIED}))
    job = pull.run("CI").job("unit", log=actions_log(GREEN, failed=False))
    report = triage(pull.url)
    assert (report["verdict"], report["coverage"][0]["status"]) == ("green", "passed")
    assert report["coverage"][0]["url"].startswith(job.url)


def test_the_first_use_finds_the_same_failure_on_main(triage, fake_github):
    repo = fake_github.repo("o/r")
    base = red_run(repo)
    report = triage(red_run(repo.pull(7, CODE)).url)
    assert (report["verdict"], first_reason(report)["kind"]) == ("incomplete", "base_failure")
    assert first_reason(report)["url"].startswith(base.jobs[0].url)


def test_a_fix_on_main_is_the_next_step(triage, fake_github):
    repo = fake_github.repo("o/r")
    red_run(repo)
    run = red_run(repo.pull(7, CODE))
    repo.run("CI", sha=repo.commit("Fix")).job("unit", log=actions_log(GREEN, failed=False))
    assert triage(run.url)["next_step"]["kind"] == "merge_base"


@pytest.mark.parametrize(
    ("stacked", "same_file", "related"),
    [(False, False, "unlikely"), (True, False, "possibly"), (False, True, "possibly")],
)
def test_other_authors_prs_are_evidence_unless_they_may_hold_the_change(
    triage, fake_github, stacked, same_file, related
):
    repo = fake_github.repo("o/r")
    pull = repo.pull(7, CODE, title="The change")
    for author in ("example-second", "example-third"):
        files = CODE if same_file else {f"pkg/{author}.py": "@@ -1 +1 @@\n-a\n+b"}
        other = repo.pull(
            files=files, author=author, title=author, base_sha=pull.head_sha if stacked else None
        )
        triage(red_run(other, HANG).url)
    assert triage(red_run(pull, HANG).url)["jobs"][0]["related"] == related


def test_a_run_with_no_pr_is_judged_against_the_commits_since_green(triage, fake_github):
    repo = fake_github.repo("o/r")
    assert triage(red_run(repo, HANG).url)["jobs"][0]["related"] == "unknown"
    repo.run("CI", sha=repo.commit("Green", CODE)).job("unit")
    assert triage(red_run(repo, HANG, sha=repo.commit("Docs", DOCS)).url)["jobs"][0]["related"] == "unlikely"


def test_an_expired_log_makes_one_open_row_and_the_rest_stands(triage, fake_github):
    run = red_run(fake_github.repo("o/r").pull(7, DOCS), HANG)
    run.job("old", "failure", log="gone", log_expired=True)
    run.job("slow", "cancelled", annotations=["The job has exceeded the maximum execution time of 1h0m0s"])
    report = triage(run.url)
    jobs = {job["name"]: (job["related"], [f["class"] for f in job["failures"]]) for job in report["jobs"]}
    assert jobs == {
        "unit": ("unlikely", ["gpu_hang"]),
        "old": ("unknown", []),
        "slow": ("possibly", ["timeout"]),
    }


def test_a_saved_triage_replays_offline_and_holds_no_secret(triage, fake_github, tmp_path):
    secret = "ghp_" + "aB3" * 12
    repo = fake_github.repo("o/r")
    red_run(repo)
    run = red_run(repo.pull(7, CODE), RED.replace("out of range", f"out of range {secret}"))
    run.jobs[0].annotations.append(f"Bad token {secret}")
    report = triage(run.url, "--save", tmp_path / "saved")
    requests = fake_github.count(".*")
    assert triage("--snapshot", tmp_path / "saved") == report
    assert fake_github.count(".*") == requests
    assert secret not in json.dumps(report)
    assert not [
        file for file in tmp_path.rglob("*") if file.is_file() and secret.encode() in file.read_bytes()
    ]


def test_the_profile_comes_from_the_default_branch(amdbot, triage, fake_github):
    profile = '[[groups]]\nname = "Units"\ntitle = "Units"\njobs = ["*unit*"]\n'
    repo = fake_github.repo("o/r", contents={".github/amdbot.toml": profile})
    pull = repo.pull(7, CODE)
    repo.contents[pull.head_sha, ".github/amdbot.toml"] = 'name = "from the PR"\ngroups = []'
    run = red_run(pull)
    assert triage(run.url)["groups"][0]["name"] == "Units"
    repo.contents[".github/amdbot.toml"] = "[jobs]\nrequierd = []"
    assert amdbot("triage", run.url).stderr == "amdbot: .github/amdbot.toml: jobs.requierd: no such key\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Say what to triage"),
        (["999", "--repo", "o/r"], "999"),
        (["1", "--repo", "o/missing"], "o/missing"),
        (["--snapshot", "nowhere"], "--save"),
        (["--snapshot", "nowhere", "--post"], "offline"),
        (["1", "--show-prompt", "--post"], "--show-prompt"),
        (["--snapshot", "nowhere", "--watch"], "offline"),
        (["1", "--interval", "5"], "needs --watch"),
        (["1", "--watch", "--interval", "nan"], "Invalid value for '--interval'"),
    ],
)
def test_bad_input_is_one_line(amdbot, fake_github, arguments, words):
    fake_github.repo("o/r")
    done = amdbot("triage", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
