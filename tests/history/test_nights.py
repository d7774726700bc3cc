"""`explain --record`, from real logs to history, the digest and the pages."""

import gzip
import json
import os
import re
import zipfile
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from amdbot import api
from amdbot.cli import explain, history
from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.logs import LogFile
from amdbot.pipeline.nightly import log_paths
from amdbot.pipeline.record import open_history
from tests.cli.project import BROKEN, GREEN, HANG, RED, Project
from tests.history.seeding import CI, job

QUIET = "Loading weights\nThe server is ready\n"
TEST = "tests/test_cache.py::test_evict"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def day(ago):
    return f"{datetime.now(UTC) - timedelta(days=ago):%Y%m%d}"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return path


def night(ago, **logs):
    for name, text in logs.items():
        write(f"logs/{day(ago)}/{name}.log", text)
    return f"logs/{day(ago)}"


def record(*arguments):
    return CliRunner().invoke(explain.app, ["--record", *map(str, arguments)], catch_exceptions=False).stderr


def ask(*arguments):
    return CliRunner().invoke(history.app, arguments, catch_exceptions=False).stdout


def digest():
    return json.loads(ask("--digest", "--json"))["digest"]


def results():
    found = json.loads(ask("--main", "--json"))["results"]
    return sorted((each["at"][:10].replace("-", ""), each["job"], each["outcome"]) for each in found)


@pytest.mark.parametrize(
    ("path", "name", "of"),
    [
        ("cron/mi300/20251126/unit.log", "cron/mi300/unit", 26),
        ("2025/11/26/unit.log", "unit", 26),
        ("unit-2025-11-26T02:00:07Z.log", "unit", 26),
        ("v0.5.5.post3-rocm7-20251126/GROK2.5_8_20251127_003000.log", "rocm7/GROK2.5_8", 26),
        ("image-20251101/20251126_py3.12-1f3a9c0.log", "image/py3.12", 26),
        ("seed-120251126/decade.log", "seed-120251126/decade", None),
    ],
)
def test_a_path_gives_the_night_and_a_name_that_lasts(path, name, of):
    log = LogFile(Path(path).stem, Path(path), origin=path)
    assert log_paths.job_name(log, [path], None) == name
    assert log_paths.night_of(log) == (of and date(2025, 11, of))


def test_nights_give_a_digest_and_pages_with_no_link_that_leads_nowhere(tmp_path):
    record(night(0, unit=GREEN, gpu=QUIET, lint=RED.replace("evict", "fill")))
    assert "3 logs" in record(night(1, unit=RED, gpu=HANG, lint=GREEN))  # Filled in later.
    found = digest()
    kinds = {kind: found[kind][0]["affected"][0]["platform"] for kind in ("new", "fixed", "unconfirmed")}
    assert kinds == {"new": "logs/lint", "fixed": "logs/unit", "unconfirmed": "logs/gpu"}
    assert found["new"][0]["log"] == f"logs/{day(0)}/lint.log:8"
    assert "its log shows neither a failure nor a pass" in ask("--digest") and "GPU hang" in ask()
    assert "00:00, main " in ask("--error", "gpu hang")
    ask("--html", "site")
    for page in (tmp_path / "site").glob("*.html"):
        for link in re.findall(r'href="([^"#?]*)', page.read_text()):
            assert not link or link.startswith("data:") or (page.parent / link).exists(), (page.name, link)


def test_recording_a_night_again_replaces_its_own_jobs_and_keeps_the_others():
    record(write(f"a/{day(1)}/unit.log", RED))
    record(write(f"b/{day(1)}/unit.log", RED))
    for _ in range(2):
        assert "replaces 1 job" in record(Path(write(f"a/{day(1)}/unit.log", GREEN)).absolute())
    assert results() == [(day(1), "a/unit", "passed"), (day(1), "b/unit", "failed")]


def test_one_command_takes_many_nights_in_any_form_and_a_later_log_is_another_attempt():
    night(3, unit=RED)
    Path(f"logs/unit-{day(2)}.log.gz").write_bytes(gzip.compress(RED.encode()))
    night(1, **{f"unit_{day(1)}_010000": RED, f"unit_{day(1)}_030000": GREEN})
    assert record("logs").count("Recorded") == 3
    assert {name for _, name, _ in results()} == {"logs/unit"}
    assert digest()["fixed"][0]["runs"] == 2


def test_junit_reports_alone_are_dated_and_named_by_their_paths():
    suite = '<testsuite name="s"><testcase classname="k.T" name="t">{}</testcase></testsuite>'
    for ago, outcome in [(3, '<failure message="expected 1"/>'), (2, "")]:
        write(f"out/{day(ago)}/gpu.xml", suite.format(outcome))
        write(f"out/{day(ago)}/maven/TEST-k.T.xml", suite.format(""))
    record("out")
    assert {(night, name) for night, name, _ in results()} == {
        (day(ago), name) for ago in (2, 3) for name in ("out/gpu", "out/maven")
    }
    assert len(digest()["fixed"]) == 1


def test_logs_with_no_date_are_dated_by_their_age_and_a_platform_stands_for_their_folder():
    written = (datetime.now(UTC) - timedelta(days=2)).timestamp()
    with zipfile.ZipFile("build-17.zip", "w") as archive:
        archive.writestr("unit.log", RED)
    os.utime("build-17.zip", (written, written))
    record("build-17.zip", "--platform", "mi300")
    write("tmp.x8Kq/unit.log", GREEN)
    record("tmp.x8Kq", "--platform", "mi300", "--date", day(1), "--url", "https://logs.example/")
    assert results() == [(day(2), "mi300/unit", "failed"), (day(1), "mi300/unit", "passed")]
    assert "<https://logs.example/tmp.x8Kq/unit.log>" in ask("--digest")
    assert "No job recorded before has any of these names" in record("tmp.x8Kq")


