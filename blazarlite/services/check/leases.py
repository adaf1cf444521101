"""No lease is empty or forgotten."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from blazarlite.store.models import FINAL_STATUSES, Binding, Lease, Preparation, Reservation


def lease_breaches(session: Session) -> Iterator[str]:
    held_here = select(Lease.uuid).where(Lease.zone_id.is_(None)).order_by(Lease.id)
    empty = Lease.id.not_in(select(Reservation.lease_id))
    unfinished = Lease.deleted_at.is_(None) & Lease.status.not_in(FINAL_STATUSES)
    bound = Lease.id.in_(select(Reservation.lease_id).join(Binding))
    prepared = Lease.id.in_(select(Reservation.lease_id).join(Preparation))
    forgotten = Lease.next_run_at.is_(None)
    for condition, fault in (
        (empty, "has no reservations"),
        (forgotten & unfinished, "is unfinished, but is not scheduled to run again"),
        (forgotten & ~unfinished & bound, "has hosts to release, but is not scheduled to run"),
        (forgotten & prepared, "has things left in the cloud, but is not scheduled to run"),
    ):
        for uuid in session.scalars(held_here.where(condition)):
            yield f"lease {uuid} {fault}"
