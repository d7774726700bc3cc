"""The words that the comment and the terminal share. Sentences are prose, as in `amdbot.prose`."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sized
from datetime import UTC, datetime

from amdbot.model import (
    Coverage,
    Experiment,
    Group,
    JobLink,
    JobReport,
    JobState,
    JudgedFailure,
    Kind,
    NextStep,
    Opinion,
    Reason,
    Related,
    Report,
    Row,
    Usage,
    Verdict,
)
from amdbot.model.base_logs import FixedCause
from amdbot.prose import code, count, listing
from amdbot.render import shorten

ICONS: dict[Related, str] = {"likely": "🔴", "possibly": "🟡", "unknown": "⚪", "unlikely": "🟢"}
"""In order of importance."""
AS_ABOVE = "As above"
HIDING = "May hide the change"
OPINIONS = {"likely": "probably this PR", "unsure": "unsure", "unlikely": "probably not this PR"}
POINTS = {"at_pr": "Points at the change", "away": "Points away", "neither": "Note"}
SMOKE = {
    "pending": "⏳ pending",
    "pass": "✅ passed",
    "fail": "❌ failed",
    "could_not_run": "⚪ could not run",
}
EXPERIMENTS_GOING = "Experiments, still going"
EXPERIMENT_ICONS = {
    "due": "▫️", "waiting": "⏳", "running": "⏳", "blocked": "🚫",
    "passed": "✅", "failed": "❌", "none": "⚪",
}  # fmt: skip
COVERAGE = {
    "passed": "✅ passed",
    "failed": "❌ failed",
    "skipped": "⚪ skipped",
    "not_reached": "⚪ not reached",
    "queued": "⏳ still queued",
    "disabled": "⚪ disabled",
    "nightly_only": "⚪ nightly only",
    "none_found": "⚪ no test found",
    "not_run": "⚪ not run",
    "unknown": "⚪ unknown",
}
_HOW = {
    "changed": "changed test",
    "imports": "imports it",
    "selects": "selects it by name",
    "named": "named after it",
    "declared": "is declared to test it",
}
_VERDICTS = {
    "pr_caused": ("🔴", "Likely caused by this {}"),
    "needs_review": ("🟡", "Needs a look"),
    "incomplete": ("⚪", "No full verdict"),
    "unrelated": ("🟢", "Not caused by this {}"),
    "green": ("✅", "Nothing failed"),
}
_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60}
_MOST_GROUPS = 8


def verdict(report: Report) -> str:
    """A few fixed words, for a title."""
    return verdict_of(report.verdict, "PR" if report.pr else "change")


def verdict_of(verdict: Verdict, subject: str) -> str:
    return " ".join(_VERDICTS[verdict]).format(subject)


def experiment(each: Experiment) -> str:
    what = listing(each.tests, 2) + " in " if each.tests else ""
    base = f"at the base commit {code(each.commit[:7])}" if each.commit else "without the change"
    where = base if each.kind == "control" else "with the change"
    cost = (
        "" if each.state in ("done", "blocked") else f", about {count(each.runner_minutes, 'runner-minute')}"
    )
    return f"a {each.kind} of {what}{code(each.job, 120)} {where}{cost}." + f" {each.text}." * bool(each.text)


def decided(job: str, failure: JudgedFailure) -> str:
    return f"{code(job)}: {failure.summary or code(failure.headline.text)}. {failure.reasons[0].text}."


def heading(report: Report) -> str:
    """A report that clears the change but asks for a look, as at a dropped test, is no plain green."""
    has_a_catch = report.verdict in ("unrelated", "green") and report.next_step.kind == "inspect"
    return f"{'⚠️' if has_a_catch else _VERDICTS[report.verdict][0]} {report.summary.fault}"


def three_lines(report: Report) -> list[tuple[str, str]]:
    summary = report.summary
    lines = [("Cause", summary.fault), ("CI", summary.completeness), ("Merge", summary.merge)]
    return [(label, text) for label, text in lines if text]


def freshness(report: Report) -> str:
    """A comment is read long after it was written, so the age says when it was taken."""
    checked = _utc(report.generated_at)
    when = f"{checked:%Y-%m-%d %H:%M} UTC"
    if not report.sha:
        return f"Checked {when}"
    commit = f"Commit {code(report.sha[:7])}"
    if not report.committed_at:
        return f"{commit}, checked {when}"
    seconds = int((checked - _utc(report.committed_at)).total_seconds())
    age = next((count(seconds // n, unit) for unit, n in _UNITS.items() if seconds >= n), "under a minute")
    return f"{commit}, {age} old when checked at {when}"


def day(moment: datetime) -> str:
    return f"{_utc(moment):%Y-%m-%d}"


def scoreboard(groups: list[Group]) -> str:
    scores = [
        f"{group.title[:60]}: {count(group.failures, 'failure')}"
        + (f" ({group.likely} likely related)" if group.failures else "")
        for group in groups[:_MOST_GROUPS]
    ]
    rest = len(groups) - _MOST_GROUPS
    return " | ".join(scores + [count(rest, "more group")] * (rest > 0))


def tally(group: Group, *, with_failed: bool = True) -> str:
    numbers = {
        "failed": group.failures if with_failed else 0,
        "cancelled": group.cancelled,
        "pending": group.pending,
        "skipped": group.skipped,
        "passed": group.passed,
    }
    return " · ".join(f"{number} {state}" for state, number in numbers.items() if number) or "0 passed"


def colours(rows: list[Row]) -> str:
    """Counts rows that are folded or left out, and those of them that may hide the change."""
    numbers = Counter(row.related for row in rows)
    said = [count(numbers[related], f"{icon} row") for related, icon in ICONS.items() if numbers[related]]
    hiding = sum(bool(warning(row)) for row in rows)
    return ", ".join(said) + f" (⚠️ {hiding} may hide the change)" * bool(hiding)


def deciding(failure: JudgedFailure) -> list[Reason]:
    """The reason that decided, if there is any. For a row that two leave open, both in one."""
    if failure.related == "possibly" and {reason.points for reason in failure.reasons[:2]} == {
        "at_pr",
        "away",
    }:
        one, other = failure.reasons[:2]
        return [one.model_copy(update={"text": f"{one.text}; but {other.text[0].lower()}{other.text[1:]}"})]
    return failure.reasons[:1]


def why(row: Row) -> str:
    reasons = deciding(row.failure) if row.failure else []
    return reasons[0].text if reasons else row.problem or "Nothing to judge with"


def worst_first(report: Report, last: Container[int] = ()) -> list[Row]:
    """All groups' rows. Within a verdict, required ones lead, and those whose `id` is in `last` end."""
    order, rows = list(ICONS), (row for group in report.groups for row in group.rows)
    return sorted(rows, key=lambda row: (order.index(row.related), id(row) in last, not row.required))


