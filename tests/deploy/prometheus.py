"""A real Prometheus, set up from the chart's ServiceMonitor and rules as the operator would."""

import re

import httpx
import yaml

from deploy.local.processes import HOST, Process, answers, free_port
from tests.deploy.chart import selects
from tests.deploy.programs import program


class Prometheus(Process):
    def __init__(self, folder, resources, pods):
        super().__init__("prometheus", folder)
        self._address = f"{HOST}:{free_port()}"
        self.http = httpx.Client(base_url=f"http://{self._address}", timeout=60, trust_env=False)
        monitor = resources.of("ServiceMonitor")["metrics"]["spec"]
        (endpoint,) = monitor["endpoints"]
        targets = [
            {
                "targets": [f"{HOST}:{pod.port(port['targetPort'])}"],
                "labels": {
                    "__meta_kubernetes_service_label_" + re.sub(r"\W", "_", name): value
                    for name, value in service["metadata"]["labels"].items()
                },
            }
            for service in resources.of("Service").values()
            if selects(monitor["selector"], service["metadata"]["labels"])
            for port in service["spec"]["ports"]
            if port["name"] == endpoint["port"]
            for pod in pods
            if selects({"matchLabels": service["spec"]["selector"]}, pod.labels)
        ]
        job = {
            "job_name": "from-the-service-monitor",
            "scrape_interval": endpoint["interval"],
            "metrics_path": endpoint["path"],
            "static_configs": targets,
            "relabel_configs": [
                {re.sub("[A-Z]", r"_\g<0>", key).lower(): value for key, value in step.items()}
                for step in endpoint["relabelings"]
            ],
        }
        config = {
            "global": {"evaluation_interval": endpoint["interval"]},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [job],
        }
        (folder / "prometheus.yaml").write_text(yaml.dump(config))
        (folder / "rules.yaml").write_text(
            yaml.dump(resources.of("PrometheusRule")["alerts"]["spec"])
        )

    def command(self):
        return [
            program("prometheus"),
            f"--config.file={self.log.parent}/prometheus.yaml",
            f"--storage.tsdb.path={self.log.parent}/data",
            f"--web.listen-address={self._address}",
        ]

    def is_ready(self):
        return answers("/-/ready", self.http.get)

    def api(self, path, **parameters):
        response = self.http.get(f"/api/v1/{path}", params=parameters)
        assert response.is_success, f"{parameters}: {response.text}"
        return response.json()["data"]

    def query(self, expression):
        """Pairs of labels and value."""
        result = self.api("query", query=expression)["result"]
        return [(each["metric"], float(each["value"][1])) for each in result]

    def value(self, expression):
        result = self.query(expression)
        return result[0][1] if len(result) == 1 else None
