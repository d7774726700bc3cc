"""Finds the logs and test reports in what people have at hand, and unpacks each to a plain file."""

import codecs
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, takewhile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from amdbot.errors import AmdbotError
from amdbot.logs.input.reports import (
    MAX_REPORT_BYTES,
    TestReport,
    as_jobs,
    by_log,
    is_report,
    is_summary_of_report,
)

MAX_BYTES = 4 << 30
MAX_UNPACKED_BYTES = 1 << 30
MAX_LOGS = 2000
MAX_XML_FILES = 20_000

_BLOCK = 1 << 20
_HEAD = 16384
_SUFFIXES = (".log", ".txt", ".out", ".gz")
_NUMBERED = re.compile(r"(-?\d+)_(.+)\.txt")
_GH_START = re.compile(rb"[^\t\n]+\t[^\t\n]+\t(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT")
_NOT_TEXT = re.compile("[\\x01-\\x06\\x0e-\\x1a\\x1c-\\x1f\ufffd]")


@dataclass(frozen=True)
class LogFile:
    """One job's log as plain text. What was unpacked for it is removed when the last of them goes."""

    name: str
    path: Path
    """An empty file for a job of which there are only reports."""
    unpacked_in: object = field(default=None, repr=False, compare=False)
    reports: tuple[TestReport, ...] = ()
    origin: str = ""
    """Its path as it was given, which goes on into an archive. Empty when no file is its own."""

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets it without its temporary folder, which that process must not remove."""
        return LogFile, (self.name, self.path, None, self.reports, self.origin)


def find_logs(paths: list[str]) -> list[LogFile]:
    """The jobs in files, folders, archives and, for `-`, standard input. Reports go with their job's log."""
    unpacker = _Unpacker()
    logs: list[LogFile] = []
    for path in paths:
        reports = len(unpacker.reports)
        try:
            found = unpacker.stdin() if path == "-" else unpacker.path(Path(path))
        except OSError as error:
            raise AmdbotError(f"Cannot read {path}: {error.strerror or error}. Give a job's log") from None
        if len(unpacker.reports) == reports and not any(log.path.stat().st_size for log in found):
            what = "Standard input" if path == "-" else path
            remedy = "Give a job's log or JUnit report, or a folder of .log, .txt or .xml files"
            raise AmdbotError(f"{what} holds no log. {remedy}")
        logs += found
    return _told_apart(unpacker.with_reports(logs) if unpacker.reports else logs)


def _told_apart(logs: list[LogFile]) -> list[LogFile]:
    """Logs of one name get the folders in which their paths differ, as those within one folder do."""
    folders: dict[str, set[tuple[str, ...]]] = {}
    for log in logs:
        folders.setdefault(log.name, set()).add(PurePosixPath(log.origin).parent.parts)
    shared = {
        name: len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))
        for name, paths in folders.items()
    }
    own = (PurePosixPath(log.origin).parent.parts[shared[log.name] :] for log in logs)
    return [
        replace(log, name="/".join([*parts, log.name]).lstrip("/"))
        for log, parts in zip(logs, own, strict=True)
    ]


def find_reports(name: str, download: Callable[[Path], Path]) -> LogFile:
    """The reports in what a job uploaded: one file, or an archive whose other files are left packed."""
    unpacker = _Unpacker(only_reports=True)
    unpacker.file(name, download(unpacker.write([])), name)
    return unpacker.job_without_log(name, unpacker.reports)


def one_log(log: Path | LogFile) -> LogFile:
    if isinstance(log, LogFile):
        return log
    first, *others = find_logs([str(log)])
    if others:
        raise AmdbotError(f"{log} holds the logs of {len(others) + 1} jobs. Give one job's log")
    return first


