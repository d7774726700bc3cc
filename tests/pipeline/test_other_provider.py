"""A provider that is not GitHub, and whose ids are not numbers."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.model import Change, ChangedFile, Job, PullRequest, Run
from amdbot.pipeline.posting import post
from amdbot.pipeline.record import open_history, record
from amdbot.pipeline.remote import gather_target
from amdbot.pipeline.snapshots import replay, save
from amdbot.providers import Providers, Target, file_stem
from amdbot.providers.protocols import CommitRuns
from amdbot.render import as_json
from tests.cli.project import RED

NOW = datetime.now(UTC).replace(microsecond=0)
PULL = PullRequest(
    number=7,
    title="A change",
    author="example-author",
    url="https://example.com/o/r/pull/7",
    head_sha="b" * 40,
    head_branch="work",
    head_repo="o/r",
    base_branch="main",
)


class Tiny:
    """One job fails in the same way on main and on a PR."""

    repo, name = "o/r", "Tiny"

    def __init__(self, new_id):
        def run(**fields):
            job = Job(id=new_id(), name="unit", state="failed")
            shared = {"workflow": "CI", "workflow_id": "ci", "conclusion": "failure", "head_repo": "o/r"}
            return Run(id=new_id(), jobs=[job], **shared, **fields)

        self.base = run(event="push", branch="main", sha="a" * 40, created_at=NOW - timedelta(hours=1))
        self.own = run(event="pull_request", branch="work", sha=PULL.head_sha, created_at=NOW)
        self.posted = {}

    def web_address(self):
        return self.repo, "https://example.com/o/r"

    def get_pull(self, number):
        return PULL

    def pull_change(self, number, sha):
        return Change(files=[ChangedFile(path="pkg/other.py", patch="@@ -1 +1 @@\n-a = 1\n+a = 2")])

    def checks_of(self, sha, reads):
        return []

    def required_checks(self, branch):
        return []

    def last_ejection(self, number):
        return None

    def find_run(self, target, reads):
        return None

    def runs_of_commit(self, commit):
        return CommitRuns([self.own], [])

    def list_runs(self, **filters):
        return [self.base]

    def with_jobs(self, runs, annotate):
        return runs

    def download_log(self, job, store):
        return store([RED.encode()])

    def default_branch(self):
        return "main"

    def read_file(self, path, ref):
        return None

    def git_remote(self):
        raise AmdbotError("It has no git")

    def find_report(self, pr):
        return None

    def post_report(self, pr, body):
        self.posted[pr] = body
        return PULL.url


@pytest.mark.parametrize("shape", ["{}", "../../{}/*:?"], ids=["uuid", "path"])
def test_a_run_goes_through_gather_judge_record_post_save_and_replay(shape, tmp_path):
    tiny, settings = Tiny(lambda: shape.format(uuid.uuid4())), Settings(home=tmp_path / "home")
    (own,), (base,) = tiny.own.jobs, tiny.base.jobs
    triage = gather_target(Providers(tiny, tiny), Target("o/r", pr=7), settings)
    assert (triage.report.jobs[0].related, json.loads(as_json(triage.report))["jobs"][0]["id"]) == (
        "unlikely",
        own.id,
    )
    assert {result.job_id for result in triage.evidence.history.past_results[own.id]} == {own.id, base.id}

    record(triage, settings, "o/r")
    post(triage, settings, tiny)
    assert "IndexError" in tiny.posted[7]
    with open_history(settings, "o/r") as history:
        assert history.reading(base.id).failures and history.last_report(7) == triage.report

    save(triage, tmp_path / "saved")
    assert replay(tmp_path / "saved").report == triage.report
    assert replay(tmp_path / "saved", triage.profile).logs[own.id].read_text() == RED
    folders = {log.parent for log in tmp_path.rglob("*.log")}
    assert folders == {settings.folder("o/r") / "logs", tmp_path / "saved" / "logs"}


def test_file_names_of_ids():
    assert file_stem(1007) == "1007"
    odd = ["a", "A", "a.cut", "..", "", "a/b", "x" * 500, "x" * 501]
    stems = {file_stem(id_).lower() for id_ in odd}
    assert len(stems) == len(odd) and all(stem.isidentifier() and len(stem) < 100 for stem in stems)
