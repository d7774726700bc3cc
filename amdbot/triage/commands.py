"""The shell commands that run some tests, from the templates of `classifiers/knowledge/runners.toml`.

Names come from logs and trees, so each is one quoted word that no runner takes for an option.
"""

import re
import shlex
from collections.abc import Iterable
from typing import Any

from amdbot.config import Profile, knowledge
from amdbot.model import Failure, FailureFacts, TestId
from amdbot.model.selection import Selection

LONGEST_VALUE = 1000

_FIELD = re.compile(r"\{(\w+)(?::(\w+))?\}")
_SPECIAL_IN_REGEX = re.compile(r"[\\.+*?()|\[\]{}^$]")
_OPTION_LIKE = ("-", "@", "+")
"""pytest reads more arguments from `@file`, and cargo takes `+name` for a toolchain."""
_AS_SCRIPT = re.compile(r"\bpython[\d.]* \{(?:file|path)\}")
_OUTSIDE = re.compile(r"^[/~]|^[A-Za-z]:|(?:^|/)\.\.(?:/|$)")


class _Unsafe(Exception):
    """A value cannot be written so that it stays a name."""


def reproduce_command(failure: Failure, facts: FailureFacts, profile: Profile) -> str | None:
    """Runs the failure's first test, from the repository's root. None when its runner is not known."""
    if not failure.tests:
        return None
    test, logged, located = failure.tests[0], failure.selection or Selection(), facts.selection or Selection()
    printed = next((path for path in facts.test_files if _is_printed_as(path, test.file)), test.file)
    fields = {"path": printed} if re.search(r"\.(?:py|[cm]?[jt]sx?)$", printed) else {}
    fields |= located.fields | logged.fields
    runner = logged.runner or ("pytest" if printed.endswith(".py") else located.runner)
    if runner == "pytest" and printed.endswith(".py"):
        fields |= {"path": printed} | _python_case(printed, test)
    elif runner == "unittest":
        fields["case"] = f"{fields.get('class')}.{fields.get('method')}"
    elif not logged.fields:
        return None  # The file's command would run all of its tests.
    selection = Selection(runner=runner, folder=located.folder, fields=fields, options=logged.options)
    return next(iter(commands_for([selection], profile)), None)


def _is_printed_as(path: str, printed: str) -> bool:
    """A runner prints a path from its own folder, or from the machine's root."""
    return f"/{path}".endswith(f"/{printed}") or printed.endswith(f"/{path}")


def _python_case(path: str, test: TestId) -> dict[str, str]:
    """pytest's node id, and unittest's `Class.method`. A lone name lacks its class, and selects nothing."""
    # Without -v, pytest heads a report `Class.method`. A doctest's dotted name starts with a module.
    if dotted := re.match(r"(?:_?[A-Z]\w*\.)+", test.case):
        test = TestId.of(test.file, dotted[0].replace(".", "::") + test.case[dotted.end() :])
    fields = {"node": TestId.of(_as_path(path), test.case)} if test.case else {}
    is_method = len(test.names) == 2 and test.names[0].isidentifier()
    return fields | ({"case": ".".join(test.names)} if is_method else {})


def commands_for(selections: Iterable[Selection], profile: Profile) -> list[str]:
    """As few commands as the runners allow, each to be run from the repository's root."""
    groups: dict[tuple[object, ...], list[Selection]] = {}
    for each in selections:
        runner = knowledge("runners")["runners"].get(each.runner)
        if runner and not each.fields.keys().isdisjoint(runner["needs"]) and _command([each], profile):
            groups.setdefault((each.runner, each.folder, *_apart(each, runner, profile)), []).append(each)
    # A command that selects nothing, as a bare `cargo test`, runs all that the others of its folder would.
    whole = {key for key in groups if not key[2:] and "joins" not in knowledge("runners")["runners"][key[0]]}
    commands = (
        _command(alike, profile) for key, alike in groups.items() if key in whole or key[:2] not in whole
    )
    return list(dict.fromkeys(filter(None, commands)))


def _apart(selection: Selection, runner: dict[str, Any], profile: Profile) -> list[tuple[str, str]]:
    """The fields in which selections must agree to share a command. A profile's command takes one."""
    fields = sorted(selection.fields.items())
    if _own_template(selection, profile):
        return fields
    used = {name for name, _ in _FIELD.findall(str(runner["command"]))} - {runner.get("joins")}
    return [(name, value) for name, value in fields if name in used]


def _own_template(selection: Selection, profile: Profile) -> str | None:
    """The profile's command, unless it would run as a script a file that does not start its tests."""
    is_python = selection.runner in ("pytest", "unittest")
    own = profile.commands.runners.get(selection.runner) or (
        profile.commands.reproduce if is_python else None
    )
    return None if "no_script" in selection.fields and _AS_SCRIPT.search(own or "") else own


def _command(alike: list[Selection], profile: Profile) -> str | None:
    first = alike[0]
    runner, own = knowledge("runners")["runners"][first.runner], _own_template(first, profile)
    if own and "{file}" in own and "path" not in first.fields:
        return None
    try:
        values = _values(alike, runner)
        parts = [own] if own else [_complete(part, values) for part in runner["command"]]
        command = " ".join(_fill(part, values) for part in parts if part).strip()
        return f"(cd {_word(_inside(first.folder))} && {command})" if first.folder else command
    except _Unsafe:
        return None


def _values(alike: list[Selection], runner: dict[str, Any]) -> dict[str, list[str]]:
    values = {key: [value] for key, value in alike[0].fields.items()}
    if (joins := runner.get("joins")) in values:
        values[joins] = list(dict.fromkeys(each.fields[joins] for each in alike))
    if "path" in values:
        values["path"] = values["file"] = list(map(_inside, values["path"]))
    # A saved snapshot could hold any text here.
    if options := [each for each in alike[0].options if re.fullmatch(runner.get("options", "(?!)"), each)]:
        values["options"] = " ".join(options).split()
    return values


def _complete(part: str | list[str], values: dict[str, list[str]]) -> str | None:
    """The first form of a part whose fields are all known."""
    forms = [part] if isinstance(part, str) else part
    return next((form for form in forms if all(name in values for name, _ in _FIELD.findall(form))), None)


def _fill(template: str, values: dict[str, list[str]]) -> str:
    """In one pass, since a value may itself look like a field. One that is not known is left out."""

    def words(field: re.Match[str]) -> str:
        name, form = field[1], knowledge("runners")["forms"].get(field[2])
        if name == "options":
            return shlex.join(values.get(name, []))
        if template[: field.start()].endswith("$"):  # The shell's own `${NAME}`.
            return field[0]
        return " ".join(_word(_in_form(value, form) if form else value) for value in values.get(name, []))

    return _FIELD.sub(words, template)


def _in_form(value: str, form: dict[str, Any]) -> str:
    pieces = value.split(form["split"]) if "split" in form else [value]
    if form.get("regex"):
        pieces = [_SPECIAL_IN_REGEX.sub(r"\\\g<0>", piece) for piece in pieces]
    return str(form.get("join", "").join(pieces)).join(form["whole"].split("{}"))


def _word(value: str) -> str:
    if value.startswith(_OPTION_LIKE) or not value.isprintable() or len(value) > LONGEST_VALUE:
        raise _Unsafe
    return shlex.quote(value)


def _inside(path: str) -> str:
    if _OUTSIDE.search(path):
        raise _Unsafe
    return _as_path(path)


def _as_path(path: str) -> str:
    return f"./{path}" if path.startswith(_OPTION_LIKE) else path
