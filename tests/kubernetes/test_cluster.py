"""The test cluster itself."""

import pytest

pytestmark = pytest.mark.kubernetes


def test_a_tenant_runs_and_deletes_a_pod_in_its_own_namespace_only(kube):
    kube.add_node("smoke", {"nvidia.com/gpu": 1})
    container = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/gpu": 1}}}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "smoke", "namespace": "vision-lab"},
        "spec": {"containers": [container], "nodeSelector": {"kubernetes.io/hostname": "smoke"}},
    }
    with pytest.raises(kube.Refused, match='User "user-2" cannot create'):
        kube.create(pod, who="user-2")

    kube.create(pod, who="user-1")
    kube.wait("the pod", lambda: kube.pods("vision-lab")["smoke"]["status"]["phase"] == "Running")
    assert kube.json("get", "pod", "smoke", who="user-1")["spec"]["nodeName"] == "smoke"

    kube.kubectl("delete", "pod", "smoke", who="user-1")
    assert "smoke" not in kube.pods("vision-lab")
    kube.delete_node("smoke")
