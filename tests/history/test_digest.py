"""What a digest finds, from a history in which each call of `night` is the next day's scheduled run."""

from datetime import UTC, datetime, timedelta

import pytest

from amdbot.errors import AmdbotError
from amdbot.history.queries.values import Ranking
from amdbot.model import Line
from amdbot.monitor.digest.message import paragraphs
from amdbot.monitor.digest.read import read_digest
from tests.history.seeding import failure, job


@pytest.fixture
def night(ci):
    def run(*jobs, hours=24, **fields):
        ci.now += timedelta(hours=hours, minutes=-5)
        return ci.run(*jobs, **{"event": "schedule", "workflow": "Nightly"} | fields)

    return run


def news(history, *period):
    digest = read_digest(history, *period)
    kinds = ("new", "still_failing", "fixed", "unconfirmed")
    return {item.fingerprint: item.no_pass or kind for kind in kinds for item in getattr(digest, kind)}


def said(history, *period):
    message = paragraphs(read_digest(history, *period), history.about(), 30)
    return "\n".join("".join(span.text for span in line) for paragraph in message for line in paragraph)


@pytest.mark.parametrize("hours", [22, 24, 27])
def test_it_tells_what_is_new_still_failing_and_fixed_whenever_the_night_starts(history, night, hours):
    night(job(passed=["a", "b", "c", "d"]))
    night(job(passed=["c"], failing={"a": "old", "b": "mended", "d": "long-gone"}))
    night(job(passed=["c", "d"], failing={"a": "old", "b": "mended"}))
    night(job(passed=["b", "d"], failing={"a": "old", "c": "fresh"}), hours=hours)
    assert news(history) == {"fresh": "new", "old": "still_failing", "mended": "fixed"}
    digest = read_digest(history)
    assert (digest.still_failing[0].first.sha, digest.fixed[0].passed.sha) == ("c2", "c4")


@pytest.mark.parametrize(
    ("why", "tonight"),
    [
        ("not_reached", lambda: job(not_reached=["t"], failing={"u": "other"})),
        ("not_reached", lambda: job(failures=[failure("install")])),
        ("skipped", lambda: job(skipped=["t"])),
        ("test_absent", lambda: job(passed=["u"])),
        ("job_absent", lambda: job("elsewhere", passed=["t"])),
        ("no_result", lambda: job(state="cancelled")),
        ("quiet_log", lambda: job(state="unknown")),
        ("other_error", lambda: job(failing={"t": "other"})),
    ],
)
def test_absence_is_no_fix(history, night, why, tonight):
    night(job(failing={"t": "fp"}))
    night(tonight())
    assert news(history)["fp"] == why and "0 fixed" in said(history)


def test_a_test_that_stays_disabled_is_never_fixed(history, night):
    night(job(failing={"t": "fp"}))
    for _ in range(4):
        night(job(skipped=["t"]))
        assert news(history).get("fp", "skipped") == "skipped"


def test_one_stall_in_many_jobs_is_one_entry(history, night):
    lines = {
        "a": "[09:02:56 TP4] waiting for a lock",
        "b": "[11:51:33 DP7 TP7] waiting for a lock",
        "c": "Killed",
    }
    stalls = {
        name: failure(name, specific=False, headline=Line(line=1, text=text)) for name, text in lines.items()
    }
    night(*(job(name, failures=[stall]) for name, stall in stalls.items()))
    assert len(news(history)) == 3 and "2 new" in said(history) and "In a, b of Nightly" in said(history)


def test_a_job_that_now_fails_in_its_tests_has_not_passed(history, night):
    night(job(failures=[failure("hang")]))
    night(job(failing={"t": "fp"}))
    assert news(history) == {"hang": "other_error", "fp": "new"}


def test_a_cause_is_fixed_only_where_it_passed(history, night):
    night(job("one", failing={"t": "fp"}), job("two", failing={"t": "fp"}), job("three", passed=["t"]))
    night(job("one", passed=["t"]), job("two", failing={"t": "fp"}), job("three", failing={"t": "fp"}))
    [item] = read_digest(history).still_failing
    assert (item.passes_in, item.spread_to) == (["one"], ["three"])
    night(job("three", passed=["t"]))
    assert news(history) == {"fp": "job_absent"} and "Did not run this time: one, two" in said(history)


