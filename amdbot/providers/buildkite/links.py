"""Names a build or a job: by its address, by its id in amdbot, and by its path in the API."""

import re
from typing import NamedTuple, Self

from amdbot.config import Settings
from amdbot.model import Id
from amdbot.providers.errors import Refused

PREFIX = "buildkite:"
PUBLIC_SITE = "https://buildkite.com"

_SLUG = r"[A-Za-z0-9][\w-]{0,99}"
_JOB = r"[0-9A-Za-z][\w-]{0,63}"
_PAGE = re.compile(
    rf"(?:organizations/)?(?P<org>{_SLUG})/(?:pipelines/)?(?P<pipeline>{_SLUG})/builds/(?P<number>[1-9]\d{{0,11}})"
    r"(?P<rest>[/?#]\S*)?",
    re.ASCII,
)
_JOB_IN_PAGE = re.compile(rf"(?:^/jobs/|[?&]jid=|#(?!annotation)(?:job-)?)({_JOB})", re.ASCII)
_PIPELINE = re.compile(rf"{PREFIX}({_SLUG})/({_SLUG})", re.ASCII)
_ID = re.compile(rf"{_PIPELINE.pattern}/(\d+)(?:/({_JOB}))?", re.ASCII)


class Pipeline(NamedTuple):
    org: str
    slug: str

    @classmethod
    def of(cls, workflow_id: Id | None) -> Self:
        if found := _PIPELINE.fullmatch(str(workflow_id)):
            return cls(found[1].lower(), found[2].lower())
        raise Refused(f"{str(workflow_id)[:200]!r} is no pipeline. Write it as {PREFIX}ORGANIZATION/PIPELINE")

    @property
    def id(self) -> str:
        return f"{PREFIX}{self.org}/{self.slug}"

    @property
    def name(self) -> str:
        """As in the statuses that it posts."""
        return f"buildkite/{self.slug}"

    @property
    def builds_path(self) -> str:
        return f"organizations/{self.org}/pipelines/{self.slug}/builds"


class Link(NamedTuple):
    """A build, or one of its jobs. Its parts are safe in a path."""

    pipeline: Pipeline
    number: int
    job: str | None = None

    @classmethod
    def of(cls, id_: Id) -> Self:
        if found := _ID.fullmatch(str(id_)):
            return cls(Pipeline(found[1], found[2]), int(found[3]), found[4])
        raise Refused(f"{str(id_)[:200]!r} is no build or job of Buildkite")

    @property
    def build(self) -> "Link":
        return self._replace(job=None)

    @property
    def run_id(self) -> str:
        return f"{self.pipeline.id}/{self.number}"

    @property
    def job_id(self) -> str | None:
        return self.job and f"{self.run_id}/{self.job}"

    @property
    def path(self) -> str:
        return f"{self.pipeline.builds_path}/{self.number}" + (f"/jobs/{self.job}" if self.job else "")

    @property
    def page(self) -> str:
        """Under the web site."""
        build = f"{self.pipeline.org}/{self.pipeline.slug}/builds/{self.number}"
        return f"{build}#{self.job}" if self.job else build

    def site_in(self, address: str | None) -> str | None:
        """The web site, from the address that Buildkite itself gives for this build. It is only for links."""
        found = re.match(rf"(?i)(https?://[^\s?#]+)/{re.escape(self.build.page)}(?![\w-])", address or "")
        return found[1] if found else None


def web_url(settings: Settings) -> str:
    """Whoever points the API elsewhere has pointed the web site there too."""
    derived = re.sub(r"(?<=://)api\.|/v2/*$", "", settings.buildkite_api_url.strip())
    return (settings.buildkite_web_url or derived).strip().rstrip("/")


def parse_link(address: str | None, settings: Settings) -> Link | None:
    """An address only names a build. Requests for it go to the configured hosts, and never to its own."""
    bare = _without_scheme(address or "")
    for site in (PUBLIC_SITE, web_url(settings)):
        start = f"{_without_scheme(site)}/"
        if bare.lower().startswith(start.lower()) and (found := _PAGE.fullmatch(bare[len(start) :])):
            job = _JOB_IN_PAGE.search(found["rest"] or "")
            pipeline = Pipeline(found["org"].lower(), found["pipeline"].lower())
            return Link(pipeline, int(found["number"]), job[1] if job else None)
    return None


def _without_scheme(address: str) -> str:
    return re.sub(r"^https?://(?:www\.)?", "", address)
