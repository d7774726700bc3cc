"""The fake's three origins, its routes, and its record of requests."""

import json
import re
import secrets
import threading
import time
import traceback
from urllib.parse import urlencode

from tests.fake_github.faults import Fault, Faults
from tests.fake_github.routing import Refusal, Reply, one
from tests.fake_github.wire import Origin

from .builds import RED, Pipeline

SCOPES = ["read_builds", "read_build_logs", "read_artifacts", "write_builds"]
PIPELINE = "/organizations/([^/]+)/pipelines/([^/]+)/builds"
JOB = rf"{PIPELINE}/(\d+)/jobs/([^/]+)"
PAGE = r"/([^/]+)/([^/]+)/builds/(\d+)"
HTML, TEXT = {"Content-Type": "text/html"}, {"Content-Type": "text/plain"}


class FakeBuildkite:
    def __init__(self):
        self.token, self.scopes = f"made-up-{secrets.token_hex(8)}", list(SCOPES)
        self.is_member = True
        self.limit, self.window = 100_000, 60
        """Requests for the token, and in how many seconds."""
        self.redirects = {}
        """By a pattern of `METHOD /path`, where the API sends such a request."""
        self.pipelines, self.requests, self.mistakes, self.faults = [], [], [], Faults()
        self._used, self._reset, self._stored = 0, 0, {}
        self._lock = threading.RLock()
        self._origins = [
            Origin(lambda r, route=route: self._answer(r, route))
            for route in (self._api, self._site, self._storage)
        ]
        api, self.site_url, self.storage_url = (origin.url for origin in self._origins)
        self.url = f"{api}/v2"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for origin in self._origins:
            origin.close()
        assert not self.mistakes, self.mistakes[0]

    @property
    def environment(self):
        hosts = {"BUILDKITE_API_URL": self.url, "BUILDKITE_WEB_URL": self.site_url}
        return hosts | {"BUILDKITE_API_TOKEN": self.token, "AMDBOT_BUILDKITE_REQUESTS_PER_MINUTE": "100000"}

    def pipeline(self, repo, slug="ci", **fields):
        self.pipelines.append(Pipeline(self, repo, slug, **fields))
        return self.pipelines[-1]

    def fail(self, pattern, how=502, *, times=1, after=False):
        """As for the fake GitHub, where `how` is a status or `html`."""
        self.faults.planned.append(Fault(pattern, how, times, after, None))

    def count(self, pattern=""):
        return sum(bool(re.search(pattern, request.line)) for request in list(self.requests))

    def _answer(self, request, route):
        with self._lock:
            self.requests.append(request)
            request.at, fault = time.monotonic(), self.faults.pick(request)
            if self.token in str(request.headers) and not (route == self._api and request.path[:4] == "/v2/"):
                self.mistakes.append(f"The token left the API, for {request.line}")
            try:
                reply = route(request) if not fault or fault.after else None
            except Refusal as refusal:
                reply = refusal.reply
            except Exception:
                self.mistakes.append(traceback.format_exc())
                reply = Reply(status=500)
            reply = fault.reply() if fault else reply
            request.status, body = reply.status, reply.body or b""
        if not isinstance(reply.body, str | bytes | None):
            body = json.dumps(reply.body)
        return reply, body.encode() if isinstance(body, str) else body, None

    def _api(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise Refusal(401, "Authentication required. Please supply a valid API Access Token")
        if request.at >= self._reset:
            self._used, self._reset = 0, request.at + self.window
        self._used += 1
        quota = {"RateLimit-Remaining": "150", "RateLimit-Reset": "60"}
        quota["RateLimit-User-Remaining"] = str(max(self.limit - self._used, 0))
        quota["RateLimit-User-Reset"] = f"{self._reset - request.at + 0.01:.2f}"
        if self._used > self.limit:
            raise Refusal(429, "You have exceeded your API rate limit", quota)
        for pattern, location in self.redirects.items():
            if re.search(pattern, request.line):
                raise Refusal(302, "Found", {"Location": location})
        routes = [
            ("GET /v2/access-token", None, lambda _: Reply({"scopes": self.scopes})),
            (f"GET /v2{PIPELINE}", "read_builds", self._list_builds),
            (f"POST /v2{PIPELINE}", "write_builds", self._create_build),
            (rf"GET /v2{PIPELINE}/(\d+)", "read_builds", lambda r, *p: Reply(self._build(*p).json(r.query))),
            (rf"GET /v2{JOB}/log\.txt", "read_build_logs", self._log),
            (f"PUT /v2{JOB}/retry", "write_builds", self._retry),
            (f"GET /v2{JOB}/artifacts", "read_artifacts", self._list_artifacts),
            (rf"GET /v2{JOB}/artifacts/(\d+)/download", "read_artifacts", self._download_artifact),
        ]
        match, scope, handler = one((m, *rest) for p, *rest in routes if (m := re.fullmatch(p, request.line)))
        if scope and not self.is_member:
            raise Refusal(404, "No organization found")
        if scope not in (None, *self.scopes):
            raise Refusal(403, f"Your access token doesn't have the {scope} scope")
        reply = handler(request, *match.groups())
        reply.headers = reply.headers | quota
        return reply

    def _site(self, request):
        if request.path == "/login":
            return Reply("<!DOCTYPE html><title>Sign in</title>", headers=HTML)
        match = one(
            re.fullmatch(p, request.path) for p in (rf"{PAGE}(|\.json|/data/jobs)", f"{JOB}/download")
        )
        *place, last = match.groups()
        build, has_session = self._build(*place), "session=1" in request.headers.get("Cookie", "")
        if not build.pipeline.public or not (has_session or last == ""):
            raise Refusal(302, "Found", {"Location": "/login"})
        if last == "":
            return Reply("<!DOCTYPE html>", headers=HTML | {"Set-Cookie": "session=1; Path=/"})
        if last == ".json":
            return Reply(build.public_json())
        if last == "/data/jobs":
            return Reply({"records": [job.public_json() for job in build.latest], "has_next_page": False})
        return self._log(request, *place, last)

    def _storage(self, request):
        return Reply(one([self._stored.get(request.path)]), headers=TEXT)

    def store(self, content):
        """Returns its address at the storage host."""
        self._stored[path := f"/{secrets.token_hex(8)}"] = content
        return self.storage_url + path

    def _pipeline(self, org, slug):
        return one(each for each in self.pipelines if (each.org, each.slug) == (org, slug))

    def _build(self, org, slug, number):
        return one(build for build in self._pipeline(org, slug).builds if build.number == int(number))

    def _job(self, *place):
        return one(job for job in self._build(*place[:3]).jobs if job.id == place[3])

    def _page(self, request, items):
        size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        query = urlencode(request.query | {"page": number + 1})
        link = f'<{self.storage_url}{request.path}?{query}>; rel="next"'  # Not to be followed with the token.
        headers = {"Link": link} if len(items) > number * size else {}
        return Reply(items[(number - 1) * size : number * size], headers=headers)

    def _list_builds(self, request, *place):
        query = request.query
        builds = [build.json(query) for build in reversed(self._pipeline(*place).builds)]
        found = [
            build
            for build in builds
            if all(query.get(key, build[key]) == build[key] for key in ("branch", "commit", "state"))
            and query.get("created_from", "")[:19]
            <= build["created_at"][:19]
            < query.get("created_to", "9")[:19]
        ]
        return self._page(request, found)

    def _create_build(self, request, *place):
        if not request.json.keys() >= {"commit", "branch"}:
            raise Refusal(422, "Validation Failed")
        now = self._pipeline(*place).repo.fake.tick()
        return Reply(self._pipeline(*place).build(source="api", created_at=now, **request.json).json({}), 201)

    def _log(self, _, *place):
        return Reply(one([self._job(*place).log]), headers=TEXT)

    def _retry(self, _, *place):
        job = self._job(*place)
        if job.state not in RED or job.retried_in:
            raise Refusal(400, "Only failed, timed out or canceled jobs can be retried")
        return Reply(job.retry().json())

    def _list_artifacts(self, request, *place):
        listed = [
            {
                "id": str(n),
                "path": path,
                "file_size": len(content or ""),
                "state": "finished" if content else "expired",
            }
            for n, (path, content) in enumerate(self._job(*place).artifacts.items())
        ]
        return self._page(request, listed)

    def _download_artifact(self, _, *place):
        link = self.store(list(self._job(*place[:4]).artifacts.values())[int(place[4])])
        return Reply({"url": link}, 302, {"Location": link})
