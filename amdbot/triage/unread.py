"""What can be said of a red job that has no log: its record on the base branch, and its own words."""

from amdbot.model import Evidence, Job
from amdbot.prose import code, count
from amdbot.triage.case import where

SHOWN_ANNOTATIONS = 3


def describe_unread(job: Job, why: str, evidence: Evidence) -> str:
    """Prose. A table shows only its start. Red on the base clears nothing: it may be for another cause."""
    parts = [why.rstrip("."), _record(job, evidence), job.summary and f"It says {code(job.summary, 300)}"]
    notes = sorted(job.annotations, key=lambda note: note.level != "failure")
    for note in notes[:SHOWN_ANNOTATIONS]:
        place = f"At {code(where(note.path, note.line))}" if note.path else "It notes"
        parts.append(f"{place}: {code(note.message)}")
    if more := notes[SHOWN_ANNOTATIONS:]:
        parts.append(f"Its page has {count(len(more), 'more annotation')}")
    return " ".join(f"{part}." for part in parts if part)


def _record(job: Job, evidence: Evidence) -> str | None:
    snapshot = evidence.snapshot
    if (results := evidence.history.past_results.get(job.id)) is None:
        return None
    base = code(snapshot.pr.base_branch if snapshot.pr else snapshot.default_branch)
    if not results:
        return f"It has no recent result on {base}"
    failed = sum(result.outcome == "failed" for result in results)
    start = snapshot.change.base_sha if snapshot.change else None
    at_start = [f", and {result.outcome} at the base commit" for result in results if result.sha == start]
    return f"On {base} it failed {failed} of {count(len(results), 'time')}{''.join(at_start[:1])}"
