"""The trial as the chart renders it, run from the image's own environment and scraped.

Kafka and Redis, too, start from their rendered commands.
"""

import datetime as dt
import json
import math
import re
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import mean

import pytest
from kafka import KafkaProducer
from scipy.stats import entropy

from deploy.local.processes import HOST, get
from slotwise.hosting.wiring import SERVICES
from slotwise.runtime.distributed.topics import partition_of
from tests.deploy import image
from tests.deploy.chart import NAMESPACE, TRIAL, render
from tests.deploy.node import Node
from tests.deploy.programs import ROOT, program, run
from tests.deploy.prometheus import Prometheus
from tests.stack.installation import cloud_event
from tests.support.server import Server, WaitingList, case, event, until

pytestmark = pytest.mark.timeout(1200)

PATIENCE_SECONDS = 180
JOB = f"{NAMESPACE}/slotwise"
PARTITIONS = 4
# By day from today. The stack runs on real time, in a zone where midnight is far off.
TARGETS = {2: 3, 3: 5, 5: 2, 8: 4, 9: 6}
ZONE = f"Etc/GMT{dt.datetime.now(dt.UTC).hour - 12:+d}"
VALUES = {
    "monitoring": {
        "serviceMonitor": {"enabled": True, "interval": "2s"},
        "rules": {"enabled": True},
    },
    "tuning": {"enabled": True, "lists": ["hips"], "existingSecret": "viewer"},
}


def eventually(condition):
    return until(condition, PATIENCE_SECONDS)


def comes_to(read, expected):
    """A scrape can time out on a busy machine, and its series are then gone until the next."""
    with suppress(AssertionError):
        eventually(lambda: read() == expected)
        return
    assert read() == expected


