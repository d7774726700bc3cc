"""Runners that fail far more than their peers, or of a fault of their own."""

from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import groupby
from math import comb, exp, lgamma, log, sqrt
from operator import neg
from typing import NamedTuple

from amdbot.history.database import END_OF_TIME, Database, moment
from amdbot.history.queries.series import platform_names, window_start
from amdbot.history.queries.values import RunnerFailure, RunnerRecord
from amdbot.model.classes import FailureClass, title_of

LEAST_JOBS = 4
"""A runner with fewer, such as one that lives for a single job, is a peer but is not compared."""
LAST_JOBS = (4, 8, 16, 32)
FAR_MORE = 2
FALSE_ALARMS = 0.01
"""The chance that any runner of a healthy fleet is called sick."""
BY_LUCK = 0.001
"""A runner has recovered once its later jobs would go so well this rarely, were it as bad as at its worst."""
BLOCK = 24
"""The test of chance compares a job with its neighbours in time, which met the same breaks."""
OWN_FAULTS: tuple[FailureClass, ...] = ("disk_full", "runner")
FAULTS_IN_A_ROW = 3

# A job's fault is its first cause's class, where that is one of a runner's own.
_FAULT = f"""iif(result = 'failed', (
    SELECT iif(class IN {OWN_FAULTS}, class, NULL) FROM causes WHERE job_id = jobs.id ORDER BY rowid
), NULL)"""
_JOBS = "FROM jobs WHERE at BETWEEN :since AND :until AND result NOT NULL AND runner != ''"
_NEWEST_FIRST = "ORDER BY at DESC, id DESC"
_OF_PLATFORM = f"""SELECT at, runner, iif(result = 'failed', runner, NULL)
    {_JOBS} AND platform_id = :platform {_NEWEST_FIRST}"""
_WITH_FAULTS = f"""SELECT runner {_JOBS} AND id IN (SELECT job_id FROM causes WHERE class IN {OWN_FAULTS})
    GROUP BY runner HAVING count(*) >= {FAULTS_IN_A_ROW}"""
_OF_RUNNER = f"""SELECT at, result = 'failed', {_FAULT}, platform_id
    {_JOBS} AND runner = :runner {_NEWEST_FIRST} LIMIT :most"""
_OF_PEERS = f"""SELECT count(*), count(iif({_FAULT} = :fault, 1, NULL))
    {_JOBS} AND platform_id = :platform AND runner != :runner"""


class _Job(NamedTuple):
    at: int
    failed: bool
    fault: FailureClass | None
    platform: int


class _Share(NamedTuple):
    """A runner's part of some jobs of one platform."""

    jobs: int
    failed: int
    peer_jobs: int
    peer_failed: int


def runner_records(db: Database, until: int = END_OF_TIME) -> list[RunnerRecord]:
    """The sick first, then by how many more failures they had than was to be expected."""
    fleet = _Fleet(db, until)
    records = [_Runner(fleet, name).record() for name, jobs in fleet.jobs.items() if jobs >= FAULTS_IN_A_ROW]
    listed = [record for record in records if record.sick or record.jobs >= LEAST_JOBS]
    return sorted(listed, key=lambda record: (not record.sick, record.expected - record.failed, record.name))


def last_sick_times(runners: list[RunnerRecord]) -> dict[str, float]:
    """Of those that are or were sick."""
    return {runner.name: runner.last_sick_at.timestamp() for runner in runners if runner.last_sick_at}


def commonest_failures(db: Database, runner: str, most: int) -> list[RunnerFailure]:
    # With max(), SQLite takes the address from the newest of each group.
    query = """
        SELECT iif(summary = '', class, summary) AS summary, count(DISTINCT jobs.id) AS count,
            coalesce(causes.url, jobs.url) AS url, fingerprint, max(jobs.at)
        FROM platforms CROSS JOIN jobs ON jobs.platform_id = platforms.id JOIN causes ON job_id = jobs.id
        WHERE jobs.at >= ? AND result = 'failed' AND runner = ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"""
    rows = db.rows(query, [window_start(db), runner, most])
    return [RunnerFailure.model_validate(dict(row)) for row in rows]


