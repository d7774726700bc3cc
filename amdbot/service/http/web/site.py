"""One repository's pages. They link to each other by bare file name, so files and server show the same."""

import re
from collections.abc import Iterator
from functools import cached_property
from math import ceil

from amdbot.errors import AmdbotError
from amdbot.history import WINDOW_DAYS, Health
from amdbot.history.queries import names
from amdbot.history.queries.accuracy import WORDS
from amdbot.history.queries.activity import Activity, Subject, newest_failure
from amdbot.history.queries.figures import figures_of_test
from amdbot.history.queries.find import Found, everything, find
from amdbot.history.queries.grid import grids_of_test
from amdbot.history.queries.search import LONGEST_QUERY, checked
from amdbot.history.queries.series import platform_names
from amdbot.model import TestId
from amdbot.service.http.web.addresses import Key, Links, grid_page, page_of
from amdbot.service.http.web.markup import render

PER_PAGE = {"index": 20, "runners": 100, "figures": 18, "prs": 100}
"""The lists that go on over `NAME-2.html` and further pages."""
MOST_FOUND = 30
MOST_OWN_FLAKES = 5
MOST_EXPORTED = 1000
"""Of the tests, of the causes, of the runners, and of the PRs that have no report."""
NO_SUCH_PAGE = "There is no such page."

_LIST = re.compile(rf"({'|'.join(PER_PAGE)})(?:-[0-9]+)?\.html")


class Site:
    """An `exported` site links only to the pages that `names` gives, and its search needs no server."""

    def __init__(self, health: Health, *, exported: bool = False) -> None:
        self._health, self._db, self._exported = health, health.history.db, exported
        self._about = health.history.about()
        self._links = Links(self._db, self._subjects if exported else None)

    def names(self) -> Iterator[str]:
        yield from ("flaky.html", "grid.html", "accuracy.html", "known.html", "search.html")
        for kind in PER_PAGE:
            yield from self._pages_of(kind)
        yield from map(grid_page, self._health.workflows)
        yield from self._subjects

    def answer(self, name: str, query: str = "") -> tuple[int, str]:
        """The HTTP status and the page. `query` is what was typed into the search box."""
        if name == "search.html" and query.strip():
            return self._search(query)
        page = self.page(name)
        return (200, page) if page else (404, self._render("missing", text=NO_SUCH_PAGE))

    def page(self, name: str) -> str | None:
        """None when there is no such page."""
        if name.startswith("grid"):
            return self._grid(name)
        if name == "search.html":
            found = self._everything if self._exported else everything(self._db, MOST_FOUND + 1)
            return self._found(found, "")
        if name == "flaky.html":
            return self._render("flaky", flakes=self._health.flakes())
        if name in ("accuracy.html", "known.html"):
            return self._render(name.removesuffix(".html"), outcomes=WORDS)
        if listed := _LIST.fullmatch(name):
            return self._list(listed[1], name)
        subject = self._links.subject_of(name)
        return self._subject(*subject) if subject else None

    @cached_property
    def _everything(self) -> Found:
        return everything(self._db, MOST_EXPORTED + 1)

    @cached_property
    def _subjects(self) -> dict[str, tuple[Subject, Key]]:
        """By page, those of an export."""
        found = self._everything
        keys: dict[Subject, list[Key]] = {
            "test": [test.name for test in found.tests[:MOST_EXPORTED]],
            "cause": [cause.fingerprint for cause in found.causes[:MOST_EXPORTED]],
            "runner": [runner.name for runner in found.runners[:MOST_EXPORTED]],
            "pr": [*self._health.reported_prs(), *(pr.number for pr in found.prs[:MOST_EXPORTED])],
            "platform": list(platform_names(self._db)),
        }
        return {
            page_of(subject, key): (subject, key)
            for subject, some in keys.items()
            for key in some
            if key and names.is_recorded(self._db, subject, key)
        }

    def _search(self, query: str) -> tuple[int, str]:
        try:
            checked(query)
        except AmdbotError as error:
            return 400, self._render("missing", text=f"{error}.")
        return 200, self._found(find(self._db, query, MOST_FOUND + 1), query)

    def _found(self, found: Found, query: str) -> str:
        most = MOST_EXPORTED if self._exported else MOST_FOUND
        return self._render("search", found=found, query=query, most=most, with_filter=self._exported)

    def _subject(self, subject: Subject, key: Key) -> str:
        values: dict[str, object] = {"key": key, "activity": Activity(self._db, subject, key)}
        match subject, key:
            case "test", str(test):
                narrowed = (found.narrowed_to(TestId(test)) for found in self._health.breaks)
                values["breaks"] = [found for found in narrowed if found.affected]
                values["flakes"] = self._health.flakes(MOST_OWN_FLAKES, TestId(test))
                values |= {"grids": grids_of_test(self._db, test), "test": TestId(test)}
                values["figures"] = [self._health.figure(n) for n in figures_of_test(self._db, test)]
            case "cause", str(fingerprint):
                values["failure"] = newest_failure(self._db, fingerprint)
                values["breaks"] = [found for found in self._health.breaks if found.fingerprint == key]
            case "pr", int(pr):
                values |= {
                    "report": self._health.history.last_report(pr),
                    "title": names.pr_title(self._db, pr),
                }
            case "platform", int(platform):
                place = self._links.platforms[platform]
                on_main = platform in self._health.workflows.get(place["workflow"], [])
                values |= {"place": place, "grid": on_main and self._health.grid(place["workflow"], platform)}
        return self._render(subject, **values)

    def _list(self, kind: str, name: str) -> str | None:
        pages, items = self._pages_of(kind), self._items(kind)
        if name not in pages:
            return None
        start = pages.index(name) * PER_PAGE[kind]
        shown = items[start : start + PER_PAGE[kind]]
        return self._render(kind, items=items, shown=shown, pages=pages, name=name)

    def _items(self, kind: str) -> list[object]:
        match kind:
            case "index":
                return list(self._health.breaks)
            case "runners":
                return list(self._health.runners)
            case "figures":
                return list(self._health.figure_ids)
        return list(self._health.reported_prs())

    def _pages_of(self, kind: str) -> list[str]:
        last = ceil(len(self._items(kind)) / PER_PAGE[kind])
        return [f"{kind}.html", *(f"{kind}-{number}.html" for number in range(2, last + 1))]

    def _grid(self, name: str) -> str | None:
        for workflow in self._health.workflows:
            if name in ("grid.html", grid_page(workflow)):
                return self._render("grid", grid=self._health.grid(workflow))
        return self._render("grid", grid=None) if name == "grid.html" else None

    def _render(self, template: str, **values: object) -> str:
        branch = self._about.default_branch or "the default branch"
        shared = {"health": self._health, "about": self._about, "links": self._links, "branch": branch}
        return render(template, **shared, days=WINDOW_DAYS, longest_query=LONGEST_QUERY, **values)
