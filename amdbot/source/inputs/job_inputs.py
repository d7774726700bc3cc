"""Which changed files set a job up or drive it, going by its workflow in the tree."""

import re
from functools import cache
from typing import Any

from amdbot.config import knowledge
from amdbot.model import Edit, Job, JobFacts, JobInput, Run
from amdbot.prose import code
from amdbot.source.git.tree import Tree
from amdbot.source.inputs.pins import installs
from amdbot.source.inputs.scripts import Scripts, UsedFiles
from amdbot.source.inputs.steps import TIME_LIMIT, has_less_time, leads_to_failure_alike, steps_named
from amdbot.source.inputs.tool_settings import is_in_working_folder, tool_reading, wrapper_reading
from amdbot.source.inputs.workflows import (
    SHARED_SETTINGS,
    CallChain,
    JobKey,
    TooManyJobs,
    Workflows,
    commands_of,
)
from amdbot.source.parse.file_change import FileChange
from amdbot.source.parse.languages import SHELL
from amdbot.source.parse.safe_yaml import items, strings_in, table
from amdbot.source.patterns import any_of
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.roles import is_ci_file, is_workflow

_WHEN_IT_RUNS = ("name", "if", "needs", "concurrency", TIME_LIMIT)
_OPTION_VALUE = r"[ =]+[\"']?(?:([\w.-]+)|\$\{\{ *matrix\.([\w-]+) *\}\})(?![\w.$-])"
_CHECKS_ALL_FILES = any_of("jobs.checks_all_files")
_BUILDS_DOCS = any_of("jobs.builds_docs")
_RECIPES: dict[str, str] = knowledge("source")["jobs"]["recipes"]


