"""A job's inputs where its workflow cannot be read: from the run's data and the patches alone."""

import posixpath
import re

from amdbot.model import Edit, Job, JobFacts, JobInput, Run
from amdbot.prose import code
from amdbot.source.inputs.workflows import SHARED_SETTINGS
from amdbot.source.parse.file_change import FileChange
from amdbot.source.parse.languages import DOCKERFILE, word_pattern
from amdbot.source.reach.roles import is_workflow

_COMMON_WORDS = {"call", "pr", "test", "tests", "ci", "job", "run", "yml", "yaml", "github", "workflows"}
_DOCS_WORDS = {"doc", "docs", "documentation", "links"}
_KEY = re.compile(r"( {0,2})([\w-]+):")


def guess_inputs(
    run: Run, job: Job, failed_steps: list[str], changes: list[tuple[FileChange, Edit]]
) -> JobFacts:
    steps = "\n".join([*failed_steps, *(step.name for step in job.steps)])
    inputs, apart = [], []
    for change, edit in changes:
        if edit.comment_only:
            continue
        if item := _input(run, job, steps, change, edit):
            inputs.append(item)
        elif (
            all(map(is_workflow, change.paths)) and run.workflow_path and not _may_be_called(run, job, change)
        ):
            apart.append(change.path)
    return JobFacts(inputs=inputs, apart=apart)


def _input(run: Run, job: Job, steps: str, change: FileChange, edit: Edit) -> JobInput | None:
    path, who, file = change.path, f"job {code(job.name)}", code(change.path)
    if _is_workflow_of(run, change):
        own = re.split(r" \(| / ", job.name)[0]
        edited = _edited_keys(change) & {f"jobs.{own}", *SHARED_SETTINGS}
        direct = change.file.status == "added" or bool(edited)
        where = "has its part changed in" if direct else "is defined in"
        return JobInput(path=path, text=f"{who} {where} {file}", direct=direct)
    # An unnamed step is shown as its command, or as the folder of its action.
    name = posixpath.dirname(path) if edit.role == "workflow" and not is_workflow(path) else path
    if edit.role not in ("test", "docs") and re.search(
        rf"(?:^|[ =]|\./){word_pattern(name).pattern}", steps, re.M
    ):
        return JobInput(path=path, text=f"{who} has a step that uses {file}")
    if edit.role == "pins" or change.language is DOCKERFILE:
        return JobInput(path=path, text=f"{who} may be set up from {file}", direct=False)
    if edit.role == "docs" and _words(f"{run.workflow} {job.name}") & _DOCS_WORDS:
        return JobInput(path=path, text=f"{who} may build or check docs such as {file}", direct=False)
    return None


def _is_workflow_of(run: Run, change: FileChange) -> bool:
    if run.external:
        return False
    if run.workflow_path:
        return run.workflow_path.partition("@")[0] in change.paths
    stem = posixpath.splitext(posixpath.basename(change.path))[0]
    return is_workflow(change.path) and _words(stem) == _words(run.workflow)


def _edited_keys(change: FileChange) -> set[str]:
    """The top-level keys and the jobs (as `jobs.ID`) in which a hunk shows an edit to lie."""
    edited = set()
    for version, changed in ((change.new, change.added), (change.old, change.removed)):
        for heading, side in version.shown:
            top, job = heading.partition(":")[0], ""
            for number, line in enumerate(side.lines, side.start):
                if key := _KEY.match(line):
                    top, job = (top, key[2]) if key[1] else (key[2], "")
                if number in changed:
                    edited.add(f"jobs.{job}" if top in ("jobs", "") else top)
    return edited


def _may_be_called(run: Run, job: Job, change: FileChange) -> bool:
    """A called workflow's jobs show as `caller / callee`, in words that its file's name usually shares."""
    if " / " in job.name or "workflow_call" in (change.file.patch or "") or "lint" in job.name.lower():
        return True
    calls = [_words(other.name.partition(" (")[0]) for other in run.jobs if " / " in other.name]
    own = _words(" ".join(change.paths)) - _COMMON_WORDS
    reusable = posixpath.basename(change.path).startswith("_") or "reusable" in own
    return any(reusable or not own or own & words for words in calls)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower()))
