"""Seeded PRs of known guilt, and the bot's `settle` on each until it ends. A benchmark runs 200."""

import random
from typing import NamedTuple

from amdbot.pipeline.record import open_history
from amdbot.service.settings import BotSettings
from tests.experiments.world import RUNNERS, SYMPTOMS, World
from tests.service.scenes import WRITER

CAUSES = ["guilty", "flaky", "broken base", "drifting dependency", "sick runner"]
HARMLESS = ["other file", "other file", "data", "called"]
MOST_ROUNDS = 12


class Result(NamedTuple):
    cause: str
    about: str
    before: str
    after: str
    """Each is `blamed`, `cleared` or `open`."""
    jobs: int

    @property
    def truth(self):
        return "blamed" if self.cause == "guilty" else "cleared"

    @property
    def is_right(self):
        return self.after == self.truth


def settle(bot, pull):
    """Asks, and lets the runners and the bot take turns. Returns the comment that asked."""
    asked = bot.ask(pull, "@amd-bot settle", WRITER)
    take_turns(bot)
    return asked


def take_turns(bot):
    """Only each PR's last refresh is made, since it would overwrite the others."""
    refreshes = {}
    for _ in range(MOST_ROUNDS):
        refreshes |= {task.partition: task for task in bot.later if task.kind == "refresh"}
        bot.later = [task for task in bot.later if task.kind != "refresh"]
        if not bot.later:
            return bot.work(refreshes.values())
        bot.fake.runners.work()
        bot.time_passes()
    raise AssertionError("It did not end")


def posted(pull):
    with open_history(BotSettings.load(), pull.repo.name) as history:
        return history.posted_report(pull.number)


def standing(report):
    related = {job.related for job in report.jobs}
    if "likely" in related:
        return "blamed"
    return "cleared" if related <= {"unlikely"} and not report.failed_reads else "open"


def run_case(bot, commits, seed):
    dice, cause = random.Random(seed), CAUSES[seed % len(CAUSES)]
    symptom, runs, tested = dice.choice(SYMPTOMS), dice.choice([0, 3, 6, 10]), dice.random() < 0.5
    edit = dice.choice(["wrong code"] * 2 + ["wrong data"] * 2 + ["race"] if cause == "guilty" else HARMLESS)
    world = World(bot.fake, commits, seed=seed, symptom=symptom, name=f"example/case-{seed}")
    if cause == "flaky" or edit == "race":
        world.flake_rate = dice.uniform(0.05, 0.3)
    tested &= cause != "broken base"
    world.history(runs).base(broken=cause == "broken base", tested=tested)
    if cause == "flaky":
        world.luck = [True]
    elif cause == "drifting dependency":
        # One release in five is of something that no log names.
        world.version, world.printed_version = 2, 1 if dice.random() < 0.2 else None
    elif cause == "sick runner":
        # It fails fast, and so is the first to be free again.
        world.sick = dice.choice(RUNNERS)
        world.runners = [world.sick] * dice.choice([1, 1, 2, 3])
    pull, _ = world.pull(edit)
    started = len(bot.fake.runners.started)
    bot.ask(pull, "@amd-bot settle", WRITER)
    with open_history(BotSettings.load(), pull.repo.name) as history:
        before = standing(history.last_report(pull.number))
    take_turns(bot)
    about = f"{edit}, {symptom}, {runs} runs, base {'run' if tested else 'not run'}, {world.flake_rate:.2f}"
    about += ", silent" * bool(world.printed_version)
    return Result(cause, about, before, standing(posted(pull)), len(bot.fake.runners.started) - started)
