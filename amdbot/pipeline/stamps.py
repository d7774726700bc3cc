"""The hidden lines that open a posted report. With them, a later look is held against it without history."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import Field

from amdbot.model import Dispute, Id, Report, Value
from amdbot.pipeline.result import Triage

MOST_RUNS = 20
_LINES = re.compile(r"<!-- as of (\d{1,11}\.\d+) -->\n(?:<!-- (\{.*\}) -->\n)?")


class Stamp(Value):
    as_of: float = 0
    sha: str | None = None
    blame: tuple[int, int] = (0, 0)
    """See `blame_of`."""
    red_runs: dict[Id, int] = Field(default_factory=dict)
    """The runs that hold the blamed jobs, each with its last attempt that had ended, or 0."""
    newest_run: datetime | None = None
    newest_base_run: datetime | None = None
    disputes: list[Dispute] = Field(default_factory=list)
    """Of clearances, newest first. A history that lacks them must not clear the PR again."""

    @property
    def lines(self) -> str:
        # A provider's id could otherwise end the HTML comment.
        facts = self.model_dump_json(exclude={"as_of"}, exclude_defaults=True).replace(">", "\\u003e")
        return f"<!-- as of {self.as_of:.6f} -->\n<!-- {facts} -->\n"

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.as_of, UTC)


def blame_of(report: Report) -> tuple[int, int]:
    """How many jobs are likely the change's doing, and how many at least possibly. Less is greener."""
    verdicts = [job.related for job in report.jobs]
    return verdicts.count("likely"), verdicts.count("likely") + verdicts.count("possibly")


def is_greener(blame: tuple[int, int], than: tuple[int, int]) -> bool:
    return blame[0] < than[0] or blame[1] < than[1]


def stamp_of(triage: Triage) -> Stamp:
    snapshot = triage.evidence.snapshot
    blamed = {job.run_id for job in triage.report.jobs if job.related in ("likely", "possibly")}
    red = [run for run in snapshot.runs if run.id in blamed][:MOST_RUNS]
    own = [run for run in snapshot.runs if run.sha == snapshot.sha]
    return Stamp(
        as_of=snapshot.taken_at.timestamp(),
        sha=snapshot.sha,
        blame=blame_of(triage.report),
        red_runs={run.id: run.attempt - (run.status != "completed") for run in red},
        newest_run=max((run.created_at for run in own if run.created_at), default=None),
        newest_base_run=max((run.created_at for run in triage.base_runs if run.created_at), default=None),
        disputes=[each for each in triage.evidence.history.disputes if each.related == "unlikely"],
    )


def read_stamp(text: str) -> tuple[Stamp, str]:
    """The stamp at the very start of a posted text, and the rest. Lower down, it would be a log's."""
    found = _LINES.match(text)
    as_of, rest = (float(found[1]), text[found.end() :]) if found else (0, text)
    if found and found[2]:
        with suppress(ValueError):
            return Stamp.model_validate_json(found[2]).model_copy(update={"as_of": as_of}), rest
    # An older release's report has only its table to say how red it is.
    likely, possibly = "| 🔴" in rest, "| 🟡" in rest
    return Stamp(as_of=as_of, blame=(int(likely), int(likely or possibly))), rest
