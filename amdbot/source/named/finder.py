"""Follows a changed file's keys, switches and names to the tests that use them."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Literal, NamedTuple

from amdbot.config import knowledge
from amdbot.prose import code
from amdbot.source.named.mentions import TestText, fold, telling_words, tests_naming
from amdbot.source.named.registries import Entry, entries_in
from amdbot.source.named.spelling import Name, Rivals, parse_name
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.links import direct_imports, stem_of, unguarded_imports
from amdbot.source.reach.roles import is_ci_file, is_helper, is_test_support

MAX_USERS = 12
"""Of the files that name a module, so many are searched for registries, the nearest first."""
FEW_USERS = 3
"""A module with no more importers than this is taken to be their helper."""

FEW_KEYS = 4

_NAMES = knowledge("coverage")["names"]
_MODEL_CLASS = re.compile(rf"^class (\w+?)(?:{_NAMES['class_suffix']})(\w*)", re.M)
_CLASS = re.compile(r"^class ([A-Z]\w+)", re.M)
_MODEL_KEY = re.compile(rf"{_NAMES['class_suffix']}|{_NAMES['key_suffix']}")


class Link(NamedTuple):
    """How close a test is to a file, and why."""

    score: int
    how: Literal["changed", "imports", "selects", "named"]
    via: str
    not_on: tuple[str, ...] = ()
    """The hardware on which the name leads to another file."""


class _Key(NamedTuple):
    entry: Entry
    context: set[str]
    """The words that an option of its registry may have."""
    not_on: tuple[str, ...]


@dataclass
class _Handles:
    """What leads to one module."""

    entries: list[_Key] = field(default_factory=list)
    names: set[Name] = field(default_factory=set)
    rivals: Rivals = field(default_factory=lambda: Rivals([]))
    importers: list[str] = field(default_factory=list)
    is_model: bool = False

    @property
    def is_helper(self) -> bool:
        return not (self.entries or self.is_model) and len(self.importers) <= FEW_USERS

    @property
    def has_one_job(self) -> bool:
        """With many keys it holds a registry's classes, and what it imports may serve any of them."""
        return len({each.entry.key for each in self.entries}) <= FEW_KEYS

    @property
    def words(self) -> set[str]:
        return {fold(each.entry.key) for each in self.entries} | {name[0].word for name in self.names}


def links_by_name(
    modules: list[str], tests: Collection[str], codebase: Codebase
) -> dict[str, dict[str, Link]]:
    """By module, and then by test. A module that has no handle takes the tests of its few importers."""
    finder = _Finder(codebase)
    handles = finder.handles([module for module in modules if module in finder.product])
    helpers = {
        module: [user for user in each.importers if module in unguarded_imports(user, codebase)]
        for module, each in handles.items()
        if each.is_helper
    }
    handles |= finder.handles(sorted({user for users in helpers.values() for user in users} - handles.keys()))
    naming = tests_naming({word for each in handles.values() for word in each.words}, tests, codebase)
    own = {module: _links(each, naming) for module, each in handles.items()}
    return own | {
        helper: {
            test: link._replace(score=link.score - 1, via=f"{link.via} (through {code(_short(user))})")
            for user in users
            if handles[user].has_one_job
            for test, link in own[user].items()
        }
        | own[helper]
        for helper, users in helpers.items()
    }


def _links(handles: _Handles, naming: dict[str, list[TestText]]) -> dict[str, Link]:
    near = {test for word in handles.words for test in naming[word]}
    return {t.path: max(links) for t in near if (links := list(_links_of(t, handles))) and t.is_live}


def _links_of(test: TestText, handles: _Handles) -> Iterator[Link]:
    for entry, context, not_on in handles.entries:
        if setting := test.setting(entry, context):
            in_title = f"_{fold(entry.key)}" in fold(test.titles[0])
            yield Link(4 - entry.is_switch + 2 * in_title, "selects", f"sets {code(setting)}", not_on)
    if not handles.names:
        return
    ids = [each for each in test.model_ids if handles.names & handles.rivals.meant_by(each)]
    telling = {name for name in handles.names if ids or _is_telling(name)}
    titles = [each for each in test.titles if telling & handles.rivals.meant_by(each)]
    if ids:
        yield Link(3 + 2 * bool(titles) + (len(ids) == len(test.model_ids)), "named", f"names {code(ids[0])}")
    # A test whose models are all others' is theirs, whatever it is called.
    elif titles and test.has_model and not any(map(handles.rivals.meant_by, test.model_ids)):
        yield Link(2, "named", f"is called {code(titles[0])}")


def _is_telling(name: Name) -> bool:
    """A single plain word, such as `opt` or `clip`, may mean anything in a test's name."""
    return any(part.version for part in name) or sum(len(part.word) > 2 for part in name) > 1


