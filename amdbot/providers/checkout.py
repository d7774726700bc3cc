"""Reads a user's checkout: its remotes, and where its branches are pushed. It never goes to the network."""

import os
import re
import subprocess
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from amdbot.errors import AmdbotError
from amdbot.providers.repositories import name_in

_BASE_REMOTES = ("upstream", "origin")
"""In a fork's checkout, CI runs in `upstream`."""
_OPTIONS = ("--no-optional-locks", "-c", "core.fsmonitor=false")
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""A git hook sets these, and they would outrank the folder."""


class RemoteBranch(NamedTuple):
    remote: str
    """A remote's name, or an address."""
    name: str


class Checkout:
    """A folder that is in no checkout has no remotes, branches or commits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def exists(self) -> bool:
        return self._git("rev-parse", "--git-dir") is not None

    @cached_property
    def remotes(self) -> dict[str, str]:
        """By remote, its repository as `OWNER/NAME`."""
        found = ((re.fullmatch(r"remote\.(.+)\.url", key), url) for key, url in self._config.items())
        return {key[1]: name for key, url in found if key and (name := _repository_at(url))}

    @property
    def repository(self) -> str | None:
        """The one that PRs go to: as `gh repo set-default` chose it, else by the remotes' names."""
        for remote, own in self.remotes.items():
            if chosen := self._config.get(f"remote.{remote}.gh-resolved"):
                return name_in(chosen) or own
        return next((self.remotes[r] for r in (*_BASE_REMOTES, *self.remotes) if r in self.remotes), None)

    def repository_of(self, remote: str) -> str | None:
        """The one that is pushed to."""
        push_url = self._config.get(f"remote.{remote}.pushurl", "")
        return _repository_at(push_url) or self.remotes.get(remote) or _repository_at(remote)

    @property
    def current_branch(self) -> str | None:
        """None when HEAD is detached."""
        ref = self._git("symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def has_branch(self, name: str) -> bool:
        return self._git("show-ref", "--verify", f"refs/heads/{name}") is not None

    def commit(self, revision: str) -> str | None:
        return self._git("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def fetched_tip(self, branch: RemoteBranch) -> str | None:
        """Where it stood at the last push or fetch."""
        return self.commit(f"refs/remotes/{branch.remote}/{branch.name}")

    def remote_branch(self, name: str) -> RemoteBranch | None:
        """What a name such as `origin/fix` stands for."""
        named = (RemoteBranch(r, name[len(r) + 1 :]) for r in self.remotes if name.startswith(f"{r}/"))
        return next((branch for branch in named if self.fetched_tip(branch)), None)

    def pull_of(self, branch: str) -> tuple[str | None, int] | None:
        """The repository and number of the PR that the branch follows, as after `gh pr checkout`."""
        found = re.fullmatch(r"refs/pull/(\d{1,18})/head", self._setting(branch, "merge"))
        return (self.remotes.get(self._setting(branch, "remote")), int(found[1])) if found else None

    def tracked(self, branch: str) -> RemoteBranch | None:
        """What `git pull` takes. It may be the same branch under another name, or the one it started from."""
        remote, merge = self._setting(branch, "remote"), self._setting(branch, "merge")
        is_remote = remote not in ("", ".") and merge.startswith("refs/heads/")
        return RemoteBranch(remote, merge.removeprefix("refs/heads/")) if is_remote else None

    def pushed_to(self, branch: str) -> RemoteBranch | None:
        """Where `git push` sends it. If that is not set, or is its starting point: where it has been sent."""
        tracked = self.tracked(branch)
        by_git = self._git("rev-parse", "--symbolic-full-name", f"{branch}@{{push}}") or ""
        pushed = self.remote_branch(by_git.removeprefix("refs/remotes/"))
        if pushed and pushed != tracked:
            return pushed
        if remote := self._setting(branch, "pushremote") or self._config.get("remote.pushdefault"):
            return RemoteBranch(remote, branch)
        if tracked and tracked.name == branch:
            return tracked
        # Another person's branch of this name is not in this one's history.
        for each in (RemoteBranch(remote, branch) for remote in self.remotes):
            if (tip := self.fetched_tip(each)) and self.count(f"refs/heads/{branch}", tip) == 0:
                return each
        return None

    def count(self, since: str, until: str) -> int | None:
        """The commits that only `until` has. None if either is not here."""
        found = self._git("rev-list", "--count", f"{since}..{until}", "--")
        return int(found) if found else None

    @property
    def has_edits(self) -> bool:
        """To tracked files, and not committed."""
        return bool(self._git("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty"))

    @cached_property
    def _config(self) -> dict[str, str]:
        entries = [entry.partition("\n") for entry in (self._git("config", "-z", "--list") or "").split("\0")]
        # The last value holds, but of a remote's several addresses the first.
        first = {key: value for key, _, value in reversed(entries) if key.endswith("url")}
        return {key: value for key, _, value in entries} | first

    def _setting(self, branch: str, name: str) -> str:
        return self._config.get(f"branch.{branch}.{name}", "")

    def _git(self, *arguments: str) -> str | None:
        """None if it fails."""
        command = ["git", "-C", str(self.folder), *_OPTIONS, *arguments]
        # With no protocol allowed, a partial clone cannot fetch a commit that it lacks.
        variables = {k: v for k, v in os.environ.items() if k not in _OTHER_REPOSITORY}
        variables["GIT_ALLOW_PROTOCOL"] = "none"
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=variables)
        except OSError:
            return None
        return None if done.returncode else done.stdout.decode(errors="replace").removesuffix("\n")


def checkout_repository(folder: Path = Path()) -> str:
    if name := Checkout(folder).repository:
        return name
    raise AmdbotError("No repository: this folder has no GitHub remote. Add --repo OWNER/NAME, or give a URL")


def _repository_at(address: str) -> str | None:
    """A folder is none."""
    return name_in(address) if ":" in address else None
