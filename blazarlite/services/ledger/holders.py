"""Loading the reservations that a change may concern."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import contains_eager

from blazarlite.store.models import Allocation, Lease, Reservation
from blazarlite.store.queries import among, is_live
from blazarlite.store.transaction import Writing


def unfinished(tx: Writing, chosen: ColumnElement[bool]) -> Sequence[Reservation]:
    """Active ones first, and then by start."""
    found = tx.session.scalars(
        select(Reservation)
        .join(Lease)
        .options(contains_eager(Reservation.lease))
        .where(chosen, Lease.end_at > tx.now)
        .order_by(Lease.start_at, Reservation.id)
    )
    return [each for each in found if not each.lease.is_over(tx.now)]


def holders_of(tx: Writing, host_ids: Collection[int]) -> Sequence[Reservation]:
    holding = select(Allocation.reservation_id).where(
        among(Allocation.host_id, host_ids), is_live(tx.now)
    )
    return unfinished(tx, Reservation.id.in_(holding))
