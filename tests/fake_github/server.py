"""The fake itself: its two origins, its controls and its record of requests."""

import copy
import hashlib
import itertools
import json
import re
import secrets
import threading
import time
import traceback
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlencode

from . import routes_accounts, routes_actions, routes_code, routes_issues, schemas  # noqa: F401
from .accounts import APP_ID, APP_SLUG, Accounts, Caller, Quota, private_key
from .faults import PRIMARY_LIMIT, Fault, Faults
from .repository import Repo, now
from .routing import ROUTES, Refusal, Reply, one
from .runners import Runners
from .webhooks import Webhooks
from .wire import Origin


class FakeGitHub:
    def __init__(self, *, latency=0.0, validate=True, prefix="", pages="https://github.com"):
        """`prefix` is `/api/v3` for an Enterprise Server. `pages` only appears in links."""
        self.latency, self.validate, self.prefix, self.pages = latency, validate, prefix, pages
        self.repos = {}
        """By name in lower case. Changing a repository's `name` leaves a redirect here."""
        self.requests = []
        self.mistakes = []
        """The fake's own: replies that break GitHub's schemas, and crashes. Closing raises them."""
        self.link_url = None
        """Makes `Link` and `Location` headers point elsewhere."""
        self.dispatch_details = True
        """False ignores `return_run_details`, and `refused` answers 422, as Enterprise Server 3.19 does."""
        self.accounts, self.faults, self.webhooks = Accounts(), Faults(), Webhooks(self)
        self.runners = Runners(self)
        self.token = self.user_token("example-bot")
        self.quota = self.accounts.tokens[self.token].quota
        self.lock = threading.RLock()
        """Held while a request takes effect. Hold it to make several changes at once."""
        self._ids = itertools.count(1001)
        self._clock = now() - timedelta(days=1)
        self._blobs = {}
        self._past = {}
        self._origins = [Origin(self._answer_api), Origin(self._answer_storage)]
        self.url, self.storage_url = self._origins[0].url + prefix, self._origins[1].url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for origin in self._origins:
            origin.close()
        assert not self.mistakes, self.mistakes[0]

    @property
    def environment(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.token, "AMDBOT_WRITES_PER_MINUTE": "100000"}

    def repo(self, name="example/project", **fields):
        """See `Repo` for the fields."""
        self.repos[name.lower()] = Repo(self, name, self.new_id(), **fields)
        return self.repos[name.lower()]

    def user_token(self, login, **fields):
        """See `Caller` for the fields."""
        return self.accounts.add(Caller("user", login, **fields))

    def actions_token(self, login="github-actions[bot]", **fields):
        return self.accounts.add(Caller("installation", login, quota=Quota(1000), **fields))

    def install(self, *repos, **fields):
        """Installs the App on `repos`, and returns the installation's id."""
        it = Caller("installation", f"{APP_SLUG}[bot]", list(repos), id=self.new_id(), **fields)
        self.accounts.installations[it.id] = it
        return it.id

    def app_environment(self, folder):
        """Writes the App's key into `folder`, and returns the variables that make amdbot that App."""
        (key := Path(folder) / "app.pem").write_bytes(private_key())
        app = {"AMDBOT_APP_ID": str(APP_ID), "AMDBOT_PRIVATE_KEY_FILE": str(key), "GITHUB_TOKEN": ""}
        return self.environment | app

    def fail(self, pattern, how=502, *, times=1, after=False, wait=None):
        """Spoils the next `times` (None: all) requests whose `METHOD /path` has a match of `pattern`.

        `how` is a status, `drop` (no reply), `cut` (half a body), `html` (a 200 that is not JSON), `stale`
        (as at `remember`), or the rate limit `primary` or `secondary`, which lasts `wait` seconds. With
        `after`, and always with `cut`, the request takes effect first.
        Downloads are `GET /logs/JOB_ID` and `GET /artifacts/ID`.
        """
        self.faults.planned.append(Fault(pattern, how, times, after, wait))
        return self.faults.planned[-1]

    def remember(self):
        """Keeps the repositories as they are now, for `stale` replies."""
        self._past = copy.deepcopy(self.repos, {id(self): self})

    def fail_share(self, share, seed=0):
        """Spoils that share of all replies, half of them after the request took effect."""
        self.faults.share = share
        self.faults.dice.seed(seed)

    def count(self, pattern="", *, storage=False):
        """How many API requests, or downloads, match."""
        return sum(r.storage == storage and bool(re.search(pattern, r.line)) for r in list(self.requests))

    def new_id(self):
        return next(self._ids)

    def tick(self):
        """Dates the things that a test makes in the order made, from a day ago."""
        self._clock += timedelta(seconds=10)
        return self._clock

    def signed_link(self, path, content):
        signature = secrets.token_hex(12)
        self._blobs[signature] = (content, time.time() + 60)
        return f"{self.storage_url}{path}?sig={signature}"

    def _answer_api(self, request):
        # An Enterprise Server has GraphQL beside the REST prefix, not under it.
        request.path = re.sub(f"^(?:{self.prefix}|/api(?=/graphql))", "", request.path, count=1)
        return self._answer(request, self._call)

    def _answer_storage(self, request):
        request.storage = True
        return self._answer(request, self._download)

    def _answer(self, request, act):
        time.sleep(self.latency)
        with self.lock:
            request.fake = self
            self.requests.append(request)
            fault = self.faults.pick(request)
            if fault and fault.how == "stale":
                request.stale, fault = request.method == "GET", None
            broken = fault.how if fault and fault.how in ("drop", "cut") else None
            reply = self._act(request, act) if not fault or fault.after or broken == "cut" else Reply()
            if fault and not broken:
                reply = fault.reply()
            request.status = None if broken else reply.status
            return reply, _bytes(reply.body), broken

    def _act(self, request, act):
        try:
            return act(request)
        except Refusal as refusal:
            return refusal.reply
        except Exception:
            self.mistakes.append(traceback.format_exc())
            return Reply(status=500)

    def _download(self, request):
        content, expires = self._blobs.get(request.query.get("sig"), (None, 0))
        xml = {"Content-Type": "application/xml"}
        if request.path.endswith(".git/info/refs"):
            return Reply(status=403)  # A repository with no git directory: its tree is absent.
        if "Authorization" in request.headers or expires < time.time():
            return Reply(b"<Error><Code>AuthenticationFailed</Code></Error>", 403, xml)
        if content is None:
            return Reply(b"<Error><Code>BlobNotFound</Code></Error>", 404, xml)
        content = content.read_bytes() if isinstance(content, Path) else content
        return Reply(
            content.encode() if isinstance(content, str) else content, 200, {"Content-Type": "text/plain"}
        )

    def _call(self, request):
        if request.headers.get("X-GitHub-Api-Version") != "2022-11-28":
            raise Refusal(400, "The fake speaks API version 2022-11-28 only")
        request.caller = self.accounts.identify(request.headers.get("Authorization"))
        quota = request.caller.quota
        if quota.reset <= time.time():
            quota.used, quota.reset = 0, time.time() + 3600
        if quota.used >= quota.limit:
            raise Refusal(403, PRIMARY_LIMIT, quota.headers())
        reply = self._act(request, self._route)
        if self.validate and reply.schema:
            parts = [reply.body] if reply.items is None else reply.items
            self.mistakes += filter(None, (schemas.mistake(reply.schema, part) for part in parts))
        if request.method == "GET" and reply.status == 200:
            reply.body = _bytes(reply.body)
            reply.headers["ETag"] = etag = f'W/"{hashlib.sha1(reply.body).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                reply = Reply(status=304, headers={"ETag": etag})
        quota.used += reply.status != 304
        reply.headers |= quota.headers()
        return reply

    def _route(self, request):
        line, caller, repos = request.line, request.caller, self._past if request.stale else self.repos
        if named := re.match(r"/repos/([^/]+/[^/]+)|/repositories/(\d+)", request.path):
            name = (named[1] or "").lower()
            request.repo = one(r for key, r in repos.items() if key == name or str(r.id) == named[2])
            if caller.repos is not None and request.repo.id not in [repo.id for repo in caller.repos]:
                raise Refusal
            if name not in ("", request.repo.name.lower()):
                moved = f"/repositories/{request.repo.id}{request.path[named.end() :]}"
                location = {"Location": f"{self.link_url or self.url}{moved}?{urlencode(request.query)}"}
                raise Refusal(301 if request.method == "GET" else 307, "Moved Permanently", location)
            line = f"{request.method} ~{request.path[named.end() :]}"
        match, needs, takes, handler = one((m, *rest) for p, *rest in ROUTES if (m := p.fullmatch(line)))
        if (needs == "app") != (caller.kind == "app"):
            raise Refusal(401, "Bad credentials")
        if needs not in (None, "app") and not caller.may(needs):
            header = {"X-Accepted-GitHub-Permissions": needs.replace(":", "=")}
            by = "personal access token" if caller.kind == "user" else "integration"
            raise Refusal(403, f"Resource not accessible by {by}", header)
        if self.validate and takes and (mistake := schemas.mistake(takes, request.json)):
            raise Refusal(422, f"Invalid request. {mistake}")
        return handler(request, *match.groups())


def _bytes(body):
    return b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