class _Platform(NamedTuple):
    """Its jobs as columns, the newest first."""

    at: tuple[int, ...]
    runners: tuple[str, ...]
    failed_on: tuple[str | None, ...]
    """The runner again, or None for a job that passed."""

    def blocks(self, runner: str, since: int) -> list[_Share]:
        end, shares = bisect_right(self.at, -since, key=neg), []
        for start in range(0, end, BLOCK):
            block = slice(start, min(start + BLOCK, end))
            runners, failed_on = self.runners[block], self.failed_on[block]
            jobs, failed, passed = runners.count(runner), failed_on.count(runner), failed_on.count(None)
            shares.append(_Share(jobs, failed, len(runners) - jobs, len(runners) - passed - failed))
        return shares


class _Fleet:
    """Every runner's jobs over the window."""

    def __init__(self, db: Database, until: int) -> None:
        self.db, self.names = db, platform_names(db)
        self.window = {"since": window_start(db, until), "until": until}
        self.platforms: dict[int, _Platform] = {}
        self.shares: dict[str, dict[int, _Share]] = defaultdict(dict)
        self.jobs = Counter[str]()
        for id_ in self.names:
            if not (rows := db.rows(_OF_PLATFORM, self.window | {"platform": id_})):
                continue
            self.platforms[id_] = platform = _Platform(*zip(*rows, strict=True))
            failures = Counter(platform.failed_on)
            all_failed = len(rows) - failures[None]
            for runner, jobs in Counter(platform.runners).items():
                failed = failures[runner]
                self.shares[runner][id_] = _Share(jobs, failed, len(rows) - jobs, all_failed - failed)
                self.jobs[runner] += jobs
        self.with_faults = {row["runner"] for row in db.rows(_WITH_FAULTS, self.window)}
        self.compared = sum(jobs >= LEAST_JOBS for jobs in self.jobs.values())


class _Spell(NamedTuple):
    """A runner's last jobs, or all of them, in which it failed beyond chance."""

    chance: float
    jobs: list[_Job]


class _Runner:
    """Every list of jobs is some of its own in a row, the newest first."""

    def __init__(self, fleet: _Fleet, name: str) -> None:
        self._fleet, self._name, self._shares = fleet, name, fleet.shares[name]
        shares = self._shares.items()
        self._rates = {p: share.peer_failed / share.peer_jobs for p, share in shares if share.peer_jobs}
        self._total = _sum(list(self._shares.values()))
        self._expected = sum(s.jobs * self._rates[p] if s.peer_jobs else s.failed for p, s in shares)
        # Most runners are plainly like their peers over the window, and only their last jobs need reading.
        is_odd = _stands_out(self._total.failed, self._expected) or name in fleet.with_faults
        asked = fleet.window | {"runner": name, "most": self._total.jobs if is_odd else max(LAST_JOBS)}
        self._jobs = list(map(_Job._make, fleet.db.rows(_OF_RUNNER, asked)))

    def record(self) -> RunnerRecord:
        spells, faults, newest = self._spells(), self._faults(), self._jobs[0]
        going = [spell for spell in spells if not _has_recovered(spell.jobs, self._rates)]
        chance, counted = min(going, key=lambda spell: spell.chance) if going else (None, [])
        if fault := newest.fault if faults and faults[0][0] is newest else None:
            chance, counted = None, faults[0]
        bad = [*faults, *(spell.jobs[slice(*_worst_stretch(spell.jobs))] for spell in spells)]
        first_sick = min((job.at for jobs in [counted, *bad] for job in jobs if job.failed), default=None)
        last_sick = newest.at if counted else max((jobs[0].at for jobs in bad), default=None)
        return RunnerRecord(
            name=self._name,
            **(_sum(self._blocks(counted)) if counted else self._total)._asdict(),
            expected=_expected(counted, self._rates) if counted else self._expected,
            chance=chance,
            sick=bool(counted),
            recovered=bool(bad and not counted),
            fault=title_of(fault) if fault else None,
            since=moment(min(job.at for job in counted if job.failed)) if counted else None,
            first_sick_at=moment(first_sick) if first_sick else None,
            last_sick_at=moment(last_sick) if last_sick else None,
            last_at=moment(newest.at),
            platforms=sorted({self._fleet.names[platform]["platform"] for platform in self._shares}),
        )

    def _spells(self) -> list[_Spell]:
        """Of all its jobs, and of its last few: a long good record must not hide a bad day."""
        total = self._total.jobs
        sizes = [total, *(size for size in LAST_JOBS if size < total)] if total >= LEAST_JOBS else []
        spans = [self._jobs[:size] for size in sizes if size <= len(self._jobs)]
        odd = [s for s in spans if _stands_out(sum(job.failed for job in s), _expected(s, self._rates))]
        spells = (_Spell(_chance(self._blocks(span)), span) for span in odd)
        return [spell for spell in spells if spell.chance < FALSE_ALARMS / self._fleet.compared / len(sizes)]

    def _faults(self) -> list[list[_Job]]:
        """Each stretch of jobs that failed of one fault of its own."""
        streaks = [list(jobs) for fault, jobs in groupby(self._jobs, key=lambda job: job.fault) if fault]
        return [
            jobs for jobs in streaks if len(jobs) >= FAULTS_IN_A_ROW and not self._peers_share_fault(jobs)
        ]

    def _peers_share_fault(self, jobs: list[_Job]) -> bool:
        """Then the code or the image is to blame, as when a build has outgrown every disk."""
        asked = {"runner": self._name, "since": jobs[-1].at, "until": jobs[0].at, "fault": jobs[0].fault}
        counts = [self._fleet.db.rows(_OF_PEERS, asked | {"platform": p})[0] for p in _platforms(jobs)]
        return 2 * sum(alike for _, alike in counts) > sum(peers for peers, _ in counts)

    def _blocks(self, jobs: list[_Job]) -> list[_Share]:
        """Of every runner's jobs on their platforms, from the oldest of them on."""
        platforms = (self._fleet.platforms[id_] for id_ in _platforms(jobs))
        return [block for platform in platforms for block in platform.blocks(self._name, jobs[-1].at)]


