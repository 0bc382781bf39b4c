"""A fold's state for one list, as records that know which of them changed."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, ValuesView
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from typing import Any, Generic, TypeVar, cast
from weakref import WeakValueDictionary

import orjson
from pydantic import BaseModel

from slotwise.domain.editions import dump_record, load_record
from slotwise.runtime.ports import Changes

T = TypeVar("T", bound=BaseModel)

# The records that this process has written and still holds, by a digest of their bytes. A replica
# in the same process shares them, which saves parsing and most of its memory.
_written: WeakValueDictionary[bytes, Any] = WeakValueDictionary()


def _digest(raw: bytes) -> bytes:
    return blake2b(raw, digest_size=16).digest()


@lru_cache(maxsize=4096)
def _shared(names: frozenset[str]) -> set[str]:
    return set(names)


def _slimmed(record: T) -> T:
    """The set of given fields is most of a record's size, and pydantic copies it to change it."""
    given = _shared(frozenset(record.model_fields_set))
    object.__setattr__(record, "__pydantic_fields_set__", given)
    return record


class Table(MutableMapping[str, T]):
    """Immutable records by id. Its order differs after a reload: sort before acting on it."""

    def __init__(self, model: type[T]) -> None:
        self._model = model
        self._rows: dict[str, T] = {}
        self.changed: set[str] = set()

    def __getitem__(self, key: str) -> T:
        return self._rows[key]

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __setitem__(self, key: str, value: T) -> None:
        self._rows[key] = value
        self.changed.add(key)

    def __delitem__(self, key: str) -> None:
        del self._rows[key]
        self.changed.add(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def values(self) -> ValuesView[T]:
        return self._rows.values()

    def fill(self, rows: Mapping[str, T]) -> None:
        """Hold these records instead, as if they had been loaded."""
        self._rows = dict(rows._rows if isinstance(rows, Table) else rows)

    def load(self, key: str, raw: bytes | None) -> None:
        if raw is None:
            self._rows.pop(key, None)
        else:
            record: Any = _written.get(_digest(raw))
            if type(record) is not self._model:
                record = _slimmed(load_record(self._model, raw))
            self._rows[key] = record

    def dump(self, key: str) -> bytes | None:
        if (record := self._rows.get(key)) is None:
            return None
        raw = dump_record(record)
        _written[_digest(raw)] = _slimmed(record)
        return raw


class Recent(MutableMapping[str, T]):
    """The last `limit` records written, oldest first. They stay serialised, to save memory."""

    def __init__(self, model: type[T], limit: int) -> None:
        self._model = model
        self._limit = limit
        # Each row is the JSON array `[sequence number, record]`.
        self._rows: OrderedDict[str, bytes] = OrderedDict()
        # At most this many of the last rows were loaded, and are not yet in their order.
        self._unordered = 0
        self.changed: set[str] = set()

    @staticmethod
    def _sequence(row: bytes) -> int:
        return int(row[1 : row.index(b",")])

    def _ordered(self) -> OrderedDict[str, bytes]:
        rows = self._rows
        if self._unordered and rows:
            # What is loaded later was nearly always written later, so the rest can stay.
            last = list(islice(reversed(rows), self._unordered + 1))
            keys = self._sorted(last)
            if keys[0] != last[-1] and len(keys) < len(rows):
                keys = self._sorted(rows)
            for key in keys:
                rows.move_to_end(key)
        self._unordered = 0
        return rows

    def _sorted(self, keys: Iterable[str]) -> list[str]:
        return sorted(keys, key=lambda key: self._sequence(self._rows[key]))

    def __getitem__(self, key: str) -> T:
        return _parse(self._model, self._rows[key])

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __setitem__(self, key: str, value: T) -> None:
        rows = self._ordered()
        sequence = self._sequence(next(reversed(rows.values()))) + 1 if rows else 0
        rows[key] = b"[%d,%b]" % (sequence, dump_record(value, lean=True))
        rows.move_to_end(key)
        self.changed.add(key)
        while len(rows) > self._limit:
            self.changed.add(rows.popitem(last=False)[0])

    def __delitem__(self, key: str) -> None:
        del self._rows[key]
        self.changed.add(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ordered())

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._ordered())

    def __len__(self) -> int:
        return len(self._rows)

    def holding(self, text: str, *, whole: bool) -> list[str]:
        """The keys of the records that have this as a string, or within one. None is parsed."""
        quoted = orjson.dumps(text)
        wanted = quoted if whole else quoted[1:-1]
        return [key for key, row in self._ordered().items() if wanted in row]

    def fill(self, other: "Recent[T]") -> None:
        self._rows, self._unordered = other._rows.copy(), other._unordered

    def load(self, key: str, raw: bytes | None) -> None:
        if raw is None:
            self._rows.pop(key, None)
        else:
            self._rows[key] = raw
            self._rows.move_to_end(key)
            self._unordered += 1

    def dump(self, key: str) -> bytes | None:
        return self._rows.get(key)


def parse_row(model: type[T], row: bytes | None) -> T | None:
    """A record of any table, as the store holds it."""
    return _parse(model, row) if row else None


def _parse(model: type[T], row: bytes) -> T:
    return load_record(model, row[row.index(b",") + 1 : -1] if row.startswith(b"[") else row)


class Cell(Generic[T]):
    """A table of one record, stored under the key `name/`."""

    def __init__(self, table: Table[T], default: T) -> None:
        self._table = table
        self._default = default

    @property
    def is_set(self) -> bool:
        return bool(self._table)

    @property
    def value(self) -> T:
        return self._table._rows.get("", self._default)

    def update(self, **fields: Any) -> None:
        self._table[""] = self.value.model_copy(update=fields)


class Tables:
    """Declare tables in `__init__`. Override `load` to rebuild any index over them."""

    def __init__(self) -> None:
        self._tables: dict[str, Table[Any] | Recent[Any]] = {}

    def _unused(self, name: str) -> str:
        if name in self._tables:
            raise TypeError(f"two tables are called {name}")
        return name

    def table(self, name: str, model: type[T]) -> Table[T]:
        self._tables[self._unused(name)] = table = Table(model)
        return table

    def recent(self, name: str, model: type[T], limit: int) -> Recent[T]:
        self._tables[self._unused(name)] = table = Recent(model, limit)
        return table

    def cell(self, name: str, default: T) -> Cell[T]:
        return Cell(self.table(name, type(default)), default)

    def load(self, records: Changes) -> None:
        """Take in saved records. Those of tables that were not declared are passed over."""
        for key, raw in records.items():
            name, _, row = key.partition("/")
            if (table := self._tables.get(name)) is not None:
                table.load(row, raw)

    def parsed_tables(self) -> frozenset[str]:
        """The names of all but those that stay serialised."""
        return frozenset(name for name, table in self._tables.items() if isinstance(table, Table))

    def record_keys(self) -> list[str]:
        return [f"{name}/{row}" for name, table in self._tables.items() for row in table]

    def fill(self, other: "Tables") -> None:
        """Hold the records that `other` has in the tables declared here. They are not copied."""
        for name, table in self._tables.items():
            table.fill(cast(Any, other._tables[name]))

    def take_changed_keys(self) -> list[str]:
        keys = [f"{name}/{row}" for name, table in self._tables.items() for row in table.changed]
        for table in self._tables.values():
            table.changed.clear()
        return keys

    def take_changes(self) -> Mapping[str, bytes | None]:
        rows = ((key, *key.split("/", 1)) for key in self.take_changed_keys())
        return {key: self._tables[name].dump(row) for key, name, row in rows}
