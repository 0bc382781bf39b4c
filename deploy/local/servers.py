"""One Apache Kafka node in KRaft mode, and one Redis."""

import base64
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from deploy.local import tools
from deploy.local.processes import HOST, Process, accepts, free_port

# A small heap and the quick compiler: this broker shares a machine with all that it serves.
_JVM = (
    "-Xms128m",
    "-Xmx640m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
)


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class Kafka(Process):
    stop_seconds = 30

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        *,
        listeners: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
        cluster_id: str = "",
    ) -> None:
        """`listeners` names more protocols to serve, such as SASL_SSL, each on its own port."""
        super().__init__("kafka", folder)
        self.ports = {"PLAINTEXT": free_port(port), **{name: free_port() for name in listeners}}
        self.bootstrap = f"{HOST}:{self.ports['PLAINTEXT']}"
        self._data = folder.absolute() / "kafka"
        self._file = folder / "kafka.properties"
        self._format_options = format_options
        self._cluster_id = cluster_id or new_cluster_id()
        self._log_start = 0
        self.controller = f"{HOST}:{free_port()}"
        served = ",".join(f"{name}://{HOST}:{port}" for name, port in self.ports.items())
        protocols = ",".join(f"{name}:{name}" for name in self.ports)
        self.settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{served},CONTROLLER://{self.controller}",
            "advertised.listeners": served,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": self._data,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 2000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
            "num.io.threads": 2,
            "num.network.threads": 1,
            **(settings or {}),
        }

    def _java(self, main: str) -> list[str]:
        return [tools.java(), *_JVM, "-cp", tools.kafka_classpath(), main]

    def command(self) -> list[str]:
        return [*self._java("kafka.Kafka"), str(self._file)]

    def start(self) -> Self:
        self._file.write_text("".join(f"{k}={v}\n" for k, v in self.settings.items()))
        if not (self._data / "meta.properties").exists():
            options = [f"--cluster-id={self._cluster_id}", *self._format_options]
            tool = self._java("kafka.tools.StorageTool")
            tools.run_tool([*tool, "format", "-c", str(self._file), *options])
        self._log_start = self.log.stat().st_size if self.log.exists() else 0
        return super().start()

    def is_ready(self) -> bool:
        return b"Kafka Server started" in self.log.read_bytes()[self._log_start :]


class Redis(Process):
    def __init__(self, folder: Path, port: int = 0, *, options: Sequence[str] = ()) -> None:
        super().__init__("redis", folder)
        self.port = free_port(port)
        self.url = f"redis://{HOST}:{self.port}/0"
        self.dump = folder / "dump.rdb"
        self.options = options

    def command(self) -> list[str]:
        where = ["--bind", HOST, "--port", str(self.port), "--dir", str(self.dump.parent)]
        return [tools.redis_server(), *where, "--save", "3600 1", *self.options]

    def is_ready(self) -> bool:
        return accepts(self.port) and self.is_running()
