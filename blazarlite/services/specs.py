"""From a reservation's fields to its spec, and from its spec to the planner's demand."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from blazarlite.config import LeaseSettings, seconds
from blazarlite.errors import InvalidInput, UnsupportedResourceType
from blazarlite.planner import filters
from blazarlite.planner.demand import Demand
from blazarlite.planner.resources import SIZES
from blazarlite.store.spec import INSTANCE, WHOLE_HOST, Spec

_ONLY_FOR = {INSTANCE: ("amount", *SIZES, "resources", "affinity"), WHOLE_HOST: ("min", "max")}
_FILTERS = ("resource_properties", "hypervisor_properties")


def new_spec(
    fields: Mapping[str, Any], where: str, hidden: frozenset[str], settings: LeaseSettings
) -> Spec:
    resource_type = fields["resource_type"]
    if resource_type not in _ONLY_FOR:
        raise UnsupportedResourceType(
            f"{where}.resource_type: {resource_type!r} is not supported;"
            f" use {' or '.join(_ONLY_FOR)}"
        )
    cleaning = seconds(settings.cleaning_minutes) if resource_type == WHOLE_HOST else 0
    if resource_type == WHOLE_HOST and fields.get("max") is None:
        fields = {**fields, "max": fields.get("min")}
    return changed_spec(Spec(resource_type, cleaning_seconds=cleaning), fields, where, hidden)


def changed_spec(old: Spec, fields: Mapping[str, Any], where: str, hidden: frozenset[str]) -> Spec:
    """The spec with these fields changed. Values that mean the same leave it equal."""
    if fields.get("resource_type", old.resource_type) != old.resource_type:
        raise InvalidInput(f"{where}.resource_type: cannot change; book another lease")
    for name in _ONLY_FOR[INSTANCE if old.whole else WHOLE_HOST]:
        if fields.get(name) not in (None, {}):
            raise InvalidInput(f"{where}.{name}: does not apply to {old.resource_type}")

    spec = (_changed_hosts if old.whole else _changed_instances)(old, fields, where)
    if fields.get("before_end") is not None:
        spec = replace(spec, before_end=fields["before_end"])
    new_filters = {
        name: fields[name]
        for name in _FILTERS
        if name in fields and filters.parse(fields[name]) != filters.parse(getattr(old, name))
    }
    if new_filters:
        spec = replace(spec, **new_filters)
        spec = replace(spec, hidden_keys=sorted(hidden & filters.keys_of(filter_of(spec))))
    return spec


def _changed_hosts(old: Spec, fields: Mapping[str, Any], where: str) -> Spec:
    minimum, maximum = fields.get("min") or old.minimum, fields.get("max") or old.maximum
    if minimum > maximum:
        raise InvalidInput(f"{where}.min: {minimum} is above max, {maximum}")
    return replace(old, minimum=minimum, maximum=maximum)


def _changed_instances(old: Spec, fields: Mapping[str, Any], where: str) -> Spec:
    size = {name: fields.get(name, old.size.get(name)) for name in SIZES}
    size |= fields.get("resources", extra_resources(old.size)) or {}
    size = {name: count for name, count in size.items() if count}
    if not size:
        raise InvalidInput(
            f"{where}: one of vcpus, memory_mb, disk_gb or resources must be above 0"
        )
    amount = fields.get("amount") or old.minimum
    affinity = fields.get("affinity", old.affinity)
    return replace(old, minimum=amount, maximum=amount, size=size, affinity=affinity)


def extra_resources(size: Mapping[str, int]) -> dict[str, int]:
    return {name: count for name, count in size.items() if name not in SIZES}


def same_kind_of_slots(old: Spec, new: Spec) -> bool:
    """True if the specs differ at most in their counts and in what happens before the end."""
    return old == replace(new, minimum=old.minimum, maximum=old.maximum, before_end=old.before_end)


def filter_of(spec: Spec) -> filters.Filter:
    return filters.all_of(*(filters.parse(getattr(spec, name)) for name in _FILTERS))


def demand_of(spec: Spec, start: int, end: int, **changes: Any) -> Demand:
    demand = Demand(
        start=start,
        until=end + spec.cleaning_seconds,
        minimum=spec.minimum,
        maximum=spec.maximum,
        size=spec.size,
        whole=spec.whole,
        filter=filter_of(spec),
        hidden_keys=frozenset(spec.hidden_keys),
        affinity=spec.affinity,
    )
    return replace(demand, **changes) if changes else demand
