"""Reads a repository's files, its required checks and who may push to it."""

import base64
from datetime import datetime
from urllib.parse import quote

from amdbot.model import Commit
from amdbot.providers.errors import Refused, Temporary, unless_missing
from amdbot.providers.github import values
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.commit_checks import is_own_check
from amdbot.providers.github.http.api import PAGE, Json


def default_branch(github: Client) -> str:
    return str(github.about["default_branch"])


def web_address(github: Client) -> tuple[str, str]:
    return github.about["full_name"], github.about["html_url"]


def branch_commits(github: Client, branch: str, limit: int, since: datetime | None = None) -> list[Commit]:
    """The states that the branch has had, newest first: those of a branch merged into it are left out."""
    query: Json = {"sha": branch, "since": since and values.timestamp(since)}
    pages = github.pages("commits", most=-(-limit // PAGE), **query)
    listed = {commit["sha"]: commit for page in pages for commit in page}
    line, sha = list[Commit](), next(iter(listed), None)
    while sha in listed and len(line) < limit:
        line.append(values.commit(listed[sha]))
        sha = next((parent["sha"] for parent in listed[sha]["parents"]), None)
    return line


def branch_tip(github: Client, branch: str) -> str | None:
    found = unless_missing(lambda: github.get(f"branches/{quote(branch, safe='')}"))
    return str(found["commit"]["sha"]) if found else None


def find_commit(github: Client, name: str) -> str | None:
    """The full id of the commit that a tag, a branch or the start of an id names."""
    try:
        return str(github.get(f"commits/{quote(name, safe='')}", per_page=1)["sha"])
    except Refused as error:
        if error.status not in (404, 422):
            raise
        return None


def git_remote(github: Client) -> tuple[str, str]:
    """The clone URL, and the password that goes with the user `x-access-token`."""
    return github.about["clone_url"], github.credential.token()


def read_file(github: Client, path: str, ref: str) -> bytes | None:
    """None if there is no such file. One of more than 1 MB is refused."""
    if ".." in path.split("/"):
        return None
    # A 404 costs quota every time, whereas a folder's unchanged listing is free.
    listed = None
    if folder := path.rpartition("/")[0]:
        listed = unless_missing(lambda: github.get(f"contents/{quote(folder)}", ref=ref))
        if isinstance(listed, list) and path not in (entry["path"] for entry in listed):
            return None
    found = unless_missing(lambda: github.get(f"contents/{quote(path)}", ref=ref))
    if found is None and isinstance(listed, list):
        raise Temporary(f"GitHub lists {path} but did not give it. Try again later")
    if not isinstance(found, dict) or found["type"] != "file":
        return None
    if found["encoding"] != "base64":
        raise Refused(f"{path} in {github.repo} is larger than 1 MB. Make it smaller")
    return base64.b64decode(found["content"])


def required_checks(github: Client, branch: str) -> list[str]:
    """From branch protection and rulesets, by the routes that need no admin."""
    name = quote(branch, safe="")
    about = github.get(f"branches/{name}")
    try:
        rules = github.items(f"rules/branches/{name}")
    except Refused as error:
        # Older servers and free private repositories have no rulesets, and refuse the route.
        if error.status not in (403, 404):
            raise
        rules = []
    protection = about.get("protection", {}).get("required_status_checks", {})
    names = set() if protection.get("enforcement_level") == "off" else set(protection.get("contexts", []))
    for rule in rules:
        if rule["type"] == "required_status_checks":
            names |= {
                check["context"] for check in rule.get("parameters", {}).get("required_status_checks", [])
            }
    return sorted(name for name in names if not is_own_check(name))


def can_write(github: Client, login: str) -> bool | None:
    """Whether a person may push. None if the token is a person's who may not, whom GitHub does not tell."""
    try:
        found = unless_missing(lambda: github.get(f"collaborators/{quote(login, safe='')}/permission"))
    except Refused as error:
        if error.status != 403:
            raise
        return None
    return found is not None and found["permission"] in ("admin", "write")
