"""Reports as input to `explain`: their forms, their limits, and what they may change of a log's verdict."""

import gzip
import json
import zipfile

import pytest

from amdbot import api
from amdbot.errors import AmdbotError
from amdbot.logs import find_logs
from amdbot.logs.junit import document
from tests.cli.project import GREEN, HANG, RED, actions_log
from tests.logs.junit.reports import CLEAN, FAILING, TEST, TRACE, case, report

SILENT = actions_log("Running the tests\n")
ONE_LINE = actions_log(f"F\nFAILED {TEST} - IndexError: list ind...\n1 failed in 0.02s\n")
OTHER = TRACE.replace("IndexError: list index out of range", "KeyError: 'größe'")


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def told(job):
    return [(failure.tests, [frame.path for frame in failure.frames][-1:]) for failure in job.failures]


def test_a_report_alone_is_judged_like_a_log(save):
    (job,) = api.explain(save("unit.xml", FAILING), changed=["pkg/cache.py"]).jobs
    (from_log,) = api.explain(save("unit.log", RED), changed=["pkg/cache.py"]).jobs
    assert (job.name, told(job)) == ("unit", [([TEST], ["pkg/cache.py"])])
    assert (job.related, job.failures[0].fingerprint) == (from_log.related, from_log.failures[0].fingerprint)


@pytest.mark.parametrize(
    ("base", "cleared"), [(FAILING, True), (RED, True), (CLEAN, False), (report(case(error=OTHER)), False)]
)
def test_a_report_and_its_base(save, base, cleared):
    found = api.explain(save("pr.xml", FAILING), changed=["pkg/other.py"], base_logs=[save("base", base)])
    assert (found.jobs[0].related == "unlikely") == cleared
    assert found.verdict != "unrelated"  # A report does not show that the run got to its end.


def test_standard_input(amdbot):
    (job,) = json.loads(amdbot("explain", "-", "--json", stdin=FAILING).stdout)["jobs"]
    assert job["failures"][0]["tests"] == [TEST]


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("utf-8", "ISO-8859-1").encode("latin-1"),
        lambda text: f"\n  {text}".replace("\n", "\r\n").encode(),
        lambda text: text.replace("?>\n", "?>\n<!DOCTYPE xml>\n<!-- made by hand -->").encode(),
        lambda text: (
            text.replace("\nE   Key", "\n\x1b[31mE   \x07Key").replace("evict\n", "evict&#27;[0m\n").encode()
        ),
        lambda text: text.replace("<testsuites ", '<testsuites xmlns="urn:junit" ').encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_report_as_it_is_saved_reads_as_a_clean_one(save, form):
    text = report(case(error=OTHER))
    (clean,), (saved,) = (api.explain(save("a.xml", content)).jobs for content in (text, form(text)))
    assert saved.failures == clean.failures and "größe" in clean.failures[0].headline.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE testsuite [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>', "entities"),
        ('<!DOCTYPE testsuite SYSTEM "report.dtd"><testsuite/>', "DTD"),
        (FAILING[:-40], r"cut off .* line \d"),
        (f'<testsuite xmlns="{"a" * 600}"/>', "namespace"),
        ("<coverage/>", "no JUnit report"),
        (report(*[case()] * 60), "more than 100 tags"),
        (report(case(error="x" * 9000)), "larger than"),
    ],
    ids=range(7),
)
def test_a_bad_report_is_refused_by_name(save, monkeypatch, content, message):
    monkeypatch.setattr(document, "MAX_TAGS", 100)
    monkeypatch.setattr(document, "MAX_REPORT_BYTES", 8000)
    with pytest.raises(api.AmdbotError, match=f"bad.xml .*{message}"):
        api.explain(save("bad.xml", content))


def test_a_log_stands_without_its_bad_report(save):
    found = api.explain(save("unit.log", RED), save("unit.xml", FAILING[:-40]))
    assert found.jobs[0].failures[0].tests == [TEST]
    assert "cut off" in found.notes[0]


@pytest.mark.parametrize("content", [report(), report(case(), suite='errors="1"')])
def test_a_report_that_lists_nothing_or_hides_a_failure_is_not_green(save, content):
    assert api.explain(save("a.xml", content)).verdict != "green"


def test_deep_nesting_is_read(save):
    nested = "<testsuite>" * 5000 + case(error=TRACE) + "</testsuite>" * 5000
    assert api.explain(save("a.xml", nested)).jobs[0].failures[0].tests == [TEST]


def test_secrets_are_masked_in_errors_and_ids(save):
    token = "ghp_" + "a1B2" * 9
    leaky = report(case(f"test_a[{token}]", f"E   ValueError: bad {token}"), case(f"test_b[{token}]"))
    (job,) = find_logs([str(save("a.xml", leaky))])
    assert token not in api.as_json(found := api.explain(job.reports[0].path))
    assert found.jobs[0].failures[0].tests == ["tests/test_cache.py::test_a[***]"]


