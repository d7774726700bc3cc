"""What the pages say, and where they lead."""

import re

import pytest

from amdbot.history import health_of
from amdbot.history.queries.values import Point
from amdbot.model import Measurement
from amdbot.service.http.web import Site, site, write_site
from amdbot.service.http.web.addresses import page_of
from amdbot.service.http.web.plot import BOTTOM, DIGIT_WIDTH, TOP, plot
from tests.history.seeding import CI, SITE, failure, job, lasting
from tests.render.reports import full_report, report
from tests.service.web.reading import crawl, read


@pytest.fixture
def ci(history):
    return CI(history)


def exported(folder):
    pages = crawl(lambda name: (folder / name).read_text(encoding="utf-8"))
    assert set(pages) == {file.name for file in folder.iterdir()}
    return pages


def test_the_example_has_no_dead_link_and_tells_one_story(example_site):
    pages = exported(example_site)

    def follow(page, label):
        return pages[page.link(label)]

    for number in (1, 2):
        name = f"pr-{number}.html"
        about = [pages[link] for link in pages[name].own_links if link.startswith("cause-")]
        assert about and all(name in page.links for page in about)
    assert "pr-2.html" in follow(pages["pr-2.html"], "TestRowScale::test_fp16").links
    mismatch = follow(pages["pr-1.html"], "Version mismatch")
    assert "The image changed" in mismatch.text and "pr-1.html" in pages["index.html"].links
    gpt_oss = page_of("test", "test/registered/core/test_gpt_oss_1gpu.py")
    assert gpt_oss in pages["pr-1.html"].links and gpt_oss in pages["known.html"].links
    assert "Known issue #391" in pages[gpt_oss].text
    hang = follow(pages["pr-1.html"], "GPU hang")
    runner = follow(hang, "mi325-runner-3")
    assert "sick" in runner.text and follow(runner, "GPU hang") is hang
    assert follow(pages["flaky.html"], "Memory access fault") is follow(
        pages["pr-1.html"], "GPU memory fault"
    )
    assert "Broken on main" in follow(pages["figures.html"], "test_bench_serving.py").text
    wrong = follow(pages["accuracy.html"], "#499").text
    assert "runs nothing that this PR changes" in wrong and "This verdict is scripted" in wrong


def test_any_name_gets_a_safe_file_of_its_own(ci, tmp_path):
    names = [
        "../../x",
        "a/B",
        "a/b",
        "CON",
        "テスト",
        "t[a b?c#d%2F]",
        "-",
        "x" * 3000,
        "x" * 3001,
        "nul\0.py",
    ]
    ci.run(*(job(f"job {n}", failing={name: name}, runner=name) for n, name in enumerate(names)))
    pages = exported(write_site(ci.history, tmp_path / "site").parent)
    assert all(re.fullmatch(r"[a-z][\w-]{1,64}\.html", name, re.ASCII) for name in pages)
    for subject in ("test", "cause", "runner"):
        assert len({name.lower() for name in pages if name.startswith(f"{subject}-")}) == len(names)
        for name in names:
            assert read(ci.history, page_of(subject, name)).text == pages[page_of(subject, name)].text


def test_a_large_export_keeps_the_tests_that_failed_and_links_to_no_other(ci, tmp_path, monkeypatch):
    monkeypatch.setattr(site, "MOST_EXPORTED", 2)
    ci.run(job(passed=["a", "b", "c"], failing={"z": "fp"}))
    pages = exported(write_site(ci.history, tmp_path / "site").parent)
    assert {name for name in pages if name.startswith("test-")} == {
        page_of("test", "z"),
        page_of("test", "a"),
    }
    assert "the first 2" in pages["search.html"].text
    assert page_of("test", "c") in read(ci.history, "platform-1.html").links


def test_what_a_report_names_and_history_lacks_is_no_link(ci):
    ci.history.save_report(stored := full_report())
    assert read(ci.history, f"pr-{stored.pr}.html").own_links == set()
    with health_of(ci.history) as health:
        assert Site(health).answer(page_of("test", "never"))[0] == 404


