"""A log's lines as a person sees them, read a chunk at a time."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, TYPE_CHECKING

from amdbot.logs.input.colours import plain
from amdbot.logs.input.redaction import redact
from amdbot.logs.input.secrets_below import naming_line
from amdbot.model import Line

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

CHUNK_BYTES = 1 << 17
LONGEST_TEXT = 2000
"""No pattern sees more characters of one line than this."""

_LONGEST_KEY = 130
_ENDS_IN_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{16}|\w=|==)$")
_UNPRINTABLE = re.compile(
    r"\x1b(?:[\]_][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|[(#].|[=>78M])?|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]"
)
_TIMESTAMP = re.compile(r"(?:\d{4}-\d\d-\d\dT[\d:.]{8,18}Z|\[\d{4}-\d\d-\d\dT[\d:.]{8,18}Z\]|_bk;t=\d{13}) ?")
# tqdm leaves its line open, so what is printed next starts where the bar ends.
_OPEN_BAR = re.compile(
    r"(\| *[\d.]{1,12}\w?/[\d.]{1,12}\w? \[[\d:]{5,9}<[\d:?]{1,9}, [^\]\r]{1,200}\])(?= *\S)"
)
_RUNNER_STAMP = re.compile(rb"\d{4}-\d\d-\d\dT[\d:.]{16}Z |\[\d{4}-\d\d-\d\dT[\d:.]{8,18}Z\] ")
_PREFIXES = re.compile(
    r"""(?x)(?:\s*+(?=[-#:\[(\d|EFCI]|[A-Z][a-z]{2}\ +\d|[\w.-]++\ +\||[@\w./-]++[:\ ][\w:-]+:(?:\ |$))(?:
      \#\#\[error\] | ::error(?:\ [^:]*)?::
    | \[(?:rank|default)\d+\]:? | \[\d+,\d+\]<std(?:err|out)>:          # torchrun, mpirun
    | \((?:[\w.:<>-]+\ )?pid=\d+[^)]*\) | \((?:Worker|EngineCore)\w*\)   # Ray, vLLM
    | (?:ERROR|CRITICAL|INFO)\ \d\d-\d\d\ [\d:.]{8,15}(?:\ \[?[\w./-]+:\d+\])?
    | \[?[EF]\d{3,4}\ [\d:.]{8,18}\ +(?:\d+\ )?\S+:\d+\]                # glog
    | \[(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?![^\]]*WARN)[^\]]{0,60}\]
    | \d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?(?=\s)
    | \d\d:\d\d:\d\d(?:\.\d+)?(?=\s|$) | \d+\.\d(?=\t)                    # Jenkins, TheRock
    | \[(?:(?:roc|hip|amd|rccl|MIOpen|therock)[\w-]*|[\w-]+\ configure)\](?=[\s\[]|$)  # TheRock's projects
    | \#\d+\ \d+\.\d+(?=\s) | \d+\.\d{1,3}(?=\ [A-Za-z/\ ])              # BuildKit, and its summary
    | \d+:(?=\ ) | [\w.-]+[-_]\d+\ +\|                                  # ctest and srun, Compose
    | (?:@[\w.-]+/[\w.-]+:[a-z][\w:-]*|[a-z][\w-]*:(?:build|test|lint|typecheck)[\w:-]*):(?=\ |$)  # Turborepo
    | (?:packages|apps)/[\w./-]+\ [a-z][\w:-]*:(?=\ |$) | \[build\]             # pnpm, CMake Tools
    | [A-Z][a-z]{2}\ [\ \d]\d\ \d\d:\d\d:\d\d(?=\ |$) | -\ [\w.]+\ -\ INFO\ - | INTERNALERROR>
    | E(?=\ \ |$|\ [A-Za-z][\w.]*(?:Error|Exception)) | \|(?=\ )        # pytest, exception groups
    ))*+\s*"""
)


def unstamped(line: bytes) -> bytes:
    """Without the time that GitHub's runner or Buildkite's agent puts first."""
    return line[stamp.end() :] if (stamp := _RUNNER_STAMP.match(line)) else line


def segments(line: bytes) -> list[str]:
    """A plain line without its timestamp, in the pieces that carriage returns and progress bars leave."""
    text = line.decode(errors="replace").rstrip("\r")  # A terminal within a terminal writes two.
    if not text.isprintable():
        text = _UNPRINTABLE.sub("", text)
    if stamp := _TIMESTAMP.match(text):
        text = text[stamp.end() :]
    return (_OPEN_BAR.sub("\\1\r", text) if "<" in text else text).split("\r")


@lru_cache(maxsize=4096)
def message_of(text: str) -> str:
    """A line without what relayed it: ranks, process names, clocks, pytest's `E` and indentation."""
    prefixes = _PREFIXES.match(text)
    return text[prefixes.end() if prefixes else 0 :].rstrip()


