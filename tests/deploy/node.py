"""Does a node's part: runs the rendered pods, each as a local process.

Only what a container would keep apart is rewritten: its ports, its address and its mounts. A
Service's name becomes the port of the pod that it selects.
"""

import base64
import re
import shutil
from collections import defaultdict

from deploy.local import tools
from deploy.local.processes import HOST, Process, accepts, answers, free_port
from tests.deploy.chart import NAMESPACE, selects
from tests.deploy.programs import run


def _number(container, port):
    return next(p["containerPort"] for p in container["ports"] if port in p.values())


class Node:
    def __init__(self, folder, resources, image_env=None, secrets=None):
        self.folder, self.resources, self.image_env = folder, resources, image_env or {}
        self.secrets = dict(secrets or {})
        for secret in resources.of("Secret").values():
            data = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
            self.secrets[secret["metadata"]["name"]] = data
        self.pods = {component: self.replica(component) for component in resources.pods()}

    def __getitem__(self, component):
        return self.pods[component]

    def replica(self, component, suffix=""):
        return Pod(self, component + suffix, self.resources.pods()[component])

    def addresses(self):
        """By `host:port` in the cluster, where that is here."""
        found = {}
        for service in self.resources.of("Service").values():
            selector = {"matchLabels": service["spec"]["selector"]}
            (pod,) = (pod for pod in self.pods.values() if selects(selector, pod.labels))
            for port in service["spec"]["ports"]:
                name = f"{service['metadata']['name']}.{NAMESPACE}.svc:{port['port']}"
                found[name] = f"{HOST}:{pod.port(port['targetPort'])}"
        return found


class Pod(Process):
    def __init__(self, node, name, template):
        super().__init__(name, node.folder / name)
        self._node, self._spec = node, template["spec"]
        self._ports = defaultdict(free_port)
        self.labels = template["metadata"]["labels"]
        (self.container,) = self._spec["containers"]
        self.stop_seconds = self._spec.get("terminationGracePeriodSeconds", 30)

    def port(self, name):
        return self._ports[_number(self.container, name)]

    @property
    def url(self):
        return f"http://{HOST}:{self.port('http')}"

    def _local(self, text):
        swaps = self._node.addresses() | {"0.0.0.0": HOST}
        swaps |= {str(p["containerPort"]): self.port(p["name"]) for p in self._listed("ports")}
        swaps |= {m["mountPath"]: self.log.parent / m["name"] for m in self._listed("volumeMounts")}
        if self.container["image"].startswith("apache/kafka"):
            swaps["/opt/kafka/libs/*"] = tools.kafka_classpath()
        choices = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.])({choices})(?!\w)", lambda found: str(swaps[found[1]]), text)

    def _listed(self, field):
        return self.container.get(field, [])

    def mount(self):
        for mount in self._listed("volumeMounts"):
            (self.log.parent / mount["name"]).mkdir(exist_ok=True)
        for volume in self._spec.get("volumes", []):
            files = {}
            if source := volume.get("secret"):
                secret = self._node.secrets[source["secretName"]]
                files = {item["path"]: secret[item["key"]] for item in source["items"]}
            elif source := volume.get("configMap"):
                data = self._node.resources.named("ConfigMap", source["name"])["data"]
                files = {name: self._local(text) for name, text in data.items()}
            for name, text in files.items():
                (self.log.parent / volume["name"] / name).write_text(text)

    def environment(self):
        env = dict(self._node.image_env) | {"HOME": str(self.log.parent), "SLOTWISE_HOST": HOST}
        for variable in self._listed("env"):
            if source := variable.get("valueFrom", {}).get("secretKeyRef"):
                env[variable["name"]] = self._node.secrets[source["name"]][source["key"]]
            else:
                env[variable["name"]] = self._local(variable["value"]).replace("$$", "$")
        return env

    def command(self, container=None):
        container = container or self.container
        first, *rest = *container["command"], *container.get("args", [])
        find = {"java": tools.java, "redis-server": tools.redis_server}.get(first)
        path = find() if find else shutil.which(first, path=self._node.image_env["PATH"])
        return [path, *map(self._local, rest)]

    def start(self):
        self.mount()
        for container in self._spec.get("initContainers", []):
            run(*self.command(container), env=self.environment())
        return super().start()

    def complete(self):
        """For a job's pod: its output, once it has succeeded."""
        self.mount()
        return run(*self.command(), env=self.environment(), cwd=self.log.parent)

    def passes(self, probe):
        check = self.container[probe]
        if get := check.get("httpGet"):
            return answers(f"http://{HOST}:{self.port(get['port'])}{get['path']}")
        return accepts(self.port(check["tcpSocket"]["port"]))

    def is_ready(self):
        return self.passes("readinessProbe")
