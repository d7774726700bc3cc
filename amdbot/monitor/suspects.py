"""Ranks the commits between each break's last green and its first red, and stores the ranking."""

from functools import cache, partial

from amdbot.config import Profile, Settings
from amdbot.errors import AmdbotError
from amdbot.history import History, health_of
from amdbot.history.queries.values import Break, Ranking
from amdbot.history.rankings import first_failure, needs_ranking, paths_by_commit
from amdbot.model import Change, Commit
from amdbot.pipeline.record import open_history
from amdbot.pipeline.remote import mirror
from amdbot.pipeline.suspects import ranker
from amdbot.prose import code, count
from amdbot.providers import BudgetSpent, Forge, RateLimited, Refused
from amdbot.source.git.cache import BlobCache

MOST_SUSPECTS = 250
"""Each costs a request."""


def rank_suspects(forge: Forge, settings: Settings, profile: Profile) -> int:
    """Ranks and stores the suspects of each open break that lacks them, and returns how many breaks."""
    with open_history(settings, forge.repo) as history:
        with health_of(history) as health:
            due = [found for found in health.breaks if needs_ranking(found)]
        breaks = BreakRanker(forge, history, settings, profile)
        for found in due:
            breaks.rank(found)
    return len(due)


class BreakRanker:
    """Commits are kept on disk: breaks often share them, and a long range may take several syncs."""

    def __init__(self, forge: Forge, history: History, settings: Settings, profile: Profile) -> None:
        self._forge, self._history, self._profile = forge, history, profile
        self._folder = settings.folder(forge.repo) / "blobs"
        self._cache = BlobCache(self._folder)
        self._mirror = cache(lambda: mirror(forge, settings))

    def rank(self, found: Break) -> Ranking:
        assert found.last_green is not None
        try:
            listed = self._compare(found.last_green.sha, found.first.sha)
        except Refused as error:
            if not error.status:  # No answer of the forge's, so the commits may well be there.
                raise
            return self._save(found, [], note=f"The commits could not be listed: {code(error)}")
        changes: list[Change] = []
        try:
            note = self._read_first_parents(found, listed, changes)
        except AmdbotError as error:
            read = {change.head_sha for change in changes}
            waiting = [commit for commit in listed.commits if commit.sha not in read]
            if isinstance(error, Refused) and error.status:
                note = f"{count(len(waiting), 'commit')} could not be read: {code(error)}"
                return self._save(found, changes, note=note)
            self._save(found, changes, waiting=waiting[: MOST_SUSPECTS - len(changes)])
            raise
        return self._save(found, changes, note=note, whole=note is None)

    def _compare(self, green: str, red: str) -> Change:
        def commits_alone() -> Change:
            return self._forge.compare(green, red).model_copy(update={"files": []})

        return self._cache.get(("compare", green, red), Change, commits_alone) or commits_alone()

    def _read_first_parents(self, found: Break, listed: Change, changes: list[Change]) -> str | None:
        """Adds to `changes` the commits that the branch stood at, the newest first. Says what it left out."""
        between = {commit.sha for commit in listed.commits}
        # A recorded night may name its commit by a short hash.
        sha = next((sha for sha in between if sha.startswith(found.first.sha)), found.first.sha)
        is_cut = sha not in between and len(between) > MOST_SUSPECTS
        while sha in between or (is_cut and sha):
            if len(changes) == MOST_SUSPECTS:
                return f"The range has more than {MOST_SUSPECTS} commits, of which the newest are ranked"
            read = partial(self._forge.commit_change, sha)
            changes.append(self._cache.get(("commit", sha), Change, read) or read())
            sha = changes[-1].base_sha or ""
        if found.last_green and not (listed.base_sha or "").startswith(found.last_green.sha):
            return "The last green commit is no ancestor of the first red one"
        return None

    def _save(
        self,
        found: Break,
        changes: list[Change],
        *,
        waiting: list[Commit] | None = None,
        note: str | None = None,
        whole: bool = False,
    ) -> Ranking:
        oldest_first, (run, job, failure, _) = changes[::-1], first_failure(self._history, found)
        head = (changes[0].head_sha if changes else None) or found.first.sha
        no_tree = None if waiting or not changes else self._fetch(head)
        if changes and not (waiting or no_tree):
            with self._mirror() as repository:
                tree = repository.tree(head)
                suspects = ranker(oldest_first, self._profile, tree, self._folder)(run, job, failure)
        else:
            suspects = ranker(oldest_first, self._profile)(run, job, failure)
        order = tuple(change.commits[0].sha for change in oldest_first) if whole else ()
        paths = paths_by_commit(suspects, changes)
        ranking = Ranking(
            suspects=suspects, waiting=waiting or [], note=note or no_tree, order=order, paths=paths
        )
        self._history.save_ranking(found, ranking)
        return ranking

    def _fetch(self, sha: str) -> str | None:
        """Says why there is no tree."""
        try:
            self._mirror().fetch([sha])
        except (BudgetSpent, RateLimited):
            raise
        except AmdbotError as error:
            return f"Ranked from the diffs alone, without the git tree: {code(error)}"
        return None
