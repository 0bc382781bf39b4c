"""What the chart renders, held against the code that will read it."""

import os
import tomllib

import pytest
import trustme
import yaml

from slotwise.cli.commands.run import RunConfig
from slotwise.explanation.config import ModelConfig
from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.config import GatewayConfig
from slotwise.gateway.integrations.mllp import MllpConfig
from slotwise.gateway.routes.health import MetricsConfig
from slotwise.hosting.wiring import SERVICES, consumers_of
from slotwise.marl.library import DIRECTORY_VARIABLE
from slotwise.messages.envelope import Topic
from slotwise.runtime.distributed.config import KafkaConfig, StackConfig
from slotwise.runtime.logs import LogConfig
from tests.deploy.chart import (
    EVERYTHING,
    NAMESPACE,
    PRODUCTION,
    TRIAL,
    helm,
    render,
    selects,
    template,
)
from tests.deploy.node import Node
from tests.deploy.programs import CHART, ROOT

WORKERS = [service for service in SERVICES if service != "gateway"]
CONFIGS = (
    AccessConfig,
    GatewayConfig,
    LogConfig,
    MetricsConfig,
    MllpConfig,
    ModelConfig,
    RunConfig,
    StackConfig,
)


@pytest.fixture(scope="module")
def everything():
    return render(*PRODUCTION, values=EVERYTHING)


@pytest.mark.parametrize("options", [(), TRIAL, PRODUCTION])
def test_the_chart_passes_a_strict_lint(options):
    result = helm("lint", "--strict", CHART, *options)
    assert result.returncode == 0, result.stdout


def test_the_chart_names_this_release_and_the_kafka_that_is_tested():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
    kafka = render(*TRIAL).pods()["kafka"]["spec"]["containers"][0]["image"].rpartition(":")[2]
    assert f"<version>{kafka}</version>" in (ROOT / "deploy/local/pom.xml").read_text()


def test_each_service_understands_every_variable_that_it_is_given(
    everything, tmp_path, monkeypatch
):
    authority = trustme.CA()
    issued = authority.issue_cert("slotwise")
    certificates = {
        "ca.crt": authority.cert_pem.bytes().decode(),
        "tls.crt": issued.cert_chain_pems[0].bytes().decode(),
        "tls.key": issued.private_key_pem.bytes().decode(),
    }
    secrets = dict.fromkeys(
        ["hospital-cluster-ca-cert", "kafka-client", "redis-client", "mllp"], certificates
    ) | {
        "slotwise": {"password": "for-kafka"},
        "slotwise-redis": certificates | {"password": "for-redis"},
        "slotwise-auth": {"admin-token": "token", "secret-key": "key"},
        "oidc": {"client-secret": "for-oidc"},
        "llm": {"api-key": "for-the-model"},
    }
    node = Node(tmp_path, everything, secrets=secrets)
    known = {f"SLOTWISE_{field.upper()}" for each in CONFIGS for field in each.model_fields}
    read = {}
    for service in SERVICES:
        node[service].mount()
        env = node[service].environment()
        assert set(env) <= known | {"HOME", "FORWARDED_ALLOW_IPS", DIRECTORY_VARIABLE}
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", env)
            read[service] = {each: each.from_environment() for each in CONFIGS}
        stack = read[service][StackConfig]
        assert stack.kafka_tls()
        assert stack.kafka_password.get_secret_value() == "for-kafka"
        assert stack.redis_password.get_secret_value() == "for-redis"
        assert read[service][LogConfig].log_level == "warning"

    access = read["gateway"][AccessConfig]
    assert access.public_url == "https://slotwise.hospital.example"
    assert access.hospital_name == EVERYTHING["hospital"]["name"]
    assert access.oidc_roles["eye-bookings"].role == "coordinator"
    assert read["gateway"][MllpConfig].tls()
    assert set(read["gateway"][MllpConfig].mllp_ports) == {"ortho", "ent"}
    assert [s for s in SERVICES if read[s][GatewayConfig].secret_key] == ["gateway"]
    assert [s for s in SERVICES if read[s][ModelConfig].llm_api_key] == ["explanation"]


