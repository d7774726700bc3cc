import random

import pytest

from tests.history.seeding import failure, job


def fleet(ci, rates, runs, seed=0, name="unit", kind="gpu_hang"):
    """Each run has one job on each runner, which fails at its rate."""
    chance = random.Random(seed)
    for _ in range(runs):
        failures = {
            runner: [failure("hang", kind=kind)] * (chance.random() < rate) for runner, rate in rates.items()
        }
        ci.run(
            *(
                job(f"{name} (shard {n})", runner=runner, failures=failures[runner])
                for n, runner in enumerate(rates)
            )
        )


def sick(ci):
    return [runner.name for runner in ci.ask("runners") if runner.sick]


def test_a_runner_that_fails_far_more_than_its_peers_is_found_with_its_counts(ci):
    fleet(ci, {"a": 0, "b": 0, "bad": 1}, 6)
    bad = ci.ask("runners")[0]
    assert (bad.name, bad.sick, bad.failed, bad.jobs, bad.peer_failed, bad.peer_jobs) == (
        "bad",
        True,
        6,
        6,
        0,
        12,
    )
    assert bad.chance == pytest.approx(1 / 18564)  # One of the ways to choose 6 of 18.
    assert [(f.summary, f.count) for f in ci.ask("failures_of", "bad")] == [("gpu_hang", 6)]


@pytest.mark.parametrize("seed", range(4))
def test_it_is_found_among_noisy_peers_and_none_of_them_is_blamed(ci, seed):
    fleet(ci, {f"r{n}": 0.1 for n in range(7)} | {"bad": 0.55}, 40, seed)
    assert sick(ci) == ["bad"]


def test_a_few_failures_are_chance(ci):
    fleet(ci, {"a": 0, "b": 0, "unlucky": 1}, 2)
    fleet(ci, {"a": 0, "b": 0, "unlucky": 0}, 6)
    assert sick(ci) == []


def test_a_runner_is_not_blamed_for_its_platform(ci):
    fleet(ci, {"a": 0, "b": 0}, 20, name="easy")
    fleet(ci, {"c": 0.9, "d": 0.9}, 20, name="hard")
    fleet(ci, {"alone": 1}, 20, name="lonely")
    assert sick(ci) == []


def test_a_runner_that_joined_while_main_was_broken_is_not_blamed(ci):
    fleet(ci, {"a": 0, "b": 0}, 60)
    fleet(ci, {"a": 1, "b": 1, "new": 1}, 16)
    assert sick(ci) == []


def test_cascades_do_not_count_against_a_runner(ci):
    fleet(ci, {"a": 0, "b": 0, "slow": 1}, 12, kind="cascade")
    assert sick(ci) == []


def test_what_fails_on_a_sick_runner_is_no_flaky_test_and_no_sure_break(ci):
    for number in range(1, 9):
        ci.pull(number, job(failing={"t": "fp"}, runner="bad"), job(attempt=2, runner="good"))
    ci.run(job(failing={"t": "fp"}, runner="bad"))
    assert sick(ci) == ["bad"] and ci.ask("flakes") == []
    assert ci.ask("breaks")[0].doubt == "runner"


def test_a_test_s_flakes_count_from_before_a_runner_fell_sick_and_after_it_recovered(ci):
    def flake():
        ci.pull(1, job(failing={"t": "fp"}, runner="alone"), job(attempt=2, runner="alone"))

    flake()
    for number in range(3):
        ci.pull(number + 2, job(failures=[failure("full", "t", kind="disk_full")], runner="alone"))
    assert sick(ci) == ["alone"] and [each.reruns for each in ci.ask("flakes")] == [1]
    ci.pull(5, job(failures=[failure("full", "t", kind="disk_full")], runner="alone"), job(attempt=2))
    ci.run(job(runner="alone"))
    flake()
    assert sick(ci) == [] and [(each.reruns, each.error_count) for each in ci.ask("flakes")] == [(2, 2)]


@pytest.mark.parametrize(("passes", "is_sick"), [(1, True), (40, False)])
def test_a_runner_recovers_by_passing(ci, passes, is_sick):
    fleet(ci, {"a": 0, "b": 0, "bad": 1}, 12)
    fleet(ci, {"a": 0, "b": 0, "bad": 0}, passes)
    bad = ci.ask("runners")[0]
    assert (bad.name, bad.sick, bad.recovered) == ("bad", is_sick, not is_sick)


@pytest.mark.parametrize(("kind", "fault"), [("disk_full", "Disk full"), ("gpu_hang", None)])
def test_a_long_good_record_does_not_hide_that_a_runner_just_went_bad(ci, kind, fault):
    fleet(ci, {"a": 0.2, "b": 0.2, "c": 0.2, "bad": 0.1}, 50)
    fleet(ci, {"a": 0, "b": 0, "c": 0, "bad": 0}, 1)
    fleet(ci, {"a": 0, "b": 0, "c": 0, "bad": 1}, 8, kind=kind)
    [bad] = ci.ask("sick_runners")
    assert (bad.name, bad.fault, bad.failed, bad.jobs, bad.peer_failed) == ("bad", fault, 8, 8, 0)
    assert bool(ci.ask("breaks")) == (fault is None)


def test_a_runner_alone_on_its_platform_is_listed_and_sick_only_of_its_own_fault(ci):
    fleet(ci, {"alone": 1}, 4)
    assert [(runner.name, runner.peer_jobs, runner.sick) for runner in ci.ask("runners")] == [
        ("alone", 0, False)
    ]
    for _ in range(3):
        ci.run(job("unit (shard 0)", runner="alone", failures=[failure("disk", kind="disk_full")]))
    assert sick(ci) == ["alone"]
    assert [(found.fingerprint, found.doubt) for found in ci.ask("breaks")] == [("hang", None)]
    ci.pull(7, job(runner="alone"))
    assert sick(ci) == [] and [found.fingerprint for found in ci.ask("breaks")] == ["hang"]


def test_a_disk_that_fills_on_every_runner_is_a_break(ci):
    fleet(ci, {"a": 1, "b": 1, "c": 1}, 5, kind="disk_full")
    assert sick(ci) == [] and [found.doubt for found in ci.ask("breaks")] == [None]


def test_a_runner_that_recovered_can_fall_sick_again(ci):
    for runs, peers, own in [(20, 0, 1), (60, 0.2, 0), (8, 0, 1)]:
        fleet(ci, {"a": peers, "b": peers, "bad": own}, runs)
    assert sick(ci) == ["bad"]


def test_a_runner_that_recovered_excuses_no_later_failure(ci):
    fleet(ci, {"alone": 1}, 3, kind="disk_full")
    fleet(ci, {"alone": 0}, 2)
    fleet(ci, {"alone": 1}, 4, kind="network")
    assert sick(ci) == [] and [found.runs for found in ci.ask("breaks")] == [4]
