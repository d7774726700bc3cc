"""The comment commands. Each has a line in `VERBS`, and a module with `answer(session, task)`."""

from typing import Literal, NamedTuple


class Verb(NamedTuple):
    module: str
    """Under `amdbot.service.bot`. It is imported when the command is answered."""
    does: str
    """For `help`."""
    who: Literal["anyone", "author", "writers"]
    """`author` includes writers. A writers' command is carried out once, and only on an open PR."""
    arguments: str = ""
    """As `help` shows them. With any, the rest of the line is `ask.command.argument`."""


VERBS = {
    "ci-status": Verb(
        "verbs.status",
        "Posts or updates the report: did this PR break CI, was the change tested, what next",
        "author",
    ),
    "explain": Verb(
        "verbs.explain", "One red job in full, by its name, some of its words or its link", "author", "JOB"
    ),
    "rerun": Verb("verbs.rerun", "Reruns the failures judged unrelated, once their run has ended", "writers"),
    "bisect": Verb(
        "verbs.bisect",
        "Finds the commit of the default branch that caused a failure which this PR inherits",
        "writers",
        "[BREAK]",
    ),
    "smoke": Verb(
        "smoke", "Runs `jit-build`, `transform-parity` or `gemm-parity` on this commit", "writers", "[NAME]"
    ),
    "known": Verb(
        "verbs.known",
        "Ties one test with its error to an open issue, which clears it for a time. Alone, it lists them",
        "writers",
        "[JOB ISSUE]",
    ),
    "wrong": Verb("verbs.wrong", "Disputes a job's verdict, and withdraws its clearance", "author", "JOB"),
    "forget": Verb("verbs.forget", "Withdraws a known issue, or a job's dispute", "writers", "ISSUE or JOB"),
    "help": Verb("", "This table", "anyone"),
}
