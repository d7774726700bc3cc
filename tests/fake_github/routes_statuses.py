"""Routes for commit statuses."""

from . import payloads
from .repository import now
from .routing import Refusal, Reply, route


def _status(repo, key):
    posted = [each for each in repo.posted_statuses if (each["sha"], each["context"]) == key]
    about = {"context": key[1], "state": repo.statuses[key], "target_url": "https://example.com/ci"}
    rest = {"id": 1, "node_id": "S", "url": repo.url, "description": None, "avatar_url": None}
    return about | rest | payloads.DATES | (posted[-1] if posted else {})


@route("GET ~/commits/([^/]+)/status", "statuses:read")
def statuses(request, sha):
    found = [key for key in request.repo.statuses if key[0] == sha]
    return request.page(found, lambda key: _status(request.repo, key), "SimpleCommitStatus", "statuses")


@route(r"POST ~/statuses/(\w+)", "statuses:write", "ReposOwnerRepoStatusesShaPostBody")
def create_status(request, sha):
    repo, text = request.repo, request.json.get("description") or ""
    if repo.commits.find(sha) is None:
        raise Refusal(422, f"No commit found for SHA: {sha}")
    if len(text) > 140:
        raise Refusal(422, "Validation Failed: description is too long (maximum is 140 characters)")
    if any(ord(character) > 0xFFFF for character in text):
        raise Refusal(422, "Validation Failed: description doesn't accept 4-byte Unicode")
    key = sha, request.json["context"]
    repo.statuses[key] = request.json["state"]
    repo.posted_statuses.append(request.json | {"sha": sha, "updated_at": payloads.time(now())})
    return Reply(_status(repo, key) | {"creator": payloads.user(request.caller.login)}, 201, schema="Status")
