"""Making a reservation's spec from a request, and refusing what does not go together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from blazarlite.config import seconds
from blazarlite.context import Context
from blazarlite.errors import InvalidInput
from blazarlite.model import filters
from blazarlite.model.limits import MAX_LEASE_FILTER_TEXT
from blazarlite.model.requests import ReservationRequest
from blazarlite.model.resources import SIZES, extra_resources
from blazarlite.model.rules import RULES, contradiction
from blazarlite.model.spec import (
    FILTERS,
    FLAVOR,
    INSTANCE,
    NAMING_KEYS,
    WHOLE_HOST,
    Spec,
    filter_length,
    keys_named,
)


def new_specs(
    context: Context, reservations: Sequence[ReservationRequest], hidden: frozenset[str]
) -> list[Spec]:
    """Make the specs of a new lease. `hidden` has the host keys that the caller may not see."""
    return [
        new_spec(context, wanted, f"reservations[{index}]", hidden)
        for index, wanted in enumerate(reservations)
    ]


def new_spec(
    context: Context, wanted: ReservationRequest, where: str, hidden: frozenset[str]
) -> Spec:
    """Make the spec of a new reservation. Errors name it as `where`."""
    settings, cleaning = context.settings, 0
    if wanted.resource_type == WHOLE_HOST:
        wanted = replace(wanted, max=wanted.max or wanted.min)
        cleaning = seconds(settings.leases.cleaning_minutes)
    elif wanted.resource_type == INSTANCE and wanted.sizes.get("disk_gb") is None:
        wanted = replace(wanted, sizes={**wanted.sizes, "disk_gb": settings.driver.default_disk_gb})
    blank = Spec(wanted.resource_type or INSTANCE, cleaning_seconds=cleaning)
    return changed_spec(context, blank, wanted, where, hidden)


def changed_spec(
    context: Context, old: Spec, wanted: ReservationRequest, where: str, hidden: frozenset[str]
) -> Spec:
    """Apply a request's changes to a spec. Values that mean the same leave it equal."""
    _refuse_other_types_fields(old, wanted, where)
    counted = (_changed_hosts if old.whole else _changed_instances)(old, wanted, where)
    options = {
        name: value
        for name, value in wanted.options.items()
        if name not in FILTERS or not filters.mean_the_same(value, getattr(old, name))
    }
    rules = {name: key for name in RULES if (key := wanted.rules.get(name, old.rules.get(name)))}
    spec = replace(counted, **options, rules=rules)
    if problem := contradiction(rules, spec.affinity, spec.fewest_slots):
        raise InvalidInput(f"{where}.{problem}")
    is_sized_anew = spec.resource_type == INSTANCE and spec.size != old.size
    if is_sized_anew and (problem := context.size_problem(spec.size)):
        raise InvalidInput(f"{where}: {problem}")

    # What was written earlier keeps its meaning, whatever has become private since.
    rewritten = [name for name in NAMING_KEYS if spec.value_of(name) != old.value_of(name)]
    if not rewritten or not (hidden or old.hidden_keys):
        return spec
    new_keys = keys_named(spec, *rewritten)
    still_hidden = keys_named(spec).intersection(old.hidden_keys) - new_keys
    return replace(spec, hidden_keys=sorted(still_hidden | (hidden & new_keys)))


def require_filters_within_limit(specs: Iterable[Spec]) -> None:
    """Refuse a lease whose filters have grown too long, as they could over several updates."""
    if filter_length(specs) > MAX_LEASE_FILTER_TEXT:
        raise InvalidInput("reservations: a lease's filters may be 1 MiB in all")


def _refuse_other_types_fields(old: Spec, wanted: ReservationRequest, where: str) -> None:
    if wanted.resource_type not in (None, old.resource_type):
        raise InvalidInput(f"{where}.resource_type: cannot change; book another lease")
    foreign: dict[str, object] = {"min": wanted.min, "max": wanted.max}
    if old.whole:
        foreign = {"amount": wanted.amount, **wanted.sizes, "resources": wanted.resources}
        foreign["affinity"] = wanted.options.get("affinity")
    if old.resource_type != FLAVOR:
        foreign["flavor_id"] = wanted.flavor_id or None
    for name, value in foreign.items():
        if value not in (None, {}):
            raise InvalidInput(f"{where}.{name}: does not apply to {old.resource_type}")


def _changed_hosts(old: Spec, wanted: ReservationRequest, where: str) -> Spec:
    minimum, maximum = wanted.min or old.minimum, wanted.max or old.maximum
    if minimum > maximum:
        raise InvalidInput(f"{where}.min: {minimum} is above max, {maximum}")
    return replace(old, minimum=minimum, maximum=maximum)


def _changed_instances(old: Spec, wanted: ReservationRequest, where: str) -> Spec:
    sized = (_with_flavor if old.resource_type == FLAVOR else _with_size)(old, wanted, where)
    amount = wanted.amount or old.minimum
    return replace(sized, minimum=amount, maximum=amount)


def _with_flavor(old: Spec, wanted: ReservationRequest, where: str) -> Spec:
    """Take the flavor's size. Sizes may only repeat it, as they do when a reply is sent back."""
    spec = replace(old, **wanted.from_flavor)
    sizes = [size for size in (old.size, spec.size) if size]
    for name, value in (*wanted.sizes.items(), ("resources", wanted.resources)):
        known = [size.get(name, 0) if name in SIZES else extra_resources(size) for size in sizes]
        if value not in (None, {}, *known):
            raise InvalidInput(f"{where}.{name}: comes from the flavor; name another flavor_id")
    return spec


def _with_size(old: Spec, wanted: ReservationRequest, where: str) -> Spec:
    given = {name: wanted.sizes.get(name, old.size.get(name)) for name in SIZES}
    given.update(extra_resources(old.size) if wanted.resources is None else wanted.resources)
    size = {name: count for name, count in given.items() if count}
    if not size:
        raise InvalidInput(
            f"{where}: one of vcpus, memory_mb, disk_gb or resources must be above 0"
        )
    return replace(old, size=size)
