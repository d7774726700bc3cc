"""Takes secrets out of text. Line feeds stay where they are, so line numbers hold."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from threading import Lock
from typing import TYPE_CHECKING

from ahocorasick_rs import BytesAhoCorasick, Implementation

from amdbot.logs.input.named_secrets import named_secrets, secret_span
from amdbot.logs.input.secrets_below import BELOW, MOST_LINES, names_below, secrets_below
from amdbot.logs.knowledge import SECRETS

if TYPE_CHECKING:
    import hyperscan

MASK = "***"

_Finder = Callable[[str], Iterable[tuple[int, int]]]


def _matches(pattern: str, line: str) -> Iterable[tuple[int, int]]:
    return map(secret_span, re.finditer(pattern, line))


_SHORT = 400
_BLOCK = 1 << 18
_LONGEST_HELD = 4 << 20
_COMPILING = Lock()
_KINDS: list[tuple[list[str], str, _Finder]] = [
    *((kind["words"], kind.get("then", ""), partial(_matches, kind["pattern"])) for kind in SECRETS["kinds"]),
    *((hint["words"], hint.get("then", ""), named_secrets) for hint in SECRETS["names"]["hints"]),
]
_HINTS = [*((words, then) for words, then, _ in _KINDS), (BELOW["words"], BELOW["then"])]
_WORDS = sorted({word for words, _ in _HINTS for word in words})
_WORD_FINDER = BytesAhoCorasick([word.encode() for word in _WORDS], implementation=Implementation.DFA)
_KEY_BEGINS = "PRIVATE KEY"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----((?:[\w\s+/=:.,\[\]\\\"'\ufeff]|-(?!-)){0,8000})"
)
# A diff's sign stays at the start of its line.
_KEY_TEXT = (
    r"(?m)(?:(?<![\w:.-])|(?<=^-))(?!^\+)[A-Za-z0-9+/=]{16,}|(?!^\+)[A-Za-z0-9+/]+={1,2}(?=[\s\"'\\]|$)"
)
_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"'


def redact(text: str) -> str:
    """A log's reader asks for the same short line many times."""
    return _remembered(text) if len(text) < _SHORT else _redact(text)


def _redact(text: str) -> str:
    if _KEY_BEGINS in text:
        text = re.sub(_PRIVATE_KEY, _mask_key, text)
    lowered = text.lower()
    places = _WORD_FINDER.find_matches_as_indexes(lowered.encode(errors="replace"), overlapping=True)
    if not (found := {_WORDS[index] for index, _, _ in places}):
        return text
    finders: dict[tuple[int, _Finder], None] = {}
    for words, then, finder in _KINDS:
        if present := found.intersection(words):
            finders |= {(index, finder): None for index in _holding(present, then, lowered)}
    naming = _holding(found.intersection(BELOW["words"]), BELOW["then"], lowered)
    if not (finders or naming):
        return text
    lines = text.split("\n")
    for index in sorted(naming):
        for below, start, end in list(secrets_below(lines, index))[::-1]:
            lines[below] = _masked(lines[below], [(start, end)])
    for index, finder in finders:
        lines[index] = _masked(lines[index], finder(lines[index]))
    return "\n".join(lines)


_remembered = lru_cache(maxsize=1024)(_redact)


def redact_json(document: str) -> str:
    """The same for each string in a JSON document, which stays valid."""
    literals = list(set(re.findall(_JSON_STRING, document)))
    texts = json.loads(f"[{','.join(literals)}]")
    # One search of them all is far faster than one of each. The separator ends a key or a YAML block.
    lines = iter(redact("\n.--\n".join(texts)).split("\n"))
    changed = {}
    for literal, text in zip(literals, texts, strict=True):
        safe = "\n".join(next(lines) for _ in range(text.count("\n") + 1))
        next(lines, None)
        if safe != text:
            changed[literal] = json.dumps(safe)
    return (
        re.sub(_JSON_STRING, lambda found: changed.get(found[0], found[0]), document) if changed else document
    )


