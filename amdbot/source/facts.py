"""Builds `SourceFacts`: what each edit is, which tests cover it, and how it relates to each failed job."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path

from amdbot.config import Profile
from amdbot.model import (
    RED_STATES,
    Call,
    Change,
    CoveringTest,
    Edit,
    Failure,
    FailureFacts,
    FrameHit,
    Id,
    Job,
    JobFacts,
    LogReading,
    Mention,
    Run,
    SourceFacts,
)
from amdbot.source.cases.close import close_cases
from amdbot.source.cases.collection import collection_of, step_folders
from amdbot.source.cases.dropped import dropped_tests
from amdbot.source.covering import MAX_FILES, changed_tests, closest_tests, is_coverable, tests_of_removed
from amdbot.source.git.cache import BlobCache
from amdbot.source.git.merged import MergedTree
from amdbot.source.git.tree import Tree
from amdbot.source.inputs.runners import selection_of_failure
from amdbot.source.inputs.step_facts import with_steps
from amdbot.source.inputs.without_workflow import guess_inputs
from amdbot.source.parse.comments import is_comment_only
from amdbot.source.parse.file_change import FileChange
from amdbot.source.parse.registry import registrations_in
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.dependents import comments_are_read, docs_in_use, shared_modules
from amdbot.source.reach.flags import new_flags
from amdbot.source.reach.frame_hits import frame_hits
from amdbot.source.reach.locating import Locator
from amdbot.source.reach.mentions import mentions_of
from amdbot.source.reach.own_packages import own_packages
from amdbot.source.reach.roles import role_of
from amdbot.source.reach.routes import RouteFinder


def examine(
    change: Change,
    runs: list[Run],
    readings: dict[Id, LogReading],
    profile: Profile,
    head: Tree | None = None,
    base: Tree | None = None,
    cache_folder: Path | None = None,
    merges: Mapping[Id, MergedTree] | None = None,
    *,
    every_test: bool = False,
) -> SourceFacts:
    """Without trees, it uses only the patches. Portability is checked separately.

    `merges` holds, by job, the tree that it tested where that is not the head. With `every_test`, a
    source file gets all of its covering tests and not only the closest, without their cases.
    """
    cache = BlobCache(cache_folder)
    files = [FileChange(file, head, base) for file in change.files]
    codebase = (
        Codebase(head, profile, cache, [path for file in files for path in file.paths]) if head else None
    )
    before = Codebase(base, profile, cache) if base else None
    describe = partial(_describe, files, profile, codebase, before, every_test)
    inputs = (change.files, base and base.sha, profile, every_test)
    facts = codebase.cached(inputs, SourceFacts, describe) if codebase else describe()
    examiner = _JobFactsBuilder(list(zip(files, facts.edits, strict=True)), profile, codebase, base)
    has_suites = any(test.registrations for test in facts.covering_tests)
    on_merge = {tree: _on_merge(tree, profile, cache) for tree in dict.fromkeys((merges or {}).values())}
    jobs = {}
    for run in runs:
        for job in run.jobs:
            failures = readings[job.id].failures if job.id in readings else []
            if merges and (tree := merges.get(job.id)):
                jobs[job.id] = _with_lines_of_head(on_merge[tree].job_facts(run, job, failures), tree)
            elif job.state in RED_STATES:
                jobs[job.id] = examiner.job_facts(run, job, failures)
            elif has_suites:
                jobs[job.id] = JobFacts(suites=examiner.suites(run, job))
    edits = facts.edits
    for builder in on_merge.values():
        edits = [_least_harmless(*both) for both in zip(edits, builder.edits, strict=True)]
    failed = (job for run in runs for job in run.jobs if job.state in RED_STATES and job.id in readings)
    own = own_packages(codebase) if codebase and any(readings[job.id].packages for job in failed) else []
    facts = facts.model_copy(update={"jobs": jobs, "edits": edits, "own_packages": own})
    return with_steps(facts, runs, head, profile) if head and profile.steps.files else facts


def _on_merge(tree: MergedTree, profile: Profile, cache: BlobCache) -> "_JobFactsBuilder":
    files = [FileChange(file, tree, tree.onto) for file in tree.files]
    codebase = Codebase(tree, profile, cache, [path for file in files for path in file.paths])
    edits = codebase.cached((tree.files, profile), list[Edit], partial(_edits, files, profile, codebase))
    return _JobFactsBuilder(list(zip(files, edits, strict=True)), profile, codebase, tree.onto)


def _least_harmless(in_head: Edit, in_merge: Edit) -> Edit:
    """The base branch may have begun to read a doc, or to import a backend's module."""
    return in_head.model_copy(
        update={
            "role": in_head.role if in_head.role == in_merge.role else "code",
            "comment_only": in_head.comment_only and in_merge.comment_only,
            "shared": in_head.shared or in_merge.shared,
        }
    )


