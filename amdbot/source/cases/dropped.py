"""The tests that a change deletes, weakens or skips. One that it moves, renames or merges is not deleted."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from amdbot.config import Profile, knowledge, matches
from amdbot.model import DroppedTest, Edit
from amdbot.source.cases.bodies import checks_nothing, lost_checks, words_in
from amdbot.source.cases.close import changed_names
from amdbot.source.cases.left_out import left_out_by_settings, lost_registrations
from amdbot.source.cases.markers import Case, Cases, MarkerKind, cases_in, is_collected, may_hold_cases
from amdbot.source.cases.own_markers import own_markers
from amdbot.source.named.spelling import words_of
from amdbot.source.parse.file_change import FileChange, Version
from amdbot.source.parse.languages import GO, PYTHON
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.links import stem_of
from amdbot.source.reach.roles import is_named_as_test, is_test, is_test_support

MAX_FILES = 500
MAX_COMPARISONS = 200_000
ALIKE = 0.6
"""The share of their words that a test and its renamed self have in common."""
TELLING_NAME = 5
"""A name of so many words is the same test's in any file."""
TAKEN_IN = 0.75
"""The share of a test's words that another has, once the two are merged or parametrised."""

_IMPORTS = re.compile(knowledge("coverage")["dropped"]["imports"])
_WORD = re.compile(r"\w+")


@dataclass(eq=False)
class _File:
    change: FileChange
    old: Cases
    new: Cases
    is_retired: bool
    """It is renamed so that it is no test."""

    def only_in(self, side: Cases, other: Cases) -> list[Case]:
        kept = {(case.groups, case.name) for case in other.cases}
        # A class that gains a case of its own is still there.
        return [c for c in side.cases if (c.groups, c.name) not in kept and (c.name,) not in other.shared]

    @cached_property
    def lost(self) -> list[Case]:
        return self.only_in(self.old, self.new)

    @cached_property
    def gained(self) -> list[Case]:
        return self.only_in(self.new, self.old)

    @cached_property
    def kept(self) -> dict[Case, Case]:
        """By the new version of a case, the old one."""
        old = {(case.groups, case.name): case for case in self.old.cases}
        new = {(case.groups, case.name): case for case in self.new.cases}
        return {new[key]: case for key, case in old.items() if key in new}

    @cached_property
    def _grown(self) -> list[tuple[set[str], set[str]]]:
        """The words of each new or edited case, with those that it had before."""
        edited = [(words_in(new), words_in(old)) for new, old in self.kept.items() if new.body != old.body]
        return edited + [(words_in(case), set()) for case in self.gained if case.inputs]

    def takes_in(self, lost: Case) -> bool:
        """A new parametrised case, or an edited one, has come to hold most of the lost one's words."""
        words = words_in(lost)
        return any(
            len(words & now) >= TAKEN_IN * len(words) and words & now - was for now, was in self._grown
        )


def dropped_tests(
    changes: list[tuple[FileChange, Edit]], profile: Profile, head: Codebase | None = None
) -> list[DroppedTest]:
    changes = [(change, edit) for change, edit in changes if edit.role != "docs"][:MAX_FILES]
    tests = [change for change, _ in changes if _may_have_cases(change, profile)]
    imported = {word for change in tests for word in _imported_words(change.new)}
    files = [_file(change, imported, profile, head) for change in tests]
    sources = _Sources([c for c, e in changes if e.role == "code" and c.language and not e.comment_only])
    moves = _moves(files)
    gone = set(_lines_of(file.old for file in files) - _lines_of(file.new for file in files))
    found: list[DroppedTest] = []
    for file in files:
        found += _deleted(file, files, moves, sources, profile)
        found += _skipped(file, moves, sources)
        found += _weakened(file, moves, gone, sources) if _holds_tests(file.change.path, profile) else []
    for before, after in _versions(files):
        covers = sources.tested_by(before, [])
        found += [
            each.model_copy(update={"covers": covers}) for each in lost_registrations(before, after, profile)
        ]
    found = [each for each in found if not _is_never_run(each.path, profile)]
    return found + left_out_by_settings([change for change, _ in changes])


def _lines_of(versions: Iterable[Cases]) -> Counter[str]:
    parts = (part for each in versions for part in (*each.shared.values(), *(c.body for c in each.cases)))
    return Counter(line for part in parts for line in part)


def _is_never_run(path: str, profile: Profile) -> bool:
    """It lies in the registry's top folder, and outside the registry."""
    files = profile.registry.files if profile.registry else []
    return not matches(path, files) and matches(path, [f"{each.partition('/')[0]}/*" for each in files])


def _may_have_cases(change: FileChange, profile: Profile) -> bool:
    """A helper may take a test over, as a mixin does."""
    return any(may_hold_cases(p) or is_named_as_test(p, profile) or is_test_support(p) for p in change.paths)


def _holds_tests(path: str, profile: Profile) -> bool:
    return may_hold_cases(path) or is_named_as_test(path, profile)


def _imported_words(version: Version) -> set[str]:
    return set(_WORD.findall(" ".join(_IMPORTS.findall(version.all_code))))


