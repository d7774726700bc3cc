"""GitHub Actions workflows as a graph of jobs."""

import re
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from amdbot.model import Run
from amdbot.source.git.tree import Tree
from amdbot.source.parse.safe_yaml import items, load_yaml, strings_in, table
from amdbot.source.reach.codebase import reachable
from amdbot.source.reach.roles import is_workflow

MAX_JOBS = 500
MAX_NAME = 250
SHARED_SETTINGS = ("env", "defaults", "permissions")
"""A workflow's keys that each of its jobs takes on."""

_NAME = re.compile(r"""^name:[ \t]*+["']?(.{0,200}?)["']?(?:[ \t]++#.*)?[ \t\r]*+$""", re.M)
_EXPRESSION = re.compile(r"\$\{\{.{0,1000}?\}\}", re.S)
_CALLEE = re.compile(r"\./(\.github/workflows/[^/]+)")
_KEYS_WITHOUT_FILES = ("name", "description", "if", "id", "needs", "steps", "runs", "outputs")


class JobKey(NamedTuple):
    """A job's workflow file, and its id there."""

    path: str
    id: str


CallChain = tuple[JobKey, ...]
"""A job as it runs: the callers, then the job that has the steps."""


class TooManyJobs(Exception):
    """Calls between workflows multiply, so a few small files can define millions of jobs."""


class Workflows:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.document = cache(self._document)
        self.matching = cache(self._matching)
        self.upstream = cache(self._upstream)

    def _document(self, path: str) -> dict[str, Any]:
        """Empty for a file that is absent or invalid."""
        return table(load_yaml(self._tree.read(path) or ""))

    def jobs(self, path: str) -> dict[str, Any]:
        return table(self.document(path).get("jobs"))

    def job(self, key: JobKey) -> dict[str, Any]:
        return table(self.jobs(key.path).get(key.id))

    def steps(self, key: JobKey) -> list[dict[str, Any]]:
        return [table(step) for step in items(self.job(key).get("steps"))]

    def of_run(self, run: Run, job_name: str) -> list[str]:
        """The files that may be the run's workflow: by path, else by name, else all that define the job."""
        if run.external:
            return []
        if run.workflow_path:
            return [run.workflow_path.partition("@")[0]]
        texts = {path: self._tree.read(path) or "" for path in self._tree.paths if is_workflow(path)}
        titles = {path: [path, path.rpartition("/")[2], *_NAME.findall(text)] for path, text in texts.items()}
        named = [path for path in texts if run.workflow.casefold() in map(str.casefold, titles[path])]
        caller = re.split(r" \(| / ", job_name)[0]
        return named or [path for path in texts if caller in texts[path] and self.matching(path, job_name)]

    def _matching(self, path: str, name: str) -> list[CallChain]:
        """The jobs that GitHub may show under a name, which for a called workflow is `caller / callee`."""
        ranked: dict[int, list[CallChain]] = {}
        cuts = [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer(" / ", name[:MAX_NAME])]
        for key in (JobKey(path, job_id) for job_id in self.jobs(path)):
            options = [*cuts, (name, "")] if "uses" in self.job(key) else [(name, "")]
            fit, rest = next(((fit, rest) for own, rest in options if (fit := self._fit(key, own))), (0, ""))
            if fit:
                ranked.setdefault(fit, []).extend((key, *inner) for inner in self._called(key, rest) or [()])
                _check_size(ranked[fit])
        return ranked[max(ranked)] if ranked else []

    def _called(self, caller: JobKey, name: str) -> list[CallChain]:
        if (callee := self.callee(caller)) is None:
            return []
        return (self.matching(callee, name) if name else []) or self.chains(callee)

    def chains(self, path: str) -> list[CallChain]:
        """Every job of a workflow. Under one caller, a called workflow is gone through once."""
        found: list[CallChain] = []
        pending: list[CallChain] = [(JobKey(path, job_id),) for job_id in self.jobs(path)]
        entered = {(path, "")}
        for chain in pending:
            _check_size(pending)
            callee = self.callee(chain[-1])
            if callee and self.jobs(callee) and (callee, chain[0].id) not in entered:
                entered.add((callee, chain[0].id))
                pending += [(*chain, JobKey(callee, job_id)) for job_id in self.jobs(callee)]
            else:
                found.append(chain)
        return found

    def callee(self, key: JobKey) -> str | None:
        called = _CALLEE.fullmatch(str(self.job(key).get("uses")))
        return called[1] if called else None

    def _upstream(self, chain: CallChain) -> list[JobKey]:
        """All that a job waits for, however indirectly, with the jobs of the workflows that those call."""
        return reachable((needed for key in chain for needed in self._needs(key)), self._needs_and_calls)

    def _needs_and_calls(self, key: JobKey) -> list[JobKey]:
        callee = self.callee(key)
        return self._needs(key) + ([JobKey(callee, job_id) for job_id in self.jobs(callee)] if callee else [])

    def waits_for(self, chain: CallChain, other: CallChain) -> bool:
        upstream = self.upstream(chain)
        fork = next((theirs for mine, theirs in zip(chain, other, strict=False) if mine != theirs), None)
        return fork in upstream

    def _needs(self, key: JobKey) -> list[JobKey]:
        return [JobKey(key.path, job_id) for job_id in strings_in(self.job(key).get("needs"))]

    def _fit(self, key: JobKey, shown: str) -> int:
        """How much of a shown name the job's id or name accounts for. 0 when they differ."""
        spellings = [shown, shown.partition(" (")[0], shown.rpartition(" (")[0]]
        name = str(self.job(key).get("name") or key.id)
        pieces = [piece.replace("[", "[[]") for piece in _EXPRESSION.split(name)]
        if name in spellings or key.id in spellings:
            return 1000 + len(name if name in spellings else key.id)
        fits = any(fnmatchcase(spelling, "*".join(pieces)) for spelling in spellings if spelling)
        return 1 + len("".join(pieces)) if fits else 0


def commands_of(definition: dict[str, Any]) -> str:
    """The text of a job or an action that can name a file which it uses."""
    steps = [
        table(step) for step in items(definition.get("steps") or table(definition.get("runs")).get("steps"))
    ]
    # A filter lists paths to learn whether they changed, and uses none of them.
    acting = [step for step in steps if not re.search("paths-filter|changed-files", str(step.get("uses")))]
    folders = [table(table(definition.get("defaults")).get("run")), *acting]
    runs = {key: value for key, value in table(definition.get("runs")).items() if key != "steps"}
    parts = [
        {k: v for k, v in part.items() if k not in _KEYS_WITHOUT_FILES}
        for part in (definition, runs, *acting)
    ]
    lines = [f"cd {part['working-directory']}" for part in folders if "working-directory" in part]
    return "\n".join([*lines, *strings_in(parts)])


def _check_size(chains: list[CallChain]) -> None:
    if len(chains) > MAX_JOBS:
        raise TooManyJobs
