"""The ranker's choice of a line, and what stays out of its hands."""

import random
from pathlib import Path

import pytest

from amdbot.config import Profile
from amdbot.logs import LogReader
from amdbot.logs.rank.ranker import Ranker
from tests.logs.writing import HANG, chatter, failed, traceback

CORPUS = sorted((Path(__file__).parents[1] / "corpus/logs").glob("*/*.log"))
RULE = {"name": "fan", "class": "runner", "contains": ["fan stopped"]}


def with_random_weights(seed, profile=None):
    choose = random.Random(seed)
    return LogReader(profile or Profile(), Ranker({name: choose.uniform(-3, 3) for name in Ranker().weights}))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "job.log").write_text(text)
        return tmp_path / "job.log"

    return save


@pytest.mark.parametrize(
    ("cause", "after"),
    [
        ("lib/cart.css 12:3 Unexpected empty block", ["npm ERR! Test failed.  See above for more details."]),
        ("docs/a.md:3: D004 Headings should not end in a period", ["make: *** [Makefile:3: docs] Error 1"]),
        ("Could not sign the bundle: the key has no owner", [chatter(8), "Build failed."]),
        ("Expected 3 rows in the index, but got 2", ["", "Finished in 3.1 s", "12 checks, 1 failure"]),
    ],
)
def test_the_error_beats_what_only_closes_the_output(failure, cause, after):
    assert failure(failed(chatter(30), cause, *after)).headline.text == cause


def test_an_error_that_the_step_long_outlived_does_not_beat_its_last(failure):
    last = "error: the index lists a page that does not exist"
    assert (
        failure(failed("curl: (22) The requested URL returned error: 404", chatter(600), last)).headline.text
        == last
    )


def test_a_failure_far_above_the_end_is_found(failure):
    cause = "check-sums ✗ expected 3, but got 4 (sums.spec:12)"
    log = failed(chatter(9), cause, *(f"check-{n} ✓" for n in range(900)), "901 checks, 1 failure")
    assert failure(log).headline.text == cause


@pytest.mark.parametrize("seed", range(3))
def test_no_weights_move_a_gpu_hang_or_a_users_rule_from_the_lead(saved, seed):
    later = ["error: the tool has no output", traceback("KeyError: 3"), "Aborted (core dumped)"]
    assert with_random_weights(seed).read(saved(failed(HANG, *later))).failures[0].class_ == "gpu_hang"
    reader = with_random_weights(seed, Profile(rules=[RULE]))
    assert reader.read(saved(failed("fan stopped", chatter(20), later[0]))).failures[0].rule == "fan"


@pytest.mark.parametrize("seed", range(3))
def test_no_weights_let_a_network_error_hide_a_later_one(saved, seed):
    log = failed("curl: (6) Could not resolve host: example.com", "error: the schema has two owners")
    assert "unknown" in [failure.class_ for failure in with_random_weights(seed).read(saved(log)).failures]


def test_other_weights_give_no_failure_another_identity():
    usual, other, compared = LogReader(Profile()), with_random_weights(1), 0
    for log in CORPUS[::3]:
        readings = [usual.read(log), other.read(log)]
        known = [
            {(f.rule, each.signatures[f.fingerprint].error): f.fingerprint for f in each.failures if f.rule}
            for each in readings
        ]
        for failure, fingerprint in known[0].items():
            compared += failure in known[1]
            assert known[1].get(failure, fingerprint) == fingerprint, log.name
    assert compared > 10


def test_a_line_that_the_passing_log_has_is_never_the_cause(read):
    routine = [
        "ERROR: self-check: deliberately raising a fault",
        traceback("ValueError: this one is on purpose"),
    ]
    log = failed("the index has 3 orphans", *routine)
    assert [f.headline.text for f in read(log, passing=failed(*routine, code=0)).failures] == [
        "the index has 3 orphans"
    ]


def test_blank_lines_between_all_lines_do_not_make_quoted_source_the_error(failure):
    error = ["E   RuntimeError: The child failed:", 'E       raise KeyError("gone")', "E   see above"]
    report = ["==== FAILURES ====", "____ test_a ____", *error, "tests/test_a.py:4: RuntimeError"]
    assert failure(failed("\n\n".join(report))).headline.text.startswith(error[0])


def test_a_diff_that_is_printed_to_be_seen_does_not_make_a_later_error_lint(failure):
    last = "error: the bundle has two owners"
    found = failure(failed("diff --git a/a.txt b/a.txt", "-a", "+b", last))
    assert (found.class_, found.headline.text) == ("unknown", last)
