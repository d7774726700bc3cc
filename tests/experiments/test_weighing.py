"""What repeats and controls prove, how they could mislead, and which one is planned next."""

from datetime import timedelta

import pytest

from amdbot import model
from amdbot.config import Profile
from amdbot.model import Checkout, ErrorLine, Job, Kind, LogReading, Route, Run
from amdbot.model.trials import BaseJob, DispatchedControl, Trials
from tests.triage.scene import CALLED, CODE, NOW, TEST, Scene, failed_log, failure, on_main, on_pr

BASE, TIP = "b" * 40, "7" * 40
DISPATCH = Profile(experiments={"dispatch": [{"workflow": "control.yml"}]})
REACHED = {"routes": [Route(path=CODE.path, chain=["tests/test_cache.py", CODE.path], how="imports")]}
ASSERTION = failure()
HANG = failure("gpu_hang", "GPU Hang")


def at(hours):
    return NOW + timedelta(hours=hours)


def ran(outcome, test=TEST):
    return model.TestResult(test=test, outcome=outcome)


def control(result, hours=0.5, *, number=1, tests=(TEST,), job=None, run=None, **log):
    """A dispatched control. `result` is `passed`, or the failure that it had."""
    log = {"checkouts": [Checkout(commit=BASE[:7])]} | log
    passed = result == "passed"
    reading = LogReading(outcome="passed", **log) if passed else failed_log([result], **log)
    about = {
        "state": "passed" if passed else "failed",
        "runner": "r9",
        "started_at": at(hours),
        "labels": ["gpu"],
    }
    return DispatchedControl(
        run=Run(**{"id": 70 + number, "workflow": "control", "sha": TIP} | (run or {})),
        number=number,
        tests=list(tests),
        job=Job(id=80 + number, name="unit", url=f"https://ci.example/{number}", **about | (job or {})),
        reading=reading,
    )


def base_run(outcome="passed", hours=-1, **fields):
    return on_main(outcome, hours, **{"sha": BASE, "runner": "r9"} | fields)


def pull(
    *controls, fails=ASSERTION, runners=("r1",), seen=(), facts=REACHED, profile=DISPATCH, logs=None, **more
):
    """The job has failed once on each of `runners`, an hour apart. `logs` are those of other jobs, by id."""
    scene, spent, base = Scene(profile=profile), more.pop("spent", (0, 0)), more.pop("base", None)
    scene.has_tree = True
    jobs = [
        {
            "attempt": n + 1,
            "runner": runner,
            "labels": ["gpu"],
            "started_at": at(n),
            "completed_at": at(n + 0.25),
        }
        for n, runner in enumerate(runners)
    ]
    earlier = [Job(id=100 + job["attempt"], name="unit", state="failed", **job) for job in jobs[:-1]]
    own = {"event": "pull_request", "sha": "head", "run_id": 1, "test": next(iter(fails.tests), None)}
    attempts = [
        on_main(hours=0, job_id=job.id, attempt=job.attempt, runner=job.runner, **own) for job in earlier
    ]
    scene.red(fails, facts=facts, seen=[*attempts, *seen], **jobs[-1], **more)
    scene.run = {"earlier_jobs": earlier, "attempt": len(runners), "sha": "head"}
    same = {job.id: scene.readings[1] for job in earlier}
    scene.history = {"base_commits": {1: BASE}, "readings": scene._history().readings | same | (logs or {})}
    trials = Trials(
        dispatched={1: list(controls)}, base_jobs={1: base} if base else {}, spent=spent, command="ask"
    )
    scene.evidence = {"trials": trials}
    return scene


def planned(scene):
    return [(each.kind, each.state) for each in scene.report().experiments if each.state != "done"]


def why(scene):
    return scene.report().jobs[0].failures[0].reasons[0].text


TWICE = ("r1", "r2")
REPEAT, CONTROL = [("repeat", "due")], [("control", "due")]


@pytest.mark.parametrize("facts", [REACHED, {}, {"isolated": True}])
@pytest.mark.parametrize("fails", [failure(), HANG])
def test_fail_fail_and_a_pass_on_the_control_blames_with_or_without_a_link(facts, fails):
    dispatched = pull(control("passed"), runners=TWICE, facts=facts, fails=fails)
    existing = pull(seen=[base_run()], runners=TWICE, facts=facts, fails=fails, profile=Profile())
    assert dispatched.verdict() == existing.verdict() == ("likely", Kind.ONLY_WITH_CHANGE)
    assert dispatched.report().jobs[0].failures[0].reasons[0].url == "https://ci.example/1"
    assert planned(dispatched) == planned(existing) == []


