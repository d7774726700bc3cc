"""`amdbot doctor`: tries what the bot needs, changes nothing on GitHub, and says what to fix."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from amdbot.advisor.settings import AdvisorSettings
from amdbot.config import Profile
from amdbot.errors import AmdbotError
from amdbot.files import private_folder
from amdbot.history.ledger import Ledger
from amdbot.logs import LogReader
from amdbot.pipeline.record import open_history
from amdbot.providers.buildkite import missing_scopes
from amdbot.providers.github import Access, App, check_access, connect
from amdbot.service.bot.session import Session
from amdbot.service.http.web.router import HOW_TO_OPEN, WebSettings
from amdbot.service.queue.database import check_database
from amdbot.service.settings import BotSettings

LEAST_FREE_BYTES = 2 * 2**30
MOST_REPOSITORIES = 20
NEEDED_BY_THE_GATE = ("statuses:read", "statuses:write")


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "mend"]
    subject: str
    text: str


def examine(settings: BotSettings, repos: list[str]) -> Iterator[Finding]:
    """With no `repos`, those that the App is installed on."""
    checks = {"home": _home, "git": _git, "queue": _queue, "webhook": _webhook}
    checks |= {"pages": _pages, "Claude": _claude, "Buildkite": _buildkite}
    for subject, check in checks.items():
        yield from _tried(subject, partial(check, settings))
    yield from _tried("credentials", partial(_repositories, settings, repos))


def _tried(subject: str, check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except AmdbotError as error:
        yield Finding("mend", subject, str(error))


def _home(settings: BotSettings) -> Iterator[Finding]:
    try:
        private_folder(settings.home)
        tempfile.TemporaryFile(dir=settings.home).close()
    except OSError as error:
        raise AmdbotError(f"Cannot write in {settings.home}: {error.strerror}. Set AMDBOT_HOME") from None
    free = shutil.disk_usage(settings.home).free
    text = f"{settings.home}, with {free / 2**30:.1f} GiB free"
    if free < LEAST_FREE_BYTES:
        yield Finding("note", "home", f"{text}. Make room, or lower AMDBOT_KEEP_LOGS_DAYS")
    else:
        yield Finding("ok", "home", text)


def _git(_: BotSettings) -> Iterator[Finding]:
    if not (program := shutil.which("git")):
        raise AmdbotError("Not on PATH, so changes are judged from their patches alone. Install git")
    yield Finding("ok", "git", program)


def _queue(settings: BotSettings) -> Iterator[Finding]:
    yield Finding("ok", "queue", check_database(settings))


def _webhook(settings: BotSettings) -> Iterator[Finding]:
    if settings.webhook_secret:
        yield Finding("ok", "webhook", "A secret is set")
    else:
        yield Finding("note", "webhook", "Off. Set AMDBOT_WEBHOOK_SECRET, unless you poll or use the Action")


def _pages(_: BotSettings) -> Iterator[Finding]:
    if WebSettings.load().web_password:
        yield Finding("ok", "pages", "A password is set")
    else:
        yield Finding("note", "pages", f"No password. {HOW_TO_OPEN}")


def _claude(settings: BotSettings) -> Iterator[Finding]:
    if not settings.llm:
        yield Finding("ok", "Claude", "Off")
    elif (advisor := AdvisorSettings.load()).has_credentials:
        yield Finding("ok", "Claude", f"{advisor.llm_model}, with a key that was not tried")
    else:
        raise AmdbotError("AMDBOT_LLM is on, but there is no key. Set ANTHROPIC_API_KEY")


def _buildkite(settings: BotSettings) -> Iterator[Finding]:
    if settings.buildkite_token is None:
        return
    lacking = missing_scopes(settings)
    yield Finding("ok", "Buildkite", f"The token is accepted at {settings.buildkite_api_url}")
    for scope, (purpose, is_needed) in lacking.items():
        yield Finding("mend" if is_needed else "note", "Buildkite", f"Give the token {scope}, to {purpose}")


def _repositories(settings: BotSettings, repos: list[str]) -> Iterator[Finding]:
    if settings.is_app and not repos:
        with App(settings) as app:
            repos = sorted(app.repositories())
        if len(repos) > MOST_REPOSITORIES:
            yield Finding("note", "credentials", f"Checking {MOST_REPOSITORIES} of {len(repos)} repositories")
            repos = repos[:MOST_REPOSITORIES]
    if not repos:
        remedy = "Install the App on one" if settings.is_app else "Name one with --repo OWNER/NAME"
        raise AmdbotError(f"There is no repository to try them on. {remedy}")
    for repo in repos:
        yield from _tried(repo, partial(_repository, settings, repo))


def _repository(settings: BotSettings, repo: str) -> Iterator[Finding]:
    with connect(settings, repo) as github:
        access = check_access(github)
        worker = f", by the worker {settings.owner(repo)}" if len(settings.worker_names) > 1 else ""
        yield Finding("ok", repo, f"Reached as {access.login}{worker}")
        session, profile = Session(settings, github, lasting=True), Profile()
        yield Finding("ok", repo, f"Answers to @{session.handle}")
        try:
            profile = session.profile
            LogReader(profile)
            yield Finding("ok", repo, f"Profile: {profile.origin}")
        except AmdbotError as error:
            yield Finding("mend", repo, str(error))
        yield from _access(settings, repo, access, profile)
        if github.repo.lower() != repo.lower():
            yield Finding("note", repo, f"It is now called {github.repo}")
        folder = settings.folder(github.repo)
    if folder.exists():
        Ledger(folder).read("alive")
        with open_history(settings, repo) as history:
            history.about()
        yield Finding("ok", repo, f"History in {folder}")


def _events(repo: str, access: Access) -> Iterator[Finding]:
    for event in access.missing_events:
        yield Finding("mend", repo, f"Subscribe the App to the event {event}")
    for event in access.missing_check_events:
        yield Finding("note", repo, f"Subscribe the App to the event {event}, if any CI runs outside Actions")


def _access(settings: BotSettings, repo: str, access: Access, profile: Profile) -> Iterator[Finding]:
    has_gate = bool(profile.merge_gate.workflows)
    for permission in access.permissions:
        if permission.granted is not False or (permission.name == "statuses:write" and not has_gate):
            continue
        grant = f"Grant {permission.name}, to {permission.purpose}"
        if permission.name == "checks:read" and permission.optional:
            text = "A fine-grained token cannot read Checks, so jobs are judged without their annotations"
            yield Finding("note", repo, text)
        elif permission.name != "checks:write":
            is_needed = not permission.optional or (has_gate and permission.name in NEEDED_BY_THE_GATE)
            yield Finding("mend" if is_needed else "note", repo, grant)
        elif profile.bot.check_run:
            hopeless = "Only an App or the Action can post a check run. Use one, or unset bot.check_run"
            yield Finding("mend", repo, grant if access.login.endswith("[bot]") else hopeless)
    if untried := [permission.name for permission in access.permissions if permission.granted is None]:
        yield Finding("note", repo, f"Only a write would show whether the token has {', '.join(untried)}")
    if not access.sees_writers:
        text = f"Until {access.login} has write access, only authors and the logins in bot.allow may ask"
        yield Finding("note", repo, text)
    if settings.webhook_secret:
        yield from _events(repo, access)
    if access.quota_limit:
        yield Finding(
            "ok", repo, f"{access.quota_remaining} of {access.quota_limit} requests remain this hour"
        )