def _file(change: FileChange, imported: set[str], profile: Profile, head: Codebase | None) -> _File:
    """A file that loses a test's name loses its cases, unless a test imports it and may inherit them."""
    is_retired = _holds_tests(change.old_path, profile) and not _holds_tests(change.path, profile)
    is_retired &= stem_of(change.path) not in imported
    markers = own_markers(change.path, head)
    return _File(
        change,
        cases_in(change.old, markers),
        Cases() if is_retired else cases_in(change.new, markers),
        is_retired,
    )


def _versions(files: list[_File]) -> Iterator[tuple[FileChange, FileChange]]:
    """Each file that stays with itself, and each removed one with an added one of its name."""
    added = {posixpath.basename(f.change.path): f.change for f in files if f.change.file.status == "added"}
    for change in (file.change for file in files):
        if change.file.status in ("modified", "renamed"):
            yield change, change
        elif change.file.status == "removed" and (twin := added.get(posixpath.basename(change.path))):
            yield change, twin


def _moves(files: list[_File]) -> dict[Case, tuple[_File, Case]]:
    """By gained case, the lost one that it is: of the same name, or else of much the same body."""
    lost = {case: file for file in files for case in file.lost}
    gained = {case: file for file in files for case in file.gained if _may_run(case, file, files)}
    words = {case: words_in(case) for case in [*lost, *gained]}
    names = {case: case.name.lower().replace("_", "") for case in words}
    by_name = defaultdict(list)
    for case in gained:
        by_name[names[case]].append(case)
    compare_all = len(lost) * len(gained) <= MAX_COMPARISONS
    pairs = []
    for old, file in lost.items():
        for new in gained if compare_all else by_name[names[old]]:
            share = len(words[old] & words[new]) / (len(words[old] | words[new]) or 1)
            # In another file, a short name may be another test's.
            is_telling = gained[new] is file or len(words_of(old.name)) >= TELLING_NAME
            bonus = (names[old] == names[new]) * (ALIKE if is_telling else ALIKE / 2)
            if share + bonus >= ALIKE or (old.name == new.name and not words[old]):
                pairs.append((share + bonus, old, new))
    moves: dict[Case, tuple[_File, Case]] = {}
    for _, old, new in sorted(pairs, key=lambda pair: -pair[0]):
        # Several copies of a test may become one.
        if old in lost and (new not in moves or old.name == new.name):
            moves[new if new not in moves else Case(new.name, (), 0)] = lost.pop(old), old
    return moves


def _may_run(case: Case, file: _File, files: list[_File]) -> bool:
    """A class in a helper is there to be inherited."""
    codes = [each.change.new.all_code for each in files]
    return not may_hold_cases(file.change.path) or is_collected(case, file.new, file.change.language, codes)


def _deleted(
    file: _File,
    files: list[_File],
    moves: dict[Case, tuple[_File, Case]],
    sources: "_Sources",
    profile: Profile,
) -> Iterator[DroppedTest]:
    change, path = file.change, file.change.old_path
    if not _holds_tests(path, profile):
        return
    moved = {old for _, old in moves.values()}
    idle = {marker.owner for marker in file.old.markers if marker.kind == "skipped" and marker.owner}
    lost = [case for case in file.lost if case not in moved and idle.isdisjoint([case.name, *case.groups])]
    heirs = [each for each in files if each is file or each.change.file.status == "added"]
    lost = [case for case in lost if not any(heir.takes_in(case) for heir in heirs)]
    is_gone = change.file.status == "removed" or file.is_retired
    if is_gone and not file.old.cases:
        # No patch shows its cases, or it is a script.
        has_twin = any(before is change and after is not change for before, after in _versions(files))
        is_known = is_test(path, change.old.text, profile) or (
            change.language is not PYTHON and "test" in stem_of(path).lower()
        )
        if is_known and not has_twin and (change.old.text is None or change.language is PYTHON):
            with_code = sources.took_with_it(change, change.old.all_code.split("\n"))
            yield DroppedTest(
                path=path, how="deleted", with_code=with_code, covers=sources.tested_by(change, [])
            )
        return
    by_fate = defaultdict(list)
    for case in lost:
        around = file.old.shared.get(case.groups, []) if case.groups or is_gone else []
        by_fate[sources.took_with_it(change, [case.name, *case.body, *around])].append(case)
    fresh = [case for case in file.gained if case not in moves and _may_run(case, file, files)]
    for with_code, cases in by_fate.items():
        yield DroppedTest(
            path=path,
            how="deleted",
            names=[] if is_gone and len(cases) == len(file.old.cases) else [case.name for case in cases],
            with_code=with_code,
            replaced=len(fresh) >= len(cases) and sources.edited_in(cases) <= sources.edited_in(fresh),
            covers=sources.tested_by(change, cases),
        )