class JobExaminer:
    def __init__(self, codebase: Codebase, base: Tree | None, changes: list[tuple[FileChange, Edit]]) -> None:
        self._codebase = codebase
        self._changes = changes
        self._head = Workflows(codebase.tree)
        self._base = Workflows(base) if base else None
        self._scripts = Scripts(codebase)
        self._inputs_and_apart = cache(self._find_inputs_and_apart)

    def examine(self, run: Run, job: Job, failed_steps: list[str], *, timed_out: bool) -> JobFacts | None:
        """None when the job's workflow cannot be found or read."""
        try:
            paths = self._head.of_run(run, job.name)
            named = self._named(paths, job.name)
            chains = named or [chain for path in paths for chain in self._head.chains(path)]
            needs = self._needs(run, named) if named else None
        except TooManyJobs:
            return JobFacts()
        if not chains:
            return None
        # Where a workflow's job has none of the failed steps, its answer serves every job of the run.
        failed = tuple(failed_steps)
        found = {
            chain: self._inputs_and_apart(
                chain, run.event, failed if steps_named(self._head.job(chain[-1]), failed) else (), timed_out
            )
            for chain in chains
        }
        # Of several possible jobs, blame must hold for all that have the failed step, and clearance for all.
        likely = [chain for chain in chains if self._has_step(chain, failed_steps)] or chains
        inputs = {path: item for chain in [*chains, *likely[::-1]] for path, item in found[chain][0].items()}
        apart = set.intersection(*(apart for _, apart in found.values()))
        return JobFacts(
            inputs=[_agreed(item, [found[c][0].get(path) for c in likely]) for path, item in inputs.items()],
            # A job that the head does not define may be new on the base branch, and use any script.
            apart=sorted(apart if named else filter(is_workflow, apart)),
            needs=needs,
        )

    def suites(self, run: Run, job: Job, option: str) -> list[str]:
        """The suites that the job's commands pass to `option`, outright or through its matrix."""
        try:
            chains = self._named(self._head.of_run(run, job.name), job.name)
        except TooManyJobs:
            return []
        found: list[str] = []
        for chain in chains:
            strategy = self._head.job(chain[-1]).get("strategy")
            for suite, key in re.findall(re.escape(option) + _OPTION_VALUE, self._commands(chain)):
                values = [suite] if suite else _matrix_values(table(table(strategy).get("matrix")), key)
                found += [value for value in values if value in job.name] or values
        return found

    def _named(self, paths: list[str], name: str) -> list[CallChain]:
        suite = self._codebase.profile.suite
        exact = [chain for path in paths for chain in self._head.matching(path, name)]
        return exact or [
            c for path in paths for c in self._head.chains(path) if suite(c[0].id) == suite(name)
        ]

    def _has_step(self, chain: CallChain, names: list[str]) -> bool:
        return any(step.get("name") in names for step in self._head.steps(chain[-1]))

    def _needs(self, run: Run, chains: list[CallChain]) -> list[str]:
        return [
            other.name
            for other in run.jobs
            if any(
                self._head.waits_for(chain, theirs)
                for chain in chains
                for theirs in self._head.matching(chain[0].path, other.name)
            )
        ]

    def _commands(self, job_keys: CallChain | list[JobKey]) -> str:
        documents = [
            self._head.document(path) for path in dict.fromkeys(job_key.path for job_key in job_keys)
        ]
        shared = [
            commands_of({key: document.get(key) for key in ("env", "defaults")}) for document in documents
        ]
        return "\n".join([*shared, *(commands_of(self._head.job(job_key)) for job_key in job_keys)])

    def _input_defaults(self, job_keys: list[JobKey]) -> list[str]:
        triggers = [
            t for job_key in job_keys for t in table(self._head.document(job_key.path).get("on")).values()
        ]
        inputs = [table(one) for trigger in triggers for one in table(table(trigger).get("inputs")).values()]
        return list(dict.fromkeys(strings_in([one.get("default") for one in inputs])))

    def _find_inputs_and_apart(
        self, chain: CallChain, event: str, failed: tuple[str, ...], timed_out: bool
    ) -> tuple[dict[str, JobInput], set[str]]:
        upstream = self._head.upstream(chain)
        used_files = self._scripts.used_files(self._commands(chain))
        steps = steps_named(self._head.job(chain[-1]), failed)
        failing = (self._scripts.used_files(commands_of({"steps": steps})) if steps else used_files).text
        inputs = {}
        for change, edit in self._changes:
            if any(map(is_workflow, change.paths)):
                item = self._workflow_input(change, chain, upstream, event, failed, timed_out)
            else:
                item = None if edit.comment_only else _file_input(change, edit, chain, used_files, failing)
            if item:
                inputs[change.path] = item
        return inputs, self._apart(chain, upstream) - inputs.keys()

    def _workflow_input(
        self,
        change: FileChange,
        chain: CallChain,
        upstream: list[JobKey],
        event: str,
        failed: tuple[str, ...],
        timed_out: bool,
    ) -> JobInput | None:
        own = [job_key for job_key in chain if job_key.path in change.paths]
        earlier = [job_key for job_key in upstream if job_key.path in change.paths]
        job, file = f"job {code(chain[0].id)}", code(change.path)
        if any(
            self._head.callee(job_key) in change.paths and not self._head.jobs(change.old_path)
            for job_key in [*chain, *upstream]
        ):
            return JobInput(
                path=change.path, text=f"{job} depends on {file}, which is gone or invalid", direct=False
            )
        if not own and not earlier:
            return None
        if self._base is None:
            return JobInput(path=change.path, text=f"{job} depends on {file}", direct=False)
        before, after = self._base.document(change.old_path), self._head.document(change.path)
        edits = {
            p: _differences(table(before.get("jobs")).get(p.id), self._head.job(p)) for p in own + earlier
        }
        settings = _differences(_settings(before, event), _settings(after, event))
        alike = all(
            leads_to_failure_alike(table(before.get("jobs")).get(p.id), self._head.job(p), failed)
            for p in own
        )
        aside = (*_WHEN_IT_RUNS, "steps") if alike else _WHEN_IT_RUNS
        hurried = timed_out and any(
            has_less_time(table(before.get("jobs")).get(p.id), self._head.job(p)) for p in own
        )
        if keys := [TIME_LIMIT] * hurried + [
            key for job_key in own for key in edits[job_key] if key not in aside
        ]:
            return JobInput(path=change.path, text=f"{job} has its {code(keys[0])} changed in {file}")
        if own and (keys := [key for key in settings if key in SHARED_SETTINGS]):
            return JobInput(path=change.path, text=f"{job} takes the changed {code(keys[0])} of {file}")
        if needed := [job_key.id for job_key in earlier if edits[job_key]]:
            return JobInput(
                path=change.path, text=f"{job} needs {code(needed[0])}, changed in {file}", direct=False
            )
        if keys := settings + [key for job_key in own for key in edits[job_key]]:
            return JobInput(
                path=change.path, text=f"{job} runs under a changed {code(keys[0])} in {file}", direct=False
            )
        return None

    def _apart(self, chain: CallChain, upstream: list[JobKey]) -> set[str]:
        candidates = [
            (change, edit)
            for change, edit in self._changes
            if edit.role != "docs" and all(is_ci_file(path, self._codebase) for path in change.paths)
        ]
        steps = [[step.get("run"), step.get("uses")] for step in self._head.steps(chain[-1])]
        own = "\n".join([chain[-1].id, *strings_in(steps)])
        follows_another = "workflow_run" in str(self._head.document(chain[0].path).get("on"))
        if not candidates or follows_another or _CHECKS_ALL_FILES.search(SHELL.code(own)):
            return set()
        # A call to a workflow is not a use of all of its file: `_workflow_input` looks at the part that runs.
        job_keys = [*chain, *upstream]
        commands = re.sub(r"(?m)^\./\.github/workflows/\S+$", "", self._commands(job_keys))
        reached = self._scripts.within_reach("\n".join([commands, *self._input_defaults(job_keys)]))
        return {
            change.path
            for change, edit in candidates
            if not reached.intersection(change.paths)
            and (edit.role == "workflow" or not self._scripts.within_reach_of_code.intersection(change.paths))
        }


