"""One connection to a history file: opening, transactions, and errors that say what to do.

Text is redacted as it is read, since an older release may have stored what today's rules mask.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from amdbot.errors import AmdbotError
from amdbot.files import private_file
from amdbot.history.schema import APPLICATION_ID, DATED_TABLES, FORMAT
from amdbot.logs.input.redaction import redact, redact_json

LOCK_WAIT_SECONDS = 60
DAY = 86_400
END_OF_TIME = 2**40

Row = sqlite3.Row
Model = TypeVar("Model", bound=BaseModel)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def epoch(time: datetime | None) -> int | None:
    return int(time.timestamp()) if time else None


def pack(value: BaseModel) -> bytes:
    # Pydantic's own JSON would turn a measured NaN into a null that it cannot read back.
    return zlib.compress(redact_json(json.dumps(value.model_dump(), default=str)).encode())


def unpack(model: type[Model], packed: bytes) -> Model:
    try:
        return model.model_validate_json(redact_json(zlib.decompress(packed).decode()))
    except (zlib.error, ValueError):
        raise sqlite3.DatabaseError(f"a stored {model.__name__} cannot be read") from None


@lru_cache(maxsize=65_536)
def _read_text(stored: bytes) -> str:
    text = stored.decode(errors="replace")
    with suppress(ValueError):
        if text.startswith('{"'):
            return redact_json(text)
    return redact(text)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._plain_errors(), ExitStack() as on_error:
            try:
                private_file(path)
                self._connection = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
                on_error.callback(self.close)
                self._prepare()
            except OSError as error:
                raise sqlite3.OperationalError(error) from None
            on_error.pop_all()

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def row(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> Row | None:
        return next(iter(self.rows(sql, parameters)), None)

    def value(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> Any:
        row = self.row(sql, parameters)
        return row[0] if row else None

    def execute(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> int:
        """Returns how many rows it changed."""
        return self._connection.execute(sql, parameters).rowcount

    def put(self, table: str, rows: Iterable[Mapping[str, Any]], *, replace: bool = True) -> None:
        """Inserts rows that have the same keys. Each replaces one with its primary key, or yields to it."""
        if rows := [dict(row, title=redact(row["title"])) if row.get("title") else row for row in rows]:
            columns, values = ", ".join(rows[0]), ", ".join(f":{key}" for key in rows[0])
            verb = "REPLACE" if replace else "INSERT OR IGNORE"
            self._connection.executemany(f"{verb} INTO {table} ({columns}) VALUES ({values})", rows)

    def put_newer(self, table: str, row: Mapping[str, Any]) -> None:
        """Into one of `DATED_TABLES`, unless the row with its key has a later `at`."""
        same = " AND ".join(f"{column} = :{column}" for column in DATED_TABLES[table])
        if not self.row(f"SELECT 1 FROM {table} WHERE {same} AND at > :at", row):
            self.put(table, [row])

    def put_one(self, table: str, row: Mapping[str, Any]) -> int:
        """Returns the row's id, which is a new one if it had none."""
        self.put(table, [row])
        return int(self.value("SELECT last_insert_rowid()"))

    def id_of(self, table: str, **key: object) -> int:
        """The id of the row with this unique key, which is added if it is new."""
        where = " AND ".join(f"{column} = :{column}" for column in key)
        return self.value(f"SELECT id FROM {table} WHERE {where}", key) or self.put_one(table, key)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator["Database"]:
        """All queries run in one. Readers see a single moment, whoever records or prunes meanwhile."""
        if self._connection.in_transaction:
            yield self
            return
        with self._plain_errors(), self._connection:
            # A writer locks first: after a read, SQLite would refuse at once instead of waiting its turn.
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self

    def _prepare(self) -> None:
        if self._format() < FORMAT:
            self._migrate()
        self._connection.execute("PRAGMA synchronous = NORMAL")
        self._connection.row_factory = Row
        self._connection.text_factory = _read_text

    def _format(self) -> int:
        query = """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version"""
        application, version, tables = self.rows(query)[0]
        if tables and application != APPLICATION_ID:
            raise AmdbotError(f"{self.path} is another program's database. Move it away, or set AMDBOT_HOME")
        if version > FORMAT:
            raise AmdbotError(
                f"{self.path} has format {version}, from a newer amdbot; this one reads up to format "
                f"{FORMAT}. Upgrade amdbot, or set AMDBOT_HOME to another folder"
            )
        return int(version)

    def _migrate(self) -> None:
        # These are slow to import, and only a new or older file needs them.
        import sqlite_utils
        from filelock import FileLock

        from amdbot.history.migrations import migrations

        # WAL cannot be switched on inside a transaction, so the lock is held on a file of its own.
        with FileLock(f"{self.path}.lock", timeout=LOCK_WAIT_SECONDS, mode=0o600):
            if self._format() == FORMAT:
                return
            db = sqlite_utils.Database(self._connection, execute_plugins=False)
            db.enable_wal()
            with self.transaction(write=True):
                migrations.apply(db)
                self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except sqlite3.OperationalError as error:
            remedy = "Check its permissions, the free space, and that no other program holds it"
            raise AmdbotError(f"Cannot use the history in {self.path}: {error}. {remedy}") from None
        except sqlite3.DatabaseError as error:
            remedy = "Restore a backup, or move the file away and run `amdbot sync`"
            raise AmdbotError(f"The history in {self.path} is damaged: {error}. {remedy}") from None
