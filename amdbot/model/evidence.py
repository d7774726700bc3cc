"""All that a report is made from."""

from pydantic import Field

from amdbot.model.advice import Advice
from amdbot.model.base import Id, Value
from amdbot.model.base_logs import BaseLog
from amdbot.model.ci import Snapshot
from amdbot.model.failure import LogReading
from amdbot.model.history import HistoryFacts
from amdbot.model.report import Report, SmokeResult
from amdbot.model.source import SourceFacts
from amdbot.model.trials import Trials


class Evidence(Value):
    """All that a report is made from."""

    snapshot: Snapshot
    readings: dict[Id, LogReading] = {}
    """By job id."""
    source: SourceFacts = Field(default_factory=SourceFacts)
    history: HistoryFacts = Field(default_factory=HistoryFacts)
    trials: Trials | None = None
    """None where no experiment can be run, as for local logs."""
    base_logs: list[BaseLog] = []
    """What the logs that a user gave as the base branch's show."""
    previous: Report | None = None
    advice: Advice | None = None
    smoke: list[SmokeResult] = []

    @property
    def failed_reads(self) -> list[str]:
        """Prose. They bear on every verdict, whereas a job's missing log bears on its own."""
        return self.snapshot.failed_reads + self.history.failed_reads
