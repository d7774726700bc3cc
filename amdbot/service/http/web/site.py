"""One repository's pages. They link to each other by bare file name, so files and server show the same."""

import re
from collections.abc import Iterator
from math import ceil

from amdbot.history import WINDOW_DAYS, Health
from amdbot.history.queries.accuracy import WORDS
from amdbot.service.http.web.markup import grid_page, render

PER_PAGE = {"index": 20, "runners": 100, "figures": 18, "prs": 100}
"""The lists that go on over `NAME-2.html` and further pages."""

_NAME = re.compile(r"([a-z]+)(?:-([1-9][0-9]{0,9}))?\.html")


class Site:
    def __init__(self, health: Health) -> None:
        self._health = health

    def names(self) -> Iterator[str]:
        yield from ("flaky.html", "grid.html", "accuracy.html", "known.html")
        for kind in PER_PAGE:
            yield from self._pages_of(kind)
        for workflow, platforms in self._health.workflows.items():
            yield grid_page(workflow)
            yield from (f"platform-{platform}.html" for platform in platforms)
        yield from (f"pr-{pr}.html" for pr in self._health.reported_prs())

    def page(self, name: str) -> str | None:
        """None when there is no such page."""
        if name.startswith("grid"):
            return self._grid(name)
        if name == "flaky.html":
            return self._render("flaky", flakes=self._health.flakes())
        if name in ("accuracy.html", "known.html"):
            return self._render(name.removesuffix(".html"), outcomes=WORDS)
        if not (parsed := _NAME.fullmatch(name)):
            return None
        kind, number = parsed[1], int(parsed[2] or 0)
        if kind == "platform":
            return self._platform(number)
        if kind == "pr":
            report = self._health.history.last_report(number)
            return self._render("pr", report=report) if report else None
        return self._list(kind, name) if kind in PER_PAGE else None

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
                return self._render("grid", grid=self._health.grid(workflow), whole=True)
        return self._render("grid", grid=None, whole=True) if name == "grid.html" else None

    def _platform(self, platform: int) -> str | None:
        for workflow, platforms in self._health.workflows.items():
            if platform in platforms:
                return self._render("grid", grid=self._health.grid(workflow, platform), whole=False)
        return None

    def _render(self, template: str, **values: object) -> str:
        about = self._health.history.about()
        branch = about.default_branch or "the default branch"
        return render(template, health=self._health, about=about, branch=branch, days=WINDOW_DAYS, **values)
