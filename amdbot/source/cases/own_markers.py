"""The markers that skip a test in one repository only: its own decorators, and marks that CI deselects."""

import re

from amdbot.config import knowledge
from amdbot.source.reach.codebase import Codebase, folders_above
from amdbot.source.reach.links import direct_imports
from amdbot.source.reach.roles import is_test_support, is_workflow

_OWN = knowledge("coverage")["dropped"]["own_markers"]


def own_markers(test: str, codebase: Codebase | None) -> re.Pattern[str] | None:
    """Finds them in a line of the test."""
    if codebase is None or not test.endswith(".py"):
        return None
    helpers = [test, *filter(is_test_support, direct_imports(test, codebase))]
    settings = [f"{folder}/{name}".lstrip("/") for folder in folders_above(test) for name in _OWN["settings"]]
    settings += codebase.listed("workflows", is_workflow)
    aliases = {name for path in helpers for name in codebase.parsed(path, list[str], _aliases) or ()}
    marks = {name for path in settings for name in codebase.parsed(path, list[str], _deselected) or ()}
    forms = [*(rf"^@(?:\w+\.)*{name}\b" for name in aliases), *(rf"\bmark\.{name}\b" for name in marks)]
    return re.compile("|".join(sorted(forms))) if forms else None


def _aliases(text: str) -> list[str]:
    return re.findall(_OWN["alias"], text)


def _deselected(text: str) -> list[str]:
    return [
        name for each in re.findall(_OWN["expression"], text) for name in re.findall(r"\bnot (\w+)", each)
    ]
