"""The state of the ledger in figures, for monitoring."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import ColumnElement, cast, distinct, func, select

from blazarlite.context import Context
from blazarlite.lifecycle.lateness import Event, Histogram, lateness
from blazarlite.model.holding import Kind
from blazarlite.model.resources import footprint
from blazarlite.planner.availability import free_over_time
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.usage import IMMOVABLE, Hold, Holds
from blazarlite.services.notifications.backlog import backlogs
from blazarlite.services.release_holds import causes_of_holds, count_held_leases
from blazarlite.store.models import (
    FINAL_STATUSES,
    Allocation,
    HeldBy,
    Lease,
    LeaseStatus,
    Reservation,
)
from blazarlite.store.models.base import SharedJson
from blazarlite.store.queries import is_live
from blazarlite.store.transaction import Reading
from blazarlite.turns import WRITES


@dataclass(frozen=True)
class Vitals:
    leases: dict[str, int]
    """By status."""
    degraded: int
    missing_resources: int
    overdue_seconds: int
    lateness: dict[Event, Histogram]
    hosts: int
    failed_hosts: int
    disabled_hosts: int
    hosts_in_maintenance: int
    failed_devices: dict[str, int]
    """By resource."""
    capacity: dict[str, int]
    """Of the hosts that have not failed, by resource."""
    booked: dict[str, int]
    notifications_waiting: int
    oldest_notification_seconds: int
    holds: dict[str, bool]
    """Whether the ledger is held, by cause."""
    held_leases: int


def read_vitals(context: Context) -> Vitals:
    with context.database.read() as tx:
        fleet, now = tx.fleet, tx.now
        leases, (degraded, missing) = _leases_by_status(tx), _degraded_leases(tx)
        overdue, histograms = _overdue_seconds(tx), lateness(tx)
        queues = backlogs(tx).values()
        causes, held_leases = causes_of_holds(tx), count_held_leases(tx)
        slots = _booked_slots(tx)
        closed = select(Allocation.host_id).where(_held_at(now, Kind.MAINTENANCE))
        in_maintenance = set(tx.session.scalars(closed))
    hosts = {host.id: host for host in fleet.hosts.values() if not host.deleted}
    capacity, free = _free(fleet, Holds.of([]), now), _free(fleet, slots, now)
    failed_devices = Counter(dict.fromkeys(context.numbered, 0))
    for host in hosts.values():
        failed_devices.update({name: len(failed) for name, failed in host.failed_devices.items()})
    return Vitals(
        leases=leases,
        degraded=degraded,
        missing_resources=missing,
        overdue_seconds=overdue,
        lateness=histograms,
        hosts=len(hosts),
        failed_hosts=sum(bool(host.failed_by) for host in hosts.values()),
        disabled_hosts=sum(not host.enabled for host in hosts.values()),
        hosts_in_maintenance=len(in_maintenance & hosts.keys()),
        failed_devices=failed_devices,
        capacity=capacity,
        booked={name: total - free[name] for name, total in capacity.items()},
        notifications_waiting=sum(queue.waiting for queue in queues),
        oldest_notification_seconds=max((now - queue.oldest_at for queue in queues), default=0),
        holds={cause.value: cause in causes for cause in HeldBy},
        held_leases=held_leases,
    )


def _leases_by_status(tx: Reading) -> dict[str, int]:
    query = select(Lease.status, func.count()).where(Lease.deleted_at.is_(None))
    query = query.where(Lease.zone_id.is_(None))
    counts = dict(tx.session.execute(query.group_by(Lease.status)).all())
    return {status.value: counts.get(status, 0) for status in LeaseStatus}


def _degraded_leases(tx: Reading) -> tuple[int, int]:
    """Count the unfinished leases that are degraded, and those of them with a shortfall."""
    leases = func.count(distinct(Lease.id))
    query = (
        select(leases, leases.filter(Reservation.missing_resources))
        .join_from(Reservation, Lease)
        .where(Reservation.missing_resources | Reservation.resources_changed)
        .where(Lease.deleted_at.is_(None), Lease.status.not_in(FINAL_STATUSES))
    )
    degraded, missing = tx.session.execute(query).one()
    return degraded, missing


def _overdue_seconds(tx: Reading) -> int:
    """Measure how long the oldest due lease has gone unclaimed.

    Lateness is counted only once an event has happened, so it misses one that no scheduler takes.
    """
    unclaimed = (Lease.next_run_at <= tx.now, Lease.claimed_until <= tx.now)
    oldest = tx.session.scalar(select(func.min(Lease.next_run_at)).where(*unclaimed))
    return 0 if oldest is None else tx.now - oldest


def _held_at(now: int, kind: Kind) -> ColumnElement[bool]:
    return is_live(now) & (Allocation.start_at <= now) & (Allocation.kind == kind)


def _booked_slots(tx: Reading) -> Holds:
    """Make one hold of each host's like slots.

    The database sums them, as going through every allocation here would slow the other threads.
    """
    alike = Allocation.host_id, cast(Allocation.size, SharedJson), Allocation.whole
    query = select(*alike, func.sum(Allocation.slots)).where(_held_at(tx.now, Kind.SLOT))
    holds: list[Hold] = []
    for host_id, size, whole, slots in tx.session.execute(query.group_by(*alike)).all():
        WRITES.give_way()
        each = footprint(size, whole)
        holds.append(Hold(len(holds), IMMOVABLE, host_id, tx.now, tx.now + 1, int(slots), each))
    return Holds.of(holds)


def _free(fleet: Fleet, holds: Holds, now: int) -> dict[str, int]:
    [(_, _, free)] = free_over_time(fleet, holds, fleet.healthy, now, now + 1)
    return free
