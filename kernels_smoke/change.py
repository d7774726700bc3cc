"""What `--git` names: a change, its two trees and its profile. Reading them takes the bot."""

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kernels_smoke.result import CouldNotRun

if TYPE_CHECKING:
    from amdbot.config import Profile
    from amdbot.model import ChangedFile
    from amdbot.source import Tree

_LINK_MODE = "120000"


@dataclass(frozen=True)
class GitChange:
    files: "list[ChangedFile]"
    head: "Tree"
    base: "Tree"
    profile: "Profile"

    def suggested(self, job: str) -> list[str]:
        """The changed files that the profile's `smoke.suggest` names for a job."""
        from amdbot.config import matches

        patterns = self.profile.smoke.suggest.get(job, [])
        return [f.path for f in self.files if f.status != "removed" and matches(f.path, patterns)]


@contextmanager
def open_change(git: Path, base: str | None, head: str | None, profile: str | None) -> Iterator[GitChange]:
    """The trees can be read inside the block. With no `profile`, the head's own or the remote's applies."""
    try:
        from amdbot.config import REPOSITORY_PROFILE, load_profile
        from amdbot.errors import AmdbotError
        from amdbot.pipeline.checkouts import checkout_profile
        from amdbot.source import Repository
    except ImportError as error:
        raise CouldNotRun(f"--git needs amdbot and its dependencies ({error}): pip install it") from None
    try:
        with Repository.local(git) as repository:
            change = repository.change(base, head)
            assert change.head_sha and change.base_sha
            after, before = repository.tree(change.head_sha), repository.tree(change.base_sha)
            own = after.read_bytes(REPOSITORY_PROFILE)
            chosen = load_profile(profile) if profile else checkout_profile(git, own)
            yield GitChange(change.files, after, before, chosen)
    except AmdbotError as error:
        raise CouldNotRun(str(error)) from None


def export(tree: "Tree", paths: Iterable[str], folder: Path) -> None:
    """Writes these files of a tree under `folder`. No path or link leads out of it."""
    # Links come last, so that nothing is written through one.
    for path in sorted(paths, key=lambda path: tree.mode(path) == _LINK_MODE):
        content, file = tree.read_bytes(path), folder / path
        if content is None or not file.resolve().is_relative_to(folder.resolve()):
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        if tree.mode(path) != _LINK_MODE:
            file.write_bytes(content)
            continue
        target = posixpath.normpath(content.decode(errors="replace"))
        if (file.parent / target).resolve().is_relative_to(folder.resolve()):
            file.symlink_to(target)
