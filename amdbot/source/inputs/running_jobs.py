"""The jobs of a tree's workflows that run a suite or a test file, going by their commands."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

from amdbot.config import knowledge
from amdbot.model.before_push import SOONEST_FIRST, Suite
from amdbot.source.inputs.tool_settings import without_installs
from amdbot.source.inputs.triggers import dispatch_command, when_run
from amdbot.source.inputs.workflows import CallChain, JobKey, TooManyJobs, Workflows, commands_of
from amdbot.source.parse.languages import SHELL
from amdbot.source.parse.safe_yaml import items, strings_in, table
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.roles import is_workflow

MAX_SCRIPT = 50_000
MAX_LINE = 2000

_MOST_HOPS = 2
_EXPRESSION = re.compile(r"\$\{\{.{0,300}?\}\}")
_CD = re.compile(r"""^\W*(?:cd|pushd) +["']?([^\s"']+)""")
_WORKDIR = re.compile(r"\s(?:-w|--workdir|-C|--test-dir|--prefix)[ =]([^\s\"']+)")
_WORKSPACE = re.compile(r"\$\{\{ *github\.workspace *\}\}|\$\{?GITHUB_WORKSPACE\}?")
_PATH_LIKE = re.compile(r"^\$|/|\.(?:py|[cm]?[jt]sx?)(?:::|$)")
_ARGUMENT = re.compile(
    r"""(--[\w-]+=|(?:--(?:ignore|cov[\w-]*|config|rootdir|features|target)|-[nkmjpc]) +)?["']?([^\s"']+)"""
)


class _Command(NamedTuple):
    given: list[str]
    ignored: list[str]

    def takes(self, file: str) -> bool:
        def holds(paths: list[str]) -> bool:
            return any(not path or f"{file}/".startswith(f"{path}/") for path in paths)

        return holds(self.given) and not holds(self.ignored)


class RunningJobs:
    def __init__(self, codebase: Codebase, changed: list[str]) -> None:
        self._codebase, self._profile, self._changed = codebase, codebase.profile, changed
        self._workflows = Workflows(codebase.tree)
        self._commands = cache(self._find_commands)
        self._lines, self._read = cache(self._lines_of_script), cache(codebase.tree.read)
        self._suite = cache(self._suite_of)

    def of_suite(self, name: str, *, nightly: bool) -> Suite | None:
        """The job that runs a registry's suite soonest."""
        word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
        chains = (
            chain
            for chain, text in self._with_suites.items()
            if (self._profile.suite(chain[0].id) == name or (name in text and word.search(text)))
            and not (nightly and "nightly" not in f"{chain[0].path} {name} {text}")
        )
        return self._soonest(chains)

    @property
    def names_suites(self) -> bool:
        """Whether the workflows say which suites they run, so that one which they leave out is not run."""
        return bool(self._with_suites)

    def of_file(self, path: str, runner: str) -> list[Suite]:
        """The jobs that start its runner on the file, or on a folder above it."""
        callers = defaultdict(list)
        for chain in self._chains:
            if any(command.takes(path) for command in self._commands(chain[-1], runner)):
                callers[chain[-1]].append(chain)
        return list(filter(None, map(self._soonest, callers.values())))

    def _soonest(self, chains: Iterable[CallChain]) -> Suite | None:
        """Of equals, the job's own workflow, since one that calls it starts more."""
        suites = filter(None, map(self._suite, sorted(chains, key=len)))
        return min(suites, key=lambda suite: SOONEST_FIRST.index(suite.when), default=None)

    @cached_property
    def _chains(self) -> list[CallChain]:
        found = []
        for path in filter(is_workflow, self._codebase.tree.paths):
            with suppress(TooManyJobs):
                found += self._workflows.chains(path)
        return found

    @cached_property
    def _with_suites(self) -> dict[CallChain, str]:
        """The jobs that pass a suite to the test script, each with its commands and its callers' inputs."""
        option = self._profile.registry.suite_option if self._profile.registry else "\0"
        texts = {c: "\n".join(commands_of(self._workflows.job(key)) for key in c) for c in self._chains}
        return {chain: SHELL.code(text) for chain, text in texts.items() if option in text}

    def _suite_of(self, chain: CallChain) -> Suite | None:
        if (occasion := when_run(chain, self._workflows, self._changed, self._profile)) is None:
            return None
        when, note, label = occasion
        title = str(self._workflows.document(chain[0].path).get("name") or chain[0].path)
        backend = self._profile.backend(title, chain[0].id)
        labels = [
            each for each in strings_in(self._workflows.job(chain[-1]).get("runs-on")) if "${{" not in each
        ]
        return Suite(
            name=" / ".join(key.id for key in chain),
            hardware=backend.title if backend else ", ".join(labels),
            when=when,
            note=note,
            workflow=chain[0].path,
            dispatch=self._profile.commands.add_label.get(label or "")
            or dispatch_command(chain, self._workflows),
        )

    def _find_commands(self, key: JobKey, runner: str) -> list[_Command]:
        """The job's commands that start the runner. One whose paths cannot be told is left out."""
        invoked = re.compile(knowledge("runners")["runners"][runner]["invoked"])
        places = (self._workflows.job(key), self._workflows.document(key.path))
        defaults = [table(table(place.get("defaults")).get("run")) for place in places]
        found = []
        for folder, line in self._lines_of_steps(self._workflows.steps(key), defaults, _MOST_HOPS):
            if start := invoked.search(line):
                words = _ARGUMENT.findall(re.split(r" \d?[|>]", line[start.end() :])[0])
                paths = [(option, self._path(word.partition("::")[0], folder)) for option, word in words]
                given = [path for option, path in paths if not option and self._exists(path)]
                is_unclear = any(not option and _PATH_LIKE.search(word) for option, word in words)
                ignored = [path for option, path in paths if "ignore" in option]
                found += [_Command(given or [folder], ignored)] if given or not is_unclear else []
        return found

    def _lines_of_steps(
        self, steps: list[dict[str, Any]], defaults: list[dict[str, Any]], hops: int
    ) -> Iterator[tuple[str, str]]:
        for step in steps:
            folders = (each.get("working-directory") for each in (step, *defaults))
            folder = self._path(str(next(filter(None, folders), "")), "")
            # An action that retries, or starts a container, takes the script as an input.
            inputs = table(step.get("with"))
            script = "\n".join(strings_in([step.get("run"), inputs.get("run"), inputs.get("command")]))
            yield from self._lines(script, folder, hops)
            if hops and (action := str(step.get("uses"))).startswith("./"):
                runs = table(self._workflows.document(f"{self._path(action, '')}/action.yml").get("runs"))
                yield from self._lines_of_steps(list(map(table, items(runs.get("steps")))), [], hops - 1)

    def _lines_of_script(self, script: str, folder: str, hops: int) -> list[tuple[str, str]]:
        """Its commands, each with its folder, through shell scripts and `make`."""
        text = SHELL.code(_WORKSPACE.sub("/github/workspace/", script[:MAX_SCRIPT]))
        lines = []
        for line in re.split(r"&&|\|\||;|\n", without_installs(_EXPRESSION.sub("$X", text))):
            if moved := _CD.match(line):
                folder = self._path(moved[1], folder)
            elif line.strip() and not re.match(r"\W*(?:echo|printf)\b", line):
                here = self._path(given[1], folder) if (given := _WORKDIR.search(line)) else folder
                here = here if self._exists(here) else folder
                lines.append((here, line[:MAX_LINE]))
                called = re.findall(r"(?<![\w./-])[\w./-]+\.sh\b", line)[:3]
                called += ["Makefile"] * bool(re.search(r"\bmake\b.*\b(?:\w*test|check|ci\b|cover)", line))
                for name in called if hops else []:
                    lines += self._lines(self._read(self._path(name, here)) or "", here, hops - 1)
        return list(dict.fromkeys(lines))

    def _path(self, word: str, folder: str) -> str:
        """From the repository's root, which is the empty string. Go's `./...` is its folder."""
        word = word.removesuffix("...")
        start = f"./{self._profile.repository_path(f'{word}/')}" if word.startswith("/") else ""
        path = posixpath.normpath(start or posixpath.join(folder, word))
        return "" if path == "." else path

    def _exists(self, path: str) -> bool:
        return path in self._codebase.folders or (path in self._codebase.paths and not _is_settings(path))


def _is_settings(path: str) -> bool:
    return path.endswith((".toml", ".ini", ".cfg", ".json", ".xml", "rc")) or ".config." in path