def window(text: str, position: int = 0) -> str:
    """At most LONGEST_TEXT characters, around `position`."""
    if len(text) <= LONGEST_TEXT:
        return text.rstrip()
    # Each cut comes after redaction, or it could part a secret from the word that gives it away.
    if position < LONGEST_TEXT * 3 // 4:
        return redact(text[: 2 * LONGEST_TEXT])[:LONGEST_TEXT].rstrip()
    before = redact(text[max(position - LONGEST_TEXT, 0) : position])[-LONGEST_TEXT // 8 :]
    return (before + redact(text[position : position + 2 * LONGEST_TEXT]))[:LONGEST_TEXT].rstrip()


def count_lines(data: bytes) -> int:
    """Three times as fast as `count`, which looks at each byte in turn."""
    return len(data) - len(data.replace(b"\n", b""))


@dataclass(slots=True)
class Chunk:
    data: bytes
    """Whole lines, except that a very long one comes in pieces, which overlap."""
    first_line: int
    offset: int


class LogText:
    """Remembers where each chunk lies, so that any line can be read again and none need be kept."""

    def __init__(self, stream: IO[bytes], chunk_bytes: int = CHUNK_BYTES) -> None:
        self._stream = stream
        self._chunk_bytes = chunk_bytes
        self._firsts: list[int] = []
        self._extents: list[tuple[int, int]] = []
        self._lines_of = lru_cache(maxsize=32)(self._read_lines)
        self._shown = lru_cache(maxsize=8192)(self._show)
        self.size = stream.seek(0, os.SEEK_END)
        self.last = 0
        """The number of the last line that `chunks` has reached."""

    def chunks(self) -> Iterator[Chunk]:
        offset, first = 0, 1
        self._firsts, self._extents = [], []
        while raw := self._read(offset, self._chunk_bytes):
            advance = len(raw)
            if len(raw) == self._chunk_bytes:
                end = raw.rfind(b"\n") + 1 or raw.rfind(b"\r", len(raw) // 2) + 1
                advance = end or len(raw) - min(4 * LONGEST_TEXT, len(raw) // 2)
                raw = raw[: end or None]
            self._firsts.append(first)
            self._extents.append((offset, len(raw)))
            yield Chunk(raw, first, offset)
            offset += advance
            first += count_lines(raw)
            self.last = first - raw.endswith(b"\n")

    def chunks_with(self, first: int, last: int) -> range:
        """The indexes of the chunks that may hold these lines."""
        return range(max(bisect_right(self._firsts, first - 1) - 1, 0), bisect_right(self._firsts, last))

    def chunk(self, index: int) -> Chunk:
        offset, size = self._extents[index]
        return Chunk(self._read(offset, size), self._firsts[index], offset)

    def lines(self, first: int, last: int) -> list[Line]:
        return [Line(line=number, text=text) for number, text in self.numbered(first, last)]

    def numbered(self, first: int, last: int) -> list[tuple[int, str]]:
        return list(enumerate(self.texts(first, last), max(first, 1)))

    def texts(self, first: int, last: int) -> list[str]:
        """Cleaned and redacted. Of a line that was overwritten, what stayed on the screen."""
        first = max(first, 1)
        shown = list(map(self._shown, range(first, min(last, self.last) + 1)))
        if not shown:
            return []
        # A line of a private key is known only by the line that begins the key.
        in_key = _ENDS_IN_BASE64.search(shown[0][-20:])
        above = range(max(first - _LONGEST_KEY, 1) if in_key else naming_line(self._shown, first), first)
        return redact("\n".join([*map(self._shown, above), *shown])).split("\n")[len(above) :]

    def at(self, number: int) -> str:
        return "".join(self.texts(number, number))

    def whole(self, number: int) -> str:
        """A line with no cut at LONGEST_TEXT, as far as its chunk holds it."""
        return redact(segments(self._line(number))[-1])

    def lines_holding(
        self, words: "BytesAhoCorasick", first: int, last: int, most: int
    ) -> list[list[int]] | None:
        """The numbers of the lines that hold one of the words in any case, or None if there are over `most`.

        Those that differ only in their digits are in one list.
        """
        found: dict[int, int] = {}
        for chunk in map(self.chunk, self.chunks_with(first, last)):
            data = plain(chunk.data).lower()
            number, end = chunk.first_line - 1, -1
            for _, position, _ in words.find_matches_as_indexes(data):
                if position > end:
                    start = data.rfind(b"\n", 0, position) + 1
                    number += count_lines(data[end + 1 : start]) + 1
                    end = data.find(b"\n", position) % (len(data) + 1)
                    if first <= number <= last:
                        found.setdefault(number, hash(data[start:end].translate(None, b"0123456789")))
            if len(found) > most:
                return None
        alike = defaultdict(list)
        for number, shape in found.items():
            alike[shape].append(number)
        return list(alike.values())

    def timestamp(self, number: int) -> str | None:
        """To the second, as in `2026-01-02T03:04:05`."""
        found = re.search(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", self._line(number)[:24])
        return found[0].decode() if found else None

    def _show(self, number: int) -> str:
        pieces = segments(self._line(number))
        return window(pieces[-1] or next(filter(str.strip, reversed(pieces)), ""))

    def _line(self, number: int) -> bytes:
        index = bisect_right(self._firsts, number) - 1
        return plain(self._lines_of(index)[number - self._firsts[index]])

    def _read_lines(self, index: int) -> list[bytes]:
        return self.chunk(index).data.split(b"\n")

    def _read(self, offset: int, size: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(size)