def _with_lines_of_head(facts: JobFacts, tree: MergedTree) -> JobFacts:
    """Links go to the head's files."""

    def moved(places: Sequence[FrameHit | Mention | Call]) -> list[FrameHit | Mention | Call]:
        lines = (tree.line_in_head(place.path, place.line) for place in places)
        return [
            place
            if isinstance(place, Mention) and (line is None or place.how == "removed")
            else place.model_copy(update={"line": line})
            for place, line in zip(places, lines, strict=True)
        ]

    failures = {
        fingerprint: each.model_copy(
            update={
                "frames": moved(each.frames),
                "mentions": moved(each.mentions),
                "calls": moved(each.calls),
            }
        )
        for fingerprint, each in facts.failures.items()
    }
    return facts.model_copy(update={"failures": failures})


def _describe(
    files: list[FileChange], profile: Profile, head: Codebase | None, base: Codebase | None, every_test: bool
) -> SourceFacts:
    """The facts that do not depend on the jobs."""
    edits = _edits(files, profile, head)
    changes = list(zip(files, edits, strict=True))
    sources = [file for file, edit in changes if is_coverable(file, edit)]
    covering, notes = changed_tests(changes, profile), []
    if head:
        covering += closest_tests(
            sources[:MAX_FILES], head, {file.path for file in files}, every_test=every_test
        )
        covering += tests_of_removed(changes, head) if every_test else []
        covering = covering if every_test else _with_cases(covering, files, head)
        if len(sources) > MAX_FILES:
            notes.append(
                f"Tests were sought for only {MAX_FILES} of the {len(sources)} changed source files."
            )
    return SourceFacts(
        has_tree=head is not None,
        edits=edits,
        covering_tests=covering,
        step_folders=step_folders(head) if head and any(test.collection for test in covering) else {},
        dropped_tests=dropped_tests(changes, profile, head),
        new_flags=new_flags(sources, head, base) if head and base else [],
        notes=notes,
    )


def _with_cases(tests: list[CoveringTest], files: list[FileChange], codebase: Codebase) -> list[CoveringTest]:
    """A registry's runner names each file, so only the other tests need a collection."""
    paths = list(dict.fromkeys(each.test for each in tests if not each.registrations))[: 3 * MAX_FILES]
    found = {path: collection_of(path, codebase) for path in paths}
    changes = {file.path: file for file in files}
    close = [close_cases(each.test, changes[each.covers], codebase) for each in tests[: 3 * MAX_FILES]]
    return [
        each.model_copy(update={"collection": found.get(each.test), "close": cases})
        for each, cases in zip_longest(tests, close)
    ]


def _edits(files: list[FileChange], profile: Profile, codebase: Codebase | None) -> list[Edit]:
    edits = [_edit(file, profile, codebase) for file in files]
    if codebase is None:
        return edits
    docs = [
        path for file, edit in zip(files, edits, strict=True) if edit.role == "docs" for path in file.paths
    ]
    in_use = docs_in_use(docs, codebase)
    shared = shared_modules([path for file in files for path in file.paths], codebase)
    return [
        edit.model_copy(
            update={
                "role": edit.role if in_use.isdisjoint(file.paths) else "code",
                "comment_only": edit.comment_only and not comments_are_read(file, codebase),
                "shared": not shared.isdisjoint(file.paths),
            }
        )
        for file, edit in zip(files, edits, strict=True)
    ]