def test_one_failure_and_a_pass_call_for_a_repeat():
    for scene in (pull(control("passed")), pull(seen=[base_run()])):
        assert scene.verdict()[0] == "possibly" and planned(scene) == REPEAT
    step = scene.report().next_step
    assert step.kind == "rerun" and step.text.endswith("about 15 runner-minutes: `ask`.")


def test_the_same_failure_on_the_control_clears_but_may_still_hide_the_change():
    scene = pull(control(failure()))
    assert scene.verdict() == ("unlikely", Kind.CONTROL_FAILED) and planned(scene) == []
    assert scene.report().verdict == "incomplete"
    assert pull(control(failure()), facts={"isolated": True}).report().verdict == "unrelated"


UNFIT = {
    "another kind of runner": {"job": {"labels": ["cpu"]}},
    "the branch's tip": {"checkouts": [Checkout(commit=BASE[:7]), Checkout(commit=TIP[:7])]},
    "a merge": {"checkouts": [Checkout(commit="c" * 40, merged_into=BASE)]},
    "no checkout": {"checkouts": []},
}


@pytest.mark.parametrize("flaw", UNFIT)
@pytest.mark.parametrize("result", ["passed", failure()])
def test_a_control_on_another_runner_or_commit_neither_clears_nor_blames(flaw, result):
    scene = pull(control(result, **UNFIT[flaw]), runners=TWICE)
    assert scene.verdict() == ("possibly", Kind.INCONCLUSIVE)
    assert planned(scene) == [("control", "blocked")]


@pytest.mark.parametrize(
    "other",
    [
        failure(text="AssertionError: 3 != 5"),
        failure(text="KeyError: 'k'", fingerprint="f2"),
        failure(tests=["tests/test_cache.py::test_fill"]),
    ],
)
def test_a_control_that_fails_differently_decides_nothing(other):
    scene = pull(control(other), runners=TWICE)
    assert scene.verdict() == ("possibly", Kind.INCONCLUSIVE) and "not provably" in why(scene)
    assert planned(scene) == []


def test_a_control_of_some_tests_does_not_explain_the_jobs_other_errors():
    lines = [*failed_log([failure()]).error_lines, ErrorLine(line=9, text="ERROR: leak found", role="error")]
    scene = pull(control(failure()), reading={"error_lines": lines})
    assert scene.verdict() == ("possibly", Kind.UNEXPLAINED)
    assert [(each.kind, each.tests) for each in scene.report().experiments[1:]] == [("control", [])]
    whole = control(failure(), 0.6, tests=(), error_lines=lines)
    assert pull(control(failure()), whole, reading={"error_lines": lines}).verdict()[0] == "unlikely"


def test_a_test_that_fails_alone_where_the_bases_whole_job_passed_may_need_the_tests_before_it():
    scene = pull(control(failure()), seen=[base_run()], facts={"isolated": True})
    assert scene.verdict() == ("possibly", Kind.VAGUE_BASE_FAILURE) and "run alone" in why(scene)
    assert [(each.kind, each.tests) for each in scene.report().experiments[1:]] == [("control", [])]
    whole = control(failure(), 0.6, tests=())
    assert pull(control(failure()), whole, seen=[base_run()]).verdict() == ("unlikely", Kind.CONTROL_FAILED)
    logs = {base_run().job_id: LogReading(outcome="passed", image="old")}
    assert pull(control(failure(), image="new"), seen=[base_run()], logs=logs).verdict()[0] == "unlikely"


def test_a_control_clears_only_the_tests_that_failed_in_it():
    both = failure(tests=[TEST, "tests/test_cache.py::test_fill"])
    assert pull(control(failure(), tests=both.tests), fails=both).verdict()[0] == "possibly"


@pytest.mark.parametrize(
    "log",
    [
        {"tested_nothing": True},
        {"tests": [ran("skipped")]},
        {"tests": [ran("passed", "tests/test_other.py")]},
        {"tests": [ran("passed", "tests/test_cache.py"), ran("passed", "tests/test_cache.py::test_fill")]},
    ],
)
def test_a_green_control_that_did_not_run_the_test_blames_nobody(log):
    green = control("passed")
    green = green.model_copy(update={"reading": green.reading.model_copy(update=log)})
    assert "did not run the failing test" in why(pull(green, runners=TWICE))


def test_a_control_that_lost_its_runner_is_tried_once_more():
    lost = failure("runner", "The runner has received a shutdown signal", tests=[], fingerprint="f2")
    assert pull(control(lost), runners=TWICE).report().experiments[-1].dispatch == 2
    assert planned(pull(control(lost), control(lost, 0.6, number=2), runners=TWICE)) == [
        ("control", "blocked")
    ]


