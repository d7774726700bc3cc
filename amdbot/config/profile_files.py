"""Reads a profile: a bundled one, a file, or the one that a repository carries."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from amdbot.config.mistakes import first_mistake
from amdbot.config.profile import Profile
from amdbot.config.toml_files import bundled_names, parse_toml, read_bundled
from amdbot.errors import AmdbotError

REPOSITORY_PROFILE = ".github/amdbot.toml"
MAX_PROFILE_BYTES = 256_000


def load_profile(choice: str | None = None, repo: str | None = None) -> Profile:
    """The bundled profile or file that `choice` names, else the bundled one for `repo`, else the default."""
    bundled = bundled_names("profiles") if choice or repo else []
    if choice is None:
        profiles = (_validate(read_bundled(f"profiles/{name}"), name, trusted=True) for name in bundled)
        return next((p for p in profiles if repo and repo.lower() in p.repositories), Profile())
    if choice in bundled:
        return _validate(read_bundled(f"profiles/{choice}"), choice, trusted=True)
    file = Path(choice)
    try:
        with file.open("rb") as stream:
            table = _table(stream.read(MAX_PROFILE_BYTES + 1), choice)
    except OSError as error:
        remedy = f"Give a TOML file or one of: {', '.join(bundled)}"
        raise AmdbotError(f"Cannot read the profile {choice}: {error.strerror}. {remedy}") from None
    profile = _validate(table, choice, trusted=True)
    packs = [str((file.parent / p).resolve()) if p.endswith(".toml") else p for p in profile.packs]
    return profile.model_copy(update={"packs": packs})


def repository_profile(content: bytes) -> Profile:
    """The profile that a repository carries. It may come from anyone, so it can name no file."""
    profile = _validate(_table(content, REPOSITORY_PROFILE), REPOSITORY_PROFILE, trusted=False)
    if not all(re.fullmatch(r"[\w-]+", pack) for pack in profile.packs):
        raise AmdbotError(
            f"{REPOSITORY_PROFILE}: packs: only bundled packs can be named; write [[rules]] inline"
        )
    return profile


def _table(content: bytes, origin: str) -> dict[str, Any]:
    if len(content) > MAX_PROFILE_BYTES:
        raise AmdbotError(f"{origin}: a profile may have at most {MAX_PROFILE_BYTES:,} bytes")
    table = parse_toml(content, origin)
    if (parent := table.pop("extends", None)) is None:
        return table
    if parent not in (bundled := bundled_names("profiles")):
        raise AmdbotError(f"{origin}: extends: must be one of {', '.join(bundled)}")
    return _extend(read_bundled(f"profiles/{parent}"), table)


def _extend(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    """The child's keys win, table by table. Its packs, rules and samples come on top of the parent's."""
    merged = parent | child
    for key in parent.keys() & child.keys():
        if isinstance(parent[key], dict) and isinstance(child[key], dict):
            merged[key] = parent[key] | child[key]
        elif key in ("packs", "rules") and isinstance(child[key], list):
            merged[key] = parent[key] + child[key]
    match parent, child:
        case {"jit": {"samples": dict(inherited)}}, {"jit": {"samples": dict(own)}}:
            merged["jit"]["samples"] = own | inherited | own  # The first pattern that matches counts.
    return merged


def _validate(table: dict[str, Any], origin: str, *, trusted: bool) -> Profile:
    try:
        return Profile.model_validate(table | {"origin": origin, "trusted": trusted})
    except ValidationError as error:
        raise AmdbotError(f"{origin}: {first_mistake(error)}") from None
