"""Runners that really run the jobs that are dispatched or rerun."""


class Runners:
    """Set `execute` to a function of a queued job that returns `(outcome, log)`.

    A dispatched run has one job, named by its input `job`; the inputs are `job.run.inputs`. The function may
    set the job's other fields, such as `runner`. Jobs end at once, or with `hold` when `work` is called.
    """

    def __init__(self, fake):
        self.fake = fake
        self.execute = None
        self.hold = False
        self.started = []
        """Every job that was asked for, in order."""

    def dispatched(self, run):
        if self.execute:
            self.queue([run.job(run.inputs.get("job") or run.workflow, "queued")])

    def queue(self, jobs):
        self.started += jobs
        if self.execute and not self.hold:
            self.work()

    def work(self):
        """Runs the queued jobs, and returns their runs."""
        with self.fake.lock:
            queued = [job for job in self.started if job.outcome == "queued"]
            for job in queued:
                job.finish(*self.execute(job))
        return list(dict.fromkeys(job.run for job in queued))
