"""Reads changes and trees from a local repository or a cached mirror."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from amdbot.errors import AmdbotError
from amdbot.model import Change
from amdbot.source.git.checkout import Checkout
from amdbot.source.git.comparison import changed_files, commits_between, first_parents
from amdbot.source.git.tree import Blobs, Tree

if TYPE_CHECKING:
    from amdbot.source.git.mirror import Mirror

MAX_RANGE = 1000


class Repository:
    """A context manager, which may be entered again. Its trees are read inside it."""

    def __init__(self, store: "Checkout | Mirror") -> None:
        self._store = store
        self._blobs = Blobs(store.objects)
        self.uncommitted: str | None = None
        """The temporary commit that `change` made of uncommitted work. The user's repository lacks it."""
        self.failed_fetches: list[AmdbotError] = []

    @classmethod
    def local(cls, folder: Path | str) -> Self:
        return cls(Checkout(Path(folder)))

    @classmethod
    def mirror(cls, cache_folder: Path, url: str, token: str | None) -> Self:
        from amdbot.source.git.mirror import Mirror

        return cls(Mirror(cache_folder, url, token))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._blobs.close()

    def fetch(self, shas: list[str]) -> None:
        """Brings those commits' trees into a mirror. A local repository is left as it is."""
        if not isinstance(self._store, Checkout):
            try:
                self._store.fetch(shas)
            except AmdbotError as error:
                self.failed_fetches.append(error)
                raise

    def tree(self, sha: str) -> Tree:
        return Tree(self._store.objects, self._blobs, self._commit(sha))

    def change(self, base: str | None = None, head: str | None = None) -> Change:
        """From the merge base. `base` defaults to the main branch, and `head` to the work tree."""
        store = self._store
        assert isinstance(store, Checkout), "A mirror holds no history"
        last = tip = self._commit(head or "HEAD")
        bases = [self._commit(base)] if base else store.main_branches(of_checkout=head is None)
        if head is None and (tip := store.commit_work(last)) != last:
            self.uncommitted = tip
        # With no other main branch to compare with, its own last commits may be part of the change.
        complete = bool(bases)
        bases = bases or store.main_branches(of_checkout=False)
        if not bases:
            raise AmdbotError("Found no main or master branch to compare with. Name the base with --base")
        start = store.objects.text("merge-base", last, *bases, ok=(0, 1))
        names = f"{base or 'the main branch'} and {head or 'the checkout'}"
        if not start:
            raise AmdbotError(
                f"No history is shared by {names}. In a shallow clone, run `git fetch --unshallow`"
            )
        if not (files := changed_files(store.objects, start, tip)):
            raise AmdbotError(f"No change lies between {names}. Give an earlier --base, such as HEAD^")
        commits = commits_between(store.objects, start, last)
        return Change(files=files, complete=complete, base_sha=start, head_sha=tip, commits=commits)

    def commit_changes(self, base: str, head: str) -> list[Change]:
        """Each commit after `base` up to `head`, the oldest first. A merge stands for all that it brings."""
        git, good, bad = self._store.objects, self._commit(base), self._commit(head)
        if good == bad:
            raise AmdbotError(f"{base} and {head} are the same commit, so no commit lies between them")
        if (shared := git.text("merge-base", good, bad, ok=(0, 1))) == bad:
            raise AmdbotError(
                f"{head} comes before {base}. Give the green commit as --base, the red as --head"
            )
        if shared != good:
            raise AmdbotError(
                f"{base} is not an ancestor of {head}. Give a green commit of the same branch as --base, "
                "and in a shallow clone run `git fetch --unshallow`"
            )
        if len(commits := first_parents(git, good, bad, MAX_RANGE + 1)) > MAX_RANGE:
            raise AmdbotError(f"Over {MAX_RANGE} commits lie between {base} and {head}. Give a later --base")
        # Where the green commit came in by a merge, the oldest parent is not it.
        starts = [good, *(parent for _, parent in commits[1:])]
        return [
            Change(files=changed_files(git, start, c.sha), base_sha=start, head_sha=c.sha, commits=[c])
            for start, (c, _) in zip(starts, commits, strict=True)
        ]

    def _commit(self, revision: str) -> str:
        if sha := revision if revision == self.uncommitted else self._store.resolve(revision):
            return sha
        raise AmdbotError(f"The repository has no commit {revision!r}. Check its spelling, or fetch it")
