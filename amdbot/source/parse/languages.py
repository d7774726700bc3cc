"""A file's language, and its comments and strings.

These are found by pattern, not by tree-sitter: a search reads thousands of files, which takes a parser ten
to twenty times as long, and a hunk has no syntax tree.
"""

import posixpath
import re
from functools import cached_property

from amdbot.config import knowledge

_LEXERS = knowledge("lexers")


class Language:
    def __init__(self, tokens: list[str], suffixes: list[str], path: str | None = None) -> None:
        self._tokens = tokens
        self.suffixes = suffixes
        self.path = re.compile(path) if path else None

    @cached_property
    def tokens(self) -> re.Pattern[str]:
        """Matches each comment and each string."""
        return re.compile("|".join(_LEXERS["tokens"][name] for name in self._tokens), re.S)

    def code(self, text: str) -> str:
        """Drops comments and keeps line numbers. A line that ends inside a string ends in a NUL."""
        return self.tokens.sub(_as_code, text)

    def skeleton(self, text: str) -> str:
        """Drops comments and empties strings, and keeps line numbers."""
        return self.tokens.sub(_as_skeleton, text)

    def comments(self, text: str) -> list[str]:
        return [token[0] for token in self.tokens.finditer(text) if is_comment(token[0])]


def is_comment(token: str) -> bool:
    """By its first character, for a group in the pattern would make every search several times slower."""
    return token[0] in "#/ \t"


def _as_code(token: re.Match[str]) -> str:
    if is_comment(token[0]):
        return " " + "\n" * token[0].count("\n")
    return token[0].replace("\n", "\0\n")


def _as_skeleton(token: re.Match[str]) -> str:
    breaks = "\n" * token[0].count("\n")
    return f" {breaks}" if is_comment(token[0]) else f'["{breaks}"]'


LANGUAGES = {name: Language(**entry) for name, entry in _LEXERS["languages"].items()}
_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes}
_BY_PATH = [(language.path, language) for language in LANGUAGES.values() if language.path]

PYTHON = LANGUAGES["python"]
C = LANGUAGES["c"]
GO = LANGUAGES["go"]
RUST = LANGUAGES["rust"]
JAVASCRIPT = LANGUAGES["javascript"]
JAVA = LANGUAGES["java"]
SHELL = LANGUAGES["shell"]
DOCKERFILE = LANGUAGES["dockerfile"]
YAML = LANGUAGES["yaml"]
TOML = LANGUAGES["toml"]
BUILD = LANGUAGES["build"]
REQUIREMENTS = LANGUAGES["requirements"]


def language_of(path: str) -> Language | None:
    _, dot, suffix = posixpath.basename(path).lower().rpartition(".")
    if dot and suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    return next((language for pattern, language in _BY_PATH if pattern.search(path)), None)


def word_pattern(word: str) -> re.Pattern[str]:
    """Finds a name where it is not part of a longer one. In an option, a hyphen joins as a letter does."""
    joins = r"[\w-]" if "-" in word else r"\w"
    end = f"(?!{joins})" if re.match(joins, word[-1:]) else ""
    return re.compile(f"{re.escape(word)}{end}(?<!{joins}.{{{len(word)}}})", re.S)
