"""The profile's `[merge_gate]`. It names a workflow by its name or its file, in any letter case."""

from pydantic import Field

from amdbot.config.section import Section


class MergeGateRules(Section):
    workflows: list[str] = Field(default_factory=list)
    """Those that every PR must have run. With none, there is no gate."""
    ignore: list[str] = Field(default_factory=list)
    """Those that have no say, such as a coverage service. Whole ones, since a job can hold others back."""

    def ignores(self, name: str, path: str | None) -> bool:
        return any(is_named(wanted, name, path) for wanted in self.ignore)


def is_named(wanted: str, name: str, path: str | None) -> bool:
    spellings = [name, path, path.rpartition("/")[2]] if path else [name]
    return wanted.strip().lower() in map(str.lower, spellings)
