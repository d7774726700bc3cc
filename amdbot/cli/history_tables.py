"""History in the terminal. Every cell is plain text, so that no name is read as markup or as a control."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from amdbot.history import WINDOW_DAYS, Health
from amdbot.history.queries.values import Break, Entry, Flake, RunnerRecord, TestedCommit, Unexplained
from amdbot.prose import count
from amdbot.render.text import one_line, web_address

_STYLES = {"passed": "green", "failed": "red"}
_DOUBTS = {"flaky": "It is known to be flaky", "runner": "It showed only on a sick runner", None: None}

Words = str | Text | None
Block = Sequence[tuple[Words, Words]]
"""Labels and values, a line each, so that a long name has the whole width. One with no value is left out."""


def show_results(entries: list[Entry]) -> None:
    show("Results, the newest first (UTC)", "Nothing recorded matches.", map(_entry, entries))


def show_health(health: Health, most: int) -> None:
    branch = health.history.about().default_branch or "the default branch"
    breaks = [*map(_break, health.breaks), *map(_unexplained, health.unexplained)]
    title = f"Broken on {branch}" + (f" (the first {most} of {len(breaks)})" if len(breaks) > most else "")
    unknown = f"No run on {branch} is recorded in the last {WINDOW_DAYS} days. `amdbot sync` fetches them."
    show(title, "Nothing." if health.workflows else unknown, breaks[:most])
    show("Flaky", "None seen.", map(_flake, health.flakes(most)))
    show("Sick runners", "None.", map(_runner, health.sick_runners[:most]))
    if health.stale_days:
        age = f"The newest recorded run on {branch} is {health.stale_days} days old."
        Console().print(plain(f"{age} `amdbot sync` looks for newer ones.", "yellow"))


def _entry(entry: Entry) -> Block:
    branch = entry.branch if entry.on_main else f"{entry.branch} ({entry.event})"
    run = f"{f'PR #{entry.pr}' if entry.pr else branch}{_at(entry.sha)}"
    attempt = f", attempt {entry.attempt}" if entry.attempt > 1 else ""
    runner = f", on {entry.runner}" if entry.runner else ""
    outcome = plain(entry.outcome.replace("_", " "), _STYLES.get(entry.outcome, ""))
    return [
        (outcome, linked(f"{entry.at:%Y-%m-%d %H:%M}, {run}{attempt}", entry.url)),
        ("Job", f"{entry.workflow} / {entry.job}{runner}"),
        ("Test", entry.test),
        ("Error", entry.error),
        ("Fingerprint", entry.fingerprint),
    ]


def _break(found: Break) -> Block:
    image, leads = found.image_change, found.ranking.leads[:3] if found.ranking else []
    held = [f"#{pr.number}" if pr.number else pr.title for pr in found.held]
    return [
        ("Cause", plain(found.summary.replace("`", ""), "bold red")),
        ("Error", found.headline),
        ("Tests", _some(found.tests, 2)),
        ("Fails in", _some([f"{each.workflow} / {each.platform}" for each in found.affected], 3)),
        ("Since", Text.assemble(_seen(found.first), f", in {count(found.runs, 'run')}")),
        ("But", _DOUBTS[found.doubt]),
        ("Hidden by", found.hidden_by and f"{found.hidden_by.replace('`', '')}, in the last run"),
        ("Last seen", f"{found.stale_days} days ago, with no pass since" if found.stale_days else None),
        ("Holds up", _some(held, 8)),
        ("Image", f"{image.before} became {image.after}" if image else None),
        ("Commits", linked(_range(found), found.range_url)),
        ("Bisection", found.bisection.text.replace("`", "") if found.bisection else None),
        *((s.related.title(), linked(f"{s.commit.sha[:7]} {s.commit.title}", s.commit.url)) for s in leads),
        ("Fingerprint", found.fingerprint),
    ]


def _range(found: Break) -> str:
    if found.last_green is None:
        return "no green run is recorded"
    if not found.has_commits:
        return f"not known; it was green on {found.last_green.at:%Y-%m-%d}"
    if found.last_green.sha == found.first.sha:
        return "none: the same one was green before"
    ends = f"{found.last_green.sha[:7]}..{found.first.sha[:7]}"
    if found.ranking is None:
        return f"{ends}, not ranked yet"
    ranked = f"{ends}, {len(found.ranking.suspects)} ranked"
    return ranked if found.ranking.leads else f"{ranked}, and nothing points at one"


def _unexplained(item: Unexplained) -> Block:
    return [
        ("Cause", plain("No log says why" if item.platform else "No job started", "bold red")),
        ("Fails in", " / ".join(filter(None, [item.workflow, item.platform]))),
        ("Last seen", _seen(item.last)),
    ]


def _flake(flake: Flake) -> Block:
    ways = {
        "passed on another attempt": flake.reruns,
        "retried in the job": flake.retries,
        "briefly red": flake.flips,
    }
    return [
        ("Test", plain(flake.test or "The job, outside its tests", "bold")),
        ("Fails in", f"{flake.workflow} / {flake.platform}"),
        ("Wasted", f"{flake.hours:.1f} runner-hours"),
        ("Seen", ", ".join(f"{times} × {way}" for way, times in ways.items() if times)),
    ]


def _runner(runner: RunnerRecord) -> Block:
    peers = f", and its peers {runner.peer_failed} of {runner.peer_jobs}" if runner.peer_jobs else ""
    return [
        ("Runner", plain(runner.name, "bold")),
        ("Fault", runner.fault),
        ("Failed", f"{runner.failed} of {runner.jobs} jobs{peers}"),
        ("Since", f"{runner.since:%Y-%m-%d %H:%M} UTC"),
    ]


def _some(names: list[str], most: int) -> Text:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return Text(", ").join(map(plain, names[:most])).append(more)


def _seen(seen: TestedCommit) -> Text:
    return linked(f"{seen.at:%Y-%m-%d %H:%M} UTC{_at(seen.sha)}", seen.url)


def _at(sha: str) -> str:
    return f" at {sha[:7]}" if sha else ""


def linked(text: str, url: str | None) -> Text:
    address = web_address(url)
    return plain(text, f"link {address}" if address else "")


def plain(words: Words, style: str = "") -> Text:
    return words if isinstance(words, Text) else Text(one_line(words or "", 200), style)


def show(title: str, when_empty: str, blocks: Iterable[Block]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(min_width=len("Fingerprint"), no_wrap=True)
    table.add_column(overflow="fold")
    for block in blocks:
        for label, value in block:
            if value:
                table.add_row(plain(label, "dim"), plain(value))
        table.add_row()
    console = Console()
    console.rule(plain(title, "bold"), align="left", style="dim")
    console.print(table if table.row_count else plain(when_empty).append("\n"))
