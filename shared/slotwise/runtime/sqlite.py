"""The embedded runtime's log and state, in one SQLite file."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slotwise.domain.editions import EDITION
from slotwise.domain.errors import InputError
from slotwise.messages.envelope import Topic
from slotwise.runtime.folding import Incoming, Step
from slotwise.runtime.ports import Checkpoint, Delta, Outgoing, Unavailable

FILE_NAME = "slotwise.sqlite3"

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

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            db.execute("BEGIN")
            yield db

    def publish(self, messages: Sequence[Outgoing]) -> None:
        with self._transaction() as db:
            _append(db, messages)

    def fetch(self, topic: Topic, after: int, limit: int) -> list[Incoming]:
        with self._connection() as db:
            rows = db.execute(
                "SELECT position, key, value FROM log WHERE topic = ? AND position > ?"
                " ORDER BY position LIMIT ?",
                (topic, after, limit),
            )
            return [Incoming(*row) for row in rows]

    def cursor(self, consumer: str) -> int:
        with self._connection() as db:
            row = db.execute("SELECT position FROM cursors WHERE consumer = ?", (consumer,))
            return int((row.fetchone() or (0,))[0])

    def commit(self, consumer: str, position: int, step: Step) -> None:
        """Outputs, records and the consumer's position, all or nothing."""
        with self._transaction() as db:
            _append(db, step.outputs)
            for list_id, checkpoint, changes in step.saves:
                db.executemany(
                    "INSERT INTO records VALUES (?, ?, ?, ?, ?) ON CONFLICT (fold, list_id, key)"
                    " DO UPDATE SET version = excluded.version, value = excluded.value",
                    [(consumer, list_id, k, checkpoint.offset, v) for k, v in changes.items()],
                )
                db.execute(
                    "INSERT INTO checkpoints (fold, list_id, epoch, position) VALUES (?, ?, ?, ?)"
                    " ON CONFLICT (fold, list_id)"
                    " DO UPDATE SET epoch = excluded.epoch, position = excluded.position",
                    (consumer, list_id, *checkpoint),
                )
            db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", (consumer, position))

    def lists(self, fold: str) -> list[str]:
        return list(self.checkpoints(fold))

    def checkpoints(self, fold: str) -> dict[str, Checkpoint]:
        query = "SELECT list_id, epoch, position FROM checkpoints WHERE fold = ? ORDER BY 1"
        with self._connection() as db:
            return {list_id: Checkpoint(*at) for list_id, *at in db.execute(query, (fold,))}

    def get(self, fold: str, list_id: str, keys: Sequence[str]) -> list[bytes | None]:
        query = "SELECT value FROM records WHERE fold = ? AND list_id = ? AND key = ?"
        with self._connection() as db:
            return [(db.execute(query, (fold, list_id, k)).fetchone() or (None,))[0] for k in keys]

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
            rows = db.execute(
                "SELECT key, value FROM records WHERE fold = ? AND list_id = ? AND version > ?",
                (fold, list_id, after),
            )
            records = {key: value for key, value in rows if after >= 0 or value is not None}
            return Delta(Checkpoint(epoch, position), records, whole=after < 0)

    def trim(self, read_up_to: dict[Topic, int], retention_seconds: float) -> None:
        """Delete old messages that every consumer has read, and old marks of deleted records."""
        cutoff = time.time() - retention_seconds
        with self._transaction() as db:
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


def _append(db: sqlite3.Connection, messages: Sequence[Outgoing]) -> None:
    now = time.time()
    db.executemany(
        "INSERT INTO log (topic, key, value, written_at) VALUES (?, ?, ?, ?)",
        [(*message, now) for message in messages],
    )
