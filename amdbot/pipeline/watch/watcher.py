"""Polls CI, triages it when there is news, and tells a listener what is new."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from datetime import timedelta
from time import sleep
from typing import NamedTuple, Protocol

from amdbot.model import Row
from amdbot.pipeline.own_checkout import is_push_unseen
from amdbot.pipeline.result import Triage
from amdbot.pipeline.stamps import blame_of, is_greener
from amdbot.pipeline.watch.poll import Poll, poll
from amdbot.pipeline.watch.waits import OUTAGE, Wait, wait_of
from amdbot.prose import code, count
from amdbot.providers import Providers, RateLimited, Refused, Target, Temporary
from amdbot.triage.report.causes import Causes

LONGEST_PAUSE = 120
"""Seconds. After each failed look the pause doubles, up to this."""


class Ending(NamedTuple):
    triage: Triage
    given_up: str | None = None
    """Prose: what was still waited for."""


class Listener(Protocol):
    def say(self, sentence: str) -> None:
        """Prose. No sentence comes twice in a row."""

    def progress(self, text: str) -> None: ...
    def started(self, triage: Triage, target: Target) -> None:
        """The first triage of each commit whose CI has not ended."""

    def judged(self, triage: Triage, rows: list[Row]) -> None:
        """The causes whose verdicts are new, while CI goes on."""


class Watcher:
    """Its clock is the time that it has slept, so a laptop that was shut has not waited."""

    def __init__(
        self,
        providers: Providers,
        target: Target,
        look: Callable[[Target], Triage],
        listener: Listener,
        interval: float,
    ) -> None:
        self._target = target
        self._providers, self._look, self._listener, self._interval = providers, look, listener, interval
        self._triage: Triage | None = None
        self._wait: Wait | None = None
        self._seen: Poll | None = None
        self._is_current = False
        """The triage is of the last poll."""
        self._still = self._outage = timedelta()
        self._failed_looks = 0
        self._said = ""
        self._sha: str | None = None
        self._causes = Causes()
        self._told: set[Hashable] = set()

    def run(self) -> Ending:
        """It raises if an outage leaves no triage that is up to date."""
        while True:
            try:
                triage = self._step()
            except (Temporary, Refused) as error:
                self._sit_out(error)
                continue
            if (wait := self._wait) is None:
                return Ending(triage)
            if self._still >= wait.longest:
                return Ending(triage, wait.what if wait.is_owed else None)
            self._tell(triage, wait)
            self._failed_looks = self._failed_looks + 1 if wait.look_again else 0
            self._outage = timedelta()
            self._still += self._pause()

    def _step(self) -> Triage:
        triage, wait = self._triage, self._wait
        if triage is None or wait is None or self._has_new_pull():
            self._seen = None
            return self._triage_anew()
        last = triage.evidence.snapshot
        seen, now = self._seen or Poll.of(last), poll(self._providers, self._target, last)
        if now != seen:
            self._is_current = False
            if self._seen:
                self._still = timedelta()
        is_last_look = self._still >= wait.longest and not self._is_current
        if now.has_news(seen, last) or wait.look_again or is_last_look:
            triage = self._triage_anew()
        self._seen = now
        self._listener.progress(f"Watching {now.sha[:7]}: {now.tally}")
        return triage

    def _triage_anew(self) -> Triage:
        self._stay_if_branch_is_gone()
        old, new, waited = self._triage, self._look(self._target), self._wait
        snapshot = new.evidence.snapshot
        self._wait = wait = wait_of(new, is_push_unseen=is_push_unseen(self._target, snapshot.sha or ""))
        if wait and not (waited and (waited.what, waited.since) == (wait.what, wait.since)):
            self._still = max(snapshot.taken_at - (wait.since or snapshot.taken_at), timedelta())
        self._triage, self._is_current = _unless_greener(new, old), True
        return self._triage

    def _stay_if_branch_is_gone(self) -> None:
        """The CI of its last commit goes on without it."""
        branch, is_pinned = self._target.branch, self._target.sha
        if self._sha and branch and not is_pinned and self._providers.forge.branch_tip(branch) is None:
            self._target = replace(self._target, sha=self._sha)
            self._say(f"{code(branch)} has been deleted.")

    def _has_new_pull(self) -> bool:
        """A PR that has been opened for the branch becomes the target."""
        forge, target = self._providers.forge, self._target
        if target.branch and not target.sha:
            for pull in forge.pulls_of_branch(forge.repo.partition("/")[0], target.branch):
                if pull.open:
                    self._target, self._wait = replace(target, branch=None, pr=pull.number), None
                    self._say(f"{code(target.branch)} now has pull request {pull.number}.")
                    return True
        return False

    def _tell(self, triage: Triage, wait: Wait) -> None:
        report = triage.report
        if report.sha != self._sha:
            if self._sha:
                self._say(f"{code((report.sha or '')[:7])} was pushed.")
            self._sha = report.sha
            self._told.clear()
            self._listener.started(triage, self._target)
        # After a failed read nothing is cleared, so only a red verdict is sure to last.
        rows = [r for g in report.groups for r in g.rows if r.related == "likely" or not wait.look_again]
        if new := [row for row in rows if self._key(row) not in self._told]:
            self._told |= set(map(self._key, new))
            self._listener.judged(triage, new)
        if not wait.is_plain:
            minutes = count(wait.longest // timedelta(minutes=1), "minute")
            self._say(f"Waiting up to {minutes} for {wait.what}.")

    def _key(self, row: Row) -> Hashable:
        """It stays the same when another job fails of this cause, or a rerun does."""
        return row.related, self._causes.of(row.failure) if row.failure else row.jobs[0].name

    def _sit_out(self, error: Temporary | Refused) -> None:
        """In an outage, GitHub also refuses what it gave before. A rate limit says when it ends."""
        is_refusal = isinstance(error, Refused) and (self._triage is None or error.status == 401)
        if is_refusal or self._outage >= OUTAGE:
            raise error
        if not self._outage:
            self._say(f"Still watching, though this look failed: {code(error)}")
        self._failed_looks += 1
        slept = self._pause(error.retry_after if isinstance(error, Temporary) else 0)
        self._outage += (
            min(slept, timedelta(seconds=LONGEST_PAUSE)) if isinstance(error, RateLimited) else slept
        )

    def _pause(self, at_least: float = 0) -> timedelta:
        backoff = min(self._interval * 2 ** min(self._failed_looks, 10), LONGEST_PAUSE)
        sleep(seconds := max(self._interval, backoff, at_least))
        return timedelta(seconds=seconds)

    def _say(self, sentence: str) -> None:
        if sentence != self._said:
            self._listener.say(sentence)
        self._said = sentence


def _unless_greener(new: Triage, old: Triage | None) -> Triage:
    """A look that failed does not take back what an earlier one found. That one then tells of the failure."""
    if not (old and new.report.failed_reads and new.report.sha == old.report.sha):
        return new
    if not is_greener(blame_of(new.report), blame_of(old.report)):
        return new
    snapshot = old.evidence.snapshot.model_copy(update={"failed_reads": new.report.failed_reads})
    return replace(old, evidence=old.evidence.model_copy(update={"snapshot": snapshot}))
