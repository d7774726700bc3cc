"""`history --error`, and the pages' search box."""

import pytest

from amdbot.errors import AmdbotError
from amdbot.history import Question
from amdbot.history.pulls import save_pull
from amdbot.history.queries.find import everything, find
from amdbot.history.queries.search import LONGEST_QUERY
from amdbot.model import Line, PullRequest
from tests.history.seeding import SITE, failure, job
from tests.render.reports import report

BOUNDS = "IndexError: index 16 is out of bounds"
ODD = r"""disk 100% full: "a_b" NEAR(c) C:\tmp it's *"""


def error(fingerprint, text, *tests, **fields):
    return failure(fingerprint, *tests, headline=Line(line=1, text=text), **fields)


@pytest.fixture(autouse=True)
def recorded(ci):
    ci.run(job("unit (shard 1)", failures=[error("8c2b6638", BOUNDS, "kv.py::test_evict")], runner="gpu-1"))
    ci.run(job("lint", failures=[error("aa11bb22", ODD, summary="No space")], passed=["kv.py::test_fill"]))
    failing = job("unit (shard 2)", failures=[error("8c2b6638", BOUNDS, "moe.py")], runner="gpu-2")
    ci.pull(12, failing, title="Share prefix pages", sha="p12")
    ci.pull(123, job("lint"), title="Tidy imports", sha="p123")
    ci.history.save_report(report(pr=77, title="Only triaged"))


def results(ci, **question):
    return [(entry.sha, entry.test) for entry in ci.ask("search", Question(**question), 10)]


def found(ci, typed):
    answer = find(ci.history.db, typed, 10)
    names = [each.name for each in [*answer.tests, *answer.jobs, *answer.runners]]
    return [*(pr.number for pr in answer.prs), *(cause.fingerprint for cause in answer.causes), *names]


def test_an_error_is_found_by_its_words_in_any_order_and_case(ci):
    on_pr, on_main = ("p12", "moe.py"), ("c1", "kv.py::test_evict")
    assert results(ci, error="BOUNDS  indexerror") == [on_pr, on_main]
    assert results(ci, error="bounds", main_only=True) == results(ci, error="index", test="kv") == [on_main]
    assert results(ci, error="bounds", pr=12) == results(ci, runner="GPU-2") == [on_pr]
    assert results(ci, error="space disk") == [("c2", None)]
    assert results(ci, error="bounds disk") == results(ci, pr=10**30) == []


@pytest.mark.parametrize("typed", ["%", '"a_b"', "NEAR(c)", "C:\\tmp", "\\", "it's", "*", ODD])
def test_signs_match_themselves(ci, typed):
    assert results(ci, error=typed) == [("c2", None)] and found(ci, typed) == ["aa11bb22"]


@pytest.mark.parametrize(
    "typed", ["Index%16", "b_unds", "' OR 1 --", "disk OR bounds", "{}", "z\0z", "\udcff"]
)
def test_signs_are_no_syntax(ci, typed):
    assert results(ci, error=typed) == found(ci, typed) == []


@pytest.mark.parametrize(
    ("typed", "why"), [(" \t\0", "empty"), ("x" * (LONGEST_QUERY + 1), "500 characters")]
)
def test_empty_and_long_input_is_refused(ci, typed, why):
    for ask in (lambda: results(ci, error=typed), lambda: results(ci, test=typed), lambda: found(ci, typed)):
        with pytest.raises(AmdbotError, match=why):
            ask()


