"""The other files that one file imports, includes or loads."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from amdbot.source.parse.languages import GO, JAVA, JAVASCRIPT, PYTHON, RUST, C, is_comment, language_of
from amdbot.source.patterns import any_of, listed
from amdbot.source.reach.codebase import Codebase, folders_above
from amdbot.source.reach.packages import go_links, java_links, rust_links

How = Literal["imports", "includes", "loads", "starts"]

_PACKAGE_LINKS = {RUST: rust_links, GO: go_links, JAVA: java_links}
_SYMBOLIC_LINK = "120000"
_IMPORT = re.compile(r"import\b[ \t]*(\([^()]*\)|(?:[^\n;\\]|\\\r?\n)*)")
_BEFORE_IMPORT = re.compile(r"(?:.*[:;])?\s*(?:from\s+([\w.]+)\s+)?")
_FOR_TYPES_ONLY = re.compile(r"^([ \t]*)if (?:\w+\.)?TYPE_CHECKING:.*\n(?:(?:\1[ \t].*|[ \t\r]*)\n)*+", re.M)
_DOTTED = re.compile(r"\.*[A-Za-z_]\w*(?:\.\w+)*(?=:\w+$|$)")
_FILE_NAME = re.compile(r"[\w./+-]*\w\.[A-Za-z]\w{0,5}")
_IMPORTS_BY_NAME = tuple(listed("links.imports_by_name"))
_RUN_AS_MODULE = ('"-m",', "'-m',")
_SCANS_PACKAGES = any_of("links.scans_packages")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<][^">\n]+)', re.M)
_RELATIVE_SCRIPT = re.compile(r"""["'](\.\.?(?:/[^"'\n]*)?)["']""")
_SCRIPT_ENDINGS = tuple(listed("links.script_endings"))


@dataclass
class PythonLinks:
    imports: list[str] = field(default_factory=list)
    """Dotted names. `from a import b` is `a.b`."""
    unguarded: list[str] = field(default_factory=list)
    quoted_modules: list[str] = field(default_factory=list)
    """Strings that may name a module, as in a table of lazy imports."""
    quoted_files: list[str] = field(default_factory=list)
    scans_packages: bool = False
    extends_path: bool = False


def links_of(path: str, codebase: Codebase) -> dict[str, How]:
    if codebase.tree.mode(path) == _SYMBOLIC_LINK:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), codebase.tree.read(path) or ""))
        return {target: "loads"} if target in codebase.paths else {}
    language = language_of(path)
    if language is PYTHON:
        return _resolve_python(_links_in(path, codebase), path, codebase)
    if language is C and (includes := codebase.parsed(path, list[str], _includes)):
        headers = (_header(name, path, codebase) for name in includes)
        return {header: "includes" for header in headers if header}
    if language is JAVASCRIPT and (script := codebase.parsed(path, list[str], _script_links)):
        stems = [posixpath.normpath(f"{posixpath.dirname(path) or '.'}/{name}") for name in script]
        options = (
            f"{stem.removesuffix('.js')}{ending}".removeprefix("./")
            for stem in stems
            for ending in _SCRIPT_ENDINGS
        )
        return {option: "imports" for option in options if option in codebase.paths}
    in_packages = _PACKAGE_LINKS.get(language) if language else None
    return dict.fromkeys(in_packages(path, codebase), "imports") if in_packages else {}


def direct_imports(path: str, codebase: Codebase) -> set[str]:
    """The modules that a Python file names, without the packages on the way to them."""
    links = _links_in(path, codebase)
    return {
        file
        for name in links.imports + links.quoted_modules
        for file in codebase.module(name, path).files[-1:]
    }


def exported_names(path: str, codebase: Codebase) -> set[str]:
    """The names that the packages around a module take from it."""
    names: set[str] = set()
    for package in (f"{folder}/__init__.py" for folder in folders_above(path)):
        links = _links_in(package, codebase)
        modules = (codebase.module(name, package) for name in links.imports)
        names.update(module.rest[0] for module in modules if module.rest and module.files[-1:] == (path,))
    return names


def unguarded_imports(path: str, codebase: Codebase) -> set[str]:
    """What importing a Python file always runs, as it stands outside any function, `if` or `try`."""
    links = _links_in(path, codebase)
    return {file for name in links.unguarded for file in codebase.module(name, path).files}


def stem_of(path: str) -> str:
    """What an import would call the file."""
    return posixpath.splitext(posixpath.basename(path.removesuffix("/__init__.py")))[0]


def named_file(name: str, user: str, codebase: Codebase) -> str | None:
    """A name as common as `config.json` counts only for a file close to its user."""
    file = codebase.nearest(name, user)
    if file is None or "/" in name or language_of(name) is C or name.startswith("test_"):
        return file
    close = posixpath.dirname(posixpath.dirname(user))
    return file if file.startswith(close) and not name.startswith("__") else None


def _links_in(path: str, codebase: Codebase) -> PythonLinks:
    return codebase.parsed(path, PythonLinks, _python_links) or PythonLinks()


def _python_links(text: str) -> PythonLinks:
    """By pattern, since a search reads thousands of files and parsing takes ten times as long."""
    skeleton = PYTHON.skeleton(text)
    running = _FOR_TYPES_ONLY.sub("", skeleton) if "TYPE_CHECKING" in skeleton else skeleton
    imports = list(_imported_names(running))
    links = PythonLinks(
        imports=[name for name, _ in imports],
        unguarded=[name for name, at_margin in imports if at_margin],
        scans_packages=bool(_SCANS_PACKAGES.search(skeleton)),
        extends_path="sys.path." in skeleton,
    )
    for token in PYTHON.tokens.finditer(text):
        if " " not in token[0] and len(token[0]) < 200 and not is_comment(token[0]):
            before = text[max(0, token.start() - 80) : token.start()].rstrip()
            _note_string(token[0].strip("\"'"), before, links)
    for names in (links.imports, links.quoted_modules, links.quoted_files):
        names[:] = dict.fromkeys(names)
    return links


def _imported_names(skeleton: str) -> Iterator[tuple[str, bool]]:
    """Each with whether its statement starts in the first column."""
    for statement in _IMPORT.finditer(skeleton):
        line = skeleton[max(0, statement.start() - 300) : statement.start()].rpartition("\n")[2]
        if not (start := _BEFORE_IMPORT.fullmatch(line)):
            continue
        module, members = start[1] or "", statement[1]
        prefix = module if not module or module.endswith(".") else f"{module}."
        for item in members.strip("()").replace("\\", " ").split(","):
            for name in item.split()[:1]:
                yield module if name == "*" else prefix + name, not line or line.startswith("from")


def _note_string(string: str, before: str, links: PythonLinks) -> None:
    if (dotted := _DOTTED.match(string)) and before.endswith(_IMPORTS_BY_NAME):
        links.imports.append(dotted[0])
    elif dotted and "." in string[1:] and not before.endswith(_RUN_AS_MODULE):
        links.quoted_modules.append(dotted[0])
    # An f-string's last piece still names a file, as in "{ROOT}/kernels/a.cuh".
    if "." in string and _FILE_NAME.fullmatch(name := string.rpartition("}/")[2]):
        links.quoted_files.append(name)


def _resolve_python(links: PythonLinks, path: str, codebase: Codebase) -> dict[str, How]:
    found: dict[str, How] = {}
    for name in links.imports:
        files = codebase.module(name, path).files
        if not files and links.extends_path:
            files = tuple(
                p for p in codebase.ending_in(f"{name.partition('.')[0]}.py") if not codebase.in_package(p)
            )
        found.update(dict.fromkeys(files, "imports"))
    for name in links.quoted_modules:
        module = codebase.module(name, path)
        if len(module.rest) < name.lstrip(".").count("."):
            found.update(dict.fromkeys(module.files, "imports"))
    loaded = [named_file(name, path, codebase) for name in links.quoted_files]
    for file in filter(None, loaded + (_scanned(links, path, codebase) if links.scans_packages else [])):
        found.setdefault(file, "loads")
    return found


def _scanned(links: PythonLinks, path: str, codebase: Codebase) -> list[str | None]:
    """A registry imports every module of the packages that it names, or else of its own."""
    named = (codebase.module(name, path).folder for name in links.quoted_modules)
    folders = set(filter(None, named)) or {posixpath.dirname(path)}
    starts = tuple(folders)
    modules = (file for file in codebase.paths if file.startswith(starts) and file.endswith(".py"))
    return [
        *sorted(file for file in modules if posixpath.dirname(file.removesuffix("/__init__.py")) in folders)
    ]


def _includes(text: str) -> list[str]:
    """Each with its opening `"` or `<`."""
    return _INCLUDE.findall(C.code(text))


def _header(include: str, path: str, codebase: Codebase) -> str | None:
    name = include[1:]
    # Else `<math.h>` would mean any file of that name.
    return codebase.nearest(f"include/{name}" if include[0] == "<" and "/" not in name else name, path)


def _script_links(text: str) -> list[str]:
    return _RELATIVE_SCRIPT.findall(JAVASCRIPT.code(text))
