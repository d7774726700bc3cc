"""Reads what to triage from an address or an id."""

import re

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.providers.buildkite import parse_link, repository_of
from amdbot.providers.protocols import Target
from amdbot.providers.repositories import NAME_PATTERN, check_host, checkout_repository, repository_name

_ID = r"[1-9]\d{0,17}"
_PAGE = re.compile(
    rf"""(?:(?:https?://)?[^/\s]+/(?:(?:api/v3/)?repos/)?)(?P<repo>{NAME_PATTERN})/(?:
        actions/runs/(?P<run_id>{_ID})(?:/attempts/(?P<attempt>{_ID}))?(?:/job/(?P<job_id>{_ID}))?
        | (?:runs|actions/jobs)/(?P<check_id>{_ID})
        | pulls?/(?P<pr>{_ID})
    )(?:[/?\#]\S*)?""",
    re.ASCII | re.VERBOSE,
)
_SHORT = re.compile(rf"(?P<run_id>{_ID})|(?P<repo>{NAME_PATTERN})?#(?P<pr>{_ID})", re.ASCII)


def parse_target(text: str | None, repo: str | None = None, pr: int | None = None) -> Target:
    """From a run id, the URL of a run, build, job or PR, or `OWNER/NAME#PR`. `pr` alone will do."""
    if pr is not None and pr < 1:
        raise AmdbotError(f"--pr must be a pull request's number, not {pr}")
    text = (text or "").strip() or (f"#{pr}" if pr else "")
    if link := parse_link(text, settings := Settings.load()):
        repo = repo or repository_of(link, settings)
        return Target(repository_name(repo), link.run_id, job_id=link.job_id, pr=pr)
    match = _SHORT.fullmatch(text) or _PAGE.fullmatch(text)
    if match is None:
        problem = f"Cannot tell what {text[:200]!r} is" if text else "Nothing to triage"
        raise AmdbotError(f"{problem}. Give a run id, or the URL of a run, a job or a pull request")
    if match.re is _PAGE:
        check_host(text)
    ids = {name: int(value) for name, value in match.groupdict().items() if value and name != "repo"}
    repo = repository_name(repo) if repo else None
    if repo and match["repo"] and repo.lower() != match["repo"].lower():
        raise AmdbotError(f"The address is in {match['repo']}, but --repo says {repo}. Drop --repo")
    if pr and ids.get("pr", pr) != pr:
        raise AmdbotError(f"The address is of pull request {ids['pr']}, but --pr says {pr}. Drop --pr")
    return Target(
        match["repo"] or repo or checkout_repository(),
        ids.get("run_id"),
        ids.get("attempt"),
        ids.get("job_id") or ids.get("check_id"),
        ids.get("pr", pr),
    )