def _platforms(jobs: list[_Job]) -> list[int]:
    return sorted({job.platform for job in jobs})


def _sum(shares: list[_Share]) -> _Share:
    return _Share(*map(sum, zip(*shares, strict=True)))


def _stands_out(failed: int, expected: float) -> bool:
    return failed >= max(FAR_MORE * expected, FAULTS_IN_A_ROW) and failed - expected > 2 * sqrt(expected)


def _expected(own: list[_Job], rates: dict[int, float]) -> float:
    """Where it has no peers, nothing says that another runner would have done better."""
    return sum(rates.get(job.platform, job.failed) for job in own)


def _has_recovered(own: list[_Job], rates: dict[int, float]) -> bool:
    """Its jobs since its worst stretch are like its peers', and too good for that stretch to be going on."""
    start, end = _worst_stretch(own)
    worst, later = own[start:end], own[:start]
    failed, rate = sum(job.failed for job in later), (sum(job.failed for job in worst) + 1) / (len(worst) + 2)
    is_like_peers = failed <= max(FAR_MORE * _expected(later, rates), len(later) / BLOCK)
    return is_like_peers and _at_most(failed, len(later), rate) < BY_LUCK


def _worst_stretch(own: list[_Job]) -> tuple[int, int]:
    """The slice whose failures most exceed the average of all."""
    average = sum(job.failed for job in own) / len(own)
    best, excess, start = (0.0, 0, len(own)), 0.0, 0
    for end, job in enumerate(own, 1):
        excess += job.failed - average
        if excess <= 0:
            excess, start = 0, end
        elif excess > best[0]:
            best = excess, start, end
    return best[1:]


def _at_most(failed: int, jobs: int, rate: float) -> float:
    """The binomial chance of so few failures, in logarithms because the counts can be large."""
    return sum(
        exp(
            lgamma(jobs + 1)
            - lgamma(n + 1)
            - lgamma(jobs - n + 1)
            + n * log(rate)
            + (jobs - n) * log(1 - rate)
        )
        for n in range(failed + 1)
    )


def _chance(blocks: list[_Share]) -> float:
    """Of at least so many failures, if each block's had fallen on its jobs at random: an exact test."""
    failed = sum(block.failed for block in blocks)
    odds = [1.0]
    for block in blocks:
        total, red = block.jobs + block.peer_jobs, block.failed + block.peer_failed
        if not (most := min(red, block.jobs)):
            continue
        summed = [0.0] * (len(odds) + most)
        for own in range(most + 1):
            chance = comb(red, own) * comb(total - red, block.jobs - own) / comb(total, block.jobs)
            summed[own : own + len(odds)] = [a + b * chance for a, b in zip(summed[own:], odds, strict=False)]
        # Counts past the one that was seen need not be told apart.
        odds = [*summed[:failed], sum(summed[failed:])] if len(summed) > failed else summed
    return odds[failed]
