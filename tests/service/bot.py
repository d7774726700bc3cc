import json

from amdbot.service.bot.dispatch import WORKFLOWS, perform, run_workflow
from amdbot.service.bot.events import tasks_of_event
from amdbot.service.settings import BotSettings
from amdbot.service.tasks import STORED
from tests.service.scenes import AUTHOR


class Asleep(BaseException):
    pass


class Replay:
    """A journal in memory. A workflow stops at each new sleep, and is resumed as after a restart."""

    def __init__(self):
        self.entries, self.position, self.submitted = [], 0, []

    def record(self, name, work):
        if self.position == len(self.entries):
            self.entries.append((name, json.dumps(work())))
        recorded, result = self.entries[self.position]
        assert recorded == name
        self.position += 1
        return json.loads(result)

    def sleep(self, seconds):
        is_new = self.position == len(self.entries)
        self.record("sleep", lambda: seconds)
        if is_new:
            raise Asleep

    def submit(self, task):
        self.record("submit", lambda: self.submitted.append(task))


class Bot:
    """The server's tasks in this process, with the test for a clock."""

    def __init__(self, fake):
        self.fake = fake
        self.later = []
        """The tasks that wait for a time."""
        self.done = []
        self.journals = {}
        """Of the workflows that are asleep, by id."""

    def ask(self, pull, body, author=AUTHOR, **fields):
        comment = pull.comment(body, author, **fields)
        self.deliver(self.fake.webhooks.comment_event(comment))
        return comment

    def run_ends(self, run):
        self.deliver(self.fake.webhooks.run_event(run))

    def deliver(self, delivery):
        self.work(tasks_of_event(delivery.event, delivery.payload, BotSettings.load().handle))

    def time_passes(self):
        tasks, self.later = list({task.id: task for task in self.later}.values()), []
        self.work(tasks)

    def work(self, tasks):
        for task in tasks:
            stored = STORED.validate_json(task.model_dump_json())
            if task.kind in WORKFLOWS:
                following = self._resume(stored)
            else:
                following = perform(stored, BotSettings.load(), lasting=True).next
            self.done.append(task)
            self.later += [task for task in following if task.due]
            self.work([task for task in following if not task.due])

    def _resume(self, task):
        journal = self.journals.pop(task.id, None) or Replay()
        journal.position, journal.submitted = 0, []
        try:
            following = run_workflow(task, BotSettings.load(), journal).next
        except Asleep:
            self.journals[task.id], following = journal, [task.model_copy(update={"due": 1})]
        return journal.submitted + following

    def last(self, kind):
        return [task for task in self.done if task.kind == kind][-1]
