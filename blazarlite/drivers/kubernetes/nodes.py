"""What a reservation puts on a node: labels, and slots or a taint."""

from lightkube.utils.quantity import parse_quantity

from blazarlite.drivers.cloud import Holding
from blazarlite.drivers.kubernetes import names
from blazarlite.drivers.kubernetes.cluster import Cluster, Json

_MANAGED = {"key": names.MANAGED_TAINT, "value": "true", "effect": "NoSchedule"}


def taint_patch(node: Json, is_managed: bool) -> Json:
    """Empty if it is so already."""
    others = [each for each in _taints(node) if each["key"] != names.MANAGED_TAINT]
    return _with_taints(node, [*others, _MANAGED] if is_managed else others)


def reservations_on(node: Json) -> set[str]:
    """The ids of all of which it has any trace."""
    labels, status = node["metadata"].get("labels", {}), node.get("status", {})
    return {
        *names.ids_after(names.RESERVATION_LABEL, labels),
        *names.ids_after(names.ROLE_LABEL, labels),
        *names.ids_after(names.SLOTS, status.get("capacity", {}) | status.get("allocatable", {})),
        *(each.get("value", "") for each in _taints(node) if each["key"] == names.WHOLE_TAINT),
    }


def is_as_held(node: Json, holding: Holding) -> bool:
    return not _patch(node, holding) and _has_slots(node, holding)


def bring_to(cluster: Cluster, node: Json, holding: Holding) -> None:
    """Give the node what the holding has there, or take all of it away."""
    name = node["metadata"]["name"]
    if _patch(node, holding):
        cluster.edit_node(name, lambda present: _patch(present, holding))
    if not _has_slots(node, holding):
        cluster.set_capacity(name, names.SLOTS + holding.id, open_slots(holding, name))


def open_slots(holding: Holding, host: str) -> int | None:
    """A standby is held, but closed until it takes over."""
    if holding.whole or host not in holding.slots:
        return None
    return holding.slots[host] - holding.standby.get(host, 0)


def _has_slots(node: Json, holding: Holding) -> bool:
    count, status = open_slots(holding, node["metadata"]["name"]), node.get("status", {})
    there = (
        status.get(part, {}).get(names.SLOTS + holding.id) for part in ("capacity", "allocatable")
    )
    return all(parse_quantity(each) == count for each in there)


def _patch(node: Json, holding: Holding) -> Json:
    name, labels = node["metadata"]["name"], node["metadata"].get("labels", {})
    is_held = name in holding.slots
    is_open = is_held and holding.slots[name] > holding.standby.get(name, 0)
    own = names.RESERVATION_LABEL + holding.id
    has_sibling = any(
        key.startswith(names.RESERVATION_LABEL) and key != own and lease_id == holding.lease_id
        for key, lease_id in labels.items()
    )
    wanted = {
        own: holding.lease_id if is_open else None,
        names.LEASE_LABEL + holding.lease_id: "true" if is_open or has_sibling else None,
        names.ROLE_LABEL + holding.id: names.label_value(holding.role)
        if is_open and holding.role
        else None,
    }
    whole = {"key": names.WHOLE_TAINT, "value": holding.id, "effect": "NoExecute"}
    taints = [
        each
        for each in _taints(node)
        if (each["key"], each.get("value")) != (whole["key"], holding.id)
    ]
    if is_held:
        # The ledger gives a whole host to one reservation at a time, so any other's is stale.
        taints = [
            each for each in taints if each["key"] not in (names.MANAGED_TAINT, names.WHOLE_TAINT)
        ]
        taints += [_MANAGED, whole] if holding.whole else [_MANAGED]
    changed = {key: value for key, value in wanted.items() if labels.get(key) != value}
    return ({"metadata": {"labels": changed}} if changed else {}) | _with_taints(node, taints)


def _taints(node: Json) -> list[Json]:
    return list(node.get("spec", {}).get("taints", ()))


def _with_taints(node: Json, taints: list[Json]) -> Json:
    def essence(some: list[Json]) -> set[tuple[str, str, str]]:
        return {(each["key"], each.get("value", ""), each["effect"]) for each in some}

    return {} if essence(taints) == essence(_taints(node)) else {"spec": {"taints": taints}}
