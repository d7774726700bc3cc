"""Finds the pull request or the commit that a user means by a branch, a commit, a tag or nothing."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.model import PullRequest
from amdbot.prose import code
from amdbot.providers.checkout import Checkout, RemoteBranch
from amdbot.providers.errors import unless_missing
from amdbot.providers.github.provider import GitHub, connect
from amdbot.providers.github.target import parse_target
from amdbot.providers.protocols import LocalBranch, Target
from amdbot.providers.reads import Reads

_COMPUTED = re.compile(r"[~^]|@\{|^(?:@|\w*HEAD|[0-9a-fA-F]{4,40})$")
"""Names that are asked of the checkout first. A tag is asked of GitHub, where it may have moved."""


class _NotFound(AmdbotError):
    """This repository has no such thing."""


@contextmanager
def open_target(
    text: str | None,
    settings: Settings,
    *,
    repo: str | None = None,
    pr: int | None = None,
    folder: Path = Path(),
) -> Iterator[tuple[GitHub, Target]]:
    """Connects to the repository of any target, and resolves the target to a run, a PR, a branch or a commit.

    With no `text` and no `pr`, it is the current branch of the checkout in `folder`.
    """
    target = parse_target(text, repo, pr, folder)
    with ExitStack() as stack:
        github = stack.enter_context(connect(settings, target.repo))
        if target.name is not None or "/" not in (text or ""):  # Other addresses name their repository.
            # A clone of a fork may have no remote for the repository that its PRs go to.
            parent = None if repo else github.about.get("parent")
            try:
                target = _Resolver(github, target, folder, has_parent=bool(parent)).resolve()
            except _NotFound:
                if not parent:
                    raise
                github = stack.enter_context(connect(settings, parent["full_name"]))
                target = _Resolver(github, replace(target, repo=github.repo), folder).resolve()
        yield github, target


class _Resolver:
    def __init__(self, github: GitHub, asked: Target, folder: Path, *, has_parent: bool = False) -> None:
        """With `has_parent`, what has no CI here counts as not found."""
        self._has_parent = has_parent
        self._github, self._asked, self._checkout = github, asked, Checkout(folder)
        self._target = Target(asked.repo)
        self._default = github.default_branch()
        self._owner = _owner(github.web_address()[0])

    def resolve(self) -> Target:
        name, pr = self._asked.name, self._asked.pr
        if name is None:
            return self._numbered()
        found = self._named(name) if name else self._current()
        if pr and found.pr != pr:
            raise AmdbotError(f"{code(name)} is not of pull request {pr}. Drop --pr")
        return found

    def _numbered(self) -> Target:
        github, asked = self._github, self._asked
        read = (
            partial(github.get_run, asked.run_id) if asked.run_id else partial(github.get_pull, asked.pr or 0)
        )
        if self._has_parent and unless_missing(read) is None:
            raise _NotFound(f"The fork {github.repo} has no such run or pull request")
        return asked

    def _current(self) -> Target:
        if branch := self._checkout.current_branch:
            return self._local_branch(branch)
        return self._head()

    def _head(self) -> Target:
        found = self._commit("HEAD", self._checkout.commit("HEAD"))
        return replace(found, local=LocalBranch(self._checkout.folder, "HEAD"))

    def _named(self, name: str) -> Target:
        owner, colon, branch = name.partition(":")
        if colon:
            owner = self._owner if owner.lower() == self._owner.lower() else owner
            return self._branch(owner, branch) or self._no_pull(owner, branch)
        # Another project's checkout has branches and commits of its own.
        checkout, project = self._checkout, self._asked.repo.lower().partition("/")[2]
        is_own = any(repo.lower().endswith(f"/{project}") for repo in checkout.remotes.values())
        is_local = is_own and checkout.has_branch(name)
        if name == self._default:
            found = self._tip(name) or self._commit(name, None)
            return replace(found, local=LocalBranch(checkout.folder, name)) if is_local else found
        if is_local:
            return self._local_branch(name)
        if is_own and name in ("HEAD", "@"):
            return self._head()
        if is_own and (remote := checkout.remote_branch(name)) and remote.name != "HEAD":
            owner = self._owner_of(remote)
            is_default = (owner, remote.name) == (self._owner, self._default)
            tip = self._tip(remote.name) if is_default else self._branch(owner, remote.name)
            return tip or self._commit(name, checkout.commit(name))
        known = checkout.commit(name) if is_own and (_COMPUTED.search(name) or "/HEAD" in name) else None
        return (None if known else self._branch(self._owner, name)) or self._commit(name, known)

    def _local_branch(self, name: str) -> Target:
        checkout = self._checkout
        pushed, tracked = checkout.pushed_to(name), checkout.tracked(name)
        local = LocalBranch(checkout.folder, name, pushed and checkout.fetched_tip(pushed))
        if followed := checkout.pull_of(name):
            repo, number = followed
            if repo and not self._is_this(repo):
                raise _NotFound(f"{code(name)} follows a pull request of {repo}. Add --repo {repo}")
            return replace(self._target, pr=number, local=local)
        own = pushed or RemoteBranch("origin", name)
        look_ups: list[Callable[[], Target | None]] = [lambda: self._branch(self._owner_of(own), own.name)]
        if tracked and tracked != pushed and not local.pushed:
            # What git is known to do comes before the guess of `origin`.
            look_ups.insert(bool(pushed), lambda: self._tracked(name, tracked))
        found = next(filter(None, (look_up() for look_up in look_ups)), None)
        if not found and name == self._default:
            found, local = self._tip(name), local._replace(pushed=None)
        return replace(found or self._no_pull(self._owner_of(own), own.name), local=local)

    def _tracked(self, name: str, tracked: RemoteBranch) -> Target | None:
        """One that merely started from the default branch is not that branch under another name."""
        owner, is_renamed = self._owner_of(tracked), tracked.name != name
        if is_renamed and (owner, tracked.name) == (self._owner, self._default):
            return None
        found = self._branch(owner, tracked.name)
        remark = f"Your local {code(name)} was taken for {code(f'{owner}:{tracked.name}')}, which it tracks."
        return found and replace(found, remarks=(remark,) * is_renamed + found.remarks)

    def _branch(self, owner: str, name: str) -> Target | None:
        """Its PR, else its newest commit if it is a branch of this repository."""
        return self._pull(owner, name) or (self._tip(name) if owner == self._owner else None)

    def _pull(self, owner: str, branch: str) -> Target | None:
        """An open one before a closed one, and then the newest."""
        pulls = self._github.pulls_of_branch(owner, branch)
        chosen = [pull for pull in pulls if pull.open] or [p for p in pulls[:1] if self._is_last(p, owner)]
        if not chosen:
            return None
        others = ", ".join(f"{pull.number} (into {code(pull.base_branch)})" for pull in chosen[1:])
        remarks = (f"Other open PRs of this branch: {others}. Choose one with `--pr`.",) if others else ()
        wanted = [pull for pull in pulls if pull.number == self._asked.pr]
        return replace(self._target, pr=(wanted or chosen)[0].number, remarks=() if wanted else remarks)

    def _is_last(self, closed: PullRequest, owner: str) -> bool:
        """A branch that has moved on, as a release's does, is no longer that of its closed PR."""
        branch = closed.head_branch
        if owner != self._owner:
            return branch != self._default or self._asked.name == f"{owner}:{branch}"
        return branch != self._default and self._github.branch_tip(branch) in (None, closed.head_sha)

    def _tip(self, branch: str) -> Target | None:
        if (sha := self._github.branch_tip(branch)) is None:
            return None
        if branch == self._default:
            self._require_ci(sha)
            return replace(self._target, branch=branch, sha=sha)
        if self._has_parent and not self._github.list_runs(sha=sha, limit=1):
            raise _NotFound(f"The fork {self._github.repo} has no PR and no run of {code(branch)}")
        return replace(self._target, branch=branch)

    def _commit(self, name: str, known: str | None) -> Target:
        """`known` is the commit that the checkout has under this name."""
        github = self._github
        if (sha := github.find_commit(known or name)) is None:
            if known:
                raise _NotFound(f"{github.repo} does not have {code(name)} ({known[:7]}). Push it first")
            raise _NotFound(
                f"{github.repo} has no branch, tag or commit {code(name)}. A fork's is OWNER:BRANCH"
            )
        self._require_ci(sha)
        if not self._asked.pr and github.is_on_branch(sha, self._default):
            return replace(self._target, sha=sha)
        return replace(self._target, sha=sha, pr=github.pull_with_commit(sha, self._asked.pr))

    def _require_ci(self, sha: str) -> None:
        """A fork that has ever run a workflow may be about to test this commit too."""
        github = self._github
        if self._has_parent and not (github.list_runs(limit=1) or github.checks_of(sha, Reads())):
            raise _NotFound(f"The fork {github.repo} runs no CI")

    def _no_pull(self, owner: str, branch: str) -> Target:
        raise _NotFound(
            f"{self._github.repo} has no pull request of {code(f'{owner}:{branch}')}. Push the branch and "
            "open one, or name the PR with --pr. Before a push, `amdbot tests` says what to run"
        )

    def _owner_of(self, branch: RemoteBranch) -> str:
        repo = self._checkout.repository_of(branch.remote)
        return self._owner if repo is None or self._is_this(repo) else _owner(repo)

    def _is_this(self, repo: str) -> bool:
        """A remote may still have the repository's former name."""
        return repo.lower() in (self._asked.repo.lower(), self._github.repo.lower())


def _owner(repo: str) -> str:
    return repo.partition("/")[0]
