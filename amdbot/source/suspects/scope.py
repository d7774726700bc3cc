"""What a failure involves in the tree that it was seen in: its frames, its tests, what they use, its job."""

from collections import Counter
from functools import cache, cached_property

from amdbot.config import Profile, matches
from amdbot.model import Call, Failure, Frame, Job, Route, Run, TestId
from amdbot.source.parse.definitions import Owner, owners_of
from amdbot.source.parse.languages import GO, JAVA, JAVASCRIPT, PYTHON, RUST
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.locating import Locator
from amdbot.source.reach.routes import RouteFinder
from amdbot.source.suspects.commits import FileEdit
from amdbot.source.suspects.job_setup import JobSetup
from amdbot.source.suspects.words import identifiers
from amdbot.source.uses.calls import CallSearch, Way
from amdbot.source.uses.cases import find_test_code, find_test_file
from amdbot.source.uses.changes import Changes
from amdbot.source.uses.data import DataFiles
from amdbot.source.uses.graph import Graph, Symbol

MOST_TESTS = 5
LINES_OF_AN_ERROR = 8


class Range:
    """All edits of a range, and the parsed tree at its end, which its failures share."""

    def __init__(self, edits: list[list[FileEdit]], profile: Profile, codebase: Codebase | None) -> None:
        self.profile, self.codebase = profile, codebase
        # The last edit of a file has its final path and status.
        last = {edit.path: edit for commit in edits for edit in commit}
        self.changes = [(edit.change, edit.edit) for edit in last.values()]
        files = [change for change, _ in self.changes]
        self.locator = Locator(files, profile, codebase)
        self.routes = RouteFinder(codebase, files) if codebase else None
        self.graph = Graph(codebase) if codebase else None
        self.owners = cache(self._owners)

    def read(self, path: str) -> str:
        return (self.codebase and self.codebase.tree.read(path)) or ""

    def _owners(self, path: str) -> dict[int, Owner]:
        return dict(enumerate(owners_of(path, text), 1)) if (text := self.read(path)) else {}


class Scope:
    def __init__(self, commits: Range, run: Run, job: Job, failure: Failure) -> None:
        self.range, self.run, self.job, self.failure = commits, run, job, failure
        self.frames: list[tuple[Frame, str | None]] = commits.locator.frames(failure)
        self.setup = JobSetup(run, job, commits.codebase)
        self.backend = commits.profile.backend(run.workflow, job.name)

    @cached_property
    def test_files(self) -> list[str]:
        placed = self.range.locator.test_files(self.failure)
        if (graph := self.range.graph) and not any(placed):
            framed = [file for _, file in self.frames if file]
            placed = [find_test_file(graph, test, framed) for test in self.failure.tests[:MOST_TESTS]]
        return list(dict.fromkeys(filter(None, placed)))

    @cached_property
    def error_text(self) -> str:
        """The headline and the lines around it, without those that name the failing tests."""
        failure = self.failure
        near = [e.text for e in failure.excerpt if abs(e.line - failure.headline.line) <= LINES_OF_AN_ERROR]
        own = [line for line in near if not any(test.file in line for test in failure.tests if test.file)]
        return "\n".join([failure.headline.text, failure.details.get("caused_by", ""), *failure.names, *own])

    @cached_property
    def reads_tree(self) -> bool:
        """A linter, or a test that reads source or docs as data, may fail for any file."""
        finder = self.range.routes
        return self.failure.class_ == "lint" or bool(finder and any(map(finder.reads_tree, self._tests)))

    @cached_property
    def routes(self) -> dict[str, Route]:
        """By changed file, the shortest way from a failing test, else from a frame or the server."""
        finder, codebase = self.range.routes, self.range.codebase
        if not (finder and codebase):
            return {}
        servers = (codebase.module(name).files[-1:] for name in codebase.profile.paths.server_modules)
        framed = [file for _, file in self.frames if file][:1]
        starts = self._tests or framed or [file for files in servers for file in files]
        found = [route for start in starts for route in finder.routes(start, is_test=bool(self._tests))]
        return {route.path: route for route in sorted(found, key=lambda route: -len(route.chain))}

    @cached_property
    def uses(self) -> tuple[dict[Symbol, Way], list[Call]]:
        """The definitions that the tests lead to, and the changed data files and native code they name."""
        ways: dict[Symbol, Way] = {}
        calls: list[Call] = []
        if (graph := self.range.graph) is None:
            return ways, calls
        changes = Changes(self.range.changes, graph.codebase)
        for path in self._tests:
            for case in self._cases(path):
                search = CallSearch(graph, changes, DataFiles(changes, graph.codebase))
                calls += search.run(find_test_code(graph, path, case, every_test=True))
                ways |= {s: way for s, way in search.ways.items() if len(way) <= len(ways.get(s, way))}
        return ways, calls

    @cached_property
    def test_words(self) -> Counter[str]:
        return identifiers("\n".join(map(self.range.read, self._tests)))

    def is_apart(self, edit: FileEdit) -> bool:
        """The file plays no part in this job, as far as its kind shows."""
        route = self.routes.get(edit.path)
        if edit.path in self.test_files:
            return False
        if edit.edit.role == "docs" or edit.edit.comment_only or (not route and self.setup.is_apart(edit)):
            return True
        if edit.edit.role == "test":
            return bool(self.test_files) and route is None
        owners = [backend for backend in self.range.profile.backends if matches(edit.path, backend.paths)]
        is_imported = route is not None and len(route.chain) == 2
        return bool(self.backend and owners and self.backend not in owners and not is_imported)

    def is_reached(self, edit: FileEdit) -> bool:
        """Where imports were followed, they lead to it. Native code and data are loaded in unseen ways."""
        is_traced = edit.change.language in (PYTHON, JAVASCRIPT, GO, RUST, JAVA) and edit.edit.role != "pins"
        return edit.path in self.routes or not (is_traced and self.routes) or self.reads_tree

    @property
    def _tests(self) -> list[str]:
        return self.test_files[:MOST_TESTS]

    def _cases(self, path: str) -> list[TestId | None]:
        tests = dict.fromkeys(test.without_parameters for test in self.failure.tests)
        name = path.rpartition("/")[2]
        alone = len(self.test_files) == 1
        cases = [test for test in tests if not test.endswith(name) and (alone or name in test)]
        return [*cases[:MOST_TESTS]] or [None]