def _edit(change: FileChange, profile: Profile, codebase: Codebase | None) -> Edit:
    role = role_of(change, profile, codebase)
    registrations = []
    if role == "test" and change.old.text is not None and change.new.text is not None:
        sides = [(change.path, change.new.text), (change.old_path, change.old.text)]
        found = [registrations_in(path, text, profile) for path, text in sides if text]
        registrations = list(dict.fromkeys(r for side in found for r in side)) if all(found) else []
    return Edit(
        path=change.path,
        status=change.file.status,
        previous_path=change.file.previous_path,
        role=role,
        comment_only=is_comment_only(change),
        registrations=registrations,
    )


class _JobFactsBuilder:
    """Builds the facts of each job, sharing parsed files and workflows between jobs."""

    def __init__(
        self,
        changes: list[tuple[FileChange, Edit]],
        profile: Profile,
        codebase: Codebase | None,
        base: Tree | None,
    ) -> None:
        files = [change for change, _ in changes]
        self.edits = [edit for _, edit in changes]
        self._changes = changes
        self._by_path = {path: change for change in files for path in change.paths}
        self._profile, self._codebase = profile, codebase
        self._locator = Locator(files, profile, codebase)
        self._routes = RouteFinder(codebase, files) if codebase else None
        identity = f"{base and base.sha} {[edit for _, edit in changes]}"
        self._uses = self._jobs = None
        if codebase:
            # These load parsers, which a change with no tree has no use for.
            from amdbot.source.inputs.job_inputs import JobExaminer
            from amdbot.source.uses.examiner import UseExaminer

            self._uses = UseExaminer(codebase, changes, identity)
            self._jobs = JobExaminer(codebase, base, changes)

    def job_facts(self, run: Run, job: Job, failures: list[Failure]) -> JobFacts:
        steps = [f.step for f in failures if f.step] + [
            s.name for s in job.steps if s.conclusion == "failure"
        ]
        timed_out = job.timed_out or any(f.class_ == "timeout" for f in failures)
        facts = self._jobs.examine(run, job, steps, timed_out=timed_out) if self._jobs else None
        facts = facts or guess_inputs(run, job, steps, self._changes)
        by_fingerprint = {failure.fingerprint: self._failure_facts(failure, facts) for failure in failures}
        return facts.model_copy(update={"suites": self.suites(run, job), "failures": by_fingerprint})

    def suites(self, run: Run, job: Job) -> list[str]:
        if self._profile.registry is None:
            return []
        named = self._jobs.suites(run, job, self._profile.registry.suite_option) if self._jobs else []
        return list(dict.fromkeys([self._profile.suite(job.name), *named]))

    def _failure_facts(self, failure: Failure, job: JobFacts) -> FailureFacts:
        frames = self._locator.frames(failure)
        placed = self._locator.test_files(failure)
        if self._uses and not any(placed):
            placed = self._uses.test_files(failure, frames)
        tests = [test for test in placed if test]
        starts = tests or [file for _, file in frames if file][:1]
        routes = (
            [route for start in starts for route in self._routes.routes(start, is_test=bool(tests))]
            if self._routes
            else []
        )
        routes.sort(key=lambda route: len(route.chain))
        best = {route.path: route for route in routes[::-1]}
        # A name in another test, or in a script that the job never runs, says nothing of this failure.
        involved = {*tests, *best, *(file for _, file in frames)}
        suspects = [
            change
            for change, edit in self._changes
            if edit.path in involved or (edit.role not in ("docs", "test") and edit.path not in job.apart)
        ]
        facts = FailureFacts(
            test_files=tests,
            selection=selection_of_failure(failure, tests, self._codebase) if self._codebase else None,
            frames=frame_hits(frames, self._by_path),
            mentions=mentions_of(failure, [frame for frame, _ in frames], suspects),
            routes=list(best.values())[::-1],
            reads_tree=self._reads_tree(placed),
        )
        if self._uses is None:
            return facts
        return self._uses.complete(facts, failure, frames, job, all_placed=None not in placed)

    def _reads_tree(self, tests: list[str | None]) -> bool | None:
        answers = [self._routes.reads_tree(test) if self._routes and test else None for test in tests]
        return True if True in answers else False if answers and None not in answers else None
