"""A fake Buildkite on loopback: its REST API as the docs describe it, its public web site, and storage.

with FakeBuildkite() as fake:                      # in tests, the `fake_buildkite` fixture
    pipeline = fake.pipeline(repo)                 # a repository of the fake GitHub, which gets its statuses
    pipeline.build().job("Unit", log="ok")         # a build of the default branch's tip
    build = pipeline.build(pull)
    build.job("Unit", "failed", log="...")
    ...                                            # run amdbot with `fake.environment`
"""

from .builds import Build, Job, Pipeline, agent_log
from .server import FakeBuildkite

__all__ = ["Build", "FakeBuildkite", "Job", "Pipeline", "agent_log"]
