"""Reads from a workflow whether rerunning one of its jobs at an old commit could do harm."""

import re
from typing import Any

from amdbot.config import knowledge
from amdbot.model import Run
from amdbot.prose import code
from amdbot.source.git.tree import Tree
from amdbot.source.inputs.workflows import CallChain, JobKey, TooManyJobs, Workflows
from amdbot.source.parse.safe_yaml import strings_in, table
from amdbot.source.reach.roles import is_workflow

_PATTERNS = knowledge("reruns")


def rerun_hazard(tree: Tree, newest: Tree, run: Run, job_name: str) -> str:
    """Prose, and empty only if the files show that it cannot deploy, publish or cancel a newer run.

    `tree` is of the run's commit. `newest` is the default branch, whose workflows start when others end.
    """
    workflows, path = Workflows(tree), run.workflow_path or ""
    try:
        if not (own := workflows.matching(path, job_name)):
            return "its workflow was not found"
        # A rerun takes along the jobs that need this one.
        chains = [
            c for c in workflows.chains(path) if c in own or any(workflows.waits_for(c, o) for o in own)
        ]
        hazards = [_of_chain(workflows, chain, may_cancel=True) for chain in chains]
        hazards += _of_followers(Workflows(newest), newest, run)
    except TooManyJobs:
        return "its workflow is too large to be checked"
    return next(filter(None, hazards), "")


def _of_followers(workflows: Workflows, tree: Tree, run: Run) -> list[str]:
    """Of the workflows that start when the run ends, and of those that start when they end."""
    hazards = []
    ended, idle = [run.workflow], list(filter(is_workflow, tree.paths))
    for name in ended:
        for path in [path for path in idle if _follows(workflows.document(path), name)]:
            idle.remove(path)
            ended.append(str(workflows.document(path).get("name", path)))
            hazards += [
                f"{code(path)} starts when it ends, and {hazard}"
                for chain in workflows.chains(path)
                if not _is_amdbot(workflows, chain[-1])
                and (hazard := _of_chain(workflows, chain, may_cancel=False))
            ]
    return hazards


def _follows(document: dict[str, Any], workflow: str) -> bool:
    trigger = table(document.get("on")).get("workflow_run")
    names = strings_in(table(trigger).get("workflows"))
    return any(name.lower() == workflow.lower() or re.search(r"[*?+\[!]", name) for name in names)


def _is_amdbot(workflows: Workflows, key: JobKey) -> bool:
    return any(step.get("run") == "amdbot action" for step in workflows.steps(key))


def _of_chain(workflows: Workflows, chain: CallChain, *, may_cancel: bool) -> str | None:
    name, last = code(chain[-1].id), workflows.job(chain[-1])
    settings = [
        {k: v for k, v in workflows.document(key.path).items() if k in ("env", "permissions", "concurrency")}
        for key in chain
    ]
    parts = [
        part for key, shared in zip(chain, settings, strict=True) for part in (shared, workflows.job(key))
    ]
    text = "\n".join([*(key.id for key in chain), *strings_in(parts)])
    # A job's permissions replace its workflow's, and a called workflow can only narrow its caller's.
    granted = [
        workflows.job(key).get("permissions", shared.get("permissions"))
        for key, shared in zip(chain, settings, strict=True)
    ]
    if "uses" in last:
        return f"{name} calls a workflow that is not at hand"
    if any("environment" in part for part in parts):
        return f"{name} deploys to an environment"
    if not any(each is not None and "write" not in " ".join(strings_in(each)) for each in granted):
        return f"{name} is not limited to read-only `permissions`"
    if any("secrets" in part for part in parts) or re.search(_PATTERNS["secret"], text):
        return f"{name} is given secrets"
    if found := re.search(_PATTERNS["publishes"], text):
        return f"{name} mentions {code(found[0])}"
    if may_cancel and any(_is_shared_group(part["concurrency"]) for part in parts if "concurrency" in part):
        return f"the `concurrency` of {name} could cancel a newer run"
    return None


def _is_shared_group(concurrency: Any) -> bool:
    """Even without `cancel-in-progress`, a run takes the place of one that waits in its group."""
    return not re.search(_PATTERNS["own_group"], str(table(concurrency).get("group", concurrency)))
