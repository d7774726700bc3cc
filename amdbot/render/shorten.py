"""Names and errors made short enough for a table, keeping the part that tells one from another."""

import re
import textwrap

from amdbot.model import TestId
from amdbot.render.text import one_line, pieces

# A browser breaks a line only at a space or a hyphen, so the longest word sets a column's width.
WORD = 32
_LONGEST_PATH = 20
_LONGEST_NAME = 80
_FOLDERS = re.compile(r"(?<![\w:/.-])[\w.~-]*(?:/[\w.@+-]+)+/(?=[\w.])")
_LOG_PREFIX = re.compile(
    r"^(?:\s*(?:\[[^\]]*\d[^\]]*\]:?|\d{4}-\d\d-\d\d[ T][\d:.,Z]+|##\[error\]|E {2,}))+\s*"
)
_PROGRESS_BAR = re.compile(r"^.*\d%\|[^|]*\|[^]]*\]")
"""It ends in no line feed, so that an error is printed behind it."""
_DOTTED_EXCEPTION = re.compile(r"^(?:[a-z_]\w*\.)+(?=[A-Z]\w*: )")
_MATRIX = re.compile(r"(.+?) \((.*)\)")


def middle(text: str, limit: int) -> str:
    tail = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[: limit - 1 - tail]}…{text[-tail:]}"


def paths(text: str) -> str:
    """Long paths lose their folders."""
    return re.sub(rf"\S{{{_LONGEST_PATH + 1},}}", lambda word: _FOLDERS.sub("", word[0]), text)


def words(text: str, longest: int = WORD) -> str:
    """Long paths lose their folders, and other long words their middle."""
    return re.sub(rf"[^\s-]{{{longest + 1},}}", lambda word: middle(word[0], longest), paths(text))


def prose(text: str) -> str:
    return "".join(f"`{words(part)}`" if is_code else part for part, is_code in pieces(text, 2000))


def error(line: str, limit: int) -> str:
    """The line without its time stamp, progress bar and folders, cut after a word."""
    whole = one_line(line, 1000)
    text = _DOTTED_EXCEPTION.sub("", _LOG_PREFIX.sub("", _PROGRESS_BAR.sub("", whole))) or whole
    return textwrap.shorten(words(text, limit // 2), limit, placeholder=" …")


def test(name: str) -> list[str]:
    """The file's name and the case's, or else the tool's own name for the test. No word is cut inside."""
    test = TestId(one_line(name, 1000))
    file = test.file if " " in test.file else test.file.rpartition("/")[2] or test.file
    case = "".join(test.without_parameters.names[-1:])
    return [one_line(part, _LONGEST_NAME) for part in (file, case) if part]


def jobs(names: list[str], limit: int = 40) -> list[str]:
    """Jobs of one matrix give their common name once."""
    labels, previous = [], None
    parsed = [_stem_and_values(one_line(name, 300)) for name in names]
    for stem, values in parsed:
        # The last value is mostly the shard. Before it, or alone, stands the runner's long label.
        while len(values) > 1 and len(stem) + len(", ".join(values)) > limit:
            values = values[1:]
        matrix = ", ".join(values)
        is_alone = sum(other == stem for other, _ in parsed) == 1
        if is_alone and len(stem) + len(matrix) > limit and len(matrix) > limit // 3:
            matrix = "…"
        head = "" if matrix and stem == previous else _stem(stem, limit + 10)
        labels.append(f"{head} ({middle(matrix, limit)})".strip() if matrix else head)
        previous = stem
    return labels


def _stem(name: str, limit: int) -> str:
    """A log's long path keeps its end."""
    tail = name[2 - limit :].partition("/")[2]
    return f"…/{tail}" if len(name) > limit and tail and " " not in name else middle(name, limit)


def _stem_and_values(name: str) -> tuple[str, list[str]]:
    caller, _, callee = name.partition(" / ")
    name = callee if callee.startswith(caller) else name
    matrix = _MATRIX.fullmatch(name)
    return (matrix[1], matrix[2].split(", ")) if matrix else (name, [])
