"""GitHub as a `Forge`, and GitHub Actions as a `CiProvider`."""

from functools import cached_property

from amdbot.config import Settings
from amdbot.providers.all_ci import AllCi
from amdbot.providers.buildkite import Buildkite
from amdbot.providers.github.actions import artifacts, attempts, commit_runs, logs, reruns, runs, starting
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge import (
    changes,
    checks,
    comments,
    commit_checks,
    issues,
    merge_gate,
    pulls,
    repository,
)
from amdbot.providers.github.http.app import App, installation_token
from amdbot.providers.github.http.tokens import PlainToken
from amdbot.providers.other_checks import OtherChecks, RecentCommits
from amdbot.providers.protocols import Providers
from amdbot.providers.repositories import repository_name


class GitHub(Client):
    """Each of these functions takes the client first, and so serves as a method."""

    name = "GitHub"

    default_branch = repository.default_branch
    web_address = repository.web_address
    branch_commits = repository.branch_commits
    branch_tip = repository.branch_tip
    find_commit = repository.find_commit
    is_on_branch = changes.is_on_branch
    required_checks = repository.required_checks
    git_remote = repository.git_remote
    read_file = repository.read_file
    can_write = repository.can_write
    get_pull = pulls.get_pull
    get_issue = merge_gate.get_issue
    pull_of_run = pulls.pull_of_run
    pull_of_commit = pulls.pull_of_commit
    open_pull_at = pulls.open_pull_at
    pulls_of_branch = pulls.pulls_of_branch
    pull_with_commit = pulls.pull_with_commit
    last_ejection = pulls.last_ejection
    pull_change = changes.pull_change
    compare = changes.compare
    commit_change = changes.commit_change
    checks_of = commit_checks.checks_of
    check_annotations = commit_checks.check_annotations
    find_report = comments.find_report
    find_reply = comments.find_reply
    react = comments.react
    post_report = comments.post_report
    post_reply = comments.post_reply
    post_tracker = issues.post_tracker
    post_check_run = checks.post_check_run

    find_run = runs.find_run
    runs_of_commit = commit_runs.runs_of_commit
    get_run = runs.get_run
    list_runs = runs.list_runs
    with_jobs = attempts.with_jobs
    download_log = logs.download_log
    job_artifacts = artifacts.job_artifacts
    stream_artifact = artifacts.stream_artifact
    rerun = reruns.rerun
    start_job = starting.start_job
    find_jobs = starting.find_jobs

    # In neither protocol: polling, smoke jobs and the Action work on GitHub alone.
    comments_since = comments.comments_since
    has_unlisted_comments = comments.has_unlisted_comments
    last_forced_push = pulls.last_forced_push
    recent_pulls = pulls.recent_pulls
    dispatch = reruns.dispatch
    read_artifact = artifacts.read_artifact
    list_artifacts = artifacts.list_artifacts
    download_artifact = artifacts.download_artifact
    delete_artifact = artifacts.delete_artifact

    @cached_property
    def providers(self) -> Providers:
        """With the other services that report to GitHub."""
        recent = RecentCommits(self)
        buildkite = Buildkite(self.settings, self, recent, self.spend)
        self.closing.callback(buildkite.close)
        return Providers(self, AllCi(self, [buildkite, OtherChecks(self, recent)]))


def connect(
    settings: Settings, repo: str, installation_id: int | None = None, *, budget: int | None = None
) -> GitHub:
    """As the App where one is configured, else with a token. `budget` limits the number of requests."""
    repo = repository_name(repo)
    if installation_id is None and settings.app_id is None and settings.private_key_file is None:
        return GitHub(settings, PlainToken(settings), repo, budget)
    if installation_id is None:
        with App(settings) as app:
            installation_id = int(app.installation(repo)["id"])
    return GitHub(settings, installation_token(settings, installation_id, repo.lower()), repo, budget)
