"""Searches for a break's culprit by running its job at commits of the range, one run at a time.

All of a search is in history, and its next run follows from its results alone. So any process may take the
next step, and one that was killed after a start orders the same run again, which is found and not repeated.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count as counting

from filelock import FileLock

from amdbot.config import Profile, Settings
from amdbot.config.experiments import Dispatch, is_plain_test
from amdbot.errors import AmdbotError
from amdbot.history import History, health_of
from amdbot.history.bisections import all_bisections, save_bisection
from amdbot.history.queries.values import Break
from amdbot.history.rankings import first_failure
from amdbot.history.starts import read_start
from amdbot.model import Run, TestId
from amdbot.model.bisection import Bisection, Probe
from amdbot.model.suspects import Suspect
from amdbot.monitor import probes, search
from amdbot.monitor.conclusions import concluded, progress
from amdbot.monitor.suspects import BreakRanker
from amdbot.pipeline.readings import JobReader
from amdbot.pipeline.record import open_history
from amdbot.pipeline.sources import DownloadedLogs, log_cache
from amdbot.pipeline.starting import LISTING_DELAY, Budget, start_once
from amdbot.prose import code
from amdbot.providers import Providers, Refused
from amdbot.providers.errors import unless_missing
from amdbot.providers.starting import JobOrder, JobStarter
from amdbot.triage import is_red

MOST_TESTS = 5
MOST_INCONCLUSIVE = 5
"""With no other result at all, the dispatch itself is taken to be broken."""
LONGEST_RUN = timedelta(hours=30)
"""A job may wait a day for a runner, and run for six hours."""


class CannotBisect(AmdbotError):
    """Its message is prose."""


@contextmanager
def bisector(providers: Providers, settings: Settings, profile: Profile) -> Iterator["Bisector"]:
    """One at a time for a repository, so that a shell and the bot do not overwrite each other's results."""
    repo = providers.forge.repo
    with (
        open_history(settings, repo) as history,
        FileLock(settings.folder(repo) / "bisect.flock", mode=0o600),
    ):
        yield Bisector(providers, history, settings, profile)


