"""`amdbot tests` as plain text: a screenful, or all of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from amdbot.model.before_push import SHOWN_TESTS, SOONEST_FIRST, PlannedTest, Suite, TestPlan, When
from amdbot.prose import code, count, listing
from amdbot.render.text import one_line

_WHEN: dict[When, str] = {
    "pr": "on PRs",
    "optional": "on request",
    "push": "after the merge",
    "nightly": "only nightly",
    "manual": "only by hand",
    "disabled": "disabled",
    "none_found": "no CI job found",
}
_FEW = 3
_MOST_GROUPS = 6
_LONGEST_LINE = 200_000


def as_text(plan: TestPlan, *, verbose: bool = False) -> str:
    few = None if verbose else _FEW
    tests = plan.tests if verbose else plan.tests[:SHOWN_TESTS]
    suites = sorted(plan.suites, key=lambda suite: SOONEST_FIRST.index(suite.when))
    sections = {
        "Warnings": _cut(plan.warnings, few),
        "Tests": [*(line for test in tests for line in _test(test, few)), *_more(plan.tests, tests)],
        "No test is close to": _cut(plan.untested, few),
        "No tests are sought for": plan.not_sought if verbose else _names(plan.not_sought),
        "Suites": [*_each_suite(suites)] if verbose else _cut([*_grouped(suites)], _MOST_GROUPS),
        _of("Run here", plan, tests): plan.commands if verbose else plan.first_commands,
        "Start in CI, after the push": _cut(_dispatches(plan, tests), few),
    }
    since = f" since {plan.base[:9]}" if plan.base else ""
    lines = [f"{count(len(plan.tests), 'test file')} for {count(len(plan.changed), 'changed file')}{since}."]
    for heading, body in sections.items():
        lines += ["", heading, *(f"  {line}" for line in body)] if body else []
    return "".join(f"{one_line(line, _LONGEST_LINE)}\n" for line in lines)


def _test(test: PlannedTest, few: int | None) -> list[str]:
    by_when = defaultdict(list)
    for hardware, when in test.when.items():
        by_when[when].append(hardware)
    occasions = [
        _WHEN[when] + (f": {', '.join(names)}" if (names := list(filter(None, hardware))) else "")
        for when, hardware in by_when.items()
    ]
    others = f" (and covers {len(test.covers) - 1} more)" if few and test.covers[1:] else ""
    reasons = [f"    {link.why}{others}" for link in test.covers[: few and 1]]
    return [f"{test.path}  [{'; '.join(occasions)}]", *reasons]


def _grouped(suites: list[Suite]) -> Iterator[str]:
    """A line for each hardware and occasion."""
    groups = defaultdict(list)
    for suite in suites:
        groups[suite.when, suite.hardware].append(suite)
    width = max((len(hardware) for _, hardware in groups), default=0)
    for (when, hardware), alike in groups.items():
        notes = {suite.note for suite in alike}
        note = f" ({notes.pop()})" if len(notes) == 1 and "" not in notes else ""
        names = listing([suite.name for suite in alike], 1 if note else 2)
        yield f"{_WHEN[when]:16} {hardware:{width}}{'  ' * bool(width)}{names}{note}"


def _each_suite(suites: list[Suite]) -> Iterator[str]:
    for suite in suites:
        facts = [suite.hardware, _WHEN[suite.when], suite.note, suite.workflow]
        facts += [count(len(suite.tests), "test file")] if suite.tests else []
        facts += [f"depends on {listing(suite.depends_on)}"] if suite.depends_on else []
        yield f"{code(suite.name)}: {', '.join(filter(None, facts))}"


def _dispatches(plan: TestPlan, shown: list[PlannedTest]) -> list[str]:
    """First those for what a push does not start."""
    paths = {test.path for test in shown}
    suites = [suite for suite in plan.suites if suite.depends_on or not paths.isdisjoint(suite.tests)]
    suites.sort(key=lambda suite: suite.when == "pr")
    # Starting a whole workflow that the push starts anyway is of no use.
    suites = [s for s in suites if s.when != "pr" or not (s.dispatch or "").endswith('"')]
    commands = dict.fromkeys([*plan.comments, *filter(None, (suite.dispatch for suite in suites))])
    return [f"As a comment on the PR: {each}" if each.startswith("/") else each for each in commands]


def _of(heading: str, plan: TestPlan, shown: list[PlannedTest]) -> str:
    return heading + f" (these {len(shown)}; --commands gives all)" * (len(shown) < len(plan.tests))


def _names(paths: list[str]) -> list[str]:
    return [listing(paths, _FEW)] if paths else []


def _cut(lines: list[str], most: int | None) -> list[str]:
    return [*lines[:most], *_more(lines, lines[:most])]


def _more(every: Sequence[object], shown: Sequence[object]) -> list[str]:
    return [f"and {len(every) - len(shown)} more (--verbose)"] if len(every) > len(shown) else []
