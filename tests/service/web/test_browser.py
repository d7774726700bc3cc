"""Every page in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from amdbot.config import Settings
from amdbot.demo.history import write_example_site
from amdbot.history import History, history_file
from tests.history.seeding import SITE
from tests.render.reports import full_report, marks_of
from tests.service.web.hostile import ATTACK, record_hostile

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


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "REQUIRE_BROWSER=1, but there is no `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def crawl(browser, first, **options):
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
            found += [link for link in dict.fromkeys(links) if link not in found]
        assert set(requests) == set(found) and not complaints


def test_hostile_names_stay_text_on_every_served_page(browser, serve):
    with History(history_file(Settings.load(), "o/r")) as history:
        record_hostile(history)
    first, texts = f"{serve('password')}/ci/o/r/index.html", {}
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
        "grid.html": in_grid,
        "platform-1.html": in_grid,
        "flaky.html": ["the-flake"],
        "runners.html": ["the-runner", "the-summary"],
        "figures.html": ["the-figure", "the-test"],
        "known.html": ["the-test", "the-error", "the-job"],
        "accuracy.html": ["the-title", "the-test", "the-error", "the-job"],
        "prs.html": ["the-title"],
        f"pr-{full_report().pr}.html": set(marks_of(full_report)) - {"the-workflow"},
    }  # fmt: skip
    for name, marks in expected.items():
        assert [mark for mark in marks if mark + ATTACK not in texts[name]] == [], name


def test_the_example_is_labelled_and_readable_in_light_and_dark_on_a_phone(browser, tmp_path):
    first, seen = write_example_site(tmp_path / "site", [full_report()]), set()
    for name, page in crawl(browser, first.as_uri()):
        seen.add(name)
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
    assert seen == {file.name for file in first.parent.iterdir()}
