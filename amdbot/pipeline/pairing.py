"""Pairs local logs with the base logs of the same jobs."""

import re

from amdbot.config import Profile
from amdbot.logs import LogFile

_DATE = r"20\d\d-?[01]\d-?[0-3]\d(?:[_T-]?\d{6})?"


def pair_logs(logs: list[LogFile], bases: list[LogFile], profile: Profile) -> dict[LogFile, list[LogFile]]:
    """A base log that is named for some job counts for that job alone, whatever date its name has.

    Where no name pairs them, each base log counts for every job.
    """

    def name(log: LogFile) -> str:
        # Its folders are in its name where another file has that name too.
        return profile.platform(re.sub(rf"^.*(?<! )/(?!\d)|{_DATE}", "", log.name))

    by_name: dict[str, tuple[list[LogFile], list[LogFile]]] = {}
    for side, files in enumerate((logs, bases)):
        for file in files:
            by_name.setdefault(name(file), ([], []))[side].append(file)
    paired: dict[LogFile, list[LogFile]] = {}
    for own, candidates in by_name.values():
        # A base log that is more like another job's log is that job's, and says nothing of this one.
        owners = {base: _nearest(base, own) for base in candidates}
        for log in own:
            nearest = _nearest(log, candidates) if len(logs) > 1 else candidates
            paired[log] = [base for base in nearest if log in owners[base]]
    return paired if any(paired.values()) else dict.fromkeys(logs, bases)


def _nearest(log: LogFile, others: list[LogFile]) -> list[LogFile]:
    """Of files of one name in a tree of jobs, those whose folders are named most like the log's."""
    differences = [len(_folders(log) ^ _folders(other)) for other in others]
    least = min(differences, default=0)
    return [other for other, count in zip(others, differences, strict=True) if count == least]


def _folders(file: LogFile) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(_DATE, "", str(file.path.parent))))
