"""Lists the tests of a local change, when CI runs them, and the commands that do. It needs no network."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

from amdbot.config import Profile, Settings, matches
from amdbot.errors import AmdbotError
from amdbot.model import Change, CoveringTest, Evidence, Registration, Snapshot, SourceFacts
from amdbot.model.before_push import SHOWN_TESTS, SOONEST_FIRST, PlannedTest, Suite, TestLink, TestPlan, When
from amdbot.model.selection import Selection
from amdbot.pipeline.checkouts import profile_on_disk
from amdbot.pipeline.local import LocalChange
from amdbot.pipeline.sources import Revisions
from amdbot.prose import code, listing
from amdbot.source import Repository, examine, named_change
from amdbot.source.git.cache import BlobCache
from amdbot.source.git.checkout import Checkout
from amdbot.source.inputs.runners import selection_of_file
from amdbot.source.inputs.running_jobs import RunningJobs
from amdbot.source.reach.codebase import Codebase
from amdbot.triage.commands import commands_for
from amdbot.triage.report.coverage import coverage_warnings, find_coverage
from amdbot.triage.report.nightly import only_nightly

_WHY = {"imports": "uses {}", "named": "is named for {}", "selects": "selects {}"}


def plan_tests(
    folder: Path | str = ".",
    *,
    base: str | None = None,
    head: str | None = None,
    changed: Sequence[str] = (),
    profile: str | None = None,
) -> TestPlan:
    """By default the change runs from the merge base with the main branch to the files on disk."""
    if changed and base:
        raise AmdbotError("Give the change in one way only: --changed, or --base")
    change, revisions = (
        _named(Path(folder), list(changed), head) if changed else LocalChange(Path(folder), base, head).read()
    )
    assert change
    chosen, cache = profile_on_disk(profile, Path(folder)), Settings.load().home / "blobs"
    with revisions.open() as trees:
        assert trees.head
        if changed and (absent := [file.path for file in change.files if file.path not in trees.head.paths]):
            raise AmdbotError(f"The repository has no {listing(absent)}. Give paths from its root")
        facts = examine(change, [], {}, chosen, trees.head, trees.base, cache, every_test=True)
        return _Planner(change, facts, Codebase(trees.head, chosen, BlobCache(cache))).plan()


def _named(folder: Path, paths: list[str], head: str | None) -> tuple[Change, Revisions]:
    """Files that are taken as changed throughout, in a commit or as they are on disk."""
    checkout = Checkout(folder)
    repository = Repository(checkout)
    tip = repository.tree(head or "HEAD").sha
    repository.uncommitted = tip if head else checkout.commit_work(tip)
    return named_change(paths), Revisions(repository, repository.uncommitted)


class _Planner:
    def __init__(self, change: Change, facts: SourceFacts, codebase: Codebase) -> None:
        self._change, self._facts, self._codebase, self._profile = change, facts, codebase, codebase.profile
        self._changed = [file.path for file in change.files]
        self._jobs = RunningJobs(codebase, self._changed)
        self._titles = {backend.name: backend.title for backend in self._profile.backends}

    def plan(self) -> TestPlan:
        links = _by_test(self._facts.covering_tests)
        selections = {path: selection_of_file(path, self._codebase) or Selection() for path in links}
        suites = {path: self._suites_of(each[0], selections[path]) for path, each in links.items()}
        tests = [
            PlannedTest(
                path=path,
                covers=[TestLink(path=link.covers, how=link.how, why=_why(link)) for link in links[path]],
                when=_soonest(suites[path]),
                command=next(iter(commands_for([selections[path]], self._profile)), None),
            )
            for path in links
        ]
        # No run exists yet, so the snapshot is a partial one, and nothing counts as left out of it.
        snapshot = Snapshot(taken_at=datetime.now(UTC), scope="logs", change=self._change, partial=True)
        evidence = Evidence(snapshot=snapshot, source=self._facts)
        coverage = find_coverage(evidence, self._profile)
        sought = {entry.path for entry in coverage}
        first = list(links)[:SHOWN_TESTS]
        return TestPlan(
            base=self._change.base_sha,
            changed=self._changed,
            tests=tests,
            suites=self._merged(suites),
            untested=[entry.path for entry in coverage if entry.status == "none_found"],
            not_sought=[path for path in self._changed if path not in sought],
            warnings=[
                *coverage_warnings(evidence, self._profile),
                *_left_to_later(tests, self._profile),
                *self._facts.notes,
            ],
            commands=commands_for(selections.values(), self._profile),
            first_commands=commands_for(map(selections.__getitem__, first), self._profile),
            comments=_comments([links[path][0] for path in first], self._profile),
        )

    def _suites_of(self, test: CoveringTest, selection: Selection) -> list[Suite]:
        if test.registrations:
            return list(
                map(self._step if self._profile.steps.files else self._registered, test.registrations)
            )
        return self._jobs.of_file(test.test, selection.runner) if selection.runner else []

    def _registered(self, entry: Registration) -> Suite:
        own = {"name": entry.suite, "hardware": self._titles.get(entry.hardware, entry.hardware)}
        if entry.disabled is not None:
            return Suite.model_validate(own | {"when": "disabled", "note": code(entry.disabled, 80)})
        if job := self._jobs.of_suite(entry.suite, nightly=entry.nightly):
            return job.model_copy(update=own)
        when = "none_found" if self._jobs.names_suites else "nightly" if entry.nightly else "pr"
        return Suite.model_validate(own | {"when": when})

    def _step(self, step: Registration) -> Suite:
        paths = next((each.paths for each in self._facts.steps if each.step == step), [])
        return Suite(
            name=step.suite,
            hardware=self._titles.get(step.hardware, step.hardware),
            when="pr" if paths and not step.optional else "optional",
            note="" if paths or step.optional else "it depends on no changed file",
            dispatch=self._profile.commands.dispatch.get(step.hardware)
            if paths and not step.optional
            else None,
            depends_on=paths,
        )

    def _merged(self, by_test: dict[str, list[Suite]]) -> list[Suite]:
        """Each suite once, with its tests, and then the steps that only declare a changed file."""
        found: dict[str, tuple[Suite, list[str]]] = {}
        for test, suites in [*by_test.items(), ("", [self._step(each.step) for each in self._facts.steps])]:
            for suite in suites:
                found.setdefault(suite.model_dump_json(), (suite, []))[1].extend(filter(None, [test]))
        return [
            suite.model_copy(update={"tests": [*dict.fromkeys(tests)]}) for suite, tests in found.values()
        ]


def _by_test(covering: list[CoveringTest]) -> dict[str, list[CoveringTest]]:
    """Changed tests first. Then the changed files take turns, so that each one's closest comes early."""
    by_file, by_test = defaultdict(list), defaultdict(list)
    for each in covering:
        by_file[each.covers].append(each)
    for turn in zip_longest(*by_file.values()):
        for each in filter(None, turn):
            by_test[each.test].append(each)
    return by_test


