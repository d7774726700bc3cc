"""The fake's things as GitHub's JSON."""

from datetime import UTC

from .actions import UNFINISHED
from .repository import Pull

LONG_AGO = "2020-01-01T00:00:00Z"
DATES = {"created_at": LONG_AGO, "updated_at": LONG_AGO}
USER_LINKS = (
    "avatar followers following gists starred subscriptions organizations repos events received_events"
)
REPO_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases stargazers statuses subscribers
    subscription tags teams trees hooks"""


def time(moment):
    return moment and moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def links(base, names):
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


def node(number, url, html_url):
    return {"id": number, "node_id": f"N_{number}", "url": url, "html_url": html_url}


def api(repo):
    return f"{repo.fake.url}/repos/{repo.name}"


def user(login):
    page = f"https://github.com/{login.removesuffix('[bot]')}"
    kind = "Bot" if login.endswith("[bot]") else "User"
    about = {"login": login, "gravatar_id": "", "type": kind, "site_admin": False}
    return node(sum(login.encode()), page, page) | links(page, USER_LINKS) | about


def minimal_repository(repo, name=None):
    """`name` makes it a fork of `repo`."""
    name = name or repo.name
    owner, _, short = name.partition("/")
    url = f"{repo.fake.url}/repos/{name}"
    return {
        **node(repo.id + (name != repo.name) * 10**9, url, f"{repo.fake.pages}/{name}"),
        **links(url, REPO_LINKS),
        **{"name": short, "full_name": name, "owner": user(owner), "description": None},
        **{"private": repo.private, "fork": name != repo.name},
    }


def repository(repo, name=None):
    counts = "forks forks_count stargazers_count watchers watchers_count size open_issues open_issues_count"
    flags = "has_issues has_projects has_wiki has_pages has_discussions archived disabled"
    # Without a git directory, cloning fails on loopback rather than going anywhere.
    served = repo.git and repo.serves_git
    clone = repo.git.resolve().as_uri() if served else f"{repo.fake.storage_url}/{repo.name}.git"
    return {
        **minimal_repository(repo, name),
        **links(repo.url, "git ssh svn"),
        **dict.fromkeys(counts.split(), 0),
        **dict.fromkeys(flags.split(), False),
        **dict.fromkeys(["license", "mirror_url", "homepage", "language"]),
        **DATES,
        **{"pushed_at": LONG_AGO, "clone_url": clone, "default_branch": repo.default_branch},
    }


def changed_file(repo, entry):
    lines = (entry.get("patch") or "").split("\n")
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    counts = {"sha": "0" * 40, "additions": added, "deletions": removed, "changes": added + removed}
    return links(repo.url, "blob raw contents") | counts | {k: v for k, v in entry.items() if v is not None}


def commit(repo, it):
    url = f"{api(repo)}/commits/{it.sha}"
    person = {"name": it.author, "email": "someone@example.com", "date": time(it.at)}
    inner = {"url": url, "author": person, "committer": person, "message": it.title, "comment_count": 0}
    return {
        **{"sha": it.sha, "node_id": "C", "url": url, "html_url": f"{repo.url}/commit/{it.sha}"},
        **{"comments_url": f"{url}/comments", "author": user(it.author), "committer": user(it.author)},
        "commit": inner | {"tree": {"sha": it.sha, "url": url}},
        "parents": [{"sha": it.parent, "url": url}] if it.parent else [],
    }


def label(name):
    about = {"name": name, "description": None, "color": "ededed", "default": False, "archived_by": None}
    return {"id": 1, "node_id": "L", "url": "https://github.com/labels"} | about


def _issue_or_pull(it, url):
    return {
        **node(it.repo.id * 10**6 + it.number, url, it.url),
        **{"number": it.number, "state": it.state, "title": it.title, "body": it.body, "locked": False},
        **{"user": user(it.author), "labels": [label(name) for name in it.labels]},
        **{"milestone": None, "assignee": None, "assignees": [], "author_association": "CONTRIBUTOR"},
        **{"created_at": time(it.created_at), "updated_at": time(it.created_at)},
        "closed_at": time(it.closed_at),
    }


def issue(it):
    url = f"{api(it.repo)}/issues/{it.number}"
    body = _issue_or_pull(it, url) | links(url, "repository labels comments events")
    if isinstance(it, Pull):
        body["pull_request"] = {"url": f"{api(it.repo)}/pulls/{it.number}"} | links(it.url, "html diff patch")
    return body | {"comments": len(it.comments)}


def simple_pull(it):
    url = f"{api(it.repo)}/pulls/{it.number}"

    def end(name, ref, sha):
        owner = name.partition("/")[0]
        where = {"label": f"{owner}:{ref}", "ref": ref, "sha": sha}
        return where | {"user": user(owner), "repo": repository(it.repo, name)}

    relations = "comments commits statuses html issue review_comments review_comment self"
    return {
        **_issue_or_pull(it, url),
        **links(url, "diff patch issue commits review_comments review_comment comments statuses"),
        **{"merged_at": time(it.merged_at), "merge_commit_sha": None, "auto_merge": None, "draft": it.draft},
        "head": end(it.head_repo, it.branch, it.head_sha) | ({"repo": None} if it.fork_deleted else {}),
        "base": end(it.repo.name, it.base_branch, it.base_sha),
        "_links": {name: {"href": url} for name in relations.split()},
    }


def _mergeable_state(it):
    repo, sha = it.repo, it.head_sha
    ends = {job.outcome for run in repo.runs if run.sha == sha for job in run.jobs}
    ends |= {check["conclusion"] for check in repo.check_runs if check["head_sha"] == sha}
    ends |= {state for (of, _), state in repo.statuses.items() if of == sha}
    return "dirty" if it.conflicts else "unstable" if ends - {"success", "neutral", "skipped"} else "clean"


def pull(it):
    _, commits, files = it.comparison
    return {
        **simple_pull(it),
        **{"merged": bool(it.merged_at), "merged_by": None, "maintainer_can_modify": False},
        **{"mergeable": not it.conflicts, "mergeable_state": _mergeable_state(it)},
        **{"comments": len(it.comments), "review_comments": 0, "additions": 0, "deletions": 0},
        **{"commits": len(commits), "changed_files": it.changed_files or len(files)},
    }


def comment(it):
    return {
        **node(it.id, f"{api(it.issue.repo)}/issues/comments/{it.id}", it.url),
        **{"body": it.body, "user": user(it.author), "author_association": "CONTRIBUTOR"},
        **{"created_at": time(it.created_at), "updated_at": time(it.updated_at)},
        "issue_url": f"{api(it.issue.repo)}/issues/{it.issue.number}",
    }


def _progress(outcome):
    if outcome in UNFINISHED:
        return {"status": outcome, "conclusion": None}
    return {"status": "completed", "conclusion": outcome}


def _linked_pulls(it):
    """Open pull requests of the run's branch, whatever started the run, and never a fork's."""
    if it.pull and it.pull.fork:
        return []
    home = {"id": it.repo.id, "url": api(it.repo), "name": it.repo.name.partition("/")[2]}
    return [
        {
            **{"id": p.number, "number": p.number, "url": f"{api(it.repo)}/pulls/{p.number}"},
            "head": {"ref": p.branch, "sha": p.head_sha, "repo": home},
            "base": {"ref": p.base_branch, "sha": p.base_sha, "repo": home},
        }
        for p in it.repo.pulls
        if p.state == "open" and not p.fork and p.branch == it.branch
    ]


def run(it, attempt=None):
    attempt = attempt or it.attempt
    url = f"{api(it.repo)}/actions/runs/{it.id}"
    head, title = it.repo.commits.find(it.sha), it.run_name or it.title
    person = {"name": head.author, "email": "someone@example.com"}
    message = {"id": it.sha, "tree_id": it.sha, "message": head.title, "timestamp": time(head.at)}
    return {
        **node(it.id, url, it.url),
        **links(url, "jobs logs check_suite artifacts cancel rerun workflow"),
        **_progress(it.outcome_of(attempt)),
        **{"name": it.run_name or it.workflow, "path": it.path, "workflow_id": it.repo.workflows[it.path]},
        **{"head_branch": it.branch, "head_sha": it.sha, "event": it.event, "display_title": title},
        **{"run_number": it.id, "run_attempt": attempt, "run_started_at": time(it.started_at(attempt))},
        **{"created_at": time(it.created_at), "updated_at": time(it.updated_at or it.started_at(attempt))},
        **{"actor": user(it.actor), "triggering_actor": user(it.actor), "pull_requests": _linked_pulls(it)},
        "head_commit": message | {"author": person, "committer": person},
        "repository": minimal_repository(it.repo),
        "head_repository": minimal_repository(it.repo, it.pull and it.pull.head_repo),
    }


def _step(number, given):
    fields = given if isinstance(given, dict) else {"name": given[0]} | _progress(given[1])
    times = {"started_at": None, "completed_at": None}
    step = {"number": number, "status": "completed", "conclusion": "success"} | times | fields
    return step | {key: time(step[key]) for key in times if not isinstance(step[key], str)}


def job(it):
    repo = it.run.repo
    ran = it.outcome == "in_progress" or it.outcome not in (*UNFINISHED, "skipped")
    steps = it.steps if it.steps is not None else [("Set up job", "success"), ("Run", it.outcome)] * ran
    return {
        **node(it.id, f"{api(repo)}/actions/jobs/{it.id}", it.url),
        **_progress(it.outcome),
        **{
            "run_id": it.run.id,
            "run_url": f"{api(repo)}/actions/runs/{it.run.id}",
            "run_attempt": it.attempt,
        },
        **{"name": it.name, "workflow_name": it.run.run_name or it.run.workflow, "labels": list(it.labels)},
        **{"head_sha": it.run.sha, "head_branch": it.run.branch},
        **{"created_at": time(it.run.started_at(it.attempt)), "started_at": time(it.started_at)},
        **dict.fromkeys(["runner_id", "runner_group_id", "runner_group_name"]),
        "completed_at": None if it.outcome in UNFINISHED else time(it.completed_at),
        "runner_name": it.runner if ran else None,
        "check_run_url": f"{api(repo)}/check-runs/{it.id}",
        "steps": [_step(number, step) for number, step in enumerate(steps, 1)],
    }


def annotation(given):
    return {
        **{"path": ".github", "start_line": 1, "end_line": 1, "annotation_level": "failure"},
        **dict.fromkeys(["start_column", "end_column", "title", "raw_details"]),
        "blob_href": "https://github.com/blob",
        **(given if isinstance(given, dict) else {"message": given}),
    }
