"""A repository's commits: made up in memory, or read from a real git directory."""

import hashlib
import re
import subprocess
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

GIT_STATUS = {"A": "added", "D": "removed", "R": "renamed"}
_FIXED = re.compile(r"blob|[0-9a-f]{40}(?:\.\.[0-9a-f]{40}|\^!|:.*)?")
_ANSWERS = {}
"""What git has said of commits that were given in full, and so cannot change."""


@dataclass
class Commit:
    sha: str
    title: str
    author: str
    at: datetime
    parent: str | None = None
    files: list = field(default_factory=list)


def changed_files(files):
    """From {path: patch}, or {path: {"status": ..., "patch": ..., "previous_filename": ...}}."""
    entries = []
    for path, given in (files or {}).items():
        entry = given if isinstance(given, dict) else {"patch": given}
        added = (entry.get("patch") or "").startswith("@@ -0,0 ")
        entries.append({"filename": path, "status": "added" if added else "modified"} | entry)
    return entries


class Commits:
    def __init__(self, git):
        self.git = git
        self.made_up = {}
        self.branches = {}
        self.tags = {}

    def add(self, title, files, *, parent, author, at, sha=None):
        sha = sha or hashlib.sha1(f"{len(self.made_up)} {title} {parent}".encode()).hexdigest()
        self.made_up[sha] = Commit(sha, title, author, at, parent, changed_files(files))
        return self.made_up[sha]

    def find(self, ref):
        ref = self.branches.get(ref) or self.tags.get(ref, ref)
        if ref in self.made_up:
            return self.made_up[ref]
        if 7 <= len(ref) < 40 and (begun := [sha for sha in self.made_up if sha.startswith(ref)]):
            return self.made_up[begun[0]]
        found = self._git_log("-1", ref)
        return found[0] if found else None

    def has_branch(self, name):
        return name in self.branches or bool(self._git_log("-1", f"refs/heads/{name}"))

    def files(self, commit):
        """As GitHub gives them: for a merge, against its first parent."""
        if commit.sha in self.made_up:
            return commit.files
        return self._git_diff(f"{commit.parent}..{commit.sha}" if commit.parent else f"{commit.sha}^!")

    def compare(self, base, head):
        """The merge base, the commits that only `head` has (oldest first), and their files."""
        if head.sha not in self.made_up:
            start = self.find(self._git("merge-base", base.sha, head.sha).decode().strip())
            span = f"{start.sha}..{head.sha}"
            return start, self._git_log("--reverse", span), self._git_diff(span)
        known = {commit.sha for commit in self._line(base)}
        line = self._line(head)
        ahead = [commit for commit in reversed(line) if commit.sha not in known]
        start = line[min(len(ahead), len(line) - 1)]
        return start, ahead, list({file["filename"]: file for c in ahead for file in c.files}.values())

    def read(self, path, ref):
        return self._git("cat-file", "blob", f"{self.branches.get(ref, ref)}:{path}")

    def _line(self, commit):
        line = [commit]
        while line[-1].sha in self.made_up and line[-1].parent:
            line.append(self.find(line[-1].parent))
        return line

    def _git(self, *arguments):
        if self.git is None:
            return None
        if (key := (self.git, *arguments)) in _ANSWERS:
            return _ANSWERS[key]
        done = subprocess.run(["git", "-C", self.git, *arguments], capture_output=True)
        revisions = [word for word in takewhile("--".__ne__, arguments[1:]) if not word.startswith("-")]
        if not done.returncode and all(map(_FIXED.fullmatch, revisions)):
            _ANSWERS[key] = done.stdout
        return None if done.returncode else done.stdout

    def _git_log(self, *arguments):
        text = (self._git("log", "--format=%H%x00%s%x00%an%x00%cI%x00%P", *arguments, "--") or b"").decode()
        rows = (line.split("\0") for line in text.split("\n") if line)
        return [Commit(s, t, a, datetime.fromisoformat(at), p[:40] or None) for s, t, a, at, p in rows]

    def _git_diff(self, span):
        entries = []
        for line in self._git("diff", "-M", "--name-status", span).decode().splitlines():
            letter, *paths = line.split("\t")
            diff = self._git("diff", "-M", span, "--", *paths).decode(errors="replace")
            _, mark, hunks = diff.partition("\n@@")
            entries.append(
                {
                    "filename": paths[-1],
                    "status": GIT_STATUS.get(letter[0], "modified"),
                    "previous_filename": paths[0] if len(paths) > 1 else None,
                    "patch": "@@" + hunks.removesuffix("\n") if mark else None,
                }
            )
        return entries