def test_the_most_words_that_fit_are_taken(ci):
    assert found(ci, " ".join(chr(0x4E00 + n) for n in range(LONGEST_QUERY // 2))) == []


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        *((form, [12]) for form in ["12", " #12 ", "PR 12", "pr#12", "O/R#12", "prefix share"]),
        *((f"{SITE}/pull/12{tail}", [12]) for tail in ["", "/files", "#issuecomment-9", "?w=1"]),
        ("https://github.example/other/repo/pull/12", []),
        ("77", [77]),
        ("kv.py", ["kv.py::test_evict", "kv.py::test_fill"]),
        ("8C2B", ["8c2b6638"]),
        ("ci / unit", ["unit (shard 2)", "unit (shard 1)"]),
        ("gpu-", ["gpu-2", "gpu-1"]),
    ],
)
def test_the_box_finds_each_kind_of_thing(ci, typed, expected):
    assert found(ci, typed) == expected


def test_a_log_s_address_finds_its_job_and_its_errors(ci):
    [entry] = ci.ask("search", Question(pr=12), 1)
    assert found(ci, f"{entry.url}?pr=12#step:5:40") == found(ci, entry.url) == ["8c2b6638", "unit (shard 2)"]
    assert found(ci, f"<{entry.url.upper()}#annotation:3:1>") == found(ci, entry.url)


@pytest.mark.parametrize("tail", ["", "/", "?pr=3", "/attempts/2?pr=3", "#summary-9", "/workflow", "/job/0"])
def test_a_run_s_address_finds_its_jobs_with_the_failed_first(ci, tail):
    run = ci.run(job("a"), job("b", failing={"t": "its-own"}), url=f"{SITE}/actions/runs/70000")
    assert found(ci, run.url + tail) == ["its-own", "b", "a"]
    assert found(ci, f"{run.url}0{tail}") == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"FAILED kv.py::test_evict - {BOUNDS}", ["8c2b6638", "kv.py::test_evict"]),
        ("10:00:01Z FAILED kv.py::test_evict - IndexError: ind...", ["8c2b6638", "kv.py::test_evict"]),
        (f"FAILED kv.py::test_new - {BOUNDS}", ["8c2b6638"]),
        ("kv.py::test_evict FAILED [ 50%]", ["kv.py::test_evict"]),
        ("FAILED op.py::test_op[aten::add - b c] - ...", ["op.py::test_op[aten::add - b c]"]),
        ("FAIL: test_decode (__main__.TestFp8.test_decode)", ["op.py::TestFp8::test_decode"]),
        ("ERROR: test_decode (op.TestFp8)", ["op.py::TestFp8::test_decode"]),
        ("TestFp8.test_decode", ["op.py::TestFp8::test_decode"]),
    ],
)
def test_a_test_runner_s_line_finds_its_test_and_its_error(ci, line, expected):
    cases = [
        "TestFp8::test_decode",
        "TestBf16::test_decode",
        "test_op[aten::add - b c]",
        "test_op[aten::mul]",
    ]
    ci.run(job(passed=[f"op.py::{case}" for case in cases]))
    assert found(ci, line) == expected


@pytest.mark.parametrize("run_comes_first", [True, False])
def test_a_fork_s_runs_are_found_by_their_pr_once_its_number_is_known(ci, run_comes_first):
    about = dict.fromkeys(["title", "author", "url", "head_branch", "head_repo", "base_branch"], "x")
    steps = [
        lambda: ci.pull(55, job(failing={"t": "fp"}), pr=None, head_repo="fork/r", sha="forked"),
        lambda: save_pull(ci.history.db, PullRequest(number=55, head_sha="forked", **about)),
    ]
    for step in steps if run_comes_first else reversed(steps):
        step()
    ci.run(job(failing={"u": "fp"}), sha="forked")
    assert found(ci, "#55") == [55] and results(ci, pr=55) == [("forked", "t")]


def test_a_pasted_error_is_found_with_other_numbers_and_says_so(ci):
    answer = find(ci.history.db, "2026-01-05T10:00:01Z IndexError: index 99 is out of bounds", 10)
    assert [(cause.headline, cause.jobs) for cause in answer.causes] == [(BOUNDS, 2)]
    assert answer.instead == "IndexError: index is out of bounds"
    assert find(ci.history.db, BOUNDS, 10).instead is None


def test_a_search_cannot_confirm_a_secret_that_an_older_release_stored(ci):
    secret = "ghp_" + "k7Qz" * 9
    ci.history.db.execute("UPDATE causes SET headline = ?", [f"denied for {secret}"])
    assert results(ci, error="denied") and found(ci, "denied")
    assert results(ci, error=secret[:9]) == found(ci, secret[:9]) == []


def test_everything_is_listed_with_the_tests_that_failed_first(ci):
    listed = everything(ci.history.db, 2)
    assert [test.name for test in listed.tests] == ["moe.py", "kv.py::test_evict"]
    assert len(listed.prs) == len(listed.causes) == len(listed.jobs) == len(listed.runners) == 2
