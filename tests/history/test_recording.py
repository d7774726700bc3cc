import math
from datetime import UTC, datetime, timedelta

from amdbot import model
from amdbot.config import Jobs, Profile
from amdbot.history import Question
from amdbot.model import Measurement, Threshold
from tests.history.seeding import failure, job, lasting
from tests.render.reports import NOW, full_report, report


def seen(history, tests=("t",), fingerprints=(), platform="unit", **options):
    found = history.past_results(platform, list(tests), list(fingerprints), **options)
    return [(s.sha, s.outcome, s.test, s.fingerprint) for s in found]


def test_a_test_is_followed_across_shards_and_not_across_platforms(ci, history):
    ci.run(job("unit (shard 1)", failing={"t": "fp"}), job("other", failing={"t": "fp"}))
    ci.run(job("unit (shard 2)", passed=["t"], failing={"u": "else"}))
    assert seen(history) == [("c2", "passed", "t", None), ("c1", "failed", "t", "fp")]


def test_a_result_carries_its_proof(ci, history):
    low = failure("fp", "t", threshold=Threshold(value=0.5, limit=0.8), url="https://github.example/line")
    failed = job(failures=[low], reading={"image": "img:1"}, runner="r1", attempt=2)
    run = ci.pull(7, failed, author="example-author", head_repo="fork/r")
    [result] = history.past_results("unit", ["t"], ["fp"])
    assert result.model_dump(exclude={"given_as_base"}) == {
        "outcome": "failed", "test": "t", "fingerprint": "fp", "value": 0.5, "job_id": failed[0].id,
        "run_id": run.id, "attempt": 2, "event": "pull_request", "sha": run.sha, "branch": "change-7",
        "head_repo": "fork/r", "author": "example-author", "pr": 7, "runner": "r1", "image": "img:1",
        "at": run.created_at, "url": "https://github.example/line", "job": "unit",
    }  # fmt: skip


def test_a_pass_links_to_its_line(ci, history):
    result = model.TestResult(test="t", outcome="passed", url="https://github.example/job/1#step:3:9")
    ci.run(job(reading={"tests": [result]}, url="https://github.example/job/1"))
    assert {s.test: s.url for s in history.past_results("unit", ["t"], [])}["t"] == result.url


def test_a_fingerprint_is_found_whatever_the_test_and_once_for_each_job(ci, history):
    ci.run(job(failures=[failure("fp")]))
    ci.run(job(failures=[failure("fp", *(f"u{n}" for n in range(100)))]))
    assert [(sha, mark) for sha, _, _, mark in seen(history, [], ["fp"])] == [("c2", "fp"), ("c1", "fp")]


def test_what_did_not_run_is_no_result(ci, history):
    ci.run(job(skipped=["t"], failing={"u": "fp"}))
    ci.run(job(not_reached=["t"], failing={"u": "fp"}))
    ci.run(job(state="skipped"), job(state="pending"))
    for kind in ("cascade", "gate", "cancelled"):
        cut_short = {"tests": [model.TestResult(test="t", outcome="failed")]}
        ci.run(job(failures=[failure("stop", "t", kind=kind)], reading=cut_short))
    assert {found[1:] for found in seen(history, ["t"], ["stop"])} == {
        ("failed", None, None)
    }  # Of the whole job.


def test_a_platform_passes_as_a_whole_only_with_all_its_shards(ci, history):
    green = "unit (shard 1)"
    ci.run(job(green), job("unit (shard 2)"))
    ci.run(job(green), job("unit (shard 2)", state="failed"))
    ci.run(job(green), job("unit (shard 2)", state="cancelled"))
    ci.run(job(green), job("unit (shard 2)", state="pending"), status="in_progress")
    assert seen(history) == [("c1", "passed", None, None)]


def test_a_flood_of_other_runs_does_not_hide_main(ci, history):
    ci.run(job(failing={"t": "fp"}))
    for number in range(1, 80):
        ci.pull(number, job(failing={"t": "fp"}), branch="main", head_repo="fork/r")
        ci.run(job(failing={"t": "fp"}), branch=f"feature-{number}")
    found = seen(history, ["t"], ["fp"])
    assert found[-1] == ("c1", "failed", "t", "fp") and len(found) < 40


