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

    by_name: dict[str, list[LogFile]] = {}
    for base in bases:
        by_name.setdefault(name(base), []).append(base)
    paired = {log: _nearest(log, by_name.get(name(log), []), len(logs) > 1) for log in logs}
    return paired if any(paired.values()) else dict.fromkeys(logs, bases)


def _nearest(log: LogFile, bases: list[LogFile], among_many: bool) -> list[LogFile]:
    """Of files of one name in a tree of jobs, those whose folders are named most like the log's."""

    def folders(file: LogFile) -> set[str]:
        return set(re.findall(r"[^\W_]+", re.sub(_DATE, "", str(file.path.parent))))

    differences = [len(folders(log) ^ folders(base)) * among_many for base in bases]
    return [base for base, count in zip(bases, differences, strict=True) if count == min(differences)]
