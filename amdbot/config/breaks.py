"""The profile's `[breaks]`: what the bot does about failures on the default branch."""

from pydantic import Field

from amdbot.config.section import Section


class Breaks(Section):
    open_trackers: bool = False
    """The bot opens a tracker issue for a broken workflow. It keeps those that exist current anyway."""
    bisect: bool = False
    """The bot searches for each break's culprit unasked."""
    jobs_per_break: int = Field(30, ge=0, le=200)
