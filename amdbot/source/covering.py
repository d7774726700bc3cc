"""The tests that are closest to each changed file."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial

from amdbot.config import Profile, knowledge, matches
from amdbot.model import CoveringTest, Edit, Registration
from amdbot.prose import code
from amdbot.source.cases.markers import cases_in, may_hold_cases, whole_file
from amdbot.source.named.finder import Link, links_by_name
from amdbot.source.parse.file_change import FileChange
from amdbot.source.parse.languages import GO, JAVA, JAVASCRIPT, PYTHON, RUST, TOML, YAML, C, language_of
from amdbot.source.parse.registry import registrations_in
from amdbot.source.reach.codebase import Codebase, folders_above
from amdbot.source.reach.links import direct_imports, exported_names, links_of, stem_of
from amdbot.source.reach.roles import is_named_as_test, is_test, is_test_support
from amdbot.source.reach.routes import is_distinctive

CLOSEST = 3
MAX_FILES = 100

_INCLUDE_HOPS = 3
_NOT_THE_PRODUCTS = re.compile(knowledge("coverage")["names"]["not_the_products"])
_BY_LINKS = (GO, JAVA, JAVASCRIPT, RUST)
"""The languages whose tests are found by the files that they take their names from."""


@dataclass
class _ChangedSource:
    path: str
    modules: list[str]
    """The Python files through which a test gets at it: itself by either name, or those that load it."""
    names: set[str]
    """Its changed definitions."""
    exports: set[str]
    """The names by which a test can use those modules through their package."""

    def is_conftest_of(self, test: str) -> bool:
        folder, name = posixpath.split(self.path)
        return name == "conftest.py" and test.endswith(".py") and folder in folders_above(test)

    @property
    def search_words(self) -> set[str]:
        return {*filter(is_distinctive, self.names), *self.exports, *map(stem_of, self.modules)}


def changed_tests(changes: list[tuple[FileChange, Edit]], profile: Profile) -> list[CoveringTest]:
    return [
        CoveringTest(
            test=edit.path,
            covers=edit.path,
            how="changed",
            registrations=registrations_in(edit.path, change.new.text, profile),
        )
        for change, edit in changes
        if edit.role == "test" and edit.status != "removed" and not edit.comment_only
    ]


def is_coverable(change: FileChange, edit: Edit) -> bool:
    return (
        edit.role == "code" and edit.status != "removed" and not edit.comment_only and bool(change.language)
    )


def closest_tests(
    changes: list[FileChange],
    codebase: Codebase,
    changed_paths: Collection[str] = (),
    *,
    every_test: bool = False,
) -> list[CoveringTest]:
    """For each file the closest few or, with `every_test`, all of them, the closest first."""
    tests = {path: stem_of(path) for path in codebase.tree.paths if is_named_as_test(path, codebase.profile)}
    loaders = _loaders([change.path for change in changes if change.language is C], codebase)
    subjects = [_subject(change, loaders, codebase) for change in changes]
    hits = codebase.search((word for s in subjects for word in s.names | s.search_words), tests)
    by_name = links_by_name([change.path for change in changes if change.language is PYTHON], tests, codebase)
    linked = _linked_tests([s for s in subjects if language_of(s.path) in _BY_LINKS], codebase)
    registrations = cache(partial(_registrations, codebase=codebase))
    found = []
    for subject in subjects:
        words, stem, ranked = subject.search_words, stem_of(subject.path), []
        near = (
            t
            for t in tests
            if stem in tests[t] or not words.isdisjoint(hits.get(t, ())) or subject.is_conftest_of(t)
        )
        project = _project_of(subject.path, codebase)
        links = {
            t: link
            for t in near
            if t.startswith(project) and (link := _closeness(t, subject, hits.get(t, []), codebase))
        }
        for test, link in (by_name.get(subject.path) or linked.get(subject.path, {})).items():
            if test not in links or links[test].how != "imports" or link.how == "imports":
                links[test] = link
        owners = [each.name for each in codebase.profile.backends if matches(subject.path, each.paths)]
        for test, link in links.items():
            known = registrations(test)
            entries = [entry for entry in known or () if _leads_there(link, entry.hardware, owners)]
            if entries or known == []:
                option = CoveringTest(
                    test=test, covers=subject.path, how=link.how, via=link.via, registrations=entries
                )
                ranked.append((_rank(option, link.score, changed_paths, codebase.profile), test, option))
        options = [option for _, _, option in sorted(ranked)]
        found += options if every_test else _choose(options)
    return found


def tests_of_removed(changes: list[tuple[FileChange, Edit]], codebase: Codebase) -> list[CoveringTest]:
    """Those that still import a module which the change deletes."""
    removed = [
        c for c, edit in changes if (edit.role, edit.status) == ("code", "removed") and c.language is PYTHON
    ]
    found = closest_tests(removed[:MAX_FILES], codebase, every_test=True) if removed else []
    return [each for each in found if each.how == "imports"]


def _leads_there(link: Link, hardware: str, owners: list[str]) -> bool:
    """Only an import gets to a file of other hardware. `owners` are the backends whose own file it is."""
    return hardware not in link.not_on and (link.how == "imports" or not owners or hardware in owners)


def _linked_tests(subjects: list[_ChangedSource], codebase: Codebase) -> dict[str, dict[str, Link]]:
    """By source in Go, Java, JavaScript or Rust: its own tests, and those that import and name it."""
    languages = {language_of(subject.path) for subject in subjects}
    tests = (
        [p for p in codebase.tree.paths if language_of(p) in languages and may_hold_cases(p)]
        if subjects
        else []
    )
    hits = codebase.search((word for s in subjects for word in {*s.names, stem_of(s.path)}), tests)
    has_cases = cache(lambda path: bool(cases_in(whole_file(path, codebase.tree.read(path) or "")).cases))
    uses = cache(lambda path: links_of(path, codebase))
    found: dict[str, dict[str, Link]] = {}
    for subject in subjects:
        path, links = subject.path, found.setdefault(subject.path, {})
        if may_hold_cases(path) and has_cases(path):
            links[path] = Link(12, "changed" if is_test_support(path) else "imports", "")
        for test in tests:
            named = subject.names.intersection(hits.get(test, ()))
            if test == path or not (named or stem_of(path) in hits.get(test, ()) or stem_of(path) in test):
                continue
            # A crate's root and a folder's index hand on what their modules define.
            indexes = (file for file in uses(test) if named and stem_of(file) in ("lib", "mod", "index"))
            if (path in uses(test) or any(path in uses(index) for index in indexes)) and has_cases(test):
                likeness = _likeness(test, path, codebase, imports=True)
                links[test] = Link(4 + 2 * min(len(named), 2) + 3 * likeness, "imports", "")
    return found


def _project_of(source: str, codebase: Codebase) -> str:
    """For Go, Java, JavaScript or Rust, the outermost folder with a manifest, in which its tests lie."""
    folders = folders_above(source) if language_of(source) in _BY_LINKS else ()
    manifests = {runner.get("manifest") for runner in knowledge("runners")["runners"].values()}
    tops = [
        folder
        for folder in folders
        for name in filter(None, manifests)
        if posixpath.join(folder, name) in codebase.tree.paths
    ]
    return posixpath.join(tops[-1], "") if tops else ""


def _may_run(test: str, source: str, profile: Profile) -> bool:
    """Whether CI may run the test: it is in the registry, or in the same subproject as the source."""
    if profile.registry is None or matches(test, profile.registry.files):
        return True
    project = re.split(r"(?:^|/)tests?/", test)[0]
    is_main_package = posixpath.dirname(project) in filter(None, profile.paths.python_roots)
    return source.startswith(f"{project}/") and not is_main_package


def _subject(change: FileChange, loaders: dict[str, list[str]], codebase: Codebase) -> _ChangedSource:
    names = {part for owner in change.definitions for part in owner.name.split(".")[:2] if part[:2] != "__"}
    modules = change.paths if change.language is PYTHON else loaders.get(change.path, [])
    exports = {name for module in modules for name in exported_names(module, codebase)}
    return _ChangedSource(change.path, modules, names, exports)


def _closeness(test: str, subject: _ChangedSource, hits: list[str], codebase: Codebase) -> Link | None:
    """Scores a test that imports the file, is named after it, or uses a distinctive name from it."""
    imported = direct_imports(test, codebase)
    named = subject.names.intersection(hits)
    if named and language_of(subject.path) is not PYTHON:
        # A helper of the test's own, or a library's function, may have the name of a kernel's function.
        named -= set(_NOT_THE_PRODUCTS.findall(codebase.tree.read(test) or ""))
    rare = sum(map(is_distinctive, named))
    uses_export = rare or not subject.exports.isdisjoint(hits)
    packages = [file for file in imported if uses_export and file.endswith("/__init__.py")]
    reexported = {
        m for p in packages for m in direct_imports(p, codebase) if m.startswith(posixpath.dirname(p))
    }
    imports = not (imported | reexported).isdisjoint(subject.modules) or subject.is_conftest_of(test)
    namesake = any(posixpath.basename(file) == posixpath.basename(subject.path) for file in imported)
    is_settings = language_of(subject.path) in (TOML, YAML)
    likeness = (
        0 if (namesake or is_settings) and not imports else _likeness(test, subject.path, codebase, imports)
    )
    # In Python the same method name often stands in sibling classes, so a name alone proves nothing.
    only_names = rare and language_of(subject.path) is not PYTHON
    if test == subject.path or not (imports or likeness or only_names):
        return None
    score = imports * (4 + min(len(named), 2)) + 3 * likeness + 3 * min(rare, 3)
    if imports:
        return Link(score, "imports", "")
    return Link(score, "named", "" if likeness else f"names {code(min(filter(is_distinctive, named)))}")


def _likeness(test: str, path: str, codebase: Codebase, imports: bool) -> int:
    """2 for a test named after the file, 1 for one that has the file's name in its own."""
    stem, subject = (
        stem_of(path),
        re.sub(r"^(?:test|bench)_|_test$|\.(?:test|spec)$|Tests?$", "", stem_of(test)),
    )
    folder = posixpath.basename(posixpath.dirname(path))
    unique = len(codebase.ending_in(posixpath.basename(path))) == 1
    if subject == stem:
        return 2 if imports or unique or folder in test.split("/") else 0
    return int(f"_{stem}_" in f"_{subject}_" and (imports or (unique and "_" in stem)))


