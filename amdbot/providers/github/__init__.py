"""The only code that talks to GitHub. `GitHub` meets both protocols; the rest is what only it offers."""

from amdbot.providers.github.access import Access, check_access
from amdbot.providers.github.forge.comments import parse_comment
from amdbot.providers.github.forge.commit_checks import is_own_check, parse_check
from amdbot.providers.github.http.app import App, Delivery
from amdbot.providers.github.provider import GitHub, connect
from amdbot.providers.github.resolve import open_target
from amdbot.providers.github.target import parse_target
from amdbot.providers.github.values import parse_run
