"""The file names of the pages, and which of those pages there are."""

import hashlib
import re
from functools import cache, cached_property

from amdbot.history.database import Database
from amdbot.history.queries import names
from amdbot.history.queries.activity import Subject
from amdbot.history.queries.series import platform_names
from amdbot.history.queries.values import page_url

Key = str | int

_WORD = "[A-Za-z0-9_-]"
_NAMED = re.compile(rf"(?P<subject>test|cause|runner)-(?P<word>{_WORD}{{0,40}})-[0-9a-f]{{12}}\.html")
_NUMBERED = re.compile(r"(?P<subject>pr|platform)-(?P<number>[1-9][0-9]{0,9})\.html")


def page_of(subject: Subject, key: Key) -> str:
    """A name may hold anything. Its longest word makes the address legible, and a digest makes it unique."""
    if isinstance(key, int):
        return f"{subject}-{key}.html"
    word = max(re.findall(f"{_WORD}{{1,40}}", key), key=len, default="")
    return f"{subject}-{word}-{_digest(key)}.html"


def grid_page(workflow: str) -> str:
    return f"grid-{_digest(workflow)}.html"


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


class Links:
    """Gives the address of a page only if that page is there. `only` holds the pages of an export."""

    def __init__(self, db: Database, only: dict[str, tuple[Subject, Key]] | None = None) -> None:
        self._db, self._only = db, only
        self._run_url = names.run_url(db)
        self.to = cache(self._to)

    def _to(self, subject: Subject, key: Key | None) -> str | None:
        if not key:
            return None
        page = page_of(subject, key)
        is_there = names.is_recorded(self._db, subject, key) if self._only is None else page in self._only
        return page if is_there else None

    def subject_of(self, page: str) -> tuple[Subject, Key] | None:
        if self._only is not None:
            return self._only.get(page)
        if not (match := _NAMED.fullmatch(page) or _NUMBERED.fullmatch(page)):
            return None
        subject: Subject = match["subject"]  # type: ignore[assignment]
        keys = names.names_with(self._db, subject, match["word"]) if match.re is _NAMED else [int(match[2])]
        key = next((key for key in keys if page_of(subject, key) == page), None)
        return (subject, key) if key and self.to(subject, key) else None

    def platform_id(self, workflow: str | None, name: str) -> int | None:
        """With no workflow, None where several have a platform of this name."""
        ids = [
            n
            for n, p in self.platforms.items()
            if p["platform"] == name and workflow in (None, p["workflow"])
        ]
        return ids[0] if len(ids) == 1 else None

    @cached_property
    def platforms(self) -> dict[int, dict[str, str]]:
        return platform_names(self._db)

    def on_host(self, page: str, *parts: object) -> str | None:
        """The code host's page of a `commit` or a `pull` request."""
        return page_url(self._run_url, page, *parts)
