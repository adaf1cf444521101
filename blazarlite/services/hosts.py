"""Adding, changing and deleting hosts."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import Any

from sqlalchemy import select

from blazarlite.errors import HostExists, HostInUse, InvalidInput
from blazarlite.planner.constraints import constraints_of
from blazarlite.planner.resources import SIZES
from blazarlite.planner.sweep import Sweep
from blazarlite.planner.usage import FOREVER
from blazarlite.services.aggregates import bindings_on
from blazarlite.services.closures import close_hosts
from blazarlite.services.context import Context
from blazarlite.services.demands import present_demand
from blazarlite.services.gaps import placements
from blazarlite.services.healing import holders_of
from blazarlite.services.holding import wake
from blazarlite.services.host_fields import apply_fields, host_view, new_host
from blazarlite.services.host_queries import find_host
from blazarlite.services.ledger import changing
from blazarlite.services.limits import MAX_RESOURCES
from blazarlite.services.views import View
from blazarlite.store.models import Host
from blazarlite.store.queries import among
from blazarlite.store.transaction import Writing

Fields = Mapping[str, Any]


def create_host(context: Context, fields: Fields) -> View:
    with changing(context) as tx:
        _require_unused(tx, fields["name"])
        host = new_host(tx.fleet.length, fields, "", tx.now, context.settings)
        apply_fields(host, fields, "", context.settings)
        _save(tx, created=[host], changed=[])
        return host_view(host)


def import_hosts(context: Context, entries: Sequence[Fields]) -> dict[str, int]:
    """Create or update by name, all or nothing."""
    with changing(context) as tx:
        names = {fields["name"] for fields in entries}
        ids = [each.id for each in tx.fleet.hosts.values() if each.name in names]
        present = select(Host).where(among(Host.id, ids), Host.deleted_at.is_(None))
        existing = {host.name: host for host in tx.session.scalars(present)}
        created: list[Host] = []
        changed: list[Host] = []
        for index, fields in enumerate(entries):
            where, name = f"hosts[{index}].", fields["name"]
            if name not in names:
                raise InvalidInput(f"{where}name: {name} is given twice")
            names.remove(name)
            if name not in existing:
                created.append(
                    new_host(
                        tx.fleet.length + len(created), fields, where, tx.now, context.settings
                    )
                )
                apply_fields(created[-1], fields, where, context.settings)
            elif apply_fields(existing[name], fields, where, context.settings):
                changed.append(existing[name])
        if created or changed:
            _save(tx, created, changed)
        return {"created": len(created), "updated": len(existing)}


def update_host(context: Context, host_id: str, fields: Fields) -> View:
    with changing(context) as tx:
        host = find_host(tx, host_id)
        if fields.get("name", host.name) != host.name:
            _require_unused(tx, fields["name"])
            if bindings_on(tx, [host.id]):
                raise HostInUse(f"name: {host.name} is bound under that name; rename it later.")
        if apply_fields(host, fields, "", context.settings):
            _save(tx, created=[], changed=[host])
        return host_view(host)


def delete_host(context: Context, host_id: str) -> None:
    with changing(context) as tx:
        host = find_host(tx, host_id)
        if holders := holders_of(tx, [host.id]):
            raise HostInUse(f"Host {host.name} is held by lease {holders[0].lease.uuid}.")
        for binding in bindings_on(tx, [host.id]):
            lease = binding.reservation.lease
            if not host.failures:
                raise HostInUse(f"Host {host.name} is still being released by lease {lease.uuid}.")
            # A failed host that is gone for good can never be released.
            tx.session.delete(binding)
            wake(tx, lease)
        host.deleted_at = tx.now
        tx.hosts_changed([host])
        close_hosts(tx, [host.id])


def _require_unused(tx: Writing, name: str) -> None:
    if tx.session.scalar(select(Host.id).where(Host.name == name, Host.deleted_at.is_(None))):
        raise HostExists(f"name: a host named {name} exists already.")


def _save(tx: Writing, created: Sequence[Host], changed: Sequence[Host]) -> None:
    resources_before = tx.fleet.resources
    tx.hosts_changed([*created, *changed])
    tx.session.add_all(created)
    if len(tx.fleet.resources) - len(SIZES) - 1 > MAX_RESOURCES:
        raise InvalidInput(f"resources: the fleet may have {MAX_RESOURCES} kinds in all")
    if changed:
        ids = {host.id for host in changed}
        _require_fit(tx, ids, resources_before)
        _require_match(tx, ids)
        _require_devices(tx, ids)


def _require_fit(tx: Writing, host_ids: set[int], resources: frozenset[str]) -> None:
    holds = tx.usage.within(tx.now, FOREVER)
    sweep = Sweep(holds.where(tx.fleet.mask(host_ids)[holds.host]))
    for name in sorted(resources):
        peak = sweep.peak(name, tx.fleet.length)
        for host_id in (peak > tx.fleet.capacity(name)).nonzero()[0].tolist():
            field = "local_gb" if name == "disk_gb" else name
            raise HostInUse(
                f"{field}: host {tx.fleet.hosts[host_id].name} has {peak[host_id]} booked."
            )


def _require_match(tx: Writing, host_ids: set[int]) -> None:
    for reservation in holders_of(tx, host_ids):
        constraints = constraints_of(present_demand(tx, reservation), tx.fleet)
        for slots in filterfalse(constraints.allow, placements(tx, reservation)):
            name = tx.fleet.hosts[min(slots.keys() & host_ids or slots)].name
            raise HostInUse(
                f"Host {name} would no longer match the filter, size or placement rules of"
                f" lease {reservation.lease.uuid}, which holds it."
            )


def _require_devices(tx: Writing, host_ids: set[int]) -> None:
    """Bound slots keep their numbers, and a host that is bound whole gets its new ones."""
    for binding in bindings_on(tx, host_ids):
        host, reservation = tx.fleet.hosts[binding.host_id], binding.reservation
        for name, units in binding.devices.items():
            if max(units, default=-1) >= host.size.get(name, 0):
                raise HostInUse(f"{name}: host {host.name} has number {max(units)} bound.")
        if reservation.spec.whole:
            wake(tx, reservation.lease)
