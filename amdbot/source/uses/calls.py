"""The changed definitions and data files that a test uses. This blames, so a doubtful use is left out."""

import posixpath
from collections import defaultdict, deque
from collections.abc import Iterable

from amdbot.model import Call
from amdbot.source.parse.outline import MODULE, Definition, Differences
from amdbot.source.patterns import any_of, listed
from amdbot.source.uses.cases import TestCode
from amdbot.source.uses.changes import Changes
from amdbot.source.uses.data import DataFiles
from amdbot.source.uses.graph import WHOLE, Graph, Symbol

MAX_DEPTH = 4
"""How many definitions may stand between the test and a call."""
MAX_FILES = 40
MAX_CALLS = 10

_IMPLICIT = any_of("calls.implicit")
_LISTS_MEMBERS = set(listed("calls.lists_members"))

Way = tuple[str, ...]


class CallSearch:
    """A search by breadth. A member counts once its class is in use and some code names it."""

    def __init__(self, graph: Graph, changes: Changes, data: DataFiles) -> None:
        self._graph, self._changes, self._data = graph, changes, data
        self.ways: dict[Symbol, Way] = {}
        """Every definition that `run` got to, with the functions on the way."""
        self._pending: deque[Symbol] = deque()
        self._files: set[str] = set()
        self._named: dict[str, Way] = {}
        self._waiting: dict[str, list[tuple[Symbol, Way]]] = defaultdict(list)
        self._calls: dict[Symbol, Call] = {}

    def run(self, code: TestCode) -> list[Call]:
        starts = [*code.functions, *code.around, *code.classes]
        if not (code.functions or code.classes):  # It failed while it was imported.
            starts = [module := Symbol(code.path, MODULE)]
            for name in (self._graph.definition(module) or Definition("module", 1)).imports:
                self._reach((s for s in self._graph.imported(name, code.path) if self._is_missing(s)), ())
        self._reach(starts, ())
        self._reach(
            (Symbol(p, n) for p in self._graph.providers(code.path) for n in code.unknown_fixtures), ()
        )
        while self._pending:
            symbol = self._pending.popleft()
            way = self.ways[symbol]
            if symbol not in code.functions and self._changes.alters(symbol):
                self._note(symbol, way, self._changes.line(symbol))
            if symbol.path in self._files or len(self._files) < MAX_FILES:
                self._files.add(symbol.path)
                if definition := self._graph.definition(symbol):
                    self._follow(symbol, definition, way, is_start=symbol in starts)
        return sorted(self._calls.values(), key=lambda call: len(call.through))[:MAX_CALLS]

    def _follow(self, symbol: Symbol, definition: Definition, way: Way, *, is_start: bool) -> None:
        if definition.kind == "class":
            self._offer_members(symbol, way)
        onward = way if is_start or definition.kind == "class" else (*way, symbol.name)
        if len(onward) > MAX_DEPTH:
            return
        for used in self._graph.uses(symbol):
            if used.name == WHOLE:
                self._use_module(used.path, definition, onward)
            elif used.path:
                self._reach([used], onward)
            elif submodule := self._data.submodule_of(used.name):
                self._note(Symbol(submodule, used.name), onward)
        for member in definition.members:
            self._named.setdefault(member, onward)
            for waiting, its_way in self._waiting.pop(member, ()):
                self._reach([waiting], max(onward, its_way, key=len))
        self._follow_to_other_files(symbol, definition, onward)

    def _follow_to_other_files(self, symbol: Symbol, definition: Definition, onward: Way) -> None:
        for name in (*definition.references, *definition.members):
            if path := self._changes.native_symbols.get(name):
                self._note(Symbol(path, name), onward)
        for path, between in self._data.named_by(symbol.path, definition):
            self._note(Symbol(path, posixpath.basename(path)), (*onward, *between))

    def _offer_members(self, owner: Symbol, way: Way) -> None:
        changed = (self._changes.differences(owner.path) or Differences()).changed
        removed = [Symbol(owner.path, name) for name in changed if name.rpartition(".")[0] == owner.name]
        for member in dict.fromkeys([*self._graph.members(owner), *removed]):
            name = member.name.rpartition(".")[2]
            if name in self._named or name == owner.name or _IMPLICIT.fullmatch(name):
                self._reach([member], max(way, self._named.get(name, ()), key=len))
            else:
                self._waiting[name].append((member, way))

    def _use_module(self, path: str, user: Definition, way: Way) -> None:
        """As `dir(module)` and `patch.object(module, "name")` do."""
        changed = (self._changes.differences(path) or Differences()).changed
        takes_all = not _LISTS_MEMBERS.isdisjoint([*user.references, *user.members])
        self._reach((Symbol(path, name) for name in changed if takes_all or name in user.strings), way)

    def _is_missing(self, symbol: Symbol) -> bool:
        return self._changes.alters(symbol) and self._changes.line(symbol) is None

    def _reach(self, symbols: Iterable[Symbol], way: Way) -> None:
        for symbol in symbols:
            if symbol not in self.ways:
                self.ways[symbol] = way
                self._pending.append(symbol)

    def _note(self, symbol: Symbol, way: Way, line: int | None = None) -> None:
        path = self._changes.files[symbol.path].path
        name = posixpath.basename(symbol.path) if symbol.name in (WHOLE, MODULE) else symbol.name
        line = line if path == symbol.path else None
        module = self._graph.definition(Symbol(symbol.path, MODULE))
        is_import = module and symbol.name in module.bindings and not self._graph.definition(symbol)
        call = Call(
            name=name, path=path, line=line, through=list(way), what="import" if is_import else "definition"
        )
        self._calls.setdefault(symbol, call)
