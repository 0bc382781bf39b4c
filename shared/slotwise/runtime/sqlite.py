"""The embedded runtime's log and state, in one SQLite file."""

import io
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from slotwise.domain.editions import EDITION
from slotwise.domain.errors import InputError
from slotwise.messages.envelope import Topic
from slotwise.runtime.folding import Incoming, Step
from slotwise.runtime.ports import Checkpoint, Delta, Outgoing, Unavailable

FILE_NAME = "slotwise.sqlite3"
_RECORDS_A_READ = 1000
_LISTED = "(SELECT value FROM json_each(?))"
_ROWS_A_STATEMENT = (512, 128, 32, 8, 4, 3, 2, 1)
# The rows of `cursors` that are named CONSUMER/LIST. In ASCII, 0 follows the slash.
_OF_LISTS = "consumer >= ?1 || '/' AND consumer < ?1 || '0'"

_SCHEMA = f"""
BEGIN;
CREATE TABLE log (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    topic TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, written_at REAL NOT NULL
);
CREATE INDEX log_by_topic ON log (topic, position);
CREATE TABLE cursors (consumer TEXT PRIMARY KEY, position INTEGER NOT NULL);
-- A null value marks a deleted record, until replicas have had time to see that.
CREATE TABLE records (
    fold TEXT, list_id TEXT, key TEXT, version INTEGER NOT NULL, value BLOB,
    UNIQUE (fold, list_id, key)
);
CREATE INDEX records_by_version ON records (fold, list_id, version);
CREATE INDEX deleted_records ON records (version) WHERE value IS NULL;
-- Deletions up to `purged` are forgotten; those up to `to_purge` go at the next trim.
CREATE TABLE checkpoints (
    fold TEXT, list_id TEXT, epoch INTEGER NOT NULL, position INTEGER NOT NULL,
    purged INTEGER NOT NULL DEFAULT -1, to_purge INTEGER NOT NULL DEFAULT -1,
    PRIMARY KEY (fold, list_id)
);
PRAGMA user_version = {EDITION};
COMMIT;
"""


def _connect(directory: Path | None) -> sqlite3.Connection:
    if directory:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = directory / FILE_NAME if directory else ":memory:"
    db = sqlite3.connect(path, timeout=1, isolation_level=None, check_same_thread=False)
    try:
        # The lock lasts until the process ends, so a second server cannot fold the same log.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA secure_delete = ON")
        db.executescript("BEGIN EXCLUSIVE; COMMIT;")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            db.executescript(_SCHEMA)
        elif version > EDITION:
            raise InputError(f"{path} is in format {version}, from a later release of Slotwise")
        # So that an earlier release refuses the file, and not one record of it after another.
        db.execute(f"PRAGMA user_version = {EDITION}")
    except BaseException:
        db.close()
        raise
    return db