def test_an_old_run_gets_the_past_results_of_its_own_time(ci, history):
    old = ci.run(job(failing={"t": "fp"}))
    ci.spell("." * 40)
    assert ("c1", "failed", "t", "fp") not in seen(history)
    assert ("c1", "failed", "t", "fp") in seen(history, around=old.created_at)


def test_jobs_of_one_name_can_be_told_apart_by_workflow(ci, history):
    ci.run(job(failing={"t": "fp"}), workflow="Linux")
    ci.run(job(failing={"t": "fp"}), workflow="Windows")
    assert len(seen(history)) == 2
    assert seen(history, workflow="Linux") == [("c1", "failed", "t", "fp")]


def test_recording_again_adds_to_what_is_known_and_loses_nothing(ci, history):
    failed, reading = job(failing={"t": "fp"}, passed=["u"])
    no_log = reading.model_copy(update={"problem": "The log has expired", "failures": [], "tests": []})
    for known, expected in [
        (None, None),
        (no_log, None),
        *((r, reading) for r in [reading, reading, None, no_log]),
    ]:
        ci.run((failed, known), id=5, sha="c", pr=7 if known is reading else None)
        assert history.reading(failed.id) == expected
    assert [(s.fingerprint, s.pr) for s in history.past_results("unit", ["t"], ["fp"])] == [("fp", 7)]


def test_a_copy_after_a_partial_rerun_is_no_new_pass(ci, history):
    original, _ = job(runner="r", **lasting(5))
    copy, reading = job(passed=["t"], runner="r", **lasting(5) | {"attempt": 2})
    ci.run((original, None), id=5, sha="c")
    ci.run((copy, reading), id=5, sha="c", attempt=2)
    passes = [(s.job_id, s.attempt) for s in history.past_results("unit", ["t"], []) if s.test]
    assert passes == [(original.id, 1)]
    assert history.reading(copy.id) == history.reading(original.id) == reading


def test_runs_recorded_before_the_default_branch_changed_are_sorted_anew(ci, history):
    ci.run(job(failing={"t": "old"}))
    ci.run(job(failing={"t": "new"}), branch="trunk")
    history.describe("o/r", "trunk")
    assert [found.fingerprint for found in ci.ask("breaks")] == ["new"]
    assert [entry.sha for entry in ci.ask("search", Question(test="t", main_only=True), 9)] == ["c2"]


def test_describing_keeps_what_is_not_given(history):
    history.describe("o/r", "main", Profile(bot={"public": True}, jobs=Jobs(rollups=["finish"])))
    history.describe("o/r")
    assert (history.about().default_branch, history.about().public) == ("main", True)
    history.describe("o/r", profile=Profile())
    assert not history.about().public


def test_a_figure_that_is_no_number_is_kept_in_the_reading_and_left_off_the_plot(ci, history):
    figures = [Measurement(test="t", name="loss", value=value) for value in (math.nan, math.inf, 1e308)]
    failed = job(
        failures=[failure("fp", "t", threshold=Threshold(value=math.nan, limit=1))],
        reading={"measurements": figures},
    )
    ci.run(failed)
    assert math.isnan(history.reading(failed[0].id).failures[0].threshold.value)
    assert ci.ask("figure_ids") == []


def test_the_newest_report_of_a_pr_is_kept_whole(history):
    history.save_report(full_report())
    history.save_report(report(generated_at=NOW - timedelta(seconds=1)))
    history.save_report(report(pr=None))
    assert history.last_report(full_report().pr) == full_report()
    assert history.last_report(999) is None


def test_pruning_leaves_no_trace_of_old_runs_and_all_of_new_ones(ci, history):
    def record(name, **fields):
        figure = Measurement(test=name, name="accuracy", value=1)
        first = job(name, failing={name: name}, reading={"measurements": [figure]}, **lasting(1))
        copy = job(name, state="failed", **lasting(1) | {"attempt": 2})
        history.mark_synced([ci.run(first, copy, **fields)])

    def sizes():
        tables = history.db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {name: history.db.value(f"SELECT count(*) FROM {name}") for (name,) in tables}

    record("new")
    before, long_ago = sizes(), datetime.now(UTC) - timedelta(days=91)
    for _ in range(60):
        record("old", created_at=long_ago)
    history.save_report(report(generated_at=long_ago))
    assert history.prune(90) == 60
    assert sizes() == before