def by_reason(rows: list[Row]) -> list[list[Row]]:
    """The rows that share a verdict, its reason and its warning, which are then said once."""
    alike: dict[tuple[str, str, str], list[Row]] = {}
    for row in rows:
        alike.setdefault((row.related, why(row), warning(row)), []).append(row)
    return list(alike.values())


def cause(row: Row) -> str:
    if row.failure is None:
        return row.problem or "Nothing to judge"
    return (row.failure.summary or row.failure.class_.replace("_", " ").capitalize()) + _age(row.failure)


def cause_and_line(row: Row, limit: int = 120) -> list[str]:
    """The cause and the error's line. A cause that only quotes the line, or says "it failed", is left out."""
    if row.failure is None:
        return [cause(row)]
    line = code(shorten.error(row.failure.headline.text, limit))
    if row.failure.class_ in ("test_failure", "unknown") or row.failure.summary.startswith("`"):
        return [line + _age(row.failure)]
    return [cause(row), line]


def gist(row: Row) -> str:
    """The failure in a few words. A cause of one word, such as "Crash", needs its line."""
    first, *line = cause_and_line(row, 60)
    return f"{first}: {line[0]}" if line and row.failure and " " not in row.failure.summary else first


def needs_a_human(row: Row) -> bool:
    """It has a failure that was not cleared."""
    return row.failure is not None and row.related != "unlikely"