def _file_input(
    change: FileChange, edit: Edit, chain: CallChain, used_files: UsedFiles, failing: str
) -> JobInput | None:
    """`failing` are the commands of the step that failed."""
    job, file = f"job {code(chain[0].id)}", code(change.path)
    if (tool := tool_reading(change, failing)) and is_in_working_folder(change, used_files.text):
        return JobInput(path=change.path, text=f"{job} runs {code(tool)}, which reads {file}")
    if edit.role == "pins":
        direct = installs(used_files, change)
        return JobInput(
            path=change.path,
            text=f"{job} {'installs' if direct else 'may install'} from {file}",
            direct=direct,
        )
    if path := next((path for path in change.paths if path in used_files.paths), None):
        through = f" through {code(used_files.paths[path])}" if used_files.paths[path] else ""
        return JobInput(
            path=change.path, text=f"{job} uses {file}{through}", direct=edit.role not in ("test", "docs")
        )
    if edit.role == "docs" and any(map(used_files.may_name, change.paths)):
        return JobInput(path=change.path, text=f"{job} may read {file}", direct=False)
    tool = _RECIPES.get(change.path)
    if tool and re.search(rf"\b{tool}\b", used_files.text):
        return JobInput(path=change.path, text=f"{job} runs {code(tool)}, which reads {file}", direct=False)
    if tool := tool_reading(change, used_files.text) or wrapper_reading(change, used_files.text):
        return JobInput(
            path=change.path, text=f"{job} runs {code(tool)}, which may read {file}", direct=False
        )
    if (edit.role == "docs" or change.path.startswith("doc")) and _BUILDS_DOCS.search(used_files.text):
        return JobInput(path=change.path, text=f"{job} builds or checks docs such as {file}", direct=False)
    return None


def _matrix_values(matrix: dict[str, Any], key: str) -> list[str]:
    return list(strings_in([matrix.get(key), *(table(row).get(key) for row in items(matrix.get("include")))]))


def _agreed(item: JobInput, of_each: list[JobInput | None]) -> JobInput:
    """When the job could be one of several, an input is direct only if it is direct for all."""
    if len(of_each) == 1 and of_each[0]:
        return item
    if all(other and other.direct for other in of_each):
        return item.model_copy(update={"text": f"{item.text}, like every job that this one could be"})
    return item.model_copy(update={"text": f"{item.text}, and this may be that job", "direct": False})


def _settings(document: dict[str, Any], event: str) -> dict[str, Any]:
    """All of a workflow that is not its jobs or its title, less the triggers that did not start this run."""
    settings = {key: value for key, value in document.items() if key not in ("jobs", "name", "run-name")}
    if isinstance(triggers := settings.get("on"), dict):
        idle = {"workflow_dispatch", "schedule"} - {event}
        settings["on"] = {key: value for key, value in triggers.items() if key not in idle}
    return settings


def _differences(before: Any, after: Any) -> list[str]:
    old, new = table(before), table(after)
    return [key for key in new | old if old.get(key) != new.get(key)]
