"""Reads labelled logs from data sets that you supply. The project ships only its own corpus."""

import html
import json
import re
import subprocess
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from amdbot.config import Profile
from amdbot.logs import LogReader
from amdbot.model import Trait

_COLOUR = re.compile(r"\x1b?\[[\d;?]*[mK]")
_FAILED_ON_TRAVIS = re.compile(r"The command .*exited with [1-9]")
_BUILDS_OF_A_PROJECT = 2


@dataclass(frozen=True)
class Example:
    source: str
    project: str
    """The logs of one project are alike, so they are trained on or left out together."""
    log: Path
    causes: frozenset[int]
    """The numbers of the lines that would be a right headline."""


def logchunks(git: Path, projects: set[str] | None, folder: Path) -> Iterator[Example]:
    """LogChunks, by Brandt, Panichella, Zaidman and Beller: Travis logs in which people marked the cause."""
    for labels in _files(git, "tool/example-sets/BuildFailureReason"):
        project = Path(labels).stem
        if projects is not None and project not in projects:
            continue
        for entry in _show(git, labels).split("<InputPath>")[1:]:
            path, chunk = entry.partition("<")[0], entry.partition("<Output>")[2].partition("</Output>")[0]
            lines = _to_first_failure(_show(git, f"tool/samples/{path}"))
            log = _saved(folder / f"{project}-{Path(path).stem}.log", "\n".join(lines))
            yield Example(
                "LogChunks", project, log, _lines_with(html.unescape(chunk.replace("&#x1B;", "\x1b")), lines)
            )


def bugswarm(git: Path, projects: set[str] | None, folder: Path) -> Iterator[Example]:
    """BugSwarm, by Tomassi and others. It has no labels, so those of its logs that a rule reads are taken.

    They teach the ranker when they are read again without that rule.
    """
    reader, taken = LogReader(Profile()), Counter[str]()
    for path in _files(git, "BugSwarm"):
        build = Path(path).parent.name
        project = build.rpartition("-")[0]
        is_wanted = (projects is None or project in projects) and taken[project] < _BUILDS_OF_A_PROJECT
        if path.endswith("/failing.log") and is_wanted and (text := _show(git, path)):
            taken[project] += 1
            log = _saved(folder / f"{build}.log", "\n".join(_to_first_failure(text)))
            failures = reader.read(log, to_compare=False).failures
            sure = [f for f in failures if f.rule and f.specific and (f.tests or f.has(Trait.DIAGNOSTIC))]
            yield Example("BugSwarm, by rules", project, log, frozenset(f.headline.line for f in sure))


def logdx(folder: Path) -> Iterator[Example]:
    """LogDx-CI, by Bowen Qin: Actions logs, each with the signals that a diagnosis needs."""
    for log in sorted(folder.rglob("raw.log")):
        signals = json.loads(log.with_name("ground_truth.json").read_bytes())["required_signals"]
        critical = [s for s in signals if s["importance"] == "critical" and s["type"] != "exit_code"]
        texts = [text for s in critical for text in (s.get("value"), s.get("file"), *s.get("aliases", []))]
        yield Example("LogDx-CI", log.parent.name, log, _lines_holding(list(filter(None, texts)), log))


def cases(file: Path, folder: Path) -> Iterator[Example]:
    """JSON lines with an `id`, a `log`, and as `evidence` texts of which the headline must hold one."""
    for case in map(json.loads, file.read_bytes().splitlines()):
        log = _saved(folder / f"{file.stem}-{case['id']}.log", case["log"])
        yield Example(file.stem, log.stem, log, _lines_holding(case["evidence"], log))


def corpus(folder: Path) -> Iterator[Example]:
    """The project's own logs, made by really running the tools. They are model-labelled."""
    for group, labels in tomllib.loads((folder / "labels.toml").read_text("utf-8")).items():
        for name, label in labels.items():
            log = folder / "logs" / group / f"{name}.log"
            yield Example("corpus", name, log, _lines_holding(label.get("headline", []), log))


def _saved(file: Path, text: str) -> Path:
    file.write_bytes(text.encode())
    return file


def _files(git: Path, folder: str) -> list[str]:
    command = ["git", "-C", git, "ls-tree", "-r", "-z", "--name-only", "HEAD", folder]
    return (
        subprocess.run(command, capture_output=True, check=True)
        .stdout.decode(errors="replace")
        .split("\0")[:-1]
    )


def _show(git: Path, path: str) -> str:
    """Empty if the clone lacks the file."""
    shown = subprocess.run(["git", "-C", git, "show", f"HEAD:{path}"], capture_output=True, check=False)
    return shown.stdout.decode(errors="replace")


def _to_first_failure(log: str) -> list[str]:
    """Travis goes on after a failed command, where Actions stops and says so."""
    lines = takewhile(lambda line: not _FAILED_ON_TRAVIS.search(line), log.split("\n"))
    return [*lines, "##[error]Process completed with exit code 1."]


def _lines_holding(texts: list[str], log: Path) -> frozenset[int]:
    lines = enumerate(_COLOUR.sub("", log.read_bytes().decode(errors="replace")).split("\n"), 1)
    return frozenset(number for number, line in lines if any(text in line for text in texts))


def _lines_with(chunk: str, lines: list[str]) -> frozenset[int]:
    """A marked chunk has lost its colours and some spaces, so only letters and digits are compared."""

    def squeezed(text: str) -> str:
        return re.sub("[^A-Za-z0-9]", "", _COLOUR.sub("", text))

    parts = list(map(squeezed, lines))
    line_at = [number for number, part in enumerate(parts, 1) for _ in part]
    places = re.finditer(squeezed(chunk) or "(?!)", "".join(parts))
    return frozenset(line for place in places for line in line_at[place.start() : place.end()])
