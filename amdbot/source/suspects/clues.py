"""The clues that link each commit of a range to a failure. `triage.suspects` weighs them."""

import math
from collections import Counter
from collections.abc import Iterator

from amdbot.config import Profile
from amdbot.model import Change, Failure, Job, Kind, Location, Reason, Run, Trait
from amdbot.model.suspects import Clue
from amdbot.prose import code, listing
from amdbot.source.git.cache import BlobCache
from amdbot.source.git.tree import Tree
from amdbot.source.parse.definitions import TOP_LEVEL
from amdbot.source.parse.languages import word_pattern
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.frame_hits import frame_hits
from amdbot.source.reach.mentions import mentions_of
from amdbot.source.suspects.commits import FileEdit, edits_of
from amdbot.source.suspects.scope import Range, Scope
from amdbot.source.suspects.words import Corpus, identifiers, is_compound, subjects
from amdbot.source.uses.graph import Symbol

LARGE_COMMIT = 3000
"""More changed lines than this make a commit no likelier."""
TELLING_LIKENESS = 0.2
"""Below this, shared words still count, and are not worth a sentence."""
LINES_OF_AN_ERROR = 8


class ClueFinder:
    def __init__(self, changes: list[Change], profile: Profile, tree: Tree | None, cache: BlobCache) -> None:
        """`changes` are one commit each, the oldest first, and `tree` is the last one's."""
        files = [change.files for change in changes]
        paths = [path for each in files for file in each for path in (file.path, file.previous_path) if path]
        codebase = Codebase(tree, profile, cache, paths) if tree else None
        self._titles = [" ".join(commit.title for commit in change.commits) for change in changes]
        self._edits = edits_of(files, profile, codebase)
        self._range = Range(self._edits, profile, codebase)

    def clues(self, run: Run, job: Job, failure: Failure) -> list[list[Clue]]:
        """For each commit."""
        scope = Scope(self._range, run, job, failure)
        in_play = [[edit for edit in edits if not scope.is_apart(edit)] for edits in self._edits]
        by_words = _shared_words(scope, self._titles, in_play)
        return [
            [
                *_frames(scope, edits),
                *_named_files(scope, edits),
                *_job_inputs(scope, edits),
                *_failing_tests(scope, live),
                *_mentions(scope, edits if scope.reads_tree else live),
                *_uses(scope, live),
                *_routes(scope, live),
                *words,
                _extent(scope, live),
            ]
            for edits, live, words in zip(self._edits, in_play, by_words, strict=True)
        ]


def _clue(
    name: str, strength: float, kind: Kind, text: str, path: str | None = None, line: int | None = None
) -> Clue:
    place = Location(path=path, line=line) if path else None
    return Clue(name, strength, Reason(kind=kind, text=text, points="at_pr", place=place))


