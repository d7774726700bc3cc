"""Runners that fail far more than their peers, or of a fault of their own."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, groupby
from math import comb, exp, lgamma, log, sqrt
from operator import attrgetter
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
_JOBS = f"""
    SELECT at, runner, result = 'failed', iif(result = 'failed', (
        SELECT iif(class IN {OWN_FAULTS}, class, NULL) FROM causes WHERE job_id = jobs.id ORDER BY rowid
    ), NULL)
    FROM jobs WHERE platform_id = ? AND at BETWEEN ? AND ? AND result NOT NULL AND runner != ''
    ORDER BY at DESC, id DESC
"""


class _Job(NamedTuple):
    at: int
    runner: str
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
    since, names = window_start(db, until), platform_names(db)
    fleet = _Fleet({p: [_Job._make((*row, p)) for row in db.rows(_JOBS, [p, since, until])] for p in names})
    records = [
        _record(fleet, own, sorted({names[job.platform]["platform"] for job in own}))
        for own in fleet.by_runner.values()
        if len(own) >= FAULTS_IN_A_ROW
    ]
    listed = [record for record in records if record.sick or record.jobs >= LEAST_JOBS]
    return sorted(listed, key=lambda record: (not record.sick, record.expected - record.failed, record.name))


def commonest_failures(db: Database, runner: str, most: int) -> list[RunnerFailure]:
    # With max(), SQLite takes the address from the newest of each group.
    query = """
        SELECT iif(summary = '', class, summary) AS summary, count(DISTINCT jobs.id) AS count,
            coalesce(causes.url, jobs.url) AS url, fingerprint, max(jobs.at)
        FROM platforms CROSS JOIN jobs ON jobs.platform_id = platforms.id JOIN causes ON job_id = jobs.id
        WHERE jobs.at >= ? AND result = 'failed' AND runner = ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"""
    rows = db.rows(query, [window_start(db), runner, most])
    return [RunnerFailure.model_validate(dict(row)) for row in rows]


class _Fleet:
    """Every list of jobs has the newest first. `own` is always some of one runner's jobs in a row."""

    def __init__(self, by_platform: dict[int, list[_Job]]) -> None:
        self._by_platform = by_platform
        self._jobs = {platform: len(jobs) for platform, jobs in by_platform.items()}
        self._failed = {platform: sum(job.failed for job in jobs) for platform, jobs in by_platform.items()}
        self.by_runner: dict[str, list[_Job]] = defaultdict(list)
        for job in sorted(chain(*by_platform.values()), key=attrgetter("at"), reverse=True):
            self.by_runner[job.runner].append(job)
        self.compared = sum(len(own) >= LEAST_JOBS for own in self.by_runner.values())

    def shares(self, runner: str) -> dict[int, _Share]:
        """By platform, over the whole window."""
        own = self.by_runner[runner]
        failed = Counter(job.platform for job in own if job.failed)
        return {
            platform: _Share(
                n, failed[platform], self._jobs[platform] - n, self._failed[platform] - failed[platform]
            )
            for platform, n in Counter(job.platform for job in own).items()
        }

    def since(self, own: list[_Job]) -> Iterator[list[_Job]]:
        """For each of their platforms, every runner's jobs from the oldest of them on."""
        for platform in {job.platform for job in own}:
            jobs = self._by_platform[platform]
            yield jobs[: bisect_right(jobs, -own[-1].at, key=lambda job: -job.at)]

    def peers_share_fault(self, own: list[_Job]) -> bool:
        """Then the code or the image is to blame, as when a build has outgrown every disk."""
        peers = [
            job
            for jobs in self.since(own)
            for job in jobs
            if job.runner != own[0].runner and job.at <= own[0].at
        ]
        return 2 * sum(job.fault == own[0].fault for job in peers) > len(peers)


def _record(fleet: _Fleet, own: list[_Job], platforms: list[str]) -> RunnerRecord:
    name, shares = own[0].runner, fleet.shares(own[0].runner)
    rates = {p: share.peer_failed / share.peer_jobs for p, share in shares.items() if share.peer_jobs}
    spells = _spells(fleet, own, rates)
    going = [(chance, span) for chance, span in spells if not _has_recovered(span, rates)]
    chance, spell = min(going, key=lambda each: each[0]) if going else (None, own)
    streaks = [list(jobs) for fault, jobs in groupby(own, key=lambda job: job.fault) if fault]
    faults = [jobs for jobs in streaks if len(jobs) >= FAULTS_IN_A_ROW and not fleet.peers_share_fault(jobs)]
    fault = own[0].fault if faults and faults[0][0] is own[0] else None
    sick = bool(fault or going)
    counted = faults[0] if fault else spell
    parts = [_share(jobs, name) for jobs in fleet.since(counted)] if counted is not own else shares.values()
    return RunnerRecord(
        name=name,
        **_Share(*map(sum, zip(*parts, strict=True)))._asdict(),
        expected=_expected(counted, rates),
        chance=None if fault else chance,
        sick=sick,
        recovered=not sick and bool(spells or faults),
        fault=title_of(fault) if fault else None,
        since=moment(min(job.at for job in counted if job.failed)) if sick else None,
        last_at=moment(own[0].at),
        platforms=platforms,
    )


def _spells(fleet: _Fleet, own: list[_Job], rates: dict[int, float]) -> list[tuple[float, list[_Job]]]:
    """The spans in which it failed beyond chance, each with that chance.

    They are all its jobs, and its last few: a long good record must not hide a bad day.
    """
    spans = [own, *(own[:size] for size in LAST_JOBS if size < len(own))] if len(own) >= LEAST_JOBS else []
    found = []
    for span in spans:
        failed, expected = sum(job.failed for job in span), _expected(span, rates)
        if failed >= max(FAR_MORE * expected, FAULTS_IN_A_ROW) and failed - expected > 2 * sqrt(expected):
            blocks = [
                _share(jobs[start : start + BLOCK], own[0].runner)
                for jobs in fleet.since(span)
                for start in range(0, len(jobs), BLOCK)
            ]
            if (chance := _chance(blocks)) < FALSE_ALARMS / fleet.compared / len(spans):
                found.append((chance, span))
    return found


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


def _share(jobs: list[_Job], runner: str) -> _Share:
    own = [job.failed for job in jobs if job.runner == runner]
    failed = sum(map(attrgetter("failed"), jobs))
    return _Share(len(own), sum(own), len(jobs) - len(own), failed - sum(own))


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
