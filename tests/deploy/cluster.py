"""A real kube-apiserver and etcd on loopback. It has no nodes, so no pod runs."""

import json
import secrets
import ssl
from contextlib import ExitStack, contextmanager

import httpx
import trustme

from deploy.local.processes import HOST, Process, answers, free_port
from tests.deploy.chart import helm
from tests.deploy.programs import program
from tests.support.server import until

# Stand-ins that take any fields: the operators' own definitions are not to be had here.
_CUSTOM_KINDS = {
    "ServiceMonitor": ("monitoring.coreos.com", "v1"),
    "PrometheusRule": ("monitoring.coreos.com", "v1"),
    "ScaledObject": ("keda.sh", "v1alpha1"),
    "TriggerAuthentication": ("keda.sh", "v1alpha1"),
}
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class _Etcd(Process):
    def __init__(self, folder):
        super().__init__("etcd", folder)
        self.url, self._peer = (f"http://{HOST}:{free_port()}" for _ in range(2))

    def command(self):
        return [
            program("etcd"),
            f"--data-dir={self.log.parent / 'etcd'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={self._peer}",
            f"--initial-advertise-peer-urls={self._peer}",
            f"--initial-cluster=default={self._peer}",
        ]

    def is_ready(self):
        return answers(f"{self.url}/health")


class Cluster(Process):
    stop_seconds = 2

    def __init__(self, folder, etcd_url):
        super().__init__("kube-apiserver", folder)
        self._folder, self._etcd_url, self._port = folder, etcd_url, free_port()
        authority, token, url = trustme.CA(), secrets.token_hex(16), f"https://{HOST}:{self._port}"
        certificate = authority.issue_cert(HOST)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate.private_key_pem.write_to_path(folder / "key.pem")
        certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        server = {"server": url, "certificate-authority": str(folder / "ca.pem")}
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.touch(0o600)
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(json.dumps(config))
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=folder / "ca.pem"),
            timeout=120,
            trust_env=False,
        )

    def command(self):
        folder = self._folder
        return [
            program("kube-apiserver"),
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self._port}",
            f"--tls-cert-file={folder}/cert.pem",
            f"--tls-private-key-file={folder}/key.pem",
            f"--token-auth-file={folder}/tokens.csv",
            f"--service-account-key-file={folder}/key.pem",
            f"--service-account-signing-key-file={folder}/key.pem",
            "--service-account-issuer=https://cluster.test",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",
        ]

    def is_ready(self):
        return answers("/readyz", self.http.get)

    def helm(self, *arguments, values=None):
        return helm(*arguments, values=values, kubeconfig=self.kubeconfig)

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def create(self, path, body):
        response = self.http.post(path, json=body)
        assert response.is_success, response.text

    def restricted_namespace(self, name):
        labels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ("enforce", "warn")}
        self.create("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return name

    def define_custom_kinds(self):
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        for kind, (group, version) in _CUSTOM_KINDS.items():
            plural = f"{kind.lower()}s"
            served = {"name": version, "served": True, "storage": True}
            spec = {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
            }
            self.create(_DEFINITIONS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
        for kind, (group, version) in _CUSTOM_KINDS.items():
            until(lambda k=kind, path=f"/apis/{group}/{version}": k in self.http.get(path).text)


@contextmanager
def cluster_in(folder):
    with ExitStack() as running:
        etcd = running.enter_context(_Etcd(folder))
        cluster = running.enter_context(Cluster(folder, etcd.url))
        running.callback(cluster.http.close)
        cluster.define_custom_kinds()
        yield cluster
