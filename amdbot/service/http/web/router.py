"""Serves the pages: to whoever has the password, and a public repository's to anyone."""

import base64
import hashlib
import hmac
import logging
from collections.abc import Callable

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import SecretStr

from amdbot.config import FromEnvironment, Settings, load_profile
from amdbot.errors import AmdbotError
from amdbot.history import History, health_of, history_file, recorded_repositories
from amdbot.service.http.web.markup import headers, render
from amdbot.service.http.web.site import NO_SUCH_PAGE, Site

HOW_TO_OPEN = "Set AMDBOT_WEB_PASSWORD to open all the pages, or bot.public in a profile for one repository's"

_log = logging.getLogger(__name__)


class WebSettings(FromEnvironment):
    web_password: SecretStr | None = None
    profile: str | None = None


def pages_router(settings: Settings) -> APIRouter:
    pages = _Pages(settings, WebSettings.load())
    router = APIRouter(include_in_schema=False)
    routes: dict[str, Callable[..., Response]] = {
        "/": pages.public_repositories,
        "/ci/": pages.all_repositories,
        "/ci/{owner}/{name}/": pages.first_page,
        "/ci/{owner}/{name}/{page}": pages.page,
    }
    for path, answer in routes.items():
        router.add_api_route(path, answer, methods=["GET", "HEAD"])
    return router


class _Pages:
    def __init__(self, settings: Settings, web: WebSettings) -> None:
        self._settings = settings
        self._password = web.web_password
        self._profile = web.profile

    def public_repositories(self, request: Request) -> Response:
        if self._has_password(request):
            return RedirectResponse("ci/")
        repos = [repo for repo in recorded_repositories(self._settings) if self._is_public(repo)]
        if not repos:
            return self._refusal()
        return _html(render("repositories", repos=repos, prefix="ci/", more=self._password is not None))

    def all_repositories(self, request: Request) -> Response:
        if not self._has_password(request):
            return self._refusal()
        return _html(
            render("repositories", repos=recorded_repositories(self._settings), prefix="", more=False)
        )

    def first_page(self, request: Request, owner: str, name: str) -> Response:
        return self.page(request, owner, name, "index.html")

    def page(self, request: Request, owner: str, name: str, page: str) -> Response:
        repo = f"{owner}/{name}".lower()
        known = repo in recorded_repositories(self._settings)
        # A private repository gets the same answer as one that does not exist.
        if not (self._has_password(request) or (known and self._is_public(repo))):
            return self._refusal()
        if not known:
            return _message(404, NO_SUCH_PAGE)
        try:
            with History(history_file(self._settings, repo)) as history, health_of(history) as health:
                status, html = Site(health).answer(page, request.query_params.get("q", ""))
        except AmdbotError as error:
            _log.error("%s", error)
            return _message(503, "This repository's history cannot be read. The service's log says why.")
        return _html(html, status)

    def _is_public(self, repo: str) -> bool:
        try:
            # The server's own profile closes the pages at once, and so does a mistake in it.
            if self._profile and not load_profile(self._profile).bot.public:
                return False
            with History(history_file(self._settings, repo)) as history:
                return history.about().public
        except AmdbotError as error:
            _log.error("%s", error)
            return False

    def _has_password(self, request: Request) -> bool:
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if self._password is None or scheme.lower() != "basic":
            return False
        try:
            given = base64.b64decode(encoded).partition(b":")[2]
        except ValueError:
            return False
        # Comparing digests hides the password's length too.
        wanted = self._password.get_secret_value().encode()
        return hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(wanted).digest())

    def _refusal(self) -> Response:
        if self._password is None:
            return _message(404, f"No page is open at this address. {HOW_TO_OPEN}.")
        refusal = _message(401, "These pages need the password, with any user name.")
        refusal.headers["WWW-Authenticate"] = 'Basic realm="amdbot", charset="UTF-8"'
        return refusal


def _message(status: int, text: str) -> Response:
    return _html(render("message", text=text), status)


def _html(html: str, status: int = 200) -> Response:
    return HTMLResponse(html, status, headers())
