"""What a failure involves in the tree that it was seen in: its frames, its tests, what they use, its job."""

import re
from collections import Counter
from functools import cache, cached_property

from amdbot.config import Profile, matches
from amdbot.model import Call, Failure, Frame, Job, JobFacts, Route, Run, TestId
from amdbot.source.inputs.job_inputs import JobExaminer
from amdbot.source.inputs.without_workflow import guess_inputs
from amdbot.source.inputs.workflows import SHARED_SETTINGS, JobKey, TooManyJobs, Workflows
from amdbot.source.parse.definitions import Owner, owners_of
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.locating import Locator
from amdbot.source.reach.routes import RouteFinder
from amdbot.source.suspects.commits import FileEdit
from amdbot.source.suspects.words import identifiers
from amdbot.source.uses.calls import CallSearch, Way
from amdbot.source.uses.cases import find_test_code, find_test_file
from amdbot.source.uses.changes import Changes
from amdbot.source.uses.data import DataFiles
from amdbot.source.uses.graph import Graph, Symbol

MOST_TESTS = 5

_KEY = re.compile(r"( {0,2})([\w-]+):")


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
        self.jobs = JobExaminer(codebase, None, self.changes) if codebase else None
        self.workflows = Workflows(codebase.tree) if codebase else None
        self.owners = cache(self._owners)

    def read(self, path: str) -> str:
        return (self.codebase and self.codebase.tree.read(path)) or ""

    def _owners(self, path: str) -> dict[int, Owner]:
        return dict(enumerate(owners_of(path, text), 1)) if (text := self.read(path)) else {}


class Scope:
    def __init__(self, commits: Range, run: Run, job: Job, failure: Failure) -> None:
        self.range, self.run, self.job, self.failure = commits, run, job, failure
        self.frames: list[tuple[Frame, str | None]] = commits.locator.frames(failure)

    @cached_property
    def test_files(self) -> list[str]:
        placed = self.range.locator.test_files(self.failure)
        if (graph := self.range.graph) and not any(placed):
            framed = [file for _, file in self.frames if file]
            placed = [find_test_file(graph, test, framed) for test in self.failure.tests[:MOST_TESTS]]
        return list(dict.fromkeys(filter(None, placed)))

    @cached_property
    def reads_tree(self) -> bool:
        """A linter, or a test that reads source or docs as data, may fail for any file."""
        finder = self.range.routes
        return self.failure.class_ == "lint" or bool(finder and any(map(finder.reads_tree, self._tests)))

    @cached_property
    def routes(self) -> dict[str, Route]:
        """By changed file, the shortest way from a failing test, or else from the outermost frame."""
        if (finder := self.range.routes) is None:
            return {}
        starts = self._tests or [file for _, file in self.frames if file][:1]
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

    @cached_property
    def job_facts(self) -> JobFacts:
        steps = [*filter(None, [self.failure.step]), *(s.name for s in self.job.steps)]
        jobs = self.range.jobs
        found = jobs.examine(self.run, self.job, steps[:1], timed_out=False) if jobs else None
        return found or guess_inputs(self.run, self.job, steps, self.range.changes)

    def job_lines(self, path: str) -> set[int]:
        """The lines of a workflow's file that define the job, or settings that it takes on."""
        own = {key.id for key in self._job_keys if key.path == path}
        lines, top, job = set(), "", ""
        for number, line in enumerate(self.range.read(path).split("\n") if own else [], 1):
            if key := _KEY.match(line):
                top, job = (top, key[2]) if key[1] else (key[2], "")
            if top in SHARED_SETTINGS or (top == "jobs" and job in own):
                lines.add(number)
        return lines

    def is_apart(self, edit: FileEdit) -> bool:
        """The file plays no part in this job, as far as its kind shows."""
        if edit.path in self.test_files:
            return False
        if edit.edit.role == "docs" or edit.edit.comment_only or edit.path in self.job_facts.apart:
            return True
        if edit.edit.role == "test":
            return bool(self.test_files) and edit.path not in self.routes
        profile = self.range.profile
        own = profile.backend(self.run.workflow, self.job.name)
        owners = [backend for backend in profile.backends if matches(edit.path, backend.paths)]
        return bool(own and owners and own not in owners)

    @property
    def _tests(self) -> list[str]:
        return self.test_files[:MOST_TESTS]

    def _cases(self, path: str) -> list[TestId | None]:
        tests = dict.fromkeys(test.without_parameters for test in self.failure.tests)
        name = path.rpartition("/")[2]
        alone = len(self.test_files) == 1
        cases = [test for test in tests if not test.endswith(name) and (alone or name in test)]
        return [*cases[:MOST_TESTS]] or [None]

    @cached_property
    def _job_keys(self) -> list[JobKey]:
        if (workflows := self.range.workflows) is None:
            return []
        try:
            paths = workflows.of_run(self.run, self.job.name)
            return [
                key for path in paths for chain in workflows.matching(path, self.job.name) for key in chain
            ]
        except TooManyJobs:
            return []