def _weakened(
    file: _File, moves: dict[Case, tuple[_File, Case]], gone: set[str], sources: "_Sources"
) -> Iterator[DroppedTest]:
    """Cases that lose all of their checks, or some while the change edits a definition that they name."""
    versions = file.kept | {new: moves[new][1] for new in file.gained if new in moves}
    cases = [
        old
        for new, old in versions.items()
        if (lines := lost_checks(old, new, gone)) and not sources.took_with_it(file.change, lines)
        if sources.edited_in([old]) or (checks_nothing(new) and not checks_nothing(old))
    ]
    if cases:
        names, covers = [case.name for case in cases], sources.tested_by(file.change, cases)
        yield DroppedTest(path=file.change.path, how="weakened", names=names, covers=covers)


def _skipped(
    file: _File, moves: dict[Case, tuple[_File, Case]], sources: "_Sources"
) -> Iterator[DroppedTest]:
    """A marker counts if it is new, and its test is not."""
    change, added = file.change, set(file.change.added)
    came = {new: moves[new] for new in file.gained if new in moves}
    was_called = {new.name: old.name for new, (_, old) in came.items()}
    was_called |= {new.groups[-1]: "".join(old.groups[-1:]) for new, (_, old) in came.items() if new.groups}
    fresh = {case for case in file.gained if case not in came}
    older = {name for case in file.new.cases if case not in fresh for name in case.groups}
    new_groups = {name for groups in file.new.shared for name in groups} - older
    new_groups -= {name for groups in file.old.shared for name in groups}
    if change.file.status == "added" and not came:
        new_groups.add("")
    kept = Counter((m.owner, m.kind) for m in file.new.markers if m.line not in added)
    before = (
        Counter((m.owner, m.kind) for f in {file, *(f for f, _ in came.values())} for m in f.old.markers)
        - kept
    )
    by_kind = defaultdict(list)
    for marker in (marker for marker in file.new.markers if marker.line in added):
        if marker.kind != "focused" and (
            marker.case in fresh or marker.owner in new_groups or marker.helper in added
        ):
            continue
        owners = dict.fromkeys([marker.owner, was_called.get(marker.owner, marker.owner)])
        kinds: list[MarkerKind] = [marker.kind, "skipped"] if marker.kind == "conditional" else [marker.kind]
        if known := next(((o, k) for o in owners for k in kinds if before[o, k]), None):
            before[known] -= 1
        else:
            by_kind[marker.kind].append(marker)
    for kind, markers in by_kind.items():
        names = list(dict.fromkeys(marker.owner for marker in markers))
        yield DroppedTest(
            path=change.path,
            how="focused" if kind == "focused" else "skipped",
            names=[] if "" in names else names,
            line=markers[0].line,
            conditional=kind == "conditional",
            covers=sources.tested_by(change, [case for case in file.new.cases if case.name in names]),
        )


class _Sources:
    """The changed code, as far as a test's text shows that it tested it."""

    def __init__(self, changes: list[FileChange]) -> None:
        self._changes = [change for change in changes if not any(map(is_test_support, change.paths))]

    @cached_property
    def _removed_names(self) -> set[str]:
        """The definitions that no changed file has any more, also as options."""
        left = {word for change in self._changes for word in _WORD.findall(change.new.all_code)}
        tests = {case.name for change in self._changes for case in cases_in(change.old).cases}
        names = {name for change in self._changes for name in changed_names(change)} - left - tests
        return names | {"--" + name.replace("_", "-") for name in names}

    def took_with_it(self, test: FileChange, lines: list[str]) -> bool:
        words = set(re.findall(r"--[\w-]+|\w+", " ".join(lines)))
        removed = [change for change in self._changes if change.file.status == "removed"]
        subjects = [change for change in self._changes if _is_named_for(test, change)]
        is_orphan = bool(subjects) and all(change in removed for change in subjects)
        return is_orphan or not words.isdisjoint(self._removed_names)

    def edited_in(self, cases: list[Case]) -> set[str]:
        """The changed definitions that they name."""
        names = {name for change in self._changes for name in changed_names(change)} - self._removed_names
        return names.intersection(_WORD.findall(" ".join(line for case in cases for line in case.body)))

    def tested_by(self, test: FileChange, cases: list[Case]) -> list[str]:
        """Files that stay: the test is named for them, imports them, or names a changed definition."""
        imported = _imported_words(test.old)
        words = self.edited_in(cases)
        own = {case.name for case in cases}
        ranked = []
        for change in (change for change in self._changes if change.file.status in ("modified", "renamed")):
            names = changed_names(change) - own
            is_near = stem_of(change.path) in imported or change is test
            is_near |= change.language is GO and posixpath.dirname(change.path) == posixpath.dirname(
                test.path
            )
            signs = (change is not test and _is_named_for(test, change), bool(names & words) and is_near)
            if any(signs) or (is_near and change is not test):
                ranked.append((-sum(signs), change.path))
        return [path for _, path in sorted(ranked)]


def _is_named_for(test: FileChange, source: FileChange) -> bool:
    subject = re.sub(r"^[Tt]est_?|[_.]?(?:[Tt]ests?|spec)$", "", stem_of(test.old_path))
    return f"_{stem_of(source.path)}_" in f"_{subject}_"
