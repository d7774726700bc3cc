"""Routes for repositories, commits and pull requests."""

import base64

from . import payloads
from .routing import Refusal, Reply, one, route


def _pull(request, number):
    return one(pull for pull in request.repo.pulls if pull.number == int(number))


@route("GET ~")
def repository(request):
    counts = {"subscribers_count": 0, "network_count": 0}
    body = payloads.repository(request.repo) | counts
    if parent := request.repo.parent:
        body |= {"fork": True, "parent": payloads.repository(parent)}
    if request.caller.kind == "user":
        role = request.repo.roles.get(request.caller.login)
        push = role in ("admin", "maintain", "write")
        body["permissions"] = {"admin": role == "admin", "push": push, "pull": True}
    return Reply(body, schema="FullRepository")


@route("GET ~/pulls", "pull_requests:read")
def pulls(request):
    state, head = request.query.get("state", "open"), request.query.get("head")
    owner, _, branch = (head or "").partition(":")
    found = [
        pull
        for pull in reversed(request.repo.pulls)
        if state in ("all", pull.state)
        and (
            head is None or (owner.lower(), branch) == (pull.head_repo.partition("/")[0].lower(), pull.branch)
        )
    ]
    return request.page(found, payloads.simple_pull, "PullRequestSimple")


@route(r"GET ~/pulls/(\d+)", "pull_requests:read")
def pull(request, number):
    return Reply(payloads.pull(_pull(request, number)), schema="PullRequest")


@route(r"GET ~/pulls/(\d+)/files", "pull_requests:read")
def pull_files(request, number):
    files = _pull(request, number).comparison[2][:3000]
    return request.page(files, lambda file: payloads.changed_file(request.repo, file), "DiffEntry")


@route(r"GET ~/commits/(\w+)/pulls", "pull_requests:read")
def commit_pulls(request, sha):
    found = [p for p in request.repo.pulls if not p.fork and sha in [c.sha for c in p.comparison[1]]]
    return request.page(found, payloads.simple_pull, "PullRequestSimple")


@route("GET ~/commits", "contents:read")
def commits(request):
    repo, since = request.repo, request.query.get("since", "")
    line = [one([repo.commits.find(request.query.get("sha", repo.default_branch))])]
    while line[-1].parent:
        line.append(repo.commits.find(line[-1].parent))
    found = [each for each in line if payloads.time(each.at) >= since]
    return request.page(found, lambda each: payloads.commit(repo, each), "Commit")


@route("GET ~/commits/(.+)", "contents:read")
def commit(request, ref):
    repo = request.repo
    if (found := repo.commits.find(ref)) is None:
        raise Refusal(422, f"No commit found for SHA: {ref}")
    page = request.page(repo.commits.files(found)[:3000], lambda f: payloads.changed_file(repo, f), None)
    return Reply(payloads.commit(repo, found) | {"files": page.items}, headers=page.headers, schema="Commit")


@route(r"GET ~/compare/(.+)\.\.\.(.+)", "contents:read")
def compare(request, *refs):
    repo = request.repo
    base, head = (one([repo.commits.find(ref)]) for ref in refs)
    start, commits, files = repo.commits.compare(base, head)
    behind = start.sha != base.sha
    page = request.page(commits, lambda commit: payloads.commit(repo, commit), None)
    first = request.query.get("page", "1") == "1"
    body = {
        **payloads.links(repo.url, "html permalink diff patch"),
        **{"base_commit": payloads.commit(repo, base), "merge_base_commit": payloads.commit(repo, start)},
        **{"ahead_by": len(commits), "behind_by": int(behind), "total_commits": len(commits)},
        "url": payloads.api(repo),
        "status": [["identical", "behind"], ["ahead", "diverged"]][bool(commits)][behind],
        "commits": page.items,
        "files": [payloads.changed_file(repo, file) for file in files[:300]] if first else [],
    }
    return Reply(body, headers=page.headers, schema="CommitComparison")


def _entry(repo, path, kind, size):
    return {
        **{"type": kind, "size": size, "name": path.rpartition("/")[2], "path": path},
        **{"sha": "0" * 40, "url": repo.url, "_links": {"git": None, "html": None, "self": repo.url}},
        **dict.fromkeys(["git_url", "html_url", "download_url"]),
    }


def _content(request, path):
    repo = request.repo
    ref = request.query.get("ref", repo.default_branch)
    on_default = repo.contents.get(path) if ref in (repo.default_branch, repo.tip()) else None
    found = (repo.contents.get((ref, path)), on_default, repo.commits.read(path, ref))
    return next((content for content in found if content is not None), None)


@route(r"GET ~/contents/\.github", "contents:read")
def github_folder(request):
    """The one folder that is listed, with the files in it that are read."""
    entries = [_entry(request.repo, ".github/workflows", "dir", 0)]
    for path in (".github/amdbot.toml", ".github/CODEOWNERS"):
        if (content := _content(request, path)) is not None:
            entries.append(_entry(request.repo, path, "file", len(content)))
    return Reply(entries, schema="ContentDirectoryItems", items=entries)


@route("GET ~/contents/(.+)", "contents:read")
def contents(request, path):
    content = one([_content(request, path)])
    content = content.encode() if isinstance(content, str) else content
    large = len(content) > 2**20
    body = _entry(request.repo, path, "file", len(content)) | {
        "encoding": "none" if large else "base64",
        "content": "" if large else base64.encodebytes(content).decode(),
    }
    return Reply(body, schema="ContentFile")


@route("GET ~/branches/(.+)", "contents:read")
def branch(request, name):
    repo = request.repo
    if not repo.commits.has_branch(name):
        raise Refusal(404, "Branch not found")
    names = repo.required_checks
    checks = {"contexts": names, "checks": [{"context": name, "app_id": None} for name in names]}
    body = {
        **{"name": name, "commit": payloads.commit(repo, one([repo.commits.find(name)]))},
        **{"_links": {"html": repo.url, "self": repo.url}, "protection_url": repo.url},
        "protected": bool(names),
        "protection": {"enabled": bool(names), "required_status_checks": checks},
    }
    return Reply(body, schema="BranchWithProtection")


@route("GET ~/rules/branches/(.+)")
def rules(request, name):
    checks = [{"context": name} for name in request.repo.ruleset_checks]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": False}
    found = [{"type": "required_status_checks", "parameters": parameters}] if checks else []
    return request.page(found, dict, "RepositoryRuleDetailedOneof8")


@route("GET ~/collaborators/([^/]+)/permission")
def permission(request, login):
    if request.repo.roles.get(request.caller.login) in ("read", "triage"):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    role = request.repo.roles.get(login, "none" if request.repo.private else "read")
    level = {"maintain": "write", "triage": "read"}.get(role, role)
    body = {"permission": level, "role_name": role, "user": payloads.user(login) | {"role_name": role}}
    return Reply(body, schema="RepositoryCollaboratorPermission")
