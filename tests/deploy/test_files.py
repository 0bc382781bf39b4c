"""The alerts, the dashboards and the Compose file."""

import json
import re
from pathlib import Path

import yaml

from deploy.grafana.dashboards import generate
from slotwise.hosting.wiring import SERVICES
from slotwise.runtime.distributed.config import StackConfig
from tests.deploy import image
from tests.deploy.chart import TRIAL, render
from tests.deploy.programs import CHART, ROOT, program, run

ALERT_TESTS = Path(__file__).with_name("alerts.test.yaml")
ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    for rule in group["rules"]
}


def test_each_alert_fires_and_then_clears():
    run(program("promtool"), "test", "rules", ALERT_TESTS)
    fired_and_cleared = set()
    for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"]:
        *earlier, last = test["alert_rule_test"]
        if not last["exp_alerts"]:
            fired_and_cleared |= {each["alertname"] for each in earlier if each["exp_alerts"]}
    assert fired_and_cleared == set(ALERTS)


def test_each_alert_links_to_its_runbook_entry():
    page = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"^### (Slotwise\w+)$", page, re.MULTILINE)) == set(ALERTS)
    for name, rule in ALERTS.items():
        assert rule["annotations"]["runbook_url"] == f"docs/monitoring.md#{name.lower()}"


def test_the_chart_ships_the_dashboards_as_they_are_generated():
    shipped = render(*TRIAL).of("ConfigMap")["dashboards"]["data"]
    assert shipped == generate(), "run `make dashboards`"


def test_the_image_runs_as_the_user_that_the_chart_names():
    context = render().pods()["gateway"]["spec"]["securityContext"]
    assert ("USER", f"{context['runAsUser']}:{context['runAsGroup']}") in image.stages()[-1]


def test_compose_runs_every_service_on_the_charts_alerts_and_dashboards(tmp_path):
    # `config` only reads the file. The engine's address is one where there is none.
    env = {"HOME": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    env |= {"SLOTWISE_ADMIN_TOKEN": "token", "SLOTWISE_SECRET_KEY": "key"}
    options = ["-f", ROOT / "deploy/compose.yaml", "config", "--format", "json"]
    services = json.loads(run(program("docker-compose"), *options, env=env))["services"]

    assert set(services) == {*SERVICES, "kafka", "redis", "prometheus", "grafana"}
    for name in SERVICES:
        assert services[name]["command"] == ["run", name]
        given = services[name]["environment"].items()
        StackConfig(
            **{
                field: value
                for variable, value in given
                if (field := variable.removeprefix("SLOTWISE_").lower()) in StackConfig.model_fields
            }
        )
    ports = [port for each in services.values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}

    mounts = {
        volume["target"]: Path(volume["source"])
        for each in services.values()
        for volume in each.get("volumes", [])
        if volume["type"] == "bind"
    }
    (provider,) = yaml.safe_load(
        (mounts["/etc/grafana/provisioning"] / "dashboards/slotwise.yaml").read_text()
    )["providers"]
    assert {path.name for path in mounts[provider["options"]["path"]].iterdir()} == set(generate())
    for name in ("prometheus.yml", "alerts.yaml"):
        (tmp_path / name).write_text(mounts[f"/etc/prometheus/{name}"].read_text())
    said = run(program("promtool"), "check", "config", tmp_path / "prometheus.yml")
    assert f"{len(ALERTS)} rules found" in said