def test_a_test_s_page_has_its_errors_results_and_links_on_main_and_on_prs(ci):
    ci.spell(".xx")
    ci.pull(7, job(failing={"t": "other", "u": "not-its-own"}, runner="gpu-1"), title="Seven", sha="abc")
    page = read(ci.history, page_of("test", "t"))
    assert "Broken on main" in page.text and "not-its-own" not in page.text
    assert re.search(r"Error: fp 2 jobs, 2 on main .* Error: other 1 job, none on main", page.text)
    assert "2 of 3 failed 1 of 1 failed" in page.text
    assert {page_of("cause", "fp"), page_of("runner", "gpu-1"), "pr-7.html"} <= page.own_links
    assert page.link("abc") == f"{SITE}/commit/abc"
    untriaged = read(ci.history, "pr-7.html")
    assert (
        "amdbot triage --pr 7 --repo o/r" in untriaged.text and untriaged.link("GitHub") == f"{SITE}/pull/7"
    )


def test_a_test_s_page_says_of_a_break_what_broken_now_does(ci):
    flaky, steady, mended = "f.py::flaky", "f.py::steady", "f.py::mended"
    for colour in ".x.x.":
        ci.run(job(failing={flaky: "fp"} if colour == "x" else {}, passed=[flaky, steady, mended, "f.pyi"]))
    ci.run(job(failing={flaky: "fp", mended: "over"}, passed=[steady]))
    ci.run(job(failing={flaky: "fp"}, passed=[steady, mended]))
    for name in ("index.html", page_of("test", flaky), page_of("cause", "fp")):
        assert "known to be flaky" in read(ci.history, name).text

    ci.run(job(passed=[flaky, mended], failing={steady: "fp"}))
    ci.run(job(passed=[mended], failing={steady: "fp", flaky: "fp"}), job("gpu", failing={"g.py": "fp"}))
    pages = {test: read(ci.history, page_of("test", test)).text for test in (flaky, steady, mended, "f.pyi")}
    assert [test for test, text in pages.items() if "Broken on main" in text] == [flaky, steady]
    assert [test for test, text in pages.items() if "no open break" in text] == [mended, "f.pyi"]
    assert [test for test, text in pages.items() if "Flaky on CI / unit" in text] == [flaky]
    assert "known to be flaky" not in pages[flaky] + read(ci.history, "index.html").text
    assert "On CI / unit Flaky" in pages[flaky]
    assert "It is no open break" in read(ci.history, page_of("cause", "over")).text


@pytest.mark.parametrize(("red", "asked"), [("f.py", "f.py::case"), ("f.py::case", "f.py")])
def test_a_file_and_its_cases_show_each_other_s_breaks_and_flakes(ci, red, asked):
    ci.run(job(passed=["f.py", "f.py::case"]))
    ci.pull(1, job(failing={red: "luck"}), job(attempt=2))
    ci.run(job(failing={red: "fp"}))
    text = read(ci.history, page_of("test", asked)).text
    assert re.search(f"Broken on main.* In {red} .*Flaky.* In {red} ", text)


def test_a_cause_s_page_counts_each_pr_from_a_fork_once(ci):
    for number, known in [(7, None), (7, 7), (8, None), (8, None)]:
        ci.pull(number, job(failing={"t": "fp"}), pr=known, head_repo="fork/r", title=f"Fork {number}")
    ci.run(job(failing={"t": "fp"}), branch="release")
    page = read(ci.history, page_of("cause", "fp"))
    assert "none on main, and in 2 PRs" in page.text and "PRs Fork 8 (log) #7 Fork 7 (log)" in page.text


