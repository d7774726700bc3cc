"""Whether a source is meant for ROCm. Many unhipified ones are for CUDA alone, on purpose."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename

from amdbot.config import Profile, matches
from amdbot.model import Change
from amdbot.prose import code
from amdbot.source.parse.languages import C, language_of
from amdbot.source.portability.build import Compilation, RocmBuild
from amdbot.source.portability.callers import Callers, Way
from amdbot.source.portability.statements import Statement


@dataclass(frozen=True)
class Evidence:
    sentence: str
    inferred: bool = False
    """Nobody wrote the file or a test of it for ROCm: shared code just loads it."""


def who_loads(way: Way) -> str:
    if way.from_test:
        return f"The ROCm test {code(way.path)} loads it"
    return f"{code(f'{way.path}:{way.line}')} loads it, and no platform check gives ROCm another way"


class AddedFiles:
    """Stands in for the tree: a patch shows the whole of each file that it adds."""

    def __init__(self, change: Change) -> None:
        added = (file for file in change.files if file.status == "added")
        self._texts = {file.path: "\n".join(hunk.new.text for hunk in file.hunks()) for file in added}
        self.paths = [file.path for file in change.files]

    def read(self, path: str) -> str:
        return self._texts.get(path, "")

    def search(self, words: list[str], patterns: list[str]) -> dict[str, list[str]]:
        texts = ((path, text) for path, text in self._texts.items() if matches(path, patterns))
        return {path: [word for word in words if word in text] for path, text in texts}


class RocmIntent:
    def __init__(self, build: RocmBuild, change: Change, profile: Profile) -> None:
        self._build = build
        self._profile = profile
        self._files = build.tree or AddedFiles(change)
        self.callers = Callers(self._files, profile)

    def why_meant(self, path: str, statements: list[Statement] | None = None) -> Evidence | None:
        """What shows that the file is meant for ROCm. None when nothing does."""
        if self._build.rocm_conditions(statements or self._build.statements(path)):
            return Evidence("The file has a ROCm arm.")
        sources = [path]
        for includer, _ in self.includers(path):
            if self._build.rocm_conditions(self._build.statements(includer)):
                return Evidence(f"{code(includer)}, which has a ROCm arm, includes this file.")
            sources.append(includer)
        way = next(filter(None, map(self.callers.way_to_source, sources)), None)
        return Evidence(f"{who_loads(way)}.", inferred=not way.from_test) if way else None

    def includers_kept_off(self, path: str) -> bool:
        """Whether it is a header, and platform checks keep ROCm from all that is built with it."""
        sources = [path]
        for includer, _ in self.includers(path):
            if self._build.rocm_conditions(self._build.statements(includer)):
                return False
            sources.append(includer)
        return len(sources) > 1 and self.callers.sources_kept_off(sources)

    def includers(self, path: str) -> Iterator[tuple[str, Compilation]]:
        """The files that include this one in a ROCm build, nearest first."""
        seen, waiting = {path}, deque([path])
        while waiting:
            for other in self._naming(waiting.popleft()):
                if other not in seen and language_of(other) is C:
                    seen.add(other)
                    outcome = self._build.compile(other, self._build.statements(other))
                    if path in outcome.includes and not outcome.stops_with_error:
                        waiting.append(other)
                        yield other, outcome

    def _naming(self, source: str) -> list[str]:
        return [path for path, names in self._mentions.items() if basename(source) in names]

    @cached_property
    def _mentions(self) -> dict[str, list[str]]:
        """By file, the unhipified sources that it names. One pass over the tree serves every source."""
        unhipified = self._profile.portability.unhipified
        names = {basename(p) for p in self._files.paths if matches(p, unhipified) and language_of(p) is C}
        return self._files.search(sorted(names), unhipified)
