"""Reads what to triage from an address, an id or a name, without asking GitHub."""

import re
from pathlib import Path
from urllib.parse import unquote

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.providers.buildkite import parse_link, repository_of
from amdbot.providers.checkout import Checkout, checkout_repository
from amdbot.providers.protocols import Target
from amdbot.providers.repositories import NAME_PATTERN, check_host, repository_name

_ID = r"[1-9]\d{0,17}"
_SHA = r"[0-9a-fA-F]{7,40}"
_PAGE = re.compile(
    rf"""(?:(?:https?://)?[^/\s]+/(?:(?:api/v3/)?repos/)?)(?P<repo>{NAME_PATTERN})/(?:
        actions/runs/(?P<run_id>{_ID})(?:/attempts/(?P<attempt>{_ID}))?(?:/job/(?P<job_id>{_ID}))?
        | (?:runs|actions/jobs)/(?P<check_id>{_ID})
        | pulls?/(?P<pr>{_ID})(?:/(?:commits|changes)/(?P<pr_commit>{_SHA}))?
        | commits?/(?P<commit>{_SHA})(?:\.patch|\.diff)?
        | (?:tree|commits|releases/tag)/(?P<name>[^\s?\#]+)
    )(?:[/?\#]\S*)?""",
    re.ASCII | re.VERBOSE,
)
_SHORT = re.compile(rf"(?P<run_id>{_ID})|(?P<repo>{NAME_PATTERN})?#(?P<pr>{_ID})", re.ASCII)
_NAME = re.compile(r"(?![-./]|\d+$|.*(?:\.\.|//))(?:[A-Za-z0-9][\w-]*:)?[^\x00-\x20\x7f:?*[\\]{1,255}|\d{40}")
"""What git allows in a branch's or a tag's name, and in a revision such as `HEAD~1`."""
_IDS = ("run_id", "attempt", "job_id", "check_id", "pr")
_FORMS = "Give a branch, a commit, a run's id, or the URL of a run, a job or a pull request"


def parse_target(
    text: str | None, repo: str | None = None, pr: int | None = None, folder: Path = Path()
) -> Target:
    """A branch, a tag or a commit is left in `name`, for `open_target` to look up."""
    if pr is not None and pr < 1:
        raise AmdbotError(f"--pr must be a pull request's number, not {pr}")
    text = (text or "").strip() or (f"#{pr}" if pr else "")
    if link := parse_link(text, settings := Settings.load()):
        repo = repo or repository_of(link, settings, folder)
        return Target(repository_name(repo), link.run_id, job_id=link.job_id, pr=pr)
    if not text and not Checkout(folder).exists:
        raise AmdbotError(f"Say what to triage, as {folder.absolute()} is not in a git checkout. {_FORMS}")
    match = _SHORT.fullmatch(text) or _PAGE.fullmatch(text)
    # One short commit id in 27 has no letter.
    if re.fullmatch("[0-9]{7,39}", text) and (sha := Checkout(folder).commit(text) or "").startswith(text):
        match, text = None, sha
    parts = {key: value for key, value in match.groupdict().items() if value} if match else {"name": text}
    name = parts.get("commit") or parts.get("pr_commit") or parts.get("name")
    if match and "name" in parts:
        name = unquote(parts["name"]).rstrip("/")
    if "name" in parts and text and not (_NAME.fullmatch(name or "") and text.isprintable()):
        raise AmdbotError(f"Cannot tell what {text[:200]!r} is. {_FORMS}")
    if match and match.re is _PAGE:
        check_host(text)
    ids = {key: int(parts[key]) for key in _IDS if key in parts}
    repo, named = repository_name(repo) if repo else None, parts.get("repo")
    if repo and named and repo.lower() != named.lower():
        raise AmdbotError(f"The address is in {named}, but --repo says {repo}. Drop --repo")
    if pr and ids.get("pr", pr) != pr:
        raise AmdbotError(f"The address is of pull request {ids['pr']}, but --pr says {pr}. Drop --pr")
    return Target(
        named or repo or checkout_repository(folder),
        ids.get("run_id"),
        ids.get("attempt"),
        ids.get("job_id") or ids.get("check_id"),
        ids.get("pr", pr),
        name=name,
    )
