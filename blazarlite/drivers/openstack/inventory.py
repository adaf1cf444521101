"""The cloud's hosts: their sizes from Placement, and their health from Nova."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from blazarlite.drivers.cloud import FoundHost
from blazarlite.drivers.openstack.api import Json
from blazarlite.drivers.openstack.nova import Nova
from blazarlite.drivers.openstack.placement import CHILD_PREFIX, Placement
from blazarlite.drivers.openstack.whole_hosts import ZONE_PREFIX

_SIZES = {"VCPU": "vcpus", "MEMORY_MB": "memory_mb", "DISK_GB": "disk_gb"}
_PASSING_TRAIT = "COMPUTE_STATUS_DISABLED"


def find_hosts(
    nova: Nova, placement: Placement, gpu_class: str, names: Collection[str] | None
) -> list[FoundHost]:
    """Three listings, and then a few requests for each host that is asked for."""
    hypervisors, computes, providers = nova.hypervisors(), nova.computes(), placement.providers()
    trees = defaultdict(list)
    for name, provider in providers.items():
        if not name.startswith(CHILD_PREFIX):
            trees[provider["root_provider_uuid"]].append(provider)
    nodes = Counter(each["service"]["host"] for each in hypervisors)
    found = []
    for hypervisor in hypervisors:
        name, compute = hypervisor["hypervisor_hostname"], hypervisor["service"]["host"]
        is_wanted = names is None or name in names or compute in names
        if is_wanted and (root := providers.get(name)):
            tree, zone = trees[root["uuid"]], computes.get(compute, {}).get("zone")
            traits = {trait for each in tree for trait in placement.part(each, "traits")}
            found.append(
                FoundHost(
                    name=name,
                    size=_size(placement, tree, gpu_class),
                    details=_details(hypervisor, zone),
                    cordoned=computes.get(compute, {}).get("status") == "disabled",
                    properties={"traits": ",".join(sorted(traits - {_PASSING_TRAIT}))},
                    obstacle=_obstacle(placement, root, nodes[compute]),
                )
            )
    return found


def _size(placement: Placement, tree: Sequence[Json], gpu_class: str) -> dict[str, int]:
    """Less what Nova keeps back for the host itself."""
    size = Counter(dict.fromkeys(_SIZES.values(), 0))
    names = {**_SIZES, gpu_class: "gpu"}
    for provider in tree:
        for resource_class, each in placement.part(provider, "inventories").items():
            size[names.get(resource_class, resource_class.lower())] += (
                each["total"] - each["reserved"]
            )
    return dict(size)


def _details(hypervisor: Json, zone: str | None) -> dict[str, str | int]:
    details = {
        "service_name": hypervisor["service"]["host"],
        "hypervisor_type": hypervisor["hypervisor_type"],
        "hypervisor_version": hypervisor["hypervisor_version"],
        "cpu_info": json.dumps(hypervisor["cpu_info"], sort_keys=True),
    }
    # While it is leased whole, Nova shows the zone of that lease.
    if zone and not zone.startswith(ZONE_PREFIX):
        details["availability_zone"] = zone
    return details


def _obstacle(placement: Placement, root: Json, nodes_of_compute: int) -> str | None:
    if nodes_of_compute > 1:
        return "shares its compute service with other nodes, which aggregates cannot tell apart"
    if any(placement.part(root, "usages").values()):
        return "has servers; move them away first"
    return None


def is_down(nova: Nova, compute: Json | None) -> bool:
    """A disabled one takes no servers either, but failing it would cost those that it has."""
    if not compute or compute.get("state") != "up":
        return True
    return compute["status"] != "enabled" and not nova.servers(host=compute["host"])
