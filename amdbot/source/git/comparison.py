"""The changed files and the commits between two commits."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from amdbot.model import ChangedFile, Commit, FileStatus
from amdbot.source.git.command import Git
from amdbot.source.git.tree import MAX_FILE_BYTES

MAX_COMMITS = 250

_STATUS: dict[bytes, FileStatus] = {b"A": "added", b"D": "removed", b"R": "renamed"}
_DIFF = ["-r", "-z", "--no-ext-diff", "--no-textconv"]
_SUBMODULE = b"160000"


def changed_files(git: Git, base: str, head: str) -> list[ChangedFile]:
    unreadable = _unreadable(git, base, head)
    excluded = [b":(exclude,literal)" + path for path in unreadable]
    output = git.run("diff-tree", *_DIFF, "--find-renames", "--patch-with-raw", base, head, "--", *excluded)
    listing, _, patches = output.partition(b"\0\0")
    sections = iter(re.split(rb"^diff --git ", patches, flags=re.M)[1:])
    files = [ChangedFile(path=_text(path), status=status) for path, status in unreadable.items()]
    for fields, paths in _entries(listing):
        section = next(sections)
        if fields[4] == b"T":  # A file that becomes a link is shown as a removal and then an addition.
            section = next(sections)
        hunks = section.partition(b"\n@@ ")[2]
        files.append(
            ChangedFile(
                path=_text(paths[-1]),
                status=_STATUS.get(fields[4][:1], "modified"),
                previous_path=_text(paths[0]) if len(paths) == 2 else None,
                patch="@@ " + _text(hunks).removesuffix("\n") if hunks else None,
            )
        )
    return sorted(files, key=lambda file: file.path)


def commits_between(git: Git, base: str, head: str) -> list[Commit]:
    """The newest `MAX_COMMITS`, oldest first."""
    return [commit for commit, _ in _listed(git, f"--max-count={MAX_COMMITS}", head, f"^{base}")]


def first_parents(git: Git, base: str, head: str, most: int) -> list[tuple[Commit, str]]:
    """The commits that the branch itself stood at, each with its first parent. The newest, oldest first."""
    return _listed(git, f"--max-count={most}", "--first-parent", head, f"^{base}")


def _listed(git: Git, *selection: str) -> list[tuple[Commit, str]]:
    output = _text(
        git.run("rev-list", "--reverse", "--format=%H%x00%P%x00%an%x00%at%x00%ct%x00%s", *selection)
    )
    rows = [line.split("\0", 5) for line in output.split("\n") if "\0" in line]
    return [
        (
            Commit(
                sha=sha, title=title, author=author, authored_at=_date(made), committed_at=_date(committed)
            ),
            parents.partition(" ")[0],
        )
        for sha, parents, author, made, committed, title in rows
    ]


def _unreadable(git: Git, base: str, head: str) -> dict[bytes, FileStatus]:
    """Changed files that are too large to compare, or that a partial clone lacks."""
    sides = [
        (blob, paths[0], _STATUS.get(fields[4], "modified"))
        for fields, paths in _entries(git.run("diff-tree", *_DIFF, "--no-renames", base, head))
        for mode, blob in ((fields[0], fields[2]), (fields[1], fields[3]))
        if blob.strip(b"0") and mode != _SUBMODULE
    ]
    feed = b"".join(blob + b"\n" for blob, _, _ in sides)
    sizes = git.run("cat-file", "--batch-check=%(objectsize)", feed=feed).splitlines()
    return {
        path: status
        for (_, path, status), size in zip(sides, sizes, strict=True)
        if not size.isdigit() or int(size) > MAX_FILE_BYTES
    }


def _entries(listing: bytes) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """Of each row of a raw diff: both modes, both blobs and the status; then its one or two paths."""
    parts = iter(filter(None, listing.split(b"\0")))
    for row in parts:
        fields = row.removeprefix(b":").split()
        yield fields, [next(parts) for _ in range(2 if fields[4].startswith(b"R") else 1)]


def _text(content: bytes) -> str:
    return content.decode(errors="replace")


def _date(seconds: str) -> datetime | None:
    return datetime.fromtimestamp(int(seconds), UTC) if re.fullmatch(r"\d{1,10}", seconds) else None
