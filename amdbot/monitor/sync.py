"""Keeps a repository's history up to date, and ranks the suspects of what is broken."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import zip_longest

from amdbot.config import Profile, Settings
from amdbot.history import History, health_of
from amdbot.history.code_owners import save_code_owners
from amdbot.model import BRANCH_EVENTS, Id, Run
from amdbot.monitor.backfill import Backfill
from amdbot.monitor.backlog import Backlog
from amdbot.monitor.commit_walk import CommitWalk
from amdbot.monitor.deleted import find_deleted_workflows
from amdbot.monitor.held import read_held_pulls
from amdbot.monitor.suspects import rank_suspects
from amdbot.pipeline.record import open_history, record_runs
from amdbot.pipeline.sources import log_cache
from amdbot.prose import count
from amdbot.providers import BudgetSpent, Providers, RateLimited, Refused, Temporary
from amdbot.providers.errors import tolerating
from amdbot.triage.report.standing import LONGEST_STILL

CI_EVENTS = (*BRANCH_EVENTS, "pull_request", "pull_request_target", "merge_group")
RANKING_SHARE = 0.2
"""Of the budget, so that a long backfill does not keep today's breaks from being ranked."""
REQUESTS_PER_RUN = 20
"""A guess that sizes the batches: what a batch cut short by the budget has listed is listed again."""
LARGEST_BATCH = 20
OWNERS_FRESH_SECONDS = 3600
"""Looking for a CODEOWNERS that is not there costs up to four requests."""
_OWNERS_READ_AT = "code owners read at"


@dataclass
class Synced:
    runs: int = 0
    ranked: int = 0
    pruned: int = 0
    stopped: str | None = None
    """Why there is more to do."""
    unfetched: list[str] = field(default_factory=list)
    """For each run that was not had whole, why. A later sync asks for it again."""
    errors: list[str] = field(default_factory=list)
    """The listings and rankings that failed."""


def sync(
    providers: Providers,
    settings: Settings,
    profile: Profile,
    *,
    budget: int,
    days: int,
    passing_logs: bool = True,
    progress: Callable[[str], None] = lambda _: None,
) -> Synced:
    """Main comes first, the newest first. `budget` is the one that `providers` were connected with."""
    forge, ci = providers
    main = forge.default_branch()
    with open_history(settings, forge.repo) as history:
        pruned = history.prune(settings.keep_history_days)
        log_cache(settings, forge.repo).prune(settings.keep_logs_days)
        history.describe(forge.repo, main, profile)
        backlog, done = Backlog(history, settings.keep_history_days), Synced(pruned=pruned)
        work = _Sync(providers, history, backlog, settings, profile, passing_logs, progress, done)
        try:
            # Services take turns, so that one's long backfill does not keep the others out. Where none but
            # the host's own is known, looking for others waits until its breaks are ranked.
            walk = CommitWalk(providers, history, min(days, settings.keep_history_days))
            others = work.external(walk, main, days, budget)
            on_main = zip_longest(work.own(main, days, budget), others if walk.workflows else ())
            elsewhere = zip_longest(work.own(None, days, budget), work.external(walk, None, days, budget))
            for _ in on_main:
                if ci.requests_made >= budget * (1 - RANKING_SHARE):
                    break
            for rest in (on_main, others, elsewhere):
                work.rank()
                for _ in rest:
                    pass
            find_deleted_workflows(forge, history)
            work.read_code_owners()
            read_held_pulls(providers, history)
            work.fetch_backlog()  # Last, since what it lacks may be gone for good.
        except (BudgetSpent, RateLimited) as error:
            done.stopped = str(error)
        done.unfetched = backlog.lacking
    return done


