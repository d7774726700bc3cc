"""Posts the neutral check run that marks the blamed lines."""

from collections.abc import Callable

from amdbot.model import Annotation
from amdbot.providers.github.client import Client
from amdbot.providers.github.http.api import Json

CHECK_NAME = "amdbot"
ANNOTATIONS_A_REQUEST = 50
MAX_TEXT_BYTES = 65_000
NEUTRAL = {"status": "completed", "conclusion": "neutral"}


def post_check_run(
    github: Client,
    sha: str,
    title: str,
    summary: str,
    annotations: list[Annotation],
    keep: Callable[[str], str | None] = lambda _: None,
) -> str:
    """Writes or updates the commit's check run, and returns its address. Personal tokens are refused.

    An annotation's level is `notice`, `warning` or `failure`. GitHub cannot take one away, so when one no
    longer holds, a new check run takes the old one's place.
    """
    wanted = list({_identity(item): item for item in map(_as_json, annotations)}.values())

    def send(method: str, path: str, fields: Json, batch: list[Json]) -> Json:
        output = {"title": title[:255], "summary": _clipped(summary), "annotations": batch}
        done: Json = github.write(method, path, fields | NEUTRAL | {"output": output})
        return done

    def attempt() -> str:
        check, present = _existing(github, sha)
        if check and (kept := keep(check["output"]["summary"] or "")):
            output = {"title": check["output"]["title"], "summary": _clipped(kept)}
            github.write("PATCH", f"check-runs/{check['id']}", NEUTRAL | {"output": output})
            return str(check["html_url"])
        if not present <= set(map(_identity, wanted)):
            check, present = None, set()
        # An update adds its annotations to those already there.
        missing = [item for item in wanted if _identity(item) not in present]
        for start in range(0, len(missing) or 1, ANNOTATIONS_A_REQUEST):
            batch = missing[start : start + ANNOTATIONS_A_REQUEST]
            if check is None:
                check = send("POST", "check-runs", {"name": CHECK_NAME, "head_sha": sha}, batch)
            else:
                check = send("PATCH", f"check-runs/{check['id']}", {}, batch)
        assert check is not None
        return str(check["html_url"])

    return github.retrying(attempt)


def _existing(github: Client, sha: str) -> tuple[Json | None, set[object]]:
    listed = github.items(f"commits/{sha}/check-runs", "check_runs", check_name=CHECK_NAME)
    # Under Actions, a job called amdbot has a check run of the same name and App, but not a neutral one.
    ours = [
        check
        for check in listed
        if f"{(check['app'] or {}).get('slug')}[bot]" == github.login and check["conclusion"] == "neutral"
    ]
    if not ours:
        return None, set()
    check = max(ours, key=lambda check: check["id"])
    return check, set(map(_identity, github.items(f"check-runs/{check['id']}/annotations")))


def _as_json(annotation: Annotation) -> Json:
    line = max(annotation.line, 1)
    place = {"path": annotation.path, "start_line": line, "end_line": line}
    return place | {"annotation_level": annotation.level, "message": _clipped(annotation.message).strip()}


def _identity(item: Json) -> object:
    return item["path"], item["start_line"], item["annotation_level"], item["message"]


def _clipped(text: str) -> str:
    return text.encode(errors="replace")[:MAX_TEXT_BYTES].decode(errors="ignore")