@pytest.mark.parametrize("log", [SILENT, ONE_LINE])
def test_a_report_says_what_a_terse_log_does_not(save, log):
    (job,) = api.explain(save("unit.log", log), save("junit.xml", FAILING)).jobs
    assert told(job) == [([TEST], ["pkg/cache.py"])]


@pytest.mark.parametrize("log", [SILENT, actions_log(RED), actions_log(HANG)])
def test_a_clean_report_changes_nothing_of_a_red_job(save, log):
    alone = api.explain(save("unit.log", log), changed=["pkg/cache.py"])
    both = api.explain(save("unit.log", log), save("junit.xml", CLEAN), changed=["pkg/cache.py"])
    assert (both.verdict, both.jobs) == (alone.verdict, alone.jobs)


@pytest.mark.parametrize(
    ("more", "cleared"), [("", True), (HANG, False), ("upload: the bundle is invalid\n", False)]
)
def test_an_inherited_failure_in_a_report_does_not_hide_what_else_the_log_has(save, more, cleared):
    base = [save("base/unit.log", SILENT), save("base/junit.xml", FAILING)]
    own = save("unit.log", actions_log(f"Running the tests\n{more}")), save("junit.xml", FAILING)
    found = api.explain(*own, changed=["pkg/other.py"], base_logs=base)
    assert (found.jobs[0].related == "unlikely") == cleared


def test_a_report_on_one_side_only_blames_nobody(save):
    own = save("unit.log", ONE_LINE), save("junit.xml", FAILING)
    (job,) = api.explain(*own, changed=["pkg/other.py"], base_logs=[save("base.log", ONE_LINE)]).jobs
    assert job.related != "likely"
    assert "only one of the two runs has a test report" in " ".join(r.text for r in job.failures[0].reasons)


def test_a_retry_in_the_log_outweighs_the_first_trys_report(save):
    retried = GREEN.replace("PASSED", "RERUN ").splitlines()[0] + "\n" + GREEN
    assert api.explain(save("unit.log", retried), save("junit.xml", FAILING)).verdict == "green"


def test_a_failure_and_a_pass_of_one_name_are_no_retry_unless_the_runner_writes_retries_so(save):
    twins = '<testcase classname="a.B" name="c"><failure message="lost"/></testcase>'
    twins += '<testcase classname="a.B" name="c"/>'
    (job,) = api.explain(save("a.xml", f"<testsuite>{twins}</testsuite>")).jobs
    assert job.failures[0].tests == ["a.B.c"]


def test_every_failed_test_of_a_large_report_is_named(save):
    cases = [case(f"test_{n}", f"E   ValueError: {'odd' if n % 2 else 'even'} size") for n in range(60)]
    (job,) = api.explain(save("a.xml", report(*cases))).jobs
    assert len({test for failure in job.failures for test in failure.tests}) == 60


@pytest.mark.parametrize("zipped", [False, True])
def test_each_report_of_a_folder_goes_to_its_job(save, tmp_path, zipped):
    files = {
        "linux.log": RED,
        "junit-linux.xml": FAILING,
        "mac/job.log": RED,
        "mac/out/results.xml": FAILING,
        "arm/results.xml": FAILING,
        "windows/results.xml": FAILING,
        "surefire-reports/TEST-a.B.xml": CLEAN,
        "surefire-reports/TEST-a.C.xml": CLEAN,
        "surefire-reports/a.B.txt": "Tests run: 1",
        "pom.xml": "<project/>",
    }
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        for name, text in files.items():
            archive.write(save(f"run/{name}", text), name)
    jobs = find_logs([str(tmp_path / ("run.zip" if zipped else "run"))])
    assert {job.name: len(job.reports) for job in jobs} == {
        "linux": 1,
        "job": 1,
        "arm/results": 1,
        "windows/results": 1,
        "surefire-reports": 2,
    }


@pytest.mark.parametrize(
    "cases",
    [
        f"<testcases>{case(error=TRACE)}</testcases>",
        f'<testcase name="outer">{case(error=TRACE)}</testcase>',
        case(error=TRACE) + case().replace("</", "<skipped/></"),
        case(error=TRACE).replace("range", "range&#55357;&#xDE00;&#xFFFF;"),
    ],
    ids=["in a wrapper", "in a case", "then skipped", "halves of an emoji"],
)
def test_a_failure_is_not_lost(save, cases):
    (job,) = api.explain(save("unit.xml", report(cases))).jobs
    assert [failure.tests for failure in job.failures] == [[TEST]]


def test_too_many_cases_are_refused_before_they_are_parsed(save, monkeypatch):
    monkeypatch.setattr(document, "MAX_CASES", 2)
    with pytest.raises(AmdbotError, match="more than 2 tests"):
        api.explain(save("unit.xml", report(case() * 3)[:-20]))


def test_entities_are_named_as_the_cause_whatever_the_doctype_is_called(save):
    with pytest.raises(AmdbotError, match="DTD or entities"):
        api.explain(save("unit.xml", '<!DOCTYPE lolz [<!ENTITY a "b">]><testsuite name="&a;"/>'))
