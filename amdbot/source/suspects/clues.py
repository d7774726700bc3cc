"""The clues that link each commit of a range to a failure. `triage.suspects` weighs them."""

import math
import re
from collections.abc import Iterator

from amdbot.config import Profile, matches
from amdbot.model import Change, Failure, Job, Kind, Mention, Reason, Run, Trait
from amdbot.model.suspects import Clue
from amdbot.prose import code, listing
from amdbot.source.git.cache import BlobCache
from amdbot.source.git.tree import Tree
from amdbot.source.parse.definitions import TOP_LEVEL
from amdbot.source.parse.file_change import FileChange
from amdbot.source.parse.languages import PYTHON, word_pattern
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.frame_hits import frame_hits
from amdbot.source.reach.mentions import mentions_of
from amdbot.source.reach.roles import is_test_support
from amdbot.source.suspects.commits import FileEdit, edits_of
from amdbot.source.suspects.likeness import files_with_names, shared_words
from amdbot.source.suspects.scope import Range, Scope
from amdbot.source.uses.graph import Symbol

LARGE_COMMIT = 3000
"""More changed lines than this make a commit no likelier."""

_INPUTS = {"definition": 1, "used": 0.6, "maybe": 0.2}
_BEFORE_THE_TEST = Clue(
    "before_test", 1, Reason(kind=Kind.CANNOT_AFFECT, text="The failing test came after it", points="away")
)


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
        # The failing test shares all its words with the commit that wrote it, which says nothing more.
        reached = [
            [edit for edit in edits if scope.is_reached(edit) and edit.path not in scope.test_files]
            for edits in in_play
        ]
        by_words, in_files = shared_words(scope, self._titles, reached), files_with_names(scope, reached)
        added = {
            e.path: index for index, edits in enumerate(in_play) for e in edits if e.edit.status == "added"
        }
        tests_from = min((added.get(path, 0) for path in scope.test_files), default=0)
        return [
            [
                *_frames(scope, edits),
                *_named_files(scope, edits),
                *_job_inputs(scope, edits),
                *_failing_tests(scope, live),
                *_mentions(scope, edits if scope.reads_tree else [*filter(scope.is_reached, live)]),
                *_new_imports(scope, [*filter(scope.is_reached, live)]),
                *_uses(scope, live),
                *_routes(scope, live),
                *_own_backend(scope, live),
                *by_words[index],
                *in_files[index],
                _extent(scope, live),
                *[_BEFORE_THE_TEST] * (index < tests_from),
            ]
            for index, (edits, live) in enumerate(zip(self._edits, in_play, strict=True))
        ]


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
            yield Clue.pointing("changed_line", strength, Kind.CHANGED_LINE, text, edit.path, frame.line)
        elif in_function:
            text = f"The error {verb} {place}, in a function that this commit changes"
            yield Clue.pointing(
                "changed_function", strength, Kind.CHANGED_FUNCTION, text, edit.path, frame.line
            )
        else:
            text = f"The error {verb} {place}, in a file that this commit changes"
            yield Clue.pointing("changed_file", strength, Kind.CHANGED_FILE, text, edit.path, frame.line)


