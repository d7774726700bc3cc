"""Which of a job's functions a change bears on, and how to import them. Nothing is run."""

import ast
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from amdbot.config import Profile
from amdbot.source import Tree
from amdbot.source.portability.python_modules import Function, Module, Modules, import_path, name_of
from amdbot.source.reach.codebase import folders_above, reachable
from amdbot.source.reach.roles import is_test_support
from kernels_smoke.change import GitChange


@dataclass(frozen=True)
class Picked:
    path: str
    root: str
    """The folder that its package lies in."""
    functions: list[str]
    kernels: list[str]
    """The changed Triton kernels that the functions may launch."""
    unused: list[str]
    """The file's changed functions that they do not use."""

    @property
    def module(self) -> str:
        return ".".join(PurePosixPath(import_path(self.path)).relative_to(self.root).parts)

    def on_base(self, change: GitChange) -> "Picked | None":
        path = _old_path(change, self.path)
        functions = _defined(Modules(change.base).parsed(path), self.functions)
        root = _import_root(path, change.base, change.profile)
        return replace(self, path=path, root=root, functions=functions, kernels=[]) if functions else None


def pick(change: GitChange, names: list[str]) -> list[Picked]:
    """Each file that defines one of the functions, if it changed or they use a name from a file that did."""
    head, base = Modules(change.head), Modules(change.base)
    changed = {file.path for file in change.files if file.path.endswith(".py")}
    paths = change.head.search(names, ["*.py"]) if changed else {}
    picked = []
    for path in (path for path in paths if not is_test_support(path)):
        module = head.parsed(path)
        # A file that no longer parses defines nothing, and must fail rather than go unchecked.
        functions = _defined(module if module.root.body else base.parsed(_old_path(change, path)), names)
        used = reachable(
            (node for name in functions for node in module.top_level(name)), partial(_uses, module)
        )
        imported = {_home(head, module, node) for node in used if isinstance(node, ast.alias)}
        if not (functions and (files := sorted(changed & {path, *imported}))):
            continue
        edited = [f for p in files for f in _edited(head.parsed(p), base.parsed(_old_path(change, p)))]
        named = {name_of(node) for user in used if not _is_kernel(user) for node in ast.walk(user)}
        kernels = [f.name for f in edited if _is_kernel(f) and f.name in named]
        unused = [f.name for f in edited if f in module.parents and f not in used]
        picked.append(
            Picked(path, _import_root(path, change.head, change.profile), functions, kernels, unused)
        )
    return picked


def _defined(module: Module, names: list[str]) -> list[str]:
    return [name for name in names if any(isinstance(node, Function) for node in module.top_level(name))]


def _uses(module: Module, node: ast.AST) -> list[ast.AST]:
    """The definitions and imports that a function, a class or a module's variable names."""
    whole = module.parents[node] if isinstance(node, ast.Name) else node
    bindings = (b for name in ast.walk(whole) if isinstance(name, ast.Name) for b in module.bindings(name))
    return [b for b in bindings if isinstance(b, ast.alias) or module.scope_of(b) is module.root]


def _home(modules: Modules, module: Module, alias: ast.alias) -> str:
    name = module.imported_name(alias)
    return modules.path_of(name) or modules.path_of(name.rpartition("/")[0]) or ""


def _edited(after: Module, before: Module) -> list[Function]:
    old = {ast.dump(node) for node in before.root.body}
    return [node for node in after.root.body if isinstance(node, Function) and ast.dump(node) not in old]


def _is_kernel(node: ast.AST) -> bool:
    decorators = node.decorator_list if isinstance(node, Function) else []
    return any(name_of(d.func if isinstance(d, ast.Call) else d) == "jit" for d in decorators)


def _old_path(change: GitChange, path: str) -> str:
    return next((file.previous_path for file in change.files if file.path == path), None) or path


def _import_root(path: str, tree: Tree, profile: Profile) -> str:
    """The profile's nearest import root, else the folder above the outermost package."""
    folders = folders_above(path)
    packages = [index for index, folder in enumerate(folders[:-1]) if f"{folder}/__init__.py" in tree.paths]
    outside = folders[packages[-1] + 1 :] if packages else folders
    return next((folder for folder in outside[:-1] if folder in profile.paths.python_roots), outside[0])
