"""The commits that may have broken the base branch, and what points at each."""

import re
from typing import Literal, NamedTuple

from pydantic import computed_field

from amdbot.model.base import Value
from amdbot.model.change import Commit
from amdbot.model.reasons import Kind, Location, Reason

_PR_IN_TITLE = re.compile(r"^Merge pull request #(\d{1,9})\b|\(#(\d{1,9})\)\s*$")


class Clue(NamedTuple):
    """One link between a commit and a failure."""

    name: str
    """The key of its weight in `classifiers/knowledge/suspects.toml`."""
    strength: float
    """From 0 to 1."""
    reason: Reason | None = None

    @classmethod
    def pointing(
        cls,
        name: str,
        strength: float,
        kind: Kind,
        text: str,
        path: str | None = None,
        line: int | None = None,
    ) -> "Clue":
        """With a reason that points at the commit."""
        place = Location(path=path, line=line) if path else None
        return cls(name, strength, Reason(kind=kind, text=text, points="at_pr", place=place))


class Suspect(Value):
    commit: Commit
    related: Literal["likely", "possibly", "unlikely", "unknown"]
    reasons: list[Reason]
    """The weightiest first."""
    chance: float = 0
    """That it is the culprit, if one of the range is. It is 0 in a ranking that an older release stored."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def sha(self) -> str:
        return self.commit.sha

    @computed_field  # type: ignore[prop-decorator]
    @property
    def author(self) -> str:
        return self.commit.author

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pr(self) -> int | None:
        """As the title of a squashed or a merge commit gives it."""
        named = _PR_IN_TITLE.search(self.commit.title)
        return int(named[1] or named[2]) if named else None
