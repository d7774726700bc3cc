"""Reports what hipcc would refuse after a change, and did not before."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from amdbot.config import Profile, matches
from amdbot.model import Change, ChangedFile, PortabilityFinding
from amdbot.prose import code
from amdbot.source.git.tree import Tree
from amdbot.source.parse.languages import C, language_of
from amdbot.source.portability import findings
from amdbot.source.portability.before_after import versions_of
from amdbot.source.portability.build import Compilation, Missing, RocmBuild
from amdbot.source.portability.callers import Callers
from amdbot.source.portability.intent import Evidence, RocmIntent, who_loads
from amdbot.source.portability.newly_loaded import sources_near
from amdbot.source.portability.statements import Statement, read_statements
from amdbot.source.reach.roles import is_test_support


@dataclass(frozen=True)
class Compared:
    file: ChangedFile
    statements: list[Statement]
    after: Compilation
    before: Compilation | None
    """None when it is not known what changed."""
    whole: bool
    lost_guards: list[Statement]


def checked_files(change: Change, profile: Profile) -> list[ChangedFile]:
    return [file for file in change.files if file.status != "removed" and _is_unhipified(file.path, profile)]


def check_portability(
    change: Change, profile: Profile, head: Tree | None, base: Tree | None = None
) -> list[PortabilityFinding]:
    """Findings, then notes. With no trees, it knows only what the patches show."""
    build = RocmBuild(profile.portability, head)
    files = [_compare(file, build, profile) for file in checked_files(change, profile)]
    intent = RocmIntent(build, change, profile)
    # What the tree would tell: the profile lists the shim's names, and the change may add more.
    known = set() if head else set(profile.portability.aliases).union(*(f.after.provides for f in files))
    # A fault in a new file is reported there, not at each line that includes it.
    new_paths = {compared.file.path for compared in files if compared.file.status == "added"}
    entries = []
    for compared in files:
        missing = [
            use for use in _introduced(compared) if use.subject not in known and use.via not in new_paths
        ]
        found = _judge(compared, missing, build, intent) if missing else []
        entries += found or _unchecked_parts(compared, build)
    entries += _users_of_lost_names(files, build, intent, {(entry.path, entry.subject) for entry in entries})
    if head and base:
        reported = {entry.path for entry in entries if entry.level == "finding"}
        entries += _newly_loaded(change, build, intent.callers, Callers(base, profile), reported)
    return sorted(entries, key=lambda entry: (entry.level != "finding", entry.path, entry.line))


def _is_unhipified(path: str, profile: Profile) -> bool:
    return language_of(path) is C and matches(path, profile.portability.unhipified)


def _compare(file: ChangedFile, build: RocmBuild, profile: Profile) -> Compared:
    versions = versions_of(file, build.tree.read(file.path) if build.tree else None)
    new, old = read_statements(versions.after), read_statements(versions.before or [])
    moved_in = file.previous_path is not None and not _is_unhipified(file.previous_path, profile)
    before = None if versions.before is None else build.compile(file.path, [] if moved_in else old)
    guards = build.rocm_conditions(old)
    lost = guards if len(guards) > len(build.rocm_conditions(new)) else []
    return Compared(file, new, build.compile(file.path, new), before, versions.whole, lost)


def _introduced(compared: Compared) -> list[Missing]:
    """The uses that are new, or that lost a guard or an alias. A use that only moved is not new."""
    after, before = compared.after.missing, compared.before.missing if compared.before else []

    def weight(uses: list[Missing]) -> Counter[tuple[str, bool]]:
        return Counter((use.subject, sure) for use in uses for sure in {False, use.certain})

    grown = weight(after) - weight(before)
    old = {(use.line, use.subject, sure) for use in before for sure in (False, use.certain)}
    return [u for u in after if (u.subject, u.certain) in grown and (u.line, u.subject, u.certain) not in old]


def _judge(
    compared: Compared, missing: list[Missing], build: RocmBuild, intent: RocmIntent
) -> list[PortabilityFinding]:
    path = compared.file.path
    if compared.after.stops_with_error:
        return [findings.cuda_only(path, missing, build, "it stops a ROCm build with `#error`")]
    missing = _used_elsewhere(path, missing, intent)
    meant = intent.why_meant(path, compared.statements)
    if meant is None and compared.lost_guards:
        meant = Evidence("The change removes a ROCm guard from this file.")
    if meant is None:
        why = "it has no ROCm arm, and neither shared code nor a ROCm test was found to load it on ROCm"
        unseen = "the patch does not show whether this one is meant for ROCm"
        return [findings.cuda_only(path, missing, build, why if build.tree else unseen)]
    was_broken = compared.before is not None and any(use.certain for use in compared.before.missing)
    if meant.inferred and was_broken:
        return [findings.cuda_only(path, missing, build, "hipcc could not build it before the change either")]
    # A ROCm arm is often copied along with other code.
    if (was_broken or compared.file.status == "added") and intent.callers.sources_kept_off([path]):
        return [findings.cuda_only(path, missing, build, "its callers keep it off ROCm")]
    if intent.includers_kept_off(path):
        return [findings.cuda_only(path, missing, build, "all that includes it is kept off ROCm")]
    entries = []
    for uses in _by_subject(missing):
        doubt = findings.doubt(uses[0]) or _unknowns(compared, uses[0], build)
        remark = doubt or meant.sentence + _caveat(uses[0], build)
        entries.append(findings.describe(path, uses, build, remark, sure=doubt is None))
    return entries


def _used_elsewhere(path: str, missing: list[Missing], intent: RocmIntent) -> list[Missing]:
    """Makes certain what lies in a header's function that a source meant for ROCm uses."""
    unused = {use.line for use in missing if use.unused == "function" and use.visibility.compiled}
    used: set[int | None] = set()
    for includer, outcome in intent.includers(path) if unused else ():
        lines = {use.own_line for use in outcome.missing if use.via == path and use.certain} & unused
        if lines and intent.why_meant(includer):
            used = set(lines)
            break
    return [replace(use, unused=None) if use.line in used else use for use in missing]