def test_the_gateway_may_reach_the_model_only_where_questions_or_narratives_are_on():
    llm = {"provider": "openai", "url": "http://model.example:8123/v1"}
    for is_on in (False, True):
        rendered = render(*PRODUCTION, values={"llm": llm | {"narratives": is_on}})
        gateway = str([rendered.of(kind)["gateway"] for kind in ("Deployment", "NetworkPolicy")])
        assert gateway.count("8123") == 2 * is_on
        assert ("SLOTWISE_LLM_NARRATIVES" in gateway) == is_on
        assert "SLOTWISE_LLM_QUESTIONS" not in gateway


def test_keda_is_given_names_that_resolve_from_its_own_namespace():
    rendered = render(*PRODUCTION, values={"kafka": {"bootstrap": "near:9093,far.example:9093"}})
    (trigger,) = rendered.of("ScaledObject")["patient"]["spec"]["triggers"]
    assert trigger["metadata"]["bootstrapServers"] == f"near.{NAMESPACE}.svc:9093,far.example:9093"


def test_each_worker_scales_on_its_own_groups_lag_and_never_beyond_the_partitions():
    values = {"dataNamespace": "north", "kafka": {"partitions": 6}}
    rendered = render(*PRODUCTION, values=values | {"autoscaling": {"maxReplicas": 50}})
    names = KafkaConfig(kafka_bootstrap="kafka:9092", namespace="north")
    assert set(rendered.of("ScaledObject")) == set(WORKERS)
    for service, scaled in rendered.of("ScaledObject").items():
        (trigger,) = scaled["spec"]["triggers"]
        consumed = [
            (names.group(c.name), names.topic(c.topic)) for c in consumers_of(service, None)
        ]
        assert (trigger["metadata"]["consumerGroup"], trigger["metadata"]["topic"]) in consumed
        assert scaled["spec"]["maxReplicaCount"] == 6
        assert rendered.named("TriggerAuthentication", trigger["authenticationRef"]["name"])
        # Or every upgrade would undo the scaling.
        target = rendered.named("Deployment", scaled["spec"]["scaleTargetRef"]["name"])
        assert "replicas" not in target["spec"]


def test_the_strimzi_user_may_use_every_topic_and_group():
    example = yaml.safe_load_all((CHART / "examples/strimzi.yaml").read_text())
    (user,) = (each for each in example if each["metadata"]["name"] == "slotwise")
    resources = [rule["resource"] for rule in user["spec"]["authorization"]["acls"]]
    assert {each["name"] for each in resources if each["type"] == "topic"} == set(Topic)
    (group,) = (each["name"] for each in resources if each["type"] == "group")
    assert KafkaConfig(kafka_bootstrap="kafka:9092").group("consent").startswith(group)


def connections(rendered, outsiders):
    """Whether the policies let one pod reach another. `outsiders` have no policy of their own."""
    pods = {name: (NAMESPACE, pod["metadata"]["labels"]) for name, pod in rendered.pods().items()}
    pods |= outsiders

    def is_peer(peer, namespace, labels):
        own = {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}}
        return selects(
            peer.get("namespaceSelector", own), {"kubernetes.io/metadata.name": namespace}
        ) and selects(peer.get("podSelector", {}), labels)

    def lets(pod, direction, peers, other, port):
        policies = [
            each["spec"]
            for each in rendered.of("NetworkPolicy").values()
            if selects(each["spec"]["podSelector"], pods[pod][1])
        ]
        assert policies or pod in outsiders
        return not policies or any(
            port in [each["port"] for each in rule["ports"]]
            and any(
                is_peer(peer, *pods[other]) for peer in rule.get(peers, [{"namespaceSelector": {}}])
            )
            for policy in policies
            for rule in policy.get(direction, [])
        )

    return lambda source, target, port: (
        lets(source, "egress", "to", target, port) and lets(target, "ingress", "from", source, port)
    )


