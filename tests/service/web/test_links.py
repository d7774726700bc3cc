"""From the fake GitHub, through a real sync and triage, to the links on the served pages."""

import httpx

from amdbot.service.http.web.addresses import page_of
from tests.cli.project import GREEN, RED, actions_log
from tests.service.web.reading import Page, crawl

GUILTY = {
    "pkg/cache.py": "@@ -2 +2 @@ def evict(items):\n-    return items[1:]\n+    return items[len(items)]"
}
TEST = "tests/test_cache.py::test_evict"


def test_the_pages_lead_to_the_logs_commits_comparisons_and_prs_that_github_has(fake_github, amdbot, serve):
    def unit(run, output):
        outcome, log = "failure" if output is RED else "success", actions_log(output, failed=output is RED)
        return run.job("unit", outcome, log=log, steps=[("Run pytest -v", outcome)], runner="gpu 1/a")

    repo = fake_github.repo("o/r")
    green = unit(repo.run(), GREEN)
    guilty = repo.commit("Evict by length", GUILTY)
    repo.commit("Explain it", {"README.md": "@@ -1 +1 @@\n-a\n+b"})
    red = unit(repo.run(), RED)
    pull = repo.pull(7, {"docs/a.md": "@@ -1 +1 @@\n-a\n+b"}, title="Mend a typo")
    held = unit(pull.run(), RED)
    assert amdbot("sync", "--repo", "o/r").returncode == 0
    assert amdbot("triage", "--pr", "7", "--repo", "o/r").returncode == 0

    with httpx.Client(
        base_url=f"{serve('key')}/ci/o/r/", auth=("", "key"), trust_env=False, verify=False
    ) as client:
        pages = crawl(lambda name: client.get(name).raise_for_status().text)

        def search(typed):
            return Page(client.get("search.html", params={"q": typed}).text).own_links

        index, test = pages["index.html"], pages[page_of("test", TEST)]
        [cause] = search("list index out of range")
        assert search(pull.url) == search("#7") == search("typo") == {"pr-7.html"}
        assert search("gpu 1/a") == {page_of("runner", "gpu 1/a")}
        assert page_of("test", TEST) in search("cache test_evict")

    def outside(page):
        return {link.partition("#")[0] for link in page.links.keys() - page.own_links}

    logs = {green.url, red.url, held.url}
    commits = {f"{repo.url}/commit/{job.run.sha}" for job in (green, red, held)}
    range_ = {f"{repo.url}/compare/{green.run.sha}...{red.run.sha}", f"{repo.url}/commit/{guilty}"}
    assert logs | range_ <= outside(index) and {"pr-7.html", cause} <= index.own_links
    assert outside(pages[cause]) == logs | commits | range_
    assert outside(test) == outside(pages[page_of("runner", "gpu 1/a")]) == logs | commits
    assert any(link.startswith(f"{red.url}#step:") for link in test.links)
    assert {pull.url, held.url, red.url} <= outside(pages["pr-7.html"])
    assert {cause, page_of("test", TEST)} <= pages["pr-7.html"].own_links
    assert outside(pages["prs.html"]) == {f"{repo.url}/commit/{held.run.sha}"}
    assert set().union(*map(outside, pages.values())) == logs | commits | range_ | {
        pull.url,
        f"{pull.url}/files",
    }
