"""Every page in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from amdbot.config import Settings
from amdbot.history import History, history_file
from amdbot.service.http.web.addresses import page_of
from tests.history.seeding import SITE
from tests.render.reports import full_report, marks_of
from tests.service.web.hostile import ATTACK, hostile, record_hostile
from tests.service.web.reading import kind_of

CHROMIUM = shutil.which("chromium")
PHONE = {"width": 360, "height": 740}
pytestmark = pytest.mark.skipif(
    not CHROMIUM and os.environ.get("REQUIRE_BROWSER") != "1", reason="there is no `chromium` on PATH"
)

# The lowest contrast of any text with what lies behind it, by the WCAG formula.
CONTRAST = """() => {
    const light = colour => {
        const [r, g, b] = colour.match(/[\\d.]+/g).map(v => v / 255)
            .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = e => {
        const colour = getComputedStyle(e).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
    };
    return Math.min(...[...document.body.querySelectorAll(":not(svg, svg *)")]
        .filter(e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()))
        .map(e => light(getComputedStyle(e).color) / light(behind(e))).map(r => Math.max(r, 1 / r)));
}"""

# What is tapped and is no word in a sentence must be 24 pixels each way, as WCAG asks.
SMALL_TARGETS = """() => [...document.querySelectorAll("input, button, summary, nav a, .grid td a, thead a")]
    .filter(e => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 24).map(e => e.outerHTML)"""


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "REQUIRE_BROWSER=1, but there is no `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def crawl(browser, first, *, each_kind=99, **options):
    """Follows the site's own links. No page may ask for anything but itself, or make Chromium complain."""
    with browser.new_context(viewport=PHONE, **options) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        found = [first]
        for url in found:
            assert page.goto(url).ok
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], url
            yield url.rpartition("/")[2], page
            links = page.eval_on_selector_all("a[href$='.html']", "links => links.map(a => a.href)")
            for link in links:
                if link not in found and sum(kind_of(link) == kind_of(other) for other in found) < each_kind:
                    found.append(link)
        assert set(requests) == set(found) and not complaints


def test_hostile_names_stay_text_on_every_served_page(browser, serve):
    with History(history_file(Settings.load(), "o/r")) as history:
        record_hostile(history)
    first, texts = f"{serve('password')}/ci/o/r/search.html", {}
    for name, page in crawl(browser, first, http_credentials={"username": "x", "password": "password"}):
        # The policy would stop a script anyway, so what counts is that no such element came to be.
        assert page.locator("script, img, [onerror]").count() == 0 and page.evaluate("window.hacked") is None
        links = page.eval_on_selector_all("a[href]", "links => links.map(a => a.getAttribute('href'))")
        assert all(link.startswith(SITE) or ":" not in link for link in links)
        texts[name] = page.text_content("body")
        assert "\u202e" not in texts[name]
    in_grid = ["the-workflow", "the-job"]
    expected = {
        "index.html": [
            *in_grid, "the-test", "the-summary", "the-error", "the-title", "the-commit", "the-author",
            "the-reason", "old-image", "new-image", "no-log", "the-runner",
        ],
        "grid.html": [*in_grid, "the-test", "the-error"],
        "platform-1.html": in_grid,
        "flaky.html": ["the-flake"],
        "runners.html": ["the-runner", "the-summary"],
        "figures.html": ["the-figure", "the-test"],
        "known.html": ["the-test", "the-error", "the-job"],
        "accuracy.html": ["the-title", "the-test", "the-error", "the-job"],
        "prs.html": ["the-title"],
        f"pr-{full_report().pr}.html": set(marks_of(full_report)) - {"the-workflow"},
    }  # fmt: skip
    in_results = ["the-test", "the-error", "the-job"]
    expected |= {
        page_of("test", hostile("the-test")): [*in_results, "the-summary", "the-figure", "the-runner"],
        page_of("cause", "fp"): [*in_results, "the-summary", "the-runner", "the-commit", "the-title"],
        page_of("runner", hostile("the-runner")): ["the-runner", "the-test", "the-error"],
        "search.html": [*in_results, "the-title", "the-summary", "the-runner"],
    }
    for name, marks in expected.items():
        assert [mark for mark in marks if mark + ATTACK not in texts[name]] == [], name


def test_the_example_is_labelled_and_readable_in_light_and_dark_on_a_phone(browser, example_site):
    seen = set()
    for name, page in crawl(browser, (example_site / "search.html").as_uri(), each_kind=1):
        seen.add(kind_of(name))
        assert page.evaluate(SMALL_TARGETS) == [], name
        assert "made up" in page.inner_text(".example")
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate(CONTRAST) >= 4.5, (name, scheme)
        assert len(backgrounds) == 2
        if name == "figures.html":
            plot = page.locator(".plot").first
            threshold = plot.locator(".threshold").bounding_box()["y"]
            assert plot.locator("circle").first.bounding_box()["y"] < threshold
            assert plot.locator("circle.failed").last.bounding_box()["y"] > threshold
    assert seen == {kind_of(file.name) for file in example_site.iterdir()}


def search(page, typed):
    page.fill("input", typed)
    with page.expect_navigation():
        page.press("input", "Enter")
    assert page.input_value("input") == typed
    return page.locator(".found li:visible").all_inner_texts()


def test_the_search_box_of_exported_files_works_with_no_server(browser, example_site):
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.goto((example_site / "flaky.html").as_uri())
        [found] = search(page, "BOUNDS indexerror")
        assert "out of bounds" in found
        [found] = search(page, "https://github.example/example/sglang/pull/499/files")
        assert "Free evicted pages" in found
        assert search(page, "<img src=x>") == [] and page.is_visible("#nothing")


def test_the_search_box_of_a_server_leads_to_an_error_s_page(browser, serve):
    with History(history_file(Settings.load(), "o/r")) as history:
        record_hostile(history)
    with browser.new_context(viewport=PHONE, http_credentials={"username": "", "password": "p"}) as context:
        page = context.new_page()
        page.goto(f"{serve('p')}/ci/o/r/")
        assert len(search(page, f"the-error{ATTACK}")) == 1 and page.locator("script, img").count() == 0
        page.click(".found a")
        assert page.url.endswith(page_of("cause", "fp"))


def test_on_a_phone_a_tap_opens_an_excerpt_and_the_grid_s_names_stay_in_view(browser, example_site):
    with browser.new_context(viewport=PHONE, has_touch=True) as context:
        page = context.new_page()
        page.goto(report := (example_site / "pr-1.html").as_uri())
        assert page.locator("summary a").count() == 0 and not page.locator(".log").first.is_visible()
        page.get_by_text("Excerpt of the log").first.tap()
        assert page.url == report and page.locator(".log").first.is_visible()
        page.goto((example_site / "grid.html").as_uri())
        assert page.eval_on_selector(".scroll", "card => (card.scrollLeft = 9999, card.scrollLeft)") > 0
        for text in ("TestKVCache::test_evict", "IndexError: index 16"):
            box = page.get_by_text(text).bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]
