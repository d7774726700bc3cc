"""The patterns, words and weights of `classifiers/knowledge/logs/`, and the groups of failure classes."""

import re
from typing import Any

from amdbot.config import knowledge
from amdbot.model import Trait, classes_with


def _load(name: str) -> dict[str, Any]:
    """Replaces each `%{part}` in the file's patterns by that entry of its table `parts`."""
    table = knowledge(f"logs/{name}")

    def expand(value: Any) -> Any:
        if isinstance(value, str) and "%{" in value:
            return re.sub(r"%\{(\w+)\}", lambda part: expand(table["parts"][part[1]]), value)
        if isinstance(value, dict):
            return {key: expand(each) for key, each in value.items()}
        return list(map(expand, value)) if isinstance(value, list) else value

    return dict(expand(table))


CLASSES = _load("classes")
FRAMES = _load("frames")
MESSAGES = _load("messages")
NAMES = _load("names")
RESIDUE = _load("residue")
SECRETS = _load("secrets")
STEPS = _load("steps")
THRESHOLDS = _load("thresholds")
WORDING = _load("wording")

CLEARING = classes_with(Trait.CLEARING)
DEATHS = classes_with(Trait.DEATH)
DIAGNOSTICS = classes_with(Trait.DIAGNOSTIC)
FATAL = classes_with(Trait.FATAL)
MEASURED = classes_with(Trait.MEASURED)
