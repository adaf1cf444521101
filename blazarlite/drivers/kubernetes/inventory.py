"""Nodes as hosts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal

from lightkube.utils.quantity import parse_quantity

from blazarlite.drivers.cloud import FoundHost
from blazarlite.drivers.kubernetes.cluster import Json
from blazarlite.drivers.kubernetes.names import OWN_LABELS, SLOTS

Amounts = dict[str, Decimal]

_ADDRESS_NAMES = {"InternalIP": "internal", "ExternalIP": "external"}


def as_hosts(nodes: Iterable[Json], pods: Iterable[Json], gpu_resource: str) -> list[FoundHost]:
    taken = _taken_by_daemons(pods)
    return [_as_host(node, taken[node["metadata"]["name"]], gpu_resource) for node in nodes]


def is_ready(node: Json) -> bool:
    conditions = node.get("status", {}).get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def _as_host(node: Json, taken: Amounts, gpu_resource: str) -> FoundHost:
    labels, status = node["metadata"].get("labels", {}), node.get("status", {})
    free = {
        name: max(Decimal(0), amount - taken.get(name, 0))
        for name, amount in _amounts(status.get("allocatable", {})).items()
    }
    size = {
        "vcpus": int(free.get("cpu", 0)),
        "memory_mb": int(free.get("memory", 0)) // 2**20,
        "disk_gb": int(free.get("ephemeral-storage", 0)) // 2**30,
        **{
            "gpu" if name == gpu_resource else name: int(amount)
            for name, amount in free.items()
            if "/" in name and not name.startswith(SLOTS) and amount
        },
    }
    details: dict[str, str | int] = {"hypervisor_type": "kubernetes"}
    if zone := labels.get("topology.kubernetes.io/zone"):
        details["availability_zone"] = zone
    addresses = [each for each in status.get("addresses", ()) if each["type"] in _ADDRESS_NAMES]
    return FoundHost(
        name=node["metadata"]["name"],
        size=size,
        details=details,
        properties={key: value for key, value in labels.items() if not key.startswith(OWN_LABELS)},
        addresses={_address_name(each): each["address"] for each in reversed(addresses)},
        cordoned=bool(node.get("spec", {}).get("unschedulable")),
    )


def _address_name(address: Json) -> str:
    return f"{_ADDRESS_NAMES[address['type']]}-ipv{6 if ':' in address['address'] else 4}"


def _taken_by_daemons(pods: Iterable[Json]) -> defaultdict[str, Amounts]:
    """By node: what daemon sets and static pods ask for. One that is being replaced counts once."""
    asked: dict[tuple[str, str], Amounts] = {}
    for pod in pods:
        owners = {each["kind"]: each["uid"] for each in pod["metadata"].get("ownerReferences", ())}
        daemon = owners.get("DaemonSet") or ("Node" in owners and pod["metadata"]["name"])
        is_over = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
        if daemon and not is_over and (node := pod["spec"].get("nodeName")):
            asked[node, daemon] = _most(asked.get((node, daemon), {}), _requests(pod["spec"]))
    taken: defaultdict[str, Amounts] = defaultdict(dict)
    for (node, _), amounts in asked.items():
        taken[node] = _sum(taken[node], amounts)
    return taken


def _requests(spec: Json) -> Amounts:
    """As the scheduler counts: init containers run one by one, beside the sidecars before them."""

    def of(holder: Json) -> Amounts:
        return _amounts(holder.get("resources", {}).get("requests", {}))

    sidecars: Amounts = {}
    steps = []
    for each in spec.get("initContainers", ()):
        steps.append(_sum(sidecars, of(each)))
        if each.get("restartPolicy") == "Always":
            sidecars = steps[-1]
    containers = _most(_sum(sidecars, *map(of, spec["containers"])), *steps)
    return _sum(containers | of(spec), _amounts(spec.get("overhead", {})))


def _amounts(quantities: Mapping[str, str]) -> Amounts:
    return {name: parse_quantity(text) or Decimal(0) for name, text in quantities.items()}


def _sum(*parts: Amounts) -> Amounts:
    names = {name for part in parts for name in part}
    return {name: Decimal(sum(part.get(name, 0) for part in parts)) for name in names}


def _most(*parts: Amounts) -> Amounts:
    names = {name for part in parts for name in part}
    return {name: max(part.get(name, Decimal(0)) for part in parts) for name in names}