def test_a_control_that_meets_a_flake_does_not_clear_a_change_that_may_have_made_it_certain():
    once = pull(control(failure()), facts=CALLED)
    assert once.verdict() == ("possibly", Kind.VAGUE_BASE_FAILURE) and planned(once) == CONTROL
    again = [control(failure()), control(failure(), 0.6, number=2)]
    assert pull(*again, facts=CALLED).verdict() == ("unlikely", Kind.CONTROL_FAILED)
    known = [on_main("failed" if hours == -4 else "passed", hours) for hours in range(-9, -1)]
    assert pull(*again, facts=CALLED, seen=known).verdict()[0] == "possibly"
    assert pull(facts=CALLED, seen=[base_run("failed"), *known]).verdict() == ("possibly", Kind.FLAKY_ON_BASE)


def test_a_clearance_of_a_linked_change_by_few_base_runs_is_checked():
    scene = pull(facts=CALLED, seen=[base_run("failed")])
    assert scene.verdict() == ("unlikely", Kind.BASE_FAILURE) and planned(scene) == CONTROL
    assert (
        pull(control("passed", tests=()), facts=CALLED, seen=[base_run("failed")]).verdict()[0] == "possibly"
    )
    assert planned(pull(facts=CALLED, seen=[base_run("failed"), on_main(hours=-2)])) == CONTROL
    assert planned(pull(facts=CALLED, seen=[base_run("failed"), on_main(hours=-2), on_main(hours=-3)])) == []
    assert planned(pull(control(failure(), tests=()), facts=CALLED, seen=[base_run("failed")])) == []
    assert planned(pull(seen=[base_run("failed")])) == []


def test_blame_on_circumstances_is_checked_and_blame_on_a_changed_line_is_not():
    assert planned(pull(facts=CALLED, seen=[base_run()])) == REPEAT
    hit = model.FrameHit(path=CODE.path, line=2, within="line", innermost=True)
    assert planned(pull(facts={"frames": [hit]}, seen=[base_run()])) == []


def test_an_attempt_on_a_moved_merge_is_no_repeat():
    here, there = ({"checkouts": [Checkout(commit="head", merged_into=sha)]} for sha in (BASE, TIP))
    failed = pull(
        control("passed"), runners=TWICE, reading=here, logs={101: failed_log([failure()], **there)}
    )
    assert failed.verdict()[0] == "possibly" and planned(failed) == REPEAT
    for log, related in ((here, "unlikely"), (there, "possibly")):
        scene = pull(reading=here, logs={9: LogReading(outcome="passed", **log)})
        scene.run["earlier_jobs"] = [Job(id=9, name="unit", state="passed")]
        assert scene.verdict()[0] == related


def test_two_failures_on_one_runner_blame_nobody_until_it_is_shown_to_be_well():
    sick = pull(control("passed"), runners=("r1", "r1"))
    assert "on the runner `r1`" in why(sick) and planned(sick) == REPEAT
    assert pull(control("passed"), runners=("r1", "r1", "r2")).verdict()[0] == "likely"
    assert pull(control("passed", job={"runner": "r1"}), runners=("r1", "r1")).verdict()[0] == "likely"


@pytest.mark.parametrize(
    ("old", "new"), [[{"packages": {"wire": v}} for v in "12"], [{"image": v} for v in "ab"]]
)
def test_a_pass_from_before_a_dependency_moved_blames_nobody(old, new):
    logs = {base_run().job_id: LogReading(outcome="passed", **old)}
    stale = pull(seen=[base_run()], runners=TWICE, reading=new, logs=logs)
    assert stale.verdict() == ("possibly", Kind.INCONCLUSIVE) and planned(stale) == CONTROL
    assert (
        pull(control("passed", **new), seen=[base_run()], runners=TWICE, reading=new, logs=logs).verdict()[0]
        == "likely"
    )
    # The bad release was withdrawn before the control ran.
    mended = pull(control("passed", 2, **old), runners=TWICE, reading=new)
    assert mended.verdict()[0] == "possibly" and planned(mended) == REPEAT
    unlike = pull(control("passed", **old), runners=TWICE, reading=new)
    assert unlike.verdict()[0] == "possibly" and planned(unlike) == []


