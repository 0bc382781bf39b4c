"""The chart on a real API server, in namespaces at the `restricted` pod security level."""

import pytest

from tests.deploy.chart import EVERYTHING, PRODUCTION, TRIAL, render
from tests.deploy.cluster import cluster_in
from tests.deploy.programs import CHART


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def quietly(result):
    assert result.returncode == 0, result.stderr
    assert result.stderr == ""
    return result.stdout


@pytest.mark.parametrize(
    ("name", "options", "values"),
    [("trial", TRIAL, None), ("production", PRODUCTION, None), ("all", PRODUCTION, EVERYTHING)],
)
def test_it_installs_upgrades_and_rolls_back_with_no_warning(cluster, name, options, values):
    namespace = cluster.restricted_namespace(name)
    release = ("slotwise", CHART, "-n", namespace, *options)

    def tags(kind, path):
        found = cluster.get(f"/apis/{path}/v1/namespaces/{namespace}/{kind}")["items"]
        images = [each["spec"]["template"]["spec"]["containers"][0]["image"] for each in found]
        return [image.rpartition(":")[2] for image in images if "slotwise" in image]

    for command, tag in (
        (("install", *release, "--set", "image.tag=old"), "old"),
        (("upgrade", *release, "--set", "image.tag=new"), "new"),
        (("rollback", "slotwise", "1", "-n", namespace), "old"),
    ):
        quietly(cluster.helm(*command, values=None if command[0] == "rollback" else values))
        assert tags("deployments", "apps") == [tag] * 5
        assert tag in tags("jobs", "batch")


def test_the_first_releases_pods_must_stop_before_this_ones_start(cluster):
    namespace = cluster.restricted_namespace("first")
    release = ("slotwise", CHART, "-n", namespace, *TRIAL)
    consent = f"/apis/apps/v1/namespaces/{namespace}/deployments/slotwise-consent"
    quietly(cluster.helm("install", *release))
    cluster.http.patch(
        consent,
        json={"metadata": {"annotations": {"slotwise/rolling-upgrades": None}}},
        headers={"Content-Type": "application/merge-patch+json"},
    ).raise_for_status()

    assert "--cascade=foreground slotwise-consent" in cluster.helm("upgrade", *release).stderr

    cluster.http.delete(consent).raise_for_status()
    quietly(cluster.helm("upgrade", *release))
    assert cluster.get(consent)["spec"]["replicas"] > 0


def test_every_pod_is_admitted_and_a_privileged_one_is_not(cluster):
    namespace = cluster.restricted_namespace("admission")

    def admission(template):
        pod = {"metadata": {"name": "pod"}, "spec": template["spec"]}
        path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict"
        return cluster.http.post(path, json=pod)

    pods = render(*PRODUCTION, values=EVERYTHING).pods() | render(*TRIAL).pods()
    # A StatefulSet adds its claim's volume when it makes the pod.
    pods["kafka"]["spec"]["volumes"].append(
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    )
    assert len(pods) == 10
    for component, template in pods.items():
        response = admission(template)
        assert response.is_success, f"{component}: {response.text}"
        assert "warning" not in response.headers

    loose = {"securityContext": {"allowPrivilegeEscalation": True}}
    assert "violates PodSecurity" in admission(render(values=loose).pods()["gateway"]).text
    result = cluster.helm("install", "loose", CHART, "-n", namespace, values=loose)
    assert "would violate PodSecurity" in result.stderr


def test_the_generated_secret_key_outlives_upgrades_and_a_reinstall(cluster):
    namespace = cluster.restricted_namespace("secret")
    # As long as a release's name may be.
    name = "9" + "x" * 52
    release = (name, CHART, "-n", namespace, *TRIAL)

    def keys():
        found = cluster.get(f"/api/v1/namespaces/{namespace}/secrets?fieldSelector=type=Opaque")
        (secret,) = found["items"]
        return secret["data"]

    quietly(cluster.helm("install", *release))
    first = keys()
    assert first["admin-token"] != first["secret-key"]
    quietly(cluster.helm("upgrade", *release, "--set", "logLevel=debug"))
    assert keys() == first
    assert cluster.helm("uninstall", name, "-n", namespace).returncode == 0
    quietly(cluster.helm("install", *release))
    assert keys() == first
