"""A setting that is missing, wrong, or would be silently ignored is refused by name."""

import os

import pytest

from slotwise.domain.errors import InputError
from slotwise.runtime.distributed.config import StackConfig

LEAST = {"KAFKA_BOOTSTRAP": "kafka.invalid:9092", "REDIS_URL": "redis://:secret@redis.invalid/0"}


@pytest.fixture
def configured(monkeypatch):
    def configure(**settings):
        for name in [name for name in os.environ if name.startswith("SLOTWISE_")]:
            monkeypatch.delenv(name)
        for name, value in (LEAST | settings).items():
            monkeypatch.setenv(f"SLOTWISE_{name}", value)
        return StackConfig.from_environment()

    return configure


def test_two_addresses_are_enough_and_a_password_is_never_shown(configured):
    config = configured(KAFKA_BOOTSTRAP="kafka://a.invalid:1, [::1]:2")
    assert config.kafka_bootstrap == "a.invalid:1,[::1]:2"
    assert "secret" not in repr(config)


def test_a_password_from_a_file_loses_the_files_newline_and_nothing_else(configured):
    login = {"KAFKA_SECURITY_PROTOCOL": "SASL_PLAINTEXT", "KAFKA_USERNAME": "u"}
    config = configured(**login, KAFKA_PASSWORD=" k \r\n", REDIS_PASSWORD="r\n")
    assert config.kafka_password.get_secret_value() == " k "
    assert config.redis_password.get_secret_value() == "r"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"KAFKA_BOOTSTRAP": ""}, "SLOTWISE_KAFKA_BOOTSTRAP: must be set"),
        ({"KAFKA_BOOTSTRAP": "kafka.invalid"}, "HOST:PORT"),
        ({"REDIS_URL": "redis.invalid:6379"}, "redis://"),
        ({"KAFKA_USERNAME": "u", "KAFKA_PASSWORD": "secret"}, "is PLAINTEXT"),
        ({"KAFKA_SECURITY_PROTOCOL": "SASL_SSL"}, "needs SLOTWISE_KAFKA_USERNAME"),
        ({"KAFKA_CA_FILE": __file__}, "uses no certificates"),
        ({"REDIS_CA_FILE": __file__}, "rediss://"),
        ({"REDIS_URL": "rediss://redis.invalid", "REDIS_CA_FILE": __file__}, "PEM"),
        ({"RETENTION_DAYS": "1", "SNAPSHOT_SECONDS": "86400"}, "would expire"),
        ({"NAMESPACE": "a*"}, "SLOTWISE_NAMESPACE"),
    ],
)
def test_a_mistake_is_named(configured, settings, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        configured(**settings)
    assert "secret" not in str(refusal.value)
