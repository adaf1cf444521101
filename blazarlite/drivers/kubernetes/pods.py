"""A reservation's pods: what they must say, and ending them."""

from collections.abc import Callable, Mapping
from typing import Any

from blazarlite.drivers.cloud import size_of
from blazarlite.drivers.kubernetes import names
from blazarlite.drivers.kubernetes.cluster import Cluster, Json


def pod_spec(reservation: Mapping[str, Any], namespace: str, gpu_resource: str) -> Json:
    uuid = reservation["id"]
    tolerations = [{"key": names.MANAGED_TAINT, "operator": "Exists", "effect": "NoSchedule"}]
    spec: Json = {"priorityClassName": names.RESERVED_CLASS, "tolerations": tolerations}
    if reservation["resource_type"] == "physical:host":
        tolerations.append(
            {"key": names.WHOLE_TAINT, "operator": "Equal", "value": uuid, "effect": "NoExecute"}
        )
        spec["nodeSelector"] = {names.RESERVATION_LABEL + uuid: reservation["lease_id"]}
    else:
        limits = names.limits_of(size_of(reservation), gpu_resource) | {names.SLOTS + uuid: "1"}
        spec["containers"] = [{"name": "main", "resources": {"limits": limits}}]
    return {"metadata": {"namespace": namespace, "labels": {names.POD_LABEL: uuid}}, "spec": spec}


def holds_capacity(pod: Json) -> bool:
    """Not once the kubelet is done with it, however long a finalizer then keeps the object."""
    is_over = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not is_over and not _is_deleted_within(pod, 0)


def delete_pods(cluster: Cluster, pods: list[Json], grace_seconds: int) -> None:
    """Each pod has its own grace period, up to `grace_seconds`."""
    for pod in pods:
        own = pod["spec"].get("terminationGracePeriodSeconds", grace_seconds)
        if not _is_deleted_within(pod, seconds := min(own, grace_seconds)):
            cluster.delete_pod(pod, seconds)


def end_pods(cluster: Cluster, find: Callable[[], list[Json]], grace_seconds: int) -> None:
    """It looks again until none is left, as one may have been admitted or bound meanwhile."""

    def are_gone() -> bool:
        pods = find()
        delete_pods(cluster, pods, grace_seconds)
        return not any(map(holds_capacity, pods))

    cluster.call.wait_until(are_gone, "waiting for pods to end")


def _is_deleted_within(pod: Json, seconds: int) -> bool:
    grace = pod["metadata"].get("deletionGracePeriodSeconds")
    return grace is not None and grace <= seconds
