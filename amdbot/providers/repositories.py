"""Repository names, as `OWNER/NAME`."""

import re

from pydantic import Field

from amdbot.config import FromEnvironment, Settings
from amdbot.errors import AmdbotError

NAME_PATTERN = r"[A-Za-z0-9][\w-]{0,99}/(?!\.\.?(?:/|$))[\w.-]{1,100}"


def repository_name(text: str) -> str:
    """`OWNER/NAME`, from that or from a repository's address."""
    if (name := name_in(text)) is None:
        raise AmdbotError(f"{text[:200]!r} is not a repository. Write it as OWNER/NAME")
    if ":" in text:
        check_host(text.strip())
    return name


class _Server(FromEnvironment):
    pages: str | None = Field(None, validation_alias="GITHUB_SERVER_URL")
    """Where the API is reached through a proxy, its own address does not tell."""


def check_host(address: str) -> None:
    """Refuses an address of another server, since ours may have a repository of the same name."""
    api, (host, port) = Settings.load().github_api_url, _server(address)
    is_local_proxy = _server(api)[0] in ("localhost", "127.0.0.1", "[::1]")
    pages = _Server.load().pages or ("https://github.com" if is_local_proxy else api)
    # The port of an ssh address is never that of the pages.
    compared = 2 if address.lower().startswith("http") else 1
    if (host, port)[:compared] not in (_server(api)[:compared], _server(pages)[:compared]):
        shown = f"{host}:{port}" if port else host
        raise AmdbotError(
            f"The address is on {shown[:200]}, but GITHUB_API_URL is {api}. Set it to that server's API; "
            "or, if it is a proxy of that server, set GITHUB_SERVER_URL"
        )


def _server(address: str) -> tuple[str, str]:
    """The host, less a prefix such as its API's, and the port unless it is the usual one."""
    place = re.sub(r"^\w+://", "", address).partition("/")[0].rpartition("@")[2].lower()
    host, port = re.split(r":(?![^\[]*\])|$", place, maxsplit=1)
    is_unusual = port.isdecimal() and port not in ("80", "443")
    return re.sub(r"^(?:api|www|ssh)\.", "", host), port if is_unusual else ""


def name_in(text: str) -> str | None:
    bare = text.strip().removesuffix("/").removesuffix(".git")
    match = re.fullmatch(rf"(?:\w+://[^/]+/|[^/:]+:)?({NAME_PATTERN})", bare, re.ASCII)
    return match[1] if match else None
