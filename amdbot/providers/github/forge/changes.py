"""What a pull request, a commit or a range of commits changed."""

from urllib.parse import quote

from amdbot.model import Change
from amdbot.providers.errors import tolerating, unless_missing
from amdbot.providers.github import values
from amdbot.providers.github.client import Client
from amdbot.providers.github.forge.pulls import pull_json
from amdbot.providers.github.http.api import Json

COMPARED_FILES = 300
LISTED_FILES = 3000
COMMIT_PAGES = 10


def compare(github: Client, base: str, head: str) -> Change:
    """What `head` has that `base` lacks, from their merge base on."""
    path = f"compare/{quote(base, safe='')}...{quote(head, safe='')}"
    pages = github.pages(path, "commits", most=COMMIT_PAGES)
    commits = [values.commit(commit) for page in pages for commit in page["commits"]]
    files = pages[0].get("files")
    start = pages[0]["merge_base_commit"]["sha"]
    reached_head = len(commits) >= pages[0]["total_commits"]
    return Change(
        files=[values.changed_file(file) for file in files or []],
        complete=files is not None and len(files) < COMPARED_FILES,
        base_sha=start,
        head_sha=(commits[-1].sha if commits else start) if reached_head else head,
        commits=commits,
    )


def is_on_branch(github: Client, sha: str, branch: str) -> bool:
    # GitHub has no comparison of two commits with no history in common.
    found = unless_missing(lambda: github.get(f"compare/{quote(branch, safe='')}...{sha}", per_page=1))
    return found is not None and found["ahead_by"] == 0


def commit_change(github: Client, sha: str) -> Change:
    """One commit, against its first parent."""
    pages = github.pages(f"commits/{quote(sha, safe='')}", "files")
    files = [values.changed_file(file) for page in pages for file in page["files"]]
    return Change(
        files=files,
        complete=len(files) < LISTED_FILES,
        base_sha=next((parent["sha"] for parent in pages[0]["parents"]), None),
        head_sha=pages[0]["sha"],
        commits=[values.commit(pages[0])],
    )


def pull_change(github: Client, number: int, sha: str) -> Change:
    """The pull request as it stood at `sha`."""
    pull = github.pulls_read.get(number) or pull_json(github, number)
    # The base branch's tip would not do: once the PR is merged, it holds the PR's commits.
    base = pull["base"]["sha"]
    change = _at_head(github, pull, base) if sha == pull["head"]["sha"] else compare(github, base, sha)
    # No file at all means that the base took the commits in, or that GitHub gave up on the diff.
    return change.model_copy(update={"complete": change.complete and bool(change.files)})


def _at_head(github: Client, pull: Json, base: str) -> Change:
    """A comparison is of this very commit even if a push comes meanwhile, but it lists fewer files."""
    sha = pull["head"]["sha"]
    compared = tolerating(lambda: compare(github, base, sha))
    if isinstance(compared, Exception):
        compared = Change(files=[], complete=False, head_sha=sha)
    if compared.complete and len(compared.files) == pull["changed_files"]:
        return compared
    files = [values.changed_file(file) for file in github.items(f"pulls/{pull['number']}/files")]
    return compared.model_copy(update={"files": files, "complete": len(files) == pull["changed_files"]})