class _Finder:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self.product = {
            path
            for path in codebase.tree.paths
            if path.endswith(".py") and not (is_test_support(path) or is_ci_file(path, codebase))
        }
        self._exported_classes = cache(self._find_exported_classes)
        self._rivals = cache(self._rivals_in)
        self._entries = cache(self._entries_by_module)

    def handles(self, modules: list[str]) -> dict[str, _Handles]:
        packages = {module: self._quoted_package(module) for module in modules}
        exports = {module: self._exported_classes(module) for module in modules}
        users = self._holders(
            {*map(stem_of, modules), *filter(None, packages.values()), *chain(*exports.values())}
        )
        return {
            m: self._handles(
                m,
                users[stem_of(m)],
                [p for name in exports[m] for p in users[name]],
                bool(users.get(packages[m])),
            )
            for m in modules
        }

    def _find_exported_classes(self, module: str) -> list[str]:
        """Its classes, if its package imports it, so that a registry need not name the module."""
        if module not in direct_imports(
            posixpath.join(posixpath.dirname(module), "__init__.py"), self._codebase
        ):
            return []
        return _CLASS.findall(self._codebase.tree.read(module) or "")

    def _handles(
        self, module: str, holders: list[str], by_class: list[str], in_named_package: bool
    ) -> _Handles:
        """`holders` name the module, and `by_class` the classes that its package hands on."""
        codebase, handles = self._codebase, _Handles()
        holders = sorted(set(holders) - {module}, key=lambda path: _distance(path, module))
        handles.importers = [p for p in holders[: 4 * MAX_USERS] if module in direct_imports(p, codebase)]
        tables = [
            path
            for path in holders
            if re.search("regist|factory|__init__", posixpath.basename(path))
            or (path not in handles.importers and posixpath.dirname(path) == posixpath.dirname(module))
        ]
        text = codebase.tree.read(module) or ""
        is_model = bool(re.search(_NAMES["entry"], text) or _MODEL_CLASS.search(text))
        is_private, registries = len(handles.importers) <= FEW_USERS, []
        by_class = sorted(set(by_class), key=lambda path: _distance(path, module))
        for user in dict.fromkeys(
            [module, *tables[:MAX_USERS], *handles.importers[:MAX_USERS], *by_class[:MAX_USERS]]
        ):
            for entry, target in self._entries(user).get(module, []):
                if _MODEL_KEY.search(entry.key):
                    handles.names.add(parse_name(_MODEL_KEY.sub("", entry.key)))
                    registries.append(user)
                elif user == module and is_model:
                    continue  # Its own table, such as of its kinds of layer.
                # A branch imports many a shared function that it does not choose.
                elif is_private or (re.search(r"[.:][A-Z]", target) and not entry.is_switch):
                    context = telling_words(*entry.words, user, module)
                    handles.entries.append(_Key(entry, context, tuple(entry.not_on.get(target, ()))))
        handles.is_model = is_model or bool(handles.names)
        if handles.is_model or (in_named_package and "\nclass " in text and not is_helper(module)):
            handles.names |= self._names(module)
            handles.rivals = self._rivals(posixpath.dirname(module), *sorted(set(registries)))
        handles.names = {name for name in handles.names if name}
        return handles

    def _entries_by_module(self, path: str) -> dict[str, list[tuple[Entry, str]]]:
        """Each with its target in that module."""
        found: dict[str, list[tuple[Entry, str]]] = {}
        for entry in self._codebase.parsed(path, list[Entry], entries_in) or []:
            for target in entry.targets:
                if target[0] == ":":
                    found.setdefault(path, []).append((entry, target))
                    continue
                module = self._codebase.module(target, path)
                # A table may name the modules beside it.
                module = module if module.files else self._codebase.module(f".{target}", path)
                for file in (
                    each for last in module.files[-1:] for each in {last, *self._definers(last, target)}
                ):
                    found.setdefault(file, []).append((entry, target))
        return found

    def _definers(self, package: str, target: str) -> list[str]:
        """The module that defines a class which the package hands on."""
        modules = direct_imports(package, self._codebase) if package.endswith("/__init__.py") else ()
        return [module for module in modules if target.rpartition(".")[2] in self._exported_classes(module)]

    def _names(self, module: str) -> set[Name]:
        classes = self._codebase.parsed(module, list[str], _model_classes) or []
        is_general = is_helper(module) or not telling_words(stem_of(module))
        return set(map(parse_name, classes if is_general else [stem_of(module), *classes]))

    def _rivals_in(self, folder: str, *registries: str) -> Rivals:
        siblings = [path for path in self._codebase.in_folder(folder) if path in self.product]
        keys = (e.key for path in registries for found in self._entries(path).values() for e, _ in found)
        names = [parse_name(_MODEL_KEY.sub("", key)) for key in keys]
        return Rivals([*names, *(name for path in siblings for name in self._names(path))])

    def _quoted_package(self, module: str) -> str:
        """How code would name the module's package to have all of it imported."""
        folder = posixpath.dirname(module)
        roots = [root for root in self._codebase.roots if not root or folder.startswith(f"{root}/")]
        package = folder[len(max(roots, key=len, default="")) :].strip("/").replace("/", ".")
        return f'("{package}"' if "." in package else ""

    def _holders(self, words: set[str]) -> dict[str, list[str]]:
        """By word, the product's files that have it where a module's name may stand."""
        from ahocorasick_rs import AhoCorasick

        found: dict[str, list[str]] = {word: [] for word in words}
        ends = [
            (".", " "),
            (".", "."),
            (".", '"'),
            (".", "'"),
            (".", ":"),
            (".", "\n"),
            ('"', '"'),
            ("'", "'"),
        ]
        ends += [("import ", ""), ("from ", " "), ("  ", ",\n")]
        forms = {f"{a}{word}{b}": word for word in words for a, b in ([("", "")] if "(" in word else ends)}
        automaton = AhoCorasick(list(forms))
        for path in self.product if words else ():
            held = automaton.find_matches_as_strings(self._codebase.tree.read(path) or "", overlapping=True)
            for word in {forms[form] for form in held}:
                found[word].append(path)
        return found


def _short(path: str) -> str:
    return f"{stem_of(path)}/" if path.endswith("/__init__.py") else posixpath.basename(path)


def _model_classes(text: str) -> list[str]:
    return [f"{start}_{end}" for start, end in _MODEL_CLASS.findall(text)]


def _distance(path: str, module: str) -> tuple[int, int, str]:
    return -posixpath.commonprefix([path, module]).count("/"), path.count("/"), path
