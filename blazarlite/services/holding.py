"""The one place where allocations are written."""

from collections import Counter

from blazarlite.planner.arrays import Slots
from blazarlite.planner.diff import Diff, diff
from blazarlite.planner.usage import Usage
from blazarlite.store.models import Allocation, FailedBy, Lease, Reservation
from blazarlite.store.transaction import Reading, Writing


def hold(tx: Writing, reservation: Reservation, slots: Slots) -> Diff:
    """Make these the reservation's slots, from now or its start until its end."""
    lease = reservation.lease
    change = diff(reservation.held(tx.now), slots)
    unplaced = dict(slots)
    for allocation in reservation.live_allocations(tx.now):
        wanted = unplaced.get(allocation.host_id, 0)
        has_begun = allocation.start_at <= tx.now
        if has_begun and wanted >= allocation.slots:
            _write(tx, reservation, allocation, allocation.slots, allocation.start_at, lease.end_at)
        elif has_begun:
            _write(tx, reservation, allocation, allocation.slots, allocation.start_at, tx.now)
            continue
        elif wanted:
            _write(tx, reservation, allocation, wanted, lease.start_at, lease.end_at)
        else:
            _empty(tx, allocation)
            continue
        unplaced[allocation.host_id] -= allocation.slots
    for host_id, count in unplaced.items():
        if count:
            allocation = Allocation(
                reservation_id=reservation.id, host_id=host_id, whole=reservation.spec.whole
            )
            _write(tx, reservation, allocation, count, max(lease.start_at, tx.now), lease.end_at)
            reservation.allocations.append(allocation)
    if change.added or change.removed:
        wake(tx, lease)
    return change


def hold_nothing(tx: Writing, lease: Lease) -> None:
    for reservation in lease.reservations:
        hold(tx, reservation, {})
        reservation.owed, reservation.rearrange_at = False, None
    wake(tx, lease)


def wake(tx: Writing, lease: Lease) -> None:
    """Have the lifecycle look at the lease. As this commits with the change, no crash loses it."""
    lease.generation += 1
    lease.next_run_at = tx.now if lease.is_over(tx.now) else max(tx.now, lease.start_at)
    lease.retrying = False
    lease.updated_at = tx.now


def usage_without(tx: Reading, *reservations: Reservation) -> Usage:
    """The ledger as these reservations see it: they never compete with themselves."""
    usage = tx.usage
    return usage.without(
        allocation.id for each in reservations for allocation in each.live_allocations(tx.now)
    )


def working_slots(tx: Reading, reservation: Reservation) -> list[tuple[int, int]]:
    """Hosts and their slots, longest held first, without those that wait for a failed host."""
    return [
        (each.host_id, each.slots)
        for each in reservation.live_allocations(tx.now)
        if tx.fleet.hosts[each.host_id].failed_by <= {FailedBy.RELEASE}
    ]


def standby_slots(tx: Reading, reservation: Reservation) -> Counter[int]:
    """The newest slots stand by. So one of them takes over, and its replacement stands by."""
    spec, slots = reservation.spec, working_slots(tx, reservation)
    left = min(spec.standby, sum(count for _, count in slots) - spec.minimum)
    standby: Counter[int] = Counter()
    for host_id, count in reversed(slots):
        standby[host_id] += max(0, min(count, left))
        left -= count
    return standby


def _write(
    tx: Writing, reservation: Reservation, allocation: Allocation, slots: int, start: int, end: int
) -> None:
    spec = reservation.spec
    old = (allocation.slots, allocation.size, allocation.start_at, allocation.end_at)
    if old == (slots, spec.size, start, end) and allocation.pinned == spec.pinned:
        return
    if allocation.start_at is not None:
        tx.freed.append((allocation.start_at, allocation.held_until))
    allocation.slots, allocation.size, allocation.pinned = slots, spec.size, spec.pinned
    allocation.start_at, allocation.end_at = start, end
    allocation.held_until = end + spec.cleaning_seconds
    tx.allocation_changed(allocation)


def _empty(tx: Writing, allocation: Allocation) -> None:
    tx.freed.append((allocation.start_at, allocation.held_until))
    allocation.end_at = allocation.held_until = allocation.start_at
    tx.allocation_changed(allocation)
