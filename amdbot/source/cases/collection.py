"""What the tree says of how a runner finds a test file, for the logs that do not name it."""

import configparser
import posixpath
import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from amdbot.config import knowledge, matches
from amdbot.model import Collection
from amdbot.source.cases.markers import Case, cases_in, is_collected, whole_file
from amdbot.source.cases.own_markers import own_markers
from amdbot.source.parse.languages import GO, JAVA, JAVASCRIPT, PYTHON, RUST, C, language_of
from amdbot.source.parse.safe_yaml import items, load_yaml, table
from amdbot.source.reach.codebase import Codebase, folders_above
from amdbot.source.reach.links import direct_imports, stem_of
from amdbot.source.reach.roles import is_test_support

MAX_CASES = 30

_RUNNERS = knowledge("coverage")["runners"]
_MODULE = re.compile(r"((?:#\[.{0,200}\]\s*){0,5})(?:pub\S* )?mod (\w+);")


def collection_of(path: str, codebase: Codebase) -> Collection | None:
    describe = {PYTHON: _pytest, RUST: _cargo, GO: _go, JAVASCRIPT: _script, JAVA: _surefire, C: _gtest}
    language, text = language_of(path), codebase.tree.read(path)
    if language not in describe or not text:
        return None
    found = cases_in(whole_file(path, text), own_markers(path, codebase))
    marked = {marker.owner for marker in found.markers}
    cases = [case for case in found.cases if marked.isdisjoint(["", case.name, *case.groups])]
    collection = describe[language](path, text, cases[:MAX_CASES], codebase)
    is_idle = found.cases and not any(is_collected(case, found, language, [text]) for case in found.cases)
    return collection.model_copy(update={"hidden": True}) if is_idle else collection


def step_folders(codebase: Codebase) -> dict[str, list[str]]:
    """A log does not show a step's `working-directory`."""
    workflows = [path for path in codebase.tree.paths if matches(path, [".github/*.yml", ".github/*.yaml"])]
    texts = [codebase.tree.read(path) or "" for path in workflows]
    folders: dict[str, set[str]] = defaultdict(set)
    for text in sorted(texts, key=lambda text: "working-directory" not in text):
        if "working-directory" in text or any(line in text for line in folders):
            for script, folder in _steps(table(load_yaml(text))):
                if "working-directory" in text or _first_line(script) in folders:
                    folders[_first_line(script)].add(folder)
    return {line: sorted(found) for line, found in folders.items() if found != {""}}


def _first_line(script: str) -> str:
    return script.strip().partition("\n")[0].strip()


