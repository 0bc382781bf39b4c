"""Whether topics that somebody else created have the settings that Slotwise relies on."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed.config import KafkaConfig

_DAY_MS = 86_400_000
_MESSAGE_BYTES = 1_000_000


class Finding(NamedTuple):
    text: str
    # Events or state would be lost in ordinary running, and not only after a failure.
    is_fatal: bool


def check_topics(admin: KafkaAdminClient, config: KafkaConfig) -> list[Finding]:
    resources = [ConfigResource("topic", config.topic(topic)) for topic in Topic]
    described = admin.describe_configs(resources, config_filter="all").get("topic", {})
    findings = []
    for topic in Topic:
        name = config.topic(topic)
        settings = {key: about["value"] for key, about in described.get(name, {}).items()}
        if not settings:
            text = f"the settings of {name} were not checked, which needs DescribeConfigs"
            findings.append(Finding(text, is_fatal=False))
        findings += [
            Finding(f"{name} has {key}={settings[key]}, and needs {wanted}", is_fatal)
            for key, wanted, is_fatal in _unmet(config, topic, settings)
        ]
    return findings


def _unmet(
    config: KafkaConfig, topic: Topic, settings: Mapping[str, str]
) -> Iterator[tuple[str, str, bool]]:
    """A setting that the broker does not report is taken to be right."""
    exact = {
        # Every event of a list has the same key, so compaction would keep only the last.
        "cleanup.policy": "compact" if topic is Topic.SNAPSHOTS else "delete",
        "unclean.leader.election.enable": "false",
        "message.timestamp.type": "LogAppendTime",
        "retention.bytes": "-1",
    }
    for key, wanted in exact.items():
        if settings.get(key, wanted) != wanted:
            yield key, wanted, key == "cleanup.policy"
    if int(settings.get("max.message.bytes", _MESSAGE_BYTES)) < _MESSAGE_BYTES:
        yield "max.message.bytes", f"at least {_MESSAGE_BYTES}", True
    if int(settings.get("segment.ms", _DAY_MS)) > _DAY_MS:
        yield "segment.ms", f"at most {_DAY_MS}", False
    retention = int(config.retention_days * _DAY_MS)
    if topic is not Topic.SNAPSHOTS and 0 <= int(settings.get("retention.ms", -1)) < retention:
        yield "retention.ms", f"{retention}, or a lower SLOTWISE_RETENTION_DAYS", False


def fatal_among(findings: list[Finding]) -> str:
    return "; ".join(finding.text for finding in findings if finding.is_fatal)