def test_a_night_that_did_not_run_is_named_and_a_weekly_run_is_not_missed(ci, history, night):
    for ago in (7, 0):
        night(job(), workflow="Weekly", hours=0, created_at=ci.now - timedelta(days=ago))
    night(job(failing={"t": "fp"}))
    night(job(), workflow="CI", event="push", hours=30)
    assert news(history) == {"fp": "no_run"}
    assert "Nightly did not run" in said(history) and "Weekly" not in said(history)
    night(job(failing={"t": "fp"}), hours=18)
    assert news(history) == {"fp": "still_failing"} and "did not run the time before" in said(history)


def test_old_news_is_not_given_as_last_nights(history, night):
    assert "no run is recorded" in said(history)
    night(job(failing={"t": "fp"}))
    assert "no run since" in said(history).partition("\n")[0]
    assert news(history, "24h") == {"fp": "no_run"}
    night(job(failing={"t": "fp"}), created_at=datetime.now(UTC) - timedelta(hours=5))
    assert said(history).startswith("o/r: 0 new, 1 still failing, 0 fixed")


def test_a_long_run_counts_from_when_it_ended(ci, history, night):
    night(job(passed=["t"]))
    night(job(failing={"t": "fp"}, completed_at=ci.now + timedelta(hours=24 + 9)))
    night(job(), workflow="CI", event="push", hours=28)
    assert news(history) == {"fp": "new"}


def test_a_period_can_lie_in_the_past_or_span_a_whole_break(history, night):
    outcomes = [
        {"passed": ["t"]},
        {"failing": {"t": "fp"}},
        {"failing": {"t": "fp"}},
        *[{"passed": ["t"]}] * 2,
    ]
    days = [f"{night(job(**outcome)).created_at:%F}" for outcome in outcomes]
    assert [news(history, None, day).get("fp") for day in days] == [
        None,
        "new",
        "still_failing",
        "fixed",
        None,
    ]
    assert news(history, days[1], days[2]) == {"fp": "new"}
    assert news(history, days[0]) == news(history, "2w") == {"fp": "fixed"}


@pytest.mark.parametrize(
    ("period", "message"),
    [
        (["yesterday"], "a span such as 36h"),
        ([None, "2025-13-01"], "--until takes a date"),
        (["2025-02-02", "2025-02-01"], "after --until"),
        (["2999-01-01"], "in the future"),
    ],
)
def test_a_mistaken_period_is_named(history, period, message):
    with pytest.raises(AmdbotError, match=message):
        read_digest(history, *period)


def saying(fingerprint, text, test="t"):
    return failure(fingerprint, test, headline=Line(line=1, text=text))


@pytest.mark.parametrize(
    ("before", "tonight"),
    [
        ("TypeError: norm() missing 2 arguments", "TypeError: norm() missing 2 arguments"),
        ("[rank0]:E0102 09:51:31 jit.py:750] RuntimeError: no pass", "jit.JitError: RuntimeError: no pass"),
        ("no worker for request zqIWSYTFLo2frMW80KCz", "no worker for request BsHLLV166AFN5RB65fAq"),
    ],
)
def test_the_same_words_under_another_fingerprint_are_no_news(history, night, before, tonight):
    night(job(passed=["t", "u"]))
    night(job(passed=["u"], failures=[saying("a", before)]))
    history.save_ranking(read_digest(history).new[0], Ranking(suspects=[], waiting=[], note="Of the first"))
    night(job(passed=["u"], failures=[saying("b", tonight)]))
    assert news(history) == {"b": "still_failing"}
    [item] = read_digest(history).still_failing
    assert (item.last_green.sha, item.first.sha, item.runs) == ("c1", "c2", 2)

    night(job(failures=[saying("b", tonight), saying("c", tonight, "u")]))
    assert news(history) == {"b": "still_failing", "c": "new"}
    [item] = read_digest(history).still_failing
    assert (item.first.sha, item.runs, item.ranking.note) == ("c2", 3, "Of the first")
    night(job(passed=["t", "u"]))
    night(job(passed=["u"], failures=[saying("a", before)]))
    assert news(history) == {"a": "new"}
