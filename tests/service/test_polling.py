from datetime import timedelta

import pytest

from amdbot.errors import AmdbotError
from amdbot.service.queue.polling import Poller
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import RepoRef
from tests.fake_github.repository import now
from tests.service.scenes import finish, red_pull, repository


@pytest.fixture
def pull(fake_github):
    return red_pull(repository(fake_github))[0]


def started(submit):
    """A new process's poller."""
    poller = Poller(BotSettings.load(), RepoRef(repo="example/project"), submit)
    poller.begin(now())
    return poller


def ask(pull, minutes=0):
    at = now() + timedelta(minutes=minutes)
    return pull.comment("@amd-bot ci-status", created_at=at, updated_at=at)


def test_only_new_unedited_comments_are_commands(pull):
    ask(pull, -5)
    poller = started((tasks := []).extend)
    new, edited = ask(pull), ask(pull)
    edited.updated_at += timedelta(seconds=9)
    poller.poll_comments()
    poller.poll_comments()
    assert [task.ask.comment_id for task in tasks] == [new.id]


def test_the_cursor_outlives_the_process_and_never_passes_what_was_not_stored(pull):
    def refuse(_):
        raise AmdbotError("The disk is full")

    poller, first, second = started(refuse), ask(pull), ask(pull, 5)
    with pytest.raises(AmdbotError):
        poller.poll_comments()
    started((tasks := []).extend).poll_comments()
    late = ask(pull, 4.5)
    started(tasks.extend).poll_comments()
    assert [task.ask.comment_id for task in tasks] == [first.id, second.id, late.id, second.id]


def test_while_nothing_happens_polling_costs_no_quota(fake_github, pull):
    poller, used = started([].extend), []
    ask(pull, 5)
    for _ in range(4):
        poller.poll_comments()
        poller.poll_runs()
        used.append(fake_github.quota.used)
    assert used[1] == used[3]


def test_runs_are_noticed_when_they_end_however_old_they_are(pull):
    old, long, deleted = pull.repo.runs[0], pull.run("Long"), pull.run("Deleted")
    long.job("slow", "in_progress")
    newest = pull.run("Newest").job("quick").run
    started((tasks := []).extend).poll_runs()
    assert tasks == []
    old.rerun()
    brief = pull.run("Brief").job("quick").run
    pull.repo.runs.remove(deleted)
    started(tasks.extend).poll_runs()
    finish(old)
    finish(long)
    started(tasks.extend).poll_runs()
    assert [task.subject for task in tasks if task.kind == "run_started"] == [f"{old.id}-2"]
    ended = {(task.run_id, task.attempt) for task in tasks if task.kind != "run_started"} - {(newest.id, 1)}
    assert ended == {(brief.id, 1), (long.id, 1), (old.id, 2)}
