"""Runs Helm, which is never given the user's own kubeconfig, and reads what it renders."""

import json
import os
import tempfile

import yaml

from tests.deploy.programs import CHART, attempt, program

NAMESPACE = "theatres"
TRIAL = ("-f", CHART / "values-trial.yaml")
PRODUCTION = ("-f", CHART / "values-production.yaml")
# On top of the production values, this turns on all the rest.
EVERYTHING = {
    "dataNamespace": "north",
    "hospital": {"name": 'St "Mary\'s": $(HOME)', "phone": "0100"},
    "kafka": {"tls": {"clientSecret": "kafka-client"}},
    "redis": {"tls": {"clientSecret": "redis-client"}},
    "image": {"pullSecrets": ["pull"]},
    "ingress": {"patients": {"enabled": True, "className": "public"}},
    "oidc": {
        "issuer": "https://id.hospital.example",
        "clientId": "slotwise",
        "existingSecret": "oidc",
        "roles": {"eye-bookings": {"role": "coordinator", "lists": ["eyes"]}},
    },
    "mllp": {"ports": {"ortho": 2575, "ent": 2576}, "tlsSecret": "mllp"},
    "llm": {"provider": "openai", "url": "http://model.example:8080/v1", "existingSecret": "llm"},
    "tuning": {"enabled": True, "lists": ["eyes"], "existingSecret": "viewer"},
    "env": [{"name": "SLOTWISE_LOG_LEVEL", "value": "warning"}],
    "services": {"policy": {"nodeSelector": {"pool": "compute"}}},
}


def helm(*arguments, values=None, kubeconfig=None):
    with tempfile.TemporaryDirectory() as home:
        settings = {"HOME": home, "KUBECONFIG": str(kubeconfig or f"{home}/none")}
        return attempt(
            program("helm"),
            *arguments,
            *(["-f", "-"] if values else []),
            input=json.dumps(values) if values else "",
            env={"PATH": os.environ["PATH"], **settings},
        )


def template(*options, values=None, release="slotwise"):
    return helm("template", release, CHART, "-n", NAMESPACE, *options, values=values)


def render(*options, values=None, release="slotwise"):
    result = template(*options, values=values, release=release)
    assert result.returncode == 0, result.stderr
    return Resources(filter(None, yaml.load_all(result.stdout, yaml.CSafeLoader)))


class Resources(list):
    def of(self, kind):
        """By component."""
        return {
            each["metadata"]["labels"]["app.kubernetes.io/component"]: each
            for each in self
            if each["kind"] == kind
        }

    def named(self, kind, name):
        (found,) = (e for e in self if (e["kind"], e["metadata"]["name"]) == (kind, name))
        return found

    def pods(self):
        """By component, the template of every pod that would run."""
        pods = self.of("Pod")
        for kind in ("Deployment", "StatefulSet", "Job", "CronJob"):
            for component, each in self.of(kind).items():
                pods[component] = each["spec"].get("jobTemplate", each)["spec"]["template"]
        return pods


def selects(selector, labels):
    expressions = selector.get("matchExpressions", [])
    assert all(each["operator"] == "In" for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in expressions
    )
