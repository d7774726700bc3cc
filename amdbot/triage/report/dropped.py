"""What the report says of the tests that a change deletes or keeps from running."""

from amdbot.config import Profile
from amdbot.model import DroppedTest, NextStep, SourceFacts
from amdbot.prose import code, count, listing

MOST_WARNINGS = 3

_VERBS = {
    "deleted": "deletes {tests}",
    "weakened": "removes checks from {tests}",
    "skipped": "skips {tests}",
    "focused": "runs only {tests}, and so skips the rest",
    "disabled": "disables {tests}",
    "nightly": "moves {tests} to nightly",
    "unregistered": "no longer runs {tests}",
    "ignored": "leaves out {tests}",
}


def dropped_warnings(source: SourceFacts, profile: Profile) -> list[str]:
    """The gravest first. Tests that go with their code share the last line."""
    lesser = [each for each in source.dropped_tests if each.with_code]
    others = sorted((each for each in source.dropped_tests if not each.with_code), key=_lightness)
    shown = others if len(others) <= MOST_WARNINGS else others[: MOST_WARNINGS - 1]
    warnings = [_sentence(each, profile) for each in shown]
    if rest := [each.path for each in others[len(shown) :]]:
        warnings.append(f"It also drops tests in {listing(rest, 2)}.")
    if lesser:
        files = listing([each.path for each in lesser], 2)
        warnings.append(f"Tests in {files} are deleted with code that they tested.")
    return warnings


def unguarded(source: SourceFacts) -> list[DroppedTest]:
    """The dropped tests that nothing replaces, in a change that also edits code."""
    edits_code = any(edit.role == "code" and not edit.comment_only for edit in source.edits)
    dropped = (each for each in source.dropped_tests if not (each.with_code or each.replaced))
    return sorted((each for each in dropped if each.covers or edits_code), key=_lightness)


def confirm_dropped(source: SourceFacts) -> NextStep | None:
    for each in unguarded(source):
        text = f"The change {_deed(each)}. Undo that, or say why it is right."
        return NextStep(kind="inspect", text=text)
    return None


def _lightness(dropped: DroppedTest) -> tuple[bool, ...]:
    return dropped.replaced, not dropped.covers, dropped.conditional


def _deed(dropped: DroppedTest) -> str:
    return _VERBS[dropped.how].format(tests=_tests(dropped))


def _tests(dropped: DroppedTest) -> str:
    if not dropped.names:
        return code(dropped.path)
    names = listing(dropped.names) if len(dropped.names) <= 2 else count(len(dropped.names), "test")
    return f"{names} in {code(dropped.path)}"


def _sentence(dropped: DroppedTest, profile: Profile) -> str:
    text = f"The change {_deed(dropped)}"
    titles = {backend.name: backend.title for backend in profile.backends}
    if dropped.hardware:
        text += " on " + ", ".join(titles.get(name) or code(name) for name in dropped.hardware)
    text += " under a condition" if dropped.conditional else ""
    text += ", and adds others." if dropped.replaced else "."
    return f"{text} That tested {listing(dropped.covers[:1])}, which it edits." if dropped.covers else text
