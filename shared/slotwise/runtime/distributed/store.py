"""The folds' state in Redis. Under `slotwise:v1:[NAMESPACE:]{FOLD}` each fold has:

- the key itself, a hash: the topic's `layout`, the number of `lists`, and for each partition the
  `next` offset to fold, its `generation`, the server run for which it is `current`, and its last
  `snapshot`;
- `:lists`, a hash of each list's checkpoint, with the sizes of the next two keys;
- `:records:LIST`, a hash of the list's records;
- `:changes:LIST`, the keys of the records lately changed, scored by offset.

Redis may lose one key and keep the rest, so every use of a list compares those sizes first.
"""

import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from itertools import chain, islice
from typing import Any, NamedTuple

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from slotwise.domain.errors import InputError
from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.topics import Layout, key_hash, partition_of
from slotwise.runtime.folding import Save
from slotwise.runtime.ports import Checkpoint, Delta, Unavailable

FORMAT = "v1"
_TIMEOUT_SECONDS = 5
_RECORDS_PER_FILL = 5000


class MovedOn(Unavailable):
    """Redis lost writes, or another worker made some. What is in memory no longer counts."""


class Status(NamedTuple):
    position: int | None
    generation: str
    layout: str | None
    server_run: str
    is_current: bool
    # The position at the last snapshot, and when the need for one was last looked at.
    snapshot: tuple[int, float] | None


def connect(config: StackConfig) -> redis.Redis:
    options = {
        "password": config.redis_password and config.redis_password.get_secret_value(),
        "ssl_ca_certs": config.redis_ca_file,
        "ssl_certfile": config.redis_cert_file,
        "ssl_keyfile": config.redis_key_file,
    }
    try:
        return redis.Redis.from_url(
            config.redis_url.get_secret_value(),
            protocol=2,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            # Once, for a connection that died while idle. Every write is safe to repeat.
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
            **{name: str(value) for name, value in options.items() if value},
        )
    except ValueError:
        raise InputError("SLOTWISE_REDIS_URL is not a URL such as redis://HOST:6379/0") from None


def key_prefix(config: StackConfig) -> str:
    return f"slotwise:{FORMAT}:" + (f"{config.namespace}:" if config.namespace else "")


def _behind(fold: str) -> Unavailable:
    return Unavailable(f"the state of {fold} waits for its service to bring it up to date")


def _named(pairs: Sequence[bytes]) -> dict[str, bytes]:
    return dict(zip(map(bytes.decode, pairs[::2]), pairs[1::2], strict=True))


def _delta(reply: Any) -> Delta | None:
    if not reply:
        return None
    epoch, offset, whole, pairs = reply
    return Delta(Checkpoint(int(epoch), int(offset)), _named(pairs), bool(whole))


class RedisStore:
    """A `StateReader`. It refuses to answer from state that may have gone back in time."""

    def __init__(self, config: StackConfig) -> None:
        self._redis = connect(config)
        self._prefix = key_prefix(config)
        source = resources.files(__package__).joinpath("store.lua").read_text()
        self._script = self._redis.register_script(source)

    def close(self) -> None:
        self._redis.close()

    def ping(self) -> str:
        """Gives the server's `maxmemory-policy`."""
        return str(self.call("", "ping").decode())

    def call(self, fold: str, *arguments: Any) -> Any:
        """Run one of the operations in `store.lua`."""
        try:
            return self._script([f"{self._prefix}{{{fold}}}"], arguments)
        except redis.RedisError as error:
            if str(error).startswith("MOVED_ON"):
                raise MovedOn(f"the state of {fold} has moved") from None
            if str(error).startswith("BEHIND"):
                raise _behind(fold) from None
            # After a failover the address leads to another server, but only a new connection does.
            self._redis.connection_pool.disconnect(inuse_connections=False)
            is_replica = isinstance(error, redis.ReadOnlyError)
            cause = "it is a replica" if is_replica else type(error).__name__
            raise Unavailable(f"Redis cannot be used now ({cause})") from error

    def lists(self, fold: str) -> list[str]:
        return list(self.checkpoints(fold))

    def checkpoints(self, fold: str) -> dict[str, Checkpoint]:
        """One partition that is behind hides only its own lists, so that time passes for others."""
        partitions, current, pairs = self.call(fold, "lists")
        if not current:
            raise _behind(fold)
        return {
            list_id: Checkpoint(*map(int, saved.split()[:2]))
            for list_id, saved in sorted(_named(pairs).items())
            if partition_of(list_id, partitions) in current
        }

    def get(self, fold: str, list_id: str, keys: Sequence[str]) -> list[bytes | None]:
        return list(self.call(fold, "get", list_id, key_hash(list_id), *keys))

    def read(self, fold: str, list_id: str, since: Checkpoint | None = None) -> Delta | None:
        return _delta(self.call(fold, "read", list_id, key_hash(list_id), *(since or ("", ""))))


