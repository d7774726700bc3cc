"""Caches each parse or search as a JSON file, keyed by a hash of its input."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from amdbot.files import delete_older, write_atomically
from amdbot.logs.input.redaction import redact_chunks

# Raise it with any change to what a parser returns, or to a result of `Codebase.cached`.
FORMAT = "v9"

T = TypeVar("T")


class BlobCache:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder / FORMAT if folder else None
        self._known: dict[str, Any] = {}

    def get(self, inputs: object, shape: type[T], compute: Callable[[], T | None]) -> T | None:
        """None is not stored, since a blob that is missing may be fetched later."""
        key = hashlib.sha256(repr(inputs).encode(errors="replace")).hexdigest()
        name = f"{key[:2]}/{key[2:]}.{shape.__name__.lower()}.json"
        if name not in self._known:
            self._known[name] = (
                self._stored(self._folder / name, shape, compute) if self._folder else compute()
            )
        value: T | None = self._known[name]
        return value

    @staticmethod
    def _stored(file: Path, shape: type[T], compute: Callable[[], T | None]) -> T | None:
        adapter: TypeAdapter[T] = _adapter(shape)  # type: ignore[arg-type]
        with suppress(OSError, ValidationError):
            return adapter.validate_json(file.read_bytes())
        if (value := compute()) is not None:
            with suppress(OSError, ValueError):  # A cache that cannot be written only costs time.
                content = adapter.dump_json(value)
                # What holds a secret is worked out anew each time: masked, it would give another answer.
                if b"".join(redact_chunks([content])) == content:
                    write_atomically(file, content)
        return value


def prune_cache(folder: Path, days: int) -> None:
    """Drops what was stored more than `days` ago, and all that is in another format."""
    for other in set(folder.glob("v[0-9]*")) - {folder / FORMAT}:
        shutil.rmtree(other, ignore_errors=True)
    delete_older((folder / FORMAT).glob("*/*"), days)


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