@pytest.mark.parametrize(
    ("options", "kind"), [(["--exit-code", 0], "fixed"), (["--exit-code", 1], "unexplained")]
)
def test_an_exit_code_settles_a_quiet_log(options, kind):
    record(night(1, gpu=HANG))
    record(night(0, gpu=QUIET), *options)
    assert len(digest()[kind]) == 1


def test_with_a_checkout_the_digest_has_suspects_and_the_default_branchs_owners(tmp_path):
    project = Project(tmp_path / "project")
    guilty = project.commit({"pkg/cache.py": BROKEN, "README.md": "New.\n"})
    project.commit({"CODEOWNERS": "* @o/no\n", ".github/CODEOWNERS": "\ufeff* @o/all\n/pkg/ @o/cache\n"})
    project.branch("work", {".github/CODEOWNERS": "* @o/no\n"})
    record(night(1, unit=GREEN), "--git", project.folder, "--commit", project.base)
    record(night(0, unit=RED), "--git", project.folder, "--commit", "main")
    [item] = digest()["new"]
    assert (item["owners"], item["test_owners"]) == ({guilty: ["@o/cache"]}, ["@o/all"])
    assert re.search(rf"Suspect \(likely\): {guilty[:7]} .* owners @o/cache\n", ask("--digest"))


@pytest.mark.parametrize("path", ["nightly.yml", None])
def test_a_local_run_is_no_evidence_about_a_pr_and_leaves_cis_own_runs_alone(path):
    with open_history(Settings.load(), "o/r") as opened:
        CI(opened).run(job(passed=[TEST]), workflow="Nightly", workflow_path=path, id=1)
        before = opened.past_results("unit", [TEST], [])
        record(write("unit.log", RED), "--repo", "o/r", "--commit", "abcdef1")
        [local] = json.loads(ask("--json"))["breaks"]
        assert opened.past_results("unit", [TEST], [local["fingerprint"]]) == before != []
        assert opened.runs_of_commit("abcdef1") == {} and local["last_green"] is None


def test_no_secret_is_stored_and_an_old_night_is_kept_with_a_warning():
    log = write("old/20200102/password=hunter2hunter2.log", "RuntimeError: API_KEY=hunter2hunter2\n")
    assert "History keeps 90 days" in record(log) and len(results()) == 1
    with open_history(Settings.load(), "local/logs") as opened:
        opened.copy_to(Path("copy.db"))
    assert b"hunter2" not in Path("copy.db").read_bytes() and "hunter2" not in ask("--digest")


def test_a_second_commit_in_one_night_is_refused():
    record(write("a.log", RED), "--commit", "aaaaaaa")
    with pytest.raises(AmdbotError, match="already has other logs, of commit aaaaaaa"):
        record(write("b.log", RED), "--commit", "bbbbbbb")
    assert len(results()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--date", "26.11."], "takes a date"),
        (["--date", "2999-01-01"], "in the future"),
        (["--commit", "HEAD"], "add --git"),
        (["--commit", "abcdef1"], "of 2 nights"),
        (["--repo", "../x"], "not a repository"),
        (["--url", "file:///logs"], "http or https"),
        (["--changed", "a.py"], "results of the default branch"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(options, message):
    with pytest.raises(AmdbotError, match=message):
        record(night(1, unit=RED), night(0, unit=RED), *options)
    assert not list(Settings.load().home.rglob("history.db"))


def test_a_models_date_is_neither_the_night_nor_another_attempt():
    record(night(1, **{"model-2024-08-06": RED, "model-2024-11-20": GREEN}))
    assert results() == [(day(1), "logs/model", "failed"), (day(1), "logs/model", "passed")]
    assert len(digest()["new"]) == 1


def test_a_log_with_no_time_is_not_taken_for_an_earlier_attempt():
    record(night(1, **{"unit": RED, f"unit_{day(1)}_0100": GREEN}))
    assert len(digest()["new"]) == 1


def test_a_log_outside_the_served_folder_gets_no_link(monkeypatch):
    log = Path(write("elsewhere/unit.log", RED)).absolute()
    monkeypatch.chdir(Path(write("served/index.html", "")).parent)
    record(log, "--url", "https://logs.example")
    [item] = digest()["new"]
    assert (item["last"]["url"], item["log"]) == (None, f"{log}:8")


def test_a_rule_makes_a_scripts_own_last_words_a_pass():
    page = (Path(__file__).parents[2] / "docs/on-duty.md").read_text()
    profile = write("ci.toml", page.partition("```toml\n")[2].partition("```")[0])
    for ago, text in [(1, HANG), (0, "Overall: 6/6 models passed\nCleaning up\n")]:
        record(night(ago, gpu=text, other="Overall: 5/6 models passed\n"), "--profile", profile)
    assert len(digest()["fixed"]) == 1 and (day(0), "logs/other", "passed") not in results()


def test_python_records_as_the_command_does():
    report = api.explain(write("unit.log", RED), record=True, date=day(1), platform="mi300")
    assert report.jobs and results() == [(day(1), "mi300/unit", "failed")]
    with pytest.raises(AmdbotError, match="need `record=True`"):
        api.explain("unit.log", date=day(0))
    with pytest.raises(AmdbotError, match="results of the default branch"):
        api.explain("unit.log", record=True, changed=["a.py"])
    assert len(results()) == 1
