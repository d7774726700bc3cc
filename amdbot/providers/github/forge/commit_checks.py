"""Reads the results that GitHub shows on a commit: its check runs and its statuses."""

import re
from collections.abc import Callable

from amdbot.logs.input.redaction import redact
from amdbot.model import Annotation, Check, Id, JobState
from amdbot.model.ci import CheckKind
from amdbot.providers.errors import is_denied, tolerating
from amdbot.providers.github import values
from amdbot.providers.github.client import Client
from amdbot.providers.github.http.api import Json
from amdbot.providers.reads import Reads
from amdbot.providers.threads import concurrently

LONGEST_SUMMARY = 1000
_STATUS_STATES: dict[str, JobState] = {"success": "passed", "pending": "pending"}


def is_own_check(name: str) -> bool:
    """By its name, since whoever reads a commit need not be the account that amdbot posted under."""
    return bool(re.match(r"(?i)amdbot(?:$|[ /:])", name))


def checks_of(github: Client, sha: str, reads: Reads) -> list[Check]:
    """The latest of each name and source, less amdbot's own. A job of Actions has its `run_id`."""
    kinds: dict[CheckKind, Callable[[Client, str], list[Check]]] = {
        "check runs": _check_runs,
        "statuses": _statuses,
    }
    results = concurrently(lambda read: tolerating(lambda: read(github, sha)), list(kinds.values()))
    found: list[Check] = []
    for kind, result in zip(kinds, results, strict=True):
        if not isinstance(result, Exception):
            found += result
        elif is_denied(result):
            reads.denied.append(kind)
        else:
            reads.missed(f"The commit's {kind}", result)
    return [check for check in found if check.run_id or not is_own_check(check.name)]


def parse_check(event: Json) -> tuple[str, Check]:
    """The commit and the check of a `check_run` or a `status` event."""
    if data := event.get("check_run"):
        return data["head_sha"], _check_run(data)
    return event["sha"], _status(event)


def check_annotations(github: Client, check_id: Id) -> list[Annotation]:
    return [
        Annotation(
            level=item["annotation_level"] or "notice",
            message=redact(item["message"] or item["title"] or ""),
            path=item["path"],
            line=item["start_line"] or 0,
        )
        for item in github.items(f"check-runs/{check_id}/annotations")
    ]


def _check_runs(github: Client, sha: str) -> list[Check]:
    listed = sorted(github.items(f"commits/{sha}/check-runs", "check_runs"), key=lambda check: check["id"])
    return list({(c.source, c.name, c.run_id): c for c in map(_check_run, listed)}.values())


def _check_run(data: Json) -> Check:
    linked = re.search(r"/actions/runs/(\d+)/job/(\d+)$", data.get("details_url") or "")
    output = data.get("output") or {}
    said = dict.fromkeys(text.strip() for text in (output.get("title"), output.get("summary")) if text)
    return Check(
        name=data["name"],
        state=values.state(data),
        url=_web_link(data.get("html_url")),
        details_url=_web_link(data.get("details_url")),
        source=(data.get("app") or {}).get("slug", "checks"),
        summary=_summary(": ".join(text for text in said if text not in ("", data["name"]))),
        id=data["id"],
        started_at=data.get("started_at"),
        completed_at=data.get("completed_at"),
        run_id=int(linked[1]) if linked and int(linked[2]) == data["id"] else None,
    )


def _statuses(github: Client, sha: str) -> list[Check]:
    return list(map(_status, github.items(f"commits/{sha}/status", "statuses")))


def _status(data: Json) -> Check:
    """The combined status does not say who posted each, but a context starts with its service's name."""
    return Check(
        name=data["context"],
        state=_STATUS_STATES.get(data["state"], "failed"),
        url=_web_link(data.get("target_url")),
        details_url=_web_link(data.get("target_url")),
        source=re.sub(r"^(?:ci|continuous-integration)/|(?<=.)[/:].*", "", data["context"]) or "checks",
        summary=_summary(data.get("description") or ""),
        started_at=data.get("created_at"),
        completed_at=None if data["state"] == "pending" else data.get("updated_at"),
    )


def _summary(text: str) -> str:
    return redact(text[: 4 * LONGEST_SUMMARY])[:LONGEST_SUMMARY]


def _web_link(url: str | None) -> str | None:
    return url if url and re.match(r"https?://\S+$", url) else None
