"""The sources that changed Python code may load: a quick guess by text, for `Callers` to settle."""

import re
from collections.abc import Iterator

from amdbot.model import ChangedFile
from amdbot.source.portability.python_modules import Modules, import_path
from amdbot.source.reach.roles import is_test_support

_FROM_IMPORT = re.compile(r"^[ \t]*+from (\.*+)([\w.]*+) import (\([^()]*+\)|.*+)", re.M)
_SOURCE = re.compile(r"""["']([\w./-]++(?<=[hup]))["']""")


def sources_near(file: ChangedFile, modules: Modules, sources: list[str]) -> set[str]:
    """Those that the file names, or a module from which its changed lines use a name."""
    text = modules.text(file.path)
    # To register a test for ROCm changes none of the lines that call the kernel.
    changed = text if is_test_support(file.path) else "\n".join(hunk.new.text for hunk in file.hunks())
    loaders = {file.path, *_imported(file.path, text, set(re.findall(r"\w+", changed)), modules)}
    endings = tuple(f"/{name}" for loader in loaders for name in _SOURCE.findall(modules.text(loader)))
    return {source for source in sources if f"/{source}".endswith(endings)}


def _imported(path: str, text: str, words: set[str], modules: Modules) -> Iterator[str]:
    for dots, dotted, imported in _FROM_IMPORT.findall(text):
        if words.isdisjoint(names := re.findall(r"\w+", imported)):
            continue
        package = path.split("/")[: -len(dots)] if dots else []
        if not (home := modules.path_of("/".join([*package, *filter(None, dotted.split("."))]))):
            continue
        yield home
        if home.endswith("__init__.py"):
            yield from filter(None, (modules.path_of(f"{import_path(home)}/{name}") for name in names))
            yield from modules.defining(home, names)
