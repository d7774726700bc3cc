import pytest

from amdbot.errors import AmdbotError
from amdbot.model import JobReport
from amdbot.render.one_job import find_job, name_for_logs

SHARD = "stage-b-test-1-gpu-small-amd (linux-mi325-1gpu-sglang, {})"
NAMES = [SHARD.format(1), SHARD.format(11), "lint", "lint", "lint-docs", "night/mi35x/decode"]
JOBS = [JobReport(id=100 + n, name=name, workflow=f"W{n}") for n, name in enumerate(NAMES)]


@pytest.mark.parametrize(
    ("name", "index"),
    [
        (SHARD.format(1), 0),
        ("stage-b-test-1-gpu-small-amd (1)", 0),  # As a report shortens it.
        ("small 11", 1),
        ("W3 / lint", 3),
        ("DOC", 4),
        ("https://github.example/o/r/actions/runs/1/job/102#step:3:1", 2),
        ("decode.log", 5),
        ("/tmp/night/mi35x/decode.log.gz", 5),
    ],
)
def test_a_job_is_found(name, index):
    assert find_job(name, JOBS) is JOBS[index]


@pytest.mark.parametrize(
    ("name", "jobs", "said"),
    [
        ("lint", JOBS, "fits 2 jobs. Name one of `W2 / lint`, `W3 / lint`$"),
        ("wheel", JOBS, "fits none .* `lint-docs`, `night/mi35x/decode`$"),
        ("a", [JobReport(id=n, name="a") for n in (1, 2)], "Name one of `1`, `2`$"),
        ("lint", [], "no job failed"),
    ],
)
def test_otherwise_the_error_lists_the_choices(name, jobs, said):
    with pytest.raises(AmdbotError, match=said):
        find_job(name, jobs)


@pytest.mark.parametrize(
    ("logs", "name", "notes"),
    [
        (["unit"], "unit", 0),
        (["a", "b"], "unit", 0),
        (["unit-1", "unit-2"], "unit", 0),
        (["unit-1", "unit-2", "lint"], "unit", 1),
        (["unit-1", "lint"], None, 0),
    ],
)
def test_for_local_logs_it_is_the_jobs_name_unless_it_picks_one_of_several(logs, name, notes):
    given, said = name_for_logs("unit", logs)
    assert (given, len(said)) == (name, notes)
