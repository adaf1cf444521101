"""Resizing a running lease: finding out where its work is, and telling what it gives back."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from sqlalchemy import select

from blazarlite.context import Context
from blazarlite.drivers import Change, DriverError
from blazarlite.drivers.cloud import Preparer
from blazarlite.errors import CloudUnavailable, InvalidInput
from blazarlite.lifecycle.changes import describe
from blazarlite.lifecycle.steps import Action
from blazarlite.model.activity import Lull
from blazarlite.model.booking import Booking
from blazarlite.model.caller import Caller
from blazarlite.model.devices import named
from blazarlite.model.holding import diff
from blazarlite.model.requests import LeaseChange, Release, ReservationRequest
from blazarlite.model.spec import Spec, counts_are_lowered, size_is_lowered
from blazarlite.planner.goals import Plan
from blazarlite.scheduling.policy.resizing import Work, resized
from blazarlite.scheduling.reading import site_of
from blazarlite.scheduling.writing import write_transaction
from blazarlite.services.leases.queries import find_lease_to_change
from blazarlite.store.models import ActivityMeter, Lease
from blazarlite.store.transaction import Writing
from blazarlite.views import View
from blazarlite.views.leases import lease_view

log = logging.getLogger(__name__)

Counts = Mapping[str, Mapping[int, int]]
"""By reservation and host id, the servers or pods that a cloud has."""


def count_work(context: Context, caller: Caller, lease_id: str, request: LeaseChange) -> Counts:
    """Ask a cloud where the work of shrinking reservations runs. Raises CloudUnavailable."""
    cloud = context.driver
    if not (isinstance(cloud, Preparer) and request.reservations):
        return {}
    with write_transaction(context, dry_run=True) as tx:
        lease = find_lease_to_change(context, tx, caller, lease_id)
        questions, hosts = list(_questions(tx, lease, request)), tx.fleet.hosts
        bound = {binding.host_id for row in lease.reservations for binding in row.bindings}
    ids = {hosts[host].name: host for host in bound}
    counts = {}
    for change in questions:
        try:
            found = cloud.count_work(change, lambda: False)
        except DriverError as error:
            log.error("work not counted", extra={"lease_id": lease_id, "error": str(error)})
            raise CloudUnavailable(
                "The cloud is away, so it is not known which slots are in use; try again."
            ) from None
        counts[change.booking.id] = {ids[name]: found.get(name, 0) for name in change.hosts}
    return counts


def _questions(tx: Writing, lease: Lease, request: LeaseChange) -> Iterator[Change]:
    changes, view = _by_uuid(request), cache(partial(lease_view, tx, lease))
    for row in lease.reservations:
        if row.bindings and row.uuid in changes and _needs_count(row.spec, changes[row.uuid]):
            change = describe(tx, Action.COUNT_WORK, row, [], "change").change
            # A count closes the kept hosts that are empty, which only the lifecycle may do.
            booking, own = replace(change.booking, kept=()), view()["reservations"][row.position]
            yield replace(change, lease=view(), reservation=own, booking=booking)


def _needs_count(spec: Spec, change: ReservationRequest) -> bool:
    if spec.whole and change.release:
        return False
    most, standby = change.max or change.amount, change.options.get("standby", spec.standby)
    return (most or spec.maximum) < spec.maximum or standby < spec.standby


def require_sensible_releases(
    lease: Lease, request: LeaseChange, specs: Sequence[Spec], now: int
) -> None:
    """Refuse a `release` that nothing else in the request goes with."""
    pairs = {
        row.uuid: (row.spec, spec) for row, spec in zip(lease.reservations, specs, strict=True)
    }
    for index, change in enumerate(request.reservations):
        if not (release := change.release):
            continue
        where, (old, new) = f"reservations[{index}].release", pairs[(change.id or "").lower()]
        is_fewer = counts_are_lowered(old, new)
        if not lease.has_begun(now):
            raise InvalidInput(f"{where}: is for a running lease; this one's hosts may yet change")
        if release.devices and old.whole:
            raise InvalidInput(f"{where}.devices: a host that is held whole keeps all its devices")
        if release.hosts and not is_fewer:
            counts = "min or max" if old.whole else "amount"
            raise InvalidInput(f"{where}.hosts: goes only with a lower {counts}")
        if release.devices and not (is_fewer or size_is_lowered(old, new)):
            raise InvalidInput(f"{where}.devices: goes only with lower resources or a lower amount")


def resized_bookings(
    context: Context,
    tx: Writing,
    lease: Lease,
    request: LeaseChange,
    changed: Sequence[tuple[Booking, Spec, int, int]],
    counts: Counts,
) -> list[Booking]:
    """Return the lease's reservations with what each still holds under its new spec and dates."""
    is_resized = any(
        spec.size != booking.spec.size or counts_are_lowered(booking.spec, spec)
        for booking, spec, *_ in changed
    )
    if not (is_resized and lease.has_begun(tx.now)):
        return [booking for booking, *_ in changed]
    *_, end = changed[0]
    if end <= tx.now < lease.end_at:
        raise InvalidInput("reservations: a lease that is ended now cannot be resized as well")
    lulls, changes, rests = _lulls(context, tx, lease), _by_uuid(request), []
    for booking, spec, *_ in changed:
        release = changes.get(booking.uuid, ReservationRequest()).release or Release()
        work = _work(lease, booking, lulls, counts.get(booking.uuid, {}))
        rests.append(resized(site_of(tx), booking, spec, release, work))
    return rests


