"""Giving freed room back to the leases that were cut short, ahead of those that wait."""

from collections.abc import Iterable
from functools import partial

from blazarlite.model.booking import Booking
from blazarlite.scheduling.apply import apply
from blazarlite.scheduling.policy.cuts import plan_reprieve
from blazarlite.scheduling.reading import bookings_of, mover_quota, snapshot_of
from blazarlite.scheduling.waiting import quota_of, try_to_grant
from blazarlite.store.transaction import Writing


def undo_cuts(tx: Writing, bookings: Iterable[Booking]) -> dict[int, bool]:
    """Give these reservations' leases the time that fits again.

    Tells, by the id of each lease that had been cut, whether a quota has kept it from more.
    """
    is_held_back = {}
    for lease in dict.fromkeys(tx.reservations[b.id].lease for b in bookings if b.is_cut):
        own = bookings_of(tx, lease.reservations)
        quota = quota_of(tx, lease, own)
        plan, is_held_back[lease.id] = plan_reprieve(
            snapshot_of(tx), own, quota, partial(mover_quota, tx)
        )
        if plan:
            apply(tx, plan)
        # While it is cut, its entry is not among the wishes.
        if lease.uncut_end_at and own[0].has_wish:
            try_to_grant(tx, own[0].id)
    return is_held_back