class WrongModel(BaseHTTPRequestHandler):
    """Speaks OpenAI's protocol, and invents a date."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": "Come on 30 February."}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with ExitStack() as running:
        model = running.enter_context(ThreadingHTTPServer((HOST, 0), WrongModel))
        threading.Thread(target=model.serve_forever, daemon=True).start()
        running.callback(model.shutdown)
        llm = {"provider": "openai", "url": f"http://{HOST}:{model.server_port}/v1"}
        node = Node(folder, render(*TRIAL, values=VALUES | {"llm": llm}))

        # Compiling every module of every dependency would take longer than all the rest.
        builder = running.enter_context(ThreadPoolExecutor())
        built = builder.submit(image.build, folder / "image", UV_COMPILE_BYTECODE="0")
        running.enter_context(node["redis"])
        running.callback(node["kafka"].kill)
        node["kafka"].start().wait_until_ready()
        node.image_env = built.result()

        # In a cluster the services do not wait for the job either.
        for service in SERVICES:
            running.callback(node[service].kill)
            node[service].start()
        assert node["topics"].complete().count(f"{PARTITIONS} partitions") == 5
        for service in SERVICES:
            node[service].wait_until_ready()
        yield node


@pytest.fixture(scope="module")
def second_consent(node):
    pod = node.replica("consent", "-2")
    yield pod
    pod.kill()


@pytest.fixture(scope="module")
def prometheus(node, second_consent):
    pods = [*node.pods.values(), second_consent]
    with Prometheus(node.folder / "prometheus", node.resources, pods) as running:
        eventually(lambda: running.value(f'sum(slotwise_ready{{job="{JOB}"}})') == len(SERVICES))
        yield running


@pytest.fixture(scope="module")
def server(node):
    return Server(node["gateway"].url, node.secrets["slotwise-auth"]["admin-token"])


def open_list(server, list_id, **settings):
    server.http.put(f"/v1/lists/{list_id}", json={"timezone": ZONE, **settings}).raise_for_status()
    return WaitingList(server.http, list_id)


@pytest.fixture(scope="module")
def hips(server, prometheus):
    """A list with bookings, open offers, a decline, a postponement and a case past due."""
    ward = open_list(server, "hips", planner="mappo")
    eventually(lambda: prometheus.query('slotwise_offers_total{list="hips"}'))
    today = dt.date.fromisoformat(ward.get("/schedule")["today"])

    def day(offset):
        return str(today + dt.timedelta(days=offset))

    ward.given(
        *(
            event("block.set", block_id=f"b{n}", date=day(n), cases=target + 1, target=target)
            for n, target in TARGETS.items()
        ),
        *(case(f"secret-{n}", urgency=n % 3 + 1, listed=day(-n)) for n in range(12)),
        case("secret-late", urgency=3, listed=day(-45)),
        case("secret-moved", booked_block="b2"),
    )
    ward.given(event("booking.overridden", case_id="secret-moved", block_id="b9", reason="other"))
    first, *others = sorted(ward.dates("offer"))
    ward.decline(first)
    ward.accept(*others[:4])
    return ward


def test_the_charts_own_test_and_every_probe_pass(node):
    assert node["test"].complete().count(" ok\n") == len(SERVICES) + 1
    for service in SERVICES:
        assert node[service].passes("startupProbe")
        assert node[service].passes("livenessProbe")


def test_the_image_holds_what_the_lock_file_names_and_no_torch(node):
    listing = (
        "import importlib.metadata as m; [print(d.name, d.version) for d in m.distributions()]"
    )
    said = run("python", "-c", listing, env=node.image_env, cwd=node.folder)
    installed = {re.sub(r"[_.](?=.* )", "-", each).lower() for each in said.splitlines()}
    lock = (ROOT / "requirements/base.txt").read_text()
    locked = {" ".join(pin) for pin in re.findall(r"^(\S+)==(\S+)", lock, re.MULTILINE)}
    assert [each.split()[0] for each in installed - locked] == ["slotwise"]
    assert not any(each.startswith("torch") for each in installed)


def test_a_case_is_booked_and_explained(hips):
    (case_id, *_) = set(hips.dates("booking")) - {"secret-moved"}
    assert hips.case(case_id)["status"] == "booked"
    assert hips.get(f"/cases/{case_id}/explanation", audience="patient")["source"] == "rules"


def test_prometheus_has_the_papers_measures_of_the_schedule(hips, prometheus):
    schedule = hips.get("/schedule")
    today = dt.date.fromisoformat(schedule["today"])
    waits = {
        each["case_id"]: (dt.date.fromisoformat(held["date"]) - today).days
        for each in schedule["cases"]
        if (held := each["offer"] or each["booking"])
    }
    severe = {"secret-late", *(f"secret-{n}" for n in range(2, 12, 3))}
    loads = Counter(waits.values())
    expected = {
        "slotwise_kl_divergence_bits": entropy(
            [loads[day] for day in TARGETS], list(TARGETS.values()), base=2
        ),
        "slotwise_target_violation_ratio": mean(
            abs(loads[day] - target) / target for day, target in TARGETS.items()
        ),
        'slotwise_average_wait_days{severity="severe"}': mean(
            days for case_id, days in waits.items() if case_id in severe
        ),
        'slotwise_average_wait_days{severity="other"}': mean(
            days for case_id, days in waits.items() if case_id not in severe
        ),
        'slotwise_cases_past_due{severity="severe"}': 1,
        'slotwise_max_days_since_listing{severity="severe"}': 45,
        "slotwise_theatre_use_ratio": len(waits) / (sum(TARGETS.values()) + len(TARGETS)),
        'slotwise_offers_closed_total{outcome="declined"}': 1,
        "slotwise_postponements_total": 1,
    }
    assert min(expected.values()) > 0
    only_hips = 'and on (list) slotwise_replan_pending{list="hips"}'
    comes_to(
        lambda: {query: prometheus.value(f"{query} {only_hips}") for query in expected},
        pytest.approx(expected),
    )


def test_a_dead_letter_raises_its_alert_and_rejected_model_text_is_counted(node, hips, prometheus):
    bootstrap = f"{HOST}:{node['kafka'].port('kafka')}"
    with closing(KafkaProducer(bootstrap_servers=bootstrap)) as producer:
        producer.send("hospital.events", key=b"hips", value=b"not an event").get(PATIENCE_SECONDS)
    alert = 'ALERTS{alertname="SlotwiseDeadLetters", alertstate="firing", consumer="patient"}'
    eventually(lambda: prometheus.query(alert))
    eventually(lambda: prometheus.query("slotwise_llm_rejected_total > 0"))


def test_every_dashboard_query_returns_data(node, hips, prometheus):
    boards = map(json.loads, node.resources.of("ConfigMap")["dashboards"]["data"].values())
    chosen = {"job": JOB, "list": "hips", "__rate_interval": "30m"}

    def filled(query):
        return re.sub(r"\$(\w+)", lambda found: chosen[found[1]], query)

    def has_data(query):
        # No day passes here, so the reports' shares and medians are of nothing yet.
        may_be_nan = "slotwise_report_" in query
        return any(may_be_nan or not math.isnan(v) for _, v in prometheus.query(filled(query)))

    hips.http.patch(hips.path, json={"shadow_planner": "fifo"}).raise_for_status()
    queries = []
    for board in boards:
        queries += [each["expr"] for panel in board["panels"] for each in panel.get("targets", [])]
        for variable in board["templating"]["list"]:
            if found := re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]):
                selector, label = found.groups()
                offered = prometheus.api(f"label/{label}/values", **{"match[]": filled(selector)})
                assert chosen[label] in offered
    assert len(queries) > 40

    def still_empty():
        queries[:] = [query for query in queries if not has_data(query)]
        return queries

    comes_to(still_empty, [])


def test_every_alert_reads_metrics_that_exist(hips, prometheus):
    rules = [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
    assert [rule["name"] for rule in rules if rule["health"] == "err"] == []
    selectors = {
        found for rule in rules for found in re.findall(r"slotwise_\w+\{.*?\}", rule["query"])
    }
    # These two have series only under `slotwise serve`, and while a receiver fails.
    missing = {each for each in selectors if not prometheus.api("series", **{"match[]": each})}
    assert missing == {
        f'slotwise_ready{{component="all",job="{JOB}"}}',
        f'slotwise_notices_failing{{job="{JOB}"}}',
    }


def test_metrics_are_well_formed_name_no_case_and_stay_behind_the_ingress(node, hips):
    for service in SERVICES:
        text = get(f"{node[service].url}/metrics").text
        assert "secret-" not in text
        # The contract gives its measures in bits and days, where the linter would have seconds.
        linted = re.sub(r"_(bits|days)(?=[_{ ])", "", text)
        run(program("promtool"), "check", "metrics", input=linted)
    assert hips.http.get("/metrics", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 404


def test_the_tuning_job_reads_the_edits_and_waits_for_enough(node, server, hips):
    request = {"name": "tuning", "role": "viewer", "lists": ["hips"]}
    node.secrets["viewer"] = server.http.post("/v1/tokens", json=request).json()
    assert re.fullmatch(
        r"There are \d edits, and tuning waits for 50.\n", node["tuning"].complete()
    )


def test_after_a_rebalance_a_lists_gauges_come_from_its_new_owner_only(
    node, server, hips, prometheus, second_consent
):
    in_each_partition = {partition_of(f"ward-{n}", PARTITIONS): f"ward-{n}" for n in range(40)}
    lists = sorted(["hips", *(open_list(server, name).id for name in in_each_partition.values())])

    def reported_once_by(*pods):
        series = [labels for labels, _ in prometheus.query("slotwise_kl_divergence_bits")]
        addresses = {pod.url.removeprefix("http://") for pod in pods}
        return (
            sorted(labels["list"] for labels in series) == lists
            and {labels["instance"] for labels in series} == addresses
        )

    first = node["consent"]
    eventually(lambda: reported_once_by(first))
    second_consent.start()
    eventually(lambda: reported_once_by(first, second_consent))
    first.signal(signal.SIGTERM)
    assert first.wait() == 0
    eventually(lambda: reported_once_by(second_consent))


def test_a_list_created_on_kafka_in_2072_comes_to_the_gateways_time(node, server):
    date = str(dt.datetime.now(dt.UTC).date() + dt.timedelta(days=5))
    created = event("list.configured", planner="fifo", timezone=ZONE)
    events = created, event("block.set", block_id="b", date=date, cases=1), case("a")
    with KafkaProducer(bootstrap_servers=f"{HOST}:{node['kafka'].port('kafka')}") as producer:
        for each in events:
            value = cloud_event("ahead", each | {"time": "2072-01-04T08:00:00Z"})
            producer.send("hospital.events", value, b"ahead").get(PATIENCE_SECONDS)
    ward = WaitingList(server.http, "ahead")
    eventually(lambda: ward.http.get(ward.path).is_success and ward.dates("offer") == {"a": date})
    assert ward.case("a")["case"]["listed"] == ward.get("")["today"] < date
    assert ward.refusal(event("clock.corrected")) == "the list's clock is not ahead"
