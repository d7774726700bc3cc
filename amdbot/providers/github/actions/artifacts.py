"""Lists, reads and deletes artifacts. Nothing in one is ever extracted to a path of its choosing."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from amdbot.model import Id, Job
from amdbot.providers.errors import Refused, unless_missing
from amdbot.providers.github.client import Client
from amdbot.providers.github.http.api import Json
from amdbot.providers.protocols import Artifact

ARTIFACT_BYTES = 4 * 2**20
MOST_PAGES = 10


def job_artifacts(github: Client, jobs: list[Job]) -> dict[Id, list[Artifact]]:
    """GitHub lists them by run, all attempts together. The upload action prints the id in its job's log."""
    runs = {job.id: found[1] for job in jobs if (found := re.search(r"/actions/runs/(\d+)/", job.url or ""))}
    listed = {
        run: [
            Artifact(item["id"], item["name"], item["size_in_bytes"], log_line=f"Artifact ID is {item['id']}")
            for page in github.pages(f"actions/runs/{run}/artifacts", "artifacts", MOST_PAGES)
            for item in page["artifacts"]
            if not item["expired"]
        ]
        for run in set(runs.values())
    }
    return {job: listed[run] for job, run in runs.items()}


def stream_artifact(github: Client, artifact: Artifact, store: Callable[[Iterable[bytes]], Path]) -> Path:
    return github.download(f"actions/artifacts/{artifact.id}/zip", store)


def read_artifact(
    github: Client, run_id: Id, name: str, limit: int = ARTIFACT_BYTES
) -> dict[str, bytes] | None:
    """The artifact's files by name, in memory. None if there is none, or it has expired."""
    listed = github.items(f"actions/runs/{run_id}/artifacts", "artifacts", name=name)
    newest = max((item for item in listed if not item["expired"]), key=lambda item: item["id"], default=None)
    return None if newest is None else download_artifact(github, newest, limit)


def list_artifacts(github: Client, name: str) -> list[Json]:
    """Those of the default branch's runs, newest first. That alone does not show who wrote them."""
    home = (github.about["id"], github.about["default_branch"])

    def origin(run: Json) -> tuple[object, object]:
        return run.get("head_repository_id"), run.get("head_branch")

    pages = github.pages("actions/artifacts", "artifacts", MOST_PAGES, name=name)
    listed = [item for page in pages for item in page["artifacts"] if not item["expired"]]
    own = [item for item in listed if origin(item.get("workflow_run") or {}) == home]
    return sorted(own, key=lambda item: (item["created_at"], item["id"]), reverse=True)


def delete_artifact(github: Client, artifact: Json) -> None:
    unless_missing(lambda: github.write("DELETE", f"actions/artifacts/{artifact['id']}"))


def download_artifact(github: Client, artifact: Json, limit: int) -> dict[str, bytes]:
    name = artifact["name"]
    too_large = Refused(f"The artifact {name} is larger than {limit:,} bytes")

    def gather(chunks: Iterable[bytes]) -> bytes:
        content = bytearray()
        for chunk in chunks:
            content += chunk
            if len(content) > limit:
                raise too_large
        return bytes(content)

    if artifact["size_in_bytes"] > limit:
        raise too_large
    content = github.download(f"actions/artifacts/{artifact['id']}/zip", gather)
    # A file that was uploaded with `archive: false` comes as it is.
    if not content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return {name: content}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = [entry for entry in archive.infolist() if not entry.is_dir()]
            if sum(entry.file_size for entry in files) > limit:
                raise too_large
            # Only deflate is inflated in bounded steps, whatever size an entry claims.
            if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in files):
                raise zipfile.BadZipFile
            return {entry.filename: archive.open(entry).read(entry.file_size) for entry in files}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise Refused(f"The artifact {name} is not a readable zip file") from None
