"""What follows for a preemptible lease when a plan displaces it, or undoes its cut."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from blazarlite.dates import date_text
from blazarlite.model.booking import Booking
from blazarlite.planner.goals import Cause, Change, Plan
from blazarlite.scheduling.events import emit_displacement
from blazarlite.scheduling.policy import moves
from blazarlite.scheduling.reading import notice_of
from blazarlite.store.models import Lease, LeaseStatus, Reservation
from blazarlite.store.transaction import Writing


def lacks_notice(tx: Writing, plan: Plan) -> bool:
    """Whether so much time has passed since planning that a cut now comes too soon."""
    displaced = (change.after for change in plan.changes.values() if change.is_displaced)
    soonest = notice_of(tx, tx.settings).end
    return any(booking.end < soonest and not booking.is_waiting for booking in displaced)


def store_displacement(
    tx: Writing, rows: Mapping[str, Reservation], changes: Iterable[Change]
) -> list[Change]:
    """Give the leases their new end or status, and tell of that.

    Returns the changes, with any move closed that has thereby lost its target.
    """
    by_lease: defaultdict[Lease, list[Change]] = defaultdict(list)
    closed = []
    for change in changes:
        if change.is_displaced and change.after.is_waiting:
            change = change._replace(
                after=_as_promised(change.after, rows[change.after.uuid].lease)
            )
        before, after, cause, *_ = change
        if after.uncut_end != before.uncut_end:
            rows[after.uuid].lease.uncut_end_at = after.uncut_end or None
        if change.is_displaced or cause == Cause.DISPLACING:
            by_lease[rows[after.uuid].lease].append(change)
            if before.open_move and not after.has_move_target:
                change = change._replace(after=moves.revert(after, "The lease was displaced."))
        closed.append(change)
    for lease, own in by_lease.items():
        _follow(tx, lease, own)
    return closed


def _as_promised(waiting: Booking, lease: Lease) -> Booking:
    """Have a lease that has lost a sooner start wait for any, up to its booked one."""
    later = (lease.promised_start_at or 0) - waiting.start
    if later <= 0 or not lease.sooner:
        return waiting
    uncut_end = waiting.uncut_end and waiting.uncut_end + later
    return replace(
        waiting, start=waiting.start + later, end=waiting.end + later, uncut_end=uncut_end
    )


def _follow(tx: Writing, lease: Lease, changes: Sequence[Change]) -> None:
    after, fields = changes[0].after, []
    if after.start != lease.start_at:
        fields.append(("start_date", date_text(lease.start_at), date_text(after.start)))
        lease.start_at = after.start
    if after.end != lease.end_at:
        fields.append(("end_date", date_text(lease.end_at), date_text(after.end)))
        lease.end_at = after.end
        lease.warn_again()
    if after.is_waiting:
        fields.append(("status", lease.status, LeaseStatus.WAITING))
        lease.status = LeaseStatus.WAITING
    emit_displacement(tx, lease, changes, fields)
