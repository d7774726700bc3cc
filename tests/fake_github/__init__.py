"""A fake GitHub on loopback, for tests and benchmarks.

with FakeGitHub(latency=0.1) as fake:         # in tests, the `fake_github` fixture
    repo = fake.repo("example/project")
    base = repo.run("CI")                     # a push run of the default branch's tip
    base.job("test", log="ok")
    pull = repo.pull(7, {"app.py": "@@ -1 +1 @@\\n-a\\n+b"}, fork=True)
    run = pull.run("CI")
    run.job("test", "failure", log=b"...", annotations=["Process completed with exit code 1."])
    fake.fail("POST .*/comments", 502, after=True)
    ...                                       # run amdbot with `fake.environment`
    assert len(pull.comments) == 1 and fake.count("GET .*/jobs") == 1
"""

from . import routes_statuses
from .actions import Job, Run
from .repository import Comment, Issue, Pull, Repo
from .server import FakeGitHub

__all__ = ["Comment", "FakeGitHub", "Issue", "Job", "Pull", "Repo", "Run"]