@dataclass
class _Sync:
    """The steps of one sync. Each goes on past a failure, unless every other request would fail too."""

    providers: Providers
    history: History
    backlog: Backlog
    settings: Settings
    profile: Profile
    passing_logs: bool
    progress: Callable[[str], None]
    done: Synced

    def own(self, branch: str | None, days: int, budget: int) -> Iterator[None]:
        """Records the code host's own runs, and yields after each batch."""
        return self._batches(self._listed(branch, days), branch, budget)

    def external(self, walk: CommitWalk, branch: str | None, days: int, budget: int) -> Iterator[None]:
        def pages() -> Iterator[list[Run]]:
            if branch:
                yield from walk.pages()
            for workflow_id in walk.workflows:
                yield from self._listed(branch, days, workflow_id)

        return self._batches(pages(), branch, budget)

    def _listed(self, branch: str | None, days: int, workflow_id: Id | None = None) -> Iterator[list[Run]]:
        kept_days = self.settings.keep_history_days
        return Backfill(self.providers.ci, self.history, branch, days, kept_days, workflow_id).pages()

    def _batches(self, pages: Iterator[list[Run]], branch: str | None, budget: int) -> Iterator[None]:
        ci = self.providers.ci
        try:
            for page in pages:
                new = [run for run in page if run.id not in self.backlog.tried and not self._is_synced(run)]
                due = [run for run in new if _is_wanted(run, branch)]
                while due:
                    size = min(max((budget - ci.requests_made) // REQUESTS_PER_RUN, 1), LARGEST_BATCH)
                    batch, due = due[:size], due[size:]
                    self.progress(
                        f"Recording runs of {batch[0].created_at:%Y-%m-%d}: {self.done.runs} so far"
                    )
                    self._record(batch, on_main=bool(branch))
                    yield
        except RateLimited:
            raise
        except (Refused, Temporary) as error:
            self.done.errors.append(f"The runs could not be listed: {error}")

    def rank(self) -> None:
        self.progress("Ranking suspect commits")
        ranked = tolerating(lambda: rank_suspects(self.providers.forge, self.settings, self.profile))
        if isinstance(ranked, Exception):
            self.done.errors.append(f"The suspects could not be ranked: {ranked}")
        else:
            self.done.ranked += ranked

    def read_code_owners(self) -> None:
        """Only a break needs them. If they cannot be read, those of the last sync stay."""
        forge, history = self.providers.forge, self.history
        if time.time() - float(history.cursor(_OWNERS_READ_AT) or 0) < OWNERS_FRESH_SECONDS:
            return
        with health_of(history) as health:
            if not health.breaks:
                return
        read = partial(forge.read_file, ref=forge.default_branch())
        if tolerating(partial(save_code_owners, history, read)) is None:
            history.save_cursor(_OWNERS_READ_AT, str(time.time()))

    def fetch_backlog(self) -> None:
        forge, ci = self.providers
        with health_of(self.history) as health:
            red = [item.last for item in health.unexplained if item.platform]
        due = self.backlog.due([last.run_id for last in red if not last.is_local])
        for run_id in due:
            if isinstance(run := tolerating(partial(ci.get_run, run_id)), Exception):
                self.backlog.note(run_id, str(run), urgent=_may_pass(run))
            else:
                self._record(
                    [run], on_main=run.event in BRANCH_EVENTS and run.branch == forge.default_branch()
                )
        if due:
            self.rank()

    def _is_synced(self, run: Run) -> bool:
        return self.history.is_synced(_at_revision(run))

    def _record(self, runs: list[Run], *, on_main: bool) -> None:
        passing_logs = self.passing_logs and on_main
        lacking = tolerating(
            lambda: record_runs(self.providers, runs, self.settings, self.profile, passing_logs=passing_logs)
        )
        if not isinstance(lacking, Exception):
            for run in runs:
                logs = lacking.get(run.id, [])
                why = f"{count(len(logs), 'log')}. {logs[0].problem}" if logs else None
                self.backlog.note(run.id, why, urgent=any(log.retryable for log in logs))
            ended = [run for run in runs if run.status == "completed" and not self._is_synced(run)]
            self.history.mark_synced(list(map(_at_revision, ended)))
            self.done.runs += len(ended)
        elif len(runs) == 1:
            self.backlog.note(runs[0].id, str(lacking), urgent=_may_pass(lacking))
        else:
            for run in runs:
                self._record([run], on_main=on_main)


def _at_revision(run: Run) -> Run:
    return run.model_copy(update={"attempt": run.revision})


def _may_pass(error: Refused | Temporary) -> bool:
    return error.status not in (403, 404, 410)


def _is_wanted(run: Run, branch: str | None) -> bool:
    events = BRANCH_EVENTS if branch else CI_EVENTS
    # A run that is never ended still has jobs that did.
    is_old = run.created_at is not None and datetime.now(UTC) - run.created_at > LONGEST_STILL
    return run.event in events and (run.status == "completed" or is_old) and run.conclusion != "skipped"
