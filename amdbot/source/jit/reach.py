"""Which JIT modules a change reaches, and which of them to build first."""

import re
from collections import Counter
from functools import cache, cached_property
from posixpath import basename

from amdbot.config import Profile
from amdbot.model import ChangedFile
from amdbot.source.git.tree import Tree
from amdbot.source.jit.modules import JitModule, JitModules, Unit
from amdbot.source.parse.definitions import owners_of
from amdbot.source.parse.languages import C, language_of
from amdbot.source.parse.python_ast import parse_python

_WORD = re.compile(r"[A-Za-z_]\w{2,}")


class JitChange:
    def __init__(self, files: list[ChangedFile], head: Tree, base: Tree, profile: Profile) -> None:
        self.head, self.base = JitModules(head, profile), JitModules(base, profile)
        self._files = {file.path: file for file in files}
        self._touched = {path for file in files for path in (file.path, file.previous_path) if path}
        self._code = cache(lambda path: C.code(head.read(path) or ""))
        self.added_lines = cache(self._added_lines)
        self._words = cache(lambda path: set(_WORD.findall(self._code(path))))

    @cached_property
    def direct(self) -> list[JitModule]:
        """The modules whose own source or loader changed."""
        return [
            m for m in self.head.all() if any(map(self._is_edited, m.sources)) or self._loads_otherwise(m)
        ]

    @cached_property
    def indirect(self) -> list[JitModule]:
        """Those that only include a changed file, or were moved, in the order in which to sample them."""
        others = (module for module in self.head.all() if module not in self.direct)
        return self._most_telling_first([m for m in others if self._files_of(m) & self._touched])

    def unloaded(self) -> list[str]:
        """The edited sources and headers that belong to no module."""
        loaded = {path for module in self.direct + self.indirect for path in self.head.files_of(module)}
        edited = (path for path in self._files if self._is_edited(path) and path in self.head.tree.paths)
        device = (path for path in edited if path.endswith((".cu", ".cuh", ".hip")))
        return [path for path in device if path.startswith(self.head.folders) and path not in loaded]

    def unreadable(self) -> list[str]:
        """The changed files that name the loader, and that this Python cannot parse."""
        changed = (path for path in self.head.loader_files if path in self._touched)
        return [path for path in changed if not parse_python(self.head.tree.read(path) or "")]

    def before(self, module: JitModule) -> JitModule | None:
        """The same module at the base, where its loader and sources may have lain elsewhere."""
        sources = tuple(map(self.previous_path, module.sources))

        def likeness(old: JitModule) -> tuple[bool, ...]:
            exports = [{name for unit in m.units for name, _ in unit.wrappers} for m in (old, module)]
            return old.sources == sources, old.function == module.function, exports[0] == exports[1]

        own = self.base.in_file(self.previous_path(module.path))
        if found := [old for old in own if old.sources == sources or old.function == module.function]:
            best = max(found, key=likeness)
            return best if any(likeness(best)[1:]) else None
        moved = (
            old for path in sorted(self._touched) if path.endswith(".py") for old in self.base.in_file(path)
        )
        return max((old for old in moved if sum(likeness(old)) >= 2), key=likeness, default=None)

    def added_units(self, module: JitModule) -> list[Unit]:
        """Those that the Python now asks for beside the old ones, as by a call with another constant."""
        old = self.before(module) if module.python_files & self._touched else None
        asked = {(unit.wrappers, unit.flags) for unit in old.units} if old else set()
        added = [unit for unit in module.units if (unit.wrappers, unit.flags) not in asked]
        return added if len(added) < len(module.units) else []

    def previous_path(self, path: str) -> str:
        return (path in self._files and self._files[path].previous_path) or path

    def _added_lines(self, path: str) -> set[int]:
        hunks = self._files[path].hunks() if path in self._files else []
        return {line for hunk in hunks for block in hunk.blocks for line in block.added}

    def edits(self, path: str, first: int, last: int) -> bool:
        """Whether the change adds one of these lines, or removes one from between them."""
        for hunk in self._files[path].hunks() if path in self._files else []:
            number = hunk.new.start
            for line in hunk.lines:
                if line[0] != " " and first + (line[0] == "-") <= number <= last:
                    return True
                number += line[0] != "-"
        return False

    def mentions(self, pattern: str) -> bool:
        """Whether a C or C++ file that the change edits matches the regular expression."""
        edited = (path for path in self._files if language_of(path) is C and self._is_edited(path))
        return any(re.search(pattern, self._code(path)) for path in edited)

    def _is_edited(self, path: str) -> bool:
        return path in self._touched and self.head.tree.blob(path) != self.base.tree.blob(
            self.previous_path(path)
        )

    def _loads_otherwise(self, module: JitModule) -> bool:
        """Whether the Python now asks for other wrappers or flags, or for sources that it did not."""
        if not module.python_files & self._touched:
            return False
        if (old := self.before(module)) is None or not module.sources:
            return True
        asked = [{(unit.wrappers, unit.flags) for unit in m.units} for m in (module, old)]
        folders = [set(map(basename, m.units[0].include_dirs)) for m in (module, old)]
        same_sources = tuple(map(self.previous_path, module.sources)) == old.sources
        return old.barred > module.barred or not (
            asked[0] <= asked[1] and folders[0] == folders[1] and same_sources
        )

    def _files_of(self, module: JitModule) -> set[str]:
        """A header that the change removes still counts."""
        return self.head.files_of(module, also=self._touched)

    def _most_telling_first(self, modules: list[JitModule]) -> list[JitModule]:
        """Each next one uses the most of the changed names that those before it use least.

        A template shows its errors only where it is used, and a rare name says more than a common one.
        """
        changed = {path: self._changed_names(path) for path in self._touched if language_of(path) is C}
        topics = []
        for module in modules:
            files = self._files_of(module)
            names = {name for path in files & changed.keys() for name in changed[path]}
            used = {word for path in files - changed.keys() for word in self._words(path) & names}
            topics.append(used | (files & changed.keys()) | {f"source {source}" for source in module.sources})
        users, chosen = Counter(topic for own in topics for topic in own), Counter[str]()

        def worth(index: int) -> float:
            weights = (0.05 if t.startswith("source ") else 1 / users[t] for t in topics[index])
            return sum(w / 4 ** chosen[t] for w, t in zip(weights, topics[index], strict=True))

        waiting, order = list(range(len(modules))), []
        while waiting:
            waiting.remove(best := max(waiting, key=worth))
            chosen.update(topics[best])
            order.append(modules[best])
        return order

    def _changed_names(self, path: str) -> set[str]:
        """The words of the changed lines, and the names of the definitions around them."""
        hunks = self._files[path].hunks() if path in self._files else []
        owners = owners_of(path, self.head.tree.read(path) or "") if hunks else []
        lines = [line[1:] for hunk in hunks for line in hunk.lines if line[0] in "+-"]
        shown = (range(hunk.new.start, hunk.new.start + len(hunk.new.lines)) for hunk in hunks)
        lines += [
            owners[number - 1].name for numbers in shown for number in numbers if 0 < number <= len(owners)
        ]
        return set(_WORD.findall(C.code("\n".join(lines))))
