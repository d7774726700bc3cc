from datetime import timedelta

import pytest

from amdbot.config import Jobs, Profile
from tests.history.seeding import failure, job


def ranges(ci):
    """By fingerprint: the last green, the first red and the last red."""
    return {
        b.fingerprint: (b.last_green and b.last_green.sha, b.first.sha, b.last.sha) for b in ci.ask("breaks")
    }


@pytest.mark.parametrize(
    ("colours", "expected"),
    [
        ("..xxx", ("c2", "c3", "c5")),
        (".xx.xxx", ("c4", "c5", "c7")),
        ("xx", (None, "c1", "c2")),
        (".xxx.", None),
    ],
)
def test_a_break_lasts_from_the_last_green_to_the_next(ci, colours, expected):
    ci.spell(colours)
    assert ranges(ci).get("fp") == expected


def test_the_order_of_recording_does_not_matter(ci):
    for sha, hours, outcome in [
        ("c3", 3, {"failing": {"t": "fp"}}),
        ("c1", 1, {}),
        ("c2", 2, {"failing": {"t": "fp"}}),
    ]:
        ci.run(job(**outcome), sha=sha, created_at=ci.now + timedelta(hours=hours))
    assert ranges(ci) == {"fp": ("c1", "c2", "c3")}


def test_only_pushes_and_schedules_of_the_default_branch_are_main(ci):
    ci.run(job(failing={"t": "fp"}), event="schedule")
    ci.pull(7, job(passed=["t"], failing={"u": "of-a-fork"}), branch="main", head_repo="fork/r")
    ci.run(job(passed=["t"], failing={"u": "of-a-release"}), branch="release")
    ci.run(job(passed=["t"], failing={"u": "by-hand"}), event="workflow_dispatch")
    assert list(ranges(ci)) == ["fp"]


@pytest.mark.parametrize(
    "neither",
    [
        lambda: [job(not_reached=["t"], failing={"u": "other"})],
        lambda: [job(skipped=["t"])],
        lambda: [job(state="skipped")],
        lambda: [job(state="cancelled")],
        lambda: [job(failures=[failure("fast-fail", kind="cascade")])],
        lambda: [job("unit (shard 1)"), job("unit (shard 2)", state="cancelled")],
        lambda: [job(passed=["u"])],
        lambda: [job("elsewhere", passed=["t"])],
    ],
)
def test_a_run_that_says_nothing_of_the_test_is_neither_green_nor_red(ci, neither):
    ci.spell(".")
    ci.run(*neither())
    ci.spell("x")
    ci.run(*neither())
    assert ranges(ci)["fp"] == ("c1", "c3", "c3")


@pytest.mark.parametrize(
    "green",
    [
        lambda: job(),
        lambda: job("unit (shard 9)", passed=["f.py::t"], failing={"u": "other"}),
        lambda: job(passed=["f.py"], failing={"u": "other"}),
    ],
)
def test_a_pass_of_the_platform_the_test_or_its_file_is_green(ci, green):
    ci.run(green())
    ci.run(job(failing={"f.py::t": "fp"}))
    assert ranges(ci)["fp"] == ("c1", "c2", "c2")
    ci.run(green())
    assert "fp" not in ranges(ci)


def test_a_passing_rerun_ends_a_break_though_another_shard_stays_red(ci):
    first = job("unit (shard 1)", failing={"t": "fp"})
    ci.run(first, job("unit (shard 2)", failing={"u": "other"}), job("unit (shard 1)", attempt=2))
    assert list(ranges(ci)) == ["other"]


def test_a_test_that_was_disabled_stops_being_broken_but_one_that_is_not_reached_does_not(ci):
    ci.run(job(failing={"t": "disabled", "u": "hidden"}))
    for _ in range(3):
        assert "disabled" in ranges(ci)
        ci.run(job(skipped=["t"], not_reached=["u"], failing={"v": "earlier"}))
    assert set(ranges(ci)) == {"hidden", "earlier"}


def test_a_job_that_no_longer_runs_is_forgotten(ci):
    ci.run(job("retired", failing={"t": "fp"}), created_at=ci.now - timedelta(days=15))
    ci.run(job())
    assert ranges(ci) == {}


