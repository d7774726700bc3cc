"""Lists the commands, and finds them in a comment read as GitHub shows it: quotations and code hold none."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from amdbot.service.tasks import Command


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
    "settle": Verb(
        "verbs.settle", "Repeats the jobs of open rows, and runs them without the change", "writers"
    ),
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
COMMON_HANDLE = "amd-bot"
"""Answered beside the bot's own name, and never suggested: the account may be anyone's."""
MOST_NAMES = 10
MOST_COMMANDS = 3
MOST_ARGUMENT = 300

_SPELLINGS = {verb.replace("-", ""): verb for verb in VERBS}
_NEAR = _SPELLINGS | {"status": "ci-status", "ci": "ci-status", "triage": "ci-status", "retry": "rerun"}
_WORDS = "|".join(VERBS).replace("-", "[-_ ‐-―]?")
_VERB = re.compile(rf"({_WORDS}|re-run)(?![\w-])[:,]?", re.IGNORECASE)
_SENTENCE_START = re.compile(r"(?i)(?:^|[.!?,])\s*(?:(?:please|pls|hey|hi|@[\w-]+)\s+)*$")
_NAME = re.compile(r"(?<![\w/@.-])@([A-Za-z0-9][\w-]{0,38})")
_GREETING = r"(?:(?:please|pls|hey|hi|ok|okay|thanks),?\s+)*"
_ONLY_GREETING = re.compile(f"(?i){_GREETING}")
_WHOLE_SENTENCE_BEFORE = re.compile(rf"(?i)(?:^|[.!?]\s+){_GREETING}$")
_ONLY_COURTESY = re.compile(r"(?i)(?:[\s,.!]|\b(?:please|pls|thanks|thank you|now|the|failed|jobs|ci)\b)*")
_TALKS_OF_IT = re.compile(
    r"(?i)\b(?:don['’]?t|do not|never|avoid|no need|(?:should|must)(?: not|n['’]t))\b"
    r"|(?:[:,…]|\.\.|\b(?:e\.g|i\.e|eg|ie|vs|cf|etc)\.|\b(?:use|write|type|comment|say|with|like|or|to|not))\s*$"
)
_GOES_ON = re.compile(
    r"(?:is|was|does|did|would|will|can|could|should|only|if|when|once|after|but|or)(?:n['’]t)?\b"
)
_QUOTING_TAG = re.compile(r"(?i)<(/?)(?:blockquote|code|pre|kbd|samp|tt|q)(?=[\s>])")

_BLOCKS = ["blockquote", "code", "fence", "html_block", "list"]
_INLINE = ["backticks", "emphasis", "html_inline", "newline", "strikethrough"]
_markdown = MarkdownIt("zero", {"html": True}).enable(_BLOCKS + _INLINE)


class Found(NamedTuple):
    """The fields of an `Ask` that the comment's text gives."""

    command: Command
    to: str
    vague: bool


def find_asks(body: str, handle: str | None) -> list[Found]:
    """With no `handle`, those to any name: a delivery is stored before GitHub is asked for the bot's."""
    if "@" not in body:
        return []
    lines, sure = _lines(body), (handle or COMMON_HANDLE).lower()
    mentioned = [] if handle else [name.lower() for line in lines for name in _NAME.findall(line)]
    return [
        Found(command, "" if name == sure else name, vague)
        for name in list(dict.fromkeys([sure, *mentioned]))[:MOST_NAMES]
        for command, vague in _commands(lines, name).items()
    ]


def _lines(body: str) -> list[str]:
    return [line.strip() for line in _own_words(body).splitlines() if line.strip()]


def _commands(lines: list[str], handle: str) -> dict[Command, bool]:
    """Each with whether it is vague."""
    name = rf"(?<![\w/@.-])@{re.escape(handle)}(?:\[bot\])?(?![\w/@-])"
    # A mention that is copied from another comment is pasted as a link.
    mention = re.compile(rf"(?:\[{name}\]\([^\s()]*\)|{name})[\s:,]*(?:please\s+)?/?", re.IGNORECASE)
    if len(lines) == 1 and mention.fullmatch(lines[0]):
        return {Command(verb="help"): True}
    found: dict[Command, bool] = {}
    lead_in = ""
    for line, following in pairwise([*lines, ""]):
        for hit in mention.finditer(line):
            before = line[max(0, hit.start() - 100) : hit.start()]
            after = line[hit.end() : hit.end() + MOST_ARGUMENT]
            if exact := _VERB.match(after):
                verb, rest = _SPELLINGS[_letters(exact[1])], after[exact.end() :].strip()
                unsure = VERBS[verb].who == "writers" and not _is_order(
                    verb, lead_in, before, rest, following
                )
                argument = rest if VERBS[verb].arguments else ""
                found[Command(verb=verb, argument=argument, near_miss=unsure)] = False
            elif meant := _misspelt(before, after):
                found[Command(verb=meant, near_miss=True)] = False
            elif not before.strip() and after.endswith("?"):
                # To someone who asks "why is this red?", silence would look like a bot that is down.
                found.setdefault(Command(verb="ci-status", near_miss=True), True)
            if len(found) == MOST_COMMANDS:
                return found
        # What introduces a list of commands holds for all of them.
        lead_in = lead_in if mention.match(line) else line[-MOST_ARGUMENT:]
    return found


def _is_order(verb: str, lead_in: str, before: str, rest: str, following: str) -> bool:
    """Whether the command is a whole sentence that ends its line, and nothing around it only talks of it.

    A command with arguments refuses words that it does not know, with a better answer.
    """
    return bool(
        _WHOLE_SENTENCE_BEFORE.search(before)
        and not _TALKS_OF_IT.search(lead_in)
        and not _TALKS_OF_IT.search(before.rstrip(", ") if _ONLY_GREETING.fullmatch(before) else before)
        and (VERBS[verb].arguments or _ONLY_COURTESY.fullmatch(rest))
        and not _GOES_ON.match(following)
    )


def _misspelt(before: str, after: str) -> str | None:
    words = re.split(r"[\s_-]+", after)[:2]
    for guess in (words[:1], words) if _SENTENCE_START.search(before) else ():
        if close := get_close_matches(_letters("".join(guess)), _NEAR, n=1, cutoff=0.74):
            return _NEAR[close[0]]
    return None


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _own_words(body: str) -> str:
    """The text that is neither quoted nor struck out.

    Code keeps its words, which may name a job, and loses its mentions.
    """
    words, quotes, tags = [], 0, 0
    for token in _tokens(body):
        if token.tag in ("blockquote", "s"):
            quotes += token.nesting
        elif token.type in ("html_block", "html_inline"):
            for closing in _QUOTING_TAG.findall(token.content):
                tags = max(0, tags + (-1 if closing else 1))
        elif token.type in ("softbreak", "hardbreak", "paragraph_close"):
            words.append("\n")
        elif token.type in ("text", "code_inline") and not (quotes or tags):
            words.append(token.content if token.type == "text" else token.content.replace("@", "＠"))
    return "".join(words)


def _tokens(body: str) -> Iterator[Token]:
    for block in _markdown.parse(body):
        yield from block.children or [block]
