"""The search by itself, against oracles."""

import random

import pytest

from amdbot.monitor.search import next_step, prior


def search(chances, outcome_at):
    before, results = prior(chances), []
    while (step := next_step(before, results)).probe is not None:
        results.append((step.probe, outcome_at(step.probe)))
        assert len(results) < 60
    return step, results


def broken_from(answer):
    return lambda position: "failed" if position >= answer else "passed"


@pytest.mark.parametrize("commits", [0, 1, 2, 9])
def test_every_answer_is_found_with_its_proof(commits):
    for answer in range(commits + 2):
        step, results = search([1] * commits, broken_from(answer))
        assert list(step.answers) == [answer] and step.confidence > 0.95
        assert (answer, "failed") in results or answer > commits
        assert (answer - 1, "passed") in results or answer == 0


def test_a_right_ranking_saves_runs_and_a_wrong_one_costs_only_runs():
    sure_of_20 = [1 if n == 20 else 0 for n in range(1, 65)]
    assert len(search(sure_of_20, broken_from(20))[1]) <= 4 < len(search([1] * 64, broken_from(20))[1])
    assert list(search(sure_of_20, broken_from(47))[0].answers) == [47]


def test_a_ranking_stored_without_chances_counts_as_even():
    assert prior([0, 0]) == prior([1, 1]) and sum(prior([0.7, 0.3])) == pytest.approx(1)


def test_flakes_seldom_mislead_it():
    rng, right = random.Random(1), 0
    for answer in [rng.randrange(18) for _ in range(100)]:
        step, _ = search(
            [1] * 16, lambda at, a=answer: "failed" if at >= a or rng.random() < 0.15 else "passed"
        )
        right += list(step.answers) == [answer]
    assert right >= 96


def test_commits_that_cannot_be_tested_are_skipped_and_widen_the_answer_only_beside_it():
    def outcome(answer):
        return lambda at: "inconclusive" if at in (3, 4) else broken_from(answer)(at)

    assert list(search([1] * 8, outcome(7))[0].answers) == [7]
    step, results = search([1] * 8, outcome(4))
    assert list(step.answers) == [3, 4, 5] and results.count((4, "inconclusive")) == 2


def test_an_outage_that_ends_during_the_search_makes_no_culprit_of_a_strong_suspect():
    before, results = prior([90, 1, 1, 1], red_runs=3), [(1, "failed")]
    while (step := next_step(before, results)).probe is not None:
        results.append((step.probe, "passed"))
    assert list(step.answers) == [5]
