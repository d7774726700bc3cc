"""Words a digest as paragraphs of spans, which the terminal, Slack and Teams each show in their own way."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from typing import Literal, NamedTuple, TypeVar

from amdbot.history.notes import About
from amdbot.history.queries.digest import Digest, Item, NoPass, error_words
from amdbot.history.queries.period import WorkflowRuns
from amdbot.history.queries.values import RunnerRecord, TestedCommit, Unexplained
from amdbot.model import Commit
from amdbot.prose import code, count
from amdbot.render.text import one_line, pieces, web_address

T = TypeVar("T")

BRIEFLY = 6
"""The most entries of a section that is no news by itself."""
_NO_PASS: dict[NoPass, str] = {
    "other_error": "it failed of another error",
    "not_reached": "the test was not reached",
    "skipped": "the test was skipped",
    "quiet_log": "its log shows neither a failure nor a pass",
    "no_result": "its job gave no result",
    "test_absent": "its job ran without the test",
    "job_absent": "its job did not run",
    "no_run": "its workflow did not run",
}
_DOUBTS = {"flaky": " (known to be flaky)", "runner": " (only on a sick runner)", None: ""}


class Span(NamedTuple):
    """`code` is for whatever a log, a commit or a job's name said."""

    text: str
    style: Literal["plain", "bold", "code", "heading"] = "plain"
    url: str | None = None


Line = list[Span]
Paragraph = list[Line]


def paragraphs(digest: Digest, about: About, most: int) -> list[Paragraph]:
    """The first is the title. Each section shows its `most` first entries, and counts the others."""
    repo, branch = one_line(about.repo, 150), _code(about.default_branch or "the default branch")
    if digest.last_run is None or digest.since is None:
        return [[[Span(f"{repo}: no run is recorded", "heading")], [Span("None on "), branch]]]
    new, still, fixed = map(_alike, (digest.new, digest.still_failing, digest.fixed))
    news = f"{len(new)} new, {len(still)} still failing, {len(fixed)} fixed"
    if not any(workflow.runs for workflow in digest.workflows):
        news = f"no run since {_time(digest.last_run)}"
    elif digest.overdue:
        news = f"no run since {_time(digest.last_run)}. Until then, {news}"
    period = [Span("Runs on "), branch, Span(f" from {_time(digest.since)}. Times are UTC.")]
    ran = sorted(digest.workflows, key=lambda workflow: (bool(workflow.runs), -workflow.failed))
    unconfirmed = _alike(digest.unconfirmed, lambda item: (item.no_pass, item.last.at))
    return [
        [[Span(f"{repo}: {news}", "heading")], period],
        *_section("Workflows", ran, _workflow, min(most, BRIEFLY)),
        *_section("New", sorted(new, key=_weight), _failing, most),
        *_section("Still failing", sorted(still, key=_weight), _failing, most),
        *_section("Fixed", sorted(fixed, key=_weight), _fixed, most),
        *_section("Not seen, but not passed", unconfirmed, _unconfirmed, min(most, BRIEFLY)),
        *_section("Red, with no log to say why", digest.unexplained, _unexplained, most),
        *_section("Sick runners", digest.sick_runners, _runner, most),
    ]


def _section(
    name: str, entries: Sequence[T], lines: Callable[[T], Iterator[Line]], most: int
) -> Iterator[Paragraph]:
    if entries:
        cut = f": {most} of {len(entries)}" if len(entries) > most else f": {len(entries)}"
        yield [[Span(name + cut, "heading")]]
        yield from (list(lines(entry)) for entry in entries[:most])


def _alike(items: list[Item], also: Callable[[Item], object] = lambda item: None) -> list[list[Item]]:
    """Breaks are one entry if their errors have the same words and their ranges of commits are one.

    A bare timeout is a break of its own in each job. Each entry has the oldest first.
    """
    groups = defaultdict(list)
    for item in items:
        commits = item.last_green and item.has_commits and (item.last_green.sha, item.first.sha)
        groups[error_words(item.headline), item.doubt, commits or None, also(item)].append(item)
    return [sorted(group, key=lambda item: item.first.at) for group in groups.values()]


def _weight(group: list[Item]) -> tuple[bool, int, int]:
    held, jobs = sum(len(item.held) for item in group), sum(len(item.affected) for item in group)
    return bool(group[0].doubt), -held, -jobs


def _cause(item: Item, limit: int) -> Line:
    """The summary is left out where it only repeats the error."""
    error, summary = _code(item.headline, limit), item.summary.replace("`", "").removesuffix("…")
    said = (
        [error]
        if summary in code(item.headline, len(item.headline))
        else [*_prose(item.summary, "bold"), Span(": "), error]
    )
    return [*said, Span(_DOUBTS[item.doubt])]


def _failing(group: list[Item]) -> Iterator[Line]:
    item = group[0]
    yield _cause(item, 200)
    yield _where(group)
    since = [Span("Since "), _seen(item.first), Span(f", red in {count(item.runs, 'run')}; ")]
    since += (
        [Span("last green "), _seen(item.last_green)] if item.last_green else [Span("no pass is recorded")]
    )
    yield since + [Span("; it had another error before")] * all(each.was_failing for each in group)
    if item.hidden_by:
        yield [Span("Its last run failed of something else: "), *_prose(item.hidden_by)]
    spread_to = sorted({name for each in group for name in each.spread_to})
    passes_in = sorted({name for each in group for name in each.passes_in})
    for label, names in [("Now also in ", spread_to), ("Passes again in ", passes_in)]:
        yield from [[Span(label), *_some(names, 2)]] if names else []
    if held := {pr.run_id: pr for each in group for pr in each.held}.values():
        links = [
            Span(f"#{pr.number}" if pr.number else "a fork's PR", url=web_address(pr.url)) for pr in held
        ]
        yield [Span("Holds up "), *_listed(links, 5)]
    if image := item.image_change:
        yield [Span("The image changed from "), _code(image.before), Span(" to "), _code(image.after)]
    yield from _suspects(item)
    if owners := list(dict.fromkeys(owner for each in group for owner in each.test_owners)):
        yield [Span("The test's owners: "), *_some(owners, 4)]
    if item.log and not item.last.url:
        yield [Span("Log: "), _code(item.log, 250)]
    elif item.last.url and item.last != item.first:
        yield [Span("Last log", url=web_address(item.last.url))]


