"""No lease is empty or forgotten."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from blazarlite.store.models import FINAL_STATUSES, Binding, Lease, Preparation, Reservation

_EMPTY = Lease.id.not_in(select(Reservation.lease_id))
_UNFINISHED = Lease.deleted_at.is_(None) & Lease.status.not_in(FINAL_STATUSES)
_BOUND = Lease.id.in_(select(Reservation.lease_id).join(Binding))
_PREPARED = Lease.id.in_(select(Reservation.lease_id).join(Preparation))
_HELD_HERE = select(Lease.uuid).where(Lease.zone_id.is_(None)).order_by(Lease.id)
_FORGOTTEN = _HELD_HERE.where(Lease.next_run_at.is_(None))
_FAULTS = {
    "has no reservations": _HELD_HERE.where(_EMPTY),
    "is unfinished, but is not scheduled to run again": _FORGOTTEN.where(_UNFINISHED),
    "has hosts to release, but is not scheduled to run": _FORGOTTEN.where(~_UNFINISHED, _BOUND),
    "has things left in the cloud, but is not scheduled to run": _FORGOTTEN.where(_PREPARED),
}


def lease_breaches(session: Session) -> Iterator[str]:
    for fault, query in _FAULTS.items():
        for uuid in session.connection().scalars(query):
            yield f"lease {uuid} {fault}"
