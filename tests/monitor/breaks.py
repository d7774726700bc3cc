"""A break on the fake GitHub's main, with runners that give each commit its true result."""

from datetime import UTC, datetime

from tests.cli.project import GREEN, RED, actions_log

DISPATCH = '[[experiments.dispatch]]\nworkflow = "control.yml"\n'
PASSED = ("success", actions_log(GREEN, failed=False))
FAILED = ("failure", actions_log(RED))
OTHER = ("failure", actions_log(RED.replace("IndexError: list index out of range", "KeyError: 'port'")))


class Broken:
    """`shas` are the green commit and eight more. Nothing in the diffs points at the guilty one."""

    def __init__(self, fake, profile=DISPATCH, guilty=5, green=PASSED, red=FAILED, name="o/r"):
        self.fake, self.guilty = fake, guilty
        self.repo = repo = fake.repo(name, contents={".github/amdbot.toml": profile})
        repo.workflow(".github/workflows/control.yml")
        self.green = repo.run().job("unit", green[0], log=green[1]).run
        patch = "@@ -1 +1 @@\n-a = 1\n+a = 2"
        self.shas = [repo.tip(), *(repo.commit(f"Change {n}", {f"lib/m{n}.py": patch}) for n in range(1, 9))]
        self.red = repo.run().job("unit", red[0], log=red[1]).run
        merged = {"state": "closed", "merged_at": datetime.now(UTC)}
        self.pull = repo.pull(70, base_sha=self.shas[guilty - 1], head_sha=self.shas[guilty], **merged)
        self.result = self.truth
        fake.runners.execute = lambda job: self.result(self.shas.index(job.run.inputs["sha"]), job)

    def truth(self, position, job):
        return FAILED if position >= self.guilty else PASSED

    @property
    def probed(self):
        return [self.shas.index(job.run.inputs["sha"]) for job in self.fake.runners.started]
