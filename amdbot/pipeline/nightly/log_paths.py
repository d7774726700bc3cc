"""What a log's path says: the night that it is of, and the job's name without what changes each night."""

import os
import re
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path, PurePosixPath

from amdbot.logs import LogFile

_STAMP = re.compile(
    r"(?<!\d)(?P<year>20\d\d)([-_./]?)(?P<month>0[1-9]|1[0-2])\2(?P<day>[0-3]\d)"
    r"(?:[T_ -]?(?P<time>(?:[01]\d|2[0-3])(?:[-:._]?[0-5]\d){1,2})Z?)?(?!\d)"
)
_VERSION = r"v\d+(?:\.\d+)+(?:[.+]?(?:post|dev|rc|a|b)\d+)*"
_COMMIT = r"g?(?=[0-9a-f]*[a-f])(?=[0-9a-f]*\d)[0-9a-f]{7,40}"
_BUILD = re.compile(rf"(?<![^\W_])(?:{_VERSION}|{_COMMIT})(?![^\W_])")
_GONE = "\0"
_DAY = timedelta(days=1)


def origin(log: LogFile) -> str:
    """Its path as it was given. For a job of reports alone, that of the report or folder that names it."""
    if log.origin or not log.reports:
        return log.origin
    report = PurePosixPath(log.reports[0].name)
    return str(report.parent if report.parent.name == log.name.rpartition("/")[2] != report.stem else report)


def night_of(log: LogFile) -> date | None:
    """The latest date in its path, since an earlier one is an image's or a model's.

    With the day before it in the path too, that night just went on past midnight.
    """
    days = [day for day, _ in _stamps(log)]
    return min((day for day in days if max(days) - day <= _DAY), default=None)


def attempts(logs: list[LogFile], night: date) -> list[int]:
    """Of one job's logs. Those whose paths differ in that night's times are attempts, and others parts."""
    times = [tuple(text for day, text in _stamps(log) if abs(day - night) <= _DAY) for log in logs]
    if len(set(map(len, times))) > 1:  # Nothing says when the one without a time was written.
        return [1] * len(logs)
    return [sorted(set(times)).index(own) + 1 for own in times]


def _stamps(log: LogFile) -> list[tuple[date, str]]:
    found = []
    for stamp in _STAMP.finditer(origin(log) or log.name):
        with suppress(ValueError):
            found.append((date(*map(int, stamp.group("year", "month", "day"))), stamp[0]))
    return found


def shown_path(log: LogFile) -> str:
    """From the working folder, if it lies within."""
    if not origin(log):
        return log.name
    # Links are not followed: `latest` names the same job each night, wherever it leads.
    path = Path(os.path.normpath(Path(origin(log)).absolute()))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def job_name(log: LogFile, given: list[str], platform: str | None) -> str:
    """With its folders, so that it does not depend on which other logs are given.

    `platform` stands for the folders of whichever of the `given` paths led to it.
    """
    folders = PurePosixPath(shown_path(log)).parent.parts if origin(log) else ()
    if platform:
        inside = [
            Path(origin(log)).relative_to(path) for path in given if Path(origin(log)).is_relative_to(path)
        ]
        folders = inside[0].parent.parts if inside else ()
    own = log.name.rpartition("/")[2] if origin(log) else log.name
    path = "/".join([*(re.sub(r"(?i)\.zip$", "", folder) for folder in folders), own])
    marked = _BUILD.sub(_GONE, _STAMP.sub(_GONE, path))
    parts = [re.sub(rf"^(?:{_GONE}[-_.+ ]*)+|[-_.+ ]*{_GONE}", "", part) for part in marked.split("/")]
    return "/".join(filter(None, [platform, *parts])) or "log"