def _frames(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    """A frame's line is the last commit's, so each edit is followed to where its lines stand there."""
    by_path = {edit.path: edit for edit in edits}
    for depth, (frame, file) in enumerate(reversed(scope.frames)):
        edit = by_path.get(file or "")
        if edit is None or (edit.edit.comment_only and not scope.failure.has(Trait.DIAGNOSTIC)):
            continue
        strength, verb = (1 + depth) ** -0.5, "passes through" if depth else "arises at"
        place = code(f"{edit.path}:{frame.line}" if frame.line else edit.path)
        owners = scope.range.owners(edit.path)
        owner = owners.get(frame.line or 0, TOP_LEVEL)
        if owners and (frame.function or "").rpartition(".")[2] in ("", owner.name.rpartition(".")[2]):
            in_function = owner.kind == "function" and any(owners.get(p.line) == owner for p in edit.places)
        else:
            in_function = frame_hits([(frame, edit.path)], {edit.path: edit.change})[0].within != "file"
        if (frame.line, True) in edit.places:
            text = f"The error {verb} {place}, a line that this commit wrote"
            yield _clue("changed_line", strength, Kind.CHANGED_LINE, text, edit.path, frame.line)
        elif in_function:
            text = f"The error {verb} {place}, in a function that this commit changes"
            yield _clue("changed_function", strength, Kind.CHANGED_FUNCTION, text, edit.path, frame.line)
        else:
            text = f"The error {verb} {place}, in a file that this commit changes"
            yield _clue("changed_file", strength, Kind.CHANGED_FILE, text, edit.path, frame.line)


def _error_text(failure: Failure) -> str:
    """The headline and the lines around it, without those that only name the failing tests."""
    near = [
        line.text for line in failure.excerpt if abs(line.line - failure.headline.line) <= LINES_OF_AN_ERROR
    ]
    own = [line for line in near if not any(test.file in line for test in failure.tests if test.file)]
    return "\n".join([failure.headline.text, failure.details.get("caused_by", ""), *failure.names, *own])


def _named_files(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    """A header, a data file or a page that the error names, and that is no frame."""
    known = {*scope.test_files, *(file for _, file in scope.frames)}
    error = _error_text(scope.failure)
    for edit in edits:
        name = edit.change.old_path.rpartition("/")[2]
        is_distinct = "." in name and not name.startswith("__") and edit.path not in known
        if is_distinct and name in error and word_pattern(name).search(error):
            text = f"The error names {code(name)}, a file that this commit changes"
            yield _clue("named_file", 1, Kind.NAMED_FILE, text, edit.path)


def _job_inputs(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    failure, inputs = scope.failure, {item.path: item for item in scope.job_facts.inputs}
    outside_tests = failure.has(Trait.SETUP) or not (failure.tests or scope.frames)
    for edit in edits:
        if edit.edit.comment_only or (item := inputs.get(edit.path)) is None:
            continue
        direct, text = item.direct, f"This commit changes an input of the job: {item.text}"
        if edit.edit.role == "workflow" and scope.job_lines(edit.path) & {p.line for p in edit.places}:
            direct, text = True, f"This commit changes the job's part of {code(edit.path)}"
        kind, strength = (Kind.JOB_INPUT, 1) if direct else (Kind.MAYBE_INPUT, 0.4)
        yield _clue("input_of_setup" if outside_tests else "input_of_tests", strength, kind, text, edit.path)


def _failing_tests(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    for edit in edits:
        if edit.path in scope.test_files:
            name, verb = (
                ("added_test", "adds") if edit.edit.status == "added" else ("changed_test", "changes")
            )
            text = f"This commit {verb} the failing test {code(edit.path)}"
            yield _clue(name, 1, Kind.CHANGED_TEST, text, edit.path)


def _mentions(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    frames, changes = [frame for frame, _ in scope.frames], [edit.change for edit in edits]
    for mention in mentions_of(scope.failure, frames, changes):
        name, path = code(mention.name, 80), code(mention.path)
        if mention.what == "dependency":
            text = f"The error names or arises in {name}, whose entry in {path} this commit changes"
            yield _clue("dependency", 1, Kind.CHANGED_BUILD, text, mention.path)
        elif mention.what == "function":
            text = f"The failing test is named for {name}, which this commit changes in {path}"
            yield _clue("test_of_function", 1, Kind.TESTS_CHANGED_FILE, text, mention.path)
        else:
            text = f"The error has {name}, on a line that this commit {mention.how} in {path}"
            kind = Kind.NAMED_IN_DIFF if mention.what == "name" else Kind.QUOTES_DIFF
            strength = (1 if mention.whole else 0.5) * (1 if mention.what == "name" else 0.5)
            yield _clue("named_in_diff", strength, kind, text, mention.path)


def _uses(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    ways, calls = scope.uses
    files = {symbol.path for symbol in ways}
    for edit in (edit for edit in edits if edit.path not in scope.test_files):
        used = {call.name: tuple(call.through) for call in calls if call.path == edit.path}
        owners = scope.range.owners(edit.path) if edit.path in files else {}
        for owner in dict.fromkeys(owners.get(place.line, TOP_LEVEL) for place in edit.places):
            if owner.name and (symbol := Symbol(edit.path, owner.name)) in ways:
                used[owner.name] = ways[symbol]
        for name, way in used.items():
            text = f"The test uses {code(name)} of {code(edit.path)}, which this commit changes"
            text += f", through {listing(way)}" if way else ""
            yield _clue("calls", 1 / (1 + len(way)), Kind.CALLS, text, edit.path)


def _routes(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    for edit in edits:
        if route := scope.routes.get(edit.path):
            steps = len(route.chain) - 1
            text = f"{code(route.chain[0])} {route.how} {code(edit.path)}, which this commit changes"
            yield Clue("reachable", 1)
            if steps == 1:
                yield _clue("imports", 1, Kind.REACHES, text, edit.path)
            else:
                yield Clue("imports", 1 / steps**2)


def _shared_words(scope: Scope, titles: list[str], in_play: list[list[FileEdit]]) -> list[list[Clue]]:
    """For each commit: the words that it shares with the error, the tests and the job, and few others do."""
    failure = scope.failure
    changed = [sum((e.added_words + e.removed_words for e in edits), Counter[str]()) for edits in in_play]
    names = Corpus([Counter(filter(is_compound, words)) for words in changed])
    topics = Corpus(
        [
            subjects(identifiers(" ".join([title, *(edit.path for edit in edits)]))) if edits else Counter()
            for title, edits in zip(titles, in_play, strict=True)
        ]
    )
    lines = Corpus([subjects(words) for words in changed])
    error = identifiers(_error_text(failure))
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
            clue = _clue(
                name, likeness**0.5, Kind.NEAR_DIFF, f"{ours} shares {listing(words[:3])} with {theirs}"
            )
            clues.append(clue if likeness >= TELLING_LIKENESS else clue._replace(reason=None))
    return found


def _error_names(error: Counter[str], names: Corpus, edits: list[FileEdit]) -> Iterator[Clue]:
    """A name that a commit uses more or less often than before tells more than one that it only moves."""
    for name in filter(is_compound, error):
        if holders := [edit for edit in edits if name in edit.added_words or name in edit.removed_words]:
            gain = sum(edit.added_words[name] - edit.removed_words[name] for edit in holders)
            how = "adds" if gain > 0 else "removes" if gain else "changes"
            text = f"The error has {code(name)}, a use of which this commit {how} in {code(holders[0].path)}"
            strength = names.rarity(name) * (1 if gain else 0.5)
            yield _clue("error_name", strength, Kind.NEAR_DIFF, text, holders[0].path)


def _extent(scope: Scope, edits: list[FileEdit]) -> Clue:
    if edits or scope.reads_tree:
        lines = min(sum(edit.size for edit in edits), LARGE_COMMIT)
        return Clue("size", math.log1p(lines) / math.log1p(LARGE_COMMIT))
    text = "It changes only docs, comments, other tests, or files of other jobs"
    return Clue("apart", 1, Reason(kind=Kind.CANNOT_AFFECT, text=text, points="away"))