def test_only_slotwise_reaches_the_trials_kafka_and_redis():
    reaches = connections(render(*TRIAL), {"stranger": (NAMESPACE, {})})
    for service in SERVICES:
        assert reaches(service, "kafka", 9092)
        assert reaches(service, "redis", 6379)
        assert reaches("test", service, 8000)
    assert reaches("topics", "kafka", 9092)
    assert not reaches("topics", "redis", 6379)
    assert not reaches("stranger", "kafka", 9092)
    assert not reaches("stranger", "redis", 6379)


def test_in_production_each_pod_reaches_only_what_it_needs(everything):
    outsiders = {name: (name, {}) for name in ("ingress", "monitoring", "stranger")}
    outsiders["broker"] = NAMESPACE, {"strimzi.io/cluster": "hospital"}
    reaches = connections(everything, outsiders)

    def who(test):
        return [service for service in SERVICES if test(service)]

    assert who(lambda s: reaches(s, "broker", 9093) and reaches(s, "stranger", 6380)) == [*SERVICES]
    assert who(lambda s: reaches("monitoring", s, 8000)) == [*SERVICES]
    assert who(lambda s: reaches("ingress", s, 8000)) == ["gateway"]
    assert who(lambda s: reaches("tuning", s, 8000)) == ["gateway"]
    assert who(lambda s: reaches("stranger", s, 2575)) == ["gateway"]
    assert who(lambda s: reaches(s, "stranger", 443)) == ["gateway"]
    assert who(lambda s: reaches(s, "stranger", 8080)) == ["explanation"]
    assert who(lambda s: reaches("stranger", s, 8000) or reaches(s, "stranger", 9093)) == []


def test_an_alert_can_be_left_out():
    rules = {"enabled": True, "disabled": ["SlotwiseSlowPlans"], "runbookUrl": "https://wiki/a"}
    rendered = render(values={"monitoring": {"rules": rules}}).of("PrometheusRule")["alerts"]
    alerts = {r["alert"]: r for group in rendered["spec"]["groups"] for r in group["rules"]}
    assert "SlotwiseSlowPlans" not in alerts
    url = alerts["SlotwiseNotReady"]["annotations"]["runbook_url"]
    assert url == "https://wiki/a#slotwisenotready"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("kafka.partition=3", "partition"),
        ("kafka.bootstrap=kafka", "bootstrap"),
        ("services.consent.replicas=13", "above kafka.partitions"),
        ("kafka.securityProtocol=SASL_SSL", "needs kafka.sasl.username"),
        ("kafka.sasl.username=me", "needs kafka.securityProtocol"),
        ("kafka.tls.caSecret=ca", "needs kafka.securityProtocol"),
        ("redis.tls.caSecret=ca", "rediss://"),
        ("redis.url=redis://:hunter2@redis:6379", "holds a password"),
        ("trial.enabled=true,kafka.securityProtocol=SSL", "neither TLS nor passwords"),
        ("ingress.enabled=true", "needs ingress.host"),
        ("oidc.issuer=https://id.example", "OIDC needs"),
        ("mllp.ports.ortho=2575", "needs mllp.tlsSecret"),
        ("mllp.ports.ortho=2575,mllp.insecure=true", "needs networkPolicy.mllpFrom"),
        ("mllp.ports.a=2575,mllp.ports.b=2575,mllp.tlsSecret=s", "a port of its own"),
        ("llm.provider=anthropic", "needs llm.existingSecret"),
        ("tuning.enabled=true", "needs tuning.lists"),
        ("monitoring.rules.enabled=true,monitoring.rules.disabled={Typo}", "is no alert"),
    ],
)
def test_a_mistake_in_the_values_is_refused_with_its_cause(setting, cause):
    result = template("--set", setting)
    assert result.returncode != 0
    assert cause in result.stderr
