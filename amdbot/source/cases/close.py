"""The cases of a test file that bear on a change: those that it edits, or that name what it edits."""

import re

from amdbot.config import knowledge
from amdbot.model.source import CloseCases
from amdbot.source.cases.markers import Case, Cases, cases_in, whole_file
from amdbot.source.cases.own_markers import own_markers
from amdbot.source.parse.file_change import FileChange
from amdbot.source.reach.codebase import Codebase

_IMPORTS = re.compile(knowledge("coverage")["dropped"]["imports"])


def close_cases(test: str, change: FileChange, codebase: Codebase) -> CloseCases | None:
    """None when no case stands out from the file's others."""
    found = cases_in(whole_file(test, codebase.tree.read(test) or ""), own_markers(test, codebase))
    names = changed_names(change)
    cases = _edited(cases_in(change.old), found) if test == change.path else []
    cases = cases or [case for case in found.cases if not names.isdisjoint(_words(case))]
    by_kind: dict[str, list[str]] = {}
    for case in cases:
        by_kind.setdefault(_kind(case, found), []).append(case.name)
    return CloseCases.model_validate(by_kind) if cases else None


def changed_names(change: FileChange) -> set[str]:
    return {owner.name.rpartition(".")[2] for owner in change.definitions if "__" not in owner.name}


def _words(case: Case) -> list[str]:
    return re.findall(r"\w+", " ".join([case.head.replace(case.name, "", 1), *case.body]))


def _edited(old: Cases, new: Cases) -> list[Case]:
    """Empty if code around them is edited too, which the other cases may run."""
    known = {line for lines in old.shared.values() for line in lines}
    bodies = {(case.groups, case.name): (case.head, case.body) for case in old.cases}
    edited = [case for case in new.cases if bodies.get((case.groups, case.name)) != (case.head, case.body)]
    around = (line for groups, lines in new.shared.items() if groups in old.shared for line in lines)
    is_local = not old.cases or all(line in known or _IMPORTS.match(line) for line in around)
    return edited if is_local else []


def _kind(case: Case, found: Cases) -> str:
    above = ["", *case.groups]
    kinds = {m.kind for m in found.markers if m.case is case or (m.owner in above and not m.helper)}
    if "focused" not in kinds and any(marker.kind == "focused" for marker in found.markers):
        return "skipped"
    return next((kind for kind in ("skipped", "conditional") if kind in kinds), "plain")