def _steps(workflow: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for job in map(table, [*table(workflow.get("jobs")).values(), workflow.get("runs")]):
        defaults = [table(table(each.get("defaults")).get("run")) for each in (job, workflow)]
        for step in map(table, items(job.get("steps"))):
            folders = (each.get("working-directory") for each in (step, *defaults))
            if isinstance(step.get("run"), str):
                yield step["run"], str(next(filter(None, folders), ""))


def _beside(path: str, name: str, codebase: Codebase) -> dict[str, str]:
    """By folder, the text of each file of that name above the path, the nearest first."""
    texts = {folder: codebase.tree.read(posixpath.join(folder, name)) for folder in folders_above(path)}
    return {folder: text for folder, text in texts.items() if text is not None}


def _pytest(path: str, text: str, cases: list[Case], codebase: Codebase) -> Collection:
    runner, settings = _RUNNERS["pytest"], list(_pytest_settings(path, codebase))
    hooks = list(_beside(path, "conftest.py", codebase).values())
    helpers = [codebase.tree.read(p) or "" for p in direct_imports(path, codebase) if is_test_support(p)]
    code = PYTHON.code("\n".join([text, *hooks, *helpers]))

    def values(key: str) -> list[str]:
        return [word for _, each in settings for word in each.get(key, [])]

    folders = [*folders_above(path), *path.split("/")[:-1]]
    return Collection(
        runner="pytest",
        cases=[] if re.search(runner["skips_whole"], code) else [case.name for case in cases],
        default_paths={folder: each["testpaths"] for folder, each in settings if "testpaths" in each},
        options=values("addopts"),
        hidden=bool(
            not matches(posixpath.basename(path), values("python_files") or runner["files"])
            or any(matches(folder, values("norecursedirs") or runner["not_entered"]) for folder in folders)
            or (
                values("python_functions")
                and not any(matches(c.name, [f"{p}*" for p in values("python_functions")]) for c in cases)
            )
            or re.search(runner["hides"], PYTHON.code("\n".join([text, *hooks])))
        ),
        may_skip=bool(re.search(runner["skips"], code)),
    )


def _pytest_settings(path: str, codebase: Codebase) -> Iterator[tuple[str, dict[str, list[str]]]]:
    for name in ("pyproject.toml", "pytest.toml", *_RUNNERS["pytest"]["sections"]):
        for folder, text in _beside(path, name, codebase).items():
            try:
                section = _pytest_section(name, text) if "pytest" in text else {}
                yield folder, {key: _words(value) for key, value in section.items()}
            except (ValueError, configparser.Error, RecursionError):
                yield folder, {"addopts": ["--unreadable"]}


def _pytest_section(name: str, text: str) -> dict[str, Any]:
    if name.endswith(".toml"):
        document = tomllib.loads(text)
        section = table(table(document.get("tool", document)).get("pytest"))
        section = table(section.get("ini_options", section))
    else:
        parser, title = configparser.RawConfigParser(strict=False), _RUNNERS["pytest"]["sections"][name]
        parser.read_string(text)
        section = dict(parser[title]) if title in parser else {}
    return {
        key: value for key, value in section.items() if re.match("addopts|testpaths|norecurse|python_f", key)
    }


def _words(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else shlex.split(str(value))


def _cargo(path: str, text: str, cases: list[Case], codebase: Codebase) -> Collection:
    manifests = _beside(path, "Cargo.toml", codebase)
    root = next(iter(manifests), "")
    modules = _modules(path)
    # Cargo prints no file, so a name that another crate or target has too shows nothing.
    twins = [
        p
        for p in codebase.listed("rust", lambda p: p.endswith(".rs"))
        if p != path and _modules(p) == modules
    ]
    taken = {name for twin in twins for name in codebase.parsed(twin, list[str], _case_names) or ()}
    parents = (
        codebase.tree.read(folder + end) or ""
        for folder in folders_above(path)
        for end in (".rs", "/mod.rs", "/lib.rs", "/main.rs")
    )
    declarations = {name: marks for parent in parents for marks, name in _MODULE.findall(parent)}
    marks = [declarations.get(module, "cfg(absent)") for module in modules]
    settings = [re.sub(r"(?m)^\[target\..*", "", manifest) for manifest in manifests.values()]
    return Collection(
        runner="cargo",
        cases=["::".join([*modules, *case.groups, case.name]) for case in cases if case.name not in taken],
        root=root,
        hidden=not path[len(root) :].lstrip("/").startswith(("src/", "tests/"))
        or any(re.search(_RUNNERS["cargo"]["hides"], each) for each in (text, *marks, *settings)),
    )


@lru_cache(maxsize=8192)
def _modules(path: str) -> tuple[str, ...]:
    """A Rust file's place in its target."""
    inside = re.sub(r".*?(?:^|/)(?:src/bin/[^/]+|tests/[^/]+|src)(?:/|$)", "", path, count=1)
    return tuple(
        part for part in inside.removesuffix(".rs").split("/") if part not in ("", "lib", "main", "mod")
    )


def _case_names(text: str) -> list[str]:
    return [case.name for case in cases_in(whole_file(".rs", text)).cases] if "test" in text else []


def _go(path: str, text: str, cases: list[Case], codebase: Codebase) -> Collection:
    runner, folder = _RUNNERS["go"], posixpath.dirname(path)
    root, manifest = next(iter(_beside(path, "go.mod", codebase).items()), ("", ""))
    module = re.search(r"(?m)^module\s+(\S+)", manifest)
    others = [p for p in codebase.in_folder(folder) if p.endswith("_test.go")][:MAX_CASES]
    texts = {other: codebase.tree.read(other) or "" for other in others}
    # Only `-v` shows a skip, so one in any helper of the package may have been taken.
    markers = (m for p, t in texts.items() if ".Skip" in t for m in cases_in(whole_file(p, t)).markers)
    return Collection(
        runner="go",
        cases=[case.name for case in cases],
        unit=f"{module[1]}/{folder[len(root) :].strip('/')}".rstrip("/") if module else "",
        root=root,
        hidden=bool(
            not cases
            or re.search(runner["hides"], text)
            or re.search(runner["for_one_platform"], path)
            or any(not marker.owner for marker in markers)
        ),
    )


def _script(path: str, text: str, cases: list[Case], codebase: Codebase) -> Collection:
    runner, manifests = _RUNNERS["script"], _beside(path, "package.json", codebase)
    files = (file for folder in folders_above(path) for file in codebase.in_folder(folder))
    settings = [
        codebase.tree.read(f) or "" for f in files if re.fullmatch(runner["settings"], posixpath.basename(f))
    ]
    settings += [manifest.partition('"jest": {')[2] for manifest in manifests.values()]
    return Collection(
        runner="script",
        cases=[case.name for case in cases],
        root=next(iter(manifests), ""),
        hidden=not matches(posixpath.basename(path), runner["files"])
        or any(re.search(runner["hides"], each) for each in settings),
        may_skip=bool(re.search(runner["skips"], JAVASCRIPT.skeleton(text))),
    )


def _surefire(path: str, text: str, cases: list[Case], codebase: Codebase) -> Collection:
    unit = ".".join([*re.findall(r"(?m)^package ([\w.]+)", text)[:1], stem_of(path)])
    return Collection(runner="surefire", cases=[f"{stem_of(path)}.{case.name}" for case in cases], unit=unit)


def _gtest(path: str, text: str, cases: list[Case], codebase: Codebase) -> Collection:
    names = re.findall(r"(?m)^TEST(?:_F)?\(\s*(\w+),\s*(\w+)", C.code(text))
    live = {case.name for case in cases}
    return Collection(runner="gtest", cases=[f"{suite}.{name}" for suite, name in names if name in live])