def _why(link: CoveringTest) -> str:
    if link.test == link.covers:
        return "is changed" if link.how == "changed" else "holds its own tests"
    return f"{link.via}, for {code(link.covers)}" if link.via else _WHY[link.how].format(code(link.covers))


def _soonest(suites: list[Suite]) -> dict[str, When]:
    soonest: dict[str, When] = {}
    for suite in sorted(suites, key=lambda suite: SOONEST_FIRST.index(suite.when)):
        soonest.setdefault(suite.hardware, suite.when)
    return soonest or {"": "none_found"}


def _left_to_later(tests: list[PlannedTest], profile: Profile) -> list[str]:
    """The changed files that hardware which should test them on a PR tests only nightly."""
    warnings = []
    for backend in profile.backends:
        occasions, links = defaultdict(set), defaultdict(set)
        for test in tests:
            for link in test.covers if backend.title in test.when else []:
                occasions[link.path].add(test.when[backend.title])
                links[link.path].add(link.how)
        late = [path for path, seen in occasions.items() if min(seen, key=SOONEST_FIRST.index) == "nightly"]
        if late := [path for path in late if matches(path, backend.expected_for)]:
            warnings.append(
                only_nightly([backend.title], listing(late, 2), [how for path in late for how in links[path]])
            )
    return warnings


def _comments(tests: list[CoveringTest], profile: Profile) -> list[str]:
    """The profile's comments that take files. A bot splits them at spaces, and nothing quotes there."""
    files = defaultdict(list)
    for test in (each for each in tests if re.fullmatch(r"\w[\w./-]*", each.test)):
        for entry in test.registrations:
            template = profile.commands.dispatch.get(entry.hardware, "")
            if "{files}" in template and entry.disabled is None:
                files[template].append(test.test)
    return [template.replace("{files}", " ".join(dict.fromkeys(paths))) for template, paths in files.items()]