def _named_files(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    """A header, a data file or a page that the error names, and that is no frame."""
    known = {*scope.test_files, *(file for _, file in scope.frames)}
    error = scope.error_text
    for edit in edits:
        name = edit.change.old_path.rpartition("/")[2]
        is_distinct = "." in name and not name.startswith("__") and edit.path not in known
        if is_distinct and name in error and word_pattern(name).search(error):
            text = f"The error names {code(name)}, a file that this commit changes"
            yield Clue.pointing("named_file", 1, Kind.NAMED_FILE, text, edit.path)


def _job_inputs(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    failure = scope.failure
    outside_tests = failure.has(Trait.SETUP) or not (
        failure.tests or scope.frames or failure.has(Trait.NEEDS_HARDWARE)
    )
    name = "input_of_setup" if outside_tests else "input_of_tests"
    for edit in edits:
        if found := scope.setup.input_of(edit):
            kind = Kind.MAYBE_INPUT if found.how == "maybe" else Kind.JOB_INPUT
            text = f"This commit changes an input of the job: {found.text}"
            how = "used" if found.how == "maybe" and edit.edit.role == "pins" and outside_tests else found.how
            yield Clue.pointing(name, _INPUTS[how], kind, text, edit.path)


def _failing_tests(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    for edit in edits:
        if edit.path in scope.test_files:
            name, verb = (
                ("added_test", "adds") if edit.edit.status == "added" else ("changed_test", "changes")
            )
            text = f"This commit {verb} the failing test {code(edit.path)}"
            yield Clue.pointing(name, 1, Kind.CHANGED_TEST, text, edit.path)


def _mentions(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    frames, changes = [frame for frame, _ in scope.frames], [edit.change for edit in edits]
    for mention in mentions_of(scope.failure, frames, changes):
        name, path = code(mention.name, 80), code(mention.path)
        if mention.what == "dependency":
            text = f"The error names or arises in {name}, whose entry in {path} this commit changes"
            yield Clue.pointing("dependency", 1, Kind.CHANGED_BUILD, text, mention.path)
        elif mention.what == "function":
            text = f"The failing test is named for {name}, which this commit changes in {path}"
            yield Clue.pointing("test_of_function", 1, Kind.TESTS_CHANGED_FILE, text, mention.path)
        else:
            text = f"The error has {name}, on a line that this commit {mention.how} in {path}"
            kind = Kind.NAMED_IN_DIFF if mention.what == "name" else Kind.QUOTES_DIFF
            doubts = [not mention.whole, mention.what != "name", _drops_a_use(mention, changes)]
            strength = 0.5 ** sum(doubts)
            yield Clue.pointing("named_in_diff", strength, kind, text, mention.path)


def _drops_a_use(mention: Mention, changes: list[FileChange]) -> bool:
    """A name goes missing when its definition is removed, and seldom when a use of it is."""
    change = next(change for change in changes if change.path == mention.path)
    if mention.how == "added" or change.language is not PYTHON or change.file.status != "modified":
        return False
    name = re.escape(mention.name.rpartition(".")[2].lstrip("-").replace("-", "_"))
    defines = re.compile(rf"""(?:def|class) {name}\b|\b{name}\s*[:=,]|["']_*{name}["']|import .*\b{name}\b""")
    return not any(defines.search(change.old.code[line].replace("-", "_")) for line in change.removed)


def _new_imports(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    """One at the margin runs whatever the hardware. One that is indented may be guarded."""
    for name in scope.failure.names if scope.failure.class_ == "import_error" else []:
        statement = re.compile(rf"(\s*)(?:from|import)\s.*{word_pattern(name).pattern}")
        for edit in (edit for edit in edits if edit.change.language is PYTHON):
            for line in edit.change.added:
                if found := statement.match(edit.change.new.code[line][:300]):
                    text = f"This commit adds an import of {code(name)} to {code(edit.path)}"
                    yield Clue.pointing(
                        "new_import", 0.5 if found[1] else 1, Kind.NAMED_IN_DIFF, text, edit.path
                    )


def _uses(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    ways, calls = scope.uses
    files = {symbol.path for symbol in ways}
    for edit in (edit for edit in edits if edit.path not in scope.test_files):
        used = {call.name: tuple(call.through) for call in calls if call.path == edit.path}
        owners = scope.range.owners(edit.path) if edit.path in files else {}
        for owner in dict.fromkeys(owners.get(place.line, TOP_LEVEL) for place in edit.places):
            if owner.name and (symbol := Symbol(edit.path, owner.name)) in ways:
                used[owner.name] = ways[symbol]
        is_helper = is_test_support(edit.path)  # Many tests share it, and its own commit has run some.
        for name, way in used.items():
            text = f"The test uses {code(name)} of {code(edit.path)}, which this commit changes"
            text += f", through {listing(way)}" if way else ""
            yield Clue.pointing("calls", 1 / (1 + len(way) + is_helper), Kind.CALLS, text, edit.path)


def _routes(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    for edit in edits:
        if route := scope.routes.get(edit.path):
            steps = len(route.chain) - 1
            text = f"{code(route.chain[0])} {route.how} {code(edit.path)}, which this commit changes"
            yield Clue("reachable", 1)
            if steps == 1 and scope.test_files:
                yield Clue.pointing("imports", 1, Kind.REACHES, text, edit.path)
            else:
                yield Clue("imports", 1 / max(steps, 2) ** 2)


def _own_backend(scope: Scope, edits: list[FileEdit]) -> Iterator[Clue]:
    for edit in edits:
        if scope.backend and matches(edit.path, scope.backend.paths):
            text = f"This commit changes {code(edit.path)}, a file of the job's hardware"
            yield Clue.pointing("backend", 1, Kind.MAYBE_INPUT, text, edit.path)


def _extent(scope: Scope, edits: list[FileEdit]) -> Clue:
    if edits or scope.reads_tree:
        lines = min(sum(edit.size for edit in edits if scope.is_reached(edit)), LARGE_COMMIT)
        return Clue("size", math.log1p(lines) / math.log1p(LARGE_COMMIT))
    text = "It changes only docs, comments, other tests, or files of other jobs"
    return Clue("apart", 1, Reason(kind=Kind.CANNOT_AFFECT, text=text, points="away"))
