"""The test cluster itself: what the other tests rely on it to do."""

import pytest

pytestmark = pytest.mark.kubernetes

GPU = "nvidia.com/gpu"


@pytest.fixture(autouse=True)
def two_nodes(kube):
    kube.add_node("plain")
    kube.add_node("gpu", {GPU: 1})
    yield
    kube.clear()


def pod(name, **spec):
    """It fits only on the node `gpu`, and fills that."""
    container = {"name": "main", "image": "none", "resources": {"limits": {GPU: 1}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "vision-lab"},
        "spec": {"containers": [container]} | spec,
    }


def run(kube, name, **spec):
    kube.create(pod(name, **spec), who="user-1")
    kube.wait(name, lambda: kube.pods("vision-lab")[name]["status"]["phase"] == "Running")


def test_a_tenant_runs_and_deletes_a_pod_in_its_own_namespace_only(kube):
    with pytest.raises(kube.Refused, match='User "user-2" cannot create'):
        kube.create(pod("train"), who="user-2")

    run(kube, "train")
    assert kube.json("get", "pod", "train", who="user-1")["spec"]["nodeName"] == "gpu"

    kube.kubectl("delete", "pod", "train", who="user-1")
    assert kube.pods("vision-lab") == {}


def test_a_service_account_has_only_its_own_rights(kube):
    assert kube.service_account_kubeconfig("vision-lab", "default").exists()
    account = "system:serviceaccount:vision-lab:default"
    with pytest.raises(kube.Refused, match=f'User "{account}" cannot list'):
        kube.kubectl("get", "nodes", who=account)


def test_a_node_that_registers_again_has_lost_its_taints(kube):
    kube.kubectl("taint", "node", "gpu", "example=yes:NoSchedule")
    kube.delete_node("gpu")
    assert kube.node("gpu") is None
    assert "taints" not in kube.register_node("gpu")["spec"]


def test_a_silent_node_has_its_pod_evicted_which_ends_only_when_it_is_back(kube):
    impatient = {"key": "node.kubernetes.io/unreachable", "operator": "Exists"}
    run(kube, "train", tolerations=[impatient | {"effect": "NoExecute", "tolerationSeconds": 0}])

    kube.stop_node("gpu")
    kube.wait(
        "eviction", lambda: "deletionTimestamp" in kube.pods("vision-lab")["train"]["metadata"]
    )
    assert "taints" not in kube.node("plain")["spec"]

    kube.start_node("gpu")
    kube.wait("the pod to go", lambda: not kube.pods("vision-lab"))


def test_pods_run_again_after_the_api_server_was_away(kube):
    kube.stop_api_server()
    with pytest.raises(kube.Refused, match="refused"):
        kube.kubectl("get", "nodes")
    kube.start_api_server()
    run(kube, "train")
