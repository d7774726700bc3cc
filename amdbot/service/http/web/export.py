"""The pages as static files."""

from pathlib import Path

from amdbot.errors import AmdbotError
from amdbot.history import History, health_of
from amdbot.service.http.web.site import Site

_OUR_MARK = b'<meta name="generator" content="amdbot">'


def write_site(history: History, folder: Path) -> Path:
    """Replaces the pages of an earlier export, touches no other file, and returns the first page."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = {file for file in folder.glob("*.html") if _is_ours(file)}
        with health_of(history) as health:
            site = Site(health, exported=True)
            files = {folder / name for name in site.names()}
            if taken := sorted(file for file in files - ours if file.exists()):
                raise AmdbotError(f"{taken[0]} is not a page that amdbot wrote. Choose another folder")
            for file in files:
                file.write_text(site.page(file.name) or "", encoding="utf-8")
        for stale in ours - files:
            stale.unlink()
    except OSError as error:
        raise AmdbotError(f"Cannot write the pages to {folder}: {error.strerror}") from None
    return folder / "index.html"


def _is_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return _OUR_MARK in stream.read(300)
