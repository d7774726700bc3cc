"""The bot bisects main's breaks, keeps their tracker issues current, and tells a culprit's PR once."""

from datetime import UTC, datetime
from types import SimpleNamespace

from amdbot.service.queue.inbox import Inbox
from amdbot.service.queue.periodic import periodic_jobs
from amdbot.service.settings import BotSettings
from tests.monitor.breaks import DISPATCH, FAILED, PASSED, Broken
from tests.service.scenes import AUTHOR, WRITER, replies

AUTOMATIC = DISPATCH + "[breaks]\nbisect = true\nopen_trackers = true\n"


def recorded(bot, profile):
    bot.fake.runners.hold = True
    broken = Broken(bot.fake, profile)
    for run in (broken.green, broken.red):
        bot.run_ends(run)
    return broken


def run_all(bot):
    while runs := bot.fake.runners.work():
        for run in runs:
            bot.run_ends(run)


def trackers(broken):
    return [issue for issue in broken.repo.issues.values() if issue not in broken.repo.pulls]


def periodic_look():
    settings, queue = BotSettings.load(), SimpleNamespace(submit=None, requeue_dropped=None)
    jobs = periodic_jobs(settings, queue, Inbox(settings.home), [], datetime.now(UTC))
    next(job for job in jobs if job.name == "breaks").run()


def test_by_default_nothing_is_started_or_posted_until_a_writer_asks(bot, fake_github):
    broken = recorded(bot, DISPATCH)
    assert fake_github.count("POST") == 0
    pull = broken.repo.pull(None, {"a.py": "@@ -1 +1 @@\n-a\n+b"})
    pull.run().job("unit", "failure", log=FAILED[1])
    bot.ask(pull, "@amd-bot bisect", AUTHOR)
    (choices,) = replies(bot.ask(pull, "@amd-bot bisect nothing", WRITER))
    assert "test_evict" in choices and not broken.probed

    asked = [bot.ask(pull, "@amd-bot bisect", WRITER) for _ in range(2)]
    assert "Searching 8 commits" in replies(asked[0])[0] and len(broken.probed) == 1
    run_all(bot)
    for comment in asked:
        (reply,) = replies(comment)
        assert f"The culprit is `{broken.shas[5][:7]}`" in reply
    assert len(broken.pull.comments) == 1 and not trackers(broken)


def test_the_profile_makes_it_automatic_and_the_tracker_follows(bot, fake_github):
    broken = recorded(bot, AUTOMATIC)
    (tracker,) = trackers(broken)
    assert "Searching 8 commits" in tracker.body
    run_all(bot)
    (told,) = broken.pull.comments
    assert f"**culprit** [`{broken.shas[5][:7]}`]" in tracker.body
    assert "This PR broke `main`" in told.body and broken.repo.runs[-1].url in told.body

    broken.pull.comments.clear()
    fake_github.requests.clear()
    periodic_look()
    assert fake_github.count("POST|PATCH") == 0
    broken.repo.commit("Fix")
    bot.run_ends(broken.repo.run().job("unit", log=PASSED[1]).run)
    assert "nothing is broken" in tracker.body and trackers(broken) == [tracker] and not broken.pull.comments


def test_a_lost_delivery_only_delays_the_search_and_a_fix_ends_it(bot, fake_github):
    broken = recorded(bot, AUTOMATIC)
    fake_github.runners.work()
    periodic_look()
    assert len(broken.probed) == 2
    broken.repo.commit("Fix")
    bot.run_ends(broken.repo.run().job("unit", log=PASSED[1]).run)
    run_all(bot)
    assert len(broken.probed) == 2 and not broken.pull.comments


def test_a_break_that_cannot_be_bisected_gets_the_reason(bot):
    broken = recorded(bot, "")
    (reply,) = replies(bot.ask(broken.repo.pull(), "@amd-bot bisect test_evict", WRITER))
    assert "experiments.dispatch" in reply