def _holding(words: set[str], then: str, text: str) -> set[int]:
    """The numbers of the lines that hold a word: a search for a literal is far faster than a pattern."""
    numbers = set()
    for word in words:
        number = counted = 0
        # A match takes the rest of its line, so that a long line is not searched again for each word.
        for found in re.finditer(f"{re.escape(word)}(?={_bounded(then)}).*", text):
            number += text.count("\n", counted, found.start())
            counted = found.start()
            numbers.add(number)
    return numbers


@cache
def _bounded(then: str) -> str:
    """Hyperscan is slow to compile a repeat with a bound, and `re` is slow to run one without."""
    for repeat, most in ((r"(\.|\\S)", 2000), (r"(\]|\\w)", 200)):
        then = re.sub(rf"{repeat}\*", rf"\1{{0,{most}}}", re.sub(rf"{repeat}\+", rf"\1{{1,{most}}}", then))
    return then


def redact_chunks(chunks: Iterable[bytes], block_bytes: int = _BLOCK) -> Iterator[bytes]:
    """The same for a stream of UTF-8, wherever it is cut. Bytes that are no secret pass unchanged."""
    held, due = bytearray(), block_bytes
    for chunk in chunks:
        held += chunk
        if len(held) >= due:
            if cut := _safe_cut(held):
                yield _redact_block(bytes(held[:cut]))
                del held[:cut]
            due = len(held) + block_bytes
    if held:
        yield _redact_block(bytes(held))


def _safe_cut(data: bytearray) -> int:
    """Where no secret is split: after a line, and before a key or a named value that may not have ended."""
    cut = data.rfind(b"\n") + 1
    near = data.rfind(b"\n", 0, max(cut - 8200, 0)) + 1
    cut = next((near + start for start, _, names in _hinted_lines(bytes(data[near:cut])) if names), cut)
    while (key := data.rfind(b"-----BEGIN ", max(cut - 8200, 0), cut)) >= 0:
        if data.find(b"-----END ", key, cut) >= 0:
            break
        cut = data.rfind(b"\n", 0, key) + 1
    if not cut and len(data) > _LONGEST_HELD:
        return data.rfind(b" ", 0, -8200) + 1 or len(data)
    return cut


def _redact_block(block: bytes) -> bytes:
    if _KEY_BEGINS.encode() in block:
        return _redact_bytes(block)
    spans: list[list[int]] = []
    for start, stop, names in _hinted_lines(block):
        for _ in range(MOST_LINES if names else 0):
            stop = block.find(b"\n", stop) + 1 or len(block)
        if spans and start < spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], stop)
        else:
            spans.append([start, stop])
    parts, done = [], 0
    for start, stop in spans:
        parts += [block[done:start], _redact_bytes(block[start:stop])]
        done = stop
    return b"".join([*parts, block[done:]])


def _hinted_lines(block: bytes) -> Iterator[tuple[int, int, bool]]:
    """Where each starts and stops, and whether it may name a secret below it."""
    stop = 0
    for end in _hints(block):
        if end > stop:
            start = block.rfind(b"\n", 0, end - 1) + 1
            stop = block.find(b"\n", end - 1) + 1 or len(block)
            yield start, stop, names_below(block[start:stop].decode(errors="replace"))


def _redact_bytes(data: bytes) -> bytes:
    return redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _masked(line: str, spans: Iterable[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in spans:
        parts += [line[done:start], MASK]
        done = end
    return "".join([*parts, line[done:]])


def _mask_key(found: re.Match[str]) -> str:
    return found.string[found.start() : found.start(1)] + re.sub(_KEY_TEXT, MASK, found[1])


def _hints(data: bytes) -> list[int]:
    import hyperscan

    ends: list[int] = []
    with _COMPILING:  # Or each download's thread would compile its own.
        database = _database()
    database.scan(data, lambda _id, _start, end, *_: ends.append(end), scratch=hyperscan.Scratch(database))
    return sorted(ends)


@cache
def _database() -> "hyperscan.Database":
    import hyperscan

    hints = {f"(?:{'|'.join(map(re.escape, words))}){then}".encode() for words, then in _HINTS}
    database = hyperscan.Database()
    database.compile(sorted(hints), flags=hyperscan.HS_FLAG_CASELESS)
    return database
