"""Puts the answer of a search for a culprit into words. It is pure."""

from amdbot.model.bisection import Bisection
from amdbot.monitor.search import MANY_RUNS, Step
from amdbot.prose import code, count


def progress(state: Bisection, step: Step) -> str:
    likeliest = _names(state, step.answers)
    return f"Searching {count(len(state.commits), 'commit')}. The likeliest is {likeliest}, at {_sure(step)}"


def concluded(state: Bisection, step: Step, red_runs: int) -> Bisection:
    """`red_runs` is how often the branch itself has failed."""
    answer, sure = step.answers[0], f"{_sure(step)} sure, after {count(state.runs, 'run')}"
    update: dict[str, object]
    if len(step.answers) > 1:
        names = _names(state, step.answers)
        update = {
            "state": "undecided",
            "text": f"Undecided: it is {names}. The runs between them were inconclusive",
        }
    elif answer == 0:
        update = {"state": "environment", "text": f"No culprit: {_environment(state)} ({sure})"}
    elif answer > len(state.commits):
        text = f"No culprit: the first red commit passes when it is run again ({sure}). "
        if red_runs < MANY_RUNS:
            text += "It was a flake, or its cause has gone"
        else:
            text += f"The branch failed in {red_runs} runs, so see how the dispatched job differs"
        update = {"state": "flake", "text": text}
    else:
        culprit = state.commits[answer - 1]
        text = f"The culprit is {_names(state, step.answers)}: it fails there, and not just before ({sure})"
        update = {"state": "culprit", "culprit": culprit, "text": text}
    return state.model_copy(update=update | {"confidence": step.confidence})


def _environment(state: Bisection) -> str:
    at_green = [probe for probe in state.probes if probe.sha == state.green_sha and probe.state == "failed"]
    changes, green = (
        at_green[-1].changes,
        f"The last green commit, {code(state.green_sha[:7])}, now fails too",
    )
    if not changes:
        return f"the environment changed. {green}. The logs show no other image or package"
    what = "the image" if changes[0].startswith("the image") else "a dependency"
    return f"{what} changed. {green}. Changed since it passed: {', '.join(changes)}"


def _names(state: Bisection, answers: range) -> str:
    """Neighbouring answers: perhaps the environment, some commits, and perhaps a flake."""
    commits = state.commits[max(answers.start - 1, 0) : answers.stop - 1]
    names = ["a changed environment"] * (0 in answers)
    if len(commits) == 1:
        names.append(f"{code(commits[0].sha[:7])} {code(commits[0].title, 80)}")
    elif commits:
        first, last = code(commits[0].sha[:7]), code(commits[-1].sha[:7])
        names.append(f"one of the {len(commits)} commits from {first} to {last}")
    return " or ".join(names + ["a flake"] * (len(state.commits) + 1 in answers))


def _sure(step: Step) -> str:
    """Rounded down: runs never give certainty."""
    return f"{min(int(step.confidence * 100), 99)}%"