def relatedness(related: Related) -> str:
    return "not judged" if related == "unknown" else f"{related} related"


def warning(row: Row) -> str:
    """How a cleared row's failure may hide the change, if it may. Another row's evidence is shown anyway."""
    reasons = row.failure.reasons if row.failure and row.related == "unlikely" else []
    text = next((reason.text for reason in reasons if reason.kind == Kind.HIDES_CHANGE), "")
    return text[:1].lower() + text[1:]


def and_more(items: Sized, shown: int) -> str:
    return f" and {len(items) - shown} more" if len(items) > shown else ""


def _age(failure: JudgedFailure) -> str:
    return f" ({failure.since_base})" if failure.since_base else ""


def fixed(cause: FixedCause) -> str:
    return f"{code(cause.failure.headline.text, 120)} in {listing(cause.jobs)}"


def followers(row: Row) -> list[JobLink]:
    return row.cascades + row.rollups


def stance(opinion: Opinion) -> str:
    return f"Claude's opinion: {OPINIONS[opinion.verdict]}"


def command_label(step: NextStep) -> str:
    if step.kind == "fix":
        return "Reproduce"
    return "Comment" if (step.command or "").startswith(("/", "@")) else "Run"


def relation(entry: Coverage) -> str:
    return entry.via or (_HOW[entry.how] if entry.how else "")


def coverage_tally(coverage: list[Coverage]) -> str:
    states = Counter[str](entry.status for entry in coverage if entry.status != "none_found")
    parts = [f"{states[state]} {said.partition(' ')[2]}" for state, said in COVERAGE.items() if states[state]]
    if lacking := {entry.path for entry in coverage if entry.status == "none_found"}:
        parts.append(f"none found for {count(len(lacking), 'file')}")
    return ", ".join(parts)


def tokens(usage: Usage | None) -> str:
    if usage is None or not usage.requests:
        return ""
    return (
        f"Claude: {count(usage.requests, 'request')}, {usage.input_tokens + usage.cached_tokens:,} tokens in "
        f"({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
    )


def other_notes(report: Report) -> list[str]:
    """Less the failed reads, which are shown as warnings."""
    return [note for note in report.notes if note not in report.failed_reads]


def rows_of(job: JobReport, report: Report) -> list[Row]:
    """One job's failures in the shape of a report's rows. The first has the jobs that followed from it."""

    def links(jobs: Iterable[JobReport]) -> list[JobLink]:
        return [JobLink(id=each.id, name=each.name, url=each.url) for each in jobs]

    jobs, after = links([job]), [other for other in report.jobs if job.id in other.folded_under]
    following = {
        "cascades": links(other for other in after if not other.rollup),
        "rollups": links(other for other in after if other.rollup),
    }
    rows = [Row(related=f.related, jobs=jobs, failure=f, required=job.required) for f in job.failures]
    rows[:1] = [row.model_copy(update=following) for row in rows[:1]]
    problem = job.problem or (
        "No failure in this log" if job.state == "passed" else f"The job is {job.state}"
    )
    return rows or [Row(related=job.related, jobs=jobs, problem=problem, required=job.required)]


def jobs_without_row(report: Report) -> dict[JobState, list[JobReport]]:
    """By state, so that no job that did not pass goes unmentioned."""
    rows = [row for group in report.groups for row in group.rows]
    shown = {job.id for row in rows for job in row.jobs + followers(row)}
    rest = defaultdict(list)
    for job in report.jobs:
        if job.id not in shown:
            rest[job.state].append(job)
    states: list[JobState] = ["failed", "cancelled", "pending", "skipped", "unknown"]
    return {state: rest[state] for state in states if state in rest}


def _utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