def _suspects(item: Item) -> Iterator[Line]:
    if item.bisection and item.bisection.culprit:
        yield _commit("Culprit, by bisection", item.bisection.culprit, item)
        return
    leads = item.ranking.leads if item.ranking else []
    yield from (_commit(f"Suspect ({lead.related})", lead.commit, item) for lead in leads[:3])
    if item.has_commits and item.last_green and item.last_green.sha == item.first.sha:
        yield [Span("No commit is a suspect: the same one passed before")]
    elif item.has_commits and item.last_green:
        ends = _code(f"{item.last_green.sha[:7]}..{item.first.sha[:7]}", url=item.range_url)
        size = count(len(item.ranking.suspects), "commit") if item.ranking else "not ranked"
        yield [
            Span("Range "),
            ends,
            Span(f": {size}" + ", and nothing points at one" * bool(item.ranking and not leads)),
        ]


def _commit(label: str, commit: Commit, item: Item) -> Line:
    line = [Span(f"{label}: "), _code(commit.sha[:7], url=commit.url), Span(" "), _code(commit.title, 80)]
    line += [Span(" by "), _code(commit.author, 40)] if commit.author else []
    owners = item.owners.get(commit.sha)
    return line + ([Span("; owners "), *_some(owners, 4)] if owners else [])


def _fixed(group: list[Item]) -> Iterator[Line]:
    item = group[0]
    assert item.passed
    yield _cause(item, 120)
    yield _where(group)
    yield [
        Span("Passed "),
        _seen(item.passed),
        Span(f", after {count(item.runs, 'red run')} from "),
        _seen(item.first),
    ]


def _unconfirmed(group: list[Item]) -> Iterator[Line]:
    item = group[0]
    assert item.no_pass
    yield _cause(item, 120)
    yield _where(group)
    passes = [Span(". It passes again in "), *_some(item.passes_in, 2)] if item.passes_in else []
    yield [Span("Last failed "), _seen(item.last), Span(f"; this time {_NO_PASS[item.no_pass]}"), *passes]


def _unexplained(item: Unexplained) -> Iterator[Line]:
    what = [Span(" / "), _code(item.platform)] if item.platform else [Span(", where no job started")]
    yield [_code(item.workflow), *what, Span(": "), _seen(item.last)]


def _runner(runner: RunnerRecord) -> Iterator[Line]:
    assert runner.since
    fault = f" ({runner.fault.lower()})" if runner.fault else ""
    failed = f" failed {runner.failed} of {runner.jobs} jobs since {_time(runner.since)}{fault}"
    yield [_code(runner.name), Span(f"{failed}; its last job was of {_time(runner.last_at)}")]


def _workflow(ran: WorkflowRuns) -> Iterator[Line]:
    last = _time(ran.before) if ran.before else ""
    if not ran.runs:
        yield [
            _code(ran.workflow),
            Span(" "),
            Span("did not run", "bold"),
            Span(f". Its last recorded run is of {last}"),
        ]
        return
    jobs = (
        f"{count(ran.failed, 'job')} failed, {ran.passed} passed"
        + f", {ran.no_result} gave no result" * bool(ran.no_result)
    )
    yield [_code(ran.workflow), Span(f": {count(ran.runs, 'run')}; {jobs}")]
    if ran.follows_gap:
        yield [Span(f"It did not run the time before: it is compared with {last}")]
    elif not ran.before:
        yield [Span("No recent run is recorded to compare it with")]
    if ran.missing_jobs:
        yield [Span("Did not run this time: "), *_some(ran.missing_jobs, 3)]


def _where(group: list[Item]) -> Line:
    tests = sorted({test for item in group for test in item.tests})
    affected = [each for item in group for each in item.affected]
    workflows = list(dict.fromkeys(each.workflow for each in affected))
    platforms = list(dict.fromkeys(each.platform for each in affected))
    return [
        *_some(tests, 2),
        Span(" in " if tests else "In "),
        *_some(platforms, 2),
        Span(" of "),
        *_some(workflows, 2),
    ]


def _some(names: list[str], most: int) -> Line:
    return _listed([_code(name) for name in names], most)


def _listed(spans: list[Span], most: int) -> Line:
    line = [each for span in spans[:most] for each in (Span(", "), span)][1:]
    return line + [Span(f" and {len(spans) - most} more")] * (len(spans) > most)


def _code(text: str, limit: int = 160, url: str | None = None) -> Span:
    return Span(one_line(text, limit).strip(), "code", web_address(url))


def _prose(text: str, style: Literal["plain", "bold"] = "plain") -> Line:
    return [Span(part, "code" if is_code else style) for part, is_code in pieces(text, 120)]


def _seen(seen: TestedCommit) -> Span:
    return Span(_time(seen.at), url=web_address(seen.url))


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d}" if at.time() == time() else f"{at:%Y-%m-%d %H:%M}"
