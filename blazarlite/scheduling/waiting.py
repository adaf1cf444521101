"""The back of the queue: leases that wait for room, and those that would like to start sooner.

Such a lease has one entry, under its first reservation, while that lacks no slot.
`offering.py` decides when it is tried.
"""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, select, update

from blazarlite.model.booking import Booking
from blazarlite.model.events import EventKind
from blazarlite.model.spec import Spec, keys_required
from blazarlite.planner.freed_room import kind_of_slots
from blazarlite.planner.goals import Agenda, Plan, Request
from blazarlite.planner.quotas.check import QuotaCheck, booked_sizes
from blazarlite.planner.reconcile import reconcile
from blazarlite.planner.search.budget import Budget
from blazarlite.scheduling.apply import apply
from blazarlite.scheduling.events import updating
from blazarlite.scheduling.policy.waiting import first_opening, start_goal
from blazarlite.scheduling.reading import bookings_of, quota_usages, rows_of, snapshot_of
from blazarlite.store.models import (
    FreedWindow,
    Lease,
    LeaseStatus,
    QueueEntry,
    Rank,
    Reservation,
)
from blazarlite.store.queue_order import PLACE
from blazarlite.store.transaction import Writing

_SEARCH_SECONDS = 0.02
"""For fitting several reservations of one lease together, under the ledger's lock."""

IS_WISH = QueueEntry.rank == Rank.WISH
OVERLAPS = (QueueEntry.start_at < bindparam("until")) & (QueueEntry.until > bindparam("start"))
WISHES = (
    select(*PLACE, Lease.notice_minutes, QueueEntry.reservation_id, QueueEntry.is_due)
    .add_columns(QueueEntry.start_at, QueueEntry.lease_start, QueueEntry.until)
    .join_from(QueueEntry, Reservation)
    .join(Lease)
    .where(IS_WISH)
)
_UPDATE = update(QueueEntry)


def entry_of(booking: Booking, specs: Iterable[Spec]) -> dict[str, Any]:
    """Make the due entry of a lease, given its first reservation and the specs of all."""
    specs = list(specs)
    return {
        "reservation_id": booking.id,
        "is_due": True,
        "rank": Rank.WISH,
        "lease_start": booking.start,
        "start_at": booking.first_start,
        "until": booking.end + booking.spec.cleaning_seconds,
        "load": {},
        "keys": sorted(set().union(*map(keys_required, specs))),
        "owed": None,
        "is_over_quota": False,
        **dict(zip(("kind", "slot_count"), kind_of_slots(specs), strict=True)),
    }


def is_held_back_in(project_ids: set[str]) -> ColumnElement[bool]:
    """Match the entries of these projects for which there is room, but no quota."""
    theirs = select(Reservation.id).join(Lease).where(Lease.project_id.in_(project_ids))
    return QueueEntry.is_over_quota & QueueEntry.reservation_id.in_(theirs)


def wake_held_back(tx: Writing, project_ids: set[str]) -> None:
    """Have these projects' leases tried again if a quota held them back, as after a transfer."""
    if tx.queue_due_at is not None:
        tx.execute(_UPDATE.where(is_held_back_in(project_ids)).values(is_due=True))
        tx.set_queue_due_at(min(tx.now, tx.queue_due_at))


def wake_all(tx: Writing) -> None:
    """Have every such lease tried again, as after a change of a quota."""
    if tx.queue_due_at is not None:
        afresh = _UPDATE.values(is_due=True, searched_revision=0, search_at=0)
        tx.execute(afresh.where(QueueEntry.rank >= Rank.CUT))
        tx.execute(delete(FreedWindow))
        tx.set_queue_due_at(min(tx.now, tx.queue_due_at))


def try_to_grant(tx: Writing, reservation_id: int) -> bool:
    """Give an entry's lease the first start that fits with nobody moved. True if it got one."""
    [row] = rows_of(tx, [reservation_id])
    lease, plan = row.lease, None
    bookings = bookings_of(tx, lease.reservations)
    first, is_over_quota = bookings[0], False
    if first.has_wish:
        quota, start = quota_of(tx, lease, bookings), first.start
        if first.first_start < start:
            start = first_opening(tx.usage, quota, bookings, _budget()) or 0
            # If it could start earlier without its quota, it is woken when quota is freed.
            if quota.usages and start != first.first_start:
                free = first_opening(tx.usage, QuotaCheck(tx.fleet), bookings, _budget())
                is_over_quota = (free or 0) != start
        if start:
            request = Request([start_goal(booking, start) for booking in bookings], quota=quota)
            plan = reconcile(snapshot_of(tx), Agenda([request]), _budget())
            is_over_quota |= any(refusal.error for refusal in plan.refusals.values())
    if plan and not plan.refusals:
        grant_start(tx, lease, plan)
        first = plan.changes[first.uuid].after
        if not first.is_cut:
            tx.woken.discard(first.id)
    own = QueueEntry.reservation_id == reservation_id
    if first.has_wish:
        entry = entry_of(first, (booking.spec for booking in bookings))
        served = entry | {
            "is_due": False,
            "is_over_quota": is_over_quota,
            "tried_revision": tx.revision,
        }
        tx.execute(_UPDATE.where(own, IS_WISH), served)
    else:
        tx.execute(delete(QueueEntry).where(own, IS_WISH))
    return bool(plan and not plan.refusals)


def quota_of(tx: Writing, lease: Lease, bookings: Sequence[Booking]) -> QuotaCheck:
    """Build the check that the lease's new start must pass. What an admin booked has none."""
    usages = () if lease.by_admin else quota_usages(tx, lease.project_id, lease.user_id)
    own = usages[0].account.charges(lease.id) if usages else ()
    return QuotaCheck(tx.fleet, usages, own, booked_sizes(bookings))


def grant_start(tx: Writing, lease: Lease, plan: Plan) -> None:
    """Apply a plan that gives a lease room, or an earlier start, and tell its owner."""
    after = plan.changes[lease.reservations[0].uuid].after
    kind = EventKind.GRANTED if lease.status == LeaseStatus.WAITING else EventKind.SOONER
    if after.start < lease.start_at:
        lease.promised_start_at = lease.promised_start_at or lease.start_at
    with updating(tx, lease, kind):
        lease.status, lease.start_at, lease.end_at = LeaseStatus.PENDING, after.start, after.end
        apply(tx, plan)
    tx.queue_positions.clear()


def _budget() -> Budget:
    return Budget(_SEARCH_SECONDS, time.thread_time, time.monotonic)
