import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from amdbot.cli.history import app
from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.history import History, history_file
from tests.history.seeding import CI, job
from tests.service.web.hostile import record_hostile


def history_says(*arguments):
    return (
        CliRunner()
        .invoke(app, list(map(str, arguments)), env={"COLUMNS": "200"}, catch_exceptions=False)
        .stdout
    )


@pytest.fixture
def history():
    with History(history_file(Settings.load(), "o/r")) as opened:
        yield opened


@pytest.mark.parametrize("question", [("--test", "evict"), ("--job", "unit"), ("--fingerprint", "abc")])
def test_it_answers_by_test_job_or_fingerprint(ci, question):
    ci.run(job("other", failing={"t": "fp"}), job(failing={"test_evict": "abc123"}, runner="runner-9"))
    answer = json.loads(history_says(*question, "--json"))
    [result] = answer["results"]
    assert (answer["schema"], answer["repo"], result["test"], result["on_main"]) == (
        1,
        "o/r",
        "test_evict",
        True,
    )
    shown = r"failed .* main at c1 *\nJob +CI / unit, on runner-9 *\nTest +test_evict *\nError +Error: abc123"
    assert re.search(shown, history_says(*question))


def test_an_errors_words_combine_with_the_other_filters(ci):
    ci.run(
        job(failing={"t": "out of 100% memory", "u": "no memory"}), job("other", failing={"t": "memory out"})
    )
    ci.pull(7, job(failing={"t": "out of memory"}))

    def found(*filters):
        results = json.loads(history_says("--error", *filters, "--json"))["results"]
        return sorted(result["error"].removeprefix("Error: ") for result in results)

    assert found("MEMORY out") == ["memory out", "out of 100% memory", "out of memory"]
    assert found("memory out", "--main", "--job", "unit") == found("%") == ["out of 100% memory"]
    assert found("memory", "--test", "u") == ["no memory"]
    assert found("memory", "--pr", 7) == ["out of memory"]


def test_the_limit_keeps_the_newest(ci):
    ci.spell("x..")
    assert [r["sha"] for r in json.loads(history_says("--test", "t", "--limit", 2, "--json"))["results"]] == [
        "c3",
        "c2",
    ]


@pytest.mark.parametrize("question", [(), ("--job", "the-job"), ("--json",)])
def test_no_name_reaches_the_terminal_as_a_control_or_as_markup(history, question):
    record_hostile(history)
    printed = history_says(*question)
    assert "the-test" in printed and "[red]" in printed and not re.search("[\x1b\u202e]", printed)


@pytest.mark.parametrize("conclusion", ["startup_failure", "failure"])
def test_a_workflow_that_cannot_start_is_broken_in_every_view_until_it_runs(ci, tmp_path, conclusion):
    def views():
        history_says("--html", tmp_path)
        return [history_says(), history_says("--tracker"), (tmp_path / "index.html").read_text()]

    path = ".github/workflows/ci.yml"
    ci.run(job(), workflow_path=path, conclusion="success")
    ci.run(workflow=path, workflow_path=path, conclusion=conclusion)
    ci.run(workflow_path=path, conclusion="cancelled")
    assert all("no job started" in view.lower() and "CI" in view for view in views())
    ci.run(job(), workflow_path=path, conclusion="success")
    assert not any("no job started" in view.lower() for view in views())


def test_an_old_view_of_main_says_so_however_new_the_prs_runs_are(ci, tmp_path):
    def views():
        history_says("--html", tmp_path)
        return [history_says(), (tmp_path / "index.html").read_text()]

    ci.run(job(), created_at=datetime.now(UTC) - timedelta(days=3, hours=1))
    ci.pull(7, job(), created_at=datetime.now(UTC))
    assert all("on main is 3 days old" in view for view in views())
    ci.run(job(), created_at=datetime.now(UTC) - timedelta(days=1))
    assert not any("days old" in view for view in views())


def test_it_writes_the_pages_and_posts_the_tracker(ci, history, tmp_path, fake_github):
    repo = fake_github.repo("o/r")
    ci.spell(".x")
    assert history_says("--html", tmp_path / "site").strip() == str(tmp_path / "site" / "index.html")
    assert "Error: fp" in history_says("--tracker") and not repo.issues
    assert history_says("--tracker", "--post").strip() == repo.issues[1].url == history.tracker_urls()["CI"]


def test_one_repository_is_never_shown_for_another(ci):
    ci.spell("x")
    with History(history_file(Settings.load(), "o/other")) as other:
        CI(other, "o/other").spell(".")
    assert json.loads(history_says("--repo", "O/Other", "--json"))["breaks"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "No history is recorded"),
        (["--repo", "o/r"], "Run `amdbot sync --repo o/r`"),
        (["--repo", "../.."], "is not a repository"),
        (["--post"], "Add --tracker"),
        (["--html", "site", "--test", "t"], "stand alone"),
        (["--test", ""], "empty name"),
    ],
)
def test_a_mistake_is_named_and_makes_no_file(arguments, message):
    with pytest.raises(AmdbotError, match=message):
        history_says(*arguments)
    assert not Settings.load().home.exists()