def test_a_test_that_fails_in_a_new_way_is_a_new_cause(ci):
    ci.spell(".xx", fingerprint="old")
    ci.spell("xx", fingerprint="new")
    assert ranges(ci) == {"new": ("c1", "c4", "c5")}


@pytest.mark.parametrize(
    ("kind", "times", "stays"),
    [("network", 1, True), ("network", 9, True), ("crash", 2, True), ("crash", 3, False)],
)
def test_another_error_hides_a_long_break_and_only_a_lasting_one_of_the_code_replaces_it(
    ci, kind, times, stays
):
    ci.spell(".xxxxxxx", fingerprint="value")
    for _ in range(times):
        ci.run(job(failures=[failure("other", "t", kind=kind, summary="Something else")]))
    found = {each.fingerprint: (each.runs, each.hidden_by) for each in ci.ask("breaks")}
    assert found == {"other": (times, None)} | ({"value": (7, "Something else")} if stays else {})
    ci.spell(".")
    assert ci.ask("breaks") == []


def test_a_machines_failure_is_over_once_the_test_gets_further(ci):
    for _ in range(5):
        ci.run(job(failures=[failure("download", "t", kind="network")]))
    ci.spell("x")
    assert list(ranges(ci)) == ["fp"]


def test_a_workflow_that_stopped_red_is_still_broken_and_says_how_long_ago(ci):
    old = {"workflow": "Weekly", "created_at": ci.now - timedelta(days=15)}
    ci.run(job(failing={"t": "fp"}), job("no log", state="failed"), **old)
    ci.run(job(state="cancelled"), workflow="Weekly")
    ci.run(job())
    assert [(found.fingerprint, found.stale_days) for found in ci.ask("breaks")] == [("fp", 25)]
    assert [item.platform for item in ci.ask("unexplained")] == ["no log"]


def test_a_pr_that_was_merged_is_not_held_up(ci, history):
    ci.spell(".x")
    for number in (2, 3, 4):
        ci.pull(number, job(failing={"t": "fp"}))
    ci.run(job(failing={"t": "fp"}), title="Tidy up (#2)")
    history.verdicts.save_merges({3: ci.now})
    assert [pr.number for pr in ci.ask("breaks")[0].held] == [4]


def test_a_new_test_that_never_passed_dates_from_the_last_run_without_it(ci):
    ci.run(job(passed=["u"]))
    ci.spell("xx")
    assert ranges(ci) == {"fp": ("c1", "c2", "c3")}


def test_a_failure_outside_the_tests_ends_when_the_job_gets_as_far_as_its_tests(ci):
    ci.run(job())
    ci.run(job("unit (shard 1)"), job("unit (shard 2)", failures=[failure("install")]))
    ci.run(job("unit (shard 1)"), job("unit (shard 2)", state="pending"), status="in_progress")
    assert ranges(ci) == {"install": ("c1", "c2", "c2")}
    ci.run(job(failing={"t": "fp"}))
    assert list(ranges(ci)) == ["fp"]


def test_a_timeout_is_red_though_github_calls_it_cancelled(ci):
    ci.run(job(state="cancelled", failures=[failure("slow", kind="timeout")]))
    assert list(ranges(ci)) == ["slow"]


def test_gates_cascades_cancellations_and_rollups_are_no_causes(ci, history):
    history.describe("o/r", profile=Profile(jobs=Jobs(rollups=["*-finish"])))
    jobs = [job(kind, failures=[failure(kind, kind=kind)]) for kind in ("gate", "cascade", "cancelled")]
    ci.run(*jobs, job("call / pr-finish", failures=[failure("exit 1")]), job("all-finish", state="failed"))
    assert ranges(ci) == {} and ci.ask("unexplained") == []


def test_a_red_job_with_no_log_is_shown_as_such(ci):
    ci.run(job(state="failed"))
    assert [(item.platform, item.last.sha) for item in ci.ask("unexplained")] == [("unit", "c1")]
    ci.run(job())
    assert ci.ask("unexplained") == []


