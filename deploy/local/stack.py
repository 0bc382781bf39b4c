"""The five services, and the whole stack with its servers."""

import os
import secrets
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import httpx

from deploy.local.processes import HOST, Process, answers, free_port, get
from deploy.local.servers import Kafka, Redis
from slotwise.hosting.wiring import SERVICES

SLOTWISE = (sys.executable, "-m", "slotwise.cli.main")


def environment_with(settings: Mapping[str, str]) -> dict[str, str]:
    """No SLOTWISE_ variable is inherited, as it might name another installation's servers."""
    return {k: v for k, v in os.environ.items() if not k.startswith("SLOTWISE_")} | dict(settings)


class Service(Process):
    """One `slotwise run` process."""

    def __init__(
        self, service: str, folder: Path, settings: Mapping[str, str], name: str = "", port: int = 0
    ) -> None:
        super().__init__(name or service, folder)
        self.service = service
        self.settings = dict(settings)
        self.port = free_port(port)
        self.url = f"http://{HOST}:{self.port}"
        self.launcher = list(SLOTWISE)

    def command(self) -> list[str]:
        return [*self.launcher, "run", self.service, "--host", HOST, "--port", str(self.port)]

    def environment(self) -> dict[str, str]:
        return environment_with(self.settings)

    def get(self, path: str) -> httpx.Response:
        return get(self.url + path)

    def is_ready(self) -> bool:
        return answers(f"{self.url}/readyz")


class Services:
    """Some or all of the services, started together and stopped together."""

    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, str],
        names: Sequence[str] = SERVICES,
        gateway_port: int = 0,
    ) -> None:
        self.folder = folder
        self.settings = dict(settings)
        self.processes = {
            name: Service(name, folder, settings, port=gateway_port if name == "gateway" else 0)
            for name in names
        }

    def __getitem__(self, name: str) -> Service:
        return self.processes[name]

    def add(self, service: str) -> Service:
        """One more process of a service, yet to be started."""
        name = f"{service}-{secrets.token_hex(2)}"
        self.processes[name] = Service(service, self.folder, self.settings, name)
        return self.processes[name]

    def __enter__(self) -> Self:
        try:
            for process in self.processes.values():
                process.start()
            for process in self.processes.values():
                process.wait_until_ready()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        for process in self.processes.values():
            process.signal(signal.SIGCONT)
            process.signal(signal.SIGTERM)
        for process in self.processes.values():
            process.wait()


@contextmanager
def servers(folder: Path, usual_ports: bool = False) -> Iterator[tuple[Kafka, Redis]]:
    with ExitStack() as running:
        redis = running.enter_context(Redis(folder, 6379 if usual_ports else 0))
        yield running.enter_context(Kafka(folder, 9092 if usual_ports else 0)), redis


def settings_for(kafka: Kafka, redis: Redis) -> dict[str, str]:
    return {
        "SLOTWISE_KAFKA_BOOTSTRAP": kafka.bootstrap,
        "SLOTWISE_REDIS_URL": redis.url,
        "SLOTWISE_KAFKA_PARTITIONS": "4",
    }
