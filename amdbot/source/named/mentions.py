"""What a Python test names without importing it: models, the values of options, and switches."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from amdbot.config import knowledge
from amdbot.source.named.registries import Entry
from amdbot.source.named.spelling import words_of
from amdbot.source.parse.file_change import python_code
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.links import direct_imports
from amdbot.source.reach.roles import is_helper, is_test_support

_NAMES, _OPTIONS = knowledge("coverage")["names"], knowledge("coverage")["options"]
_CONSTANT = re.compile(r"^([A-Z][A-Z0-9_]{5,})(?::[^=\n]+)? = .*(?:\n[ )\]}].*){0,40}", re.M)
_OPTION = re.compile(r"""(--[\w-]+)(?:["'],\s*["']|[= ])\Z""")
# `name="value"`, `"name": "value"`, `parametrize("name", ["other", "value"])` and `name=Enum.VALUE`.
_SETTING = re.compile(
    r"""(?:(?:parametrize|setenv)\(\s*["'](\w+)["'],"""
    r"""|(?<![\w-])(\w+)(?:["']\]? ?[=:]|(?:: [\w\[\], |]+)? ?=))"""
    r"""\s*(?:[\[(]\s*(?:["'][\w.-]+["'],\s*)*)?(?:["']|\w+\.)\Z"""
)
_LOOK_BACK = 200


class TestText:
    """A test's code, with the constants that it imports from the tests' helpers."""

    __test__ = False  # For pytest, which collects every class of such a name.

    def __init__(self, path: str, text: str, constants: str) -> None:
        self.path = path
        self._text, self._constants = text, constants

    @cached_property
    def _code(self) -> str:
        return f"{python_code(self._text)}\n{self._constants}"

    @cached_property
    def _folded(self) -> str:
        return fold(self._code)

    @cached_property
    def is_live(self) -> bool:
        """It may hand its names to the real registries."""
        starts, may_start, stand_ins = (
            bool(re.search(_NAMES[key], self._code)) for key in ("starts", "may_start", "stand_ins")
        )
        return (starts or (may_start and not stand_ins)) and not re.search(_NAMES["unit_folder"], self.path)

    @cached_property
    def model_ids(self) -> list[str]:
        return list(dict.fromkeys(re.findall(_NAMES["model_id"], self._code)))

    @cached_property
    def titles(self) -> list[str]:
        """The name of its file, and those of its classes."""
        return [posixpath.basename(self.path), *re.findall(r"(?m)^class (Test\w+)", self._code)]

    @property
    def has_model(self) -> bool:
        return any(re.search(_NAMES[key], self._code) for key in ("has_model", "starts"))

    def setting(self, entry: Entry, context: set[str]) -> str | None:
        """How it chooses the entry, if it does. A key counts only for an option that is of its registry."""
        key = fold(entry.key)
        for found in re.finditer(rf"{re.escape(key)}(?![\w/]|\.\w)", self._folded):
            start, end = found.span()
            before, written = self._code[max(0, start - _LOOK_BACK) : start], self._code[start:end]
            if entry.is_switch:
                if re.search(r"""["' ]--\Z""", before[-3:]):
                    return f"--{written}"
                is_on = re.match(
                    rf"""["'\]]*(?:\.\w+\(| ?[=:,] ?){_OPTIONS["on"]}""", self._code[end : end + 30]
                )
                if is_on and not re.match(r"\w", before[-1:]):
                    return written
            elif option := _OPTION.search(before) or _SETTING.search(before):
                name = option[option.lastindex or 0]
                telling = telling_words(name)
                # A key such as `FLASH_ATTN` means one thing under any name.
                is_plain = written == entry.key and re.fullmatch(_OPTIONS["variable"], written)
                if telling <= context and (telling - telling_words(key) or is_plain):
                    return f"{name}{' ' if name[0] == '-' else '='}{written}"
        return None


def fold(text: str) -> str:
    """In lower case, with underscores for hyphens, and of the same length."""
    return text.encode("ascii", "replace").decode().lower().replace("-", "_")


def telling_words(*names: str) -> set[str]:
    words = {_OPTIONS["short"].get(word, word) for name in names for word in words_of(name)}
    return words.difference(_OPTIONS["general"])


def tests_naming(words: Iterable[str], tests: Iterable[str], codebase: Codebase) -> dict[str, list[TestText]]:
    """By folded word, the Python tests that hold it in their path, their text or their constants."""
    from ahocorasick_rs import AhoCorasick

    found: dict[str, list[TestText]] = {word: [] for word in words}
    if not found:
        return found
    automaton, cases = AhoCorasick(list(found)), {test for test in tests if test.endswith(".py")}

    def held(text: str) -> set[str]:
        return set(automaton.find_matches_as_strings(fold(text), overlapping=True))

    constants: dict[str, dict[str, str]] = {}
    for helper, name, definition in _constants(cases, codebase):
        if held(definition):
            constants.setdefault(name, {})[helper] = definition
    names = AhoCorasick(list(constants))
    for path in sorted(cases):
        text = codebase.tree.read(path) or ""
        used = set(names.find_matches_as_strings(text, overlapping=True))
        imported = "\n".join(
            definition
            for name in sorted(used)
            if len(re.findall(rf"{name}\b", text)) > 1 or f".{name}" in text
            for helper, definition in constants[name].items()
            if helper in direct_imports(path, codebase)
        )
        test = TestText(path, text, imported)
        for word in held(f"{path}\n{text}\n{imported}"):
            found[word].append(test)
    return found


def _constants(cases: set[str], codebase: Codebase) -> Iterator[tuple[str, str, str]]:
    for path in codebase.tree.paths:
        if path.endswith(".py") and is_test_support(path) and (path not in cases or is_helper(path)):
            for constant in _CONSTANT.finditer(codebase.tree.read(path) or ""):
                # A table of many models is there to be looked up in.
                if len(re.findall(_NAMES["model_id"], constant[0])) <= 8:
                    yield path, constant[1], constant[0]