def _registrations(test: str, codebase: Codebase) -> list[Registration] | None:
    """None for a file that is only named like a test."""
    if language_of(test) in (JAVA, JAVASCRIPT, RUST):
        return []
    text = codebase.tree.read(test)
    return registrations_in(test, text, codebase.profile) if is_test(test, text, codebase.profile) else None


def _rank(
    option: CoveringTest, score: int, changed_paths: Collection[str], profile: Profile
) -> tuple[int, ...]:
    """First those that CI runs, then those that came with the change, then the closest."""
    never_on_a_pr = bool(option.registrations) and not _hardware([option])
    idle = not _may_run(option.test, option.covers, profile)
    return idle, option.test not in changed_paths, -score, never_on_a_pr, option.test.count("/")


def _choose(options: list[CoveringTest]) -> list[CoveringTest]:
    """The closest few, and one for each kind of hardware that those leave out: on a PR, else nightly."""
    chosen = options[:CLOSEST]
    for nightly in (False, True):
        for option in options[CLOSEST:]:
            if _hardware([option], nightly=nightly) - _hardware(chosen, nightly=nightly):
                chosen.append(option)
    return chosen


def _hardware(tests: list[CoveringTest], *, nightly: bool = False) -> set[str]:
    enabled = (entry for test in tests for entry in test.registrations if entry.disabled is None)
    return {entry.hardware for entry in enabled if nightly or not entry.nightly}


def _loaders(natives: list[str], codebase: Codebase) -> dict[str, list[str]]:
    """By native source: the nearest Python files that load it, or load a file that includes it."""
    sources = [p for p in codebase.tree.paths if language_of(p) in (PYTHON, C)] if natives else []
    names = {posixpath.basename(path) for path in sources if language_of(path) is C}
    naming = codebase.search(names, sources)
    loaders = {}
    for native in natives:
        users = [native]
        for _ in range(_INCLUDE_HOPS):
            wanted = set(map(posixpath.basename, users))
            near = [path for path, hits in naming.items() if not wanted.isdisjoint(hits)]
            users = [path for path in near if not links_of(path, codebase).keys().isdisjoint(users)]
            if python := [
                path for path in users if language_of(path) is PYTHON and not is_test_support(path)
            ]:
                loaders[native] = python
                break
    return loaders