class PartitionStore:
    """One partition of one fold, for its worker. All of it holds only if `position` still does."""

    def __init__(self, store: RedisStore, fold: str, layout: Layout, partition: int) -> None:
        self._store = store
        self._fold = fold
        self._layout = layout
        self._partition = partition
        self.position: int | None = None
        self._generation = ""
        # Lists are read in their own threads, while the worker saves others.
        self._moving = threading.Lock()

    @property
    def _expected(self) -> str:
        return f"{'' if self.position is None else self.position}/{self._generation}"

    def adopt(self, status: Status) -> None:
        self.position, self._generation = status.position, status.generation

    def is_as_left(self, status: Status) -> bool:
        return (status.position, status.generation) == (self.position, self._generation)

    def _call(self, operation: str, *arguments: Any) -> Any:
        return self._store.call(self._fold, operation, self._partition, *arguments)

    def _own(self, lists: Sequence[bytes]) -> list[str]:
        ids, partitions = map(bytes.decode, lists), self._layout.partitions
        return sorted(each for each in ids if partition_of(each, partitions) == self._partition)

    def status(self) -> Status:
        position, generation, layout, run, current, snapshot = self._call("status")
        taken = snapshot and snapshot.split()
        return Status(
            None if position is None else int(position),
            (generation or b"").decode(),
            layout and layout.decode(),
            run.decode(),
            current == run,
            taken and (int(taken[0]), float(taken[1])),
        )

    def lists(self) -> list[str]:
        return self._own(self._call("names", self._expected))

    def read(self, fold: str, list_id: str, since: Checkpoint | None = None) -> Delta | None:
        """A list from any other position would be folded into wrong events, and they published."""
        with self._moving:
            reply = self._call("load", self._expected, list_id)
        return _delta(reply)

    def read_in_turn(self) -> Iterator[tuple[str, Delta]]:
        """Each list as it stands when it is reached."""
        return ((each, saved) for each in self.lists() if (saved := self.read(self._fold, each)))

    def save(self, saves: Sequence[Save], position: int) -> None:
        arguments: list[str | bytes | int] = []
        for list_id, checkpoint, changes in saves:
            arguments += (list_id, *checkpoint, len(changes))
            for key, value in changes.items():
                arguments += (key, value or b"")
        generation = uuid.uuid4().hex
        with self._moving:
            self._call("save", self._expected, position, generation, *arguments)
            self.position, self._generation = position, generation

    def mark_current(self, server_run: str) -> None:
        self._call("mark", self._expected, "current", server_run)

    def mark_snapshot(self, position: int, at: float) -> None:
        self._call("mark", self._expected, "snapshot", f"{position} {at}")

    def forget_changes(self, before: int) -> None:
        """The keys of deleted records go with them. A replica older than this reads everything."""
        self._store.call(self._fold, "forget_changes", before - 1, *self.lists())

    def rebuild(self, lists: Iterable[tuple[str, Delta]], position: int) -> None:
        """Replace all the lists. Until that is done the partition has no position."""
        token = uuid.uuid4().hex

        def step(operation: str, *arguments: Any) -> None:
            nonlocal token
            previous, token = token, uuid.uuid4().hex
            self._call(operation, previous, token, *arguments)

        old = self._call("begin_rebuild", self._expected, token, str(self._layout))
        for list_id in self._own(old):
            step("drop_list", list_id)
        for list_id, (checkpoint, records, _) in lists:
            pairs = iter(records.items())
            step("fill_list", list_id, *checkpoint)
            while piece := list(islice(pairs, _RECORDS_PER_FILL)):
                step("fill_list", list_id, *checkpoint, *chain.from_iterable(piece))
        step("end_rebuild", position)
        self.position, self._generation = position, token
