"""A triage as a folder: `snapshot.json`, and `logs/<job id>.log` for each red job."""

import json
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from amdbot.config import Profile
from amdbot.errors import AmdbotError
from amdbot.files import open_private, private_folder
from amdbot.logs.input.redaction import MASK, redact_chunks, redact_json
from amdbot.model import ChangedFile, Evidence, Id, LogReading, Value
from amdbot.pipeline.gather import gather
from amdbot.pipeline.readings import JobReader
from amdbot.pipeline.result import Triage
from amdbot.pipeline.snapshot_migrations import from_format_1
from amdbot.pipeline.sources import LogFiles, Sources
from amdbot.providers import file_stem
from amdbot.triage import is_red

FORMAT = 2


class _Saved(Value):
    format: int = FORMAT
    profile: Profile
    evidence: Evidence


def save(triage: Triage, folder: Path) -> None:
    saved = _Saved(profile=triage.profile, evidence=_redacted(triage.evidence))
    try:
        private_folder(folder / "logs")
        for job_id, log in triage.logs.items():
            if isinstance(log, Path) and log.resolve() != _log(folder, job_id).resolve():
                _copy_redacted(log, _log(folder, job_id))
        with open_private(folder / "snapshot.json") as out:
            out.write(saved.model_dump_json(indent=1).encode())
    except OSError as error:
        raise AmdbotError(
            f"Cannot save to {folder}: {error.strerror}. Give a folder you can write to"
        ) from None


def replay(folder: Path, profile: Profile | None = None) -> Triage:
    """The report as it was. Given another profile, the saved logs are read again with its rules."""
    saved = _load(folder)
    snapshot = saved.evidence.snapshot
    logs = LogFiles({job_id: log for job_id in snapshot.jobs if (log := _log(folder, job_id)).is_file()})
    readings = saved.evidence.readings | (_read_again(saved.evidence, logs, profile) if profile else {})
    # A snapshot may come from anyone, like a repository's profile.
    profile = profile or saved.profile.model_copy(update={"trusted": not saved.profile.rules})
    return gather(Sources(snapshot, profile, logs, readings=readings, saved=saved.evidence))


def _read_again(saved: Evidence, logs: LogFiles, profile: Profile) -> dict[Id, LogReading]:
    from amdbot.logs.junit.reading import with_saved_reports

    jobs = saved.snapshot.jobs
    reader = JobReader(logs, profile, text_only=saved.snapshot.scope == "logs")
    readings = reader.read([job for job in jobs.values() if is_red(job) and job.id in logs])
    return {
        job_id: with_saved_reports(reading, saved.readings.get(job_id, reading), jobs[job_id].url)
        for job_id, reading in readings.items()
    }


def _load(folder: Path) -> _Saved:
    file = folder / "snapshot.json"
    try:
        content = json.loads(file.read_bytes())
    except OSError as error:
        raise AmdbotError(f"Cannot read {file}: {error.strerror}. Give a folder that --save wrote") from None
    except ValueError as error:
        raise AmdbotError(f"{file} is not valid JSON ({error}). Save the triage again") from None
    if isinstance(content, dict) and content.get("format") == 1:
        try:
            from_format_1(content)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            problem = (
                f"it lacks the key {error}" if isinstance(error, KeyError) else f"a value is wrong ({error})"
            )
            raise AmdbotError(f"{file} is damaged: {problem}. Save the triage again") from None
    if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
        raise AmdbotError(
            f"{file} has format {content['format']}, and this release reads {FORMAT}. Upgrade amdbot"
        )
    try:
        saved = _Saved.model_validate(content)
    except ValidationError as error:
        mistake = error.errors()[0]
        key = ".".join(map(str, mistake["loc"])) or "its top"
        raise AmdbotError(f"{file} is damaged at {key}: {mistake['msg']}. Save the triage again") from None
    return saved.model_copy(update={"evidence": _redacted(saved.evidence)})


def _copy_redacted(log: Path, copy: Path) -> None:
    """An older release may have cached the log, with what today's rules mask."""
    with log.open("rb") as stream, open_private(copy) as out:
        out.writelines(redact_chunks(iter(partial(stream.read, 1 << 20), b"")))


def _redacted(evidence: Evidence) -> Evidence:
    document = json.dumps(evidence.model_dump(), default=str)
    if (masked := redact_json(document)) == document:
        return evidence
    safe = Evidence.model_validate_json(masked)
    if (change := safe.snapshot.change) is None:
        return safe
    files = [
        file.model_copy(update={"patch": None}) if _hides_an_edit(file) else file for file in change.files
    ]
    snapshot = safe.snapshot.model_copy(update={"change": change.model_copy(update={"files": files})})
    return safe.model_copy(update={"snapshot": snapshot})


def _hides_an_edit(file: ChangedFile) -> bool:
    """With the old value and the new both masked, a patch would pass for one that changes no code."""
    return {"+", "-"} <= {line[0] for line in (file.patch or "").split("\n") if MASK in line}


def _log(folder: Path, job_id: Id) -> Path:
    return folder / "logs" / f"{file_stem(job_id)}.log"
