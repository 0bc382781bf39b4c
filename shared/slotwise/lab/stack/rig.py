"""A namespace of its own in Kafka and Redis, and the processes that run in it."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import cast

import httpx
import psutil

from slotwise.lab.stack.bare_agent import GROUP
from slotwise.lab.stack.workload import START, MadeUpList
from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed import topics
from slotwise.runtime.distributed.backend import Distributed
from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.log import LogReader
from slotwise.runtime.distributed.store import connect, key_prefix
from slotwise.runtime.horizon import HORIZON_FOLD, Replanning
from slotwise.runtime.ports import Outgoing, Unavailable
from slotwise.runtime.tables import parse_row

PARTITIONS = 4
HOST = "127.0.0.1"
_PATIENCE_SECONDS = 600
_PUBLISH_BATCH = 2000


class Child:
    def __init__(self, name: str, folder: Path, env: dict[str, str]) -> None:
        with socket.create_server((HOST, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.name, self.log = name, folder / f"{name}.log"
        service = ["slotwise.cli.main", "run", name, "--host", HOST, "--port", str(self.port)]
        command = ["slotwise.lab.stack.bare_agent"] if name == GROUP else service
        with self.log.open("wb") as log:
            # In a session of its own, as a service is: Ctrl-C then reaches only the benchmark.
            self.process = subprocess.Popen(
                [sys.executable, "-m", *command],
                env=env,
                cwd=folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _get(self, path: str) -> httpx.Response:
        url = f"http://{HOST}:{self.port}{path}"
        return httpx.get(url, timeout=60, trust_env=False, verify=False)

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return self._get("/readyz").is_success
        return False

    def usage(self) -> tuple[float, float]:
        """CPU seconds, and bytes of memory."""
        process = psutil.Process(self.process.pid)
        return sum(process.cpu_times()[:2]), process.memory_info().rss

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Rig:
    def __init__(self, exits: ExitStack) -> None:
        self.token = secrets.token_hex()
        self._exits = exits
        self._folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        own = {
            "namespace": f"bench-{secrets.token_hex(4)}",
            "kafka_partitions": PARTITIONS,
            # A process is paused while its input is written, and must stay in its group.
            "kafka_session_seconds": 60,
        }
        self.config = StackConfig.from_environment().model_copy(update=own)
        self._env = os.environ | {f"SLOTWISE_{k.upper()}": str(v) for k, v in own.items()}
        self._env |= {
            "SLOTWISE_ADMIN_TOKEN": self.token,
            "SLOTWISE_MANUAL_CLOCK": START.isoformat(),
            "SLOTWISE_LLM_PROVIDER": "none",
        }
        self.backend = exits.enter_context(closing(Distributed(self.config, lambda _: ())))
        self.reader = exits.enter_context(closing(LogReader(self.config)))
        self.redis = exits.enter_context(closing(connect(self.config)))
        self.children: dict[str, Child] = {}
        self.backend.ping()
        with topics.administer(self.config) as admin:
            topics.create_topics(admin, self.config)
        exits.callback(self._clean_up)

    def _clean_up(self) -> None:
        """Kafka drops a group by itself once its members and its topics are gone."""
        for key in self.redis.scan_iter(f"{key_prefix(self.config)}*", 1000):
            self.redis.unlink(key)
        with topics.administer(self.config) as admin:
            admin.delete_topics([self.config.topic(topic) for topic in Topic])

    def start(self, *names: str) -> None:
        for name in names:
            child = Child(name, self._folder, self._env)
            self.children[name] = self._exits.enter_context(closing(child))
        services = [self.children[name] for name in names if name != GROUP]
        self.wait(lambda: all(child.is_ready() for child in services), every_seconds=0.2)

    def wait(self, condition: Callable[[], bool], every_seconds: float = 0.02) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            for child in self.children.values():
                if child.process.poll() is not None:
                    raise Unavailable(f"{child.name} ended:\n{child.log.read_text()[-2000:]}")
            if time.monotonic() > deadline:
                raise Unavailable("the services did not get through their work")
            time.sleep(every_seconds)

    def publish(self, messages: Sequence[Outgoing]) -> None:
        for at in range(0, len(messages), _PUBLISH_BATCH):
            self.backend.publish(messages[at : at + _PUBLISH_BATCH])

    def size_of(self, topic: Topic) -> int:
        return sum(self.reader.ends(topic, range(PARTITIONS)).values())

    def wait_until_applied(self, lists: Sequence[MadeUpList]) -> None:
        for each in lists:
            self.wait_for_receipt(each.id, each.last_receipt)

    def wait_for_receipt(self, list_id: str, receipt: str) -> None:
        keys = [f"receipt/{receipt}"]
        self.wait(lambda: self.backend.get(HORIZON_FOLD, list_id, keys)[0] is not None)

    def wait_until_idle(self) -> None:
        """Until the services together use under a third of a core, and write nothing."""

        def is_idle() -> bool:
            cpu, size = self.cpu_seconds(*self.children), self.size_of(Topic.EVENTS)
            time.sleep(1)
            return (
                self.cpu_seconds(*self.children) - cpu < 0.3 and self.size_of(Topic.EVENTS) == size
            )

        self.wait(is_idle)

    def wait_until_planned(self, lists: Sequence[MadeUpList]) -> None:
        self.wait_until_applied(lists)
        for each in lists:
            self.wait(partial(self._is_planned, each.id))

    def _is_planned(self, list_id: str) -> bool:
        (raw,) = self.backend.get(HORIZON_FOLD, list_id, ["replanning/"])
        state = parse_row(Replanning, raw) or Replanning()
        return state.answered == state.wanted

    def cpu_seconds(self, *names: str) -> float:
        return sum(self.children[name].usage()[0] for name in names)

    def redis_bytes(self) -> int:
        return int(cast(dict[str, int], self.redis.info("memory"))["used_memory"])


@contextmanager
def rig() -> Iterator[Rig]:
    with ExitStack() as exits:
        yield Rig(exits)
