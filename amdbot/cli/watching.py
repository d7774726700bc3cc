"""What `amdbot triage --watch` says while CI goes on. It goes to standard error: the output is one report."""

import os
from collections.abc import Callable

from rich.console import Console
from rich.status import Status
from rich.text import Text

from amdbot.config import Profile, Settings
from amdbot.model import Row
from amdbot.pipeline import posting
from amdbot.pipeline.own_checkout import checkout_warnings
from amdbot.pipeline.remote import triage_target
from amdbot.pipeline.result import Triage
from amdbot.pipeline.watch.watcher import Ending, Watcher
from amdbot.prose import code, listing
from amdbot.providers import Refused, Target, Temporary
from amdbot.providers.github import GitHub, connect
from amdbot.render.screen import Screen
from amdbot.render.wording import ICONS
from amdbot.triage.report.next_step import step_for_row

_VERDICTS = {
    "likely": "Likely caused by this {}",
    "possibly": "Needs a look",
    "unknown": "No verdict",
    "unlikely": "Not caused by this {}",
}


def watch(
    github: GitHub,
    target: Target,
    settings: Settings,
    profile: Profile | None,
    interval: float,
    *,
    post: bool,
) -> Ending:
    def look(target: Target) -> Triage:
        # A connection remembers the base branch's results, which change while a watch lasts.
        with connect(settings, github.repo) as fresh:
            triage = triage_target(fresh.providers, target, settings, profile, notices.progress, to_post=post)
        if post:
            posting.pull_to_post_on(triage)
        return triage

    def post_so_far(triage: Triage) -> None:
        try:
            posting.post(triage, settings, github)
        except (Temporary, Refused) as error:  # The next verdict, or the end, posts again.
            notices.say(f"Not posted: {code(error)}")

    console = _ErrorConsole(stderr=True)
    with console.status("Asking GitHub") as status:
        notices = _Notices(Screen(console), status, post_so_far if post else lambda _: None)
        ending = Watcher(github.providers, target, look, notices, interval).run()
    if ending.given_up:
        notices.say(f"Stopped waiting for {ending.given_up}.")
    return ending


class _ErrorConsole(Console):
    def on_broken_pipe(self) -> None:
        """A reader that leaves early changes neither --post nor the exit code."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class _Notices:
    def __init__(self, screen: Screen, status: Status, post: Callable[[Triage], None]) -> None:
        self._screen, self._status, self._post = screen, status, post

    def say(self, sentence: str, style: str = "") -> None:
        self._screen.line(self._screen.prose(sentence, style))

    def progress(self, text: str) -> None:
        self._status.update(Text(text))

    def started(self, triage: Triage, target: Target) -> None:
        report = triage.report
        subject = f"{report.repo}#{report.pr}" if report.pr else report.repo
        self.say(f"Watching {subject} at {code((report.sha or '')[:7])}.")
        for warning in checkout_warnings(target, report.sha):
            self.say(warning, "yellow")

    def judged(self, triage: Triage, rows: list[Row]) -> None:
        for row in rows:
            self._notice(row, triage)
        self._post(triage)

    def _notice(self, row: Row, triage: Triage) -> None:
        """One line, and more for a row that needs a person."""
        screen, failure = self._screen, row.failure
        verdict = _VERDICTS[row.related].format("PR" if triage.report.pr else "change")
        cause = (
            (failure.summary or code(failure.headline.text)) if failure else row.problem or "It has no result"
        )
        jobs = listing([job.name for job in row.jobs])
        self.say(
            f"{ICONS[row.related]} {verdict}: {jobs}. {cause}", "bold" if row.related == "likely" else ""
        )
        if failure and row.related in ("likely", "possibly"):
            step = step_for_row(row, failure, triage.evidence.snapshot)
            if failure.reasons:
                screen.field("Why", screen.prose(failure.reasons[0].text), indent=3)
            screen.address("Log", failure.url or row.jobs[0].url, indent=3)
            screen.field("Next", screen.prose(step.text), indent=3)
            for line in (step.command or "").splitlines():
                screen.verbatim("", line, indent=3, style="cyan")
