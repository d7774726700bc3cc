"""Real git repositories, made from dictionaries of files."""

import os
import subprocess
from textwrap import dedent

from amdbot.config import Profile
from amdbot.model import Failure, Job, Line, LogReading, Run
from amdbot.source import Repository, examine

IDENTITY = {
    f"GIT_{who}_{key}": value
    for who in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "example-author"), ("EMAIL", "author@example.invalid"))
}


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--template=", "--initial-branch=main")

    def git(self, *arguments):
        environment = os.environ | IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-C", self.folder, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    def write(self, files):
        """None removes a file."""
        for path, content in files.items():
            file = self.folder / path
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(
                    content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
                )

    def commit(self, files, title="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", title)
        return self.git("rev-parse", "HEAD").decode().strip()

    def facts(
        self,
        before,
        after,
        *,
        trees=True,
        profile=None,
        cache=None,
        run=None,
        job="test",
        packages=(),
        **failure,
    ):
        """Of the change from `before` to `after`, for one job. Further keywords describe its failure."""
        base, head = self.commit(before), self.commit(after)
        run = Run(**{"id": 1, "workflow": "CI"} | (run or {}))
        run = run.model_copy(update={"jobs": [Job(id=1, name=job, state="failed"), *run.jobs]})
        failure = {"class_": "test_failure"} | failure
        failed = Failure(headline=Line(line=1, text="boom"), fingerprint="f", **failure)
        readings = {1: LogReading(outcome="failed", failures=[failed], packages=dict(packages))}
        with Repository.local(self.folder) as repository:
            both = [repository.tree(sha) if trees else None for sha in (head, base)]
            return examine(repository.change(base, head), [run], readings, profile or Profile(), *both, cache)

    def change_facts(self, before, after, profile=None):
        """With no job: from the trees, and from the diff alone."""
        base, head = self.commit(before), self.commit(after)
        with Repository.local(self.folder) as repository:
            change, trees = repository.change(base, head), [repository.tree(head), repository.tree(base)]
            return [examine(change, [], {}, profile or Profile(), *given) for given in (trees, [])]

    def job_facts(self, before, after, **options):
        return self.facts(before, after, **options).jobs[1]

    def failure_facts(self, before, after, **options):
        return self.job_facts(before, after, **options).failures["f"]
