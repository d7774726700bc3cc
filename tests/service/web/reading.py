"""Reads a page as its words and its links, with no browser."""

import re
from html.parser import HTMLParser

from amdbot.history import health_of
from amdbot.service.http.web import Site

TABS = ["index", "grid", "flaky", "runners", "figures", "prs", "known", "accuracy", "search"]


class Page(HTMLParser):
    """`text` is what `<main>` shows with no hover, and `links` has each address with its labels."""

    def __init__(self, html):
        super().__init__()
        self.text, self.links, self._open = "", {}, None
        self.feed(html[html.index("<main>") :])
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        if tag == "a" and (address := dict(attributes).get("href")):
            self._open = self.links.setdefault(address, [])
            self._open.append("")

    def handle_endtag(self, tag):
        self._open = None if tag == "a" else self._open
        self.text += " " * (tag in ("p", "dt", "th", "h2", "li"))

    def handle_data(self, data):
        self.text += data
        if self._open:
            self._open[-1] += data

    @property
    def own_links(self):
        return {link for link in self.links if ":" not in link}

    def link(self, label):
        """The one address whose label has these words."""
        [address] = [
            address for address, labels in self.links.items() if any(label in each for each in labels)
        ]
        return address


def read(history, name, query=""):
    with health_of(history) as health:
        status, html = Site(health).answer(name, query)
    assert status == 200, name
    return Page(html)


def crawl(get):
    """Every page that links lead to from the tabs, by name. `get` gives a page's HTML, or fails."""
    names = [f"{tab}.html" for tab in TABS]
    pages = {}
    for name in names:
        pages[name] = Page(get(name))
        names += sorted(pages[name].own_links - set(names))
    return pages


def kind_of(address):
    return re.match(r"[a-z]+", address.rpartition("/")[2])[0]