@pytest.mark.parametrize(
    "scene",
    [
        pull(seen=[base_run(hours=-30)], runners=TWICE),
        pull(seen=[base_run(runner="r1")], runners=("r1", "r1")),
        pull(seen=[base_run()], runners=TWICE, facts={"isolated": True}),
        pull(seen=[base_run(hours=-3), on_pr("other", hours=-1)], runners=("r1", "r2", "r3", "r4", "r5")),
    ],
)
def test_an_earlier_pass_is_run_again_where_the_environment_may_have_moved_unseen(scene):
    assert scene.verdict()[0] == "possibly" and planned(scene) == CONTROL


def test_an_outage_is_blamed_on_the_change_only_if_the_control_passed_between_its_failures():
    outage = failure("network", "ConnectionError: localhost refused")
    assert pull(control("passed", 2), runners=TWICE, fails=outage).verdict()[0] == "possibly"
    assert pull(control("passed", 0.5), runners=TWICE, fails=outage).verdict()[0] == "likely"


def test_a_known_flake_has_to_fail_more_often_than_its_rate_explains():
    known = [on_main("failed" if hours == -4 else "passed", hours) for hours in range(-11, -1)]
    twice = pull(control("passed", tests=()), runners=TWICE, seen=known)
    assert "may be luck" in why(twice) and planned(twice) == REPEAT
    assert pull(control("passed", tests=()), runners=("r1", "r2", "r3"), seen=known).verdict()[0] == "likely"
    alone = pull(control("passed"), runners=("r1", "r2", "r3"), seen=known)
    assert "ran the test alone" in why(alone) and alone.report().experiments[-1].tests == []


def test_the_cheaper_experiment_goes_first_and_luck_favours_the_repeat():
    assert planned(pull()) == CONTROL and planned(pull(fails=HANG)) == REPEAT
    slow = {"tests": [model.TestResult(test="tests/test_slow.py", outcome="passed", seconds=780)]}
    (cheap,) = pull(fails=HANG, reading=slow).report().experiments
    assert (cheap.kind, cheap.commit, cheap.tests, cheap.runner_minutes) == ("control", BASE, [TEST], 2)


@pytest.mark.parametrize(("test", "sent"), [("a.py::b[$(id)]", ["a.py::b"]), ("a b.py::c", []), ("-p", [])])
def test_only_plain_names_of_tests_are_sent(test, sent):
    assert pull(fails=failure(tests=[test])).report().experiments[0].tests == sent


def base_job(state, status="completed", hazard=""):
    run = Run(id=5, workflow="CI", sha=BASE, status=status)
    return BaseJob(run=run, attempts=[Job(id=6, name="unit", state=state)], hazard=hazard)


def test_a_run_that_is_going_is_waited_for_and_none_is_added():
    for scene in (
        pull(base=base_job("pending", "in_progress")),
        pull(control("passed", run={"status": "queued"})),
    ):
        assert planned(scene) == [("control", "running")] and scene.report().next_step.kind == "wait"


def test_without_a_dispatch_the_base_job_is_rerun_only_where_that_is_safe():
    assert planned(pull(profile=Profile(), base=base_job("cancelled"))) == CONTROL
    for base in (None, base_job("cancelled", hazard="it deploys")):
        assert planned(pull(profile=Profile(), base=base)) == [*REPEAT, ("control", "blocked")]


@pytest.mark.parametrize(("spent", "budget"), [((8, 8), "jobs_per_commit"), ((0, 40), "jobs_per_day")])
def test_a_spent_budget_blocks(spent, budget):
    (experiment,) = pull(spent=spent).report().experiments
    assert experiment.state == "blocked" and budget in experiment.text


@pytest.mark.parametrize("change", [{"open": False}, {"head_sha": "newer"}])
def test_nothing_is_planned_for_a_closed_pr_or_an_old_commit(change):
    scene = pull()
    scene.pr |= change
    assert planned(scene) == []


def test_jobs_of_one_run_are_repeated_together_only_if_no_other_is_red():
    scene = pull(fails=HANG).red(failure("gpu_fault", "Memory access fault", fingerprint="f2"), name="other")
    assert [each for each in planned(scene) if each[0] == "repeat"] == REPEAT * 2
    scene.red(HANG, name="same cause")
    assert [each for each in planned(scene) if each[0] == "repeat"] == [*REPEAT, ("repeat", "waiting")]


def test_a_budget_that_ends_among_a_runs_repeats_is_not_passed_by_rerunning_all():
    scene = pull(fails=HANG, spent=(6, 6))
    for name in ("second", "third"):
        scene.red(failure("gpu_fault", "Memory access fault", fingerprint=name), name=name)
    assert [state for kind, state in planned(scene) if kind == "repeat"] == ["due", "waiting", "blocked"]
