"""The clues in words that a commit shares with the error, the failing tests and the job."""

from collections import Counter
from collections.abc import Iterator

from amdbot.model import Kind
from amdbot.model.suspects import Clue
from amdbot.prose import code, listing
from amdbot.source.suspects.commits import FileEdit
from amdbot.source.suspects.scope import Scope
from amdbot.source.suspects.words import Corpus, identifiers, is_compound, subjects

TELLING_LIKENESS = 0.2
"""Below this, shared words still count, and are not worth a sentence."""


def shared_words(scope: Scope, titles: list[str], in_play: list[list[FileEdit]]) -> list[list[Clue]]:
    """For each commit: the words that it shares with the error, the tests and the job, and few others do."""
    failure = scope.failure
    changed = list(map(_changed_words, in_play))
    names = Corpus([Counter(filter(is_compound, words)) for words in changed])
    topics = Corpus(
        [
            subjects(identifiers(" ".join([title, *(edit.path for edit in edits)]))) if edits else Counter()
            for title, edits in zip(titles, in_play, strict=True)
        ]
    )
    lines = Corpus([subjects(words) for words in changed])
    error = identifiers(scope.error_text)
    test = subjects(identifiers(" ".join([*failure.tests[:10], *scope.test_files[:10]])))
    job = subjects(identifiers(f"{scope.run.workflow} {scope.job.name}"))
    in_code, in_topic = "the changed lines", "this commit's title and paths"
    comparisons = [
        ("test_topic", topics, test, "The test's name", in_topic),
        ("test_lines", lines, test, "The test's name", in_code),
        ("test_source", names, scope.test_words, "The test's code", in_code),
        ("source_topic", topics, subjects(scope.test_words), "The test's code", in_topic),
        ("error_topic", topics, subjects(error), "The error", in_topic),
        ("error_lines", lines, subjects(error), "The error", in_code),
        ("job_topic", topics, job, "The job's name", in_topic),
    ]
    found = [list(_error_names(error, names, edits)) for edits in in_play]
    for name, corpus, query, ours, theirs in comparisons:
        for clues, (likeness, words) in zip(found, corpus.likeness(query), strict=True):
            clue = Clue.pointing(
                name, likeness**0.5, Kind.NEAR_DIFF, f"{ours} shares {listing(words[:3])} with {theirs}"
            )
            clues.append(clue if likeness >= TELLING_LIKENESS else clue._replace(reason=None))
    return found


def _changed_words(edits: list[FileEdit]) -> Counter[str]:
    words = Counter[str]()
    for edit in edits:
        words.update(edit.added_words)
        words.update(edit.removed_words)
    return words


def _error_names(error: Counter[str], names: Corpus, edits: list[FileEdit]) -> Iterator[Clue]:
    """A name that a commit uses more or less often than before tells more than one that it only moves."""
    for name in filter(is_compound, error):
        if holders := [edit for edit in edits if name in edit.added_words or name in edit.removed_words]:
            gain = sum(edit.added_words[name] - edit.removed_words[name] for edit in holders)
            how = "adds" if gain > 0 else "removes" if gain else "changes"
            text = f"The error has {code(name)}, a use of which this commit {how} in {code(holders[0].path)}"
            strength = names.rarity(name) * (1 if gain else 0.5)
            yield Clue.pointing("error_name", strength, Kind.NEAR_DIFF, text, holders[0].path)


def files_with_names(scope: Scope, reached: list[list[FileEdit]]) -> list[list[Clue]]:
    """For each commit: its files that have a name from the error, as the code that raises it does."""
    names = [name for name in identifiers(scope.error_text) if is_compound(name)]
    paths = {edit.path for edits in reached for edit in edits}
    texts = {path: scope.range.read(path) for path in paths} if names else {}
    holders = {name: {path for path, text in texts.items() if name in text} for name in names}

    def clue(name: str, path: str) -> Clue:
        text = f"The error has {code(name)}, which stands in {code(path)}, a file that this commit changes"
        return Clue.pointing("file_with_name", 1 / len(holders[name]), Kind.NEAR_DIFF, text, path)

    return [[clue(n, e.path) for e in edits for n in names if e.path in holders[n]] for edits in reached]