def test_flaky_shows_the_commonest_error_and_leads_to_a_failure_that_only_prs_had(ci):
    logs = []
    for number, error in enumerate(["common", "common", "common", "rare"], 1):
        run = ci.pull(number, job(failing={"t": error}, **lasting(9)), job(**lasting(9, attempt=2)))
        logs.append(run.jobs[0].url)
    page = read(ci.history, "flaky.html")
    assert "Error: common Its commonest error: 3 of 4 failures" in page.text and "rare" not in page.text
    assert "never on main" in page.text and page.link("log") == logs[2]
    own = read(ci.history, page_of("test", "t"))
    assert set(logs) <= set(own.links) and "Error: rare" in own.text and "failed and passed" in own.text


def test_the_grid_names_each_test_in_full_and_its_errors_with_no_hover(ci):
    names = [
        "f.py::TestFp8::test_decode",
        "f.py::TestBf16::test_decode",
        "test_op[aten::add]",
        "a/t.py",
        "b/t.py",
    ]
    ci.run(job(failing=dict.fromkeys(names, "old")), job("build", failures=[failure("no-test")]))
    ci.run(job(failing={names[0]: "new"}))
    page = read(ci.history, "grid.html")
    assert [page.links[page_of("test", name)] for name in names] == [[name] for name in names]
    assert f"{names[0]} Error: new Error: old 12" in page.text and "build Error: no-test" in page.text


def test_runs_of_no_known_commit_have_a_column_each(ci):
    for colour in (job(passed=["t"]), job(failing={"t": "fp"})):
        ci.run(colour)
    ci.history.db.execute("UPDATE runs SET sha = '', url = NULL")
    assert [cell.state for cell in ci.ask("grid", "CI").platforms[0].rows[1].cells] == ["failed", "passed"]
    assert "commits that these runs tested are not recorded" in read(ci.history, "index.html").text


def test_holds_up_leads_to_the_stored_report(ci):
    ci.spell(".x")
    ci.pull(7, job(failing={"t": "fp"}))
    ci.history.save_report(report(pr=7))
    assert read(ci.history, "index.html").link("#7") == "pr-7.html"


def test_a_runner_with_no_peers_and_a_full_disk_is_shown(ci):
    for _ in range(8):
        ci.run(job(failures=[failure("full", kind="disk_full")], runner="alone"))
    assert "jobs may be red on a sick runner" in read(ci.history, "index.html").text
    for name in ("runners.html", page_of("runner", "alone")):
        page = read(ci.history, name)
        assert "sick" in page.text and "no job to compare" in page.text
        assert page_of("cause", "full") in page.links


def drawn(values, threshold=None):
    return plot([Point(value=v, threshold=threshold, failed=False, sha="", at=0, url=None) for v in values])


@pytest.mark.parametrize("odd", [[0], [0] * 6, [40_000]])
@pytest.mark.parametrize("threshold", [None, 3750])
def test_a_far_off_value_does_not_flatten_a_trend(odd, threshold):
    picture = drawn([*range(3900, 3850, -10), *odd, *range(3850, 3800, -10)], threshold)
    assert picture.dots[-1][1] - picture.dots[0][1] > (BOTTOM - TOP) / 4
    assert [point.value for point in picture.off_scale] == odd
    assert all(TOP <= y <= BOTTOM for _, y, _ in picture.dots)


@pytest.mark.parametrize(
    "values", [[0], [0, 0, 3, 0], [0, 1, 2, 0, 3], [3820] * 19 + [3821, 3310], [-1, 0, 1]]
)
def test_ordinary_values_stay_on_the_scale(values):
    assert drawn(values).off_scale == []


def test_a_figure_in_the_millions_is_written_whole(ci):
    for value in (1_234_567, 1_250_000, 0):
        ci.run(
            job(reading={"measurements": [Measurement(test="t", name="tokens", value=value, limit=1.2e6)]})
        )
    text = read(ci.history, "figures.html").text
    assert "threshold 1,200,000" in text and "1,234,567" in text and "Off the scale, as rings: 0" in text
    picture = drawn([1_234_567, 1_250_000])
    assert all(DIGIT_WIDTH * len(label) < picture.left for _, label in picture.ticks)