def _by_uuid(request: LeaseChange) -> dict[str, ReservationRequest]:
    return {(change.id or "").lower(): change for change in request.reservations}


def _lulls(context: Context, tx: Writing, lease: Lease) -> dict[int, Lull]:
    """By host, what has lately been measured, with the reports that are not stored yet."""
    meter, lulls = ActivityMeter, defaultdict[int, Lull](Lull)
    stored = select(meter.host_id, meter.reported_at, meter.busy_at, meter.gauges)
    for host, reported_at, busy_at, gauges in tx.session.execute(
        stored.where(meter.lease_id == lease.id)
    ):
        lulls[host] = Lull(reported_at, busy_at, gauges or {})
    for measurement in context.measurements.values():
        if measurement.lease_id == lease.id:
            lulls[measurement.host_id] = lulls[measurement.host_id].after(measurement)
    return lulls


def _work(
    lease: Lease, booking: Booking, lulls: Mapping[int, Lull], counts: Mapping[int, int]
) -> Work:
    newest = [span.host for span in reversed(booking.holding.by_age(booking.moment))]
    measured = [host for host in dict.fromkeys(newest) if host in lulls]
    idle_devices = {
        host: {
            name: lulls[host].idle_devices(name, numbers[::-1], booking.now)
            for name, numbers in booking.devices.get(host, {}).items()
        }
        for host in measured
    }
    idle_hosts = [
        host
        for host in sorted(measured, key=lambda host: lulls[host].busy_at)
        if lulls[host].is_idle(booking.devices.get(host, {}), booking.now)
    ]
    is_running = booking.position == 0 and lease.exit_status is None
    return Work(idle_hosts, idle_devices, counts, lease.command_host_id if is_running else None)


def given_back(tx: Writing, plan: Plan) -> list[View]:
    """List what a plan takes from running reservations, for each of their hosts."""
    views = []
    for before, after, *_ in plan.changes.values():
        if after.spec == before.spec or not before.has_begun or after.is_over:
            continue
        removed = diff(before.slots, after.slots).removed
        for host in sorted(before.slots):
            staying = after.devices.get(host, {}) if host in after.slots else {}
            devices = {
                name: gone
                for name, numbers in before.devices.get(host, {}).items()
                if (gone := sorted(set(numbers).difference(staying.get(name, ()))))
            }
            if devices or host in removed:
                place = {"id": str(host), "name": tx.fleet.hosts[host].name}
                gone_there = {"slots": removed.get(host, 0), "devices": devices}
                views.append({**place, "reservation_id": after.uuid, **gone_there})
    return views


def in_words(released: Sequence[View]) -> str | None:
    """Name the devices that are given back, for the lease's history."""
    parts = [f"{named(host['devices'])} on {host['name']}" for host in released if host["devices"]]
    return f"It gave back {'; '.join(parts)}." if parts else None
