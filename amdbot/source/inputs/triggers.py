"""When a workflow's job runs for a change, and how a person starts it."""

import re
import shlex
from typing import Any

from amdbot.config import Profile, matches
from amdbot.model.before_push import When
from amdbot.prose import code
from amdbot.source.inputs.conditions import allows
from amdbot.source.inputs.workflows import CallChain, Workflows
from amdbot.source.parse.safe_yaml import items, strings_in, table

_EVENTS: dict[str, When] = {
    "pull_request": "pr", "pull_request_target": "pr", "merge_group": "pr", "push": "push",
    "schedule": "nightly", "workflow_dispatch": "manual",
}  # fmt: skip
_NAME = re.compile(r"\w[\w.-]*")
_LONGEST_FILTER = 200


def triggers_of(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By event, its settings. `on` may be a name, a list or a table."""
    on = document.get("on")
    names = on if isinstance(on, dict) else dict.fromkeys(strings_in(on))
    return {event: table(settings) for event, settings in names.items()}


def when_run(
    chain: CallChain, workflows: Workflows, changed: list[str], profile: Profile
) -> tuple[When, str, str | None] | None:
    """The soonest occasion, why it is no sooner, and the label that it needs. None if nothing starts it."""
    triggers, note = triggers_of(workflows.document(chain[0].path)), ""
    for event, when in _EVENTS.items():
        # A called workflow gets inputs from its caller, whatever the event.
        allowed = (
            allows(
                workflows.job(key).get("if"),
                event,
                has_inputs=key != chain[0] or event == "workflow_dispatch",
            )
            for key in chain
        )
        if event not in triggers or not all(allowed):
            continue
        settings = triggers[event]
        if not _passes_filters(settings, changed):
            note = "its workflow's `paths` leave this change out"
        elif when == "pr" and (label := _opt_in_label(chain, workflows, profile)):
            return "optional", f"needs the label {code(label)}", label
        elif event != "push":
            return when, note, None
        elif "tags" not in settings or "branches" in settings:
            # A push to any branch is a PR's push too.
            return "push" if set(strings_in(settings.get("branches"))) - {"*", "**"} else "pr", note, None
    return None


def dispatch_command(chain: CallChain, workflows: Workflows) -> str | None:
    """With the input that picks the job, if one does. None when the workflow needs an unknown input."""
    trigger = triggers_of(workflows.document(chain[0].path)).get("workflow_dispatch")
    file, job = chain[0].path.rpartition("/")[2], workflows.job(chain[0])
    if trigger is None or not _NAME.fullmatch(file) or not allows(job.get("if"), "workflow_dispatch"):
        return None
    inputs = {name: table(each) for name, each in table(trigger.get("inputs")).items()}
    condition = str(job.get("if"))
    # A choice picks the job when the job's condition reads that input and names the choice.
    picks = [
        (name, option)
        for name, each in inputs.items()
        for option in strings_in(each.get("options"))
        if _NAME.fullmatch(name) and _NAME.fullmatch(option) and option != each.get("default")
        if f"inputs.{name}" in condition and re.search(rf"(?:== *'|,){re.escape(option)}[',]", condition)
    ]
    picked = dict(sorted(picks, key=lambda pick: -len(pick[1]))[:1])
    required = {name for name, each in inputs.items() if each.get("required") == "true"}
    if any("default" not in inputs[name] for name in required - picked.keys()):
        return None
    fields = "".join(f" -f {shlex.quote(f'{name}={value}')}" for name, value in picked.items())
    return f'gh workflow run {shlex.quote(file)} --ref "$(git branch --show-current)"{fields}'


def _passes_filters(settings: dict[str, Any], changed: list[str]) -> bool:
    if "paths" in settings:
        return any(_is_listed(path, settings["paths"]) for path in changed)
    return not all(_is_listed(path, settings.get("paths-ignore")) for path in changed)


def _is_listed(path: str, patterns: Any) -> bool:
    """The last pattern that fits decides, and one that starts with `!` takes the path out."""
    fitting = [each for each in strings_in(items(patterns)) if _fits(path, each.removeprefix("!"))]
    return bool(fitting) and not fitting[-1].startswith("!")


def _fits(path: str, pattern: str) -> bool:
    """`**` crosses folders and `*` does not, so without the first the depths must agree."""
    forms = [pattern[:_LONGEST_FILTER], pattern[:_LONGEST_FILTER].replace("**/", "")]
    return any(
        ("**" in form or form.count("/") == path.count("/")) and matches(path, [form]) for form in forms
    )


def _opt_in_label(chain: CallChain, workflows: Workflows, profile: Profile) -> str | None:
    """One that the job, or a job of its workflow that it waits for, names in its condition."""
    keys = [key for key in [*chain, *workflows.upstream(chain)] if key.path == chain[0].path]
    texts = (
        text for key in keys for part in ("if", "with") for text in strings_in(workflows.job(key).get(part))
    )
    words = (word for text in texts for word in re.findall(r"[\w-]+", text))
    return next((word for word in words if matches(word, profile.jobs.opt_in_labels)), None)