def _by_subject(missing: list[Missing]) -> list[list[Missing]]:
    """Groups masks, PTX, and the rest by include or by subject. A group keeps its certain uses, if any."""
    groups: dict[object, list[Missing]] = defaultdict(list)
    for use in sorted(missing, key=lambda use: not use.certain):
        group = groups[use.kind if use.kind in ("mask", "ptx") else use.line if use.via else use.subject]
        if not group or use.certain == group[0].certain:
            group.append(use)
    return list(groups.values())


def _unknowns(compared: Compared, use: Missing, build: RocmBuild) -> str | None:
    if compared.before is None:
        return "With no patch at hand, it is not known whether the change brought this."
    if use.kind == "name" and build.tree is None and not (compared.whole and build.settings.aliases):
        return "The patch does not show whether the shim, or the rest of this file, defines it."
    return None


def _caveat(use: Missing, build: RocmBuild) -> str:
    by_list = use.kind == "name" and build.tree is None
    return " That goes by the profile's list of aliases, as the shim is not at hand." if by_list else ""


def _unchecked_parts(compared: Compared, build: RocmBuild) -> list[PortabilityFinding]:
    file = compared.file
    if compared.whole or (file.status == "renamed" and not file.patch):
        return []
    if not file.hunks():
        return [findings.unseen_change(file.path)]
    macros = [name for guard in compared.lost_guards for _, name in guard.names if build.is_rocm_macro(name)]
    line = next((statement.line for statement in compared.statements if statement.line), 1)
    return [findings.lost_guard(file.path, line, macro) for macro in macros[:1]]


def _users_of_lost_names(
    files: list[Compared], build: RocmBuild, intent: RocmIntent, reported: set[tuple[str, str]]
) -> Iterator[PortabilityFinding]:
    """An alias that a header no longer has breaks files that the change does not touch."""
    lost = {name: f.file.path for f in files if f.before for name in f.before.provides - f.after.provides}
    if not lost or build.tree is None:
        return
    for path in build.tree.search(list(lost), build.settings.unhipified):
        statements = build.statements(path) if language_of(path) is C else []
        outcome = build.compile(path, statements)
        missing = [
            use
            for use in outcome.missing
            if use.certain and not use.via and (path, use.subject) not in reported
            if lost.get(use.subject) in outcome.includes
        ]
        if missing and not outcome.stops_with_error and intent.why_meant(path):
            for uses in _by_subject(missing):
                remark = f"The change takes it out of {code(lost[uses[0].subject])}."
                yield findings.describe(path, uses, build, remark, sure=True)


def _newly_loaded(
    change: Change, build: RocmBuild, now: Callers, before: Callers, reported: set[str]
) -> Iterator[PortabilityFinding]:
    """A new call, or a platform check that is gone, can take ROCm to a kernel that it never could build."""
    assert build.tree
    changed = [file for file in change.files if file.status != "removed" and file.path.endswith(".py")]
    backend = build.settings.backend
    changed = [f for f in changed if not is_test_support(f.path) or backend in now.modules.text(f.path)]
    if not changed:
        return
    skipped = reported | {file.path for file in change.files if file.status in ("added", "renamed")}
    sources = [p for p in build.tree.paths if matches(p, build.settings.unhipified) and language_of(p) is C]
    for path in sorted(set().union(*(sources_near(f, now.modules, sources) for f in changed)) - skipped):
        missing = [use for use in build.compile(path, build.statements(path)).missing if use.certain]
        if missing and (way := now.way_to_source(path)) and not before.way_to_source(path):
            remark = f"{who_loads(way)}, since this change."
            yield from (findings.describe(path, u, build, remark, sure=True) for u in _by_subject(missing))