class _Unpacker:
    def __init__(self, *, only_reports: bool = False) -> None:
        self.reports: list[TestReport] = []
        self._only_reports = only_reports
        self._most_unpacked = MAX_REPORT_BYTES if only_reports else MAX_UNPACKED_BYTES
        self._folder: TemporaryDirectory[str] | None = None
        self._files = 0
        self._unpacked = 0

    def with_reports(self, logs: list[LogFile]) -> list[LogFile]:
        places = [(log.name, log.origin) for log in logs]
        owned = by_log(list(dict.fromkeys(self.reports)), places)
        if len(alone := as_jobs(owned[None])) > MAX_LOGS:
            raise AmdbotError(f"There are the reports of more than {MAX_LOGS:,} jobs. Give fewer")
        return [
            *(replace(log, unpacked_in=self._folder, reports=tuple(owned[i])) for i, log in enumerate(logs)),
            *(self.job_without_log(name, reports) for name, reports in alone.items()),
        ]

    def job_without_log(self, name: str, reports: list[TestReport]) -> LogFile:
        return LogFile(name, self.write([]), self._folder, tuple(reports))

    def stdin(self) -> list[LogFile]:
        if sys.stdin is None:
            raise OSError("standard input is closed")
        return self.file("stdin", self.write(_limited(sys.stdin.buffer, "Standard input")), "Standard input")

    def path(self, path: Path) -> list[LogFile]:
        if path.is_dir():
            names = [file.relative_to(path).as_posix() for file in path.rglob("*") if _is_file(file)]
            return self._collection(names, str(path), lambda name: (path / name).open("rb"), path)
        if not path.is_file():  # A pipe, such as `<(gh run view --log)`, can be read only once.
            with path.open("rb") as stream:
                return self.file(path.name, self.write(_limited(stream, str(path))), str(path))
        return self.file(_stem(path.name), path, str(path))

    def file(self, name: str, path: Path, origin: str, *, packed: bool = False) -> list[LogFile]:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(origin, MAX_BYTES)
        with path.open("rb") as stream:
            head = stream.read(_HEAD)
        if head.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")) and not packed:
            return self._archive(name, path, origin, zipped=head.startswith(b"PK"))
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return self.file(name, self.write(_as_utf8(path)), origin, packed=True)
        if is_report(head):
            self.reports.append(TestReport(origin, path))
            return []
        if self._only_reports:
            return []
        if origin.lower().endswith(".xml") and head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
            raise AmdbotError(f"{origin} is no JUnit report: its root is not <testsuites> or <testsuite>")
        if _is_binary(head, path):
            raise AmdbotError(f"{origin} is a binary file. Give a job's log as text, .gz or the run's .zip")
        if b"\r" in head and _ends_lines_with_cr(path):
            path = self.write(block.replace(b"\r", b"\n") for block in _blocks(path))
        if _GH_START.match(head):
            return self._split_gh(path)
        return [LogFile(name, path, self._folder, origin=origin)]

    def _archive(self, name: str, path: Path, origin: str, *, zipped: bool) -> list[LogFile]:
        import gzip
        import zipfile
        import zlib

        try:
            if not zipped:
                with gzip.open(path) as stream:
                    plain = self.write(self._counted(iter(partial(stream.read, _BLOCK), b""), origin))
                return self.file(name, plain, origin, packed=True)
            with zipfile.ZipFile(path) as archive:
                entries = [e for e in archive.infolist() if _is_xml(e.filename) or not self._only_reports]
                if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
                    raise _too_large(f"{origin}, unpacked,", MAX_UNPACKED_BYTES)
                # Only deflate is inflated in bounded steps, whatever size an entry claims.
                if self._only_reports and any(e.compress_type > zipfile.ZIP_DEFLATED for e in entries):
                    raise zipfile.BadZipFile("it is not compressed with deflate")
                return self._collection([entry.filename for entry in entries], origin, archive.open, None)
        except (EOFError, RuntimeError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise AmdbotError(f"{origin} cannot be unpacked ({error}). Download it again") from None

    def _collection(
        self, names: list[str], origin: str, open_: Callable[[str], IO[bytes]], folder: Path | None
    ) -> list[LogFile]:
        def content(parts: list[str]) -> Iterator[bytes]:
            for part in parts:
                with open_(part) as stream:
                    yield from iter(partial(stream.read, _BLOCK), b"")

        def holds_report(name: str) -> bool:
            with open_(name) as stream:
                return is_report(stream.read(_HEAD))

        xml = sorted(name for name in names if _is_xml(name) and not _is_hidden(PurePosixPath(name)))
        if len(xml) > MAX_XML_FILES:
            raise AmdbotError(f"{origin} holds more than {MAX_XML_FILES:,} XML files. Give fewer")
        reports = dict.fromkeys(filter(holds_report, xml))
        jobs = _jobs([name for name in names if not (reports and is_summary_of_report(name, reports))])
        if len(jobs) > MAX_LOGS:
            raise AmdbotError(f"{origin} holds more than {MAX_LOGS:,} logs. Give fewer")
        logs = []
        for job, parts in jobs + [(name, [name]) for name in reports]:
            in_place = folder / parts[0] if folder and len(parts) == 1 else None
            path = in_place or self.write(self._counted(content(parts), origin))
            logs += self.file(job, path, f"{origin}/{parts[0]}", packed=folder is None)
        return [replace(log, unpacked_in=self._folder) for log in logs]

    def _split_gh(self, path: Path) -> list[LogFile]:
        """`gh run view --log` puts the job and the step before each line."""
        files: dict[bytes, tuple[Path, int]] = {}
        for job, lines in groupby(_gh_lines(path), key=lambda line: line[0]):
            if job not in files and len(files) == MAX_LOGS:
                raise AmdbotError(f"{path} holds more than {MAX_LOGS:,} logs. Give fewer")
            file, written = files.get(job) or (self.write([]), 0)
            with file.open("ab") as out:
                for _, before, text in lines:
                    # Blank lines stand for other jobs' lines, so that numbers are those of the user's file.
                    out.write(b"\n" * (before - written) + text)
                    written = before + text.endswith(b"\n")
            files[job] = file, written
        return [
            LogFile(job.decode("utf-8-sig", "replace"), file, self._folder)
            for job, (file, _) in files.items()
        ]

    def _counted(self, blocks: Iterable[bytes], origin: str) -> Iterator[bytes]:
        for block in blocks:
            self._unpacked += len(block)
            if self._unpacked > self._most_unpacked:
                raise _too_large(f"{origin}, unpacked,", self._most_unpacked)
            yield block

    def write(self, blocks: Iterable[bytes]) -> Path:
        self._folder = self._folder or _Folder(prefix="amdbot-")
        self._files += 1
        path = Path(self._folder.name, str(self._files))
        with path.open("wb") as out:
            out.writelines(blocks)
        return path


class _Folder(TemporaryDirectory[str]):
    def __del__(self) -> None:
        self.cleanup()


def _jobs(names: list[str]) -> list[tuple[str, list[str]]]:
    """Each job's name and files. A run's archive has `1_job.txt`, or `job/1_step.txt`, or both."""
    paths = [PurePosixPath(name) for name in sorted(names) if name.lower().endswith(_SUFFIXES)]
    paths = [p for p in paths if p.name != "system.txt" and not _is_hidden(p)]
    whole = {p.parent / found[2]: p for p in paths if (found := _NUMBERED.fullmatch(p.name))}
    stems = Counter(_stem(path.name) for path in paths)
    with_steps = {p.parent for p in paths if p.name == "1_Set up job.txt" and p.parent.name}
    steps: dict[PurePosixPath, list[tuple[int, str]]] = {}
    jobs = []
    for path in paths:
        numbered = _NUMBERED.fullmatch(path.name)
        if numbered and path.parent in whole:
            continue
        if numbered and path.parent in with_steps:
            steps.setdefault(path.parent, []).append((int(numbered[1]), str(path)))
        elif numbered:
            jobs.append((numbered[2], [str(path)]))
        else:
            jobs.append((_stem(path.name if stems[_stem(path.name)] == 1 else str(path)), [str(path)]))
    return jobs + [(folder.name, [name for _, name in sorted(parts)]) for folder, parts in steps.items()]


def _gh_lines(path: Path) -> Iterator[tuple[bytes, int, bytes]]:
    """Each piece of a line: its job, the number of lines before it, and its text."""
    job, before, starts_line = b"", 0, True
    with path.open("rb") as stream:
        for text in iter(partial(stream.readline, _BLOCK), b""):
            if starts_line and len(fields := text.split(b"\t", 2)) == 3 and fields[0]:
                job, text = fields[0].removeprefix(codecs.BOM_UTF8), fields[2]
            yield job, before, text
            starts_line = text.endswith(b"\n")
            before += starts_line


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(partial(stream.read, _BLOCK), b"")


def _ends_lines_with_cr(path: Path) -> bool:
    block = b""
    for block in _blocks(path):
        if b"\n" in block:
            return False
    return block.endswith(b"\r")


def _as_utf8(path: Path) -> Iterator[bytes]:
    import webencodings

    return (text.encode() for text in webencodings.iter_decode(_blocks(path), "utf-8")[0])


def _is_binary(head: bytes, path: Path) -> bool:
    # NULs alone prove nothing: a log that was truncated while it was written starts with them.
    text = head.replace(b"\0", b"").decode(errors="replace")
    if head and not text:
        return not any(block.strip(b"\0") for block in _blocks(path))
    return len(_NOT_TEXT.findall(text)) > 0.2 * len(text)


def _limited(stream: IO[bytes], origin: str) -> Iterator[bytes]:
    size = 0
    for block in iter(partial(stream.read, _BLOCK), b""):
        size += len(block)
        if size > MAX_BYTES:
            raise _too_large(origin, MAX_BYTES)
        if size == len(block) == _BLOCK and not block.strip(b"\0"):
            raise AmdbotError(f"{origin} is not text. Give a job's log")
        yield block


def _is_file(path: Path) -> bool:
    return (path.name.lower().endswith(_SUFFIXES) or _is_xml(path.name)) and path.is_file()


def _is_xml(name: str) -> bool:
    return name.lower().endswith(".xml")


def _is_hidden(path: PurePosixPath) -> bool:
    return any(part[0] == "." for part in path.parts)


def _stem(name: str) -> str:
    return re.sub(r"(?i)(?<=.)(\.(log|txt|out))?(\.gz)?$", "", name)


def _too_large(origin: str, limit: int) -> AmdbotError:
    size = f"{limit >> 30} GiB" if limit >> 30 else f"{limit / (1 << 20):g} MiB"
    return AmdbotError(f"{origin} is larger than {size}. Give the part around the failure")
