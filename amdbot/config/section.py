"""What every section of a profile shares."""

from fnmatch import fnmatchcase

from pydantic import BaseModel, ConfigDict


def matches(text: str, patterns: list[str]) -> bool:
    """Shell patterns, in which `*` also crosses `/`. Unlike a regex, none can take unbounded time."""
    return any(fnmatchcase(text, pattern) for pattern in patterns)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
