"""The profile's `[merge_gate]`. It names a workflow by its name or its file, in any letter case."""

from typing import Self

from pydantic import Field, model_validator

from amdbot.config.section import Section


class MergeGateRules(Section):
    workflows: list[str] = Field(default_factory=list)
    """Those that every PR must have run. With none, there is no gate."""
    ignore: list[str] = Field(default_factory=list)
    """Those that have no say, such as a coverage service. Whole ones, since a job can hold others back."""

    @model_validator(mode="after")
    def _can_open(self) -> Self:
        if both := [name for name in self.workflows if self.ignores(name.strip(), None)]:
            raise ValueError(f"{both[0]!r} is in both `workflows` and `ignore`, so the gate could never open")
        return self

    def ignores(self, name: str, path: str | None) -> bool:
        return any(is_named(wanted, name, path) for wanted in self.ignore)


def is_named(wanted: str, name: str, path: str | None) -> bool:
    spellings = [name, path, path.rpartition("/")[2]] if path else [name]
    return wanted.strip().lower() in map(str.lower, spellings)
