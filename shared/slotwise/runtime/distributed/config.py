"""Where Kafka and Redis are, and how to reach them safely."""

import ssl
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FilePath, field_validator, model_validator

from slotwise.domain.errors import InputError
from slotwise.messages.envelope import Topic
from slotwise.runtime.config import Config, Password


class KafkaConfig(Config):
    kafka_bootstrap: str
    # Put before every topic, consumer group and Redis key, so that installations can share servers.
    namespace: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{0,40}$")] = ""

    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: Password | None = None

    kafka_create_topics: bool = True
    kafka_partitions: Annotated[int, Field(ge=1, le=1024)] = 12
    # By default 3, or the number of brokers if that is less.
    kafka_replication: Annotated[int, Field(ge=1, le=9)] | None = None
    kafka_session_seconds: Annotated[float, Field(ge=2, le=300)] = 8
    retention_days: Annotated[float, Field(ge=0.01, le=36_500)] = 7

    @field_validator("kafka_bootstrap")
    @classmethod
    def _is_addresses(cls, value: str) -> str:
        addresses = [address.strip().removeprefix("kafka://") for address in value.split(",")]
        for address in addresses:
            host, _, port = address.rpartition(":")
            if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65_536:
                raise ValueError("must be HOST:PORT, or several with commas between them")
        return ",".join(addresses)

    @model_validator(mode="after")
    def _security_is_as_meant(self) -> Self:
        """A setting that would be ignored is refused: whoever gave it believes it is in force."""
        protocol = f"SLOTWISE_KAFKA_SECURITY_PROTOCOL is {self.kafka_security_protocol}"
        login = "SLOTWISE_KAFKA_USERNAME and SLOTWISE_KAFKA_PASSWORD"
        if self.uses_sasl and not (self.kafka_username and self.kafka_password):
            raise ValueError(f"{protocol}, which needs {login}")
        if not self.uses_sasl and (self.kafka_username or self.kafka_password):
            raise ValueError(f"{protocol}, which does not use {login}; SASL_SSL does")
        if not self.uses_tls and (self.kafka_ca_file or self.kafka_cert_file):
            raise ValueError(f"{protocol}, which uses no certificates; SSL and SASL_SSL do")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("SLOTWISE_KAFKA_KEY_FILE needs SLOTWISE_KAFKA_CERT_FILE")
        return self

    @property
    def uses_sasl(self) -> bool:
        return self.kafka_security_protocol.startswith("SASL")

    @property
    def uses_tls(self) -> bool:
        return self.kafka_security_protocol.endswith("SSL")

    def topic(self, topic: Topic) -> str:
        return f"{self.namespace}.{topic}" if self.namespace else topic.value

    def group(self, consumer: str) -> str:
        return f"{self.namespace}.slotwise-{consumer}" if self.namespace else f"slotwise-{consumer}"

    def kafka_tls(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        return _tls("KAFKA", self.kafka_ca_file, self.kafka_cert_file, self.kafka_key_file)

    def client_options(self, timeout_seconds: float) -> dict[str, Any]:
        """For any kafka-python client."""
        options = {
            "bootstrap_servers": self.kafka_bootstrap.split(","),
            "client_id": "slotwise",
            "security_protocol": self.kafka_security_protocol,
            "ssl_context": self.kafka_tls(),
            "request_timeout_ms": int(timeout_seconds * 1000),
            "bootstrap_timeout_ms": int(timeout_seconds * 1000),
            "reconnect_backoff_max_ms": 1000,
        }
        if self.kafka_password:
            options["sasl_mechanism"] = self.kafka_sasl_mechanism
            options["sasl_plain_username"] = self.kafka_username
            options["sasl_plain_password"] = self.kafka_password.get_secret_value()
        return options


class StackConfig(KafkaConfig):
    redis_url: Password
    redis_password: Password | None = None
    redis_ca_file: FilePath | None = None
    redis_cert_file: FilePath | None = None
    redis_key_file: FilePath | None = None
    snapshot_seconds: Annotated[float, Field(ge=1)] = 900
    # Carry on although messages expired before they were folded.
    accept_log_gap: bool = False

    @model_validator(mode="after")
    def _redis_is_as_meant(self) -> Self:
        url = self.redis_url.get_secret_value()
        if not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("SLOTWISE_REDIS_URL must begin with redis://, rediss:// or unix://")
        if self.redis_ca_file or self.redis_cert_file:
            if not url.startswith("rediss://"):
                raise ValueError("SLOTWISE_REDIS_URL must begin with rediss:// to use certificates")
            _tls("REDIS", self.redis_ca_file, self.redis_cert_file, self.redis_key_file)
        if self.snapshot_seconds * 4 > self.retention_days * 86_400:
            raise ValueError(
                "SLOTWISE_SNAPSHOT_SECONDS must be at most a quarter of SLOTWISE_RETENTION_DAYS,"
                " or the log would expire before a snapshot replaces it"
            )
        return self


def _tls(server: str, ca: Path | None, cert: Path | None, key: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, key, password="")
    except OSError as error:
        files = f"SLOTWISE_{server}_CA_FILE, _CERT_FILE and _KEY_FILE"
        raise InputError(f"{files} must be PEM files, with no passphrase: {error}") from None
    return context