def test_one_cause_on_several_platforms_is_one_break_with_the_narrowest_range(ci):
    ci.run(job("nightly"), job("unit"))
    ci.run(job("unit"))
    ci.run(job("unit", failing={"t": "fp"}))
    ci.run(job("nightly", failing={"t": "fp", "u": "fp"}), job("unit", failing={"t": "fp"}))
    [found] = ci.ask("breaks")
    assert ranges(ci) == {"fp": ("c2", "c3", "c4")} and found.runs == 2
    assert [(place.platform, place.tests) for place in found.affected] == [
        ("unit", ["t"]),
        ("nightly", ["t", "u"]),
    ]


def test_bare_timeouts_are_not_lumped_together_and_hold_up_nobody(ci):
    bare = [failure("timeout", specific=False)]
    ci.run(job("one", failures=bare), job("two", failures=bare))
    ci.pull(7, job("one", failures=bare))
    assert [found.held for found in ci.ask("breaks")] == [[], []]


def test_an_image_change_is_named(ci):
    ci.run(job(reading={"image": "img:1"}), job("same", reading={"image": "img:1"}))
    ci.run(
        job(failing={"t": "new"}, reading={"image": "img:2"}),
        job("same", failing={"t": "fp"}, reading={"image": "img:1"}),
    )
    changes = {found.fingerprint: found.image_change for found in ci.ask("breaks")}
    assert changes["fp"] is None and dict(changes["new"]) == {"before": "img:1", "after": "img:2"}


def test_a_break_holds_up_the_prs_whose_newest_run_fails_of_it(ci):
    def red():
        return job(failing={"t": "fp"})

    ci.pull(1, red())  # It brought the break in.
    ci.spell(".x")
    ci.pull(2, red())
    ci.pull(2, red())
    ci.pull(3, red())
    ci.pull(3, job())
    ci.pull(4, job(failing={"t": "its-own"}))
    ci.pull(5, job(failing={"another": "fp"}))
    ci.pull(6, red(), job(attempt=2))
    ci.pull(7, red(), pr=None, head_repo="fork/r", title="From a fork")
    [found] = ci.ask("breaks")
    assert [(pr.number, pr.title) for pr in found.held] == [(None, "From a fork"), (2, "")]


def test_a_young_break_of_a_known_flake_is_doubted_until_it_lasts(ci):
    ci.spell(".x.x..x")
    assert ci.ask("breaks")[0].doubt == "flaky"
    ci.spell("xx")
    assert ci.ask("breaks")[0].doubt is None


def test_a_flaky_test_that_fails_in_a_new_way_is_not_doubted(ci):
    ci.spell(".x.x..")
    ci.spell("x", fingerprint="new")
    assert ci.ask("breaks")[0].doubt is None


def test_a_known_flake_does_not_excuse_another_test_that_fails_with_it(ci):
    for colour in ".x.x.":
        ci.run(job(passed=["t", "u"]) if colour == "." else job(failing={"t": "fp"}, passed=["u"]))
    ci.run(job(failing={"t": "fp", "u": "fp"}))
    assert [(found.tests, found.doubt) for found in ci.ask("breaks")] == [(["t", "u"], None)]


def test_what_fails_now_comes_before_longer_breaks_that_are_hidden_or_days_old(ci):
    for _ in range(5):
        ci.run(job(failing={"t": "stopped"}), workflow="Old")
    ci.now += timedelta(days=9)
    ci.spell("xxxx", fingerprint="hidden")
    ci.spell("x", fingerprint="tonight")
    assert [found.fingerprint for found in ci.ask("breaks")] == ["tonight", "hidden", "stopped"]


def test_an_error_of_no_known_class_goes_by_its_own_words(ci):
    for fingerprint in ["old", "old", "new"]:
        ci.run(job(failures=[failure(fingerprint, kind="unknown", summary="Unrecognised error")]))
    assert [(found.summary, found.hidden_by) for found in ci.ask("breaks")] == [
        ("`Error: new`", None),
        ("`Error: old`", "`Error: new`"),
    ]
