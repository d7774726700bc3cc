"""The only code that talks to Buildkite."""

from amdbot.providers.buildkite.access import missing_scopes
from amdbot.providers.buildkite.links import parse_link
from amdbot.providers.buildkite.provider import Buildkite, repository_of
