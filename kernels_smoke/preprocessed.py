"""Reads the preprocessor's output: the files that a build really has, and the kernels that they define."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_MARKER = re.compile(r'\n# (\d+) "(.*)".*')
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"')
_GLOBAL = re.compile(r"__attribute__\(\(global\)\)")
_TOKEN = re.compile(r"(\w+)\s*(?:<[^<>(){};]*>\s*)?\(|[(){};]")


@dataclass(frozen=True)
class Kernel:
    name: str
    path: str
    first_line: int
    last_line: int

    def is_in(self, compiled: bytes) -> bool:
        """By its mangled name, or its plain one."""
        return any(form.encode() in compiled for form in (f"{len(self.name)}{self.name}", f"\0{self.name}\0"))


def files_in(text: str, wanted: Callable[[str], bool]) -> dict[str, str]:
    """By path, what is left of each file, with every line at its number. An unwanted one is left empty."""
    parts = _MARKER.split(f"\n{text}")
    lines: dict[str, list[str]] = {}
    for start, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        own = lines.setdefault(path := posixpath.normpath(name), [])
        if wanted(path) and int(start) < 1_000_000:
            own += [""] * (int(start) - 1 - len(own)) + body.split("\n")[1:]
    return {path: "\n".join(own) for path, own in lines.items()}


def kernels_in(path: str, text: str) -> Iterator[Kernel]:
    """Those that one file defines, as hipcc's preprocessor spells them."""
    code = _STRING.sub('""', text)
    for start in _GLOBAL.finditer(code):
        name, depth = "", 0
        for token in _TOKEN.finditer(code, start.end()):
            if token[1] and not depth and not name and token[1] not in ("__attribute__", "decltype"):
                name = token[1]
            depth += {"(": 1, "{": 1, ")": -1, "}": -1}.get(token[0][-1], 0)
            if not depth and token[0] in "};":
                if token[0] == "}" and name:
                    yield Kernel(
                        name, path, *(code.count("\n", 0, at) + 1 for at in (start.start(), token.end()))
                    )
                break
