"""What a task works with: one repository, through one credential."""

from dataclasses import dataclass
from functools import cached_property

from amdbot.config import Profile, load_profile
from amdbot.history.ledger import Ledger
from amdbot.model import Id
from amdbot.pipeline.record import record
from amdbot.pipeline.remote import gather_target, profile_for
from amdbot.pipeline.result import Triage
from amdbot.pipeline.trials import with_command
from amdbot.providers import CiProvider, Forge, Target, Temporary
from amdbot.providers.github import GitHub
from amdbot.render import templates
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import Ask


@dataclass
class Session:
    settings: BotSettings
    github: GitHub
    lasting: bool
    """False in an Action, which cannot wait for a run, and records runs only once an hour."""

    @property
    def forge(self) -> Forge:
        return self.github.providers.forge

    @property
    def ci(self) -> CiProvider:
        return self.github.providers.ci

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.settings.folder(self.github.repo))

    @cached_property
    def profile(self) -> Profile:
        chosen = self.settings.profile
        return load_profile(chosen) if chosen else profile_for(self.github, self.settings)

    @property
    def handle(self) -> str:
        """The name that people are told to mention. By default the bot's own, which notifies no stranger."""
        return self.settings.handle or self.github.login.removesuffix("[bot]")

    def is_addressed(self, ask: Ask) -> bool:
        """An account, unlike an App, may be a person's, whom others ping and ask things."""
        if not ask.to:
            return True
        return ask.to == self.handle.lower() and (not ask.vague or self.github.login.endswith("[bot]"))

    def triage(self, pr: int, ended: dict[Id, int] | None = None) -> Triage:
        """Of the PR's present head, from evidence alone."""
        repo = self.forge.repo
        triage = gather_target(
            self.github.providers, Target(repo, pr=pr), self.settings, self.profile, to_post=True, ended=ended
        )
        triage = with_command(triage, f"@{self.handle} settle")
        record(triage, self.settings, repo)
        return triage

    def whole_triage(self, pr: int) -> Triage:
        """Raises `Temporary` if part of the evidence could not be fetched."""
        triage = self.triage(pr)
        if triage.report.failed_reads:
            raise Temporary(f"Part of this commit's CI could not be fetched. {triage.report.failed_reads[0]}")
        return triage

    def reply(self, ask: Ask, template: str, *, apart: bool = False, **values: object) -> None:
        """Writes or edits the one reply to this ask, or with `apart` the one that this template makes."""
        page = templates.template(f"bot/{template}.md.j2")
        key = f"{ask.key}-{template}" if apart else ask.key
        self.forge.post_reply(ask.pr, key, page.render(values, ask=ask, handle=self.handle))
