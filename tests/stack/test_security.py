"""TLS and logins, against listeners that accept nothing else."""

import pytest

from deploy.local.processes import HOST, free_port
from deploy.local.servers import Redis
from deploy.local.stack import Service
from slotwise.runtime.distributed.config import StackConfig
from slotwise.runtime.distributed.store import RedisStore
from slotwise.runtime.ports import Unavailable
from tests.stack.installation import Installation, new_settings, slotwise
from tests.stack.secure import PASSWORD, USER
from tests.support.server import block, case, day, until


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory, certificates):
    port = free_port()
    options = [
        *("--tls-port", str(port), "--requirepass", PASSWORD),
        *("--tls-cert-file", str(certificates.server), "--tls-key-file", str(certificates.server)),
        *("--tls-ca-cert-file", str(certificates.ca)),
    ]
    with Redis(tmp_path_factory.mktemp("tls-redis"), options=options):
        yield {
            "redis_url": f"rediss://{HOST}:{port}/0",
            "redis_password": PASSWORD,
            "redis_ca_file": certificates.ca,
            "redis_cert_file": certificates.client,
        }


@pytest.fixture
def sasl(kafka, certificates):
    return {
        "kafka_bootstrap": f"{HOST}:{kafka.ports['SASL_SSL']}",
        "kafka_security_protocol": "SASL_SSL",
        "kafka_ca_file": certificates.ca,
        "kafka_username": USER,
        "kafka_password": PASSWORD,
    }


@pytest.fixture
def mutual_tls(kafka, certificates):
    return {
        "kafka_bootstrap": f"{HOST}:{kafka.ports['SSL']}",
        "kafka_security_protocol": "SSL",
        "kafka_ca_file": certificates.ca,
        "kafka_cert_file": certificates.client,
    }


def test_a_case_is_booked_over_tls_with_every_kind_of_login(
    tmp_path, kafka, redis_server, sasl, mutual_tls, tls_redis
):
    names = ("patient", "consent", "policy", "gateway")
    site = Installation(tmp_path, kafka, redis_server, names, **sasl, **tls_redis)
    site["patient"].settings["SLOTWISE_KAFKA_SASL_MECHANISM"] = "PLAIN"
    site["consent"].settings["SLOTWISE_KAFKA_SASL_MECHANISM"] = "SCRAM-SHA-256"
    site["policy"].settings = new_settings(
        kafka, redis_server, namespace=site.namespace, **mutual_tls, **tls_redis
    )
    with site:
        ward = site.api.new_list()
        ward.given(block(1), case("a"))
        ward.accept("a")
        assert ward.dates("booking") == {"a": day(1)}
    assert not any(PASSWORD in service.log.read_text() for service in site.processes.values())


def test_kafka_is_not_used_unless_both_sides_are_who_they_say(
    kafka, redis_server, certificates, sasl, mutual_tls
):
    def creates_topics(settings):
        result = slotwise("topics", settings=new_settings(kafka, redis_server, **settings))
        assert result.returncode == 0 or result.stderr.startswith("slotwise: Kafka"), result.stderr
        return result.returncode == 0

    assert creates_topics(sasl)
    assert not creates_topics(sasl | {"kafka_password": "wrong"})
    assert not creates_topics(sasl | {"kafka_ca_file": certificates.other_ca})
    assert not creates_topics(sasl | {"kafka_bootstrap": f"localhost:{kafka.ports['SASL_SSL']}"})
    assert not creates_topics(mutual_tls | {"kafka_cert_file": ""})


def test_redis_is_not_used_unless_both_sides_are_who_they_say(kafka, certificates, tls_redis):
    def ping(**changes):
        RedisStore(StackConfig(kafka_bootstrap=kafka.bootstrap, **tls_redis | changes)).ping()

    ping()
    for wrong in (
        {"redis_password": "wrong"},
        {"redis_password": None},
        {"redis_ca_file": certificates.other_ca},
        {"redis_url": tls_redis["redis_url"].replace(HOST, "localhost")},
    ):
        with pytest.raises(Unavailable, match="Redis"):
            ping(**wrong)


def test_a_service_that_is_refused_stays_up_and_says_why(tmp_path, kafka, redis_server, tls_redis):
    settings = new_settings(kafka, redis_server, **tls_redis | {"redis_password": "wrong"})
    service = Service("patient", tmp_path, settings).start()
    try:
        until(lambda: "AuthenticationError" in service.log.read_text(), 180)
        assert service.get("/readyz").status_code == 503
        assert "Redis" in service.get("/readyz").json()["detail"]
    finally:
        assert service.stop() == 0