class SqliteStore:
    def __init__(self, directory: Path | None) -> None:
        """With no directory everything is in memory, for simulations."""
        try:
            self._db = _connect(directory)
        except (OSError, sqlite3.Error) as error:
            in_use = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
            cause = "another Slotwise process is using it" if in_use else error
            raise InputError(f"cannot open the data in {directory}: {cause}") from error
        self._lock = threading.Lock()
        self._watchers: dict[tuple[str, str], list[Future[None]]] = {}
        # An event loop takes this, and must not wait for the disk.
        self._watching = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._db
        except sqlite3.Error as error:
            raise Unavailable(f"the database failed: {error}") from error

    def publish(self, messages: Sequence[Outgoing]) -> None:
        # Whatever comes from outside the consumers is read from its bytes, and so is checked.
        self._write([Outgoing(*message[:3]) for message in messages])

    def commit(
        self, consumer: str, position: int, step: Step, ahead: Mapping[str, int] | None = None
    ) -> None:
        """Outputs, records and the consumer's positions, all or nothing.

        It has read everything up to `position`, and the lists in `ahead` as far as that says.
        """

        def save(db: sqlite3.Connection) -> None:
            _insert(
                db,
                "INSERT INTO records VALUES {} ON CONFLICT (fold, list_id, key)"
                " DO UPDATE SET version = excluded.version, value = excluded.value",
                [
                    (consumer, list_id, key, checkpoint.offset, value)
                    for list_id, checkpoint, changes in step.saves
                    for key, value in changes.items()
                ],
            )
            _insert(
                db,
                "INSERT INTO checkpoints (fold, list_id, epoch, position) VALUES {}"
                " ON CONFLICT (fold, list_id)"
                " DO UPDATE SET epoch = excluded.epoch, position = excluded.position",
                [(consumer, list_id, *checkpoint) for list_id, checkpoint, _ in step.saves],
            )
            db.execute(
                f"DELETE FROM cursors WHERE {_OF_LISTS} AND position <= ?2", (consumer, position)
            )
            own = [(f"{consumer}/{key}", at) for key, at in (ahead or {}).items() if at > position]
            _insert(db, "INSERT OR REPLACE INTO cursors VALUES {}", [(consumer, position), *own])

        self._write(step.outputs, save)
        with self._watching:
            due = [self._watchers.pop((consumer, each.list_id), ()) for each in step.saves]
        for watcher in chain.from_iterable(due):
            if watcher.set_running_or_notify_cancel():
                watcher.set_result(None)

    def next_save(self, fold: str, list_id: str) -> Future[None]:
        watcher: Future[None] = Future()
        with self._watching:
            self._watchers.setdefault((fold, list_id), []).append(watcher)
        return watcher

    def _write(
        self, messages: Sequence[Outgoing], also: Callable[[sqlite3.Connection], None] | None = None
    ) -> None:
        now = time.time()
        with self._connection() as db:
            with db:
                db.execute("BEGIN")
                last = _insert(
                    db,
                    "INSERT INTO log (topic, key, value, written_at) VALUES {}",
                    [(topic.value, key, value, now) for topic, key, value, _ in messages],
                )
                if also:
                    also(db)
            if messages:
                self._appended(last - len(messages) + 1, messages)

    def _appended(self, first_position: int, messages: Sequence[Outgoing]) -> None:
        """Called once they are durable, in the order of the log."""

    def fetch(self, topic: Topic, after: int, limit: int) -> list[Incoming]:
        with self._connection() as db:
            rows = db.execute(
                "SELECT position, key, value FROM log WHERE topic = ? AND position > ?"
                " ORDER BY position LIMIT ?",
                (topic, after, limit),
            )
            return [Incoming(*row) for row in rows]

    def message_at(self, position: int) -> Incoming:
        query = "SELECT position, key, value FROM log WHERE position = ?"
        with self._connection() as db:
            return Incoming(*db.execute(query, (position,)).fetchone())

    def cursor(self, consumer: str) -> int:
        with self._connection() as db:
            row = db.execute("SELECT position FROM cursors WHERE consumer = ?", (consumer,))
            return int((row.fetchone() or (0,))[0])

    def lists_ahead(self, consumer: str) -> dict[str, int]:
        """How far it has read those lists in which it is past its cursor."""
        with self._connection() as db:
            rows = db.execute(
                f"SELECT consumer, position FROM cursors WHERE {_OF_LISTS}", (consumer,)
            )
            return {name.partition("/")[2]: position for name, position in rows}

    def lists(self, fold: str) -> list[str]:
        return list(self.checkpoints(fold))

    def checkpoints(self, fold: str) -> dict[str, Checkpoint]:
        query = "SELECT list_id, epoch, position FROM checkpoints WHERE fold = ? ORDER BY 1"
        with self._connection() as db:
            return {list_id: Checkpoint(*at) for list_id, *at in db.execute(query, (fold,))}

    def get(self, fold: str, list_id: str, keys: Sequence[str]) -> list[bytes | None]:
        wanted = f"fold = ? AND list_id = ? AND key IN {_LISTED}"
        with self._connection() as db:
            found = _records(db, wanted, fold, list_id, json.dumps(list(keys)))
        return [found.get(key) for key in keys]

    def read(self, fold: str, list_id: str, since: Checkpoint | None = None) -> Delta | None:
        with self._connection() as db:
            row = db.execute(
                "SELECT epoch, position, purged FROM checkpoints WHERE fold = ? AND list_id = ?",
                (fold, list_id),
            ).fetchone()
            if row is None:
                return None
            epoch, position, purged = row
            after = (
                since.offset if since and since.epoch == epoch and since.offset >= purged else -1
            )
            records = _changed(db, fold, list_id, after) if position > after else {}
            if after < 0:
                records = {key: value for key, value in records.items() if value is not None}
            return Delta(Checkpoint(epoch, position), records, whole=after < 0)

    def trim(self, read_up_to: dict[Topic, int], retention_seconds: float) -> None:
        """Delete old messages that every consumer has read, and old marks of deleted records."""
        cutoff = time.time() - retention_seconds
        with self._connection() as db, db:
            db.execute("BEGIN")
            # Messages are in time order, so the scan stops at the first one that is to be kept.
            kept = db.execute(
                "SELECT position FROM log WHERE written_at >= ? ORDER BY position LIMIT 1",
                (cutoff,),
            ).fetchone()
            for topic, position in read_up_to.items():
                last = min(position, kept[0] - 1) if kept else position
                db.execute("DELETE FROM log WHERE topic = ? AND position <= ?", (topic, last))
            db.execute(
                "DELETE FROM records WHERE value IS NULL AND version <= (SELECT to_purge"
                " FROM checkpoints c WHERE c.fold = records.fold AND c.list_id = records.list_id)"
            )
            db.execute("UPDATE checkpoints SET purged = to_purge, to_purge = position")


def _insert(db: sqlite3.Connection, statement: str, rows: Sequence[tuple[object, ...]]) -> int:
    """Gives the last row's id. Each statement takes many rows, for the reason at `_records`."""
    last = start = 0
    while start < len(rows):
        # Few sizes, so that the statements stay prepared.
        count = next(size for size in _ROWS_A_STATEMENT if size <= len(rows) - start)
        marks = ",".join([f"({','.join('?' * len(rows[0]))})"] * count)
        values = [value for row in rows[start : start + count] for value in row]
        last, start = db.execute(statement.format(marks), values).lastrowid or 0, start + count
    return last


def _changed(
    db: sqlite3.Connection, fold: str, list_id: str, after: int
) -> dict[str, bytes | None]:
    (listed,) = db.execute(
        "SELECT json_group_array(rowid) FROM records"
        " WHERE fold = ? AND list_id = ? AND version > ?",
        (fold, list_id, after),
    ).fetchone()
    rows, records = json.loads(listed), dict[str, bytes | None]()
    for start in range(0, len(rows), _RECORDS_A_READ):
        page = json.dumps(rows[start : start + _RECORDS_A_READ])
        records |= _records(db, f"rowid IN {_LISTED}", page)
    return records


def _records(db: sqlite3.Connection, condition: str, *arguments: str) -> dict[str, bytes | None]:
    """As one row. Python gives up the GIL at each row, and waits for it while others are busy."""
    keys, sizes, values = db.execute(
        "SELECT json_group_array(key), json_group_array(length(value)),"
        f" CAST(group_concat(value, '') AS BLOB) FROM records WHERE {condition}",
        arguments,
    ).fetchone()
    stream = io.BytesIO(values or b"")
    return {
        key: None if size is None else stream.read(size)
        for key, size in zip(json.loads(keys), json.loads(sizes), strict=True)
    }
