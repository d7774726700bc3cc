import pytest

from amdbot import model
from amdbot.config import load_profile
from amdbot.model import CoveringTest, Edit, JobFacts, LogReading, NewFlag, Registration
from amdbot.triage import plan
from amdbot.triage.report.coverage import jobs_that_could_run
from tests.triage.scene import CODE, DOCS, Scene

PATH = "test/registered/test_a.py"
SUITE = "stage-b-test-1-gpu-small-amd"


def scene(**registration):
    built = Scene(Edit(path=PATH, role="test"), profile=load_profile("sglang"))
    entries = [Registration(**{"hardware": "amd", "suite": SUITE} | registration)]
    built.source = {
        "has_tree": True,
        "covering_tests": [CoveringTest(test=PATH, covers=PATH, how="changed", registrations=entries)],
    }
    return built


def ran(outcome, test=PATH):
    return LogReading(outcome="passed", tests=[model.TestResult(test=test, outcome=outcome)])


@pytest.mark.parametrize(
    ("state", "reading", "status"),
    [
        ("passed", ran("passed"), "passed"),
        ("passed", ran("skipped"), "skipped"),
        ("failed", ran("failed"), "failed"),
        ("failed", ran("failed", "test/registered/test_earlier.py"), "not_reached"),
        ("pending", None, "queued"),
        ("skipped", None, "not_run"),
        ("passed", None, "unknown"),
        ("passed", ran("passed", "test_a.py"), "unknown"),
    ],
)
def test_a_test_passed_only_if_a_log_says_so(state, reading, status):
    (entry,) = scene().job(f"{SUITE} (linux, 1)", state, reading, url="https://x.example").report().coverage
    assert (entry.hardware, entry.status, entry.url) == ("AMD", status, "https://x.example")


@pytest.mark.parametrize(
    ("registration", "status"),
    [
        ({"disabled": "hangs"}, "disabled"),
        ({"nightly": True, "suite": "n"}, "nightly_only"),
        ({"nightly": True}, "nightly_only"),
        ({"suite": "typo"}, "not_run"),
    ],
)
def test_a_test_that_pr_ci_never_runs(registration, status):
    report = scene(**registration).job(SUITE, "passed", ran("passed", "other.py")).report()
    assert [entry.status for entry in report.coverage] == [status]
    nightly = " AMD tests this only nightly." if status == "nightly_only" else ""
    assert report.tested == f"CI ran no test of the 1 changed file.{nightly}"


def test_a_link_by_name_is_owned_up_to_and_nightly_hardware_is_named():
    source = "python/sglang/models/owl.py"
    built = Scene(Edit(path=source), profile=load_profile("sglang")).job("quick", "passed", ran("passed"))
    entries = [
        Registration(hardware="cuda", suite="quick"),
        Registration(hardware="amd", suite="n", nightly=True),
    ]
    test = CoveringTest(test=PATH, covers=source, how="named", via="names `Owl-7B`", registrations=entries)
    built.source, built.run = {"has_tree": True, "covering_tests": [test]}, {"workflow": "PR Test Base"}
    report = built.report()
    assert {entry.via for entry in report.coverage} == {"names `Owl-7B`"}
    assert report.tested == (
        "Tests ran for 1 of 1 changed file, on NVIDIA. The link is only by name. AMD tests this only nightly."
    )


def test_only_the_green_logs_of_the_tests_suite_are_fetched():
    built = scene().job(f"{SUITE} (0)", "passed").job("stage-c-amd", "passed").job(f"{SUITE} (1)", "pending")
    assert [job.name for job in plan.coverage_logs(built.build(), built.profile)] == [f"{SUITE} (0)"]


def test_a_job_of_another_name_runs_the_suite_that_its_workflow_names():
    built = scene().job("kernels-amd", "pending")
    built.facts[1] = JobFacts(suites=[SUITE])
    assert [entry.status for entry in built.report().coverage] == ["queued"]


def test_a_subproject_s_test_is_sought_in_the_jobs_named_after_it():
    built = scene().job("call / video-gen-test (0)", "passed").job(SUITE, "passed")
    test = CoveringTest(test="python/pkg/video_gen/test/test_a.py", covers="a.py", how="imports")
    assert [job.id for job in jobs_that_could_run(test, built.build(), built.profile)] == [1]


def test_an_untested_change_is_called_out():
    built = Scene(Edit(path="python/sglang/a.py"), profile=load_profile("sglang"))
    built.job("base-b-test", "skipped").job("pr-test-finish", "passed")
    built.run = {"workflow": "PR Test", "conclusion": "success"}
    built.source = {
        "has_tree": True,
        "new_flags": [NewFlag(name="USE_FAST", path="python/sglang/a.py", line=4)],
    }
    report = built.report()
    assert [entry.status for entry in report.coverage] == ["none_found"]
    assert report.tested == "No test is close to the 1 changed file. Broader tests may still run that code."
    assert report.coverage_warnings == [
        "No AMD run exists for this commit.",
        "`PR Test` is green, but tested nothing.",
        "No test or workflow sets `USE_FAST` (`python/sglang/a.py:4`), so only its default was tested.",
    ]


@pytest.mark.parametrize(("edit", "is_unknown"), [(CODE, True), (DOCS, False)])
def test_without_the_tree_the_report_says_that_it_cannot_tell(edit, is_unknown):
    assert str(Scene(edit).job("unit", "passed").report().tested).startswith("Not known") == is_unknown
