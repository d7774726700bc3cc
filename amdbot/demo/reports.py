"""Gathers and judges an example PR."""

from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from amdbot.config import load_profile
from amdbot.demo.snapshots import PUSHED, build
from amdbot.model import Report
from amdbot.pipeline.gather import gather
from amdbot.pipeline.result import Triage
from amdbot.pipeline.sources import LogFiles, Sources

EXAMPLE_NAMES = ["unrelated", "missing-header"]


def example_report(name: str) -> Report:
    return example_triage(name).report


def example_triage(name: str, pushed: datetime = PUSHED) -> Triage:
    snapshot, texts = build(name, pushed)
    with TemporaryDirectory(prefix="amdbot-demo-") as scratch:
        logs = LogFiles()
        for job_id, text in texts.items():
            logs[job_id] = file = Path(scratch) / f"{job_id}.log"
            file.write_bytes(text.encode())
        return gather(Sources(snapshot, load_profile("sglang"), logs))
