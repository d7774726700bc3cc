"""Which edits bear on how a job is set up. It only ranks, so it does not prove that the others cannot."""

import re
from functools import cache
from typing import Literal, NamedTuple

from amdbot.model import Job, Run
from amdbot.prose import code
from amdbot.source.inputs.pins import installs
from amdbot.source.inputs.scripts import Scripts
from amdbot.source.inputs.tool_settings import tool_reading
from amdbot.source.inputs.without_workflow import guess_inputs
from amdbot.source.inputs.workflows import SHARED_SETTINGS, JobKey, TooManyJobs, Workflows, commands_of
from amdbot.source.reach.codebase import Codebase
from amdbot.source.reach.roles import is_ci_file
from amdbot.source.suspects.commits import FileEdit

_KEY = re.compile(r"( {0,2})([\w-]+):")


class Input(NamedTuple):
    how: Literal["definition", "used", "maybe"]
    """`definition` for the job's own lines of its workflow, `used` for a file that it reads, else `maybe`."""
    text: str
    """Prose."""


class JobSetup:
    def __init__(self, run: Run, job: Job, codebase: Codebase | None) -> None:
        self._run, self._job, self._codebase = run, job, codebase
        self._keys: list[JobKey] = []
        self._used = None
        if codebase:
            workflows = Workflows(codebase.tree)
            self._keys = _keys_of(workflows, run, job)
            commands = "\n".join(commands_of(workflows.job(key)) for key in self._keys)
            self._used = Scripts(codebase).used_files(commands) if self._keys else None
        self.input_of = cache(self._input_of)
        self._own_lines = cache(self._find_own_lines)

    def is_apart(self, edit: FileEdit) -> bool:
        """A workflow or a CI script that the job's commands do not lead to."""
        is_ci = self._codebase and self._used and is_ci_file(edit.path, self._codebase)
        return bool(is_ci) and self.input_of(edit) is None

    def _input_of(self, edit: FileEdit) -> Input | None:
        file, role = code(edit.path), edit.edit.role
        if edit.edit.comment_only or role == "test":
            return None
        if self._used is None:
            steps = [step.name for step in self._job.steps]
            guessed = guess_inputs(self._run, self._job, steps, [(edit.change, edit.edit)]).inputs
            return Input("used" if guessed[0].direct else "maybe", guessed[0].text) if guessed else None
        if lines := self._own_lines(edit.path):
            if lines.isdisjoint(place.line for place in edit.places):
                return Input("maybe", f"the job is defined in {file}")
            return Input("definition", f"the job's own part of {file}")
        if role == "pins":
            if installs(self._used, edit.change):
                return Input("used", f"the job installs from {file}")
            return Input("maybe", f"the job may install from {file}")
        if edit.path in self._used.paths:
            return Input("used", f"the job uses {file}")
        tool = None if "/" in edit.path else tool_reading(edit.change, self._used.text)
        return Input("maybe", f"the job runs {code(tool)}, which reads {file}") if tool else None

    def _find_own_lines(self, path: str) -> set[int]:
        """The lines of a workflow's file that define the job, or settings that it takes on."""
        own = {key.id for key in self._keys if key.path == path}
        text = self._codebase.tree.read(path) if own and self._codebase else None
        lines, top, job = set(), "", ""
        for number, line in enumerate((text or "").split("\n"), 1):
            if key := _KEY.match(line):
                top, job = (top, key[2]) if key[1] else (key[2], "")
            if top in SHARED_SETTINGS or (top == "jobs" and job in own):
                lines.add(number)
        return lines


def _keys_of(workflows: Workflows, run: Run, job: Job) -> list[JobKey]:
    """The job, and those that call it. Empty where no workflow is known to define it."""
    try:
        chains = [
            chain for path in workflows.of_run(run, job.name) for chain in workflows.matching(path, job.name)
        ]
    except TooManyJobs:
        return []
    return list(dict.fromkeys(key for chain in chains for key in chain))