@dataclass(frozen=True)
class Bisector:
    providers: Providers
    history: History
    settings: Settings
    profile: Profile

    def breaks(self) -> list[Break]:
        with health_of(self.history) as health:
            return health.breaks

    def begin(self, found: Break) -> Bisection:
        """The break's search: as it stands, going on if it was stopped, or a new one. Nothing is stored."""
        if known := found.bisection:
            return known.model_copy(update={"state": "running"}) if known.state == "stopped" else known
        if found.last_green is None:
            raise CannotBisect("No green run is recorded before it. `amdbot sync --days` looks further back")
        run, job, failure, _ = first_failure(self.history, found)
        if found.first.is_local or not found.has_commits:
            raise CannotBisect("It was recorded from local logs, so no workflow is known to run it")
        dispatch = self._dispatch(run.workflow, job.name)
        tests = ([test for test in failure.tests if test in found.tests] or failure.tests)[:MOST_TESTS]
        alone = bool(tests) and dispatch.takes("tests") and all(map(is_plain_test, _ordered(tests)))
        if not (alone or dispatch.whole_job):
            raise CannotBisect(
                f"{code(dispatch.workflow)} runs only named tests, and this failure names none"
            )
        suspects = self._suspects(found) if found.last_green.sha != found.first.sha else []
        return Bisection(
            cause=found.key,
            fingerprint=found.fingerprint,
            summary=found.summary,
            workflow=run.workflow,
            job=job.name,
            tests=tests,
            whole_job=not alone,
            green_sha=found.last_green.sha,
            red_sha=found.first.sha,
            commits=[suspect.commit for suspect in suspects],
            prior=search.prior([suspect.chance for suspect in suspects], found.runs),
        )

    def advance(self, found: Break, state: Bisection, *, dry_run: bool = False) -> Bisection:
        """Takes in the run that has ended, and starts the next. With `dry_run` that one is only `planned`."""
        while state.state == "running":
            try:
                following = self._step(found, state, dry_run)
            except (Refused, CannotBisect) as error:
                why = str(error) if isinstance(error, CannotBisect) else code(error, 300)
                following = state.model_copy(update={"state": "stopped", "text": f"Stopped: {why}"})
            if following == state:
                break
            state = following
            if not dry_run:
                save_bisection(self.history.db, state)
        return state

    def stop_orphans(self, breaks: list[Break]) -> None:
        """Stops the searches whose break has ended, or has another range now."""
        open_ones = [found.bisection for found in breaks]
        for state in all_bisections(self.history.db):
            if state.state == "running" and state not in open_ones:
                text = "Stopped: the break is over, or its range has changed"
                save_bisection(self.history.db, state.model_copy(update={"state": "stopped", "text": text}))

    def _suspects(self, found: Break) -> list[Suspect]:
        """The oldest first."""
        ranking = found.ranking
        if not (ranking and ranking.order):
            ranking = BreakRanker(self.providers.forge, self.history, self.settings, self.profile).rank(found)
        if not ranking.order:
            raise CannotBisect(f"The search needs all commits of the range. {ranking.note}")
        return sorted(ranking.suspects, key=lambda suspect: ranking.order.index(suspect.sha))

    def _step(self, found: Break, state: Bisection, dry_run: bool) -> Bisection:
        if state.probes and (last := state.probes[-1]).state in ("running", "planned"):
            ended = self._look_at(found, state, last) if last.state == "running" else last
            return state.model_copy(update={"probes": [*state.probes[:-1], ended]})
        results = _results(state)
        step = search.next_step(state.prior, results)
        if step.probe is None:
            return self._conclude(found, state, step)
        if len(results) == MOST_INCONCLUSIVE and all(outcome == "inconclusive" for _, outcome in results):
            text = f"Stopped: none of {len(results)} runs was conclusive. {state.probes[-1].why}"
            return _started_over(state).model_copy(update={"state": "stopped", "text": text})
        state = state.model_copy(update={"text": progress(state, step), "confidence": step.confidence})
        sha = state.shas[step.probe]
        if self._lacks_tests(state, sha):
            probe = Probe(sha=sha, state="passed", why="The failing test does not exist yet")
        elif state.runs >= (most := self.profile.breaks.jobs_per_break):
            raise CannotBisect(
                f"the break's budget is spent (`breaks.jobs_per_break` = {most}). {state.text}"
            )
        elif why := self._budget.limits.why_over(0, self._budget.spent()[1] + 1):
            return state.model_copy(update={"text": f"{state.text}. {why}, so the next run waits"})
        else:
            probe = Probe(sha=sha, state="planned") if dry_run else self._start(found, state, sha)
        return state.model_copy(update={"probes": [*state.probes, probe]})

    def _conclude(self, found: Break, state: Bisection, step: search.Step) -> Bisection:
        state = concluded(state, step, found.runs)
        # The tests before it may be what makes a test fail, or what makes it pass.
        passes_alone = state.state == "flake" and found.runs >= search.MANY_RUNS
        fails_alone = state.state == "environment" and not any(probe.changes for probe in state.probes)
        can_widen = not state.whole_job and self._dispatch(state.workflow, state.job).whole_job
        if (passes_alone or fails_alone) and can_widen:
            return _started_over(state).model_copy(update={"state": "running", "whole_job": True})
        if (culprit := state.culprit) is None:
            return state
        forge, before = self.providers.forge, state.shas[step.answers[0] - 1]
        was_run = any(probe.sha == before and probe.run_id for probe in state.probes)
        if not was_run and not probes.adds_tests(forge.commit_change(culprit.sha), state.tests):
            text = (
                f"Undecided: {code(culprit.sha[:7])} moved or renamed the test, which may have failed before"
            )
            return state.model_copy(update={"state": "undecided", "culprit": None, "text": text})
        return state.model_copy(update={"pr": forge.pull_of_commit(culprit.sha)})

    def _start(self, found: Break, state: Bisection, sha: str) -> Probe:
        dispatch, order = self._dispatch(state.workflow, state.job), self._order(found, state, sha)
        run = start_once(self.providers, self._budget, order, dispatch, self.providers.forge.default_branch())
        now = datetime.now(UTC)
        return Probe(sha=sha, state="running", number=order.number, run_id=run.id, url=run.url, at=now)

    def _order(self, found: Break, state: Bisection, sha: str) -> JobOrder:
        """A run that a PR's experiment started serves too, unless it is older than the break."""
        ci, dispatch = self.providers.ci, self._dispatch(state.workflow, state.job)
        tests = () if state.whole_job else _ordered(state.tests)
        taken = [probe.number for probe in state.probes if probe.sha == sha]

        def is_fresh(order: JobOrder) -> bool:
            run = ci.find_jobs([order], dispatch).get(order) if isinstance(ci, JobStarter) else None
            if run and run.created_at:
                return run.created_at >= found.first.at
            noted = read_start(self.history.db, order.key)
            return noted is None or noted.at >= found.first.at.timestamp()

        numbers = counting(max(taken, default=0) + 1)
        return next(filter(is_fresh, (JobOrder(sha, state.workflow, state.job, tests, n) for n in numbers)))

    def _look_at(self, found: Break, state: Bisection, probe: Probe) -> Probe:
        """The probe with its result, or as it is while there is none."""
        ci, run_id = self.providers.ci, probe.run_id
        assert run_id is not None and probe.at
        run = unless_missing(lambda: ci.get_run(run_id))
        if run and run.status == "completed" and (ended := self._read(found, state, probe, run)):
            return ended
        if datetime.now(UTC) - probe.at < (LONGEST_RUN if run else LISTING_DELAY):
            return probe
        why = "The run gave no result in time" if run else "The run was deleted"
        return probe.model_copy(update={"state": "inconclusive", "why": why})

    def _read(self, found: Break, state: Bisection, probe: Probe, run: Run) -> Probe | None:
        """None while a log cannot be had."""
        forge, ci = self.providers
        jobs = [job for job in ci.with_jobs([run], is_red)[0].jobs if job.state != "skipped"]
        reader = JobReader(DownloadedLogs(ci, log_cache(self.settings, forge.repo)), self.profile)
        readings = reader.read([job for job in jobs if job.state != "pending"])
        # A job that was cancelled may never have had a log.
        if any(j.id not in readings or (readings[j.id].retryable and j.state != "cancelled") for j in jobs):
            return None
        _, _, failure, first = first_failure(self.history, found)
        sought = probes.Sought(failure.model_copy(update={"tests": state.tests}), first)
        outcome, why, job = sought.finding(probe.sha, [(job, readings[job.id]) for job in jobs])
        update: dict[str, object] = {"state": outcome, "why": why, "url": (job and job.url) or probe.url}
        if job and outcome == "failed" and found.last_green:
            green = self.history.reading(found.last_green.job_id)
            changes = probes.changes_between(green, readings[job.id])
            update["changes"] = changes or probes.changes_between(green, first)
        return probe.model_copy(update=update)

    def _lacks_tests(self, state: Bisection, sha: str) -> bool:
        """A test cannot fail before the commit that adds it, and a run there would only fail to find it."""

        def exists(test: TestId, at: str) -> bool:
            content = self.providers.forge.read_file(test.file, at)
            return content is not None and probes.is_defined(test, content.decode(errors="replace"))

        is_file = all(is_plain_test(test.file) for test in state.tests)
        return bool(state.tests and is_file) and all(
            not exists(test, sha) and exists(test, state.red_sha) for test in state.tests
        )

    def _dispatch(self, workflow: str, job: str) -> Dispatch:
        if dispatch := self.profile.experiments.dispatch_for(workflow, job):
            return dispatch
        name = code(f"{workflow} / {job}")
        raise CannotBisect(f"The profile has no `[[experiments.dispatch]]` that can run {name} at a commit")

    @property
    def _budget(self) -> Budget:
        return Budget(self.settings, self.providers.forge.repo, self.profile.experiments)


def _ordered(tests: list[TestId]) -> tuple[str, ...]:
    """A test whose parameters are not safe in a command is run with all of its parameters."""
    return tuple(dict.fromkeys(test if is_plain_test(test) else test.without_parameters for test in tests))


def _started_over(state: Bisection) -> Bisection:
    return state.model_copy(update={"counted_from": len(state.probes)})


def _results(state: Bisection) -> search.Results:
    return [
        (state.shas.index(probe.sha), probe.state)
        for probe in state.probes[state.counted_from :]
        if probe.state not in ("planned", "running")
    ]


def select(breaks: list[Break], words: str) -> list[Break]:
    """By a fingerprint or its start, else by a part of a failing test's or job's name."""
    text = words.lower()

    def names(found: Break) -> list[str]:
        return [*found.tests, *(f"{each.workflow} / {each.platform}" for each in found.affected)]

    return (
        [found for found in breaks if found.key == text]
        or [found for found in breaks if len(text) > 5 and found.key.startswith(text)]
        or [found for found in breaks if any(text in name.lower() for name in names(found))]
    )
