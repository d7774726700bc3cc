"""Loads rule packs, and refuses a bad rule by file and name."""

import math
import re
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from amdbot.config import Profile, bundled_names, parse_toml, read_bundled
from amdbot.errors import AmdbotError
from amdbot.logs.knowledge import CLEARING
from amdbot.logs.rules.required import SHORTEST, required_texts
from amdbot.logs.rules.rule import Rule, compile_pattern

GENERAL_PACKS = [
    "actions", "other_ci", "tests", "noise", "gpu", "process", "build", "lint", "infra", "python",
    "languages",
]  # fmt: skip
MAX_PACK_BYTES = 1_000_000
MAX_UNTRUSTED_RULES = 200
MAX_UNTRUSTED_PATTERN = 1000
MAX_UNTRUSTED_REPEATS = 2000

_SET_BY_LOADER = {"origin", "own", "trusted", "class_"}


def load_rules(profile: Profile) -> list[Rule]:
    """The user's rules first. One of them replaces a later rule of the same name."""
    if not profile.trusted and len(profile.rules) > MAX_UNTRUSTED_RULES:
        raise AmdbotError(f"{profile.origin}: rules: at most {MAX_UNTRUSTED_RULES} are allowed")
    rules = _checked(profile.rules, profile.origin, trusted=profile.trusted)
    added = [pack for pack in reversed(profile.packs) if pack not in GENERAL_PACKS]
    for pack in [*added, *GENERAL_PACKS]:
        rules += read_pack(Path(pack)) if pack.endswith(".toml") else _bundled(pack, profile.origin)
    by_name: dict[str, Rule] = {}
    for rule in rules:
        by_name.setdefault(rule.name, rule)
    return list(by_name.values())


def read_pack(path: Path) -> list[Rule]:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_PACK_BYTES + 1)
    except OSError as error:
        raise AmdbotError(f"Cannot read the rule pack {path}: {error.strerror}") from None
    if len(content) > MAX_PACK_BYTES:
        raise AmdbotError(f"{path}: a rule pack may have at most {MAX_PACK_BYTES:,} bytes")
    table = parse_toml(content, str(path))
    rules = table.get("rules")
    if set(table) != {"rules"} or not isinstance(rules, list) or not all(isinstance(r, dict) for r in rules):
        raise AmdbotError(f"{path}: a rule pack holds [[rules]] tables and nothing else")
    return _checked(rules, str(path), trusted=True)


def as_table(rule: Rule) -> dict[str, Any]:
    """The keys that a pack gives it, less those at their defaults."""
    default = Rule("")
    keys = [
        field.name for field in fields(Rule) if field.name == "class_" or field.name not in _SET_BY_LOADER
    ]
    return {
        key.rstrip("_"): getattr(rule, key) for key in keys if getattr(rule, key) != getattr(default, key)
    }


def _bundled(name: str, asked_by: str) -> list[Rule]:
    if name not in GENERAL_PACKS and name not in bundled_names():
        known = ", ".join(bundled_names())
        raise AmdbotError(
            f"{asked_by}: packs: there is no pack {name!r}. Give a .toml file or one of: {known}"
        )
    return _read_bundled(name)


@cache
def _read_bundled(name: str) -> list[Rule]:
    # The tests check these rules, so that no run has to.
    return [Rule(**_fields(table), origin=name) for table in read_bundled(name)["rules"]]


def _fields(table: dict[str, Any]) -> dict[str, Any]:
    return {"class_" if key == "class" else key: value for key, value in table.items()}


def _checked(tables: list[dict[str, Any]], origin: str, *, trusted: bool) -> list[Rule]:
    rules: dict[str, Rule] = {}
    for number, table in enumerate(tables, 1):
        try:
            rule = _validate(table, origin, trusted=trusted)
            if rule.name in rules:
                raise ValueError("name: another rule has it too")
        except ValueError as error:
            raise AmdbotError(f"{origin}: rule {str(table.get('name', number))[:80]}: {error}") from None
        rules[rule.name] = rule
    return list(rules.values())


def _validate(table: dict[str, Any], origin: str, *, trusted: bool) -> Rule:
    from pydantic import ValidationError

    if unknown := sorted(table.keys() & _SET_BY_LOADER):
        raise ValueError(f"{unknown[0]}: no such key")
    try:
        rule: Rule = _adapter().validate_python(
            _fields(table) | {"origin": origin, "own": True, "trusted": trusted}
        )
    except ValidationError as error:
        mistake = error.errors()[0]
        problem = "no such key" if mistake["type"] == "unexpected_keyword_argument" else mistake["msg"]
        raise ValueError(f"{str(mistake['loc'][0]).rstrip('_')}: {problem}") from None
    if ("class" in table) == ("mark" in table) and (rule.mark or rule.rank not in ("noise", "symptom")):
        raise ValueError("give either class or mark")
    if rule.rank == "hint" and (rule.mark or rule.class_ in CLEARING):
        raise ValueError(f"class: a hint gives a class, and none of {', '.join(sorted(CLEARING))}")
    for key, patterns in (("pattern", [rule.pattern]), ("unless", [rule.unless]), ("extract", rule.extract)):
        for pattern in filter(None, patterns):
            _check_pattern(key, pattern, trusted=trusted)
    groups = {
        name.rstrip("0123456789")
        for pattern in filter(None, [rule.pattern, *rule.extract])
        for name in re.compile(pattern).groupindex
    }
    if unfilled := set(re.findall(r"\{(\w+)\}", rule.summary or "")) - groups - rule.details.keys():
        raise ValueError(f"summary: no pattern has a group named {min(unfilled)}")
    rule.contains = _literals(rule)
    return rule


def _literals(rule: Rule) -> list[str]:
    for literal in rule.contains:
        if not SHORTEST <= len(literal.encode()) <= 200 or not literal.replace("\t", "").isprintable():
            raise ValueError(f"contains: {literal[:40]!r} must be {SHORTEST} to 200 characters of one line")
    if rule.contains or (rule.pattern and rule.rank in ("noise", "hint")):
        return rule.contains
    # A mark's texts are looked for in their exact case.
    if rule.pattern and not (rule.mark and "(?i" in rule.pattern) and (texts := required_texts(rule.pattern)):
        return texts
    raise ValueError("contains: give the text that such a line always holds")


@cache
def _adapter() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(Rule)


def _check_pattern(key: str, pattern: str, *, trusted: bool) -> None:
    if not trusted:
        # Compiling has no time limit, and it writes counted repeats out.
        counts = re.findall(r"\{(\d+)", re.sub(r"\s", "", pattern))
        repeats = math.prod(int(count) or 1 for count in counts)
        if (
            len(pattern) > MAX_UNTRUSTED_PATTERN
            or repeats > MAX_UNTRUSTED_REPEATS
            or re.search(r"\(\?\w*x", pattern)
        ):
            raise ValueError(
                f"{key}: too large: at most {MAX_UNTRUSTED_PATTERN:,} characters, no (?x), "
                f"and counted repeats that multiply to at most {MAX_UNTRUSTED_REPEATS:,}"
            )
    try:
        re.compile(pattern)
        compile_pattern(pattern, trusted=trusted)
    except Exception as error:  # Each engine has its own errors, and can overflow or recurse too deep.
        raise ValueError(f"{key}: not a valid regular expression: {error}") from None
