"""Who may call: personal tokens, Actions tokens, and an App with its installations."""

import secrets
import time
from dataclasses import dataclass, field
from functools import cache

from . import payloads
from .routing import Refusal

EVERYTHING = {
    **dict.fromkeys(["actions", "checks", "issues", "pull_requests", "statuses"], "write"),
    **dict.fromkeys(["contents", "metadata"], "read"),
}
APP_ID = 4242
APP_SLUG = "amdbot"


@dataclass
class Quota:
    limit: int = 5000
    used: int = 0
    reset: float = field(default_factory=lambda: time.time() + 3600)

    def headers(self):
        values = {"limit": self.limit, "remaining": self.limit - self.used, "reset": -int(-self.reset // 1)}
        return {f"X-RateLimit-{name}": str(value) for name, value in (values | {"resource": "core"}).items()}


@dataclass
class Caller:
    kind: str
    """`user`, `installation`, or `app` for the App itself."""
    login: str
    repos: list | None = None
    """None is every repository."""
    permissions: dict = field(default_factory=lambda: dict(EVERYTHING))
    quota: Quota = field(default_factory=Quota)
    expires: float = float("inf")
    id: int = 0

    def may(self, needs):
        name, _, level = needs.partition(":")
        return self.permissions.get(name) in (level, "write")


@cache
def _key():
    from cryptography.hazmat.primitives.asymmetric import rsa

    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key():
    """The App's key, as the PEM file that GitHub hands out."""
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    return _key().private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())


class Accounts:
    def __init__(self):
        self.tokens = {}
        self.installations = {}
        self.token_lifetime = 3600
        self.events = ["issue_comment", "workflow_run", "status", "check_run"]

    def add(self, caller):
        prefix = "ghp_" if caller.kind == "user" else f"ghs_{APP_ID}_made.up-"
        token = prefix + secrets.token_hex(18)
        self.tokens[token] = caller
        return token

    def identify(self, authorization):
        if not authorization:
            raise Refusal(401, "Requires authentication")
        scheme, _, token = authorization.partition(" ")
        if token in self.tokens and self.tokens[token].expires > time.time():
            return self.tokens[token]
        if scheme == "Bearer" and token.startswith("eyJ"):
            return self._verify_app(token)
        raise Refusal(401, "Bad credentials")

    def app(self, login=f"{APP_SLUG}[bot]"):
        slug = login.removesuffix("[bot]")
        page = f"https://github.com/apps/{slug}"
        return {
            **{"id": APP_ID if slug == APP_SLUG else 1, "node_id": "I", "slug": slug, "name": slug},
            **{
                "owner": payloads.user("example"),
                "description": None,
                "external_url": page,
                "html_url": page,
            },
            **{"permissions": EVERYTHING, "events": self.events},
            **payloads.DATES,
        }

    def _verify_app(self, token):
        import jwt

        try:
            claims = jwt.decode(token, _key().public_key(), ["RS256"], {"require": ["iat", "exp", "iss"]})
        except jwt.InvalidTokenError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
        if str(claims["iss"]) != str(APP_ID):
            raise Refusal(401, "Integration not found")
        return Caller("app", f"{APP_SLUG}[bot]")
